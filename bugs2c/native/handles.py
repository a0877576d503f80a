"""The runtime's handles as Python objects. Each is freed with its object, and a model after its dependants."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bugs2c.data.values import Floats, Values
from bugs2c.native.diagnostics import ChainDiagnostics, PlanEntry, diagnostics_of, plan_of
from bugs2c.native.library import Library, shape_of


class Variable(NamedTuple):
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


def _listed(
    library: Library, function: Callable[..., int], handle: Any
) -> tuple[list[tuple[str, int]], dict[str, tuple[int, ...]]]:
    """The cells that a function lists, and their variables' shapes."""
    nodes = library.ffi.new("const b2c_node **")
    cells, shapes, c_name = [], {}, None
    for index in range(function(handle, nodes)):
        node = nodes[0][index]
        if node.name != c_name:  # A variable's many cells share one name.
            c_name, name = node.name, library.text(node.name)
            shapes[name] = shape_of(node)
        cells.append((name, node.offset))
    return cells, shapes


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

    def plan(self) -> list[PlanEntry]:
        return plan_of(self.library, self.handle)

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
        self.requests = tuple(names)
        self.cells, self.shapes = _listed(library, library.functions.nodes, self.handle)


class Chain:
    """One chain. It belongs to one thread at a time, though any may call `iterations` and `cancel`."""

    def __init__(self, model: BoundModel, inits: Values, seed: int, number: int) -> None:
        arrays, _alive = model.library.c_arrays(inits)
        self._make(model, model.library.functions.start, arrays, len(inits), seed, number)

    @classmethod
    def restore(cls, model: BoundModel, saved: bytes) -> "Chain":
        """The chain that gave these bytes. The model must be bound to the same data, with the same options."""
        chain = cls.__new__(cls)
        chain._make(model, model.library.functions.restore, model.library.ffi.from_buffer(saved), len(saved))
        return chain

    def carried_over(self, model: BoundModel, seed: int) -> "Chain":
        """A tuned chain of the same model, bound to other values of the data. See `b2c_carry_over`."""
        chain = Chain.__new__(Chain)
        chain._make(model, model.library.functions.carry_over, self.handle, seed)
        return chain

    def _make(self, model: BoundModel, function: Callable[..., int], *arguments: object) -> None:
        self.library = library = model.library
        result = library.ffi.new("b2c_chain **")
        library.call(function, model.handle, *arguments, result)
        self.handle = result[0]
        _free_with(self, library.functions.free_chain, self.handle, model)

    def save(self) -> bytes:
        saved = bytearray(self.library.functions.save(self.handle, self.library.ffi.NULL, 0))
        self.library.functions.save(self.handle, self.library.ffi.from_buffer(saved), len(saved))
        return bytes(saved)

    def adapt(self, iterations: int | None) -> None:
        """Burn in, until that is over or the chain is waiting for others."""
        self.library.call(self.library.functions.adapt, self.handle, -1 if iterations is None else iterations)

    def adapt_a_stage(self, iterations: int | None) -> None:
        self.library.call(self.library.functions.adapt_a_stage, self.handle, -1 if iterations is None else iterations)

    @property
    def is_adapted(self) -> bool:
        return bool(self.library.functions.is_adapted(self.handle))

    @property
    def can_adapt(self) -> bool:
        """Whether there is burn-in that it can do before the chains next confer."""
        return not (self.is_adapted or self.library.functions.is_waiting(self.handle))

    def draw(self, monitor: Monitor, rows: Floats, thin: int) -> None:
        """Fill a contiguous (draw, node) array in place."""
        draw_each([self], monitor, rows[None], thin)

    def set(self, values: Values) -> None:
        """Put values in the unknown cells as they are, skipping NaN."""
        arrays, _alive = self.library.c_arrays(values)
        self.library.call(self.library.functions.set, self.handle, arrays, len(values))

    def read(self, monitor: Monitor) -> Floats:
        """The monitor's nodes at the present state."""
        row = np.empty(len(monitor.cells))
        self.library.functions.read(self.handle, monitor.handle, self.library.ffi.from_buffer("double[]", row))
        return row

    def iterations(self) -> int:
        return int(self.library.functions.iterations(self.handle))

    def work(self) -> float:
        """Of one iteration, in additions."""
        return float(self.library.functions.work(self.handle))

    def use_threads(self, count: int) -> None:
        """See `b2c_use_threads`."""
        self.library.functions.use_threads(self.handle, count)

    def cancel(self) -> None:
        self.library.functions.cancel(self.handle)

    def diagnostics(self) -> ChainDiagnostics:
        return diagnostics_of(self.library, self.handle)


def confer(chains: Sequence[Chain]) -> None:
    """See `b2c_confer`."""
    library = chains[0].library
    library.call(library.functions.confer, [chain.handle for chain in chains], len(chains))


def adapt_each(chains: Sequence[Chain], iterations: int | None) -> None:
    """Burn the chains in together; with None, for as long as they choose."""
    library, handles = chains[0].library, [chain.handle for chain in chains]
    library.call(library.functions.adapt_each, handles, len(chains), -1 if iterations is None else iterations)


def draw_each(chains: Sequence[Chain], monitor: Monitor, rows: Floats, thin: int) -> None:
    """Fill a (chain, draw, node) array in place, a chain at a time. Each chain's part must be contiguous."""
    if rows.dtype != np.float64 or len(rows) != len(chains) or rows.shape[2:] != (len(monitor.cells),):
        raise ValueError(f"expected rows of {len(monitor.cells)} doubles, not {rows.dtype} of shape {rows.shape}")
    library, handles = chains[0].library, [chain.handle for chain in chains]
    places = [library.ffi.from_buffer("double[]", own, require_writable=True) for own in rows]
    library.call(library.functions.draw_each, handles, len(chains), monitor.handle, rows.shape[1], thin, places)


class Density:
    """See `b2c_open_density`. It belongs to one thread at a time. `cells` and `shapes` are as a monitor's."""

    def __init__(self, model: BoundModel) -> None:
        self.library = library = model.library
        result = library.ffi.new("b2c_density **")
        library.call(library.functions.open_density, model.handle, result)
        self.handle = result[0]
        _free_with(self, library.functions.free_density, self.handle, model)
        self.cells, self.shapes = _listed(library, library.functions.coordinates, self.handle)

    def evaluate(self, point: ArrayLike, jacobian: bool, gradient: Floats | None) -> float:
        slopes = self.library.ffi.NULL if gradient is None else self._vector(gradient)
        return float(self.library.functions.evaluate(self.handle, self._vector(point), jacobian, slopes))

    def from_natural(self, values: ArrayLike) -> Floats:
        point = np.empty(len(self.cells))
        self.library.functions.from_natural(self.handle, self._vector(values), self._vector(point))
        return point

    def to_natural(self, point: ArrayLike) -> Floats:
        values = np.empty(len(self.cells))
        self.library.functions.to_natural(self.handle, self._vector(point), self._vector(values))
        return values

    def read_at(self, point: ArrayLike, monitor: Monitor) -> Floats:
        row = np.empty(len(monitor.cells))
        buffer = self.library.ffi.from_buffer("double[]", row)
        self.library.functions.read_at(self.handle, self._vector(point), monitor.handle, buffer)
        return row

    def _vector(self, numbers: ArrayLike) -> Any:
        vector = np.ascontiguousarray(numbers, np.float64)
        if vector.shape != (len(self.cells),):
            raise ValueError(f"expected {len(self.cells)} coordinates, not an array of shape {vector.shape}")
        return self.library.ffi.from_buffer("double[]", vector)
