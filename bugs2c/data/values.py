"""What every reader returns, and how several readings merge."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs2c.errors import BugsError, Span, mistake
from bugs2c.syntax.tree import Dialect

Floats = NDArray[np.float64]
Role = Literal["data", "inits"]

MAX_CELLS = 100_000_000  # For arrays that a short text can describe, such as 1:1e12.


@dataclass(frozen=True, eq=False)
class Array:
    values: Floats  # C-contiguous; 0-d for a scalar; NaN for NA.
    origin: str = ""  # The file's name, if it came from one.
    levels: tuple[str, ...] = ()  # If the values stand for text or categories: the labels of 1, 2, ...


Values = dict[str, Array]


@dataclass
class Reading:
    """The variables of one list, table or file, as a reader collects them."""

    values: Values = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dialect: Dialect | None = None  # The dialect whose program reads this format, if only one does.
    skipped: dict[str, BugsError] = field(default_factory=dict)  # Not numbers: an error if the model uses the name.

    def add(self, name: str, values: ArrayLike, origin: str, span: Span | None = None) -> None:
        if name.startswith(".RNG."):
            return
        if name in self.values:
            raise mistake(f"{name} is given twice" + (f" in {origin}" if origin and not span else ""), span)
        self.values[name] = Array(np.asarray(values, np.float64, order="C"), origin)  # It may be the caller's own.

    def skip(self, name: str, origin: str, found: str, span: Span | None = None) -> None:
        """Leave out a variable that holds no numbers, such as a column of names."""
        if name.startswith(".RNG."):
            return
        cause = f"{described(name, origin)} holds {found}, not numbers"
        self.notes.append(f"{cause}, and was left out")
        self.skipped[name] = mistake(cause, span, help="code categories as 1, 2, ..., and leave out units and signs")


@dataclass(frozen=True)
class Section:
    """One list or table of a text that may hold several."""

    content: Reading
    span: Span
    kind: Literal["list", "table", "dump"]
    label: Role | None = None


def merge(parts: Iterable[Reading]) -> Reading:
    """All the parts together. A cell may be given twice only with one value, except by R dumps, as in JAGS."""
    merged = Reading()
    dialects: set[Dialect] = set()
    from_dump: set[str] = set()
    for part in parts:
        merged.notes += part.notes
        merged.skipped |= part.skipped
        if part.dialect:
            dialects.add(part.dialect)
        for name, array in part.values.items():
            earlier = merged.values.get(name)
            if earlier is None:
                merged.values[name] = array
            elif part.dialect == "jags" and name in from_dump:
                merged.notes.append(f"{name} in {array.origin} replaces {name} in {earlier.origin}, as in JAGS")
                merged.values[name] = array
            else:
                merged.values[name] = _agreed(name, earlier, array, merged.notes)
        if part.dialect == "jags":
            from_dump.update(part.values)
    merged.dialect = dialects.pop() if len(dialects) == 1 else None
    merged.skipped = {name: error for name, error in merged.skipped.items() if name not in merged.values}
    return merged


def _agreed(name: str, first: Array, second: Array, notes: list[str]) -> Array:
    places = [array.origin or "the values passed in" for array in (first, second)]
    twice = f"{name} is given twice, in {' and in '.join(dict.fromkeys(places))}"
    a, b = np.atleast_1d(first.values, second.values)
    if a.shape != b.shape:
        raise mistake(f"{twice}, with sizes {shape_text(a.shape)} and {shape_text(b.shape)}", help="remove one of them")
    clashes = np.argwhere((a != b) & ~np.isnan(a) & ~np.isnan(b))
    if len(clashes):
        cell = tuple(clashes[0])
        element = f"{name}[{','.join(str(i + 1) for i in cell)}]" if a.size > 1 else name
        note = f"{element} is {number_text(a[cell])} and then {number_text(b[cell])}"
        raise mistake(f"{twice}, with different values", note=note, help="remove one of them")
    if (np.isnan(a) != np.isnan(b)).any():
        notes.append(f"{twice}; each fills cells that are NA in the other")
    return Array(np.where(np.isnan(a), b, a).reshape(first.values.shape), first.origin)


def described(name: str, origin: str) -> str:
    return f"{name} in {origin}" if origin else name


def shape_text(shape: Iterable[int]) -> str:
    return " x ".join(map(str, shape))


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0").replace("nan", "NA").replace("inf", "Inf")


def rounded_text(value: float, digits: int) -> str:
    return number_text(float(f"{value:.{digits}g}"))
