"""The random indices of a statement, for bind to check against the arrays that they pick from."""

from bugs2c.algebra.expr import Expr, is_dynamic, operands, reads, walk
from bugs2c.kernels.basic import Kernel, Output
from bugs2c.model.statements import Statement, live_parts


def offset_kernels(statement: Statement) -> dict[Expr, Kernel]:
    """For each read with a random index that the user wrote and that no ifelse guards."""
    unguarded = walk(live_parts(statement), lambda e: e.args[:1] if e.op == "select" else operands(e))
    found = {}
    for read in (e for e in unguarded if e.op == "read"):
        offsets = [at.args[2] for at in read.args if is_dynamic(at)]
        if offsets and statement.target not in reads(*offsets) and not any(offset.axes for offset in offsets):
            outputs = tuple(Output("parameter", offset) for offset in offsets)
            found[read] = Kernel(f"index_{read.tag.label}_in", "its random indices, less 1", outputs, is_hot=False)
    return found
