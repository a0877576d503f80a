"""Which variables depend on which, from the syntax tree alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugs2c.syntax import walk
from bugs2c.syntax.tree import Conditional, Logical, Loop, Program, Statement, Stochastic, Variable


@dataclass(frozen=True)
class Relation:
    statement: Logical | Stochastic
    loops: tuple[Loop, ...]  # around it, outermost first

    @property
    def name(self) -> str:
        return self.statement.target.name

    @property
    def is_stochastic(self) -> bool:
        return isinstance(self.statement, Stochastic)

    @property
    def parents(self) -> list[Variable]:
        """What its right side reads, loop indices aside."""
        indices = {loop.index for loop in self.loops}
        read = (node for node in walk(self.statement) if isinstance(node, Variable))
        return [node for node in read if node is not self.statement.target and node.name not in indices]


def relations(statements: Sequence[Statement], loops: tuple[Loop, ...] = ()) -> Iterator[Relation]:
    for statement in statements:
        if isinstance(statement, Loop):
            yield from relations(statement.body, (*loops, statement))
        elif isinstance(statement, Conditional):
            yield from relations(statement.body, loops)
        else:
            yield Relation(statement, loops)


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
