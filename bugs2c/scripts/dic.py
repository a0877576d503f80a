"""DIC from a recorder's running means, so that a script's run need not be repeated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from bugs2c.analysis.checking.criteria import Criteria
from bugs2c.analysis.checking.deviance import measure_criteria, observed_names
from bugs2c.analysis.structure import density_inputs
from bugs2c.data.values import Floats
from bugs2c.errors import mistake
from bugs2c.native.handles import Variable
from bugs2c.run.rerun import Repeatable
from bugs2c.scripts.recorders import Cell, Kind, Recorder
from bugs2c.scripts.run import Run


@dataclass(frozen=True)
class _AtMeans(Repeatable):
    """A run whose only draw is the posterior mean of each node, which is all that Dbar and Dhat need."""

    means: dict[Cell, float] = field(default_factory=dict)

    def blocks(self, monitors: Sequence[str], iterations: range) -> Iterator[Floats]:
        yield np.array([[[self.means[cell] for cell in self.nodes(monitors).cells]]])


def _at_means(run: Run, recorder: Recorder | None = None) -> _AtMeans:
    if recorder and not recorder.count:
        raise mistake("there are no draws of the deviance yet", help="update the model after setting the monitor")
    means = dict(zip(recorder.cells, recorder.means.mean(axis=0).tolist(), strict=True)) if recorder else {}
    program, start = run.request.document.program, run.starts[0]
    return _AtMeans(
        lambda: run.model, run.data, lambda: program, {0: start.inits}, start.seed, None, 0, 1, False, means=means
    )


def observed_and_parents(run: Run) -> tuple[list[str], list[Variable]]:
    """The variables that add to the deviance, and the unknown ones that it reads."""
    observed = observed_names(_at_means(run))
    needed = set(observed).union(*(density_inputs(run.request.document.program, name) for name in observed))
    return observed, [variable for variable in run.model.variables if variable.unknown and variable.name in needed]


def record_deviance(run: Run, kind: Kind, thin: int = 1) -> None:
    """Record each observation's share of the deviance and, for Dhat, the continuous unknowns that it reads."""
    observed, parents = observed_and_parents(run)
    continuous = [parent.name for parent in parents if not parent.is_discrete] if kind == "dic" else []
    run.record(kind, [*(f"deviance({name})" for name in observed), *continuous], thin)


def measure_dic(run: Run) -> Criteria:
    """Only its Dbar and Dhat have a meaning."""
    if not (recorders := run.of_kind("dic")):
        raise mistake("the DIC monitor is not set", help="set it, and then update the model")
    return measure_criteria(_at_means(run, recorders[0]), 1, range(1))
