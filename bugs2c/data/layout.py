"""How a delimited text is laid out: its separator, its row of names, and its rows."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bugs2c.data.cells import COMMENT, is_numeral, is_text, is_word_value
from bugs2c.data.columns import LABEL
from bugs2c.errors import Source, Span, mistake

NO_SEPARATOR = "\x1f"  # For a single column.
_SEPARATORS = "\t;,| "
_SAMPLE_ROWS = 60
_FEWEST_ROW_NUMBERS = 4  # Fewer cells that count 1, 2, 3 could well be data.
_COMMENT = re.compile(COMMENT)
_NAME = re.compile(rf"[^\W\d][\w.]*|{LABEL}")


class Row(NamedTuple):
    line: int  # from 0
    cells: Sequence[str]
    is_marked: bool = False  # It starts with #, so it may be a comment.


class Layout(NamedTuple):
    separator: str
    header_line: int
    names: list[str]  # One for each column, and "" for row names.
    has_unheaded_column: bool = False


def line_span(source: Source, number: int) -> Span:
    return Span(source, 0, len(source.text)).nth_line(number)


def split_rows(source: Source, separator: str) -> Iterator[Row]:
    """The rows that are not empty."""
    lines = source.text.split("\n")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif separator == "," and "[," in source.text:  # The comma in Y[,1] separates nothing.
        lines = [re.sub(rf'(?<![\w."]){LABEL}', r'"\g<0>"', line) if "[" in line else line for line in lines]
    # A comment's odd quote must not swallow the rows below it.
    closed = (line.replace('"', "") if line[:1] == "#" and line.count('"') % 2 else line for line in lines)
    reader = csv.reader(closed, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells, line = tuple(map(str.strip, row)), lines[reader.line_num - 1]
            if any(cells) or line == '""':  # pandas writes a single column's NA so.
                yield Row(reader.line_num - 1, cells, _COMMENT.match(line) is not None)
    except csv.Error:
        raise mistake(f"{source.name} has a quote that is never closed, or is not a table") from None


def looks_like_data(row: Row) -> bool:
    """Whether a row that starts with # has an identifier such as #12 there, and values after it."""
    return bool(re.match(r"#(?:\S| \d+$)", row.cells[0])) and any(map(_is_value, row.cells[1:]))


def find_layout(source: Source) -> Layout:
    """The first separator that splits the first rows evenly under a row of names."""
    separators = [*(separator for separator in _SEPARATORS if separator in source.text), NO_SEPARATOR]
    for sample in (_uncommented, _with_marked_header):
        for separator in separators:
            rows = list(itertools.islice(sample(source, separator), _SAMPLE_ROWS))
            if layout := _layout_by(source, separator, rows):
                return layout
    raise mistake(
        f"found no data in {source.name}",
        help="expected list(...), `name <- value`, or a table with a name above each column",
    )


def _uncommented(source: Source, separator: str) -> Iterator[Row]:
    return (row for row in split_rows(source, separator) if not row.is_marked or looks_like_data(row))


def _with_marked_header(source: Source, separator: str) -> Iterator[Row]:
    """NumPy's savetxt writes the names as a comment, and a first column may be headed #id."""
    above = list(
        itertools.takewhile(lambda row: row.is_marked and not looks_like_data(row), split_rows(source, separator))
    )
    rows = _uncommented(source, separator)
    if above and (first := next(rows, None)):
        cells = [above[-1].cells[0].lstrip("# "), *above[-1].cells[1:]]
        names = cells[1:] if separator == " " and not cells[0] else cells
        if len(names) == len(first.cells) > 1 and all(map(_NAME.fullmatch, names[1:])):
            yield from itertools.chain([Row(above[-1].line, names), first], rows)


