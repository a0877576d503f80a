"""Reverse-mode differentiation."""

from collections.abc import Callable
from typing import NamedTuple

from bugs2c.algebra.expr import INFINITY, NAN, REDUCTIONS, ZERO, Expr, dependents, node, operands, walk
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.algebra.simplify import call

_TOTAL = ("exp", "ilogit", "softplus", "phi", "log_phi", "icloglog", "log_icloglog")  # finite slopes everywhere


class Adjoint(NamedTuple):
    """`value` adds to the adjoint of `read` in each pass through the reductions `within`, outermost first."""

    read: Expr
    value: Expr
    within: tuple[Expr, ...] = ()


def _by_differences(e: Expr, which: int) -> Expr:
    """A central difference. It only steers proposals, which are then tested against the exact density."""
    x = e.args[which]
    step = 1e-6 * (call("abs", x) + 1e-6)
    above, below = (node(e.op, *e.args[:which], x + move, *e.args[which + 1 :]) for move in (step, -step))
    return (above - below) / (2 * step)


def _pull_back(e: Expr, adjoint: Expr) -> tuple[Expr, ...]:
    """The adjoint of each argument, given that of e."""
    match e.op, e.args:
        case "add", _:
            return adjoint, adjoint
        case "sub", _:
            return adjoint, -adjoint
        case "neg", _:
            return (-adjoint,)
        case "mul", (a, b):
            return adjoint * b, adjoint * a
        case "div", (_, b):
            return adjoint * (1 / b), -(adjoint * (1 / b)) * e
        case "log", (a,):
            return (call("div0", adjoint, a) if a.indices else call("mul0", adjoint, 1 / a),)
        case "select", (test, _, _):
            return ZERO, call("select", test, adjoint, 0), call("select", test, 0, adjoint)
    primitive = PRIMITIVES[e.op]
    if primitive.jumps:
        return (ZERO,) * len(e.args)
    if primitive.partials:
        return tuple(adjoint * partial for partial in primitive.partials(e, *e.args))
    return tuple(adjoint * _by_differences(e, which) for which in range(len(e.args)))


def _adjoint_of_body(reduction: Expr, adjoint: Expr) -> Expr:
    body = reduction.args[1]
    if reduction.op == "sum":
        return adjoint
    if reduction.op == "prod":
        return adjoint * call("div0", reduction, body)
    return call("select", call("eq", body, reduction), adjoint, 0)


def adjoints(root: Expr, seed: Expr, moves: Callable[[Expr], bool], within: tuple[Expr, ...] = ()) -> list[Adjoint]:
    """seed times the derivative of root by each read that `moves` picks."""
    moving = dependents([root], moves)
    sums, found = {root: seed}, []
    leaves = ("read", "plane", *REDUCTIONS)
    parts = list(walk([root], lambda e: () if e.op in leaves else e.args))
    surely_used = set(walk([root], lambda e: () if e.op in leaves else e.args[:1] if e.op == "select" else e.args))
    risky: set[Expr] = set()
    for e in parts:
        if (e.op in PRIMITIVES and PRIMITIVES[e.op].cost > 6 and e.op not in _TOTAL) or risky.intersection(e.args):
            risky.add(e)
    may_be_unused = risky - surely_used
    for e in reversed(parts):
        if e not in moving or sums.get(e, ZERO) is ZERO:
            continue
        if e.op in REDUCTIONS:
            found += adjoints(e.args[1], _adjoint_of_body(e, sums[e]), moves, (*within, e))[::-1]
        elif e.op in leaves:
            found += [Adjoint(e, sums[e], within)] if moves(e) else []
        else:
            for arg, share in zip(e.args, _pull_back(e, sums[e]), strict=True):
                if arg in moving:
                    if e in may_be_unused and e.op not in ("add", "sub", "neg", "select"):
                        share = call("select", call("eq", sums[e], 0), 0, share)  # its slope there may be NaN
                    sums[arg] = _merge(sums.get(arg, ZERO), share)
    return found[::-1]


def _merge(a: Expr, b: Expr) -> Expr:
    """a + b, as one choice when they are the two branches of the same choice."""
    negated = b.op == "neg"
    other = b.args[0] if negated else b
    if a.op == other.op == "select" and a.args[0] is other.args[0]:
        branches = (x - y if negated else x + y for x, y in zip(a.args[1:], other.args[1:], strict=True))
        return call("select", a.args[0], *branches)
    return a + b


def jumping_reads(root: Expr) -> set[Expr]:
    """The reads in which root is not continuous: those under a step function, a test or a random index."""

    def is_guard(e: Expr) -> bool:  # the edge of a domain is not a jump within it
        return e.op == "select" and e.args[2] in (NAN, -INFINITY)

    below_jumps: list[Expr] = []
    for e in walk([root], lambda e: e.args[1:] if is_guard(e) else operands(e)):
        if e.op == "read":
            below_jumps += operands(e)
        elif e.op == "select":
            below_jumps += [] if is_guard(e) else e.args[:1]
        elif e.op in PRIMITIVES and PRIMITIVES[e.op].jumps:
            below_jumps += e.args
    return {e for e in walk(below_jumps) if e.op == "read"}
