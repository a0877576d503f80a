"""What is known of the run behind some draws."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.native.handles import Variable
from bugs2c.results.nodes import Shape, node_name
from bugs2c.syntax.tree import Program


@dataclass(frozen=True)
class RunRecord:
    seed: int | None = None
    notes: tuple[str, ...] = ()
    explanation: str = ""  # how each unknown was to be updated
    reports: tuple[str, ...] = ()  # what happened in each chain
    settings: Mapping[str, object] = field(default_factory=dict)  # the other arguments that decided the draws
    seconds: float = 0.0
    was_interrupted: bool = False


@dataclass(frozen=True)
class Nodes:
    """What a list of monitors comes to: each node's variable and row-major offset, and each variable's shape."""

    cells: Sequence[tuple[str, int]]
    shapes: Mapping[str, Shape]

    @property
    def names(self) -> list[str]:
        return [node_name(variable, self.shapes[variable], offset) for variable, offset in self.cells]

    def unwrapped(self) -> "Nodes":
        """With `y` for `deviance(y)` or `replicate(y)`."""
        plain = {variable: variable.partition("(")[2].removesuffix(")") for variable in self.shapes}
        cells = [(plain[variable], offset) for variable, offset in self.cells]
        return Nodes(cells, {plain[variable]: shape for variable, shape in self.shapes.items()})

    def arrays(self, values: Floats) -> dict[str, Floats]:
        """A value for each node, put in its variable's shape, with NaN elsewhere."""
        arrays = {variable: np.full(shape, np.nan) for variable, shape in self.shapes.items()}
        for (variable, offset), value in zip(self.cells, values, strict=True):
            arrays[variable].flat[offset] = value
        return arrays


class Rerun(Protocol):
    """A run that can be made again, draw for draw, to record nodes that it did not monitor."""

    @property
    def program(self) -> Program: ...

    @property
    def variables(self) -> Sequence[Variable]: ...

    def of_chains(self, chains: Sequence[int]) -> "Rerun":
        """The same for only these of its chains, from 0."""

    def nodes(self, monitors: Sequence[str]) -> Nodes: ...

    def blocks(self, monitors: Sequence[str], iterations: range) -> Iterator[Floats]:
        """The nodes at these iterations, as successive (chain, draw, node) arrays of bounded size."""

    def data(self, monitors: Sequence[str]) -> Floats:
        """The values of `~` nodes that are observed, and NaN for the others, censored ones included."""

    def evaluate(self, monitors: Sequence[str], unknowns: Mapping[str, Floats]) -> Floats:
        """The nodes with the unknowns put at these values."""
