"""What cross-validation leaves out at a time: an observation, or a group of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.likelihood.pointwise import NO_UNIT
from bugs2c.data.values import number_text
from bugs2c.draws.record import Rerun
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Ints
from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Variable


@dataclass(frozen=True)
class Units:
    names: list[str]
    of_factor: Ints  # or NO_UNIT

    @classmethod
    def singly(cls, graph: FactorGraph) -> "Units":
        observations, of_factor = graph.require_observations(), np.full(len(graph.flags), NO_UNIT)
        of_factor[observations] = np.arange(len(observations))
        return cls(graph.nodes_at(graph.address[observations]).names, of_factor)

    @classmethod
    def grouped(cls, graph: FactorGraph, run: Rerun, group: Any) -> "Units":
        """`group` is a loop's index, the name of some data, or an array of labels for the observations' rows.

        The observations of a variable that it does not fit are left out singly.
        """
        single, observations = cls.singly(graph), graph.observations
        title, labels, axes = _grouping(graph, run, group)
        levels, codes = np.unique(labels, return_inverse=True)
        units = len(levels) + np.arange(len(observations))
        for number in np.unique(graph.variable[observations]):
            own, shape = graph.variable[observations] == number, graph.shapes[number]
            if shape and (along := axes.get(graph.variable_names[number])) is not None:
                cells = np.unravel_index(graph.address[observations[own]] - graph.starts[number], shape)
                units[own] = codes.reshape(labels.shape)[tuple(cells[axis] for axis in along)]
        used, single.of_factor[observations] = np.unique(units, return_inverse=True)
        if used[0] >= len(levels):
            note = "it must be the index of a loop around them, or an array with a label for each of their rows"
            raise mistake(f"{title} does not divide the observations into groups", note=note)
        given = (run.model.library.stored_data() | run.given).get(title)
        names = [
            *(f"{title} {_label(level, given.levels if given else ())}" for level in levels.tolist()),
            *single.names,
        ]
        return cls([names[unit] for unit in used], single.of_factor)

    def only(self, chosen: Ints) -> "Units":
        number = np.full(len(self.names) + 1, NO_UNIT)
        number[chosen] = np.arange(len(chosen))
        return Units([self.names[unit] for unit in chosen], number[self.of_factor])


def _label(level: Any, texts: tuple[str, ...]) -> str:
    return texts[int(level) - 1] if texts else number_text(level) if isinstance(level, float) else str(level)


def _grouping(graph: FactorGraph, run: Rerun, group: Any) -> tuple[str, NDArray[Any], dict[str, tuple[int, ...]]]:
    """Its title, an array of labels, and for each observed variable that it fits, the axes that index that array."""
    shapes = {name: graph.shapes[graph.variable_names.index(name)] for name in graph.observed_names()}
    data = run.model.library.stored_data() | run.given
    if isinstance(group, str) and group not in data:
        axes: dict[str, tuple[int, ...]] = {
            each.name: (each.statement.target.subscripts.index(index),)
            for each in relations(run.program.statements)
            for index in each.statement.target.subscripts
            if each.name in shapes and isinstance(index, Variable) and index.name == group
        }
        return group, np.arange(1, 1 + max((shapes[name][axis] for name, (axis,) in axes.items()), default=1)), axes
    title, labels = (group, data[group].values) if isinstance(group, str) else ("group", np.asarray(group))
    if labels.dtype.kind == "O":
        labels = labels.astype(str)
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise mistake(f"{title} has missing values, so it cannot divide the observations into groups")
    fitting = [name for name, shape in shapes.items() if labels.ndim and shape[: labels.ndim] == labels.shape]
    return title, labels, dict.fromkeys(fitting, tuple(range(labels.ndim)))
