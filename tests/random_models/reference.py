"""BUGS evaluated by Python's parser, NumPy and scipy. It shares nothing with bugs2c.

Every value has one more axis than in BUGS, the last, so that many states are evaluated at once.
"""

import ast
import re
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Statement:
    loops: tuple[tuple[str, str], ...]  # each index with its range, outermost first
    target: str
    right: str
    is_stochastic: bool = False
    link: str = ""
    bounds: tuple[str, str, str] | None = None  # T, I or C, and the two ends, which may be blank

    @property
    def name(self):
        return self.target.partition("[")[0]

    @property
    def law(self):
        return self.right.partition("(")[0] if self.is_stochastic else ""


class BoundDistribution:
    def __init__(self, family, *shapes):
        self.family, self.shapes = family, shapes
        self.is_discrete = hasattr(family, "logpmf")

    def __getattr__(self, method):
        return lambda x: getattr(self.family, method)(x, *self.shapes)

    def log_density(self, x):
        return self.logpmf(x) if self.is_discrete else self.logpdf(x)

    def mass(self, low, high):
        low = np.ceil(low) - 1 if self.is_discrete else low
        below = self.cdf(low)
        return np.where(below > 0.5, self.sf(low) - self.sf(high), self.cdf(high) - below)

    def draw(self, rng, low, high):
        return self.ppf(1 - self.mass(low, np.inf) + rng.random() * self.mass(low, high))


class Beta(BoundDistribution):
    def log_density(self, x):
        """At shapes near 1e9 scipy's logpdf is off by 4e-6, against mpmath. Its pdf is not."""
        return np.where(self.pdf(x) > 1e-300, np.log(self.pdf(x)), self.logpdf(x))


class Categories:
    @staticmethod
    def logpmf(x, p):
        return np.log(pick(p, x) / p.sum(axis=0))

    @staticmethod
    def cdf(x, p):
        return (p * (np.arange(1, len(p) + 1)[:, None] <= x)).sum(axis=0) / p.sum(axis=0)

    @staticmethod
    def sf(x, p):
        return (p * (np.arange(1, len(p) + 1)[:, None] > x)).sum(axis=0) / p.sum(axis=0)

    @staticmethod
    def ppf(u, p):
        return 1.0 + (np.cumsum(p, axis=0) / p.sum(axis=0) < u).sum(axis=0)


class Several:
    """A distribution of several cells, frozen for one state at a time."""

    def __init__(self, freeze, *arguments):
        self.freeze, self.arguments = freeze, arguments

    def at(self, state):
        return self.freeze(*(a[..., state % a.shape[-1]] for a in map(np.atleast_1d, self.arguments)))

    def log_density(self, x):
        laws = map(self.at, range(x.shape[-1]))
        return np.array([(getattr(law, "logpdf", None) or law.logpmf)(x[..., k]) for k, law in enumerate(laws)])

    def log_marginal(self, x, is_seen):
        """Of some cells of a normal or t vector."""

        def marginal(law):
            if hasattr(law, "df"):
                return stats.multivariate_t(law.loc[is_seen], law.shape[is_seen][:, is_seen], law.df)
            return stats.multivariate_normal(law.mean[is_seen], law.cov[is_seen][:, is_seen])

        return np.array([marginal(self.at(k)).logpdf(x[is_seen, k]) for k in range(x.shape[-1])])

    def draw(self, rng, *_):
        return np.squeeze(self.at(0).rvs(random_state=rng))[..., None]


class Term:
    """A value with a term of its own in the log density, or else a function that has been observed."""

    def __init__(self, value, term=None, interval=None):
        self.value, self.term = value, term
        self.interval = interval  # gives the ends between which an observed value puts the function's argument

    def log_density(self, x):
        return np.log(1.0 * np.isclose(x, self.value)) if self.term is None else self.term + 0 * x

    def draw(self, *_):
        return self.value


def binned(t, c):
    c = np.atleast_2d(c)
    ends = cells(-np.inf, c, np.inf)
    return Term((c < t).sum(axis=0), interval=lambda x: ends[int(np.ravel(x)[0]) :][:2])


def ordered(cdf):
    return lambda mu, c: BoundDistribution(Categories, np.diff(cdf(c - mu), axis=0, prepend=0, append=1))


