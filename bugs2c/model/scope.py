"""The state of lowering: the loops in force, the statements made so far, and the hidden nodes that expressions need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from bugs2c.algebra.expr import (
    EVERY_ROW,
    INFINITY,
    ONE,
    REDUCTIONS,
    ZERO,
    Array,
    Expr,
    is_dynamic,
    node,
    num,
    walk,
)
from bugs2c.algebra.simplify import call, is_costly, rebuild, substitute
from bugs2c.errors import Span, mistake
from bugs2c.language.entries import Distribution, Role, Routine
from bugs2c.model.lookup import counted
from bugs2c.model.statements import Assignment, Loop, SameSize, Statement, Variable
from bugs2c.model.values import Value, is_fixed, moving, scalar

LONGEST_UNROLLED, LONGEST_IN_EQUATIONS = 4, 500
DEEPEST_LOOP, MOST_PICKS = 12, 6  # with the two sides of a matrix, these make the runtime's B2C_MAX_RANK
_FOLDS = {"sum": ("add", ZERO), "prod": ("mul", ONE), "largest": ("max", -INFINITY), "smallest": ("min", INFINITY)}


def _outermost_picks(value: Expr) -> list[Expr]:
    """The random indices in value, leaving out those inside another index and those that vary along a reduction."""

    def is_pick(e: Expr) -> bool:
        return is_dynamic(e) and not e.axes

    def below(e: Expr) -> tuple[Expr, ...]:
        if e.op == "read":
            return tuple(at for at in e.args if at.op == "window")
        return () if is_pick(e) else e.args[2:] if e.op == "window" else e.args

    return list(filter(is_pick, walk([value], below)))


@dataclass
class Frame:
    """What one statement gathers while its expressions are lowered."""

    loops: tuple[Loop, ...] = ()
    sizes: list[SameSize] = field(default_factory=list)
    inlined: list[Expr] = field(default_factory=list)


class Scope:
    def __init__(self, span: Span) -> None:
        self.variables: dict[str, Variable] = {}
        self.statements: list[Statement] = []
        self.roles: dict[str, Role] = {}  # of the hidden nodes that are normalisers
        self.declared: dict[tuple[str, int], Expr] = {}  # sizes that `var` gives as numbers
        self.parents: set[str] = set()  # the variables that some statement reads
        self.censorable: set[str] = set()  # the variables that dinterval or its like may censor
        self.span = span
        self.part_of: Distribution | None = None
        self.places: dict[Expr | str, Span] = {}
        self.frame = Frame()
        self._hidden: dict[tuple[Any, ...], Array] = {}
        self._depth = 0
        self._draws = 0
        self._longest_unrolled = LONGEST_UNROLLED

    def begin(self, span: Span, part_of: Distribution | None = None) -> None:
        """Start on one of the user's statements."""
        self.span, self.part_of, self.places, self.frame = span, part_of, {}, Frame()

    def common(self, target: Expr) -> dict[str, Any]:
        """The fields that every kind of statement has."""
        return {
            "target": target,
            "loops": self.frame.loops,
            "span": self.span,
            "places": self.places,
            "part_of": self.part_of,
            "sizes": tuple(dict.fromkeys(self.frame.sizes)),
            "inlined": tuple(dict.fromkeys(self.frame.inlined)),
        }

    def open_loop(self, name: str, low: Expr, high: Expr) -> Expr:
        if len(self.frame.loops) == DEEPEST_LOOP:
            raise mistake(f"this is inside more than {DEEPEST_LOOP} loops", self.span)
        name = name or f"#k{len(self.frame.loops)}"
        self.frame.loops += (Loop(name, low, high),)
        return node("index", tag=name)

    @contextmanager
    def inner_frame(self) -> Iterator[None]:
        outer, self.frame = self.frame, Frame(self.frame.loops)
        yield
        self.frame = outer

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Lower an expression outside all loops, and discard its checks."""
        outer, self.frame = self.frame, Frame()
        yield
        self.frame = outer

    @contextmanager
    def unrolling(self) -> Iterator[None]:
        """Write out every reduction whose length is known, as the equations of a system need."""
        outer, self._longest_unrolled = self._longest_unrolled, LONGEST_IN_EQUATIONS
        yield
        self._longest_unrolled = outer

    def extent(self, name: str, dimension: int) -> Expr:
        return self.declared.get((name, dimension)) or node("extent", tag=(name, dimension))

    def read(self, array: Array, positions: tuple[Expr, ...], span: Span) -> Expr:
        found = node("read", *positions, tag=array)
        self.places.setdefault(found, span)
        self.places.setdefault(array.name, span)
        return found

    def draw(self, op: str, *args: Expr) -> Expr:
        self._draws += 1
        return node(op, *args, tag=self._draws)

    def same_size(self, first: Expr, second: Expr, span: Span, cause: str = "") -> Expr:
        """Require two sizes to agree, and return the better known."""
        if first is not second:
            if first.op == second.op == "num":
                raise mistake(cause or f"the sizes {first.tag:g} and {second.tag:g} should be equal here", span)
            self.frame.sizes.append(SameSize(first, second, span, cause))
        return second if second.op == "num" or first.op == "extent" else first

    def one_number(self, value: Value, span: Span) -> Expr:
        if any(size.op == "num" and size is not ONE for size in value.shape):
            raise mistake("one number is needed here, but this has several", span)
        return value.at(*(self.same_size(size, ONE, span) for size in value.shape))

    def common_shape(self, values: list[Value], span: Span) -> tuple[Expr, ...]:
        shape, *others = [value.shape for value in values if value.shape] or [()]
        for other in others:
            if len(other) != len(shape):
                raise mistake(f"an array of {counted(len(shape), 'dimension')} meets one of {len(other)} here", span)
            shape = tuple(self.same_size(a, b, span) for a, b in zip(shape, other, strict=True))
        return shape

    def elementwise(self, function: Callable[..., Expr], values: list[Value], span: Span) -> Value:
        shape = self.common_shape(values, span)
        if not shape:
            return scalar(function(*(value.at() for value in values)))
        return Value(
            shape,
            lambda *where: function(*(value.at(*where[: value.rank]) for value in values)),
            may_be_one=all(value.may_be_one for value in values if value.shape),
        )

    def reduce(self, op: str, value: Value, unroll: bool = True) -> Expr:
        if not value.shape:
            return value.at()
        count, (combine, result) = value.shape[0], _FOLDS[op]

        def rest(first: Expr) -> Expr:
            return self.reduce(op, Value(value.shape[1:], lambda *where: value.at(first, *where)), unroll)

        if unroll and count.op == "num" and count.tag <= self._longest_unrolled:
            for k in range(int(count.tag)):
                result = call(combine, result, rest(num(k + 1)))
            return result
        axis, self._depth = self._depth, self._depth + 1
        body = rest(moving(count, node("axis", tag=axis)))
        self._depth = axis
        return node(op, count, body, tag=axis)

    def axes(self, shape: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple(moving(size, node("axis", tag=self._depth + d)) for d, size in enumerate(shape))

    def new_array(self, label: str, rank: int, is_random: bool) -> Array:
        array = Array(f"{label}#{len(self.variables)}.", is_random)
        self.variables[array.name] = Variable(array.name, rank, is_random)
        return array

    def row(self) -> tuple[Expr, ...]:
        """Subscripts, from 1, that tell the passes through the loops in force apart."""
        return tuple(node("index", tag=loop.name) - (loop.low - 1) for loop in self.frame.loops)

    def has_data(self, array: Array) -> Expr:
        return node("fact", tag=("b2c_has_data", array.name))

    def view(self, value: Value) -> Expr:
        """The value as cells that a routine can read, stored first if it is not a slice of one variable."""
        axes = self.axes(value.shape)
        if (read := value.at(*axes)).op != "read":
            read = self.store(value).at(*axes)
        return node("view", read, *value.shape, tag=tuple(window.args[2].tag for window in axes))

    def routine(self, routine: Routine, arguments: list[Value], span: Span) -> Value:
        for value, rank in zip(arguments, routine.ranks, strict=True):
            if value.rank != rank:
                raise mistake(f"a {('number', 'vector', 'matrix')[rank]} is needed here", span)
            if rank == 2:
                self.same_size(value.shape[0], value.shape[1], span)
        computed = node("routine", *map(self.view, arguments), tag=routine)
        shape = arguments[routine.sized_by].shape[:1] * routine.result_rank if routine.result_rank else ()
        shape = (shape[0], num(routine.columns)) if routine.columns else shape
        cells = cache(lambda: self.hide(computed, routine.name, shape, role=routine.role))
        return Value(shape, lambda *where: node("read", *cells().args, *where, tag=cells().tag), computed)

    def store(self, value: Value) -> Value:
        """The same value, read from a hidden variable."""
        with self.inner_frame():
            indices = [self.open_loop("", ONE, size) for size in value.shape]
            read = self.hide(value.at(*indices), "cells", keep=frozenset(index.tag for index in indices))
        start = len(read.args) - sum(map(is_dynamic, read.args)) - value.rank
        before, after = read.args[:start], read.args[start + value.rank :]
        return Value(value.shape, lambda *where: node("read", *before, *where, *after, tag=read.tag))

    def as_one_array(self, value: Value) -> Value:
        """The same value, with each cell read from where a routine would read it."""
        whole, first = value.at(*self.axes(value.shape)), value.at(*[ONE] * value.rank)
        return value if whole.op == first.op == "read" and whole.tag == first.tag else self.store(value)

    def stored_if_moving(self, value: Value) -> Value:
        """The value itself at positions that bind knows, and a stored copy under a reduction or a random index."""
        stored = cache(lambda: self.store(value))
        return Value(value.shape, lambda *where: (value if is_fixed(*where) else stored()).at(*where))

    def _loops_of(self, names: frozenset[str]) -> tuple[Loop, ...]:
        kept: list[Loop] = []
        for loop in reversed(self.frame.loops):
            if loop.name in names or EVERY_ROW in names:
                kept.insert(0, loop)
                names |= loop.low.indices | loop.high.indices
        return tuple(kept)

    def hide(
        self, value: Expr, label: str, shape: tuple[Expr, ...] = (), keep: frozenset[str] = frozenset(), **flags: Any
    ) -> Expr:
        """Compute value in a statement of its own, in only the loops that it needs, and read it from there.

        Under a random index it is computed for each candidate, so that the reader alone depends on the index.
        A routine's result has this shape, and the read returned lacks the positions within it.
        """
        is_noisy = EVERY_ROW in value.indices or (value.op == "routine" and value.tag.is_noisy)
        picks = [] if flags.get("is_cut") or is_noisy else _outermost_picks(value)
        if len(picks) > MOST_PICKS:
            raise mistake(f"this has more than {MOST_PICKS} random indices inside one function of arrays", self.span)
        picking = [e for e in walk([value]) if e.op == "read" and set(e.args) & set(picks)]
        checks = self.frame if keep else Frame()
        candidates = tuple(Loop(f"#c{len(self.frame.loops) + k}", ONE, pick.args[1]) for k, pick in enumerate(picks))
        choices = tuple(node("index", tag=loop.name) for loop in candidates)
        value = substitute(value, {pick: k + (pick.args[0] - 1) for pick, k in zip(picks, choices, strict=True)})
        needed = [*checks.inlined, *(size for check in checks.sizes for size in check[:2]), value]
        needed += [loop.high for loop in candidates]
        loops = self._loops_of(keep.union(*(e.indices for e in needed), [EVERY_ROW] * is_noisy))
        row = tuple(node("index", tag=loop.name) - (loop.low - 1) for loop in loops)
        key = (value, loops, candidates, tuple(flags.items()), len(self.statements) * is_noisy)
        if key not in self._hidden:
            with self.inner_frame():
                self.frame = Frame(loops + candidates, checks.sizes, checks.inlined)
                value = self.settle(value, is_whole=True)
                array = self._hidden[key] = Array(f"{label}#{len(self._hidden)}", value.is_random or is_noisy)
                target = node("read", *row, *choices, *self.axes(shape), tag=array)
                self.variables[array.name] = Variable(array.name, len(target.args), array.is_random)
                self.statements.append(Assignment(**self.common(target), value=value, **flags))
                self.roles |= {array.name: flags["role"]} if flags.get("role") else {}
        read = node("read", *row, *(moving(*pick.args[1:]) for pick in picks), tag=self._hidden[key])
        for place in filter(None, map(self.places.get, picking)):
            self.places.setdefault(read, place)
        return read

    def settle(
        self,
        root: Expr,
        is_whole: bool = False,
        stays: Callable[[Expr], bool] = lambda e: False,
        moves_data: bool = True,
    ) -> Expr:
        """Hoist reductions, and costly work on data alone, into hidden nodes, leaving one flat loop.

        When root is a statement's whole value, a reduction that needs all of its loops stays where it is.
        """
        everywhere = {loop.name for loop in self._loops_of(root.indices)} >= {loop.name for loop in self.frame.loops}

        def moves_out(e: Expr) -> bool:
            if e.axes or (e is root and is_whole and everywhere):
                return False
            if e.op in REDUCTIONS:
                return not stays(e)
            is_data = bool(e.indices) and not e.is_random and e.op != "view"
            return moves_data and root.is_random and is_data and is_costly(e)

        done: dict[Expr, Expr] = {}
        for e in walk([root], lambda e: () if e.op == "read" or moves_out(e) else e.args):
            if moves_out(e):
                done[e] = self.hide(e, e.op if e.op in REDUCTIONS else "known")
            else:
                done[e] = e if e.op == "read" else rebuild(e, tuple(done[arg] for arg in e.args))
        return done[root]
