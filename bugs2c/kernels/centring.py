"""Random effects in coordinates that stay near unit normal whatever their mean and precision are.

The data below a cell x are summarised, in burn-in, as a normal likelihood with precision `pull` and mean
`anchor / pull`. With the prior's mean m and precision t, x is then about normal with precision P = t + pull, so

    x = (t m + anchor) / P + free / sqrt(P).

With no data this is the non-centred form, and with much data the centred one (Kleppe 2019, "Dynamically rescaled
Hamiltonian Monte Carlo"). Any pull and anchor leave the posterior exact. A bounded cell, such as a gamma or beta
effect, is treated so on the log or logit scale.
"""

from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints
from bugs2c.algebra.expr import INFINITY, ONE, WEIGHT, ZERO, Expr, node, reads, walk
from bugs2c.algebra.simplify import call, substitute
from bugs2c.kernels.basic import Kernel, Output, guarded
from bugs2c.kernels.conditional import Moves, varying_density, with_guards
from bugs2c.kernels.gradient import plane, total
from bugs2c.model.statements import Factor


class Centring(NamedTuple):
    place: Kernel
    release: Kernel
    gradient: Kernel
    jacobian: Kernel


class _Scale(NamedTuple):
    """Maps between a cell x and an unbounded u. The runtime picks the same scale from the same bounds."""

    low: Expr
    high: Expr

    def natural(self, u: Expr) -> Expr:
        if self.high is INFINITY:
            return u if self.low is -INFINITY else self.low + call("exp", u)
        return self.low + (self.high - self.low) * call("ilogit", u)

    def unbounded(self, x: Expr) -> Expr:
        if self.high is INFINITY:
            return x if self.low is -INFINITY else call("log", x - self.low)
        return call("log", (x - self.low) / (self.high - x))

    def log_slope(self, u: Expr) -> Expr:
        if self.high is INFINITY:
            return ZERO if self.low is -INFINITY else u
        return -call("softplus", u) - call("softplus", -u)

    def has_inside(self, x: Expr) -> tuple[Expr, ...]:
        """A cell that has rounded to its bound could never leave."""
        return () if self.low is -INFINITY else (call("gt", x, self.low), call("lt", x, self.high))


def non_centred(factor: Factor, moves: Moves, is_ordered: bool) -> Centring | None:
    if not any(map(moves, reads(*factor.location_precision))):
        return None
    x, scale, (mean, prior_precision) = factor.target, _Scale(factor.low, factor.high), factor.location_precision
    free, precision = plane(x, "free"), prior_precision + plane(x, "pull")

    def centre(spread: Expr) -> Expr:
        return (prior_precision * mean + plane(x, "anchor")) * (spread * spread)

    def steers(e: Expr) -> bool:
        return e is free if e.op == "plane" else moves(e)

    # Placing finds the spread, and the other passes reuse it. The gradient needs only the slope of the log Jacobian.
    spread = 1 / call("sqrt", precision)
    kept_spread = node("known_inverse_root", precision, plane(x, "spread"))
    unbounded = centre(kept_spread) + free * kept_spread
    placed = scale.natural(unbounded)
    density, own_log = varying_density(factor, moves, moves), call("log", prior_precision)
    # Where the density has half the log of the precision, one logarithm serves both it and the Jacobian.
    is_only_normaliser = own_log in walk([density]) and own_log not in walk(e for _, e in factor.parameters)
    is_merged = own_log.op == "log" and is_only_normaliser and factor.distribution.is_location_scale
    log_jacobian = 0.5 * call(
        "log", (prior_precision if is_merged else ONE) * (plane(x, "spread") * plane(x, "spread"))
    )
    density = substitute(density, {x: placed}) + scale.log_slope(unbounded)
    slope_of_jacobian = -0.5 * node("known_log_slope", precision, kept_spread * kept_spread)
    shares = adjoints(density + slope_of_jacobian + plane(x, "adjoint") * placed, WEIGHT, steers)
    outputs = [
        Output("set", share.value, x, "free_adjoint")
        if share.read is free
        else Output("add", share.value, share.read, "adjoint")
        for share in shares
    ]
    density = substitute(density, {own_log: ZERO}) if is_merged else density
    placing = (
        Output("set", scale.natural(centre(spread) + free * spread), x),
        Output("set", spread, x, "spread"),
    )
    return Centring(
        Kernel("place", "from its free coordinate", placing, is_ordered=is_ordered),
        Kernel(
            "release",
            "its free coordinate",
            (Output("set", (scale.unbounded(x) - centre(spread)) / spread, x, "free"),),
            is_hot=False,
        ),
        Kernel(
            "free_gradient",
            "its log density and gradient in free coordinates",
            (total(guarded(with_guards(factor, density, moves), (), scale.has_inside(x))), *outputs),
            is_ordered=is_ordered,
            is_backward=True,
        ),
        Kernel("jacobian", "the rest of that log density", (Output("term", log_jacobian),)),
    )
