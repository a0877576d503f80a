"""A small model for each update and rewrite. Data are few and priors proper, so that a wrong term shows."""

import os
import shutil
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

import bugs2c
from bugs2c.compiler import translate
from bugs2c.data import document_from_text
from bugs2c.native import builder
from bugs2c.native.toolchain import find_toolchain
from bugs2c.resources import RUNTIME

NA = np.nan
X = np.random.default_rng(3).normal(size=60).round(2)
LONG_SIMULATIONS = int(os.environ.get("BUGS2C_SIMULATIONS", 0))


def seen(*shape, missing=()):
    """Data that say only which cells are observed."""
    values = np.ones(shape)
    values.flat[list(missing)] = NA
    return values


class Case(NamedTuple):
    code: str
    data: dict
    shows: list[str]  # phrases that the plan and the chain's report must have, in a good share of the fits
    updates: str | None = None
    quick: int = 0  # simulations among the default tests

    def least_share(self, found):
        """Of the fits in which each intended update ran."""
        return min(sum(phrase in report for report in found.reports) for phrase in self.shows) / found.simulations

    def scratch_build(self):
        """Past the cache of models, which must never hold a planted error under a real model's name."""
        text = f"model {{ {self.code} }}"
        code = translate(document_from_text(text).program, None, {})
        return bugs2c.load(builder.build_library("planted", code, find_toolchain(), builder.Stored(text)).library)

    def calibrate(self, simulations, model=None):
        model = model or bugs2c.compile(code=f"model {{ {self.code} }}")
        burnin = 200 if self.updates and "gradient" not in self.updates else None
        options = {"from_prior": True, "burnin": burnin, "updates": self.updates, "threads": 1}
        return bugs2c.calibrate(model, self.data, simulations, seed=1, **options)


GLIDES, JUMPS, SWEEPS = "block: gradient moves", "independence proposals from a t", "each iteration is one sweep"
REGRESSION = """for (i in 1:N) { y[i] ~ dpois(exp(a + b * x[i])) }  a ~ dnorm(0, 2)  b ~ dlogis(0, 4)"""
SCALES = """for (j in 1:10) { s[j] ~ dlnorm(0, 2)  u[j] ~ dt(0, 1, 5)  y[j] ~ dlogis(u[j], s[j]) }"""
SURVIVAL = """for (i in 1:6) { t[i] ~ dweib(v, exp(a + b * x[i])) C(limit[i], ) }
              v ~ dgamma(8, 6)  a ~ dnorm(0, 2)  b ~ dnorm(0, 4)"""
SURVIVAL_DATA = {"t": seen(6, missing=[1, 4]), "limit": [0, 0.8, 0, 0, 1.5, 0], "x": X[:6]}
TRUNCATED = """for (i in 1:5) { y[i] ~ dnorm(mu, tau) T(0, )  n[i] ~ dpois(exp(mu)) T(1, 4) }
               mu ~ dnorm(0, 1)  tau ~ dgamma(4, 4)"""
MIXTURE = """for (i in 1:8) { z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], tau) }  w[1:3] ~ ddirch(c(1, 2, 3))
             for (k in 1:3) { mu[k] ~ dnorm(k, 3) }  tau ~ dgamma(4, 2)"""
SCHOOLS = (
    """for (j in 1:6) { u[j] ~ dnorm(m, pow(s, -2))  y[j] ~ dnorm(u[j], w[j]) }  m ~ dnorm(0, 1)  s ~ dunif(0, 2)"""
)
SCHOOLS_DATA = {"y": seen(6), "w": [0.2, 0.5, 1, 2, 10, 50]}
SERIES = """h[1] ~ dnorm(0, 1)  for (t in 2:10) { h[t] ~ dnorm(phi * h[t - 1], tau) }
            for (t in 1:10) { y[t] ~ dnorm(0, exp(-h[t])) }  phi ~ dbeta(6, 3)  tau ~ dgamma(6, 2)"""
RECURSION = """m[1] <- a  for (t in 2:6) { m[t] <- r * m[t - 1] + b }  for (t in 1:6) { y[t] ~ dnorm(m[t], 2) }
               a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  r ~ dunif(-1, 1)"""
