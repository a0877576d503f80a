"""The quadratic form of a multivariate normal or t, which the runtime computes faster than nested loops can."""

from typing import NamedTuple

from bugs2c.algebra.expr import Expr, node, walk
from bugs2c.algebra.simplify import substitute
from bugs2c.model.statements import Factor, Statement


class QuadraticForm(NamedTuple):
    """(x - mean)' matrix (x - mean), where all three are cells of variables, and the matrix is symmetric."""

    x: Expr
    mean: Expr
    matrix: Expr
    size: Expr
    axes: tuple[int, int]  # down the vectors and the matrix, and across the matrix


def _is_view(e: Expr) -> bool:
    return e.op == "read" and all(at.args[2].op == "axis" for at in e.args if at.axes)


def _parts(e: Expr) -> QuadraticForm | None:
    if e.op != "sum" or e.axes or e.args[1].op != "mul":
        return None
    deviation, inner = e.args[1].args
    if deviation.op != "sub" or inner.op != "sum" or inner.args[1].op != "mul":
        return None
    matrix, across = inner.args[1].args
    if substitute(deviation, {node("axis", tag=e.tag): node("axis", tag=inner.tag)}) is not across:
        return None
    x, mean = deviation.args
    is_plain = all(map(_is_view, (x, mean, matrix)))
    return QuadraticForm(x, mean, matrix, e.args[0], (e.tag, inner.tag)) if is_plain else None


def quadratic_forms(statement: Statement) -> dict[Expr, QuadraticForm]:
    """By the sum that each stands for."""
    if not isinstance(statement, Factor) or all(param.role != "precision" for param in statement.distribution.params):
        return {}
    return {e: form for e in walk([statement.density]) if (form := _parts(e))}
