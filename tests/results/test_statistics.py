import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from bugs2c import Fit
from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.density import estimate_density


@pytest.mark.parametrize("draws", [1000, 2501])
@pytest.mark.parametrize("transform", [np.asarray, np.exp, np.round, lambda x: 1.0 * (x > 1)])
def test_diagnostics_agree_with_arviz(autoregression, transform, draws):
    values = transform(autoregression([0, 0.5, 0.9], draws))
    summary = Fit(values, ["a", "b", "c"]).summary().columns
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(summary["rhat"], array_stats.rhat(values, **axes), atol=2e-5)
    np.testing.assert_allclose(summary["ess"], array_stats.ess(values, **axes), rtol=1e-4)
    np.testing.assert_allclose(summary["mc_error"], array_stats.mcse(values, **axes), rtol=1e-3)


def test_moments_and_quantiles_are_those_of_bugs():
    values = np.random.default_rng(1).permutation(np.arange(1.0, 201)).reshape(2, 100, 1)
    row = Fit(values, ["x[1]"]).summary()["x[ 1 ]"]
    assert [row[key] for key in ("mean", "q2.5", "median", "q97.5")] == [100.5, 6, 101, 196]
    assert row["sd"] == pytest.approx(np.sqrt((200**2 - 1) / 12))


def test_the_table_shows_the_spread_of_a_large_mean_and_marks_what_is_undefined(autoregression):
    values = autoregression([0, 0, 0], 1000) * [1, 0, np.nan] + [1234567, 0.1, 0]
    heading, large, constant, undefined = (line.split() for line in str(Fit(values, list("abc")).summary()).split("\n"))
    assert " ".join(heading) == "node mean sd MC error 2.5% median 97.5% ESS R-hat"
    assert float(large[4]) == pytest.approx(1234567 - 1.96, abs=0.2)
    assert constant == ["b", "0.1", "0", "0", "0.1", "0.1", "0.1", "NA", "NA"]
    assert undefined == ["c", *["NA"] * 8]


def test_good_chains_pass(autoregression):
    assert Verdict(autoregression([0, 0.5, -0.5] * 100, 4000), ["a"] * 300, 400).converged


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        pytest.param(lambda x: x + np.array([[0], [0], [0], [1]]), "different places", id="two modes"),
        pytest.param(lambda x: x * np.array([[1], [1], [1], [3]]), "different places", id="two scales"),
        pytest.param(lambda x: x + np.linspace(0, 2, x.shape[1]), "drifting", id="drifting"),
        pytest.param(lambda x: x[:, :1] + 0 * x, "stuck", id="stuck"),
        pytest.param(lambda x: x.cumsum(axis=1), "not yet mixed", id="wandering"),
        pytest.param(lambda x: x + 20 * np.exp(-np.arange(x.shape[1]) / 200), "drifting", id="slow start"),
    ],
)
def test_a_bad_node_is_named_with_what_to_do(autoregression, spoil, advice):
    values = autoregression([0, 0], 5000)
    values[:, :, 1] = spoil(values[:, :, 1])
    verdict = Verdict(values, ["good", "bad"], 400)
    assert not verdict.converged
    assert "bad (R-hat" in str(verdict)
    assert advice in verdict.advice[0]
    assert "good" not in str(verdict)


@pytest.mark.parametrize(("rho", "draws"), [(0, 60), (0.9, 1000), (0.99, 5000)])
def test_sound_chains_that_are_too_short_are_told_to_run_longer(autoregression, rho, draws):
    assert all("times as long" in line for line in Verdict(autoregression([rho] * 5, draws), list("abcde"), 400).advice)


@pytest.mark.filterwarnings("error")
def test_constant_huge_and_non_finite_nodes_do_not_hold_a_run_up(autoregression):
    values = autoregression([0] * 5, 1000) * [0, np.nan, np.inf, 1e300, 0]
    values[:2, :, 4] = 1
    values[2:, :, 4] = np.nextafter(1, 2)
    assert Verdict(values, list("abcde"), 400).converged


def test_too_few_draws_are_not_called_converged(autoregression):
    verdict = Verdict(autoregression([0], 3), ["a"], 1)
    assert not verdict.converged
    assert "too few" in str(verdict)


def test_thinning_for_the_verdict_keeps_the_effective_size_of_a_slow_chain(autoregression):
    rho, draws = 0.995, 200_000
    exact = 4 * draws * (1 - rho) / (1 + rho)
    assert Verdict(autoregression([rho], draws), ["a"], exact).ess[0] == pytest.approx(exact, rel=0.2)


