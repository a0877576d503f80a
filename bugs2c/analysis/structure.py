"""Which variables depend on which, from the syntax tree alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Program


def closure(names: Iterable[str], step: Mapping[str, set[str]]) -> set[str]:
    """The names, and all that steps from them reach."""
    found = set(names)
    while fresh := {other for name in found for other in step.get(name, ())} - found:
        found |= fresh
    return found


def children_of(program: Program) -> dict[str, set[str]]:
    children = defaultdict(set)
    for relation in relations(program.statements):
        for parent in relation.parents:
            children[parent.name].add(relation.name)
    return children


def stochastic_names(program: Program) -> list[str]:
    return list(dict.fromkeys(relation.name for relation in relations(program.statements) if relation.is_stochastic))


def density_inputs(program: Program, name: str) -> set[str]:
    """The variables that a `~` variable's density reads, directly or through logical nodes."""
    pending: list[str] = []
    inputs: dict[str, list[str]] = {}
    for relation in relations(program.statements):
        if not relation.is_stochastic:
            inputs.setdefault(relation.name, []).extend(parent.name for parent in relation.parents)
        elif relation.name == name:
            pending += [parent.name for parent in relation.parents]
    found: set[str] = set()
    while pending:
        found.add(parent := pending.pop())
        pending += inputs.pop(parent, [])
    return found
