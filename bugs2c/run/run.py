"""One run, from bound data to a Fit: begun afresh or taken up again, here or on an executor."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.moments import no_sums, with_draws
from bugs2c.api.fit import Fit
from bugs2c.data.values import Floats
from bugs2c.draws.memory import OutOfMemory
from bugs2c.draws.record import RunRecord
from bugs2c.errors import mistake
from bugs2c.run import length
from bugs2c.run.job import ExecutionOptions, Job
from bugs2c.run.lazy import Lazy
from bugs2c.run.monitors import Selection
from bugs2c.run.notes import chain_notes, without_notes
from bugs2c.run.outcome import Ending, ending_notes, fit_of, recorded_settings
from bugs2c.run.pool import ChainPool
from bugs2c.run.remote import RemotePool
from bugs2c.run.rerun import Repeatable
from bugs2c.run.settings import MOST_ITERATIONS, whole
from bugs2c.storage.memory import MemoryStore, Progress

# Draws that are not made in their final place pass through a buffer of so many values, or of a few draws if more.
_BUFFER_VALUES, _FEWEST_BUFFERED = 1 << 18, 4


class Run:
    """It keeps its draws in memory, unless it is given another store."""

    def __init__(
        self, job: Job, selection: Selection, execution: ExecutionOptions, store: MemoryStore | None = None
    ) -> None:
        self.job, self.selection, self.execution = job, selection, execution
        settings, self._labels = job.settings, selection.labels
        self.store = store or MemoryStore(
            Progress(settings.draws, settings.thin),
            np.empty((settings.chains, 0, len(self._labels.names))),
            no_sums(settings.chains, len(self._labels.moment_names)),
        )
        self._buffered_draws = max(_BUFFER_VALUES // (settings.chains * selection.width), _FEWEST_BUFFERED)
        self.pool: ChainPool | RemotePool
        if execution.executor is None:
            self.pool = ChainPool(min(execution.threads, settings.chains), progress=execution.progress)
        else:
            self.pool = RemotePool(execution.executor, job.model, settings.requests, progress=execution.progress)

    def aim_at(self, draws: int) -> None:
        now = self.store.progress
        if whole("draws", draws, 1, MOST_ITERATIONS // now.thin) < now.kept:
            cause = f"the run already has {now.kept:,} draws per chain, which is more than {draws:,}"
            raise mistake(cause, help="give the number that it should have in all")
        self.store.progress = now._replace(draws=int(draws))

    def complete(self, states: Sequence[bytes] = (), when_started: Callable[[], None] = lambda: None) -> Fit:
        """Go on from these states of the chains or, with none, from the very start. Ctrl-C keeps what was drawn."""
        job, store = self.job, self.store
        store.reserve(store.progress.draws or length.first_draws(0, job.settings.ess, job.settings.chains))
        verdict, ending = None, Ending.FINISHED
        try:
            with self.pool as pool:
                if states:
                    pool.restore(job.model(), states, store.progress.iterations)
                else:
                    pool.start(job.model(), job.starts, job.settings.seed)
                    when_started()
                    pool.adapt(job.settings.burnin)
                    store.progress = store.progress._replace(burnin=pool.burnin)
                    self._catch_up()
                store.checkpoint(pool.states, always=True)
                verdict = self._draw()
        except OutOfMemory:
            ending = Ending.OUT_OF_MEMORY
        except KeyboardInterrupt:
            if store.progress.kept:  # With none, a checkpoint could only be that of a run which this was to replace.
                store.fall_back()
            if not store.progress.kept:
                raise
            ending = Ending.INTERRUPTED
        with suppress(KeyboardInterrupt):  # Judging many nodes takes long, and a second Ctrl-C must not cost the draws.
            verdict = verdict or self._verdict()
        return self._fit(ending, verdict)

    def _catch_up(self) -> None:
        """Lead new chains to where the store's draws end. Predictions use random numbers, so each draw is repeated."""
        now, monitor = self.store.progress, self.selection.monitor
        if not now.kept:
            return
        for draws, thin in now.stretches():
            for left in range(draws, 0, -self._buffered_draws):
                rows = self._buffer(min(left, self._buffered_draws))
                self.pool.draw(monitor, rows, thin, now.iterations)
        if not np.array_equal(rows[:, -1, : len(self._labels.names)], self.store.draws[:, -1], equal_nan=True):
            cause = "running the chains again did not lead to this fit's last draws"
            raise mistake(cause, note="they were changed, or made with another processor or version of bugs2c")

    def _draw(self) -> Verdict:
        settings, now = self.job.settings, self.store.progress
        if now.draws is not None:
            self._advance(now.draws - now.kept)
            return self._verdict()
        work = self.pool.work() / settings.chains
        first = length.first_draws(work, settings.ess, settings.chains) * settings.thin
        cap = length.draw_cap(work, settings.ess, settings.chains) * settings.thin
        return length.draw_until_converged(self.store, self._advance, self._labels.names, settings.ess, first, cap)

    def _advance(self, count: int) -> None:
        """Add draws in rounds that keep the chains abreast, so that whenever they stop all have as many."""
        store, pool, nodes = self.store, self.pool, len(self._labels.names)
        thin, total = store.progress.thin, store.progress.kept + count
        planned = store.progress.iterations + count * thin
        is_in_place = store.is_in_memory and not self._labels.moment_names
        fewest = max(1, _FEWEST_BUFFERED // thin) if self._labels.moment_names else 1  # Each round copies the sums.
        store.reserve(total)
        while (left := total - store.progress.kept) > 0:
            size = min(left, max(fewest, int(pool.round_length / thin)))
            rows = store.next_rows(size) if is_in_place else self._buffer(min(size, self._buffered_draws))
            pool.draw(self.selection.monitor, rows, thin, planned)
            store.append(rows[:, :, :nodes], with_draws(store.sums, rows[:, :, nodes:]))
            store.checkpoint(pool.states, always=store.progress.kept == total)

    def _buffer(self, draws: int) -> Floats:
        return np.empty((self.job.settings.chains, draws, self.selection.width))

    def _verdict(self) -> Verdict:
        return Verdict(self.store.draws, self._labels.names, self.job.settings.ess)

    def _fit(self, ending: Ending, verdict: Verdict | None) -> Fit:
        job, settings, store, execution = self.job, self.job.settings, self.store, self.execution
        now, reports = store.progress, self.pool.reports()
        notes = execution.voice.say(chain_notes(reports) + ending_notes(store, self._labels, ending, verdict))
        record = RunRecord(
            seed=settings.seed,
            notes=(*job.notes, *notes),
            explanation=job.model().explain(),
            reports=tuple(map(without_notes, reports)),
            settings=recorded_settings(settings, now),
            work=self.pool.work() * (now.burnin + now.iterations),
            was_interrupted=ending is Ending.INTERRUPTED,
        )
        if execution.is_one_of_many:
            job = replace(job, model=Lazy(job.model.make))
        rerun = Repeatable(
            bind=job.model,
            given=job.data,
            read_program=job.program,
            starts=job.starts,
            seed=settings.seed,
            burnin=settings.burnin,
            iterations_before=now.burnin,
            threads=execution.threads or 1,
            progress=execution.progress,
        )
        fit = fit_of(store, self._labels, record, verdict)
        fit.tie(rerun, self._extension(job, ending))
        return fit

    def _extension(self, job: Job, ending: Ending) -> Callable[..., Fit]:
        """What `Fit.extend` calls. Without the chains' states, it leads new chains back to them."""
        keeps_chains = ending is Ending.FINISHED and not self.execution.is_one_of_many
        states = _Fleeting(self.pool.snapshot()) if keeps_chains else list
        return partial(_extend, job, self.store.progress, self.store.sums, states)


class _Fleeting(Lazy[list[bytes]]):
    """The states of live chains, which a pickle leaves behind."""

    def __reduce__(self) -> tuple[object, ...]:
        return Lazy, (list,)


def _extend(
    job: Job,
    progress: Progress,
    sums: Floats,
    states: Callable[[], list[bytes]],
    fit: Fit,
    draws: int,
    **execution: Any,
) -> Fit:
    store = MemoryStore(progress, fit.draws, sums)
    run = Run(job, Selection.of(job.model(), job.settings), ExecutionOptions.checked(**execution), store)
    run.aim_at(draws)
    return run.complete(states())
