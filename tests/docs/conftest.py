"""Running a page of the manual as its reader would, from the top of a copy of the project.

`sh` and `python` blocks run in the page's order, and the Python ones share their names. A block whose first line is a
comment with only a file's name is saved as that file. Any other model is checked. `text` is output. What cannot run
here says so in a comment: `# Not run by the tests: the reason`.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from bugs2c.cli import main

BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
EXCUSED = re.compile(r"Not run by the tests: \w|^[^#\n]*pip install", re.MULTILINE)  # CI runs the installations.
FILE_NAME = re.compile(r"(?:#|/\*) ([\w-]+\.\w+)(?: \*/)?\n")
PLAIN_CALL = re.compile(r"""(bugs2c|python \S+\.py)( +([^\s|&;<>$*`\\#'"]|"[^"$`]*"|'[^']*')+)*( +#.*)?""")


def run_commands(code):
    """The first lines run in this process for as long as they need no shell, which saves a second for each."""
    lines = code.replace("\\\n", "").replace(" && ", "\n").splitlines()  # `sh -e` overlooks a failure before &&.
    while lines and PLAIN_CALL.fullmatch(lines[0]):
        program, *words = shlex.split(line := lines.pop(0), comments=True)
        if program == "bugs2c":
            assert main(words) == 0, line
        else:
            sys.argv = words
            runpy.run_path(words[0], run_name="__main__")
    if lines:
        subprocess.run(["sh", "-ec", "\n".join(lines)], stdin=subprocess.DEVNULL, timeout=600, check=True)


def run_block(language, code, names):
    if named := FILE_NAME.match(code):
        Path(named[1]).write_text(code)
    elif language == "sh":
        run_commands(code)
    elif language == "python":
        exec(code, names)
    elif language == "bugs" or re.match(r"model\s*\{", code):
        Path("snippet.bug").write_text(code)
        assert main(["check", "snippet.bug"]) == 0, code
    else:
        assert language in ("", "text"), f"a {language} block cannot be run, and must say why it is not"


@pytest.fixture
def run_page(root, program, tmp_path, monkeypatch, capfd):
    """Returns what the page printed."""
    shutil.copytree(root / "examples", tmp_path / "examples")
    for name in ("CMakeLists.txt", "runtime_c", "benchmarks", "tools"):
        (tmp_path / name).symlink_to(root / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(program).parent), prepend=os.pathsep)
    monkeypatch.setattr(sys, "argv", sys.argv)

    def run(page):
        names = {"__name__": "__main__"}
        for _, language, code in BLOCK.findall((root / page).read_text()):
            if not EXCUSED.search(code):
                run_block(language, textwrap.dedent(code), names)
        return capfd.readouterr().out

    return run
