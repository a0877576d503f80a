"""A session driven to the length that was asked for, or until it converges, with its draws in a store."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.moments import no_sums, with_draws
from bugs2c.data.values import Floats
from bugs2c.draws.memory import OutOfMemory
from bugs2c.draws.record import RunRecord
from bugs2c.errors import BugsError, mistake
from bugs2c.lazy import Lazy
from bugs2c.run import length
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.job import Job
from bugs2c.run.monitors import Selection
from bugs2c.run.notes import chain_doubts, chain_notes
from bugs2c.run.outcome import Ending, Extension, Outcome, ending_notes, outcome_of, recorded_settings
from bugs2c.run.rerun import Repeatable
from bugs2c.run.restarts import restart_note, values_to_start_from
from bugs2c.run.session import Session, Start
from bugs2c.run.settings import MOST_ITERATIONS, whole
from bugs2c.storage.memory import MemoryStore, Progress

# Draws that are not made in their final place pass through a buffer of so many values, or of a few draws if more.
_BUFFER_VALUES, _FEWEST_BUFFERED = 1 << 18, 4

# Of a time limit. A burn-in that is cut takes half as long again, which leaves a quarter for the draws.
_BURN_IN_SHARE = 0.5


class _OutOfTime(Exception):
    pass


class Sampling:
    """It keeps its draws in memory, unless it is given another store."""

    def __init__(
        self, job: Job, selection: Selection, execution: ExecutionOptions, store: MemoryStore | None = None
    ) -> None:
        self.job, self.selection, self.execution = job, selection, execution
        settings, self._labels = job.settings, selection.labels
        self._shown = job.labels.shown(self._labels.names)
        self.store = store or MemoryStore(
            Progress(settings.draws, settings.thin),
            np.empty((settings.chains, 0, len(self._labels.names))),
            no_sums(settings.chains, len(self._labels.moment_names)),
        )
        self.session = Session(job.model, [Start(inits, settings.seed) for inits in job.starts.values()], execution)
        self._buffered_draws = max(_BUFFER_VALUES // (settings.chains * selection.width), _FEWEST_BUFFERED)
        self._notes: list[str] = []
        self._speed = 0.0  # iterations a second, in the last round

    def aim_at(self, draws: int) -> None:
        now = self.store.progress
        if whole("draws", draws, 1, MOST_ITERATIONS // now.thin) < now.kept:
            cause = f"the run already has {now.kept:,} draws per chain, which is more than {draws:,}"
            raise mistake(cause, help="give the number that it should have in all")
        self.store.progress = now._replace(draws=int(draws))

    def complete(self, states: Sequence[bytes] = (), when_started: Callable[[], None] = lambda: None) -> Outcome:
        """Go on from these states of the chains or, with none, from the very start. Ctrl-C keeps what was drawn."""
        job, store = self.job, self.store
        store.reserve(store.progress.draws or length.first_draws(0, job.settings.ess, job.settings.chains))
        verdict, ending = None, Ending.FINISHED
        try:
            with self.session as session:
                if states:
                    self._restore(states)
                else:
                    session.start()
                    when_started()
                if not session.is_tuned:
                    self._burn_in()
                    self._catch_up()
                store.checkpoint(session.pool.states, always=True)
                verdict = self._draw()
        except OutOfMemory:
            ending = Ending.OUT_OF_MEMORY
        except _OutOfTime:
            self._gather_doubts()
            store.checkpoint(self.session.pool.states, always=True)
            ending = Ending.OUT_OF_TIME
        except KeyboardInterrupt:
            if store.progress.kept:  # Before the first draw, any checkpoint belongs to the run being overwritten.
                store.fall_back()
            if not store.progress.kept:
                raise
            ending = Ending.INTERRUPTED
        with suppress(KeyboardInterrupt):  # Judging many nodes takes long, and a second Ctrl-C must not cost the draws.
            verdict = verdict or self._verdict()
        return self._outcome(ending, verdict)

    def _restore(self, states: Sequence[bytes]) -> None:
        now, session = self.store.progress, self.session
        try:
            session.restore(states, now.iterations, is_tuned=not now.is_burning_in)
        except BugsError as error:
            if now.is_repeatable or error.code != "bad_input":  # Only a rebuilt library has reason to refuse them.
                raise
            cells, last = self.selection.monitor.cells[: len(self._labels.names)], self.store.draws[:, -1]
            session.restart(
                [values_to_start_from(self.job.model(), self.job.data, cells, row) for row in last], now.iterations
            )
            session.tune(self.job.settings.burnin)
            self._notes += self.execution.logger.say([restart_note(now.burnin + now.iterations)])

    def _burn_in(self) -> None:
        now, execution = self.store.progress, self.execution
        is_timed = execution.time_limit is not None and not now.kept
        seconds = _BURN_IN_SHARE * execution.seconds_left if is_timed else None
        burnin = self.session.tune(self._burnin, seconds, None if self.store.is_in_memory else self._save_burn_in)
        cut_burnin = now.cut_burnin if burnin == self._burnin else burnin
        self.store.progress = now._replace(burnin=self.session.pool.burnin, cut_burnin=cut_burnin, is_burning_in=False)

    def _save_burn_in(self, states: list[bytes]) -> None:
        self.store.progress = self.store.progress._replace(is_burning_in=True)
        self.store.checkpoint(lambda: states, always=True)

    @property
    def _burnin(self) -> int | None:
        cut = self.store.progress.cut_burnin
        return self.job.settings.burnin if cut is None else cut

    def _catch_up(self) -> None:
        """Run new chains from the seed up to the store's last draw, and check that they give it."""
        if not (now := self.store.progress).kept:
            return
        (last,) = self.session.blocks(self.selection.monitor, range(now.iterations, now.iterations + 1))
        if not np.array_equal(last[:, 0, : len(self._labels.names)], self.store.draws[:, -1], equal_nan=True):
            cause = "running the chains again did not lead to this fit's last draws"
            raise mistake(cause, note="they were changed, or made with another processor or version of bugs2c")

    def _draw(self) -> Verdict:
        settings, now = self.job.settings, self.store.progress
        if now.draws is not None:
            self._advance(now.draws - now.kept)
            return self._verdict()
        work = self.session.pool.work() / settings.chains
        first = length.first_draws(work, settings.ess, settings.chains) * settings.thin
        cap = length.draw_cap(work, settings.ess, settings.chains) * settings.thin
        return length.draw_until_converged(self.store, self._advance, self._shown, settings.ess, first, cap)

    def _advance(self, count: int) -> None:
        """Add draws in rounds that keep the chains abreast, so that whenever they stop all have as many."""
        store, session, nodes = self.store, self.session, len(self._labels.names)
        thin, total = store.progress.thin, store.progress.kept + count
        planned = store.progress.iterations + count * thin
        is_in_place = store.is_in_memory and not self._labels.moment_names
        fewest = max(1, _FEWEST_BUFFERED // thin) if self._labels.moment_names else 1  # Each round copies the sums.
        store.reserve(total)
        while (left := total - store.progress.kept) > 0:
            size, began = min(left, max(fewest, int(self._round_length() / thin))), time.perf_counter()
            rows = store.next_rows(size) if is_in_place else self._buffer(min(size, self._buffered_draws))
            session.draw(self.selection.monitor, rows, thin, planned)
            store.append(rows[:, :, :nodes], with_draws(store.sums, rows[:, :, nodes:]))
            if store.progress.kept == total:
                self._gather_doubts()
            store.checkpoint(session.pool.states, always=store.progress.kept == total)
            self._speed = rows.shape[1] * thin / max(time.perf_counter() - began, 1e-6)

    def _gather_doubts(self) -> None:
        self.store.progress = self.store.progress._replace(doubts=chain_doubts(self.session.pool.diagnostics()))

    def _round_length(self) -> float:
        """The iterations to ask for next. Even a run that is out of time makes one draw."""
        if self.execution.time_limit is None:
            return self.session.pool.round_length
        if (seconds := self.execution.seconds_left) <= 0 and self.store.progress.kept:
            raise _OutOfTime
        return min(self.session.pool.round_length, self._speed * seconds)

    def _buffer(self, draws: int) -> Floats:
        return np.empty((self.job.settings.chains, draws, self.selection.width))

    def _verdict(self) -> Verdict:
        return Verdict(self.store.draws, self._shown, self.job.settings.ess, self.store.progress.doubts)

    def _outcome(self, ending: Ending, verdict: Verdict | None) -> Outcome:
        job, settings, store, execution = self.job, self.job.settings, self.store, self.execution
        now, pool = store.progress, self.session.pool
        outcome = outcome_of(store, self._labels, job.labels, verdict)
        outcome.ending_notes = ending_notes(outcome, now, ending)
        chains = pool.diagnostics()
        notes = execution.logger.say(chain_notes(chains) + outcome.ending_notes)
        outcome.draws.record = RunRecord(
            seed=settings.seed,
            notes=(*job.notes, *self._notes, *notes),
            explanation=job.model().explain(),
            chains=tuple(chains),
            doubts=now.doubts,
            settings=recorded_settings(settings, now),
            work=pool.work() * (now.burnin + now.iterations),
            was_interrupted=ending is Ending.INTERRUPTED,
        )
        if execution.is_one_of_many:
            job = replace(job, model=Lazy(job.model.make))
        outcome.extension = self._extension(job, ending)
        if now.is_repeatable:
            outcome.draws.rerun = Repeatable.of(job, now, execution.threads or 1, execution.progress)
        return outcome

    def _extension(self, job: Job, ending: Ending) -> Extension:
        """What `Fit.extend` calls. Without the chains' states, it runs them again from the seed."""
        keeps_chains = ending in (Ending.FINISHED, Ending.OUT_OF_TIME) and not self.execution.is_one_of_many
        states = _LiveStates(self.session.pool.snapshot()) if keeps_chains else list
        return partial(_extend, job, self.store.progress, self.store.sums, states)


class _LiveStates(Lazy[list[bytes]]):
    """The states of live chains, which a pickle leaves behind."""

    def __reduce__(self) -> tuple[object, ...]:
        return Lazy, (list,)


def _extend(
    job: Job,
    progress: Progress,
    sums: Floats,
    states: Callable[[], list[bytes]],
    kept: Floats,
    draws: int,
    execution: ExecutionOptions,
) -> Outcome:
    sampling = Sampling(job, Selection.of(job.model(), job.settings), execution, MemoryStore(progress, kept, sums))
    sampling.aim_at(draws)
    return sampling.complete(states())
