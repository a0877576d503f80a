"""Integrals over small clusters of continuous unknowns, at each state.

Newton steps fit a normal to the integrand, and a lattice rule (Sloan and Joe 1994) is laid through logistic quantiles
of that scale. The integrand is then smooth and periodic, so the error falls faster than any power of the points.

The lattice is shifted to pass through the state's own values. At a posterior draw, that makes the reciprocal of the
estimate unbiased, as leave-one-out weights need, even where the normal fits badly: it is the conditional importance
sampling of Andrieu, Doucet and Holenstein (2010). A random shift makes the estimate itself unbiased.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from bugs2c.analysis.likelihood.coordinates import Coordinates, dimensions
from bugs2c.analysis.likelihood.graph import Densities, FactorGraph, log_sum_exp, summer
from bugs2c.analysis.likelihood.states import States
from bugs2c.data.values import Floats
from bugs2c.native.evaluator import Ints

MOST_DIMENSIONS = 16
_POINTS = {1: 17, 2: 61, 3: 127}  # by dimension; each is prime
_POINTS_OTHERWISE = 251
_MOST_NEWTON_STEPS, _LONGEST_STEP, _MOST_WIDENING = 6, 4.0, 4.0  # the last two in sds


@dataclass(frozen=True)
class Clusters:
    """Sets of unknowns, each with the factors that are multiplied and integrated over it. No factor is in two."""

    unknowns: Ints
    of_unknown: Ints
    factors: Ints
    of_factor: Ints
    count: int

    @classmethod
    def connected(cls, graph: FactorGraph, unknowns: Ints) -> "Clusters":
        """Unknowns that share a factor are in one cluster."""
        if not len(unknowns):
            return cls(unknowns, unknowns, unknowns, unknowns, 0)
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        places, readers = graph.edges(unknowns)
        links = coo_array((np.ones(len(places)), (unknowns[places], readers)), shape=(len(graph.flags),) * 2)
        components, factors = connected_components(links, directed=False)[1], np.unique(readers)
        distinct, of_factor = np.unique(components[factors], return_inverse=True)
        return cls(unknowns, np.searchsorted(distinct, components[unknowns]), factors, of_factor, len(distinct))

    def only(self, chosen: Ints) -> "Clusters":
        number = np.full(self.count, -1)
        number[chosen] = np.arange(len(chosen))
        unknowns, factors = number[self.of_unknown] >= 0, number[self.of_factor] >= 0
        of_unknown, of_factor = number[self.of_unknown[unknowns]], number[self.of_factor[factors]]
        return Clusters(self.unknowns[unknowns], of_unknown, self.factors[factors], of_factor, len(chosen))

    def dimensions(self, graph: FactorGraph) -> Ints:
        return np.bincount(self.of_unknown, dimensions(graph, self.unknowns), self.count).astype(np.intp)


def _logistic_scale(dimension: int) -> float:
    """In sds. Wide tails serve a skewed integrand, but in many dimensions they leave few points near the middle."""
    return min(1.4, max(0.7, 4 / dimension))


def evaluations(dimension: int) -> int:
    """Of the integrand, for one integral, as a rule."""
    return _POINTS.get(dimension, _POINTS_OTHERWISE) + 2 * (1 + dimension + dimension**2)


@cache
def _lattice(dimension: int) -> Floats:
    """(point, dimension): the Korobov rule that is best by the criterion P2."""
    count = _POINTS.get(dimension, _POINTS_OTHERWISE)
    vectors = np.array([[pow(base, power, count) for power in range(dimension)] for base in range(1, count)])
    points = np.arange(count)[:, None] * vectors[:, None, :] % count / count
    return np.asarray(points[np.prod(1 + 2 * (points**2 - points + 1 / 6), axis=2).sum(axis=1).argmin()])


class _Frame:
    """point = centre + axes @ u, with upper triangular axes. The last two indices are the state and the cluster."""

    def __init__(self, centre: Floats, axes: Floats) -> None:
        self.centre, self.axes = centre, axes

    def point(self, u: Floats) -> Floats:
        return np.asarray(self.centre + np.einsum("ij...,j...->i...", self.axes, u))

    def standardised(self, point: Floats) -> Floats:
        return _solve_upper(self.axes, point - self.centre)

    def log_volume(self) -> Floats:
        return np.asarray(np.log(np.einsum("ii...->i...", self.axes)).sum(axis=0))


def _solve_upper(matrix: Floats, right: Floats) -> Floats:
    solution = np.array(right)
    for i in reversed(range(len(matrix))):
        solution[i] = (solution[i] - (matrix[i, i + 1 :] * solution[i + 1 :]).sum(axis=0)) / matrix[i, i]
    return solution


def _inverse_root(curvature: Floats) -> Floats:
    """The upper triangular R with R R' = inverse(curvature), which is first made positive definite enough.

    np.linalg would loop over the many small matrices one by one.
    """
    size, upper = len(curvature), np.zeros_like(curvature)
    for i in range(size):
        row = curvature[i, i:] - (upper[:i, i, None] * upper[:i, i:]).sum(axis=0)
        is_sound = row[0] > _MOST_WIDENING**-2
        upper[i, i:] = np.where(is_sound, row / np.sqrt(row[0]), 0)
        upper[i, i] = np.where(is_sound, upper[i, i], np.where(row[0] > 0, 1 / _MOST_WIDENING, 1))
    unit = np.eye(size)[:, :, None, None] + np.zeros_like(upper)
    return np.stack([_solve_upper(upper, column) for column in unit], axis=1)


class _Batch:
    """Clusters of one dimension."""

    def __init__(self, graph: FactorGraph, clusters: Clusters, states: States) -> None:
        self._coordinates = Coordinates(graph, clusters.unknowns[np.argsort(clusters.of_unknown, kind="stable")])
        self._shape = clusters.count, self._coordinates.size // clusters.count
        self._densities = Densities(graph, clusters.factors, states.typical)
        self._places = np.searchsorted(self._densities.columns, self._coordinates.columns)
        self._by_cluster = summer(clusters.of_factor, clusters.count)
        pilot = self._points(states.pilot)
        self._centre, spread = np.median(pilot, axis=1, keepdims=True), pilot.std(axis=1, keepdims=True)
        self._axes = np.eye(len(pilot))[:, :, None, None] * np.where(spread > 0, spread, 1)
        self._lattice = _lattice(self._shape[1])
        self.work = self._densities.work * evaluations(self._shape[1])

    def _points(self, states: Floats) -> Floats:
        return np.moveaxis(self._coordinates.free(states).reshape(len(states), *self._shape), 2, 0)

    def _log_integrand(self, inputs: Floats, points: Floats) -> Floats:
        values, log_jacobian = self._coordinates.natural(np.moveaxis(points, 0, 2).reshape(len(inputs), -1))
        inputs[:, self._places] = values
        logs = self._by_cluster(self._densities.at(inputs)) + log_jacobian.reshape(len(inputs), *self._shape).sum(
            axis=2
        )
        return np.where(logs < np.inf, logs, -np.inf)  # An illegal parameter gives NaN.

    def _newton_step(self, inputs: Floats, frame: _Frame) -> tuple[_Frame, Floats]:
        """A better frame, and how far it has moved. Differences of one sd are exact for a normal of any scale."""
        size, middle = len(frame.centre), self._log_integrand(inputs, frame.centre)
        slope, curvature = np.empty_like(frame.centre), np.empty_like(frame.axes)

        def differences(direction: Floats) -> tuple[Floats, Floats]:
            above, below = (self._log_integrand(inputs, frame.centre + sign * direction) for sign in (1, -1))
            return (above - below) / 2, 2 * middle - above - below

        for i in range(size):
            slope[i], curvature[i, i] = differences(frame.axes[:, i])
        for i, j in itertools.combinations(range(size), 2):
            both = differences(frame.axes[:, i] + frame.axes[:, j])[1]
            curvature[i, j] = curvature[j, i] = (both - curvature[i, i] - curvature[j, j]) / 2
        is_finite = np.isfinite(curvature).all(axis=(0, 1))
        root = _inverse_root(np.where(is_finite, curvature, np.eye(size)[:, :, None, None]))
        standard_step = np.einsum("ji...,j...->i...", root, np.where(is_finite, slope, 0))
        step = np.einsum("ij...,j...->i...", root, standard_step)
        step /= np.maximum(np.abs(step).max(axis=0) / _LONGEST_STEP, 1)
        change = np.maximum(np.abs(standard_step), np.abs(np.log2(np.einsum("ii...->i...", root))))
        return _Frame(frame.point(step), np.einsum("ij...,jk...->ik...", frame.axes, root)), change.max(axis=(0, 2))

    def _fitted_frame(self, inputs: Floats) -> _Frame:
        frame = _Frame(np.repeat(self._centre, len(inputs), axis=1), np.repeat(self._axes, len(inputs), axis=2))
        rows = np.arange(len(inputs))
        for _ in range(_MOST_NEWTON_STEPS):
            better, change = self._newton_step(inputs[rows], _Frame(frame.centre[:, rows], frame.axes[:, :, rows]))
            frame.centre[:, rows], frame.axes[:, :, rows] = better.centre, better.axes
            if not len(rows := rows[change > 1]):
                break
        return frame

    def __call__(self, states: Floats, rng: np.random.Generator | None) -> Floats:
        inputs = states.take(self._densities.columns, axis=1)
        frame = self._fitted_frame(inputs)
        frame.axes *= _logistic_scale(len(frame.axes))
        own = rng.logistic(size=frame.centre.shape) if rng else frame.standardised(self._points(states))
        shift, log_weights = 1 / (1 + np.exp(-own)), np.empty((len(self._lattice), *own.shape[1:]))
        log_weights[0] = self._log_integrand(inputs, frame.point(own))
        log_weights[0] += (np.abs(own) + 2 * np.log1p(np.exp(-np.abs(own)))).sum(axis=0)
        for k, offset in enumerate(self._lattice[1:], 1):
            u = shift + offset[:, None, None]
            u = (u - (u >= 1)).clip(1e-15, 1 - 1e-15)
            below, above = np.log(u), np.log(1 - u)
            log_weights[k] = self._log_integrand(inputs, frame.point(below - above)) - (below + above).sum(axis=0)
        return log_sum_exp(log_weights, 0) + frame.log_volume() - math.log(len(log_weights))


class Integrals:
    """The log of each cluster's integral. Without `rng`, each state must be a posterior draw."""

    def __init__(self, graph: FactorGraph, clusters: Clusters, states: States) -> None:
        sizes, self._count = clusters.dimensions(graph), clusters.count
        alike = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        self._batches = [(places, _Batch(graph, clusters.only(places), states)) for places in alike]
        self.work = sum(batch.work for _, batch in self._batches)

    def __call__(self, states: Floats, rng: np.random.Generator | None = None) -> Floats:
        logs = np.empty((len(states), self._count))
        for places, batch in self._batches:
            logs[:, places] = batch(states, rng)
        return logs


class Terms:
    """The factors, with those of each cluster replaced by their integral. The clusters are numbered last."""

    def __init__(self, graph: FactorGraph, clusters: Clusters, states: States) -> None:
        self.graph, self.clusters, self.states = graph, clusters, states
        self.count = len(graph.flags) + clusters.count
        self.of_factor = np.arange(len(graph.flags))
        self.of_factor[clusters.factors] = len(graph.flags) + clusters.of_factor


class TermValues:
    """The logs of some terms, which must be in rising order."""

    def __init__(self, terms: Terms, chosen: Ints) -> None:
        factors = len(terms.graph.flags)
        self._plain = Densities(terms.graph, chosen[chosen < factors], terms.states.typical)
        self._integrals = Integrals(terms.graph, terms.clusters.only(chosen[chosen >= factors] - factors), terms.states)
        self.work = self._plain.work + self._integrals.work

    def __call__(self, states: Floats, rng: np.random.Generator | None = None) -> Floats:
        plain = self._plain(states)
        return np.hstack([plain, self._integrals(states, rng)]) if self._integrals.work else plain
