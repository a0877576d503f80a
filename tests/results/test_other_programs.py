"""CODA files of other programs read here, and ours read by them."""

import shutil
import subprocess

import numpy as np
import pytest

from bugs2c import BugsError, Fit, read_coda
from bugs2c.analysis.convergence import diagnostics


@pytest.fixture
def fit(autoregression):
    return Fit(autoregression([0, 0.5, 0.9], 1001, chains=3), ["mu", "b[1,1]", "b[1,2]"], first_iteration=101)


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode())
        return tmp_path

    return write


def test_our_own_files_read_back(fit, tmp_path):
    fit = fit.select(thin=3)
    fit.draws[0, :3, 0] = np.nan, np.inf, -np.inf
    fit.save(tmp_path)
    again = read_coda(tmp_path)
    assert (again.names, again.iterations) == (fit.names, fit.iterations)
    np.testing.assert_allclose(again.draws, fit.draws, rtol=1e-9)


@pytest.mark.parametrize(
    ("index", "chains", "gap", "end"),
    [
        ("bugs.ind", ["bugs.out"], "   ", "\n"),
        ("outIndex.txt", ["out1.txt", "out2.txt"], "\t", "\r\n"),
        ("outCODAindex.txt", ["outCODAchain1.txt", "outCODAchain2.txt"], "\t", "\r\n"),
        ("CODAindex.txt", ["CODAchain1.txt", "CODAchain2.txt"], "  ", "\n"),
    ],
    ids=["classic", "WinBUGS", "OpenBUGS", "JAGS"],
)
def test_each_programs_layout(folder, index, chains, gap, end):
    files = {index: "\ufeffb[2,1] 1 2\nb[1,2] 3 4\n\n"} | dict.fromkeys(chains, "11 4.76044E-1\n13 2\n11 NA\n13 -3\n")
    fit = read_coda(folder({name: text.replace(" ", gap).replace("\n", end) for name, text in files.items()}))
    assert (len(fit.draws), list(fit.iterations)) == (len(chains), [11, 13])
    np.testing.assert_array_equal(fit["b"][0], [[[np.nan, np.nan], [0.476044, np.nan]], [[np.nan, -3], [2, np.nan]]])


def test_nodes_with_different_thinning_share_their_iterations_unless_read_alone(folder):
    place = folder({"bugs.ind": "a 1 4\ns2 5 6\n", "bugs.out": "1 1\n2 2\n3 3\n4 4\n2 20\n4 40\n", "bugs1.ind": "a 1"})
    fit = read_coda(place)
    np.testing.assert_array_equal(fit.draws, [[[2, 20], [4, 40]]])
    assert "only the 2 shared" in fit.notes[0]
    np.testing.assert_array_equal(read_coda(place, monitor="a")["a"], [[1, 2, 3, 4]])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"CODAindex.txt": "a 1 2\nb 3\n"}, r"CODAindex.txt:2:1: error: expected a node's name"),
        ({"CODAindex.txt": ""}, "names no nodes"),
        ({"CODAchain2.txt": "1 0.5\n2 0,5\n"}, r"CODAchain2.txt:2:1: error: expected an iteration and a value"),
        ({"CODAchain2.txt": "1 0.5\n"}, "has 1 lines, but its index needs 2"),
        ({"CODAchain2.txt": "5 0.5\n6 1\n"}, "different iterations"),
        ({"CODAindex.txt": "a 1 1\nb 2 2\n"}, "a, b were not recorded at the same iterations"),
        ({"oldindex.txt": "a 1 2\n"}, "several CODA index files"),
    ],
)
def test_faulty_files_are_explained(folder, change, words):
    with pytest.raises(BugsError, match=words):
        read_coda(folder({"CODAindex.txt": "a 1 2\n", "CODAchain1.txt": "1 0.5\n2 1\n"} | change))


def test_an_odd_name_stays_text(folder):
    place = folder({"i": "=1+1 1 2\nx[0] 1 2\n", "c": "1 0.5\n2 1\n"})
    fit = read_coda(place / "i", [place / "c"])
    assert fit["x[0]"].tolist() == [[0.5, 1]]
    fit.summary().write_csv(place / "table.csv")
    assert "\n'=1+1,0.75" in (place / "table.csv").read_text()


def has_r_coda():
    return shutil.which("Rscript") and not subprocess.run(["Rscript", "-e", "library(coda)"]).returncode


def test_r_reads_our_files_and_finds_the_same_figures(fit, shell, tmp_path):
    if not has_r_coda():
        pytest.skip("needs R with coda")
    fit.save(tmp_path)
    script = """library(coda); x <- read.openbugs(quiet = TRUE); options(digits = 12)
        cat(varnames(x), "\\n", start(x), summary(x)$statistics[, "Mean"], sapply(x, function(c) geweke.diag(c)$z),
            autocorr.diag(x, lags = 1))"""
    names, figures = shell("Rscript", "-e", script, cwd=tmp_path).split("\n")
    scores = diagnostics.geweke(fit.draws.transpose(0, 2, 1)).ravel()
    ours = [101, *fit.summary().columns["mean"], *scores, *fit.diagnostics().columns["lag1"]]
    assert tuple(names.split()) == fit.names
    np.testing.assert_allclose(np.array(figures.split(), float), ours, atol=1e-7)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_a_fit_and_finds_the_same_figures(fit):
    import arviz

    data = fit.to_arviz()
    theirs, ours = arviz.summary(data, round_to="none"), fit.summary().columns | fit.diagnostics().columns
    tails = arviz.ess(data, method="tail", prob=(0.05, 0.95))  # Its default quantiles differ between versions.
    theirs["ess_tail"] = np.append(tails["mu"], tails["b"])
    assert tuple(name.replace(" ", "") for name in theirs.index) == fit.names
    keys = {"mean": "mean", "ess_bulk": "ess", "ess_tail": "tail_ess", "r_hat": "rhat", "mcse_mean": "mc_error"}
    for their_key, key in keys.items():
        np.testing.assert_allclose(theirs[their_key], ours[key], rtol=1e-3)
