"""Simulated data for each model under models/, at any size."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit


class Problem(NamedTuple):
    data: dict[str, Any]
    monitor: list[str]
    inits: dict[str, Any]  # what the peers need in order to start; bugs2c gets none


def growth(rng: Generator, n: int) -> Problem:
    x = np.array([8.0, 15, 22, 29, 36])
    y = rng.normal(242, 14, (n, 1)) + rng.normal(6.2, 0.5, (n, 1)) * (x - 22) + rng.normal(0, 6, (n, 5))
    inits = dict(a0=200, b0=5, tau=0.1, **{"tau.a": 0.01, "tau.b": 1})
    return Problem({"N": n, "J": 5, "y": y, "x": x, "xbar": 22}, ["a0", "b0", "tau", "tau.a", "tau.b"], inits)


def germination(rng: Generator, n: int) -> Problem:
    x1, x2, seeds = np.arange(n) % 2, np.arange(n) // 2 % 2, rng.integers(5, 80, n)
    r = rng.binomial(seeds, expit(-0.55 + 0.1 * x1 + 1.35 * x2 - 0.8 * x1 * x2 + rng.normal(0, 0.3, n)))
    inits = {"a0": 0, "a1": 0, "a2": 0, "a12": 0, "tau": 10}
    return Problem({"N": n, "r": r, "n": seeds, "x1": x1, "x2": x2}, list(inits), inits)


def logistic(rng: Generator, n: int) -> Problem:
    centre = np.array([15, 75, 130, 1, 30, 1, 3, 0.5, 0.3, 0.1, 0.1, 0.3, 2, 38])
    spread = np.array([6, 8, 25, 1, 18, 2, 0.6, 0.5, 0.4, 0.3, 0.3, 0.4, 1, 1])
    z = 0.5 * rng.normal(size=(n, 1)) + 0.87 * rng.normal(size=(n, 14))
    y = rng.binomial(1, expit(-2 + z @ rng.normal(0, 0.25, 14)))
    columns = {f"x{k + 1}": centre[k] + spread[k] * z[:, k] for k in range(14)}
    inits = {f"b{k}": 0 for k in range(15)}
    return Problem(dict(N=n, y=y, **columns), list(inits), inits)


def admissions(rng: Generator, n: int) -> Problem:
    x = np.arange(n) % 2
    y = rng.poisson(np.exp(-0.28 - 0.2 * x + rng.normal(0, 0.68, n)))
    return Problem({"N": n, "y": y, "x": x}, ["g0", "g1", "tau"], {"g0": 0, "g1": 0, "tau": 3})


def zeros(rng: Generator, n: int) -> Problem:
    data = {"N": n, "y": rng.negative_binomial(3, 0.21, n), "zeros": np.zeros(n, int)}
    return Problem(data, ["zeta", "omega"], {"zeta": 1, "omega": 0.5})


def hospitals(rng: Generator, n: int) -> Problem:
    cases = rng.integers(5, 500, n)
    return Problem({"N": n, "y": rng.binomial(cases, rng.beta(2, 18, n)), "n": cases}, ["a", "b"], {"a": 2, "b": 18})


def exposure(rng: Generator, n: int) -> Problem:
    w = rng.uniform(0.05, 1.5, n)
    sd = 0.05 + 0.2 * w
    mean = np.array([2.2, 1.4]) * np.exp(-np.outer(rng.normal(w, sd), [0.6, 0.3]))
    y = mean + rng.multivariate_normal([0, 0], [[0.16, 0.04], [0.04, 0.06]], n)
    data = {"N": n, "w": w, "prec": sd**-2, "y": y, "R": 0.3 * np.eye(2)}
    return Problem(data, ["a", "b", "Omega"], {"a": [2, 1], "b": [0.5, 0.5], "Omega": np.eye(2), "x": w})


def irt(rng: Generator, n: int) -> Problem:
    p = expit(rng.lognormal(0.1, 0.3, 20) * (rng.normal(size=(n, 1)) - rng.normal(size=20)))
    inits = {"slope": np.ones(20), "level": np.zeros(20), "ability": np.zeros(n)}
    return Problem({"N": n, "J": 20, "y": rng.binomial(1, p)}, ["slope", "level"], inits)


def occupancy(rng: Generator, n: int) -> Problem:
    forest, wind = rng.normal(size=n), rng.normal(size=(n, 4))
    y = rng.binomial(1, rng.binomial(1, expit(0.2 + forest))[:, None] * expit(-1 - 0.7 * wind))
    inits = {"a0": 0, "a1": 0, "b0": 0, "b1": 0, "z": np.ones(n)}
    return Problem({"N": n, "J": 4, "y": y, "forest": forest, "wind": wind}, ["a0", "a1", "b0", "b1"], inits)


def recapture(rng: Generator, n: int) -> Problem:
    first = rng.integers(1, 8, n)
    after = np.arange(1, 9) > first[:, None]
    alive = np.cumprod(np.where(after, rng.binomial(1, 0.7, (n, 8)), 1), axis=1)
    y = after * alive * rng.binomial(1, 0.4, (n, 8))
    inits = {"p": 0.5, "phi": np.full(7, 0.5), "z": np.where(after, 1, np.nan)}
    return Problem({"N": n, "K": 8, "y": y, "first": first}, ["phi", "p"], inits)


def network(rng: Generator, n: int) -> Problem:
    drug = np.sort([rng.choice(8, 3, replace=False) for _ in range(n)], axis=1)
    drug[::2, 1] = drug[::2, 2]
    arms = np.where(np.arange(n) % 4 == 1, 3, 2)
    size = rng.integers(40, 400, (n, 3))
    r = rng.binomial(
        size, expit(rng.normal(-1.5, 0.6, (n, 1)) + rng.normal(0, 0.4, 8)[drug] + rng.normal(0, 0.12, (n, 3)))
    )
    inits = {"sigma": 1, "base": np.zeros(n), "d": [np.nan] + [0] * 7}
    return Problem({"S": n, "D": 8, "arms": arms, "r": r, "n": size, "drug": drug + 1}, ["d", "sigma"], inits)


def mixture(rng: Generator, n: int) -> Problem:
    centre = np.array([-4.0, 0, 4])
    y = rng.normal(centre[rng.choice(3, n, p=[0.3, 0.45, 0.25])], 1.1)
    inits = {"mu": centre, "tau": np.ones(3), "weight": np.array([0.25, 0.5, 0.25])}
    return Problem({"N": n, "K": 3, "y": y, "centre": centre, "ones": np.ones(3)}, ["mu", "tau", "weight"], inits)


def volatility(rng: Generator, n: int) -> Problem:
    h = np.zeros(n)
    for t in range(1, n):
        h[t] = 0.95 * h[t - 1] + rng.normal(0, 0.25)
    inits = {"mu": 0, "phi": 0.9, "sigma": 0.3}
    return Problem({"N": n, "y": rng.normal(0, np.exp((h - 1) / 2))}, list(inits), inits)


# name -> (simulator, the size that users usually bring)
PROBLEMS: dict[str, tuple[Callable[[Generator, int], Problem], int]] = {
    simulate.__name__: (simulate, size)
    for simulate, size in [
        (growth, 30), (germination, 21), (logistic, 2532), (admissions, 572), (zeros, 200),
        (hospitals, 9), (exposure, 95), (irt, 500), (occupancy, 500), (recapture, 500),
        (network, 40), (mixture, 1000), (volatility, 500),
    ]
}  # fmt: skip
