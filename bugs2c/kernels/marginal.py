"""What the runtime needs to marginalise discrete cells: it evaluates each row at some or all of their values."""

from bugs2c.algebra.expr import ZERO, Expr, reads
from bugs2c.algebra.simplify import substitute
from bugs2c.kernels.conditional import Moves
from bugs2c.model.statements import Factor


def absorbing_reads(factor: Factor, is_discrete: Moves) -> set[Expr]:
    """The reads such as z in dbern(z * p): where one is 0, the term depends on no other parent.

    Bind evaluates those terms once. A sighting then proves z = 1, which leaves far less to sum over.
    """
    found = set()
    for z in filter(is_discrete, reads(factor.density)):
        rest = reads(*(substitute(e, {z: ZERO}) for e in (factor.density, *factor.guards)))
        if z is not factor.target and all(read is factor.target or not read.is_random for read in rest):
            found.add(z)
    return found


def _is_whole(factor: Factor) -> bool:
    return not (factor.is_truncated or factor.censoring or factor.is_trick)


def panjer_order(factor: Factor) -> int:
    """Whether the count can be summed as a series, and from how many of its first ratios."""
    is_own_parent = factor.target in reads(*(value for _, value in factor.parameters))
    return factor.distribution.panjer_order * (_is_whole(factor) and not is_own_parent)


def trials_reads(factor: Factor) -> set[Expr]:
    """The read N in dbin(p, N), unless p depends on it too."""
    sizes = {value for param, value in factor.parameters if param.name == factor.distribution.trials}
    others = reads(*(value for param, value in factor.parameters if param.name != factor.distribution.trials))
    return {size for size in sizes if size.op == "read" and size not in others and _is_whole(factor)}
