"""What counts as an observation, and what a fit records of one."""

import json

import numpy as np
import pytest
from scipy import stats

import bugs2c
from bugs2c.analysis.checking.criteria import Criteria

CENSORED = """model {
    m ~ dnorm(0, 1) I(-5, )
    for (i in 1:4) {
        t[i] ~ dnorm(m, 1); bin[i] ~ dinterval(t[i], limits[])
        count[i] ~ dpois(exp(m)); is.high[i] ~ dbern(step(count[i] - 2))
        w[i] ~ dweib(2, exp(m)) T(0.1, ); rounded[i] ~ dround(2 * log(w[i]), 0)
    }
    for (k in 1:3) { mu[k] <- m * k }
    x[1:3] ~ dmnorm(mu[], P[,]); v[1:3] ~ dmt(mu[] + 1, P[,], 4)
    zero <- 0; zero ~ dpois(10000 - logdensity.norm(seen, m, 1))
    cost ~ dgamma(0.5, 1); new ~ dnorm(m, 1); net <- new - cost
}"""
P = np.array([[2, 0.5, 0.2], [0.5, 1, 0.1], [0.2, 0.1, 3]])
DATA = {"t": [0.3125, None, None, None], "bin": [1, 0, 1, 2], "limits": [0, 1], "is.high": [1, 0, 1, 0], "seen": 0.7}
DATA |= {"rounded": [0, 1, -1, 0], "x": [1, None, 2], "v": [None, 1, None], "P": P}


def log_likelihoods(m):
    """By observed variable, with the observations on the first axis."""
    covariance, edges = np.linalg.inv(P), np.array([-np.inf, 0, 1, np.inf])[:, None]
    rounded = np.array(DATA["rounded"])[:, None]
    above = [np.exp(-np.exp(m) * w**2) for w in (np.exp((rounded - 0.5) / 2), np.exp((rounded + 0.5) / 2), 0.1)]
    return {
        "t": [stats.norm.logpdf(0.3125, m), *np.log(np.diff(stats.norm.cdf(edges, m), axis=0))],
        "is.high": [stats.poisson.logsf(1, np.exp(m)), stats.poisson.logcdf(1, np.exp(m))] * 2,
        "rounded": np.log((above[0] - above[1]) / above[2]),
        "x": [stats.multivariate_normal.logpdf(np.column_stack([1 - m, 2 - 3 * m]), cov=covariance[::2, ::2])],
        "v": [stats.t.logpdf(1, 4, 2 * m + 1, covariance[1, 1] ** 0.5)],
        "zero": [stats.norm.logpdf(0.7, m)],
    }


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CENSORED)


@pytest.fixture(scope="module")
def fit(model):
    return model.sample(DATA, draws=2000, seed=1)


def test_censored_nodes_count_however_written_and_imputed_cells_constants_and_priors_do_not(fit):
    m, dic = fit["m"].ravel(), fit.dic()
    terms, at_mean = log_likelihoods(m), log_likelihoods(m.mean(keepdims=True))
    assert set(dic) == {*terms, "(total)"}
    for name, logs in terms.items():
        assert dic[name]["Dbar"] == pytest.approx(-2 * np.sum(logs, axis=0).mean())
        assert dic[name]["Dhat"] == pytest.approx(-2 * np.sum(at_mean[name]))
    assert dic.pointwise["t[3]"]["leverage"] == pytest.approx(2 * (at_mean["t"][2][0] - terms["t"][2].mean()))
    np.testing.assert_allclose(
        fit.replay("deviance")["deviance"].ravel(), -2 * np.vstack([*terms.values()]).sum(axis=0)
    )


