"""Both sides of each cap and threshold of the sampler in docs/limits.md, against exact answers.

Each function takes the quantity that is limited, and gives a problem. BUGS2C_SEEDS=20 tries that many seeds.
"""

import os
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from scipy import special, stats

import bugs2c
from tests.facts import planned
from tests.monte_carlo import assert_moments

SEEDS = range(1, 1 + int(os.environ.get("BUGS2C_SEEDS", 1)))
NOISE = np.random.default_rng(5).normal(size=20_000)
LINE = np.linspace(-14, 14, 2801)


class Problem(NamedTuple):
    code: str
    data: dict
    exact: dict  # a node's mean and variance
    options: dict = {}  # noqa: RUF012


def moments(values, log_mass):
    values, mass = np.broadcast_arrays(values, special.softmax(log_mass))
    mean = np.sum(mass * values)
    return mean, np.sum(mass * (values - mean) ** 2)


def linear(design, y, prior_precision=1.0):
    """The mean and covariance of coefficients, under errors of precision 1."""
    covariance = np.linalg.inv(design.T @ design + prior_precision * np.eye(design.shape[1]))
    return covariance @ design.T @ y, covariance


# ---- The sweep ----


def ordered_values(count):
    k = np.arange(count)
    exact = moments(k, stats.binom.logpmf(k, count - 1, 0.9) + stats.norm.logpdf(40, k, 5))
    code = "k ~ dbin(0.9, n)  y ~ dnorm(k, 0.04)"
    return Problem(code, {"n": count - 1, "y": 40}, {"k": exact}, {"updates": "gibbs"})


def categories(count):
    """The last has a tenth of the prior's mass."""
    x, w = np.append(NOISE[: count - 1], 2.5), np.append(np.ones(count - 1), count / 9)
    log_mass = np.log(w) + stats.norm.logpdf(1, x, 2**0.5)
    exact = {"chosen": moments(x, log_mass), "a": (moments((1 - x) / 2, log_mass) + np.array([0, 0.5]))}
    code = "for (i in 1:1) { k[i] ~ dcat(w[])  y[i] ~ dnorm(x[k[i]] + a, 1) }  chosen <- x[k[1]]  a ~ dnorm(0, 1)"
    return Problem(code, {"x": x, "w": w, "y": [1]}, exact)


def logistic(terms, peers):
    y = NOISE[: terms - 1] > -0.5
    exact = moments(LINE, stats.bernoulli.logpmf(y[:, None], special.expit(LINE)).sum(axis=0) - LINE**2 / 2)
    code = "for (j in 1:J) { a[j] ~ dnorm(0, 1)  for (i in 1:N) { y[j, i] ~ dbern(ilogit(a[j])) } }"
    data = {"J": peers, "N": terms - 1, "y": np.tile(y, (peers, 1))}
    return Problem(code, data, {f"a[{peers}]": exact}, {"updates": "gibbs"})


def terms(count):
    return logistic(count, 1)


def peers(count):
    return logistic(50, count)


def coupled_cells(count):
    """Each is in every row."""
    y, design = NOISE[:count] + 1, np.eye(count) + 1 / count
    mean, covariance = linear(design, y)
    exact = {"e[1]": (mean[0], covariance[0, 0]), "centre": (mean.mean(), covariance.mean())}
    code = "for (i in 1:N) { e[i] ~ dnorm(0, 1)  y[i] ~ dnorm(e[i] + centre, 1) }  centre <- mean(e[])"
    return Problem(code, {"N": count, "y": y}, exact, {"updates": "gibbs"})


# ---- Targets ----


def coordinates(count):
    design = NOISE[: 140 * count].reshape(140, count) / 3 + NOISE[-140:, None]
    mean, covariance = linear(design, NOISE[-280:-140])
    exact = {f"b[{count}]": (mean[-1], covariance[-1, -1]), "total": (mean.sum(), covariance.sum())}
    code = """for (i in 1:140) { y[i] ~ dnorm(inprod(x[i, ], b[]), 1) }
              for (k in 1:K) { b[k] ~ dnorm(0, 1) }  total <- sum(b[])"""
    return Problem(code, {"K": count, "x": design, "y": NOISE[-280:-140]}, exact, {"updates": "b=gradient"})


