"""From a syntax tree to C, stage by stage."""

import sys
from collections.abc import Mapping

from bugs2c.codegen.emit import emit
from bugs2c.kernels.plan import plan
from bugs2c.language.registry import built_in
from bugs2c.model.lower import lower
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Dialect, Program

_FRAMES_PER_TERM = 12  # the stages recurse, and a long sum is as deep as it is long


def translate(program: Program, dialect: Dialect | None, ranks: Mapping[str, int]) -> str:
    """C that defines `static const b2c_program program`.

    It never depends on data, but for the ranks of names that the model leaves without subscripts.
    """
    dialect = dialect or program.dialect
    size = sum(1 for _ in walk(*program.data_block, *program.statements))
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + _FRAMES_PER_TERM * size))
    model = lower(program, built_in(dialect), ranks)
    return emit(model, plan(model))
