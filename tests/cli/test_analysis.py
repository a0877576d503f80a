import html
import re
import shlex
import sys

import numpy as np
import pytest

import bugs2c
from bugs2c import Fit


@pytest.fixture
def saved(tmp_path):
    draws = np.random.default_rng(1).normal([0, 9, -9], size=(2, 400, 3))
    fit = Fit(draws, ["a", "p[1]", "p[2]"], first_iteration=101)
    fit.save(tmp_path)
    return fit


def test_stats_and_diagnose_take_a_window(call, saved, tmp_path):
    window = ["-m", "p", "--start", 201, "--end", 450, "--thin", 2, "--chain", 2]
    part = saved.select("p", start=201, end=450, thin=2, chains=2)
    table = part.summary(quantiles=[0.1], hdi=0.9, mode=True)
    assert call("stats", tmp_path, *window, "-q", 0.1, "--hdi", 0.9, "--mode") == (0, f"{table}\n", "")
    assert call("diagnose", tmp_path, *window) == (0, f"{part.diagnostics()}\n", "")
    assert call("stats", tmp_path, "--ranks")[1].splitlines()[2].split()[:2] == ["p[1]", "3"]
    assert call("stats", tmp_path, "-m", "absent")[0] == 1


def test_plot_draws_a_curve_against_data(call, saved, tmp_path):
    (tmp_path / "data.csv").write_text("dose\n1\n2\n")
    words = ["plot", "curve", tmp_path, "-m", "p", "-x", "dose", "-o", tmp_path / "curve.svg"]
    assert call(*words) == (1, "", "error: the data do not give dose\n  help: name its file with -d\n")
    assert call(*words, "-d", tmp_path / "data.csv")[0] == 0
    assert "dose" in (tmp_path / "curve.svg").read_text()
    assert "only for a curve" in call("plot", "history", *words[2:])[2]


def test_stats_reads_a_run_whose_coda_files_are_absent_or_behind(call, beetles_file, tmp_path):
    fit = bugs2c.compile(beetles_file).sample(seed=1, output=tmp_path)
    assert call("stats", tmp_path, "-m", "beta")[1].strip() == str(fit.summary("beta")).strip()
    fit.save(tmp_path, overwrite=True)
    longer = bugs2c.resume(tmp_path, len(fit.iterations) + 500)
    assert call("stats", tmp_path, "-m", "beta")[1].strip() == str(longer.summary("beta")).strip()


def test_plot_checks_a_runs_predictions_and_labels_its_ranks(call, beetles_file, tmp_path):
    bugs2c.compile(beetles_file).sample(seed=1, output=tmp_path)
    picture = tmp_path / "picture.svg"
    assert call("plot", "predictive", tmp_path, "-m", "r", "-o", picture)[0] == 0
    assert "of 8 outside" in picture.read_text()
    words = ["plot", "ranks", tmp_path, "-m", "alpha,beta", "--label", "low", "--label", "high", "--best", "highest"]
    assert call(*words, "-o", picture)[0] == 0
    assert re.findall(r"<!-- (low|high|SUCRA \d+%) -->", picture.read_text()) == [
        "low",
        "SUCRA 0%",
        "high",
        "SUCRA 100%",
    ]
    assert "end it in .png" in call(*words, "-o", tmp_path / "picture.doc")[2]


def test_graph_needs_no_data(call, rats_folder, tmp_path):
    assert call("graph", rats_folder / "rats.bug", "-o", tmp_path / "rats.dot")[0] == 0
    assert '"mu" -> "Y"' in (tmp_path / "rats.dot").read_text()


def test_runs_of_two_links_are_compared(call, beetles_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for link in ("logit", "cloglog"):
        (tmp_path / "m.bug").write_text(beetles_file.read_text().replace("logit", link))
        status, out, _ = call("run", "m.bug", "--criteria", "--no-report", "--draws", 5000, "--seed", 1, "-o", link)
        assert (status, "Dhat" in out) == (0, True)
    _, best, other = (line.split() for line in call("compare", "logit", "cloglog")[1].splitlines()[:3])
    assert (best[0], other[0]) == ("cloglog", "logit")
    assert float(other[3]) == pytest.approx(41.407, abs=0.3)  # DIC by quadrature
    assert "--criteria" in call("compare", "logit", "absent")[2]


def test_the_reports_command_repeats_the_run(call, beetles_file, tmp_path):
    table = call("run", beetles_file, "-m", "p[1:2]", "-o", tmp_path, "--overwrite")[1]
    command = html.unescape(re.search("<pre>bugs2c (run .*)</pre>", (tmp_path / "report.html").read_text())[1])
    assert call(*shlex.split(command), "--no-report")[1] == table
    assert not (tmp_path / "report.html").exists()


def test_a_run_with_no_folder_imports_nothing_heavy(shell, beetles_file):
    script = f"import sys, bugs2c.cli; bugs2c.cli.main(['run', {str(beetles_file)!r}]); print(*sys.modules)"
    assert not {"matplotlib", "scipy", "arviz_stats", "pandas"} & set(shell(sys.executable, "-c", script).split())
