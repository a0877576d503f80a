"""The parts of a report that need the model as well as the draws."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bugs2c.analysis.checking.criteria import Criteria
from bugs2c.analysis.checking.replicates import observed_values
from bugs2c.analysis.checking.sensitivity import sensitivity
from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.likelihood.states import checked_cells, holds_cells
from bugs2c.analysis.report.choosing import Choice
from bugs2c.analysis.report.pictures import Image, image
from bugs2c.analysis.table import Table
from bugs2c.draws.draws import Draws
from bugs2c.errors import BugsError
from bugs2c.native.evaluator import Flag

# Within these limits the checks are included unasked. The first holds only if the run must be repeated.
QUICK_WORK = 4e10  # additions: some 10 seconds
QUICK_OBSERVATIONS = 20_000
SENSITIVE_NODES, CHECKED_VARIABLES = 20, 4


@dataclass(frozen=True)
class Checks:
    criteria: Criteria | None = None
    sensitivity: Table | None = None
    predictive: list[Image] = field(default_factory=list)
    why_none: str = ""


def make_checks(fit: Draws, choice: Choice, wanted: bool | None, criteria: Callable[[], Criteria]) -> Checks:
    if wanted is False or not (wanted or fit.has_model):
        return Checks()
    graph = FactorGraph(fit.rerun.model, 0)
    if not (wanted or len(graph.observations)):
        return Checks(why_none="The model observes nothing, so there is nothing to check it against.")
    is_slow = not (holds_cells(fit, graph, checked_cells(graph)) or 0 < fit.record.work <= QUICK_WORK)
    if not wanted and (is_slow or len(graph.observations) > QUICK_OBSERVATIONS):
        how = "Ask for them with --criteria, or with criteria=True in Python."
        return Checks(why_none=f"The model checks, DIC, WAIC and LOO were left out, since this run was large. {how}")
    try:
        return _checks(fit, graph, choice, criteria)
    except BugsError as error:  # Checks that nobody asked for must not cost the report.
        if wanted:
            raise
        return Checks(why_none=f"The model checks could not be made: {error.cause}.")


def _checks(fit: Draws, graph: FactorGraph, choice: Choice, criteria: Callable[[], Criteria]) -> Checks:
    table = None
    if nodes := [fit.names[node] for node in choice.in_order() if choice.varies[node]][:SENSITIVE_NODES]:
        table = sensitivity(fit, nodes)
    given = fit.rerun.model.library.stored_data() | fit.rerun.given  # A trick's zeros are no data to check.
    drawable = graph.has(Flag.OBSERVATION) & ~graph.has(Flag.FUNCTION) & ~np.isnan(graph.value[graph.address])
    names = [name for name in graph.names_of(graph.variable[drawable]) if name in given]
    replicated = observed_values(fit.rerun.model, names) if names else {}
    names = [name for name, values in replicated.items() if np.nanstd(values) > 0][:CHECKED_VARIABLES]
    caption = "The observations, and replicates drawn from the fitted model"
    return Checks(criteria(), table, [image(fit, caption, "predictive", *names)] if names else [])
