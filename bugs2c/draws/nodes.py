"""Node names such as `Y[26,2]`, and finding the columns that a name or slice means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugs2c.data.values import Floats
from bugs2c.errors import BugsError
from bugs2c.native.handles import Density, Monitor

Shape = tuple[int, ...]
UNRECORDED = -1

_SUBSCRIPTS = re.compile(r"(?P<variable>[^\[]+)\[(?P<subscripts>[\d,:]*)\]")
_RANGE = re.compile(r"(\d+):(\d+)")


class NotRecorded(BugsError, KeyError):
    """A fit was asked for a node that it does not hold."""

    __str__ = BugsError.__str__  # KeyError's would add quotes.


def node_name(variable: str, shape: Shape, offset: int) -> str:
    """The name of the cell at this row-major offset."""
    if len(shape) == 1:
        return f"{variable}[{offset + 1}]"
    indices = []
    for size in reversed(shape):
        offset, index = divmod(offset, size)
        indices.append(str(index + 1))
    return f"{variable}[{','.join(reversed(indices))}]" if shape else variable


@dataclass(frozen=True)
class Nodes:
    """What a list of monitors comes to: each node's variable and row-major offset, and each variable's shape."""

    cells: Sequence[tuple[str, int]]
    shapes: Mapping[str, Shape]

    @classmethod
    def of(cls, listed: Monitor | Density) -> "Nodes":
        return cls(listed.cells, listed.shapes)

    @property
    def names(self) -> list[str]:
        return [node_name(variable, self.shapes[variable], offset) for variable, offset in self.cells]

    def unwrapped(self) -> "Nodes":
        """With `y` for `deviance(y)` or `replicate(y)`."""
        plain = {variable: variable.partition("(")[2].removesuffix(")") for variable in self.shapes}
        cells = [(plain[variable], offset) for variable, offset in self.cells]
        return Nodes(cells, {plain[variable]: shape for variable, shape in self.shapes.items()})

    def arrays(self, values: Floats) -> dict[str, Floats]:
        """A value for each node, put in its variable's shape, with NaN elsewhere."""
        arrays = {variable: np.full(shape, np.nan) for variable, shape in self.shapes.items()}
        for (variable, offset), value in zip(self.cells, values, strict=True):
            arrays[variable].flat[offset] = value
        return arrays


def first_few(names: Sequence[str], most: int = 5) -> str:
    others = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + others


def _split(name: str) -> tuple[str, list[str]]:
    name = "".join(name.split())
    parts = _SUBSCRIPTS.fullmatch(name)
    return (parts["variable"], parts["subscripts"].split(",")) if parts else (name, [])


class NodeIndex:
    """Where each named node is. A variable with no given shape is as large as its recorded cells need."""

    def __init__(self, names: Sequence[str], shapes: Mapping[str, Shape]) -> None:
        self._cells: dict[str, dict[Shape, int]] = defaultdict(dict)
        for column, name in enumerate(names):
            variable, subscripts = _split(name)
            if not all(subscript.isdigit() and int(subscript) for subscript in subscripts):
                variable, subscripts = name, []  # Another program's file may name a node anyhow.
            self._cells[variable][tuple(int(subscript) - 1 for subscript in subscripts)] = column
        self.shapes = {
            variable: shapes.get(variable) or tuple(max(axis) + 1 for axis in zip(*cells, strict=True))
            for variable, cells in self._cells.items()
        }
        self._tables: dict[str, NDArray[np.intp]] = {}

    def columns(self, name: str) -> NDArray[np.intp]:
        """The column of each cell that the name covers, in the name's own shape; UNRECORDED where there is none."""
        variable, subscripts = (name, []) if name in self.shapes else _split(name)
        if variable not in self.shapes:
            known = first_few(list(self.shapes), 20)
            raise NotRecorded(f"error: {name} was not monitored\n  note: the fit holds {known}")
        shape = self.shapes[variable]
        picks = [_pick(subscript, size) for subscript, size in zip(subscripts, shape, strict=False)]
        if subscripts and (len(subscripts) != len(shape) or None in picks):
            extent = f"has the shape [{','.join(map(str, shape))}]" if shape else "is a scalar"
            raise NotRecorded(f"error: there is no {name}\n  note: {variable} {extent}; indices start at 1")
        columns = np.asarray(self._table(variable)[tuple(picks)])
        if (columns == UNRECORDED).all():
            raise NotRecorded(f"error: {name} was not monitored, or the model does not define it")
        return columns

    def recorded(self, names: Iterable[str]) -> list[int]:
        """The columns that the names cover, in order and without repeats."""
        columns = (column for name in names for column in self.columns(name).ravel().tolist())
        return [column for column in dict.fromkeys(columns) if column != UNRECORDED]

    def _table(self, variable: str) -> NDArray[np.intp]:
        if variable not in self._tables:
            shape = self.shapes[variable]
            table = np.full(shape, UNRECORDED, np.intp)
            for cell, column in self._cells[variable].items():
                table[cell] = column
            self._tables[variable] = table
        return self._tables[variable]


def _pick(subscript: str, size: int) -> int | slice | None:
    """A BUGS subscript as NumPy's, or None if it is not within the size."""
    if subscript in ("", ":"):
        return slice(None)
    if ends := _RANGE.fullmatch(subscript):
        low, high = int(ends[1]), int(ends[2])
        return slice(low - 1, high) if 1 <= low <= high <= size else None
    return int(subscript) - 1 if subscript.isdigit() and 1 <= int(subscript) <= size else None
