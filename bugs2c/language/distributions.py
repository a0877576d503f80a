"""Every distribution, by name."""

from bugs2c.language.continuous import CONTINUOUS
from bugs2c.language.discrete import DISCRETE
from bugs2c.language.entries import Distribution
from bugs2c.language.multivariate import MULTIVARIATE
from bugs2c.language.spatial import SPATIAL

ALL = (*CONTINUOUS, *DISCRETE, *MULTIVARIATE, *SPATIAL)

# A name can have several meanings, told apart by the number of arguments or by the dialect.
DISTRIBUTIONS: dict[str, list[Distribution]] = {}
for _entry in ALL:
    for _name in (_entry.name, *_entry.aliases):
        DISTRIBUTIONS.setdefault(_name, []).append(_entry)

UNSUPPORTED = (
    *("ode", "ode.solution", "ode.block", "integral", "solution", "dmstate", "mexp"),
    *("dstable", "dpolygene", "spatial.matern"),
    *("dbs", "dburrX", "dburrXII", "dexp.power", "dexp.weib", "dext.exp", "dext.weib", "dflex.weib", "dgen.exp"),
    *("dgp.weib", "dgpz", "dgumbel", "dinv.gauss", "dinv.weib", "dlin.fr", "dlogistic.exp", "dlog.logis"),
    *("dlog.weib", "dweib.modified"),
)
