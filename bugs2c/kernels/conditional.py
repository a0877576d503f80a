"""Full conditionals, for enumeration, adaptive rejection, Metropolis and slice sampling, and proofs of their shape."""

from collections.abc import Callable
from typing import Literal

from bugs2c.algebra.collect import without_terms
from bugs2c.algebra.curvature import curvature
from bugs2c.algebra.expr import Expr, dependents, reads
from bugs2c.algebra.simplify import is_costly
from bugs2c.kernels.basic import Kernel, Output, guarded
from bugs2c.model.statements import Assignment, Factor

Moves = Callable[[Expr], bool]
Shape = Literal["quadratic", "concave", "other"]  # a logical statement is "quadratic" if it keeps that shape: affine


def varying_density(factor: Factor, moves: Moves, can_move: Moves) -> Expr:
    """The log density less the terms that stay still while the reads picked by `moves` change.

    A cheap term that some other unknown moves is kept, so that unknowns share one function.
    """
    moving, movable = dependents([factor.density], moves), dependents([factor.density], can_move)
    return without_terms(factor.density, lambda term: term not in movable or is_costly(term), moving)


def with_guards(factor: Factor, density: Expr, moves: Moves) -> Expr:
    """Dropping a constant term never drops a test that can fail."""
    legal, possible = (
        tuple(g for g in guards if any(map(moves, reads(g)))) for guards in (factor.legal, factor.possible)
    )
    return guarded(density, legal, possible)


def term(factor: Factor, moves: Moves, can_move: Moves) -> Kernel:
    density = with_guards(factor, varying_density(factor, moves, can_move), can_move)
    return Kernel("term", "its term in a full conditional, less constants", (Output("term", density),))


def shape(statement: Assignment | Factor, moves: Moves, is_own: bool) -> Shape:
    if isinstance(statement, Assignment):
        return "quadratic" if curvature(statement.value, moves).degree <= 1 else "other"
    bends = curvature(statement.density, moves, statement.guards)
    own_bounds = is_own and not any(map(moves, reads(statement.low, statement.high)))
    guards = [g for g in (statement.legal if own_bounds else statement.guards) if any(map(moves, reads(g)))]
    if statement.distribution.is_function:
        return "other"
    if bends.degree <= 2 and not guards:
        return "quadratic"
    is_interval = all(
        g.op in ("lt", "le", "gt", "ge") and curvature(g.args[0] - g.args[1], moves).degree <= 1 for g in guards
    )
    return "concave" if bends.is_concave and is_interval else "other"