MAP = {"adj": [2, 1, 3, 4, 2, 4, 2, 3, 5, 4], "w": [1] * 10, "num": [1, 3, 2, 3, 1, 0], "y": seen(6)}
FIELD = """s[1:6] ~ car.normal(adj[], w[], num[], tau)  tau ~ dgamma(4, 2)  a ~ dnorm(1, 2)
           for (i in 1:6) { y[i] ~ dpois(exp(a + s[i])) }"""

SWEEP_CASES = {
    "conjugate normal and gamma, missing data": Case(
        "for (i in 1:4) { y[i] ~ dnorm(a + b * x[i], tau) }  a ~ dnorm(1, 1)  b ~ dnorm(0, 2)  tau ~ dgamma(2, 2)",
        {"y": seen(4, missing=[2]), "x": X[:4]},
        ["conjugate normal", "conjugate gamma", "drawn forward"],
        "gibbs",
        quick=300,
    ),
    "conjugate beta and gamma, merged rows": Case(
        """for (i in 1:12) { y[i] ~ dbern(p)  n[i] ~ dpois(2 * rate[g[i]]) }  k ~ dnegbin(p, 2)  p ~ dbeta(2, 2)
           for (j in 1:3) { rate[j] ~ dgamma(1, beta) }  beta ~ dgamma(5, 2)""",
        {"y": seen(12), "n": seen(12), "k": 1, "g": np.arange(12) % 3 + 1},
        ["conjugate beta", "3 by conjugate gamma"],
        "gibbs",
    ),
    "conjugate in a power of the cell": Case(
        """for (i in 1:3) { y[i] ~ dnorm(0, pow(s, -2))  t[i] ~ dexp(1 / m)  z[i] ~ dnorm(0, r * r) }
           s ~ dunif(0.2, 3)  m ~ dpar(3, 1)  r ~ dweib(2, 1)""",
        {"y": seen(3), "t": seen(3), "z": seen(3)},
        ["conjugate gamma"],
        "gibbs",
    ),
    "conjugate under truncated priors": Case(
        """for (i in 1:3) { y[i] ~ dnorm(mu, tau) }  r ~ dbin(p, 6)
           mu ~ dnorm(0, 1) T(0.5, 2)  tau ~ dgamma(2, 2) T(0.7, )  p ~ dbeta(2, 2) T(, 0.6)""",
        {"y": seen(3), "r": 1},
        ["conjugate normal", "conjugate gamma", "conjugate beta"],
        "gibbs",
    ),
    "conjugate with censored cells": Case(
        """for (i in 1:5) { y[i] ~ dnorm(mu, tau) I(low[i], high[i]) }  mu ~ dnorm(0, 1)  tau ~ dgamma(3, 3)""",
        {"y": seen(5, missing=[0, 1, 2]), "low": [1, -99, 0, -99, -99], "high": [99, 0, 0.5, 99, 99]},
        ["3 by conjugate normal", "conjugate gamma"],
        "gibbs",
    ),
    "slice on sufficient statistics": Case(
        "for (i in 1:3) { y[i] ~ dnorm(0, pow(s, -2))  z[i] ~ dnorm(m, 1) }  s ~ dexp(1)  m ~ dgamma(2, 2)",
        {"y": seen(3), "z": seen(3)},
        ["slice, on sufficient statistics"],
        "gibbs",
    ),
    "quadratic through stored nodes": Case(
        RECURSION, {"y": seen(6)}, ["its log full conditional is quadratic", "by slice"], "gibbs", quick=300
    ),
    "a chain in two colours": Case(
        """h[1] ~ dnorm(0, 1)  for (t in 2:12) { h[t] ~ dnorm(h[t - 1], 4) }
           for (t in 1:12) { y[t] ~ dnorm(h[t], 1) }  rough <- inprod(h[2:12] - h[1:11], h[2:12] - h[1:11])""",
        {"y": seen(12, missing=[3])},
        ["11 by conjugate normal"],
        "gibbs",
    ),
    "observed series with gaps": Case(
        "for (t in 2:8) { y[t] ~ dnorm(r * y[t - 1], tau) }  r ~ dnorm(0.5, 9)  tau ~ dgamma(3, 3)",
        {"y": seen(8, missing=[2, 3, 5])},
        ["3 by conjugate normal"],
        "gibbs",
    ),
    "multivariate normal and Wishart, partly observed": Case(
        """for (i in 1:4) { y[i, 1:3] ~ dmnorm(mu[], P[,]) }
           mu[1:3] ~ dmnorm(m[], R[,])  P[1:3, 1:3] ~ dwish(R[,], 6)""",
        {"y": seen(4, 3, missing=[1, 9, 10]), "m": [0, 1, 2], "R": [[2, 1, 0], [1, 2, 0.5], [0, 0.5, 3]]},
        ["conjugate multivariate normal", "conjugate Wishart"],
        "gibbs",
        quick=200,
    ),
    "Dirichlet and enumeration": Case(
        MIXTURE + "  c[1:3] ~ dmulti(w[], 4)",
        {"y": seen(8), "c": [2, 1, 1]},
        ["conjugate Dirichlet", "8 by enumeration"],
        "gibbs",
        quick=200,
    ),
    "enumeration of many categories": Case(
        "k ~ dcat(w[])  y ~ dnorm(x[k], 2)  n ~ dbin(0.4, 9)  r ~ dbin(0.5, n)",
        {"w": 1 + np.arange(60) % 4, "x": X, "y": 1, "r": 1},
        ["by enumeration"],
        "gibbs",
    ),
    "adaptive rejection, merged rows": Case(
        REGRESSION, {"N": 60, "y": seen(60), "x": np.sign(X)}, ["adaptive rejection"], "gibbs", quick=200
    ),
    "adaptive rejection between bounds": Case(
        "for (i in 1:3) { y[i] ~ dbern(ilogit(a * i)) }  a ~ dnorm(0, 1) T(-0.5, 2)",
        {"y": seen(3)},
        ["adaptive rejection"],
        "a=ars",
    ),
    "Metropolis": Case(
        SCALES, {"y": seen(10)}, ["Metropolis, log-normal", "Metropolis, normal", "u: Metropolis"], "gibbs", quick=200
    ),
    "Metropolis between bounds": Case(
        "for (j in 1:10) { p[j] ~ dbeta(a, 2)  y[j] ~ dlogis(3 * p[j], 3) }  a ~ dunif(0.7, 4)",
        {"y": seen(10)},
        ["p: Metropolis"],
        "gibbs",
    ),
    "slice, with censoring": Case(
        SURVIVAL, SURVIVAL_DATA, ["by slice:", "slice, on the log scale"], "gibbs", quick=200
    ),
    "slice, with truncated observations": Case(TRUNCATED, {"y": seen(5), "n": seen(5)}, ["by slice"], "gibbs"),
    "counts truncated at zero": Case(
        "for (i in 1:4) { n[i] ~ dpois(m) T(1, )  k[i] ~ dnegbin(p, 2) T(1, ) }  m ~ dgamma(3, 2)  p ~ dbeta(4, 4)",
        {"n": seen(4, missing=[0]), "k": seen(4)},
        ["by slice"],
        "gibbs",
    ),
    "slice of counts": Case(
        "for (i in 1:3) { N[i] ~ dpois(rate)  y[i] ~ dbin(p, N[i]) }  rate ~ dgamma(8, 0.2)  p ~ dbeta(8, 8)",
        {"y": seen(3)},
        ["3 by slice"],
        "gibbs",
    ),
    "slice of a simplex and a precision matrix": Case(
        """w[1:3] ~ ddirch(c(1, 2, 3))  for (k in 1:3) { y[k] ~ dnorm(w[k], 20) }
           P[1:2, 1:2] ~ dwish(R[,], 4)  z ~ dnorm(P[1, 2], P[1, 1])""",
        {"y": seen(3), "z": 1, "R": [[2, 1], [1, 3]]},
        ["two cells at a time"],
        "gibbs",
    ),
    "observed sums": Case(
        """for (k in 1:3) { n[k] ~ dpois(k * rate) }  total ~ dsum(n[1], n[2], n[3])  rate ~ dgamma(3, 2)
           a ~ dnorm(0, 1)  b ~ dgamma(2, 1)  s ~ dsum(a, b)""",
        {"total": 3, "s": 1},
        ["two cells at a time"],
        "gibbs",
    ),
    "unknown multinomial counts": Case(
        "n[1:3] ~ dmulti(c(1, 2, 3), 9)  for (k in 1:3) { y[k] ~ dpois(n[k] + 0.5) }",
        {"y": seen(3)},
        ["two cells at a time"],
        "gibbs",
    ),
    "intervals and rounding": Case(
        """for (i in 1:4) { t[i] ~ dgamma(2, rate)  k[i] ~ dinterval(t[i], c(1, 2)) }  rate ~ dgamma(4, 3)
           u ~ dnorm(rate, 1)  r ~ dround(u, 0)""",
        {"k": seen(4), "r": 1},
        [SWEEPS],
        "gibbs",
    ),
    "a spatial field, swept": Case(FIELD, MAP, [SWEEPS], "gibbs"),
    "random effects, swept": Case(SCHOOLS, SCHOOLS_DATA, [SWEEPS], "gibbs"),
}

