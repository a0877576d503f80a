"""One run, from bound data to a Fit: begun afresh or taken up again, in memory or on disk, here or on an executor."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel
from bugs2c.results.convergence.verdict import Verdict
from bugs2c.results.fit import Fit
from bugs2c.results.moments import moments_table, no_sums, with_draws
from bugs2c.results.nodes import Shape
from bugs2c.results.record import RunRecord
from bugs2c.sampling import length
from bugs2c.sampling.lazy import Lazy
from bugs2c.sampling.monitors import Selection
from bugs2c.sampling.notes import Notes, chain_notes, without_notes
from bugs2c.sampling.remote import RemoteTeam
from bugs2c.sampling.rerun import Repeatable
from bugs2c.sampling.settings import MOST_ITERATIONS, Settings, shows_progress, thread_count, whole
from bugs2c.sampling.team import Team
from bugs2c.storage.memory import MemoryStore, Progress
from bugs2c.syntax.tree import Program

_ROUND_VALUES = 1 << 18  # the most that a round of a streamed run holds, unless one draw is more


@dataclass(frozen=True)
class Job:
    """All that decides a run's draws. It pickles."""

    model: Lazy[BoundModel]
    program: Callable[[], Program]
    data: Values
    inits: Sequence[Values]
    settings: Settings  # with the monitors chosen
    notes: tuple[str, ...]

    @property
    def starts(self) -> dict[int, Values]:
        return dict(enumerate(islice(cycle(self.inits), self.settings.chains)))


@dataclass(frozen=True)
class Means:
    """What a run is made with, none of which changes its draws."""

    threads: int  # 0 for the calling thread
    progress: bool = False
    executor: Any = None
    voice: Notes = field(default_factory=Notes)

    @classmethod
    def checked(cls, threads: int | None = None, progress: bool | None = None, executor: Any = None) -> "Means":
        return cls(thread_count(threads), shows_progress(progress), executor)


