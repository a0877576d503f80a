"""A `~` statement as a factor of the joint density."""

import math
from dataclasses import replace

from bugs2c.algebra.expr import EVERY_ROW, INFINITY, NAN, ZERO, Expr, node, num, reads, walk
from bugs2c.algebra.primitives import POSITIVE, REAL
from bugs2c.algebra.ranges import interval
from bugs2c.algebra.simplify import call, clauses, substitute
from bugs2c.errors import mistake
from bugs2c.language.entries import Role
from bugs2c.model.bound_distribution import BoundDistribution
from bugs2c.model.censoring import tail_of, threshold_of
from bugs2c.model.scope import Scope
from bugs2c.model.statements import Factor
from bugs2c.model.values import Value, scalar
from bugs2c.syntax.tree import Bounds

_ROLE_OF_VALUE: dict[str | None, Role] = {"simplex": "weights", "symmetric": "precision"}
_PRECISION_OF_A_TAIL = 0.4  # between that of the log of an exponential and that of the logit of a uniform
Limits = tuple[Value | None, Value | None]


def _watched(value: Value, seen: list[Expr]) -> Value:
    def at(*where: Expr) -> Expr:
        seen.append(value.at(*where))
        return seen[-1]

    return Value(value.shape, at)


def _narrowed(low: Expr, high: Expr, limits: Limits) -> tuple[Expr, Expr]:
    least, most = limits
    return call("max", low, least.at()) if least else low, call("min", high, most.at()) if most else high


def _near_normal_within(whole: tuple[Expr, ...], low: Expr, high: Expr) -> tuple[Expr, ...]:
    """The location and precision of a truncated normal on the log or logit scale, from its mode and curvature there."""
    mean, precision = whole

    def mode_from_bound(depth: Expr) -> Expr:
        return (depth + call("sqrt", call("square", depth) + 4 / precision)) / 2

    above, below = mode_from_bound(mean - low), mode_from_bound(high - mean)
    if high is INFINITY:
        location, slope = call("log", above), above
    elif low is -INFINITY:
        location, slope = -call("log", below), below
    else:
        location, slope = call("log", above / below), above * below / (above + below)
    return location, call("square", slope) * precision + _PRECISION_OF_A_TAIL


def bounded_draw(dist: BoundDistribution, limits: Limits) -> Value | None:
    """A draw within the limits. It is NaN for illegal parameters; a routine makes that check itself."""
    if limits == (None, None):
        drawn = dist.draw()
    else:
        support = dist.formula(dist.distribution.low).at(), dist.formula(dist.distribution.high).at()
        drawn = dist.draw_between(*map(scalar, _narrowed(*support, limits)))
    return dist.if_legal(drawn) if drawn and not drawn.routine else drawn


def _with_plain_powers(density: Expr, dist: BoundDistribution, target: Expr) -> Expr:
    """A power needs no care for the sign of its base where the support and the legal parameters rule that out."""
    tests = [clause for test in dist.legal() for clause in clauses(test.at())]
    bounds = {test.args[0]: POSITIVE for test in tests if test.op == "gt" and test.args[1] is ZERO}
    bounds[target] = interval(dist.formula(dist.distribution.low).at())[0], math.inf
    powers = [e for e in walk([density]) if e.op == "pow"]
    powers = [e for e in powers if interval(e.args[0], lambda part: bounds.get(part, REAL))[0] >= 0]
    return substitute(density, {e: call("exp", call("mul0", e.args[1], call("log", e.args[0]))) for e in powers})


