"""What a user installs."""

import os
import shutil
import sys
import zipfile
from pathlib import Path


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(root, beetles_file, shell, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    expected = set()
    for name in ("bugs2c", "runtime_c", "templates", "r"):
        shutil.copytree(root / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
        files = [path.relative_to(project) for path in (project / name).rglob("*") if path.is_file()]
        expected |= {str(path if name == "bugs2c" else "bugs2c" / path) for path in files}
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(root / name, project)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    shell(sys.executable, "-W", "error::UserWarning", "-c", build, cwd=project)
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        assert expected - set(wheel.namelist()) == set()
        wheel.extractall(site)

    shutil.copy(beetles_file, tmp_path)
    script = "import bugs2c.resources as r, bugs2c; bugs2c.build('beetles.bug'); print(r.RUNTIME, r.TEMPLATES)"
    places = shell(sys.executable, "-c", script, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert [Path(place).parent for place in places.split()] == [site / "bugs2c"] * 2
    assert (tmp_path / "libbeetles.so").exists()
