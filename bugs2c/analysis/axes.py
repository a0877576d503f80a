"""Which dimensions of a model's arrays run over the same things, such as its rows or groups, from the syntax alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bugs2c.data import Array, Values
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.nodes import Shape
from bugs2c.errors import mistake
from bugs2c.syntax import walk
from bugs2c.syntax.relations import Relation, relations
from bugs2c.syntax.tree import Call, Expression, Logical, Loop, Number, Program, Range, Variable

Axis = tuple[str, int]  # a variable and one of its dimensions
CODES = -1  # in place of a dimension: the values of an array that serves as an index, as g does in a[g[i]]

_SUMMARIES = ("mean", "sd", "var", "sum", "prod", "min", "max", "length")
_CELL_BY_CELL = {"+", "-", "*", "/", "^", "neg", "abs", "equals", "exp", "ilogit", "log", "logit", "phi", "pow", "rank"}
_CELL_BY_CELL |= {"sqrt", "step", "ifelse", "<", "<=", ">", ">=", "==", "!="}


def _variables(relation: Relation) -> list[Variable]:
    return [node for node in walk(relation.statement) if isinstance(node, Variable)]


def outside_summaries(root: Expression) -> list[Variable | Call]:
    """Its variables and calls, but for those in a call that sums an array up as one number."""
    found: list[Variable | Call] = []
    pending = [root]
    while pending:
        if isinstance(part := pending.pop(), Variable):
            found.append(part)
        elif isinstance(part, Call) and not (part.name in _SUMMARIES and len(part.arguments) == 1):
            found.append(part)
            pending += part.arguments
    return found


def indexed_by(index: str, variables: Iterable[Variable]) -> Iterator[Axis]:
    for variable in variables:
        for dimension, subscript in enumerate(variable.subscripts):
            if subscript == Variable(index, span=variable.span):
                yield variable.name, dimension


def open_axes(variable: Variable, rank: int) -> list[Axis]:
    """The dimensions that it takes a slice of."""
    subscripts = variable.subscripts or (None,) * rank
    return [(variable.name, k) for k, each in enumerate(subscripts) if each is None or isinstance(each, Range)]


class Axes:
    """Axes are alike if a statement indexes them by one loop or pairs their cells, or one's codes index the other."""

    def __init__(self, program: Program, ranks: Mapping[str, int]) -> None:
        self.relations = list(relations(program.data_block + program.statements))
        self._ranks = ranks
        self._leader: dict[Axis, Axis] = {}
        self._limits: dict[str, set[Axis]] = defaultdict(set)  # the axes that each name is the last index of
        self._offset_limits: set[str] = set()
        for relation in self.relations:
            variables, indices = _variables(relation), {loop.index for loop in relation.loops}
            for loop in relation.loops:
                self._join(axes := list(indexed_by(loop.index, variables)))
                self._note_limit(loop, axes, variables)
            for variable in variables:
                for dimension, subscript in enumerate(variable.subscripts):
                    if isinstance(subscript, Variable) and subscript.subscripts and subscript.name not in indices:
                        self._join([(variable.name, dimension), (subscript.name, CODES)])
                    elif isinstance(subscript, Range) and (limit := _limit_of(subscript)):
                        self._limits[limit].add((variable.name, dimension))
            self._join_slices(relation)

    def join_by_length(self) -> None:
        """Also take as alike those that must be equally long, though they may run over different things."""
        by_loop: dict[int, list[Axis]] = defaultdict(list)
        for relation in self.relations:
            for loop in relation.loops:
                by_loop[id(loop)] += indexed_by(loop.index, _variables(relation))
                if isinstance(loop.over, Range) and isinstance(last := loop.over.high, Call) and last.name == "length":
                    by_loop[id(loop)] += [
                        axis for each in last.arguments if isinstance(each, Variable) for axis in open_axes(each, 1)
                    ]
            for product in walk(relation.statement):
                if isinstance(product, Call) and product.name in ("inprod", "%*%"):
                    left, right = (self._slice_of(each) for each in (product.arguments[0], product.arguments[-1]))
                    self._join(left[-1:] + right[:1])
                    self._join(left[:-1] and left[:1] + self._slice_of(relation.target)[:1])
        for axes in [*by_loop.values(), *map(list, self.limits().values())]:
            self._join(axes)

    def _slice_of(self, part: Expression) -> list[Axis]:
        if isinstance(part, Variable) and _is_from_first(part):
            return open_axes(part, self._ranks.get(part.name, 1))
        return []

    def _note_limit(self, loop: Loop, axes: list[Axis], variables: list[Variable]) -> None:
        if isinstance(loop.over, Range) and (limit := _limit_of(loop.over)):
            self._limits[limit].update(axes)
            sums = [each for v in variables for each in v.subscripts if isinstance(each, Call) and each.name != "-"]
            if any(isinstance(part, Variable) and part.name == loop.index for part in walk(*sums)):
                self._offset_limits.add(limit)  # With y[t + 1], the limit is not the length of y.

    def _join_slices(self, relation: Relation) -> None:
        statement = relation.statement
        if not isinstance(statement, Logical):
            return
        parts = outside_summaries(statement.value)
        if all(each.name in _CELL_BY_CELL for each in parts if isinstance(each, Call)):
            variables = [statement.target, *(each for each in parts if isinstance(each, Variable))]
            slices = [
                axes
                for each in variables
                if _is_from_first(each) and (axes := open_axes(each, self._ranks.get(each.name, 0)))
            ]
            if len({len(axes) for axes in slices}) == 1:
                for alike in zip(*slices, strict=True):
                    self._join(list(alike))

    def _join(self, axes: list[Axis]) -> None:
        for axis in axes:
            self._leader[self.kind(axis)] = self.kind(axes[0])

    def kind(self, axis: Axis) -> Axis:
        """One axis that stands for all that are like this one."""
        while (leader := self._leader.get(axis, axis)) != axis:
            axis = leader
        return axis

    def is_index(self, name: str) -> bool:
        return (name, CODES) in self._leader

    def limits(self) -> dict[str, set[Axis]]:
        """Each name that is the last index of some axes, as N is in 1:N, with their kinds."""
        return {
            name: set(map(self.kind, axes)) for name, axes in self._limits.items() if name not in self._offset_limits
        }

    def lengths(self, data: Values) -> dict[Axis, dict[int, str]]:
        """By kind of axis: the lengths that the data show, each with a description of where."""
        found: dict[Axis, dict[int, str]] = defaultdict(dict)
        for name, array in data.items():
            for dimension, length in enumerate(array.values.shape):
                which = "length" if array.values.ndim == 1 else f"size of dimension {dimension + 1}"
                found[self.kind((name, dimension))].setdefault(length, f"the {which} of {name}")
        codes = defaultdict(list)
        for name in filter(self.is_index, data):
            codes[self.kind((name, CODES))].append(name)
        for kind, names in codes.items():
            used = np.unique(np.concatenate([data[name].values.ravel() for name in names]))
            used, levels = used[~np.isnan(used)], max(len(data[name].levels) for name in names)
            if count := levels or len(used) * np.array_equal(used, np.arange(len(used)) + 1):
                found[kind].setdefault(count, f"the number of levels of {names[0]}")
        return found


