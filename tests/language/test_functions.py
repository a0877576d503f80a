"""Each function and operator, once on data and once on nodes that could be random, whose code is different."""

import re

import numpy as np
import pytest
from scipy import linalg, special, stats

from bugs2c.language.functions import LINKS, OF_ONE_NUMBER, OPERATORS, PUBLIC
from bugs2c.model.arrays import ARRAY_FUNCTIONS

x = np.array([-30, -2.5, -0.4, 0, 0.5, 1, 2.5, 30])
y = np.array([2, 3, -1, 0, 0.5, 1, -2.5, 7])
p = np.array([1e-12, 0.01, 0.2, 0.5, 0.6, 0.9, 0.999, 1 - 1e-9])
v = np.array([5.0, 2, 2, 9, -1])
A = np.array([[4.0, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])
B = np.array([[1.0, 2, 3], [4, 5, 6]])
TRIGONOMETRY = {"sin": "x", "cos": "x", "tan": "x", "sinh": "x", "cosh": "x", "tanh": "x"}
INVERSES = {"sin": "p", "cos": "p", "tan": "x", "sinh": "x", "cosh": "x", "tanh": "p"}
DATA = {"x": x, "y": y, "p": p, "v": v, "A": A, "B": B}

with np.errstate(all="ignore"):
    CASES = {
        "x + y": x + y,
        "x - y": x - y,
        "x * y": x * y,
        "x / y": x / y,
        "-x": -x,
        "x ^ y": x**y,
        "p ** 2.5": p**2.5,
        "pow(x, y)": x**y,
        "pow(x, -2)": x**-2.0,
        "-2 ^ 2 + 2 ^ 3 ^ 2 + 2 ^ -1": 508.5,
        "x < y": x < y,
        "x <= y": x <= y,
        "x > y": x > y,
        "x >= y": x >= y,
        "x == y": x == y,
        "x != y": x != y,
        "x && y - 2": (x != 0) & (y != 2),
        "x || y": (x != 0) | (y != 0),
        "!x": x == 0,
        "abs(x)": np.abs(x),
        "exp(x)": np.exp(x),
        "log(x)": np.log(x),
        "sqrt(x)": np.sqrt(x),
        "x * log(x)": special.xlogy(x, x),
        "ilogit(x)": special.expit(x),
        "logit(p)": special.logit(p),
        "icloglog(x)": -np.expm1(-np.exp(x)),
        "cloglog(p)": np.log(-np.log1p(-p)),
        "phi(x)": special.ndtr(x),
        "probit(p)": special.ndtri(p),
        "log(1 - ilogit(30 * x))": special.log_expit(-30 * x),
        "log(phi(3 * x))": special.log_ndtr(3 * x),
        "loggam(x)": np.where(x > 0, special.gammaln(x), np.nan),
        "logfact(abs(x))": special.gammaln(np.abs(x) + 1),
        "gammap(2.5, abs(x))": special.gammainc(2.5, np.abs(x)),
        "step(x)": x >= 0,
        "round(x)": [-30, -2, 0, 0, 1, 1, 3, 30],
        "trunc(x)": np.trunc(x),
        "equals(x, y)": x == y,
        "equals(p[3] + 0.1, 0.3)": 1,
        "ifelse(x > 0, log(x), y)": np.where(x > 0, np.log(x), y),
        **{f"{name}({of})": getattr(np, name)(DATA[of]) for name, of in TRIGONOMETRY.items()},
        **{f"{a}{f}({of})": getattr(np, f"arc{f}")(DATA[of]) for f, of in INVERSES.items() for a in ("a", "arc")},
        "sum(v, B, 2)": 40,
        "sum(v[2:3]) + sum(v[3:2])": 4,
        "prod(v, 2)": -360,
        "max(v, B)": 9,
        "min(v[1], v[2])": 2,
        "mean(B)": 3.5,
        "sd(v[])": v.std(ddof=1),
        "inprod(x[], y[])": x @ y,
        "inprod2(B[1, ], A[, 2])": B[0] @ A[:, 1],
        "logdet(A[, ])": np.linalg.slogdet(A)[1],
        "inverse(A[, ])": np.linalg.inv(A),
        "inverse(A[1:2, 1:2], 1, 2)": np.linalg.inv(A[:2, :2])[0, 1],
        "eigen.vals(A)": np.linalg.eigvalsh(A),
        "sort(v)": np.sort(v),
        "order(v)": [5, 2, 3, 1, 4],
        "rank(v)": [4, 2, 3, 5, 1],
        "rank(v[], 2)": 3,
        "ranked(v[], 4)": 5,
        "interp.lin(p[3], x, y)": np.interp(0.2, x, y),
        "interp.lin(-99, x, y) + interp.lin(99, x, y)": 9,
        "c(1, v[2:3], B)": [1, 2, 2, 1, 4, 2, 5, 3, 6],
        "rep(v[1:2], 2)": [5, 2, 5, 2],
        "rep(v[1:2], c(1, 3))": [5, 2, 2, 2],
        "rep(7, 3)": [7, 7, 7],
        "t(B)": B.T,
        "B %*% A": B @ A,
        "A %*% v[1:3]": A @ v[:3],
        "v[1:2] %*% B": v[:2] @ B,
        "v %*% v": v @ v,
        "t(v[1:3]) %*% A %*% v[1:3]": [v[:3] @ A @ v[:3]],
        "length(v) + length(B[1, ])": 8,
        "dim(B)": [2, 3],
        "v[c(4, 1)]": [9, 5],
        "B[2, c(3, 1)] * 2": [12, 8],
        "sum(v[order(v[1:3])] * (1:3))": 21,
        "sum(v[1:(1 + 2)])": 9,
        "cut(v[1])": 5,
        "floor(x) + 10 * ceiling(x)": np.floor(x) + 10 * np.ceil(x),
        "log1p(p) * expm1(p)": np.log1p(p) * np.expm1(p),
        "expit(x) + iprobit(x)": special.expit(x) + special.ndtr(x),
        "lgamma(p) + lfactorial(p + 9)": special.gammaln(p) + special.gammaln(p + 10),
        "gamma(p) * factorial(p) * cube(x)": special.gamma(p) * special.gamma(p + 1) * x**3,
        "pmax(x, y) - 3 * pmin(x, 0)": np.maximum(x, y) - 3 * np.minimum(x, 0),
        "x %% -2 + 10 * (x %/% 2)": x % -2 + 10 * (x // 2),
        "var(v) + geometric.mean(p)": v.var(ddof=1) + stats.gmean(p),
        "asCol(v) %*% asRow(v)": np.outer(v, v),
        "inverse.chol(A)": np.linalg.inv(A),
        "inverse.lu(B[, 1:2])": np.linalg.inv(B[:, :2]),
        "solve(B[, 2:3], v[1:2])": np.linalg.solve(B[:, 1:], v[:2]),
        "chol(A)": linalg.cholesky(A),
        "mexp(B[, 1:2])": linalg.expm(B[:, :2]),
        "diag(diag(A)) + diag(3)": np.diag(np.diag(A) + 1),
        "stick_breaking(p[3:5])": [0.2, 0.4, 0.4],
        "(B %*% v[1:3])[2, 1]": 42,
        "rel.weib(p, 2, 3) * haz.gpz(p, 2, 3)": np.exp(-3 * p * p) * 3 * np.exp(2 * p),
        "besselJ(9 * p, 2.5) + 10 * besselY(9 + p, 0)": special.jv(2.5, 9 * p) + 10 * special.yv(0, 9 + p),
        "besselI(p, 1) + besselI(900 + p, 2, 1)": special.iv(1, p) + special.ive(2, 900 + p),
        "besselK(1 + p, 0.3) + besselK(900 + p, 2, 1)": special.kv(0.3, 1 + p) + special.kve(2, 900 + p),
        "dlogvonmises(p, 1, 2)": stats.vonmises.logpdf(p, 2, 1),
        "dlogwiener(20, 1, 0, p[4], 0)": np.log(np.pi) - 10 * np.pi**2,
        "dnorm(x, 1, 4)": stats.norm.pdf(x, 1, 0.5),
        "dexp(x, 2)": stats.expon.pdf(x, scale=0.5),
        "pdexp(x, 1, 2)": stats.laplace.cdf(x, 1, 0.5),
        "dlnorm(x, 0, 1)": stats.lognorm.pdf(x, 1),
        "qgeom0(p[2:5], 0.3)": stats.geom.ppf(p[1:5], 0.3) - 1,
        "dbern(x, 0.3)": stats.bernoulli.pmf(x, 0.3),
        "pdf.gamma(x, 2, 3)": stats.gamma.pdf(x, 2, scale=1 / 3),
        "dev.norm(x, 0, 1)": -2 * stats.norm.logpdf(x),
        "dnorm(0, 0, x)": np.where(x > 0, np.sqrt(x / (2 * np.pi)), np.nan),
        "dinterval(p[4], x)": 4,
        "dround(1234.567 * p[4], 1)": 617.3,
        "dsum(x, y)": x + y,
        "carMaxBound(c(1, 1), c(2, 1), c(1, 1), c(1, 1)) - carMinBound(c(1, 1), c(2, 1), c(1, 1), c(1, 1))": 2,
        "min.bound(c(1, 0.5, 0.5, 1), c(2, 1, 3, 2), c(1, 2, 1), c(1, 0.5, 1))": -1,
        "max.bound(c(1, 1, 1, 1), c(2, 1, 3, 2), c(1, 2, 1), c(1, 1, 1))": 2**-0.5,
    }
INVERSE_LINKS = {"log": "exp(x)", "logit": "ilogit(x)", "probit": "phi(x)", "cloglog": "icloglog(x)"}


@pytest.fixture(scope="module", params=["data", "nodes"])
def values(request, run):
    lines = [f"r{k} <- {text}" for k, text in enumerate(CASES)]
    lines += [f"for (i in 1:8) {{ {link}(by.{link}[i]) <- x[i] }}" for link in LINKS]
    names = [f"r{k}" for k in range(len(CASES))]
    if request.param == "nodes":  # each result feeds a likelihood, so its statement is a vector loop
        lines += [
            "for (i in 1:8) { x[i] ~ dflat()  y[i] ~ dflat()  p[i] ~ dflat() }  for (i in 1:5) { v[i] ~ dflat() }"
        ]
        lines += ["for (j in 1:3) { for (i in 1:3) { A[i, j] ~ dflat() }  for (i in 1:2) { B[i, j] ~ dflat() } }"]
        lines += [f"for (k in 1:0) {{ never[k] ~ dloglik(sum({', '.join(names)})) }}"]
    fit = run("\n".join(lines), DATA, names + [f"by.{link}" for link in LINKS], draws=1, burnin=0, dialect="jags")
    return {text: fit[name][0, 0] for text, name in zip(CASES, names, strict=True)} | {
        link: fit[f"by.{link}"][0, 0] for link in LINKS
    }


@pytest.mark.parametrize("text", CASES)
def test_value(text, values):
    assert np.shape(values[text]) == np.shape(CASES[text])
    np.testing.assert_allclose(values[text], np.asarray(CASES[text], float), rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("link", LINKS)
def test_link(link, values):
    np.testing.assert_allclose(values[link], CASES[INVERSE_LINKS[link]], rtol=1e-11)


def test_every_function_has_a_case():
    names = [*OF_ONE_NUMBER, *OPERATORS, *(name for f in PUBLIC for name in (f.name, *f.aliases))]
    names += [name for name, function in ARRAY_FUNCTIONS.items() if function.about]
    used = {word for text in CASES for word in re.findall(r"[\w.]+(?=\()|(?<= )\S+(?= )", text)}
    assert set(names) - used == {"neg", "!"}
