"""Loading a model's shared library, and passing values to and from it."""

import ctypes
import runpy
import struct
from collections.abc import Callable
from functools import cache, partial
from itertools import count, takewhile
from math import prod
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import cffi
import numpy as np

from bugs2c.data import Array, Values
from bugs2c.errors import BugsError, Place, mistake
from bugs2c.native.cache import digest, entry, trim
from bugs2c.native.interface import LABEL_PATTERN, RELEASED_VERSION, VERSION, header_texts, read_interface
from bugs2c.system import LIBRARY_SUFFIX

# The first bytes of an ELF, Mach-O or Windows library; LLVM's linker begins the last in its own way.
_MAGIC_NUMBERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\x00", b"MZx\x00")


class Cancelled(Exception):
    """A chain stopped because it was asked to."""


class UnusableLibrary(BugsError):
    """A library is for another machine, or for another version of bugs2c."""


class Name(NamedTuple):
    """A variable as the model's text has it. One that is neither stochastic nor logical must be given as data."""

    name: str
    rank: int
    is_stochastic: bool
    is_logical: bool


@cache
def _ffi() -> Any:
    """The types of the interface, in cffi's out-of-line ABI mode: parsing them takes longer than a small run."""

    def fill(folder: Path) -> None:
        parser = cffi.FFI()
        parser.cdef(read_interface().declarations)
        parser.set_source("abi", None)
        parser.compile(str(folder))  # With no source, this only writes abi.py.

    folder = entry("abi", digest(cffi.__version__, *header_texts()), fill)
    return runpy.run_path(str(folder / "abi.py"))["ffi"]


