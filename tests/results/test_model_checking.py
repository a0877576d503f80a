"""Criteria and replicates against closed forms."""

import pickle

import numpy as np
import pytest
from scipy import stats

import bugs2c
from bugs2c import BugsError

NORMAL = """model {
    m ~ dnorm(0, precision)
    twice <- 2 * m
    for (i in 1:N) { y[i] ~ dnorm(m, 1) }
    p ~ dbeta(1, 1)
    for (j in 1:2) { r[j] ~ dbin(p, 20) }
}"""
Y = np.random.default_rng(1).normal(1, 1, 12)
DATA = {"N": 13, "y": [*Y, None], "r": [7, None], "precision": 0.25}


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=NORMAL)


@pytest.fixture(scope="module")
def fit(model):
    return model.sample(DATA, monitor="twice", draws=5000, thin=2, seed=1)


def test_a_replay_gives_unmonitored_nodes_at_the_very_same_draws(fit, monkeypatch):
    monkeypatch.setattr("bugs2c.run.session._BLOCK_VALUES", 600)
    for part in (fit, fit.select(start=fit.iterations[100], end=fit.iterations[4000], thin=7, chains=[4, 2])):
        np.testing.assert_array_equal(2 * part.replay("m")["m"], part["twice"])


def test_a_run_that_chose_its_length_and_thinned_itself_replays(model, monkeypatch):
    monkeypatch.setattr("bugs2c.run.length.KEPT_DRAWS", 0)
    monkeypatch.setattr("bugs2c.run.length.judged_draws", lambda *_: 400)
    fit = model.sample(DATA, monitor="m", seed=2)
    assert fit.iterations.step > 1
    np.testing.assert_array_equal(fit.replay("m")["m"], fit["m"])


def test_dic_is_that_of_the_draws_by_observed_variable(fit, monkeypatch):
    monkeypatch.setattr("bugs2c.run.session._BLOCK_VALUES", 12_000)
    draws, dic = fit.replay("m", "p", "deviance"), fit.select().criteria().dic
    deviances = {
        "y": (lambda m: -2 * stats.norm.logpdf(Y, np.asarray(m)[..., None]).sum(axis=-1), draws["m"]),
        "r": (lambda p: -2 * stats.binom.logpmf(7, 20, p), draws["p"]),
    }
    for name, (deviance, parent) in deviances.items():
        dbar, dhat, pv = deviance(parent).mean(), deviance(parent.mean()), deviance(parent).var(ddof=1) / 2
        assert dic[name] == pytest.approx(
            {"Dbar": dbar, "Dhat": dhat, "pD": dbar - dhat, "DIC": 2 * dbar - dhat, "pV": pv}
        )
    assert dic["(total)"]["Dbar"] == pytest.approx(draws["deviance"].mean())
    assert dic["(total)"]["pV"] == pytest.approx(draws["deviance"].var(ddof=1) / 2)


def test_loo_and_waic_are_the_exact_ones(fit):
    table = fit.criteria().pointwise
    assert set(table) == {*(f"y[{i + 1}]" for i in range(12)), "r[1]"}
    left_out = stats.norm.logpdf(Y, (Y.sum() - Y) / 11.25, np.sqrt(1 + 1 / 11.25))
    mean, variance = Y.sum() / 12.25, 1 / 12.25
    waic = stats.norm.logpdf(Y, mean, np.sqrt(1 + variance)) - (Y - mean) ** 2 * variance - variance**2 / 2
    error = 5 * np.sqrt(((Y - mean) ** 2 * variance + variance**2 / 2).max() / 4000)
    assert table.columns["elpd_loo"][:12] == pytest.approx(left_out, abs=error)
    assert table.columns["elpd_waic"][:12] == pytest.approx(waic, abs=error)


@pytest.mark.filterwarnings("ignore")
def test_arviz_finds_the_same_loo(fit):
    import arviz

    part = fit.select(thin=5)
    data = part.to_arviz(log_likelihood=True, replicates=True)
    theirs = arviz.loo(data, var_name="y", pointwise=True)
    pointwise = theirs.loo_i if hasattr(theirs, "loo_i") else theirs.elpd_i
    np.testing.assert_allclose(pointwise, part.criteria().pointwise.columns["elpd_loo"][:12], atol=2e-3)
    np.testing.assert_array_equal(data.observed_data["y"], Y)
    assert data.posterior_predictive["y"].shape == (4, 1000, 12)


