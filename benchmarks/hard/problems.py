"""Structures that slowed us on published analyses, with simulated data. Give this folder to the race as `--suite`."""

import numpy as np
from problems import Problem
from scipy.special import expit


def pairs(rng, n):
    """n: years."""
    survive, brood = expit(rng.normal(0.4, 0.3, n)), np.exp(rng.normal(0.8, 0.2, n))
    local, old, foreign = np.full(n, 25), np.full(n, 50), np.full(n, 8)
    for t in range(1, n):
        total = local[t - 1] + old[t - 1] + foreign[t - 1]
        local[t], old[t] = rng.poisson(0.14 * brood[t - 1] * total), rng.binomial(total, survive[t - 1])
        foreign[t] = rng.poisson(8)
    data = {"T": n, "flat": np.full(150, 1 / 150), "census": rng.poisson(local + old + foreign), "ringed": 20}
    data |= {"returned": rng.binomial(20, survive), "nests": 10, "fledged": rng.poisson(10 * brood)}
    data |= {"chicks": 150, "recruited": rng.binomial(150, 0.14)}
    monitor = ["settle", "arrive", "mean.survive", "sd.survive", "sd.brood", "pairs"]
    return Problem(data, monitor, {"local": local, "old": old, "foreign": foreign})


def regimes(rng, n):
    """n: times."""
    heat, state = rng.normal(size=n), np.zeros(n, int)
    for t in range(1, n):
        state[t] = rng.random() > expit((2, -2)[state[t - 1]] + 0.5 * heat[t])
    data = {"T": n, "heat": heat, "even": [0.5, 0.5], "y": rng.normal(1.3 * state)}
    return Problem(data, ["level", "stay", "warmth", "precision"], {"state": state + 1, "gap": 1.3})


def judges(rng, n):
    """n: judges."""
    merit = np.linspace(-2, 2, 10)
    score = rng.normal(merit, size=(n, 10))
    data = {"J": n, "K": 10, "ranked": score.argsort() + 1, "one": np.ones((n, 10))}
    return Problem(data, ["merit"], {"score": score, "raw": merit})


def readers(rng, n):
    """n: people."""
    rate, delay = np.abs(rng.normal(0.4, 0.08, (n, 1))), np.arange(1, 5)
    data = {"P": n, "T": 4, "delay": delay, "recalled": rng.binomial(2, np.exp(-rate * delay))}
    return Problem(data, ["centre", "spread", "rate"], {"centre": 0.4, "spread": 0.1})


def cells(rng, n):
    """n: columns."""
    r, c = np.divmod(np.arange(5 * n).repeat(6), n)
    means = rng.normal(0, 2, (5, 1)) + rng.normal(0, 2, n) + rng.normal(0, 0.5, (5, n))
    data = {"N": len(r), "R": 5, "C": n, "r": r + 1, "c": c + 1, "y": rng.normal(means[r, c], 0.4)}
    return Problem(data, ["sd", "cell"], {"sd": [2, 2, 0.5, 0.4]})


def track(rng, n):
    """n: times."""
    steps = rng.normal(0, 0.3, (n, 2))
    for t in range(1, n):
        steps[t] += 0.7 * steps[t - 1]
    x, (before, w) = steps.cumsum(axis=0), np.divmod(np.sort(rng.uniform(0, n - 1, 2 * n)), 1)
    between = (1 - w[:, None]) * x[before.astype(int)] + w[:, None] * x[before.astype(int) + 1]
    data = {"T": n, "N": 2 * n, "before": before + 1, "w": w, "R": 0.3 * np.eye(2)}
    data["y"] = between + 0.2 * rng.standard_t(3, (2 * n, 2))
    return Problem(data, ["momentum", "precision", "Omega", "x"], {"x": x})


PROBLEMS = {
    simulate.__name__: (simulate, size)
    for simulate, size in [(pairs, 30), (regimes, 500), (judges, 100), (readers, 60), (cells, 60), (track, 150)]
}