def cells_of_a_group(count):
    """There are eight groups, each with its own regression."""
    design, y = NOISE[: 30 * count].reshape(30, count) / 3 + NOISE[-30:, None] / 2, NOISE[-60:-30]
    mean, covariance = linear(design, y)
    code = """for (j in 1:8) { for (i in 1:30) { y[j, i] ~ dnorm(inprod(x[i, ], b[j, ]), 1) }
                               for (k in 1:K) { b[j, k] ~ dnorm(0, 1) } }  total <- sum(b[8, ])"""
    exact = {"b[1,1]": (mean[0], covariance[0, 0]), "total": (mean.sum(), covariance.sum())}
    return Problem(code, {"K": count, "x": design, "y": np.tile(y, (8, 1))}, exact, {"updates": "b=gradient"})


def number_of_groups(count):
    design, y = NOISE[:30].reshape(10, 3), NOISE[-10:]
    mean, covariance = linear(design, y)
    code = """for (j in 1:J) { for (i in 1:10) { y[j, i] ~ dnorm(inprod(x[i, ], b[j, ]), 1) }
                               for (k in 1:3) { b[j, k] ~ dnorm(0, 1) } }"""
    data = {"J": count, "x": design, "y": np.tile(y, (count, 1))}
    return Problem(code, data, {"b[1,1]": (mean[0], covariance[0, 0])}, {"updates": "b=groups"})


def walk_under_one_variance(length, repeats, code, options):
    """A walk of unit steps from 0, each point seen so many times with errors of precision tau."""
    y = np.cumsum(NOISE[:length])[:, None] + NOISE[-length * repeats :].reshape(length, repeats)
    values, axes = np.linalg.eigh(np.minimum.outer(*2 * [np.arange(1.0, length + 1)]))
    tau, seen = np.linspace(0.01, 6, 2000)[:, None], axes.T @ y.mean(axis=1)
    variances, within = values + 1 / (repeats * tau), ((y - y.mean(axis=1, keepdims=True)) ** 2).sum()
    log_mass = stats.gamma.logpdf(tau, 4, scale=1 / 4) + length * (repeats - 1) / 2 * np.log(tau) - tau * within / 2
    log_mass += stats.norm.logpdf(seen, 0, np.sqrt(variances)).sum(axis=1, keepdims=True)
    code += "  for (t in 1:T) { for (r in 1:R) { y[t, r] ~ dnorm(x[t], tau) } }  tau ~ dgamma(4, 4)"
    return Problem(code, {"T": length, "R": repeats, "y": y}, {"tau": moments(tau, log_mass)}, options)


STATES = "x[1] ~ dnorm(0, 1)  for (t in 2:T) { x[t] ~ dnorm(x[t - 1], 1) }"
STEPS = "x[1] <- e[1]  for (t in 2:T) { x[t] <- x[t - 1] + e[t] }  for (t in 1:T) { e[t] ~ dnorm(0, 1) }"


def cells_of_a_field(count):
    return walk_under_one_variance(count, 1, STATES, {"updates": "x=field"})


def cells_of_a_row(count):
    return walk_under_one_variance(count, 1, STEPS, {"updates": "e=field"})


def observations_of_a_state(count):
    return walk_under_one_variance(40, count, STATES, {"updates": "x=gradient"})


def hyperparameters(count):
    """All but one are only there to be counted."""
    walk = cells_of_a_field(12)
    others = "  ".join(f"s{k} ~ dgamma(3, 1)  n{k} ~ dpois(s{k})" for k in range(count - 1))
    data = walk.data | {f"n{k}": 2 for k in range(count - 1)}
    return walk._replace(code=f"{walk.code}  {others}", data=data, exact=walk.exact | {"s0": (2.5, 1.25)})


def factors_of_a_label(count):
    """Besides its prior they are ratings, by a rater who is right with a chance that is unknown."""
    ones, twos, k = (count - 1) // 2 + 2, count - 1 - ((count - 1) // 2 + 2), np.array([1, 2])
    log_mass = special.betaln(np.array([3, 1]) + ones, np.array([1, 2]) + twos) - special.betaln([3, 1], [1, 2])
    code = """for (k in 1:2) { p[k, 1:2] ~ ddirch(a[k, ]) }  w[1:2] ~ ddirch(c(1, 1))
              for (i in 1:1) { z[i] ~ dcat(w[])  for (r in 1:R) { y[r] ~ dcat(p[z[i], ]) } }"""
    data = {"R": count - 1, "y": [1] * ones + [2] * twos, "a": [[3, 1], [1, 2]]}
    return Problem(code, data, {"z[1]": moments(k, log_mass)}, {"updates": "w=collapsed"})


