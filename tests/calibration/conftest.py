"""A small model for each update and rewrite. Data are few and priors proper, so that a wrong term shows."""

import os
from typing import NamedTuple

import numpy as np
import pytest

import bugs2c
from tests.calibration.isolation import distance_from_the_sweep
from tests.facts import ran
from tests.scratch import scratch_library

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
    shows: list[str]  # facts that must hold in a good share of the fits
    updates: str | None = None
    quick: int = 0  # simulations among the default tests

    def least_share(self, found):
        """Of the fits in which each intended update ran."""
        facts = [ran(report.moves, report.plan) for report in found.reports]
        return min(sum(fact in each for each in facts) for fact in self.shows) / found.simulations

    def scratch_build(self):
        return bugs2c.load(scratch_library(f"model {{ {self.code} }}"))

    def distance_of_hmc(self, model=None, draws=40_000):
        return distance_from_the_sweep(model or bugs2c.compile(code=f"model {{ {self.code} }}"), self, draws)

    def calibrate(self, simulations, model=None):
        model = model or bugs2c.compile(code=f"model {{ {self.code} }}")
        burnin = 200 if self.updates and "gibbs" in self.updates else None
        options = {"from_prior": True, "burnin": burnin, "updates": self.updates, "threads": 1}
        return bugs2c.calibrate(model, self.data, simulations, seed=1, **options)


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
        ["a conjugate", "tau conjugate", "y forward"],
        "gibbs",
        quick=300,
    ),
    "conjugate beta and gamma, merged rows": Case(
        """for (i in 1:12) { y[i] ~ dbern(p)  n[i] ~ dpois(2 * rate[g[i]]) }  k ~ dnegbin(p, 2)  p ~ dbeta(2, 2)
           for (j in 1:3) { rate[j] ~ dgamma(1, beta) }  beta ~ dgamma(5, 2)""",
        {"y": seen(12), "n": seen(12), "k": 1, "g": np.arange(12) % 3 + 1},
        ["p conjugate", "3 rate conjugate"],
        "gibbs",
    ),
    "conjugate in a power of the cell": Case(
        """for (i in 1:3) { y[i] ~ dnorm(0, pow(s, -2))  t[i] ~ dexp(1 / m)  z[i] ~ dnorm(0, r * r) }
           s ~ dunif(0.2, 3)  m ~ dpar(3, 1)  r ~ dweib(2, 1)""",
        {"y": seen(3), "t": seen(3), "z": seen(3)},
        ["s conjugate", "m conjugate"],
        "gibbs",
    ),
    "conjugate under truncated priors": Case(
        """for (i in 1:3) { y[i] ~ dnorm(mu, tau) }  r ~ dbin(p, 6)
           mu ~ dnorm(0, 1) T(0.5, 2)  tau ~ dgamma(2, 2) T(0.7, )  p ~ dbeta(2, 2) T(, 0.6)""",
        {"y": seen(3), "r": 1},
        ["mu conjugate", "tau conjugate", "p conjugate"],
        "gibbs",
    ),
    "conjugate with censored cells": Case(
        """for (i in 1:5) { y[i] ~ dnorm(mu, tau) I(low[i], high[i]) }  mu ~ dnorm(0, 1)  tau ~ dgamma(3, 3)""",
        {"y": seen(5, missing=[0, 1, 2]), "low": [1, -99, 0, -99, -99], "high": [99, 0, 0.5, 99, 99]},
        ["3 y conjugate", "tau conjugate"],
        "gibbs",
    ),
    "slice on sufficient statistics": Case(
        "for (i in 1:3) { y[i] ~ dnorm(0, pow(s, -2))  z[i] ~ dnorm(m, 1) }  s ~ dexp(1)  m ~ dgamma(2, 2)",
        {"y": seen(3), "z": seen(3)},
        ["s conjugate", "m conjugate"],
        "gibbs",
    ),
    "quadratic through stored nodes": Case(
        RECURSION, {"y": seen(6)}, ["b conjugate quadratic", "r slice"], "gibbs", quick=300
    ),
    "a chain in two colours": Case(
        """h[1] ~ dnorm(0, 1)  for (t in 2:12) { h[t] ~ dnorm(h[t - 1], 4) }
           for (t in 1:12) { y[t] ~ dnorm(h[t], 1) }  rough <- inprod(h[2:12] - h[1:11], h[2:12] - h[1:11])""",
        {"y": seen(12, missing=[3])},
        ["11 h conjugate"],
        "gibbs",
    ),
    "observed series with gaps": Case(
        "for (t in 2:8) { y[t] ~ dnorm(r * y[t - 1], tau) }  r ~ dnorm(0.5, 9)  tau ~ dgamma(3, 3)",
        {"y": seen(8, missing=[2, 3, 5])},
        ["3 y conjugate"],
        "gibbs",
    ),
    "multivariate normal and Wishart, partly observed": Case(
        """for (i in 1:4) { y[i, 1:3] ~ dmnorm(mu[], P[,]) }
           mu[1:3] ~ dmnorm(m[], R[,])  P[1:3, 1:3] ~ dwish(R[,], 6)""",
        {"y": seen(4, 3, missing=[1, 9, 10]), "m": [0, 1, 2], "R": [[2, 1, 0], [1, 2, 0.5], [0, 0.5, 3]]},
        ["mu conjugate vector", "P conjugate matrix"],
        "gibbs",
        quick=200,
    ),
    "Dirichlet and enumeration": Case(
        MIXTURE + "  c[1:3] ~ dmulti(w[], 4)",
        {"y": seen(8), "c": [2, 1, 1]},
        ["w conjugate simplex", "8 z enumeration"],
        "gibbs",
        quick=200,
    ),
    "enumeration of many categories": Case(
        "k ~ dcat(w[])  y ~ dnorm(x[k], 2)  n ~ dbin(0.4, 9)  r ~ dbin(0.5, n)",
        {"w": 1 + np.arange(60) % 4, "x": X, "y": 1, "r": 1},
        ["k enumeration", "n enumeration"],
        "gibbs",
    ),
    "adaptive rejection, merged rows": Case(
        REGRESSION, {"N": 60, "y": seen(60), "x": np.sign(X)}, ["a ars"], "gibbs", quick=200
    ),
    "adaptive rejection between bounds": Case(
        "for (i in 1:3) { y[i] ~ dbern(ilogit(a * i)) }  a ~ dnorm(0, 1) T(-0.5, 2)",
        {"y": seen(3)},
        ["a ars"],
        "gibbs;a=ars",
    ),
    "Metropolis": Case(SCALES, {"y": seen(10)}, ["s metropolis log", "u metropolis"], "gibbs", quick=200),
    "Metropolis between bounds": Case(
        "for (j in 1:10) { p[j] ~ dbeta(a, 2)  y[j] ~ dlogis(3 * p[j], 3) }  a ~ dunif(0.7, 4)",
        {"y": seen(10)},
        ["p metropolis"],
        "gibbs",
    ),
    "slice, with censoring": Case(SURVIVAL, SURVIVAL_DATA, ["a slice", "v slice log"], "gibbs", quick=200),
    "slice, with truncated observations": Case(TRUNCATED, {"y": seen(5), "n": seen(5)}, ["mu slice"], "gibbs"),
    "counts truncated at zero": Case(
        "for (i in 1:4) { n[i] ~ dpois(m) T(1, )  k[i] ~ dnegbin(p, 2) T(1, ) }  m ~ dgamma(3, 2)  p ~ dbeta(4, 4)",
        {"n": seen(4, missing=[0]), "k": seen(4)},
        ["m slice", "p slice"],
        "gibbs",
    ),
    "slice of counts": Case(
        "for (i in 1:3) { N[i] ~ dpois(rate)  y[i] ~ dbin(p, N[i]) }  rate ~ dgamma(8, 0.2)  p ~ dbeta(8, 8)",
        {"y": seen(3)},
        ["3 N slice"],
        "gibbs",
    ),
    "slice of a simplex and a precision matrix": Case(
        """w[1:3] ~ ddirch(c(1, 2, 3))  for (k in 1:3) { y[k] ~ dnorm(w[k], 20) }
           P[1:2, 1:2] ~ dwish(R[,], 4)  z ~ dnorm(P[1, 2], P[1, 1])""",
        {"y": seen(3), "z": 1, "R": [[2, 1], [1, 3]]},
        ["w slice simplex", "P slice matrix"],
        "gibbs",
    ),
    "observed sums": Case(
        """for (k in 1:3) { n[k] ~ dpois(k * rate) }  total ~ dsum(n[1], n[2], n[3])  rate ~ dgamma(3, 2)
           a ~ dnorm(0, 1)  b ~ dgamma(2, 1)  s ~ dsum(a, b)""",
        {"total": 3, "s": 1},
        ["total slice total", "s slice total"],
        "gibbs",
    ),
    "unknown multinomial counts": Case(
        "n[1:3] ~ dmulti(c(1, 2, 3), 9)  for (k in 1:3) { y[k] ~ dpois(n[k] + 0.5) }",
        {"y": seen(3)},
        ["n slice total"],
        "gibbs",
    ),
    "intervals and rounding": Case(
        """for (i in 1:4) { t[i] ~ dgamma(2, rate)  k[i] ~ dinterval(t[i], c(1, 2)) }  rate ~ dgamma(4, 3)
           u ~ dnorm(rate, 1)  r ~ dround(u, 0)""",
        {"k": seen(4), "r": 1},
        ["sweep"],
        "gibbs",
    ),
    "a spatial field, swept": Case(FIELD, MAP, ["sweep"], "gibbs"),
    "random effects, swept": Case(SCHOOLS, SCHOOLS_DATA, ["sweep"], "gibbs"),
}