BLOCK_CASES = {
    "gliding on every scale": Case(
        """a ~ dgamma(2, 2)  p ~ dbeta(1.5, 3)  c ~ dnorm(0, 1) T(, 0.5)  u ~ dunif(-2, 1)  w[1:3] ~ ddirch(c(1, 2, 3))
           for (k in 1:3) { y[k] ~ dlogis(c + u * w[k] + p * k, a) }""",
        {"y": seen(3)},
        [GLIDES],
        "a=gradient",
        quick=150,
    ),
    "jumping, merged rows": Case(
        REGRESSION, {"N": 40, "y": seen(40, missing=[3]), "x": np.sign(X[:40]) + 1}, [JUMPS], quick=150
    ),
    "jumping on bounded scales": Case(
        """for (i in 1:12) { y[i] ~ dgamma(shape, rate)  r[i] ~ dbin(pow(p, shape), 3) }
           shape ~ dgamma(4, 2)  rate ~ dlnorm(0, 2)  p ~ dbeta(3, 2)""",
        {"y": seen(12), "r": seen(12)},
        [JUMPS],
    ),
    "links in the tails": Case(
        """for (i in 1:8) { y[i] ~ dbern(p[i])  probit(p[i]) <- a + b * x[i]  r[i] ~ dbin(q[i], 3)
           cloglog(q[i]) <- a - b * x[i] }  a ~ dnorm(0, 0.3)  b ~ dnorm(0, 0.3)""",
        {"y": seen(8), "r": seen(8), "x": X[:8]},
        [GLIDES],
    ),
    "gliding with censoring": Case(SURVIVAL, SURVIVAL_DATA, [GLIDES], "a=gradient"),
    "gliding with truncation": Case(
        """for (i in 1:4) { y[i] ~ dnorm(mu, tau) T(0, )  t[i] ~ dexp(tau) T(0.2, 2) }
           mu ~ dnorm(0, 1)  tau ~ dgamma(4, 4)""",
        {"y": seen(4), "t": seen(4)},
        [GLIDES],
        "mu=gradient",
    ),
    "gliding through a recursion": Case(RECURSION, {"y": seen(6)}, [GLIDES], "a=gradient"),
    "centring": Case(SCHOOLS, SCHOOLS_DATA, ["6 of them non-centred", GLIDES], "m=gradient", quick=150),
    "centring of t effects, through a mean": Case(
        """for (j in 1:6) { c[j] ~ dt(0, tau, 5)  e[j] <- c[j] - mean(c[]) }  e[7] <- 0
           for (j in 1:7) { r[j] ~ dbin(ilogit(a + e[j]), 10) }  a ~ dlogis(0, 1)  tau ~ dgamma(3, 2)""",
        {"r": seen(7, missing=[2])},
        ["6 of them non-centred", GLIDES],
        "a=gradient",
    ),
    "centring of a series": Case(SERIES, {"y": seen(10)}, ["9 of them non-centred", GLIDES], "phi=gradient"),
    "a metric that is not dense": Case(
        """for (j in 1:40) { u[j] ~ dnorm(m, tau)  y[j] ~ dpois(exp(u[j] + b * x[j])) }
           m ~ dnorm(0, 2)  b ~ dnorm(0, 4)  tau ~ dgamma(4, 2)""",
        {"y": seen(40), "x": X[:40]},
        ["40 of them non-centred", GLIDES],
        "m=gradient",
    ),
    "labels summed out": Case(
        MIXTURE, {"y": seen(8, missing=[0])}, ["7 discrete cells summed out", GLIDES], "tau=gradient", quick=150
    ),
    "occupancy summed out, merged rows": Case(
        """for (i in 1:16) { z[i] ~ dbern(psi)  for (j in 1:2) { y[i, j] ~ dbern(z[i] * p) } }
           psi ~ dbeta(2, 2)  p ~ dbeta(2, 2)""",
        {"y": seen(16, 2, missing=[5])},
        ["discrete cells summed out", GLIDES],
    ),
    "capture histories summed out": Case(
        """for (i in 1:8) { z[i, 1] <- 1
             for (t in 2:4) { z[i, t] ~ dbern(phi * z[i, t - 1])  y[i, t] ~ dbern(z[i, t] * ilogit(a + b * t)) } }
           phi ~ dbeta(4, 2)  a ~ dnorm(0, 1)  b ~ dnorm(0, 9)""",
        {"y": seen(8, 4, missing=[6])},
        ["24 discrete cells summed out", GLIDES],
        "a=gradient",
    ),
    "counts summed out, past the summed range": Case(
        """for (i in 1:3) { N[i] ~ dpois(rate)  for (j in 1:2) { y[i, j] ~ dbin(p, N[i]) } }
           rate ~ dgamma(25, 0.6)  p ~ dbeta(10, 20)""",
        {"y": seen(3, 2)},
        ["discrete cells summed out", GLIDES],
    ),
    "carrying a change point": Case(
        """for (i in 1:14) { y[i] ~ dnorm(a + b * step(i - k) * (i - k) / 5, tau)  flat[i] <- 1 }
           k ~ dcat(flat[3:12])  a ~ dnorm(0, 1)  b ~ dnorm(0, 0.5)  tau ~ dgamma(3, 3)""",
        {"y": seen(14)},
        ["carry the coefficients"],
    ),
    "carrying an indicator, far from linear": Case(
        """for (i in 1:12) { y[i] ~ dpois(exp(a + g * (1.5 + b * x[i]))) }
           g ~ dbern(0.4)  a ~ dnorm(0.5, 1)  b ~ dt(0, 4, 8)""",
        {"y": seen(12), "x": np.tanh(X[:12]) + 0.5},
        ["carry the coefficients"],
        quick=100,
    ),
    "carrying an indicator that the sweep cannot move": Case(
        """for (i in 1:12) { y[i] ~ dnorm(a + g * (3 + b * x[i]), 2) }
           g ~ dbern(0.5)  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 4)""",
        {"y": seen(12), "x": X[:12]},
        ["carry the coefficients"],
    ),
    "matrix functions": Case(
        """S[1, 1] <- s[1]  S[2, 2] <- s[2]  S[1, 2] <- rho * sqrt(prod(s))  S[2, 1] <- S[1, 2]
           for (k in 1:2) { s[k] ~ dgamma(4, 4)  b[k] ~ dnorm(0, 1) }  rho ~ dunif(-0.9, 0.9)  m <- A %*% b
           for (i in 1:4) { y[i, ] ~ dmnorm(m, inverse(S)) }""",
        {"y": seen(4, 2, missing=[3]), "A": [[1, 0.2], [0.1, 1]]},
        [GLIDES],
        "rho=gradient",
    ),
    "a spatial field": Case(FIELD, MAP, ["non-centred", GLIDES], "a=gradient"),
}