def test_loo_of_such_nodes_is_exact_with_the_standard_error_of_r(fit):
    m = np.linspace(-2, 2.5, 901)
    terms = np.vstack([log_likelihoods(m)[name] for name in fit.criteria().variables[:-1]])
    joint = terms.sum(axis=0) + stats.norm.logpdf(m)
    exact = np.log(np.exp(joint).sum() / np.exp(joint - terms).sum(axis=1))
    found = fit.criteria().pointwise.columns
    assert (np.abs(found["elpd_loo"] - exact) < 5 * found["mc_error"]).all()
    error = fit.criteria().predictive["LOO"]["se"]
    assert error == pytest.approx(2 * np.sqrt(len(exact)) * found["elpd_loo"].std(ddof=1))


def test_folds_hold_out_censored_nodes_with_their_censors(fit):
    smoothed, refitted = (each.pointwise.columns for each in (fit.criteria(), fit.criteria(folds=15)))
    error = np.hypot(smoothed["mc_error"], refitted["mc_error"])
    assert (np.abs(smoothed["elpd_loo"] - refitted["elpd_loo"]) < 5 * error).all()


def test_a_node_has_one_value_at_each_draw_whatever_is_monitored(model, fit):
    part = fit.select(start=fit.iterations[7], thin=3, chains=[3, 1])
    np.testing.assert_array_equal(part.replay("new")["new"], part["new"])
    np.testing.assert_array_equal(part.replay("cost")["cost"], part["cost"])
    alone = model.sample(DATA, monitor="net", draws=2000, seed=1)
    np.testing.assert_array_equal(alone["net"], fit["new"] - fit["cost"])
    np.testing.assert_array_equal(fit.replicate("t")["t"], fit.replicate("x", "t")["t"])
    assert abs(np.corrcoef(fit["cost"][0], fit["cost"][1])[0, 1]) < 0.1


def test_marginalised_cells_and_long_arrays_have_one_value_too():
    code = """model {
        psi ~ dbeta(1, 1); a ~ dnorm(0, 1)
        for (i in 1:N) { z[i] ~ dbern(psi); y[i] ~ dbin(0.3 * z[i], 4); new[i] ~ dgamma(0.2 + z[i], 1) }
    }"""
    data = {"N": 600, "y": [0, 0, 1] * 200}
    fit = bugs2c.compile(code=code).sample(data, monitor=["a", "z", "new"], draws=50, seed=1)
    for name in ("z[2]", "new[1]", "new[300]", "new[600]", "a"):
        np.testing.assert_array_equal(fit.replay(name)[name], fit[name])
    assert np.abs(np.corrcoef(fit["new"][:, :, [0, 256, 512]].reshape(-1, 3).T) - np.eye(3)).max() < 0.5


def test_no_observed_value_reaches_the_results(fit, tmp_path):
    assert {"t[2]", "x[2]"} <= set(fit.names)
    assert not {"t[1]", "x[1]", "v[2]"} & set(fit.names)
    fit.criteria()
    fit.select(thin=1).save(tmp_path)
    fit.criteria().write(tmp_path / "criteria.json")
    for name in ("summary.csv", "criteria.json"):
        assert "0.3125," not in (tmp_path / name).read_text()
    assert str(Criteria.read(tmp_path / "criteria.json")) == str(fit.criteria())


def test_criteria_of_format_1_open_and_compare_with_new_ones(tmp_path):
    old = {"format": 1, "variables": ["r", "(total)"], "dbar": [9, 9], "dhat": [8, 8], "pv": [1, 1], "notes": ["hm"]}
    old |= {"observations": ["r[1]", "r[2]"], "values": [3, 5], "lppd": [-2, -2.5], "p_waic": [0.25, 0.5]}
    (tmp_path / "old.json").write_text(json.dumps(old | {"p_loo": [0.5, 1], "pareto_k": [None, 0.3]}))
    criteria = Criteria.read(tmp_path / "old.json")
    assert (criteria.dic["r"]["DIC"], criteria.predictive["LOO"]["estimate"], criteria.notes) == (10, 12, ["hm"])
    model = bugs2c.compile(code="model { p ~ dbeta(1, 1); for (i in 1:2) { r[i] ~ dbin(p, 10) } }")
    assert len(bugs2c.compare({"old": criteria, "new": model.sample({"r": [3, 5]}, seed=1)}).names) == 2
    with pytest.raises(bugs2c.BugsError, match="differ in r"):
        bugs2c.compare({"old": criteria, "new": model.sample({"r": [3, 6]}, seed=1)})


