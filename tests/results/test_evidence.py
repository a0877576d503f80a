"""Marginal likelihoods and power scaling against closed forms and quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bugs2c
from bugs2c import BugsError

UNIT = (np.arange(400) + 0.5) / 400
NORMAL = """model {
    m ~ dnorm(centre, precision) I(-1000, ); p ~ dbeta(a, a)
    for (i in 1:length(y)) { y[i] ~ dnorm(m, 1) }
    r ~ dbin(p, 400)
    cost ~ dgamma(2, 1); net <- p - cost; idle ~ dgamma(0.001, 0.001)
}"""
Y = np.array([0.4, 1.9, 1.1, 2.3, 0.8])
DATA = {"y": Y, "centre": 0, "precision": 1, "r": 190, "a": 2}


def assert_exact(fit, exact, largest_error=0.03):
    found = fit.marginal_likelihood()
    assert found.error < largest_error
    assert found.log == pytest.approx(exact, abs=4 * found.error + 1e-3)
    return found


def normal_evidence(precision):
    return stats.multivariate_normal.logpdf(Y, cov=np.eye(5) + 1 / precision) + stats.betabinom.logpmf(190, 400, 2, 2)


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=NORMAL)


@pytest.fixture(scope="module")
def fit(model):
    return model.sample(DATA, draws=4000, seed=1)


def test_bayes_factors_and_the_warning_of_a_vague_prior(model, fit):
    vague = model.sample(DATA | {"precision": 1e-4}, seed=1)
    assert not assert_exact(fit, normal_evidence(1)).notes
    assert "vague prior of m:" in assert_exact(vague, normal_evidence(1e-4)).notes[0]
    row = bugs2c.bayes_factors({"vague": vague, "unit": fit})["vague"]
    assert row["log_factor"] == pytest.approx(normal_evidence(1e-4) - normal_evidence(1), abs=4 * row["factor_error"])
    with pytest.raises(BugsError, match="data differ in r"):
        bugs2c.bayes_factors({"one": fit, "other": model.sample(DATA | {"r": 3}, seed=1)})


def test_the_stated_error_is_the_spread_over_seeds(model):
    found = [model.sample(DATA, draws=200, seed=seed).marginal_likelihood() for seed in range(30)]
    scores = [(each.log - normal_evidence(1)) / each.error for each in found]
    assert 0.55 < np.sqrt(np.mean(np.square(scores))) < 1.6


def test_the_log_density_can_keep_its_constants(model):
    density = model.log_density(DATA, jacobian=False, constants=True)
    point = density.point({"m": 0.5, "p": 0.4})
    exact = (
        stats.norm.logpdf([*(Y - 0.5), 0.5]).sum() + stats.beta.logpdf(0.4, 2, 2) + stats.binom.logpmf(190, 400, 0.4)
    )
    assert density(point) == pytest.approx(exact)
    assert model.log_density(DATA, constants=True)(point) == pytest.approx(exact + np.log(0.4 * 0.6 * 1000.5))


def test_discrete_states_summed_and_proposed():
    code = """model {
        psi ~ dunif(0, 1); n ~ dpois(6); k ~ dbin(0.5, 300)
        for (i in 1:length(y)) { z[i] ~ dbern(psi); y[i] ~ dbin(0.4 * z[i], 4) }
        for (i in 1:length(w)) { w[i] ~ dnorm(k / 50 + n, 0.01) }
    }"""
    y, w = np.array([0] * 12 + [1, 1, 2, 2, 3]), np.random.default_rng(1).normal(9, 10, 300)
    states = (UNIT * stats.binom.pmf(y[:, None], 4, 0.4) + (1 - UNIT) * (y[:, None] == 0)).prod(axis=0).mean()
    k, n = (each.ravel() for each in np.meshgrid(np.arange(100, 200), np.arange(20)))
    logs = stats.norm.logpdf(w[:, None], k / 50 + n, 10).sum(axis=0) + stats.binom.logpmf(k, 300, 0.5)
    exact = np.log(states) + special.logsumexp(logs + stats.poisson.logpmf(n, 6))
    assert_exact(bugs2c.compile(code=code).sample({"y": y, "w": w}, seed=1, draws=1000), exact)


def test_censoring_a_wishart_and_a_simplex():
    code = """model {
        rate ~ dgamma(2, 1); P[1:2, 1:2] ~ dwish(I[,], 3); p[1:3] ~ ddirch(c(1, 2, 3))
        for (i in 1:3) {
            t[i] ~ dexp(rate); is.censored[i] ~ dinterval(t[i], 2); u[i] ~ dexp(rate) C(1, )
            x[i, 1:2] ~ dmnorm(zero[], P[,]); k[i] ~ dcat(p[])
        }
    }"""
    x = np.array([[1, 2], [0.5, 0.4], [-1, -1.5]])
    data = {"t": [1, None, 0.5], "is.censored": [0, 1, 0], "u": [None, 0.3, None], "x": x, "k": [1, 3, 3]}
    fit = bugs2c.compile(code=code).sample(data | {"I": np.eye(2), "zero": [0, 0]}, draws=1000, seed=1)
    times = np.log(integrate.quad(lambda rate: rate**4 * np.exp(-6.8 * rate), 0, np.inf)[0])
    matrix = (
        special.multigammaln(3, 2)
        - special.multigammaln(1.5, 2)
        - 3 * np.log(np.pi * np.linalg.det(np.eye(2) + x.T @ x))
    )
    assert_exact(fit, times + matrix + np.log(1 / 6 * 3 / 7 * 4 / 8))


def test_many_random_effects_whose_sd_may_be_near_zero():
    code = """model {
        mu ~ dnorm(0, 1); tau ~ dunif(0, 2)
        for (j in 1:60) { b[j] ~ dnorm(mu, pow(tau, -2)); for (i in 1:2) { y[j, i] ~ dnorm(b[j], 1) } }
    }"""
    y = np.random.default_rng(1).normal(0.5, 1.05, (60, 2))
    within = stats.norm.logpdf((y[:, 0] - y[:, 1]), 0, np.sqrt(2)).sum()
    between = [stats.multivariate_normal.logpdf(y.mean(axis=1), cov=1 + np.eye(60) * (0.5 + t**2)) for t in 2 * UNIT]
    fit = bugs2c.compile(code=code).sample({"y": y}, ess=1000, seed=1)
    assert_exact(fit, within + special.logsumexp(between) - np.log(len(UNIT)))


def test_an_improper_prior_is_refused():
    fit = bugs2c.compile(code="model { m ~ dflat(); y ~ dnorm(m, 1) }").sample({"y": 1}, seed=1)
    with pytest.raises(BugsError, match="prior of m is improper"):
        fit.marginal_likelihood()


@pytest.mark.parametrize(("power", "scaled"), [(0.7, None), (1.5, "m"), (1.3, "likelihood")])
def test_power_scaling_gives_the_posterior_under_the_scaled_prior(fit, power, scaled):
    prior, weight = (1, power) if scaled == "likelihood" else (power, 1)
    row = fit.power_scaled(power, "m", scaled=scaled)["m"]
    assert row["mean"] == pytest.approx(weight * Y.sum() / (prior + 5 * weight), abs=4 * row["mc_error"])
    assert row["sd"] == pytest.approx((prior + 5 * weight) ** -0.5, rel=0.05)


@pytest.mark.parametrize(("power", "scaled"), [(0.75, None), (1.4, None), (1.4, "tau")])
def test_power_scaling_agrees_with_a_refit_under_the_scaled_priors(power, scaled):
    code = """model {
        mu ~ dnorm(1, precision); tau ~ dgamma(shape, rate)
        for (j in 1:6) { b[j] ~ dnorm(mu, tau); r[j] ~ dbin(ilogit(b[j]), 20) }
    }"""

    def fit_under(mu, tau):
        data = {"r": [2, 5, 9, 4, 12, 3], "precision": 4 * mu, "shape": 1 + 3 * tau, "rate": 2 * tau}
        return bugs2c.compile(code=code).sample(data, monitor=["mu", "tau", "b"], ess=8000, seed=1)

    fit, refitted = fit_under(1, 1), fit_under(1 if scaled else power, power).summary()
    table, moved = fit.power_scaled(power, scaled=scaled), []
    for node in table:
        error = np.hypot(table[node]["mc_error"], refitted[node]["mc_error"])
        assert table[node]["mean"] == pytest.approx(refitted[node]["mean"], abs=4.5 * error)
        assert table[node]["sd"] == pytest.approx(refitted[node]["sd"], rel=0.06)
        moved.append(max(abs(fit.summary()[node][key] - refitted[node][key]) / error for key in ("mean", "sd")))
    assert max(moved) > 5  # so that the unscaled draws would fail


def test_the_sensitivity_is_the_papers_and_names_the_prior_that_matters(fit):
    table, m = fit.sensitivity("m", "p"), np.linspace(-1, 3.2, 4001)

    def distance(power, sign):
        p, q = (stats.norm.cdf(sign * (m - Y.sum() / (5 + each)), 0, (5 + each) ** -0.5) for each in (1, power))
        return np.sqrt((p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))).sum() / (p + q).sum())

    exact = max(distance(1.01, sign) for sign in (1, -1)) / np.log2(1.01)
    assert table["m"]["prior"] == pytest.approx(exact, rel=0.2)
    assert table["p"]["prior"] < 0.05 < table["p"]["likelihood"]
    assert table.by_prior["m"]["p"] < 0.01
    assert table.notes == ["The prior of m matters to m: it may conflict with the data."]
    assert "unreliable" in str(fit.power_scaled(0.01, scaled="likelihood"))


def test_a_prior_that_no_data_inform_matters_only_below_it(fit):
    table = fit.sensitivity()
    assert table.by_prior["p"]["idle"] == table.by_prior["p"]["cost"] == 0
    assert any(note.startswith("The prior of cost matters to") and "net" in note for note in table.notes)
    row = fit.select("net").power_scaled(1.5, scaled="cost")["net"]
    assert row["mean"] == pytest.approx(192 / 404 - 2.5 / 1.5, abs=4 * row["mc_error"])


@pytest.mark.filterwarnings("ignore")
def test_arviz_has_the_log_density_and_the_prior(fit):
    data = fit.select("m", "p").to_arviz(prior=True)
    m, p = fit["m"], fit["p"]
    exact = stats.norm.logpdf(Y, m[..., None]).sum(axis=2) + stats.norm.logpdf(m) + stats.beta.logpdf(p, 2, 2)
    np.testing.assert_allclose(data.sample_stats["lp"], exact + stats.binom.logpmf(190, 400, p))
    assert stats.kstest(data.prior["p"].values.ravel(), "beta", (2, 2)).pvalue > 1e-4
    assert stats.kstest(data.prior_predictive["y"].values[:, :, 0].ravel(), "norm", (0, 2**0.5)).pvalue > 1e-4


def test_a_wishart_too_large_to_be_written_out():
    code = "model { P[1:K, 1:K] ~ dwish(I[,], 6); for (i in 1:4) { x[i, 1:K] ~ dmnorm(zero[], P[,]) } }"
    x = np.random.default_rng(1).normal(0, 0.6, (4, 5))
    fit = bugs2c.compile(code=code).sample({"x": x, "I": np.eye(5), "zero": np.zeros(5)}, draws=2000, seed=1)
    determinant = np.linalg.det(np.eye(5) + x.T @ x)
    assert_exact(
        fit, special.multigammaln(5, 5) - special.multigammaln(3, 5) - 5 * np.log(np.pi**2 * determinant), 0.05
    )
    assert fit.sensitivity().by_prior["P[1,1]"]["P"] > 0.05
    assert fit.predict({}, "P", fresh="P")["P[1,1]"].mean() == pytest.approx(6, abs=0.2)
