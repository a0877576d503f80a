"""What R's classes mean as data, whether the object came as text or in a binary file."""

import numpy as np

from bugs2c.data.cells import column_numbers
from bugs2c.data.r_values import RValue
from bugs2c.data.values import Floats, Reading, described
from bugs2c.errors import Span, mistake

_UNITS = {"Date": "days", "POSIXct": "seconds"}


def add_object(content: Reading, name: str, value: RValue, numbers: Floats | None, place: Span | None) -> None:
    """Add the value, given its numbers in their shape. Any class not named here counts as its bare numbers."""
    origin = value.span.source.name
    owner = described(name, origin)
    if value.strings:
        cells = np.array(value.strings, dtype=object).reshape(value.shape or -1, order="F")
        numbers = column_numbers(content, name, origin, cells.ravel().tolist(), lambda _: place, shape=cells.shape)
    elif numbers is None:
        content.skip(name, origin, value.other or ("NULL" if value.members is None else "a list"), place)
    if numbers is None:
        return
    if "integer64" in value.classes:
        numbers = _integers_in_bits(content, numbers, owner, place)
    for unit in (_UNITS[kind] for kind in value.classes if kind in _UNITS):
        content.notes.append(f"the dates in {owner} were read as {unit} since 1 January 1970")
    levels = value.attributes.get("levels")
    is_factor = levels and (np.isin(numbers, np.arange(len(levels.strings)) + 1) | np.isnan(numbers)).all()
    content.add(name, numbers, origin, place, levels.strings if levels and is_factor else ())


def _integers_in_bits(content: Reading, numbers: Floats, owner: str, text: Span | None) -> Floats:
    """The bit64 package keeps each integer in the bits of a double, and some of those do not survive as text."""
    if text and np.isnan(numbers).any():
        cause = f"{owner} has the class integer64, whose negative values R loses when it writes them as text"
        raise mistake(cause, text, help="convert it with as.numeric() first, or save it with saveRDS()")
    if text and (numbers == 0).any():
        cause = f"{owner} has the class integer64, whose NA R writes as 0"
        content.notes.append(f"{cause}; if any is missing, convert it with as.numeric() first")
    bits = np.array(numbers, order="C").view(np.int64)
    return np.where(bits == np.iinfo(np.int64).min, np.nan, bits)
