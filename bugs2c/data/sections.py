"""Finds the lists and tables in a text, with their labels, among whatever prose surrounds them."""

import re
from dataclasses import replace

from bugs2c.data import r_dump, s_list, table
from bugs2c.data.columns import LABEL
from bugs2c.data.roles import label_role
from bugs2c.data.values import Role, Section
from bugs2c.errors import Source, Span, mistake

_OPENING = re.compile(
    rf"#.*+|(?P<dump>{r_dump.OPENING})|(?P<list>{s_list.OPENING})|(?P<table>{table.OPENING})"
    rf"|(?P<broken>^[^#\n]*?{LABEL}.*+\n\s*+(?:[-+]?[\d.]++|NA)[-+\d.eENA \t]*+$)",
    re.MULTILINE,
)
_NAMED_LIST = re.compile(rf"\s*+(?:function\b|{s_list.OPENING})")
_ASSIGNMENT = re.compile(r"^[ \t]*+[\w.]++[ \t]*+=", re.MULTILINE)  # `N = 3` is prose, unless a dump follows.


def read_sections(span: Span, may_be_dump: bool = False) -> list[Section]:
    """With `may_be_dump`, all that follows the first assignment is read as an R dump."""
    source, position = span.source, span.start
    sections: list[Section] = []
    prose_start = position
    while opening := _OPENING.search(source.text, position, span.end):
        position = opening.end()
        if opening["dump"] and may_be_dump and not (sections and _NAMED_LIST.match(source.text, position)):
            earlier = _ASSIGNMENT.search(source.text, prose_start, opening.start())
            return sections + r_dump.read_dump(source, (earlier or opening).start())
        if opening["broken"]:
            raise mistake(
                "cannot read this line as the header of a table",
                Span(source, *opening.span()),
                help="put only labels on it, each with its row index blank: x[] Y[,1] Y[,2]",
            )
        if not (opening["list"] or opening["table"]):
            continue
        start = opening.start()
        found, position = (s_list.read_list if opening["list"] else table.read_table)(source, start)
        label = _label(source, prose_start, start, position, is_first=not sections)
        sections += [replace(section, label=label) for section in found]
        prose_start = position
    return sections


def _label(source: Source, prose_start: int, start: int, end: int, is_first: bool) -> Role | None:
    """What a comment after the closing bracket says, or else the last line of words before the section."""
    comment = re.compile(r"[ \t;]*#(.*)").match(source.text, end)
    if comment and (role := label_role(comment[1])):
        return role
    lines = source.text[prose_start:start].split("\n")
    if not is_first and len(lines) > 1:
        del lines[0]  # It belongs to the section before.
    return label_role(next((line for line in reversed(lines) if re.search(r"[^\W\d_]", line)), ""))
