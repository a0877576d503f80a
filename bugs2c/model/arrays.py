"""The functions that shape, pick from or reduce arrays."""

from collections.abc import Callable
from typing import NamedTuple

from bugs2c.algebra.expr import NAN, ONE, ZERO, Expr, node, num
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.model.lookup import counted
from bugs2c.model.scope import Scope
from bugs2c.model.shapes import dropped
from bugs2c.model.values import Value, as_array, flat_cell, index_of, length, position, scalar, shifted


class Slice(NamedTuple):
    """A subscript that is a range."""

    low: Expr
    size: Expr


Pick = Value | Slice | None  # a subscript: an index or a vector of them, a range, or a blank


def subscript(scope: Scope, whole: Value, picks: list[Pick], span: Span) -> Value:
    if len(picks) != whole.rank:
        raise mistake(f"this has {counted(whole.rank, 'dimension')}, but {counted(len(picks), 'subscript')}", span)
    shape: list[Expr] = []
    picks = [dropped(scope, pick, 1, span) if isinstance(pick, Value) else pick for pick in picks]
    for pick, size in zip(picks, whole.shape, strict=True):
        shape += [size] if pick is None else [pick.size] if isinstance(pick, Slice) else pick.shape

    def at(*where: Expr) -> Expr:
        rest = iter(where)
        return whole.at(*(locate(pick, size, rest.__next__) for pick, size in zip(picks, whole.shape, strict=True)))

    def locate(pick: Pick, size: Expr, take: Callable[[], Expr]) -> Expr:
        if isinstance(pick, Value):
            index = scope.settle(pick.at(*(take() for _ in pick.shape)))
            return index if pick.is_known else position(index, size)
        return take() if pick is None else shifted(take(), pick.low - 1)

    if not shape:
        return scalar(at())
    is_gathered = any(isinstance(pick, Value) and pick.shape for pick in picks)
    return scope.stored_if_moving(Value(tuple(shape), at)) if is_gathered else Value(tuple(shape), at)


def sequence(of: Slice) -> Value:
    return Value((of.size,), lambda where: index_of(shifted(where, of.low - 1)))


def _join(scope: Scope, span: Span, *values: Value) -> Value:
    sizes = [length(value) for value in values]
    starts = [sum(sizes[:k], ZERO) for k in range(len(values) + 1)]

    def at(where: Expr) -> Expr:
        result = None
        for value, start, size in reversed(list(zip(values, starts, sizes, strict=False))):
            within = call("le", where, start + size)
            if within is not ZERO and call("gt", where, start) is not ZERO:
                cell = flat_cell(value, call("max", call("min", where - start, size), 1) - 1)
                result = call("select", within, cell, result) if result else cell
        return result or NAN

    return scope.stored_if_moving(Value((starts[-1],), at))


def _repeat(scope: Scope, span: Span, value: Value, times: Value) -> Value:
    count = length(value)
    if not times.shape:
        shape = (count * scope.settle(times.at()),)
        if not value.shape:
            return Value(shape, lambda where: value.at())
        return scope.stored_if_moving(
            Value(shape, lambda k: flat_cell(value, k - 1 - count * call("floor", (k - 1) / count)))
        )

    scope.same_size(count, length(times), span)
    ends = scope.store(Value(times.shape[:1], lambda k: scope.reduce("sum", Value((k,), times.at))))

    def at(k: Expr) -> Expr:
        return flat_cell(
            value, scope.settle(scope.reduce("sum", Value(ends.shape, lambda j: call("lt", ends.at(j), k))))
        )

    return scope.stored_if_moving(Value((scope.settle(scope.reduce("sum", times)),), at))


def _transpose(scope: Scope, span: Span, value: Value) -> Value:
    if value.rank == 1:
        return Value((ONE, *value.shape), lambda _, where: value.at(where))
    return Value(value.shape[::-1], lambda *where: value.at(*where[::-1]))


def _multiply(scope: Scope, span: Span, a: Value, b: Value) -> Value:
    if not a.rank + b.rank:
        return scalar(a.at() * b.at())
    if any(not side.rank and side.at().op == "num" for side in (a, b)):
        raise mistake("%*% takes vectors and matrices", span, help="use * to multiply by one number")
    a, b = (dropped(scope, side, 2, span) if side.rank else as_array(side, 1) for side in (a, b))
    inner = scope.same_size(a.shape[-1], b.shape[0], span)

    def at(*where: Expr) -> Expr:
        row, column = where[: a.rank - 1], where[a.rank - 1 :]
        return scope.reduce("sum", Value((inner,), lambda k: a.at(*row, k) * b.at(k, *column)))

    shape = a.shape[:-1] + b.shape[1:]
    return scope.stored_if_moving(Value(shape, at)) if shape else scalar(at())


