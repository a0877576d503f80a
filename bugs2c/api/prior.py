"""Sampling from the prior: the same model, bound with its observations taken out."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs2c.analysis.checking.replicates import observed_values
from bugs2c.analysis.structure import relations
from bugs2c.api.fit import Fit
from bugs2c.api.simulation import observed_cells
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.run.rerun import Repeatable

if TYPE_CHECKING:
    from bugs2c.api.model import Model

_DEFAULTS: dict[str, Any] = {"draws": 1000, "inits": []}


def sample_prior(model: "Model", data: Any, monitor: str | Iterable[str] | None, options: dict[str, Any]) -> Fit:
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
    if monitor is None:
        monitor = [v.name for v in variables if v.is_top_level or v.name in observed]
    fit = model.sample(blank, monitor=monitor, **_DEFAULTS | options)
    posterior = Repeatable(run.bind, run.data, model.inputs.program, {0: {}}, 1, None, 0, 1, progress=False)
    fit.observed = observed_values(posterior, observed) if observed else {}
    return fit
