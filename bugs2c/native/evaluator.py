"""A bound model's factors as arrays, and evaluators of them. See `b2c_factors` and `b2c_evaluator`."""

import weakref
from collections.abc import Sequence
from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs2c.data.values import Floats
from bugs2c.native.handles import BoundModel
from bugs2c.native.library import shape_of

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Flag(IntFlag):
    """b2c_types.h describes them."""

    OBSERVATION = 1
    JOINT = 2
    UNKNOWN = 4
    BARREN = 8
    TOP_LEVEL = 16
    SHARED = 32
    CUT = 64
    PARTLY_SEEN = 128
    DISCRETE = 256
    FUNCTION = 512
    SIMPLEX = 1024
    SYMMETRIC = 2048
    TOTAL = 4096
    UNNORMALISED = 8192
    MOVING_SUPPORT = 16384


_FIELDS = 7  # the ints of a b2c_factor


class FactorList:
    """Each array is by factor, but for `cells` and `children`, and the three that are by address."""

    def __init__(self, model: BoundModel, most_children: int) -> None:
        self.model, library = model, model.library
        result = library.ffi.new("b2c_factors **")
        library.call(library.functions.open_factors, model.handle, most_children, result)
        self.handle = listed = result[0]
        weakref.finalize(self, lambda _model: library.functions.free_factors(listed), model).atexit = False

        def copied(pointer: Any, count: int, kind: type) -> Any:
            size = count * np.dtype(kind).itemsize
            return np.frombuffer(library.ffi.buffer(pointer, size) if count else b"", kind).copy()

        table = copied(listed.factors, listed.count * _FIELDS, np.intc).reshape(-1, _FIELDS).T.astype(np.intp)
        self.variable, self.address, self.flags, self.first_cell, self.cell_count = table[:5]
        self.first_child, self.child_count = table[5:]
        self.cells: Ints = copied(listed.cells, self.cell_count.sum(), np.intc).astype(np.intp)
        self.children: Ints = copied(listed.children, self.child_count.sum(), np.intc).astype(np.intp)
        self.value, self.low, self.high = (
            copied(plane, listed.address_count, np.float64) for plane in (listed.value, listed.low, listed.high)
        )
        variables = [listed.variables[number] for number in range(listed.variable_count)]
        self.variable_names = [library.text(variable.name) for variable in variables]
        self.shapes = [shape_of(variable) for variable in variables]
        self.starts = np.array([variable.offset for variable in variables], np.intp)


class Evaluator:
    """It belongs to one thread at a time. `inputs` has the address of each cell that it reads."""

    def __init__(self, factors: FactorList, width: int, function: str, *arguments: object) -> None:
        self._library = library = factors.model.library
        result = library.ffi.new("b2c_evaluator **")
        library.call(getattr(library.functions, function), factors.handle, *arguments, result)
        self._handle = handle = result[0]
        weakref.finalize(self, lambda _factors: library.functions.free_evaluator(handle), factors).atexit = False
        cells = library.ffi.new("const int **")
        count = library.functions.inputs(handle, cells)
        listed = library.ffi.buffer(cells[0], count * np.dtype(np.intc).itemsize) if count else b""
        self.inputs: Ints = np.frombuffer(listed, np.intc).astype(np.intp)
        self.width = width

    @classmethod
    def of_factors(cls, factors: FactorList, chosen: Ints) -> "Evaluator":
        return cls(factors, len(chosen), "open_evaluator", _c_ints(factors, chosen), len(chosen))

    @classmethod
    def of_nodes(cls, factors: FactorList, given: Ints, names: Sequence[str], width: int) -> "Evaluator":
        """`width` is the number of nodes that a monitor has for these names."""
        c_names = [factors.model.library.c_text(name) for name in names]
        return cls(factors, width, "open_predictor", _c_ints(factors, given), len(given), c_names, len(names))

    def __call__(self, inputs: ArrayLike, key: int = 0) -> Floats:
        given = np.ascontiguousarray(inputs, np.float64)
        if given.ndim != 2 or given.shape[1] != len(self.inputs):
            raise ValueError(f"expected rows of {len(self.inputs)} inputs, not an array of shape {given.shape}")
        rows, numbers = np.empty((len(given), self.width)), self._library.ffi.from_buffer
        arguments = numbers("double[]", given), len(given), key % 2**64, numbers("double[]", rows)
        self._library.functions.evaluate_rows(self._handle, *arguments)
        return rows


def _c_ints(factors: FactorList, numbers: Ints) -> Any:
    return factors.model.library.ffi.from_buffer("int[]", np.ascontiguousarray(numbers, np.intc))
