"""Lower a program to flat statements."""

from collections.abc import Mapping
from dataclasses import replace

from bugs2c.algebra.expr import ONE, ZERO, Array, Expr, reads
from bugs2c.errors import mistake
from bugs2c.language.registry import Registry
from bugs2c.model.arrays import Slice
from bugs2c.model.binding import mark_bound
from bugs2c.model.censoring import censorable_names
from bugs2c.model.colons import read_colons
from bugs2c.model.definitions import with_definitions
from bugs2c.model.expressions import Lowering
from bugs2c.model.factors import Limits, as_trick, bounded_draw, factor
from bugs2c.model.lookup import find_distribution
from bugs2c.model.names import Names
from bugs2c.model.ranks import infer_ranks
from bugs2c.model.relations import Relation, parent_names, relations
from bugs2c.model.scope import Scope
from bugs2c.model.spellings import in_core_language
from bugs2c.model.statements import Assignment, Factor, Model, Statement, all_parts
from bugs2c.model.symbols import resolve
from bugs2c.model.systems import unsupported, with_slots
from bugs2c.model.targets import assign, enter_loops, is_open, left_picks, left_side
from bugs2c.model.tricks import form_of
from bugs2c.model.values import Value, scalar
from bugs2c.syntax.tree import Expression, Logical, Program, Stochastic


def _enter_loops(lowering: Lowering, relation: Relation) -> Names:
    lowering.scope.begin(relation.statement.span, relation.part_of)
    return enter_loops(lowering, relation.within, Names(is_private=relation.is_expanded))


def _assign(lowering: Lowering, relation: Relation, names: Names, array: Array, value: Value) -> None:
    is_field = relation.is_expanded and not lowering.scope.variables[array.name].is_hidden
    assign(lowering, relation.statement, names, array, value, is_data=relation.is_data, is_field=is_field)


def _stochastic(
    lowering: Lowering, relation: Relation, statement: Stochastic, names: Names, array: Array
) -> Factor | None:
    """Lower it, and return its factor if that is of one number."""
    scope, used, bounds = lowering.scope, statement.distribution, statement.bounds
    distribution = find_distribution(used, lowering.registry)
    dist = lowering.bound_distribution(distribution, used.arguments, names, used.span)
    scalars = [param.name for param in distribution.params if not param.rank]
    if distribution.rank and not distribution.size:
        shape: tuple[Expr, ...] = ()
    elif distribution.rank:
        shape = (dist.formula(distribution.size).at(),) * distribution.rank
    else:
        is_array = distribution.adds_arguments and used.name != "sum"
        shape = dist.arguments[scalars[0]].shape if is_array else ()
    picks = left_picks(lowering, statement.target, names, array, distribution.rank or len(shape))
    if distribution.rank and not any(map(is_open, picks)):  # one cell is a vector of length 1
        example = f"{array.name}[{', '.join(['1:K'] * distribution.rank)}]"
        cause = f"{distribution.name} needs several cells on its left, such as {example}"
        scope.same_size(shape[0] if shape else ONE, ONE, statement.target.span, cause)
        if len(picks) < distribution.rank:
            raise mistake(cause, statement.target.span)
        last = [pick for pick in picks[-distribution.rank :] if isinstance(pick, Value)]
        picks[-distribution.rank :] = [Slice(scope.settle(pick.at()), ONE) for pick in last]
    x = left_side(scope, statement.target, picks, array, shape)
    if x.rank < distribution.rank:
        raise mistake(f"{distribution.name} needs {distribution.rank} ranges on its left", statement.target.span)
    where = [scope.open_loop("", ONE, size) for size in shape] if not distribution.rank else []
    if x.rank > distribution.rank + len(where):
        if any(size.op == "num" and size is not ONE for size in x.shape):
            raise mistake(
                f"{distribution.name} is for one number at a time", statement.target.span, help="write a loop"
            )
        where = [scope.same_size(size, ONE, statement.target.span) for size in x.shape]

    def one_number(name: str, span_of: int) -> Value:
        value = dist.arguments[name]
        if distribution.adds_arguments:
            return scalar(scope.settle(value.at(*where) if shape else scope.reduce("sum", value)))
        return scalar(scope.settle(scope.one_number(value, used.arguments[span_of].span)))

    def sized(value: Value) -> Value:
        """A short array is unrolled, so each parameter takes the best known of the sizes that must agree."""
        if x.rank <= len(where) or distribution.definition or distribution.is_field:
            return value
        return replace(value, shape=tuple(scope.same_size(n, x.shape[0], used.span) for n in value.shape))

    arguments = {
        param.name: sized(value) if param.rank else one_number(param.name, k)
        for k, (param, value) in enumerate(zip(distribution.params, dist.arguments.values(), strict=True))
    }
    condition = scalar(scope.settle(lowering.number(statement.requires, names))) if statement.requires else None
    dist = replace(dist, arguments={"has_data": scalar(scope.has_data(array))} | arguments, condition=condition)
    ends = (bounds.low, bounds.high) if bounds else (None, None)

    def limit(end: Expression) -> Value:
        """A vector has one bound for all its cells, or one for each."""
        if distribution.rank != 1:
            return scalar(scope.settle(lowering.number(end, names)))
        value = lowering.value(end, names)
        return scalar(scope.settle(value.at(*scope.axes(scope.common_shape([x, value], end.span))[: value.rank])))

    low, high = (limit(end) if end else None for end in ends)
    limits: Limits = (low, high)
    if relation.is_data:
        if not (drawn := bounded_draw(dist, limits)):
            raise mistake(f"a data block cannot draw from {distribution.name}", used.span)
        _assign(lowering, relation, names, array, drawn)
    elif distribution.rank:
        scope.statements.append(factor(scope, dist, x.at(*scope.axes(x.shape)), x, bounds, limits))
    else:
        made = factor(scope, dist, x.at(*where), scalar(x.at(*where)), bounds, limits)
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
    program, registry = with_definitions(program, registry)
    program, registry = in_core_language(program, registry)
    flat = relations(program, registry)
    symbols = resolve(flat, program.declarations)
    mark_bound(flat, symbols)
    infer_ranks(flat, symbols, ranks, registry)
    scope = Scope(flat[0].statement.span)
    scope.parents = parent_names(flat)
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
        if symbol.is_bound and isinstance(statement, Logical):
            continue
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
    for each in statements:
        if with_slots([each.target, *all_parts(each)]):
            raise unsupported(each.span)
    if not statements:
        raise mistake("the model has equations, but nothing solves them", flat[0].statement.span)
    return Model(program.source, loose_ranges, scope.variables, statements, lowering.names)
