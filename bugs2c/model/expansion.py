"""The distributions that stand for other statements."""

import math
from collections.abc import Mapping
from dataclasses import replace

from bugs2c.errors import mistake
from bugs2c.language.entries import FIXED, Distribution
from bugs2c.language.registry import Registry
from bugs2c.model.lookup import by_arity, counted, find_distribution
from bugs2c.syntax import parse_statements, walk
from bugs2c.syntax.tree import (
    BLANK,
    SUBSCRIPT,
    Call,
    Conditional,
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


def _is_open(subscript: Expression | None) -> bool:
    return subscript is None or isinstance(subscript, Range)


class _Expansion:
    """Rewrites a table's statements in terms of one use of the distribution."""

    def __init__(self, use: Stochastic, given: dict[str, Expression], loops: list[Loop], serial: int) -> None:
        self.span, self.suffix = use.span, f"#{use.target.name}{serial}"
        self.row = tuple(map(self._from_one, loops))
        self.given: dict[str, Expression] = {"x": use.target, **given}
        self.given |= {name: Number(getattr(math, name), span=self.span) for name in ("pi", "nan")}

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
        if isinstance(whole, Variable) and sum(map(_is_open, whole.subscripts)) == len(inner):
            rest = iter(inner)
            merged = (self._within(s, next(rest)) if _is_open(s) else s for s in whole.subscripts)
            return replace(whole, subscripts=tuple(merged))
        if isinstance(whole, Variable) and whole is self.given["x"]:
            raise mistake(
                f"{whole.span.text} must have {counted(len(inner), 'range')} for this distribution", whole.span
            )
        return self._call(SUBSCRIPT, whole, *(subscript or self._call(BLANK) for subscript in inner))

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


def _arguments(distribution: Distribution, call: Call) -> dict[str, Expression]:
    return {param.name: argument for param, argument in zip(distribution.params, call.arguments, strict=True)}


def _renamed(e: Expression, indices: Mapping[str, Expression]) -> Expression:
    if isinstance(e, Variable):
        return indices.get(e.name) or replace(e, subscripts=tuple(s and _renamed(s, indices) for s in e.subscripts))
    if isinstance(e, Range):
        return replace(e, low=_renamed(e.low, indices), high=_renamed(e.high, indices))
    return replace(e, arguments=tuple(_renamed(a, indices) for a in e.arguments)) if isinstance(e, Call) else e


def _prediction(call: Call, program: Program, registry: Registry) -> tuple[Distribution, dict[str, Expression]]:
    """The entry that suits the field, and the field's own arguments at the subscripts that the call gives it."""
    field, entries = call.arguments[-1], {entry.predicts: entry for entry in registry.distributions[call.name]}
    after_tilde = [s for s in walk(*program.statements) if isinstance(s, Stochastic) and s.distribution.name in entries]
    found = [dist for dist in after_tilde if isinstance(field, Variable) and dist.target.name == field.name]
    if len(found) != 1 or not isinstance(field, Variable):
        raise mistake(f"this must be a node that one statement gives {' or '.join(entries)}", field.span)
    pairs = zip(found[0].target.subscripts, field.subscripts, strict=False)
    indices = {own.name: given for own, given in pairs if isinstance(own, Variable) and given}
    own = _arguments(find_distribution(found[0].distribution, registry), found[0].distribution)
    return entries[found[0].distribution.name], {f"field.{name}": _renamed(e, indices) for name, e in own.items()}


def meaning(call: Call, program: Program, registry: Registry) -> Distribution:
    """The entry that a call means. car.proper has two orders: the likely one has data for its map's arguments."""
    entries = by_arity(call, registry.distributions[call.name])
    defined = {s.target.name for s in walk(*program.statements) if isinstance(s, Logical | Stochastic)}

    def is_likely(entry: Distribution) -> bool:
        fixed = [e for param, e in zip(entry.params, call.arguments, strict=True) if param.domain is FIXED]
        return not any(isinstance(e, Variable) and e.name in defined for e in fixed)

    likely = list(filter(is_likely, entries))
    is_settled = len(likely) == 1 and registry.dialect.name != "multibugs"
    return likely[0] if is_settled else find_distribution(call, registry)


def has_expansion(call: Call, registry: Registry) -> bool:
    return any(entry.expansion for entry in registry.distributions.get(call.name, []))


def expand(
    use: Stochastic, entry: Distribution, loops: list[Loop], serial: int, program: Program, registry: Registry
) -> tuple[Statement, ...]:
    """The statements that stand for one that is inside these loops."""
    call = use.distribution
    if use.bounds:
        raise mistake(f"{call.name} cannot be bounded", use.bounds.span)
    entry, of_field = _prediction(call, program, registry) if entry.predicts else (entry, {})
    expansion = _Expansion(use, _arguments(entry, call) | of_field, loops, serial)
    return tuple(map(expansion.statement, parse_statements(entry.expansion)))
