import runpy


def test_the_tables_in_the_manual_are_current(root):
    script = runpy.run_path(root / "docs" / "language_tables.py")
    page = script["PAGE"].read_text()
    assert page == script["current"](page), "run docs/language_tables.py"
    assert all(table in page for table in script["tables"]().values())
