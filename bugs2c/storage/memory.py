"""A run's progress, and the store that keeps it in memory."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.draws.memory import allocate_draws


class Progress(NamedTuple):
    """How far a run has come. With its chains' states, this is all that is needed to go on."""

    draws: int | None  # to keep per chain in the end, or None if the run chooses
    thin: int  # as it is now
    burnin: int = 0
    kept: int = 0  # draws per chain
    iterations: int = 0  # of each chain since burn-in; the last of them gave the last draw
    goal: int = 0  # the iterations after which a run that chooses is next judged
    watched: tuple[int, ...] = ()  # the nodes that were worst when it was last judged
    halved_at: tuple[int, ...] = ()  # the iterations at which the thinning was doubled
    cut_burnin: int | None = None  # the burn-in to which a time limit cut the one that was asked for
    is_repeatable: bool = True  # whether the seed gives these draws again: not once the library has been rebuilt
    is_burning_in: bool = False  # some chain's state is from part of the way through that
    doubts: tuple[str, ...] = ()  # those that the chains had when the run was last judged

    def halved(self) -> "Progress":
        halved_at = (*self.halved_at, self.iterations)
        return self._replace(thin=2 * self.thin, kept=(self.kept + 1) // 2, halved_at=halved_at)


def every_other(draws: Floats) -> Floats:
    return draws[:, (draws.shape[1] + 1) % 2 :: 2]  # The last draw stays.


class MemoryStore:
    is_in_memory = True

    def __init__(self, progress: Progress, draws: Floats, sums: Floats) -> None:
        self.progress = progress
        self.sums = sums  # of the nodes with running moments
        self._array = draws

    @property
    def draws(self) -> Floats:
        """(chain, draw, node)"""
        return self._array[:, : self.progress.kept]

    def reserve(self, total: int) -> None:
        """Make room for so many draws per chain, or refuse."""
        chains, capacity, nodes = self._array.shape
        if total > capacity:
            longer = allocate_draws(chains, total, nodes)
            longer[:, : self.progress.kept] = self.draws
            self._array = longer

    def next_rows(self, count: int) -> Floats:
        """Where the next draws are to be written, before they are given to `append`."""
        return self._array[:, self.progress.kept : self.progress.kept + count]

    def append(self, rows: Floats, sums: Floats) -> None:
        now, count = self.progress, rows.shape[1]
        self._write(rows)
        later = now._replace(kept=now.kept + count, iterations=now.iterations + count * now.thin)
        self.progress, self.sums = later, sums

    def _write(self, rows: Floats) -> None:
        if not np.may_share_memory(rows, self._array):
            self.next_rows(rows.shape[1])[:] = rows

    def halve(self) -> None:
        self._array, self.progress = every_other(self.draws), self.progress.halved()

    def checkpoint(self, states: Callable[[], list[bytes]], *, always: bool = False) -> None:
        """Save the progress and the chains' states, if the store is on disk."""

    def fall_back(self) -> None:
        """After an interruption, go back to the last checkpoint. Draws in memory need none."""
