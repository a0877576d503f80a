"""The deviance information criterion (Spiegelhalter, Best, Carlin and van der Linde 2002, JRSS B 64)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bugs2c.analysis.likelihood.graph import Densities, FactorGraph
from bugs2c.analysis.likelihood.states import States
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import first_few
from bugs2c.native.evaluator import Flag, Ints

TOTAL = "(total)"  # No variable can have this name.


@dataclass(frozen=True, eq=False, repr=False)
class Dic(Table):
    """By observed variable, and in total. `pointwise` has each observation's share; that of pD is its leverage."""

    pointwise: Table = field(kw_only=True)


def dic_columns(dbar: Floats, dhat: Floats, pv: Floats) -> dict[str, Column]:
    figures = {"Dbar": dbar, "Dhat": dhat, "pD": dbar - dhat, "DIC": 2 * dbar - dhat, "pV": pv}
    return {key: Column(key, values, ".2f") for key, values in figures.items()}


def _variable_starts(graph: FactorGraph) -> Ints:
    return np.unique(graph.variable[graph.require_observations()], return_index=True)[1]


def _totals(shares: Floats, starts: Ints) -> Floats:
    by_variable = np.add.reduceat(shares, starts, axis=-1)
    return np.concatenate([by_variable, by_variable.sum(axis=-1, keepdims=True)], axis=-1)


def measure_dic(graph: FactorGraph, states: States) -> Dic:
    starts, densities = _variable_starts(graph), Densities(graph, graph.observations, states.typical)

    def sums(block: Floats) -> tuple[Floats, Floats, Floats]:
        logs = densities(block)
        return logs.sum(axis=0), block.sum(axis=0), _totals(logs, starts)

    log_sum, state_sum, totals = np.zeros(len(graph.observations)), np.zeros(len(states.typical)), []
    for logs, cells, by_variable in states.map(sums, densities.work):
        log_sum += logs
        state_sum += cells
        totals.append(by_variable)
    with np.errstate(all="ignore"):
        pv = 2 * np.concatenate(totals).var(axis=0, ddof=len(states) > 1)
    return dic_at_means(graph, -2 * log_sum / len(states), state_sum / len(states), pv)


def dic_at_means(graph: FactorGraph, dbar: Floats, mean_state: Floats, pv: Floats | None = None) -> Dic:
    """From the posterior means of each observation's deviance, and of the unknowns."""
    starts, names, notes = _variable_starts(graph), graph.observed_names(), []
    discrete = graph.columns_of(graph.unknowns[graph.has(Flag.DISCRETE)[graph.unknowns]])
    dhat = np.full(len(dbar), np.nan)
    for name, own in zip(names, np.split(np.arange(len(dbar)), starts[1:]), strict=True):
        densities = Densities(graph, graph.observations[own], mean_state)
        if np.isnan(dbar[own]).any():
            notes.append(f"the deviance of {name} is undefined: it is a spatial field, or has bounds with no formula")
        elif len(read := np.intersect1d(densities.columns, discrete)):
            parents = first_few(graph.names_of(graph.variable_at(graph.state_cells[read])))
            notes.append(_undefined(name, f"it depends on the discrete {parents}, whose mean is no possible value"))
        elif np.isfinite(logs := densities(mean_state[None])[0]).all():
            dhat[own] = -2 * logs
        else:
            notes.append(_undefined(name, "its density is zero at the posterior means"))
    variables: Sequence[str] = [*names, TOTAL]
    columns = dic_columns(
        _totals(dbar, starts), _totals(dhat, starts), np.full(len(variables), np.nan) if pv is None else pv
    )
    shares = {"Dbar": dbar, "Dhat": dhat, "leverage": dbar - dhat}
    observations = graph.nodes_at(graph.address[graph.observations]).names
    pointwise = Table(observations, {key: Column(key, values, ".3f") for key, values in shares.items()})
    return Dic(variables, columns, "observed", notes, pointwise=pointwise)


def _undefined(name: str, cause: str) -> str:
    return f"Dhat, pD and DIC are undefined for {name}: {cause}"
