"""Syntax to values: names, subscripts and calls."""

import math
from collections.abc import Mapping
from functools import cache, partial

from bugs2c.algebra.expr import NAN, ONE, Array, Expr, num, total, walk
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.language.distributions import DISTRIBUTIONS
from bugs2c.language.entries import Distribution, Param
from bugs2c.language.functions import FORMULA_FUNCTIONS, FUNCTIONS, LINKS, OF_ONE_NUMBER, OPERATORS, ROUTINES
from bugs2c.model.arrays import ARRAY_FUNCTIONS, Slice, sequence, subscript
from bugs2c.model.inlining import inline
from bugs2c.model.laws import Law
from bugs2c.model.lookup import by_arity, counted, find_distribution, signature, unknown_name
from bugs2c.model.measures import NODE_FUNCTIONS, fresh_draw, measure, of_a_node, redraw
from bugs2c.model.names import Names
from bugs2c.model.scope import Scope
from bugs2c.model.statements import Variable as ModelVariable
from bugs2c.model.symbols import Symbol, parts, refuse_as_index
from bugs2c.model.values import Value, is_fixed, scalar
from bugs2c.syntax import parse_expression
from bugs2c.syntax.tree import Call, Dialect, Expression, Logical, Number, Range, Stochastic, Variable

LONGEST_RANGE = 400_000_000
LARGEST_LOGGAM = 1e12
_CONSTANTS = {"pi": scalar(num(math.pi)), "inf": scalar(num(math.inf)), "nan": scalar(num(math.nan))}
_DISTRIBUTION_PREFIXES = ("logdensity.", "cdf.", "pdf.", "dev.", "d", "p", "q")
_parse = cache(parse_expression)


