"""Dimensions of length 1, which JAGS drops from arguments, and which the data may or may not give an array."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from bugs2c.algebra.expr import ONE, ZERO, Expr
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.model.scope import Scope
from bugs2c.model.values import Value, flat_cell, length, scalar

_NEEDED = ("one number", "a vector", "a matrix")


def too_many_dimensions(rank: int) -> str:
    return f"{_NEEDED[rank] if rank < 3 else f'an array of {rank} dimensions'} is needed here, but this has more"


def surplus_dimensions(shape: Sequence[Expr], rank: int) -> list[int]:
    """Those that may be dropped to leave this rank: first the sure ones, then those that the data could make 1."""
    sure = [d for d, size in enumerate(shape) if size is ONE]
    possible = [d for d, size in enumerate(shape) if size.op != "num"]
    return sure[: len(shape) - rank] if len(sure) >= len(shape) - rank else sure + possible


def dropped(scope: Scope, value: Value, rank: int, span: Span) -> Value:
    """The value without as many dimensions of length 1 as bring it down to this rank."""
    if value.rank <= rank:
        return value
    surplus, cause = surplus_dimensions(value.shape, rank), f"{too_many_dimensions(rank)} dimensions"
    if len(surplus) < value.rank - rank:
        raise mistake(cause, span)
    if len(surplus) > value.rank - rank:
        return _dropped_at_bind(scope, value, rank, span, cause)
    for d in surplus:
        scope.same_size(value.shape[d], ONE, span, cause)

    def at(*where: Expr) -> Expr:
        rest = iter(where)
        return value.at(*(ONE if d in surplus else next(rest) for d in range(value.rank)))

    return Value(tuple(size for d, size in enumerate(value.shape) if d not in surplus), at)


def _dropped_at_bind(scope: Scope, value: Value, rank: int, span: Span, cause: str) -> Value:
    """Dropping such dimensions leaves the cells in their order, so only the sizes need be found."""
    sizes, long_ones = [ONE] * rank, ZERO
    for size in value.shape:
        is_long = call("ne", size, 1)
        sizes = [call("select", is_long * call("eq", long_ones, d), size, kept) for d, kept in enumerate(sizes)]
        long_ones += is_long
    scope.same_size(call("le", long_ones, rank), ONE, span, cause)

    def at(*where: Expr) -> Expr:
        offset = ZERO
        for position, size in zip(where[::-1], sizes[::-1], strict=True):
            offset = offset * size + (position - 1)
        return flat_cell(value, offset)

    return scope.stored_if_moving(Value(tuple(sizes), at))


def _stretched(scope: Scope, value: Value, shape: tuple[Expr, ...], span: Span) -> Value:
    """An array that must either have this shape, or be one number that stands for every cell."""
    if value.rank != len(shape):
        return scalar(scope.one_number(value, span))
    is_one = call("eq", length(value), 1)
    for own, size in zip(value.shape, shape, strict=True):
        scope.same_size(call("select", is_one, size, own), size, span)
    return scope.stored_if_moving(Value(shape, lambda *where: value.at(*(call("select", is_one, 1, k) for k in where))))


def conformed(scope: Scope, values: list[Value], span: Span) -> list[Value]:
    """The operands of a function that works cell by cell, each as one number or as an array of the common rank."""

    def is_one_cell(value: Value) -> bool:
        return bool(value.shape) and all(size is ONE for size in value.shape)

    if sum(value.rank > 0 for value in values) < 2:
        return values
    values = [scalar(value.at(*value.shape)) if is_one_cell(value) else value for value in values]
    firm = [value for value in values if value.shape and not value.may_be_one]
    loose = [value for value in values if value.shape and value.may_be_one]
    if firm:
        rank = min(value.rank for value in firm)
        values = [value if value.may_be_one else dropped(scope, value, rank, span) for value in values]
        shape = next(value.shape for value in values if value.shape and not value.may_be_one)
    elif len(loose) > 1:
        rank = max(value.rank for value in loose)
        sizes = zip(*(value.shape for value in loose if value.rank == rank), strict=True)
        shape = tuple(reduce(lambda a, b: call("max", a, b), each) for each in sizes)
    else:
        return values
    return [
        replace(_stretched(scope, value, shape, span), may_be_one=not firm) if value.may_be_one else value
        for value in values
    ]
