"""Columns with labels such as `Y[,2]`, joined into arrays."""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from bugs2c.data.values import MAX_CELLS, Floats, Reading
from bugs2c.errors import Span, mistake

LABEL = r"[A-Za-z][\w.]*+[ \t]*+\[\s*+(?:,\s*+\d++\s*+(?::\s*+\d++\s*+)?)*+\]"
_MOST_INDICES = 30


def label_columns(label: str, span: Span | None = None) -> list[tuple[str, tuple[int, ...]]]:
    """The name and later indices of each column under a label such as `x`, `x[]`, `Y[,2]` or `Y[,1:3]`."""
    if not re.fullmatch(LABEL, label):
        return [(label, ())]
    name, _, inside = label[:-1].partition("[")
    numerals = [re.findall(r"\d+", part) for part in inside.split(",")[1:]]
    ends = [(float(found[0]), float(found[-1])) for found in numerals]  # Unlike int, float takes any length.
    is_too_wide = len(ends) > _MOST_INDICES or math.prod(high for _, high in ends) > 1e6
    if is_too_wide or not all(1 <= low <= high for low, high in ends):
        raise mistake(f"the indices in {label} must start at 1 or more, and span at most a million columns", span)
    ranges = [range(int(low), int(high) + 1) for low, high in ends]
    return [(name.strip(), indices) for indices in itertools.product(*ranges)]


def one_column(label: str, span: Span | None = None) -> tuple[str, tuple[int, ...]]:
    """The same, where each column has a label of its own."""
    first, *others = label_columns(label, span)
    if others:
        raise mistake(f"{label} names several columns, but heads one", span, help="give each column its own label")
    return first


def add_columns(
    content: Reading, origin: str, columns: Sequence[tuple[str, tuple[int, ...], Floats]], header: Span | None = None
) -> None:
    """Join the columns of each name into one array, with NA for any that it lacks."""
    arrays: dict[str, dict[tuple[int, ...], Floats]] = {}
    for name, indices, numbers in columns:
        parts = arrays.setdefault(name, {})
        if indices in parts:
            raise mistake(f"two columns are headed {name}[{''.join(f',{i}' for i in indices)}]", header)
        if parts and len(indices) != len(next(iter(parts))):
            raise mistake(f"the columns of {name} differ in their number of indices", header)
        parts[indices] = numbers
    for label in [label for label in content.skipped if re.fullmatch(LABEL, label)]:
        name, indices = one_column(label, header)  # Text in Y[,2] must not pass for missing values of Y.
        why = content.skipped.pop(label)
        content.skipped[name] = why._replace(text=None) if indices else why
        arrays.pop(name, None)
    for name, parts in arrays.items():
        if () in parts:
            content.add(name, parts[()], origin, header)
            continue
        shape = (len(next(iter(parts.values()))), *map(max, zip(*parts, strict=True)))
        if math.prod(shape) > MAX_CELLS:
            raise mistake(f"{name} would have more than {MAX_CELLS:,} cells", header)
        array = np.full(shape, np.nan)
        for indices, numbers in parts.items():
            np.moveaxis(array, 0, -1)[tuple(i - 1 for i in indices)] = numbers
        content.add(name, array, origin, header)
