"""What a run records, and what it records when the user does not say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel, Monitor, Variable
from bugs2c.results.record import Nodes
from bugs2c.sampling.settings import Settings

MEMORY_CAP = 256 << 20
TYPICAL_DRAWS = 4000  # per chain, when the run chooses its own length


@dataclass(frozen=True)
class Selection:
    monitor: Monitor  # the nodes whose draws are kept, and then those with moments alone
    names: list[str]
    moment_names: list[str]

    @classmethod
    def of(cls, model: BoundModel, settings: Settings) -> "Selection":
        monitor = Monitor(model, settings.monitor)
        if not (kept := len(monitor.cells)):
            raise mistake("there is nothing to monitor", help="name a node that the model defines")
        if settings.moments:
            monitor = Monitor(model, settings.monitor + settings.moments)
        names = Nodes(monitor.cells, monitor.shapes).names
        return cls(monitor, names[:kept], names[kept:])


def with_monitors(settings: Settings, variables: Sequence[Variable]) -> tuple[Settings, list[str]]:
    """The settings with monitors chosen if they name none, and notes."""
    if settings.monitor:
        return settings, []
    others = [variable for variable in variables if variable.name not in settings.moments]
    chosen, left_out = default_monitor(others, settings.chains, settings.draws)
    notes = [f"too large to be monitored unless asked for: {', '.join(left_out)}"] if left_out else []
    return replace(settings, monitor=tuple(chosen) or ("deviance",) * bool(settings.moments)), notes


def default_monitor(variables: Sequence[Variable], chains: int, draws: int | None) -> tuple[list[str], list[str]]:
    """The variables to record, and the unknowns left out for their size. The smaller unknowns get the room first."""
    chosen = {v.name for v in variables if v.is_top_level or (v.logical and prod(v.shape) == 1)}
    room = MEMORY_CAP // (8 * chains * (draws or TYPICAL_DRAWS))
    room -= sum(prod(v.shape) for v in variables if v.name in chosen)
    others = sorted((v for v in variables if v.unknown and v.name not in chosen), key=lambda v: prod(v.shape))
    for variable in others:
        room -= prod(variable.shape)
        if room >= 0 or not variable.shape:
            chosen.add(variable.name)
    if not chosen and not others:  # Nothing is random, so show what the model computes.
        chosen = {v.name for v in variables if not v.observed}
    return [v.name for v in variables if v.name in chosen], [v.name for v in others if v.name not in chosen]
