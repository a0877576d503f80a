"""Every function that is a formula or a C routine. Those that shape arrays are in `model/arrays.py`."""

from bugs2c.language.entries import Function, Param, Routine

LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}

# Operators and functions that are primitives of the algebra, by their names in BUGS.
OPERATORS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "div", "neg": "neg", "^": "pow"},
    **{"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne", "&&": "and", "||": "or", "!": "not"},
}
_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
OF_ONE_NUMBER = {
    **{name: name for name in ("abs", "exp", "log", "sqrt", "ilogit", "icloglog", "loggam", "phi", "probit", "trunc")},
    **{name: name for name in ("floor", "log1p", "expm1", *_TRIGONOMETRIC)},
    **{"expit": "ilogit", "iprobit": "phi"},
    **{prefix + name: "a" + name for name in _TRIGONOMETRIC for prefix in ("a", "arc")},
}


def function(signature: str, about: str, formula: str, *aliases: str, steps: str = "") -> Function:
    """From a signature such as `f(x, v[], A[,])`."""
    name, _, listed = signature.removesuffix(")").partition("(")
    ranks = {"": 0, "]": 1, ",]": 2}
    params = tuple(Param(word.partition("[")[0], rank=ranks[word.partition("[")[2]]) for word in listed.split(", "))
    return Function(name, params, about, formula, aliases, steps)


_MAP_ROOTS = "map_eigenvalues(C, adj, num, M)"

PUBLIC = (
    function("pow(x, y)", "x to the power y; a negative x needs a whole y", "x ^ y"),
    function("logit(p)", "log(p / (1 - p))", "log(p) - log(1 - p)"),
    function("cloglog(p)", "log(-log(1 - p))", "log(-log1p(-p))"),
    function("logfact(x)", "loggam(x + 1)", "loggam(x + 1)", "lfactorial"),
    function("step(x)", "1 if x >= 0, else 0", "x >= 0"),
    function("round(x)", "floor(x + 0.5)", "floor(x + 0.5)"),
    function("equals(x, y)", "1 if x and y are within 3.6e-15, else 0", "abs(x - y) < 3.6E-15"),
    function("ifelse(test, a, b)", "a if test is not 0, else b", "select(test, a, b)"),
    function("gammap(a, x)", "the cdf of dgamma(a, 1) at x", "gamma_cdf(x, a, 0)"),
    function("mean(v[])", "the mean", "sum(v) / length(v)"),
    function("sd(v[])", "the standard deviation, over n - 1", "sqrt(sum(square(v - mean(v))) / (length(v) - 1))"),
    function("inprod(a[], b[])", "the inner product", "sum(a * b)", "inprod2"),
    function("logdet(A[,])", "the log determinant of a symmetric positive definite A", "log_determinant(A)"),
    function("inverse(A[,])", "the inverse of a symmetric positive definite A", "invert(A)"),
    function("inverse(A[,], i, j)", "one element of that inverse", "element(invert(A), i, j)"),
    function("sort(v[])", "v in ascending order", "sorted(v)"),
    function("order(v[])", "the permutation that sorts v", "ordering(v)"),
    function("rank(v[])", "the rank of each element; ties go by position", "ordering(ordering(v))"),
    function("rank(v[], s)", "how many elements are at most v[s]", "sum(v <= v[s])"),
    function("ranked(v[], s)", "the s-th smallest element", "element(sorted(v), s)"),
    function("eigen.vals(A[,])", "the eigenvalues of a symmetric A, ascending", "eigenvalues(A)"),
    function(
        "interp.lin(e, x[], y[])",
        "y at e, by straight lines between the points of a table with x rising; outside it, the end value",
        "interpolate(e, x, y)",
    ),
    function("lgamma(x)", "loggam(x)", "loggam(x)"),
    function("gamma(x)", "the gamma function, for x above 0", "exp(loggam(x))"),
    function("factorial(x)", "gamma(x + 1)", "exp(loggam(x + 1))"),
    function("ceiling(x)", "the least whole number that is x or more", "-floor(-x)"),
    function("cube(x)", "x to the power 3", "x ^ 3"),
    function("pmax(a, b)", "the larger, cell by cell", "max(a, b)"),
    function("pmin(a, b)", "the smaller, cell by cell", "min(a, b)"),
    function("%%(a, b)", "the remainder, with the sign of b", "a - b * floor(a / b)"),
    function("%/%(a, b)", "the quotient, rounded down", "floor(a / b)"),
    function("var(v[])", "the variance, over n - 1", "sum(square(v - mean(v))) / (length(v) - 1)"),
    function("geometric.mean(v[])", "exp(mean(log(v)))", "exp(mean(log(v)))"),
    function("asRow(v[])", "v as a matrix of one row", "t(v)"),
    function("asCol(v[])", "v as a matrix of one column", "t(t(v))"),
    function("inverse.chol(A[,])", "the inverse of a symmetric positive definite A", "invert(A)"),
    function("inverse.lu(A[,])", "the inverse of any square A", "invert_square(A)"),
    function("solve(A[,], b[])", "the vector or matrix x with A %*% x = b", "invert_square(A) %*% b"),
    function("chol(A[,])", "the upper triangular U with t(U) %*% U = A", "upper_factor(A)"),
    function("mexp(A[,])", "the matrix exponential", "matrix_exponential(A)"),
    function(
        "stick_breaking(v[])",
        "each v[k] times what the earlier ones leave, with the rest in place of the last; under nimble, after the last",
        "weight[1:length(v)]",
        steps="""
            left[1] <- 1  weight[length(v)] <- left[length(v)]
            for (k in 1:(length(v) - 1)) { weight[k] <- left[k] * v[k]  left[k + 1] <- left[k] * (1 - v[k]) }
        """,
    ),
    function("dlogvonmises(x, mu, kappa)", "logdensity.vonmises", "logdensity.vonmises(x, mu, kappa)"),
    function("dlogwiener(x, a, ndt, w, v)", "logdensity.wiener", "logdensity.wiener(x, a, ndt, w, v)"),
    function(
        "min.bound(C[], adj[], num[], M[])", "the least gamma of car.proper", f"1 / min({_MAP_ROOTS})", "carMinBound"
    ),
    function(
        "max.bound(C[], adj[], num[], M[])", "the greatest gamma of car.proper", f"1 / max({_MAP_ROOTS})", "carMaxBound"
    ),
    function("besselJ(x, nu)", "the Bessel function, for x >= 0 and nu from 0 to 100,000", "bessel_j(x, nu)"),
    function("besselY(x, nu)", "that of the second kind", "bessel_y(x, nu)"),
    function("besselI(x, nu)", "the modified Bessel function", "exp(log_scaled_bessel_i(x, nu) + x)"),
    function("besselK(x, nu)", "that of the second kind; nu may be negative", "exp(log_scaled_bessel_k(x, nu) - x)"),
    function(
        "besselI(x, nu, scaled)",
        "times exp(-x), if scaled is not 0",
        "exp(log_scaled_bessel_i(x, nu) + x * (scaled == 0))",
    ),
    function(
        "besselK(x, nu, scaled)",
        "times exp(x), if scaled is not 0",
        "exp(log_scaled_bessel_k(x, nu) - x * (scaled == 0))",
    ),
)

