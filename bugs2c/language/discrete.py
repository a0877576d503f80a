"""Distributions of one count or category."""

from functools import partial

from bugs2c.language.entries import NONNEGATIVE, POSITIVE, PROBABILITY, WEIGHTS, Distribution, Domain, Param

_counts = partial(Distribution, is_discrete=True, low="0")
_P = Param("p", PROBABILITY)
_GENERATOR = Domain("not negative off its diagonal, with rows that sum to 0", "1")
LEAST_VARIANCE = 1e-6  # so that a count which is certain can still be non-centred
_BINOMIAL_TAIL = "beta_cdf(p, max(x, 0) + 1, ifelse(x < n, n - x, 1), {})"  # legal even if unused, for its gradient


def _hypergeometric(names: tuple[str, ...], about: str, n1: str, n2: str, m1: str, *dialects: str) -> Distribution:
    arguments = f"{n1}, {n2}, {m1}, psi"
    return _counts(
        "dhyper",
        (*(Param(name, NONNEGATIVE) for name in names), Param("psi", POSITIVE)),
        about,
        f"hyper_log_density(x, {arguments})",
        dialects=dialects,
        requires=f"{n2} >= 0 && {m1} <= {n1} + {n2}",
        low=f"max(0, {m1} - ({n2}))",
        high=f"min({n1}, {m1})",
        cdf=f"hyper_cdf(x, {arguments})",
        quantile=f"hyper_quantile(u, {arguments})",
    )


def _ordered(link: str, inverse: str) -> Distribution:
    return _counts(
        f"dordered.{link}",
        (Param("mu"), Param("c", rank=1)),
        f"a category from 1, with P(x <= j) = {inverse}(c[j] - mu) for the rising cut points c",
        f"log({inverse}(ifelse(x > length(c), -1, 1) * (c[min(x, length(c))] - mu))"
        f" - ifelse(x > 1 && x <= length(c), {inverse}(c[max(x - 1, 1)] - mu), 0))",
        low="1",
        high="length(c) + 1",
        cdf=f"ifelse(x > length(c), 1, {inverse}(c[min(x, length(c))] - mu))",
        quantile=f"1 + sum(c < mu + {link}(u))",
    )


