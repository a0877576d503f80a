"""The log likelihood of each observation, or group of them, with its latent cells integrated out.

Given its own random effect, an observation predicts itself, so leaving it out by importance sampling fails. With a
discrete state that it forces, such as a site's being occupied, it fails without a sign. So each unit's term is its
density given the other observations and the remaining unknowns (Li, Qiu, Zhang and Feng 2016).
"""

from collections.abc import Callable

import numpy as np

from bugs2c.analysis.likelihood.graph import Densities, FactorGraph, log_sum_exp, summer
from bugs2c.analysis.likelihood.quadrature import MOST_DIMENSIONS, Clusters, Terms, TermValues
from bugs2c.analysis.likelihood.states import States
from bugs2c.analysis.likelihood.summation import LOG_ZERO, Forest, SumProduct, add_by, summable
from bugs2c.data.values import Floats
from bugs2c.native.evaluator import Flag, Ints, Mask

NO_UNIT = -1
NOT_INTEGRABLE = Flag.DISCRETE | Flag.SHARED | Flag.PARTLY_SEEN | Flag.UNNORMALISED


def own_unknowns(graph: FactorGraph, unit: Ints) -> Ints:
    """The continuous unknowns that have nothing below them but one unit's observations, and more such unknowns."""
    owner = np.where(graph.has(Flag.JOINT) & ~graph.has(Flag.FUNCTION), unit, NO_UNIT).tolist()
    candidates = graph.unknowns[~graph.has(NOT_INTEGRABLE)[graph.unknowns]][::-1]
    children, firsts, counts = graph.children.tolist(), graph.first_child[candidates], graph.child_count[candidates]
    for unknown, first, count in zip(candidates.tolist(), firsts.tolist(), counts.tolist(), strict=True):
        owners = {owner[child] for child in children[first : first + count]}
        owner[unknown] = owners.pop() if len(owners) == 1 else NO_UNIT
    return np.sort(candidates[np.array(owner)[candidates] != NO_UNIT])


def _above_one_state(graph: FactorGraph) -> Ints:
    """The continuous unknowns whose only child is one discrete cell. Their integral is that cell's prior."""
    single = graph.unknowns[(~graph.has(NOT_INTEGRABLE) & (graph.child_count == 1))[graph.unknowns]]
    return np.compress(np.isin(graph.children[graph.first_child[single]], summable(graph)), single)


def affordable(graph: FactorGraph, clusters: Clusters) -> Clusters:
    """Those that are small, and that leave their discrete parents in pairs at most, so that they can be summed."""
    cluster_of = np.full(len(graph.flags), -1)
    cluster_of[clusters.factors] = clusters.of_factor
    places, readers = graph.edges(summable(graph))
    links = np.unique(np.column_stack([cluster_of[readers], places])[cluster_of[readers] >= 0], axis=0)
    discrete_parents = np.bincount(links[:, 0], minlength=clusters.count)
    return clusters.only(np.flatnonzero((clusters.dimensions(graph) <= MOST_DIMENSIONS) & (discrete_parents <= 2)))


def _owned_trees(forest: Forest, unit_of_term: Ints) -> Mask:
    """By site, for roots: whether the tree's terms are its sites' priors and one unit's observations, and no more."""
    tree, units = forest.root[forest.site_of_term], unit_of_term[forest.terms]
    others = ~np.isin(forest.terms, forest.priors)
    least, most = np.full(len(forest.root), np.iinfo(np.intp).max), np.full(len(forest.root), NO_UNIT)
    np.minimum.at(least, tree[others], units[others])
    np.maximum.at(most, tree[others], units[others])
    return np.asarray((least == most) & (most != NO_UNIT))


class _TreeShares:
    """A share is one unit's part in one tree: the tree's sum with the unit's terms, over its sum without them."""

    def __init__(self, sums: SumProduct, unit_of_term: Ints) -> None:
        self._sums, forest = sums, sums.forest
        self._terms = np.flatnonzero(unit_of_term[forest.terms] != NO_UNIT)
        sites = forest.site_of_term[self._terms]
        pairs = np.column_stack([forest.root[sites], unit_of_term[forest.terms[self._terms]]])
        shares, firsts, self._share = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        self._tree, self.units, self._site = shares[:, 0], shares[:, 1], sites[firsts]
        is_spread = np.bincount(self._share, sites != self._site[self._share]) > 0
        is_whole = _owned_trees(forest, unit_of_term)[self._tree]  # Without the unit's terms, it sums to 1.
        self._is_local = ~is_whole & ~is_spread
        # A unit that is spread over part of a tree needs a pass of its own, which other trees can share.
        turns = np.arange(len(shares)) - np.searchsorted(self._tree, self._tree)
        self._passes = [is_spread & ~is_whole & (turns == turn) for turn in np.unique(turns[is_spread & ~is_whole])]
        self.work = sums.work * (1 + len(self._passes))

    def __call__(self, states: Floats, rng: np.random.Generator | None) -> Floats:
        tables = self._sums.tables(states, rng)
        inside, messages = self._sums.upward(tables)
        logs = messages[self._tree, 0]
        if self._is_local.any():
            chosen = self._is_local[self._share]
            own = add_by(self._share[chosen], tables[self._terms[chosen]])[1]
            beliefs = self._sums.beliefs(inside, messages)[self._site[self._is_local]]
            logs[self._is_local] = -log_sum_exp(beliefs - own, (1, 2))
        for left_out in self._passes:
            without = tables.copy()
            without[self._terms[left_out[self._share]]] = 0
            logs[left_out] -= self._sums.log_sums(without)[self._tree[left_out]]
        return np.asarray(logs.T)