TARGET_CASES = {
    "HMC on every scale": Case(
        """a ~ dgamma(2, 2)  p ~ dbeta(1.5, 3)  c ~ dnorm(0, 1) T(, 0.5)  u ~ dunif(-2, 1)  w[1:3] ~ ddirch(c(1, 2, 3))
           for (k in 1:3) { y[k] ~ dlogis(c + u * w[k] + p * k, a) }""",
        {"y": seen(3)},
        ["hmc"],
        "a=gradient",
        quick=150,
    ),
    "independence Metropolis, merged rows": Case(
        REGRESSION, {"N": 40, "y": seen(40, missing=[3]), "x": np.sign(X[:40]) + 1}, ["independence"], quick=150
    ),
    "independence Metropolis on bounded scales": Case(
        """for (i in 1:12) { y[i] ~ dgamma(shape, rate)  r[i] ~ dbin(pow(p, shape), 3) }
           shape ~ dgamma(4, 2)  rate ~ dlnorm(0, 2)  p ~ dbeta(3, 2)""",
        {"y": seen(12), "r": seen(12)},
        ["independence"],
    ),
    "links in the tails": Case(
        """for (i in 1:8) { y[i] ~ dbern(p[i])  probit(p[i]) <- a + b * x[i]  r[i] ~ dbin(q[i], 3)
           cloglog(q[i]) <- a - b * x[i] }  a ~ dnorm(0, 0.3)  b ~ dnorm(0, 0.3)""",
        {"y": seen(8), "r": seen(8), "x": X[:8]},
        ["hmc"],
    ),
    "HMC with censoring": Case(SURVIVAL, SURVIVAL_DATA, ["hmc"], "a=gradient"),
    "HMC with truncation": Case(
        """for (i in 1:4) { y[i] ~ dnorm(mu, tau) T(0, )  t[i] ~ dexp(tau) T(0.2, 2) }
           mu ~ dnorm(0, 1)  tau ~ dgamma(4, 4)""",
        {"y": seen(4), "t": seen(4)},
        ["hmc"],
        "mu=gradient",
    ),
    "HMC through a recursion": Case(RECURSION, {"y": seen(6)}, ["hmc"], "a=gradient"),
    "non-centring": Case(SCHOOLS, SCHOOLS_DATA, ["hmc 6 non-centred"], "m=gradient", quick=150),
    "non-centring of t effects, through a mean": Case(
        """for (j in 1:6) { c[j] ~ dt(0, tau, 5)  e[j] <- c[j] - mean(c[]) }  e[7] <- 0
           for (j in 1:7) { r[j] ~ dbin(ilogit(a + e[j]), 10) }  a ~ dlogis(0, 1)  tau ~ dgamma(3, 2)""",
        {"r": seen(7, missing=[2])},
        ["hmc 6 non-centred"],
        "a=gradient",
    ),
    "non-centring of a series": Case(SERIES, {"y": seen(10)}, ["hmc 9 non-centred"], "phi=gradient"),
    "a metric that is not dense": Case(
        """for (j in 1:40) { u[j] ~ dnorm(m, tau)  y[j] ~ dpois(exp(u[j] + b * x[j])) }
           m ~ dnorm(0, 2)  b ~ dnorm(0, 4)  tau ~ dgamma(4, 2)""",
        {"y": seen(40), "x": X[:40]},
        ["hmc 40 non-centred"],
        "m=gradient",
    ),
    "labels marginalised": Case(
        MIXTURE, {"y": seen(8, missing=[0])}, ["hmc 7 marginalised"], "tau=gradient", quick=150
    ),
    "occupancy marginalised, merged rows": Case(
        """for (i in 1:16) { z[i] ~ dbern(psi)  for (j in 1:2) { y[i, j] ~ dbern(z[i] * p) } }
           psi ~ dbeta(2, 2)  p ~ dbeta(2, 2)""",
        {"y": seen(16, 2, missing=[5])},
        ["hmc marginalised"],
    ),
    "capture histories marginalised": Case(
        """for (i in 1:8) { z[i, 1] <- 1
             for (t in 2:4) { z[i, t] ~ dbern(phi * z[i, t - 1])  y[i, t] ~ dbern(z[i, t] * ilogit(a + b * t)) } }
           phi ~ dbeta(4, 2)  a ~ dnorm(0, 1)  b ~ dnorm(0, 9)""",
        {"y": seen(8, 4, missing=[6])},
        ["hmc 24 marginalised"],
        "a=gradient",
    ),
    "Poisson counts as a series": Case(
        """for (i in 1:3) { N[i] ~ dpois(rate)  for (j in 1:2) { y[i, j] ~ dbin(p, N[i]) } }
           rate ~ dgamma(25, 0.6)  p ~ dbeta(10, 20)""",
        {"y": seen(3, 2)},
        ["hmc marginalised"],
    ),
    "Laplace proposals for a change point": Case(
        """for (i in 1:14) { y[i] ~ dnorm(a + b * step(i - k) * (i - k) / 5, tau)  flat[i] <- 1 }
           k ~ dcat(flat[3:12])  a ~ dnorm(0, 1)  b ~ dnorm(0, 0.5)  tau ~ dgamma(3, 3)""",
        {"y": seen(14)},
        ["laplace"],
    ),
    "Laplace proposals for an indicator, far from linear": Case(
        """for (i in 1:12) { y[i] ~ dpois(exp(a + g * (1.5 + b * x[i]))) }
           g ~ dbern(0.4)  a ~ dnorm(0.5, 1)  b ~ dt(0, 4, 8)""",
        {"y": seen(12), "x": np.tanh(X[:12]) + 0.5},
        ["laplace"],
        quick=100,
    ),
    "Laplace proposals for an indicator that the sweep cannot move": Case(
        """for (i in 1:12) { y[i] ~ dnorm(a + g * (3 + b * x[i]), 2) }
           g ~ dbern(0.5)  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 4)""",
        {"y": seen(12), "x": X[:12]},
        ["laplace"],
    ),
    "swaps of two indicators on near copies": Case(
        """for (i in 1:8) { y[i] ~ dnorm(g[1] * b[1] * x[i] + g[2] * b[2] * (x[i] + 0.005 * i), 4) }
           for (k in 1:2) { g[k] ~ dbern(0.3)  b[k] ~ dnorm(3, 4)  v[k] ~ dnorm(g[k], 1) }""",
        {"y": seen(8), "x": X[:8], "v": seen(2)},
        ["laplace"],
        quick=100,
    ),
    "matrix functions": Case(
        """S[1, 1] <- s[1]  S[2, 2] <- s[2]  S[1, 2] <- rho * sqrt(prod(s))  S[2, 1] <- S[1, 2]
           for (k in 1:2) { s[k] ~ dgamma(4, 4)  b[k] ~ dnorm(0, 1) }  rho ~ dunif(-0.9, 0.9)  m <- A %*% b
           for (i in 1:4) { y[i, ] ~ dmnorm(m, inverse(S)) }""",
        {"y": seen(4, 2, missing=[3]), "A": [[1, 0.2], [0.1, 1]]},
        ["hmc"],
        "rho=gradient",
    ),
    "a spatial field": Case(FIELD, MAP, ["hmc non-centred"], "a=gradient"),
}

