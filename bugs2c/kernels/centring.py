"""Random effects in coordinates that stay near unit normal whatever their mean and precision are.

The data below a cell x are summarised, in burn-in, as a normal pseudo-likelihood with precision q and mean h / q. With
the prior's mean m and precision t, x is then about normal with precision P = t + q, so for a standard normal z

    x = m + (h - q m) / P + z / sqrt(P).

With no data this is the non-centred form, and with much data the centred one (Kleppe 2019, "Dynamically rescaled
Hamiltonian Monte Carlo"). Any q and h leave the posterior exact. A bounded cell, such as a gamma or beta effect, is
treated so on the log or logit scale, and a normal vector in matrix form (see routines/non_centring.c).
"""

from dataclasses import replace
from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints
from bugs2c.algebra.expr import INFINITY, ONE, WEIGHT, ZERO, Expr, node, reads, walk
from bugs2c.algebra.simplify import call, substitute
from bugs2c.kernels.basic import Kernel, Output, guarded
from bugs2c.kernels.conditional import Moves, varying_density, with_guards
from bugs2c.kernels.gradient import adjoint_outputs, plane
from bugs2c.model.statements import Factor

Kernels = dict[str, Kernel | None]


class _Scale(NamedTuple):
    """Maps between a cell x and an unbounded u. The runtime picks the same scale from the same fixed bounds."""

    low: Expr
    high: Expr

    def natural(self, u: Expr) -> Expr:
        if self.high is INFINITY:
            return u if self.low is -INFINITY else self.low + call("exp", u)
        if self.low is -INFINITY:
            return self.high - call("exp", -u)
        return self.low + (self.high - self.low) * call("ilogit", u)

    def unbounded(self, x: Expr) -> Expr:
        if self.high is INFINITY:
            return x if self.low is -INFINITY else call("log", x - self.low)
        if self.low is -INFINITY:
            return -call("log", self.high - x)
        return call("log", (x - self.low) / (self.high - x))

    def log_slope(self, u: Expr) -> Expr:
        if self.high is INFINITY:
            return ZERO if self.low is -INFINITY else u
        if self.low is -INFINITY:
            return -u
        return call("log", self.high - self.low) - call("softplus", u) - call("softplus", -u)

    def has_inside(self, x: Expr) -> tuple[Expr, ...]:
        """A cell that has rounded to its bound could never leave."""
        is_unbounded = self.low is -INFINITY and self.high is INFINITY
        return () if is_unbounded else (call("gt", x, self.low), call("lt", x, self.high))


class Placement:
    """Of one cell, from its standardised coordinate. Placing finds the spread, and the other passes reuse it."""

    def __init__(self, x: Expr, mean: Expr, prior_precision: Expr) -> None:
        self.x, self.mean, self.standard = x, mean, plane(x, "standard")
        self.precision = prior_precision + plane(x, "pseudo_precision")
        self.spread = 1 / call("sqrt", self.precision)
        self.kept_spread = node("known_inverse_root", self.precision, plane(x, "spread"))

    def shrinkage(self, spread: Expr) -> Expr:
        """How far the data move the centre from the prior's mean."""
        return (plane(self.x, "pseudo_shift") - plane(self.x, "pseudo_precision") * self.mean) * (spread * spread)

    def deviation(self, spread: Expr) -> Expr:
        return self.shrinkage(spread) + self.standard * spread

    def keep_spread(self) -> Output:
        return Output("set", self.spread, self.x, "spread")

    def backward(self, density: Expr, placed: Expr, moves: Moves) -> list[Output]:
        """The gradient needs only the slope of the log Jacobian."""

        def steers(e: Expr) -> bool:
            return e is self.standard if e.op == "plane" else moves(e)

        jacobian = -0.5 * node("known_log_slope", self.precision, self.kept_spread * self.kept_spread)
        return [
            Output("set", share.value, self.x, "standard_adjoint")
            if share.read is self.standard
            else Output("add", share.value, share.read, "adjoint", share.within)
            for share in adjoints(density + jacobian + plane(self.x, "adjoint") * placed, WEIGHT, steers)
        ]


