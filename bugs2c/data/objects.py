"""Mappings, arrays and pandas or polars frames. Neither library is imported: their objects are known by their form."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from bugs2c.data.cells import cell_numbers, skip_if_text
from bugs2c.data.columns import add_columns, one_column
from bugs2c.data.values import Array, Floats, Reading, described
from bugs2c.errors import mistake


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def read_mapping(mapping: Mapping[Any, Any], origin: str = "") -> Reading:
    content = Reading()
    for key, value in mapping.items():
        name = str(key)
        if isinstance(value, Array):
            content.add(name, value.values, value.origin)
        elif (numbers := _numbers(content, name, value, origin)) is not None:
            content.add(name, numbers, origin)
    return content


def read_frame(frame: Any, origin: str = "") -> Reading:
    content = Reading()
    columns = []
    labels = list(frame.columns)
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
    """The value as numbers, or None once it is recorded as left out."""
    if type(value) in (np.ndarray, int, float) and (plain := np.asarray(value)).dtype.kind in "biuf":
        return plain.astype(float, copy=False)
    owner = described(name, origin)
    if levels := _text_levels(value):
        shown = ", ".join(f"{level} = {code}" for code, level in enumerate(levels[:6], 1))
        content.notes.append(f"the categories of {owner} were numbered: {shown}{', ...' * (len(levels) > 6)}")
        codes = {level: float(code) for code, level in enumerate(levels, 1)}
        return np.array([codes.get(cell, np.nan) for cell in value])
    try:
        array = np.asanyarray(value.to_numpy() if hasattr(value, "to_numpy") else value)
    except ValueError:
        raise mistake(f"the rows of {owner} differ in length", help="pad the short ones with missing values") from None
    if array.dtype.kind in "biuf":
        return np.asarray(np.ma.filled(array.astype(float), np.nan))
    if array.dtype.kind not in "OUT":  # NumPy's codes for objects and its two kinds of text
        content.skip(name, origin, f"values of type {array.dtype}")
        return None
    numbers = _mixed_cells(content, name, np.ma.filled(array.astype(object), np.nan).ravel().tolist(), origin)
    return None if numbers is None else numbers.reshape(array.shape)


def _mixed_cells(content: Reading, name: str, cells: list[Any], origin: str) -> Floats | None:
    """The same for Python objects, which may be numbers, missing values, or text that spells either."""
    if set(map(type, cells)) <= {float, int, bool, type(None)}:
        return np.array(cells, dtype=float)
    for cell in cells:
        if not isinstance(cell, str | Number | np.bool_) and not _is_na(cell):
            content.skip(name, origin, f"values of type {type(cell).__name__}")
            return None
    owner = described(name, origin)
    texts = ["NA" if _is_na(cell) else str(cell).strip() for cell in cells]
    if skip_if_text(content, name, origin, texts, lambda _: None):
        return None
    if comma := next((text for text in texts if "," in text), None):
        raise mistake(f"expected a number in {owner}, found {comma}", help="convert the text to numbers first")
    return cell_numbers(texts, lambda _: None, owner=owner)


def _is_na(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "MaskedConstant")


def _text_levels(value: Any) -> list[str]:
    """The categories of an R factor, a pandas categorical or a polars enum, unless they are numbers."""
    levels = getattr(getattr(value, "dtype", None), "categories", None)
    if not hasattr(levels, "to_list"):
        return []
    found: list[Any] = levels.to_list()  # type: ignore[union-attr]
    return found if all(isinstance(level, str) for level in found) else []
