"""A map and a series. At 100 times their size they have 10,000 areas and 100,000 steps."""

from types import SimpleNamespace as Problem

import numpy as np
from scipy.fft import idctn
from scipy.signal import lfilter


def areas(rng, n):
    """n: the areas of a square grid, on which the intrinsic field is a sum of cosines."""
    side = round(n**0.5)
    grid = np.pad(np.arange(1, side * side + 1).reshape(side, side), 1)
    beside = np.stack([grid[:-2, 1:-1], grid[1:-1, :-2], grid[1:-1, 2:], grid[2:, 1:-1]], axis=-1).reshape(-1, 4)
    waves = 2 - 2 * np.cos(np.pi * np.arange(side) / side)
    precision = waves[:, None] + waves
    precision[0, 0] = np.inf
    smooth = idctn(rng.normal(0, 0.4, (side, side)) / np.sqrt(precision), norm="ortho").ravel()
    x, expected, adj = rng.normal(size=side * side), rng.gamma(4, 5, side * side), beside[beside > 0]
    cases = rng.poisson(expected * np.exp(0.2 * x + smooth + rng.normal(0, 0.15, len(x))))
    data = {"N": len(x), "cases": cases, "expected": expected, "x": x}
    data |= {"adj": adj, "weights": np.ones(len(adj)), "num": (beside > 0).sum(axis=1)}
    return Problem(data=data, monitor=["level", "slope", "sd.smooth", "sd.rough"], inits={})


def series(rng, n):
    """n: steps."""
    y = 2 + lfilter([1], [1, -0.95], rng.normal(0, 0.3, n)) + rng.normal(0, 0.8, n)
    return Problem(data={"T": n, "y": y}, monitor=["level", "phi", "sd.step", "sd.noise"], inits={})


PROBLEMS = {"areas": (areas, 100), "series": (series, 1000)}
