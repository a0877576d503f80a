"""Runs of a fit's model with some observations held out, for cross-validation."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from bugs2c.analysis.checking.validation import MOST_UNASKED, Refit
from bugs2c.analysis.likelihood.graph import FactorGraph, address_requests
from bugs2c.data import Array
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.record import Rerun
from bugs2c.lazy import Lazy
from bugs2c.native.evaluator import Ints
from bugs2c.native.handles import BoundModel
from bugs2c.notes import Notes
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.job import Job
from bugs2c.run.monitors import Selection
from bugs2c.run.remote import as_executor
from bugs2c.run.sampling import Sampling
from bugs2c.run.session import derived_seed
from bugs2c.run.settings import Settings, checked_settings

HELD_OUT = "#held out"  # The binder takes an array of this name for the addresses of nodes that are to add no term.
_ESS = 1000

_UNASKED_WORK = 2e10  # additions, for all the refits that are made unasked: some five seconds


def _refit(run: Rerun, settings: Settings, number: int, held_out: Ints) -> tuple[Floats, bool]:
    data = run.given | {HELD_OUT: Array(held_out.astype(float))}
    model = BoundModel(run.model.library, data, settings.updates, run.seed)
    settings = replace(settings, seed=derived_seed(run.seed, number))
    job = Job(Lazy(lambda: model), lambda: run.program, data, list(run.starts.values()), settings, ())
    execution = ExecutionOptions(threads=0, logger=Notes(is_silent=True))
    outcome = Sampling(job, Selection.of(model, settings), execution).complete()
    return outcome.draws.draws, bool(outcome.verdict and outcome.verdict.converged)


def _refits(
    run: Rerun, options: dict[str, Any], executor: Any, held_out: Sequence[Ints]
) -> Iterator[tuple[Floats, bool]]:
    monitor = address_requests(FactorGraph(run.model).state_cells)
    task = partial(_refit, run, checked_settings(monitor=monitor, seed=run.seed, **options))
    if executor is not None:
        yield from as_executor(executor).map(task, range(len(held_out)), held_out)
        return
    with ThreadPoolExecutor(run.threads, thread_name_prefix="bugs2c") as pool:
        yield from pool.map(task, range(len(held_out)), held_out)


def plan_refits(draws: Draws, wanted: bool | None, folds: int | None, executor: Any) -> Refit:
    """A refit that was asked for runs until it converges. One that was not is twice as long as the fit, at most."""
    options: dict[str, Any] = {"updates": draws.record.settings.get("updates")}
    if wanted or folds is not None:
        options["ess"], most = max(_ESS, draws.record.settings.get("ess", 0)), math.inf
    else:
        options |= {"chains": len(draws.draws), "draws": 2 * len(draws.iterations), "thin": draws.iterations.step}
        work = draws.record.work or math.inf
        most = 0 if wanted is False else min(MOST_UNASKED, _UNASKED_WORK / (2 * work))
    return Refit(partial(_refits, draws.rerun, options, executor), folds, most)
