"""What a run records, and what it records when the user does not say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from bugs2c.data import Values
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel, Monitor, Variable
from bugs2c.run.outcome import Labels
from bugs2c.run.settings import Settings

MEMORY_CAP = 256 << 20
TYPICAL_DRAWS = 4000  # per chain, when the run chooses its own length

# A top-level variable is recorded whatever room is left, unless it is past both of these. Then it keeps its moments.
HUGE_CELLS, HUGE_BYTES = 150_000, 2 << 30


@dataclass(frozen=True)
class Selection:
    monitor: Monitor  # the nodes whose draws are kept, and then those with moments alone
    labels: Labels

    @classmethod
    def of(cls, model: BoundModel, settings: Settings) -> "Selection":
        monitor = Monitor(model, settings.monitor)
        if not (kept := len(monitor.cells)):
            raise mistake("there is nothing to monitor", help="name a node that the model defines")
        if settings.moments:
            monitor = Monitor(model, settings.requests)
        names = Nodes.of(monitor).names
        return cls(monitor, Labels(names[:kept], names[kept:], monitor.shapes))

    @property
    def width(self) -> int:
        return len(self.monitor.cells)


class Defaults(NamedTuple):
    monitor: list[str]
    moments: list[str]
    left_out: list[str]


def with_monitors(settings: Settings, variables: Sequence[Variable], data: Values) -> tuple[Settings, list[str]]:
    """The settings with monitors chosen if they name none, and notes."""
    if settings.monitor:
        return settings, []
    named = {request.partition("[")[0] for request in settings.moments}
    chosen = default_monitor([v for v in variables if v.name not in named], data, settings.chains, settings.draws)
    notes = []
    if chosen.moments:
        notes.append(f"so large that only moments are kept unless it is monitored: {', '.join(chosen.moments)}")
    if chosen.left_out:
        notes.append(f"too large to be monitored unless asked for: {', '.join(chosen.left_out)}")
    moments = (*settings.moments, *chosen.moments)
    if moments and not chosen.monitor:  # The verdict needs some draws.
        chosen.monitor.append("deviance")
    return replace(settings, monitor=tuple(chosen.monitor), moments=moments), notes


def default_monitor(variables: Sequence[Variable], data: Values, chains: int, draws: int | None) -> Defaults:
    """Top-level unknowns and scalar logical nodes; then other unknowns while there is room, the smallest first.

    No observed value is recorded, since results are shared more freely than data.
    """
    node_bytes = 8 * chains * (draws or TYPICAL_DRAWS)
    capacity = MEMORY_CAP // node_bytes
    partly_given = {v.name for v in variables if (v.unknown or v.logical) and (v.observed or v.name in data)}
    sizes = {v.name: v.unknown + v.logical if v.name in partly_given else prod(v.shape) for v in variables}
    requests = {v.name: f"unobserved({v.name})" if v.name in partly_given else v.name for v in variables}

    top_level = [v.name for v in variables if v.is_top_level]
    huge = [name for name in top_level if sizes[name] > max(HUGE_CELLS, HUGE_BYTES // node_bytes)]
    scalars = [v.name for v in variables if v.logical and sizes[v.name] == 1]
    chosen = {*top_level, *scalars} - {*huge}
    capacity -= sum(sizes[name] for name in chosen)

    others = [v for v in variables if v.unknown and v.name not in chosen and v.name not in huge]
    for variable in sorted(others, key=lambda v: sizes[v.name]):
        capacity -= sizes[variable.name]
        if capacity >= 0 or not variable.shape:
            chosen.add(variable.name)
    if not any(v.unknown for v in variables) and not chosen:  # Nothing is random, so show what the model computes.
        chosen = {v.name for v in variables if not v.observed}
    monitor = [requests[v.name] for v in variables if v.name in chosen]
    return Defaults(monitor, [requests[name] for name in huge], [v.name for v in others if v.name not in chosen])