def test_any_quantiles_the_densest_interval_and_the_mode_of_a_known_distribution():
    values = np.random.default_rng(1).gamma(3, size=(4, 50_000, 1))
    row = Fit(values, ["x"]).summary(quantiles=[0, 0.29, 1], hdi=0.9, mode=True)["x"]
    assert [row["q0"], row["q29"], row["q100"]] == list(np.sort(values.ravel())[[0, 58_000, -1]])
    assert [row["hdi_low"], row["hdi_high"]] == pytest.approx([0.4413, 5.4792], abs=0.06)
    assert row["mode"] == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(
    ("draw", "mode"), [(lambda r, n: r.poisson(3.5, n), 3), (lambda r, n: r.standard_t(0.7, n), 0)]
)
def test_the_mode_of_counts_and_of_heavy_tails(draw, mode):
    fit = Fit(draw(np.random.default_rng(1), (2, 20_000, 1)), ["x"])
    assert fit.summary(mode=True)["x"]["mode"] == pytest.approx(mode, abs=0.2)


def test_ranks_are_taken_at_each_draw_among_the_named_nodes():
    ranks = Fit([[[9, 3, 1, 2], [9, 1, 5, 5]]], ["a", "p[1]", "p[2]", "p[3]"]).ranks("p")
    np.testing.assert_array_equal(ranks["p"], [[[3, 1, 2], [1, 2.5, 2.5]]])


def test_correlations(autoregression):
    a, b = autoregression([0, 0], 10_000).transpose(2, 0, 1)
    table = Fit(np.stack([a, 0.6 * a + 0.8 * b, 0 * a + 0.1], axis=2), list("abc")).correlations()
    assert table["a"]["b"] == pytest.approx(0.6, abs=4 * 0.64 / 200)
    assert np.isnan(table["a"]["c"])


def test_the_run_length_for_an_error_is_that_of_theory(autoregression):
    fit = Fit(autoregression([0.5], 20_000), ["a"], thin=10)
    draws = 3 / 0.01**2 / 4  # The variance of the mean is (1 + rho) / (1 - rho) times that of independent draws.
    assert fit.run_length(mc_error=0.01)["a"]["iterations"] == pytest.approx(10 * draws, rel=0.1)
    assert fit.run_length(fraction=0.1)["a"]["iterations"] == pytest.approx(draws / 10, rel=0.1)


@pytest.mark.parametrize("rho", [0, 0.5, 0.75, 0.9])
@pytest.mark.parametrize("fault", ["none", "shift", "scale", "outlier"])
def test_batch_means_pass_only_what_the_ranks_would(autoregression, rho, fault):
    draws = autoregression([rho] * 50, 1000)
    draws[0] = draws[0] * (1.6 if fault == "scale" else 1) + 0.5 * (fault in ("shift", "outlier"))
    draws[1, 7] += 1e6 * (fault == "outlier")
    verdict = Verdict(draws, ["a"] * 50, 400)
    assert set(verdict.failing) == set(np.flatnonzero((verdict.rhat > 1.01) | (verdict.ess < 400)))
    assert (verdict.shortfall == 0).all() == (rho == 0 and fault == "none")


@pytest.mark.parametrize("transform", [np.asarray, np.exp, lambda x: 1.0 * (x > 2), lambda x: 1e9 + x])
def test_long_chains_are_measured_by_batches_and_still_agree_with_arviz(autoregression, transform):
    draws = autoregression([0, -0.5, 0.9, 0.5], 60_001)
    draws[0, :, 3] *= 1.5
    values, axes = transform(draws), {"chain_axis": 0, "draw_axis": 1}
    summary = Fit(values, list("abcd")).summary().columns
    np.testing.assert_allclose(summary["rhat"], array_stats.rhat(values, **axes), atol=3e-4)
    np.testing.assert_allclose(summary["ess"][:3], array_stats.ess(values, **axes)[:3], rtol=0.08)
    np.testing.assert_allclose(summary["mc_error"][:3], array_stats.mcse(values, **axes)[:3], rtol=0.04)


def test_a_verdict_names_the_nodes_that_it_could_not_judge():
    draws = np.random.default_rng(1).normal(size=(4, 1000, 2))
    draws[0, 5, 1] = np.inf
    verdict = Verdict(draws, ["a", "b"], 400)
    assert verdict.converged
    assert verdict.finding.endswith("except b, whose draws are not all finite")


def test_many_nodes_get_the_same_statistics_on_threads(monkeypatch):
    draws = np.random.default_rng(1).poisson(50, size=(2, 100, 60)).astype(float)
    names = [f"x[{node + 1}]" for node in range(60)]
    expected = Fit(draws, names).summary().columns
    monkeypatch.setattr("bugs2c.draws.blocks.BLOCK_VALUES", 400)
    np.testing.assert_allclose([*Fit(draws, names).summary().columns.values()], [*expected.values()], rtol=1e-12)


@pytest.mark.parametrize("parts", [[stats.norm()], [stats.expon()], [stats.norm(0, 0.3), stats.norm(8, 1)]])
def test_a_density_is_near_the_true_one_at_a_bound_and_between_modes(parts):
    found = estimate_density(np.concatenate([part.rvs(4000, random_state=1) for part in parts]))
    exact, spacing = np.mean([part.pdf(found.points) for part in parts], axis=0), np.diff(found.points).mean()
    assert found.heights.sum() * spacing == pytest.approx(1, abs=1e-3)
    assert np.abs(found.heights - exact).sum() * spacing < 0.07
