"""One model over many data sets, on this process's threads or on an executor."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs2c.api.fit import Fit
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.library import Cancelled
from bugs2c.run.job import ExecutionOptions
from bugs2c.run.notes import Notes
from bugs2c.run.pool import ChainPool
from bugs2c.run.progress import ProgressBar
from bugs2c.run.remote import as_executor
from bugs2c.run.run import Run
from bugs2c.run.settings import Settings

if TYPE_CHECKING:
    from bugs2c.api.model import Model

Outcome = Fit | Exception
Batch = dict[int, Any]  # data sets by their place in the whole list

_BATCHES, _LARGEST_BATCH = 64, 32  # Enough tasks to share out evenly, each worth its sending.


@dataclass
class _Study:
    model: "Model"
    inits: Any
    settings: Settings
    at_work: set[ChainPool] = field(default_factory=set)
    is_cancelled: bool = False

    def fit_batch(self, batch: Batch) -> dict[int, Outcome]:
        _keep_freed_memory()
        outcomes: dict[int, Outcome] = {}
        for place, data in batch.items():
            try:
                outcomes[place] = self._fit(place, data)
            except Cancelled:
                break
            except Exception as error:
                outcomes[place] = error.with_traceback(None)  # Its frames would keep the fit's tables alive.
        return outcomes

    def _fit(self, place: int, data: Any) -> Fit:
        if self.is_cancelled:
            raise Cancelled
        execution = ExecutionOptions(threads=0, voice=Notes(is_silent=True))
        settings = replace(self.settings, seed=_seed_at(self.settings.seed, place))
        run = Run(*self.model.plan(data, self.inits, settings, execution.voice), execution)
        assert isinstance(run.pool, ChainPool)
        self.at_work.add(run.pool)
        try:
            if self.is_cancelled:
                raise Cancelled
            return run.complete()
        finally:
            self.at_work.remove(run.pool)

    def cancel(self) -> None:
        self.is_cancelled = True
        for pool in self.at_work.copy():
            pool.cancel()


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops giving each small fit's pages back: a tenth of a fit's time.

    See the dynamic thresholds in mallopt(3).
    """
    np.empty(16 << 20, np.uint8)


def _seed_at(seed: int, place: int) -> int:
    """Hashed, so that studies with neighbouring seeds share no stream."""
    return int.from_bytes(hashlib.blake2b(b"%d %d" % (seed, place), digest_size=6).digest())


def sample_many(
    model: "Model", datasets: Sequence[Any], inits: Any, settings: Settings, execution: ExecutionOptions
) -> list[Outcome]:
    study, outcomes = _Study(model, inits, settings), dict[int, Outcome]()
    size = min(max(len(datasets) // _BATCHES, 1), _LARGEST_BATCH)
    batches = [dict(enumerate(datasets[at : at + size], at)) for at in range(0, len(datasets), size)]
    sent: list[tuple[Batch, Future[dict[int, Outcome]]]] = []
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if execution.executor is None:
            executor: Executor = stack.enter_context(ThreadPoolExecutor(execution.threads, thread_name_prefix="bugs2c"))
        else:
            executor = as_executor(execution.executor)
        bar = ProgressBar("fits")
        stack.callback(bar.close)
        stack.callback(study.cancel)
        stack.callback(lambda: [future.cancel() for _, future in sent])
        with ThreadPoolExecutor(1) as clerk:  # Ctrl-C in the middle of a submission could leave the pool's lock held.
            clerk.submit(sent.extend, ((batch, _submit(executor, study, batch)) for batch in batches)).result()
        for batch, future in sent:
            try:
                outcomes |= future.result()
            except Exception as error:  # The task was lost. Tried singly, a data set that is to blame spoils no other.
                if len(batch) > 1:
                    sent.extend(({at: data}, _submit(executor, study, {at: data})) for at, data in batch.items())
                else:
                    outcomes |= dict.fromkeys(batch, error)
            if execution.progress:
                bar.show("fitting", len(outcomes), len(datasets))
    for _, future in sent:  # After Ctrl-C, some that had finished were not yet collected.
        if future.done() and not future.cancelled() and not future.exception():
            outcomes |= future.result()
    unfinished = mistake("the study was interrupted before this data set was fitted")
    ordered = [outcomes.get(place, unfinished) for place in range(len(datasets))]
    execution.voice.say(_study_notes(ordered))
    return ordered


def _submit(executor: Executor, study: _Study, batch: Batch) -> Future[dict[int, Outcome]]:
    try:
        return executor.submit(study.fit_batch, batch)
    except Exception as error:  # A broken pool must not cost the fits that it has returned.
        failed: Future[dict[int, Outcome]] = Future()
        failed.set_exception(error)
        return failed


def _study_notes(outcomes: Sequence[Outcome]) -> list[str]:
    failed = [place for place, outcome in enumerate(outcomes) if isinstance(outcome, Exception)]
    short = [place for place, outcome in enumerate(outcomes) if isinstance(outcome, Fit) and not outcome.converged]

    def which(places: list[int]) -> str:
        return f"{len(places):,} of {len(outcomes):,} fits ({first_few([f'[{place}]' for place in places])})"

    notes = [f"{which(failed)} are errors; the first is:\n{outcomes[failed[0]]}"] if failed else []
    notes += [f"{which(short)} have not converged; each one's verdict names the nodes"] if short else []
    makers: dict[str, list[int]] = {}
    for place, fit in enumerate(outcomes):
        for note in fit.notes if isinstance(fit, Fit) else ():
            if not note.startswith("the run "):
                makers.setdefault(note, []).append(place)
    return notes + [f"{which(places)}: {note}" for note, places in list(makers.items())[:5]]
