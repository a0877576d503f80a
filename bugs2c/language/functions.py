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
    **{name: name for name in _TRIGONOMETRIC},
    **{prefix + name: "a" + name for name in _TRIGONOMETRIC for prefix in ("a", "arc")},
}


def _function(signature: str, about: str, formula: str, *aliases: str) -> Function:
    """From a signature such as `f(x, v[], A[,])`."""
    name, _, listed = signature.removesuffix(")").partition("(")
    ranks = {"": 0, "]": 1, ",]": 2}
    params = tuple(Param(word.partition("[")[0], rank=ranks[word.partition("[")[2]]) for word in listed.split(", "))
    return Function(name, params, about, formula, aliases)


_MAP_ROOTS = "map_eigenvalues(C, adj, num, M)"

PUBLIC = (
    _function("pow(x, y)", "x to the power y; a negative x needs a whole y", "x ^ y"),
    _function("logit(p)", "log(p / (1 - p))", "log(p) - log(1 - p)"),
    _function("cloglog(p)", "log(-log(1 - p))", "log(-log1p(-p))"),
    _function("logfact(x)", "loggam(x + 1)", "loggam(x + 1)"),
    _function("step(x)", "1 if x >= 0, else 0", "x >= 0"),
    _function("round(x)", "floor(x + 0.5)", "floor(x + 0.5)"),
    _function("equals(x, y)", "1 if x and y are within 3.6e-15, else 0", "abs(x - y) < 3.6E-15"),
    _function("ifelse(test, a, b)", "a if test is not 0, else b", "select(test, a, b)"),
    _function("gammap(a, x)", "the cdf of dgamma(a, 1) at x", "gamma_cdf(x, a, 0)"),
    _function("mean(v[])", "the mean", "sum(v) / length(v)"),
    _function("sd(v[])", "the standard deviation, over n - 1", "sqrt(sum(square(v - mean(v))) / (length(v) - 1))"),
    _function("inprod(a[], b[])", "the inner product", "sum(a * b)", "inprod2"),
    _function("logdet(A[,])", "the log determinant of a symmetric positive definite A", "log_determinant(A)"),
    _function("inverse(A[,])", "the inverse of a symmetric positive definite A", "invert(A)"),
    _function("inverse(A[,], i, j)", "one element of that inverse", "element(invert(A), i, j)"),
    _function("sort(v[])", "v in ascending order", "sorted(v)"),
    _function("order(v[])", "the permutation that sorts v", "ordering(v)"),
    _function("rank(v[])", "the rank of each element; ties go by position", "ordering(ordering(v))"),
    _function("rank(v[], s)", "how many elements are at most v[s]", "sum(v <= v[s])"),
    _function("ranked(v[], s)", "the s-th smallest element", "element(sorted(v), s)"),
    _function("eigen.vals(A[,])", "the eigenvalues of a symmetric A, ascending", "eigenvalues(A)"),
    _function(
        "interp.lin(e, x[], y[])",
        "y at e, by straight lines between the points of a table with x rising; outside it, the end value",
        "interpolate(e, x, y)",
    ),
    _function("min.bound(C[], adj[], num[], M[])", "the least gamma of car.proper", f"1 / min({_MAP_ROOTS})"),
    _function("max.bound(C[], adj[], num[], M[])", "the greatest gamma of car.proper", f"1 / max({_MAP_ROOTS})"),
)

# For the tables' formulas alone.
PRIVATE = (
    _function("xlogy(x, y)", "x log(y), and 0 at x = 0", "mul0(x, log(y))"),
    _function(
        "round_to(t, d)",
        "t to d decimals, with ties to even, by JAGS's arithmetic",
        "ifelse(d > 0, trunc(t) + rint((t - trunc(t)) * 10 ^ d) / 10 ^ d, rint(t / 10 ^ -d) * 10 ^ -d)",
    ),
    _function("logbeta(a, b)", "the log beta function", "loggam(a) + loggam(b) - loggam(a + b)"),
    _function("logchoose(n, k)", "the log binomial coefficient", "log_rising(n - k + 1, k) - logfact(k)"),
    _function("logsumexp(v[])", "log(sum(exp(v))) without overflow", "max(v) + log(sum(exp(v - max(v))))"),
    _function("log1p_over(h, z)", "log(1 + h z) / h", "ifelse(h == 0, z, log1p(max(h * z, -1)) / h)"),
    _function("expm1_over(h, z)", "(exp(h z) - 1) / h", "ifelse(h == 0, z, expm1(h * z) / h)"),
    _function("map_eigenvalues(C[], adj[], num[], M[])", "those of C", "eigenvalues(map_matrix(adj, C, num, M))"),
)

ROUTINES = {
    routine.name: routine
    for routine in (
        Routine("log_determinant", (2,), 0, is_smooth=True, power=3, role="precision"),
        Routine("invert", (2,), 2, is_smooth=True, power=3),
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


def by_name(functions: tuple[Function, ...]) -> dict[str, list[Function]]:
    table: dict[str, list[Function]] = {}
    for function in functions:
        for name in (function.name, *function.aliases):
            table.setdefault(name, []).append(function)
    return table


FUNCTIONS, PRIVATE_FUNCTIONS = by_name(PUBLIC), by_name(PRIVATE)
