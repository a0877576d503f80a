"""The bound names of `D(y[k], t) <- e` and `F(x) <- e`, and the logical nodes that depend on them.

Those nodes have no value of their own. Inside an equation each of their cells stands for its definition.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bugs2c.algebra.expr import NAN, ONE, ZERO, Expr, num
from bugs2c.algebra.simplify import all_of, call
from bugs2c.errors import Span, mistake
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.names import Names
from bugs2c.model.relations import Relation
from bugs2c.model.symbols import Symbol
from bugs2c.model.systems import unsupported
from bugs2c.model.values import Value, is_fixed, scalar
from bugs2c.syntax.tree import Call, Expression, Logical, Loop, Range, Variable

UNBOUNDED = num(1e9)  # the size of a dimension that no cell is stored for


def _free_names(e: Expression | None) -> Iterator[str]:
    """Those that a solver does not bind. `piecewise` counts as one, since it changes with the time."""
    if isinstance(e, Variable):
        yield e.name
        for subscript in e.subscripts:
            yield from _free_names(subscript)
    elif isinstance(e, Call) and e.name == "piecewise":
        yield "piecewise#"
    elif isinstance(e, Call) and e.name not in ("D", "F"):
        for argument in e.arguments[e.name == "ode.block" :]:
            yield from _free_names(argument)


def mark_bound(relations: Sequence[Relation], symbols: dict[str, Symbol]) -> None:
    logical = [(each.statement, each.indices) for each in relations if isinstance(each.statement, Logical)]
    fresh = {s.target.name for s, _ in logical if s.link in ("D", "F")} | {s.time.name for s, _ in logical if s.time}
    for name in fresh:
        for other in symbols[name].definitions:
            if not isinstance(other.statement, Logical) or other.statement.link not in ("D", "F"):
                raise mistake(f"{name} is the variable of an equation, so it cannot be defined", other.target.span)
    uses = [(s.target.name, set(_free_names(s.value)) - set(indices)) for s, indices in logical] if fresh else []
    bound, fresh = set[str](), fresh | {"piecewise#"}
    while fresh:
        bound |= fresh
        fresh = {name for name, free in uses if free & fresh} - bound
    for name in bound & symbols.keys():
        symbols[name].is_bound = True


@dataclass
class Binding:
    """What the bound names mean while one system is lowered."""

    lowering: Evaluator
    variables: dict[str, Value]
    block: Expr | None = None  # the number of the block, in ode.block
    gaps_are_zero: str = ""  # the name whose missing cells are 0
    _open: set[tuple[str, tuple[Expr, ...]]] = field(default_factory=set)

    @property
    def names(self) -> Names:
        return Names(bound=self.value, block=self.block)

    def value(self, use: Variable) -> Value | None:
        symbol = self.lowering.symbols[use.name]
        if use.name in self.variables:
            return self.variables[use.name]
        if not (symbol.is_bound or (use.name == self.gaps_are_zero and symbol.is_logical)):
            return None
        if not symbol.is_logical or any(
            getattr(each.statement, "link", "") in ("D", "F") for each in symbol.definitions
        ):
            raise mistake(f"{use.name} belongs to another equation, or also has a distribution", use.span)
        if not symbol.rank:
            return self._guarded(symbol, (), use.span, lambda: self._whole(symbol.definitions[0]))
        return Value(
            (UNBOUNDED,) * symbol.rank,
            lambda *at: self._guarded(symbol, at, use.span, lambda: scalar(self.cell(symbol, at, use.span))).at(),
        )

    def _whole(self, relation: Relation) -> Value:
        assert isinstance(relation.statement, Logical)
        return self.lowering.logical(relation.statement, self.names)

    def _guarded(self, symbol: Symbol, where: tuple[Expr, ...], span: Span, lower: Callable[[], Value]) -> Value:
        if (symbol.name, where) in self._open or len(self._open) > 50:
            raise mistake(f"{symbol.name} is defined in terms of itself", span)
        self._open.add((symbol.name, where))
        value = lower()
        self._open.remove((symbol.name, where))
        return value

    def cell(self, symbol: Symbol, where: tuple[Expr, ...], span: Span) -> Expr:
        """The definition that gives this cell, chosen at bind where the subscripts come from the data."""
        if not is_fixed(*where):
            raise unsupported(span)
        result = ZERO if symbol.name == self.gaps_are_zero else NAN
        is_only = len(symbol.definitions) == 1 and result is NAN
        for relation in symbol.definitions:
            statement = relation.statement
            assert isinstance(statement, Logical)
            test, names, inner = self._matched(relation, where, is_only)
            if test is not ZERO:
                value = self.lowering.logical(
                    replace(statement, link=None) if statement.link == "F" else statement, names
                )
                cell = value.at(*inner) if value.rank == len(inner) else self.lowering.scope.one_number(value, span)
                result = call("select", test, cell, result)
        if result is NAN:
            raise mistake(f"this cell of {symbol.name} is never defined", span)
        return result

    def _matched(self, relation: Relation, where: tuple[Expr, ...], is_only: bool) -> tuple[Expr, Names, list[Expr]]:
        """Whether the relation defines the cell, its loop indices if so, and the cell's place within its ranges."""
        lowering, indices, tests, inner = self.lowering, dict[str, Value](), list[Expr](), list[Expr]()
        names, pending = self.names.within(indices), dict(enumerate(relation.target.subscripts))
        in_force = {loop.name: (loop.low, loop.high) for loop in lowering.scope.frame.loops}
        for loop in relation.within:
            plain = [
                d for d, s in pending.items() if isinstance(loop, Loop) and s == Variable(loop.index, span=loop.span)
            ]
            if not (plain and isinstance(loop, Loop) and isinstance(loop.over, Range)):
                cause = "a node that depends on an equation's variable must have each loop's index as a plain subscript"
                raise mistake(cause, relation.target.span)
            at, (low, high) = where[plain[0]], lowering.limits(loop.over, names)
            del pending[plain[0]]
            if not is_only and not (at.op == "index" and in_force[at.tag] == (low, high)):
                tests += [call("ge", at, low), call("le", at, high)]
                at = at if at.op == low.op == "num" and at.tag >= low.tag else call("min", call("max", at, low), high)
            indices[loop.index] = scalar(at)
        for d, subscript in pending.items():
            if isinstance(subscript, Range):
                low, high = lowering.limits(subscript, names)
                tests += [call("ge", where[d], low), call("le", where[d], high)]
                inner.append(call("min", call("max", where[d], low), high) - (low - 1))
            elif subscript is None:
                inner.append(where[d])
            elif (own := lowering.number(subscript, names)) is not where[d]:
                tests.append(call("eq", own, where[d]))
        return ZERO if ZERO in tests else all_of(test for test in tests if test is not ONE), names, inner
