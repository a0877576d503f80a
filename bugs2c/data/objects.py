"""Mappings, arrays and pandas or polars frames. Neither library is imported: their objects are known by their form."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from bugs2c.data.cells import add_columns, cell_numbers, label_columns, skip_if_text
from bugs2c.data.values import Array, Floats, Reading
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
            columns.append((*label_columns(name)[0], numbers))
    add_columns(content, origin, columns)
    return content


def _numbers(content: Reading, name: str, value: Any, origin: str) -> Floats | None:
    """The value as numbers, or None once it is recorded as left out."""
    if type(value) in (np.ndarray, int, float) and (plain := np.asarray(value)).dtype.kind in "biuf":
        return plain.astype(float, copy=False)
    owner = f"{name} in {origin}" if origin else name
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
    cells = np.ma.filled(array.astype(object), np.nan).ravel().tolist() if array.dtype.kind in "OUT" else None
    if cells is not None and set(map(type, cells)) <= {float, int, bool, type(None)}:
        return np.array(cells, dtype=float).reshape(array.shape)
    odd = next((cell for cell in cells or () if not isinstance(cell, str | Number | np.bool_) and not _is_na(cell)), 0)
    if cells is None or type(odd) is not int:
        content.skip(name, origin, f"values of type {array.dtype if cells is None else type(odd).__name__}")
        return None
    texts = ["NA" if _is_na(cell) else str(cell).strip() for cell in cells]
    if skip_if_text(content, name, origin, texts, lambda _: None):
        return None
    if comma := next((text for text in texts if "," in text), None):
        raise mistake(f"expected a number in {owner}, found {comma}", help="convert the text to numbers first")
    return cell_numbers(texts, lambda _: None, owner=owner).reshape(array.shape)


def _is_na(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "MaskedConstant")


def _text_levels(value: Any) -> list[str]:
    """The categories of an R factor, a pandas categorical or a polars enum, unless they are numbers."""
    levels = getattr(getattr(value, "dtype", None), "categories", None)
    if not hasattr(levels, "to_list"):
        return []
    found: list[Any] = levels.to_list()  # type: ignore[union-attr]
    return found if all(isinstance(level, str) for level in found) else []
