"""Distributions of one real number."""

from dataclasses import replace

from bugs2c.language.entries import NONNEGATIVE, POSITIVE, Distribution, Domain, Param

_LOCATION = (Param("mu"), Param("tau", POSITIVE))
_F_CDF = "beta_cdf(n * {z} / (n * {z} + m), n / 2, m / 2, {upper})"
_F_DENSITY = (  # in a form that stays exact when either n or m is huge
    "log(n / m) - mul0(n / 2 - 1, log1p(m / (n * {z}))) - (m / 2 + 1) * log1p(n * {z} / m)"
    " + log_rising(max(n, m) / 2, min(n, m) / 2) - loggam(min(n, m) / 2)"
)
_F_QUANTILE = "m / n * beta_quantile(u, n / 2, m / 2) / beta_quantile(1 - u, m / 2, n / 2)"
_F_DRAW = "draw_gamma(n / 2, n / 2) / draw_gamma(m / 2, m / 2)"
_SCALED = "(sqrt(tau) * (x - mu))"
_EXTREME = "log1p_over(eta, (x - mu) / sigma)"
_EXTREME_LOW, _EXTREME_HIGH = (f"log1p_over(eta, ({end} - mu) / sigma)" for end in ("low", "high"))
_EXTREME_PARAMS = (Param("mu"), Param("sigma", POSITIVE), Param("eta"))
_INSIDE = Domain("between 0 and 1", "v > 0 && v < 1")
_ANGLE = Domain("from 0 to 2 pi", "v >= 0 && v <= 2 * pi")
_TOP = "(2 / (d + c - b - a))"


def _reflected(stem: str, shape: str = "") -> str:
    """A bounded draw from a symmetric distribution, made in the lower tail, where the cdf keeps its precision."""
    sign = "ifelse(low > mu, -1, 1)"
    first, last = (f"p{stem}({sign} * ({end} - mu), 0, tau{shape})" for end in ("low", "high"))
    return f"mu + {sign} * q{stem}({first} + draw_uniform() * ({last} - {first}), 0, tau{shape})"


_GENERALISED_PARETO = Distribution(
    "dgpar",
    _EXTREME_PARAMS,
    "generalised Pareto; exponential at eta = 0",
    f"-log(sigma) - (1 + eta) * {_EXTREME}",
    low="mu",
    high="ifelse(eta < 0, mu - sigma / eta, inf)",
    cdf=f"-expm1(-{_EXTREME})",
    survival=f"exp(-{_EXTREME})",
    quantile="mu + sigma * expm1_over(eta, -log1p(-u))",
    bounded_draw=f"mu + sigma * expm1_over(eta, draw_gamma_between(1, 1, {_EXTREME_LOW}, {_EXTREME_HIGH}))",
)


def _runjags_order(entry: Distribution) -> Distribution:
    mu, sigma, eta = entry.params
    return replace(entry, name="dgenpar", params=(sigma, mu, eta), about="dgpar(mu, sigma, eta)")


def _wiener(name: str, about: str, a: str, v: str, *further: Param) -> Distribution:
    t, drift, start = "(abs(x) - ndt)", f"ifelse(x > 0, -{v}, {v})", "ifelse(x > 0, 1 - w, w)"
    return Distribution(
        name,
        (Param("a", POSITIVE), Param("ndt", NONNEGATIVE), Param("w", _INSIDE), Param("v"), *further),
        about,
        f"ifelse({t} > 0, log_passage({t} / square({a}), w, x > 0) - 2 * log({a})"
        f" - {drift} * {a} * {start} - square({v}) * {t} / 2, -inf)",
        cdf=f"wiener_cdf(x, {a}, ndt, w, {v})",
    )


