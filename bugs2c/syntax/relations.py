"""A program's relations as a flat list, each with the loops and conditions around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugs2c.syntax.tree import Conditional, Logical, Loop, Statement, Stochastic, Variable
from bugs2c.syntax.walk import walk

Enclosure = tuple[Loop | Conditional, ...]  # outermost first


@dataclass(frozen=True, eq=False)
class Relation:
    statement: Logical | Stochastic
    within: Enclosure

    @property
    def target(self) -> Variable:
        return self.statement.target

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def is_stochastic(self) -> bool:
        return isinstance(self.statement, Stochastic)

    @property
    def loops(self) -> list[Loop]:
        return [loop for loop in self.within if isinstance(loop, Loop)]

    @property
    def indices(self) -> list[str]:
        return [loop.index for loop in self.loops]

    @property
    def parents(self) -> list[Variable]:
        """What its right side reads, loop indices aside."""
        indices = set(self.indices)
        read = (node for node in walk(self.statement) if isinstance(node, Variable))
        return [node for node in read if node is not self.target and node.name not in indices]


def relations(statements: Sequence[Statement], within: Enclosure = ()) -> Iterator[Relation]:
    for statement in statements:
        if isinstance(statement, Loop | Conditional):
            yield from relations(statement.body, (*within, statement))
        else:
            yield Relation(statement, within)
