"""What new data mean: which arrays they replace or extend, and which unknowns of the fit they leave as they were."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bugs2c.analysis.axes import CODES, Axes, Axis
from bugs2c.analysis.structure import closure
from bugs2c.data import Array, Values
from bugs2c.data.values import Floats
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.nodes import Shape
from bugs2c.errors import mistake
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Stochastic, Variable


def recoded(new: Values, old: Values, axes: Axes, shapes: Mapping[str, Shape], labels: AxisLabels) -> Values:
    """The new data with their categories numbered as the fit's were, and any new ones after those."""
    known: dict[Axis, list[str]] = {
        axes.kind((name, CODES)): list(old[name].levels) for name in old if old[name].levels
    }
    for name, shape in shapes.items():
        for dimension in range(len(shape)):
            if own := labels.along(name, dimension):
                known.setdefault(axes.kind((name, dimension)), list(own))
    values = dict(new)
    for name in [name for name in new if new[name].levels]:
        if (levels := known.get(axes.kind((name, CODES)))) is None:
            cause = f"{name} holds text or categories in the new data, but numbers in the fit's"
            raise mistake(cause, help="give the fit labels for its numbers, or give numbers here")
        number = {level: code for code, level in enumerate(levels, 1)}
        codes = np.nan_to_num(new[name].values).astype(int)
        for level in [new[name].levels[code - 1] for code in np.unique(codes) if code]:
            if level not in number:
                levels.append(level)
                number[level] = len(levels)
        table = np.array([np.nan, *(number.get(level, np.nan) for level in new[name].levels)])
        values[name] = replace(new[name], values=np.asarray(table[codes]))
    return {
        name: replace(array, levels=tuple(known.get(axes.kind((name, CODES)), ()))) for name, array in values.items()
    }


def _begins_with(new: Floats, old: Floats, may_lack: bool) -> bool:
    if new.ndim != old.ndim or any(a < b for a, b in zip(new.shape, old.shape, strict=True)):
        return False
    start = new[tuple(map(slice, old.shape))]
    return bool(((start == old) | (np.isnan(start) & (may_lack | np.isnan(old)))).all())


def _padded(values: Floats, shape: Shape) -> Floats:
    result = np.full(shape, np.nan)
    common = tuple(slice(min(a, b)) for a, b in zip(shape, values.shape, strict=True))
    result[common] = values[common]
    return result


class Scenario:
    """`shapes` has the fit's variables. Afterwards:

    resized    the new length of each kind of axis whose length changes
    replaced   those kinds whose indices stand for new things, and not for the fit's with more after them
    changed    the data whose values for the fit's own indices change
    """

    def __init__(self, axes: Axes, shapes: Mapping[str, Shape], old: Values, new: Values) -> None:
        self.axes, self.shapes, self.old, self.new = axes, shapes, old, new
        self.stochastic = {relation.name for relation in axes.relations if relation.is_stochastic}
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.children: dict[str, set[str]] = defaultdict(set)
        limits = axes.limits()
        for relation in axes.relations:
            for parent in (
                {each.name for each in relation.parents} - _censoring_bounds(relation.statement) - limits.keys()
            ):
                self.parents[relation.name].add(parent)
                self.children[parent].add(relation.name)
        self.resized = self._new_lengths(limits)
        self.changed = {
            name
            for name in new.keys() - limits.keys()
            if name not in old or not _begins_with(new[name].values, old[name].values, name in self.stochastic)
        }
        self.replaced = {kind for name in self.changed for kind in self.kinds(name) if kind in self.resized}
        self.limits = {
            name: Array(np.array(float(max(self.resized[kind] for kind in kinds & self.resized.keys()))))
            for name, kinds in limits.items()
            if name in old and name not in new and kinds & self.resized.keys()
        }

    def kinds(self, name: str) -> list[Axis]:
        return [self.axes.kind((name, dimension)) for dimension in range(len(self.shapes.get(name, ())))]

    def _new_lengths(self, limits: Mapping[str, set[Axis]]) -> dict[Axis, int]:
        before: dict[Axis, int] = defaultdict(int)
        for name, shape in self.shapes.items():
            for kind, length in zip(self.kinds(name), shape, strict=True):
                before[kind] = max(before[kind], length)
        lengths: dict[Axis, int] = {}
        for name in filter(self.axes.is_index, self.new):
            kind = self.axes.kind((name, CODES))
            lengths[kind] = max(
                lengths.get(kind, before[kind]), int(np.nan_to_num(self.new[name].values).max(initial=0))
            )
        sources: dict[Axis, str] = {}
        for name, array in self.new.items():
            for kind, length in zip(self.kinds(name), array.values.shape, strict=False):
                if kind in sources and lengths[kind] != length and self.shapes[sources[kind]] == self.shapes[name]:
                    raise mistake(f"{sources[kind]} and {name} have different lengths in the new data")
                lengths[kind], sources[kind] = max(length, lengths[kind]) if kind in sources else length, name
        for name in limits.keys() & self.new.keys():
            if self.new[name].values.size == 1 and np.isfinite(self.new[name].values).all():
                lengths |= dict.fromkeys(limits[name] - sources.keys(), int(self.new[name].values.item()))
        return {kind: length for kind, length in lengths.items() if length != before[kind]}

    def is_on_new_axis(self, name: str) -> bool:
        return not self.replaced.isdisjoint(self.kinds(name))

    def disturbed(self, fixed: Collection[str], fresh: Collection[str]) -> set[str]:
        """The variables whose values no longer hold, other than those that are `fixed`: all below what has changed."""
        starts = {*self.changed, *fresh, *filter(self.is_on_new_axis, self.shapes)}
        return closure(starts, {name: children.difference(fixed) for name, children in self.children.items()})

    def data(self, wanted: Collection[str], disturbed: Collection[str]) -> Values:
        """All that the model is to be bound to. Outcomes that are to be predicted are NA."""
        above, data = closure(wanted, self.parents), self.old | self.limits | self.new
        for name, array in data.items():
            lengths = zip(self.kinds(name), array.values.shape, strict=False)
            shape = tuple(self.resized.get(kind, length) for kind, length in lengths) or array.values.shape
            is_longer = any(a > b for a, b in zip(shape, array.values.shape, strict=False))
            is_read = any(child in above for child in self.children[name])
            if name in self.new:
                if name in self.stochastic and name in wanted and not is_read:
                    data[name] = Array(np.full(array.values.shape, np.nan))
            elif name in self.stochastic:
                is_void = name in disturbed or (name in wanted and not (is_read and is_longer))
                data[name] = Array(np.full(shape, np.nan) if is_void else _padded(array.values, shape))
            elif (is_longer or self.is_on_new_axis(name)) and name in above:
                raise mistake(f"the new data must give {name} too, since they have other rows than the fit's")
            elif shape != array.values.shape:  # Nothing that is wanted reads it, but the model must still bind.
                data[name] = replace(
                    array, values=np.resize(array.values, shape) if is_longer else _padded(array.values, shape)
                )
        return data


def _censoring_bounds(statement: object) -> set[str]:
    """The names that serve only there. A prediction is of the value itself, whether or not it would be seen."""
    if not isinstance(statement, Stochastic) or not statement.bounds or statement.bounds.kind == "T":
        return set()
    bounds, others = (
        {e.name for e in walk(part) if isinstance(e, Variable)} for part in (statement.bounds, statement.distribution)
    )
    return bounds - others
