"""The model bound to new data, with the fit's draws put in the unknowns that are still the same."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bugs2c.analysis.axes import CODES, Axes, find_labels
from bugs2c.analysis.checking.replicates import AnyDraws
from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.likelihood.states import BLOCK_WORK, cells_of
from bugs2c.analysis.prediction.scenario import Scenario, recoded
from bugs2c.analysis.prediction.summaries import SUFFIX, Summaries
from bugs2c.analysis.structure import closure
from bugs2c.compilation.blueprint import Blueprint
from bugs2c.data import Values, gather
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import release
from bugs2c.draws.draws import Draws
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.memory import allocate_draws
from bugs2c.draws.nodes import Nodes, Shape, first_few
from bugs2c.draws.record import RunRecord
from bugs2c.errors import BugsError, mistake
from bugs2c.native.evaluator import Evaluator, Flag, Ints
from bugs2c.native.handles import BoundModel, Monitor
from bugs2c.notes import Notes
from bugs2c.syntax.tree import Stochastic


def _shapes(model: BoundModel) -> dict[str, Shape]:
    return {variable.name: variable.shape for variable in model.variables}


def _bound(fit: Draws, summaries: Summaries, truncated: Collection[str], old: Values, data: Values) -> BoundModel:
    run, library = fit.rerun, fit.rerun.model.library
    if rewritten := summaries.rewritten(run.program, truncated):
        ranks = library.ranks()
        ranks |= {name + SUFFIX: ranks[name] for name in rewritten.copied & ranks.keys()}
        library = Blueprint.of(library.name, rewritten.source, run.dialect, ranks).library()
        data = data | {name + SUFFIX: old[name] for name in rewritten.copied & old.keys()}
    try:
        return BoundModel(library, data, None, run.seed)
    except BugsError as error:
        raise BugsError(f"{error}\n  note: this is with the new data, for a prediction") from None


def _counterparts(new: FactorGraph, old: FactorGraph, fresh: Collection[str]) -> Ints:
    """By address in the new model: that of the same unknown cell in the old, or -1."""
    found, is_unknown = np.full(len(new.value), -1), np.zeros(len(old.value), bool)
    is_unknown[old.cells_of(np.flatnonzero(old.has(Flag.UNKNOWN | Flag.BARREN)))] = True
    for name, start, shape in zip(new.variable_names, new.starts, new.shapes, strict=True):
        if start < 0 or name in fresh or name not in old.variable_names:
            continue
        old_start, old_shape = old.starts[number := old.variable_names.index(name)], old.shapes[number]
        if "#" in name and shape != old_shape:  # The compiler's own variables have no rows to match.
            continue
        common = tuple(slice(min(a, b)) for a, b in zip(shape, old_shape, strict=True))
        here, there = (
            np.arange(np.prod(each), dtype=np.intp).reshape(each)[common].ravel() for each in (shape, old_shape)
        )
        found[start + here] = np.where(is_unknown[old_start + there], old_start + there, -1)
    return found


def _carried_cells(new: FactorGraph, counterparts: Ints) -> Ints:
    """Of the nodes whose every unknown cell has a counterpart."""
    nodes = np.flatnonzero(new.has(Flag.UNKNOWN | Flag.BARREN))
    owners = np.repeat(np.arange(len(nodes)), new.cell_count[nodes])
    lacking = np.bincount(owners, counterparts[new.cells_of(nodes)] < 0, len(nodes))
    return new.cells_of(nodes[lacking == 0])


def _estimated_top_level(fitted: FactorGraph) -> set[str]:
    return set(fitted.names_of(fitted.variable[fitted.has(Flag.TOP_LEVEL) & fitted.has(Flag.UNKNOWN)]))


def _last_outcomes(scenario: Scenario, outcomes: Sequence[str]) -> list[str]:
    """Those that no other reads, but to censor them."""
    censors = {
        relation.name
        for relation in scenario.axes.relations
        if isinstance(relation.statement, Stochastic)
        and relation.statement.distribution.name in ("dinterval", "dround")
    }
    others = set(outcomes) - censors
    last = [name for name in outcomes if name in others and closure([name], scenario.children) & others == {name}]
    return last or list(outcomes)


def _notes(
    scenario: Scenario, fitted: FactorGraph, wanted: Collection[str], fresh: Collection[str], labels: AxisLabels
) -> list[str]:
    estimated, above = set(fitted.names_of(fitted.variable[fitted.unknowns])), closure(wanted, scenario.parents)
    top_level = _estimated_top_level(fitted).difference(fresh)
    notes = []
    if redrawn := sorted((estimated & above).intersection(fresh).difference(scenario.new)):
        notes.append(
            f"{first_few(redrawn)}: drawn afresh from the prior, since the new data change its rows or parents"
        )
    for name in sorted((estimated & above).difference(fresh)):
        lengths = zip(scenario.kinds(name), scenario.shapes.get(name, ()), strict=True)
        if grown := [(k, size) for k, (kind, size) in enumerate(lengths) if scenario.resized.get(kind, 0) > size]:
            added = first_few([repr(label) for axis, size in grown for label in labels.along(name, axis)[size:]])
            notes.append(f"{name} has new cells{f' for {added}' * bool(added)}, which are drawn from its prior")
    if stale := sorted(name for name in top_level if scenario.parents[name] & scenario.changed):
        notes.append(f"the new data change the prior of {first_few(stale)}, which only a refit can take into account")
    return notes


def _with_ranks(given: Values, shapes: Mapping[str, Shape]) -> Values:
    """The arrays that the model uses. One value, or one row, may lack its first dimension."""
    found = {}
    for name in filter(shapes.__contains__, given):
        values, rank = given[name].values, len(shapes[name])
        values = values.squeeze() if values.ndim > rank else values
        if values.ndim not in (rank, rank - 1):
            raise mistake(f"{name} has {values.ndim} dimensions in the new data, and {rank} in the model")
        found[name] = replace(given[name], values=values if values.ndim == rank else values[None])
    if given and not found:
        raise mistake(f"the model uses none of the new data: {first_few(list(given))}")
    return found


def _scenario(fit: Draws, given: Values) -> Scenario:
    run, shapes = fit.rerun, _shapes(fit.rerun.model)
    old = {name: array for name, array in (run.model.library.stored_data() | run.given).items() if name in shapes}
    axes = Axes(run.program, {name: len(shape) for name, shape in shapes.items()})
    new = recoded(_with_ranks(given, shapes), old, axes, shapes, fit.labels)
    axes.join_by_length()
    return Scenario(axes, shapes, old, new)


def _check_fresh(scenario: Scenario, top_level: set[str], wanted: Collection[str], fresh: Sequence[str]) -> None:
    if odd := [name for name in fresh if name not in scenario.stochastic]:
        raise mistake(f"{odd[0]} cannot be drawn afresh, since it has no distribution")
    read = closure(wanted, scenario.parents).difference(fresh, scenario.new)
    rows = {kind for name in scenario.stochastic & scenario.old.keys() for kind in scenario.kinds(name)}
    if lost := sorted(
        name for name in top_level & read if (scenario.replaced - rows).intersection(scenario.kinds(name))
    ):
        cause = f"the new data change the size of {lost[0]}, so the fit says nothing of it"
        raise mistake(cause, help=f"check their shapes; or name {lost[0]} in fresh, to draw it from its prior")


def _evaluated(evaluator: Evaluator, inputs: Floats, seed: int) -> Floats:
    chains, length, width = inputs.shape
    draws, step = allocate_draws(chains, length, evaluator.width), max(1, BLOCK_WORK // (width + evaluator.width))
    for chain, key in enumerate(np.random.SeedSequence(seed).generate_state(chains, np.uint64).tolist()):
        for first in range(0, length, step):
            draws[chain, first : first + step] = evaluator(inputs[chain, first : first + step], key + first)
            release(inputs)
    return draws


def predict(
    fit: AnyDraws, data: Any, monitor: Sequence[str], fresh: Sequence[str], seed: int, logger: Notes
) -> AnyDraws:
    run, fitted = fit.rerun, FactorGraph(fit.rerun.model, 0)
    given = gather(data, run.program).values
    scenario, top_level = _scenario(fit, given), _estimated_top_level(fitted)
    outcomes = [each.name for each in run.model.variables if each.observed and each.name in scenario.stochastic]
    monitor = monitor or _last_outcomes(scenario, outcomes)
    wanted = {request.partition("[")[0].strip() for request in monitor}
    summaries = Summaries(scenario, [name for name in outcomes if name in scenario.old])
    summaries.detach()
    _check_fresh(scenario, top_level, wanted, fresh)

    disturbed = scenario.disturbed(top_level, fresh)
    new_data = scenario.data(wanted, disturbed)
    disturbed |= wanted.intersection(outcomes)
    parameters = set(fitted.names_of(fitted.variable[fitted.unknowns])).difference(outcomes)
    drawn = [name for name in parameters if name in disturbed or scenario.resized.keys() & scenario.kinds(name)]
    model = _bound(fit, summaries, drawn, scenario.old, new_data)
    labels = find_labels(run.program, _shapes(model), new_data, {}, _lasting_labels(fit.labels, scenario))
    requests = [labels.indexed(request) for request in monitor]
    nodes, graph = Nodes.of(Monitor(model, requests)), FactorGraph(model, 0)
    if not nodes.cells:
        raise mistake("there is nothing to predict", help="name a node that the model defines")
    counterparts = _counterparts(graph, fitted, disturbed)
    evaluator = Evaluator.of_nodes(graph, _carried_cells(graph, counterparts), requests, len(nodes.cells))

    draws = _evaluated(evaluator, cells_of(fit, fitted, counterparts[evaluator.inputs]), seed)
    unused = [name for name in given if name not in scenario.shapes]
    notes = [f"the model does not use these new data: {first_few(unused)}"] if unused else []
    result = fit.derive(draws, nodes.names, nodes.shapes)
    result.record = RunRecord(fit.seed, tuple(logger.say(notes + _notes(scenario, fitted, wanted, disturbed, labels))))
    result.labels = labels
    result.observed = {name: scenario.new[name].values for name in wanted & scenario.new.keys() & scenario.stochastic}
    return result


def _lasting_labels(labels: AxisLabels, scenario: Scenario) -> AxisLabels:
    """Those of the fit, but for axes that now stand for other things or have their labels in the new data."""
    renewed = scenario.replaced | {
        scenario.axes.kind((name, CODES)) for name, array in scenario.new.items() if array.levels
    }
    return replace(
        labels,
        of={
            name: [() if kind in renewed else own for kind, own in zip(scenario.kinds(name), axes, strict=False)]
            for name, axes in labels.of.items()
        },
    )
