"""Large delimited files, parsed by Arrow. Whatever needs a closer look is left to the reader of small ones."""

import functools
import itertools
from pathlib import Path
from typing import Any

from bugs2c.data.arrow import has_numerals, read_arrow_columns
from bugs2c.data.cells import FALSE, MISSING, TRUE, is_number
from bugs2c.data.delimited import SUMMARY, read_table_text
from bugs2c.data.layout import NO_SEPARATOR, Layout, find_layout
from bugs2c.data.values import Reading
from bugs2c.errors import BugsError, Source

LARGE = 500_000  # In bytes. A smaller file is read sooner than Arrow is imported.
_BLOCKS_IN_CHUNK = 32


def read_large_table(path: Path, head: Source) -> Reading | None:
    """The table that starts with these lines, or None if it is not a plain one."""
    try:
        layout = find_layout(head)
        start, decimal = read_table_text(head, layout)
    except BugsError:
        return None
    columns = _parsed(path, layout, decimal, layout.separator != ";" or _shows_decimals(head, layout))
    if columns is None or not _is_plain(columns, layout):
        return None
    try:
        content = read_arrow_columns(layout.names, columns, head.name)
    except BugsError:
        return None
    content.notes += start.notes
    has_fault = any(skipped.is_fault for skipped in content.skipped.values())
    return None if has_fault or content.values.keys() != start.values.keys() else content


def _parsed(path: Path, layout: Layout, decimal: str, may_have_decimals: bool) -> list[Any] | None:
    """The columns, streamed with the types that their first block shows: inferring from all takes twice the memory."""
    import pyarrow
    from pyarrow import csv, types

    missing = [word for word in MISSING if word or layout.separator != " "]  # Spaces in a row are one separator.
    reading = csv.ReadOptions(skip_rows=layout.header_line + 1, autogenerate_column_names=True)
    parsing = csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=layout.separator != NO_SEPARATOR)
    converting = csv.ConvertOptions(null_values=missing, true_values=TRUE, false_values=FALSE, decimal_point=decimal)
    try:
        with csv.open_csv(pyarrow.OSFile(str(path)), reading, parsing, converting) as start:
            numeric = [field.name for field in start.schema if field.type in ("int64", "float64", "null")]
            dated = [field.name for field in start.schema if types.is_temporal(field.type)]
        number_type = "float64" if may_have_decimals else "int64"
        converting.column_types = dict.fromkeys(numeric, number_type) | dict.fromkeys(dated, "string")
        with csv.open_csv(pyarrow.OSFile(str(path)), reading, parsing, converting) as whole:
            # Large chunks go back to the system as each column is converted; small ones would stay in Arrow's pool.
            groups = iter(lambda: list(itertools.islice(whole, _BLOCKS_IN_CHUNK)), [])
            return list(pyarrow.Table.from_batches(map(pyarrow.concat_batches, groups), whole.schema).columns)
    except pyarrow.ArrowException:
        return None


def _is_plain(columns: list[Any], layout: Layout) -> bool:
    """Whether there is no comment, summary, empty row, nameless column or doubtful number among the rows."""
    from pyarrow import compute, types

    names = layout.names + [""] * (len(columns) - len(layout.names))
    if len(names) > len(columns) or any(types.is_binary(column.type) for column in columns):
        return False
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        is_text = types.is_string(column.type)
        if not name and position > 0 and column.null_count < len(column):
            return False
        if (
            is_text
            and name
            and has_numerals(column)
            and any(is_number(cell.strip()) for cell in column.unique().to_pylist())
        ):
            return False
    first = columns[0]
    if types.is_string(first.type) and (
        SUMMARY.fullmatch(first[-1].as_py().strip()) or compute.any(compute.starts_with(first, "#")).as_py()
    ):
        return False
    return not _has_empty_row(columns)


def _shows_decimals(head: Source, layout: Layout) -> bool:
    """Beside semicolons 1.234 may be over a thousand, unless the first rows have settled what the mark is."""
    cells = (cell.strip() for line in head.text.split("\n")[layout.header_line + 1 :] for cell in line.split(";"))
    return any(is_number(cell) and ("," in cell or "." in cell) for cell in cells)


def _has_empty_row(columns: list[Any]) -> bool:
    from pyarrow import compute, types

    def is_empty(column: Any) -> Any:
        return compute.match_substring_regex(column, "^$") if types.is_string(column.type) else column.is_null()

    return bool(compute.any(functools.reduce(compute.and_, map(is_empty, columns))).as_py())