class Pointwise:
    """Gives a (state, unit) array. `unit` has each factor's, or NO_UNIT.

    `is_held_out` is for states from a run that never saw the units: only what is wholly a unit's own is then summed.
    """

    def __init__(
        self, graph: FactorGraph, unit: Ints, states: States, *, integrate: bool = True, is_held_out: bool = False
    ) -> None:
        nothing = np.empty(0, np.intp)
        continuous = np.union1d(own_unknowns(graph, unit), _above_one_state(graph)) if integrate else nothing
        clusters = affordable(graph, Clusters.connected(graph, continuous))
        terms = Terms(graph, clusters, states)
        unit_of_term, observations = np.full(terms.count, NO_UNIT), np.flatnonzero(unit != NO_UNIT)
        unit_of_term[terms.of_factor[observations]] = unit[observations]
        forest = Forest.among(terms, summable(graph) if integrate else nothing)
        roots = np.unique(forest.root[forest.site_of_term[unit_of_term[forest.terms] != NO_UNIT]])
        forest = forest.trees(roots[_owned_trees(forest, unit_of_term)[roots]] if is_held_out else roots)

        plain = np.setdiff1d(np.flatnonzero(unit_of_term != NO_UNIT), forest.terms)
        shares = [_TreeShares(SumProduct(terms, forest.trees(roots)), unit_of_term) for roots in forest.batches()]
        values = TermValues(terms, plain)
        self._parts: list[Callable[[Floats, np.random.Generator | None], Floats]] = [values, *shares]
        self.count = int(unit.max()) + 1
        self._by_unit = summer(np.concatenate([unit_of_term[plain], *(each.units for each in shares)]), self.count)
        self.work = values.work + sum(each.work for each in shares)
        is_used = np.isin(terms.of_factor[clusters.unknowns], np.concatenate([plain, forest.terms]))
        self.integrated = np.concatenate([clusters.unknowns[is_used], forest.unknowns])
        self.reads_sums = np.isin(np.arange(self.count), unit_of_term[forest.terms])  # by unit
        self._graph, self._unit, self._states = graph, unit, states

    def __call__(self, states: Floats, rng: np.random.Generator | None = None) -> Floats:
        parts = [part(states, rng) for part in self._parts]
        return self._by_unit(parts[0] if len(parts) == 1 else np.hstack(parts))

    @np.errstate(all="ignore")
    def bounding_units(self) -> Mask:
        """By unit: whether it rules out values just past the draws of an unknown that is not integrated out.

        No weighting of the draws can restore those values, and the weights show nothing amiss.
        """
        graph, is_bounding = self._graph, np.zeros(self.count, bool)
        left = np.setdiff1d(graph.unknowns, self.integrated)
        is_discrete = graph.has(Flag.DISCRETE)[left]
        if is_discrete.any():
            is_bounding |= (self(self._probes(left[is_discrete], lambda _: 1)) < LOG_ZERO / 2).any(axis=0)
        if len(watched := np.flatnonzero((self._unit != NO_UNIT) & graph.has(Flag.MOVING_SUPPORT))):
            logs = Densities(graph, watched, self._states.typical)(self._probes(left[~is_discrete], lambda x: x / 100))
            is_bounding[self._unit[watched[(logs == -np.inf).any(axis=0)]]] = True
        return is_bounding

    def _probes(self, unknowns: Ints, margin: Callable[[Floats], Floats | int]) -> Floats:
        """Two states, with these unknowns below their draws and above them. The margin is a function of their range."""
        graph, probes = self._graph, np.array([self._states.typical] * 2)
        cells = graph.cells_of(unknowns)
        least, most = (ends[graph.column[cells]] for ends in self._states.ranges)
        beyond = [least - margin(most - least), most + margin(most - least)]
        probes[:, graph.column[cells]] = np.clip(beyond, graph.low[cells], graph.high[cells])
        return probes