CONTINUOUS = (
    Distribution(
        "dnorm",
        _LOCATION,
        "normal with mean mu and variance 1/tau",
        "0.5 * log(tau) - 0.5 * log(2 * pi) - 0.5 * tau * square(x - mu)",
        cdf="phi(sqrt(tau) * (x - mu))",
        survival="phi(sqrt(tau) * (mu - x))",
        quantile="mu + probit(u) / sqrt(tau)",
        draw="mu + draw_normal() / sqrt(tau)",
        bounded_draw="draw_normal_between(mu, 1 / sqrt(tau), low, high)",
        location_precision=("mu", "tau"),
    ),
    Distribution(
        "dlnorm",
        _LOCATION,
        "log(x) is dnorm(mu, tau)",
        "logdensity.norm(log(x), mu, tau) - log(x)",
        low="0",
        possible="x > 0",
        cdf="phi(sqrt(tau) * (log(x) - mu))",
        survival="phi(sqrt(tau) * (mu - log(x)))",
        quantile="exp(mu + probit(u) / sqrt(tau))",
        draw="exp(mu + draw_normal() / sqrt(tau))",
        bounded_draw="exp(draw_normal_between(mu, 1 / sqrt(tau), log(low), log(high)))",
        location_precision=("mu", "tau"),
    ),
    Distribution(
        "dt",
        (*_LOCATION, Param("k", POSITIVE)),
        "Student's t on k degrees of freedom, with centre mu and scale 1/sqrt(tau)",
        "log_rising(k / 2, 0.5) + 0.5 * log(tau) - 0.5 * log(k * pi) - (k + 1) / 2 * log1p(tau / k * square(x - mu))",
        cdf="t_cdf(sqrt(tau) * (x - mu), k)",
        survival="t_cdf(sqrt(tau) * (mu - x), k)",
        quantile="mu + t_quantile(u, k) / sqrt(tau)",
        draw="mu + draw_normal() / sqrt(tau * draw_gamma(k / 2, k / 2))",
        bounded_draw=_reflected("t", ", k"),
        location_precision=("mu", "tau"),
    ),
    Distribution(
        "ddexp",
        _LOCATION,
        "double exponential with centre mu and rate tau",
        "log(tau / 2) - tau * abs(x - mu)",
        cdf="exp(tau * min(x - mu, 0)) * (1 - exp(tau * (min(x - mu, 0) - (x - mu))) / 2)",
        survival="exp(tau * min(mu - x, 0)) * (1 - exp(tau * (min(mu - x, 0) - (mu - x))) / 2)",
        quantile="mu + ifelse(u < 0.5, log(2 * u), -log(2 * (1 - u))) / tau",
        bounded_draw=_reflected("dexp"),
    ),
    Distribution(
        "dlogis",
        _LOCATION,
        "logistic with centre mu and scale 1/tau",
        "log(tau) + tau * (x - mu) - 2 * softplus(tau * (x - mu))",
        cdf="ilogit(tau * (x - mu))",
        survival="ilogit(tau * (mu - x))",
        quantile="mu + logit(u) / tau",
        bounded_draw=_reflected("logis"),
    ),
    Distribution(
        "dunif",
        (Param("a"), Param("b")),
        "uniform from a to b",
        "-log(b - a)",
        requires="a < b",
        low="a",
        high="b",
        cdf="(x - a) / (b - a)",
        quantile="a + u * (b - a)",
    ),
    Distribution(
        "dbeta",
        (Param("a", POSITIVE), Param("b", POSITIVE)),
        "beta with mean a/(a + b)",
        "xlogy(a - 1, x) + xlogy(b - 1, 1 - x) - logbeta(a, b)",
        low="0",
        high="1",
        cdf="beta_cdf(x, a, b, 0)",
        survival="beta_cdf(x, a, b, 1)",
        quantile="beta_quantile(u, a, b)",
        draw="draw_beta(a, b)",
        bounded_draw="draw_beta_between(a, b, low, high)",
        location_precision=("log(a / b)", "1 / ((1 + a) / square(a) + (1 + b) / square(b))"),
    ),
    Distribution(
        "dgamma",
        (Param("shape", POSITIVE), Param("rate", POSITIVE)),
        "gamma with mean shape/rate",
        "shape * log(rate) - loggam(shape) + xlogy(shape - 1, x) - rate * x",
        low="0",
        cdf="gamma_cdf(rate * x, shape, 0)",
        survival="gamma_cdf(rate * x, shape, 1)",
        quantile="gamma_quantile(u, shape) / rate",
        draw="draw_gamma(shape, rate)",
        bounded_draw="draw_gamma_between(shape, rate, low, high)",
        location_precision=("log(shape / rate)", "square(shape) / (1 + shape)"),
    ),
    Distribution(
        "dexp",
        (Param("rate", POSITIVE),),
        "exponential with mean 1/rate",
        "log(rate) - rate * x",
        low="0",
        cdf="-expm1(-rate * x)",
        survival="exp(-rate * x)",
        quantile="-log1p(-u) / rate",
        draw="draw_exponential() / rate",
        bounded_draw="low - log1p(draw_uniform() * expm1(rate * (low - high))) / rate",
    ),
    Distribution(
        "dchisqr",
        (Param("k", POSITIVE),),
        "chi-squared on k degrees of freedom",
        "logdensity.gamma(x, k / 2, 0.5)",
        aliases=("dchisq",),
        low="0",
        cdf="gamma_cdf(x / 2, k / 2, 0)",
        survival="gamma_cdf(x / 2, k / 2, 1)",
        quantile="2 * gamma_quantile(u, k / 2)",
        draw="draw_gamma(k / 2, 0.5)",
        bounded_draw="draw_gamma_between(k / 2, 0.5, low, high)",
    ),
    Distribution(
        "dweib",
        (Param("v", POSITIVE), Param("lambda", POSITIVE)),
        "Weibull with survival exp(-lambda x^v)",
        "log(v) + log(lambda) + xlogy(v - 1, x) - lambda * exp(v * log(x))",
        aliases=("dweibull",),
        low="0",
        cdf="-expm1(-lambda * exp(v * log(x)))",
        survival="exp(-lambda * exp(v * log(x)))",
        quantile="pow(-log1p(-u) / lambda, 1 / v)",
        bounded_draw="pow(pow(low, v) - log1p(draw_uniform() * expm1(lambda * (pow(low, v) - pow(high, v)))) / lambda,"
        " 1 / v)",
    ),
    Distribution(
        "dweib3",
        (Param("v", POSITIVE), Param("lambda", POSITIVE), Param("x0")),
        "x - x0 is dweib(v, lambda)",
        "logdensity.weib(x - x0, v, lambda)",
        low="x0",
        cdf="pweib(x - x0, v, lambda)",
        survival="exp(-lambda * pow(x - x0, v))",
        quantile="x0 + qweib(u, v, lambda)",
        bounded_draw="x0 + pow(draw_gamma_between(1, lambda, pow(low - x0, v), pow(high - x0, v)), 1 / v)",
    ),
    Distribution(
        "dggamma",
        (Param("r", POSITIVE), Param("mu", POSITIVE), Param("b", POSITIVE)),
        "generalised gamma: (mu x)^b is dgamma(r, 1)",
        "log(b) + b * r * log(mu) + xlogy(b * r - 1, x) - pow(mu * x, b) - loggam(r)",
        aliases=("dgen.gamma", "gen.gamma"),
        low="0",
        cdf="gamma_cdf(pow(mu * x, b), r, 0)",
        survival="gamma_cdf(pow(mu * x, b), r, 1)",
        quantile="pow(gamma_quantile(u, r), 1 / b) / mu",
        draw="pow(draw_gamma(r, 1), 1 / b) / mu",
        bounded_draw="pow(draw_gamma_between(r, 1, pow(mu * low, b), pow(mu * high, b)), 1 / b) / mu",
    ),
    Distribution(
        "dpar",
        (Param("alpha", POSITIVE), Param("c", POSITIVE)),
        "Pareto with survival (c/x)^alpha",
        "log(alpha) + alpha * log(c) - (alpha + 1) * log(x)",
        low="c",
        cdf="-expm1(alpha * log(c / x))",
        survival="exp(alpha * log(c / x))",
        quantile="c * exp(-log1p(-u) / alpha)",
        bounded_draw="low * exp(-log1p(draw_uniform() * expm1(alpha * log(low / high))) / alpha)",
    ),
    Distribution(
        "df",
        (Param("n", POSITIVE), Param("m", POSITIVE)),
        "F on n and m degrees of freedom",
        _F_DENSITY.format(z="x"),
        low="0",
        cdf=_F_CDF.format(z="x", upper=0),
        survival=_F_CDF.format(z="x", upper=1),
        quantile=_F_QUANTILE,
        draw=_F_DRAW,
    ),
    Distribution(
        "df",
        (Param("n", POSITIVE), Param("m", POSITIVE), *_LOCATION),
        "sqrt(tau) (x - mu) is df(n, m)",
        _F_DENSITY.format(z=_SCALED) + " + 0.5 * log(tau)",
        low="mu",
        cdf=_F_CDF.format(z=_SCALED, upper=0),
        survival=_F_CDF.format(z=_SCALED, upper=1),
        quantile=f"mu + {_F_QUANTILE} / sqrt(tau)",
        draw=f"mu + {_F_DRAW} / sqrt(tau)",
    ),
    Distribution(
        "dinvgamma",
        (Param("shape", POSITIVE), Param("scale", POSITIVE)),
        "1/x is dgamma(shape, scale)",
        "shape * log(scale) - loggam(shape) - (shape + 1) * log(x) - scale / x",
        low="0",
        possible="x > 0",
        cdf="gamma_cdf(scale / x, shape, 1)",
        survival="gamma_cdf(scale / x, shape, 0)",
        quantile="scale / gamma_quantile(1 - u, shape)",
        draw="1 / draw_gamma(shape, scale)",
        bounded_draw="1 / draw_gamma_between(shape, scale, 1 / high, 1 / low)",
        location_precision=("log(scale / shape)", "square(shape) / (1 + shape)"),
    ),
    Distribution(
        "dsqrtinvgamma",
        (Param("shape", POSITIVE), Param("scale", POSITIVE)),
        "1/x^2 is dgamma(shape, scale)",
        "log(2) + shape * log(scale) - loggam(shape) - (2 * shape + 1) * log(x) - scale / square(x)",
        low="0",
        possible="x > 0",
        cdf="gamma_cdf(scale / square(x), shape, 1)",
        survival="gamma_cdf(scale / square(x), shape, 0)",
        quantile="sqrt(scale / gamma_quantile(1 - u, shape))",
        draw="1 / sqrt(draw_gamma(shape, scale))",
        bounded_draw="1 / sqrt(draw_gamma_between(shape, scale, 1 / square(high), 1 / square(low)))",
    ),
    Distribution("dflat", (), "constant and improper", "0"),
    Distribution("dhalfflat", (), "constant above 0, and improper", "0", low="0"),
    Distribution("dloglik", (Param("l"),), "adds l to the log density, whatever x is", "l", is_evidence=True),
    Distribution(
        "dgev",
        _EXTREME_PARAMS,
        "generalised extreme value; Gumbel at eta = 0",
        f"-log(sigma) - (1 + eta) * {_EXTREME} - exp(-{_EXTREME})",
        low="ifelse(eta > 0, mu - sigma / eta, -inf)",
        high="ifelse(eta < 0, mu - sigma / eta, inf)",
        cdf=f"exp(-exp(-{_EXTREME}))",
        survival=f"-expm1(-exp(-{_EXTREME}))",
        quantile="mu + sigma * expm1_over(eta, -log(-log(u)))",
        bounded_draw="mu + sigma * expm1_over("
        f"eta, -log(draw_gamma_between(1, 1, exp(-{_EXTREME_HIGH}), exp(-{_EXTREME_LOW}))))",
    ),
    _GENERALISED_PARETO,
    _runjags_order(_GENERALISED_PARETO),
    Distribution(
        "dtrap",
        (Param("a"), Param("b"), Param("c"), Param("d")),
        "trapezium from a to d, with its flat top from b to c",
        f"log({_TOP} * ifelse(x < b, (x - a) / (b - a), ifelse(x > c, (d - x) / (d - c), 1)))",
        requires="a <= b && b <= c && c <= d && a < d",
        low="a",
        high="d",
        cdf=f"ifelse(x < b, {_TOP} * square(x - a) / (2 * (b - a)),"
        f" ifelse(x > c, 1 - {_TOP} * square(d - x) / (2 * (d - c)), {_TOP} * (x - (a + b) / 2)))",
        quantile=f"ifelse(u < {_TOP} * (b - a) / 2, a + sqrt(2 * u * (b - a) / {_TOP}),"
        f" ifelse(1 - u < {_TOP} * (d - c) / 2, d - sqrt(2 * (1 - u) * (d - c) / {_TOP}), (a + b) / 2 + u / {_TOP}))",
    ),
    Distribution(
        "dtriang",
        (Param("a"), Param("b"), Param("c")),
        "triangle from a to c, with its mode at b",
        "logdensity.trap(x, a, b, b, c)",
        requires="a <= b && b <= c && a < c",
        low="a",
        high="c",
        cdf="ptrap(x, a, b, b, c)",
        quantile="qtrap(u, a, b, b, c)",
    ),
    Distribution(
        "dnchisqr",
        (Param("k", POSITIVE), Param("delta", NONNEGATIVE)),
        "non-central chi-squared",
        "nchisqr_log_density(x, k, delta)",
        low="0",
        cdf="nchisqr_cdf(x, k, delta)",
        quantile="nchisqr_quantile(u, k, delta)",
        draw="draw_gamma(k / 2 + draw_poisson(delta / 2), 0.5)",
    ),
    Distribution(
        "dnt",
        (*_LOCATION, Param("k", POSITIVE)),
        "non-central t: dnorm(mu, tau) over the root of dgamma(k/2, k/2)",
        "nt_log_density(sqrt(tau) * x, sqrt(tau) * mu, k) + 0.5 * log(tau)",
        cdf="nt_cdf(sqrt(tau) * x, sqrt(tau) * mu, k)",
        draw="(mu + draw_normal() / sqrt(tau)) / sqrt(draw_gamma(k / 2, k / 2))",
    ),
    Distribution(
        "dscaled.gamma",
        (Param("s", POSITIVE), Param("df", POSITIVE)),
        "a precision whose 1/sqrt is s times a half-t on df",
        "logdensity.f(square(s) * x, df, 1) + 2 * log(s)",
        low="0",
        cdf="pf(square(s) * x, df, 1)",
        quantile="qf(u, df, 1) / square(s)",
        draw="draw_gamma(df / 2, df / 2) / square(s * draw_normal())",
    ),
    Distribution(
        "dnormmix",
        (Param("mu", rank=1), Param("tau", POSITIVE, 1), Param("p", NONNEGATIVE, 1)),
        "normal mixture with weights p",
        "logsumexp(log(p) + logdensity.norm(x, mu, tau)) - log(sum(p))",
        cdf="sum(p * pnorm(x, mu, tau)) / sum(p)",
        draw="draw_normmix(mu, tau, p)",
    ),
    Distribution(
        "dvonmises",
        (Param("mu", _ANGLE), Param("kappa", NONNEGATIVE)),
        "an angle from 0 to 2 pi, with density proportional to exp(kappa cos(x - mu))",
        "kappa * (cos(x - mu) - 1) - log_scaled_bessel_i0(kappa) - log(2 * pi)",
        low="0",
        high="2 * pi",
        draw="draw_von_mises(mu, kappa)",
    ),
    _wiener(
        "dwiener",
        "ndt plus the time for a Brownian motion with drift v to go from w a to a; minus that, if it goes to 0",
        "a",
        "v",
    ),
    _wiener("dwieners", "dwiener(a/s, ndt, w, v/s)", "(a / s)", "(v / s)", Param("s", POSITIVE)),
    Distribution(
        "dstable",
        (
            Param("alpha", Domain("above 0 and at most 2", "v > 0 && v <= 2")),
            *(Param("beta", Domain("from -1 to 1", "v >= -1 && v <= 1")), Param("gamma"), Param("delta", POSITIVE)),
        ),
        "gamma plus delta times the stable variate whose characteristic function at t > 0 is"
        " exp(-t^alpha exp(-i eta)), with eta = beta min(alpha, 2 - alpha) pi/2 (Buckle 1995)",
        "stable_log_density((x - gamma) / delta, alpha, beta) - log(delta)",
        draw="gamma + delta * stable("
        "alpha, beta * min(alpha, 2 - alpha) * pi / 2, pi * (draw_uniform() - 0.5), draw_exponential())",
    ),
    Distribution(
        "dround",
        (Param("t"), Param("d")),
        "t rounded to d decimals, with ties to even",
        "0",
        possible="abs(x - round_to(t, round(d))) <= 1.0E-12 * abs(x)",
        draw="round_to(t, round(d))",
        is_function=True,
    ),
    Distribution(
        "dsum",
        (Param("terms"),),
        "the sum of its arguments",
        "0",
        aliases=("sum",),
        possible="abs(x - terms) <= max(min(1.0E-9 * (1 + abs(x)), 0.5), 1.0E-15 * abs(x))",
        draw="terms",
        is_function=True,
        adds_arguments=True,
    ),
)
