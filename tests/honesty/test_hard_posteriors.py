"""Posteriors that fool samplers, by default settings: the answer is right, or the run says that it has not converged.

Each reference is a closed form or a quadrature. BUGS2C_SEEDS=20 tries that many seeds.
"""

import os
from typing import NamedTuple

import numpy as np
import pytest
from scipy import special, stats

import bugs2c

rng = np.random.default_rng(11)
X, NOISE = rng.normal(size=(2, 30))
COUNTS = rng.negative_binomial(1, 1 / 6, 30)
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
SEEDS = range(1, 1 + int(os.environ.get("BUGS2C_SEEDS", 1)))


def on_grid(grid, log_density):
    """The quantile function of a density known up to a constant."""
    mass = np.exp(log_density - log_density.max())
    return lambda levels: np.interp(levels, (np.cumsum(mass) - mass / 2) / mass.sum(), grid)


def funnel(precision):
    v = np.linspace(-20, 20, 8001)
    return on_grid(v, stats.norm.logpdf(v, 0, 3) + 9 * stats.norm.logpdf(0.5, 0, np.sqrt(np.exp(v) + 1 / precision)))


def vague_schools():
    v = np.linspace(-12, 12, 8001)  # the log of the precision
    fit = stats.norm.logpdf(X[:8, None], 0, np.sqrt(np.exp(-v) + 1)).sum(axis=0)
    return on_grid(np.exp(v), stats.gamma.logpdf(np.exp(v), 0.001, scale=1000) + v + fit)


def one_unknown(low, high, log_density):
    grid = np.linspace(low, high, 100_001)
    return on_grid(grid, log_density(grid))


def collinear(design, y, prior_precision):
    covariance = np.linalg.inv(design.T @ design + prior_precision * np.eye(design.shape[1]))
    return stats.norm((covariance @ design.T @ y)[0], np.sqrt(covariance[0, 0])).ppf


def swapped_means(y):
    mu = np.linspace(-8, 8, 401)
    each = stats.norm.pdf(y[:, None], mu)
    joint = np.log(each[:, :, None] + each[:, None, :]).sum(axis=0) - 0.005 * (mu[:, None] ** 2 + mu**2)
    return on_grid(mu, special.logsumexp(joint, axis=1))


def sum_over_g(a):
    return np.logaddexp(*(72 * m - 12 * np.exp(m) for m in (a, a + 1.5)))


def first_loading(y):
    """With the scores integrated out, each row is normal with covariance l l' + I / 16."""
    grid = np.linspace(-2, 2, 121)
    loadings = np.stack(np.meshgrid(grid, grid, grid, indexing="ij"), axis=-1)
    length = (loadings**2).sum(axis=-1)
    explained = 128 * ((loadings @ (y.T @ y)) * loadings).sum(axis=-1) / (1 + 16 * length)
    return on_grid(grid, special.logsumexp(explained - len(y) / 2 * np.log1p(16 * length) - length / 2, axis=(1, 2)))


def tall_and_broad():
    grid = np.linspace(-6, 6, 24_001)
    modes = [stats.norm.pdf(grid) * law.pdf(grid) for law in (stats.t(3, 1.5, 0.02), stats.t(8, -1.5, 0.25))]
    return on_grid(grid, np.log(sum(mode * mode.sum() for mode in modes)))


def negative_binomial(size):
    return stats.nbinom.logpmf(COUNTS[:, None], size, size / (size + 5)).sum(axis=0)


class Hard(NamedTuple):
    code: str
    data: dict
    node: str
    quantiles: object  # None if there is no posterior
    must_converge: bool = False


FUNNEL = "v ~ dnorm(0, 1 / 9)  for (i in 1:9) { u[i] ~ %s  y[i] ~ dnorm(u[i], w) }"
SEPARATED = "for (i in 1:30) { y[i] ~ dbern(ilogit(b * x[i])) }  b ~ %s"
TWINS = np.column_stack([X, X + 1e-4 * NOISE[::-1]])
YEARS = np.column_stack([np.ones(30), 1990 + np.arange(30), (1990 + np.arange(30)) ** 2])
LINEAR = "for (i in 1:30) { y[i] ~ dnorm(inprod(x[i, ], b[]), 1) }  for (k in 1:K) { b[k] ~ dnorm(0, 1.0E-6) }"
CLUSTERS = NOISE + 3 * np.sign(X)
ITEMS = X[:, None] + 0.25 * np.column_stack([NOISE, NOISE[::-1], np.roll(NOISE, 7)])
SIGNS = "y ~ dnorm(a * a, 25)  a ~ dnorm(m, t)"