COMPOSED_CASES = {
    "a hidden Markov chain beside a step function": Case(
        """z[1] ~ dbern(0.5)  for (t in 2:10) { z[t] ~ dbern(ifelse(z[t - 1], stay, 1 - stay)) }
           for (t in 1:10) { y[t] ~ dnorm(gap * z[t] + 0.5 * step(edge), 1) }
           stay ~ dbeta(4, 2)  gap ~ dnorm(2, 2)  edge ~ dnorm(0, 1)""",
        {"y": seen(10, missing=[4])},
        ["hmc marginalised", "edge slice"],
        "gap=gradient",
    ),
    "bounds that move": Case(
        """a ~ dnorm(0, 1)  b ~ dnorm(0, 1) T(a, )  top ~ dgamma(6, 2)  s ~ dunif(0.3, 0.5 + top)
           for (i in 1:4) { y[i] ~ dunif(0, top)  z[i] ~ dnorm(b + c * x[i], pow(s, -2)) }  c ~ dnorm(a, 1)""",
        {"y": seen(4), "z": seen(4), "x": X[:4]},
        ["hmc"],
        "c=gradient",
    ),
    "Cholesky coordinates, under vector effects": Case(
        """for (j in 1:4) { b[j, 1:2] ~ dmnorm(m[], P[,])  for (t in 1:2) { y[j, t] ~ dbin(ilogit(b[j, t]), 6) } }
           for (k in 1:2) { m[k] ~ dnorm(0, 1) }  P[1:2, 1:2] ~ dwish(R[,], 6)""",
        {"y": seen(4, 2), "R": [[4, 1], [1, 4]]},
        ["hmc 13 coordinates"],
        "m=gradient",
    ),
    "non-centring, marginalising, truncation, censoring, missing data and merged rows": Case(
        """for (j in 1:3) { u[j] ~ dnorm(m, tau)  n[j] ~ dpois(exp(u[j])) T(1, 6)
             t[j] ~ dexp(exp(u[j])) C(limit[j], )
             for (i in 1:5) { z[j, i] ~ dbern(psi)  y[j, i] ~ dbin(z[j, i] * ilogit(u[j] + b * x[j]), 2) } }
           x[2] ~ dnorm(m, 1)  m ~ dnorm(0, 2)  b ~ dnorm(0, 1)  tau ~ dgamma(4, 2)  psi ~ dbeta(3, 2) T(0.2, )""",
        {"n": seen(3), "t": [1, NA, 1], "limit": [0, 1, 0], "y": seen(3, 5, missing=[7]), "x": [-1, NA, 1]},
        ["hmc non-centred", "hmc marginalised"],
        "m=gradient",
        quick=100,
    ),
    "long steps between modes": Case(
        """y ~ dnorm(a * a, 4)  a ~ dt(1, 0.1, 30)  z ~ dnorm(pow(log(s), 2), 4)  s ~ dlnorm(0.5, 0.3)""",
        {"y": 1, "z": 1},
        ["long_step"],
    ),
    "random effects, left to choose": Case(SCHOOLS, SCHOOLS_DATA, ["sweep"]),
    "a mixture, left to choose": Case(MIXTURE, {"y": seen(8)}, ["z marginalised"]),
    "survival, left to choose": Case(SURVIVAL, SURVIVAL_DATA, ["sweep"]),
}

