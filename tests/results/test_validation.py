"""Leave-one-out against exact answers: closed forms, or sums over a grid of the parameters."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import special, stats

import bugs2c
from bugs2c.analysis.checking import validation
from bugs2c.analysis.checking.psis import smoothed_weights

UNIT = (np.arange(150) + 0.5) / 150
PSI, P = (grid.ravel() for grid in np.meshgrid(UNIT, UNIT))


@pytest.fixture(autouse=True)
def less_work(monkeypatch):
    monkeypatch.setattr(validation, "WORK", 5e6)


def assert_exact(criteria, exact):
    found = criteria.pointwise.columns
    assert not (found["pareto_k"] > 0.7).any()
    np.testing.assert_array_less(np.abs(found["elpd_loo"] - exact), 5 * found["mc_error"] + 0.004)
    assert found["mc_error"].max() < 0.15


def left_out(likelihood, masks, prior=1):
    """`likelihood` gives that of the observations that a mask keeps, on a grid."""
    whole = (prior * likelihood(np.ones_like(masks[0]))).sum()
    return np.array([np.log(whole / (prior * likelihood(~mask)).sum()) for mask in masks])


def singles(shape):
    return np.eye(np.prod(shape), dtype=bool).reshape(-1, *shape)


def test_an_observation_that_forces_its_own_state():
    code = """model {
        psi ~ dunif(0, 1); p ~ dunif(0, 1)
        for (i in 1:length(y)) { z[i] ~ dbern(psi); y[i] ~ dbin(p * z[i], 4) }
    }"""
    y = np.array([0] * 12 + [1, 1, 1, 2, 2, 2, 3, 4])
    fit = bugs2c.compile(code=code).sample({"y": y}, monitor=["psi", "p"], draws=1000, seed=1)
    terms = PSI * stats.binom.pmf(y[:, None], 4, P) + (1 - PSI) * (y[:, None] == 0)
    assert_exact(fit.criteria(), exact := left_out(lambda kept: terms[kept].prod(axis=0), singles(y.shape)))
    assert fit.criteria().predictive["WAIC"]["elpd"] == pytest.approx(exact.sum(), abs=0.3)
    assert np.isinf(fit.criteria(integrate=False, refit=False).pareto_k[12:]).all()


def test_visits_sites_and_occasions_under_a_chain_of_states():
    code = """model {
        phi ~ dunif(0, 1); p ~ dunif(0, 1)
        for (i in 1:N) {
            z[i, 1] ~ dbern(phi)
            for (t in 2:3) { z[i, t] ~ dbern(phi * z[i, t - 1]) }
            for (t in 1:3) { y[i, t] ~ dbern(p * z[i, t]) }
        }
    }"""
    y = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0], [1, 1, 1], [1, 0, 0], [0, 0, 1], [1, 1, 0], [0, 0, 0]])
    fit = bugs2c.compile(code=code).sample({"N": 8, "y": y}, draws=1500, seed=1)

    def likelihood(kept):
        total = 0
        for alive in range(4):
            z = (np.arange(3) < alive)[:, None]
            seen = np.where(kept[..., None], np.where(y[..., None], P * z, 1 - P * z), 1).prod(axis=1)
            total += PSI**alive * (1 - PSI) ** (alive < 3) * seen
        return total.prod(axis=0)

    assert_exact(fit.criteria(), left_out(likelihood, singles(y.shape)))
    rows, columns = np.indices(y.shape)
    assert_exact(by_site := fit.criteria("i"), left_out(likelihood, [rows == i for i in range(8)]))
    assert by_site.observations[1] == "i 2"
    pairs = 2 * rows + (columns == 1)  # The first and last occasions together are only a part of their chain.
    assert_exact(fit.criteria(pairs), left_out(likelihood, [pairs == k for k in range(16)]))
    with pytest.raises(bugs2c.BugsError, match="different groups"):
        bugs2c.compare({"visits": fit, "sites": by_site})
    with pytest.raises(bugs2c.BugsError, match="k does not divide"):
        fit.criteria("k")


@pytest.mark.parametrize("mean", [4, 150])
def test_counts_with_no_upper_bound(mean):
    code = """model {
        p ~ dunif(0, 1)
        for (i in 1:4) { n[i] ~ dpois(mean); for (j in 1:2) { y[i, j] ~ dbin(p, n[i]) } }
    }"""
    rng, n = np.random.default_rng(1), np.arange(300)[:, None]
    y = rng.binomial(rng.poisson(mean, (4, 1)), 0.6, (4, 2))
    fit = bugs2c.compile(code=code).sample({"y": y, "mean": mean}, ess=1000, seed=1)
    terms, prior = stats.binom.pmf(y[..., None, None], n, UNIT), stats.poisson.pmf(n, mean)

    def likelihood(kept):
        return (prior * np.where(kept[..., None, None], terms, 1).prod(axis=1)).sum(axis=1).prod(axis=0)

    assert_exact(fit.criteria(), left_out(likelihood, singles(y.shape)))


def normal_left_out(y, covariances, masks):
    def likelihood(kept):
        return np.array([stats.multivariate_normal.pdf(y[kept], cov=each[kept][:, kept]) for each in covariances])

    return left_out(likelihood, masks)


def test_a_random_effects_meta_analysis_whose_sd_may_be_near_zero():
    code = """model {
        mu ~ dnorm(0, 0.01); tau ~ dunif(0, 30)
        for (i in 1:8) { theta[i] ~ dnorm(mu, pow(tau, -2)); y[i] ~ dnorm(theta[i], pow(se[i], -2)) }
    }"""
    y, se = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 1])
    fit = bugs2c.compile(code=code).sample({"y": y, "se": se}, ess=2000, seed=1)
    covariances = [100 + np.diag(se**2 + tau**2) for tau in 30 * UNIT]
    assert_exact(fit.criteria(), exact := normal_left_out(y, covariances, singles(y.shape)))
    assert_exact(fit.criteria(folds=8), exact)
    terms = fit.select(thin=50).to_arviz(log_likelihood=True).log_likelihood["y"]
    mu, tau = fit["mu"][:, ::50, None], fit["tau"][:, ::50, None]
    np.testing.assert_allclose(terms, stats.norm.logpdf(y, mu, np.hypot(se, tau)), atol=1e-3)


def test_trials_and_their_arms_where_each_trial_has_two_effects():
    code = """model {
        d ~ dnorm(0, 1)
        for (i in 1:5) { baseline[i] ~ dnorm(0, 0.01); effect[i] ~ dnorm(d, 4) }
        for (k in 1:10) { y[k] ~ dnorm(baseline[trial[k]] + effect[trial[k]] * sign[k], 25) }
    }"""
    trial, sign = np.repeat(np.arange(5), 2), np.tile([-0.5, 0.5], 5)
    y = np.array([1, 1.8, -2, -1.9, 0.3, 1.5, 4, 4.4, 2, 3.1])
    fit = bugs2c.compile(code=code).sample({"y": y, "trial": trial + 1, "sign": sign}, draws=1000, seed=1)
    same, signs = trial[:, None] == trial, np.outer(sign, sign)
    covariance = [100 * same + signs * (1 + same / 4) + np.eye(10) / 25]
    assert_exact(fit.criteria("trial"), normal_left_out(y, covariance, [trial == i for i in range(5)]))
    assert_exact(fit.criteria(), normal_left_out(y, covariance, singles(y.shape)))
    assert (fit.criteria(integrate=False, refit=False).pareto_k > 0.7).any()


def test_own_effects_that_are_positive_in_a_simplex_or_matrices_under_a_label():
    code = """model {
        a ~ dunif(0.5, 5)
        for (i in 1:3) {
            z[i] ~ dbern(0.3); rate[i] ~ dgamma(a + 4 * z[i], 1); y[i] ~ dpois(rate[i])
            p[i, 1:3] ~ ddirch(a * ones[]); counts[i, 1:3] ~ dmulti(p[i, ], 6)
            P[i, 1:2, 1:2] ~ dwish(I[,], a + 3); x[i, 1:2] ~ dmnorm(0 * ones[1:2], P[i, , ])
        }
    }"""
    y, counts, x = np.array([0, 3, 12]), np.array([[1, 2, 3], [6, 0, 0], [2, 2, 2]]), [[0.1, 0.5], [-1, 1], [0.3, 0]]
    data = {"y": y, "counts": counts, "x": x, "ones": np.ones(3), "I": np.eye(2)}
    criteria = bugs2c.compile(code=code).sample(data, draws=300, thin=10, seed=1).criteria()
    grid = 0.5 + 4.5 * UNIT
    by_name = {
        "y": 0.7 * stats.nbinom.pmf(y[:, None], grid, 0.5) + 0.3 * stats.nbinom.pmf(y[:, None], grid + 4, 0.5),
        "counts": [stats.dirichlet_multinomial.pmf(row, np.outer(grid, np.ones(3)), 6) for row in counts],
        "x": np.transpose([stats.multivariate_t.pdf(x, shape=np.eye(2) / (a + 2), df=a + 2) for a in grid]),
    }
    terms = np.vstack([by_name[name] for name in criteria.variables[:-1]])
    assert_exact(criteria, left_out(lambda kept: terms[kept].prod(axis=0), singles([9])))


def test_censored_times_with_frailties_of_their_own():
    code = """model {
        a ~ dunif(1, 5)
        for (i in 1:6) { rate[i] ~ dgamma(a, 3); t[i] ~ dexp(rate[i]); is.censored[i] ~ dinterval(t[i], 2) }
        for (i in 1:2) { u[i] ~ dexp(a / 3) C(1, ) }
    }"""
    t, grid = np.array([0.2, np.nan, 1.5, 0.7, np.nan, 0.1]), 1 + 4 * UNIT
    data = {"t": t, "is.censored": np.isnan(t), "u": [None, None]}
    criteria = bugs2c.compile(code=code).sample(data, draws=1000, seed=1).criteria()
    times = np.where(np.isnan(t[:, None]), stats.lomax.sf(2, grid, 0, 3), stats.lomax.pdf(t[:, None], grid, 0, 3))
    by_name = {f"t[{i + 1}]": row for i, row in enumerate(times)} | dict.fromkeys(["u[1]", "u[2]"], np.exp(-grid / 3))
    terms = np.array([by_name[name] for name in criteria.observations])
    assert_exact(criteria, left_out(lambda kept: terms[kept].prod(axis=0), singles([8])))


def test_the_hospitals_are_reliable_and_equal_to_refits(root):
    code = """model {
        for (i in 1:N) { r[i] ~ dbin(p[i], n[i]); logit(p[i]) <- b[i]; b[i] ~ dnorm(mu, 1 / pow(sigma, 2)) }
        mu ~ dnorm(0, 0.01); sigma ~ dunif(0, 5)
    }"""
    data = bugs2c.read_data(root / "examples/surgical/data.txt")
    fit = bugs2c.compile(code=code).sample(data, ess=2000, seed=1)
    nodes, weights = special.roots_hermitenorm(150)
    mu, sigma = (each.ravel() for each in np.meshgrid(np.linspace(-3.8, -1.6, 45), np.arange(0.015, 1.8, 0.03)))
    chances = special.expit(mu[:, None] + sigma[:, None] * nodes)
    terms = np.array([stats.binom.pmf(r, n, chances) @ weights for r, n in zip(data["r"], data["n"], strict=True)])
    terms /= weights.sum()
    exact = left_out(lambda kept: terms[kept].prod(axis=0), singles([12]), stats.norm.pdf(mu, 0, 10))
    assert_exact(fit.criteria(), exact)
    assert "unreliable: Pareto" not in str(fit.criteria())
    assert_exact(fit.criteria(folds=12), exact)


def test_an_observation_that_bounds_a_parameter_is_flagged_and_refitted():
    code = "model { top ~ dpar(1, 1); for (i in 1:5) { y[i] ~ dunif(0, top) } }"
    y = np.array([1.5, 0.2, 3, 2, 1])
    fit = bugs2c.compile(code=code).sample({"y": y}, ess=2000, seed=1)
    assert np.isinf(fit.criteria(refit=False).pareto_k).tolist() == [False, False, True, False, False]
    exact = np.log(5 / 6 * np.array([3, 3, 2, 3, 3]) ** 5 / 3**6)
    with ThreadPoolExecutor(1) as executor:
        found = fit.criteria(refit=True, executor=executor)
    assert "by a refit for y[3]" in str(found)
    columns = found.pointwise.columns
    assert np.delete(columns["elpd_loo"], 2) == pytest.approx(np.delete(exact, 2), abs=0.03)
    assert columns["elpd_loo"][2] == pytest.approx(exact[2], abs=5 * columns["mc_error"][2])


def test_streaming_and_scratch_files_change_nothing(monkeypatch):
    code = "model { m ~ dnorm(0, 1); for (i in 1:length(y)) { y[i] ~ dnorm(m, 1) } }"
    y = np.append(np.random.default_rng(1).normal(size=300), 12)
    fit = bugs2c.compile(code=code).sample({"y": y}, draws=500, seed=1)
    held = fit.criteria(refit=False).pointwise.columns
    monkeypatch.setattr(validation, "HELD_VALUES", 2000)
    monkeypatch.setattr("bugs2c.analysis.likelihood.states.MEMORY_BYTES", 0)
    monkeypatch.setattr("bugs2c.analysis.likelihood.states.BLOCK_WORK", 5000)
    streamed = fit.criteria(refit=False).pointwise.columns
    np.testing.assert_allclose(streamed["elpd_waic"], held["elpd_waic"], atol=1e-9)
    np.testing.assert_allclose(streamed["elpd_loo"], held["elpd_loo"], atol=1e-3)
    assert np.isnan(streamed["pareto_k"][:-1]).all()
    assert streamed["pareto_k"][-1] == pytest.approx(held["pareto_k"][-1], abs=0.1)


def test_smoothing_is_that_of_arviz():
    from arviz_stats.base import array_stats

    log_weights = np.random.default_rng(1).exponential([[0.1], [0.5], [1.2]], (3, 2000))
    weights, pareto_k = smoothed_weights(log_weights)
    theirs, their_k = array_stats.psislw(-log_weights, axis=1)
    np.testing.assert_allclose(pareto_k, their_k, atol=0.02)
    np.testing.assert_allclose(weights, np.exp(theirs), rtol=0.05)


@pytest.mark.parametrize(("shape", "most"), [(0.2, 1.2), (0.5, 1.2), (0.7, 1.7)])
def test_the_stated_error_holds_as_k_nears_its_limit(shape, most):
    """Pareto weights, whose mean is known. Their spread alone gave scores of 2.4 at a k of 0.7."""
    logs = -shape * np.random.default_rng(1).exponential(size=(4000, 400))
    _, _, elpd, pareto_k, error = validation._from_terms(logs, (4, 1000))
    scores = ((elpd - np.log(1 - shape)) / error)[pareto_k < 0.7]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < most


def test_an_effect_above_a_count_above_an_observation():
    code = """model {
        a ~ dunif(1, 6)
        for (i in 1:5) { rate[i] ~ dgamma(a, 0.5); n[i] ~ dpois(rate[i]); y[i] ~ dbin(0.9, n[i]) }
    }"""
    y = np.array([2, 9, 5, 14, 3])
    criteria = bugs2c.compile(code=code).sample({"y": y}, ess=1000, seed=1).criteria(refit=False)
    terms = stats.nbinom.pmf(y[:, None], 1 + 5 * UNIT, 0.5 / 1.4)
    assert_exact(criteria, left_out(lambda kept: terms[kept].prod(axis=0), singles(y.shape)))


@pytest.mark.parametrize(
    ("rows", "effects", "is_integrated"), [(1, 16, True), (1, 17, False), (256, 1, True), (257, 1, False)]
)
def test_past_the_limits_of_integration_loo_is_conditional_and_still_right(rows, effects, is_integrated):
    code = """model {
        for (k in 1:K) { b[k] ~ dnorm(0, 20 * K) }
        z ~ dbern(0.5)
        for (i in 1:N) { y[i] ~ dnorm(w[1] * sum(b[]) + w[2] * z, 1) }
    }"""
    y, w = np.linspace(-1, 1.1, rows), [rows == 1, 0.1 * (rows > 1)]
    fit = bugs2c.compile(code=code).sample({"y": y, "w": w, "N": rows, "K": effects}, draws=500, seed=1)
    criteria = fit.criteria(refit=False)
    assert (
        any(("b" if rows == 1 else "z") in note.partition("integrate out")[2] for note in criteria.notes)
        == is_integrated
    )
    terms = stats.norm.pdf(y[:, None], [0, w[1]], np.sqrt(1 + w[0] / 20))
    assert_exact(criteria, left_out(lambda kept: terms[kept].prod(axis=0), singles(y.shape)))
