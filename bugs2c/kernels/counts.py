"""Counts, non-centred: each is found by rounding a function of a standardised coordinate z.

A count with variance r times its mean is nearly normal after the power (1 + r) / 3r, even if the mean is far below 1
(Anscombe 1953; Wilson and Hilferty 1931). On that scale it is placed as a random effect is, and a trajectory is steered
by that normal and by the unrounded count. It is accepted on the exact density: that of the count, spread as a standard
normal over the range of z that rounds to it. Any ranges leave the count exact.
"""

from collections.abc import Iterable
from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints
from bugs2c.algebra.expr import INFINITY, ONE, WEIGHT, ZERO, Array, Expr, node, num, reads
from bugs2c.algebra.simplify import call, substitute
from bugs2c.kernels.basic import Kernel, Output, guarded
from bugs2c.kernels.centring import Kernels, Placement, kernels_of
from bugs2c.kernels.conditional import Moves, varying_density
from bugs2c.kernels.gradient import plane
from bugs2c.language.discrete import LEAST_VARIANCE
from bugs2c.model.statements import Factor, Statement, live_parts

_ENDLESS = num(1e50)  # the range of z for the least count, or the greatest
_LEAST_BASE = 1e-9
_LEAST_CENTRE = 0.2  # of a small mean, however far below 0 the pseudo-likelihood would put the count
_POISSON_SHIFT = 1 / 6


def can_relax(factor: Statement) -> bool:
    assert isinstance(factor, Factor)
    moments = set(reads(*factor.location_precision))
    is_count = factor.distribution.is_discrete and bool(factor.location_precision)
    return is_count and moments <= set(reads(*live_parts(factor)))


def may_be_uniform(factor: Statement) -> bool:
    """Whether it is a category with fixed weights. Bind takes it as a count if those are flat."""
    assert isinstance(factor, Factor)
    is_whole = factor.distribution.is_unordered and not (factor.is_truncated or factor.censoring)
    return is_whole and all(read is factor.target or not read.tag.is_random for read in reads(factor.density))


def _raised(base: Expr, power: Expr) -> Expr:
    return call("exp", power * call("log", base))


class _Prior:
    """A binomial count whose mean is nearer to its top is measured down from there. Its `depth` is from either end."""

    def __init__(self, factor: Factor) -> None:
        mean, precision = factor.location_precision
        self.top = factor.high
        self.is_downward = None if self.top is INFINITY else call("gt", 2 * mean, self.top)
        self.depth = self.measured(mean, self.top) + LEAST_VARIANCE
        is_poisson = precision is 1 / self.depth
        self.precision = precision
        self.inverse_dispersion = ONE if is_poisson else precision * self.depth
        self.power = (1 + self.inverse_dispersion) / 3
        self.skew_shift = (2 / self.inverse_dispersion - 1) / 6  # of the mean beyond the median
        self.shift = call("min", self.skew_shift, _POISSON_SHIFT)  # the part of it that is made before the power
        self.placement = Placement(factor.target, mean, precision)

    def measured(self, count: Expr, top: Expr) -> Expr:
        """A count's depth, or the count at a depth."""
        return count if self.is_downward is None else call("select", self.is_downward, top - count, count)