def has_moving_bounds(factor: Factor, moves: Moves) -> bool:
    """Whether a continuous cell's support depends on other unknowns, so that it is placed within that."""
    is_plain = factor.is_scalar and not (factor.distribution.is_discrete or factor.distribution.is_function)
    return is_plain and not factor.censoring and any(map(moves, reads(factor.low, factor.high)))


def _of_cell(factor: Factor, mean: Expr, prior_precision: Expr, moves: Moves, is_ordered: bool) -> Kernels:
    x, scale = factor.target, _Scale(factor.low, factor.high)
    at = Placement(x, mean, prior_precision)
    deviation = at.deviation(at.kept_spread)
    placed = scale.natural(mean + deviation)
    density, own_log = varying_density(factor, moves, moves), call("log", prior_precision)
    # Where the density has half the log of the precision, one logarithm serves both it and the Jacobian.
    is_only_normaliser = own_log in walk([density]) and own_log not in walk(e for _, e in factor.parameters)
    is_merged = own_log.op == "log" and is_only_normaliser and factor.distribution.is_location_scale
    log_jacobian = 0.5 * call("log", (prior_precision if is_merged else ONE) * call("square", plane(x, "spread")))
    # The deviation is not found by subtraction, which would lose it where the spread is below the mean's rounding.
    density = substitute(density, {scale.unbounded(x) - mean: deviation, x: placed}) + scale.log_slope(mean + deviation)
    gradient = at.backward(density, placed, moves)
    density = substitute(density, {own_log: ZERO}) if is_merged else density
    term = Output("term", guarded(with_guards(factor, density + log_jacobian, moves), (), scale.has_inside(x)))
    placing = Output("set", scale.natural(mean + at.deviation(at.spread)), x)
    standard = Output("set", (scale.unbounded(x) - mean - at.shrinkage(at.spread)) / at.spread, x, "standard")
    return kernels_of((placing, at.keep_spread()), (standard, at.keep_spread()), (*gradient,), term, is_ordered)


def kernels_of(
    placing: tuple[Output, ...],
    standardising: tuple[Output, ...],
    backward: tuple[Output, ...],
    term: Output,
    is_ordered: bool,
) -> Kernels:
    about = "the gradient in standardised coordinates"
    return {
        "placement": Kernel("place", "from its standardised coordinate", placing, is_ordered=is_ordered),
        "standardise": Kernel("standardise", "its standardised coordinate", standardising, is_hot=False),
        "placed_gradient": Kernel("placed_gradient", about, backward, is_ordered=is_ordered, is_backward=True),
        "placed_density": Kernel("placed_density", "its log density in those", (term,)),
    }


def _of_normal_vector(factor: Factor, draw: Expr, moves: Moves, is_ordered: bool) -> Kernels:
    """The routines take the arguments of the draw, and so need the density to read the same arrays."""
    x, arguments = factor.target, reads(draw)
    if not any(map(moves, arguments)) or not {e.tag for e in arguments} <= {e.tag for e in reads(factor.density)}:
        return {}

    def routine(name: str, plane: str = "value") -> Output:
        return Output("routine", node("routine", *draw.args, tag=replace(draw.tag, name=name)), x, plane)

    precision = draw.args[1].args[0].tag
    normaliser = substitute(factor.density, {e: ZERO for e in reads(factor.density) if e.tag == precision})
    backward = (routine("place_mnorm", "adjoint"), *adjoint_outputs(normaliser, WEIGHT, moves))
    placing, standardising = (routine("place_mnorm"),), (routine("standardise_mnorm"),)
    return kernels_of(placing, standardising, backward, Output("term", normaliser), is_ordered)


def non_centred(factor: Factor, moves: Moves, is_ordered: bool) -> Kernels:
    if factor.draw and factor.draw.op == "routine" and factor.draw.tag.name == "draw_mnorm" and not factor.censoring:
        return _of_normal_vector(factor, factor.draw, moves, is_ordered)
    if has_moving_bounds(factor, moves):
        return _of_cell(factor, ZERO, ONE, moves, is_ordered)
    if factor.distribution.is_discrete or not any(map(moves, reads(*factor.location_precision))):
        return {}
    mean, precision = factor.location_precision
    return _of_cell(factor, mean, precision, moves, is_ordered)
