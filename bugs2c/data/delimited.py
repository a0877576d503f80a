"""CSV, TSV and other tables with a row of names, as spreadsheets and R export them. Each column is a vector."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from bugs2c.data.cells import (
    COMMENT,
    LABEL,
    add_columns,
    cell_numbers,
    decimal_mark,
    is_number,
    is_word_value,
    label_columns,
    skip_if_text,
)
from bugs2c.data.values import Floats, Reading
from bugs2c.errors import Source, Span, mistake

_SEPARATORS = "\t;,| "
_NO_SEPARATOR = "\x1f"  # For a single column.
_SAMPLE_ROWS = 60
_COMMENT = re.compile(COMMENT)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)

Row = tuple[int, Sequence[str]]  # The line's number from 0, and its cells.


def read_delimited(source: Source) -> Reading:
    separator, (header_line, names) = _layout(source)
    content, header = Reading(), _place(source, (header_line, names))
    if (table := _plain_numbers(source.text[header.end :], separator, names)) is not None:
        labels = [label_columns(name, header)[0] for name in names]
        add_columns(content, source.name, [(*label, table[:, i]) for i, label in enumerate(labels)], header)
        return content
    rows = [row for row in _rows(source, separator) if row[0] > header_line]
    if separator in " \t" and _has_row_names(source, rows, len(names)):
        names = ["", *names]
    _check_rows(source, rows, names)
    width = len(names)
    cells = [cell for _, row in rows for cell in (row if len(row) == width else (*row, *[""] * width)[:width])]

    def locate(column: int, row: int) -> Span:
        return _place(source, rows[row], column)

    decimal = decimal_mark(cells, lambda cell: locate(cell % width, cell // width), separator)
    columns = []
    for i, name in enumerate(names):
        column, locate_row = cells[i::width], functools.partial(locate, i)
        if not name and i > 0 and any(column):
            raise mistake(f"column {i + 1} has values but no name", header)
        if name and not skip_if_text(content, name, source.name, column, locate_row):
            columns.append((*label_columns(name, header)[0], cell_numbers(column, locate_row, decimal, name)))
    add_columns(content, source.name, columns, header)
    return content


def _plain_numbers(body: str, separator: str, names: Sequence[str]) -> Floats | None:
    """The usual large table, read at once and with no object for each cell. None if it needs a closer look."""
    plain = rf"\n(?!\n)(?:[-+.0-9eE\n{separator}]++|(?<![-+])NA)++"
    if separator in ",;\t" and all(names) and re.fullmatch(plain, body):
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
            if any(cells) or (cells and lines[reader.line_num - 1] == '""'):
                yield reader.line_num - 1, cells
    except csv.Error:
        raise mistake(f"{source.name} has a quote that is never closed, or is not a table") from None


def _layout(source: Source) -> tuple[str, Row]:
    """The separator that splits the first rows evenly under a row of names, and that row."""
    for separator in _SEPARATORS + _NO_SEPARATOR:
        if separator != _NO_SEPARATOR and separator not in source.text:
            continue
        rows = list(itertools.islice(_rows(source, separator), _SAMPLE_ROWS))
        with_numbers = [cells for _, cells in rows if any(map(is_number, cells))] or [c for _, c in rows[1:]]
        widths = Counter(len(cells) for cells in reversed(with_numbers)).most_common(1)
        if widths and (widths[0][0] > 1 or separator == _NO_SEPARATOR):
            header = _header(rows, widths[0][0] - (separator in " \t"))
            if header:
                return separator, header
    raise mistake(
        f"found no data in {source.name}",
        help="expected list(...), `name <- value`, or a table with a name above each column",
    )


def _header(rows: list[Row], width: int) -> Row | None:
    """The row of names: titles above it are narrower, or less like names."""
    candidates: list[Row] = []
    for line, cells in rows:
        has_values = any(is_number(cell) for cell in cells[: 1 + width // 2]) or all(
            is_word_value(cell) for cell in cells
        )
        if has_values and len(cells) >= width and candidates:
            break
        if not has_values and len(cells) >= width and (width > 1 or rows[-1][0] > line):
            candidates.append((line, cells))
    if width == 1 and all(len(cells) == 1 for _, cells in candidates):
        return candidates[-1] if candidates and re.fullmatch(rf"[\w. ()]+|{LABEL}", candidates[-1][1][0]) else None

    def names(row: Row) -> int:
        return sum(re.fullmatch(rf"[^\W\d][\w.]*|{LABEL}", cell) is not None for cell in row[1])

    # Rows with numbers come last, so that text in the first row of data cannot outdo the header.
    return max(candidates, key=lambda row: (not any(map(is_number, row[1])), names(row)), default=None)


def _has_row_names(source: Source, rows: list[Row], width: int) -> bool:
    """R's write.table starts each row with a name that has no heading, in quotes if it is a number."""
    if not rows or not all(len(cells) == width + 1 and cells[-1] for _, cells in rows):
        return False
    return not is_number(rows[0][1][0]) or _place(source, rows[0]).text.startswith('"')


def _check_rows(source: Source, rows: list[Row], names: Sequence[str]) -> None:
    named = max(i for i, name in enumerate(names) if name) + 1
    for row in rows:
        cells = row[1]
        if len(cells) < named or any(cells[len(names) :]):
            raise mistake(
                f"this row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has {named}",
                _place(source, row),
                help="give every row one cell per column, and start a line of notes with #",
            )
    if rows and _SUMMARY.fullmatch(rows[-1][1][0]):
        raise mistake("this row looks like a summary, not an observation", _place(source, rows[-1]), help="remove it")
    if len(names) == 1:
        for above, below in itertools.pairwise(rows):
            if below[0] > above[0] + 1 and not _place(source, (above[0] + 1, [])).text.startswith("#"):
                raise mistake(
                    "in a single column, an empty line may or may not be a missing value",
                    _place(source, (above[0] + 1, [""])),
                    help="write NA, or remove the line",
                )


def _place(source: Source, row: Row, column: int | None = None) -> Span:
    lines = source.text.split("\n", row[0] + 1)
    start, line = sum(len(text) + 1 for text in lines[: row[0]]), lines[row[0]]
    if column is None or column >= len(row[1]):
        return Span(source, start, start + len(line))
    end = 0
    for cell in row[1][: column + 1]:
        end = max(line.find(cell, end), 0) + len(cell)
    return Span(source, start + end - len(row[1][column]), start + end)
