"""Text from a model, a name or a path never becomes C, a compiler flag, a shell word, markup or a formula."""

import csv
import json
import shlex
import stat
import zipfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import bugs2c
from bugs2c.cli import main
from bugs2c.export.project import export

# As C, each of these stops the compiler; as a shell word, it makes the file `ran`; as markup, the element `x-leak`.
AS_C = '*/ #error leak /* "; leak( \\" ??/ %s%n \\'
AS_SHELL = "$(touch ran);`touch ran`'&touch ran&'"
AS_MARKUP = '"><x-leak onload=a> $\\leak$ {{ 7 * 191 }} ${X}'
FILE_STEM = f"-Dleak @flags {AS_SHELL} {AS_MARKUP} ??\n#error leak\n"
MODEL = f"""model {{
    for (i in 1:3) {{ y[i] ~ dnorm(int + B2C_LANES * state.value,  # {AS_C} </pre>{AS_MARKUP} \\
        main) }}
    int ~ dnorm(0, 1)  B2C_LANES ~ dnorm(0, 1)  state.value ~ dnorm(1, 9)  main ~ dgamma(2, 2)
    state_value <- int * 2  EOF <- main  defined <- 1 + EOF
}}"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder, a model and a data file, all with hostile names."""
    folder = tmp_path_factory.mktemp("safety") / f"{AS_SHELL} *"
    folder.mkdir()
    (folder / f"{FILE_STEM}.bug").write_text(MODEL)
    (folder / f"{FILE_STEM}.json").write_text(json.dumps({"y": [1, 2, 3], AS_C + AS_MARKUP: 1}))
    return folder


@pytest.fixture
def files(home, monkeypatch):
    monkeypatch.chdir(home)
    yield home / f"{FILE_STEM}.bug", home / f"{FILE_STEM}.json"
    assert not list(home.parent.rglob("ran"))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.text += text


def test_a_library_builds_and_keeps_the_text_whole(files):
    built = bugs2c.build(files[0], output=AS_SHELL)
    assert built.name.isidentifier()
    model = bugs2c.load(built.library)
    assert model.library.stored_text() == MODEL
    fit = model.sample(files[1], draws=10, seed=1)
    np.testing.assert_array_equal(fit["state_value"], 2 * fit["int"])


def test_an_exported_project_is_plain_c(files, shell):
    folder = export(*files, output="project")
    sources = [*folder.glob("src/*.c"), folder / "example" / "main.c"]
    shell("cc", "-std=c99", "-fsyntax-only", "-Werror=comment", f"-I{folder}/runtime", f"-I{folder}/include", *sources)
    for name in ("CMakeLists.txt", "README.md"):
        assert not any(text in (folder / name).read_text() for text in ("touch ran", "<x-leak", "${X}", "#error"))


def test_the_report_shows_the_text_and_a_command_that_a_shell_reads_back(files):
    words = ["run", str(files[0]), "-d", str(files[1]), "--draws", "20", "--seed", "1", "-m", "main", "-o", "out"]
    assert main(words) == 0
    page = Page(Path("out/report.html").read_text())
    assert "x-leak" not in page.tags
    assert AS_C in page.text and AS_MARKUP in page.text
    assert shlex.join(["bugs2c", *words]) in page.text


def test_a_graph_has_no_markup_from_the_model(files):
    assert main(["graph", str(files[0]), "-o", "graph.svg"]) == 0
    assert not [each for each in ElementTree.parse("graph.svg").iter() if "leak" in each.tag]


def test_names_from_another_program_stay_text_in_tables_and_reports(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", AS_MARKUP, "</script><x-leak>"]
    fit = bugs2c.Fit(np.random.default_rng(1).normal(size=(2, 20, len(names))), names)
    fit.summary().write_csv(tmp_path / "summary.csv")
    with (tmp_path / "summary.csv").open(newline="") as file:
        assert not [row[0] for row in csv.reader(file) if row[0].lstrip()[:1] in tuple("=+-@")]
    fit.report(tmp_path / "report.html")
    for text in ((tmp_path / "report.html").read_text(), fit.summary()._repr_html_()):
        assert "x-leak" not in Page(text).tags
        assert "</script><x-leak>" in Page(text).text


def test_a_script_runs_no_command_unless_allowed(files, capsys):
    Path("script.cmd").write_text("system touch ran\n")
    assert main(["script", "script.cmd"]) == 1
    assert "--allow-system" in capsys.readouterr().err


def test_the_name_in_a_saved_script_run_is_neither_c_nor_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.bug").write_text("model { a ~ dnorm(0, 1) }")
    Path("save").write_text("modelCheck('m.bug')\nmodelCompile(1)\nmodelGenInits()\nmodelExternalize('saved')")
    assert main(["script", "save"]) == 0
    with zipfile.ZipFile("saved") as saved, zipfile.ZipFile("changed", "w") as changed:
        for member in saved.namelist():
            changed.writestr(member, saved.read(member).replace(b'"m.bug"', b'"%b/leak(.bug"' % bytes(tmp_path)))
        assert any(b"/leak" in changed.read(member) for member in saved.namelist())
    Path("load").write_text("modelInternalize('changed')")
    assert main(["script", "load"]) in (0, 1)
    assert not list(tmp_path.glob("leak*"))


def test_a_new_cache_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("BUGS2C_CACHE", str(tmp_path / "new" / "cache"))
    assert main(["cache"]) == 0
    assert stat.S_IMODE((tmp_path / "new" / "cache").stat().st_mode) == 0o700


def test_a_cache_that_others_can_write_to_is_not_used_as_it_is(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    monkeypatch.setenv("BUGS2C_CACHE", str(tmp_path))
    assert main(["cache"]) == 1 or not tmp_path.stat().st_mode & 0o022
