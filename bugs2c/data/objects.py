"""Mappings, arrays and frames. Neither pandas nor polars is imported: their objects are known by their form."""

from collections.abc import Mapping
from datetime import date
from numbers import Number
from typing import Any

import numpy as np

from bugs2c.data.arrow import arrow_numbers, is_arrow
from bugs2c.data.cells import column_numbers
from bugs2c.data.columns import add_columns, one_column
from bugs2c.data.values import Array, Floats, Reading, Text, described
from bugs2c.errors import mistake


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and (hasattr(value, "to_numpy") or is_arrow(value))


def read_mapping(mapping: Mapping[Any, Any], origin: str = "") -> Reading:
    content = Reading()
    for key, value in mapping.items():
        name = str(key)
        if isinstance(value, Array):
            content.values[name] = value
        elif (numbers := _numbers(content, name, value, origin)) is not None:
            content.add(name, numbers, origin)
    return content


def read_frame(frame: Any, origin: str = "") -> Reading:
    content = Reading()
    columns = []
    labels = list(frame.column_names if is_arrow(frame) else frame.columns)
    for label in labels:
        if labels.count(label) > 1:
            raise mistake(f"two columns are headed {label}")
        name = str(label).strip()
        numbers = _numbers(content, name, frame[label], origin)
        if numbers is not None and numbers.ndim > 1:
            content.add(name, numbers, origin)
        elif numbers is not None:
            columns.append((*one_column(name), numbers))
    add_columns(content, origin, columns)
    return content


def _numbers(content: Reading, name: str, value: Any, origin: str) -> Floats | None:
    """The value as numbers, or None once it is recorded as categories or as left out."""
    if type(value) in (np.ndarray, int, float) and (plain := np.asarray(value)).dtype.kind in "biuf":
        return plain.astype(float, copy=False)
    if is_arrow(value) and hasattr(value, "null_count"):
        return arrow_numbers(content, name, value, origin)
    if categories := _categories(value):
        codes, levels = categories
        content.add(name, codes, origin, levels=levels)
        return None
    try:
        array = np.asanyarray(value.to_numpy() if hasattr(value, "to_numpy") else value)
    except ValueError:
        cause = f"the rows of {described(name, origin)} differ in length"
        raise mistake(cause, help="pad the short ones with missing values") from None
    if array.dtype.kind in "biuf":
        return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))
    if array.dtype.kind == "M":
        content.skip(name, origin, "dates", text=lambda: _dates(array, origin))
    elif array.dtype.kind in "OUT":  # NumPy's codes for objects and its two kinds of text
        return _mixed_cells(content, name, np.ma.filled(array.astype(object), np.nan), origin)
    else:
        content.skip(name, origin, f"values of type {array.dtype}")
    return None


def _mixed_cells(content: Reading, name: str, array: Any, origin: str) -> Floats | None:
    """The same for Python objects, which may be numbers, dates, missing values, or text that spells any of them."""
    cells = array.ravel().tolist()
    kinds = set(map(type, cells))
    if kinds <= {float, int, bool, type(None)}:
        return np.array(cells, dtype=float).reshape(array.shape)
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")}
    if odd := sorted(kind.__name__ for kind in kinds - missing if not issubclass(kind, str | Number | np.bool_ | date)):
        content.skip(name, origin, f"values of type {odd[0]}")
        return None
    texts = ["NA" if type(cell) in missing else str(cell).strip() for cell in cells]
    return column_numbers(content, name, origin, texts, lambda _: None, shape=array.shape)


def _dates(array: Any, origin: str) -> Text:
    distinct, positions = np.unique(array, return_inverse=True)
    texts = [text.replace("NaT", "NA") for text in np.datetime_as_string(distinct, "auto").tolist()]
    return Text(texts, positions.reshape(array.shape), origin)


def _categories(value: Any) -> tuple[Floats, list[str]] | None:
    """The codes from 1, and the levels, of a pandas categorical or a polars enum."""
    kind = getattr(value, "dtype", None)
    levels: Any = getattr(kind, "categories", None)
    if not hasattr(levels, "to_list"):
        return None
    if hasattr(value, "to_physical"):
        codes = value.to_physical().to_numpy().astype(float)
    else:
        codes = np.asarray(getattr(value, "array", value).codes, dtype=float)
    return np.where(codes >= 0, codes + 1, np.nan), [str(level) for level in levels.to_list()]
