"""Lower a program to flat statements."""

from collections.abc import Mapping
from dataclasses import replace

from bugs2c.algebra.expr import ONE, ZERO, Array, Expr, reads
from bugs2c.algebra.simplify import call
from bugs2c.errors import mistake
from bugs2c.language.registry import Registry
from bugs2c.model.arrays import Pick, Slice
from bugs2c.model.censoring import censorable_names
from bugs2c.model.colons import read_colons
from bugs2c.model.expressions import Lowering
from bugs2c.model.factors import Limits, as_trick, bounded_draw, factor
from bugs2c.model.lookup import counted, find_distribution
from bugs2c.model.names import Names
from bugs2c.model.ranks import infer_ranks
from bugs2c.model.relations import Relation, relations
from bugs2c.model.scope import Scope
from bugs2c.model.shapes import dropped, surplus_dimensions
from bugs2c.model.statements import Assignment, Factor, Model, Statement
from bugs2c.model.symbols import resolve
from bugs2c.model.tricks import form_of
from bugs2c.model.values import Value, scalar, shifted
from bugs2c.syntax.tree import Conditional, Expression, Logical, Program, Range, Stochastic, Variable


def _enter_loops(lowering: Lowering, relation: Relation) -> Names:
    scope, indices = lowering.scope, dict[str, Value]()
    names = Names(indices, is_private=relation.is_expanded)
    scope.begin(relation.statement.span, relation.part_of)
    for outer in relation.within:
        if isinstance(outer, Conditional):
            scope.open_loop("", ONE, call("ge", scope.settle(lowering.number(outer.condition, names)), 1))
        elif isinstance(outer.over, Range):
            indices[outer.index] = scalar(scope.open_loop(outer.index, *lowering.limits(outer.over, names)))
        else:
            over = lowering.value(outer.over, names)
            over = dropped(scope, over, 1, outer.over.span)
            indices[outer.index] = scalar(over.at(*(scope.open_loop("", ONE, size) for size in over.shape)))
    return names


def _is_open(pick: Pick) -> bool:
    return not isinstance(pick, Value) or pick.rank > 0


def _size(pick: Pick, whole: Expr) -> Expr:
    return whole if pick is None else pick.size if isinstance(pick, Slice) else pick.shape[0]


def _picks(lowering: Lowering, target: Variable, names: Names, array: Array, rank: int) -> list[Pick]:
    """The subscripts of a left side, without the ranges of one cell that a right side of this rank has no place for."""
    scope = lowering.scope
    if not target.subscripts:
        picks: list[Pick] = [None if rank else scalar(ONE)] * scope.variables[array.name].rank
    else:
        picks = [lowering.pick(s, names) for s in target.subscripts]
    picks = [dropped(scope, pick, 1, target.span) if isinstance(pick, Value) else pick for pick in picks]
    opened = [d for d, pick in enumerate(picks) if _is_open(pick)]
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


def _left_side(scope: Scope, target: Variable, picks: list[Pick], array: Array, shape: tuple[Expr, ...]) -> Value:
    """The cells that a relation defines. A blank subscript takes its size from the right side, which has this shape."""
    sizes = [_size(pick, scope.extent(array.name, d)) for d, pick in enumerate(picks) if _is_open(pick)]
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
        if any(at.lanes and at.op != "window" for at in positions):
            cause = "the cells of one distribution must lie in a range, such as 1:K"
            raise mistake(cause, target.span, help="define a vector of its own, and copy from that with <-")
        return scope.read(array, tuple(positions), target.span)

    return Value(tuple(sizes), at)


def _assign(lowering: Lowering, relation: Relation, names: Names, array: Array, value: Value) -> None:
    scope = lowering.scope
    picks = _picks(lowering, relation.target, names, array, value.rank)
    if rank := sum(map(_is_open, picks)):
        value = dropped(scope, value, rank, relation.statement.span)
    left = _left_side(scope, relation.target, picks, array, value.shape)
    is_slice = not any(isinstance(pick, Value) and pick.rank for pick in picks)
    if value.routine and is_slice and left.rank == value.rank and (value.shape or value.routine.tag.is_noisy):
        target, result = left.at(*scope.lanes(left.shape)), value.routine
    else:
        where = [scope.open_loop("", ONE, size) for size in left.shape]
        cell = value.at(*where) if value.rank == len(where) else scope.one_number(value, relation.statement.span)
        target, result = left.at(*where), scope.settle(cell, is_whole=True)
    is_field = relation.is_expanded and not scope.variables[array.name].is_hidden
    scope.statements.append(
        Assignment(**scope.common(target), value=result, is_data=relation.is_data, is_field=is_field)
    )


