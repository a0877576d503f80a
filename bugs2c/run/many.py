"""One model over many data sets, on this process's threads or on an executor."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.library import Cancelled
from bugs2c.notes import Notes
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.outcome import Outcome
from bugs2c.run.preparation import CompiledModel
from bugs2c.run.progress import ProgressBar
from bugs2c.run.remote import as_executor
from bugs2c.run.sampling import Sampling
from bugs2c.run.session import Session, derived_seed
from bugs2c.run.settings import Settings

Result = Outcome | Exception
Batch = dict[int, Any]  # data sets by their place in the whole list

_BATCHES, _LARGEST_BATCH = 64, 32  # Enough tasks to share out evenly, each worth its sending.


@dataclass
class _Study:
    model: CompiledModel
    inits: Any
    settings: Settings
    time_limit: float | None  # of each fit
    at_work: set[Session] = field(default_factory=set)
    is_cancelled: bool = False

    def fit_batch(self, batch: Batch) -> dict[int, Result]:
        _keep_freed_memory()
        results: dict[int, Result] = {}
        for place, data in batch.items():
            try:
                results[place] = self._fit(place, data)
            except Cancelled:
                break
            except Exception as error:
                results[place] = error.with_traceback(None)  # Its frames would keep the fit's tables alive.
        return results

    def _fit(self, place: int, data: Any) -> Outcome:
        if self.is_cancelled:
            raise Cancelled
        execution = ExecutionOptions(threads=0, time_limit=self.time_limit, logger=Notes(is_silent=True))
        settings = replace(self.settings, seed=derived_seed(self.settings.seed, place))
        run = Sampling(*self.model.plan(data, self.inits, settings, execution.logger), execution)
        self.at_work.add(run.session)
        try:
            if self.is_cancelled:
                raise Cancelled
            return run.complete()
        finally:
            self.at_work.remove(run.session)

    def cancel(self) -> None:
        self.is_cancelled = True
        for session in self.at_work.copy():
            session.cancel()


def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops giving each small fit's pages back: a tenth of a fit's time.

    See the dynamic thresholds in mallopt(3).
    """
    np.empty(16 << 20, np.uint8)


def sample_many(
    model: CompiledModel, datasets: Sequence[Any], inits: Any, settings: Settings, execution: ExecutionOptions
) -> list[Result]:
    study, results = _Study(model, inits, settings, execution.time_limit), dict[int, Result]()
    size = min(max(len(datasets) // _BATCHES, 1), _LARGEST_BATCH)
    batches = [dict(enumerate(datasets[at : at + size], at)) for at in range(0, len(datasets), size)]
    sent: list[tuple[Batch, Future[dict[int, Result]]]] = []
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if execution.executor is None:
            executor: Executor = stack.enter_context(ThreadPoolExecutor(execution.threads, thread_name_prefix="bugs2c"))
        else:
            executor = as_executor(execution.executor)
        bar = ProgressBar("fits")
        stack.callback(bar.close)
        stack.callback(study.cancel)
        stack.callback(lambda: [future.cancel() for _, future in sent])
        with ThreadPoolExecutor(1) as submitter:  # Ctrl-C in mid-submission could leave the pool's lock held.
            submitter.submit(sent.extend, ((batch, _submit(executor, study, batch)) for batch in batches)).result()
        for batch, future in sent:
            try:
                results |= future.result()
            except Exception as error:  # The task was lost. Tried singly, a data set that is to blame spoils no other.
                if len(batch) > 1:
                    sent.extend(({at: data}, _submit(executor, study, {at: data})) for at, data in batch.items())
                else:
                    results |= dict.fromkeys(batch, error)
            if execution.progress:
                bar.show("fitting", len(results), len(datasets))
    for _, future in sent:  # After Ctrl-C, some that had finished were not yet collected.
        if future.done() and not future.cancelled() and not future.exception():
            results |= future.result()
    unfinished = mistake("the study was interrupted before this data set was fitted")
    ordered = [results.get(place, unfinished) for place in range(len(datasets))]
    execution.logger.say(_study_notes(ordered))
    return ordered


def _submit(executor: Executor, study: _Study, batch: Batch) -> Future[dict[int, Result]]:
    try:
        return executor.submit(study.fit_batch, batch)
    except Exception as error:  # A broken pool must not cost the fits that it has returned.
        failed: Future[dict[int, Result]] = Future()
        failed.set_exception(error)
        return failed


def _study_notes(results: Sequence[Result]) -> list[str]:
    failed = [place for place, result in enumerate(results) if isinstance(result, Exception)]
    fitted = {place: result for place, result in enumerate(results) if isinstance(result, Outcome)}
    short = [place for place, fit in fitted.items() if not (fit.verdict and fit.verdict.converged)]

    def which(places: list[int]) -> str:
        return f"{len(places):,} of {len(results):,} fits ({first_few([f'[{place}]' for place in places])})"

    notes = [f"{which(failed)} are errors; the first is:\n{results[failed[0]]}"] if failed else []
    notes += [f"{which(short)} have not converged; each one's verdict names the nodes"] if short else []
    makers: dict[str, list[int]] = {}
    for place, fit in fitted.items():
        for note in fit.draws.notes:
            if note not in fit.ending_notes:
                makers.setdefault(note, []).append(place)
    return notes + [f"{which(places)}: {note}" for note, places in list(makers.items())[:5]]
