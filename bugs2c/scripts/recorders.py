"""A script's monitors. Each starts when it is set, with its own thinning."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from math import gcd
from typing import Literal

import numpy as np

from bugs2c.analysis.moments import chain_moments, with_draws
from bugs2c.api.fit import Fit
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes, Shape

Cell = tuple[str, int]
Kind = Literal["trace", "summary", "rank", "mean", "variance", "dic", "deviance", "pD", "popt", "pD trace"]

_SAMPLED_KINDS = ("summary", "rank")
KEEPING_KINDS = ("trace", *_SAMPLED_KINDS)
_SAMPLE_VALUES = 4_000_000
_FEWEST_SAMPLED = 500  # draws per chain


@dataclass(eq=False)
class Recorder:
    """A trace keeps every draw. The other kinds keep running moments and, for quantiles, a sample of bounded size."""

    kind: Kind
    requests: list[str]  # as the runtime takes them
    cells: list[Cell]
    shapes: Mapping[str, Shape]
    first: int  # the iteration of the first draw
    thin: int
    sums: Floats
    count: int = 0
    spacing: int = 1  # one draw in so many is kept
    kept: list[Floats] = field(default_factory=list)  # (chain, draw, node) arrays

    @property
    def due(self) -> int:
        return self.first + self.count * self.thin

    @property
    def means(self) -> Floats:
        """By chain and node."""
        return chain_moments(self.sums)[0]

    @property
    def variances(self) -> Floats:
        """By chain and node, dividing by the count."""
        return chain_moments(self.sums)[1]

    @property
    def pooled_variance(self) -> Floats:
        return np.asarray(self.variances.mean(axis=0) + self.means.var(axis=0))

    def add(self, block: Floats) -> None:
        if self.kind != "trace":
            self.sums = with_draws(self.sums, block)
        if self.kind in KEEPING_KINDS:
            next_kept = -self.count % self.spacing
            self.kept.append(np.ascontiguousarray(block[:, next_kept :: self.spacing]))
        self.count += block.shape[1]
        capacity = max(2 * _FEWEST_SAMPLED, _SAMPLE_VALUES // (len(block) * len(self.cells)))
        while self.kind in _SAMPLED_KINDS and self.count > capacity * self.spacing:
            self.kept, self.spacing = [self._draws()[:, ::2].copy()], 2 * self.spacing

    def _draws(self) -> Floats:
        if len(self.kept) > 1:
            self.kept = [np.concatenate(self.kept, axis=1)]
        return self.kept[0]

    def columns(self, wanted: Collection[Cell] | None) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if wanted is None or cell in wanted]

    def names(self, columns: Iterable[int]) -> list[str]:
        return Nodes([self.cells[column] for column in columns], self.shapes).names

    def fit(self, columns: list[int], names: list[str] | None = None) -> Fit:
        draws = self._draws() if columns == list(range(len(self.cells))) else self._draws()[:, :, columns]
        thin = self.thin * self.spacing
        return Fit(draws, names or self.names(columns), shapes=self.shapes, first_iteration=self.first, thin=thin)

    def drop(self, columns: Collection[int]) -> None:
        left = sorted(set(range(len(self.cells))) - set(columns))
        self.cells = [self.cells[column] for column in left]
        self.kept, self.sums = [array[..., left] for array in self.kept], self.sums[..., left]


def due_iterations(recorders: list[Recorder], end: int) -> range:
    """Evenly spaced iterations, up to `end`, that hold every one at which some recorder is due."""
    if not recorders:
        return range(0)
    start = min(recorder.due for recorder in recorders)
    step = gcd(*(figure for recorder in recorders for figure in (recorder.thin, recorder.due - start)))
    return range(start, end + 1, step)
