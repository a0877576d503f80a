"""A table of figures, for a terminal, a notebook, a spreadsheet or pandas."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from itertools import islice
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.draws.labels import AxisLabels

if TYPE_CHECKING:
    import pandas as pd

_NOTEBOOK_ROWS = 200


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    values: Floats
    layout: str | Sequence[str] = ".4g"  # a format, or one for each row


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A row of figures for each name. `table["alpha"]["mean"]` reads one; NaN stands for a figure that is undefined."""

    names: Sequence[str]
    content: Mapping[str, Column]
    label: str = "node"
    notes: Sequence[str] = ()
    labels: AxisLabels = field(default_factory=AxisLabels)

    @cached_property
    def shown(self) -> list[str]:
        """The names, with labels in place of indices."""
        return self.labels.shown(self.names)

    @property
    def columns(self) -> dict[str, Floats]:
        return {key: column.values for key, column in self.content.items()}

    @property
    def headings(self) -> list[str]:
        return [self.label, *(column.heading for column in self.content.values())]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {"".join(name.split()): row for row, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> dict[str, float]:
        row = self._rows["".join(self.labels.indexed(name).split())]
        return {key: float(values[row]) for key, values in self.columns.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self.shown)

    def cells(self, most: int | None = None) -> list[tuple[str, ...]]:
        """Each row as it is shown, or only the first so many."""
        return list(islice(zip(self.shown, *map(_shown, self.content.values()), strict=True), most))

    def __repr__(self) -> str:
        table = [self.headings, *self.cells()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table]
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(line("td", row) for row in self.cells(_NOTEBOOK_ROWS))
        hidden = len(self.names) - _NOTEBOOK_ROWS
        notes = [f"and {hidden:,} more rows", *self.notes] if hidden > 0 else self.notes
        table = f"<table><thead>{line('th', self.headings)}</thead><tbody>{body}</tbody></table>"
        return table + "".join(f"<p>{escape(note)}</p>" for note in notes)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns, pd.Index(self.shown, name=self.label))

    def write_csv(self, path: str | PathLike[str]) -> None:
        rows = np.column_stack(list(self.columns.values()))
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(map(_as_text, [self.label, *self.content]))
            for name, row in zip(self.shown, rows, strict=True):
                figures = ("NaN" if math.isnan(value) else f"{value:.10g}" for value in row.tolist())
                writer.writerow([_as_text(name), *figures])


def _as_text(name: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def _shown(column: Column) -> Iterator[str]:
    layouts = [column.layout] * len(column.values) if isinstance(column.layout, str) else column.layout
    return map(_number, column.values.tolist(), layouts)


def _number(value: float, layout: str) -> str:
    if math.isnan(value):
        return "NA"
    text = format(value, layout)
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e9 else text
