"""Expressions as C, with no more brackets than precedence needs."""

from collections.abc import Callable
from typing import NamedTuple

from bugs2c.algebra.expr import Expr
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.codegen.rendering import c_double

CHOICE, LOGIC, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(7)
_ARITHMETIC = {"add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "div": ("/", PRODUCT)}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_CONNECTIVES = {"and": "&", "or": "|"}  # not && and ||, whose branches would stop a loop from vectorising


class Code(NamedTuple):
    text: str
    binding: int = ATOM
    is_test: bool = False  # a C truth value, where all else is a double

    def bracketed(self, needed: int) -> str:
        return self.text if self.binding >= needed else f"({self.text})"

    def as_number(self) -> "Code":
        return Code(f"{self.bracketed(COMPARISON)} ? 1.0 : 0.0", CHOICE) if self.is_test else self

    def as_test(self) -> "Code":
        return self if self.is_test else Code(f"{self.bracketed(SUM)} != 0", COMPARISON, True)


def spell(e: Expr, part: Callable[[Expr], Code], for_vector: bool = False) -> Code:
    """One node, given a way to spell its arguments."""
    if e.op == "num":
        text = c_double(e.tag)
        return Code(text, UNARY if text.startswith("-") else ATOM)
    if e.op in _CONNECTIVES:
        sides = [part(arg).as_test() for arg in e.args]
        texts = [side.text if arg.op == e.op else side.bracketed(SUM) for arg, side in zip(e.args, sides, strict=True)]
        return Code(f" {_CONNECTIVES[e.op]} ".join(texts), LOGIC, True)
    if e.op == "select":
        test, yes, no = part(e.args[0]).as_test(), part(e.args[1]).as_number(), part(e.args[2]).as_number()
        return Code(f"{test.bracketed(COMPARISON)} ? {yes.bracketed(LOGIC)} : {no.text}", CHOICE)
    args = [part(arg).as_number() for arg in e.args]
    if e.op in _ARITHMETIC:
        symbol, binding = _ARITHMETIC[e.op]
        if e.op == "add" and args[1].binding >= PRODUCT and args[1].text.startswith("-"):
            return Code(f"{args[0].bracketed(SUM)} - {args[1].text[1:]}", SUM)
        return Code(f"{args[0].bracketed(binding)} {symbol} {args[1].bracketed(binding + 1)}", binding)
    if e.op in _COMPARISONS:
        return Code(f"{args[0].bracketed(SUM)} {_COMPARISONS[e.op]} {args[1].bracketed(SUM)}", COMPARISON, True)
    if e.op == "neg":
        return Code(f"-{args[0].bracketed(ATOM)}", UNARY)
    primitive = PRIMITIVES[e.op]
    texts = ["state->rng"] * e.op.startswith("draw_") + [arg.text for arg in args]
    return Code(f"{primitive.vector if for_vector else primitive.c}({', '.join(texts)})")
