"""Syntax to values: names, subscripts and calls."""

from dataclasses import replace
from functools import partial

from bugs2c.algebra.expr import ONE, Array, Expr, num, total, walk
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.language.entries import Distribution
from bugs2c.language.functions import LINKS
from bugs2c.language.registry import Registry
from bugs2c.model.arrays import Pick, Slice, sequence, subscript
from bugs2c.model.bodies import CONSTANTS, distribution_node
from bugs2c.model.bound_distribution import BoundDistribution
from bugs2c.model.calls import fitted, lower_call
from bugs2c.model.inlining import inline
from bugs2c.model.lookup import find_distribution
from bugs2c.model.measures import redraw
from bugs2c.model.names import Names
from bugs2c.model.scope import Scope
from bugs2c.model.shapes import conformed
from bugs2c.model.statements import Variable as ModelVariable
from bugs2c.model.symbols import Symbol, is_never_defined, parts
from bugs2c.model.systems import inverted
from bugs2c.model.values import Value, is_fixed, scalar
from bugs2c.syntax import parse_expression
from bugs2c.syntax.tree import Call, Expression, Logical, Number, Range, Stochastic, Variable

LONGEST_RANGE = 400_000_000


class Lowering:
    def __init__(self, scope: Scope, symbols: dict[str, Symbol], registry: Registry) -> None:
        self.scope, self.symbols, self.registry = scope, symbols, registry
        self.names: dict[Expr, str] = {}
        self.predictors: list[Symbol] = []  # linked variables that are read through their stored linear predictor
        self.open_definitions: list[str] = []  # those being lowered, one inside another
        self._being_ranked: set[str] = set()

    def formula(self, text: str, values: dict[str, Value], use: Span) -> Value:
        return self.value(parse_expression(text), Names(CONSTANTS | values, use, is_private=True))

    def number(self, e: Expression, names: Names) -> Expr:
        return self.scope.one_number(self.value(e, names), names.use or e.span)

    def index(self, e: Expression, names: Names) -> Value:
        """A subscript or a limit. WinBUGS rounds a quotient down; JAGS takes only whole numbers."""
        value = self.value(e, names)
        has_quotient = any(isinstance(part, Call) and part.name == "/" for part in parts(e))
        if not has_quotient or not self.registry.dialect.rounds_indices:
            return value
        return self.scope.elementwise(lambda x: call("floor", x + 1e-9), [value], names.use or e.span)

    def limits(self, e: Range, names: Names) -> tuple[Expr, Expr]:
        low, high = (self.scope.one_number(self.index(end, names), names.use or end.span) for end in (e.low, e.high))
        return self.scope.settle(low), self.scope.settle(high)

    def slice(self, e: Range, names: Names) -> Slice:
        low, high = self.limits(e, names)
        size = ONE if low is high else high - (low - 1)
        if size.op == "num" and size.tag > LONGEST_RANGE:
            raise mistake(f"this range has more than {LONGEST_RANGE} numbers, which is the limit", names.use or e.span)
        return Slice(low, size)

    def value(self, e: Expression, names: Names) -> Value:
        if isinstance(e, Number):
            return scalar(num(e.value))
        if isinstance(e, Range):
            return sequence(self.slice(e, names))
        if isinstance(e, Call):
            return lower_call(self, e, names)
        span = names.use or e.span
        whole = names.values.get(e.name) or self._bound(e, names) or self._variable(self.symbols[e.name], span, names)
        if not e.subscripts:
            return whole if whole.shape else scalar(whole.at())
        return subscript(self.scope, whole, [self.pick(s, names) for s in e.subscripts], span)

    def _bound(self, e: Variable, names: Names) -> Value | None:
        if self.symbols[e.name].is_bound and not names.bound:
            cause = f"{e.name} is, or depends on, the variable of an equation or an integrand, so it has no value here"
            raise mistake(cause, e.span)
        return names.bound(e) if names.bound else None

    def pick(self, e: Expression | None, names: Names) -> Pick:
        if e is None or isinstance(e, Range):
            return self.slice(e, names) if e else None
        index = self.index(e, names)
        uses = [part for part in parts(e) if isinstance(part, Variable)]
        if index.rank or not all(self._is_data(use, names) for use in uses):
            return index
        return replace(index, is_known=not any(e.op.startswith("draw_") for e in walk([index.at()])))

    def _is_data(self, use: Variable, names: Names) -> bool:
        if value := names.values.get(use.name):
            return not value.rank and not value.at().is_random and not value.at().axes
        symbol = self.symbols[use.name]
        return not symbol.is_bound and (not symbol.is_random or is_never_defined(symbol, use))

    def array(self, symbol: Symbol) -> Array:
        if symbol.rank is None:
            symbol.rank = self._rank(symbol)
        variable = ModelVariable(symbol.name, symbol.rank, symbol.is_random, symbol.is_flat, symbol.is_guessed)
        self.scope.variables[symbol.name] = variable
        return Array(symbol.name, symbol.is_random)

    def predictor(self, symbol: Symbol) -> Array:
        name = f"{symbol.name}#{symbol.link}"
        if symbol not in self.predictors:
            self.predictors.append(symbol)
            self.scope.variables[name] = ModelVariable(name, symbol.rank or 0, True)
        return Array(name, True)

    def _rank(self, symbol: Symbol) -> int:
        """Of a node that never has subscripts."""
        relation = symbol.definitions[0]
        statement, names = relation.statement, Names(is_private=relation.is_expanded)
        if isinstance(statement, Stochastic):
            distribution = find_distribution(statement.distribution, self.registry)
            if not distribution.adds_arguments or statement.distribution.name == "sum":
                return distribution.rank
        if relation.within or symbol.name in self._being_ranked:
            return 0
        self._being_ranked.add(symbol.name)
        with self.scope.aside():
            value = self.value(statement.value if isinstance(statement, Logical) else statement.distribution, names)
        symbol.may_be_one = value.may_be_one
        return value.rank

    def _variable(self, symbol: Symbol, span: Span, names: Names) -> Value:
        array = self.array(symbol)

        def at(*where: Expr) -> Expr:
            read = self.scope.read(array, where, span)
            if names.redraws is not None and symbol.is_random:
                if names.redraws.get(read) is read:
                    raise mistake(f"{symbol.name} cannot be redrawn, since it is its own ancestor", span)
                if read not in names.redraws:
                    names.redraws[read] = read
                    names.redraws[read] = redraw(self, symbol, where, span, names)
                return names.redraws[read]
            if inlined := inline(self, symbol, read):
                return inlined
            if symbol.link in LINKS and is_fixed(*where):
                return call(LINKS[symbol.link], self.scope.read(self.predictor(symbol), where, span))
            return read

        return Value(
            tuple(self.scope.extent(symbol.name, d) for d in range(symbol.rank or 0)), at, may_be_one=symbol.may_be_one
        )

    def logical(self, statement: Logical, names: Names) -> Value:
        value = self.value(statement.value, names)
        if statement.link is None:
            return value
        if statement.link not in LINKS:
            raise mistake(f"{statement.link} is not a link", statement.span, note=f"the links are {', '.join(LINKS)}")
        return self.scope.elementwise(partial(call, LINKS[statement.link]), [value], statement.span)

    def bound_distribution(
        self, distribution: Distribution, arguments: tuple[Expression, ...], names: Names, span: Span
    ) -> BoundDistribution:
        values = [self.value(argument, names) for argument in arguments]
        if distribution.adds_arguments:
            values = [self.scope.elementwise(lambda *cells: total(cells), conformed(self.scope, values, span), span)]
        given = zip(values, distribution.params, arguments, strict=False)
        by_name = {
            param.name: fitted(self, value, param, distribution, names.use or e.span) for value, param, e in given
        }
        own_node = partial(distribution_node, self, distribution.definition) if distribution.definition else None
        return BoundDistribution(distribution, by_name, span, self.formula, partial(inverted, self.scope), own_node)
