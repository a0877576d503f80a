"""MultiBUGS's Reliability distributions, and the Pareto family of runjags."""

from bugs2c.language.entries import NONNEGATIVE, POSITIVE, Distribution, Param


def _positive(*names: str) -> tuple[Param, ...]:
    return tuple(Param(name, POSITIVE) for name in names)


def _by_hazard(
    name: str, params: tuple[Param, ...], about: str, log_hazard: str, total: str, inverse: str = "", low: str = "0"
) -> Distribution:
    """From the cumulative hazard at {x}, and the x at which that is {h}. It is exact far into the upper tail."""
    at_x, at_low, at_high = (f"({total.format(x=end)})" for end in ("x", "low", "high"))
    at_high = f"ifelse(high < inf, {at_high}, inf)"
    between = f"({at_low} - log1p(draw_uniform() * expm1({at_low} - {at_high})))"
    return Distribution(
        name,
        params,
        about,
        f"{log_hazard} - {at_x}",
        low=low,
        cdf=f"-expm1(-{at_x})",
        survival=f"exp(-{at_x})",
        quantile=inverse.format(h="(-log1p(-u))"),
        bounded_draw=inverse.format(h=between) if inverse.count("{h}") == 1 else "",
    )


def _exponentiated(
    name: str, params: tuple[Param, ...], about: str, power: str, log_hazard: str, total: str, inverse: str
) -> Distribution:
    """A cdf to a power, where the base has this cumulative hazard."""
    log_base = f"log1m_exp(-{total})"
    return Distribution(
        name,
        params,
        about,
        f"log({power}) + mul0({power} - 1, {log_base}) + {log_hazard} - {total}",
        low="0",
        cdf=f"exp({power} * {log_base})",
        survival=f"-expm1({power} * {log_base})",
        quantile=inverse.format(h=f"(-log1m_exp(log(u) / {power}))"),
    )


def _tilted(
    name: str, params: tuple[Param, ...], about: str, tilt: str, log_hazard: str, total: str, inverse: str
) -> Distribution:
    """Marshall and Olkin's (1997) extension: the odds of survival are the base's, times the tilt."""
    log_mix = f"log(-expm1(-{total}) + {tilt} * exp(-{total}))"
    return _by_hazard(
        name,
        params,
        about,
        f"{log_hazard} - {log_mix.format(x='x')}",
        f"{total} + log1p(-expm1(-{total}) * (1 - {tilt}) / {tilt})",
        inverse.format(h=f"softplus(log({tilt} * expm1({{h}})))"),
    )


_SHAPE = "log(a) + xlogy(a - 1, x)"  # the log hazard of x^a
_ROOTS = "(sqrt(x / b) - sqrt(b / x)) / a"
_NEAR, _FAR = (f"sqrt(lambda / x) * (x / mu {sign} 1)" for sign in "-+")
_MIRROR = f"exp(2 * lambda / mu + log(phi(-{_FAR})))"

