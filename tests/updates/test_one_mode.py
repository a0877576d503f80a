"""A few parameters with much data start at their mode, unless the starts lead to different ones."""

import numpy as np
import pytest
from scipy import stats

import bugs2c
from bugs2c.native.handles import Chain
from tests.monte_carlo import assert_moments


def sweeps_before_tuning(model, data):
    chain = Chain(model.prepare(data, []).model, {}, 1, 0)
    chain.adapt_a_stage(None)
    chain.adapt_a_stage(None)
    return chain.iterations()


def moments(grid, log_density):
    mass = np.exp(log_density - log_density.max())
    mean = np.average(grid, weights=mass)
    return mean, np.average((grid - mean) ** 2, weights=mass)


@pytest.mark.parametrize(("rows", "is_at_mode"), [(2000, False), (300_000, True)])
def test_rows_for_a_start_at_the_mode(rows, is_at_mode):
    code = """model { for (i in 1:N) { y[i] ~ dpois(exp(b * x[i]))  z[i] ~ dbern(ilogit(a * x[i] / 1000)) }
                      a ~ dnorm(0, 1.0E-8)  b ~ dnorm(0, 0.01) }"""
    rng = np.random.default_rng(1)
    x = rng.normal(2, 1, rows)
    y, model = rng.poisson(np.exp(0.5 * x)), bugs2c.compile(code=code)
    data = {"N": rows, "x": x, "y": y, "z": rng.random(rows) < 0.7}
    grid = 0.5 + np.linspace(-2, 2, 81) / np.sqrt(rows)
    fit = model.sample(data, monitor="b", draws=1500, chains=2, seed=1)
    assert (sweeps_before_tuning(model, data) == 0) == is_at_mode
    assert_moments(fit["b"], *moments(grid, grid * (x @ y) - [np.exp(b * x).sum() for b in grid] - grid**2 / 200))


def test_a_false_mode_beside_a_vague_prior_is_not_taken():
    code = """model { for (i in 1:N) { y[i] ~ dt(a, tau, 30) }  a ~ dnorm(0, 10)  tau ~ dgamma(0.001, 0.001) }"""
    y = np.random.default_rng(2).normal(300, 1, 200_000)
    fit = bugs2c.compile(code=code).sample({"N": len(y), "y": y}, monitor="a", draws=20, chains=6, seed=1)
    scales = np.geomspace(0.5, 1000, 60)
    log_density = [
        stats.t.logpdf(y[:5000], 30, a, scales[:, None]).mean(axis=1).max() * len(y) - 5 * a**2 for a in (0, 300)
    ]
    assert log_density[1] > log_density[0]
    assert fit["a"].min() > 299
