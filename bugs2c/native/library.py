"""Loading a model's shared library, and passing values to and from it."""

from collections.abc import Callable
from functools import cache
from itertools import count, takewhile
from math import prod
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import _cffi_backend
import numpy as np

from bugs2c.data import Array, Values
from bugs2c.errors import BugsError, mistake
from bugs2c.native.cache import digest, entry, trim
from bugs2c.native.interface import LABEL_PATTERN, read_interface

# The first bytes of an ELF, Mach-O or Windows library.
_MAGIC_NUMBERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\x00")


class Cancelled(Exception):
    """A chain stopped because it was asked to."""


class Name(NamedTuple):
    """A variable as the model's text has it. One that is neither stochastic nor logical must be given as data."""

    name: str
    rank: int
    is_stochastic: bool
    is_logical: bool


@cache
def shared_ffi() -> Any:
    """The interface's types. cffi's parsed form of them is cached, since parsing C takes longer than a small run."""
    declarations = read_interface().declarations

    def fill(folder: Path) -> None:
        from cffi import FFI, recompiler

        parser = FFI()
        parser.cdef(declarations)
        recompiler.make_py_source(parser, "abi", str(folder / "abi.py"))

    module: dict[str, Any] = {}
    exec((entry("abi", digest(declarations, _cffi_backend.__version__), fill) / "abi.py").read_text(), module)
    return module["ffi"]


class Library:
    """One loaded library. `functions` has what it exports, without the model's prefix."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self.content = path.read_bytes()  # The cache may be cleared while it is in use.
        self.ffi = ffi = shared_ffi()
        # The step behind ffi.dlopen, which itself could only find names that were known when the types were parsed.
        handle: Any = _cffi_backend.load_library(str(path), ffi.RTLD_NOW)
        self._handle = handle  # Dropping it would unload the library.
        self.functions = SimpleNamespace()
        for function in read_interface().functions:
            pointer = handle.load_function(ffi.typeof(f"{function}_function"), f"{name}_{function}")
            setattr(self.functions, function, pointer)
        self._no_arrays = ffi.new("b2c_array[]", 1)  # NULL would stand for those that the library stores.
        self.call(self.functions.check_cpu)

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        """Call a function that returns a status and takes an error last. cffi releases the GIL meanwhile."""
        error = self.ffi.new("b2c_error *")
        if status := function(*arguments, error):
            if self.ffi.string(self.ffi.cast("b2c_status", status)) == "B2C_CANCELLED":
                raise Cancelled
            raise BugsError(self.text(error.text).rstrip() or "error: out of memory")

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
    label = LABEL_PATTERN.search(content)
    if not label or not content.startswith(_MAGIC_NUMBERS):
        raise mistake(f"{path} is not a library that bugs2c built", help="make one with: bugs2c build MODEL")
    if label["version"].decode() != read_interface().version:
        raise mistake(f"{path} was built by a version of bugs2c with another interface", help="build it again")

    def fill(folder: Path) -> None:
        (folder / "library.so").write_bytes(content)
        trim()

    folder = entry("loaded", digest(content), fill)
    try:
        return open_cached(folder / "library.so", label["name"].decode())
    except OSError as error:
        cause = str(error).rpartition("library.so: ")[2]
        raise mistake(f"{path} cannot be loaded on this machine", note=cause, help="build it again here") from None