RELIABILITY = (
    Distribution(
        "dbs",
        _positive("a", "b"),
        "Birnbaum-Saunders: (sqrt(x/b) - sqrt(b/x))/a is standard normal",
        f"log((x + b) / (2 * a * sqrt(b))) - 1.5 * log(x) + logdensity.norm({_ROOTS}, 0, 1)",
        low="0",
        possible="x > 0",
        cdf=f"phi({_ROOTS})",
        survival=f"phi(-{_ROOTS})",
        quantile="b * exp(2 * asinh(a * probit(u) / 2))",
    ),
    _exponentiated(
        *("dburrX", _positive("a", "lambda"), "Burr X, with cdf (1 - exp(-(lambda x)^2))^a", "a"),
        *("log(2 * square(lambda) * x)", "square(lambda * x)", "sqrt({h}) / lambda"),
    ),
    _by_hazard(
        *("dburrXII", _positive("a", "b"), "Burr XII, with survival (1 + x^b)^-a"),
        "log(a * b) + xlogy(b - 1, x) - softplus(b * log(x))",
        *("a * softplus(b * log({x}))", "pow(expm1({h} / a), 1 / b)"),
    ),
    _by_hazard(
        *("dexp.power", _positive("a", "lambda"), "exponential power, with survival exp(1 - exp((lambda x)^a))"),
        f"{_SHAPE} + a * log(lambda) + exp(a * log(lambda * x))",
        *("expm1(exp(a * log(lambda * {x})))", "pow(log1p({h}), 1 / a) / lambda"),
    ),
    _exponentiated(
        *("dexp.weib", _positive("a", "theta"), "exponentiated Weibull, with cdf (1 - exp(-x^a))^theta", "theta"),
        *(_SHAPE, "exp(a * log(x))", "pow({h}, 1 / a)"),
    ),
    _tilted(
        *("dext.exp", _positive("a", "lambda"), "its odds of survival are a times those of dexp(lambda)", "a"),
        *("log(lambda)", "(lambda * {x})", "{h} / lambda"),
    ),
    _tilted(
        *(
            "dext.weib",
            _positive("a", "lambda"),
            "its odds of survival are lambda times those of dweib(a, 1)",
            "lambda",
        ),
        *(_SHAPE, "exp(a * log({x}))", "pow({h}, 1 / a)"),
    ),
    _by_hazard(
        *("dflex.weib", _positive("a", "b"), "flexible Weibull, with survival exp(-exp(a x - b/x))"),
        "log(a + b / square(x)) + a * x - b / x",
        *("exp(a * {x} - b / {x})", "sqrt(b / a) * exp(asinh(log({h}) / (2 * sqrt(a * b))))"),
    ),
    _exponentiated(
        *("dgen.exp", _positive("a", "lambda"), "generalised exponential, with cdf (1 - exp(-lambda x))^a", "a"),
        *("log(lambda)", "(lambda * x)", "{h} / lambda"),
    ),
    _by_hazard(
        *("dgp.weib", _positive("a", "theta"), "generalised power Weibull, with survival exp(1 - (1 + x^a)^theta)"),
        f"{_SHAPE} + log(theta) + (theta - 1) * softplus(a * log(x))",
        *("expm1(theta * softplus(a * log({x})))", "pow(expm1(log1p({h}) / theta), 1 / a)"),
    ),
    _by_hazard(
        *("dgpz", _positive("a", "theta"), "Gompertz, with hazard theta exp(a x)"),
        *("log(theta) + a * x", "theta / a * expm1(a * {x})", "log1p(a / theta * {h}) / a"),
    ),
    Distribution(
        "dgumbel",
        (Param("a"), Param("tau", POSITIVE)),
        "Gumbel, with cdf exp(-exp(-tau (x - a)))",
        "log(tau) - tau * (x - a) - exp(-tau * (x - a))",
        cdf="exp(-exp(-tau * (x - a)))",
        survival="-expm1(-exp(-tau * (x - a)))",
        quantile="a - log(-log(u)) / tau",
        bounded_draw="a - log(draw_gamma_between(1, 1, exp(-tau * (high - a)), exp(-tau * (low - a)))) / tau",
    ),
    Distribution(
        "dinv.gauss",
        _positive("mu", "lambda"),
        "inverse Gaussian, with mean mu and variance mu^3/lambda",
        "0.5 * log(lambda) - 0.5 * log(2 * pi) - 1.5 * log(x) - lambda * square(x / mu - 1) / (2 * x)",
        low="0",
        possible="x > 0",
        cdf=f"phi({_NEAR}) + {_MIRROR}",
        survival=f"exp(log(phi(-{_NEAR})) + log1m_exp(2 * lambda / mu + log(phi(-{_FAR})) - log(phi(-{_NEAR}))))",
    ),
    Distribution(
        "dinv.weib",
        _positive("b", "lambda"),
        "inverse Weibull, with cdf exp(-(lambda/x)^b)",
        "log(b) - log(x) + b * (log(lambda) - log(x)) - exp(b * (log(lambda) - log(x)))",
        low="0",
        possible="x > 0",
        cdf="exp(-exp(b * (log(lambda) - log(x))))",
        survival="-expm1(-exp(b * (log(lambda) - log(x))))",
        quantile="lambda * pow(-log(u), -1 / b)",
    ),
    _by_hazard(
        *("dlin.fr", (Param("a", NONNEGATIVE), Param("b", POSITIVE)), "linear failure rate, with hazard a + b x"),
        *(
            "log(a + b * x)",
            "{x} * (a + b * {x} / 2)",
            "ifelse(a > 0, a / b * expm1(log1p(2 * b * {h} / square(a)) / 2), sqrt(2 * {h} / b))",
        ),
    ),
    _by_hazard(
        *("dlog.logis", _positive("b", "theta"), "log-logistic, with survival 1/(1 + (x/theta)^b)"),
        "log(b) + xlogy(b - 1, x) - b * log(theta) - softplus(b * (log(x) - log(theta)))",
        *("softplus(b * (log({x}) - log(theta)))", "theta * pow(expm1({h}), 1 / b)"),
    ),
    _by_hazard(
        *("dlog.weib", (Param("mu"), Param("sigma", POSITIVE)), "log-Weibull, with survival exp(-exp((x - mu)/sigma))"),
        *("(x - mu) / sigma - log(sigma)", "exp(({x} - mu) / sigma)", "mu + sigma * log({h})", "-inf"),
    ),
    _by_hazard(
        *(
            "dlogistic.exp",
            _positive("a", "lambda"),
            "logistic-exponential, with survival 1/(1 + (exp(lambda x) - 1)^a)",
        ),
        "log(a * lambda) - log1m_exp(-lambda * x) - softplus(-a * (lambda * x + log1m_exp(-lambda * x)))",
        *("softplus(a * (lambda * {x} + log1m_exp(-lambda * {x})))", "softplus(log(expm1({h})) / a) / lambda"),
    ),
    _by_hazard(
        "dweib.modified",
        (Param("a", POSITIVE), Param("b", NONNEGATIVE), Param("lambda", NONNEGATIVE)),
        "modified Weibull, with survival exp(-a x^b exp(lambda x))",
        *("log(a) + log(b + lambda * x) + xlogy(b - 1, x) + lambda * x", "a * exp(b * log({x}) + lambda * {x})"),
    ),
)


