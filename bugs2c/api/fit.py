"""The draws of a run, by node name, and all that can be asked of them. Each analysis is imported when it is used."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bugs2c.analysis.convergence.verdict import DEFAULT_ESS, Verdict
from bugs2c.analysis.files.folder import save_results
from bugs2c.analysis.summary import QUANTILES, correlate, rank_elements, run_length, summarise
from bugs2c.analysis.table import Table
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import UNRECORDED, NodeIndex, NotRecorded, Shape
from bugs2c.draws.record import Rerun, RunRecord
from bugs2c.errors import mistake

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bugs2c.analysis.checking.criteria import Criteria

_SHOWN_NODES = 40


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
        self.observed: dict[str, Floats] = {}  # for replicates, the data that they stand beside
        self._shapes = shapes or {}
        self._verdict = verdict
        self._rerun: Rerun | None = None
        self._criteria: Criteria | None = None
        self.moments: Table | None = None  # of the nodes that kept only those
        self._extend: Callable[..., Fit] | None = None

    def tie(self, rerun: Rerun, extend: "Callable[..., Fit]") -> None:
        """Give the fit the means to repeat its run, and to go on with it."""
        self._rerun, self._extend = rerun, extend

    def extend(self, draws: int, **execution: Any) -> "Fit":
        """A fit of so many draws per chain in all, the same as if the run had never stopped.

        It takes `threads`, `progress` and `executor`, as `sample` does.
        """
        if self._extend is None:
            way_out = "ask the fit that `sample` returned, or use bugs2c.resume on a run's folder"
            raise mistake("only a whole run can be extended", help=way_out)
        return self._extend(self, draws, **execution)

    @property
    def seed(self) -> int | None:
        return self.record.seed

    @property
    def notes(self) -> tuple[str, ...]:
        return self.record.notes

    @property
    def verdict(self) -> Verdict:
        if self._verdict is None:
            self._verdict = Verdict(self.draws, self.names, self.record.settings.get("ess", DEFAULT_ESS))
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

    def __str__(self) -> str:
        return f"{self!r}\n{self._glance()}"

    def _repr_html_(self) -> str:
        return self._glance()._repr_html_()

    def _glance(self) -> Table:
        hidden = len(self.names) - _SHOWN_NODES
        notes = [f"and {hidden:,} more nodes, which summary() gives"] if hidden > 0 else []
        table = summarise(self.draws[:, :, :_SHOWN_NODES], self.names[:_SHOWN_NODES])
        return replace(table, notes=[*notes, f"Verdict: {self.verdict}"])

    def select(
        self,
        *names: str,
        start: int | None = None,
        end: int | None = None,
        thin: int = 1,
        chains: int | Iterable[int] | None = None,
    ) -> "Fit":
        """A part of the fit: these nodes, every `thin`th draw from iteration `start` to `end`, and chains from 1."""
        window = _window(self.iterations, start, end, thin)
        draws, nodes, record, rerun = self.draws[:, window], self.names, self.record, self._rerun
        if names:
            columns = self.index.recorded(names)
            draws, nodes = draws[:, :, columns], tuple(self.names[column] for column in columns)
        if chains is not None:
            rows = _chain_rows(chains, len(draws))
            draws, rerun = draws[rows], rerun.of_chains(rows) if rerun else None
            if record.reports:
                record = replace(record, reports=tuple(record.reports[row] for row in rows))
        part = self.derive(draws, nodes, self.index.shapes, self.iterations[window])
        part.record, part._rerun, part.observed = record, rerun, self.observed
        return part

    def derive(
        self, draws: Floats, names: Sequence[str], shapes: Mapping[str, Shape], iterations: range | None = None
    ) -> "Fit":
        """A fit of other figures from the same run."""
        kept = iterations or self.iterations
        return Fit(draws, names, shapes=shapes, first_iteration=kept.start, thin=kept.step, record=self.record)

    def _of(self, names: Sequence[str]) -> "Fit":
        return self.select(*names) if names else self

    def summary(
        self, *names: str, quantiles: Sequence[float] = QUANTILES, hdi: float | None = None, mode: bool = False
    ) -> Table:
        """Statistics of these nodes, or of all. `hdi` is the probability of a highest-density interval to add."""
        if not (names or mode) and hdi is None and tuple(quantiles) == QUANTILES:
            return self._summary
        part = self._of(names)
        return summarise(part.draws, part.names, tuple(quantiles), hdi, mode)

    @cached_property
    def _summary(self) -> Table:
        return summarise(self.draws, self.names)

    def correlations(self, *names: str) -> Table:
        part = self._of(names)
        return correlate(part.draws, part.names)

    def ranks(self, *names: str) -> "Fit":
        """The rank of each of these nodes among them at every draw, 1 for the smallest, as a fit of its own."""
        part = self._of(names)
        return self.derive(rank_elements(part.draws), part.names, self.index.shapes)

    def run_length(self, *names: str, mc_error: float | None = None, fraction: float = 0.05) -> Table:
        """The iterations per chain needed for this MC error or, failing that, for this fraction of each sd."""
        return run_length(self.summary(*names), len(self.iterations) * self.iterations.step, mc_error, fraction)

    def diagnostics(self, *names: str) -> Table:
        """Every convergence diagnostic of these nodes, or of all, with the acceptance rates and the verdict."""
        from bugs2c.analysis.convergence.diagnostics import diagnose

        part = self._of(names)
        reports = enumerate(self.record.reports, 1)
        rates = [f"chain {n}, {line}" for n, report in reports for line in report.splitlines() if "% accepted" in line]
        return diagnose(part.draws, part.names, [*rates, f"Verdict: {part.verdict}"])

    @property
    def has_model(self) -> bool:
        """Whether the fit is still tied to its run, as `replay`, `replicate` and `criteria` need."""
        return self._rerun is not None

    @property
    def rerun(self) -> Rerun:
        if self._rerun is None:
            note = "it was read from files, or made from other draws"
            raise mistake("this fit has no model behind it", note=note, help="ask the fit that `sample` returned")
        return self._rerun

    def replay(self, *monitors: str) -> "Fit":
        """Nodes that were not monitored, at this fit's very draws. It takes as long as the run did."""
        from bugs2c.analysis.checking.replicates import replay

        part = replay(self, ["".join(name.split()) for name in monitors])
        part._rerun = self._rerun
        return part

    def replicate(self, *names: str) -> "Fit":
        """Posterior predictive draws of these observed variables, or of all, under their own names."""
        from bugs2c.analysis.checking.replicates import replicate

        return replicate(self, names)

    def criteria(self) -> "Criteria":
        """DIC, pV, WAIC and PSIS-LOO. The first call repeats the run."""
        from bugs2c.analysis.checking.deviance import measure_criteria

        if self._criteria is None:
            self._criteria = measure_criteria(self.rerun, len(self.draws), self.iterations)
        return self._criteria

    @property
    def has_criteria(self) -> bool:
        return self._criteria is not None

    def plot(self, kind: str, *names: str, **options: Any) -> "Figure":
        """A matplotlib figure of these nodes. `bugs2c.analysis.plots.KINDS` has the kinds."""
        from bugs2c.analysis.plots import plot

        return plot(self, kind, names, options)

    def report(self, path: str | PathLike[str], *, criteria: bool | None = None, command: str = "") -> None:
        """Write one self-contained page. Left out, `criteria` are included where they come cheaply."""
        from bugs2c.analysis.files.report import write_report

        write_report(self, Path(path), criteria, command)

    def to_pandas(self) -> "pd.DataFrame":
        """A column for each node, and a row for each chain and iteration."""
        from bugs2c.analysis.files.conversion import to_pandas

        return to_pandas(self)

    def to_arviz(self, *, log_likelihood: bool = False, replicates: bool = False) -> Any:
        """The draws as ArviZ holds them. Each option repeats the run to add its groups."""
        from bugs2c.analysis.files.conversion import to_arviz

        return to_arviz(self, log_likelihood, replicates)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write CODAindex.txt, a CODAchainN.txt for each chain, summary.csv, and the criteria if they are known."""
        save_results(self, Path(folder), overwrite)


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
