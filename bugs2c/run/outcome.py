"""What a run hands back: a Fit of what its store holds, and notes on how it ended."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.moments import moments_table
from bugs2c.api.fit import Fit
from bugs2c.draws.nodes import Shape, first_few
from bugs2c.draws.record import RunRecord
from bugs2c.run.settings import Settings
from bugs2c.storage.memory import MemoryStore, Progress

_MOMENTS_RHAT_LIMIT = 1.1  # Among the very many nodes that keep only moments, some exceed 1.01 by chance.


class Ending(Enum):
    FINISHED = auto()
    INTERRUPTED = auto()
    OUT_OF_MEMORY = auto()


class Labels(NamedTuple):
    """What a store's columns stand for."""

    names: Sequence[str]
    moment_names: Sequence[str]
    shapes: Mapping[str, Shape]


def fit_of(store: MemoryStore, labels: Labels, record: RunRecord, verdict: Verdict | None = None) -> Fit:
    now = store.progress
    fit = Fit(
        verdict.draws if verdict else store.draws,  # One array for both, or a pickle would hold it twice.
        labels.names,
        shapes=labels.shapes,
        first_iteration=now.burnin + now.iterations - (now.kept - 1) * now.thin,
        thin=now.thin,
        verdict=verdict,
        record=record,
    )
    if labels.moment_names:
        fit.moments = moments_table(store.sums, labels.moment_names)
    return fit


def recorded_settings(settings: Settings, now: Progress) -> dict[str, object]:
    return {
        "chains": settings.chains,
        "burnin": settings.burnin,
        "draws": now.draws,
        "ess": settings.ess,
        "thin": settings.thin,
        "updates": settings.updates,
    }


def ending_notes(store: MemoryStore, labels: Labels, ending: Ending, verdict: Verdict | None) -> list[str]:
    now, notes = store.progress, []
    has_failed = verdict is not None and not verdict.converged
    if ending is Ending.INTERRUPTED:
        notes.append(f"the run was interrupted, and keeps {now.kept:,} draws per chain")
    if now.halved_at:
        notes.append(f"the run was long, so one draw in {now.thin:,} is kept")
    if ending is Ending.OUT_OF_MEMORY:
        notes.append(f"the run stopped after {now.iterations:,} iterations: more draws would not fit in memory")
    elif ending is Ending.FINISHED and has_failed and now.draws is None:
        notes.append(f"the run stopped after {now.iterations:,} iterations: it cannot converge within its cap")
    if has_failed:
        notes.append(str(verdict))
    if labels.moment_names:
        rhat = moments_table(store.sums, labels.moment_names).columns["rhat"]
        apart = np.flatnonzero(rhat > _MOMENTS_RHAT_LIMIT)
        if worst := [labels.moment_names[node] for node in apart[np.argsort(-rhat[apart])]]:
            notes.append(f"the chains' moments disagree (R-hat above {_MOMENTS_RHAT_LIMIT}) in {first_few(worst)}")
    return notes
