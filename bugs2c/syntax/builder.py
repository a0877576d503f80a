"""Lark's parse tree to the syntax tree."""

import math
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from bugs2c.errors import Source, Span, mistake
from bugs2c.syntax import tree
from bugs2c.syntax.diagnosis import LINKS, not_a_link
from bugs2c.syntax.inference import Marks

_JAGS_OPERATORS = {"OR", "AND", "NOT", "COMPARE", "MATRIX_TIMES", "POWER"}
_R_OPERATORS = {"&": "&&", "|": "||", "%%": "%%", "%/%": "%/%"}
_Bounded = tuple[tree.Call, tree.Bounds | None]
_Body = tuple[tree.Statement, ...]


class Builder:
    """One method per rule of the grammar, called with the rule's span and its children, already built."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.marks = Marks()
        self.dialects = self.marks.dialects

    def build(self, root: Tree[Token]) -> Any:
        built: dict[int, Any] = {}
        for rule in root.iter_subtrees():  # Children first, with no recursion.
            children = [built.pop(id(child)) if isinstance(child, Tree) else child for child in rule.children]
            start, end = (0, 0) if rule.meta.empty else (rule.meta.start_pos, rule.meta.end_pos)
            built[id(rule)] = getattr(self, rule.data)(Span(self.source, start, end), *children)
        return built[id(root)]

    def program(self, _: Span, *parts: Any) -> tree.Program:
        *preamble, statements = parts
        sections: dict[str, Any] = {}
        for part in preamble:
            section, items = ("definitions", (part,)) if isinstance(part, tree.Definition) else part
            if section == "heading":
                continue
            sections[section] = sections.get(section, ()) + items
            # Classic BUGS declares after `model name;`, and JAGS before `model`.
            if section == "data_block" or (section == "declarations" and not self._has_heading_before(items[0])):
                self.dialects.add("jags")
            elif section != "definitions":
                self.dialects.add("classic")
        return self.marks.applied_to(tree.Program(self.source, statements, **sections))

    def _has_heading_before(self, node: tree.Node) -> bool:
        return self.marks.heading is not None and self.marks.heading < node.span.start

    def heading(self, span: Span, *words: Token | None) -> tuple[str, tuple[()]]:
        self.marks.heading = min(span.start, span.start if self.marks.heading is None else self.marks.heading)
        return "heading", ()

    def nimble_code(self, _: Span, call: Token) -> tuple[str, tuple[()]]:
        self.marks.is_nimble = True
        return "heading", ()

    def definitions(self, _: Span, *definitions: tree.Definition) -> tuple[tree.Definition, ...]:
        return definitions

    def definition(self, span: Span, *parts: Any) -> tree.Definition:
        *words, result, _, header, body = parts
        kind: Any = " ".join(filter(None, words))
        return tree.Definition(kind, result, header, body, span=span)

    def constants(self, _: Span, *constants: tree.Logical) -> tuple[str, tuple[tree.Logical, ...]]:
        return "constants", constants

    def constant(self, span: Span, target: tree.Variable, _: Token, value: tree.Expression) -> tree.Logical:
        return tree.Logical(target, None, value, span=span)

    def declarations(self, _: Span, *variables: tree.Variable) -> tuple[str, tuple[tree.Variable, ...]]:
        return "declarations", variables

    def data_block(self, _: Span, keyword: Token, body: tuple[tree.Statement, ...]) -> tuple[str, object]:
        return "data_block", body

    def data_files(self, _: Span, keyword: Token, *files: tree.NamedFile) -> tuple[str, tuple[tree.NamedFile, ...]]:
        return "data_files", files

    def inits_files(self, _: Span, *files: tree.NamedFile) -> tuple[str, tuple[tree.NamedFile, ...]]:
        return "inits_files", files

    def file(self, span: Span, *words: Token) -> tree.NamedFile:
        return tree.NamedFile(words[-1][1:-1], tuple(map(str, words[:-1])), span=span)

    def block(self, _: Span, statements: tuple[tree.Statement, ...]) -> tuple[tree.Statement, ...]:
        return statements

    def statements(self, _: Span, *statements: tree.Statement | _Body) -> _Body:
        return tuple(one for each in statements for one in (each if isinstance(each, tuple) else (each,)))

    def unbraced(self, span: Span, statement: tree.Statement | _Body) -> _Body:
        self.marks.is_like_r = True
        return self.statements(span, statement)

    def logical(self, span: Span, target: tree.Variable, sign: Token, value: tree.Expression) -> tree.Logical:
        if sign.type == "EQUALS":
            self.dialects.add("jags")
        return tree.Logical(target, None, value, span=span)

    def _link(self, span: Span, name: Token, others: tuple[str, ...] = ()) -> str:
        if name not in (*LINKS, *others):
            raise not_a_link(Span(self.source, span.start, span.start + len(name)))
        return str(name)

    def linked(self, span: Span, link: Token, target: tree.Variable, time: Any, *rest: Any) -> tree.Logical:
        if (link == "D") != (time is not None):
            raise mistake("a derivative has the form `D(y[k], t) <- ...`, and a link takes one node", span)
        return replace(
            self.logical(span, target, *rest), link=self._link(span, link, ("F", "D", "quantile")), time=time
        )

    def stochastic(self, span: Span, target: tree.Variable, _: Token, right: _Bounded) -> tree.Stochastic:
        return tree.Stochastic(target, *right, span=span)

    def linked_stochastic(self, span: Span, link: Token, target: tree.Variable, _: Token, right: _Bounded) -> _Body:
        """`logit(p) ~ ...` gives the distribution to a new node, logit_p."""
        self.marks.is_like_r = True
        node = replace(target, name=f"{link}_{target.name}")
        return tree.Stochastic(node, *right, span=span), tree.Logical(target, self._link(span, link), node, span=span)

    def bounded(self, _: Span, distribution: tree.Call, bounds: tree.Bounds | None) -> _Bounded:
        return distribution, bounds

    def truncated(self, span: Span, _: Token, distribution: tree.Call, low: Any, high: Any = None) -> _Bounded:
        self.marks.has_nimble_syntax = True
        return distribution, tree.Bounds("T", low, high, span=span)

    def bounds(self, span: Span, kind: Any, low: tree.Expression | None, high: tree.Expression | None) -> tree.Bounds:
        if kind == "C":
            self.dialects.add("winbugs")
        return tree.Bounds(kind.value, low, high, span=span)

    def loop(self, span: Span, index: Token, over: tree.Expression, body: tuple[tree.Statement, ...]) -> tree.Loop:
        return tree.Loop(str(index), over, body, span=span)

    def conditional(self, span: Span, condition: tree.Expression, body: _Body, otherwise: _Body | None = None) -> _Body:
        self.dialects.add("multibugs")
        if otherwise is None:
            return (tree.Conditional(condition, body, span=span),)
        self.marks.is_like_r = True
        opposite = tree.Call("!", (condition,), span=condition.span)
        return tree.Conditional(condition, body, span=span), tree.Conditional(opposite, otherwise, span=span)

    def number(self, span: Span, digits: Token) -> tree.Number:
        if math.isinf(value := float(digits.removesuffix("L"))):
            raise mistake(f"{digits} is too large a number", span, note="the largest is about 1.8E308")
        return tree.Number(value, span=span)

    def variable(self, span: Span, name: Token, *subscripts: tree.Expression | None) -> tree.Variable:
        return tree.Variable(str(name), subscripts, span=span)

    def value(self, span: Span, name: Token, *subscripts: tree.Expression | None) -> tree.Expression:
        if name in ("TRUE", "FALSE") and not subscripts:
            self.marks.is_like_r = True
            return tree.Number(float(name == "TRUE"), span=span)
        return self.variable(span, name, *subscripts)

    def subscripted(self, span: Span, whole: tree.Expression, *subscripts: tree.Expression | None) -> tree.Call:
        self.marks.is_like_r = True
        blank = tree.Call(tree.BLANK, (), span=span)
        return tree.Call(tree.SUBSCRIPT, (whole, *(subscript or blank for subscript in subscripts)), span=span)

    def named(self, _: Span, name: Token, sign: Token, value: tree.Expression) -> tuple[str, tree.Expression]:
        self.marks.has_nimble_syntax = True
        return str(name), value

    def call(self, span: Span, name: Token, *arguments: tree.Expression | tuple[str, tree.Expression]) -> tree.Call:
        if name == "neg":  # In the tree that name is taken, by negation.
            raise mistake("there is no function called neg", span, help="write -x")
        pairs = [argument if isinstance(argument, tuple) else ("", argument) for argument in arguments]
        keywords = tuple(keyword for keyword, _ in pairs)
        return tree.Call(str(name), tuple(value for _, value in pairs), keywords if any(keywords) else (), span=span)

    def colon(self, span: Span, low: tree.Expression, high: tree.Expression) -> tree.Range:
        return tree.Range(low, high, span=span)

    def unary(self, span: Span, operator: Token, operand: tree.Expression) -> tree.Expression:
        if operator == "+":
            return operand
        return self._operation(span, operator, "neg" if operator == "-" else operator.value, operand)

    def binary(self, span: Span, left: tree.Expression, operator: Token, right: tree.Expression) -> tree.Call:
        return self._operation(span, operator, "^" if operator == "**" else operator.value, left, right)

    def _operation(self, span: Span, operator: Token, name: str, *operands: tree.Expression) -> tree.Call:
        if name in _R_OPERATORS:
            self.marks.is_like_r = True
        elif operator.type in _JAGS_OPERATORS:
            self.dialects.add("jags")
        return tree.Call(_R_OPERATORS.get(name, name), operands, span=span)
