"""Which of a row's data have sufficient statistics: those that its log density is jointly quadratic in."""

from bugs2c.algebra.curvature import curvature
from bugs2c.algebra.expr import Expr, reads
from bugs2c.kernels.conditional import Moves
from bugs2c.model.statements import Factor


def summed_reads(factor: Factor, may_be_data: Moves) -> set[Expr]:
    """The value, and as many of the covariates as keep that form; or none. Bind groups rows by the other reads."""
    if not (factor.loops and factor.is_scalar) or factor.distribution.is_discrete or factor.censoring:
        return set()
    found: set[Expr] = set()
    covariates = [read for read in reads(factor.density) if read.indices and not read.axes and may_be_data(read)]
    tested = set(reads(*factor.guards))
    for read in (factor.target, *covariates):
        if read not in tested and curvature(factor.density, (found | {read}).__contains__).degree <= 2:
            found.add(read)
    return found if factor.target in found else set()
