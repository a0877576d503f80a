"""A program as a flat list of relations, with the distributions that stand for other statements expanded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from bugs2c.errors import Span, mistake
from bugs2c.language.entries import Distribution
from bugs2c.model.lookup import find_distribution
from bugs2c.syntax import parse_statements, walk
from bugs2c.syntax.tree import (
    Call,
    Conditional,
    Dialect,
    Expression,
    Logical,
    Loop,
    Number,
    Program,
    Range,
    Statement,
    Stochastic,
    Variable,
)


@dataclass(frozen=True, eq=False)
class Relation:
    statement: Logical | Stochastic
    within: tuple[Loop | Conditional, ...]
    is_data: bool
    is_expanded: bool = False

    @property
    def target(self) -> Variable:
        return self.statement.target

    @property
    def indices(self) -> list[str]:
        return [loop.index for loop in self.within if isinstance(loop, Loop)]


class _Expansion:
    """Rewrites a table's statements in terms of one use of the distribution."""

    def __init__(self, relation: Relation, distribution: Distribution, serial: int) -> None:
        assert isinstance(relation.statement, Stochastic)
        self.span: Span = relation.statement.span
        self.suffix = f"#{relation.target.name}{serial}"
        self.row = tuple(self._from_one(loop) for loop in relation.within if isinstance(loop, Loop))
        self.given: dict[str, Expression] = {"x": relation.target, "pi": Number(math.pi, span=self.span)}
        arguments = relation.statement.distribution.arguments
        self.given |= {param.name: argument for param, argument in zip(distribution.params, arguments, strict=True)}

    def _call(self, name: str, *arguments: Expression) -> Call:
        return Call(name, arguments, span=self.span)

    def _from_one(self, loop: Loop) -> Expression:
        index = Variable(loop.index, span=self.span)
        if not isinstance(loop.over, Range):
            return index
        return self._call("+", self._call("-", index, loop.over.low), Number(1, span=self.span))

    def _within(self, outer: Expression | None, inner: Expression | None) -> Expression | None:
        """The subscript `inner` of the slice `outer`, as a subscript of the whole."""
        if not isinstance(outer, Range) or inner is None:
            return inner if outer is None else outer
        if isinstance(inner, Range):
            low, high = self._within(outer, inner.low), self._within(outer, inner.high)
            assert low and high
            return Range(low, high, span=self.span)
        return self._call("+", self._call("-", outer.low, Number(1, span=self.span)), inner)

    def _subscripted(self, whole: Expression, inner: tuple[Expression | None, ...]) -> Expression:
        if isinstance(whole, Variable) and not whole.subscripts:
            return replace(whole, subscripts=inner)
        if isinstance(whole, Variable) and sum(s is None or isinstance(s, Range) for s in whole.subscripts) == len(
            inner
        ):
            rest = iter(inner)
            merged = (self._within(s, next(rest)) if s is None or isinstance(s, Range) else s for s in whole.subscripts)
            return replace(whole, subscripts=tuple(merged))
        if isinstance(whole, Variable) and whole is self.given["x"]:
            raise mistake(f"{whole.span.text} must have {len(inner)} range(s) for this distribution", whole.span)
        return self._call("element", whole, *(subscript for subscript in inner if subscript))

    def expression(self, e: Expression, indices: frozenset[str]) -> Expression:
        if isinstance(e, Call):
            return self._call(e.name, *(self.expression(argument, indices) for argument in e.arguments))
        if isinstance(e, Range):
            return Range(self.expression(e.low, indices), self.expression(e.high, indices), span=self.span)
        if isinstance(e, Number):
            return replace(e, span=self.span)
        subscripts = tuple(s and self.expression(s, indices) for s in e.subscripts)
        if e.name in self.given:
            return self._subscripted(self.given[e.name], subscripts) if subscripts else self.given[e.name]
        return Variable(e.name + self.suffix, () if e.name in indices else self.row + subscripts, span=self.span)

    def statement(self, s: Statement, indices: frozenset[str] = frozenset()) -> Statement:
        if isinstance(s, Loop):
            body = tuple(self.statement(inner, indices | {s.index}) for inner in s.body)
            return Loop(s.index + self.suffix, self.expression(s.over, indices), body, span=self.span)
        assert not isinstance(s, Conditional)
        target = self.expression(s.target, indices)
        assert isinstance(target, Variable)
        if isinstance(s, Logical):
            return Logical(target, s.link, self.expression(s.value, indices), span=self.span)
        distribution = self.expression(s.distribution, indices)
        assert isinstance(distribution, Call)
        return Stochastic(target, distribution, None, span=self.span)


def relations(program: Program, dialect: Dialect | None) -> list[Relation]:
    serials = count(1)

    def flatten(statements: tuple[Statement, ...], outer: Relation) -> Iterator[Relation]:
        for statement in statements:
            if isinstance(statement, Loop | Conditional):
                yield from flatten(statement.body, replace(outer, within=(*outer.within, statement)))
                continue
            relation = replace(outer, statement=statement)
            if isinstance(statement, Stochastic):
                distribution = find_distribution(statement.distribution, dialect)
                if distribution.expansion:
                    if statement.bounds:
                        raise mistake(f"{distribution.name} cannot be bounded", statement.bounds.span)
                    expansion = _Expansion(relation, distribution, next(serials))
                    body = tuple(map(expansion.statement, parse_statements(distribution.expansion)))
                    yield from flatten(body, replace(relation, is_expanded=True))
                    continue
            yield relation

    first = next((node for node in walk(*program.statements) if isinstance(node, Logical | Stochastic)), None)
    if first is None:
        raise mistake("the model has no statements", Span(program.source, 0, 1))
    return [
        *flatten(program.constants + program.data_block, Relation(first, (), is_data=True)),
        *flatten(program.statements, Relation(first, (), is_data=False)),
    ]
