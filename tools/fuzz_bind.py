#!/usr/bin/env python3
"""Give the C interface wrong shapes and values. Every outcome must be a result or a BugsError.

Usage: sanitized.py python fuzz_bind.py SECONDS [FIRST_TRIAL]
A trial's number fixes all that it does. build/fuzz/bind-last.txt describes the last one begun.
"""

import faulthandler
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

import bugs2c
from bugs2c.data import Array
from bugs2c.native.handles import BoundModel, Chain, Monitor

LAST = Path(__file__).resolve().parents[1] / "build" / "fuzz" / "bind-last.txt"
NA = np.nan
# Nothing between 70 and 2^31, since a size there is legal and only slow.
VALUES = [NA, np.inf, -np.inf, 0, -0.0, 1, 2, 3, -1, 0.5, 1.5, 7, 33, 64, 70, 1e-320, 1e308, -1e308, 2**31 - 1]
VALUES += [2**31, -(2**31), 2**32 + 1, 2**53, 2**63, 1e19]
MODELS = [
    (
        """for (i in 1:N) { for (j in start[i]:end[i]) { y[j] ~ dbin(ilogit(u[g[j]] + inprod(x[j, ], b[])), n[j]) } }
           for (k in 1:K) { u[k] ~ dnorm(m, tau) }  b[1:P] ~ dmnorm(b0[], R[,])
           m ~ dunif(low, high)  tau ~ dgamma(s, 1)""",
        {"N": 2, "start": [1, 3], "end": [2, 4], "y": [1, 0, NA, 2], "g": [1, 2, 2, 1], "x": np.eye(4, 2), "K": 2}
        | {"n": [2, 3, 2, 2], "P": 2, "b0": [0, 0], "R": np.eye(2), "low": -1, "high": 1, "s": 2},
    ),
    (
        """for (i in 1:N) { z[i] ~ dcat(w[1:K])  M[i] ~ dpois(rate[z[i]])  y[i] ~ dbin(p, M[i])
             t[i] ~ dweib(v, rate[z[i]]) C(limit[i], ) }  w[1:K] ~ ddirch(a[])  c[1:K] ~ dmulti(w[], n)
           for (k in 1:K) { rate[k] ~ dgamma(2, 1) T(least, ) }  top <- ranked(rate[], r)  d ~ dsum(M[1], M[2])""",
        {"N": 3, "K": 2, "y": [1, 0, 2], "p": 0.5, "t": [1, NA, 2], "v": 1, "limit": [0, 1, 0], "a": [1, 1]}
        | {"c": [1, 2], "n": 3, "least": 0.1, "r": 1, "d": 3},
    ),
    (
        """s[1:N] ~ car.normal(adj[], w[], num[], tau)  tau ~ dgamma(2, 2)  P[1:D, 1:D] ~ dwish(R[,], df)
           for (i in 1:N) { y[i] ~ dpois(exp(s[i]) * interp.lin(e[i], at[], f[]))  v[i, ] ~ dmnorm(A %*% m, P) }
           h[1] ~ dbern(0.5)  for (t in 2:T) { h[t] ~ dbern(q[h[t - lag] + 1])  o[t] ~ dnorm(h[t], tau) }""",
        {"N": 3, "adj": [2, 1, 3, 2], "w": [1] * 4, "num": [1, 2, 1], "D": 2, "R": np.eye(2), "df": 3, "y": [1, 2, 0]}
        | {"e": [1, 2, 3], "at": [0, 4], "f": [1, 2], "v": [[1, NA], [0, 1], [2, 2]], "A": np.eye(2), "m": [0, 1]}
        | {"T": 3, "lag": 1, "q": [0.2, 0.7], "o": [NA, 1, 0]},
    ),
]


def spoiled(values, rng):
    values = np.array(values, float)
    match rng.integers(8):
        case 0:
            return np.resize(values, rng.integers(0, 5, rng.integers(0, 4)))
        case 1:
            return values.reshape(values.shape + (1,) * rng.integers(1, 12))
        case 2:
            return np.resize(values, np.maximum(np.add(values.shape, rng.integers(-1, 2, values.ndim)), 0).astype(int))
        case 3:
            return np.full(values.shape, rng.choice(VALUES), float)
    if values.size:
        values.flat[rng.integers(values.size)] = rng.choice(VALUES)
    return values


def trial(number, models):
    """Returns how far it got."""
    rng = np.random.default_rng(number)
    (model, names), (_, right) = models[number % len(models)], MODELS[number % len(models)]
    data, inits, changes = dict(right), {}, {}
    for name in rng.choice(names, rng.integers(1, 4)).tolist():
        target = data if name in right or rng.random() < 0.4 else inits
        changes[name, target is data] = target[name] = spoiled(target.get(name, np.ones(rng.integers(1, 4))), rng)
        if rng.random() < 0.03:
            del target[name]
    request = rng.choice(["{}", "{}", "{}[2]", "{}[0:1,]", "{}[,", "{}[99999999999999999999]", "replicate({})"])
    monitors = ["deviance", request.format(rng.choice(names))]
    LAST.write_text(f"trial {number}, monitors {monitors}, changes by name and whether in the data:\n{changes}\n")
    stage = "refused at bind"
    try:
        data, inits = ({name: Array(np.array(v, float)) for name, v in each.items()} for each in (data, inits))
        bound = BoundModel(model.library, data, rng.choice([None, "gibbs"]), 1)
        stage = "refused at the start"
        chain = Chain(bound, inits, number, 0)
        chain.adapt(420 if rng.random() < 0.1 else 5)
        chain = Chain.restore(bound, chain.save())
        stage = "refused as a monitor"
        monitor = Monitor(bound, monitors)
        chain.draw(monitor, np.empty((3, len(monitor.cells))), 1)
        chain.diagnostics()
    except bugs2c.BugsError as error:
        assert "error: " in str(error), error
        return stage
    return "sampled"


def main(seconds, first=0):
    LAST.parent.mkdir(parents=True, exist_ok=True)
    compiled = [bugs2c.compile(code=f"model {{ {code} }}", data=data) for code, data in MODELS]
    for model in compiled:
        model.check()
    models = [(model, [variable.name for variable in model.variables()]) for model in compiled]
    outcomes, end = Counter(), time.monotonic() + seconds
    while time.monotonic() < end:
        faulthandler.dump_traceback_later(60, exit=True)  # a hang
        outcomes[trial(first + outcomes.total(), models)] += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{outcomes.total():,} trials: {dict(outcomes)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