def mean_of_a_total(mean):
    """With 2 seen, its chain is summed up to 26."""
    n = np.arange(200)
    exact = moments(
        n, stats.poisson.logpmf(n, mean) + stats.binom.logpmf(2, n, 2 / mean) + stats.poisson.logpmf(1, n / 10)
    )
    code = """for (i in 1:1) { a[i] ~ dpois(m / 2)  b[i] ~ dpois(m / 2)  n[i] <- a[i] + b[i]
                y[i] ~ dbin(2 / m, n[i])  left[i] ~ dpois(n[i] / 5)  z[i] ~ dbin(0.5, left[i]) }"""
    return Problem(code, {"m": mean, "y": [2], "z": [1]}, {"n[1]": exact})


def rows_beside_a_ridge(count):
    """The rows make the gradient dear, and tell nothing of the two cells on a narrow, curved ridge."""
    code = """for (i in 1:N) { y[i] ~ dlogis(m * x[i], 1) }  m ~ dnorm(0, 1)
              a ~ dnorm(0, 1)  b ~ dnorm(0, 1.0E-4)  zero ~ dnorm(b - a * a, 2500)"""
    data = {"N": count, "x": NOISE[:count], "y": NOISE[-count:], "zero": 0}
    return Problem(code, data, {"a": moments(LINE, -(LINE**2) / 2 - 1e-4 * LINE**4 / 2)}, {"updates": "a=gradient"})


def values_of_a_count(count):
    n = np.arange(count)
    exact = moments(n, stats.binom.logpmf(n, count - 1, 0.9) + stats.norm.logpdf(20, n, 3))
    code = "n ~ dbin(0.9, trials)  y ~ dnorm(n, 1 / 9)"
    return Problem(code, {"trials": count - 1, "y": 20}, {"n": exact}, {"updates": "y=gradient"})


def shape_of_a_spread(shape):
    """At 0.02, over half of the posterior has a spread too small for the effects to show."""
    y, t = 1 + NOISE[:6], np.linspace(-1500, 4, 150_001)
    variance = np.exp(2 * t) + 1
    log_mass = shape * t - np.exp(t) - 2.5 * np.log(variance) - ((y - y.mean()) ** 2).sum() / (2 * variance)
    log_mass += stats.norm.logpdf(y.mean(), 1, np.sqrt(1 + variance / 6))
    code = """for (j in 1:6) { u[j] ~ dnorm(m, 1 / (s * s))  y[j] ~ dnorm(u[j], 1) }
              m ~ dnorm(1, 1)  s ~ dgamma(shape, 1)  level <- pow(s, shape)"""
    return Problem(code, {"shape": shape, "y": y}, {"level": moments(np.exp(shape * t), log_mass)})


def burn_in(iterations):
    return coordinates(3)._replace(options={"burnin": iterations})


# ---- Marginalisation ----


def states_of_a_chain(count):
    k, y = np.arange(1, count + 1), np.array([3, count - 1, 12.0, 20])
    step = special.softmax(-abs(k[:, None] - k) / 5, axis=1)
    seen = stats.norm.pdf(y[:, None, None], k + 2 * LINE[::10, None], 4)  # time, a, state
    forward = step[0] * seen[0]
    for each in seen[1:]:
        forward = forward @ step * each
    log_mass = np.log(forward + 1e-300) - LINE[::10, None] ** 2 / 2
    code = """z[1] ~ dcat(Q[1, ])  for (t in 2:4) { z[t] ~ dcat(Q[z[t - 1], ]) }
              for (t in 1:4) { y[t] ~ dnorm(z[t] + 2 * a, 1 / 16) }  a ~ dnorm(0, 1)"""
    return Problem(code, {"Q": step, "y": y}, {"z[4]": moments(k, log_mass), "a": moments(LINE[::10, None], log_mass)})


def mean_of_a_count(mean):
    """With no closed form, and beside a continuous unknown."""
    n = np.arange(400)
    log_mass = stats.poisson.logpmf(n, mean) + stats.norm.logpdf(5, n / 10, 2**0.5)
    exact = {"N[1]": moments(n, log_mass), "a": moments((5 - n / 10) / 2, log_mass) + np.array([0, 0.5])}
    code = "for (i in 1:1) { N[i] ~ dpois(m)  y[i] ~ dnorm(N[i] / 10 + a, 1) }  a ~ dnorm(0, 1)"
    return Problem(code, {"m": mean, "y": [5]}, exact)


