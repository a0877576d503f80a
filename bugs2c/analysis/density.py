"""The distribution of one node's draws."""

import warnings
from dataclasses import dataclass

import numpy as np

from bugs2c.data.values import Floats

_MOST_LEVELS = 100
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
    from arviz_stats.base import array_stats

    inner = bulk(values)
    low, width = inner.min(), np.ptp(inner)
    with warnings.catch_warnings(action="ignore"):
        points, heights, _ = array_stats.kde((inner - low) / width, bw_fct=widening)
    return Density(low + width * points, heights / width * inner.size / values.size, is_discrete=False)
