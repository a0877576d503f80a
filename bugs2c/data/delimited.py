"""CSV, TSV and other tables with a row of names, as spreadsheets and R export them. Each column is a vector."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bugs2c.data.cells import COMMENT, cell_numbers, decimal_mark, is_number, is_word_value, skip_if_text
from bugs2c.data.columns import LABEL, add_columns, one_column
from bugs2c.data.values import Floats, Reading
from bugs2c.errors import Source, Span, mistake

_SEPARATORS = "\t;,| "
_NO_SEPARATOR = "\x1f"  # For a single column.
_SAMPLE_ROWS = 60
_COMMENT = re.compile(COMMENT)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int  # from 0
    cells: Sequence[str]


def read_delimited(source: Source) -> Reading:
    separator, (header_line, names) = _layout(source)
    content, header = Reading(), _line(source, header_line)
    if (table := _plain_numbers(source.text[header.end :], separator, names)) is not None:
        labels = [one_column(name, header) for name in names]
        add_columns(content, source.name, [(*label, table[:, i]) for i, label in enumerate(labels)], header)
        return content
    rows = [row for row in _rows(source, separator) if row.line > header_line]
    if separator in " \t" and _has_row_names(source, rows, len(names)):
        names = ["", *names]
    _check_rows(source, rows, names)
    content.notes += _notes_on_gaps(source, rows, separator)
    width = len(names)
    padding = [""] * width  # for unnamed columns at the end, which a row may lack
    cells = [cell for row in rows for cell in [*row.cells, *padding][:width]]

    def locate(column: int, row: int) -> Span:
        return _cell(source, rows[row], column)

    decimal = decimal_mark(cells, lambda cell: locate(cell % width, cell // width), separator)
    columns = []
    for i, name in enumerate(names):
        column, locate_row = cells[i::width], functools.partial(locate, i)
        if not name and i > 0 and any(column):
            raise mistake(f"column {i + 1} has values but no name", header)
        if name and not skip_if_text(content, name, source.name, column, locate_row):
            columns.append((*one_column(name, header), cell_numbers(column, locate_row, decimal, name)))
    add_columns(content, source.name, columns, header)
    return content


def _plain_numbers(body: str, separator: str, names: Sequence[str]) -> Floats | None:
    """The usual large table, read at once and with no object for each cell. None if it needs a closer look."""
    plain = rf"\n(?!\n)(?:[-+.0-9eE\n{separator}]++|(?<![-+])NA)++"
    if separator in ",\t" and all(names) and re.fullmatch(plain, body):
        with suppress(ValueError):
            table = np.loadtxt(io.BytesIO(body.replace("NA", "nan").encode()), delimiter=separator, ndmin=2)
            return table if table.shape[1] == len(names) > 1 else None
    return None


def _rows(source: Source, separator: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments."""
    lines = source.text.split("\n")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif separator == "," and "[," in source.text:  # The comma in Y[,1] separates nothing.
        lines = [re.sub(rf'(?<![\w."]){LABEL}', r'"\g<0>"', line) if "[" in line else line for line in lines]
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = tuple(map(str.strip, row))
            if any(cells) or lines[reader.line_num - 1] == '""':  # pandas writes a single column's NA so.
                yield Row(reader.line_num - 1, cells)
    except csv.Error:
        raise mistake(f"{source.name} has a quote that is never closed, or is not a table") from None


def _layout(source: Source) -> tuple[str, Row]:
    """The separator that splits the first rows evenly under a row of names, and that row."""
    for separator in _SEPARATORS + _NO_SEPARATOR:
        if separator != _NO_SEPARATOR and separator not in source.text:
            continue
        rows = list(itertools.islice(_rows(source, separator), _SAMPLE_ROWS))
        width = _usual_width(rows)
        if width > 1 or (width == 1 and separator == _NO_SEPARATOR):
            row_names = 1 if separator in " \t" else 0  # R's write.table gives them no heading.
            if header := _header(rows, width - row_names):
                return separator, header
    raise mistake(
        f"found no data in {source.name}",
        help="expected list(...), `name <- value`, or a table with a name above each column",
    )


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row of data. A tie goes to the later rows, since titles come first."""
    data = [row for row in rows if any(map(is_number, row.cells))] or rows[1:]
    widths = [len(row.cells) for row in reversed(data)]
    return max(widths, key=widths.count, default=0)


def _header(rows: list[Row], width: int) -> Row | None:
    """The row of names: titles above it are narrower, or less like names."""
    candidates: list[Row] = []
    for row in rows:
        if len(row.cells) < width:
            continue
        if any(map(is_number, row.cells[: 1 + width // 2])) or all(map(is_word_value, row.cells)):
            if candidates:
                break
        elif width > 1 or row is not rows[-1]:
            candidates.append(row)
    if width == 1 and candidates and all(len(row.cells) == 1 for row in candidates):
        return candidates[-1] if re.fullmatch(rf"[\w. ()]+|{LABEL}", candidates[-1].cells[0]) else None
    return max(candidates, key=_likeness_to_header, default=None)


def _likeness_to_header(row: Row) -> tuple[bool, int]:
    """Having no numbers counts first, so that text in the first row of data cannot outdo the header."""
    names = [cell for cell in row.cells if re.fullmatch(rf"[^\W\d][\w.]*|{LABEL}", cell)]
    return not any(map(is_number, row.cells)), len(names)


def _has_row_names(source: Source, rows: list[Row], width: int) -> bool:
    """R's write.table starts each row with a name that has no heading, in quotes if it is a number."""
    if not rows or not all(len(cells) == width + 1 and cells[-1] for _, cells in rows):
        return False
    return not is_number(rows[0].cells[0]) or _line(source, rows[0].line).text.startswith('"')


def _check_rows(source: Source, rows: list[Row], names: Sequence[str]) -> None:
    named = max(i for i, name in enumerate(names) if name) + 1
    for line, cells in rows:
        if len(cells) < named or any(cells[len(names) :]):
            raise mistake(
                f"this row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has {named}",
                _line(source, line),
                help="give every row one cell per column, and start a line of notes with #",
            )
    if rows and _SUMMARY.fullmatch(rows[-1].cells[0]):
        last = _line(source, rows[-1].line)
        raise mistake("this row looks like a summary, not an observation", last, help="remove it")
    if len(names) == 1:
        for above, below in itertools.pairwise(rows):
            if below.line > above.line + 1 and not _line(source, above.line + 1).text.startswith("#"):
                raise mistake(
                    "in a single column, an empty line may or may not be a missing value",
                    _line(source, above.line + 1),
                    help="write NA, or remove the line",
                )


def _notes_on_gaps(source: Source, rows: list[Row], separator: str) -> list[str]:
    """A spreadsheet writes a blank row as bare separators, and so does pandas a row of missing values."""
    lines = source.text.split("\n")
    between = range(rows[0].line, rows[-1].line) if rows and separator != " " else ()
    gap = next((line for line in between if lines[line] and not lines[line].strip(separator)), None)
    if gap is None:
        return []
    return [f"{_line(source, gap)}: empty rows such as this were skipped; for missing values, write NA in their cells"]


def _line(source: Source, number: int) -> Span:
    return Span(source, 0, len(source.text)).nth_line(number)


def _cell(source: Source, row: Row, column: int) -> Span:
    line = _line(source, row.line)
    if column >= len(row.cells):
        return line
    end = 0
    for cell in row.cells[: column + 1]:
        end = max(line.text.find(cell, end), 0) + len(cell)
    return Span(source, line.start + end - len(row.cells[column]), line.start + end)
