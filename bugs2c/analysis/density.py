"""The distribution of one node's draws."""

from dataclasses import dataclass

import numpy as np

from bugs2c.data.values import Floats

_MOST_LEVELS, _GRID = 100, 512
_FENCE = 10  # central 80% ranges; what lies further out would squeeze the bulk into a few grid cells


@dataclass(frozen=True, eq=False)
class Density:
    points: Floats
    heights: Floats  # probabilities if it is discrete
    is_discrete: bool


def bulk(values: Floats) -> Floats:
    """The finite draws, less any far outliers."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return finite
    low, high = np.quantile(finite, [0.1, 0.9])
    reach = _FENCE * (high - low)
    return finite[(finite >= low - reach) & (finite <= high + reach)] if reach else finite


def estimate_mode(values: Floats) -> float:
    """A peak's place wants a wider kernel than the curve does: one that narrows as N^(-1/7), and not N^(-1/5)."""
    if np.isnan(values).any():
        return np.nan
    density = estimate_density(values, widening=values.size ** (1 / 5 - 1 / 7))
    return float(density.points[density.heights.argmax()]) if len(density.points) else np.nan


def estimate_density(values: Floats, widening: float = 1) -> Density:
    """The frequencies of a node with few values; otherwise a kernel estimate, reflected at the ends."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_whole = len(levels) <= _MOST_LEVELS and (levels == levels.round()).all()
    if is_whole or len(levels) <= 10:
        return Density(levels, counts / values.size, is_discrete=True)
    inner = bulk(values)
    low, width = inner.min(), np.ptp(inner)
    heights = _kernel_estimate((inner - low) / width, widening) / width * inner.size / values.size
    return Density(low + width * (np.arange(_GRID) + 0.5) / _GRID, heights, is_discrete=False)


def _kernel_estimate(values: Floats, widening: float) -> Floats:
    """On a grid from 0 to 1, with the two-stage plug-in bandwidth (Wand and Jones 1995, Kernel Smoothing, 3.6.1).

    Importing ArviZ's or SciPy's takes as long as all the rest of a small report.
    """
    count, shares = values.size, np.histogram(values, _GRID, (0, 1))[0] / values.size
    spectrum, frequencies = np.fft.rfft(np.append(shares, shares[::-1])), np.pi * np.arange(_GRID + 1)

    def kernel(bandwidth: float) -> Floats:
        return np.asarray(np.exp(-np.square(frequencies * bandwidth) / 2))

    spread = np.fmin(values.std(), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349 or np.nan)
    roughness = 105 / (32 * np.sqrt(np.pi) * max(spread, 1 / _GRID) ** 9)
    for order, peak in ((6, 30), (4, 6)):
        pilot = (peak / (np.sqrt(2 * np.pi) * roughness * count)) ** (1 / (order + 3))
        roughness = np.sum(frequencies**order * np.abs(spectrum) ** 2 * kernel(pilot)) / 2
    bandwidth = widening * (2 * np.sqrt(np.pi) * roughness * count) ** -0.2
    return np.asarray(_GRID * np.fft.irfft(spectrum * kernel(bandwidth))[:_GRID].clip(0))
