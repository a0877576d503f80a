"""R's values, and the few functions that a data file may call to make them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bugs2c.data.values import MAX_CELLS, Floats, number_text, shape_text
from bugs2c.errors import Span, mistake
from bugs2c.syntax.text import without_comments


@dataclass(frozen=True)
class RValue:
    """Numbers in the order written, or strings, or the members of a list."""

    span: Span
    numbers: Floats | None = None
    strings: tuple[str, ...] = ()
    members: tuple["Member", ...] | None = None
    shape: tuple[int, ...] | None = None  # From .Dim or dim; the order of the cells is still open.
    has_data_keyword: bool = False
    attributes: dict[str, "RValue"] = field(default_factory=dict)
    other: str = ""  # What it is, if it is no data at all: "a function".

    @property
    def classes(self) -> tuple[str, ...]:
        return self.attributes["class"].strings if "class" in self.attributes else ()

    @property
    def is_fitted_model(self) -> bool:
        """Such a list has members called y, x or weights that are not the user's data."""
        return bool(self.classes) and any(name == "call" and member.other for name, member in self.members or ())


Member = tuple[str, RValue]  # The name is "" if there is none.


def _numbers(value: RValue) -> Floats:
    if value.numbers is None:
        raise mistake("expected numbers here", value.span)
    return value.numbers.ravel(order="F")


def _single(value: RValue) -> float:
    numbers = _numbers(value)
    if numbers.size != 1 or not np.isfinite(numbers[0]):
        raise mistake("expected one number here", value.span)
    return float(numbers[0])


def _refuse_t_as_size(value: RValue) -> None:
    """T is TRUE in R, but a favourite name for a size in BUGS."""
    if found := re.search(r"(?<![\w.])[TF](?![\w.]|\s*=)", without_comments(value.span.text)):
        raise mistake(f"data files cannot use the variable {found[0]} as a size", value.span, help="write the number")


def _sizes(value: RValue) -> tuple[int, ...]:
    _refuse_t_as_size(value)
    sizes = _numbers(value)
    if not 0 < sizes.size <= 32 or not all(size >= 0 and size.is_integer() for size in sizes):
        raise mistake("sizes must be whole numbers, 0 or more", value.span)
    _checked_size(math.prod(max(size, 1) for size in sizes.tolist()), value.span)
    return tuple(map(int, sizes))


def _count(value: RValue) -> int:
    _single(value)
    return _sizes(value)[0]


def _checked_size(size: float, span: Span) -> int:
    if size > MAX_CELLS:
        raise mistake(f"this asks for {number_text(size)} values; the limit is {MAX_CELLS:,}", span)
    return int(size)


def _matched(span: Span, arguments: list[Member], *parameters: str) -> dict[str, RValue]:
    """The arguments by name, those without one taking the free parameters in order. The first is required."""
    matched = {key: value for key, value in arguments if key}
    free = [parameter for parameter in parameters if parameter not in matched]
    matched |= dict(zip(free, (value for key, value in arguments if not key), strict=False))
    if len(matched) < len(arguments) or matched.keys() - set(parameters) or parameters[0] not in matched:
        raise mistake(f"in a data file this takes only the arguments {', '.join(parameters)}", span)
    return matched


def sequence(span: Span, first: RValue, last: RValue) -> RValue:
    """R's `first:last`."""
    _refuse_t_as_size(first)
    _refuse_t_as_size(last)
    low, high = _single(first), _single(last)
    steps = np.arange(_checked_size(abs(high - low) + 1, span), dtype=float)
    return RValue(span, low + (steps if high >= low else -steps))


def _combine(span: Span, arguments: list[Member]) -> RValue:
    if other := next((value.other for _, value in arguments if value.other), ""):
        return RValue(span, other=other)
    if not any(value.strings for _, value in arguments):
        parts = [_numbers(value) for _, value in arguments]
        _checked_size(sum(map(len, parts)), span)
        return RValue(span, np.concatenate([np.empty(0), *parts]))
    if any(value.numbers is not None and not np.isnan(value.numbers).all() for _, value in arguments):
        raise mistake("this text stands among numbers", next(value.span for _, value in arguments if value.strings))
    parts_of_text = (value.strings or ("NA",) * _numbers(value).size for _, value in arguments)
    return RValue(span, strings=tuple(string for part in parts_of_text for string in part))


