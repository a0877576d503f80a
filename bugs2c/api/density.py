"""A model's log density and gradient on the unconstrained scale."""

import threading
from collections.abc import Iterable, Mapping
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs2c.draws.nodes import Nodes, first_few
from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel, Density, Monitor


class LogDensity:
    """The log posterior, by default up to a constant, at a point with a coordinate for each of `names`."""

    def __init__(self, model: BoundModel, jacobian: bool, constants: bool = False) -> None:
        self.jacobian = jacobian
        self._model, self._density, self._lock = model, Density(model), threading.Lock()
        self._nodes = Nodes.of(self._density)
        self.names, self._constant = self._nodes.names, 0.0
        if constants:
            from bugs2c.analysis.likelihood.joint import dropped_constant

            self._constant = dropped_constant(model, self._density, self.point(), jacobian)

    def __repr__(self) -> str:
        return f"<LogDensity of {len(self.names):,} coordinates: {first_few(self.names)}>"

    def __call__(self, point: ArrayLike) -> float:
        with self._lock:
            return self._density.evaluate(point, self.jacobian, None) + self._constant

    def with_gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        gradient = np.empty(len(self.names))
        with self._lock:
            return self._density.evaluate(point, self.jacobian, gradient) + self._constant, gradient

    def natural(self, point: ArrayLike, monitor: str | Iterable[str] | None = None) -> dict[str, NDArray[np.float64]]:
        """The variables that have coordinates, or any nodes that are named, with NaN in the cells left out."""
        with self._lock:
            if monitor is None:
                return self._nodes.arrays(self._density.to_natural(point))
            chosen = Monitor(self._model, [monitor] if isinstance(monitor, str) else list(monitor))
            return Nodes.of(chosen).arrays(self._density.read_at(point, chosen))

    def point(self, values: Mapping[str, ArrayLike] | None = None) -> NDArray[np.float64]:
        """The point that has these natural values. Those left out, or NaN, come from one legal start."""
        given = {name: np.ravel(np.asarray(array, np.float64)) for name, array in (values or {}).items()}
        for name, array in given.items():
            if name not in self._nodes.shapes:
                raise mistake(f"{name} has no coordinates", note=f"these have: {', '.join(self._nodes.shapes)}")
            if array.size != (size := prod(self._nodes.shapes[name])):
                raise mistake(f"{name} has {size} cells in the model, not {array.size}")
        natural = [given[name][offset] if name in given else np.nan for name, offset in self._nodes.cells]
        with self._lock:
            point = self._density.from_natural(natural)
        if len(outside := np.flatnonzero(~np.isfinite(point))):
            raise mistake(f"{self.names[outside[0]]}, or a cell tied to it, is not strictly inside its range")
        return point
