"""Nodes recorded after the event, by repeating a run."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.memory import allocate_draws
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel, Monitor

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


def observed_values(model: BoundModel, variables: Sequence[str]) -> dict[str, Floats]:
    """The data of these `~` variables, with NaN in each cell that is not observed."""
    graph, nodes = (
        FactorGraph(model),
        Nodes.of(Monitor(model, [f"replicate({name})" for name in variables])).unwrapped(),
    )
    is_drawn = nodes.arrays(np.ones(len(nodes.cells)))
    arrays = {name: np.asarray(graph.data(name) * is_drawn[name]) for name in nodes.shapes}
    return {name: array for name, array in arrays.items() if not np.isnan(array).all()}  # not those wholly censored
