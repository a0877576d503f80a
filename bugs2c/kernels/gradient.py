"""Reverse-mode gradients, with each statement's forward and backward passes in one loop."""

from dataclasses import replace
from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints, jumping_reads
from bugs2c.algebra.expr import ONE, WEIGHT, Array, Expr, node, reads, walk
from bugs2c.algebra.simplify import call, cost, expand, substitute
from bugs2c.kernels.basic import Kernel, Output
from bugs2c.kernels.conditional import Moves, varying_density, with_guards
from bugs2c.kernels.quadratic import quadratic_forms
from bugs2c.model.statements import Assignment, Factor

WORTH_DEFERRING = 20  # additions for each row


def plane(read: Expr, name: str) -> Expr:
    return node("plane", read, tag=name)


def adjoint_outputs(root: Expr, seed: Expr, moves: Moves) -> tuple[Output, ...]:
    return tuple(Output("add", a.value, a.read, "adjoint", a.within) for a in adjoints(root, seed, moves))


def total(log_density: Expr) -> Output:
    return Output("total", call("mul0", WEIGHT, log_density))


def _adjoints_of_density(factor: Factor, density: Expr, moves: Moves) -> tuple[Output, ...]:
    """A quadratic form is differentiated as if it were one cell, and the runtime does the rest."""
    forms = [form for form in quadratic_forms(factor) if any(map(moves, reads(form)))]
    form_of = {node("read", tag=Array(f"#form{k}", True)): form for k, form in enumerate(forms)}
    density = substitute(density, {form: cell for cell, form in form_of.items()})
    outputs = []
    for output in adjoint_outputs(density, WEIGHT, lambda read: read in form_of or moves(read)):
        value = substitute(output.value, form_of)
        form = output.target and form_of.get(output.target)
        outputs.append(Output("quadratic", value, within=(form,)) if form else output._replace(value=value))
    return tuple(outputs)


def of_factor(factor: Factor, moves: Moves) -> Kernel | None:
    """It also totals the density, unless that costs more than the gradient needs: a path wants it only at its end."""
    if not any(map(moves, reads(factor.density, *factor.guards))):
        return None
    density = varying_density(factor, moves, moves)
    outputs = _adjoints_of_density(factor, density, moves)
    expanded: dict[Expr, Expr] = {}
    parts = [output.value for output in outputs] + list(quadratic_forms(factor))
    needed = set(walk(expand(part, expanded, for_vector=True) for part in parts))
    extra = sum(cost(e) for e in walk([expand(density, expanded, for_vector=True)]) if e.indices and e not in needed)
    if outputs and extra >= WORTH_DEFERRING:
        return Kernel("gradient", "the gradient of its log density", outputs)
    outputs = (total(with_guards(factor, density, moves)), *outputs)
    return Kernel("gradient", "its log density, less constants, and the gradient", outputs)


def relaxed(statement: Assignment | Factor, moves: Moves, is_ordered: bool) -> Kernel | None:
    """The gradient by counts too. It only steers, so a factor's needs no density."""
    if isinstance(statement, Assignment):
        kernel = of_assignment(statement, moves, is_ordered)
        return kernel and replace(kernel, verb="relaxed", about="passes its adjoint to its parents, counts too")
    outputs = adjoint_outputs(varying_density(statement, moves, moves), WEIGHT, moves)
    return Kernel("relaxed", "the gradient of its log density, by counts too", outputs) if outputs else None


def of_assignment(assignment: Assignment, moves: Moves, is_ordered: bool) -> Kernel | None:
    value, target = assignment.value, assignment.target
    outputs: tuple[Output, ...]
    if value.op == "routine":
        outputs = (Output("routine", value, target, "adjoint"),) if value.tag.is_smooth else ()
    else:
        outputs = adjoint_outputs(value, WEIGHT * plane(target, "adjoint"), moves)
    if not outputs or assignment.is_cut:
        return None
    return Kernel("backward", "passes its adjoint to its parents", outputs, is_ordered=is_ordered, is_backward=True)


class Nonsmooth(NamedTuple):
    """The reads in which a statement is not differentiable."""

    jumps: set[Expr]  # a gradient cannot guide them: they are only tested, or they move the edge of the support
    kinks: set[
        Expr
    ]  # they are tested and also used, so the branches may well meet; or a cell follows the bound that they set


def nonsmooth_reads(statement: Assignment | Factor, moves: Moves, follows_bounds: bool = False) -> Nonsmooth:
    root = statement.value if isinstance(statement, Assignment) else statement.density
    if root.op == "routine":
        return Nonsmooth(set() if root.tag.is_smooth else set(reads(root)), set())
    edges: set[Expr] = set()
    if isinstance(statement, Factor) and statement.is_scalar:
        edges = {read for read in reads(*statement.possible) if read is not statement.target}
    tested = jumping_reads(root)
    guided = {share.read for share in adjoints(root, ONE, moves)} if any(map(moves, tested)) else set()
    followed = set(reads(statement.low, statement.high)) if isinstance(statement, Factor) and follows_bounds else set()
    return Nonsmooth((edges | (tested - guided)) - followed, ((tested & guided) - edges) | followed)
