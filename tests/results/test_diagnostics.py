import numpy as np
import pytest

from bugs2c import Fit
from bugs2c.analysis.convergence import diagnostics

TESTS = {
    "geweke": lambda chains: np.abs(diagnostics.geweke(chains)) > 1.96,
    "diag": lambda chains: np.abs(diagnostics.classic_diag(chains).z) > 2.02,
    "wilcoxon": lambda chains: diagnostics.wilcoxon(chains) < 0.05,
}


@pytest.mark.parametrize("rho", [0, 0.9])
@pytest.mark.parametrize("test", TESTS)
def test_a_test_holds_its_level_on_good_chains_and_rejects_drifting_ones(autoregression, test, rho):
    chains = autoregression([rho], 8000, chains=400)[:, :, 0]
    assert TESTS[test](chains).mean() == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / 400))
    assert TESTS[test](chains + np.linspace(0, 2, 8000)).mean() > 0.95


def test_the_table_has_the_figures_of_theory(autoregression):
    row = Fit(autoregression([0.8], 40_000), ["a"]).diagnostics()["a"]
    assert [row["lag1"], row["lag10"], row["bgr"]] == pytest.approx([0.8, 0.8**10, 1], abs=0.02)
    assert row["batch_error"] == pytest.approx(np.sqrt(9 / 160_000), rel=0.1)


def test_batches_use_every_draw():
    # Three batches of 3, 3 and 4 draws, whose means are 1, 4 and 7.5.
    expected = np.sqrt(3 * np.var([1, 4, 7.5], ddof=1) / 10)
    assert diagnostics.batch_error(np.arange(10.0)[None]) == pytest.approx(expected)


def test_bgr_sees_chains_that_are_apart_in_their_second_halves(autoregression):
    values = autoregression([0, 0], 2000, chains=2)
    values[0, 1000:, 0] += 5
    values[0, :1000, 1] += 5
    assert Fit(values, ["late", "early"]).diagnostics().columns["bgr"] == pytest.approx([2.6, 1], abs=0.15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (1, 100), (3, 500)])
def test_awkward_draws_give_na_and_no_warning(autoregression, shape):
    values = autoregression([0] * 5, shape[1], chains=shape[0]) * [1, 0, np.nan, np.inf, 1]
    values[0, :, 4] = 0.3
    fit = Fit(values, list("abcde"))
    assert all(np.isnan(list(fit.diagnostics()[name].values())).all() for name in "bcd")
    assert fit.summary(hdi=0.9, mode=True)["b"]["mode"] == 0
