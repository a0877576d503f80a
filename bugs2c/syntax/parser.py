"""Drives the LALR parser over a model, a formula or a run of statements."""

import functools
import sys
from typing import TYPE_CHECKING, Any, cast

from bugs2c.cache_dir import cache_dir
from bugs2c.errors import Source, Span, mistake
from bugs2c.syntax.diagnosis import syntax_error
from bugs2c.syntax.grammar import GRAMMAR
from bugs2c.syntax.layout import model_start, rest_of_document
from bugs2c.syntax.text import plain_source
from bugs2c.syntax.tree import Definition, Expression, Program, Statement

if TYPE_CHECKING:
    import lark

MAX_NESTING = 100
MAX_OPERATORS = 2000  # in one statement
_OPERATORS = {"+", "-", "*", "/", "^", "**", "%*%", "&&", "||", "!"}


def parse_model(source: Source) -> tuple[Program, Span]:
    """The model in a document, and the span of what follows it. Spans refer to `program.source`, the plain text."""
    source = plain_source(source.name, source.text)
    program, end = _parse(source, "program", model_start(source))
    return program, rest_of_document(source, end)


def parse_definitions(source: Source) -> tuple[Definition, ...]:
    """Those of a file that holds nothing else."""
    return cast(tuple[Definition, ...], _parse(plain_source(source.name, source.text), "definitions")[0])


@functools.cache
def parse_expression(text: str) -> Expression:
    return cast(Expression, _parse(Source("formula", text), "expression")[0])


@functools.cache
def parse_statements(text: str) -> tuple[Statement, ...]:
    return cast(tuple[Statement, ...], _parse(Source("formula", text), "statements")[0])


@functools.cache
def _parser() -> "lark.Lark":
    import lark

    # Lark checks the file against the grammar and its own version, and rewrites it if it is stale or damaged.
    tables = cache_dir() / f"grammar-{sys.implementation.cache_tag}.lark"
    starts = ["program", "expression", "statements", "definitions"]
    return lark.Lark(GRAMMAR, parser="lalr", start=starts, propagate_positions=True, cache=str(tables))


def _parse(source: Source, rule: str, start: int = 0) -> tuple[Any, int]:
    """What `rule` builds from the text at `start`, and where it ends. A program ends at its last brace."""
    import lark

    from bugs2c.syntax.builder import Builder

    parser = _parser().parse_interactive(" " * start + source.text[start:], rule)
    taken = _Taken()
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):  # type: ignore[no-untyped-call]
            parser.feed_token(token)
            taken.add(token, Span(source, token.start_pos, token.end_pos))
            if rule == "program" and taken.has_closed_model:
                break
        root = parser.feed_eof()  # type: ignore[no-untyped-call]
    except lark.UnexpectedInput as error:
        at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        position = len(source.text) if at_end else error.pos_in_stream or 0
        raise syntax_error(source, position, taken.tokens, taken.brackets) from None
    return Builder(source).build(root), taken.tokens[-1].end if taken.tokens else start


class _Taken:
    """The tokens that the parser has accepted: they show where the model ends, and whether it is within the limits."""

    def __init__(self) -> None:
        self.tokens: list[Span] = []
        self.brackets: list[int] = []  # Where in `tokens` the open ones are.
        self.has_closed_model = False
        self._operators = 0  # in this statement

    def add(self, token: "lark.Token", span: Span) -> None:
        self.tokens.append(span)
        if token.type in ("ARROW", "EQUALS", "TILDE"):
            self._operators = 0
        elif token.value in _OPERATORS:
            self._operators += 1
        elif token.value in ("(", "[", "{"):
            self.brackets.append(len(self.tokens) - 1)
        elif token.value in (")", "]", "}"):
            opener = self.brackets.pop()
            self.has_closed_model = token.value == "}" and not self.brackets and not self._is_in_preamble(opener)
        self._check_limits(span)

    def _is_in_preamble(self, brace: int) -> bool:
        """Whether it opens the data block, or the body of a definition."""
        before = [token.text for token in self.tokens[max(0, brace - 2) : brace]]
        return before[-1:] == [")"] or (before[-1:] == ["data"] and before != ["model", "data"])

    def _check_limits(self, span: Span) -> None:
        if self._operators > MAX_OPERATORS:
            raise mistake(
                f"this statement has more than {MAX_OPERATORS} operators, which is the limit",
                span,
                help="use sum or inprod, or give parts of it names of their own with <-",
            )
        if len(self.brackets) > MAX_NESTING:
            raise mistake(
                f"brackets and loops are nested more than {MAX_NESTING} deep",
                span,
                help="give the inner part a name of its own with <-",
            )
