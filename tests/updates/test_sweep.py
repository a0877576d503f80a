"""Each draw of the sweep against a posterior that is known exactly, or by quadrature."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

import bugs2c
from tests.facts import planned
from tests.monte_carlo import assert_moments

Y, SUCCESSES = np.array([1.2, -0.4, 2.5, 0.9, 1.7]), np.array([1, 0, 1, 1, 0, 1, 1])
COUNTS = np.array([3, 0, 5, 2])
DATA = {"y": Y, "s": SUCCESSES, "k": COUNTS}

# Independent problems share one model, so that they share one compilation.
SCALARS = """model {
  mu ~ dnorm(1, 0.25)                  for (i in 1:5) { y1[i] <- y[i]  y1[i] ~ dnorm(2 * mu - 1, 3) }
  capped ~ dnorm(0, 1) T(, 0.8)        for (i in 1:5) { y2[i] <- y[i]  y2[i] ~ dnorm(capped, 1) }
  rate ~ dgamma(2, 1)                  for (i in 1:4) { k1[i] <- k[i]  k1[i] ~ dpois(i * rate) }
  p ~ dbeta(2, 3)                      for (i in 1:7) { s1[i] <- s[i]  s1[i] ~ dbern(p) }
  sigma ~ dunif(0, 3)                  for (i in 1:5) { y3[i] <- y[i]  y3[i] ~ dnorm(1, pow(sigma, -2)) }
  spread ~ dexp(1)                     for (i in 1:5) { y4[i] <- y[i]  y4[i] ~ dnorm(1, 1 / (spread * spread)) }
  slope ~ dnorm(0, 0.5)                for (i in 1:7) { s2[i] <- s[i]  s2[i] ~ dbern(ilogit(slope * i / 3)) }
  shape ~ dgamma(3, 1)                 for (i in 1:5) { y5[i] <- abs(y[i])  y5[i] ~ dweib(shape, 0.5) }
  centre ~ dnorm(0, 0.1)               for (i in 1:5) { y6[i] <- y[i]  y6[i] ~ dt(centre, 4, 2) }
  size ~ dbin(0.4, 12)                 k2 <- 3  k2 ~ dbin(0.5, size)
  herd ~ dpois(60)                     k3 <- 40  k3 ~ dbin(0.5, herd)
  drift ~ dnorm(0, 1)                  level[1] <- drift
  for (i in 2:5) { level[i] <- level[i - 1] + 0.5 * drift }
  for (i in 1:5) { y7[i] <- y[i]  y7[i] ~ dnorm(level[i], 2) }
}"""
REAL, POSITIVE = np.linspace(-12, 12, 48001), np.linspace(1e-6, 24, 48001)


def normal(y, mean, precision):
    return stats.norm.logpdf(y, mean, precision**-0.5).sum(axis=-1)


def bernoulli(p):
    return stats.bernoulli.logpmf(SUCCESSES, p).sum(axis=-1)


# node: (a grid over its support, its log posterior at a column of values, its update's key and form)
POSTERIORS = {
    "mu": (REAL, lambda x: normal(x, 1, 0.25) + normal(Y, 2 * x - 1, 3), "conjugate"),
    "capped": (REAL[REAL < 0.8], lambda x: normal(x, 0, 1) + normal(Y, x, 1), "conjugate"),
    "rate": (
        POSITIVE,
        lambda x: (np.log(x) - x)[:, 0] + stats.poisson.logpmf(COUNTS, x * np.arange(1, 5)).sum(axis=1),
        "conjugate",
    ),
    "p": (POSITIVE[POSITIVE < 1], lambda x: stats.beta.logpdf(x[:, 0], 2, 3) + bernoulli(x), "conjugate"),
    "sigma": (POSITIVE[POSITIVE < 3], lambda x: normal(Y, 1, x**-2), "conjugate"),
    "spread": (POSITIVE, lambda x: -x[:, 0] + normal(Y, 1, x**-2), "conjugate"),
    "slope": (REAL, lambda x: normal(x, 0, 0.5) + bernoulli(special.expit(x * np.arange(1, 8) / 3)), "slice"),
    "shape": (
        POSITIVE[POSITIVE > 0.01],
        lambda x: (2 * np.log(x) - x)[:, 0] + stats.weibull_min.logpdf(abs(Y), x, scale=2 ** (1 / x)).sum(axis=1),
        "slice log",
    ),
    "centre": (REAL, lambda x: normal(x, 0, 0.1) + stats.t.logpdf(Y, 2, x, 0.5).sum(axis=1), "slice"),
    "size": (
        np.arange(3, 13),
        lambda x: (stats.binom.logpmf(x, 12, 0.4) + stats.binom.logpmf(3, x, 0.5))[:, 0],
        "enumeration",
    ),
    "herd": (
        np.arange(40, 200),
        lambda x: (stats.poisson.logpmf(x, 60) + stats.binom.logpmf(40, x, 0.5))[:, 0],
        "slice",
    ),
    "drift": (REAL, lambda x: normal(x, 0, 1) + normal(Y, x * (1 + 0.5 * np.arange(5)), 2), "conjugate quadratic"),
}


@cache
def scalars():
    return bugs2c.compile(code=SCALARS, data=DATA)


@cache
def swept(updates):
    return scalars().sample(monitor=list(POSTERIORS), draws=10_000, seed=1, updates=updates)


def moments(node):
    grid, log_density, _ = POSTERIORS[node]
    mass = special.softmax(log_density(grid[:, None].astype(float)))
    return mass @ grid, mass @ (grid - mass @ grid) ** 2


def facts_of(model, updates, data=None):
    return planned(model.prepare(data, [], updates=updates).model.plan())


def test_the_explanation_names_each_conjugate_family():
    names = {entry.variable: entry.move for entry in scalars().prepare(None, []).model.plan() if entry.is_update}
    families = {"mu": "normal", "capped": "normal", "drift": "normal", "rate": "gamma", "sigma": "gamma", "p": "beta"}
    assert {node: names[node] for node in families} == {node: f"conjugate {law}" for node, law in families.items()}
    assert names["spread"] == "slice, on sufficient statistics"


@pytest.mark.parametrize("node", POSTERIORS)
def test_the_chosen_draw_is_right(node):
    assert f"{node} {POSTERIORS[node][2]}" in facts_of(scalars(), "gibbs")
    assert_moments(swept("gibbs")[node], *moments(node))


@pytest.mark.parametrize(
    ("kind", "node", "words"),
    [
        ("metropolis", "slope", "metropolis"),
        ("metropolis", "shape", "metropolis log"),
        ("metropolis", "p", "metropolis"),
        ("metropolis:0.7", "rate", "metropolis log"),
        ("ars", "capped", "ars"),
        ("ars", "p", "ars"),
        ("slice", "drift", "slice"),
        ("slice", "size", "slice"),
        ("ars", "shape", "ars"),
        ("ars", "slope", "ars"),
    ],
)
def test_a_forced_draw_is_right(kind, node, words):
    updates = f"gibbs;{node}={kind}"
    assert f"{node} {words}" in facts_of(scalars(), updates)
    assert_moments(swept(updates)[node], *moments(node))


@pytest.mark.parametrize("node", POSTERIORS)
def test_hmc_is_right_too(node):
    assert_moments(swept("slope=gradient")[node], *moments(node))


@pytest.mark.parametrize(
    "updates", ["centre=ars", "slope=conjugate", "mu=enumeration", "size=gradient", "mu=fast", "nu=ars"]
)
def test_a_draw_that_would_be_wrong_is_refused(updates):
    with pytest.raises(bugs2c.BugsError, match=updates.partition("=")[0]):
        scalars().explain(updates=updates)


VECTORS = """model {
  weights[1:3] ~ ddirch(alpha[])
  for (i in 1:6) { kind[i] ~ dcat(weights[]) }
  tally[1:3] ~ dmulti(weights[], 9)
  Omega[1:2, 1:2] ~ dwish(R[,], 4)
  for (i in 1:5) { v[i, 1:2] ~ dmnorm(zero[], Omega[,]) }
  m[1:2] ~ dmnorm(zero[], R[,])
  for (i in 1:5) { w[i, 1:2] ~ dmnorm(m[], P[,]) }
}"""


@pytest.mark.parametrize(
    ("updates", "words"),
    [
        ("gibbs", ["weights conjugate simplex", "Omega conjugate matrix", "m conjugate vector"]),
        ("gibbs;weights=slice;Omega=slice;m=slice", ["weights slice simplex", "Omega slice matrix", "2 m slice"]),
        ("weights=gradient", ["hmc 8 coordinates"]),
    ],
)
def test_draws_of_vectors_and_matrices(updates, words):
    v = np.random.default_rng(1).normal(size=(5, 2)) @ [[1, 0.5], [0, 1]]
    R, P, alpha = np.array([[2, 0.5], [0.5, 1]]), np.array([[1, -0.6], [-0.6, 2]]), np.array([0.5, 1, 2])
    data = {
        "alpha": alpha,
        "kind": [1, 3, 3, 2, 3, 1],
        "tally": [4, 0, 5],
        "R": R,
        "P": P,
        "v": v,
        "w": v + 1,
        "zero": [0, 0],
    }
    model = bugs2c.compile(code=VECTORS, data=data)
    assert set(words) <= facts_of(model, updates)
    fit = model.sample(draws=20_000, seed=1, updates=updates)

    weights = stats.dirichlet(alpha + np.array([2 + 4, 1 + 0, 3 + 5]))
    precision = stats.wishart(4 + 5, np.linalg.inv(R + v.T @ v))
    covariance = np.linalg.inv(R + 5 * P)
    for k in range(3):
        assert_moments(fit["weights"][..., k], weights.mean()[k], weights.var()[k])
    for i, j in np.ndindex(2, 2):
        assert_moments(fit["Omega"][..., i, j], precision.mean()[i, j], precision.var()[i, j])
    for k in range(2):
        assert_moments(fit["m"][..., k], (covariance @ P @ (v + 1).sum(axis=0))[k], covariance[k, k])


def test_neighbours_in_a_chain_are_not_moved_at_once():
    """Updating two adjacent cells together would leave their variances right and their difference wrong."""
    model = bugs2c.compile(
        code="""model { x[1] ~ dnorm(0, 1)  for (t in 2:12) { x[t] ~ dnorm(0.9 * x[t - 1], 4) }
                        for (t in 1:12) { y[t] ~ dnorm(x[t], 1) }  gap <- x[6] - x[5] }"""
    )
    y, steps = np.sin(np.arange(12.0)), np.eye(12) - 0.9 * np.eye(12, k=-1)
    covariance = np.linalg.inv(steps.T @ np.diag([1] + [4] * 11) @ steps + np.eye(12))
    contrast = np.eye(12)[5] - np.eye(12)[4]
    for updates in ("gibbs", "gibbs;x=metropolis", "gibbs;x=slice", "x=gradient"):
        gap = model.sample({"y": y}, monitor="gap", draws=10_000, seed=1, updates=updates)["gap"]
        assert_moments(gap, contrast @ covariance @ y, contrast @ covariance @ contrast)


def test_many_rows_bring_ars_and_many_cells_metropolis():
    model = bugs2c.compile(
        code="""model { a ~ dnorm(0, 1)  for (i in 1:60) { s[i] ~ dbern(ilogit(a * i / 30)) }
                        for (j in 1:9) { e[j] ~ dnorm(0, 1)  k[j] ~ dpois(exp(e[j])) } }"""
    )
    data = {"s": np.arange(60) % 3 > 0, "k": np.arange(9)}
    assert {"1 a ars", "9 e metropolis"} <= facts_of(model, "gibbs", data)
    fit = model.sample(data, monitor=["a", "e[5]"], draws=10_000, seed=1, updates="gibbs")
    likelihoods = {
        "a": stats.bernoulli.logpmf(data["s"], special.expit(np.outer(REAL, np.arange(1, 61) / 30))).sum(axis=1),
        "e[5]": stats.poisson.logpmf(4, np.exp(REAL)),
    }
    for node, log_likelihood in likelihoods.items():
        mass = special.softmax(log_likelihood - REAL**2 / 2)
        assert_moments(fit[node], mass @ REAL, mass @ (REAL - mass @ REAL) ** 2)
