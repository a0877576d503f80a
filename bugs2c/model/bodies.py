"""The body of a definition, lowered at each call, so that it costs what the same formulas would in the model.

A node with no subscripts stands for its expression. One with subscripts becomes a hidden array, with a row for each
pass through the loops round the call. Only the nodes that the result needs are lowered.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce

from bugs2c.algebra.expr import Expr, num
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.language.entries import Function
from bugs2c.model.definitions import Within, defined_name, flattened
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.factors import bounded_draw
from bugs2c.model.lookup import counted, find_distribution
from bugs2c.model.names import Names
from bugs2c.model.shapes import conformed, dropped
from bugs2c.model.targets import assign, enter_loops
from bugs2c.model.values import Value, as_array, scalar
from bugs2c.syntax import parse_expression, parse_statements, transformed, walk
from bugs2c.syntax.tree import Definition, Expression, Logical, Loop, Range, Statement, Stochastic, Variable

_NUMBERS = {"pi": math.pi, "inf": math.inf, "Inf": math.inf, "nan": math.nan, "has_data": 1}
CONSTANTS = {name: scalar(num(value)) for name, value in _NUMBERS.items()}


class _Body(Mapping[str, Value]):
    """The names of one call, each lowered when it is first asked for."""

    def __init__(
        self, lowering: Evaluator, body: tuple[Statement, ...], given: dict[str, Value], use: Span | None
    ) -> None:
        self.lowering, self.given, self.done = lowering, given, dict[str, Value | None]()
        self.relations: dict[str, list[tuple[Logical | Stochastic, Within]]] = defaultdict(list)
        for statement, within in flattened(body):
            self.relations[defined_name(statement)].append((statement, within))
        self.names = Names(self, use, is_private=use is not None)
        self.loops = lowering.scope.frame.loops
        self.probability: Value | None = None  # the argument of `quantile`

    def __iter__(self) -> Iterator[str]:
        return iter({*self.given, *self.relations, *CONSTANTS})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in self.given or name in self.relations or name in CONSTANTS

    def __getitem__(self, name: str) -> Value:
        if name not in self.relations:
            return self.given.get(name) or CONSTANTS[name]
        (statement, within), *others = self.relations[name]
        if name not in self.done:
            self.done[name] = None
            if statement.target.subscripts:
                self._array(name, len(statement.target.subscripts))
            elif within or others:
                raise mistake(
                    f"{name} is defined more than once, or in a loop or `if`",
                    statement.span,
                    help="give it subscripts, or use ifelse",
                )
            else:
                self.done[name] = self._expression(statement)
        if value := self.done[name]:
            return value
        raise mistake(f"{name} is defined in terms of itself", statement.span)

    def _expression(self, statement: Logical | Stochastic) -> Value:
        lowering = self.lowering
        if isinstance(statement, Logical) and statement.link == "quantile":
            given = self.given | {statement.target.name: self.probability or CONSTANTS["nan"]}
            return lowering.value(statement.value, self.names.within(given))
        if isinstance(statement, Logical):
            return lowering.logical(statement, self.names)
        used, bounds = statement.distribution, statement.bounds
        dist = lowering.bound_distribution(
            find_distribution(used, lowering.registry), used.arguments, self.names, used.span
        )
        low, high = (
            lowering.value(end, self.names) if end else None
            for end in ((bounds.low, bounds.high) if bounds else (None, None))
        )
        if not (drawn := bounded_draw(dist, (low, high))) or drawn.rank or drawn.routine:
            raise mistake(f"a definition cannot draw from {dist.distribution.name}", used.span)
        return drawn

    def _is_random(self) -> bool:
        scope = self.lowering.scope
        return any(value.at(*scope.axes(value.shape)).is_random for value in self.given.values())

    def _size(self, name: str, dimension: int) -> Expr | None:
        """In this call, which may be less than in others. None unless the subscripts simply follow the loops."""
        ends = [
            self._furthest(subscript, within, self.names)
            for statement, within in self.relations[name]
            for subscript in statement.target.subscripts[dimension : dimension + 1]
        ]
        return None if None in ends else reduce(partial(call, "max"), filter(None, ends))

    def _furthest(self, subscript: Expression | None, within: Within, names: Names) -> Expr | None:
        if subscript is None or any(isinstance(e, Variable) and e.subscripts for e in walk(subscript)):
            return None
        if not within:
            end = self.lowering.index(subscript.high if isinstance(subscript, Range) else subscript, names)
            return None if end.rank else end.at()
        if not isinstance(loop := within[0], Loop) or not isinstance(loop.over, Range):
            return None
        low, high = self.lowering.limits(loop.over, names)
        first, last = (
            self._furthest(subscript, within[1:], names.within({loop.index: scalar(k)})) for k in (low, high)
        )
        return first and last and call("select", call("le", low, high), call("max", first, last), 0)

    def _array(self, name: str, rank: int) -> None:
        lowering, scope = self.lowering, self.lowering.scope
        with scope.inner_frame():
            scope.frame.loops = self.loops
            row = scope.row()
            array = scope.new_array(name, len(row) + rank, self._is_random())
            span = self.relations[name][0][0].span
            shape = tuple(self._size(name, d) or scope.extent(array.name, len(row) + d) for d in range(rank))
            self.done[name] = Value(shape, lambda *where: scope.read(array, (*row, *where), span))
            for statement, within in self.relations[name]:
                assert isinstance(statement, Logical)
                if len(statement.target.subscripts) != rank:
                    raise mistake(f"{name} has {counted(rank, 'subscript')} elsewhere", statement.target.span)
                with scope.inner_frame():
                    names = enter_loops(lowering, within, self.names, suffix=array.name.removeprefix(name))
                    assign(lowering, statement, names, array, lowering.logical(statement, names), row)


@contextmanager
def _entered(lowering: Evaluator, definition: Definition) -> Iterator[None]:
    name = definition.header.name
    if name in lowering.open_definitions:
        raise mistake(f"{name} calls itself", definition.header.span, help="write a recursion as a loop over an array")
    lowering.open_definitions.append(name)
    yield
    lowering.open_definitions.pop()


def _cell_by_cell(
    lowering: Evaluator,
    ranks: Mapping[str, int],
    given: dict[str, Value],
    once: Callable[[dict[str, Value]], Value],
    span: Span,
) -> Value:
    """Arrays that are given for single numbers must not reach the body, where max(x, 0) would mean something else."""
    scope, single = lowering.scope, [name for name in given if not ranks[name]]
    values = dict(zip(single, conformed(scope, [given[name] for name in single], span), strict=True))
    if not (shape := scope.common_shape([*values.values()], span)):
        return once(given | values)

    def at(*where: Expr) -> Expr:
        cells = {name: scalar(value.at(*where[: value.rank])) for name, value in values.items()}
        return scope.one_number(once(given | cells), span)

    return scope.stored_if_moving(Value(shape, at))


def _with_rank(lowering: Evaluator, value: Value, rank: int, span: Span) -> Value:
    if not rank:
        return scalar(lowering.scope.one_number(value, span))
    if 0 < value.rank < rank:
        raise mistake(f"this must have {counted(rank, 'dimension')}", span)
    return dropped(lowering.scope, value, rank, span) if value.rank else as_array(value, rank)


def function_value(lowering: Evaluator, function: Function, given: dict[str, Value], span: Span) -> Value:
    def once(arguments: dict[str, Value]) -> Value:
        if not (definition := function.definition):
            steps = transformed(parse_statements(function.steps), lambda node: replace(node, span=span))
            return lowering.value(parse_expression(function.formula), _Body(lowering, steps, arguments, span).names)
        with _entered(lowering, definition):
            result = _Body(lowering, definition.body, arguments, None)[function.formula]
        return _with_rank(lowering, result, len(definition.result.subscripts), definition.result.span)

    return _cell_by_cell(lowering, {param.name: param.rank for param in function.params}, given, once, span)


def distribution_node(
    lowering: Evaluator, definition: Definition, name: str, arguments: dict[str, Value], names: dict[str, Value]
) -> Value:
    """One node of a distribution's body, such as cdf, at the x or u of a table's formula."""
    header, own = definition.header, definition.result
    ranks = {e.name: len(e.subscripts) for e in (*header.arguments, own) if isinstance(e, Variable)} | {"#u": 0}
    given = {key: value for key, value in arguments.items() if key in ranks}
    given |= (
        {"#u": names["u"]}
        if name == "quantile"
        else {own.name: names["x"]}
        if name in ("logdensity", "cdf", "survival")
        else {}
    )

    def once(values: dict[str, Value]) -> Value:
        body = _Body(lowering, definition.body, values, None)
        body.probability = values.get("#u")
        with _entered(lowering, definition):
            return _with_rank(lowering, body[name], 0, header.span)

    return _cell_by_cell(lowering, ranks, given, once, header.span)