def mean_of_lone_counts(mean):
    """With nothing continuous."""
    n = np.arange(400)
    log_mass = stats.poisson.logpmf(n, mean)[:, None] + stats.binom.logpmf(n, n[:, None], 0.8)
    log_mass += stats.norm.logpdf(5, n / 10, 3)
    code = "for (i in 1:1) { N[i] ~ dpois(m)  M[i] ~ dbin(0.8, N[i])  y[i] ~ dnorm(M[i] / 10, 1 / 9) }"
    return Problem(code, {"m": mean, "y": [5]}, {"N[1]": moments(n[:, None], log_mass)})


def thinned_count(mean):
    """Nothing else is unknown."""
    exact = 3 + mean - 5, mean - 5
    return Problem(
        "for (i in 1:1) { N[i] ~ dpois(m)  y[i] ~ dbin(5 / m, N[i]) }", {"m": mean, "y": [3]}, {"N[1]": exact}
    )


def series(mean, samples=1):
    n, y = np.arange(int(mean + 12 * mean**0.5 + 30)), 2 + np.arange(samples) % 3
    n, a = n[n > mean - 12 * mean**0.5], LINE[1000:1800:4, None]
    log_mass = stats.poisson.logpmf(n, mean) - 2 * a**2
    log_mass += sum(stats.binom.logpmf(each, n, special.expit(a) * 8 / mean) for each in y)
    code = """for (i in 1:1) { N[i] ~ dpois(m)  for (j in 1:J) { y[j] ~ dbin(ilogit(a) * 8 / m, N[i]) } }
              a ~ dnorm(0, 4)"""
    exact = {"N[1]": moments(n, log_mass), "a": moments(a, log_mass)}
    return Problem(code, {"m": mean, "y": y, "J": samples}, exact)


def samples_of_a_count(count):
    return series(12, count)


def tail_of_a_series(size):
    """A negative binomial with a mean of 50, whose terms fall the more slowly the smaller its size."""
    n, p = np.arange(6000), np.linspace(0.001, 0.999, 500)[:, None]
    log_mass = stats.nbinom.logpmf(n, size, size / (size + 50)) + stats.binom.logpmf(4, n, p) + np.log(p * (1 - p))
    code = """for (i in 1:1) { N[i] ~ dnegbin(r / (r + 50), r)  y[i] ~ dbin(p, N[i]) }
              p ~ dbeta(2, 2)  size <- log(N[1])"""
    return Problem(
        code, {"r": size, "y": [4]}, {"size": moments(np.log(n + 1e-9), log_mass), "p": moments(p, log_mass)}
    )


def trials_of_a_count(trials):
    n, p = np.arange(trials + 1), np.linspace(0.001, 0.999, 500)[:, None]
    log_mass = stats.binom.logpmf(n, trials, 0.7) + stats.binom.logpmf(2, n, p)
    code = "for (i in 1:1) { N[i] ~ dbin(0.7, n)  y[i] ~ dbin(p, N[i]) }  p ~ dunif(0, 1)"
    return Problem(code, {"n": trials, "y": [2]}, {"N[1]": moments(n, log_mass), "p": moments(p, log_mass)})


def start_of_a_state(start):
    """z = 0 is impossible until a passes this."""
    z = np.arange(2)[:, None]
    log_mass = stats.poisson.logpmf(2, 5 * z + np.maximum(LINE - start, 0)) - (LINE - start - 1) ** 2 / 2
    code = "for (i in 1:1) { z[i] ~ dbern(0.5)  y[i] ~ dpois(5 * z[i] + max(a - s, 0)) }  a ~ dnorm(s + 1, 1)"
    return Problem(code, {"s": start, "y": [2]}, {"z[1]": moments(z, log_mass), "a": moments(LINE, log_mass)})


# ---- Effects that round to a bound. Each takes the prior mean of the log of their shape ----

SHAPE = "s ~ dnorm(m, 1)  shape <- exp(s)  "
SUCCESSES, EVENTS = np.array([0, 10, 10, 0, 0, 10]), np.array([0, 0, 3, 0, 0, 0])