# Equations cannot call a routine, so there a table is a sum of ramps.
IN_EQUATIONS = {
    "interp.lin": function(
        "interp.lin(e, x[], y[])",
        "as outside them",
        "y[1] + sum((y[2:n] - y[1:(n - 1)]) * min(max((e - x[1:(n - 1)]) / (x[2:n] - x[1:(n - 1)]), 0), 1))",
        steps="n <- same_size(length(x), length(y))",
    )
}

# For the tables' formulas alone.
PRIVATE = (
    function("xlogy(x, y)", "x log(y), and 0 at x = 0", "mul0(x, log(y))"),
    function(
        "round_to(t, d)",
        "t to d decimals, with ties to even, by JAGS's arithmetic",
        "ifelse(d > 0, trunc(t) + rint((t - trunc(t)) * 10 ^ d) / 10 ^ d, rint(t / 10 ^ -d) * 10 ^ -d)",
    ),
    function(  # Navarro and Fuss (2009): one series up to u = 1/2, and the other's change from there on
        "log_passage(u, w, is_upper)",
        "the log density of the time u at which a Brownian motion from w leaves (0, 1), with no drift",
        "short + pi^2 / 2 * (0.5 - late) + log(wave(late, w, is_upper) / wave(0.5, w, is_upper))",
        steps="""
            early <- min(u, 0.5)  late <- max(u, 0.5)  z <- ifelse(is_upper, 1 - w, w)
            images <- z + image(early, z, -2) + image(early, z, 2) + image(early, z, -4) + image(early, z, 4)
                + image(early, z, -6)
            short <- log(images) - square(z) / (2 * early) - 1.5 * log(early) - 0.5 * log(2 * pi)
        """,
    ),
    function("image(u, z, shift)", "a term of the first", "(z + shift) * exp(-shift * (z + shift / 2) / u)"),
    function(
        "wave(u, w, is_upper)",
        "the terms of the second",
        "sin(pi * w) + ifelse(is_upper, -2, 2) * sin(2 * pi * w) * exp(-1.5 * pi^2 * u)"
        " + 3 * sin(3 * pi * w) * exp(-4 * pi^2 * u)",
    ),
    function(  # Chambers, Mallows and Stuck (1976)
        "stable(alpha, eta, angle, w)",
        "a stable variate, from a uniform angle and an exponential one",
        "sin(alpha * angle + eta) / cos(angle) * (w * cos(angle) / cos((alpha - 1) * angle + eta)) ^ (1 - 1 / alpha)",
    ),
    function(
        "matern(z, nu)",
        "the correlation at the scaled distance z",
        "ifelse(z > 0, 2 * exp(nu * log(z / 2) + log_scaled_bessel_k(z, nu) - z - loggam(nu)), 1)",
    ),
    function("logbeta(a, b)", "the log beta function", "loggam(a) + loggam(b) - loggam(a + b)"),
    function("logchoose(n, k)", "the log binomial coefficient", "log_rising(n - k + 1, k) - logfact(k)"),
    function("logsumexp(v[])", "log(sum(exp(v))) without overflow", "max(v) + log(sum(exp(v - max(v))))"),
    function("log1p_over(h, z)", "log(1 + h z) / h", "ifelse(h == 0, z, log1p(max(h * z, -1)) / h)"),
    function("expm1_over(h, z)", "(exp(h z) - 1) / h", "ifelse(h == 0, z, expm1(h * z) / h)"),
    function("map_eigenvalues(C[], adj[], num[], M[])", "those of C", "eigenvalues(map_matrix(adj, C, num, M))"),
)