class _Map:
    """Between z and the count's depth, around the centre that the prior and the pseudo-likelihood agree on."""

    def __init__(self, prior: _Prior, spread: Expr) -> None:
        self.prior, at = prior, prior.placement
        centre = prior.measured(at.mean + at.shrinkage(spread), prior.top) + LEAST_VARIANCE
        self.centre = call("max", centre, _LEAST_CENTRE * call("min", prior.depth, 1))
        self.slope = prior.power * prior.measured(spread, ZERO) / self.centre
        self.base = 1 + self.slope * at.standard
        self.depth = self.centre * _raised(call("max", self.base, _LEAST_BASE), 1 / prior.power) - prior.shift

    def count(self, *, is_rounded: bool) -> Expr:
        depth, top = self.depth, self.prior.top
        if is_rounded:
            depth, top = call("rint", depth), top if top is INFINITY else call("floor", top)
        return self.prior.measured(call("max", call("min", depth, top), 0), top)

    def steering_density(self) -> Expr:
        """Of z, less the log of the spread."""
        prior = self.prior
        log_ratio = call("log", self.centre / prior.depth)
        excess = prior.depth * (call("exp", prior.power * log_ratio) * self.base - 1) / prior.power
        residual = excess + prior.skew_shift - prior.shift
        log_slope = (prior.power - 1) * log_ratio + 0.5 * call("log", prior.precision)
        return log_slope - 0.5 * call("square", residual) * prior.precision

    def gradient(self, moves: Moves) -> list[Output]:
        """It only steers, so for speed it holds the shape of the map fixed, and reuses the count that was placed."""
        prior, at = self.prior, self.prior.placement
        depth = prior.measured(at.x, prior.top)
        size = call("select", call("gt", depth, 0), depth + prior.shift, ZERO)
        fixed = [e for e in (size, prior.inverse_dispersion) if e is not ONE]
        stand_ins = {e: node("read", tag=Array(f"#fixed{k}", True)) for k, e in enumerate(fixed)}
        log_depth = call("log", self.centre) + call("log", call("max", self.base, _LEAST_BASE)) / prior.power
        same_slope = prior.measured(size * log_depth, prior.top)
        density, placed = (substitute(e, stand_ins) for e in (self.steering_density(), same_slope))
        originals = {stand_in: e for e, stand_in in stand_ins.items()}
        outputs = at.backward(density, placed, lambda read: read not in originals and moves(read))
        return [output._replace(value=substitute(output.value, originals)) for output in outputs]

    def range_of(self, count: Expr) -> tuple[Expr, Expr]:
        """Of z."""
        prior = self.prior
        top = prior.top if prior.top is INFINITY else call("floor", prior.top)
        depth = prior.measured(count, top)
        near, far = (
            _raised(call("max", depth + half + prior.shift, _LEAST_BASE) / self.centre, prior.power) - 1
            for half in (-0.5, 0.5)
        )
        near = call("select", call("gt", depth, 0), near, -_ENDLESS) / self.slope
        far = call("select", call("lt", depth, top), far, _ENDLESS) / self.slope
        return call("min", near, far), call("max", near, far)


def _log_normal_mass(low: Expr, high: Expr) -> Expr:
    """In the lower tail, where no digits are lost."""
    whole, part = call("log_phi", call("min", high, -low)), call("log_phi", call("min", low, -high))
    return whole + call("log", -call("expm1", part - whole))


class _Parts(NamedTuple):
    relaxed: Expr
    rounded: Expr
    spread: Output
    standard: Expr  # drawn within the range that rounds to the count
    gradient: Iterable[Output]
    exact: Expr  # the log density of z


def _of_uniform(n: Expr) -> _Parts:
    """By its quantile, which leaves z exactly normal. Bind has narrowed its bounds to the weights that are not 0."""
    z, low, high = plane(n, "standard"), plane(n, "low"), plane(n, "high")
    relaxed, density = low - 0.5 + (high - low + 1) * call("phi", z), -0.5 * call("square", z)
    (slope,) = adjoints(density + plane(n, "adjoint") * relaxed, WEIGHT, lambda e: e is z)
    return _Parts(
        relaxed,
        call("max", call("min", call("rint", relaxed), high), low),
        Output("set", ONE, n, "spread"),
        node("draw_normal_between", ZERO, ONE, *(call("probit", (n - low + k) / (high - low + 1)) for k in (0, 1))),
        [Output("set", slope.value, n, "standard_adjoint")],
        density,
    )


def _of_count(factor: Factor, moves: Moves) -> _Parts:
    n, prior = factor.target, _Prior(factor)
    at = prior.placement
    fresh, kept = _Map(prior, at.spread), _Map(prior, at.kept_spread)
    log_mass = _log_normal_mass(*_Map(prior, plane(n, "spread")).range_of(n))
    spreading = -0.5 * call("square", at.standard) - log_mass
    return _Parts(
        fresh.count(is_rounded=False),
        fresh.count(is_rounded=True),
        at.keep_spread(),
        node("draw_normal_between", ZERO, ONE, *fresh.range_of(n)),
        kept.gradient(moves),
        guarded(varying_density(factor, moves, moves) + spreading, factor.legal, factor.possible),
    )


def non_centred(factor: Factor, moves: Moves, is_ordered: bool) -> Kernels:
    n = factor.target
    parts = _of_uniform(n) if factor.distribution.is_unordered else _of_count(factor, moves)
    placing, rounding = ((Output("set", value, n), parts.spread) for value in (parts.relaxed, parts.rounded))
    standardising = (Output("set", parts.standard, n, "standard"), parts.spread)
    return kernels_of(placing, standardising, (*parts.gradient,), Output("term", parts.exact), is_ordered) | {
        "place_count": Kernel("place_count", "the same, rounded", rounding, is_ordered=is_ordered)
    }
