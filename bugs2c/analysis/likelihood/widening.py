"""A second try for units whose importance weights are too uneven: integrate out their parents as well.

In a meta-analysis, a trial's baseline is not one arm's own, yet it rests heavily on each. The unit's term becomes the
integral over those parents of all that reads them, over the same without the unit.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bugs2c.analysis.likelihood.coordinates import dimensions
from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.likelihood.pointwise import NOT_INTEGRABLE, own_unknowns
from bugs2c.analysis.likelihood.quadrature import Clusters, Integrals, evaluations
from bugs2c.analysis.likelihood.states import States
from bugs2c.data.values import Floats
from bugs2c.native.evaluator import Flag, Ints

MOST_WORK = 5e4  # terms, for each state
_MOST_TRIED = 1000
_MOST_CHILDREN = 32  # A parent with more rests little on any one of them.
_MOST_DIMENSIONS = 6  # With more, the second integral, which no posterior draw anchors, could be too rough.


@dataclass(frozen=True)
class _Integral:
    unknowns: set[int]
    factors: set[int]


def _as_clusters(integrals: list[_Integral]) -> Clusters:
    def listed(sets: list[set[int]]) -> tuple[Ints, Ints]:
        members, labels = np.array(sorted((member, k) for k, each in enumerate(sets) for member in each)).T
        return members, labels

    unknowns, factors = listed([each.unknowns for each in integrals]), listed([each.factors for each in integrals])
    return Clusters(*unknowns, *factors, len(integrals))


class Widened:
    """Gives a (state, unit) array for `units`: the wanted ones that have such parents, while work allows."""

    def __init__(self, graph: FactorGraph, unit: Ints, wanted: Ints, states: States) -> None:
        candidates, own = graph.unknowns[~graph.has(NOT_INTEGRABLE)[graph.unknowns]], set(own_unknowns(graph, unit))
        candidates = candidates[(graph.child_count[candidates] <= _MOST_CHILDREN) | np.isin(candidates, [*own])]
        places, readers = graph.edges(candidates)
        parents, blanket = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
        for unknown, reader in zip(candidates[places].tolist(), readers.tolist(), strict=True):
            parents[reader].add(unknown)
            blanket[unknown].add(reader)
        is_plain = graph.has(Flag.JOINT) & ~graph.has(Flag.FUNCTION)
        rounds: list[tuple[set[int], list[tuple[int, _Integral, _Integral]]]] = []  # No factor is twice in a round.
        spent = 0
        for number in wanted[:_MOST_TRIED].tolist():
            observations = set(np.flatnonzero(unit == number).tolist())
            unknowns = set().union(*(parents[each] for each in observations))
            while above := set().union(*(parents[each] & own for each in unknowns & own)) - unknowns:
                unknowns |= above
            factors = observations.union(*(blanket[each] for each in unknowns))
            size = dimensions(graph, np.array([*unknowns], np.intp)).sum()
            if unknowns <= own or size > _MOST_DIMENSIONS or not is_plain[[*factors]].all():
                continue
            if (spent := spent + 2 * len(factors) * evaluations(size)) > MOST_WORK:
                break
            without = _Integral(unknowns - own, factors - observations - (unknowns & own))
            if not (free := next((each for each in rounds if not each[0] & factors), None)):
                rounds.append(free := (set(), []))
            free[0].update(factors)
            free[1].append((number, _Integral(unknowns, factors), without))
        self.units = np.array([number for _, tasks in rounds for number, _, _ in tasks], np.intp)
        self._ratios = [
            (
                Integrals(graph, _as_clusters([whole for _, whole, _ in tasks]), states),
                Integrals(graph, _as_clusters([without for _, _, without in tasks]), states),
            )
            for _, tasks in rounds
        ]
        self.work = sum(whole.work + without.work for whole, without in self._ratios)
        self.largest_work = max((whole.work for whole, _ in self._ratios), default=0) // 8  # held at once, roughly

    def __call__(self, states: Floats, rng: np.random.Generator) -> Floats:
        return np.hstack([whole(states) - without(states, rng) for whole, without in self._ratios])
