"""CSV, TSV and other tables with a row of names, as spreadsheets and R export them. Each column is a vector."""

import functools
import itertools
import re
from collections.abc import Sequence

from bugs2c.data.cells import column_numbers, decimal_mark, is_number, is_word_value
from bugs2c.data.columns import add_columns, one_column
from bugs2c.data.layout import Layout, Row, find_layout, line_span, looks_like_data, split_rows
from bugs2c.data.values import Reading
from bugs2c.errors import Source, Span, mistake

SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def read_delimited(source: Source) -> Reading:
    return read_table_text(source, find_layout(source))[0]


def read_table_text(source: Source, layout: Layout) -> tuple[Reading, str]:
    """The columns, and the decimal mark that they were read with."""
    separator, header_line, names, has_unheaded_column = layout
    content, header = Reading(), line_span(source, header_line)
    rows = [row for row in split_rows(source, separator) if row.line > header_line]
    rows = _without_comments(source, rows, len(names), content.notes)
    _check_rows(source, rows, names)
    content.notes += _notes_on_gaps(source, rows, separator)
    if has_unheaded_column:
        content.notes.append(f"{header}: this header is one cell short, so the first cells were taken for row names")
    width = len(names)
    padding = [""] * width  # for unnamed columns at the end, which a row may lack
    cells = [cell for row in rows for cell in [*row.cells, *padding][:width]]
    if not names[0]:
        cells[::width] = [""] * len(rows)  # Row names such as 1.1 say nothing of the decimal mark.

    def locate(column: int, row: int) -> Span:
        return _cell(source, rows[row], column)

    decimal = decimal_mark(cells, lambda cell: locate(cell % width, cell // width), separator)
    columns = []
    for i, name in enumerate(names):
        column, locate_row = cells[i::width], functools.partial(locate, i)
        if not name and any(column):
            raise mistake(f"column {i + 1} has values but no name", header)
        if name and (numbers := column_numbers(content, name, source.name, column, locate_row, decimal)) is not None:
            columns.append((*one_column(name, header), numbers))
    add_columns(content, source.name, columns, header)
    return content, decimal


def _without_comments(source: Source, rows: list[Row], width: int, notes: list[str]) -> list[Row]:
    """A line that starts with # is a row if it is a full one, in a table whose first column is text."""
    plain = [row for row in rows if not row.is_marked]
    full = [row for row in rows if row.is_marked and len(row.cells) >= width > 1 and not any(row.cells[width:])]
    if not full:
        return plain
    numeric = {i for row in plain for i, cell in enumerate(row.cells[:width]) if is_number(cell)}
    full = [row for row in full if all(is_number(row.cells[i]) or is_word_value(row.cells[i]) for i in numeric - {0})]
    kept = [] if 0 in numeric else list(filter(looks_like_data, full))
    if kept:
        place = line_span(source, kept[0].line)
        notes.append(f"{place}: full rows such as this were read as data; to leave one out, put a space after its #")
    if dropped := sorted(set(full) - set(kept)):
        notes.append(f"{line_span(source, dropped[0].line)}: rows such as this start with #, and were left out")
    return sorted(plain + kept)


def _check_rows(source: Source, rows: list[Row], names: Sequence[str]) -> None:
    named = max(i for i, name in enumerate(names) if name) + 1
    for line, cells, _ in rows:
        if len(cells) < named or any(cells[len(names) :]):
            raise mistake(
                f"this row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has {named}",
                line_span(source, line),
                help="give every row one cell per column, and start a line of notes with #",
            )
    if rows and SUMMARY.fullmatch(rows[-1].cells[0]):
        last = line_span(source, rows[-1].line)
        raise mistake("this row looks like a summary, not an observation", last, help="remove it")
    if len(names) == 1:
        for above, below in itertools.pairwise(rows):
            if below.line > above.line + 1 and not line_span(source, above.line + 1).text.startswith("#"):
                raise mistake(
                    "in a single column, an empty line may or may not be a missing value",
                    line_span(source, above.line + 1),
                    help="write NA, or remove the line",
                )


def _notes_on_gaps(source: Source, rows: list[Row], separator: str) -> list[str]:
    """A spreadsheet writes a blank row as bare separators, and so does pandas a row of missing values."""
    lines = source.text.split("\n")
    between = range(rows[0].line, rows[-1].line) if rows and separator != " " else ()
    gap = next((line for line in between if lines[line] and not lines[line].strip(separator)), None)
    if gap is None:
        return []
    place = line_span(source, gap)
    return [f"{place}: empty rows such as this were skipped; for missing values, write NA in their cells"]


def _cell(source: Source, row: Row, column: int) -> Span:
    line = line_span(source, row.line)
    if column >= len(row.cells):
        return line
    end = 0
    for cell in row.cells[: column + 1]:
        end = max(line.text.find(cell, end), 0) + len(cell)
    return Span(source, line.start + end - len(row.cells[column]), line.start + end)
