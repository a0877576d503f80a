"""What the runtime needs to sum finite discrete cells out: it evaluates each row at each of their values."""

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