ABUNDANCE = "for (i in 1:3) { N[i] ~ %s  for (j in 1:2) { y[i, j] ~ dbin(p, N[i]) } }  p ~ dbeta(6, 6)  "
MARGINS = """for (i in 1:2) { n[i, 1:3] ~ dmulti(p[i, ], 8)  p[i, 1:3] ~ ddirch(c(i, 2, 3))
                             y[i] ~ dpois(n[i, 1] + 0.5) }  """
ROOTS = "y ~ dnorm(pow(log(a) + b, 2), 25)  z ~ dnorm(log(a) - b, 25)  a ~ dgamma(1.5, 0.5)  b ~ dnorm(0.3, 0.5)  "

CLOSED_FORM_CASES = {
    "negative binomial counts as a series": Case(
        ABUNDANCE % "dnegbin(q, r)" + "q ~ dbeta(4, 40)  r ~ dgamma(6, 2)",
        {"y": seen(3, 2)},
        ["hmc 3 marginalised"],
        "p=gradient",
        quick=100,
    ),
    "binomial counts as a series": Case(
        ABUNDANCE % "dbin(q, 9)" + "q ~ dbeta(3, 2)", {"y": seen(3, 2)}, ["hmc 3 marginalised"], "p=gradient"
    ),
    "large counts as a series": Case(
        ABUNDANCE % "dpois(rate)" + "rate ~ dgamma(16, 0.1)  excess <- (mean(N[]) - rate) / sqrt(rate)",
        {"y": seen(3, 2)},
        ["hmc 3 marginalised"],
        "p=gradient",
    ),
    "counts that straddle the summed range": Case(
        "for (i in 1:3) { N[i] ~ dpois(rate)  y[i] ~ dpois(0.1 * N[i] + a) }  rate ~ dgamma(6, 0.25)  a ~ dgamma(2, 2)",
        {"y": seen(3)},
        ["3 N marginalised", "hmc"],
        "a=gradient",
    ),
    "beta and gamma effects integrated out": Case(
        """for (j in 1:4) { g[j] ~ dgamma(a, c)  k[j] ~ dpois(exp(d * x[j]) * g[j])
                            p[j] ~ dbeta(e, b)  r[j] ~ dbin(p[j], 6) }
           a ~ dgamma(4, 2)  b ~ dgamma(6, 3)  c ~ dgamma(4, 4)  d ~ dnorm(0, 4)  e ~ dgamma(4, 2)""",
        {"k": seen(4), "r": seen(4), "x": X[:4]},
        ["hmc 8 marginalised", "g marginalised integral", "p marginalised integral"],
        "a=gradient",
        quick=100,
    ),
    "gamma precisions integrated out": Case(
        """for (j in 1:5) { w[j] ~ dgamma(nu, nu)  y[j] ~ dnorm(m, w[j] * tau) }
           nu ~ dunif(1, 5)  m ~ dnorm(0, 1)  tau ~ dgamma(3, 3)""",
        {"y": seen(5)},
        ["hmc 5 marginalised"],
        "m=gradient",
    ),
    "a joint draw of a hidden Markov chain": Case(
        """z[1] ~ dcat(Q[1, ])  for (t in 2:12) { z[t] ~ dcat(Q[z[t - 1], ]) }
           for (t in 1:12) { y[t] ~ dnorm(z[t], 0.7) }  changes <- sum(z[2:12] != z[1:11])""",
        {"y": seen(12), "Q": [[0.9, 0.1, 0], [0, 0.95, 0.05], [0.05, 0, 0.95]]},
        ["joint_draw"],
        quick=100,
    ),
    "Cholesky coordinates, with no conjugate draw": Case(
        "P[1:3, 1:3] ~ dwish(R[,], 5)  z ~ dnorm(P[1, 3], P[2, 2])  y[1:3] ~ dmt(m[], P[,], 6)",
        {"y": seen(3), "z": 1, "m": [0, 0, 0], "R": [[4, 1, 0], [1, 4, -2], [0, -2, 5]]},
        ["hmc 6 coordinates"],
        "P=gradient",
        quick=100,
    ),
    "HMC across kinks and steps": Case(
        """for (i in 1:8) { y[i] ~ dnorm(ifelse(x[i] > k, x[i] - k, 0), 4) }
           w ~ dnorm(ifelse(c > 0, c + 1.5, 0), 1)
           k ~ dnorm(0, 2)  c ~ dnorm(0, 1)""",
        {"y": seen(8), "w": 1, "x": X[:8]},
        ["hmc kinks"],
        "k=gradient",
        quick=100,
    ),
}

