"""From a syntax tree to C, stage by stage."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

from bugs2c.codegen.emit import emit
from bugs2c.kernels.plan import plan
from bugs2c.model.lower import lower
from bugs2c.syntax import loose_ranges, walk
from bugs2c.syntax.tree import Dialect, Program

_FRAMES_PER_TERM = 12  # the stages recurse, and a long sum is as deep as it is long


@dataclass(frozen=True)
class Translation:
    code: str  # defines `static const b2c_program program`
    dialect: Dialect | None
    notes: tuple[str, ...]


def translate(program: Program, dialect: Dialect | None, ranks: Mapping[str, int]) -> Translation:
    """The code never depends on data, but for the ranks of names that the model leaves without subscripts."""
    dialect = dialect or program.dialect
    size = sum(1 for _ in walk(*program.data_block, *program.statements))
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + _FRAMES_PER_TERM * size))
    model = lower(program, dialect, ranks)
    notes = [
        f"{span}: the ends of {span.text} are read as if each were in brackets; JAGS would read it otherwise"
        for span in (loose_ranges(program) if dialect == "jags" else [])
    ]
    return Translation(emit(model, plan(model)), dialect, tuple(notes))
