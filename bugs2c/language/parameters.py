"""NIMBLE's names for parameters, its alternatives to them, and R's parameters for functions such as pnorm.

Each line is a call as it may be written, with any defaults; then the same in the core language; then, after `if`, a
condition that the rewriting would hide. The first line that takes a call's named arguments is the one that is meant.
"""

_GRAM = "t(cholesky) %*% cholesky"
_PRECISION = f"ifelse(prec_param, {_GRAM}, inverse({_GRAM}))"
_BETA_SIZE = "(mean * (1 - mean) / sd^2 - 1)"
_PROPER = "dcar_proper(mu, C, adj, num, M, tau, gamma)"
_ONES = "rep(1, length(adj))"

AFTER_TILDE = f"""
    dnorm(mean, tau) = dnorm(mean, tau)
    dnorm(mean, sd) = dnorm(mean, 1 / sd^2) if sd > 0
    dnorm(mean, var) = dnorm(mean, 1 / var)
    dlnorm(meanlog, taulog) = dlnorm(meanlog, taulog)
    dlnorm(meanlog, sdlog) = dlnorm(meanlog, 1 / sdlog^2) if sdlog > 0
    dlnorm(meanlog, varlog) = dlnorm(meanlog, 1 / varlog)
    dt(mu, tau, df) = dt(mu, tau, df)
    dt(mu, sigma, df) = dt(mu, 1 / sigma^2, df) if sigma > 0
    dt(mu, sigma2, df) = dt(mu, 1 / sigma2, df)
    dgamma(shape, rate) = dgamma(shape, rate)
    dgamma(shape, scale) = dgamma(shape, 1 / scale)
    dgamma(mean, sd) = dgamma(mean^2 / sd^2, mean / sd^2) if sd > 0
    dbeta(shape1, shape2) = dbeta(shape1, shape2)
    dbeta(mean, sd) = dbeta(mean * {_BETA_SIZE}, (1 - mean) * {_BETA_SIZE}) if sd > 0
    dunif(min, max) = dunif(min, max)
    dunif(mean, sd) = dunif(mean - sqrt(3) * sd, mean + sqrt(3) * sd)
    dexp(rate) = dexp(rate)
    dexp(scale) = dexp(1 / scale)
    dlogis(location, rate) = dlogis(location, rate)
    dlogis(location, scale) = dlogis(location, 1 / scale)
    ddexp(location, rate) = ddexp(location, rate)
    ddexp(location, scale) = ddexp(location, 1 / scale)
    ddexp(location, var) = ddexp(location, sqrt(2 / var))
    dweib(shape, lambda) = dweib(shape, lambda)
    dweib(shape, scale) = dweib(shape, exp(-shape * log(scale)))
    dweib(shape, rate) = dweib(shape, exp(shape * log(rate)))
    dinvgamma(shape, scale) = dinvgamma(shape, scale)
    dinvgamma(shape, rate) = dinvgamma(shape, 1 / rate)
    dsqrtinvgamma(shape, scale) = dsqrtinvgamma(shape, scale)
    dsqrtinvgamma(shape, rate) = dsqrtinvgamma(shape, 1 / rate)
    dchisqr(df) = dchisqr(df)
    dbern(prob) = dbern(prob)
    dbin(prob, size) = dbin(prob, size)
    dnegbin(prob, size) = dnegbin(prob, size)
    dmulti(prob, size) = dmulti(prob, size)
    dcat(prob) = dcat(prob)
    dconstraint(cond) = dconstraint(cond)
    dmnorm(mean, prec) = dmnorm(mean, prec)
    dmnorm(mean, cov) = dmnorm(mean, inverse(cov))
    dmnorm(mean, cholesky, prec_param = 1) = dmnorm(mean, {_PRECISION})
    dmt(mu, prec, df) = dmt(mu, prec, df)
    dmt(mu, scale, df) = dmt(mu, inverse(scale), df)
    dmt(mu, cholesky, df, prec_param = 1) = dmt(mu, {_PRECISION}, df)
    dwish(R, df) = dwish(R, df)
    dwish(S, df) = dwish(inverse(S), df)
    dwish(cholesky, df, scale_param = 1) = dwish(ifelse(scale_param, inverse({_GRAM}), {_GRAM}), df)
    dinvwish(S, df) = dinvwish(S, df)
    dinvwish(R, df) = dinvwish(inverse(R), df)
    dinvwish(cholesky, df, scale_param = 1) = dinvwish(ifelse(scale_param, {_GRAM}, inverse({_GRAM})), df)
    dcar_normal(adj, weights = {_ONES}, num, tau, zero_mean = 0) = dcar_normal(adj, weights, num, tau)
    dcar_normal(adj, weights = {_ONES}, num, tau, c, zero_mean = 0) = dcar_normal(adj, weights, num, tau, c)
    dcar_proper(mu, C = rep(1 / num, num), adj, num, M = 1 / num, tau, gamma) = {_PROPER}
"""
AFTER_TILDE_ALIASES = {"dlaplace": "ddexp"}  # beside those of the tables