CROSSING_CASES = {
    "sign flips of a factor, with unequal mass": Case(
        """for (i in 1:5) { f[i] ~ dnorm(0, 1)  for (j in 1:2) { y[i, j] ~ dnorm(l[j] * f[i], 16) } }
           for (j in 1:2) { l[j] ~ dnorm(0.6, 1) }""",
        {"y": seen(5, 2)},
        ["symmetry", "hmc"],
        "l=gradient",
        quick=100,
    ),
    "label swaps, with unequal mass": Case(
        """for (i in 1:10) { z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }  w[1:2] ~ ddirch(c(3, 5))
           for (k in 1:2) { mu[k] ~ dnorm(k, 0.2)  tau[k] ~ dgamma(8, k) }""",
        {"y": seen(10)},
        ["symmetry", "hmc marginalised"],
        "mu=gradient",
    ),
    "label swaps between unequal bounds": Case(
        """for (i in 1:6) { z[i] ~ dcat(c(1, 1))  y[i] ~ dnorm(mu[z[i]] + e[z[i]], 4) }
           for (k in 1:2) { mu[k] ~ dnorm(0, 0.2)  e[k] ~ dnorm(0, 9) I(, 0.6 * k - 0.6) }""",
        {"y": seen(6)},
        ["symmetry"],
        "mu=gradient",
    ),
    "jumps between modes of unequal width": Case(
        ROOTS + "s ~ dunif(0, 1)  v ~ dnorm(s, exp(4 - 1.5 * b))",
        {"y": 1, "z": 1, "v": 1},
        ["mode_jump"],
        quick=100,
    ),
    "jumps between modes, beside a simplex": Case(
        ROOTS + "w[1:3] ~ ddirch(c(2, 2, 2))  u ~ dnorm(3 * w[1] + b, 4)",
        {"y": 1, "z": 1, "u": 1},
        ["mode_jump"],
    ),
    "jumps between modes, beside a matrix": Case(
        ROOTS + "P[1:2, 1:2] ~ dwish(R[,], 4)  v[1:2] ~ dmnorm(m[], P[,])",
        {"y": 1, "z": 1, "m": [0, 0], "v": [1, 1], "R": [[2, 1], [1, 3]]},
        ["mode_jump"],
    ),
    "a table with fixed margins": Case(
        MARGINS + "for (k in 1:3) { total[k] ~ dsum(n[1, k], n[2, k]) }",
        {"y": seen(2), "total": [5, 5, 6]},
        ["lattice"],
        "gibbs",
        quick=100,
    ),
    "a sum of whole vectors": Case(
        MARGINS + "total[1:3] ~ dsum(n[1, ], n[2, ])", {"y": seen(2), "total": [5, 5, 6]}, ["lattice"]
    ),
    "a continuous table with fixed margins": Case(
        """for (i in 1:2) { for (k in 1:3) { x[i, k] ~ dgamma(i + k, rate) }  row[i] ~ dsum(x[i, 1], x[i, 2], x[i, 3]) }
           for (k in 1:2) { column[k] ~ dsum(x[1, k], x[2, k]) }  rate ~ dgamma(4, 4)""",
        {"row": [6, 9], "column": [4, 5]},
        ["lattice"],
        "gibbs",
    ),
}

