"""Rectangular tables of WinBUGS: a header such as `x[] Y[,1] Y[,2]`, then numbers, then END."""

import itertools
import re

import numpy as np

from bugs2c.data import s_list
from bugs2c.data.cells import COMMENT, cell_numbers, decimal_mark
from bugs2c.data.columns import LABEL, add_columns, label_columns
from bugs2c.data.values import Floats, Reading, Section
from bugs2c.errors import BugsError, Source, Span, mistake

OPENING = rf"^[ \t]*+(?:{LABEL}(?:[\s,;]|#.*+)*+)++(?=[-+.\d]|NA\b|END\b)"
_HEADER = re.compile(OPENING, re.MULTILINE)
# A table without END stops at whatever comes next.
_END = re.compile(
    rf"(?=[#EesLl\n])(?:#.*+|(?P<end>(?<![\w.])(?:END|End|end)\b)|(?P<next>{s_list.OPENING}|\n(?=[ \t]*+{LABEL})))"
)


def read_table(source: Source, start: int) -> tuple[list[Section], int]:
    """The table whose header starts here, and its end."""
    header = _HEADER.match(source.text, start)
    assert header
    labels = re.sub(r"#.*", "", header[0])
    place = Span(source, start, header.end())
    columns = [column for label in re.findall(LABEL, labels) for column in label_columns(label, place)]
    ending = next((match for match in _END.finditer(source.text, header.end()) if match.lastgroup), None)
    stop = ending.start() if ending else len(source.text)
    separator = re.sub(LABEL, "", labels).strip()[:1]
    body = Span(source, header.end(), stop)
    numbers, counts = read_stream(body, separator)
    _refuse_blank_cells(body, counts, len(columns), separator or "\t")
    check_rows(body, counts, len(columns))
    rows = numbers.reshape(-1, len(columns))
    content = Reading(dialect="winbugs")
    add_columns(content, source.name, [(*column, rows[:, i]) for i, column in enumerate(columns)], place)
    end = ending.end() if ending and ending["end"] else stop
    return [Section(content, Span(source, start, end), "table")], end


def read_stream(body: Span, separator: str = "") -> tuple[Floats, list[int]]:
    """The numbers of a table's body, and how many each of its lines holds."""
    text = re.sub(COMMENT, lambda comment: " " * len(comment[0]), body.text)
    if not separator and (mark := re.search(r";|,(?=\s)", text)):
        separator = mark[0]
    text = text.replace(separator or " ", " ")

    def locate(cell: int) -> Span:
        word = next(itertools.islice(re.finditer(r"\S+", text), cell, None))
        return Span(body.source, body.start + word.start(), body.start + word.end())

    cells = text.split()
    numbers = cell_numbers(cells, locate, decimal_mark(cells, locate, separator))
    return numbers, [len(line.split()) for line in text.split("\n")]


def check_rows(body: Span, counts: list[int], width: int) -> None:
    """Rows may wrap or share lines, but a value lost from a row would shift all the later ones."""
    filled = np.array([count for count in counts if count], dtype=int)
    if not filled.size:
        return
    totals = np.cumsum(filled)
    before = (totals - filled) % width  # How much of a row stands on earlier lines.
    is_whole_rows = (before == 0) & (filled % width == 0)
    straddles = (before + filled > width) & ~is_whole_rows
    usual = np.bincount(filled).argmax()
    is_regular = usual == width or (filled.size > 1 and (filled == usual).all() and usual > width)
    is_short_among_full = filled.max() == width > filled.min()
    if totals[-1] % width == 0 and not (is_regular and straddles.any()) and not is_short_among_full:
        return
    # The row at fault is the first that does not end with a line.
    suspects = filled < width if is_short_among_full else straddles
    first = int(np.argmax(suspects)) if suspects.any() else filled.size - 1
    while before[first]:
        first -= 1
    raise _wrong_row(body, counts, int(np.flatnonzero(counts)[first]), width)


def _refuse_blank_cells(body: Span, counts: list[int], width: int, separator: str) -> None:
    """Short lines that are no wrapped rows: each has a place for every column, or all lack the same number."""
    short = [line for line, count in enumerate(counts) if 0 < count < width]
    if not short:
        return
    lines = body.text.split("\n")
    spaced = [line for line in short if lines[line].count(separator) >= width - 1]
    is_uniform = len(set(counts) - {0}) == 1 and width % counts[short[0]]
    if is_uniform or len(spaced) == len(short):
        raise _wrong_row(body, counts, short[0], width)


def _wrong_row(body: Span, counts: list[int], line: int, width: int) -> BugsError:
    return mistake(
        f"this row has {counts[line]} value{'s' * (counts[line] != 1)}, but the table has {width} columns",
        body.nth_line(line),
        help="write NA for each missing value" if counts[line] < width else "give every column a label",
    )
