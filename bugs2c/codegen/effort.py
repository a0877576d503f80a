"""A kernel's work, for the runtime's choice between moves. It is counted in additions, about four to a nanosecond."""

from dataclasses import dataclass

from bugs2c.algebra.expr import Expr
from bugs2c.algebra.simplify import cost
from bugs2c.kernels.basic import Output

# Operations that finish in the time of one addition, as measured on the models of the speed suites.
_SCALAR_SPEED, _VECTOR_SPEED, _LIBRARY_SPEED = 3, 16, 10
_LANES = 8
_BUFFER, _BUFFER_ROW, _LOOP = 6, 0.25, 2  # to fill or empty a buffer, and to begin a reduction
_FORM, _FORM_CELL = 20, 0.4  # one pass of the runtime over a quadratic form; its adjoint takes two


@dataclass(frozen=True)
class Effort:
    once: float
    each_row: float
    each_lane: float  # of each row's longest slice
    buffers: int


def estimate(nodes: list[Expr], outputs: list[Output], buffers: int, is_vector: bool, in_library: set[Expr]) -> Effort:
    """`in_library` has the terms that the runtime's own vector loops compute."""
    fast = in_library | {factor for term in in_library if term.op == "mul" for factor in term.args if factor.axes}
    once = each_row = each_lane = 0.0
    for e in nodes:
        work = 0 if e.op == "window" else cost(e) + (e.op in ("read", "plane"))
        if e.op == "routine" and e.tag.system and e.tag.system.is_differential:  # one row takes as long as a vector
            once, each_row = once + work * (1 - 1 / _LANES), each_row + work / _LANES
        elif e.axes:
            each_lane += work / (_LIBRARY_SPEED if e in fast else _SCALAR_SPEED)
        elif e.indices:
            each_row += work
        else:
            once += work
    stores_in_loops = sum(
        output.action == "add" and bool(output.within) and output.value not in fast for output in outputs
    )
    each_row += 2 * (len(outputs) - stores_in_loops)
    each_row /= _VECTOR_SPEED if is_vector else _SCALAR_SPEED
    each_row += _BUFFER_ROW * buffers + _LOOP * bool(each_lane)
    each_lane += 2 * stores_in_loops / _SCALAR_SPEED
    passes = sum(e.op == "sum" and e.args[1] not in nodes for e in nodes) + 2 * sum(
        o.action == "quadratic" for o in outputs
    )
    each_row, each_lane = each_row + passes * _FORM, each_lane + passes * _FORM_CELL
    return Effort(once / _SCALAR_SPEED + _BUFFER * buffers, each_row, each_lane, buffers)