LAWS = {
    "dnorm": lambda m, t: BoundDistribution(stats.norm, m, t**-0.5),
    "dlnorm": lambda m, t: BoundDistribution(stats.lognorm, t**-0.5, 0, np.exp(m)),
    "dt": lambda m, t, k: BoundDistribution(stats.t, k, m, t**-0.5),
    "ddexp": lambda m, t: BoundDistribution(stats.laplace, m, 1 / t),
    "dlogis": lambda m, t: BoundDistribution(stats.logistic, m, 1 / t),
    "dunif": lambda a, b: BoundDistribution(stats.uniform, a, b - a),
    "dbeta": lambda a, b: Beta(stats.beta, a, b),
    "dgamma": lambda a, r: BoundDistribution(stats.gamma, a, 0, 1 / r),
    "dexp": lambda r: BoundDistribution(stats.expon, 0, 1 / r),
    "dchisqr": lambda k: BoundDistribution(stats.chi2, k),
    "dweib": lambda v, r: BoundDistribution(stats.weibull_min, v, 0, r ** (-1 / v)),
    "dggamma": lambda r, m, b: BoundDistribution(stats.gengamma, r, b, 0, 1 / m),
    "dpar": lambda a, c: BoundDistribution(stats.pareto, a, 0, c),
    "df": lambda n, m: BoundDistribution(stats.f, n, m),
    "dgev": lambda m, s, e: BoundDistribution(stats.genextreme, -e, m, s),
    "dgpar": lambda m, s, e: BoundDistribution(stats.genpareto, e, m, s),
    "dtriang": lambda a, b, c: BoundDistribution(stats.triang, (b - a) / (c - a), a, c - a),
    "dbern": lambda p: BoundDistribution(stats.bernoulli, p),
    "dbin": lambda p, n: BoundDistribution(stats.binom, n, p),
    "dpois": lambda m: BoundDistribution(stats.poisson, m),
    "dnegbin": lambda p, r: BoundDistribution(stats.nbinom, r, p),
    "dgeom0": lambda p: BoundDistribution(stats.geom, p, -1),
    "dbetabin": lambda a, b, n: BoundDistribution(stats.betabinom, n, a, b),
    "dcat": lambda p: BoundDistribution(Categories, p),
    "dordered.logit": ordered(special.expit),
    "dordered.probit": ordered(special.ndtr),
    "ddirch": lambda a: Several(stats.dirichlet, a),
    "dmulti": lambda p, n: Several(lambda p, n: stats.multinomial(n, p / p.sum()), p, n),
    "dmnorm": lambda m, T: Several(stats.multivariate_normal, m, inverse(T)),
    "dmnorm.vcov": lambda m, S: Several(stats.multivariate_normal, m, S),
    "dmt": lambda m, T, k: Several(stats.multivariate_t, m, inverse(T), k),
    "dwish": lambda R, k: Several(stats.wishart, k, inverse(R)),
    "dflat": lambda: Term(0.5, 0),
    "dloglik": lambda term: Term(0, term),
    "dinterval": binned,
    "dround": lambda t, d: Term(np.round(t, d), interval=lambda x: (x - 0.5 / 10**d, x + 0.5 / 10**d)),
    "dsum": lambda *terms: Term(sum(terms)),
}


def as_index(subscript):
    if isinstance(subscript, slice):
        start, stop = subscript.start, subscript.stop
        return subscript if start is None else slice(as_index(start), as_index(stop) + 1)
    return int(np.ravel(subscript)[0]) - 1


def pick(x, *subscripts):
    for axis, subscript in reversed(list(enumerate(subscripts))):
        if np.ndim(subscript) == 2:
            x = np.take(x, subscript[:, 0].astype(int) - 1, axis)
        elif np.size(subscript) > 1:
            cells = np.reshape(subscript, (*[1] * (x.ndim - 1), -1)).astype(int) - 1
            x = np.take_along_axis(x, cells, axis).squeeze(axis)
        else:
            x = x[(*[slice(None)] * axis, as_index(subscript))]
    return x


def inverse(A):
    return np.linalg.inv(A.T).T


def cells(*arrays):
    """The cells of all these arrays, end to end."""
    rows = [row for a in arrays for row in np.reshape(a, (-1, *np.atleast_1d(a).shape[-1:]))]
    return np.array(np.broadcast_arrays(*rows), float)


def product(a, b):
    rows, columns = "i" * (a.ndim - 2), "k" * (b.ndim - 2)
    return np.einsum(f"{rows}j...,j{columns}...->{rows}{columns}...", a, b)


