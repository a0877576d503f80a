"""The joint density of the data and the shared unknowns, with every constant."""

import numpy as np

from bugs2c.analysis.likelihood.coordinates import Coordinates
from bugs2c.analysis.likelihood.graph import FactorGraph, address_requests
from bugs2c.analysis.likelihood.pointwise import NOT_INTEGRABLE, affordable
from bugs2c.analysis.likelihood.quadrature import Clusters, Terms, TermValues
from bugs2c.analysis.likelihood.states import States
from bugs2c.analysis.likelihood.summation import LOG_ZERO, Forest, SumProduct, summable
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Flag
from bugs2c.native.handles import BoundModel, Density, Monitor

_DRAWS_FOR_WINDOWS = 100  # of the discrete cells, whose range tells over which values to sum them


def require_normalised(graph: FactorGraph, lacks: str) -> None:
    """`lacks` says what the model has not, if its joint density has no known constants."""
    if len(improper := np.flatnonzero(graph.has(Flag.UNNORMALISED) & graph.has(Flag.JOINT))):
        own = [
            name for number in np.unique(graph.variable[improper]) if "#" not in (name := graph.variable_names[number])
        ]
        names = first_few(own) or "a spatial field"
        cause = f"the model {lacks}, since the prior of {names} is improper or has no known constant"
        raise mistake(cause, help="give every unknown a proper prior that you believe")
    if len(cut := np.flatnonzero(graph.has(Flag.CUT))):
        names = first_few(graph.names_of(graph.variable[cut]))
        raise mistake(f"the model {lacks}, since {names} is used through cut(), a bound of I(), or a cycle")


def _random_effects(graph: FactorGraph) -> Clusters:
    """In small clusters: all below the top level or, where that joins too many, only those at the bottom."""
    effects = graph.unknowns[~graph.has(NOT_INTEGRABLE | Flag.TOP_LEVEL)[graph.unknowns]]
    small = affordable(graph, Clusters.connected(graph, effects)).unknowns
    places, readers = graph.edges(others := np.setdiff1d(effects, small))
    above = others[places[graph.has(Flag.UNKNOWN)[readers] & (readers != others[places])]]
    return affordable(graph, Clusters.connected(graph, np.setdiff1d(effects, above)))


class Joint:
    """Its log at each state, as a function of the unknowns that are `remaining`. See `Integrals` for `rng`."""

    def __init__(self, graph: FactorGraph, states: States, *, integrate: bool = True) -> None:
        terms = Terms(
            graph, _random_effects(graph) if integrate else Clusters.connected(graph, graph.unknowns[:0]), states
        )
        forest = Forest.among(terms, summable(graph))
        self._plain = TermValues(terms, np.setdiff1d(terms.of_factor[graph.has(Flag.JOINT)], forest.terms))
        self._sums = [SumProduct(terms, forest.trees(roots)) for roots in forest.batches()]
        self.remaining = np.setdiff1d(graph.unknowns, np.concatenate([terms.clusters.unknowns, forest.unknowns]))
        self.work = self._plain.work + sum(each.work for each in self._sums)

    def __call__(self, states: Floats, rng: np.random.Generator | None = None) -> Floats:
        logs = self._plain(states, rng).sum(axis=1)
        for sums in self._sums:
            by_tree = sums.log_sums(sums.tables(states, rng))
            logs += np.where(by_tree > LOG_ZERO / 2, by_tree, -np.inf).sum(axis=0)
        return np.asarray(logs)


@np.errstate(all="ignore")
def dropped_constant(model: BoundModel, density: Density, point: Floats, jacobian: bool) -> float:
    """What the runtime's log density lacks. It is found at two points, in case that is no constant at all."""
    graph = FactorGraph(model)
    require_normalised(graph, "has no density with known constants")
    monitor, points = Monitor(model, address_requests(graph.state_cells)), [point, point + 0.01]
    states = np.array([[density.read_at(each, monitor) for each in points] for _ in range(_DRAWS_FOR_WINDOWS)])
    joint = Joint(graph, States(states), integrate=False)
    whole = joint(states[0])
    gaps = whole - [density.evaluate(each, jacobian, None) for each in points]
    if not graph.has(Flag.DISCRETE)[joint.remaining].any():
        coordinates = Coordinates(graph, joint.remaining)
        gaps += coordinates.natural(coordinates.free(states[0]))[1].sum(axis=1) * jacobian
        if coordinates.size == len(point) and abs(gaps[0] - gaps[1]) < 1e-6 + 1e-13 * min(abs(whole[0]), 1e10):
            return float(gaps[0])
    note = "they are not for censored cells, probability vectors, or discrete cells that are tangled"
    raise mistake(
        "the constants of this log density are not known", note=note, help="fit.marginal_likelihood() has them"
    )
