"""The runtime's three handles as Python objects. Each is freed with its object, and a model after its dependants."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs2c.data import Values
from bugs2c.native.library import Library, shape_of


@dataclass(frozen=True)
class Variable:
    """See `b2c_variable`."""

    name: str
    shape: tuple[int, ...]
    observed: int
    unknown: int
    logical: int
    is_top_level: bool
    is_discrete: bool


def _free_with(owner: object, free: Callable[[Any], None], handle: Any, parent: object = None) -> None:
    # The finalizer holds the parent, which therefore outlives it even inside a reference cycle.
    weakref.finalize(owner, lambda _parent: free(handle), parent).atexit = False


class BoundModel:
    """A model bound to data: read-only, and shared between threads."""

    def __init__(self, library: Library, data: Values, options: str | None, seed: int) -> None:
        self.library = library
        arrays, _alive = library.c_arrays(data)
        c_options = library.c_text(options) if options else library.ffi.NULL
        result = library.ffi.new("b2c_model **")
        library.call(library.functions.bind, arrays, len(data), c_options, seed, result)
        self.handle = result[0]
        _free_with(self, library.functions.free_model, self.handle)
        self.variables = self._describe()

    def _describe(self) -> list[Variable]:
        found: list[Variable] = []
        it = self.library.ffi.new("b2c_variable *")
        while self.library.functions.describe(self.handle, len(found), it):
            roles = it.observed, it.unknown, it.logical
            name = self.library.text(it.name)
            found.append(Variable(name, shape_of(it), *roles, bool(it.is_top_level), bool(it.is_discrete)))
        return found

    def notes(self) -> list[str]:
        return self.library.text(self.library.functions.notes(self.handle)).splitlines()

    def explain(self) -> str:
        return self.library.text(self.library.functions.explain(self.handle)).rstrip()


class Monitor:
    """The nodes to record. `cells` has each one's variable and row-major offset; `shapes`, each variable's shape."""

    def __init__(self, model: BoundModel, names: Sequence[str]) -> None:
        library = model.library
        result = library.ffi.new("b2c_monitor **")
        c_names = [library.c_text(name) for name in names]
        library.call(library.functions.select, model.handle, c_names, len(names), result)
        self.handle = result[0]
        _free_with(self, library.functions.free_monitor, self.handle, model)

        nodes = library.ffi.new("const b2c_node **")
        self.cells: list[tuple[str, int]] = []
        self.shapes: dict[str, tuple[int, ...]] = {}
        for index in range(library.functions.nodes(self.handle, nodes)):
            node = nodes[0][index]
            name = library.text(node.name)
            if name not in self.shapes:
                self.shapes[name] = shape_of(node)
            self.cells.append((name, node.offset))


class Chain:
    """One chain. It belongs to one thread at a time, though any may call `iterations` and `cancel`."""

    def __init__(self, model: BoundModel, inits: Values, seed: int, number: int) -> None:
        self.library = library = model.library
        arrays, _alive = library.c_arrays(inits)
        result = library.ffi.new("b2c_chain **")
        library.call(library.functions.start, model.handle, arrays, len(inits), seed, number, result)
        self.handle = result[0]
        _free_with(self, library.functions.free_chain, self.handle, model)

    def adapt(self, iterations: int | None) -> None:
        self.library.call(self.library.functions.adapt, self.handle, -1 if iterations is None else iterations)

    def draw(self, monitor: Monitor, rows: NDArray[np.float64], thin: int) -> None:
        """Fill a contiguous (draw, node) array in place."""
        if rows.dtype != np.float64 or rows.shape[1:] != (len(monitor.cells),):
            raise ValueError(f"expected rows of {len(monitor.cells)} doubles, not {rows.dtype} of shape {rows.shape}")
        buffer = self.library.ffi.from_buffer("double[]", rows, require_writable=True)
        self.library.call(self.library.functions.draw, self.handle, monitor.handle, len(rows), thin, buffer)

    def set(self, values: Values) -> None:
        """Put values in the unknown cells as they are, skipping NaN."""
        arrays, _alive = self.library.c_arrays(values)
        self.library.call(self.library.functions.set, self.handle, arrays, len(values))

    def read(self, monitor: Monitor) -> NDArray[np.float64]:
        """The monitor's nodes at the present state."""
        row = np.empty(len(monitor.cells))
        self.library.functions.read(self.handle, monitor.handle, self.library.ffi.from_buffer("double[]", row))
        return row

    def iterations(self) -> int:
        return int(self.library.functions.iterations(self.handle))

    def cancel(self) -> None:
        self.library.functions.cancel(self.handle)

    def report(self) -> list[str]:
        return self.library.text(self.library.functions.report(self.handle)).splitlines()