class Lowering:
    def __init__(self, scope: Scope, symbols: dict[str, Symbol], dialect: Dialect | None, ranks: Mapping[str, int]):
        self.scope, self.symbols, self.dialect, self.data_ranks = scope, symbols, dialect, ranks
        self.names: dict[Expr, str] = {}
        self.predictors: list[Symbol] = []  # linked variables that are read through their stored linear predictor
        self._being_ranked: set[str] = set()

    def formula(self, text: str, values: dict[str, Value], use: Span) -> Value:
        return self.value(_parse(text), Names(_CONSTANTS | values, use, is_private=True))

    def number(self, e: Expression, names: Names) -> Expr:
        return self.scope.one_number(self.value(e, names), names.use or e.span)

    def index(self, e: Expression, names: Names) -> Value:
        """A subscript or a limit. WinBUGS rounds a quotient down; JAGS takes only whole numbers."""
        value = self.value(e, names)
        if self.dialect == "jags" or not any(isinstance(part, Call) and part.name == "/" for part in parts(e)):
            return value
        return self.scope.elementwise(lambda x: call("floor", x + 1e-9), [value], names.use or e.span)

    def limits(self, e: Range, names: Names) -> tuple[Expr, Expr]:
        low, high = (self.scope.one_number(self.index(end, names), names.use or end.span) for end in (e.low, e.high))
        return self.scope.settle(low), self.scope.settle(high)

    def slice(self, e: Range, names: Names) -> Slice:
        low, high = self.limits(e, names)
        size = high - (low - 1)
        if size.op == "num" and size.tag > LONGEST_RANGE:
            raise mistake(f"this range has more than {LONGEST_RANGE} numbers, which is the limit", names.use or e.span)
        return Slice(low, size)

    def value(self, e: Expression, names: Names, likely_rank: int = 0) -> Value:
        """likely_rank settles the rank of a name that the text and the data leave open."""
        if isinstance(e, Number):
            return scalar(num(e.value))
        if isinstance(e, Range):
            return sequence(self.slice(e, names))
        if isinstance(e, Call):
            return self._call(e, names, likely_rank)
        span = names.use or e.span
        whole = names.values.get(e.name) or self._variable(self.symbols[e.name], span, likely_rank, names)
        if not e.subscripts:
            return whole if whole.shape else scalar(whole.at())
        return subscript(self.scope, whole, [self.pick(s, names) for s in e.subscripts], span)

    def pick(self, e: Expression | None, names: Names) -> Value | Slice | None:
        if isinstance(e, Variable) and e.name not in names.values:
            refuse_as_index(self.symbols[e.name], e)
        return None if e is None else self.slice(e, names) if isinstance(e, Range) else self.index(e, names)

    def array(self, symbol: Symbol, likely_rank: int = 0) -> Array:
        if symbol.rank is None:
            symbol.rank = self._rank(symbol, likely_rank)
            is_flat = symbol.rank == 1 and not symbol.definitions
            self.scope.variables[symbol.name] = ModelVariable(symbol.name, symbol.rank, symbol.is_random, is_flat)
        self.scope.variables.setdefault(symbol.name, ModelVariable(symbol.name, symbol.rank, symbol.is_random))
        return Array(symbol.name, symbol.is_random)

    def predictor(self, symbol: Symbol) -> Array:
        name = f"{symbol.name}#{symbol.link}"
        if symbol not in self.predictors:
            self.predictors.append(symbol)
            self.scope.variables[name] = ModelVariable(name, symbol.rank or 0, True)
        return Array(name, True)

    def _rank(self, symbol: Symbol, likely: int) -> int:
        """Of a name that never has subscripts."""
        if not symbol.definitions or symbol.name in self._being_ranked:
            return self.data_ranks.get(symbol.name, likely)
        relation = symbol.definitions[0]
        if isinstance(relation.statement, Stochastic):
            return find_distribution(relation.statement.distribution, self.dialect).rank
        if relation.within:
            return 0
        self._being_ranked.add(symbol.name)
        with self.scope.aside():
            return self.value(relation.statement.value, Names(is_private=relation.is_expanded)).rank

    def _variable(self, symbol: Symbol, span: Span, likely_rank: int, names: Names) -> Value:
        array = self.array(symbol, likely_rank)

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

        return Value(tuple(self.scope.extent(symbol.name, d) for d in range(symbol.rank or 0)), at)

    def logical(self, statement: Logical, names: Names, likely_rank: int = 0) -> Value:
        value = self.value(statement.value, names, likely_rank)
        if statement.link is None:
            return value
        if statement.link not in LINKS:
            raise mistake(f"{statement.link} is not a link", statement.span, note=f"the links are {', '.join(LINKS)}")
        return self.scope.elementwise(partial(call, LINKS[statement.link]), [value], statement.span)

    def _argument(self, e: Expression, param: Param, owner: str, names: Names) -> Value:
        value = self.value(e, names, param.rank)
        if param.rank and not value.rank:
            return Value((ONE,) * param.rank, lambda *where: value.at())
        if param.rank == 2 and value.rank != 2:
            raise mistake(f"{param.name} must be a matrix", names.use or e.span, note=f"the form is {owner}")
        return value

    def law(self, distribution: Distribution, arguments: tuple[Expression, ...], names: Names, span: Span) -> Law:
        if distribution.adds_arguments:
            terms = [self.value(argument, names) for argument in arguments]
            values = [self.scope.elementwise(lambda *cells: total(cells), terms, span)]
        else:
            pairs = zip(arguments, distribution.params, strict=True)
            values = [self._argument(e, param, signature(distribution), names) for e, param in pairs]
        for param, value in zip(distribution.params, values, strict=True):
            if param.rank == 1 and value.rank > 1:
                raise mistake(f"{param.name} must be a vector", span, note=f"the form is {signature(distribution)}")
        by_name = {param.name: value for param, value in zip(distribution.params, values, strict=True)}
        return Law(distribution, by_name, span, self.formula)

    def _call(self, e: Call, names: Names, likely_rank: int) -> Value:
        span, name = names.use or e.span, e.name
        functions = FORMULA_FUNCTIONS if names.is_private or name == "!" else FUNCTIONS

        def arguments(ranks: tuple[int, ...] | None, rank: int = 0) -> list[Value]:
            if len(e.arguments) != len(ranks) if ranks else not e.arguments:
                needed = counted(len(ranks), "argument") if ranks else "1 or more arguments"
                raise mistake(f"{name} takes {needed}, not {len(e.arguments)}", span)
            return [self.value(a, names, ranks[k] if ranks else rank) for k, a in enumerate(e.arguments)]

        if name in OPERATORS:
            operation = _user_product if name == "*" and not names.use else partial(call, OPERATORS[name])
            return self.scope.elementwise(operation, arguments(None), span)
        if name == "loggam":
            return self.scope.elementwise(_checked_loggam, arguments((likely_rank,)), span)
        if name == "logfact" and names.use:  # of a count in a table's formula, which may be as large as it likes
            return self.scope.elementwise(lambda x: call("loggam", x + 1), arguments((likely_rank,)), span)
        if name in OF_ONE_NUMBER:
            return self.scope.elementwise(partial(call, OF_ONE_NUMBER[name]), arguments((likely_rank,)), span)
        if names.use and name in ("max", "min") and len(e.arguments) == 2:  # a formula may be given arrays for numbers
            return self.scope.elementwise(partial(call, name), arguments(None), span)
        if name in ARRAY_FUNCTIONS and (ARRAY_FUNCTIONS[name].about or names.is_private):
            is_of_one_array = int(len(e.arguments) == 1 and name != "c")
            return ARRAY_FUNCTIONS[name].lower(
                self.scope, span, *arguments(ARRAY_FUNCTIONS[name].ranks, is_of_one_array)
            )
        if name in functions:
            function = by_arity(e, functions[name])[0]
            pairs = zip(e.arguments, function.params, strict=True)
            given = {param.name: self._argument(a, param, signature(function), names) for a, param in pairs}
            return self.formula(function.formula, given, span)
        if names.is_private and name in ROUTINES:
            values = [
                value if rank else scalar(self.scope.one_number(value, span))
                for value, rank in zip(arguments(None), ROUTINES[name].ranks, strict=True)
            ]
            return self.scope.routine(ROUTINES[name], values, span)
        if names.is_private and name in PRIMITIVES:
            operation = partial(self.scope.draw if name.startswith("draw_") else call, name)
            return self.scope.elementwise(operation, [self.value(a, names) for a in e.arguments], span)
        if name in NODE_FUNCTIONS:
            return of_a_node(self, e, names)
        if name in DISTRIBUTIONS and DISTRIBUTIONS[name][0].is_function:
            return fresh_draw(self.law(find_distribution(e, self.dialect), e.arguments, names, span))
        for prefix in _DISTRIBUTION_PREFIXES:
            stem = name.removeprefix(prefix)
            stem = stem if "." in prefix and f"d{stem}" not in DISTRIBUTIONS else f"d{stem}"
            if name.startswith(prefix) and stem in DISTRIBUTIONS:
                distribution = find_distribution(e, "jags" if len(prefix) == 1 else self.dialect, stem, extra=1)
                x = self.value(e.arguments[0], names, distribution.rank)
                law = self.law(distribution, e.arguments[1:], names, span)
                return law.raw_log_density(x) if names.use and prefix == "logdensity." else measure(law, prefix, x)
        public = [name for name, function in ARRAY_FUNCTIONS.items() if function.about]
        raise unknown_name("function", e, [*FUNCTIONS, *OF_ONE_NUMBER, *public])


def _checked_loggam(x: Expr) -> Expr:
    """At a huge argument the terms of a log density cancel to rounding noise, whose peaks would trap a chain."""
    return call("loggam", call("select", call("lt", x, LARGEST_LOGGAM), x, NAN) if x.is_random else x)


def _user_product(a: Expr, b: Expr) -> Expr:
    """0 * log(0) is 0, as those who write deviances by hand expect."""

    def has_log(e: Expr) -> bool:
        return any(part.op == "log" for part in walk([e], lambda e: e.args if e.op in ("add", "sub", "neg") else ()))

    return call("mul0", a, b) if has_log(b) else call("mul0", b, a) if has_log(a) else a * b
