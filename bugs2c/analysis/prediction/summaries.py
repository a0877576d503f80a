"""Summaries of the data that are part of the fitted model, such as the mean that centres a covariate.

They must keep the fit's values, or the coefficients would mean something else. So the model's text is given a copy of
each array that they read, under another name, which holds the fit's data.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from bugs2c.analysis.axes import indexed_by, open_axes, outside_summaries
from bugs2c.analysis.prediction.scenario import Scenario
from bugs2c.analysis.structure import closure
from bugs2c.errors import Source
from bugs2c.syntax import walk
from bugs2c.syntax.relations import Relation
from bugs2c.syntax.tree import Call, Expression, Logical, Node, Program, Range, Stochastic, Variable

SUFFIX = ".as.fitted"
_SIZES = ("length", "dim")


class Rewritten(NamedTuple):
    source: Source
    copied: set[str]  # the data that it needs again, with the suffix


def _variables(*roots: Node) -> list[Variable]:
    return [node for node in walk(*roots) if isinstance(node, Variable)]


class Summaries:
    def __init__(self, scenario: Scenario, observed: Collection[str]) -> None:
        """`observed` has the variables that the fit's data give whole."""
        self._scenario, relations = scenario, scenario.axes.relations
        self._reads = {name: set[str]() for name in scenario.shapes}  # loops' limits included
        for relation in relations:
            if not relation.is_stochastic:
                roots = (relation.statement, *(loop.over for loop in relation.loops))
                self._reads.setdefault(relation.name, set()).update(each.name for each in _variables(*roots))
        random = scenario.stochastic.difference(observed)
        self._data = {name for name in self._reads if not closure([name], self._reads) & random}
        resized = [name for name in scenario.old if scenario.resized.keys() & scenario.kinds(name)]
        moved = {*scenario.new, *scenario.limits, *observed, *resized}
        self._moved = {name for name in self._data if closure([name], self._reads) & moved}
        self._kinds = {kind for name in scenario.changed for kind in scenario.kinds(name)} | scenario.resized.keys()
        limits = [loop.over for relation in relations for loop in relation.loops]
        limits += [node for relation in relations for node in walk(relation.statement) if isinstance(node, Range)]
        sizes = {each.name for each in _variables(*limits) if not scenario.shapes.get(each.name)}
        fitted = closure(observed, scenario.parents) - sizes
        found = [(relation, each) for relation in relations for each in self._within(relation)]
        kept = [each for relation, each in found if relation.name in fitted]
        self._found = [(relation, each) for relation, each in found if each in kept and relation.name not in sizes]

    def _within(self, relation: Relation) -> Iterator[Expression]:
        """The largest expressions of data alone that gather cells along a changing axis, and are for no one row."""
        scenario, statement = self._scenario, relation.statement
        indices = {loop.index for loop in relation.loops}
        pending = [statement.value] if isinstance(statement, Logical) else list(statement.distribution.arguments)
        while pending:
            if not isinstance(part := pending.pop(), Call) or part.name in _SIZES:
                continue
            read = [each for each in _variables(part) if each.name not in indices]
            by_row = {scenario.axes.kind(axis) for index in indices for axis in indexed_by(index, read)}
            loose = [each for each in outside_summaries(part) if isinstance(each, Variable)]
            is_summary = part.name in ("inprod", "ranked") or self._kinds.isdisjoint(self._sliced(loose))
            is_of_data = all(each.name in self._data for each in read) and self._kinds.isdisjoint(by_row)
            is_gathered = not self._kinds.isdisjoint(self._sliced(read)) or any(
                self._is_total(each, relation) for each in read
            )
            if is_summary and is_of_data and is_gathered:
                yield part
            else:
                pending += part.arguments

    def _is_total(self, read: Variable, reader: Relation) -> bool:
        """As `sum(y[i, ])` is in `y[i, 1:K] ~ dmulti(p[], sum(y[i, ]))`. It must outlast the outcome it reads."""
        scenario = self._scenario
        arithmetic = [each for each in read.subscripts if isinstance(each, Call | Range)]
        is_lagged = any(each.name in reader.indices for each in _variables(*arithmetic))
        is_above = read.name in scenario.stochastic and reader.name in closure([read.name], scenario.parents)
        return is_above and not is_lagged and bool(self._sliced([read]))

    def _sliced(self, variables: list[Variable]) -> set[tuple[str, int]]:
        axes, shapes = self._scenario.axes, self._scenario.shapes
        return {axes.kind(axis) for each in variables for axis in open_axes(each, len(shapes.get(each.name, ())))}

    def detach(self) -> None:
        """Tell the scenario that what reads an array only through such a summary no longer depends on it."""
        for name in {relation.name for relation, _ in self._found}:
            inside = [each for relation, part in self._found if relation.name == name for each in _variables(part)]
            outside = {
                each.name
                for relation in self._scenario.axes.relations
                if relation.name == name
                for each in relation.parents
                if not any(each is other for other in inside)
            }
            for parent in {each.name for each in inside} - outside:
                self._scenario.parents[name].discard(parent)
                self._scenario.children[parent].discard(name)

    def rewritten(self, program: Program, truncated: Collection[str]) -> Rewritten | None:
        """The `truncated` parameters get T() for I() too, since a fresh draw of one must lie within its bounds."""
        text = program.source.text
        for statement in (
            relation.statement for relation in self._scenario.axes.relations if relation.name in truncated
        ):
            if isinstance(statement, Stochastic) and statement.bounds and statement.bounds.kind != "T":
                text = f"{text[: statement.bounds.span.start]}T{text[statement.bounds.span.start + 1 :]}"
        if not self._found and text == program.source.text:
            return None
        read = [each for _, part in self._found for each in _variables(part)]
        copied = closure({each.name for each in read}, self._reads) & self._moved
        copies = []
        for relation in self._scenario.axes.relations:
            if relation.name in copied and not relation.is_stochastic:
                loops = "".join(f"for ({loop.index} in {self._renamed(loop.over)}) {{ " for loop in relation.loops)
                copies.append(f"{loops}{self._renamed(relation.statement)}{' }' * len(relation.loops)}; ")
        additions = self._suffixes(read) | {program.statements[0].span.start: "".join(copies)}
        return Rewritten(Source(program.source.name, _with_additions(text, additions)), copied)

    def _suffixes(self, variables: list[Variable], start: int = 0) -> dict[int, str]:
        return {each.span.start + len(each.name) - start: SUFFIX for each in variables if each.name in self._moved}

    def _renamed(self, node: Node) -> str:
        return _with_additions(node.span.text, self._suffixes(_variables(node), node.span.start))


def _with_additions(text: str, additions: dict[int, str]) -> str:
    for position in sorted(additions, reverse=True):
        text = text[:position] + additions[position] + text[position:]
    return text
