"""Sampling from the prior: the same model, bound with its observations taken out."""

from typing import Any, NamedTuple

import numpy as np

from bugs2c.analysis.checking.replicates import observed_values
from bugs2c.api.simulation import observed_cells
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.run.preparation import CompiledModel
from bugs2c.syntax.relations import relations


class Prior(NamedTuple):
    data: dict[str, Floats]
    monitor: list[str]  # what is recorded by default
    observed: dict[str, Floats]  # what was taken out


def without_observations(model: CompiledModel, data: Any) -> Prior:
    run = model.prepare(data, [])
    program = model.inputs.program()
    found = list(relations(program.statements))
    stochastic = {relation.name for relation in found if relation.is_stochastic}
    observed = [v.name for v in run.model.variables if v.observed and v.name in stochastic]
    given = model.library.stored_data() | run.data
    blank = {name: array.values for name, array in given.items()}
    for name in blank.keys() & observed:
        blank[name] = np.where(observed_cells(run.model, name, given), np.nan, blank[name])

    computed = [relation.name for relation in relations(program.data_block) if relation.name in observed]
    variables = [] if computed else model.prepare(blank, []).model.variables
    if still_observed := computed or [v.name for v in variables if v.observed and v.name in observed]:
        cause = f"the observations of {first_few(still_observed)} cannot be taken out, since the model computes them"
        raise mistake(cause, help="give them as data; a likelihood written by the zeros trick has no replicates")
    monitor = [v.name for v in variables if v.is_top_level or v.name in observed]
    return Prior(blank, monitor, observed_values(run.model, observed))
