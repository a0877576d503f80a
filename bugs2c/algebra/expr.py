"""Expressions as one shared graph: equal expressions are the same object.

Besides numbers, arithmetic and the functions of `primitives`, there are these nodes:

    index    a loop's index, fixed for each row of a statement
    axis     the index of a reduction, from 0
    fact     a number that bind knows and that is the same in every row, such as whether a variable has data
    extent   the size of one dimension of a variable
    read     one cell of a variable. Each position is a window, or an expression that bind evaluates
    window   (start, count, offset): a position that moves at run time, with an axis or with a random index
    sum, prod, largest, smallest   (count, body): a reduction over one axis
    view     (read, *counts): the vector or matrix that a read's axes range over
    routine  a C function of views
    plane    the number that a sampler keeps beside a read's cell, such as its adjoint
    weight   how many times a row counts
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

REDUCTIONS = ("sum", "prod", "largest", "smallest")
EVERY_ROW = "#row"  # the pseudo-index of whatever differs from row to row without naming a loop


def label_of(name: str) -> str:
    """A name that the compiler makes is a label, then a `#` and whatever keeps it apart from others."""
    return name.partition("#")[0]


class Array(NamedTuple):
    """The variable that a read names. It is random if any of its cells can be, for some data."""

    name: str
    is_random: bool

    @property
    def label(self) -> str:
        return label_of(self.name)


class Expr:
    __slots__ = ("__weakref__", "args", "axes", "indices", "is_random", "op", "tag")
    op: str
    args: tuple[Expr, ...]
    tag: Any
    indices: frozenset[str]  # the loops and the axes that it depends on
    axes: frozenset[int]
    is_random: bool

    def __add__(self, other: Expr | float) -> Expr:
        return add(self, lift(other))

    def __radd__(self, other: float) -> Expr:
        return add(lift(other), self)

    def __sub__(self, other: Expr | float) -> Expr:
        return sub(self, lift(other))

    def __rsub__(self, other: float) -> Expr:
        return sub(lift(other), self)

    def __mul__(self, other: Expr | float) -> Expr:
        return mul(self, lift(other))

    def __rmul__(self, other: float) -> Expr:
        return mul(lift(other), self)

    def __truediv__(self, other: Expr | float) -> Expr:
        return div(self, lift(other))

    def __rtruediv__(self, other: float) -> Expr:
        return div(lift(other), self)

    def __neg__(self) -> Expr:
        return neg(self)

    def __repr__(self) -> str:
        if self.op in ("num", "index"):
            return str(self.tag)
        head = self.tag.name if self.op == "read" else self.op if self.tag is None else f"{self.op}<{self.tag}>"
        return f"{head}({', '.join(map(repr, self.args))})" if self.args else str(head)


_shared: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()


def node(op: str, *args: Expr, tag: Any = None) -> Expr:
    """The one node with these parts, exactly as given."""
    key = (op, args, tag)
    if (found := _shared.get(key)) is not None:
        return found
    made = Expr()
    made.op, made.args, made.tag = key
    made.indices = frozenset().union(*(arg.indices for arg in args))
    made.axes = frozenset().union(*(arg.axes for arg in args))
    made.is_random = any(arg.is_random for arg in args)
    if op == "index":
        made.indices = frozenset([tag])
    elif op == "axis":
        made.axes = frozenset([tag])
    elif op == "weight" or op.startswith("draw_"):
        made.indices |= {EVERY_ROW}
        made.is_random = True
    elif op in REDUCTIONS:
        made.axes -= {tag}
    elif op == "view":
        made.axes -= set(tag)
    elif op == "window":
        made.is_random = args[2].is_random
    elif op == "read":
        made.is_random = tag.is_random or any(is_dynamic(position) for position in args)
    return _shared.setdefault(key, made)


def num(value: float) -> Expr:
    return node("num", tag=math.nan if math.isnan(value) else float(value) + 0.0)


def lift(value: Expr | float) -> Expr:
    return value if isinstance(value, Expr) else num(value)


ZERO, ONE, INFINITY, NAN, WEIGHT = num(0), num(1), num(math.inf), num(math.nan), node("weight")


def is_dynamic(position: Expr) -> bool:
    """Whether a read's position is chosen by a random index."""
    return position.op == "window" and position.is_random


