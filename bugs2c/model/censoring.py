"""Censoring that is written as an observed function of a latent value: dinterval, dround, or a step under dbern.

The censoring statement gets the ends of the interval that the function allows, and the latent value's statement gets
the probability between any two. The deviance needs those, and by them the sampler integrates the value out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bugs2c.algebra.expr import INFINITY, ZERO, Expr, dependents, node, num, reads
from bugs2c.algebra.expr import walk as walk_expression
from bugs2c.algebra.simplify import call, cost
from bugs2c.model.bound_distribution import BoundDistribution
from bugs2c.model.relations import Relation
from bugs2c.model.statements import Threshold
from bugs2c.model.values import Value, scalar
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Call, Expression, Logical, Stochastic, Variable

_STEPS = ("step", "<", "<=", ">", ">=")
_DEAR = 100  # additions: a cdf that is found by iteration costs more than to sample the value
_SLIVER = num(1e-9)  # makes a strict comparison with 0 into one that includes its end


class _Bounded(NamedTuple):
    """low <= value <= high."""

    value: Expr
    low: Expr
    high: Expr


def censorable_names(relations: Sequence[Relation]) -> set[str]:
    """The variables that such a function may read, directly or through logical nodes."""
    values: dict[str, list[Expression]] = {}
    for relation in relations:
        if isinstance(relation.statement, Logical):
            values.setdefault(relation.target.name, []).append(relation.statement.value)

    def is_step(argument: Expression) -> bool:
        written = values.get(argument.name, []) if isinstance(argument, Variable) else [argument]
        return any(isinstance(each, Call) and each.name in _STEPS for each in written)

    calls = [each.statement.distribution for each in relations if isinstance(each.statement, Stochastic)]
    pending = [
        used.arguments[0]
        for used in calls
        if used.arguments
        and (used.name in ("dinterval", "dround") or (used.name == "dbern" and is_step(used.arguments[0])))
    ]
    names: set[str] = set()
    while pending:
        for name in {part.name for part in walk(pending.pop()) if isinstance(part, Variable)} - names:
            names.add(name)
            pending += values.get(name, [])
    return names


def _just_above(end: Expr) -> Expr:
    """An open end as a closed one, which matters to a count."""
    return call("select", call("lt", call("abs", end), INFINITY), end + 1e-13 * call("abs", end) + 1e-300, end)


def _allowed(dist: BoundDistribution, x: Value) -> _Bounded | None:
    match dist.distribution.name:
        case "dinterval":
            low = dist.formula("ifelse(x < 1, -inf, c[max(min(x, length(c)), 1)])", x=x).at()
            high = dist.formula("ifelse(x >= length(c), inf, c[max(min(x + 1, length(c)), 1)])", x=x).at()
            return _Bounded(dist.arguments["t"].at(), _just_above(low), high)
        case "dround":
            half = dist.formula("0.5 / pow(10, d)").at()
            return _Bounded(dist.arguments["t"].at(), x.at() - half, x.at() + half)
        case "dbern" if (test := dist.arguments["p"].at()).op in ("ge", "gt", "le", "lt"):
            large, small = test.args if test.op in ("ge", "gt") else test.args[::-1]
            least, most = (ZERO, -_SLIVER) if test.op in ("ge", "le") else (_SLIVER, ZERO)
            return _Bounded(
                large - small, call("select", x.at(), least, -INFINITY), call("select", x.at(), INFINITY, most)
            )
    return None


def _solved(bounded: _Bounded, read: Expr) -> _Bounded | None:
    """The same bounds on the read itself, if each step down to it can be undone."""
    moving = dependents([bounded.value], lambda other: other is read)
    value, low, high = bounded
    while value is not read:
        inner = [arg for arg in value.args if arg in moving]
        if len(inner) != 1:
            return None
        is_first = value.args[0] is inner[0]
        other = value.args[-1 if is_first else 0]
        match value.op:
            case "add":
                low, high = low - other, high - other
            case "sub":
                low, high = (low + other, high + other) if is_first else (other - high, other - low)
            case "neg":
                low, high = -high, -low
            case "mul" | "div" if is_first or value.op == "mul":
                ends = [end / other if value.op == "mul" else end * other for end in (low, high)]
                low, high = call("min", *ends), call("max", *ends)
            case "exp":
                low, high = call("log", call("max", low, 0)), call("log", call("max", high, 0))
            case "log":
                low, high = call("exp", low), call("exp", high)
            case _:
                return None
        value = inner[0]
    return _Bounded(read, low, high)


def tail_of(dist: BoundDistribution, target: Expr) -> tuple[Expr, Expr] | None:
    """The log probability beyond whichever of the cell's `low` and `high` planes confines it, and a draw from there."""
    entry, low, high = dist.distribution, node("plane", target, tag="low"), node("plane", target, tag="high")
    if entry.is_discrete or entry.rank or not entry.cdf:
        return None
    is_above = call("eq", high, dist.formula(entry.high).at())
    end = scalar(call("select", is_above, low, high))
    above, below = (
        dist.formula(f"log({text})", x=end).at() for text in (entry.survival or f"1 - ({entry.cdf})", entry.cdf)
    )
    log_mass = call("select", is_above, above, below)
    drawn = dist.draw_in_tail(scalar(low), scalar(high))
    is_cheap = all(cost(e) < _DEAR for e in walk_expression([log_mass]))
    return (log_mass, drawn.routine or drawn.at()) if is_cheap and drawn else None


def _candidates(value: Expr, target: Expr) -> Iterator[Expr]:
    """The random cells that may be each row's own."""
    for read in reads(value):
        if read.tag.is_random and read.indices >= target.indices and all(at.op != "window" for at in read.args):
            yield read


def threshold_of(dist: BoundDistribution, target: Expr, x: Value) -> Threshold | None:
    if not (allowed := _allowed(dist, x)) or not (latent := tuple(_candidates(allowed.value, target))):
        return None
    for read in latent:
        if solved := _solved(allowed, read):
            return Threshold((read,), (solved.low, solved.high))
    return Threshold(latent, None)
