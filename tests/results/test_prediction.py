"""Predictions against arithmetic on the fit's own draws, and against exact distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bugs2c
from bugs2c import BugsError
from bugs2c.run.rerun import Repeatable
from tests.monte_carlo import assert_moments

MULTILEVEL = """model {
    for (i in 1:N) {
        dose[i] <- log(x[i])
        e[i] ~ dnorm(0, 4)
        mu[i] <- a[town[i]] + b * (dose[i] - centre) + c * (w[i] - mean(w[])) / sd(w[1:N])
        y[i] ~ dnorm(mu[i] + e[i], 1)
    }
    centre <- sum(dose[]) / N
    for (j in 1:J) { a[j] ~ dnorm(m, 0.25); odds[j] <- exp(a[j]) }
    m ~ dnorm(0, 0.01); b ~ dnorm(0, 1); c ~ dnorm(0, 1)
    average <- mean(mu[])
    cost ~ dgamma(shape, 1); net <- worth * b - cost
}"""
RNG = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {"town": ["Oslo", "Mo i Rana", "Bergen"] * 4, "x": RNG.uniform(1, 9, 12), "w": RNG.normal(size=12)}
)
FRAME["y"] = RNG.normal(3, 1, 12)
NEW = pd.DataFrame({"town": ["Oslo", "Alta", "Alta"], "x": [2, 30, 5], "w": [4, 5, 6]})


def assert_normal(values, sd):
    assert stats.kstest(np.ravel(values) / sd, "norm").pvalue > 1e-4


@pytest.fixture(scope="module")
def fit():
    return bugs2c.compile(code=MULTILEVEL).sample([FRAME, {"shape": 2, "worth": 10}], draws=1000, seed=1)


def slopes(fit, x, w):
    return fit["b"] * (np.log(x) - np.log(FRAME.x).mean()) + fit["c"] * (w - FRAME.w.mean()) / FRAME.w.std()


def test_new_rows_keep_the_old_groups_and_the_old_centring_and_draw_the_rest(fit):
    new = fit.predict(NEW, ["mu", "y", "a", "average"])
    assert new.iterations == fit.iterations
    np.testing.assert_allclose(new["mu[1]"], fit["a[Oslo]"] + slopes(fit, 2, 4))
    np.testing.assert_allclose(new["mu[2]"], new["a[Alta]"] + slopes(fit, 30, 5))
    np.testing.assert_allclose(new["average"], new["mu"].mean(axis=2))
    np.testing.assert_array_equal(new["a[Mo i Rana]"], fit["a[Mo i Rana]"])
    assert_normal(new["a[Alta]"] - fit["m"], 2)
    assert_normal(new["y"] - new["mu"], np.sqrt(1.25))
    assert abs(np.corrcoef((new["y[1]"] - new["mu[1]"]).ravel(), fit["e[1]"].ravel())[0, 1]) < 0.07
    assert any("e: drawn afresh" in note for note in new.notes)
    assert any("a has new cells for 'Alta'," in note for note in new.notes)
    np.testing.assert_array_equal(fit.predict(NEW)["y"], new["y"])
    np.testing.assert_array_equal(fit.select("b").predict(NEW, "mu")["mu"], new["mu"])


def test_noise_does_not_hide_that_the_fit_has_not_converged(fit):
    apart = fit.select()
    apart.draws = apart.draws.copy()
    apart["c"][0] += 0.5 * fit["c"].std()
    row = {"town": ["Alta"], "x": [2], "w": [FRAME.w.mean()]}
    assert "fails its own verdict" in str(apart.predict(row))
    assert "fails its own verdict" not in str(fit.predict(row))


def test_a_fit_that_lacks_unknowns_repeats_its_run_once(fit, monkeypatch):
    part, runs, blocks = fit.select("b", chains=[1, 2]), [], Repeatable.blocks
    monkeypatch.setattr(Repeatable, "blocks", lambda *arguments: runs.append(1) or blocks(*arguments))
    whole = fit.select(chains=[1, 2])
    assert part.dic()["y"] == pytest.approx(whole.dic()["y"])
    for window in ({}, {"thin": 7, "start": fit.iterations[3]}):
        np.testing.assert_array_equal(*(each.select(**window).predict(NEW, "mu")["mu"] for each in (part, whole)))
    assert len(runs) == 1


def test_outcomes_in_the_new_data_are_predicted_and_kept_beside(fit):
    new = fit.predict(NEW.assign(y=[1, 2, 3]), "y")
    np.testing.assert_array_equal(new["y"], fit.predict(NEW, "y")["y"])
    np.testing.assert_array_equal(new.observed["y"], [1, 2, 3])


def test_a_what_if_keeps_each_rows_own_effect_and_the_noise(fit):
    doubled, same = fit.predict({"x": 2 * FRAME.x}, ["y", "e"]), fit.predict({}, "y")
    np.testing.assert_array_equal(doubled["e"], fit["e"])
    np.testing.assert_allclose(doubled["y[5]"] - same["y[5]"], np.log(2) * fit["b"], atol=1e-12)
    assert_normal(fit.predict({}, "e", fresh="e")["e"], 0.5)


def test_the_inputs_of_a_decision_are_kept_unless_they_change(fit):
    np.testing.assert_allclose(fit.predict({"worth": 30}, "net")["net"], 30 * fit["b"] - fit["cost"])
    np.testing.assert_allclose(fit.predict({"cost": 1}, "net")["net"], 10 * fit["b"] - 1)
    cost = 10 * fit["b"] - fit.predict({"shape": 7}, "net")["net"]
    assert stats.kstest(cost.ravel(), "gamma", (7,)).pvalue > 1e-4


def test_new_rows_need_every_covariate_that_is_read(fit):
    with pytest.raises(BugsError, match="must give w too"):
        fit.predict(NEW.drop(columns="w"), "y")
    np.testing.assert_allclose(fit.predict(NEW[["town"]], "odds[Oslo]")["odds[Oslo]"], np.exp(fit["a[Oslo]"]))
    with pytest.raises(BugsError, match="different lengths"):
        fit.predict({"x": [1, 2], "w": [1, 2, 3], "town": [1, 1]})


def test_a_forecast_goes_on_from_the_series():
    code = "model { rho ~ dunif(-1, 1); for (t in 2:T) { y[t] ~ dnorm(rho * y[t - 1], 1) } }"
    fit = bugs2c.compile(code=code).sample({"T": 5, "y": [1, 2, 1, 3, 4]}, draws=1000, seed=1)
    ahead = fit.predict({"T": 7}, "y")
    assert_normal((ahead["y[7]"] - 4 * fit["rho"] ** 2) / np.sqrt(1 + fit["rho"] ** 2), 1)


def test_discrete_states_censoring_and_a_wishart():
    code = """model {
        psi ~ dbeta(1, 1); rate ~ dgamma(1, 1); P[1:2, 1:2] ~ dwish(I[,], 3)
        for (i in 1:length(y)) {
            z[i] ~ dbern(psi); y[i] ~ dbin(0.5 * z[i], visits[i])
            t[i] ~ dexp(rate); is.censored[i] ~ dinterval(t[i], limit[i])
            u[i] ~ dexp(rate) I(limit[i], )
            x[i, 1:2] ~ dmnorm(zero[], P[,])
        }
    }"""
    x = np.array([[1, 2], [0.5, 0.4], [-1, -1.5]])
    data = {"y": [0, 2, 1], "visits": [3] * 3, "t": [1, None, 0.5], "is.censored": [0, 1, 0], "limit": [2] * 3, "x": x}
    fit = bugs2c.compile(code=code).sample(
        data | {"I": np.eye(2), "zero": [0, 0], "u": [1, 1, None]}, draws=4000, seed=1
    )
    new = fit.predict({"visits": [1, 5]}, ["y", "t", "u", "x"])
    psi = (np.arange(1000) + 0.5) / 1000
    mean_psi = np.average(psi, weights=psi**2 * (1 - psi + psi / 8))
    row = new.summary()["y[2]"]
    assert row["mean"] == pytest.approx(2.5 * mean_psi, abs=5 * row["mc_error"])
    for name in ("t[2]", "u[2]"):  # The rate is gamma(5, 8.5).
        assert stats.kstest(new[name][:, ::8].ravel(), "lomax", (5, 0, 8.5)).pvalue > 1e-4
    scale = np.sqrt((np.eye(2) + x.T @ x)[1, 1] / 5)
    assert stats.kstest(new["x[1,2]"][:, ::8].ravel(), "t", (5, 0, scale)).pvalue > 1e-4
    np.testing.assert_array_equal(fit.predict({"visits": [3, 3, 3, 5]}, "z")["z[1:3]"], fit["z"])


def test_a_new_trial_and_a_new_arm_have_their_exact_predictive_distributions():
    code = """model {
        m ~ dnorm(0, 0.25)
        for (j in 1:J) { a[j] ~ dnorm(m, 2) }
        for (i in 1:N) { y[i] ~ dnorm(a[trial[i]], 1) }
    }"""
    trial, y = np.array([1, 1, 2, 3, 3, 1, 4]), np.array([2, 3, -1, 0.5, 1])
    fit = bugs2c.compile(code=code).sample({"trial": trial[:5], "y": y}, draws=2000, seed=1)
    covariance = 4 + (trial[:, None] == trial) / 2 + np.eye(7)
    gain = np.linalg.solve(covariance[:5, :5], covariance[:5, 5:]).T
    variances = np.diag(covariance[5:, 5:] - gain @ covariance[:5, 5:])
    new = fit.predict({"trial": trial[5:]})["y"]
    for row in range(2):
        assert_moments(new[..., row], (gain @ y)[row], variances[row])


def test_new_counts_under_a_shared_rate_and_a_mixtures_labels():
    code = """model {
        rate ~ dgamma(2, 1); weight ~ dbeta(1, 1)
        for (i in 1:N) { n[i] ~ dpois(rate * time[i]); z[i] ~ dbern(weight); x[i] ~ dnorm(3 * z[i], 1) }
    }"""
    x, weight = np.array([2.5, 1.4, 3.3]), (np.arange(1000) + 0.5) / 1000
    fit = bugs2c.compile(code=code).sample({"n": [1, 4, 0], "time": [1, 2, 1], "x": x}, draws=2000, seed=1)
    new = fit.predict({"time": [10]}, ["n", "x"])
    assert_moments(new["n[1]"], *stats.nbinom.stats(7, 5 / 15))
    likelihood = (weight * stats.norm.pdf(x[:, None], 3) + (1 - weight) * stats.norm.pdf(x[:, None])).prod(axis=0)
    share = np.average(weight, weights=likelihood)
    assert_moments(new["x[1]"], 3 * share, 1 + 9 * share * (1 - share))


def test_a_new_effect_lies_within_its_bounds():
    code = "model { s ~ dunif(1, 2); for (j in 1:J) { b[j] ~ dnorm(0, s) I(0, ); y[j] ~ dpois(b[j]) } }"
    fit = bugs2c.compile(code=code).sample({"y": [1, 0]}, draws=500, seed=1)
    assert stats.kstest((fit.predict({"J": 3}, "b")["b[3]"] * fit["s"] ** 0.5).ravel(), "halfnorm").pvalue > 1e-4


def test_a_total_of_the_outcome_and_unknowns_that_the_compiler_made():
    code = """model {
        p[1:3] ~ ddirch(c(1, 1, 1)); rate ~ dgamma(5, 1); P[1:3, 1:3] ~ dscaled.wishart(c(1, 1, 1), 4)
        for (i in 1:2) { n[i] <- sum(y[i, ]); y[i, 1:3] ~ dmulti(p[], n[i]); x[i, 1:3] ~ dmnorm(p[], P[,]) }
    }"""
    y = np.array([[1, 2, 3], [10, 0, 0]])
    fit = bugs2c.compile(code=code).sample({"y": y, "x": [[0, 1, 2], [1, 0, 1]]}, draws=1000, seed=1)
    new = fit.predict({}, ["y", "P", "rate"])
    assert (new["y"].sum(axis=3) == [6, 10]).all()
    assert new["y[2,1]"].mean() == pytest.approx(10 * fit["p[1]"].mean(), abs=0.12)
    np.testing.assert_array_equal(new["P"], fit["P"])
    np.testing.assert_array_equal(new["rate"], fit["rate"])


def test_a_design_matrix_must_keep_its_columns():
    code = "model { for (i in 1:N) { y[i] ~ dnorm(inprod(X[i, ], b[]), 1e6) }; for (k in 1:P) { b[k] ~ dnorm(0, 1) } }"
    fit = bugs2c.compile(code=code).sample({"X": np.tri(4, 3), "y": [1, 3, 6, 6]}, draws=200, seed=1)
    assert fit.predict({"X": [0, 1, 1]})["y[1]"].mean() == pytest.approx(5, abs=0.01)
    for data, words in (({"X": np.eye(2)}, "size of b"), ({"X": 1}, "0 dimensions"), ({"x": 1}, "none of the new")):
        with pytest.raises(BugsError, match=words):
            fit.predict(data)


def test_whole_arrays_are_standardised_as_the_fits_were():
    code = """model {
        z <- (x - mean(x)) / sd(x); mu <- X %*% b; b[1] ~ dnorm(0, 1); b[2] ~ dnorm(0, 1); slope ~ dnorm(0, 1)
        for (i in 1:length(y)) { expected[i] <- mu[i] + slope * z[i]; y[i] ~ dnorm(expected[i], 1) }
    }"""
    data = {"x": [0, 2, 4], "X": np.tri(3, 2), "y": [1, 3, 6]}
    fit = bugs2c.compile(code=code, data=data).sample(draws=200, seed=1)
    new = fit.predict({"x": [10, 12], "X": np.eye(2)}, "expected")["expected"]
    np.testing.assert_allclose(new, fit["b"] + fit["slope"][..., None] * [4, 5])
