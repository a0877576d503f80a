"""Distributions of a vector or a matrix."""

from bugs2c.language.entries import DEFINITE, NONNEGATIVE, POSITIVE, WEIGHTS, Distribution, Param

_MEAN = Param("mu", rank=1)
_QUADRATIC = "quadratic(x - mu, T)"

MULTIVARIATE = (
    Distribution(
        "dmulti",
        (Param("p", WEIGHTS, 1, "weights"), Param("n", NONNEGATIVE)),
        "counts of n draws from dcat(p)",
        "sum(xlogy(x, p)) - xlogy(n, total_weight(p)) + logfact(n) - sum(logfact(x))",
        aliases=("dmultinom",),
        low="0",
        possible="sum(x) == n",
        is_discrete=True,
        draw="draw_multi(p, n)",
        rank=1,
        size="length(p)",
        constraint="total",
    ),
    Distribution(
        "dsample",
        (Param("p", WEIGHTS, 1), Param("k", NONNEGATIVE)),
        "1 for each of k items drawn without replacement, with weights p, and 0 for the rest",
        "sample_log_density(x, p, has_data)",
        requires="k <= length(p)",
        low="0",
        high="1",
        possible="sum(x) == k",
        is_discrete=True,
        draw="draw_sample(p, k, has_data)",
        rank=1,
        size="length(p)",
        constraint="total",
    ),
    Distribution(
        "ddirch",
        (Param("alpha", WEIGHTS, 1),),
        "Dirichlet; a cell whose alpha is 0 stays at 0",
        "sum((alpha - 1) * log(one_for_zero(x))) + loggam(sum(alpha)) - sum(loggam(one_for_zero(alpha)))",
        aliases=("ddirich",),
        low="0",
        high="1",
        possible="abs(sum(x) - 1) < 0.01",
        draw="draw_dirch(alpha)",
        rank=1,
        size="length(alpha)",
        constraint="simplex",
    ),
    Distribution(
        "dmnorm",
        (_MEAN, Param("T", DEFINITE, 2, "precision")),
        "multivariate normal with mean mu and precision matrix T",
        f"0.5 * logdet(T) - 0.5 * {_QUADRATIC} - length(x) / 2 * log(2 * pi)",
        draw="draw_mnorm(mu, T)",
        rank=1,
        size="length(mu)",
    ),
    Distribution(
        "dmnorm.vcov",
        (_MEAN, Param("S", DEFINITE, 2)),
        "multivariate normal with mean mu and covariance matrix S",
        "logdensity.mnorm(x, mu, inverse(S))",
        draw="draw_mnorm(mu, inverse(S))",
        rank=1,
        expansion="x ~ dmnorm(mu, inverse(S))",
    ),
    Distribution(
        "dmt",
        (_MEAN, Param("T", DEFINITE, 2), Param("k", POSITIVE)),
        "multivariate t on k degrees of freedom, with centre mu and precision matrix T",
        f"0.5 * logdet(T) - (k + length(x)) / 2 * log1p({_QUADRATIC} / k)"
        " + log_rising(k / 2, length(x) / 2) - length(x) / 2 * log(k * pi)",
        draw="draw_mt(mu, T, k)",
        rank=1,
        size="length(mu)",
    ),
    Distribution(
        "dwish",
        (Param("R", DEFINITE, 2), Param("k", POSITIVE)),
        "Wishart with mean k inverse(R)",
        "(k - rows(x) - 1) / 2 * logdet(x) - 0.5 * sum(R * x) + k / 2 * (logdet(R) - rows(x) * log(2))"
        " - rows(x) * (rows(x) - 1) / 4 * log(pi) - sum(loggam((k + 1 - (1:rows(x))) / 2))",
        requires="k > rows(R) - 1",
        draw="draw_wish(R, k)",
        rank=2,
        size="rows(R)",
        constraint="symmetric",
    ),
    Distribution(  # Huang and Wand (2013), Bayesian Analysis 8, 439-452
        "dscaled.wishart",
        (Param("s", POSITIVE, 1), Param("df", POSITIVE)),
        "a precision matrix for which each standard deviation is s times a half-t on df",
        rank=2,
        expansion="""
            for (i in 1:length(s)) {
                rate[i] ~ dgamma(0.5, 1 / square(s[i]))
                for (j in 1:length(s)) { R[i, j] <- (i == j) * 2 * df * rate[i] }
            }
            x ~ dwish(R[1:length(s), 1:length(s)], df + length(s) - 1)
        """,
    ),
)
