"""Arrow's tables and columns, and its files: Parquet and Feather. A column of doubles with no gaps is not copied."""

from pathlib import Path
from typing import Any

import numpy as np

from bugs2c.data.cells import NUMERAL, column_numbers, is_text
from bugs2c.data.columns import add_columns, one_column
from bugs2c.data.values import Floats, Reading, Text
from bugs2c.errors import mistake


def is_arrow(value: object) -> bool:
    return type(value).__module__.startswith("pyarrow")


def read_arrow_file(path: Path) -> Reading:
    import pyarrow
    from pyarrow import ipc, parquet

    try:
        with pyarrow.OSFile(str(path)) as file:
            is_parquet = path.suffix.lower() == ".parquet"
            table = parquet.ParquetFile(file).read() if is_parquet else ipc.open_file(file).read_all()
    except (pyarrow.ArrowException, OSError) as error:
        raise mistake(f"cannot read {path}", note=str(error)) from None
    names, columns = table.column_names, table.columns
    del table
    return read_arrow_columns(names, columns, str(path))


def read_arrow_columns(names: list[str], columns: list[Any], origin: str = "") -> Reading:
    """Empties `columns` as it goes, so that a table and its conversion are never both held whole."""
    import pyarrow

    content, labelled = Reading(), []
    for name in names:
        numbers = arrow_numbers(content, name, columns.pop(0), origin) if name else columns.pop(0)
        if name and numbers is not None:
            labelled.append((*one_column(name), numbers))
        pyarrow.default_memory_pool().release_unused()
    add_columns(content, origin, labelled)
    return content


def arrow_numbers(content: Reading, name: str, column: Any, origin: str) -> Floats | None:
    """The column as numbers, or None once it is recorded as categories or as left out."""
    from pyarrow import types

    kind = column.type
    if types.is_dictionary(kind):
        text = _text(column, origin)
        content.add(name, np.where(text.positions, text.positions, np.nan), origin, levels=text.distinct[1:])
    elif types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return _from_text(content, name, column, origin)
    elif types.is_date(kind) or types.is_timestamp(kind):
        content.skip(name, origin, "dates", text=lambda: _text(column, origin))
    elif types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or kind in ("bool", "null"):
        return _floats(column)
    else:
        content.skip(name, origin, f"values of type {kind}")
    return None


def _from_text(content: Reading, name: str, column: Any, origin: str) -> Floats | None:
    """Text that is plainly no number is not looked at again unless the model uses it: it may be a million names."""
    cells = column if column.type != "string_view" else column.cast("large_string")
    words = (cell for cell in cells[:100].to_pylist() if cell and is_text(cell.strip()))
    if (word := next(words, None)) and not has_numerals(cells):
        content.skip(name, origin, f"text such as {word.strip()!r}", text=lambda: _text(cells, origin))
        return None
    text = _text(cells, origin)
    numbers = column_numbers(content, name, origin, text.distinct, lambda _: None, text=lambda: text)
    return None if numbers is None else numbers[text.positions]


def has_numerals(strings: Any) -> bool:
    from pyarrow import compute

    return bool(compute.any(compute.match_substring_regex(strings, rf"^\s*{NUMERAL.pattern}\s*$")).as_py())


def _floats(column: Any) -> Floats:
    def converted(chunk: Any) -> Floats:
        doubles = chunk.cast("float64", safe=False)
        # Arrow's own to_numpy imports pandas, which takes longer than reading 20 MB.
        return np.asarray(doubles.to_numpy(zero_copy_only=False) if doubles.null_count else doubles.to_tensor())

    chunks = getattr(column, "chunks", [column])
    if len(chunks) == 1:
        return converted(chunks[0])
    numbers, end = np.empty(len(column)), 0
    for chunk in chunks:
        end += len(chunk)
        numbers[end - len(chunk) : end] = converted(chunk)
    return numbers


def _text(column: Any, origin: str) -> Text:
    """The column's distinct cells, of which the first stands for a missing one."""
    import pyarrow

    encoded = pyarrow.chunked_array(getattr(column, "chunks", [column]), column.type).dictionary_encode()
    whole = encoded.combine_chunks()
    positions = whole.indices.cast("int32").fill_null(-1).to_numpy() + 1
    return Text(["NA", *(str(cell).strip() for cell in whole.dictionary.to_pylist())], positions, origin)