def _stochastic(
    lowering: Lowering, relation: Relation, statement: Stochastic, names: Names, array: Array
) -> Factor | None:
    """Lower it, and return its factor if that is of one number."""
    scope, used, bounds = lowering.scope, statement.distribution, statement.bounds
    distribution = find_distribution(used, lowering.registry)
    law = lowering.law(distribution, used.arguments, names, used.span)
    scalars = [param.name for param in distribution.params if not param.rank]
    if distribution.rank:
        shape = (law.formula(distribution.size).at(),) * distribution.rank
    else:
        is_array = distribution.adds_arguments and used.name != "sum"
        shape = law.arguments[scalars[0]].shape if is_array else ()
    picks = _picks(lowering, statement.target, names, array, len(shape))
    if distribution.rank and not any(map(_is_open, picks)):  # one cell is a vector of length 1
        example = f"{array.name}[{', '.join(['1:K'] * distribution.rank)}]"
        cause = f"{used.name} needs several cells on its left, such as {example}"
        scope.same_size(shape[0], ONE, statement.target.span, cause)
        if len(picks) < distribution.rank:
            raise mistake(cause, statement.target.span)
        last = [pick for pick in picks[-distribution.rank :] if isinstance(pick, Value)]
        picks[-distribution.rank :] = [Slice(scope.settle(pick.at()), ONE) for pick in last]
    x = _left_side(scope, statement.target, picks, array, shape)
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
    law = replace(law, arguments=arguments | {"has_data": scalar(scope.has_data(array))})
    ends = (bounds.low, bounds.high) if bounds else (None, None)

    def limit(end: Expression) -> Value:
        """A vector has one bound for all its cells, or one for each."""
        if distribution.rank != 1:
            return scalar(scope.settle(lowering.number(end, names)))
        value = lowering.value(end, names)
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
        made = factor(scope, law, x.at(*where), scalar(x.at(*where)), bounds, limits)
        scope.statements.append(made)
        return made
    return None


def _with_tricks(lowering: Lowering, parameters: dict[Statement, Expression]) -> tuple[Statement, ...]:
    """Follow each zeros or ones trick by the form that bind uses instead, if every row has the trick's value."""
    statements, result = lowering.scope.statements, []
    for statement in tuple(statements):
        result.append(statement)
        if statement not in parameters or not isinstance(statement, Factor) or statement.is_truncated:
            continue
        outcome = statement.distribution.trick
        values = [s.value for s in statements if isinstance(s, Assignment) and s.name == statement.name]
        is_fixed = bool(values) and all(value.op == "num" and value.tag == outcome for value in values)
        form = form_of(parameters[statement], outcome == 0, lowering.symbols, lowering.registry)
        if is_fixed or form.is_density:
            with lowering.scope.aside():
                constant = lowering.value(form.log_constant, Names()) if form.log_constant else scalar(ZERO)
            is_read = not constant.rank and set(reads(constant.at())) <= set(reads(statement.density))
            result.append(as_trick(statement, constant.at() if is_read else ZERO))
    return tuple(result)


def lower(program: Program, registry: Registry, ranks: Mapping[str, int]) -> Model:
    program, loose_ranges = read_colons(program, registry.dialect)
    flat = relations(program, registry)
    symbols = resolve(flat, program.declarations)
    infer_ranks(flat, symbols, ranks, registry)
    scope = Scope(flat[0].statement.span)
    scope.censorable = censorable_names(flat)
    lowering = Lowering(scope, symbols, registry)
    trick_parameters: dict[Statement, Expression] = {}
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
            made = _stochastic(lowering, relation, statement, names, array)
            if made and made.distribution.trick is not None:
                trick_parameters[made] = statement.distribution.arguments[0]
        else:
            _assign(lowering, relation, names, array, lowering.logical(statement, names))
    for symbol in lowering.predictors:  # lowering one predictor may add another
        for relation in symbol.definitions:
            assert isinstance(relation.statement, Logical)
            names = _enter_loops(lowering, relation)
            _assign(
                lowering, relation, names, lowering.predictor(symbol), lowering.value(relation.statement.value, names)
            )
    statements = _with_tricks(lowering, trick_parameters)
    return Model(program.source, loose_ranges, scope.variables, statements, lowering.names)