def _list(span: Span, arguments: list[Member]) -> RValue:
    return RValue(span, members=tuple(arguments))


def _structure(span: Span, arguments: list[Member]) -> RValue:
    attributes = {key.lstrip(".").lower(): value for key, value in arguments}
    has_data_keyword = "" not in attributes
    value = attributes.pop("data" if has_data_keyword else "", None)
    if value is None or len(attributes) + 1 < len(arguments):
        raise mistake("expected `structure(.Data = c(...), .Dim = c(...))`", span)
    if "label" in attributes and "factor" in attributes.get("class", RValue(span)).strings:  # R before 4.2
        attributes.setdefault("levels", attributes["label"])
    if value.members is not None and "names" in attributes:
        members = zip(attributes["names"].strings, value.members, strict=False)
        value = replace(value, members=tuple((name, member) for name, (_, member) in members))
    if (value.numbers is not None or value.strings) and "dim" in attributes:
        shape, size = _sizes(attributes["dim"]), len(value.strings) or _numbers(value).size
        if math.prod(shape) != size:
            cause = f"an array of {shape_text(shape)} needs {math.prod(shape)} values, but has {size}"
            raise mistake(cause, attributes["dim"].span, help="write NA for each missing value")
        value = replace(value, shape=shape)
    return replace(value, span=span, has_data_keyword=has_data_keyword, attributes=attributes)


def _converted(span: Span, arguments: list[Member]) -> RValue:
    return _matched(span, arguments, "x")["x"]


def _integers(span: Span, arguments: list[Member]) -> RValue:
    return RValue(span, np.trunc(_numbers(_converted(span, arguments))))


def _zeros(span: Span, arguments: list[Member]) -> RValue:
    return RValue(span, np.zeros(_count(_matched(span, arguments, "length")["length"])))


def _repeat(span: Span, arguments: list[Member]) -> RValue:
    given = _matched(span, arguments, "x", "times", "each")
    numbers = _numbers(given["x"])
    each, times = (_count(given[key]) if key in given else 1 for key in ("each", "times"))
    _checked_size(numbers.size * each * max(times, 1), span)
    return RValue(span, np.tile(np.repeat(numbers, each), times))


def _matrix(span: Span, arguments: list[Member]) -> RValue:
    given = _matched(span, arguments, "data", "nrow", "ncol", "byrow", "dimnames")
    count = _numbers(given["data"]).size
    rows, columns = (_count(given[key]) if key in given else 0 for key in ("nrow", "ncol"))
    rows = rows or count // (columns or 1)
    by_rows = "byrow" in given and _single(given["byrow"]) != 0
    return _filled(span, given["data"], (rows, columns or count // (rows or 1)), by_rows)


def _array(span: Span, arguments: list[Member]) -> RValue:
    given = _matched(span, arguments, "data", "dim", "dimnames")
    return _filled(span, given["data"], _sizes(given["dim"]) if "dim" in given else (_numbers(given["data"]).size,))


def _filled(span: Span, data: RValue, shape: tuple[int, ...], by_rows: bool = False) -> RValue:
    numbers, size = _numbers(data), _checked_size(math.prod(shape), span)
    if numbers.size not in (1, size):
        raise mistake(f"an array of {shape_text(shape)} needs {size} values, but has {numbers.size}", span)
    return RValue(span, np.broadcast_to(numbers, size).reshape(shape, order="C" if by_rows else "F"))


FUNCTIONS: dict[str, Callable[[Span, list[Member]], RValue]] = {
    "c": _combine,
    "list": _list,
    "structure": _structure,
    "rep": _repeat,
    "matrix": _matrix,
    "array": _array,
    "as.integer": _integers,
    "as.numeric": _converted,
    "as.double": _converted,
    "numeric": _zeros,
    "integer": _zeros,
    "logical": _zeros,
    "character": lambda span, _: RValue(span),
}
