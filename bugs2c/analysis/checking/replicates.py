"""Nodes recorded after the event, and replicates of the observations."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.likelihood.states import cells_of
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.memory import allocate_draws
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Evaluator
from bugs2c.native.handles import BoundModel, Monitor

MOST_CHECKED_DRAWS, _FEWEST_CHECKED_DRAWS, _CHECKED_VALUES = 1000, 100, 1e7

AnyDraws = TypeVar("AnyDraws", bound=Draws)


def replay(fit: AnyDraws, monitors: Sequence[str], *, unwrap: bool = False) -> AnyDraws:
    nodes = fit.rerun.nodes(monitors)
    if not nodes.cells:
        raise mistake("there is nothing to record", help="name a node that the model defines")
    draws, done = allocate_draws(len(fit.draws), len(fit.iterations), len(nodes.cells)), 0
    for block in fit.rerun.blocks(monitors, fit.iterations):
        draws[:, done : done + block.shape[1]] = block
        done += block.shape[1]
    nodes = nodes.unwrapped() if unwrap else nodes
    return fit.derive(draws, nodes.names, nodes.shapes)


def replicate(fit: AnyDraws, variables: Sequence[str]) -> AnyDraws:
    variables = variables or FactorGraph(fit.rerun.model).observed_names()
    result = replay(fit, [f"replicate({name})" for name in variables], unwrap=True)
    result.observed = observed_values(fit.rerun.model, result.keys())
    return result


def some_replicates(fit: Draws, variables: Sequence[str]) -> Draws:
    """Enough for a picture. The run is repeated only if the fit does not hold every unknown."""
    model, graph = fit.rerun.model, FactorGraph(fit.rerun.model, 0)
    requests = [f"replicate({name})" for name in variables or graph.observed_names()]
    nodes = Nodes.of(Monitor(model, requests)).unwrapped()
    if not nodes.cells:
        raise mistake("there is nothing to replicate", help="name an observed variable")
    evaluator = Evaluator.of_nodes(graph, graph.state_cells, requests, len(nodes.cells))
    most = min(MOST_CHECKED_DRAWS, max(_FEWEST_CHECKED_DRAWS, _CHECKED_VALUES / len(nodes.cells)))
    inputs = cells_of(fit, graph, evaluator.inputs, most)
    draws = [evaluator(chain, fit.rerun.seed + (number << 32)) for number, chain in enumerate(inputs)]
    result = fit.derive(np.array(draws), nodes.names, nodes.shapes)
    result.observed = observed_values(model, result.keys())
    return result


def observed_values(model: BoundModel, variables: Sequence[str]) -> dict[str, Floats]:
    """The data of these `~` variables, with NaN in each cell that is not observed."""
    graph, nodes = (
        FactorGraph(model),
        Nodes.of(Monitor(model, [f"replicate({name})" for name in variables])).unwrapped(),
    )
    is_drawn = nodes.arrays(np.ones(len(nodes.cells)))
    arrays = {name: np.asarray(graph.data(name) * is_drawn[name]) for name in nodes.shapes}
    return {name: array for name, array in arrays.items() if not np.isnan(array).all()}  # not those wholly censored
