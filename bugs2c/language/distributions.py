"""Every distribution, by name."""

from bugs2c.language.continuous import CONTINUOUS
from bugs2c.language.discrete import DISCRETE
from bugs2c.language.ecology import ECOLOGY
from bugs2c.language.entries import Distribution
from bugs2c.language.lifetimes import RELIABILITY, RUNJAGS
from bugs2c.language.multivariate import MULTIVARIATE
from bugs2c.language.spatial import SPATIAL

ALL = (*CONTINUOUS, *DISCRETE, *MULTIVARIATE, *SPATIAL, *ECOLOGY, *RELIABILITY, *RUNJAGS)

# A name can have several meanings, told apart by the number of arguments or by the dialect.
DISTRIBUTIONS: dict[str, list[Distribution]] = {}
for _entry in ALL:
    for _name in (_entry.name, *_entry.aliases):
        DISTRIBUTIONS.setdefault(_name, []).append(_entry)
