"""Sums over discrete unknowns that form a forest, by the sum-product algorithm, at many states at once.

A site is one such unknown. Its table holds the terms that read it, and its parent in the forest or nothing else.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bugs2c.analysis.likelihood.graph import FactorGraph, log_sum_exp
from bugs2c.analysis.likelihood.quadrature import Terms, TermValues
from bugs2c.data.values import Floats
from bugs2c.native.evaluator import Flag, Ints

MOST_VALUES = 1024  # of a site, or of it and its parent together
_MOST_IN_PAIR = 128
_WHOLE_RANGE = 32  # A count with more values is summed over a window: the range of its draws, and as much again.
_WINDOW_MARGIN = 8

# The log of 0. Being finite, it can be taken away again, to leave out the very term that rules a value out.
LOG_ZERO = -1e9


def summable(graph: FactorGraph) -> Ints:
    is_free = graph.has(Flag.DISCRETE) & ~graph.has(Flag.SHARED | Flag.TOTAL) & (graph.cell_count == 1)
    return np.flatnonzero(is_free & graph.has(Flag.UNKNOWN))


@dataclass(frozen=True)
class Forest:
    """Each array is by site, but for the last two. Parents come before children, and siblings are together."""

    unknowns: Ints
    priors: Ints  # their terms
    lowest: Floats
    sizes: Ints
    parent: Ints  # or -1
    depth: Ints
    root: Ints
    terms: Ints  # in rising order
    site_of_term: Ints

    @classmethod
    def among(cls, terms: Terms, unknowns: Ints) -> "Forest":
        """As many of these unknowns as can be summed together."""
        lowest, sizes = _windows(terms, unknowns)
        places, readers = terms.graph.edges(unknowns)
        pairs = np.unique(places * terms.count + terms.of_factor[readers])
        places, read = np.divmod(pairs, terms.count)
        neighbours = _acyclic_subset(sizes, places, read)
        order, parents, depths, roots = _breadth_first(neighbours)
        site = np.full(len(unknowns), -1)
        site[order] = np.arange(len(order))
        deepest = np.full(terms.count, -1)
        np.maximum.at(deepest, read, site[places])
        used = np.flatnonzero(deepest >= 0)
        by_site = unknowns[order], terms.of_factor[unknowns[order]], lowest[order], sizes[order]
        return cls(*by_site, parents, depths, roots, used, deepest[used])

    def trees(self, roots: Ints) -> "Forest":
        kept = np.isin(self.root, roots)
        site, has_term = np.append(np.cumsum(kept) - 1, -1), kept[self.site_of_term]
        by_site = self.unknowns[kept], self.priors[kept], self.lowest[kept], self.sizes[kept]
        links = site[self.parent[kept]], self.depth[kept], site[self.root[kept]]
        return Forest(*by_site, *links, self.terms[has_term], site[self.site_of_term[has_term]])

    def batches(self) -> list[Ints]:
        """The roots of trees that have tables of much the same size."""
        widest, has_pairs = np.zeros((2, len(self.root)), np.intp)
        np.maximum.at(widest, self.root, self.sizes)
        has_pairs[self.root[self.depth > 0]] = 1
        roots = np.flatnonzero(self.depth == 0)
        kinds = 2 * np.ceil(np.log2(widest[roots])) + has_pairs[roots]
        return [roots[kinds == kind] for kind in np.unique(kinds)]


def _windows(terms: Terms, unknowns: Ints) -> tuple[Floats, Ints]:
    """The lowest value of each, and how many there are."""
    graph = terms.graph
    cells = graph.cells_of(unknowns)
    low, high = np.ceil(graph.low[cells]), np.floor(graph.high[cells])
    if (is_wide := high - low >= _WHOLE_RANGE).any():
        least, most = (ends[graph.column[cells]] for ends in terms.states.ranges)
        margin = np.ceil((most - least) / 2) + _WINDOW_MARGIN
        low = np.where(is_wide, np.maximum(low, least - margin), low)
        high = np.where(is_wide, np.minimum(high, most + margin), high)
    return low, np.minimum(high - low + 1, 2 * MOST_VALUES).astype(np.intp)


def _acyclic_subset(sizes: Ints, places: Ints, terms: Ints) -> dict[int, list[int]]:
    """Take each unknown in turn, unless a term would then read three, or a loop form. Gives each one's neighbours."""
    ends = np.searchsorted(places, np.arange(len(sizes) + 1)).tolist()
    size, read, leader = sizes.tolist(), terms.tolist(), list(range(len(sizes)))
    readers: dict[int, list[int]] = defaultdict(list)
    neighbours: dict[int, list[int]] = {}

    def tree_of(place: int) -> int:
        while leader[place] != place:
            leader[place] = place = leader[leader[place]]
        return place

    for place in np.lexsort((np.diff(ends), sizes)).tolist():
        own = read[ends[place] : ends[place + 1]]
        near = {other for term in own for other in readers[term]}
        trees = {tree_of(other) for other in near}
        widest = max((size[other] for other in near), default=1)
        is_too_large = size[place] * widest > MOST_VALUES or (near and max(size[place], widest) > _MOST_IN_PAIR)
        if is_too_large or len(trees) < len(near):  # Two that share a term are in one tree.
            continue
        neighbours[place] = list(near)
        for other in near:
            neighbours[other].append(place)
        for term in own:
            readers[term].append(place)
        for tree in trees:
            leader[tree] = place
    return neighbours


