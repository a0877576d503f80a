"""Simulated data for models of other shapes than the speed suite's. Give this folder to its `--suite` option."""

from types import SimpleNamespace as Problem

import numpy as np
from scipy.special import expit


def problem(data, monitor, **inits):
    """The initial values are for the peers alone."""
    return Problem(data=data, monitor=monitor.split(), inits={k.replace("_", "."): v for k, v in inits.items()})


def design_matrix(rng, rows, columns):
    return np.column_stack(
        [np.ones(rows), 1 + 0.6 * rng.normal(size=(rows, 1)) + 0.8 * rng.normal(size=(rows, columns - 1))]
    )


def crossed(rng, n):
    subject, item = np.divmod(np.arange(20 * n), 20)
    x = rng.normal(size=20 * n)
    y = rng.binomial(1, expit(0.3 + 0.5 * x + rng.normal(0, 0.8, n)[subject] + rng.normal(0, 0.5, 20)[item]))
    data = {"N": 20 * n, "J": n, "K": 20, "y": y, "x": x, "subject": subject + 1, "item": item + 1}
    return problem(data, "b0 b1 sd.u sd.v", b0=0, b1=0, sd_u=1, sd_v=1)


def frailty(rng, n):
    cluster, x, limit = np.arange(n) // 5, rng.binomial(1, 0.5, n), rng.uniform(2, 12, n)
    t = (rng.exponential(size=n) / np.exp(-2.5 + 0.6 * x + rng.normal(0, 0.7, n)[cluster])) ** (1 / 1.4)
    late = t > limit
    data = {"N": n, "J": cluster[-1] + 1, "t": np.where(late, np.nan, t), "censored": late * 1, "limit": limit}
    starts = {"t": np.where(late, limit + 1, np.nan), "b0": -2, "b1": 0, "shape": 1, "tau": 1}
    return problem(data | {"x": x, "cluster": cluster + 1}, "b0 b1 shape tau", **starts)


def abundance(rng, n):
    x, wind = rng.normal(size=n), rng.normal(size=(n, 3))
    y = rng.binomial(rng.poisson(np.exp(1.3 + 0.5 * x))[:, None], expit(-0.2 - 0.6 * wind))
    data = {"S": n, "J": 3, "y": y, "x": x, "wind": wind}
    return problem(data, "a0 a1 b0 b1", N=y.max(1) + 1, a0=0, a1=0, b0=1, b1=0)


def dose(rng, n):
    given = rng.choice([0, 1, 3, 10, 30, 100], n)
    y = rng.normal(2 + 9 * given**1.5 / (8**1.5 + given**1.5), 2)
    return problem({"N": n, "y": y, "dose": given}, "e0 emax ed50 hill tau", e0=2, emax=8, ed50=10, hill=1, tau=1)


def overdispersed(rng, n):
    design = design_matrix(rng, n, 5)
    y = rng.negative_binomial(2, 2 / (2 + np.exp(design @ [1, 0.3, -0.2, 0.4, 0])))
    return problem({"N": n, "K": 5, "y": y, "X": design}, "b size", b=np.zeros(5), size=1)


def frailcounts(rng, n):
    x = rng.normal(size=n)
    y = rng.poisson(rng.gamma(3, 1 / 3, n) * np.exp(1.5 + 0.4 * x))
    return problem({"N": n, "y": y, "x": x}, "b0 b1 size", b0=1, b1=0, size=1)


def design(rng, n):
    matrix = design_matrix(rng, n, 12)
    y = rng.binomial(1, expit(matrix @ rng.normal(0, 0.3, 12)))
    return problem({"N": n, "K": 12, "y": y, "X": matrix}, "b", b=np.zeros(12))


def linear(rng, n):
    matrix = design_matrix(rng, n, 8)
    return problem({"N": n, "K": 8, "y": rng.normal(matrix @ rng.normal(size=8)), "X": matrix}, "b tau", b=np.zeros(8))


def multistate(rng, n):
    z = np.empty((n, 6), int)
    z[:, 0] = rng.integers(1, 3, n)
    for t in range(1, 6):
        moved = np.where(rng.random(n) < 0.3, 3 - z[:, t - 1], z[:, t - 1])
        z[:, t] = np.where((z[:, t - 1] < 3) & (rng.random(n) < 0.8), moved, 3)
    y = np.where((rng.random(z.shape) < 0.6) | (np.arange(6) == 0), z, 3)
    return problem({"N": n, "T": 6, "y": y}, "phi psi p", z=np.where(np.arange(6) == 0, np.nan, z))


def ordinal(rng, n):
    x1, x2 = rng.normal(size=(2, n))
    y = 1 + (rng.logistic(0.8 * x1 - 0.5 * x2)[:, None] > [-1.5, -0.3, 0.6, 2]).sum(1)
    return problem({"N": n, "K": 5, "y": y, "x1": x1, "x2": x2}, "cut b1 b2", free=[-1.5, -0.5, 0.5, 1.5], b1=0, b2=0)


def inflated(rng, n):
    x = rng.normal(size=n)
    y = rng.binomial(1, 0.7, n) * rng.poisson(np.exp(0.6 + 0.5 * x))
    return problem({"N": n, "y": y, "x": x}, "psi b0 b1", w=np.ones(n), b0=0, b1=0)


def slopes(rng, n):
    group, x = np.arange(6 * n) // 6, rng.uniform(0, 3, 6 * n)
    u = rng.multivariate_normal([5, 1], [[1, 0.2], [0.2, 0.2]], n)
    data = {"N": 6 * n, "J": n, "y": rng.normal(u[group, 0] + u[group, 1] * x), "x": x, "group": group + 1}
    return problem(data | {"R": 0.3 * np.eye(2)}, "mu Omega tau", mu=[5, 1], tau=1)


PROBLEMS = {
    simulate.__name__: (simulate, size)
    for simulate, size in [
        (crossed, 60), (frailty, 400), (abundance, 200), (dose, 150), (overdispersed, 600), (frailcounts, 300),
        (design, 1500), (linear, 500), (multistate, 300), (ordinal, 500), (inflated, 400), (slopes, 50),
    ]
}  # fmt: skip
