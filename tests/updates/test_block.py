"""Each rewrite and block move against the plain sweep, and each gradient against finite differences."""

import ctypes
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import bugs2c
from bugs2c.compiler import translate
from bugs2c.data import document_from_text
from bugs2c.native.builder import Stored, build_library
from bugs2c.native.handles import Chain
from bugs2c.native.toolchain import find_toolchain

rng = np.random.default_rng(7)
X = rng.normal(size=40)


class Case(NamedTuple):
    code: str
    data: dict
    nodes: list[str]
    explained: str = "block"
    reported: str = ""  # left to choose, burn-in settles on this; otherwise the first node insists on the gradient


CASES = {
    "correlated coefficients": Case(
        "for (i in 1:40) { y[i] ~ dbern(p[i])  probit(p[i]) <- a + b * x[i] }  a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)",
        {"x": X + 1.5, "y": X + rng.normal(size=40) > 0},
        ["a", "b"],
        reported="independence",
    ),
    "random effects, some missing": Case(
        """for (i in 1:40) { y[i] ~ dpois(exp(u[g[i]] + b * x[i])) }  for (j in 1:8) { u[j] ~ dnorm(m, pow(s, -2)) }
           m ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)  s ~ dunif(0, 3)""",
        {"x": X, "g": np.arange(40) % 8 + 1, "y": np.where(X > 1.2, np.nan, rng.poisson(1 + np.arange(40) % 8 / 2))},
        ["m", "b", "s", "u[3]"],
        "8 of them non-centred",
    ),
    "heavy-tailed effects through stored nodes": Case(
        """for (j in 1:10) { c[j] ~ dt(0, tau, 5)  e[j] <- c[j] - mean(c[]) }  e[11] <- 0
           for (j in 1:11) { r[j] ~ dbin(ilogit(a + e[j]), 20) }  a ~ dlogis(0, 1)  tau ~ dgamma(3, 2)""",
        {"r": rng.binomial(20, rng.uniform(0.2, 0.7, 11))},
        ["a", "tau", "e[2]"],
        "10 of them non-centred",
    ),
    "gamma, beta and log-normal effects": Case(
        """for (j in 1:12) { g[j] ~ dgamma(a, a)  k[j] ~ dpois(3 * g[j])  e[j] ~ dlnorm(m, 4)  y[j] ~ dexp(e[j])
                             p[j] ~ dbeta(a, b) T(, 0.9)  r[j] ~ dbin(p[j], 6) }
           a ~ dgamma(4, 1)  b ~ dgamma(4, 1)  m ~ dnorm(0, 1)""",
        {"k": np.arange(12) % 7, "y": abs(X[:12]), "r": np.arange(12) % 6},
        ["a", "b", "m", "g[1]", "p[6]", "e[2]"],
        "36 of them non-centred",
    ),
    "occupancy written year by year": Case(
        """for (i in 1:20) { z[i, 1] ~ dbern(psi)  seen[i, 1] <- z[i, 1] * p  y[i, 1] ~ dbin(seen[i, 1], 2)
             for (t in 2:3) { z[i, t] ~ dbern(ifelse(z[i, t - 1], phi, 0.2))
                              seen[i, t] <- z[i, t] * p  y[i, t] ~ dbin(seen[i, t], 2) } }
           psi ~ dbeta(2, 2)  phi ~ dbeta(2, 2)  p ~ dbeta(4, 4)""",
        {"y": np.arange(60).reshape(20, 3) % 7 // 3},
        ["psi", "phi", "p"],
        "60 discrete cells summed out",
    ),
    "autoregression": Case(
        """h[1] ~ dnorm(0, 1)  for (t in 2:40) { h[t] ~ dnorm(phi * h[t - 1], tau) }
           for (t in 1:40) { y[t] ~ dnorm(0, exp(-h[t])) }  phi ~ dbeta(6, 3)  tau ~ dgamma(6, 2)""",
        {"y": X * np.exp(np.sin(np.arange(40) / 5))},
        ["phi", "tau", "h[20]"],
        "39 of them non-centred",
    ),
    "mixture labels": Case(
        """for (i in 1:40) { z[i] ~ dcat(w[])  y[i] ~ dnorm(mu[z[i]], tau) }  w[1:3] ~ ddirch(c(2, 2, 2))
           for (k in 1:3) { mu[k] ~ dnorm(3 * k, 2) }  tau ~ dgamma(4, 4)  second <- sum(z[] == 2)""",
        {"y": X + 3 * rng.integers(1, 4, 40)},
        ["mu[2]", "tau", "w[1]", "second"],
        "40 discrete cells summed out",
    ),
    "capture histories": Case(
        """for (i in 1:30) { z[i, 1] <- 1
             for (t in 2:5) { z[i, t] ~ dbern(phi * z[i, t - 1])  y[i, t] ~ dbern(z[i, t] * ilogit(a + b * w[t])) } }
           phi ~ dunif(0, 1)  a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  alive <- sum(z[, 4])""",
        {"y": np.cumprod(rng.random((30, 5)) < 0.8, axis=1) * (rng.random((30, 5)) < 0.6), "w": X[:5]},
        ["phi", "a", "b", "alive"],
        "120 discrete cells summed out",
    ),
    "hidden Markov chain beside a cell outside the block": Case(
        """z[1] ~ dbern(0.5)  for (t in 2:40) { z[t] ~ dbern(ifelse(z[t - 1], stay, 1 - stay)) }
           for (t in 1:40) { y[t] ~ dnorm(gap * z[t] + 0.5 * step(edge), 1) }
           stay ~ dbeta(4, 2)  gap ~ dnorm(2, 2)  edge ~ dnorm(0, 1)""",
        {"y": X + 2 * (np.arange(40) // 8 % 2)},
        ["stay", "gap", "edge", "z[9]"],
        "39 discrete cells summed out",
    ),
    "abundances that can pass the summed range": Case(
        """for (i in 1:4) { N[i] ~ dpois(lambda)  for (j in 1:3) { y[i, j] ~ dbin(p, N[i]) } }
           lambda ~ dgamma(100, 2)  p ~ dbeta(20, 30)""",
        {"y": rng.binomial(50, 0.4, (4, 3))},
        ["lambda", "p", "N[1]"],
        "4 discrete cells summed out",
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
        reported="carry the coefficients",
    ),
    "spatial field": Case(
        """s[1:6] ~ car.normal(adj[], w[], num[], tau)  tau ~ dgamma(3, 2)  a ~ dflat()
           for (i in 1:6) { y[i] ~ dpois(exp(a + s[i])) }""",
        {"adj": [2, 1, 3, 4, 2, 4, 2, 3, 5, 4], "w": [1] * 10, "num": [1, 3, 2, 3, 1, 0], "y": [2, 5, 9, 4, 0, 3]},
        ["tau", "a", "s[3]"],
        "non-centred",
    ),
}


@cache
def probed(name):
    """The case's model with the probe in its library, and the probe."""
    code = translate(document_from_text(f"model {{ {CASES[name].code} }}").program, None, {})
    code += Path(__file__).with_name("probe.c").read_text()
    built = build_library("probed", code, find_toolchain(), Stored(f"model {{ {CASES[name].code} }}"))
    probe = ctypes.CDLL(str(built.library)).gradient_error
    probe.argtypes, probe.restype = [ctypes.c_void_p], ctypes.c_double
    return bugs2c.load(built.library), probe


def insisting(case):
    return case.nodes[0].partition("[")[0] + "=gradient"


@pytest.mark.parametrize("name", CASES)
def test_the_block_agrees_with_the_sweep(name, assert_same_posterior):
    case, (model, _) = CASES[name], probed(name)
    assert case.explained in model.explain(case.data)
    fit = model.sample(
        case.data, monitor=case.nodes, draws=10_000, seed=1, updates=None if case.reported else insisting(case)
    )
    assert (case.reported or "gradient moves") in fit.record.reports[0]
    plain = model.sample(case.data, monitor=case.nodes, draws=10_000, thin=4, seed=2, updates="gibbs")
    assert "block" not in plain.record.reports[0]
    assert_same_posterior(fit, plain, case.nodes)


@pytest.mark.parametrize("name", CASES)
def test_the_gradient_matches_differences(name):
    case, (model, probe) = CASES[name], probed(name)
    bound = model.prepare(case.data, [], updates=insisting(case)).model
    errors = []
    for seed in range(3):
        chain = Chain(bound, {}, seed, 0)
        chain.adapt(None)
        errors.append(probe(int(model.library.ffi.cast("uintptr_t", chain.handle))))
    assert np.nanmax(errors) < 1e-4  # NaN: the chain was where the block does not apply
