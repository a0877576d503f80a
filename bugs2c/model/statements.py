"""A model after lowering: flat statements, each with its own loops, over expressions of the algebra."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bugs2c.algebra.expr import EVERY_ROW, ZERO, Expr, label_of
from bugs2c.errors import Source, Span
from bugs2c.language.entries import Distribution, Param, Role
from bugs2c.model.colons import LooseRange


class Loop(NamedTuple):
    name: str
    low: Expr
    high: Expr


class SameSize(NamedTuple):
    """Two sizes that bind must find equal."""

    first: Expr
    second: Expr
    span: Span
    cause: str = ""  # the message, if the sizes themselves would not explain it


class Threshold(NamedTuple):
    """What an observed function such as dinterval says of a latent cell."""

    latent: tuple[Expr, ...]
    ends: tuple[Expr, Expr] | None  # between which the one latent cell lies, if the function can be solved for it


@dataclass(frozen=True, eq=False, kw_only=True)
class Statement:
    """By itself, a `var` declaration: the target's positions are the variable's sizes."""

    target: Expr  # a read; its windows cover the cells of a vector or a matrix
    loops: tuple[Loop, ...]
    span: Span
    places: dict[Expr | str, Span] = field(repr=False)  # where each read, and failing that each name, was written
    sizes: tuple[SameSize, ...] = ()
    inlined: tuple[Expr, ...] = ()  # cells whose definitions stand in their place; bind checks that they exist
    part_of: Distribution | None = None  # the distribution that the user wrote, if this is part of its expansion

    @property
    def name(self) -> str:
        return str(self.target.tag.name)

    def place(self, read: Expr) -> Span:
        return self.places.get(read) or self.places.get(read.tag.name) or self.span


@dataclass(frozen=True, eq=False, kw_only=True)
class Assignment(Statement):
    value: Expr  # a routine fills all of the target's cells
    is_data: bool = False  # it runs once, at bind, even if it draws
    is_cut: bool = False
    role: Role | None = None  # it is the normaliser of a parameter with this role
    is_field: bool = False  # the user wrote `~`, and an expansion made it logical

    @property
    def is_noisy(self) -> bool:
        """Whether it draws, so that the same parents give another value each time."""
        return EVERY_ROW in self.value.indices or (self.value.op == "routine" and self.value.tag.is_noisy)


@dataclass(frozen=True, eq=False, kw_only=True)
class Factor(Statement):
    distribution: Distribution
    density: Expr  # the log density, wherever the guards hold
    legal: tuple[Expr, ...]  # guards on the parameters
    possible: tuple[Expr, ...]  # guards on the value
    low: Expr
    high: Expr
    draw: Expr | None
    parameters: tuple[tuple[Param, Expr], ...]  # the scalar ones
    roles: dict[Expr, Role]  # the reads through which a Dirichlet or a Wishart prior stays conjugate
    location_precision: tuple[Expr, ...] = ()  # if it can be non-centred
    is_truncated: bool = False
    censoring: tuple[Expr, Expr] | None = None
    censored_density: Expr = ZERO  # the log probability of the censoring interval
    threshold: Threshold | None = None
    interval_density: Expr | None = None  # the log probability between the target's `low` and `high` planes
    tail: tuple[Expr, Expr] | None = None  # the same where only one of them confines it; and a draw from there
    is_unnormalised: bool = False
    is_trick: bool = False  # it stands in for the statement before it when that is the zeros or ones trick

    @property
    def guards(self) -> tuple[Expr, ...]:
        return self.legal + self.possible

    @property
    def is_scalar(self) -> bool:
        return self.distribution.rank == 0

    @property
    def needs_sampling(self) -> bool:
        """Whether an unobserved cell with nothing below it must still be updated, not just drawn forward."""
        return self.draw is None or self.censoring is not None or not self.is_scalar


class Variable(NamedTuple):
    name: str
    rank: int
    is_random: bool
    is_flat: bool = False  # only ever read whole, so data of any shape will do
    is_guessed: bool = False  # neither subscripts nor data showed its rank

    @property
    def is_hidden(self) -> bool:
        """Whether the compiler made it."""
        return label_of(self.name) != self.name


@dataclass(frozen=True)
class Model:
    source: Source
    loose_ranges: list[LooseRange]
    variables: dict[str, Variable]
    statements: tuple[Statement, ...]
    names: dict[Expr, str]  # the logical node that an inlined expression came from


def live_parts(statement: Statement) -> tuple[Expr, ...]:
    """The expressions through which the sampler sees a statement's parents."""
    if isinstance(statement, Factor):
        return (statement.density, *statement.guards)
    return (statement.value,) if isinstance(statement, Assignment) else ()


def all_parts(statement: Statement) -> tuple[Expr, ...]:
    """Every expression of a statement that is computed at run time."""
    if not isinstance(statement, Factor):
        return live_parts(statement)
    rest: tuple[Expr, ...] = (statement.low, statement.high, statement.draw or ZERO, statement.censored_density)
    ends = statement.threshold and statement.threshold.ends
    rest += (statement.interval_density or ZERO, *(ends or ()), *(statement.tail or ()))
    return (*live_parts(statement), *rest, *(statement.censoring or ()), *(e for _, e in statement.parameters))