HERD = """n[1] ~ dpois(m)  for (t in 2:3) { n[t] ~ dbin(0.8, n[t - 1]) }  young ~ dnegbin(0.5, n[3] / 2 + 1)
          for (t in 1:3) { y[t] ~ dnorm(n[t] + young, w) }  lost <- n[1] - n[2]"""
TAILS = "for (i in 1:6) { t[i] ~ %s  k[i] ~ %s }  a ~ dnorm(0, 2)  r ~ dgamma(8, 8)  product <- a * t[1]"

# To name an observed variable insists on HMC where no unknown is continuous.
COORDINATE_CASES = {
    "HMC with retries, in a funnel": Case(
        """for (j in 1:3) { u[j] ~ dnorm(0, exp(-v)) T(-1.0E6, 1.0E6)  y[j] ~ dnorm(u[j], 0.01) }
           v ~ dnorm(0, 1 / 4)""",
        {"y": seen(3)},
        ["hmc"],
        "v=gradient",
    ),
    "non-centred counts, far from 0": Case(
        HERD, {"y": seen(3), "m": 300, "w": 0.01}, ["hmc 4 counts"], "y=gradient", quick=100
    ),
    "non-centred counts, near 0": Case(HERD, {"y": seen(3), "m": 4, "w": 0.3}, ["hmc 4 counts"], "y=gradient"),
    "non-centred counts and their parameters": Case(
        """n[1] ~ dpois(rate)  for (t in 2:4) { n[t] ~ dbin(phi, n[t - 1])  y[t] ~ dbin(p, n[t]) }
           rate ~ dgamma(16, 0.01)  phi ~ dbeta(16, 4)  p ~ dbeta(5, 15)""",
        {"y": seen(4, missing=[0])},
        ["hmc 4 counts"],
        "p=gradient",
    ),
    "normal tails, by dinterval": Case(
        TAILS % ("dnorm(a * x[i], r)", "dinterval(t[i], 0.3)"),
        {"k": seen(6), "x": X[:6]},
        ["hmc 6 marginalised"],
        "a=gradient",
        quick=100,
    ),
    "logistic tails, by a step": Case(
        TAILS % ("dlogis(a, 2 * r)", "dbern(step(x[i] - 2 * t[i]))"),
        {"k": seen(6), "x": X[:6]},
        ["hmc 6 marginalised"],
        "a=gradient",
    ),
    "Weibull tails, and intervals between them": Case(
        TAILS % ("dweib(r, exp(a))", "dinterval(t[i], c(0.5, 1))"), {"k": seen(6)}, ["hmc marginalised"], "a=gradient"
    ),
    "tails on both sides, by I() and C()": Case(
        """for (i in 1:3) { t[i] ~ dexp(r) C(low[i], )  s[i] ~ dweib(2 * r, exp(a)) I(, high[i])
                            u[i] ~ dnorm(a, r) I(, high[i] - 1)  y[i] ~ dnorm(a, r) }
           a ~ dnorm(0, 2)  r ~ dgamma(8, 8)""",
        {"y": seen(3), "low": [0.5, 1, 2], "high": [0.4, 1, 1.5]},
        ["hmc 9 marginalised"],
        "a=gradient",
    ),
    "non-centred vectors of three": Case(
        """for (j in 1:3) { b[j, 1:3] ~ dmnorm(mu[j, ], P[,])
             for (k in 1:3) { mu[j, k] <- m * k + x[j]  y[j, k] ~ dnorm(b[j, k] + b[j, 1], j) } }
           m ~ dnorm(0, 4)  P[1:3, 1:3] ~ dwish(R[,], 6)""",
        {"y": seen(3, 3, missing=[4]), "x": X[:3], "R": 3 * np.eye(3) + 1},
        ["hmc 9 non-centred"],
        "m=gradient",
    ),
    "cells that follow their bounds": Case(
        """a ~ dnorm(0, 1)  b ~ dnorm(0, 1) T(a, )  c ~ dnorm(0, 1) T(, b)  d ~ dunif(c, b + 1)
           for (i in 1:3) { y[i] ~ dnorm(a + b * x[i] + c * d, 1) }  share <- (d - c) / (b + 1 - c)""",
        {"y": seen(3), "x": X[:3]},
        ["hmc kinks"],
        "y=gradient",
        quick=100,
    ),
    "cells that bound one another": Case(
        """for (i in 1:3) { y[i] ~ dnorm(b[i] + m, 1) }  m ~ dnorm(0, 1)
           b[1] ~ dnorm(0, 1) I(, b[2])  b[2] ~ dnorm(0, 1) I(b[1], b[3])  b[3] ~ dnorm(0, 1) I(b[2], )""",
        {"y": seen(3)},
        ["hmc"],
        "m=gradient",
    ),
    "a metric in small groups": Case(
        """for (j in 1:14) { for (k in 1:3) { b[j, k] ~ dnorm(0, 1) }
             y[j] ~ dnorm(m + b[j, 1] + b[j, 2] - b[j, 3], 9)  v[j] ~ dpois(exp(b[j, 1] + b[j, 2])) }
           m ~ dnorm(0, 1)""",
        {"y": seen(14), "v": seen(14)},
        ["hmc 3 grouped"],
        "m=gradient",
    ),
    "a spread that falls below rounding error": Case(
        """for (j in 1:4) { u[j] ~ dnorm(m, 1 / (s * s))  y[j] ~ dnorm(u[j], 4) }
           m ~ dnorm(1, 1)  s ~ dgamma(0.04, 0.5)""",
        {"y": seen(4)},
        ["hmc 4 non-centred"],
        "m=gradient",
    ),
}

