"""The form of an entry in the tables.

A formula may use its entry's parameters, `pi`, `inf`, `nan`, any function of the language, and any primitive of the
algebra. In a distribution `x` is the node's value, `u` is the probability given to a quantile, and `has_data` is
0 if the node's variable has no observed cell.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bugs2c.syntax.tree import Definition

Role = Literal["weights", "precision"]  # a parameter in which a Dirichlet or a Wishart prior is conjugate
Constraint = Literal["simplex", "symmetric", "total"]


class Domain(NamedTuple):
    text: str
    test: str  # a formula in v


ANY = Domain("any number", "1")
POSITIVE = Domain("above 0", "v > 0")
NONNEGATIVE = Domain("0 or more", "v >= 0")
PROBABILITY = Domain("from 0 to 1", "v >= 0 && v <= 1 + 1.0E-9")  # a quotient that should be 1 may round above it
WEIGHTS = Domain("0 or more, and not all 0", "1")  # these two are tested as the density is computed
DEFINITE = Domain("symmetric and positive definite", "1")
FIXED = Domain("fixed by the data", "1")


class Param(NamedTuple):
    name: str
    domain: Domain = ANY
    rank: int = 0
    role: Role | None = None


@dataclass(frozen=True)
class Distribution:
    name: str
    params: tuple[Param, ...]
    about: str
    log_density: str = ""
    aliases: tuple[str, ...] = ()
    dialects: tuple[str, ...] = ()  # those in which the name has this meaning; empty for all
    requires: str = "1"  # a joint condition on the parameters
    low: str = "-inf"
    high: str = "inf"
    possible: str = "1"  # any further condition on x
    is_discrete: bool = False
    takes_fractions: bool = False  # an observed count need not be whole
    cdf: str = ""  # for x within the support
    survival: str = ""  # 1 - cdf, where that would lose the far tail
    quantile: str = ""
    draw: str = ""  # left out: by the quantile
    bounded_draw: str = ""  # a draw between `low` and `high`; left out: by the cdf and the quantile
    rank: int = 0
    size: str = ""  # of each dimension of x
    constraint: Constraint | None = None  # what ties the cells of x together
    # Roughly those of x, or of its log or logit if it is bounded, so that a random effect can be non-centred.
    location_precision: tuple[str, str] | None = None
    panjer_order: int = 0  # (x + 1) P(x + 1) / P(x) is a constant (1), or linear in x (2), and the count starts at 0
    trials: str = ""  # the parameter that is the size of a binomial
    is_unordered: bool = False
    trick: float | None = None  # observed as this throughout, it adds its term whatever its parameter
    is_function: bool = False  # left unobserved, it is the plain function `draw`
    is_evidence: bool = False  # it adds its term whether or not the node is given
    adds_arguments: bool = False  # it takes any number of arguments, and its one parameter is their sum
    expansion: str = ""  # statements that stand for it; names that are not parameters or x are its own
    is_field: bool = False  # its expansion spreads one joint prior, as of a map, over several statements
    definition: Definition | None = field(default=None, compare=False)  # a user's: own.NAME is a node of its body
    predicts: str = ""  # its last argument has this distribution, whose parameters the expansion knows as field.NAME

    @property
    def is_location_scale(self) -> bool:
        """Whether those two are its own parameters, so that its density has half the log of the precision."""
        return self.location_precision == tuple(param.name for param in self.params[:2])

    @property
    def needs(self) -> str:
        """The legal parameters, in words."""
        domains = [f"{param.name} {param.domain.text}" for param in self.params if param.domain is not ANY]
        requires = "parameters for which `valid` holds" if self.definition else self.requires.replace("&&", "and")
        return "; ".join(domains + [requires] * (self.requires != "1"))


@dataclass(frozen=True)
class Function:
    name: str
    params: tuple[Param, ...]
    about: str
    formula: str
    aliases: tuple[str, ...] = ()
    steps: str = ""  # statements that define further names for the formula
    definition: Definition | None = field(default=None, compare=False)  # a user's, in place of both


@dataclass(frozen=True)
class Routine:
    """A function of whole arrays, written in C as `b2c_NAME`, with `b2c_NAME_adjoint` if it is smooth."""

    name: str
    ranks: tuple[int, ...]
    result_rank: int  # each dimension is as long as the first of argument `sized_by`
    sized_by: int = 0
    is_smooth: bool = False
    power: int = 1  # its work grows as this power of that length
    role: Role | None = None  # its result normalises a parameter with this role
    is_noisy: bool = False
    cost: float = 1  # in additions, before that power
    columns: int | None = None  # the result's second size, if that differs
    system: object = None  # the equations that it is passed