def _pareto(name: str, params: tuple[Param, ...], a: str = "1", mu: str = "0", g: str = "") -> Distribution:
    """Pareto's fourth kind, of which the others are cases."""
    z, shown = f"(({{x}} - {mu}) / s)", "x/s" if mu == "0" else "(x - mu)/s"
    log_base = f"softplus(log({z}) / g)" if g else f"log1p({z})"
    return _by_hazard(
        name,
        params,
        f"Pareto with survival (1 + {f'({shown})^(1/g)' if g else shown})^-{a}",
        (f"log({a} / s) - {log_base}" + f" - log(g) + xlogy(1 / g - 1, {z})" * bool(g)).format(x="x"),
        f"{a} * {log_base}",
        f"{mu} + s * pow(expm1({{h}} / {a}), {g or 1})",
        mu,
    )


_A, _S, _MU, _G = *_positive("a", "s"), Param("mu"), Param("g", POSITIVE)

RUNJAGS = (
    _by_hazard("dpar1", (_A, _S), "dpar(a, s)", "log(a) - log(x)", "a * (log({x}) - log(s))", "s * exp({h} / a)", "s"),
    _pareto("dpar2", (_A, _S, _MU), "a", "mu"),
    _pareto("dpar3", (_S, _MU, _G), "1", "mu", "g"),
    _pareto("dpar4", (_A, _S, _MU, _G), "a", "mu", "g"),
    _pareto("dlomax", (_A, _S), "a"),
    _pareto("dmouch", (_S,)),
    Distribution(
        "dhalfcauchy",
        (_S,),
        "half Cauchy with scale s",
        "log(2 / pi) - log(s) - log1p(square(x / s))",
        low="0",
        cdf="2 / pi * atan(x / s)",
        survival="2 / pi * atan(s / x)",
        quantile="s * tan(pi / 2 * u)",
        bounded_draw="s / tan(atan(s / high) + draw_uniform() * (atan(s / low) - atan(s / high)))",
    ),
)