COMPOSED_CASES = {
    "a hidden Markov chain beside a step function": Case(
        """z[1] ~ dbern(0.5)  for (t in 2:10) { z[t] ~ dbern(ifelse(z[t - 1], stay, 1 - stay)) }
           for (t in 1:10) { y[t] ~ dnorm(gap * z[t] + 0.5 * step(edge), 1) }
           stay ~ dbeta(4, 2)  gap ~ dnorm(2, 2)  edge ~ dnorm(0, 1)""",
        {"y": seen(10, missing=[4])},
        ["discrete cells summed out", GLIDES, "by slice"],
        "gap=gradient",
    ),
    "bounds that move": Case(
        """a ~ dnorm(0, 1)  b ~ dnorm(0, 1) T(a, )  top ~ dgamma(6, 2)  s ~ dunif(0.3, 0.5 + top)
           for (i in 1:4) { y[i] ~ dunif(0, top)  z[i] ~ dnorm(b + c * x[i], pow(s, -2)) }  c ~ dnorm(a, 1)""",
        {"y": seen(4), "z": seen(4), "x": X[:4]},
        [GLIDES],
        "c=gradient",
    ),
    "vector effects beside a Wishart draw": Case(
        """for (j in 1:4) { b[j, 1:2] ~ dmnorm(m[], P[,])  for (t in 1:2) { y[j, t] ~ dbin(ilogit(b[j, t]), 6) } }
           for (k in 1:2) { m[k] ~ dnorm(0, 1) }  P[1:2, 1:2] ~ dwish(R[,], 6)""",
        {"y": seen(4, 2), "R": [[4, 1], [1, 4]]},
        ["conjugate Wishart", GLIDES],
        "m=gradient",
    ),
    "centring, summing, truncation, censoring, missing data and merged rows": Case(
        """for (j in 1:3) { u[j] ~ dnorm(m, tau)  n[j] ~ dpois(exp(u[j])) T(1, 6)
             t[j] ~ dexp(exp(u[j])) C(limit[j], )
             for (i in 1:5) { z[j, i] ~ dbern(psi)  y[j, i] ~ dbin(z[j, i] * ilogit(u[j] + b * x[j]), 2) } }
           x[2] ~ dnorm(m, 1)  m ~ dnorm(0, 2)  b ~ dnorm(0, 1)  tau ~ dgamma(4, 2)  psi ~ dbeta(3, 2) T(0.2, )""",
        {"n": seen(3), "t": [1, NA, 1], "limit": [0, 1, 0], "y": seen(3, 5, missing=[7]), "x": [-1, NA, 1]},
        ["non-centred", "discrete cells summed out", GLIDES],
        "m=gradient",
        quick=100,
    ),
    "leaps between modes": Case(
        """y ~ dnorm(a * a, 4)  a ~ dt(1, 0.1, 30)  z ~ dnorm(pow(log(s), 2), 4)  s ~ dlnorm(0.5, 0.3)""",
        {"y": 1, "z": 1},
        ["several modes were met"],
    ),
    "random effects, left to choose": Case(SCHOOLS, SCHOOLS_DATA, ["non-centred"]),
    "a mixture, left to choose": Case(MIXTURE, {"y": seen(8)}, ["summed out"]),
    "survival, left to choose": Case(SURVIVAL, SURVIVAL_DATA, ["[block]"]),
}

CASES = SWEEP_CASES | BLOCK_CASES | COMPOSED_CASES


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session")
def long_simulations():
    """How many simulations each case gets in the long run, or 0 among the default tests."""
    return LONG_SIMULATIONS


@pytest.fixture
def scratch_runtime(tmp_path, monkeypatch):
    """A copy of the runtime to edit, which `scratch_build` then links."""
    runtime = shutil.copytree(RUNTIME, tmp_path / "runtime")
    monkeypatch.setattr(builder, "runtime_objects", partial(builder.runtime_objects, root=runtime))
    return runtime


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        chosen = {name: case for name, case in CASES.items() if case.quick or LONG_SIMULATIONS}
        metafunc.parametrize("case", chosen.values(), ids=chosen)
