"""Large counts, non-centred: n = round(u), where u is placed from a standardised coordinate as a random effect is.

A trajectory is steered by the relaxed density, in which n is u itself, and is accepted on the exact one. There u has
the density of n times exp(-k (u - n)), normalised over the half unit to either side. Any tilt k leaves n exact. The
slope of the fitted normal at n makes the steps of that density nearly vanish.
"""

from bugs2c.algebra.expr import Expr, reads
from bugs2c.algebra.simplify import call, substitute
from bugs2c.kernels.basic import Kernel, Output, guarded
from bugs2c.kernels.centring import Kernels, Placement, kernels_of
from bugs2c.kernels.conditional import Moves, varying_density
from bugs2c.kernels.gradient import plane
from bugs2c.model.statements import Factor, Statement, live_parts

_LEAST_TILT = 1e-9  # keeps 0 / 0 out of the normaliser


def can_relax(factor: Statement) -> bool:
    assert isinstance(factor, Factor)
    moments = set(reads(*factor.location_precision))
    is_count = factor.distribution.is_discrete and bool(factor.location_precision)
    return is_count and moments <= set(reads(*live_parts(factor)))


def non_centred(factor: Factor, moves: Moves, is_ordered: bool) -> Kernels:
    n, (mean, precision) = factor.target, factor.location_precision
    at = Placement(n, mean, precision)

    def offset_and_tilt(spread: Expr) -> tuple[Expr, Expr]:
        offset = n - mean - at.shrinkage(spread)
        return offset, offset / (spread * spread)

    # The runtime puts a uniform draw in the standardised plane first, and this inverts the tilted distribution.
    offset, tilt = offset_and_tilt(at.spread)
    size = call("abs", tilt) + _LEAST_TILT
    fraction = -call("log1p", at.standard * call("expm1", -size)) / size - 0.5
    standard = (offset + call("select", call("lt", tilt, 0), -fraction, fraction)) / at.spread

    spread = plane(n, "spread")
    offset, tilt = offset_and_tilt(spread)
    size = call("abs", tilt) + _LEAST_TILT
    tilted = -tilt * (at.standard * spread - offset) - size / 2 + call("log", -spread * size / call("expm1", -size))
    exact = guarded(varying_density(factor, moves, moves) + tilted, factor.legal, factor.possible)

    placed, relaxed = mean + at.deviation(at.kept_spread), mean + at.deviation(at.spread)
    gradient = at.backward(substitute(varying_density(factor, moves, moves), {n: placed}), placed, moves)
    placing, rounding = ((Output("set", value, n), at.keep_spread()) for value in (relaxed, call("rint", relaxed)))
    standardising = (Output("set", standard, n, "standard"), at.keep_spread())
    return kernels_of(placing, standardising, (*gradient,), Output("term", exact), is_ordered) | {
        "place_count": Kernel("place_count", "the same, rounded", rounding, is_ordered=is_ordered)
    }