LINKS = {"log": np.exp, "logit": special.expit, "probit": special.ndtr, "cloglog": lambda x: -np.expm1(-np.exp(x))}
FUNCTIONS = {
    **{name: getattr(np, name) for name in ("abs", "exp", "log", "sqrt", "sin", "cos", "tanh", "arctan", "trunc")},
    **{"ilogit": LINKS["logit"], "phi": LINKS["probit"], "icloglog": LINKS["cloglog"], "logit": special.logit},
    "probit": special.ndtri,
    "cloglog": lambda p: np.log(-np.log1p(-p)),
    "loggam": special.gammaln,
    "logfact": lambda x: special.gammaln(x + 1),
    "pow": np.float_power,
    "step": lambda x: 1.0 * (x >= 0),
    "round": lambda x: np.floor(x + 0.5),
    "equals": lambda x, y: 1.0 * (x == y),
    "ifelse": np.where,
    "c": cells,
    "sum": lambda *a: cells(*a).sum(axis=0) if a[0].size else 0.0,
    "prod": lambda *a: cells(*a).prod(axis=0),
    "max": lambda *a: cells(*a).max(axis=0),
    "min": lambda *a: cells(*a).min(axis=0),
    "mean": lambda a: cells(a).mean(axis=0),
    "sd": lambda a: cells(a).std(axis=0, ddof=1),
    "length": len,
    "inprod": lambda a, b: (a * b).sum(axis=0),
    "sort": lambda v: np.sort(v, axis=0),
    "ranked": lambda v, s: np.sort(v, axis=0)[s - 1],
    "t": lambda A: A.swapaxes(0, 1),
    "inverse": inverse,
    "logdet": lambda A: np.linalg.slogdet(A.T)[1],
    "pnorm": lambda x, m, t: special.ndtr((x - m) * t**0.5),
    "pgamma": lambda x, a, r: special.gammainc(a, r * x),
    "logdensity_norm": lambda x, *given: LAWS["dnorm"](*given).logpdf(x),
    "logdensity_gamma": lambda x, *given: LAWS["dgamma"](*given).logpdf(x),
    "pick": pick,
    "MatMult": product,
    "And": lambda *tests: 1.0 * reduce(np.logical_and, tests),
    "Or": lambda *tests: 1.0 * reduce(np.logical_or, tests),
    **{name.replace(".", "_"): law for name, law in LAWS.items()},
}


class _ToNumPy(ast.NodeTransformer):
    def call(self, name, *arguments):
        return ast.Call(ast.Name(name, ast.Load()), list(map(self.visit, arguments)), [])

    def visit_Subscript(self, node):
        return self.call("pick", node.value, *getattr(node.slice, "elts", [node.slice]))

    def visit_Slice(self, node):
        return self.call("slice", node.lower or ast.Constant(None), node.upper or ast.Constant(None))

    def visit_BoolOp(self, node):
        return self.call(type(node.op).__name__, *node.values)

    def visit_BinOp(self, node):
        is_product = isinstance(node.op, ast.MatMult)
        return self.call("MatMult", node.left, node.right) if is_product else self.generic_visit(node)

    def visit_Compare(self, node):
        return ast.BinOp(ast.Constant(1.0), ast.Mult(), self.generic_visit(node))


@cache
def _compiled(text):
    for old, new in {"^": "**", "%*%": "@", "&&": "and", "||": "or"}.items():
        text = text.replace(old, new)
    text = re.sub(r"(?<=[\[,])\s*(?=[,\]])", ":", re.sub(r"(?<=[a-z])\.(?=[a-z])", "_", text))
    return compile(ast.fix_missing_locations(_ToNumPy().visit(ast.parse(text, mode="eval"))), text, "eval")


def evaluate(text, names, **functions):
    return eval(_compiled(text), FUNCTIONS | functions if functions else FUNCTIONS, names)


def place(text, names):
    """The NumPy index that the subscripts of a left side stand for."""
    if "[" not in text:
        return ...
    return evaluate("abs" + text[text.index("[") :], names, pick=lambda _, *where: tuple(map(as_index, where)))


def passes(loops, values):
    """The values, with the loops' indices, for each pass."""
    if not loops:
        yield values
        return
    (index, over), *inner = loops
    (cells,) = place(f"x[{over}]", values)
    for k in range(cells.start, cells.stop):
        yield from passes(inner, values | {index: k + 1})


def rows(statements, values):
    """Compute the logical cells in order, and give each stochastic node's statement, index, law and bounds."""
    for statement in statements:
        for names in passes(statement.loops, values):
            where, right = place(statement.target, names), evaluate(statement.right, names)
            if statement.is_stochastic:
                _, low, high = statement.bounds or ("", "", "")
                ends = evaluate(low, names) if low else -np.inf, evaluate(high, names) if high else np.inf
                yield statement, where, right, ends
            else:
                values[statement.name][where] = LINKS[statement.link](right) if statement.link else right


def log_density(statement, law, x, ends):
    density = law.log_density(x)
    if statement.bounds and statement.bounds[0] == "T":
        return np.where((ends[0] <= x) & (x <= ends[1]), density - np.log(law.mass(*ends)), -np.inf)
    return density
