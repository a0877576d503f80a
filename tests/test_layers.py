"""No file of the package imports another that leads back to it, even inside a function or for types alone."""

import ast
import graphlib

import pytest


def imports(folder):
    """Each module's own imports from the package. Importing `a.b` is not counted as importing `a`."""
    paths = {".".join(path.relative_to(folder.parent).with_suffix("").parts): path for path in folder.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                members = (f"{node.module}.{each.name}" for each in node.names)
                graph[name] |= {member if member in modules else node.module for member in members}
    return graph


def test_there_is_no_import_cycle(root):
    graphlib.TopologicalSorter(imports(root / "bugs2c")).prepare()


def test_a_cycle_through_a_function_would_be_found(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p" / "a.py").write_text("from p import b")
    (tmp_path / "p" / "b.py").write_text("def f():\n    from p.a import x")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports(tmp_path / "p")).prepare()
