"""Simulated data for near neighbours of the speed suite: each is one step from a case that the planner knows."""

from types import SimpleNamespace as Problem

import numpy as np
from scipy.special import expit


def problem(data, monitor, **inits):
    """The initial values are for the peers alone."""
    return Problem(data=data, monitor=monitor.split(), inits=inits)


def wide(rng, n):
    columns = 36
    x = 0.5 * rng.normal(size=(n, 1)) + rng.normal(size=(n, columns))
    y = rng.binomial(1, expit(x @ rng.normal(0, 0.2, columns)))
    return problem({"N": n, "K": columns, "X": x, "y": y}, "b")


def heavy(rng, n):
    x = rng.normal(size=n)
    return problem({"N": n, "x": x, "y": rng.poisson(np.exp(1 + 0.4 * x + 0.4 * rng.standard_t(4, n)))}, "a b s")


def pumps(rng, n):
    x = rng.normal(size=n)
    return problem({"N": n, "x": x, "y": rng.poisson(rng.gamma(2, 0.5, n) * np.exp(0.5 + 0.4 * x))}, "a b shape")


def crowded(rng, n):
    x = rng.normal(size=n)
    y = rng.binomial(rng.poisson(np.exp(5 + 0.3 * x))[:, None], 0.6, (n, 3))
    return problem({"N": n, "x": x, "y": y}, "a b p", total=2 * y.max(axis=1))


def regimes(rng, n):
    z = np.cumsum(rng.choice(3, n, p=[0.8, 0.1, 0.1])) % 3
    return problem({"N": n, "y": rng.normal(2 * z + 2, 0.7), "even": np.ones(3)}, "mu tau move")


def broken(rng, n):
    x = rng.uniform(size=n)
    return problem({"N": n, "x": x, "y": rng.normal(x - 3 * np.maximum(x - 0.6, 0), 0.15)}, "a b c knot tau")


def smooth(rng, n):
    return problem({"N": n, "y": rng.poisson(np.exp(2 + np.sin(6 * np.arange(n) / n)))}, "tau f")


def latent(rng, n):
    x = rng.normal(size=n)
    y = 1 * (rng.normal(-1.5 + x) > 0)
    return problem({"N": n, "x": x, "y": y}, "a b", z=y - 0.5)


SIZES = {wide: 600, heavy: 150, pumps: 200, crowded: 50, regimes: 300, broken: 150, smooth: 50, latent: 400}
PROBLEMS = {simulate.__name__: (simulate, size) for simulate, size in SIZES.items()}
