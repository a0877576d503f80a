"""Random effects in coordinates that stay near unit normal whatever their mean and precision are.

The data below a cell x are summarised, in burn-in, as a normal likelihood with precision `pull` and mean
`anchor / pull`. With the prior's mean m and precision t, x is then about normal with precision P = t + pull, so

    x = (t m + anchor) / P + free / sqrt(P).

With no data this is the non-centred form, and with much data the centred one (Kleppe 2019, "Dynamically rescaled
Hamiltonian Monte Carlo"). Any pull and anchor leave the posterior exact.
"""

from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints
from bugs2c.algebra.expr import ONE, WEIGHT, ZERO, Expr, node, reads, walk
from bugs2c.algebra.simplify import call, substitute
from bugs2c.model.statements import Factor
from bugs2c.samplers.conditional import Moves, varying_density, with_guards
from bugs2c.samplers.gradient import plane, total
from bugs2c.samplers.kernels import Kernel, Output


class Centring(NamedTuple):
    place: Kernel
    release: Kernel
    gradient: Kernel
    jacobian: Kernel


def non_centred(factor: Factor, moves: Moves, is_ordered: bool) -> Centring | None:
    names, x = factor.distribution.location_precision, factor.target
    if names is None or factor.is_truncated or factor.censoring:
        return None
    mean, prior_precision = ({param.name: e for param, e in factor.parameters}[name] for name in names)
    if not any(map(moves, reads(mean, prior_precision))):
        return None
    free, precision = plane(x, "free"), prior_precision + plane(x, "pull")

    def centre(spread: Expr) -> Expr:
        return (prior_precision * mean + plane(x, "anchor")) * (spread * spread)

    def steers(e: Expr) -> bool:
        return e is free if e.op == "plane" else moves(e)

    # Placing finds the spread, and the other passes reuse it. The gradient needs only the slope of the log Jacobian.
    spread = 1 / call("sqrt", precision)
    kept_spread = node("known_inverse_root", precision, plane(x, "spread"))
    placed = centre(kept_spread) + free * kept_spread
    density, own_log = varying_density(factor, moves, moves), call("log", prior_precision)
    is_only_normaliser = own_log in walk([density]) and own_log not in walk(e for _, e in factor.parameters)
    is_merged = own_log.op == "log" and is_only_normaliser  # then one logarithm serves both
    log_jacobian = 0.5 * call(
        "log", (prior_precision if is_merged else ONE) * (plane(x, "spread") * plane(x, "spread"))
    )
    density = substitute(density, {x: placed})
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
        Output("set", centre(spread) + free * spread, x),
        Output("set", spread, x, "spread"),
    )
    return Centring(
        Kernel("place", "from its free coordinate", placing, is_ordered=is_ordered),
        Kernel(
            "release", "its free coordinate", (Output("set", (x - centre(spread)) / spread, x, "free"),), is_hot=False
        ),
        Kernel(
            "free_gradient",
            "its log density and gradient in free coordinates",
            (total(with_guards(factor, density, moves)), *outputs),
            is_ordered=is_ordered,
            is_backward=True,
        ),
        Kernel("jacobian", "the rest of that log density", (Output("term", log_jacobian),)),
    )
