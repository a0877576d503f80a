"""Arithmetic beside a colon. WinBUGS reads `a + 1:3` as `(a + 1):3`, and JAGS and R read it as `a + (1:3)`.

Where the dialect takes R's reading, both are compiled, since bind falls back on the other if the data do not fit.
"""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

from bugs2c.errors import Span, mistake
from bugs2c.language.dialects import Dialect
from bugs2c.syntax.tree import SUBSCRIPT, Call, Expression, Loop, Node, Number, Program, Range, Variable

EITHER = "either reading"  # a call of (kind, R's reading, the other), by a name that no model can spell
KINDS = ("B2C_LIMIT_RANGE", "B2C_OFFSET_RANGE")
_LEVELS = (("+", "-"), ("*", "/"), ("%*%", "%%", "%/%"))  # loosest first
_Place = Literal["loop", "subscript", "value"]
_Chain = tuple[list[Expression], list[str]]  # operands, and the operators between them


class LooseRange(NamedTuple):
    span: Span
    kind: str
    tight: str  # the text, with brackets for each reading
    loose: str


def _is_arithmetic(e: Expression) -> bool:
    return isinstance(e, Call) and any(e.name in level for level in _LEVELS)


def _has_subscripts(node: Node) -> bool:
    return isinstance(node, Variable) or (isinstance(node, Call) and node.name == SUBSCRIPT)


def _chain(e: Expression, is_bracketed: bool) -> _Chain:
    """Brackets leave no node in the tree, but they lie outside their content's span and inside its parent's."""
    if is_bracketed or not (isinstance(e, Call) and _is_arithmetic(e)):
        return [e], []
    first, second = e.arguments
    left, right = _chain(first, first.span.start > e.span.start), _chain(second, second.span.end < e.span.end)
    return left[0] + right[0], [*left[1], e.name, *right[1]]


def _tree(operands: list[Expression], operators: list[str], span: Span) -> Expression:
    for level in _LEVELS:
        if found := [k for k, operator in enumerate(operators) if operator in level]:
            k = found[-1]
            sides = _tree(operands[: k + 1], operators[:k], span), _tree(operands[k + 1 :], operators[k + 1 :], span)
            return Call(operators[k], sides, span=span)
    return operands[0]


def _text(operands: list[Expression], operators: list[str]) -> list[str]:
    words = [f"({e.span.text})" if _is_arithmetic(e) else e.span.text for e in operands]
    return [word for pair in zip(words, [*operators, ""], strict=True) for word in pair if word]


def _only_shifts(before: list[str], after: list[str]) -> bool:
    return before[-1:] in ([], ["+"]) and after[:1] in ([], ["+"], ["-"])


class _Reader:
    def __init__(self, dialect: Dialect, is_shared: bool = False) -> None:
        self.dialect, self.is_shared = dialect, is_shared  # a definition must mean the same in every model
        self.found: list[LooseRange] = []

    def node(self, item: Any, place: _Place = "value") -> Any:
        if isinstance(item, tuple):
            return tuple(self.node(each, place) for each in item)
        if not isinstance(item, Node):
            return item
        inner: _Place = "loop" if isinstance(item, Loop) else "subscript" if _has_subscripts(item) else "value"
        made = replace(item, **{name: self.node(part, inner) for name, part in vars(item).items()})
        return self._range(made, place) if isinstance(made, Range) else made

    def _range(self, e: Range, place: _Place) -> Expression:
        (lows, before), (highs, after) = (
            _chain(e.low, e.low.span.start > e.span.start),
            _chain(e.high, e.high.span.end < e.span.end),
        )
        colon = self.dialect.colon_in_loops if place == "loop" else self.dialect.colon_elsewhere
        if colon == "loose" or not (before or after):
            return e
        left, right = _text(lows, before), _text(highs, after)
        tight = " ".join([*left[:-1], f"({left[-1]}:{right[0]})", *right[1:]])
        loose = ":".join(f"({' '.join(side)})" if len(side) > 1 else side[0] for side in (left, right))
        is_offset = bool(before) and place != "loop"
        if self.is_shared:
            raise mistake(
                "in a definition, arithmetic beside : needs brackets", e.span, help=f"write {loose} or {tight}"
            )
        if colon == "unsure" and (is_offset or place == "value"):
            raise mistake(
                "this range has two meanings, and nothing here says which program the model was written for",
                e.span,
                help=f"write {tight} for JAGS's meaning, or {loose} for WinBUGS's; or name the dialect with --dialect",
            )
        if colon == "unsure":
            return e
        self.found.append(LooseRange(e.span, KINDS[is_offset], tight, loose))

        def with_middle(middle: Expression) -> Expression:
            return _tree([*lows[:-1], middle, *highs[1:]], before + after, e.span)

        def either(as_in_r: Expression, other: Expression) -> Call:
            return Call(EITHER, (Number(is_offset, span=e.span), as_in_r, other), span=e.span)

        if _only_shifts(before, after):  # it stays a range, which the left side of a vector's distribution must be
            return Range(either(with_middle(lows[-1]), e.low), either(with_middle(highs[0]), e.high), span=e.span)
        return either(with_middle(Range(lows[-1], highs[0], span=e.span)), e)


def read_colons(program: Program, dialect: Dialect) -> tuple[Program, list[LooseRange]]:
    """The program with both readings of each range that has two, and those ranges."""
    reader = _Reader(dialect)
    data_block, statements = reader.node((program.data_block, program.statements))
    definitions = _Reader(Dialect(None, "unsure", "unsure"), is_shared=True).node(program.definitions)
    return replace(program, data_block=data_block, statements=statements, definitions=definitions), reader.found
