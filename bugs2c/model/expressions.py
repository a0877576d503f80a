"""Syntax to values: names, subscripts, calls, and the inlining of logical nodes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from bugs2c.algebra.expr import ONE, Array, Expr, node, num, reads, total, walk
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.language.distributions import DISTRIBUTIONS
from bugs2c.language.entries import Distribution, Param
from bugs2c.language.functions import FORMULA_FUNCTIONS, FUNCTIONS, LINKS, OF_ONE_NUMBER, OPERATORS, ROUTINES
from bugs2c.model.arrays import ARRAY_FUNCTIONS, Slice, sequence, subscript
from bugs2c.model.laws import Law
from bugs2c.model.lookup import by_arity, counted, find_distribution, signature, unknown_name
from bugs2c.model.relations import Relation
from bugs2c.model.scope import Scope
from bugs2c.model.statements import Variable as ModelVariable
from bugs2c.model.symbols import Symbol, parts, refuse_as_index
from bugs2c.model.values import Value, is_fixed, scalar
from bugs2c.syntax import parse_expression
from bugs2c.syntax.tree import Call, Dialect, Expression, Logical, Loop, Number, Range, Stochastic, Variable

LONGEST_RANGE, DEEPEST_REDRAW = 400_000_000, 20
_CONSTANTS = {"pi": scalar(num(math.pi)), "inf": scalar(num(math.inf)), "nan": scalar(num(math.nan))}
_DISTRIBUTION_PREFIXES = ("logdensity.", "cdf.", "pdf.", "dev.", "d", "p", "q")
_OF_A_NODE = {"cumulative": "cdf.", "density": "pdf.", "deviance": "dev."}
_REPLICATES = ("replicate.post", "replicate.postM", "post.p.value", "p.valueM", "replicate.prior", "prior.p.value")
_parse = cache(parse_expression)


@dataclass(frozen=True)
class Names:
    """The loop indices, or a formula's parameters, that hide the model's variables."""

    values: Mapping[str, Value] = field(default_factory=dict)
    use: Span | None = None  # inside a formula: the user's call, which takes the blame
    is_private: bool = False  # the tables' own functions can be called
    redraws: dict[Expr, Expr] | None = None  # stochastic nodes stand for fresh draws from their priors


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
                    names.redraws[read] = self._redraw(symbol, where, span, names)
                return names.redraws[read]
            if inlined := self._inline(symbol, read):
                return inlined
            if symbol.link in LINKS and is_fixed(*where):
                return call(LINKS[symbol.link], self.scope.read(self.predictor(symbol), where, span))
            return read

        return Value(tuple(self.scope.extent(symbol.name, d) for d in range(symbol.rank or 0)), at)

    def _row_names(self, relation: Relation, where: tuple[Expr, ...], **settings: dict[Expr, Expr] | None) -> Names:
        """The loop indices at which a relation defines the cell at these positions."""
        pairs = zip(relation.target.subscripts, where, strict=False)
        values = {s.name: scalar(at) for s, at in pairs if isinstance(s, Variable) and s.name in relation.indices}
        return Names(values, None, relation.is_expanded, **settings)

    def logical(self, statement: Logical, names: Names, likely_rank: int = 0) -> Value:
        value = self.value(statement.value, names, likely_rank)
        if statement.link is None:
            return value
        if statement.link not in LINKS:
            raise mistake(f"{statement.link} is not a link", statement.span, note=f"the links are {', '.join(LINKS)}")
        return self.scope.elementwise(partial(call, LINKS[statement.link]), [value], statement.span)

    def _row_of_whole(self, symbol: Symbol, relation: Relation, read: Expr) -> tuple[Names, bool] | None:
        """The row of a variable's one definition that gives this cell, and whether that row surely exists."""
        loops = {loop.name: loop for loop in self.scope.frame.loops}
        is_one_to_one = read.indices >= loops.keys() and not reads(*read.args)
        if not (symbol.is_cheap or is_one_to_one):
            return None
        row, is_surely_defined = self._row_names(relation, read.args), True
        for outer in relation.within:
            assert isinstance(outer, Loop) and isinstance(outer.over, Range)
            low, high = self.limits(outer.over, row)
            own = loops.get(row.values[outer.index].at().tag)
            if low.op == "num" and low is not ONE and not (own and own.low is low):
                return None  # the cells before the loop's first may be data
            is_surely_defined &= own is not None and (own.low, own.high) == (low, high)
        return row, is_surely_defined

    def _row_of_piece(self, relation: Relation, read: Expr) -> tuple[Names, bool] | None:
        """One of several definitions gives the cell if it has the loops that are in force, and the same subscripts."""
        loops = {loop.name: loop for loop in self.scope.frame.loops}
        if set(relation.indices) != loops.keys():
            return None
        row = Names({name: scalar(node("index", tag=name)) for name in loops}, None, relation.is_expanded)
        positions = [self.index(subscript, row) for subscript in relation.target.subscripts if subscript]
        if any(position.shape or position.at() is not at for position, at in zip(positions, read.args, strict=True)):
            return None
        for outer in relation.within:
            assert isinstance(outer, Loop) and isinstance(outer.over, Range)
            if self.limits(outer.over, row) != loops[outer.index][1:]:
                return None
        return row, True

    def _inline(self, symbol: Symbol, read: Expr) -> Expr | None:
        for relation in ([symbol.inline] if symbol.inline else symbol.pieces) * is_fixed(*read.args):
            found = self._row_of_whole(symbol, relation, read) if symbol.inline else self._row_of_piece(relation, read)
            if found:
                return self._stand_in(symbol, relation, read, *found)
        return None

    def _stand_in(self, symbol: Symbol, relation: Relation, read: Expr, row: Names, is_sure: bool) -> Expr | None:
        assert isinstance(relation.statement, Logical)
        value = self.logical(relation.statement, row)
        result = self.scope.one_number(value, relation.statement.value.span)
        if not symbol.is_random and result.op != "num":
            return None
        if not is_sure:
            self.scope.frame.inlined.append(read)
        if result.args and result.op != "read":
            named = result.args[0] if relation.statement.link and result.args[0].args else result
            self.names.setdefault(
                named, f"{relation.statement.link}_{symbol.name}" if named is not result else symbol.name
            )
        return result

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
        if name in _OF_A_NODE or name in _REPLICATES:
            return self._of_a_node(e, names)
        if name in DISTRIBUTIONS and DISTRIBUTIONS[name][0].is_function:
            return _fresh_draw(self.law(find_distribution(e, self.dialect), e.arguments, names, span))
        for prefix in _DISTRIBUTION_PREFIXES:
            stem = name.removeprefix(prefix)
            stem = stem if "." in prefix and f"d{stem}" not in DISTRIBUTIONS else f"d{stem}"
            if name.startswith(prefix) and stem in DISTRIBUTIONS:
                distribution = find_distribution(e, "jags" if len(prefix) == 1 else self.dialect, stem, extra=1)
                x = self.value(e.arguments[0], names, distribution.rank)
                law = self.law(distribution, e.arguments[1:], names, span)
                return law.raw_log_density(x) if names.use and prefix == "logdensity." else _measure(law, prefix, x)
        public = [name for name, function in ARRAY_FUNCTIONS.items() if function.about]
        raise unknown_name("function", e, [*FUNCTIONS, *OF_ONE_NUMBER, *public])

    def _defining(self, symbol: Symbol, where: tuple[Expr, ...], span: Span) -> Relation:
        """The one relation that can define this cell, with subscripts that say at which loop indices."""

        def may_define(relation: Relation) -> bool:
            pairs = zip(relation.target.subscripts, where, strict=False)
            return all(not isinstance(s, Number) or at.op != "num" or at.tag == s.value for s, at in pairs)

        found = [relation for relation in symbol.definitions if may_define(relation)]
        found = [relation for relation in found if isinstance(relation.statement, Stochastic)] or found
        if len(found) != 1 or set(self._row_names(found[0], where).values) != set(found[0].indices):
            raise mistake(f"this needs {symbol.name} to be defined by one statement, with plain loop indices", span)
        return found[0]

    def _law_of(self, symbol: Symbol, where: tuple[Expr, ...], span: Span, redraws: dict[Expr, Expr] | None) -> Law:
        relation = self._defining(symbol, where, span)
        if not isinstance(relation.statement, Stochastic):
            raise mistake(f"{symbol.name} is not a stochastic node", span)
        if relation.statement.bounds and relation.statement.bounds.kind == "T":
            raise mistake(f"this is not available for {symbol.name}, which is truncated", span)
        used = relation.statement.distribution
        names = self._row_names(relation, where, redraws=redraws)
        return self.law(find_distribution(used, self.dialect), used.arguments, names, span)

    def _redraw(self, symbol: Symbol, where: tuple[Expr, ...], span: Span, names: Names) -> Expr:
        if not is_fixed(*where):
            raise mistake(f"{symbol.name} cannot be redrawn through a slice or a random index", span)
        if sum(read is drawn for read, drawn in (names.redraws or {}).items()) > DEEPEST_REDRAW:
            raise mistake(f"{symbol.name} cannot be redrawn through a recursion, or a chain this long", span)
        relation = self._defining(symbol, where, span)
        if isinstance(relation.statement, Logical):
            value = self.logical(relation.statement, self._row_names(relation, where, redraws=names.redraws))
        else:
            value = _fresh_draw(self._law_of(symbol, where, span, names.redraws))
        return self.scope.one_number(value, span)

    def _of_a_node(self, e: Call, names: Names) -> Value:
        """OpenBUGS's functions of a stochastic node's own distribution."""
        subject, needed = e.arguments[0] if e.arguments else None, 2 if e.name in _OF_A_NODE else 1
        if not isinstance(subject, Variable) or subject.name in names.values or len(e.arguments) != needed:
            raise mistake(f"{e.name} takes a stochastic node{' and a value' * (needed - 1)}", e.span)
        where = tuple(ONE if s is None or isinstance(s, Range) else self.number(s, names) for s in subject.subscripts)
        law = self._law_of(self.symbols[subject.name], where, subject.span, {} if "prior" in e.name else None)
        if e.name in _OF_A_NODE:
            return _measure(law, _OF_A_NODE[e.name], self.value(e.arguments[1], names))
        if e.name.startswith("replicate"):
            return _fresh_draw(law)
        return self.formula("fresh < given", {"fresh": _fresh_draw(law), "given": self.value(subject, names)}, e.span)


def _fresh_draw(law: Law) -> Value:
    if drawn := law.draw():
        return drawn
    raise mistake(f"there is no way to draw from {law.distribution.name}", law.span)


def _measure(law: Law, prefix: str, x: Value) -> Value:
    if prefix in ("p", "cdf.", "q"):
        return law.quantile(x) if prefix == "q" else law.cdf(x)
    text = {"logdensity.": "l", "dev.": "-2 * l"}.get(prefix, "exp(l)")
    return law.formula(text, l=law.log_density(x))


def _user_product(a: Expr, b: Expr) -> Expr:
    """0 * log(0) is 0, as those who write deviances by hand expect."""

    def has_log(e: Expr) -> bool:
        return any(part.op == "log" for part in walk([e], lambda e: e.args if e.op in ("add", "sub", "neg") else ()))

    return call("mul0", a, b) if has_log(b) else call("mul0", b, a) if has_log(a) else a * b