SUBJECTS = """for (j in 1:8) { a[j] ~ dnorm(m, 4)  s[j] ~ dunif(0.3, 2)  low[j] ~ dnorm(0, 4) T(, a[j] + 1)
                for (k in 1:3) { y[j, k] ~ dlogis(a[j] * x[k] + low[j], 2 / s[j]) } }  m ~ dnorm(0, 2)"""
PRODUCTS = """for (j in 1:7) { level[j, 1] ~ dunif(1, 5)  s[j] ~ dunif(0.3, 1.5)
                for (t in 2:3) { f[j, t] ~ dnorm(g, 16)  level[j, t] <- level[j, t - 1] * f[j, t] }
                for (t in 1:3) { y[j, t] ~ dnorm(level[j, t], pow(s[j], -2)) } }  g ~ dnorm(1, 25)"""

STRUCTURE_CASES = {
    "groups side by side": Case(SUBJECTS, {"y": seen(8, 3), "x": X[:3]}, ["groupwise"], "a=groups", quick=60),
    "groups of vectors": Case(
        """for (j in 1:8) { b[j, 1:2] ~ dmnorm(m[], P[,])
             for (k in 1:2) { y[j, k] ~ dpois(exp(b[j, 1] + k * b[j, 2])) } }
           for (k in 1:2) { m[k] ~ dnorm(0, 9) }  P[1:2, 1:2] ~ dwish(R[,], 12)""",
        {"y": seen(8, 2), "R": [[2, 0.5], [0.5, 1]]},
        ["groupwise 16 non-centred"],
        "b=groups",
    ),
    "groups placed by their observations": Case(PRODUCTS, {"y": seen(7, 3)}, ["groupwise 21 non-centred"], "f=groups"),
    "a banded field": Case(SERIES, {"y": seen(10)}, ["field"], "h=field", quick=60),
    "a crossed field": Case(
        """for (i in 1:5) { u[i] ~ dnorm(m, tau)  for (j in 1:4) { y[i, j] ~ dnorm(u[i] + v[j], pow(s, -2)) } }
           for (j in 1:4) { v[j] ~ dt(0, w, 6) }  m ~ dnorm(0, 1)  tau ~ dgamma(3, 2)
           w ~ dgamma(3, 2)  s ~ dunif(0.5, 2)""",
        {"y": seen(5, 4, missing=[3, 9])},
        ["field"],
        "u=field",
    ),
    "crossed effects, with their ridges": Case(
        """for (i in 1:36) { u[i] ~ dnorm(0, tau)  v[i] ~ dgamma(4, 4)
             for (k in 1:2) { y[i, k] ~ dlogis(m + u[i] + log(v[other[i, k]]), 3) } }
           m ~ dnorm(0, 1)  tau ~ dgamma(4, 2)""",
        {"y": seen(36, 2), "other": (np.arange(36)[:, None] + [0, 7]) % 36 + 1},
        ["hmc 74 coordinates"],
        "m=gradient",
    ),
    "a count that is the sum of two": Case(
        """for (i in 1:2) { n[i, 1] ~ dbin(0.6, 7)  for (t in 1:3) { y[i, t] ~ dbin(p, n[i, t]) }
             for (t in 2:3) { old[i, t] ~ dbin(phi, n[i, t - 1])  new[i, t] ~ dbin(g / (1 + n[i, t - 1] / 9), 6)
                              n[i, t] <- old[i, t] + new[i, t] } }
           p ~ dbeta(2, 2)  phi ~ dbeta(2, 1.5)  g ~ dbeta(2, 2)""",
        {"y": seen(2, 3)},
        ["hmc 10 marginalised"],
        "p=gradient",
    ),
    "labels with their vectors integrated out": Case(
        """for (k in 1:2) { use[k, 1:3] ~ ddirch(c(0.7, k, 2)) }  w[1:2] ~ ddirch(c(1, 3))
           for (i in 1:6) { z[i] ~ dcat(w[])  for (r in 1:3) { y[i, r] ~ dcat(use[z[i], ]) } }""",
        {"y": seen(6, 3, missing=[4])},
        ["collapsed"],
        "w=collapsed",
        quick=60,
    ),
}

