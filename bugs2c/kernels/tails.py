"""A latent value that is only known to lie beyond a fixed point, integrated out by its cdf and then drawn afresh."""

from bugs2c.algebra.expr import WEIGHT, Expr
from bugs2c.algebra.simplify import call
from bugs2c.kernels.basic import Kernel, Output, guarded
from bugs2c.kernels.centring import Kernels
from bugs2c.kernels.conditional import Moves
from bugs2c.kernels.gradient import adjoint_outputs, total
from bugs2c.model.statements import Factor


def kernels(factor: Factor, moves: Moves) -> Kernels:
    if not factor.tail:
        return {}

    def steers(e: Expr) -> bool:
        return e.op != "plane" and moves(e)

    x, (log_mass, drawn) = factor.target, factor.tail
    term = guarded(log_mass, factor.legal, ())
    draw = Output("set", call("select", call("eq", drawn, drawn), drawn, x), x)  # NaN: too far out to invert the cdf
    draw = Output("routine", drawn, x) if drawn.op == "routine" else draw
    return {
        "tail": Kernel("tail", "the log probability of the tail in which it lies", (Output("term", term),)),
        "tail_gradient": Kernel(
            "tail_gradient", "the same, and its gradient", (total(term), *adjoint_outputs(log_mass, WEIGHT, steers))
        ),
        "tail_draw": Kernel("tail_draw", "a draw from that tail", (draw,), is_hot=False, is_ordered=True),
    }
