"""Proofs that an expression is affine, quadratic or concave in the reads that move."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bugs2c.algebra.expr import ZERO, Expr, operands, walk
from bugs2c.algebra.primitives import NONNEGATIVE, REAL
from bugs2c.algebra.ranges import interval

NO_POLYNOMIAL = 99


class Curvature(NamedTuple):
    degree: int = NO_POLYNOMIAL
    is_concave: bool = False
    is_convex: bool = False

    def flipped(self) -> "Curvature":
        return Curvature(self.degree, self.is_convex, self.is_concave)


CONSTANT, AFFINE, UNKNOWN = Curvature(0, True, True), Curvature(1, True, True), Curvature()
CONCAVE, CONVEX = Curvature(is_concave=True), Curvature(is_convex=True)


def _sum(a: Curvature, b: Curvature) -> Curvature:
    return Curvature(max(a.degree, b.degree), a.is_concave and b.is_concave, a.is_convex and b.is_convex)


def _nonnegative(guards: Iterable[Expr]) -> set[Expr]:
    found = set()
    for guard in guards:
        if guard.op in ("ge", "gt", "le", "lt"):
            large, small = guard.args if guard.op in ("ge", "gt") else guard.args[::-1]
            found.add(large if small is ZERO else large - small)
    return found


def curvature(root: Expr, moves: Callable[[Expr], bool], guards: Iterable[Expr] = ()) -> Curvature:
    """The shape of root where the guards hold, if the reads that move are affine in one number."""
    nonnegative = _nonnegative(guards)

    def scaled(shape: Curvature, factor: Expr) -> Curvature:
        if shape.degree <= 1:
            return shape
        low, high = interval(factor, lambda e: NONNEGATIVE if e in nonnegative else REAL)
        return shape if low >= 0 else shape.flipped() if high <= 0 else Curvature(shape.degree)

    def work_out(e: Expr, parts: list[Curvature]) -> Curvature:
        if all(part is CONSTANT for part in parts):
            return AFFINE if e.op == "read" and moves(e) else CONSTANT
        match e.op, parts:
            case "add", [a, b]:
                return _sum(a, b)
            case "sub", [a, b]:
                return _sum(a, b.flipped())
            case "neg", [a]:
                return a.flipped()
            case "mul" | "mul0", [a, b] if CONSTANT in parts:
                return scaled(b, e.args[0]) if a is CONSTANT else scaled(a, e.args[1])
            case "mul", [a, b]:
                return Curvature(min(a.degree + b.degree, NO_POLYNOMIAL))
            case "div", [a, b] if b is CONSTANT:
                return scaled(a, e.args[1])
            case "sum", [count, body] if count is CONSTANT:
                return body
            case "select", [test, a, b] if test is CONSTANT:
                return _sum(a, b)
            case "square", [a] if a.degree == 1:
                return Curvature(2, is_convex=True)
            case "abs", [a] if a.degree == 1:
                return CONVEX
            case "exp" | "softplus", [a] if a.is_convex:
                return CONVEX
            case "log" | "log_phi" | "log_icloglog", [a] if a.is_concave:
                return CONCAVE
        return UNKNOWN

    found: dict[Expr, Curvature] = {}
    for e in walk([root]):
        found[e] = work_out(e, [found[part] for part in operands(e)])
    return found[root]
