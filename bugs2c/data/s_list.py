"""S lists, `list(N = 3, x = c(1, NA, 3))`, as WinBUGS reads them and as R's dput writes them."""

import re

import numpy as np

from bugs2c.data.r_objects import add_object
from bugs2c.data.r_syntax import NAME, RReader
from bugs2c.data.r_values import RValue
from bugs2c.data.values import Floats, Reading, Section
from bugs2c.errors import Source, Span, mistake

# Prose may say "a list (see below)", so a space before the bracket needs a first name too.
OPENING = rf"(?<![\w.])(?:structure\s*+\(\s*+)?[Ll]ist(?:\(|\s++\((?=(?:\s|#.*+)*+(?:{NAME})\s*+=))"
# What follows a list that a surplus bracket has closed too soon.
_CUT_OFF = re.compile(rf"\s*+(?:,\s*+(?:{NAME})\s*+=|(?:{NAME})\s*+=\s*+(?:c|structure)\(|,\s*+[-\d.]++\s*+[,)])")


def read_list(source: Source, start: int) -> tuple[list[Section], int]:
    """The list that starts here, and its end. R users keep a list of lists, one per chain."""
    reader = RReader(source, start)
    value = reader.value()
    if _CUT_OFF.match(source.text, reader.end):
        place = Span(source, reader.end - 1, reader.end)
        raise mistake("this ) ends the list, but more values follow", place, help="remove a surplus )")
    return list_sections(value, reader.r_mark), reader.end


def list_sections(value: RValue, r_mark: Span | None) -> list[Section]:
    members = value.members or ()
    if members and all(not name and member.members is not None for name, member in members):
        return [section for _, member in members for section in list_sections(member, r_mark)]
    content = Reading(dialect=None if r_mark else "winbugs")
    for name, member in members:
        if not name:
            raise mistake("this value has no name", member.span, help="write `name = value`, and c(...) round a vector")
        add_object(content, name, member, _arranged(name, member, r_mark), member.span)
    return [Section(content, value.span, "table" if "data.frame" in value.classes else "list")]


def _arranged(name: str, value: RValue, r_mark: Span | None) -> Floats | None:
    """The array that the spelling means: WinBUGS fills it by rows, and R by columns."""
    if value.numbers is None or value.shape is None:
        return value.numbers
    by_rows, by_columns = value.numbers.reshape(value.shape), value.numbers.reshape(value.shape, order="F")
    if value.has_data_keyword and not r_mark:
        return by_rows
    if r_mark and not value.has_data_keyword:
        return by_columns
    if np.array_equal(by_rows, by_columns, equal_nan=True):
        return by_rows
    raise mistake(
        f"cannot tell whether {name} is written by rows, as WinBUGS reads it, or by columns, as R writes it",
        value.span,
        note=f"it has WinBUGS's `.Data =`, but line {r_mark.line} has a spelling of R's" if r_mark else "",
        help="by rows, write `structure(.Data = c(...), .Dim = c(...))`, with no L, `:`, `dim` or `<-` in the file; "
        "by columns, write `structure(c(...), dim = c(...))`",
    )