ROUTINES = {
    routine.name: routine
    for routine in (
        Routine("log_determinant", (2,), 0, is_smooth=True, power=3, role="precision"),
        Routine("invert", (2,), 2, is_smooth=True, power=3),
        Routine("invert_square", (2,), 2, is_smooth=True, power=3),
        Routine("upper_factor", (2,), 2, is_smooth=True, power=3),
        Routine("matrix_exponential", (2,), 2, is_smooth=True, power=3),
        Routine("count_labels", (1,), 0),
        Routine("log_orderings", (1,), 0),
        Routine("sorted", (1,), 1, is_smooth=True),
        Routine("ordering", (1,), 1),
        Routine("eigenvalues", (2,), 1, power=3),
        Routine("interpolate", (0, 1, 1), 0, sized_by=1, is_smooth=True, power=0),
        Routine("count_pieces", (1, 1, 1), 0),
        Routine("map_matrix", (1, 1, 1, 1), 2, sized_by=2, power=2),
        Routine("sample_log_density", (1, 1, 0), 0),
        Routine("draw_zipf", (0,), 0, is_noisy=True),
        Routine("draw_normmix", (1, 1, 1), 0, is_noisy=True),
        Routine("draw_sample", (1, 0, 0), 1, is_noisy=True),
        Routine("draw_cat", (1,), 0, is_noisy=True),
        Routine("draw_multi", (1, 0), 1, is_noisy=True),
        Routine("draw_dirch", (1,), 1, is_noisy=True),
        Routine("draw_mnorm", (1, 2), 1, is_noisy=True),
        Routine("draw_mt", (1, 2, 0), 1, is_noisy=True),
        Routine("draw_wish", (2, 0), 2, is_noisy=True),
    )
}

# Those that are passed a system, whose parameters are further arguments.
SOLVERS = {
    "ode": Routine("ode", (), 2, is_smooth=True, power=0),
    "integral": Routine("integral", (), 0, is_smooth=True, power=0),
    "solution": Routine("root", (), 0, is_smooth=True, power=0),
    "quantile": Routine("quantile_by_cdf", (), 0, power=0),
    "draw": Routine("draw_by_cdf", (), 0, power=0, is_noisy=True),
    "tail": Routine("draw_tail_by_cdf", (), 0, power=0, is_noisy=True),
}


def by_name(functions: tuple[Function, ...]) -> dict[str, list[Function]]:
    table: dict[str, list[Function]] = {}
    for entry in functions:
        for name in (entry.name, *entry.aliases):
            table.setdefault(name, []).append(entry)
    return table


FUNCTIONS, PRIVATE_FUNCTIONS = by_name(PUBLIC), by_name(PRIVATE)
