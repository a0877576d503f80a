import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "examples/README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_snippet_runs(run_page, page):
    run_page(page)


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("sh", "bugs2c check absent.bug", AssertionError),
        ("sh", "false\ntrue", subprocess.CalledProcessError),
        ("sh", "false && true\ntrue", subprocess.CalledProcessError),
        ("r", "library(absent)", AssertionError),
        ("python", "import absent", ImportError),
        ("", "model { x ~ dnrom(0, 1) }", AssertionError),
    ],
)
def test_a_faulty_block_fails_unless_it_is_excused(run_page, tmp_path, language, code, error):
    page = tmp_path / "page.md"
    page.write_text(f"```{language}\n# Not run by the tests: it is faulty\n{code}\n```\n")
    run_page(page)
    page.write_text(f"```{language}\n{code}\n```\n")
    with pytest.raises(error):
        run_page(page)