def _is_whole(e: Expr) -> bool:
    return e.op == "num" and e.tag.is_integer()


def add(a: Expr, b: Expr) -> Expr:
    if a.op == b.op == "num":
        return num(a.tag + b.tag)
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    if _is_whole(b) and a.op in ("add", "sub") and _is_whole(a.args[1]):
        return add(a.args[0], num(b.tag + a.args[1].tag * (1 if a.op == "add" else -1)))
    if b.op == "neg" or (b.op == "num" and b.tag < 0):
        return node("sub", a, neg(b))
    if _is_whole(a) and b.op in ("add", "sub") and _is_whole(b.args[1]):
        return add(b, a)
    return sub(b, a.args[0]) if a.op == "neg" else node("add", a, b)


def sub(a: Expr, b: Expr) -> Expr:
    if b.op in ("num", "neg"):
        return add(a, neg(b))
    if a is ONE and b.op == "sub" and b.args[0] is ONE:
        return b.args[1]
    return neg(b) if a is ZERO else node("sub", a, b)


def neg(a: Expr) -> Expr:
    if a.op == "num":
        return num(-a.tag)
    if a.op == "mul" and a.args[0].op == "num":
        return mul(neg(a.args[0]), a.args[1])
    return a.args[0] if a.op == "neg" else node("neg", a)


def mul(a: Expr, b: Expr) -> Expr:
    if a.op == b.op == "num":
        return num(a.tag * b.tag)
    if b.op == "num":
        a, b = b, a
    if a is ZERO or a is ONE:
        return ZERO if a is ZERO else b
    if a.op == "num" and a.tag == -1:
        return neg(b)
    if a.op == "num" and b.op == "mul" and b.args[0].op == "num":
        return mul(num(a.tag * b.args[0].tag), b.args[1])
    if a.op == "neg" or b.op == "neg":
        return neg(mul(a.args[0], b) if a.op == "neg" else mul(a, b.args[0]))
    return node("square", a) if a is b else node("mul", a, b)


def div(a: Expr, b: Expr) -> Expr:
    if b.op == "num" and b.tag != 0 and a.op == "num":
        return num(a.tag / b.tag)
    if b.op == "num" and abs(math.frexp(b.tag)[0]) == 0.5:  # the reciprocal of a power of two is exact
        return mul(num(1 / b.tag), a)
    if a is ONE and b.op == "exp":
        return node("exp", neg(b.args[0]))
    if a is ONE and b.op == "div" and b.args[0] is ONE:
        return b.args[1]
    if b.op == "add" and ONE in b.args:  # the logistic function, written out
        other = b.args[b.args[0] is ONE]
        if other.op == "exp" and a in (other, ONE):
            return node("ilogit", other.args[0] if a is other else neg(other.args[0]))
    return node("div", a, b)


def total(terms: Iterable[Expr]) -> Expr:
    result = ZERO
    for term in terms:
        result = add(result, term)
    return result


def operands(e: Expr) -> tuple[Expr, ...]:
    """What must be computed at run time before e. Bind has dealt with the fixed parts of a read's positions."""
    if e.op == "plane":
        return operands(e.args[0])
    if e.op != "read":
        return e.args
    windows = [position for position in e.args if position.op == "window"]
    return tuple(part for window in windows for part in window.args[1 if window.is_random else 2 :])


def walk(roots: Iterable[Expr], below: Callable[[Expr], Iterable[Expr]] = operands) -> Iterator[Expr]:
    """Each node once, after the nodes below it."""
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        e, is_ready = stack.pop()
        if is_ready:
            yield e
        elif e not in seen:
            seen.add(e)
            stack.append((e, True))
            stack.extend((part, False) for part in reversed(list(below(e))))


def reads(*roots: Expr) -> list[Expr]:
    """The cells read at run time, in order of appearance."""
    return [e for e in walk(roots) if e.op == "read"]


def dependents(roots: Iterable[Expr], moves: Callable[[Expr], bool]) -> set[Expr]:
    """The nodes whose value changes with the reads that `moves` picks."""
    found: set[Expr] = set()
    for e in walk(roots):
        if (e.op in ("read", "plane") and moves(e)) or any(part in found for part in operands(e)):
            found.add(e)
    return found
