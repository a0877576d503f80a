"""A logical node's definition, in place of one of its cells. `symbols` has chosen which definitions may stand in."""

from bugs2c.algebra.expr import ONE, Expr, node, reads
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.names import Names, row_names
from bugs2c.model.relations import Relation
from bugs2c.model.symbols import Symbol
from bugs2c.model.values import is_fixed, scalar
from bugs2c.syntax.tree import Logical, Loop, Range


def _row_of_whole(lowering: Evaluator, symbol: Symbol, relation: Relation, read: Expr) -> tuple[Names, bool] | None:
    """The row of a variable's one definition that gives this cell, and whether that row surely exists."""
    loops = {loop.name: loop for loop in lowering.scope.frame.loops}
    is_one_to_one = read.indices >= loops.keys() and not reads(*read.args)
    if not (symbol.is_cheap or is_one_to_one):
        return None
    row, is_surely_defined = row_names(relation, read.args), True
    for outer in relation.within:
        assert isinstance(outer, Loop) and isinstance(outer.over, Range)
        low, high = lowering.limits(outer.over, row)
        own = loops.get(row.values[outer.index].at().tag)
        if low.op == "num" and low is not ONE and not (own and own.low is low):
            return None  # the cells before the loop's first may be data
        is_surely_defined &= own is not None and (own.low, own.high) == (low, high)
    return row, is_surely_defined


def _row_of_piece(lowering: Evaluator, relation: Relation, read: Expr) -> tuple[Names, bool] | None:
    """One of several definitions gives the cell if it has the loops that are in force, and the same subscripts."""
    loops = {loop.name: loop for loop in lowering.scope.frame.loops}
    if set(relation.indices) != loops.keys():
        return None
    row = Names({name: scalar(node("index", tag=name)) for name in loops}, None, relation.is_expanded)
    positions = [lowering.index(subscript, row) for subscript in relation.target.subscripts if subscript]
    if any(position.shape or position.at() is not at for position, at in zip(positions, read.args, strict=True)):
        return None
    for outer in relation.within:
        assert isinstance(outer, Loop) and isinstance(outer.over, Range)
        if lowering.limits(outer.over, row) != loops[outer.index][1:]:
            return None
    return row, True


def inline(lowering: Evaluator, symbol: Symbol, read: Expr) -> Expr | None:
    if not is_fixed(*read.args):
        return None
    if symbol.inline and len(symbol.inline.target.subscripts) == len(read.args):
        found = _row_of_whole(lowering, symbol, symbol.inline, read)
        return _stand_in(lowering, symbol, symbol.inline, read, *found) if found else None
    for relation in symbol.pieces:
        if found := _row_of_piece(lowering, relation, read):
            return _stand_in(lowering, symbol, relation, read, *found)
    return None


def _stand_in(
    lowering: Evaluator, symbol: Symbol, relation: Relation, read: Expr, row: Names, is_sure: bool
) -> Expr | None:
    assert isinstance(relation.statement, Logical)
    value = lowering.logical(relation.statement, row)
    result = lowering.scope.one_number(value, relation.statement.value.span)
    if not symbol.is_random and result.op != "num":
        return None
    if not is_sure:
        lowering.scope.frame.inlined.append(read)
    if result.args and result.op != "read":
        named = result.args[0] if relation.statement.link and result.args[0].args else result
        lowering.names.setdefault(
            named, f"{relation.statement.link}_{symbol.name}" if named is not result else symbol.name
        )
    return result
