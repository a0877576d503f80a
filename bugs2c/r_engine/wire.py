"""Plain R values in version 2 of R's own serialisation, in native byte order ("R Internals", section 1.8).

The rdata package reads it too, but takes longer to import than most runs do.
"""

import struct
from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from typing import Any, BinaryIO

import numpy as np

from bugs2c.data.r_values import RValue
from bugs2c.errors import Source, Span

_HEADER = b"B\n" + struct.pack("=3i", 2, 0x40000, 0x20300)
_HAS_ATTRIBUTES, _HAS_TAG, _LATIN1, _UTF8 = 1 << 9, 1 << 10, 1 << 14, 1 << 15
_NA_INTEGER, _NA_REAL = -(2**31), np.array(0x7FF80000000007A2).view(np.float64)
_NOWHERE = Span(Source("", ""), 0, 0)


class _Type(IntEnum):
    SYMBOL = 1
    PAIR = 2
    CHARACTERS = 9
    LOGICAL = 10
    INTEGER = 13
    REAL = 14
    STRINGS = 16
    LIST = 19
    NULL = 254
    REFERENCE = 255


def read(file: BinaryIO) -> RValue:
    file.read(len(_HEADER))
    return _Reader(file).value()


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._symbols: list[str] = []

    def _integer(self) -> int:
        return int(struct.unpack("=i", self._file.read(4))[0])

    def _text(self) -> str:
        flags, size = self._integer(), self._integer()
        return "NA" if size < 0 else self._file.read(size).decode("latin1" if flags & _LATIN1 else "utf8", "replace")

    def _symbol(self) -> str:
        if (flags := self._integer()) & 255 == _Type.REFERENCE:
            return self._symbols[(flags >> 8) - 1]
        self._symbols.append(self._text())
        return self._symbols[-1]

    def value(self) -> RValue:
        flags = self._integer()
        if (kind := _Type(flags & 255)) is _Type.NULL:
            return RValue(_NOWHERE)
        value = self._vector(kind, self._integer())
        while flags & _HAS_ATTRIBUTES and self._integer() != _Type.NULL:
            name = self._symbol()
            value.attributes[name] = self.value()
        if "other" in value.attributes:
            return RValue(_NOWHERE, other=value.attributes["other"].strings[0])
        if value.members and (names := value.attributes.get("names")):
            return replace(value, members=tuple(zip(names.strings, (item for _, item in value.members), strict=True)))
        sizes = value.attributes["dim"].numbers if "dim" in value.attributes else None
        return value if sizes is None else replace(value, shape=tuple(map(int, sizes)))

    def _vector(self, kind: _Type, size: int) -> RValue:
        if kind is _Type.STRINGS:
            return RValue(_NOWHERE, strings=tuple(self._text() for _ in range(size)))
        if kind is _Type.LIST:
            return RValue(_NOWHERE, members=tuple(("", self.value()) for _ in range(size)))
        if kind is _Type.REAL:
            numbers = np.frombuffer(self._file.read(8 * size))
            return RValue(_NOWHERE, np.where(np.isnan(numbers), np.nan, numbers))  # R's NA is a signalling NaN.
        integers = np.frombuffer(self._file.read(4 * size), np.int32)
        return RValue(_NOWHERE, np.where(integers == _NA_INTEGER, np.nan, integers))


def plain(value: RValue) -> Any:
    """An option as Python would spell it: None, one number or string, or a list of them."""
    items: list[Any] = list(value.strings)
    if value.numbers is not None:
        items = [int(number) if number.is_integer() else number for number in value.numbers.tolist()]
    return items[0] if len(items) == 1 else items or None


def write(file: BinaryIO, value: object) -> None:
    """A mapping or a list becomes a list, a tuple of strings a character vector, and NaN becomes NA."""
    file.write(_HEADER)
    _write(file, value)


def _write(file: BinaryIO, value: object) -> None:
    if value is None:
        _write_integers(file, _Type.NULL)
    elif isinstance(value, bool):
        _write_integers(file, _Type.LOGICAL, 1, value)
    elif isinstance(value, str | tuple):
        texts = (value,) if isinstance(value, str) else value
        _write_integers(file, _Type.STRINGS, len(texts))
        for text in texts:
            _write_text(file, text)
    elif isinstance(value, Mapping):
        _write_integers(file, _Type.LIST | _HAS_ATTRIBUTES, len(value))
        for item in value.values():
            _write(file, item)
        _write_attribute(file, "names", tuple(value))
    elif isinstance(value, list):
        _write_integers(file, _Type.LIST, len(value))
        for item in value:
            _write(file, item)
    else:
        _write_array(file, np.asarray(value))


def _write_array(file: BinaryIO, array: np.ndarray[Any, Any]) -> None:
    is_integer, cells = array.dtype == np.int32, array.ravel(order="F")
    if not is_integer:
        cells = cells.astype(np.float64, copy=False)
        cells = np.where(gaps, _NA_REAL, cells) if (gaps := np.isnan(cells)).any() else cells
    kind = _Type.INTEGER if is_integer else _Type.REAL
    _write_integers(file, kind | (_HAS_ATTRIBUTES if array.ndim > 1 else 0), cells.size)
    file.write(cells.data)
    if array.ndim > 1:
        _write_attribute(file, "dim", np.array(array.shape, np.int32))


def _write_attribute(file: BinaryIO, name: str, value: object) -> None:
    _write_integers(file, _Type.PAIR | _HAS_TAG, _Type.SYMBOL)
    _write_text(file, name)
    _write(file, value)
    _write(file, None)


def _write_text(file: BinaryIO, text: str) -> None:
    encoded = text.encode(errors="replace")
    _write_integers(file, _Type.CHARACTERS | _UTF8, len(encoded))
    file.write(encoded)


def _write_integers(file: BinaryIO, *integers: int) -> None:
    file.write(struct.pack(f"={len(integers)}i", *integers))