def _limit_of(over: Range) -> str:
    is_plain = isinstance(over.low, Number) and isinstance(over.high, Variable) and not over.high.subscripts
    return over.high.name if is_plain and isinstance(over.high, Variable) else ""


def _is_from_first(variable: Variable) -> bool:
    ranges = [each for each in variable.subscripts if isinstance(each, Range)]
    return all(isinstance(each.low, Number) and each.low.value == 1 for each in ranges)


def missing_limits(program: Program, data: Values) -> tuple[Values, list[str]]:
    """Values for the limits that nothing gives and that can only be one length or one number of levels, with notes."""
    axes = Axes(program, {name: array.values.ndim for name, array in data.items()})
    axes.join_by_length()
    taken = {name.lower() for name in data if not data[name].values.ndim}  # `n` for `N` is a slip, and no omission.
    defined = {relation.name for relation in axes.relations} | {each.target.name for each in program.constants}
    indices = {loop.index for relation in axes.relations for loop in relation.loops}
    lengths, values, notes = axes.lengths(data), {}, []
    for name, kinds in axes.limits().items():
        found = {length: where for kind in kinds for length, where in lengths.get(kind, {}).items()}
        is_slip = name.lower() in taken and not {name.lower(), name.upper()} & data.keys() & axes.limits().keys()
        if len(found) == 1 and name not in data and name not in defined | indices and not is_slip:
            ((length, where),) = found.items()
            values[name] = Array(np.array(float(length)))
            notes.append(f"the data do not give {name}, so it is taken as {length:,}, {where}")
    return values, notes


def find_labels(
    program: Program, shapes: Mapping[str, Shape], data: Values, given: Mapping[str, Any], known: AxisLabels
) -> AxisLabels:
    """Labels for every axis that is like one with some: the data's levels, those `known`, or those `given`."""
    axes = Axes(program, {name: len(shape) for name, shape in shapes.items()})
    sources = {(name, CODES): array.levels for name, array in data.items() if array.levels and axes.is_index(name)}
    sources |= {(name, k): tuple(labels) for name, own in known.of.items() for k, labels in enumerate(own) if labels}
    wishes = _checked(given, shapes, axes)
    wished = {axes.kind(axis) for axis in wishes}
    by_kind = defaultdict(set)
    for axis, labels in (
        {axis: each for axis, each in sources.items() if axes.kind(axis) not in wished} | wishes
    ).items():
        by_kind[axes.kind(axis)].add(labels)

    def labels_of(axis: Axis) -> tuple[str, ...]:
        found = by_kind.get(axes.kind(axis), set())
        labels = wishes.get(axis) or (next(iter(found)) if len(found) == 1 else sources.get(axis, ()))
        return () if labels == tuple(str(k + 1) for k in range(len(labels))) else labels

    every = {name: [labels_of((name, k)) for k in range(len(shape))] for name, shape in shapes.items()}
    return AxisLabels({name: own for name, own in every.items() if any(own)})


def _checked(given: Mapping[str, Any], shapes: Mapping[str, Shape], axes: Axes) -> dict[Axis, tuple[str, ...]]:
    if not isinstance(given, Mapping):
        raise mistake('labels must be a mapping such as {"a": ["Oslo", "Bergen"]}')
    found = {}
    for name, labels in given.items():
        if not shapes.get(name):
            raise mistake(f"{name} cannot have labels, since the model has no such array")
        shape = shapes[name]
        by_axis = {CODES: labels} if axes.is_index(name) else dict(enumerate([labels] if len(shape) == 1 else labels))
        if CODES not in by_axis and len(by_axis) != len(shape):
            raise mistake(f"{name} needs a list of labels, or None, for each of its {len(shape)} dimensions")
        for dimension, own in by_axis.items():
            if own is None:
                continue
            texts = () if isinstance(own, str) else tuple(map(str, own))
            if dimension != CODES and len(texts) != shape[dimension]:
                raise mistake(f"{name} needs {shape[dimension]:,} labels, and has been given {len(texts):,}")
            if len(set(texts)) < len(texts):
                raise mistake(f"the labels of {name} must all differ")
            found[name, dimension] = texts
    return found
