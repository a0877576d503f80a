"""The moves on each kind of target against the plain sweep, and every target's gradient against differences."""

import ctypes
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import bugs2c
from bugs2c.native.handles import Chain
from tests.facts import planned, ran_in
from tests.monte_carlo import assert_same_posterior
from tests.scratch import scratch_library

rng = np.random.default_rng(7)
X = rng.normal(size=40)


class Case(NamedTuple):
    code: str
    data: dict
    nodes: list[str]
    shows: str = "hmc"  # among the facts of the run
    insists: bool = True  # on the gradient, through the first node


CASES = {
    "large counts, one after another": Case(
        """n[1] ~ dpois(200)  for (t in 2:4) { n[t] ~ dbin(phi, n[t - 1])  m[t] ~ dnegbin(0.2, n[t] / 4) }
           for (t in 2:4) { y[t] ~ dbin(p, n[t])  w[t] ~ dnorm(m[t] + n[t], 0.002) }
           phi ~ dbeta(8, 2)  p ~ dbeta(5, 15)""",
        {"y": [0, 41, 30, 27], "w": [0, 330, 240, 210]},
        ["phi", "p", "n[1]", "n[4]", "m[3]"],
        "hmc 7 non-centred",
    ),
    "vector effects under a Wishart": Case(
        """for (j in 1:8) { b[j, 1:2] ~ dmnorm(m[], P[,])
             for (t in 1:5) { y[j, t] ~ dnorm(b[j, 1] + b[j, 2] * t / 3, 1) } }
           for (k in 1:2) { m[k] ~ dnorm(0, 1) }  P[1:2, 1:2] ~ dwish(R[,], 5)""",
        {"y": X.reshape(8, 5) + np.arange(8)[:, None] / 3, "R": [[2, 0.5], [0.5, 1]]},
        ["m[2]", "P[1,2]", "P[2,2]", "b[3,2]"],
        "hmc 16 non-centred",
    ),
    "longer vectors, with computed means and a Wishart covariance": Case(
        """for (j in 1:4) { b[j, 1:3] ~ dmnorm(mu[j, ], inverse(S))
             for (k in 1:3) { mu[j, k] <- m * k + x[j]  y[j, k] ~ dpois(exp(b[j, k])) } }
           m ~ dnorm(0, 4)  S[1:3, 1:3] ~ dwish(R[,], 6)""",
        {"y": np.arange(12).reshape(4, 3) % 5, "x": X[:4], "R": 6 * np.eye(3) + 1},
        ["m", "S[1,3]", "S[2,2]", "b[3,2]"],
        "hmc 12 non-centred",
    ),
    "latent values beyond thresholds": Case(
        """for (i in 1:20) { z[i] ~ dnorm(a + b * x[i], 1)  y[i] ~ dinterval(z[i], 0.2)
                             w[i] ~ dlogis(a, tau)  v[i] ~ dbern(step(x[i] - 2 * w[i])) }
           a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  tau ~ dgamma(4, 4)""",
        {"x": X[:20], "y": X[:20] + X[20:] > 0, "v": X[20:] > 0.3},
        ["a", "b", "tau", "z[2]", "w[3]"],
        "hmc 40 marginalised",
    ),
    "running products, seen with errors of unknown size": Case(
        """for (j in 1:7) { level[j, 1] ~ dunif(0, 20)  s[j] ~ dunif(0.2, 2)
             y[j, 1] ~ dnorm(level[j, 1], pow(s[j], -2))
             for (t in 2:4) { f[j, t] ~ dnorm(g, 50)  level[j, t] <- level[j, t - 1] * f[j, t]
                              y[j, t] ~ dnorm(level[j, t], pow(s[j], -2)) } }  g ~ dnorm(1, 25)""",
        {"y": 8 + X[:28].reshape(7, 4)},
        ["g", "s[2]", "level[3,1]", "level[5,4]"],
    ),
    "log-normal states, and a sum of innovations that follow one another": Case(
        """x[1] ~ dgamma(4, 2)  for (t in 2:32) { x[t] ~ dlnorm(0.8 * log(x[t - 1]), 16) }  tau ~ dgamma(4, 0.5)
           for (t in 1:32) { y[t] ~ dlnorm(log(x[t]), tau) }  m[1] <- 0  e[1] <- 0  r ~ dbeta(2, 2)
           for (t in 2:6) { e[t] ~ dnorm(r * m[t - 1], 4)  m[t] <- m[t - 1] + e[t]  w[t] ~ dt(m[t], tau, 5) }""",
        {"y": np.exp(X[:32] / 3), "w": X[32:38] / 2},
        ["tau", "r", "x[1]", "x[9]", "m[4]"],
    ),
    "bounds that move": Case(
        """a ~ dnorm(0, 1)  b ~ dnorm(0, 1) T(a, )  c ~ dnorm(0, 1) T(, b)  d ~ dunif(c, b + 1)
           for (i in 1:4) { y[i] ~ dnorm(a + b * x[i] + c * d, 1) }""",
        {"x": X[:4], "y": X[4:8]},
        ["a", "b", "c", "d"],
        "hmc kinks",
        insists=False,
    ),
    "correlated coefficients": Case(
        "for (i in 1:40) { y[i] ~ dbern(p[i])  probit(p[i]) <- a + b * x[i] }  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)",
        {"x": X + 1.5, "y": X + rng.normal(size=40) > 0},
        ["a", "b"],
        "independence",
        insists=False,
    ),
    "random effects, some missing": Case(
        """for (i in 1:40) { y[i] ~ dpois(exp(u[g[i]] + b * x[i])) }  for (j in 1:8) { u[j] ~ dnorm(m, pow(s, -2)) }
           m ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)  s ~ dunif(0, 3)""",
        {"x": X, "g": np.arange(40) % 8 + 1, "y": np.where(X > 1.2, np.nan, rng.poisson(1 + np.arange(40) % 8 / 2))},
        ["m", "b", "s", "u[3]"],
        "hmc 8 non-centred",
    ),
    "heavy-tailed effects through stored nodes": Case(
        """for (j in 1:10) { c[j] ~ dt(0, tau, 5)  e[j] <- c[j] - mean(c[]) }  e[11] <- 0
           for (j in 1:11) { r[j] ~ dbin(ilogit(a + e[j]), 20) }  a ~ dlogis(0, 1)  tau ~ dgamma(3, 2)""",
        {"r": rng.binomial(20, rng.uniform(0.2, 0.7, 11))},
        ["a", "tau", "e[2]"],
        "hmc 10 non-centred",
    ),
    "gamma, beta and log-normal effects": Case(
        """for (j in 1:12) { g[j] ~ dgamma(a, a)  k[j] ~ dpois(3 * g[j] + 1)  e[j] ~ dlnorm(m, 4)  y[j] ~ dexp(e[j])
                             p[j] ~ dbeta(a, b) T(, 0.9)  r[j] ~ dbin(p[j], 6) }
           a ~ dgamma(4, 1)  b ~ dgamma(4, 1)  m ~ dnorm(0, 1)""",
        {"k": np.arange(12) % 7, "y": abs(X[:12]), "r": np.arange(12) % 6},
        ["a", "b", "m", "g[1]", "p[6]", "e[2]"],
        "hmc 36 non-centred",
    ),
    "truncated effects": Case(
        """for (j in 1:11) { a[j] ~ dnorm(m, pow(s, -2)) T(0, )  k[j] ~ dpois(a[j])
                             b[j] ~ dnorm(m, 4) T(, 1)  y[j] ~ dnorm(b[j], 1)
                             p[j] ~ dnorm(m, pow(s, -2)) T(0, 1)  r[j] ~ dbin(p[j], 3) }
           m ~ dnorm(0, 1)  s ~ dunif(0.05, 2)""",
        {"k": np.arange(11) % 3, "y": X[:11], "r": np.arange(11) % 4},
        ["m", "s", "a[1]", "b[2]", "p[4]"],
        "hmc 33 non-centred",
    ),
    "occupancy written year by year": Case(
        """for (i in 1:20) { z[i, 1] ~ dbern(psi)  seen[i, 1] <- z[i, 1] * p  y[i, 1] ~ dbin(seen[i, 1], 2)
             for (t in 2:3) { z[i, t] ~ dbern(ifelse(z[i, t - 1], phi, 0.2))
                              seen[i, t] <- z[i, t] * p  y[i, t] ~ dbin(seen[i, t], 2) } }
           psi ~ dbeta(2, 2)  phi ~ dbeta(2, 2)  p ~ dbeta(4, 4)""",
        {"y": np.arange(60).reshape(20, 3) % 7 // 3},
        ["psi", "phi", "p"],
        "hmc 60 marginalised",
    ),
    "autoregression": Case(
        """h[1] ~ dnorm(0, 1)  for (t in 2:40) { h[t] ~ dnorm(phi * h[t - 1], tau) }
           for (t in 1:40) { y[t] ~ dnorm(0, exp(-h[t])) }  phi ~ dbeta(6, 3)  tau ~ dgamma(6, 2)""",
        {"y": X * np.exp(np.sin(np.arange(40) / 5))},
        ["phi", "tau", "h[20]"],
        "hmc 39 non-centred",
    ),
    "mixture labels": Case(
        """for (i in 1:40) { z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], tau) }  w[1:3] ~ ddirch(c(2, 2, 2))
           for (k in 1:3) { mu[k] ~ dnorm(3 * k, 2) }  tau ~ dgamma(4, 4)  second <- sum(z[] == 2)""",
        {"y": X + 3 * rng.integers(1, 4, 40)},
        ["mu[2]", "tau", "w[1]", "second"],
        "hmc 40 marginalised",
    ),
    "capture histories": Case(
        """for (i in 1:30) { z[i, 1] <- 1
             for (t in 2:5) { z[i, t] ~ dbern(phi * z[i, t - 1])  y[i, t] ~ dbern(z[i, t] * ilogit(a + b * w[t])) } }
           phi ~ dunif(0, 1)  a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  alive <- sum(z[, 4])""",
        {"y": np.cumprod(rng.random((30, 5)) < 0.8, axis=1) * (rng.random((30, 5)) < 0.6), "w": X[:5]},
        ["phi", "a", "b", "alive"],
        "hmc 120 marginalised",
    ),
    "hidden Markov chain beside a cell outside the target": Case(
        """z[1] ~ dbern(0.5)  for (t in 2:40) { z[t] ~ dbern(ifelse(z[t - 1], stay, 1 - stay)) }
           for (t in 1:40) { y[t] ~ dnorm(gap * z[t] + 0.5 * step(edge), 1) }
           stay ~ dbeta(4, 2)  gap ~ dnorm(2, 2)  edge ~ dnorm(0, 1)""",
        {"y": X + 2 * (np.arange(40) // 8 % 2)},
        ["stay", "gap", "edge", "z[9]"],
        "hmc 39 marginalised",
    ),
    "abundances near 50": Case(
        """for (i in 1:4) { N[i] ~ dpois(lambda)  for (j in 1:3) { y[i, j] ~ dbin(p, N[i]) } }
           lambda ~ dgamma(100, 2)  p ~ dbeta(20, 30)""",
        {"y": rng.binomial(50, 0.4, (4, 3))},
        ["lambda", "p", "N[1]"],
        "hmc 4 marginalised",
    ),
    "truncation and censoring": Case(
        """for (i in 1:20) { y[i] ~ dnorm(mu, tau) T(0, )  t[i] ~ dweib(v, exp(mu / 3)) C(limit[i], ) }
           g ~ dgamma(v, tau) T(, 3)  mu ~ dnorm(1, 2)  tau ~ dgamma(5, 5)  v ~ dlnorm(0, 4)""",
        {
            "y": abs(X[:20]),
            "t": np.where(abs(X[20:]) < 1, abs(X[20:]), np.nan),
            "limit": 1.0 * (abs(X[20:]) >= 1),
            "g": 0.7,
        },
        ["mu", "tau", "v"],
    ),
    "matrix functions": Case(
        """S[1, 1] <- s[1]  S[2, 2] <- s[2]  S[1, 2] <- rho * sqrt(prod(s))  S[2, 1] <- S[1, 2]
           for (k in 1:2) { s[k] ~ dgamma(4, 4)  b[k] ~ dnorm(0, 1) }  rho ~ dunif(-1, 1)  m <- A %*% sort(b)
           for (i in 1:20) { y[i, ] ~ dmnorm(m, inverse(S)) }""",
        {"y": X.reshape(20, 2) @ [[1, 0.6], [0, 0.8]] + [-1, 1], "A": [[1, 0.2], [0.1, 1]]},
        ["rho", "s[1]", "m[2]"],
    ),
    "change point": Case(
        """for (i in 1:20) { y[i] ~ dnorm(a + b * step(i - k) * (i - k) / 5, tau)  flat[i] <- 1 }
           k ~ dcat(flat[3:18])  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)  tau ~ dgamma(2, 2)""",
        {"y": X[:20] + 0.5 * np.maximum(np.arange(20) - 8, 0)},
        ["a", "b", "k", "tau"],
        "laplace",
        insists=False,
    ),
    "negative binomial abundances": Case(
        """for (i in 1:9) { N[i] ~ dnegbin(q, r)  for (j in 1:3) { y[i, j] ~ dbin(p, N[i]) } }
           q ~ dbeta(4, 12)  r ~ dgamma(8, 2)  p ~ dbeta(20, 20)""",
        {"y": rng.binomial(np.arange(0, 27, 3)[:, None], 0.5, (9, 3))},
        ["q", "r", "p", "N[1]", "N[9]"],
        "hmc 9 marginalised",
    ),
    "binomial abundances": Case(
        """for (i in 1:9) { N[i] ~ dbin(q, 12)  for (j in 1:2) { y[i, j] ~ dbin(ilogit(a + b * j), N[i]) } }
           q ~ dbeta(4, 4)  a ~ dnorm(0, 4)  b ~ dnorm(0, 9)""",
        {"y": [[0, 0], [12, 3], [11, 5], [3, 4], [2, 5], [6, 1], [4, 4], [10, 2], [3, 0]]},
        ["q", "a", "b", "N[1]", "N[3]"],
        "hmc 9 marginalised",
    ),
    "conjugate beta and gamma effects": Case(
        """for (j in 1:9) { g[j] ~ dgamma(a, c)  k[j] ~ dpois(exp(d * x[j]) * g[j])
                            p[j] ~ dbeta(a, b)  r[j] ~ dbin(p[j], 6) }
           a ~ dgamma(4, 2)  b ~ dgamma(4, 2)  c ~ dgamma(4, 4)  d ~ dnorm(0, 4)""",
        {"k": np.arange(9) % 5, "r": np.arange(9) % 7, "x": X[:9]},
        ["a", "b", "c", "d", "g[1]", "p[7]"],
        "hmc 18 marginalised",
    ),
    "Cholesky coordinates": Case(
        """for (j in 1:6) { b[j, 1:3] ~ dmnorm(m[], P[,])  for (t in 1:3) { y[j, t] ~ dbin(ilogit(b[j, t]), 20) } }
           for (k in 1:3) { m[k] ~ dnorm(0, 1) }  P[1:3, 1:3] ~ dwish(R[,], 7)  z ~ dnorm(P[1, 3] - P[2, 1], 1)""",
        {"y": np.arange(18).reshape(6, 3) * 7 % 19, "R": [[4, 1, 0], [1, 4, -2], [0, -2, 5]], "z": 1},
        ["m[1]", "P[1,1]", "P[1,3]", "P[3,2]", "P[3,3]"],
        "hmc 27 coordinates",
    ),
    "a kink": Case(
        """for (i in 1:20) { y[i] ~ dnorm(a + ifelse(x[i] > k, b * (x[i] - k), 0), tau) }
           k ~ dunif(-1, 1)  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)  tau ~ dgamma(2, 2)""",
        {"y": 0.5 * X[20:] + 2 * np.maximum(X[:20], 0), "x": X[:20]},
        ["k", "a", "b", "tau"],
        "hmc kinks",
    ),
    "spatial field": Case(
        """s[1:6] ~ car.normal(adj[], w[], num[], tau)  tau ~ dgamma(3, 2)  a ~ dflat()
           for (i in 1:6) { y[i] ~ dpois(exp(a + s[i])) }""",
        {"adj": [2, 1, 3, 4, 2, 4, 2, 3, 5, 4], "w": [1] * 10, "num": [1, 3, 2, 3, 1, 0], "y": [2, 5, 9, 4, 0, 3]},
        ["tau", "a", "s[3]"],
        "hmc non-centred",
    ),
}


@cache
def probed(name):
    """The case's model with the probe in its library, and the probe."""
    library = scratch_library(f"model {{ {CASES[name].code} }}", Path(__file__).with_name("probe.c").read_text())
    probe = ctypes.CDLL(str(library))
    probe.target_error.restype = ctypes.c_double
    return bugs2c.load(library), probe


def insisting(case):
    return case.nodes[0].partition("[")[0] + "=gradient"


@pytest.mark.parametrize("name", CASES)
def test_the_moves_on_a_target_agree_with_the_sweep(name):
    case, (model, _) = CASES[name], probed(name)
    updates = insisting(case) if case.insists else None
    assert case.shows in planned(model.prepare(case.data, [], updates=updates).model.plan())
    fit = model.sample(case.data, monitor=case.nodes, draws=10_000, seed=1, updates=updates)
    assert case.shows in ran_in(fit)
    plain = model.sample(case.data, monitor=case.nodes, draws=10_000, thin=4, seed=2, updates="gibbs")
    assert not {"hmc", "independence", "joint_draw"} & ran_in(plain)
    assert_same_posterior(fit, plain, case.nodes)


@pytest.mark.parametrize("name", CASES)
def test_the_gradient_of_every_target_matches_differences(name):
    case, (model, probe) = CASES[name], probed(name)
    bound = model.prepare(case.data, [], updates=insisting(case)).model
    for seed in range(3):
        chain = Chain(bound, {}, seed, 0)
        chain.adapt(None)
        handle = ctypes.c_void_p(int(model.library.ffi.cast("uintptr_t", chain.handle)))
        errors = [probe.target_error(handle, target) for target in range(probe.target_count(handle))]
        assert errors and all(0 <= error < 1e-4 for error in errors), errors
