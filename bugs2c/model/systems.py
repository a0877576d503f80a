"""Functions that a routine calls back: equations, integrands and cdfs.

Such a function is lowered with slots for its variables. The parts that have no slot are its parameters, which are
computed once by statements of their own and passed to the routine as further arguments.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from bugs2c.algebra.expr import REDUCTIONS, Array, Expr, node, num, walk
from bugs2c.algebra.simplify import cost, rebuild, substitute
from bugs2c.errors import Span, mistake
from bugs2c.language.entries import Routine
from bugs2c.model.scope import Scope
from bugs2c.model.values import Value, scalar

SLOTS = Array("slot#", is_random=True)
MOST_LINEAR = 10
_CALLS = 300  # of its function that a routine is likely to make, for the estimate of its work
_STEERING = 150  # additions beside each call, to take and judge an adaptive step


def slot(k: int) -> Expr:
    return node("read", num(k), tag=SLOTS)


def is_slot(e: Expr) -> bool:
    return e.op == "read" and e.tag == SLOTS


def with_slots(roots: Sequence[Expr]) -> set[Expr]:
    """The parts whose value changes with a slot."""
    found: set[Expr] = set()
    for e in walk(roots, lambda e: e.args):
        if is_slot(e) or found.intersection(e.args):
            found.add(e)
    return found


def _degree(roots: Sequence[Expr], size: int) -> float:
    """As polynomials in the state. It is infinite for what is none, or reads the time."""
    degree: dict[Expr, float] = {}
    for e in walk(roots, lambda e: () if is_slot(e) else e.args):
        parts = [] if is_slot(e) else [degree[arg] for arg in e.args]
        if is_slot(e):
            degree[e] = 1 if e.args[0].tag < size else inf if e.args[0].tag == size else 0
        elif e.op == "mul":
            degree[e] = sum(parts)
        elif e.op in ("add", "sub", "neg") or (e.op == "div" and not parts[1]) or (e.op == "select" and not parts[0]):
            degree[e] = max(parts)
        else:
            degree[e] = inf if any(parts) else 0
    return max(degree[e] for e in roots)


@dataclass(frozen=True)
class System:
    """Its slots hold the variables, then the time, then the parameters, with the random ones first."""

    size: int
    parameter_count: int
    random_count: int
    is_smooth: bool  # its Jacobians are wanted
    functions: tuple[tuple[str, tuple[Expr, ...]], ...]  # by the runtime's name for each

    @property
    def is_differential(self) -> bool:
        return "rates" in dict(self.functions)

    @property
    def is_linear(self) -> bool:
        """Whether it is for the matrix exponential, whose work grows as the cube of the size."""
        rates = dict(self.functions).get("rates")
        return rates is not None and self.size <= MOST_LINEAR and _degree(rates, self.size) <= 1


def unsupported(span: Span) -> Exception:
    return mistake(
        "the variable of an equation or an integrand can only be used in formulas of single numbers",
        span,
        note="it cannot pick a cell, nor go into a function of a matrix, or a sum or table that the data size",
        help="write such a length as a number; for an input that changes in steps, use ode.block with piecewise",
    )


def is_callable(roots: Sequence[Expr]) -> bool:
    return not any(e.op in (*REDUCTIONS, "window", "routine", "view") for e in with_slots(roots))


def with_reciprocals(roots: Sequence[Expr]) -> list[Expr]:
    """Dividing by what has no slot becomes multiplying by a parameter, since a solver waits on each result."""
    moving, done = with_slots(roots), dict[Expr, Expr]()
    for e in walk(roots, lambda e: e.args if e in moving else ()):
        args = tuple(done[arg] for arg in e.args) if e in moving else e.args
        is_by_parameter = e.op == "div" and e in moving and e.args[1] not in moving
        done[e] = node("mul", args[0], 1 / args[1]) if is_by_parameter else rebuild(e, args)
    return [done[e] for e in roots]


def parameterised(
    size: int, functions: Mapping[str, Sequence[Expr]], span: Span, is_smooth: bool = True
) -> tuple[System, list[Expr]]:
    """The system and its parameters. Those of a draw are plain cells, so that it needs no other statement."""
    roots = [e for outputs in functions.values() for e in outputs]
    if not is_callable(roots):
        raise unsupported(span)
    moving = with_slots(roots)

    def is_parameter(e: Expr) -> bool:
        return e not in moving and e.op != "num" and (is_smooth or not e.args or e.op in ("read", *REDUCTIONS))

    found = filter(is_parameter, walk(roots, lambda e: () if is_parameter(e) or is_slot(e) else e.args))
    parameters = sorted(found, key=lambda e: not e.is_random)
    slots = {e: slot(size + 1 + k) for k, e in enumerate(parameters)}
    made = tuple((name, tuple(substitute(e, slots) for e in outputs)) for name, outputs in functions.items())
    return System(size, len(parameters), sum(e.is_random for e in parameters), is_smooth, made), parameters


def called_back(scope: Scope, routine: Routine, system: System, arguments: list[Value], span: Span) -> Value:
    """The routine's own arguments come first, and then the system's parameters."""
    work = sum(cost(e) for _, outputs in system.functions for e in walk(outputs)) + 20 * system.size
    work += _STEERING * (system.is_differential and not system.is_linear)
    ranks = tuple(value.rank for value in arguments)
    return scope.routine(replace(routine, ranks=ranks, system=system, cost=_CALLS * work), arguments, span)


def inverted(
    scope: Scope, routine: Routine, cdf: Callable[[Value], Value], arguments: list[Value], span: Span
) -> Value | None:
    """A draw or a quantile by solving for the cdf, if that is a formula of single numbers."""
    value = cdf(scalar(slot(0)))
    if value.rank or any(each.rank for each in arguments) or not is_callable([value.at()]):
        return None
    system, parameters = parameterised(1, {"value": [value.at()]}, span, is_smooth=False)
    return called_back(scope, routine, system, [*arguments, *map(scalar, parameters)], span)
