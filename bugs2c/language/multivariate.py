"""Distributions of a vector or a matrix."""

from bugs2c.language.entries import DEFINITE, FIXED, NONNEGATIVE, POSITIVE, WEIGHTS, Distribution, Param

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
        aliases=("dmvt",),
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
        aliases=("dwishart",),
        requires="k > rows(R) - 1",
        draw="draw_wish(R, k)",
        rank=2,
        size="rows(R)",
        constraint="symmetric",
    ),
    Distribution(
        "dinvwish",
        (Param("S", DEFINITE, 2), Param("df", POSITIVE)),
        "inverse Wishart: inverse(x) is dwish(S, df)",
        "logdensity.wish(inverse(x), S, df) - (rows(x) + 1) * logdet(x)",
        aliases=("dinvwishart",),
        rank=2,
        expansion="P[1:rows(S), 1:rows(S)] ~ dwish(S, df)  x <- inverse(P[1:rows(S), 1:rows(S)])",
    ),
    Distribution(  # by partial correlations: Lewandowski, Kurowicka and Joe (2009), section 2.4
        "dlkj_corr_cholesky",
        (Param("eta", POSITIVE), Param("p", FIXED)),
        "an upper triangular U, where the p by p correlation matrix t(U) %*% U has a density of det^(eta - 1)",
        rank=2,
        expansion="""
            for (j in 1:p) {
                left[1, j] <- 1
                for (i in 1:(j - 1)) {
                    share[i, j] ~ dbeta(eta + (p - 1 - i) / 2, eta + (p - 1 - i) / 2)
                    left[i + 1, j] <- left[i, j] * 4 * share[i, j] * (1 - share[i, j])
                    x[i, j] <- (2 * share[i, j] - 1) * sqrt(left[i, j])
                    x[j, i] <- 0
                }
                x[j, j] <- sqrt(left[j, j])
            }
        """,
    ),
    # Every labelling of a partition is equally likely, so that a Gibbs step can open a group at any unused label.
    # That is algorithm 8 of Neal (2000), with those labels' parameters as its auxiliary ones.
    Distribution(
        "dCRP",
        (Param("conc", POSITIVE), Param("size", FIXED)),
        "labels from 1 to size, grouped by the Chinese restaurant process",
        rank=1,
        is_field=True,
        expansion="""
            for (i in 1:size) { even[i] <- 1  x[i] ~ dcat(even[1:size]) }
            groups <- count_labels(x[1:size])
            partition ~ dloglik(
                groups * log(conc) - log_rising(conc, size) + log_orderings(x[1:size]) + loggam(size - groups + 1)
            )
        """,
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
