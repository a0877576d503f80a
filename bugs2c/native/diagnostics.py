"""A model's plan and a chain's diagnostics, copied out of the runtime's structures."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.native.library import Library

_LONGEST_LINE = 512
_NOTE = 0  # B2C_NOTE; every other kind of remark is a doubt


class TargetShape(NamedTuple):
    """See `b2c_target_shape`."""

    coordinates: int = 0
    non_centred: int = 0
    marginalised: int = 0
    crosses_kinks: bool = False
    counts: int = 0
    largest_group: int = 0


class PlanEntry(NamedTuple):
    """See `b2c_plan_entry`."""

    key: str
    move: str
    reason: str
    variable: str
    line: int
    sites: int
    is_update: bool
    is_declined: bool
    form: str
    target: TargetShape


class MoveStatistics(NamedTuple):
    """See `b2c_move_statistics`. A move that burn-in gave up has a `reason`."""

    key: str
    variable: str
    reason: str
    frequency: float
    work: float
    attempts: int
    divergences: int
    acceptance: float
    step_size: float
    steps: float
    description: str  # all of the above, for people
    target: TargetShape


@dataclass(frozen=True)
class ChainDiagnostics:
    moves: tuple[MoveStatistics, ...]
    notes: tuple[str, ...]
    doubts: tuple[str, ...]  # reasons to think that its draws have not converged
    log_density: Floats  # less constants, at every `stride`-th iteration since burn-in
    stride: int
    divergent: tuple[int, ...] = ()  # the iterations since burn-in in which a trajectory diverged
    has_more_divergent: bool = False  # than are listed

    def __repr__(self) -> str:
        return "\n".join([self.report, *(f"note: {text}" for text in (*self.notes, *self.doubts))])

    @property
    def report(self) -> str:
        return "\n".join(move.description for move in self.moves if not move.reason)


def _texts(library: Library, *pointers: Any) -> list[str]:
    return [library.text(pointer) if pointer else "" for pointer in pointers]


def _shape(target: Any) -> TargetShape:
    sizes = target.coordinates, target.non_centred, target.marginalised
    return TargetShape(*sizes, bool(target.crosses_kinks), target.counts, target.largest_group)


def _plan_entry(library: Library, entry: Any) -> PlanEntry:
    key, move, reason, variable, form = _texts(library, entry.key, entry.move, entry.reason, entry.variable, entry.form)
    flags = bool(entry.is_update), bool(entry.is_declined)
    return PlanEntry(key, move, reason, variable, entry.line, entry.count, *flags, form, _shape(entry.target))


def plan_of(library: Library, model: Any) -> list[PlanEntry]:
    entries = library.ffi.new("b2c_plan_entry **")
    count = library.functions.plan(model, entries)
    return [_plan_entry(library, entries[0] + k) for k in range(count)]


def _statistics(library: Library, move: Any) -> MoveStatistics:
    line = library.ffi.new("char[]", _LONGEST_LINE)
    library.functions.describe_move(move, line, _LONGEST_LINE)
    key, variable, reason, description = _texts(library, move.key, move.variable, move.reason, line)
    counts = move.frequency, move.work, move.attempts, move.divergences, move.acceptance, move.step_size, move.steps
    return MoveStatistics(key, variable, reason, *counts, description, _shape(move.target))


def diagnostics_of(library: Library, chain: Any) -> ChainDiagnostics:
    found = library.ffi.new("b2c_diagnostics *")
    library.call(library.functions.diagnose, chain, found)
    remarks = [(found.remarks[k].kind, library.text(found.remarks[k].text)) for k in range(found.remark_count)]
    return ChainDiagnostics(
        moves=tuple(_statistics(library, found.moves + k) for k in range(found.move_count)),
        notes=tuple(dict.fromkeys(text for kind, text in remarks if kind == _NOTE)),
        doubts=tuple(text for kind, text in remarks if kind != _NOTE),
        log_density=np.frombuffer(library.ffi.buffer(found.log_density, 8 * found.log_density_count)).copy(),
        stride=found.stride,
        divergent=tuple(found.divergent[0 : found.divergent_count]),
        has_more_divergent=bool(found.has_more_divergent),
    )