def _layout_by(source: Source, separator: str, rows: list[Row]) -> Layout | None:
    data = [row for row in rows if any(map(is_numeral, row.cells))] or rows[1:]
    data = [row for row in data if not row.is_marked] or data
    widths = [len(row.cells) for row in reversed(data)]  # A tie goes to the later rows, since titles come first.
    width = max(widths, key=widths.count, default=0)
    if width < (1 if separator == NO_SEPARATOR else 2):
        return None
    filled = max((i + 1 for row in data for i, cell in enumerate(row.cells[:width]) if cell), default=width)
    header = _header(rows, max(filled - 1, 1), width)  # R's write.table gives row names no heading.
    if header is None:
        return None
    names = list(header.cells)
    below = [row for row in rows if row.line > header.line and (not row.is_marked or len(row.cells) == width)]
    if len(names) == width - 1 and _has_row_names(source, separator, names, below):
        return Layout(separator, header.line, ["", *names], has_unheaded_column=True)
    if len(names) == 1 and filled > 1 and separator not in " \t":  # A title, or one column with decimal commas.
        return None
    return Layout(separator, header.line, names)


def _header(rows: list[Row], fewest: int, width: int) -> Row | None:
    """The row of names: titles above it are narrower, or less like names."""
    candidates: list[Row] = []
    for row in rows:
        if len(row.cells) < fewest or row.is_marked or not any(row.cells):
            continue
        if any(map(is_numeral, row.cells[: 1 + width // 2])) or not any(map(is_text, row.cells)):
            if candidates:
                break
        elif width > 1 or row is not rows[-1]:
            candidates.append(row)
    if candidates and all(len(row.cells) == 1 for row in candidates):
        names = [row for row in candidates if _NAME.fullmatch(row.cells[0])] or candidates
        is_text_column = not any(is_numeral(row.cells[0]) for row in rows[rows.index(names[0]) :])
        row = names[0] if is_text_column else names[-1]
        return row if re.fullmatch(rf"[\w. ()]+|{LABEL}", row.cells[0]) else None
    return max(candidates, key=lambda row: _likeness_to_header(row, width), default=None)


def _likeness_to_header(row: Row, width: int) -> tuple[bool, bool, int]:
    """Having no numbers counts first, so that text in the first row of data cannot outdo the header."""
    is_full = width - 1 <= sum(map(bool, row.cells)) <= width
    return not any(map(is_numeral, row.cells)), is_full, sum(bool(_NAME.fullmatch(cell)) for cell in row.cells)


def _has_row_names(source: Source, separator: str, names: list[str], rows: list[Row]) -> bool:
    """R's rule: under a header that is one cell short, the first cells are row names, which must all differ."""
    firsts = [row.cells[0] for row in rows]
    if not rows or any(len(row.cells) != len(names) + 1 for row in rows) or len(set(firsts)) < len(rows):
        return False
    lines = [line_span(source, row.line) for row in rows]
    is_quoted = all(line.text.startswith('"') for line in lines)
    counts = firsts == [str(i + 1) for i in range(len(rows))]
    if not any(row.cells[-1] for row in rows):  # Each row ends with a separator, unless R wrote NA as nothing.
        return is_quoted and counts and not any(line.text.endswith(f'"{separator}') for line in lines)
    if is_quoted or not any(map(is_numeral, firsts)):
        return True
    if not all(re.fullmatch(r"[0-9]+", first) for first in firsts):
        return False
    # In a single column, 1,5 and 1 234 may each be one number.
    tail = {",": r"[0-9]+", " ": r"[0-9]{3}(?:[.,][0-9]+)?"}.get(separator)
    if len(names) > 1 or not tail or not all(re.fullmatch(tail, row.cells[1]) for row in rows):
        return True
    if separator == " " or not counts or len({row.cells[1] for row in rows}) == 1:
        return counts and separator == " " and len(rows) >= _FEWEST_ROW_NUMBERS
    if len(rows) < _FEWEST_ROW_NUMBERS:
        cause = f"cannot tell whether {lines[0].text} is a number with a decimal comma, or a row name and a value"
        raise mistake(cause, lines[0], help="use decimal points, or write the table with row.names = FALSE")
    return True


def _is_value(cell: str) -> bool:
    return is_numeral(cell) or is_word_value(cell)