def test_dhat_is_withheld_only_where_a_parent_is_discrete():
    code = """model {
        m ~ dnorm(0, 1); w ~ dnorm(m, 1)
        for (i in 1:2) { z[i] ~ dbern(0.5); centre[i] <- z[i]; y[i] ~ dnorm(centre[i], 1) }
    }"""
    criteria = bugs2c.compile(code=code).sample({"w": 0.5, "y": [0, 2]}, draws=4000, seed=1).criteria()
    assert [np.isnan(row["DIC"]) for row in map(criteria.dic.__getitem__, ["w", "y", "(total)"])] == [False, True, True]
    assert "undefined for y: it depends on the discrete z" in str(criteria)
    exact = np.log(stats.norm.pdf([[0], [2]], [0, 1]).mean(axis=1))
    assert criteria.pointwise.columns["elpd_loo"][1:] == pytest.approx(exact, abs=0.05)


def test_a_multivariate_observation_is_left_out_whole_and_a_censored_one_counts():
    code = "model { for (k in 1:2) { m[k] ~ dnorm(0, 1) }; x[1:2] ~ dmnorm(m[], T[,]); t ~ dnorm(m[1], 1) C(1, ) }"
    fit = bugs2c.compile(code=code).sample({"x": [1, 2], "T": np.eye(2)}, monitor="m", draws=500, seed=1)
    criteria = fit.criteria()
    assert len(criteria.observations) == 2
    assert criteria.dic["t"]["Dbar"] == pytest.approx(-2 * stats.norm.logsf(1, fit["m[1]"]).mean())
    assert [axes.get_title("left") for axes in fit.plot("predictive").axes[::2]] == ["x"]


def test_fits_are_compared_best_first_and_only_on_the_same_data(model, fit):
    pinned = model.sample(DATA | {"precision": 1e4}, draws=1000, seed=1)
    table = bugs2c.compare({"pinned": pinned, "free": fit})
    assert list(table) == ["free", "pinned"]
    assert table["pinned"]["difference"] == pytest.approx(table["pinned"]["LOO"] - table["free"]["LOO"])
    assert table["free"]["pD"] - table["pinned"]["pD"] == pytest.approx(1, abs=0.15)
    with pytest.raises(BugsError, match=r"their data differ in r"):
        bugs2c.compare({"one": fit, "other": model.sample(DATA | {"r": [8, None]}, draws=100, seed=1)})


def test_posterior_replicates_have_the_predictive_distribution(fit):
    replicates = fit.replicate()
    row = replicates.summary()["y[3]"]
    assert row["mean"] == pytest.approx(Y.sum() / 12.25, abs=4 * row["mc_error"])
    assert row["sd"] == pytest.approx(np.sqrt(1 + 1 / 12.25), rel=0.03)
    np.testing.assert_array_equal(replicates.observed["r"], [7, np.nan])
    assert "of 12 outside" in fit.plot("predictive", "y").axes[1].get_title("left")


def test_prior_replicates_know_nothing_of_the_observations(model):
    prior = model.sample_prior(DATA, draws=5000, seed=1)
    row = prior.summary()["y[1]"]
    assert row["mean"] == pytest.approx(0, abs=4 * row["mc_error"])
    assert row["sd"] == pytest.approx(np.sqrt(5), rel=0.03)
    np.testing.assert_array_equal(prior.observed["y"], [*Y, np.nan])
    with pytest.raises(BugsError, match="observes nothing"):
        prior.criteria()


def test_observations_that_the_model_computes_have_no_prior_replicates():
    model = bugs2c.compile(code="model { m ~ dunif(0, 1); zero <- 0; zero ~ dpois(m) }")
    with pytest.raises(BugsError, match="zero cannot be taken out"):
        model.sample_prior()


def test_a_built_library_has_criteria_and_knows_which_of_its_stored_data_are_missing(tmp_path):
    (tmp_path / "m.bug").write_text(
        "model { p ~ dbeta(9, 1); for (i in 1:3) { r[i] ~ dbern(p) } }\nlist(r = c(1, NA, 0))"
    )
    fit = bugs2c.load(bugs2c.build(tmp_path / "m.bug", output=tmp_path).library).sample(draws=500, seed=1)
    assert fit.criteria().observations == ["r[1]", "r[3]"]
    np.testing.assert_array_equal(fit.replicate().observed["r"], [1, np.nan, 0])


def test_the_diagnostics_give_acceptance_rates(model):
    fit = model.sample(DATA, draws=500, chains=2, seed=1, updates="gibbs;m=metropolis")
    assert "chain 2, m: Metropolis" in str(fit.diagnostics())


def test_a_pickled_fit_keeps_the_criteria_that_it_had(fit):
    expected = str(fit.criteria())
    assert str(pickle.loads(pickle.dumps(fit)).criteria()) == expected