def beta_effects(mean):
    log_mass = stats.betabinom.logpmf(SUCCESSES[:, None], 10, np.exp(LINE), np.exp(LINE)).sum(axis=0)
    code = SHAPE + "for (j in 1:6) { p[j] ~ dbeta(shape, shape)  y[j] ~ dbin(p[j], 10) }"
    return Problem(code, {"m": mean, "y": SUCCESSES}, {"s": moments(LINE, log_mass - (LINE - mean) ** 2 / 2)})


def gamma_effects(mean):
    log_mass = stats.nbinom.logpmf(EVENTS[:, None], np.exp(LINE), 0.5).sum(axis=0)
    code = SHAPE + "for (j in 1:6) { g[j] ~ dgamma(shape, 1)  y[j] ~ dpois(g[j]) }"
    return Problem(code, {"m": mean, "y": EVENTS}, {"s": moments(LINE, log_mass - (LINE - mean) ** 2 / 2)})


def gamma_effects_with_no_closed_form(mean):
    """Each count is the sum of a negative binomial one and a Poisson one."""
    own = np.arange(4)[:, None, None]
    mass = (stats.nbinom.pmf(own, np.exp(LINE), 0.5) * stats.poisson.pmf(EVENTS[:, None] - own, 0.5)).sum(axis=0)
    code = SHAPE + "for (j in 1:6) { g[j] ~ dgamma(shape, 1)  y[j] ~ dpois(g[j] + 0.5) }"
    exact = moments(LINE, np.log(mass + 1e-300).sum(axis=0) - (LINE - mean) ** 2 / 2)
    return Problem(code, {"m": mean, "y": EVENTS}, {"s": exact})


def dirichlet_effects(mean):
    log_mass = stats.betabinom.logpmf(SUCCESSES[:, None], 10, np.exp(LINE), np.exp(LINE)).sum(axis=0)
    code = SHAPE + "for (j in 1:6) { p[j, 1:2] ~ ddirch(c(shape, shape))  y[j, 1:2] ~ dmulti(p[j, ], 10) }"
    data = {"m": mean, "y": np.column_stack([SUCCESSES, 10 - SUCCESSES])}
    return Problem(code, data, {"s": moments(LINE, log_mass - (LINE - mean) ** 2 / 2)})


# ---- Crossing between modes ----


def modes(count, width=1.5):
    """Along a diagonal, so that no step of one cell crosses."""
    centre, weight = np.linspace(-width, width, count) + 0.3, np.arange(count) + 2.0
    log_mass = special.logsumexp(stats.norm.logpdf(LINE[:, None], centre, 0.05), b=weight, axis=1)
    data = {"centre": centre, "precision": np.full(count, 400), "weight": weight / weight.sum(), "y": 0}
    code = "a ~ dnormmix(centre[], precision[], weight[])  b ~ dunif(-15, 15)  y ~ dnorm(a - b, 400)"
    return Problem(code, data, {"a": moments(LINE, log_mass)})


def spread_of_five_modes(width):
    return modes(5, width)


def cells_with_two_modes(count):
    exact = moments(LINE, -12.5 * (4 - (LINE - 1) ** 2) ** 2 - 0.15 * (LINE - 2) ** 2)
    code = "for (j in 1:J) { y[j] ~ dnorm(pow(a[j] - 1, 2), 25)  a[j] ~ dnorm(2, 0.3) }"
    return Problem(code, {"J": count, "y": np.full(count, 4)}, {f"a[{count}]": exact})


def labels(count):
    """One tight cluster, which a single component takes. That is the last with a chance of a half."""
    y, weight = 10 + NOISE[:8] / 30, np.append(np.ones(count - 1), (count - 1) ** (1 / 8))
    code = """for (i in 1:8) { z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], 1) }
              for (k in 1:K) { mu[k] ~ dnorm(0, 1.0E-12) }  is.last <- z[1] == K"""
    return Problem(code, {"K": count, "y": y, "w": weight}, {"is.last": (0.5, 0.25)})


def factors_of_an_indicator(count):
    """An intercept holds it, and its prior is not fixed."""
    g, rows = np.arange(2), count - 1
    exact = moments(g, stats.norm.logpdf(3, 5 * g, np.sqrt(25 + 0.01 / rows)))
    code = """for (i in 1:N) { y[i] ~ dnorm(a + 5 * g, 100) }  a ~ dnorm(0, 0.04)
              g ~ dbern(chance)  chance ~ dunif(0, 1)"""
    return Problem(code, {"N": rows, "y": np.full(rows, 3)}, {"g": exact})


