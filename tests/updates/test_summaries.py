"""A few weighted rows stand for many normal observations, and the posterior is the same."""

import numpy as np
import pytest
from scipy import special, stats

import bugs2c
from tests.monte_carlo import assert_moments

PRIORS = "for (j in 1:P) { b[j] ~ dnorm(0, 1.0E-4) }"
SPELLINGS = {
    "terms": "y[i] ~ dnorm(b[1] + b[2] * x[i, 2] + b[3] * x[i, 3], tau)",
    "inprod": "y[i] ~ dnorm(mu[i], tau)  mu[i] <- inprod(x[i, ], b[])  again[i] ~ dnorm(mu[i], tau)",
}


def regression(spelling, more="tau ~ dgamma(1, 1)"):
    return bugs2c.compile(code=f"model {{ for (i in 1:N) {{ {SPELLINGS[spelling]} }}  {PRIORS}  {more} }}")


def simulated(rows, columns=3, centre=0.0, noise=1.0):
    rng = np.random.default_rng(1)
    x = np.column_stack([np.ones(rows), rng.normal(centre, 1, (rows, columns - 1))])
    return {"N": rows, "P": columns, "x": x, "y": rng.normal(x.sum(axis=1), noise)}


def is_summarised(model, data):
    return any(entry.form == "summarised" for entry in model.prepare(data, []).model.plan())


def assert_exact_density(model, data, noise=1.0):
    """Near the mode, where the residuals are small, and at points that are several sds from it."""
    density, x, y = model.log_density(data, jacobian=False, constants=True), data["x"], data["y"]
    centre = np.linalg.lstsq(x, y)[0]
    for distance in (0, 1, 30):
        b = centre + distance * noise * np.random.default_rng(distance).normal(size=len(centre)) / np.sqrt(len(y))
        exact = stats.norm.logpdf(y, x @ b, noise).sum() + stats.norm.logpdf(b, 0, 100).sum() - noise**-2
        assert density(density.point({"b": b, "tau": noise**-2})) == pytest.approx(exact, abs=1e-4, rel=1e-9)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("rows", [499, 500, 50_000])
def test_rows_of_a_summary(spelling, rows):
    model, data = regression(spelling), simulated(rows, centre=100)
    assert is_summarised(model, data) == (rows >= 500)
    assert_exact_density(model, data)


@pytest.mark.parametrize(("rows", "columns", "expected"), [(600, 4, True), (600, 20, False), (30_000, 20, True)])
def test_columns_of_a_summary(rows, columns, expected):
    model, data = regression("inprod"), simulated(rows, columns)
    assert is_summarised(model, data) == expected
    assert_exact_density(model, data)


@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-7])
def test_small_residuals_keep_their_digits(noise):
    model, data = regression("terms", ""), simulated(5000, noise=noise) | {"tau": noise**-2}
    density, x, y = model.log_density(data), data["x"], data["y"]
    points = np.linalg.lstsq(x, y)[0] + np.array([[0], [noise / 20]])
    exact = [stats.norm.logpdf(y, x @ b, noise).sum() + stats.norm.logpdf(b, 0, 100).sum() for b in points]
    assert is_summarised(model, data)
    assert np.diff([density(density.point({"b": b})) for b in points]) == pytest.approx(np.diff(exact), abs=1e-4)


def test_columns_that_are_binary_rare_or_collinear():
    model, data = regression("inprod"), simulated(20_000, 6)
    x = data["x"]
    x[:, 2], x[:, 3], x[:, 4] = x[:, 2] > 0, np.arange(len(x)) == 77, 2 * x[:, 1] - 1
    assert is_summarised(model, data)
    assert_exact_density(model, data)