# A family of R's, which has the prefixes d, p and q, and the distribution that it stands for.
AFTER_ARROW = """
    norm(mean = 0, sd = 1) = norm(mean, 1 / sd^2)
    lnorm(meanlog = 0, sdlog = 1) = lnorm(meanlog, 1 / sdlog^2)
    logis(location = 0, scale = 1) = logis(location, 1 / scale)
    weibull(shape, scale = 1) = weib(shape, exp(-shape * log(scale)))
    gamma(shape, rate = 1) = gamma(shape, rate)
    gamma(shape, scale) = gamma(shape, 1 / scale)
    invgamma(shape, scale = 1) = invgamma(shape, scale)
    invgamma(shape, rate) = invgamma(shape, 1 / rate)
    exp(rate = 1) = exp(rate)
    dexp(location = 0, scale = 1) = dexp(location, 1 / scale)
    dexp(location = 0, rate) = dexp(location, rate)
    t(df) = t(0, 1, df)
    t_nonstandard(df = 1, mu = 0, sigma = 1) = t(mu, 1 / sigma^2, df)
    unif(min = 0, max = 1) = unif(min, max)
    beta(shape1, shape2) = beta(shape1, shape2)
    chisq(df) = chisqr(df)
    pois(lambda) = pois(lambda)
    binom(size, prob) = bin(prob, size)
    nbinom(size, prob) = negbin(prob, size)
    multi(size, prob) = multi(prob, size)
    cat(prob) = cat(prob)
    dirch(alpha) = dirch(alpha)
"""

# Each prefix's own arguments before and after the family's, and its value. {0} is the core stem and {1} its parameters.
PREFIXES = {
    "d": ("x", "log = 0", "ifelse(log, logdensity.{0}(x, {1}), exp(logdensity.{0}(x, {1})))"),
    "p": (
        "q",
        "lower.tail = 1, log.p = 0",
        "ifelse(log.p, log(ifelse(lower.tail, cdf.{0}(q, {1}), rel.{0}(q, {1}))),"
        " ifelse(lower.tail, cdf.{0}(q, {1}), rel.{0}(q, {1})))",
    ),
    "q": (
        "p",
        "lower.tail = 1, log.p = 0",
        "q{0}(ifelse(lower.tail, ifelse(log.p, exp(p), p), ifelse(log.p, -expm1(p), 1 - p)), {1})",
    ),
}

# Other functions, under the dialect nimble.
FUNCTIONS = """
    inverse(x) = inverse.lu(x)
    rep(x, times) = rep(x, times)
    rep(x, each) = rep(x, rep(each, length(x)))
    stick_breaking(z) = stick_breaking(c(z, 1))
    pow_int(a, b) = pow(a, round(b))
    nimStep(x) = step(x)
    nimEquals(x1, x2) = equals(x1, x2)
    nimRound(x) = round(x)
    any(x) = max(x != 0)
    all(x) = min(x != 0)
"""