def peers_of_an_indicator(count):
    g = np.arange(2)
    exact = moments(g, stats.norm.logpdf(3, 5 * g, np.sqrt(25.01)))
    code = "for (j in 1:J) { y[j] ~ dnorm(a[j] + 5 * g[j], 100)  a[j] ~ dnorm(0, 0.04)  g[j] ~ dbern(0.5) }"
    return Problem(code, {"J": count, "y": np.full(count, 3)}, {"g[1]": exact})


def held_coefficients(count):
    g, y = np.arange(2), np.zeros(count)
    exact = moments(g, count * stats.norm.logpdf(0, g, np.sqrt(1 + 400)))
    code = "for (i in 1:N) { b[i] ~ dnorm(g, 1)  y[i] ~ dnorm(b[i], 1 / 400) }  g ~ dbern(0.5)"
    return Problem(code, {"N": count, "y": y}, {"g": exact})


def sides_of_a_table(count):
    """Each cell of a table with two categories on each side is under a total along each."""
    shape, rate = (2,) * count, 1.0 + np.arange(2**count) % 3
    sign = np.array([(-1) ** sum(at) for at in product((0, 1), repeat=count)])
    tables = 4 + np.arange(-4, 5)[:, None] * sign
    exact = moments(tables[:, 0], stats.poisson.logpmf(tables, rate).sum(axis=1))
    cells = np.arange(1, 2**count + 1).reshape(shape)
    pairs = np.concatenate([np.moveaxis(cells, side, -1).reshape(-1, 2) for side in range(count)])
    code = """for (k in 1:K) { n[k] ~ dpois(rate[k]) }
              for (t in 1:T) { total[t] ~ dsum(n[pair[t, 1]], n[pair[t, 2]]) }"""
    data = {"K": 2**count, "T": len(pairs), "rate": rate, "pair": pairs, "total": np.full(len(pairs), 8)}
    return Problem(code, data, {"n[1]": exact})


def coupling_below_a_cut(precision):
    """The two-stage answer: b and c given each draw of a. A sweep moves them by about 1 / precision of the way."""
    covariance = np.linalg.inv(precision * np.array([[1, -1], [-1, 1]]) + np.diag([1 + 4, 1]))
    slope = 4 * covariance[0, 0]  # of the mean of b on y - 3 a
    exact = {"a": (0.5, 0.5), "b": (slope * (4 - 3 * 0.5), covariance[0, 0] + 9 * slope**2 * 0.5)}
    exact["sum"] = 1.5 + exact["b"][0], covariance[0, 0] + 9 * (1 - slope) ** 2 * 0.5
    code = """a ~ dnorm(0, 1)  x ~ dnorm(a, 1)  fixed <- cut(a)  y ~ dnorm(3 * fixed + b, 4)
              b ~ dnorm(0, 1)  c ~ dnorm(0, 1)  gap ~ dnorm(b - c, t)  sum <- 3 * a + b"""
    return Problem(code, {"x": 1, "y": 4, "gap": 0, "t": precision}, exact)


class Side(NamedTuple):
    problem: object
    value: float
    has: str = ""  # a fact of the plan
    lacks: str = ""
    draws: int = 0  # if given, a run of this length is right or says that it has not converged


