"""Scalars and arrays while they are lowered. An array is a shape and a rule that gives the expression for one cell."""

from collections.abc import Callable
from dataclasses import dataclass

from bugs2c.algebra.expr import ONE, Expr, node
from bugs2c.algebra.simplify import call


@dataclass(frozen=True)
class Value:
    shape: tuple[Expr, ...]
    at: Callable[..., Expr]  # takes one position for each dimension: an index from 1, or a window
    routine: Expr | None = None  # the routine that computes all of it, if one does
    may_be_one: bool = False  # its rank is a guess, and the data may give one number to stand for every cell
    is_known: bool = False  # bind can compute it, though it reads a variable that has random cells elsewhere

    @property
    def rank(self) -> int:
        return len(self.shape)


def scalar(e: Expr) -> Value:
    return Value((), lambda: e)


def as_array(number: Value, rank: int) -> Value:
    return Value((ONE,) * rank, lambda *where: number.at())


def moving(count: Expr, offset: Expr) -> Expr:
    """The position that is `offset` past the first of `count`, where the offset is known only at run time."""
    return node("window", ONE, count, offset)


def position(index: Expr, size: Expr) -> Expr:
    """The position that an index picks from a dimension of this size."""
    return moving(size, index - 1) if index.is_random or index.axes else index


def shifted(where: Expr, by: Expr) -> Expr:
    return node("window", where.args[0] + by, *where.args[1:]) if where.op == "window" else where + by


def index_of(where: Expr) -> Expr:
    """A position as a number."""
    return where.args[2] + where.args[0] if where.op == "window" else where


def is_fixed(*positions: Expr) -> bool:
    return all(where.op != "window" for where in positions)


def length(value: Value) -> Expr:
    result = ONE
    for size in value.shape:
        result *= size if size.op == "extent" else call("max", size, 0)
    return result


def flat_cell(value: Value, k: Expr) -> Expr:
    """Cell k, from 0, with the first index running fastest."""
    where = []
    for size in value.shape[:-1]:
        rest = call("floor", k / size)
        where.append(k - rest * size + 1)
        k = rest
    return value.at(*where, *[k + 1][: value.rank])