CASES = {
    "a funnel": Hard(FUNNEL % "dnorm(0, exp(-v))", {"y": [0.5] * 9, "w": 0.01}, "v", funnel(0.01), True),
    "a funnel under a vague gamma prior": Hard(
        "tau ~ dgamma(0.001, 0.001)  for (i in 1:8) { u[i] ~ dnorm(0, tau)  y[i] ~ dnorm(u[i], 1) }",
        {"y": X[:8]}, "tau", vague_schools(), True,
    ),
    "a funnel that cannot be non-centred": Hard(
        FUNNEL % "dnorm(0, exp(-v)) T(-1.0E6, 1.0E6)", {"y": [0.5] * 9, "w": 0.01}, "v", funnel(0.01)
    ),
    "two equal modes": Hard(
        SIGNS, {"y": 9, "m": 0, "t": 1e-6}, "a", one_unknown(-4, 4, lambda a: -12.5 * (9 - a * a) ** 2 + 0.0 * a)
    ),
    "two unequal modes": Hard(
        SIGNS, {"y": 9, "m": 2, "t": 0.08}, "a",
        one_unknown(-4, 4, lambda a: -12.5 * (9 - a * a) ** 2 - 0.04 * (a - 2) ** 2),
    ),
    "a tall mode and a broad one": Hard(
        "a ~ dnormmix(c(-8, 8), c(1, 400), c(0.6, 0.4))  y ~ dnorm(a, 1.0E-6)", {"y": 0}, "a",
        one_unknown(-14, 10, lambda a: np.log(0.6 * stats.norm.pdf(a, -8) + 0.4 * stats.norm.pdf(a, 8, 0.05) + 1e-300)),
    ),
    "a mode far from the origin": Hard(
        "for (i in 1:4) { y[i] ~ dt(a, 1, 4) }  a ~ dnorm(0, 1.0E-6)", {"y": [0, 0.5, 60, 60.5]}, "a",
        one_unknown(-20, 80, lambda a: stats.t.logpdf(a - np.c_[[0, 0.5, 60, 60.5]], 4).sum(axis=0) - 5e-7 * a * a),
    ),
    "an indicator that an intercept holds in place": Hard(
        "for (i in 1:12) { y[i] ~ dpois(exp(a + 1.5 * g)) }  g ~ dbern(0.5)  a ~ dnorm(0.5, 1)", {"y": [6] * 12}, "a",
        one_unknown(-2, 4, lambda a: sum_over_g(a) - (a - 0.5) ** 2 / 2),
    ),
    "label switching": Hard(
        """for (i in 1:30) { z[i] ~ dcat(c(1, 1))  y[i] ~ dnorm(mu[z[i]], 1) }
           for (k in 1:2) { mu[k] ~ dnorm(0, 0.01) }""",
        {"y": CLUSTERS}, "mu[1]", swapped_means(CLUSTERS),
    ),
    "a factor whose sign can flip": Hard(
        """for (i in 1:30) { f[i] ~ dnorm(0, 1)  for (j in 1:3) { y[i, j] ~ dnorm(l[j] * f[i], 16) } }
           for (j in 1:3) { l[j] ~ dnorm(0, 1) }""",
        {"y": ITEMS}, "l[1]", first_loading(ITEMS),
    ),
    "a tall mode and a broad one, two moves apart": Hard(
        """a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  zero ~ dpois(100 - log(tall + broad))
           tall <- dt(a, 1.5, 2500, 3) * dt(b, 1.5, 2500, 3)  broad <- dt(a, -1.5, 16, 8) * dt(b, -1.5, 16, 8)""",
        {"zero": 0}, "a", tall_and_broad(),
    ),
    "a likelihood by hand that is rounding noise far away": Hard(
        """for (i in 1:30) {
               zero[i] ~ dpois(1000 - loggam(y[i] + r) + loggam(r) - r * log(r / (r + 5)) - y[i] * log(5 / (r + 5)))
           }
           log(r) <- a  a ~ dnorm(0, 0.001)""",
        {"y": COUNTS, "zero": np.zeros(30)}, "a",
        one_unknown(-4, 4, lambda a: negative_binomial(np.exp(a)) - 0.0005 * a * a), True,
    ),
    "Cauchy tails": Hard("a ~ dflat()  y ~ dt(a, 1, 1)", {"y": 0}, "a", stats.cauchy.ppf, True),
    "tails heavier than Cauchy's": Hard("a ~ dflat()  y ~ dt(a, 1, 0.5)", {"y": 0}, "a", stats.t(0.5).ppf),
    "separation under a vague prior": Hard(
        SEPARATED % "dnorm(0, 1.0E-6)", {"x": X, "y": X > 0}, "b",
        one_unknown(-10, 6000, lambda b: special.log_expit(np.abs(X)[:, None] * b).sum(axis=0) - 5e-7 * b * b), True,
    ),
    "separation under a flat prior": Hard(SEPARATED % "dflat()", {"x": X, "y": X > 0}, "b", None),
    "only a sum is identified": Hard(
        "for (i in 1:30) { y[i] ~ dnorm(a + b, 1) }  a ~ dflat()  b ~ dflat()", {"y": X}, "a", None
    ),
    "a flat prior that no data reach": Hard("a ~ dflat()  b ~ dnorm(0, 1)  y ~ dnorm(b, 1)", {"y": 0}, "a", None),
    "a flat prior on a log variance": Hard(
        "v ~ dflat()  y ~ dnorm(0, 1 / (1 + exp(v)))", {"y": 1}, "v", None
    ),
    "no events under a flat log rate": Hard("a ~ dflat()  y ~ dpois(exp(a))", {"y": 0}, "a", None),
    "twin covariates": Hard(
        LINEAR, {"x": TWINS, "y": X + NOISE, "K": 2}, "b[1]", collinear(TWINS, X + NOISE, 1e-6), True
    ),
    "a parabola in calendar years": Hard(
        LINEAR, {"x": YEARS, "y": NOISE, "K": 3}, "b[1]", collinear(YEARS, NOISE, 1e-6)
    ),
}  # fmt: skip


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_clean_verdict_means_a_right_answer(case, seed):
    fit = bugs2c.compile(code=f"model {{ {case.code} }}").sample(case.data, seed=seed, threads=1)
    if not fit.converged:
        assert not case.must_converge, fit.verdict
        assert any("not converged" in note for note in fit.notes)
        return
    assert case.quantiles, f"there is no posterior, yet the verdict is clean:\n{fit.summary()}"
    below = (np.asarray(fit[case.node]).reshape(-1, 1) < case.quantiles(LEVELS)).mean(axis=0)
    promised_error = np.sqrt(LEVELS * (1 - LEVELS) / 400)
    assert (np.abs(below - LEVELS) < 4.5 * promised_error).all(), below
