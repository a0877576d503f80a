"""The draws of a run, by node name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bugs2c.errors import mistake
from bugs2c.results import coda
from bugs2c.results.mixing import Floats
from bugs2c.results.nodes import UNRECORDED, NodeIndex, NotRecorded, Shape
from bugs2c.results.summary import Summary, summarise
from bugs2c.results.verdict import Verdict, judge
from bugs2c.writing import staged

_RESULT_FILE = re.compile(r"CODAindex\.txt|CODAchain\d+\.txt|summary\.csv")


@dataclass(frozen=True)
class RunRecord:
    """What is known of the run behind some draws."""

    seed: int | None = None
    notes: tuple[str, ...] = ()
    explanation: str = ""  # how each unknown was to be updated
    reports: tuple[str, ...] = ()  # what happened in each chain


class Fit:
    """A (chain, draw, node) array with a name for each node. The array is kept as it is, not copied."""

    def __init__(
        self,
        draws: ArrayLike,
        names: Sequence[str],
        *,
        shapes: Mapping[str, Shape] | None = None,
        first_iteration: int = 1,
        thin: int = 1,
        verdict: Verdict | None = None,
        record: RunRecord | None = None,
    ) -> None:
        self.draws: Floats = np.asarray(draws, dtype=np.float64)
        self.names = tuple("".join(name.split()) for name in names)
        if self.draws.ndim != 3 or self.draws.shape[2] != len(self.names):
            raise ValueError(f"expected draws of shape (chain, draw, {len(self.names)}), not {self.draws.shape}")
        self.iterations = range(first_iteration, first_iteration + thin * self.draws.shape[1], thin)
        self.record = record or RunRecord()
        self._shapes = shapes or {}
        self._verdict = verdict

    @property
    def seed(self) -> int | None:
        return self.record.seed

    @property
    def notes(self) -> tuple[str, ...]:
        return self.record.notes

    @property
    def verdict(self) -> Verdict:
        if self._verdict is None:
            self._verdict = judge(self.draws, self.names, ess=400)
        return self._verdict

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    @cached_property
    def index(self) -> NodeIndex:
        return NodeIndex(self.names, self._shapes)

    def __getitem__(self, name: str) -> Floats:
        """The draws of a variable, element or slice, as (chain, draw, *shape), with NaN in cells not recorded."""
        columns = self.index.columns(name)
        flat = columns.ravel()
        if flat[0] != UNRECORDED and (np.diff(flat) == 1).all():
            values = self.draws[:, :, flat[0] : flat[-1] + 1]
        else:
            values = self.draws.take(flat, axis=2)
            values[:, :, flat == UNRECORDED] = np.nan
        return values.reshape(self.draws.shape[:2] + columns.shape)

    def __contains__(self, name: str) -> bool:
        try:
            self.index.columns(name)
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
        return f"<Fit: {nodes} nodes, {chains} chains of {length} draws>"

    def summary(self) -> Summary:
        return self._summary

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self.draws, self.names)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write CODAindex.txt, a CODAchainN.txt for each chain, and summary.csv."""
        folder = Path(folder)
        check_destination(folder, overwrite, "overwrite=True")
        with staged(folder) as scratch:
            coda.write_index(scratch / "CODAindex.txt", self.names, len(self.iterations))
            for number, draws in enumerate(self.draws, 1):
                coda.write_chain(scratch / f"CODAchain{number}.txt", draws, self.iterations)
            self.summary().write_csv(scratch / "summary.csv")
            for path in _results_in(folder):  # An earlier run may have had more chains.
                path.unlink()


def _results_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if _RESULT_FILE.fullmatch(path.name))


def check_destination(folder: Path, overwrite: bool, option: str) -> None:
    """Refuse a folder that cannot be written, or that holds results unless they may be replaced."""
    with staged(folder):
        if not overwrite and (found := _results_in(folder)):
            raise mistake(f"{found[0]} already exists", help=f"choose another folder, or replace it with {option}")