@pytest.mark.parametrize("updates", [None, "gibbs", "b=slice"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_draws_with_missing_responses(spelling, updates):
    data = simulated(3000) | {"tau": 1}
    data["y"][::7] = np.nan
    x, y = (data[name][~np.isnan(data["y"])] for name in "xy")
    covariance = np.linalg.inv(x.T @ x + 1e-4 * np.eye(3))
    mean, model = covariance @ x.T @ y, regression(spelling, "")
    fit = model.sample(data, monitor=["b", "y[1]"], draws=2000, seed=1, updates=updates)
    assert is_summarised(model, data)
    for j in range(3):
        assert_moments(fit["b"][..., j], mean[j], covariance[j, j])
    assert_moments(fit["y[1]"], data["x"][0] @ mean, 1 + data["x"][0] @ covariance @ data["x"][0])


def test_monitors_see_every_row():
    data = simulated(600)
    fit = regression("inprod").sample(data, monitor=["b", "tau", "mu", "deviance", "deviance(y)"], draws=5, seed=1)
    mu = fit["b"] @ data["x"].T
    shares = -2 * stats.norm.logpdf(data["y"], mu, fit["tau"][..., None] ** -0.5)
    np.testing.assert_allclose(fit["mu"], mu, atol=1e-12)
    np.testing.assert_allclose(fit["deviance(y)"], shares)
    np.testing.assert_allclose(fit["deviance"], shares.sum(axis=-1))


@pytest.mark.parametrize("each", [31, 32, 400])
def test_rows_of_a_group(each):
    code = """model { for (i in 1:N) { y[i] ~ dnorm(a[g[i]] + b * x[i], 1) }
                      for (j in 1:20) { a[j] ~ dnorm(0, 1) }  b ~ dnorm(0, 1) }"""
    rng = np.random.default_rng(2)
    g, x = rng.permutation(np.repeat(np.arange(20), each)), rng.normal(size=20 * each)
    data = {"N": len(g), "g": g + 1, "x": x, "y": rng.normal(g / 10 + x)}
    design = np.column_stack([np.eye(20)[g], x])
    covariance = np.linalg.inv(design.T @ design + np.eye(21))
    mean, model = covariance @ design.T @ data["y"], bugs2c.compile(code=code)
    fit = model.sample(data, monitor=["a", "b"], draws=2000, seed=1)
    assert is_summarised(model, data) == (each >= 32)
    assert_moments(fit["a"][..., 7], mean[7], covariance[7, 7])
    assert_moments(fit["b"], mean[20], covariance[20, 20])


@pytest.mark.parametrize("groups", [1, 20])
def test_rows_below_an_indicator(groups):
    code = """model { for (i in 1:1000) { y[i] ~ dnorm(b * z[g[i]] * x[i], 1) }
                      for (j in 1:G) { z[j] ~ dbern(0.5) }  b ~ dnorm(0, 1) }"""
    rng = np.random.default_rng(4)
    g, x = np.arange(1000) % groups, rng.normal(size=1000)
    y, grid = rng.normal(0.1 * x), np.linspace(-6, 6, 12001)[:, None]
    log_ratio = grid * np.bincount(g, x * y) - grid**2 * np.bincount(g, x * x) / 2
    mass = np.exp(np.logaddexp(0, log_ratio).sum(axis=1)) * stats.norm.pdf(grid[:, 0])
    chance = np.average(special.expit(log_ratio[:, 0]), weights=mass)
    fit = bugs2c.compile(code=code).sample({"G": groups, "g": g + 1, "x": x, "y": y}, monitor="z", draws=4000, seed=1)
    assert_moments(fit["z[1]"], chance, chance * (1 - chance))


@pytest.mark.parametrize(
    "row",
    [
        "y[i] ~ dnorm(b * x[i], 1) T(-9, )",
        "y[i] ~ dt(b * x[i], 1, 4)",
        "y[i] ~ dnorm(exp(b * x[i]), 1)",
        "y[i] ~ dnorm(b * x[i] * x[i], 1)",
        "y[i] ~ dnorm(b, exp(x[i]))",
    ],
)
def test_rows_with_no_such_statistics_all_stay(row):
    code = f"model {{ for (i in 1:1000) {{ {row} }}  b ~ dnorm(0, 1) }}"
    x, y = np.random.default_rng(3).normal(size=(2, 1000))
    assert not is_summarised(bugs2c.compile(code=code), {"x": x, "y": y})