CASES = SWEEP_CASES | TARGET_CASES | COMPOSED_CASES | CLOSED_FORM_CASES | CROSSING_CASES | COORDINATE_CASES
CASES |= STRUCTURE_CASES
JUDGED_ALONE = {"hmc", "groupwise", "field", "collapsed"}

# The sweep mixes too slowly in these to judge HMC by, or HMC alone is not meant to reach all of the posterior.
NO_JUDGE = {
    "non-centred counts and their parameters",
    "a spread that falls below rounding error",
    "counts that straddle the summed range",
}


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session")
def long_simulations():
    """How many simulations each case gets in the long run, or 0 among the default tests."""
    return LONG_SIMULATIONS


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        chosen = {name: case for name, case in CASES.items() if case.quick or LONG_SIMULATIONS}
        metafunc.parametrize("case", chosen.values(), ids=chosen)
    if "hmc_case" in metafunc.fixturenames:
        newer = CLOSED_FORM_CASES | COORDINATE_CASES | STRUCTURE_CASES
        chosen = {
            name: case
            for name, case in (CASES if LONG_SIMULATIONS else newer).items()
            if case.updates
            and case.shows[0].split()[0] in JUDGED_ALONE
            and "gibbs" not in case.updates
            and name not in NO_JUDGE
        }
        metafunc.parametrize("hmc_case", chosen.values(), ids=chosen)
