"""Bounds on the value of an expression, by interval arithmetic."""

import math
from collections.abc import Callable

from bugs2c.algebra.expr import Expr, walk
from bugs2c.algebra.primitives import NONNEGATIVE, POSITIVE, PRIMITIVES, REAL, TINY

Interval = tuple[float, float]


def _product(a: Interval, b: Interval) -> Interval:
    corners = [0.0 if x == 0 or y == 0 else x * y for x in a for y in b]
    return max(min(corners), TINY) if a[0] > 0 and b[0] > 0 else min(corners), max(corners)


def _interval(e: Expr, parts: list[Interval]) -> Interval:
    match e.op, parts:
        case "num", _:
            return e.tag, e.tag
        case "add", [a, b]:
            return a[0] + b[0], a[1] + b[1]
        case "sub", [a, b]:
            return a[0] - b[1], a[1] - b[0]
        case "neg", [a]:
            return -a[1], -a[0]
        case "mul", [a, b]:
            return _product(a, b)
        case "div", [a, b] if b[0] > 0:
            return _product(a, (max(1 / b[1], TINY), 1 / b[0]))
        case "div", [a, b] if a[0] >= 0 and b[0] >= 0:
            return NONNEGATIVE
        case "select", [_, a, b]:
            return min(a[0], b[0]), max(a[1], b[1])
        case "max", [a, b]:
            return max(a[0], b[0]), max(a[1], b[1])
        case "min", [a, b]:
            return min(a[0], b[0]), min(a[1], b[1])
        case "exp", [a] if a[1] <= 0:
            return TINY, 1.0
        case "pow", [a, _] if a[0] >= 0:
            return POSITIVE if a[0] > 0 else NONNEGATIVE
    return PRIMITIVES[e.op].range if e.op in PRIMITIVES else REAL


def interval(root: Expr, known: Callable[[Expr], Interval] = lambda e: REAL) -> Interval:
    """The least and greatest value of root, given what is known of some of its parts."""
    found: dict[Expr, Interval] = {}
    for e in walk([root]):
        low, high = _interval(e, [found.get(arg, REAL) for arg in e.args])
        given = known(e)
        found[e] = given if math.isnan(low) or math.isnan(high) else (max(low, given[0]), min(high, given[1]))
    return found[root]