def _breadth_first(neighbours: dict[int, list[int]]) -> tuple[Ints, Ints, Ints, Ints]:
    """The unknowns in the order of their sites, and each site's parent, depth and root."""
    sites: list[tuple[int, int, int, int]] = []
    seen: set[int] = set()
    for first in sorted(neighbours):
        if first not in seen:
            sites.append((first, -1, 0, len(sites)))
            seen.add(first)
            pending = [first]
            while pending:
                pending += (fresh := [other for other in neighbours[pending.pop()] if other not in seen])
                seen.update(fresh)
    for site, (place, parent, depth, root) in enumerate(sites):  # It grows as it goes.
        above = sites[parent][0] if parent >= 0 else -1
        sites += [(other, site, depth + 1, root) for other in neighbours[place] if other != above]
    order, parents, depths, roots = np.array(sites, np.intp).reshape(-1, 4).T
    return order, parents, depths, roots


def add_by(labels: Ints, values: Floats) -> tuple[Ints, Floats]:
    """The distinct labels, and the sum of the rows that have each."""
    order = np.argsort(labels, kind="stable")
    distinct, firsts = np.unique(labels[order], return_index=True)
    return distinct, np.add.reduceat(values[order], firsts, axis=0)


class SumProduct:
    """For one batch of trees. Tables are indexed by term or site, the parent's value, the site's value, and state."""

    def __init__(self, terms: Terms, forest: Forest) -> None:
        self.forest, self._values = forest, TermValues(terms, forest.terms)
        self._columns = terms.graph.columns_of(forest.unknowns)
        size = int(forest.sizes.max())
        self._shape = (size if forest.depth.any() else 1, size)
        ends = np.searchsorted(forest.depth, np.arange(forest.depth.max() + 2))
        self._levels = [slice(first, end) for first, end in itertools.pairwise(ends)]
        self._padding = np.where(np.arange(size) < forest.sizes[:, None], 0, -np.inf)[:, None, :, None]
        self._is_odd = forest.depth % 2 == 1
        self._sizes = tuple(int(forest.sizes[half].max(initial=1)) for half in (self._is_odd, ~self._is_odd))
        self.work = math.prod(self._sizes) * self._values.work + math.prod(self._shape) * len(forest.terms)

    def tables(self, states: Floats, rng: np.random.Generator | None = None) -> Floats:
        """By term. Sites at even depths take one value together, and those at odd depths another."""
        forest, states, is_odd = self.forest, states.copy(), self._is_odd
        tables = np.full((len(forest.terms), *self._shape, len(states)), LOG_ZERO)
        for odd, even in np.ndindex(self._sizes):
            states[:, self._columns] = forest.lowest + np.minimum(np.where(is_odd, odd, even), forest.sizes - 1)
            tables[:, odd, even] = self._values(states, rng).T
        if (turned := is_odd[forest.site_of_term]).any():
            tables[turned] = tables[turned].swapaxes(1, 2)
        return np.asarray(np.fmax(tables, LOG_ZERO))

    def upward(self, tables: Floats) -> tuple[Floats, Floats]:
        """By site: its table with all below it summed out, and the sum of that, which for a root is its tree's."""
        inside = add_by(self.forest.site_of_term, tables)[1] + self._padding
        messages = np.empty((len(inside), self._shape[0], tables.shape[-1]))
        for level in reversed(self._levels):
            messages[level] = log_sum_exp(inside[level], 2)
            if level.start:
                parents, sums = add_by(self.forest.parent[level], messages[level])
                inside[parents] += sums[:, None]
        return inside, messages

    def beliefs(self, inside: Floats, messages: Floats) -> Floats:
        """By site: the log probability of each pair of values, given everything."""
        beliefs = inside - messages[:, :, None]
        beliefs[self._levels[0], 1:] = -np.inf  # A root has no parent, so its first row stands for all.
        for level in self._levels[1:]:
            beliefs[level] += log_sum_exp(beliefs[self.forest.parent[level]], 1)[:, :, None]
        return beliefs

    def log_sums(self, tables: Floats) -> Floats:
        """By tree and state."""
        return self.upward(tables)[1][self._levels[0], 0]
