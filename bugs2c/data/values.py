"""What every reader returns, and how several readings merge."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs2c.errors import BugsError, Span, mistake
from bugs2c.syntax.tree import DialectName

Floats = NDArray[np.float64]
Role = Literal["data", "inits"]

MAX_CELLS = 100_000_000  # For arrays that a short text can describe, such as 1:1e12.


@dataclass(frozen=True, eq=False)
class Array:
    values: Floats  # C-contiguous; 0-d for a scalar; NaN for NA.
    origin: str = ""  # The file's name, if it came from one.
    levels: tuple[str, ...] = ()  # If the values stand for text or categories: the labels of 1, 2, ...


Values = dict[str, Array]


class Text(NamedTuple):
    """An array of text, as its distinct cells and the position of each cell among those."""

    distinct: Sequence[str]
    positions: NDArray[np.intp]
    origin: str

    @classmethod
    def of(cls, cells: Iterable[str], shape: tuple[int, ...], origin: str) -> "Text":
        seen: dict[str, int] = {}
        positions = np.array([seen.setdefault(cell, len(seen)) for cell in cells], dtype=np.intp)
        return cls(list(seen), positions.reshape(shape), origin)

    def recoded(self, numbers: Mapping[str, float]) -> Floats:
        return np.asarray(np.array([numbers.get(cell, np.nan) for cell in self.distinct])[self.positions])


class Skipped(NamedTuple):
    """A variable that holds no plain numbers. It matters only if the model uses it."""

    cause: str
    error: BugsError
    text: Callable[[], Text] | None = None  # It may yet serve as labels or dates.
    is_fault: bool = False  # It was meant as numbers, so it is an error too if there is no model to ask.


@dataclass
class Reading:
    """The variables of one list, table or file, as a reader collects them."""

    values: Values = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dialect: DialectName | None = None  # The dialect whose program reads this format, if only one does.
    skipped: dict[str, Skipped] = field(default_factory=dict)

    def add(
        self, name: str, values: ArrayLike, origin: str, span: Span | None = None, levels: Sequence[str] = ()
    ) -> None:
        if name.startswith(".RNG."):
            return
        if name in self.values:
            raise mistake(f"{name} is given twice" + (f" in {origin}" if origin and not span else ""), span)
        numbers = np.asarray(values, np.float64, order="C")  # It may be the caller's own.
        self.values[name] = Array(numbers, origin, tuple(levels))
        if levels:
            self.notes.append(levels_note(described(name, origin), levels))

    def skip(
        self, name: str, origin: str, found: str, span: Span | None = None, text: Callable[[], Text] | None = None
    ) -> None:
        """Set aside a variable that holds no numbers, such as a column of names."""
        if name.startswith(".RNG."):
            return
        cause = f"{described(name, origin)} holds {found}, not numbers"
        advice = "leave out units and signs, and code categories as numbers; text can serve only as an index"
        self.skipped[name] = Skipped(cause, mistake(cause, span, help=advice if text else ""), text)


@dataclass(frozen=True)
class Section:
    """One list or table of a text that may hold several."""

    content: Reading
    span: Span
    kind: Literal["list", "table", "dump"]
    label: Role | None = None

    @property
    def place(self) -> str:
        """Where it starts or, in a binary file, which has no text, the file's name."""
        return str(self.span) if self.span.source.text else self.span.source.name


def merge(parts: Iterable[Reading]) -> Reading:
    """All the parts together. A cell may be given twice only with one value, except by R dumps, as in JAGS."""
    merged = Reading()
    dialects: set[DialectName] = set()
    from_dump: set[str] = set()
    for part in parts:
        merged.notes += part.notes
        for name, why in part.skipped.items():
            merged.skipped[name] = _same_text(name, merged.skipped[name], why) if name in merged.skipped else why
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
    merged.skipped = {name: why for name, why in merged.skipped.items() if why.is_fault or name not in merged.values}
    merged.values = {name: array for name, array in merged.values.items() if name not in merged.skipped}
    return merged


def merge_workspace(parts: Sequence[Reading]) -> Reading:
    """The same for the objects or sheets of one file, where unrelated tables may well share a column's name."""
    merged = merge(Reading(notes=part.notes, skipped=part.skipped) for part in parts)
    clashes: dict[str, Skipped] = {}
    for name, array in (item for part in parts for item in part.values.items()):
        try:
            earlier = merged.values.get(name)
            merged.values[name] = _agreed(name, earlier, array, merged.notes) if earlier else array
        except BugsError as error:
            clashes[name] = Skipped(f"{name} is given twice, with different values", error, is_fault=True)
    merged.skipped |= clashes
    return merge([merged])


def _same_text(name: str, first: Skipped, second: Skipped) -> Skipped:
    """Text that is given twice can serve only if it is the same."""
    if not (first.text and second.text):
        return first if first.is_fault else second
    texts = first.text, second.text

    def agreed() -> Text:
        a, b = (text() for text in texts)
        if not np.array_equal(np.array(a.distinct)[a.positions], np.array(b.distinct)[b.positions]):
            raise mistake(f"{_twice(name, a.origin, b.origin)}, with different values", help="remove one of them")
        return a

    return first._replace(text=agreed)


def _twice(name: str, *origins: str) -> str:
    places = dict.fromkeys(origin or "the values passed in" for origin in origins)
    return f"{name} is given twice, in {' and in '.join(places)}"


def _agreed(name: str, first: Array, second: Array, notes: list[str]) -> Array:
    twice = _twice(name, first.origin, second.origin)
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
    return replace(first, values=np.where(np.isnan(a), b, a).reshape(first.values.shape))


def described(name: str, origin: str) -> str:
    return f"{name} in {origin}" if origin else name


def levels_note(owner: str, levels: Sequence[str]) -> str:
    shown = ", ".join(f"{level} = {code}" for code, level in enumerate(levels[:6], 1))
    return f"the categories of {owner} were numbered: {shown}{', ...' * (len(levels) > 6)}"


def shape_text(shape: Iterable[int]) -> str:
    return " x ".join(map(str, shape))


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0").replace("nan", "NA").replace("inf", "Inf")


def rounded_text(value: float, digits: int) -> str:
    return number_text(float(f"{value:.{digits}g}"))


def copied(values: Values) -> Values:
    return {name: replace(array, values=array.values.copy()) for name, array in values.items()}
