"""What a run hands back: what its store holds, and notes on how it ended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.moments import moments_table
from bugs2c.analysis.table import Table
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.nodes import Shape, first_few
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.settings import Settings
from bugs2c.storage.memory import MemoryStore, Progress

_MOMENTS_RHAT_LIMIT = 1.1  # Among the very many nodes that keep only moments, some exceed 1.01 by chance.


class Ending(Enum):
    FINISHED = auto()
    INTERRUPTED = auto()
    OUT_OF_MEMORY = auto()
    OUT_OF_TIME = auto()


class Labels(NamedTuple):
    """What a store's columns stand for."""

    names: Sequence[str]
    moment_names: Sequence[str]
    shapes: Mapping[str, Shape]


# Given the draws so far and the number wanted in all, it goes on with their run.
Extension = Callable[[Floats, int, ExecutionOptions], "Outcome"]


@dataclass
class Outcome:
    draws: Draws
    verdict: Verdict | None  # None if it has not been reached
    moments: Table | None
    ending_notes: list[str] = field(default_factory=list)  # those of the record's notes that are about its length
    extension: Extension | None = None


def outcome_of(store: MemoryStore, labels: Labels, axes: AxisLabels, verdict: Verdict | None) -> Outcome:
    now = store.progress
    draws = Draws(
        verdict.draws if verdict else store.draws,  # One array for both, or a pickle would hold it twice.
        labels.names,
        shapes=labels.shapes,
        first_iteration=now.burnin + now.iterations - (now.kept - 1) * now.thin,
        thin=now.thin,
    )
    draws.labels = axes
    moments = replace(moments_table(store.sums, labels.moment_names), labels=axes) if labels.moment_names else None
    return Outcome(draws, verdict, moments)


def recorded_settings(settings: Settings, now: Progress) -> dict[str, object]:
    return {
        "chains": settings.chains,
        "burnin": settings.burnin if now.cut_burnin is None else now.cut_burnin,
        "draws": now.draws,
        "ess": settings.ess,
        "thin": settings.thin,
        "updates": settings.updates,
    }


def ending_notes(outcome: Outcome, now: Progress, ending: Ending) -> list[str]:
    verdict, moments, notes = outcome.verdict, outcome.moments, []
    has_failed = verdict is not None and not verdict.converged
    if ending is Ending.INTERRUPTED:
        notes.append(f"the run was interrupted, and keeps {now.kept:,} draws per chain")
    if now.cut_burnin is not None:
        notes.append(f"burn-in was cut to {now.cut_burnin:,} iterations, to fit the time limit")
    if ending is Ending.OUT_OF_TIME:
        notes.append(f"the run reached its time limit after {now.iterations:,} iterations")
    if now.halved_at:
        notes.append(f"the run was long, so one draw in {now.thin:,} is kept")
    if ending is Ending.OUT_OF_MEMORY:
        notes.append(f"the run stopped after {now.iterations:,} iterations: more draws would not fit in memory")
    elif ending is Ending.FINISHED and has_failed and now.draws is None:
        notes.append(f"the run stopped after {now.iterations:,} iterations: it cannot converge within its cap")
    if has_failed:
        notes.append(str(verdict))
    if moments is not None:
        rhat, names = moments.columns["rhat"], list(moments)
        apart = np.flatnonzero(rhat > _MOMENTS_RHAT_LIMIT)
        if worst := [names[node] for node in apart[np.argsort(-rhat[apart])]]:
            notes.append(f"the chains' moments disagree (R-hat above {_MOMENTS_RHAT_LIMIT}) in {first_few(worst)}")
    return notes