SIDES = [
    Side(ordered_values, 32, "k enumeration"),
    Side(ordered_values, 33, "k slice"),
    Side(categories, 1024, "k marginalised"),
    Side(categories, 1025, lacks="k marginalised"),
    Side(categories, 4096, "k enumeration"),
    Side(categories, 4097, "k slice"),
    Side(terms, 49, "a slice"),
    Side(terms, 50, "a ars"),
    Side(peers, 8, "a ars"),
    Side(peers, 9, "a metropolis"),
    Side(coupled_cells, 64),
    Side(coupled_cells, 65),
    Side(coupled_cells, 190, "e conjugate quadratic"),
    Side(coupled_cells, 210, "e conjugate dense"),
    Side(coordinates, 30, "independence"),
    Side(coordinates, 31, lacks="independence"),
    *(Side(coordinates, count, f"hmc {count} coordinates") for count in (32, 33, 128, 129)),
    Side(cells_of_a_group, 24, "hmc 24 grouped"),
    Side(cells_of_a_group, 25, lacks="hmc grouped"),
    Side(number_of_groups, 5, lacks="groupwise"),
    Side(number_of_groups, 6, "groupwise"),
    Side(cells_of_a_field, 7, lacks="field"),
    Side(cells_of_a_field, 8, "field"),
    Side(cells_of_a_row, 64, "field"),
    Side(cells_of_a_row, 65, lacks="field"),
    Side(hyperparameters, 16, "field"),
    Side(hyperparameters, 17, lacks="field"),
    Side(observations_of_a_state, 8, "hmc 40 non-centred"),
    Side(observations_of_a_state, 9, lacks="hmc 40 non-centred"),
    Side(factors_of_a_label, 32, "collapsed"),
    Side(factors_of_a_label, 33, lacks="collapsed"),
    *(Side(mean_of_a_total, mean, "a marginalised") for mean in (6, 22, 40)),
    *(Side(rows_beside_a_ridge, count) for count in (100, 2000)),
    Side(values_of_a_count, 17, lacks="hmc counts"),
    Side(values_of_a_count, 18, "hmc counts"),
    Side(shape_of_a_spread, 1),
    Side(shape_of_a_spread, 0.02, draws=4000),
    Side(burn_in, 399),
    Side(burn_in, 400),
    Side(states_of_a_chain, 32, "z marginalised"),
    Side(states_of_a_chain, 40, lacks="z marginalised"),
    *(Side(mean_of_a_count, mean, "N marginalised") for mean in (25, 50, 64, 100)),
    *(Side(mean_of_lone_counts, mean) for mean in (25, 50, 64)),
    *(Side(thinned_count, mean, "N marginalised") for mean in (200, 300, 8192, 16_000, 16_384)),
    *(Side(series, mean, "N marginalised") for mean in (200, 300, 8192, 16_000, 16_384)),
    *(Side(samples_of_a_count, count, "N marginalised") for count in (15, 16, 33)),
    *(Side(tail_of_a_series, size, "N marginalised") for size in (20, 0.3)),
    *(Side(trials_of_a_count, trials, "N marginalised") for trials in (5, 6)),
    *(Side(start_of_a_state, start, "z marginalised") for start in (0, 3)),
    *(Side(effects, mean) for effects in (beta_effects, gamma_effects) for mean in (0, -8)),
    *(Side(effects, 0) for effects in (gamma_effects_with_no_closed_form, dirichlet_effects)),
    *(Side(effects, -8, draws=1000) for effects in (gamma_effects_with_no_closed_form, dirichlet_effects)),
    Side(modes, 2),
    Side(modes, 4, draws=1000),
    *(Side(modes, count, draws=1000) for count in (8, 9)),
    Side(spread_of_five_modes, 3, draws=1000),
    Side(cells_with_two_modes, 64, "long_step"),
    Side(cells_with_two_modes, 65, lacks="long_step", draws=1000),
    Side(labels, 16),
    Side(labels, 17, draws=1000),
    Side(factors_of_an_indicator, 10, "laplace"),
    Side(factors_of_an_indicator, 9, lacks="laplace", draws=1000),
    Side(peers_of_an_indicator, 1024, "laplace", draws=200),
    Side(peers_of_an_indicator, 1025, lacks="laplace", draws=1000),
    Side(held_coefficients, 512, "laplace", draws=1000),
    Side(held_coefficients, 513, lacks="laplace", draws=1000),
    *(Side(sides_of_a_table, count, "lattice") for count in (2, 3)),
    *(Side(coupling_below_a_cut, precision, "cut") for precision in (1, 100)),
    Side(coupling_below_a_cut, 1e5, "cut", draws=100),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("side", SIDES, ids=lambda side: f"{side.problem.__name__}-{side.value:g}")
def test_the_answer_is_right(side, seed):
    code, data, exact, options = side.problem(side.value)
    model = bugs2c.compile(code=f"model {{ {code} }}")
    facts = planned(model.prepare(data, [], updates=options.get("updates")).model.plan())
    assert (not side.has or side.has in facts) and side.lacks not in facts
    length = {"draws": side.draws} if side.draws else {"ess": 1000}
    fit = model.sample(data, monitor=list(exact), seed=seed, threads=1, **length, **options)
    if not fit.converged:
        assert side.draws, fit.verdict
        return
    for node, (mean, variance) in exact.items():
        assert_moments(np.asarray(fit[node]), mean, variance, 0.08 if side.draws else 0.05)