class Run:
    def __init__(self, job: Job, selection: Selection, means: Means, folder: Path | None = None) -> None:
        self.job, self.selection, self.means, self.folder = job, selection, means, folder
        settings, nodes = job.settings, len(selection.names)
        progress = Progress(settings.draws, settings.thin)
        sums = no_sums(settings.chains, len(selection.moment_names))
        self.store: MemoryStore
        self.team: Team | RemoteTeam
        if folder:
            from bugs2c.storage.disk import DiskStore

            self.store = DiskStore(folder, progress, settings.chains, nodes, sums)
        else:
            self.store = MemoryStore(progress, np.empty((settings.chains, 0, nodes)), sums)
        if means.executor is None:
            self.team = Team(min(means.threads, settings.chains), progress=means.progress)
        else:
            names = settings.monitor + settings.moments
            self.team = RemoteTeam(means.executor, job.model, names, progress=means.progress)

    def aim_at(self, draws: int) -> None:
        now = self.store.progress
        if whole("draws", draws, 1, MOST_ITERATIONS // now.thin) < now.kept:
            cause = f"the run already has {now.kept:,} draws per chain, which is more than {draws:,}"
            raise mistake(cause, help="give the number that it should have in all")
        self.store.progress = replace(now, draws=int(draws))

    def complete(self, states: Sequence[bytes] = (), when_started: Callable[[], None] = lambda: None) -> Fit:
        """Go on from these states of the chains or, with none, from the very start. Ctrl-C keeps what was drawn."""
        store, team, began = self.store, self.team, time.perf_counter()
        store.reserve(store.progress.draws or 0)
        try:
            with team:
                if states:
                    team.restore(self.job.model(), states, store.progress.iterations)
                else:
                    team.start(self.job.model(), self.job.starts, self.job.settings.seed)
                    when_started()
                    self._burn_in()
                store.checkpoint(team.states, always=True)
                verdict = self._draw()
                store.checkpoint(team.states, always=True)
        except KeyboardInterrupt:
            if store.progress.kept:  # With none, a checkpoint could only be that of a run which this was to replace.
                store.fall_back()
            if not store.progress.kept:
                raise
            verdict = None
        return self._fit(verdict, time.perf_counter() - began)

    def _burn_in(self) -> None:
        self.team.adapt(self.job.settings.burnin)
        self.store.progress = replace(self.store.progress, burnin=self.team.burnin)
        if passed := self.store.progress.iterations:  # The states were not kept, but the seed leads back to them.
            last = np.empty((self.job.settings.chains, 1, len(self.selection.monitor.cells)))
            self.team.draw(self.selection.monitor, last, passed, passed)
            if not np.array_equal(last[:, 0, : len(self.selection.names)], self.store.draws[:, -1], equal_nan=True):
                cause = "running the chains again did not lead to this fit's last draws"
                raise mistake(cause, note="they were changed, or made with another processor or version of bugs2c")

    def _draw(self) -> Verdict:
        settings, names, wanted = self.job.settings, self.selection.names, self.store.progress.draws
        if wanted is None:
            needs = self.team.work(), settings.ess, settings.chains
            first, cap = length.first_draws(*needs) * settings.thin, length.draw_cap(*needs) * settings.thin
            return length.draw_until_converged(self.store, self._advance, names, settings.ess, first, cap)
        self._advance(wanted - self.store.progress.kept)
        return Verdict(self.store.draws, names, settings.ess)

    def _advance(self, count: int) -> None:
        """Add draws in rounds that keep the chains abreast, so that whenever they stop all have as many."""
        store, team, monitor = self.store, self.team, self.selection.monitor
        chains, nodes, width = self.job.settings.chains, len(self.selection.names), len(monitor.cells)
        thin, total = store.progress.thin, store.progress.kept + count
        planned = store.progress.iterations + count * thin
        most = _ROUND_VALUES // (chains * width) if self.folder or width > nodes else count
        store.reserve(total)
        while (left := total - store.progress.kept) > 0:
            size = max(1, min(left, most, int(team.round_length / thin)))
            rows = np.empty((chains, size, width)) if width > nodes else store.next_rows(size)
            team.draw(monitor, rows, thin, planned)
            store.append(rows[:, :, :nodes], with_draws(store.sums, rows[:, :, nodes:]))
            store.checkpoint(team.states)

    def _fit(self, verdict: Verdict | None, seconds: float) -> Fit:
        """With no verdict, the run was interrupted."""
        job, settings, now, means = self.job, self.job.settings, self.store.progress, self.means
        is_whole = verdict is not None
        reports = self.team.reports()
        verdict = verdict or Verdict(self.store.draws, self.selection.names, settings.ess)
        notes = means.voice.say(chain_notes(reports) + self._length_notes(verdict, is_whole))
        shown = {key: getattr(settings, key) for key in ("chains", "burnin", "draws", "ess", "thin", "updates")}
        record = RunRecord(
            settings.seed,
            (*job.notes, *notes),
            job.model().explain(),
            tuple(map(without_notes, reports)),
            shown | {"draws": now.draws},
            seconds,
            not is_whole,
        )
        if not means.threads:  # One fit of many: they cannot all keep their tables and chains.
            job = replace(job, model=Lazy(job.model.make))
        selection = self.selection
        fit = fit_of(self.store, selection.names, selection.moment_names, selection.monitor.shapes, verdict, record)
        rerun = Repeatable(
            job.model, job.data, job.program, job.starts, settings.seed, settings.burnin, now.burnin,
            means.threads or 1, means.progress,
        )  # fmt: skip
        if self.folder:
            from bugs2c.sampling.streaming import extend_in_folder

            fit.tie(rerun, partial(extend_in_folder, self.folder.absolute(), settings))
        else:
            states = Lazy[list[bytes]](list) if not (is_whole and means.threads) else _Fleeting(self.team.keepsake())
            fit.tie(rerun, partial(_extend, job, now, self.store.sums, states))
        return fit

    def _length_notes(self, verdict: Verdict, is_whole: bool) -> list[str]:
        now, notes = self.store.progress, []
        if not is_whole:
            notes.append(f"the run was interrupted, and keeps {now.kept:,} draws per chain")
        if now.thin != self.job.settings.thin:
            notes.append(f"the run was long, so one draw in {now.thin:,} is kept")
        if not verdict.converged:
            if now.draws is None and is_whole:
                notes.append(f"the run stopped after {now.iterations:,} iterations: it cannot converge within its cap")
            notes.append(str(verdict))
        return notes


class _Fleeting(Lazy[list[bytes]]):
    """The states of live chains, which a pickle leaves behind."""

    def __reduce__(self) -> tuple[object, ...]:
        return Lazy, (list,)


def fit_of(
    store: MemoryStore,
    names: Sequence[str],
    moment_names: Sequence[str],
    shapes: dict[str, Shape],
    verdict: Verdict | None,
    record: RunRecord,
) -> Fit:
    now = store.progress
    first = now.burnin + now.iterations - (now.kept - 1) * now.thin
    draws = verdict.draws if verdict else store.draws
    fit = Fit(draws, names, shapes=shapes, first_iteration=first, thin=now.thin, verdict=verdict, record=record)
    fit.moments = moments_table(store.sums, moment_names) if moment_names else None
    return fit


def _extend(
    job: Job, progress: Progress, sums: Floats, states: Lazy[list[bytes]], fit: Fit, draws: int, **means: Any
) -> Fit:
    run = Run(job, Selection.of(job.model(), job.settings), Means.checked(**means))
    run.store = MemoryStore(progress, fit.draws, sums)
    run.aim_at(draws)
    return run.complete(states())
