"""A kernel is one pass over some rows of a statement. These are the kernels that any model needs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bugs2c.algebra.expr import INFINITY, NAN, Expr, node
from bugs2c.algebra.simplify import all_of, call
from bugs2c.model.statements import Assignment, Factor


class Output(NamedTuple):
    """One result of each row.

    term       the row's log density, kept for the caller
    total      added to the running log density
    set, add   stored in, or added to, `plane` at the cell `target`
    parameter  kept for a message
    routine    `value` fills the cells `target`; in the adjoint plane, it passes their adjoints back
    quadratic  `value` is owed to the quadratic form that it is `within`, and is passed back to that form's cells
    """

    action: Literal["term", "total", "set", "add", "parameter", "routine", "quadratic"]
    value: Expr
    target: Expr | None = None
    plane: str = "value"
    within: tuple[Expr, ...] = ()  # the reductions that it is inside


@dataclass(frozen=True)
class Kernel:
    verb: str  # its C function is named VERB_NODE
    about: str
    outputs: tuple[Output, ...]
    is_hot: bool = True  # worth a vector loop
    is_ordered: bool = False  # its rows may depend on one another
    is_backward: bool = False


def guarded(density: Expr, legal: tuple[Expr, ...], possible: tuple[Expr, ...]) -> Expr:
    """NaN where a parameter is illegal, and minus infinity where the value is impossible.

    Tests that no row changes are made once, and their verdict added, so that the loop has no branch on them.
    """
    for guards, failure in ((possible, -INFINITY), (legal, NAN)):
        once = [guard for guard in guards if density.indices and not guard.indices]
        density = call("select", all_of(guard for guard in guards if guard not in once), density, failure)
        density += call("select", all_of(once), 0, failure)
    return density


def _storing(value: Expr, target: Expr) -> Output:
    return Output("routine" if value.op == "routine" else "set", value, target)


def compute(assignment: Assignment, is_hot: bool, is_ordered: bool) -> Kernel:
    return Kernel("compute", "its value", (_storing(assignment.value, assignment.target),), is_hot, is_ordered)


def density(factor: Factor) -> Kernel:
    whole = guarded(factor.density, factor.legal, factor.possible)
    return Kernel("density", "its log density, with all constants", (Output("term", whole),), is_hot=False)


def draw(factor: Factor) -> Kernel:
    outputs = [Output("parameter", value) for _, value in factor.parameters]
    outputs += [_storing(factor.draw, factor.target)] if factor.draw else []
    return Kernel("draw", "a draw given its parents", tuple(outputs), is_hot=False, is_ordered=True)


def _limits(verb: str, about: str, target: Expr, low: Expr, high: Expr) -> Kernel:
    cells = tuple(node("sum", at.args[1], at.args[2], tag=at.args[2].tag) for at in target.args if at.axes)
    outputs = (Output("set", low, target, "low", cells), Output("set", high, target, "high", cells))
    return Kernel(verb, about, outputs, is_hot=False)


def support(factor: Factor) -> Kernel | None:
    if factor.low.op == factor.high.op == "num":
        return None
    return _limits("support", "the ends of its support", factor.target, factor.low, factor.high)


def censor(factor: Factor) -> Kernel | None:
    return factor.censoring and _limits("censor", "where it lies if unobserved", factor.target, *factor.censoring)


def censored_density(factor: Factor) -> Kernel | None:
    outputs = (Output("term", factor.censored_density),)
    return factor.censoring and Kernel("censored", "the log probability of its interval", outputs, is_hot=False)
