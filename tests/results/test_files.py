import csv

import numpy as np
import pytest

from bugs2c import BugsError, Fit, read_coda
from bugs2c.analysis.files import coda


@pytest.fixture
def fit(autoregression):
    return Fit(autoregression([0, 0], 20, chains=3) * [1e-200, 1e9], ["mu", "b[1,2]"], first_iteration=11, thin=2)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_hold_the_draws_and_the_summary(fit, tmp_path):
    fit.save(tmp_path)
    assert (tmp_path / "CODAindex.txt").read_text() == "mu\t1\t20\nb[1,2]\t21\t40\n"
    for chain in range(3):
        iterations, values = np.loadtxt(tmp_path / f"CODAchain{chain + 1}.txt").T
        np.testing.assert_array_equal(iterations, np.tile(np.arange(11, 51, 2), 2))
        np.testing.assert_allclose(values, fit.draws[chain].T.ravel(), rtol=1e-9)
    heading, _, row = csv.reader((tmp_path / "summary.csv").read_text().splitlines())
    assert heading[:3] == ["node", "mean", "sd"]
    assert row[0] == "b[1,2]"
    assert float(row[1]) == pytest.approx(fit["b[1,2]"].mean())


def test_non_finite_draws_are_spelt_as_r_reads_them(tmp_path):
    Fit([[[np.nan], [np.inf], [-np.inf]]], ["x"]).save(tmp_path)
    assert (tmp_path / "CODAchain1.txt").read_text() == "1\tNaN\n2\tInf\n3\t-Inf\n"


def test_coda_files_that_r_wrote_are_read_and_a_third_column_is_not_ignored(tmp_path):
    (tmp_path / "CODAindex.txt").write_text('"b[1, 2]" 1 2e+00\n')
    (tmp_path / "CODAchain1.txt").write_text("99999 NA\n1e+05 2.5\n")
    fit = read_coda(tmp_path)
    np.testing.assert_array_equal(fit["b[1,2]"], [[np.nan, 2.5]])
    assert fit.iterations[-1] == 100_000
    (tmp_path / "CODAchain1.txt").write_text("1 1 234.5\n2 1 236.1\n")
    with pytest.raises(BugsError, match=r"CODAchain1.txt:1:1: error: expected an iteration and a value"):
        read_coda(tmp_path)


def test_results_are_replaced_only_when_asked_and_then_wholly(fit, tmp_path):
    fit.save(tmp_path)
    (tmp_path / "CODAchain1-notes.txt").write_text("mine")
    before = contents(tmp_path)
    shorter = Fit(fit.draws[:1], fit.names)
    with pytest.raises(BugsError, match="already exists"):
        shorter.save(tmp_path)
    assert contents(tmp_path) == before
    shorter.save(tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == {"CODAindex.txt", "CODAchain1.txt", "summary.csv", "CODAchain1-notes.txt"}


def test_a_failed_write_leaves_the_folder_as_it_was(fit, tmp_path, monkeypatch):
    fit.save(tmp_path)
    before = contents(tmp_path)

    def fill_the_disk(path, *_):
        path.write_text("11\t0.")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(coda, "write_chain", fill_the_disk)
    with pytest.raises(BugsError, match="No space left"):
        fit.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before
