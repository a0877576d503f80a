"""What bind needs in order to drop the work that zeros in the data make idle."""

from dataclasses import dataclass

from bugs2c.algebra.expr import NAN, ONE, REDUCTIONS, ZERO, Expr, is_dynamic, node, reads, walk
from bugs2c.algebra.simplify import call, substitute
from bugs2c.kernels.basic import Kernel, Output
from bugs2c.model.statements import Assignment, Factor, Loop, Statement

_KEEPING_NAN = ("add", "sub", "neg", "square", "sum")
_TERM = node("index", tag="#term")


def _zero_if(tests: list[Expr], otherwise: Expr) -> Expr:
    for test in tests:
        otherwise = otherwise if test.op == "num" else node("select", call("eq", test, 0), ZERO, otherwise)
    return otherwise


def _if_fixed(root: Expr) -> Expr:
    """The same value, for cells that are NaN where unknown: NaN unless zeros hide every one of those."""
    done: dict[Expr, Expr] = {}
    for e in walk([root], lambda e: e.args if e.is_random and e.op != "read" else ()):
        if e.op == "read":
            done[e] = NAN if any(map(is_dynamic, e.args)) else e
        elif not e.is_random:
            done[e] = e
        else:
            same = node(e.op, *(done[arg] for arg in e.args), tag=e.tag)
            if e.op in ("mul", "mul0", "div"):
                done[e] = _zero_if(list(same.args if e.op == "mul" else same.args[:1]), same)
            else:
                done[e] = same if e.op in _KEEPING_NAN or (e.op == "select" and not e.args[0].is_random) else NAN
    return done[root]


def fixed_value(assignment: Assignment) -> Kernel | None:
    if assignment.is_noisy or assignment.value.op == "routine":
        return None
    value = _if_fixed(assignment.value)
    if not any(e.op == "select" for e in walk([value])):
        return None
    about = "its value if zeros in the data fix that, and otherwise NaN"
    return Kernel("fix", about, (Output("set", value, assignment.target),), is_hot=False)


def vanishes_with(term: Expr, read: Expr) -> bool:
    return substitute(term, {read: ZERO}) is ZERO


def counts_of(statement: Statement) -> Expr | None:
    """The left side, if it is a vector of counts: many of those are 0, and a sum over them can pass those by."""
    if isinstance(statement, Factor) and statement.distribution.rank == 1 and statement.distribution.is_discrete:
        return statement.target
    return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Unrolled(Assignment):
    """A sum or a product as a recursion, with a row for each term. Bind lists those rows, if they would be few."""

    whole: Assignment
    sources: dict[Expr, Expr]  # what each read of one term's cell stands for in the whole
    vanishing: set[Expr]  # the reads that, where they are 0, leave the result as it was

    @property
    def empty_result(self) -> float:
        return float(self.whole.value.op == "prod")

    @property
    def has_moving_range(self) -> bool:
        return bool(self.whole.value.args[0].indices)


def _cell_of_term(read: Expr) -> Expr:
    return node("read", *(node("add", at.args[0], _TERM) if at.axes else at for at in read.args), tag=read.tag)


def unrolled(whole: Assignment) -> Unrolled | None:
    op = whole.value.op
    if op not in ("sum", "prod") or not whole.target.is_random or whole.is_noisy or whole.is_cut:
        return None
    term = whole.value.args[1]
    for read in reads(term):
        windows = [at for at in read.args if at.op == "window"]
        if len(windows) > 1 or any(at.args[2].op != "axis" for at in windows):
            return None
    cells = {read: _cell_of_term(read) for read in reads(term) if read.axes}
    term = substitute(term, cells)
    if not cells or term.axes or any(e.op in REDUCTIONS for e in walk([term])):
        return None
    target, so_far = (node("read", at, tag=whole.target.tag) for at in (_TERM, _TERM - 1))
    return Unrolled(
        target=target,
        value=so_far + term if op == "sum" else so_far * term,
        loops=(Loop(_TERM.tag, ONE, ONE),),
        span=whole.span,
        places=whole.places,
        role=whole.role,
        whole=whole,
        sources={so_far: whole.target} | {cell: read for read, cell in cells.items()},
        vanishing={read for read in reads(term) if op == "sum" and vanishes_with(term, read)},
    )
