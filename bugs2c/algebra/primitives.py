"""The scalar functions that the algebra knows: their C, their derivatives and their ranges."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from bugs2c.algebra.expr import NAN, ONE, ZERO, Expr, lift, node

TINY = 5e-324  # as a lower bound: strictly positive
REAL, POSITIVE, NONNEGATIVE = (-math.inf, math.inf), (TINY, math.inf), (0.0, math.inf)
UNIT, PROBABILITY, LOG_PROBABILITY = (0.0, 1.0), (TINY, 1.0), (-math.inf, 0.0)


@dataclass(frozen=True)
class Primitive:
    c: str = ""  # the C function for scalar code
    vector: str = ""  # the one for vector loops; without it or an expansion, its statement stays scalar
    fold: Callable[..., float] | None = None
    partials: Callable[..., tuple[Expr, ...]] | None = None  # of the result and the arguments; None: by differences
    range: tuple[float, float] = REAL
    cost: float = 60  # in additions
    expansion: Callable[..., Expr] | None = None  # in simpler functions, which then share their transcendentals
    jumps: bool = False  # it is a step function


def _f(op: str, *args: Expr | float) -> Expr:
    return node(op, *map(lift, args))


def _decay(x: Expr) -> Expr:
    while x.op == "neg":
        x = x.args[0]
    if x.op == "select" and x.args[1] is -x.args[2]:
        return _decay(x.args[2])
    return _f("exp", -_f("abs", x))


def _ilogit(x: Expr) -> Expr:
    return _f("select", _f("ge", x, 0), 1, _decay(x)) * _f("div", 1, 1 + _decay(x))


def power_by_logs(x: Expr, y: Expr) -> Expr:
    """pow for vector loops. A negative base needs a whole exponent."""
    parity = y - 2 * _f("floor", y / 2)
    sign = _f("select", _f("eq", parity, 0), 1, _f("select", _f("eq", parity, 1), -1, NAN))
    return _f("select", _f("lt", x, 0), sign, 1) * _f("exp", _f("mul0", y, _f("log", _f("abs", x))))


def _log_normal_density(x: Expr) -> Expr:
    return -0.5 * (x * x) - 0.5 * math.log(2 * math.pi)


def _smooth(name: str, slope: Callable[[Expr, Expr], Expr], range: tuple[float, float] = REAL) -> Primitive:
    return Primitive(name, fold=getattr(math, name), partials=lambda y, x: (slope(y, x),), range=range)


def _test(fold: Callable[..., bool]) -> Primitive:
    return Primitive(vector="?:", fold=fold, range=UNIT, cost=1, jumps=True)


def _choice(fold: Callable[..., float], test: str) -> Primitive:
    def partials(y: Expr, a: Expr, b: Expr) -> tuple[Expr, ...]:
        return _f(test, a, b), 1 - _f(test, a, b)

    return Primitive(fold=fold, partials=partials, cost=1, expansion=lambda a, b: _f("select", _f(test, a, b), a, b))


PRIMITIVES: dict[str, Primitive] = {
    "square": Primitive("b2c_square", "b2c_square", lambda x: x * x, lambda y, x: (2 * x,), NONNEGATIVE, 1),
    "sqrt": Primitive("sqrt", "sqrt", math.sqrt, lambda y, x: (0.5 / y,), NONNEGATIVE, 8),
    "abs": Primitive("fabs", "fabs", abs, lambda y, x: (_f("select", _f("lt", x, 0), -1, 1),), NONNEGATIVE, 1),
    "exp": Primitive("exp", "b2c_exp", math.exp, lambda y, x: (y,), POSITIVE, 16),
    "expm1": Primitive("expm1", "b2c_expm1", math.expm1, lambda y, x: (y + 1,), cost=20),
    "log": Primitive("log", "b2c_log", math.log, lambda y, x: (1 / x,), cost=22),
    "log1p": Primitive("log1p", "b2c_log1p", math.log1p, lambda y, x: (1 / (1 + x),), cost=26),
    "log1p_unit": Primitive("log1p", "b2c_log1p_unit", math.log1p, cost=16),
    "pow": Primitive("pow", "", math.pow, lambda z, x, y: (y * _f("div0", z, x), _f("mul0", z, _f("log", x))), cost=45),
    "loggam": Primitive(
        "b2c_scalar_loggam",
        "b2c_loggam",
        lambda x: math.lgamma(x) if x > 0 else math.nan,
        lambda y, x: (_f("digamma", x),),
        cost=70,
    ),
    "log_rising": Primitive(
        "b2c_scalar_log_rising",
        "b2c_log_rising",
        partials=lambda y, x, n: (_f("digamma", x + n) - _f("digamma", x), _f("digamma", x + n)),
        cost=80,
    ),
    "digamma": Primitive("b2c_scalar_digamma", "b2c_digamma"),
    "softplus": Primitive(
        partials=lambda y, x: (_f("ilogit", x),),
        range=POSITIVE,
        cost=35,
        expansion=lambda x: _f("max", x, 0) + _f("log1p_unit", _decay(x)),
    ),
    "ilogit": Primitive(partials=lambda y, x: (y * (1 - y),), range=PROBABILITY, cost=24, expansion=_ilogit),
    # log(1 - exp(x)) for x < 0, exact at both ends (Maechler 2012).
    "log1m_exp": Primitive(
        partials=lambda y, x: (-1 / _f("expm1", -x),),
        range=LOG_PROBABILITY,
        cost=80,
        expansion=lambda x: _f("select", _f("gt", x, -0.7), _f("log", -_f("expm1", x)), _f("log1p", -_f("exp", x))),
    ),
    "phi": Primitive("b2c_scalar_phi", "b2c_phi", None, lambda y, x: (_f("exp", _log_normal_density(x)),), PROBABILITY),
    "log_phi": Primitive(
        "b2c_scalar_log_phi",
        "b2c_log_phi",
        None,
        lambda y, x: (_f("exp", _log_normal_density(x) - y),),
        LOG_PROBABILITY,
    ),
    "probit": Primitive("b2c_probit", partials=lambda y, p: (_f("exp", -_log_normal_density(y)),)),
    "icloglog": Primitive(
        partials=lambda y, x: (_f("exp", x - _f("exp", x)),),
        range=PROBABILITY,
        expansion=lambda x: -_f("expm1", -_f("exp", x)),
    ),
    "log_icloglog": Primitive(
        partials=lambda y, x: (_f("exp", x - _f("exp", x) - y),),
        range=LOG_PROBABILITY,
        expansion=lambda x: _f("select", _f("lt", x, -40), x, _f("log", _f("icloglog", x))),
    ),
    "sin": _smooth("sin", lambda y, x: _f("cos", x), (-1, 1)),
    "cos": _smooth("cos", lambda y, x: -_f("sin", x), (-1, 1)),
    "tan": _smooth("tan", lambda y, x: 1 + y * y),
    "sinh": _smooth("sinh", lambda y, x: _f("cosh", x)),
    "cosh": _smooth("cosh", lambda y, x: _f("sinh", x), POSITIVE),
    "tanh": _smooth("tanh", lambda y, x: 1 - y * y, (-1, 1)),
    "asin": _smooth("asin", lambda y, x: 1 / _f("sqrt", 1 - x * x)),
    "acos": _smooth("acos", lambda y, x: -1 / _f("sqrt", 1 - x * x)),
    "atan": _smooth("atan", lambda y, x: 1 / (1 + x * x)),
    "asinh": _smooth("asinh", lambda y, x: 1 / _f("sqrt", x * x + 1)),
    "acosh": _smooth("acosh", lambda y, x: 1 / _f("sqrt", x * x - 1)),
    "atanh": _smooth("atanh", lambda y, x: 1 / (1 - x * x)),
    # The shared fraction of two discs of unit diameter. Its slope at 1 is finite, though its terms' slopes are not.
    "disc_overlap": Primitive(
        partials=lambda y, u: (-4 / math.pi * _f("sqrt", _f("max", 1 - u * u, 0)),),
        range=UNIT,
        expansion=lambda u: 2 / math.pi * (_f("acos", _f("min", u, 1)) - u * _f("sqrt", _f("max", 1 - u * u, 0))),
    ),
    "floor": Primitive("floor", "floor", lambda x: x if math.isinf(x) else math.floor(x), cost=1, jumps=True),
    "rint": Primitive("nearbyint", "nearbyint", round, cost=1, jumps=True),
    "trunc": Primitive("trunc", "trunc", math.trunc, cost=1, jumps=True),
    "max": _choice(max, "gt"),
    "min": _choice(min, "lt"),
    "lt": _test(operator.lt),
    "le": _test(operator.le),
    "gt": _test(operator.gt),
    "ge": _test(operator.ge),
    "eq": _test(operator.eq),
    "ne": _test(operator.ne),
    "and": _test(lambda a, b: bool(a and b)),
    "or": _test(lambda a, b: bool(a or b)),
    "select": Primitive(vector="?:", cost=1),
    # A product and a quotient that are 0 whenever the first operand is, even beside an infinity.
    "mul0": Primitive("b2c_times", "b2c_times", lambda a, b: a and a * b, lambda y, a, b: (b, a), cost=2),
    "div0": Primitive("b2c_over", "b2c_over", lambda a, b: a and a / b, cost=6),
    # 1 / sqrt(x) and log(x), for their derivatives, where the second argument already has 1 / sqrt(x) and 1 / x.
    "known_inverse_root": Primitive(partials=lambda y, x, _: (-0.5 * y * (y * y), ZERO), expansion=lambda x, y: y),
    "known_log_slope": Primitive(partials=lambda y, x, slope: (slope, ZERO), expansion=lambda x, slope: ZERO),
    "one_for_zero": Primitive(partials=lambda y, x: (ONE,), cost=2, expansion=lambda x: x + _f("eq", x, 0)),
    **{
        name: Primitive(
            f"b2c_{name}", range=UNIT if name.endswith("cdf") and not name.startswith("log") else REAL, cost=400
        )
        for name in (
            *("gamma_cdf", "beta_cdf", "t_cdf", "nchisqr_cdf", "nt_cdf", "hyper_cdf", "wiener_cdf"),
            *("zeta", "log_scaled_bessel_i0"),
            *("log_gamma_cdf", "log_beta_cdf", "log_t_cdf"),
            *("gamma_quantile", "beta_quantile", "t_quantile", "nchisqr_quantile", "hyper_quantile"),
            *("poisson_quantile", "binomial_quantile", "negbin_quantile"),
            *("nchisqr_log_density", "nt_log_density", "hyper_log_density"),
        )
    },
    **{
        name: Primitive(f"b2c_{name}", cost=10_000)
        for name in ("log_scaled_bessel_i", "log_scaled_bessel_k", "bessel_j", "bessel_y", "stable_log_density")
    },
    # Variates. Their C functions take the generator first, and each node's tag keeps it apart from other draws.
    **{f"draw_{name}": Primitive(f"b2c_{name}") for name in ("uniform", "normal", "exponential")},
    **{f"draw_{name}": Primitive(f"b2c_draw_{name}") for name in ("gamma", "beta", "poisson", "binomial", "von_mises")},
    **{
        f"draw_{name}_between": Primitive(f"b2c_draw_{name}_between")
        for name in ("normal", "gamma", "beta", "poisson", "binomial", "negbin")
    },
}
