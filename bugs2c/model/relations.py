"""A program as a flat list of relations, with the distributions that stand for other statements expanded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from bugs2c.errors import Span, mistake
from bugs2c.language.dialects import Dialect
from bugs2c.language.entries import Distribution
from bugs2c.language.registry import Registry
from bugs2c.model.expansion import expand, has_expansion, meaning
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Call, Conditional, Logical, Loop, Program, Statement, Stochastic, Variable


@dataclass(frozen=True, eq=False)
class Relation:
    statement: Logical | Stochastic
    within: tuple[Loop | Conditional, ...]
    is_data: bool
    part_of: Distribution | None = None  # the distribution that the user wrote, if this is part of its expansion

    @property
    def is_expanded(self) -> bool:
        return self.part_of is not None

    @property
    def target(self) -> Variable:
        return self.statement.target

    @property
    def indices(self) -> list[str]:
        return [loop.index for loop in self.within if isinstance(loop, Loop)]


def _refuse_foreign_if(statement: Conditional, dialect: Dialect) -> None:
    calls = {node.name for node in walk(statement.condition) if isinstance(node, Call)}
    if not dialect.has_if or calls & {"<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"}:
        raise mistake(
            "BUGS has no `if` like R's: a model states relations, and runs no steps",
            statement.condition.span,
            note="MultiBUGS alone has `if (k) { }`, for a whole number k that the data fix",
            help="choose between values with `y <- ifelse(condition, a, b)`",
        )


def relations(program: Program, registry: Registry) -> list[Relation]:
    serials = count(1)

    def flatten(statements: tuple[Statement, ...], outer: Relation) -> Iterator[Relation]:
        for statement in statements:
            if isinstance(statement, Conditional):
                _refuse_foreign_if(statement, registry.dialect)
            if isinstance(statement, Loop | Conditional):
                yield from flatten(statement.body, replace(outer, within=(*outer.within, statement)))
            elif isinstance(statement, Stochastic) and has_expansion(statement.distribution, registry):
                loops = [loop for loop in outer.within if isinstance(loop, Loop)]
                entry = meaning(statement.distribution, program, registry)
                body = expand(statement, entry, loops, next(serials), program, registry)
                yield from flatten(body, replace(outer, part_of=outer.part_of or entry))
            else:
                yield replace(outer, statement=statement)

    first = next((node for node in walk(*program.statements) if isinstance(node, Logical | Stochastic)), None)
    if first is None:
        raise mistake("the model has no statements", Span(program.source, 0, 1))
    return [
        *flatten(program.constants + program.data_block, Relation(first, (), is_data=True)),
        *flatten(program.statements, Relation(first, (), is_data=False)),
    ]