def _diagonal(scope: Scope, span: Span, value: Value) -> Value:
    if value.rank > 1:
        square = dropped(scope, value, 2, span)
        return scope.stored_if_moving(
            Value((scope.same_size(square.shape[0], square.shape[1], span),), lambda k: square.at(k, k))
        )
    size = value.shape[0] if value.rank else scope.settle(value.at())

    def at(i: Expr, j: Expr) -> Expr:
        return call("select", call("eq", i, j), value.at(i) if value.rank else ONE, 0)

    return scope.stored_if_moving(Value((size, size), at))


def _quadratic(scope: Scope, span: Span, v: Value, matrix: Value) -> Value:
    def row(j: Expr) -> Expr:
        return v.at(j) * scope.reduce("sum", Value(v.shape, lambda k: matrix.at(j, k) * v.at(k)))

    for size in matrix.shape:
        scope.same_size(v.shape[0], size, span)
    return scalar(scope.reduce("sum", Value(v.shape, row)))


def _distances(scope: Scope, span: Span, east: Value, north: Value) -> Value:
    def at(i: Expr, j: Expr) -> Expr:
        return call("sqrt", call("square", east.at(i) - east.at(j)) + call("square", north.at(i) - north.at(j)))

    return Value(scope.common_shape([east, north], span) * 2, at)


def _gathered(scope: Scope, span: Span, v: Value, index: Value) -> Value:
    """v[index] with no stored copy, which would make a density of v a child of v."""
    return Value(index.shape, lambda k: v.at(position(index.at(k), v.shape[0])))


def _total_weight(scope: Scope, span: Span, weights: Value) -> Value:
    """A last weight written as 1 less the others may round to just below 0."""
    checked = scope.elementwise(lambda p: node("select", call("ge", p, -1e-12), p, NAN), [weights], span)
    return scalar(scope.hide(scope.reduce("sum", checked, unroll=False), "total", role="weights"))


def _cut(scope: Scope, span: Span, value: Value) -> Value:
    return scope.stored_if_moving(Value(value.shape, lambda *where: scope.hide(value.at(*where), "cut", is_cut=True)))


def _over_all(op: str, combine: str) -> Callable[..., Value]:
    def lower(scope: Scope, span: Span, *values: Value) -> Value:
        result, *others = (scope.reduce(op, value) for value in values)
        for other in others:
            result = call(combine, result, other)
        return scalar(result)

    return lower


class ArrayFunction(NamedTuple):
    lower: Callable[..., Value]
    ranks: tuple[int, ...] | None  # for a name whose rank nothing else gives; None for any number of arguments
    about: str = ""  # empty if it is for the tables' formulas alone


ARRAY_FUNCTIONS = {
    "sum": ArrayFunction(_over_all("sum", "add"), None, "the sum of all elements of all arguments"),
    "prod": ArrayFunction(_over_all("prod", "mul"), None, "their product"),
    "max": ArrayFunction(_over_all("largest", "max"), None, "the largest of them"),
    "min": ArrayFunction(_over_all("smallest", "min"), None, "the smallest of them"),
    "c": ArrayFunction(_join, None, "the arguments end to end, each with its first index running fastest"),
    "rep": ArrayFunction(_repeat, (0, 0), "the whole repeated n times, or each element as often as the vector n says"),
    "t": ArrayFunction(_transpose, (2,), "the transpose"),
    "diag": ArrayFunction(
        _diagonal, (1,), "the diagonal of a matrix, the matrix with this diagonal, or the n by n identity"
    ),
    "%*%": ArrayFunction(_multiply, (2, 1), "the matrix product; of two vectors, the inner product"),
    "length": ArrayFunction(lambda scope, span, value: scalar(length(value)), (1,), "the number of elements"),
    "dim": ArrayFunction(
        lambda scope, span, value: _join(scope, span, *map(scalar, value.shape or (num(1),))), (2,), "the sizes"
    ),
    "cut": ArrayFunction(_cut, (0,), "the same value, but nothing below it informs its parents"),
    "rows": ArrayFunction(lambda scope, span, value: scalar(value.shape[0]), (2,)),
    "element": ArrayFunction(lambda scope, span, value, *picks: subscript(scope, value, [*picks], span), None),
    "quadratic": ArrayFunction(_quadratic, (1, 2)),
    "same_size": ArrayFunction(lambda scope, span, a, b: scalar(scope.same_size(a.at(), b.at(), span)), (0, 0)),
    "distances": ArrayFunction(_distances, (1, 1)),
    "gathered": ArrayFunction(_gathered, (1, 1)),
    "total_weight": ArrayFunction(_total_weight, (1,)),
}