class Library:
    """One loaded library. `functions` has what it exports, without the model's prefix."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self.content = path.read_bytes()  # The cache may be cleared while it is in use.
        self.ffi = ffi = _ffi()
        self._symbols = ctypes.CDLL(str(path))  # cffi finds only declared symbols, and these bear the model's name.
        types = {field: declared.type for field, declared in ffi.typeof("b2c_functions").fields[2:]}
        found = self._find(types)
        self.functions = SimpleNamespace(**{each: found.get(each, partial(self._refuse, each)) for each in types})
        self._no_arrays = ffi.new("b2c_array[]", 1)  # NULL would stand for those that the library stores.

    def _find(self, types: dict[str, Any]) -> dict[str, Any]:
        table = self._exported("functions", "const b2c_functions *(*)(void)")()
        self.call(table.check_cpu)
        return {name: getattr(table, name) for name in list(types)[: table.count]}

    def _exported(self, function: str, type: Any) -> Any:
        return self.ffi.cast(type, ctypes.cast(self._symbols[f"{self.name}_{function}"], ctypes.c_void_p).value)

    def _refuse(self, function: str, *_: object) -> NoReturn:
        cause = f"the library of {self.name} is from an earlier version of bugs2c, and has no function {function}"
        raise mistake(cause, help="build it again")

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        """Call a function that returns a status and takes an error last. cffi releases the GIL meanwhile."""
        error = self.ffi.new("b2c_error *")
        if not (status := function(*arguments, error)):
            return
        code = self.ffi.string(self.ffi.cast("b2c_status", status)).removeprefix("B2C_").lower()
        if code == "cancelled":
            raise Cancelled
        cause = self.ffi.string(error.text)[error.cause_start :][: error.cause_length].decode(errors="replace")
        place = Place(self.text(error.file), error.line, error.column, error.length) if error.file else None
        kind = UnusableLibrary if code == "wrong_cpu" else BugsError
        raise kind(self.text(error.text).rstrip() or "error: out of memory", cause=cause, place=place, code=code)

    def text(self, pointer: Any) -> str:
        return str(self.ffi.string(pointer).decode(errors="replace")) if pointer else ""

    def c_text(self, text: str) -> Any:
        return self.ffi.new("char[]", text.encode(errors="replace"))

    def c_arrays(self, values: Values) -> tuple[Any, object]:
        """A `b2c_array[]` that points into the values, and what must stay alive for as long as it is used."""
        if not values:
            return self._no_arrays, None
        fields = [
            {
                "name": self.c_text(name),
                "rank": array.values.ndim,
                "shape": self.ffi.new("int64_t[]", array.values.shape),
                "values": self.ffi.from_buffer("double[]", np.ascontiguousarray(array.values, np.float64)),
                "origin": self.c_text(array.origin) if array.origin else self.ffi.NULL,
            }
            for name, array in values.items()
        ]
        return self.ffi.new("b2c_array[]", fields), fields

    def names(self) -> list[Name]:
        found: list[Name] = []
        it = self.ffi.new("b2c_name *")
        while self.functions.list(len(found), it):
            found.append(Name(self.text(it.name), it.rank, bool(it.is_stochastic), bool(it.is_logical)))
        return found

    def ranks(self) -> dict[str, int]:
        """Those of the variables that data may give, with which its model can be compiled again."""
        return {each.name: each.rank for each in self.names() if not each.is_logical}

    def stored_text(self) -> str:
        return "".join(map(self.text, takewhile(bool, map(self.functions.stored_line, count()))))

    def stored_data(self) -> Values:
        arrays = self.ffi.new("const b2c_array **")
        size = self.functions.stored_data(arrays)
        return {self.text(arrays[0][k].name): self._copy(arrays[0][k]) for k in range(size)}

    def stored_inits(self) -> list[Values]:
        sets: list[Values] = []
        arrays = self.ffi.new("const b2c_array **")
        while (size := self.functions.stored_inits(len(sets), arrays)) >= 0:
            sets.append({self.text(array.name): self._copy(array) for array in arrays[0][0:size]})
        return sets

    def _copy(self, array: Any) -> Array:
        shape = shape_of(array)
        cells = np.frombuffer(bytes(self.ffi.buffer(array.values, 8 * prod(shape))))
        return Array(cells.reshape(shape), self.text(array.origin))


class OutdatedLibrary(Library):
    """One with another version of the interface. It can only say what it stores, from which it may be built again."""

    def _find(self, types: dict[str, Any]) -> dict[str, Any]:
        readers = ("list", "stored_line", "stored_data", "stored_inits")
        self.call(self._exported("check_cpu", types["check_cpu"]))
        return {name: self._exported(name, types[name]) for name in readers}


def shape_of(described: Any) -> tuple[int, ...]:
    return tuple(described.shape[0 : described.rank]) if described.rank else ()


@cache
def open_cached(path: Path, name: str) -> Library:
    """Load a library from the cache, where a path always stands for one content. It stays loaded."""
    return Library(path, name)


def is_library(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in _MAGIC_NUMBERS


def open_library(path: Path) -> Library:
    """Load a user's library through a copy named by its content, as the system would reuse a path that it knows."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise mistake(f"cannot read {path}: {error.strerror}") from None
    if _is_cut_short(content):  # The system's loader would end the process.
        raise mistake(f"{path} is cut short", help="copy it or build it again")
    label = LABEL_PATTERN.search(content)
    if not label or not content.startswith(_MAGIC_NUMBERS):
        raise mistake(f"{path} is not a library that bugs2c built", help="make one with: bugs2c build MODEL")
    name, version, file = label["name"].decode(), label["version"].decode(), f"library{LIBRARY_SUFFIX}"
    if version not in (str(VERSION), RELEASED_VERSION):
        cause = f"{path} was built by a version of bugs2c with another interface"
        raise mistake(cause, help="build it again", kind=UnusableLibrary)

    def fill(folder: Path) -> None:
        (folder / file).write_bytes(content)
        trim()

    copy = entry("loaded", digest(content), fill) / file
    try:
        return open_cached(copy, name) if version == str(VERSION) else OutdatedLibrary(copy, name)
    except OSError as error:
        cause, note = f"{path} cannot be loaded on this machine", str(error).rpartition(f"{file}: ")[2]
        raise mistake(cause, note=note, help="build it again here", kind=UnusableLibrary) from None


def _is_cut_short(content: bytes) -> bool:
    """Whether a 64-bit little-endian ELF file ends before its table of sections does, which linkers put last."""
    if not content.startswith(b"\x7fELF\x02\x01"):
        return False
    start, size, sections = struct.unpack_from("<Q10xHH", content.ljust(64, b"\xff"), 40)
    return bool(len(content) < start + size * sections)