DISCRETE = (
    _counts(
        "dbern",
        (_P,),
        "1 with probability p, else 0",
        "log(ifelse(x, p, 1 - p))",
        high="1",
        cdf="ifelse(x >= 1, 1, 1 - p)",
        quantile="u > 1 - p",
        trick=1,
    ),
    _counts(
        "dbin",
        (_P, Param("n", NONNEGATIVE)),
        "successes in n trials",
        "xlogy(x, p) + xlogy(n - x, 1 - p) + logchoose(n, x)",
        aliases=("dbinom",),
        panjer_order=2,
        trials="n",
        location_precision=("n * p", f"1 / (n * p * (1 - p) + {LEAST_VARIANCE})"),
        high="n",
        takes_fractions=True,
        cdf=f"ifelse(x >= n, 1, {_BINOMIAL_TAIL.format(1)})",
        survival=f"ifelse(x >= n, 0, {_BINOMIAL_TAIL.format(0)})",
        quantile="binomial_quantile(u, p, n)",
        draw="draw_binomial(min(p, 1), n)",
        bounded_draw="draw_binomial_between(min(p, 1), n, low, high)",
    ),
    _counts(
        "dcat",
        (Param("p", WEIGHTS, 1, "weights"),),
        "a category from 1, with weights p",
        "log(p[x]) - log(total_weight(p))",
        low="1",
        high="length(p)",
        cdf="sum(p * ((1:length(p)) <= x)) / sum(p)",
        draw="draw_cat(p)",
        bounded_draw="draw_cat(p * ((1:length(p)) >= low && (1:length(p)) <= high))",
        is_unordered=True,
    ),
    _counts(
        "dpois",
        (Param("lambda", NONNEGATIVE),),
        "Poisson with mean lambda",
        "xlogy(x, lambda) - lambda - logfact(x)",
        takes_fractions=True,
        cdf="gamma_cdf(lambda, x + 1, 1)",
        survival="gamma_cdf(lambda, x + 1, 0)",
        quantile="poisson_quantile(u, lambda)",
        draw="draw_poisson(lambda)",
        bounded_draw="draw_poisson_between(lambda, low, high)",
        panjer_order=1,
        location_precision=("lambda", f"1 / (lambda + {LEAST_VARIANCE})"),
        trick=0,
    ),
    _counts(
        "dpois.conv",
        (Param("mu", NONNEGATIVE, 1),),
        "Poisson with mean sum(mu)",
        "xlogy(x, sum(mu)) - sum(mu) - logfact(x)",
        cdf="ppois(x, sum(mu))",
        quantile="qpois(u, sum(mu))",
        draw="draw_poisson(sum(mu))",
        bounded_draw="draw_poisson_between(sum(mu), low, high)",
    ),
    _counts(
        "dnegbin",
        (_P, Param("r", NONNEGATIVE)),
        "failures before success number r; always 0 if r is 0",
        "r * log(p) + xlogy(x, 1 - p) + ifelse(r > 0 || x == 0, log_rising(one_for_zero(r), x), -inf) - logfact(x)",
        aliases=("dnbinom",),
        location_precision=("r * (1 - p) / p", f"1 / (r * (1 - p) / (p * p) + {LEAST_VARIANCE})"),
        panjer_order=2,
        cdf="ifelse(r == 0, 1, beta_cdf(p, one_for_zero(r), x + 1, 0))",
        survival="ifelse(r == 0, 0, beta_cdf(p, one_for_zero(r), x + 1, 1))",
        quantile="negbin_quantile(u, p, r)",
        draw="draw_poisson((r > 0) * draw_gamma(one_for_zero(r), 1) * (1 - p) / p)",
        bounded_draw="ifelse(r == 0, ifelse(low <= 0, 0, nan), draw_negbin_between(p, one_for_zero(r), low, high))",
    ),
    _counts(
        "dgampois",
        (Param("mean", NONNEGATIVE), Param("shape", POSITIVE)),
        "dnegbin(shape/(shape + mean), shape)",
        "xlogy(x, mean / (shape + mean)) - shape * log1p(mean / shape) + log_rising(shape, x) - logfact(x)",
        cdf="beta_cdf(shape / (shape + mean), shape, x + 1, 0)",
        survival="beta_cdf(shape / (shape + mean), shape, x + 1, 1)",
        quantile="negbin_quantile(u, shape / (shape + mean), shape)",
        draw="draw_poisson(mean * draw_gamma(shape, shape))",
        bounded_draw="draw_negbin_between(shape / (shape + mean), shape, low, high)",
    ),
    _counts(
        "dgeom0",
        (_P,),
        "failures before the first success, from 0",
        "log(p) + xlogy(x, 1 - p)",
        cdf="-expm1((x + 1) * log1p(-p))",
        survival="exp((x + 1) * log1p(-p))",
        quantile="max(0, -floor(-log1p(-u) / log1p(-p)) - 1)",
        bounded_draw="draw_negbin_between(p, 1, low, high)",
    ),
    _counts(
        "dgeom",
        (_P,),
        "trials up to the first success, from 1",
        "logdensity.geom0(x - 1, p)",
        aliases=("dgeom1",),
        low="1",
        cdf="pgeom0(x - 1, p)",
        survival="exp(x * log1p(-p))",
        quantile="1 + qgeom0(u, p)",
        bounded_draw="1 + draw_negbin_between(p, 1, low - 1, high - 1)",
    ),
    _hypergeometric(("n1", "n2", "m1"), "non-central hypergeometric: m1 drawn from n1 + n2", "n1", "n2", "m1", "jags"),
    _hypergeometric(
        ("n", "m", "N"),
        "non-central hypergeometric: m drawn from N, of which n count",
        *("n", "N - n", "m"),
        *("classic", "winbugs", "multibugs"),
    ),
    _counts(
        "dzipf",
        (Param("alpha"),),
        "proportional to x^-alpha, from 1",
        "-alpha * log(x) - log(zeta(alpha))",
        requires="alpha > 1",
        low="1",
        draw="draw_zipf(alpha)",
    ),
    _counts(
        "dbetabin",
        (Param("a", POSITIVE), Param("b", POSITIVE), Param("n", NONNEGATIVE)),
        "dbin(p, n) with p from dbeta(a, b)",
        "log_rising(a, x) + log_rising(b, max(n - x, 0)) - log_rising(a + b, n) + logchoose(n, x)",
        aliases=("dbetabinom",),
        high="n",
        cdf="sum(exp(logdensity.betabin(0:n, a, b, n)) * ((0:n) <= x))",
        draw="draw_binomial(draw_beta(a, b), n)",
    ),
    _ordered("logit", "ilogit"),
    _ordered("probit", "phi"),
    _counts(
        "dinterval",
        (Param("t"), Param("c", rank=1)),
        "how many of the cut points c lie below t; observed, it also keeps them in order",
        "0",
        high="length(c)",
        possible="(x < 1 || c[max(min(x, length(c)), 1)] < t)"
        " && (x >= length(c) || t <= c[max(min(x + 1, length(c)), 1)])"
        " && sum(c[2:length(c)] < c[1:(length(c) - 1)]) == 0",
        draw="sum(c < t)",
        is_function=True,
    ),
    _counts(
        "dconstraint",
        (Param("condition"),),
        "observed as 1, it rules out values for which the condition is false; as 0, it does nothing",
        "0",
        high="1",
        possible="x == 0 || condition != 0",
        draw="condition != 0",
        is_function=True,
    ),
    Distribution(
        "dmstate",
        (Param("from"), Param("dt", NONNEGATIVE), Param("Q", _GENERATOR, 2)),
        "the state of a Markov process after the time dt: row `from` of mexp(dt * Q)",
        expansion="""
            for (j in 1:rows(Q)) { fault[j] <- abs(sum(Q[j, ])) + sum(pmax(-Q[j, ], 0)) - pmax(-Q[j, j], 0) }
            P[1:rows(Q), 1:rows(Q)] <- mexp(ifelse(dt >= 0 && max(fault[1:rows(Q)]) < 1.0E-6, dt, nan) * Q)
            x ~ dcat(P[from, 1:rows(Q)])
        """,
    ),
    Distribution(
        "dpick",
        (_P, Param("v1"), Param("v2")),
        "v1 with probability p, else v2",
        expansion="first ~ dbern(p)  x <- ifelse(first, v1, v2)",
    ),
)
