"""From a syntax tree to C, stage by stage."""

import sys
from collections.abc import Iterator, Mapping

from bugs2c.codegen.emit import emit
from bugs2c.kernels.plan import plan
from bugs2c.language.registry import built_in
from bugs2c.model.lower import lower
from bugs2c.syntax import walk
from bugs2c.syntax.tree import DialectName, Program

_FRAMES_PER_TERM = 12  # the stages recurse, and a long sum is as deep as it is long


def stages(program: Program, dialect: DialectName | None, ranks: Mapping[str, int]) -> Iterator[tuple[str, object]]:
    """Each stage's name and what it gives, in turn, so that one can be seen even if the next fails."""
    size = sum(1 for _ in walk(*program.data_block, *program.statements, *program.definitions))
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + _FRAMES_PER_TERM * size))
    yield "syntax", program
    yield "model", (model := lower(program, built_in(dialect or program.dialect), ranks))
    yield "kernels", (plans := plan(model))
    yield "c", emit(model, plans)


def translate(program: Program, dialect: DialectName | None, ranks: Mapping[str, int]) -> str:
    """C that defines `static const b2c_program program`.

    It never depends on data, but for the ranks of names that the model leaves without subscripts.
    """
    return str(dict(stages(program, dialect, ranks))["c"])
