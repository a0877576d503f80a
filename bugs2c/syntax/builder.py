"""Lark's parse tree to the syntax tree."""

import math
from typing import Any

from lark import Token, Tree

from bugs2c.errors import Source, Span, mistake
from bugs2c.syntax import tree
from bugs2c.syntax.diagnosis import LINKS, not_a_link

_JAGS_OPERATORS = {"OR", "AND", "NOT", "COMPARE", "MATRIX_TIMES", "POWER"}


class Builder:
    """One method per rule of the grammar, called with the rule's span and its children, already built."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.dialects: set[tree.Dialect] = set()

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
        has_heading = False
        for section, items in preamble:
            if section == "heading":
                has_heading = True
                continue
            sections[section] = sections.get(section, ()) + items
            # Classic BUGS declares after `model name;`, and JAGS before `model`.
            if section == "data_block" or (section == "declarations" and not has_heading):
                self.dialects.add("jags")
            else:
                self.dialects.add("classic")
        if "multibugs" in self.dialects:
            self.dialects.discard("winbugs")
        if sections.keys() & {"constants", "data_files", "inits_files"}:
            self.dialects = {"classic"}
        dialect = self.dialects.pop() if len(self.dialects) == 1 else None
        return tree.Program(self.source, statements, dialect=dialect, **sections)

    def heading(self, _: Span, *words: Token | None) -> tuple[str, tuple[()]]:
        return "heading", ()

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

    def statements(self, _: Span, *statements: tree.Statement) -> tuple[tree.Statement, ...]:
        return statements

    def logical(
        self, span: Span, target: tree.Variable, sign: Token, value: tree.Expression, link: str | None = None
    ) -> tree.Logical:
        if sign.type == "EQUALS":
            self.dialects.add("jags")
        return tree.Logical(target, link, value, span=span)

    def linked(
        self, span: Span, link: Token, target: tree.Variable, sign: Token, value: tree.Expression
    ) -> tree.Logical:
        if link not in LINKS:
            raise not_a_link(Span(self.source, span.start, span.start + len(link)))
        return self.logical(span, target, sign, value, str(link))

    def stochastic(
        self, span: Span, target: tree.Variable, distribution: tree.Call, bounds: tree.Bounds | None
    ) -> tree.Stochastic:
        return tree.Stochastic(target, distribution, bounds, span=span)

    def bounds(self, span: Span, kind: Any, low: tree.Expression | None, high: tree.Expression | None) -> tree.Bounds:
        if kind == "C":
            self.dialects.add("winbugs")
        return tree.Bounds(kind.value, low, high, span=span)

    def loop(self, span: Span, index: Token, over: tree.Expression, body: tuple[tree.Statement, ...]) -> tree.Loop:
        return tree.Loop(str(index), over, body, span=span)

    def conditional(self, span: Span, condition: tree.Expression, body: tuple[tree.Statement, ...]) -> tree.Conditional:
        self.dialects.add("multibugs")
        return tree.Conditional(condition, body, span=span)

    def number(self, span: Span, digits: Token) -> tree.Number:
        if math.isinf(float(digits)):
            raise mistake(f"{digits} is too large a number", span, note="the largest is about 1.8E308")
        return tree.Number(float(digits), span=span)

    def variable(self, span: Span, name: Token, *subscripts: tree.Expression | None) -> tree.Variable:
        if name in ("TRUE", "FALSE") and not subscripts:
            raise mistake(f"BUGS has no {name}", span, help="write 1 for true and 0 for false")
        return tree.Variable(str(name), subscripts, span=span)

    def call(self, span: Span, name: Token, *arguments: tree.Expression) -> tree.Call:
        if name == "neg":  # In the tree that name is taken, by negation.
            raise mistake("there is no function called neg", span, help="write -x")
        return tree.Call(str(name), arguments, span=span)

    def colon(self, span: Span, low: tree.Expression, high: tree.Expression) -> tree.Range:
        return tree.Range(low, high, span=span)

    def unary(self, span: Span, operator: Token, operand: tree.Expression) -> tree.Expression:
        if operator == "+":
            return operand
        return self._operation(span, operator, "neg" if operator == "-" else operator.value, operand)

    def binary(self, span: Span, left: tree.Expression, operator: Token, right: tree.Expression) -> tree.Call:
        return self._operation(span, operator, "^" if operator == "**" else operator.value, left, right)

    def _operation(self, span: Span, operator: Token, name: str, *operands: tree.Expression) -> tree.Call:
        if operator.type in _JAGS_OPERATORS:
            self.dialects.add("jags")
        return tree.Call(name, operands, span=span)
