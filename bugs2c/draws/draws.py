"""The draws of a run, by node name."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bugs2c.data.values import Floats
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.nodes import UNRECORDED, NodeIndex, NotRecorded, Shape
from bugs2c.draws.record import Rerun, RunRecord
from bugs2c.errors import mistake


class Draws:
    """A (chain, draw, node) array with a name for each node. The array is kept as it is, not copied."""

    def __init__(
        self,
        draws: ArrayLike,
        names: Sequence[str],
        *,
        shapes: Mapping[str, Shape] | None = None,
        first_iteration: int = 1,
        thin: int = 1,
        record: RunRecord | None = None,
    ) -> None:
        self.draws: Floats = np.asarray(draws, dtype=np.float64)
        self.names = tuple("".join(name.split()) for name in names)
        if self.draws.ndim != 3 or self.draws.shape[2] != len(self.names):
            raise ValueError(f"expected draws of shape (chain, draw, {len(self.names)}), not {self.draws.shape}")
        self.iterations = range(first_iteration, first_iteration + thin * self.draws.shape[1], thin)
        self.record = record or RunRecord()
        self.observed: dict[str, Floats] = {}  # for replicates, the data that they stand beside
        self.labels = AxisLabels()
        self._shapes = shapes or {}
        self._rerun: Rerun | None = None

    @property
    def seed(self) -> int | None:
        return self.record.seed

    @property
    def notes(self) -> tuple[str, ...]:
        return self.record.notes

    @cached_property
    def index(self) -> NodeIndex:
        return NodeIndex(self.names, self._shapes)

    @property
    def labelled_names(self) -> list[str]:
        """The names, with labels in place of the indices that have them."""
        return self.labels.shown(self.names)

    def __getitem__(self, name: str) -> Floats:
        """The draws of a variable, element or slice, as (chain, draw, *shape), with NaN in cells not recorded."""
        columns = self.index.columns(self.labels.indexed(name))
        flat = columns.ravel()
        if flat[0] != UNRECORDED and (np.diff(flat) == 1).all():
            values = self.draws[:, :, flat[0] : flat[-1] + 1]
        else:
            values = self.draws.take(flat, axis=2)
            values[:, :, flat == UNRECORDED] = np.nan
        return values.reshape(self.draws.shape[:2] + columns.shape)

    def __contains__(self, name: str) -> bool:
        try:
            self.index.columns(self.labels.indexed(name))
        except NotRecorded:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        """The variables that have recorded cells."""
        return list(self.index.shapes)

    def __repr__(self) -> str:
        chains, length, nodes = self.draws.shape
        return f"<{type(self).__name__}: {nodes} nodes, {chains} chains of {length} draws>"

    def select(
        self,
        *names: str,
        start: int | None = None,
        end: int | None = None,
        thin: int = 1,
        chains: int | Iterable[int] | None = None,
    ) -> Self:
        """A part of the fit: these nodes, every `thin`th draw from iteration `start` to `end`, and chains from 1."""
        window = _window(self.iterations, start, end, thin)
        draws, nodes, record, rerun = self.draws[:, window], self.names, self.record, self._rerun
        if not all(isinstance(name, str) for name in names):
            raise mistake("each node's name must be an argument of its own", help='write ("a", "b"), or (*names)')
        if names:
            columns = self.index.recorded(map(self.labels.indexed, names))
            draws, nodes = draws[:, :, columns], tuple(self.names[column] for column in columns)
        if chains is not None:
            rows = _chain_rows(chains, len(draws))
            draws, rerun = draws[rows], rerun.of_chains(rows) if rerun else None
            if record.chains:
                record = replace(record, chains=tuple(record.chains[row] for row in rows))
        part = self.derive(draws, nodes, self.index.shapes, self.iterations[window])
        part.record, part._rerun, part.observed = record, rerun, self.observed
        return part

    def derive(
        self, draws: Floats, names: Sequence[str], shapes: Mapping[str, Shape], iterations: range | None = None
    ) -> Self:
        """A fit of other figures from the same run."""
        kept = iterations or self.iterations
        other = type(self)(draws, names, shapes=shapes, first_iteration=kept.start, thin=kept.step, record=self.record)
        other.labels = self.labels
        return other

    @property
    def has_model(self) -> bool:
        """Whether the fit is still tied to its run, as `replay`, `replicate` and `criteria` need."""
        return self._rerun is not None

    @property
    def rerun(self) -> Rerun:
        if self._rerun is None:
            note = "it was read from files, made from other draws, or begun by another version of bugs2c"
            raise mistake("this fit has no model behind it", note=note, help="ask the fit that `sample` returned")
        return self._rerun

    @rerun.setter
    def rerun(self, rerun: Rerun) -> None:
        self._rerun = rerun


def _window(iterations: range, start: int | None, end: int | None, thin: int) -> slice:
    """The places of every `thin`th draw from iteration `start` to `end`."""
    if thin < 1:
        raise mistake(f"thin must be at least 1, not {thin}")
    first = None if start is None else bisect_left(iterations, start)
    window = slice(first, None if end is None else bisect_right(iterations, end), thin)
    if not iterations[window]:
        note = f"the fit has iterations {iterations[0]:,} to {iterations[-1]:,}"
        raise mistake("the window holds no draws", note=note)
    return window


def _chain_rows(chains: int | Iterable[int], count: int) -> list[int]:
    numbers = list(chains) if isinstance(chains, Iterable) else [chains]
    if not numbers or len(set(numbers)) < len(numbers) or not all(1 <= number <= count for number in numbers):
        raise mistake(f"choose chains from 1 to {count}, each at most once")
    return [number - 1 for number in numbers]
