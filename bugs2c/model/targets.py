"""The loops round a relation, the cells on its left, and the statement that gives them a value."""

from collections.abc import Sequence
from typing import Any

from bugs2c.algebra.expr import ONE, Array, Expr
from bugs2c.algebra.simplify import call
from bugs2c.errors import mistake
from bugs2c.model.arrays import Pick, Slice
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.lookup import counted
from bugs2c.model.names import Names
from bugs2c.model.scope import Scope
from bugs2c.model.shapes import dropped, surplus_dimensions
from bugs2c.model.statements import Assignment
from bugs2c.model.values import Value, scalar, shifted
from bugs2c.syntax.tree import Conditional, Logical, Loop, Range, Stochastic, Variable


def enter_loops(lowering: Evaluator, within: Sequence[Loop | Conditional], names: Names, suffix: str = "") -> Names:
    """Open the loops, and return the names with their indices. A condition is a loop of one pass or none."""
    scope, indices = lowering.scope, dict[str, Value]()
    names = names.within(indices)
    for outer in within:
        if isinstance(outer, Conditional):
            scope.open_loop("", ONE, call("ge", scope.settle(lowering.number(outer.condition, names)), 1))
        elif isinstance(outer.over, Range):
            indices[outer.index] = scalar(scope.open_loop(outer.index + suffix, *lowering.limits(outer.over, names)))
        else:
            over = dropped(scope, lowering.value(outer.over, names), 1, outer.over.span)
            indices[outer.index] = scalar(over.at(*(scope.open_loop("", ONE, size) for size in over.shape)))
    return names


def is_open(pick: Pick) -> bool:
    return not isinstance(pick, Value) or pick.rank > 0


def _size(pick: Pick, whole: Expr) -> Expr:
    return whole if pick is None else pick.size if isinstance(pick, Slice) else pick.shape[0]


def left_picks(
    lowering: Evaluator, target: Variable, names: Names, array: Array, rank: int, row: tuple[Expr, ...] = ()
) -> list[Pick]:
    """The subscripts of a left side, without the ranges of one cell that a right side of this rank has no place for."""
    scope = lowering.scope
    if not target.subscripts:
        picks: list[Pick] = [None if rank else scalar(ONE)] * scope.variables[array.name].rank
    else:
        picks = [*map(scalar, row), *(lowering.pick(s, names) for s in target.subscripts)]
    picks = [dropped(scope, pick, 1, target.span) if isinstance(pick, Value) else pick for pick in picks]
    opened = [d for d, pick in enumerate(picks) if is_open(pick)]
    sizes = [_size(picks[d], scope.extent(array.name, d)) for d in opened]
    if not 0 < rank < len(opened):
        return picks
    cause = f"{target.span.text} has {counted(len(opened), 'dimension')}, but the right side has {rank}"
    if len(surplus := surplus_dimensions(sizes, rank)) < len(opened) - rank:
        raise mistake(cause, target.span)
    for k in surplus[: len(opened) - rank]:
        pick = picks[opened[k]]
        scope.same_size(sizes[k], ONE, target.span, cause)
        picks[opened[k]] = scalar(ONE if pick is None else pick.low if isinstance(pick, Slice) else pick.at(ONE))
    return picks


def left_side(scope: Scope, target: Variable, picks: list[Pick], array: Array, shape: tuple[Expr, ...]) -> Value:
    """The cells that a relation defines. A blank subscript takes its size from the right side, which has this shape."""
    sizes = [_size(pick, scope.extent(array.name, d)) for d, pick in enumerate(picks) if is_open(pick)]
    if shape and sizes and len(shape) != len(sizes):
        cause = f"{target.span.text} has {counted(len(sizes), 'dimension')}, but the right side has {len(shape)}"
        raise mistake(cause, target.span)
    if shape and sizes:
        sizes = [scope.same_size(size, other, target.span) for size, other in zip(sizes, shape, strict=True)]

    def at(*where: Expr) -> Expr:
        rest = iter(where)
        positions = [
            scope.settle(pick.at(*(next(rest) for _ in pick.shape)))
            if isinstance(pick, Value)
            else shifted(next(rest), pick.low - 1 if pick else ONE - 1)
            for pick in picks
        ]
        if any(at.axes and at.op != "window" for at in positions):
            cause = "the cells of one distribution must lie in a range, such as 1:K"
            raise mistake(cause, target.span, help="define a vector of its own, and copy from that with <-")
        return scope.read(array, tuple(positions), target.span)

    return Value(tuple(sizes), at)


def assign(
    lowering: Evaluator,
    statement: Logical | Stochastic,
    names: Names,
    array: Array,
    value: Value,
    row: tuple[Expr, ...] = (),
    **flags: Any,
) -> None:
    """Give the statement's left side this value. `row` holds subscripts that come before the written ones."""
    scope = lowering.scope
    picks = left_picks(lowering, statement.target, names, array, value.rank, row)
    if rank := sum(map(is_open, picks)):
        value = dropped(scope, value, rank, statement.span)
    left = left_side(scope, statement.target, picks, array, value.shape)
    is_slice = not any(isinstance(pick, Value) and pick.rank for pick in picks)
    if value.routine and is_slice and left.rank == value.rank and (value.shape or value.routine.tag.is_noisy):
        target, result = left.at(*scope.axes(left.shape)), value.routine
    else:
        where = [scope.open_loop("", ONE, size) for size in left.shape]
        cell = value.at(*where) if value.rank == len(where) else scope.one_number(value, statement.span)
        target, result = left.at(*where), scope.settle(cell, is_whole=True)
    scope.statements.append(Assignment(**scope.common(target) | flags, value=result))
