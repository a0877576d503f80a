"""Unconstrained coordinates for continuous unknowns: logs, logits, log ratios and log-Cholesky factors."""

import math

import numpy as np

from bugs2c.analysis.likelihood.graph import FactorGraph, stretches
from bugs2c.data.values import Floats
from bugs2c.native.evaluator import Flag, Ints

_TINY = 1e-300  # A draw may have rounded to its bound.


def dimensions(graph: FactorGraph, unknowns: Ints) -> Ints:
    counts = graph.cell_count[unknowns]
    triangles = (counts + np.sqrt(counts).round().astype(np.intp)) // 2
    free = counts - graph.has(Flag.SIMPLEX)[unknowns]
    return np.asarray(np.where(graph.has(Flag.SYMMETRIC)[unknowns], triangles, free))


def _log(x: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(x, _TINY)))


class _Intervals:
    """Cells that have the same bounds finite."""

    def __init__(self, low: Floats, high: Floats) -> None:
        self.has_low, self.has_high = np.isfinite(low[0, 0]), np.isfinite(high[0, 0])
        self.low, self.high = low, high

    def free(self, x: Floats) -> Floats:
        if not (self.has_low or self.has_high):
            return x
        return np.asarray((_log(x - self.low) if self.has_low else 0) - (_log(self.high - x) if self.has_high else 0))

    def natural(self, u: Floats) -> tuple[Floats, Floats]:
        if self.has_low and self.has_high:
            width = self.high - self.low
            return self.low + width / (1 + np.exp(-u)), np.log(width) - np.abs(u) - 2 * np.log1p(np.exp(-np.abs(u)))
        if self.has_low or self.has_high:
            return (self.low + np.exp(u), u) if self.has_low else (self.high - np.exp(-u), -u)
        return u, np.zeros_like(u)


class _Simplices:
    def free(self, x: Floats) -> Floats:
        return _log(x[..., :-1]) - _log(x[..., -1:])

    def natural(self, u: Floats) -> tuple[Floats, Floats]:
        logs = np.concatenate([u, np.zeros_like(u[..., :1])], axis=-1)
        logs -= np.logaddexp.reduce(logs, axis=-1, keepdims=True)
        return np.exp(logs), logs[..., :-1] + logs[..., -1:] / u.shape[-1]


class _Definite:
    def __init__(self, cells: int) -> None:
        self.n = math.isqrt(cells)
        self.rows, self.columns = np.tril_indices(self.n)
        self.is_diagonal = self.rows == self.columns

    def free(self, x: Floats) -> Floats:
        u: Floats = np.linalg.cholesky(x.reshape(*x.shape[:-1], self.n, self.n))[..., self.rows, self.columns].astype(
            float
        )
        return np.where(self.is_diagonal, _log(u), u)

    def natural(self, u: Floats) -> tuple[Floats, Floats]:
        factor = np.zeros((*u.shape[:-1], self.n, self.n))
        factor[..., self.rows, self.columns] = np.where(self.is_diagonal, np.exp(u), u)
        matrix = factor @ factor.swapaxes(-1, -2)
        log_jacobian = np.where(self.is_diagonal, math.log(2) + (self.n - self.rows + 1) * u, 0)
        return matrix.reshape(*u.shape[:-1], -1), log_jacobian


class Coordinates:
    """The coordinates of these unknowns, in their order. `columns` has their cells' places in a state."""

    def __init__(self, graph: FactorGraph, unknowns: Ints) -> None:
        addresses, counts, sizes = graph.cells_of(unknowns), graph.cell_count[unknowns], dimensions(graph, unknowns)
        self.columns, self.size = graph.column[addresses], int(sizes.sum())
        first_cells, first_coordinates = np.cumsum(counts) - counts, np.cumsum(sizes) - sizes
        self._parts: list[tuple[_Intervals | _Simplices | _Definite, Ints, Ints]] = []  # with its cells and coordinates

        is_plain = ~graph.has(Flag.SIMPLEX | Flag.SYMMETRIC)[unknowns]
        cells = stretches(first_cells[is_plain], counts[is_plain])
        coordinates = stretches(first_coordinates[is_plain], counts[is_plain])
        low, high = graph.low[addresses[cells]], graph.high[addresses[cells]]
        for kind in np.unique(kinds := np.isfinite(low) + 2 * np.isfinite(high)):
            own = (kinds == kind, None)
            self._parts.append((_Intervals(low[own], high[own]), cells[own], coordinates[own]))
        for flag in (Flag.SIMPLEX, Flag.SYMMETRIC):
            is_of_kind = graph.has(flag)[unknowns]
            for count in np.unique(counts[is_of_kind]).tolist():
                alike = np.flatnonzero(is_of_kind & (counts == count))
                places = (
                    first_cells[alike, None] + np.arange(count),
                    first_coordinates[alike, None] + np.arange(sizes[alike[0]]),
                )
                self._parts.append((_Simplices() if flag is Flag.SIMPLEX else _Definite(count), *places))

    def free(self, states: Floats) -> Floats:
        points = np.empty((len(states), self.size))
        for transform, cells, coordinates in self._parts:
            points[:, coordinates] = transform.free(states[:, self.columns[cells]])
        return points

    def natural(self, points: Floats) -> tuple[Floats, Floats]:
        """The cells' values, and the log of the Jacobian, shared out among each unknown's coordinates."""
        if len(self._parts) == 1 and isinstance(only := self._parts[0][0], _Intervals):
            values, log_jacobian = only.natural(points[:, :, None])
            return values[:, :, 0], log_jacobian[:, :, 0]
        values, log_jacobian = np.empty((len(points), len(self.columns))), np.empty_like(points)
        for transform, cells, coordinates in self._parts:
            values[:, cells], log_jacobian[:, coordinates] = transform.natural(points[:, coordinates])
        return values, log_jacobian
