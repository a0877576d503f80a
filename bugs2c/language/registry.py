"""The distributions and functions that one model can call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bugs2c.language.dialects import DIALECTS, Dialect
from bugs2c.language.distributions import DISTRIBUTIONS
from bugs2c.language.entries import Distribution, Function
from bugs2c.language.functions import FUNCTIONS, by_name
from bugs2c.language.kinetics import KINETICS
from bugs2c.syntax.tree import DialectName


@dataclass(frozen=True)
class Registry:
    """A name can have several entries, told apart by the number of arguments or by the dialect."""

    dialect: Dialect
    distributions: Mapping[str, Sequence[Distribution]]
    functions: Mapping[str, Sequence[Function]]


def built_in(dialect: DialectName | None) -> Registry:
    return Registry(DIALECTS[dialect], DISTRIBUTIONS, FUNCTIONS | by_name(KINETICS))