def factor(
    scope: Scope, dist: BoundDistribution, target: Expr, x: Value, bounds: Bounds | None, limits: Limits
) -> Factor:
    distribution = dist.distribution
    if bounds and (distribution.is_function or distribution.constraint or (distribution.rank and bounds.kind == "T")):
        raise mistake(f"{distribution.name} cannot be bounded", bounds.span)
    is_truncated = bool(bounds and bounds.kind == "T" and limits != (None, None))
    is_censored = not is_truncated and limits != (None, None)
    if distribution.name == "dmnorm" and target.tag.name in scope.parents:  # It may be an effect, to be non-centred.
        dist = replace(dist, arguments={name: scope.as_one_array(value) for name, value in dist.arguments.items()})
    drawn = bounded_draw(dist, limits if is_truncated else (None, None))

    seen: dict[Role, list[Expr]] = {"weights": [], "precision": []}
    watched = {
        p.name: _watched(dist.arguments[p.name], seen[p.role]) for p in distribution.params if p.role and not bounds
    }
    dist = replace(dist, arguments=dist.arguments | watched)
    if own_role := _ROLE_OF_VALUE.get(distribution.constraint):
        x = _watched(x, seen[own_role])

    def settled(value: Value | Expr) -> Expr:
        def stays(e: Expr) -> bool:
            is_over_x = any(read.tag == target.tag if distribution.rank else read is target for read in reads(e))
            is_over_x |= any(part.op == "plane" for part in walk([e]))
            # Draws and dinterval are not split into hidden nodes: the runtime must see what they read.
            return is_over_x or EVERY_ROW in e.indices or distribution.name == "dinterval"

        return scope.settle(value.at() if isinstance(value, Value) else value, stays=stays, moves_data=False)

    density = dist.raw_log_density(x).at()
    density = _with_plain_powers(density, dist, target) if distribution.definition else density
    low, high = settled(dist.formula(distribution.low)), settled(dist.formula(distribution.high))
    support = low, high
    parameters = tuple((param, dist.arguments[param.name].at()) for param in distribution.params if not param.rank)
    normaliser = None
    if is_truncated:
        low, high = _narrowed(low, high, limits)
        if distribution.cdf or any(read.is_random and read is not target for read in reads(density)):
            normaliser = dist.log_probability(*limits).at()
            is_shared = normaliser.is_random and 0 < len(normaliser.indices) < len(scope.frame.loops)
            density -= scope.hide(normaliser, "normaliser") if is_shared else normaliser
    possible = [settled(dist.formula(distribution.possible, x=x))]
    if not distribution.rank:
        possible += [call("ge", target, low)] * (low is not -INFINITY)
        possible += [call("le", target, high)] * (high is not INFINITY)
    density = settled(density)
    keeps_scale = (low, high) == support if INFINITY in support else low.op == high.op == "num"
    keeps_scale |= distribution.is_discrete and not is_truncated
    formulas = distribution.location_precision if not is_censored else None
    near_normal = tuple(dist.formula(text).at() for text in formulas or ())
    if not keeps_scale:
        is_cut_from_line = support == (-INFINITY, INFINITY) and low.op == high.op == "num"
        near_normal = _near_normal_within(near_normal, low, high) if near_normal and is_cut_from_line else ()
    normalisers = {read: scope.roles[read.tag.name] for read in reads(density) if read.tag.name in scope.roles}
    roles = {e: role for role, cells in seen.items() if all(e.op == "read" for e in cells) for e in cells}
    threshold = threshold_of(dist, target, x)
    if threshold and threshold.ends:
        threshold = threshold._replace(ends=(settled(threshold.ends[0]), settled(threshold.ends[1])))
    interval_density = None
    if target.tag.name in scope.censorable and distribution.cdf and not distribution.rank:
        ends = _narrowed(node("plane", target, tag="low"), node("plane", target, tag="high"), limits)
        interval_density = settled(dist.log_probability(scalar(ends[0]), scalar(ends[1])).at() - (normaliser or 0))
    is_confined = (is_censored or target.tag.name in scope.censorable) and not is_truncated
    tail = tail_of(dist, target) if is_confined and low.op == high.op == "num" else None
    return Factor(
        distribution=distribution,
        density=density,
        possible=tuple(clause for test in possible for clause in clauses(test)),
        legal=tuple(clause for test in dist.legal() for clause in clauses(settled(test))),
        draw=(drawn.routine or settled(drawn)) if drawn else None,
        censored_density=settled(dist.log_probability(*limits)) if is_censored and distribution.cdf else NAN,
        low=low,
        high=high,
        parameters=parameters,
        roles=roles | (normalisers if roles else {}) | ({target: own_role} if own_role else {}),
        location_precision=tuple(map(settled, near_normal)),
        is_truncated=is_truncated,
        is_unnormalised=is_truncated and normaliser is None,
        threshold=threshold,
        interval_density=interval_density,
        tail=tail and (settled(tail[0]), tail[1] if tail[1].op == "routine" else settled(tail[1])),
        censoring=_narrowed(low, high, limits) if is_censored else None,
        **scope.common(target),
    )


def as_trick(plain: Factor, log_constant: Expr) -> Factor:
    """The zeros or ones trick: with the value known, the density is the user's own term, and needs no guard."""
    assert plain.distribution.trick is not None
    density = substitute(plain.density, {plain.target: num(plain.distribution.trick)})
    return replace(plain, density=density + log_constant, legal=(), possible=(), is_trick=True)
