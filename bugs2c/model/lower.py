"""Lower a program to flat statements."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from bugs2c.algebra.expr import ONE, Array, Expr
from bugs2c.algebra.primitives import REAL
from bugs2c.algebra.ranges import Interval, interval
from bugs2c.algebra.simplify import call, is_certain
from bugs2c.errors import mistake
from bugs2c.model.arrays import Slice
from bugs2c.model.censoring import censorable_names
from bugs2c.model.expressions import Lowering
from bugs2c.model.factors import Limits, as_trick, bounded_draw, factor
from bugs2c.model.lookup import counted, find_distribution
from bugs2c.model.names import Names
from bugs2c.model.relations import Relation, relations
from bugs2c.model.scope import Scope
from bugs2c.model.statements import Assignment, Factor, Model, Statement
from bugs2c.model.symbols import resolve
from bugs2c.model.values import Value, scalar, shifted
from bugs2c.syntax.tree import Conditional, Dialect, Expression, Logical, Program, Range, Stochastic, Variable


def _enter_loops(lowering: Lowering, relation: Relation) -> Names:
    scope, indices = lowering.scope, dict[str, Value]()
    names = Names(indices, is_private=relation.is_expanded)
    scope.begin(relation.statement.span)
    for outer in relation.within:
        if isinstance(outer, Conditional):
            scope.open_loop("", ONE, call("ge", scope.settle(lowering.number(outer.condition, names)), 1))
        elif isinstance(outer.over, Range):
            indices[outer.index] = scalar(scope.open_loop(outer.index, *lowering.limits(outer.over, names)))
        else:
            over = lowering.value(outer.over, names, likely_rank=1)
            if over.rank > 1:
                raise mistake("a loop runs over a range or a vector", outer.over.span)
            indices[outer.index] = scalar(over.at(*(scope.open_loop("", ONE, size) for size in over.shape)))
    return names


def _left_side(lowering: Lowering, target: Variable, names: Names, array: Array, shape: tuple[Expr, ...]) -> Value:
    """The cells that a relation defines. A blank subscript takes its size from the right side, which has this shape."""
    scope = lowering.scope
    subscripts = target.subscripts or (None,) * scope.variables[array.name].rank
    picks = [lowering.pick(s, names) for s in subscripts]
    if not target.subscripts and not shape:
        picks = [scalar(ONE) for _ in picks]
    open_dimensions = [d for d, pick in enumerate(picks) if not isinstance(pick, Value) or pick.shape]
    if shape and open_dimensions and len(shape) != len(open_dimensions):
        raise mistake(
            f"{target.span.text} has {counted(len(open_dimensions), 'dimension')}, but the right side has {len(shape)}",
            target.span,
        )
    sizes = []
    for k, d in enumerate(open_dimensions):
        pick, whole = picks[d], scope.extent(array.name, d)
        size = whole if pick is None else pick.size if isinstance(pick, Slice) else pick.shape[0]
        sizes.append(scope.same_size(size, shape[k], target.span) if shape else size)

    def at(*where: Expr) -> Expr:
        rest = iter(where)
        positions = [
            scope.settle(pick.at(*(next(rest) for _ in pick.shape)))
            if isinstance(pick, Value)
            else shifted(next(rest), pick.low - 1 if pick else ONE - 1)
            for pick in picks
        ]
        if any(at.lanes and at.op != "window" for at in positions):
            cause = "the cells of one distribution must lie in a range, such as 1:K"
            raise mistake(cause, target.span, help="define a vector of its own, and copy from that with <-")
        return scope.read(array, tuple(positions), target.span)

    return Value(tuple(sizes), at)


def _assign(lowering: Lowering, relation: Relation, names: Names, array: Array, value: Value) -> None:
    scope = lowering.scope
    left = _left_side(lowering, relation.target, names, array, value.shape)
    subscripts = relation.target.subscripts
    is_slice = not subscripts or sum(s is None or isinstance(s, Range) for s in subscripts) == left.rank
    if value.routine and is_slice and left.rank == value.rank and (value.shape or value.routine.tag.is_noisy):
        target, result = left.at(*scope.lanes(left.shape)), value.routine
    else:
        where = [scope.open_loop("", ONE, size) for size in left.shape]
        cell = value.at(*where) if value.rank == len(where) else scope.one_number(value, relation.statement.span)
        target, result = left.at(*where), scope.settle(cell, is_whole=True)
    is_field = relation.is_expanded and "#" not in array.name
    scope.statements.append(
        Assignment(**scope.common(target), value=result, is_data=relation.is_data, is_field=is_field)
    )


def _stochastic(lowering: Lowering, relation: Relation, statement: Stochastic, names: Names, array: Array) -> None:
    scope, used, bounds = lowering.scope, statement.distribution, statement.bounds
    distribution = find_distribution(used, lowering.dialect)
    law = lowering.law(distribution, used.arguments, names, used.span)
    scalars = [param.name for param in distribution.params if not param.rank]
    if distribution.rank:
        shape = (law.formula(distribution.size).at(),) * distribution.rank
    else:
        is_array = distribution.adds_arguments and used.name != "sum"
        shape = law.arguments[scalars[0]].shape if is_array else ()
    x = _left_side(lowering, statement.target, names, array, shape)
    if x.rank < distribution.rank:
        example = f"{array.name}[{', '.join(['1:K'] * distribution.rank)}]"
        raise mistake(f"{used.name} needs several cells on its left, such as {example}", statement.target.span)
    where = [scope.open_loop("", ONE, size) for size in shape] if not distribution.rank else []
    if x.rank > distribution.rank + len(where):
        if any(size.op == "num" and size is not ONE for size in x.shape):
            raise mistake(f"{used.name} is for one number at a time", statement.target.span, help="write a loop")
        where = [scope.same_size(size, ONE, statement.target.span) for size in x.shape]

    def one_number(name: str, span_of: int) -> Value:
        value = law.arguments[name]
        if distribution.adds_arguments:
            return scalar(scope.settle(value.at(*where) if shape else scope.reduce("sum", value)))
        return scalar(scope.settle(scope.one_number(value, used.arguments[span_of].span)))

    def sized(value: Value) -> Value:
        """A short array is unrolled, so each parameter takes the best known of the sizes that must agree."""
        if x.rank <= len(where):
            return value
        return replace(value, shape=tuple(scope.same_size(n, x.shape[0], used.span) for n in value.shape))

    arguments = {
        param.name: sized(value) if param.rank else one_number(param.name, k)
        for k, (param, value) in enumerate(zip(distribution.params, law.arguments.values(), strict=True))
    }
    law = replace(law, arguments=arguments)
    ends = (bounds.low, bounds.high) if bounds else (None, None)

    def limit(end: Expression) -> Value:
        """A vector has one bound for all its cells, or one for each."""
        if distribution.rank != 1:
            return scalar(scope.settle(lowering.number(end, names)))
        value = lowering.value(end, names, likely_rank=1)
        return scalar(scope.settle(value.at(*scope.lanes(scope.common_shape([x, value], end.span))[: value.rank])))

    low, high = (limit(end) if end else None for end in ends)
    limits: Limits = (low, high)
    if relation.is_data:
        if not (drawn := bounded_draw(law, limits)):
            raise mistake(f"a data block cannot draw from {used.name}", used.span)
        _assign(lowering, relation, names, array, drawn)
    elif distribution.rank:
        scope.statements.append(factor(scope, law, x.at(*scope.lanes(x.shape)), x, bounds, limits))
    else:
        scope.statements.append(factor(scope, law, x.at(*where), scalar(x.at(*where)), bounds, limits))


def _known_ranges(statements: list[Statement]) -> Callable[[Expr], Interval]:
    ranges: dict[str, Interval] = {}
    for statement in statements:
        if isinstance(statement, Factor):
            low, high = interval(statement.low)[0], interval(statement.high)[1]
        elif isinstance(statement, Assignment):
            low, high = interval(statement.value)
        else:
            continue
        earlier = ranges.get(statement.name, (low, high))
        ranges[statement.name] = min(low, earlier[0]), max(high, earlier[1])
    return lambda e: ranges.get(e.tag.name, REAL) if e.op == "read" else REAL


def _with_tricks(statements: list[Statement]) -> tuple[Statement, ...]:
    """Follow each statement that could be a zeros or ones trick by the form that bind then uses instead."""
    known, result = _known_ranges(statements), []
    for statement in statements:
        result.append(statement)
        if not isinstance(statement, Factor) or statement.distribution.trick is None or statement.is_truncated:
            continue
        if any(guard.is_random and not is_certain(guard, known) for guard in statement.legal):
            result.append(as_trick(statement))
    return tuple(result)


def lower(program: Program, dialect: Dialect | None, ranks: Mapping[str, int]) -> Model:
    flat = relations(program, dialect)
    symbols = resolve(flat, program.declarations)
    scope = Scope(flat[0].statement.span)
    scope.censorable = censorable_names(flat)
    lowering = Lowering(scope, symbols, dialect, ranks)
    for declaration in program.declarations:
        if declaration.name in symbols and declaration.subscripts and all(declaration.subscripts):
            scope.begin(declaration.span)
            sizes = tuple(scope.settle(lowering.number(size, Names())) for size in declaration.subscripts if size)
            target = scope.read(lowering.array(symbols[declaration.name]), sizes, declaration.span)
            scope.statements.append(Statement(**scope.common(target)))
            scope.declared |= {(declaration.name, d): size for d, size in enumerate(sizes) if size.op == "num"}
    for relation in flat:
        statement, symbol = relation.statement, symbols[relation.target.name]
        array = lowering.array(symbol)
        names = _enter_loops(lowering, relation)
        if isinstance(statement, Stochastic):
            _stochastic(lowering, relation, statement, names, array)
        else:
            is_array = any(s is None or isinstance(s, Range) for s in statement.target.subscripts)
            _assign(lowering, relation, names, array, lowering.logical(statement, names, likely_rank=int(is_array)))
    for symbol in lowering.predictors:  # lowering one predictor may add another
        for relation in symbol.definitions:
            assert isinstance(relation.statement, Logical)
            names = _enter_loops(lowering, relation)
            _assign(
                lowering, relation, names, lowering.predictor(symbol), lowering.value(relation.statement.value, names)
            )
    return Model(program.source, dialect, scope.variables, _with_tricks(scope.statements), lowering.names)
