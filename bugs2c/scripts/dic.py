"""DIC from a recorder's running means, so that a script's run need not be repeated."""

import numpy as np

from bugs2c.analysis.checking.dic import Dic, dic_at_means
from bugs2c.analysis.likelihood.graph import FactorGraph, address_requests
from bugs2c.analysis.structure import density_inputs
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Flag
from bugs2c.native.handles import Variable
from bugs2c.scripts.recorders import Kind
from bugs2c.scripts.run import Run


def observed_and_parents(run: Run) -> tuple[list[str], list[Variable]]:
    """The variables that add to the deviance, and the unknown ones that it reads."""
    observed = FactorGraph(run.model).observed_names()
    needed = set(observed).union(*(density_inputs(run.request.document.program, name) for name in observed))
    return observed, [variable for variable in run.model.variables if variable.unknown and variable.name in needed]


def record_deviance(run: Run, kind: Kind, thin: int = 1) -> None:
    """Record each observation's share of the deviance and, for Dhat, the continuous unknowns."""
    graph = FactorGraph(run.model)
    continuous = np.sort(graph.cells_of(graph.unknowns[~graph.has(Flag.DISCRETE)[graph.unknowns]]))
    shares = [f"deviance({name})" for name in graph.observed_names()]
    run.record(kind, [*shares, *(address_requests(continuous) if kind == "dic" else [])], thin)


def measure_dic(run: Run) -> Dic:
    if not (recorders := run.of_kind("dic")):
        raise mistake("the DIC monitor is not set", help="set it, and then update the model")
    if not recorders[0].count:
        raise mistake("there are no draws of the deviance yet", help="update the model after setting the monitor")
    graph, means = FactorGraph(run.model), dict(zip(recorders[0].cells, recorders[0].means.mean(axis=0), strict=True))
    observations = graph.nodes_at(graph.address[graph.observations]).cells
    state = [
        means.get(("#", address), means.get(cell, np.nan))  # A run that was saved in format 1 recorded them by name.
        for address, cell in zip(graph.state_cells.tolist(), graph.nodes_at(graph.state_cells).cells, strict=True)
    ]
    shares = [means.get((f"deviance({name})", offset), np.nan) for name, offset in observations]
    return dic_at_means(graph, np.array(shares), np.array(state))