@pytest.mark.filterwarnings("ignore")
def test_arviz_has_the_same_indices_in_every_group():
    code = """model {
        for (i in 1:3) {
            b[i] ~ dnorm(0, 1); y[i] ~ dnorm(b[i], 1)
            for (j in 1:i) { ragged[i, j] ~ dnorm(b[i], 1) }
        }
    }"""
    ragged = [[1, None, None], [2, 3, None], [4, None, 6]]
    fit = bugs2c.compile(code=code).sample({"y": [None, 20, 30], "ragged": ragged}, draws=100, seed=1)
    data = fit.to_arviz(log_likelihood=True, replicates=True)
    assert data.observed_data["y"].sel(y_dim_0=3) == 30
    assert data.observed_data["ragged"].sel(ragged_cell="3,3") == 6
    np.testing.assert_array_equal(data.posterior["y"].sel(y_dim_0=1), fit["y[1]"])
    np.testing.assert_allclose(data.log_likelihood["y"].sel(y_dim_0=3), stats.norm.logpdf(30, fit["b[3]"]))
    np.testing.assert_allclose(data.log_likelihood["ragged"].sel(ragged_cell="2,2"), stats.norm.logpdf(3, fit["b[2]"]))
    np.testing.assert_array_equal(data.posterior_predictive["y"].sel(y_dim_0=2), fit.replicate("y")["y[2]"])


@pytest.mark.parametrize("updates", [None, "gibbs"])
def test_a_component_whose_sd_falls_below_rounding_error_has_a_sane_deviance(updates):
    code = """model {
        for (i in 1:length(y)) { z[i] ~ dcat(p[]); y[i] ~ dnorm(mu[z[i]], exp(log.tau[z[i]])) }
        p[1:3] ~ ddirch(c(1, 1, 1))
        for (k in 1:3) { mu[k] ~ dnorm(0, 0.01); log.tau[k] ~ dnorm(0, 0.0001) }
    }"""
    y = [*np.linspace(-1, 1, 10), *np.linspace(4, 6, 10), 13.37]
    start = {"z": [1] * 10 + [2] * 10 + [3], "mu": [0, 5, 13.37], "log.tau": [0, 0, 200]}
    fit = bugs2c.compile(code=code).sample(
        {"y": y}, start, ["deviance"], burnin=200, draws=1000, seed=1, updates=updates
    )
    assert fit["deviance"].min() < 0  # The component has collapsed on the outlier.
    assert fit["deviance"].max() < 500


@pytest.mark.filterwarnings("ignore")
def test_a_partly_observed_field_has_no_deviance_rather_than_one_without_its_neighbours(tmp_path):
    code = """model {
        x[1:3] ~ dcar_proper(mu[], C[], adj[], num[], M[], tau, 0.5)
        tau ~ dgamma(2, 1); y ~ dnorm(0, tau)
    }"""
    data = {"x": [1, 2, np.nan], "mu": [0] * 3, "C": [1, 0.5, 0.5, 1], "adj": [2, 1, 3, 2], "num": [1, 2, 1], "y": 1}
    fit = bugs2c.compile(code=code).sample(data | {"M": [1, 0.5, 1]}, monitor=["tau", "deviance"], draws=200, seed=1)
    criteria = fit.criteria()
    assert np.isnan([fit["deviance"].mean(), criteria.dic["x"]["Dbar"], criteria.predictive["LOO"]["estimate"]]).all()
    assert criteria.dic["y"]["Dbar"] == pytest.approx(-2 * stats.norm.logpdf(1, 0, fit["tau"] ** -0.5).mean())
    assert "spatial field" in str(criteria)
    assert list(fit.replicate().keys()) == ["y"]
    fit.report(tmp_path / "report.html")
    assert "spatial field" in (tmp_path / "report.html").read_text()
