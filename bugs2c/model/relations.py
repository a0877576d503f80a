"""A program as a flat list of relations, with the distributions that stand for other statements expanded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from bugs2c.errors import Span, mistake
from bugs2c.language.dialects import Dialect
from bugs2c.language.entries import Distribution
from bugs2c.language.registry import Registry
from bugs2c.model.expansion import expand, has_expansion, meaning
from bugs2c.syntax import relations as written
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Call, Conditional, Program, Stochastic, Variable


@dataclass(frozen=True, eq=False)
class Relation(written.Relation):
    is_data: bool
    part_of: Distribution | None = None  # the distribution that the user wrote, if this is part of its expansion

    @property
    def is_expanded(self) -> bool:
        return self.part_of is not None


def parent_names(flat: Iterable[Relation]) -> set[str]:
    statements = (relation.statement for relation in flat)
    right_sides = (each.distribution if isinstance(each, Stochastic) else each.value for each in statements)
    return {part.name for part in walk(*right_sides) if isinstance(part, Variable)}


def _refuse_foreign_if(statement: Conditional, dialect: Dialect) -> None:
    calls = {node.name for node in walk(statement.condition) if isinstance(node, Call)}
    is_comparison = calls & {"<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"}
    if not dialect.follows_r and (is_comparison or not dialect.has_if):
        raise mistake(
            "BUGS has no `if` like R's: a model states relations, and runs no steps",
            statement.condition.span,
            note="MultiBUGS has `if (k)` for a whole number, and NIMBLE for a condition; the data must fix either",
            help="choose between values with `y <- ifelse(condition, a, b)`",
        )


def relations(program: Program, registry: Registry) -> list[Relation]:
    serials = count(1)

    def expanded(found: Iterable[written.Relation], is_data: bool, part_of: Distribution | None) -> Iterator[Relation]:
        for relation in found:
            statement = relation.statement
            if isinstance(statement, Stochastic) and has_expansion(statement.distribution, registry):
                entry = meaning(statement.distribution, program, registry)
                body = expand(statement, entry, relation.loops, next(serials), program, registry)
                yield from expanded(written.relations(body, relation.within), is_data, part_of or entry)
            else:
                yield Relation(statement, relation.within, is_data, part_of)

    if not any(written.relations(program.statements)):
        raise mistake("the model has no statements", Span(program.source, 0, 1))
    for node in walk(*program.data_block, *program.statements):
        if isinstance(node, Conditional):
            _refuse_foreign_if(node, registry.dialect)
    return [
        *expanded(written.relations(program.constants + program.data_block), True, None),
        *expanded(written.relations(program.statements), False, None),
    ]
