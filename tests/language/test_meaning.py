"""What the constructs mean. Independent parts share a model, and each is checked against its exact answer."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bugs2c

NA = np.nan


def mean_under(density, low=-12, high=12):
    return integrate.quad(lambda x: x * density(x), low, high)[0] / integrate.quad(density, low, high)[0]


phi, Phi = stats.norm.pdf, stats.norm.cdf
HALF = mean_under(phi, 0)
ORDER = 1 / np.sqrt(np.pi)

# Each is (statements, data, the posterior mean of each node). A $ makes a name the part's own.
PARTS = {
    "I censors": ("m$ ~ dnorm(0, 1)  y$ ~ dnorm(m$, 1) I(1, )", {}, {"m$": mean_under(lambda m: phi(m) * Phi(m - 1))}),
    "C is I": ("m$ ~ dnorm(0, 1)  y$ ~ dnorm(m$, 1) C(, -1)", {}, {"m$": -mean_under(lambda m: phi(m) * Phi(m - 1))}),
    "T truncates": ("m$ ~ dnorm(0, 1)  y$ ~ dnorm(m$, 1) T(1, )", {}, {"m$": 0}),
    "I is ignored if observed": ("m$ ~ dnorm(0, 1)  y$ ~ dnorm(m$, 1) I(3, )", {"y$": 2}, {"m$": 1}),
    "T normalises": (
        "m$ ~ dnorm(0, 1)  y$ ~ dnorm(m$, 1) T(1, )",
        {"y$": 2},
        {"m$": mean_under(lambda m: phi(m) * phi(2 - m) / Phi(m - 1))},
    ),
    "T keeps both ends of a count": (
        "m$ ~ dexp(1)  y$ ~ dpois(m$) T(1, 3)",
        {"y$": 1},
        {"m$": mean_under(lambda m: np.exp(-m) / (1 + m / 2 + m * m / 6), 0, 40)},
    ),
    "T on dcat is not conjugate": (
        "p$[1:3] ~ ddirch(c(1, 1, 1))  y$ ~ dcat(p$[1:3]) T(2, )",
        {"y$": 3},
        {"p$": [1 / 3, 2 / 9, 4 / 9]},
    ),
    "T in a far tail": (
        "a$ ~ dlogis(1, 1) T(60, )  b$ ~ ddexp(1, 2) T(30, )  c$ ~ dt(0, 1, 9) T(, -800)  d$ ~ dt(0, 1, 9) T(800, )"
        "  e$ ~ dpar(9, 1) T(800, )  n$ ~ dpois(2) T(1, )",
        {},
        {"a$": 61, "b$": 30.5, "c$": -900, "d$": 900, "e$": 900, "n$": 2 / (1 - np.exp(-2))},
    ),
    "T on dflat": ("m$ ~ dflat() T(0, )  y$ ~ dnorm(m$, 1)", {"y$": 0}, {"m$": HALF}),
    "a bound of I learns nothing": ("a$ ~ dnorm(0, 1)  b$ ~ dnorm(0, 1) I(a$, )", {}, {"a$": 0}),
    "mutual bounds order": ("a$ ~ dnorm(0, 1) I(, b$)  b$ ~ dnorm(0, 1) I(a$, )", {}, {"a$": -ORDER, "b$": ORDER}),
    "mutual parents": ("a$ ~ dnorm(1 + b$ / 2, 1)  b$ ~ dnorm(a$ / 2, 1)", {}, {"a$": 4 / 3, "b$": 2 / 3}),
    "sort orders": (
        "for (i in 1:2) { a$[i] ~ dnorm(0, 1) }  b$ <- sort(a$)",
        {},
        {"b$": [-ORDER, ORDER]},
    ),
    "dcat normalises": (
        "a$ ~ dunif(0, 1)  p$[1] <- a$  p$[2] <- 0.5  y$ ~ dcat(p$[])",
        {"y$": 1},
        {"a$": mean_under(lambda a: a / (a + 0.5), 0, 1)},
    ),
    "dmulti normalises": (
        "a$ ~ dunif(0, 1)  y$[1:2] ~ dmulti(c(a$, 0.5), 3)",
        {"y$": [2, 1]},
        {"a$": mean_under(lambda a: a * a / (a + 0.5) ** 3, 0, 1)},
    ),
    "an alpha of 0": (
        "p$ ~ ddirch(c(1, 0, 2))  y$ ~ dmulti(p$, 3)",
        {"y$": [2, 0, 1]},
        {"p$": [0.5, 0, 0.5]},
    ),
    "empty loops": (
        "m$ ~ dnorm(1, 1)  for (i in 3:1) { y$[i] ~ dnorm(m$, 1) }",
        {"y$": [5, 5, 5]},
        {"m$": 1},
    ),
    "loops over vectors": (
        "m$ ~ dnorm(0, 1)  for (i in c(1, 3)) { y$[i] ~ dnorm(m$, 1) }  for (i in k$) { z$[i] <- i * m$ }",
        {"y$": [2, 50, 4], "k$": [2, 1]},
        {"m$": 2, "z$": [2, 4]},
    ),
    "vector indices on the left": ("z$[k$] <- c(5, 6, 7)", {"k$": [3, 1, 2]}, {"z$": [6, 7, 5]}),
    "cut": ("a$ ~ dnorm(0, 1)  b$ <- cut(a$)  c$ ~ dnorm(0, 1)  y$ ~ dnorm(b$, 1)", {"y$": 9}, {"a$": 0, "b$": 0}),
    "the zeros trick needs no constant": (
        "m$ ~ dflat()  z$ <- 0  z$ ~ dpois(pow(m$ - 2, 2) / 2 - 10)",
        {},
        {"m$": 2},
    ),
    "the ones trick needs none": ("p$ ~ dunif(0, 1)  y$ <- 1  y$ ~ dbern(9 * p$)", {}, {"p$": 2 / 3}),
    "real ones keep their range": ("p$ ~ dunif(0, 1)  y$ ~ dbern(9 * p$)", {"y$": 1}, {"p$": 2 / 27}),
    "so do ones made from data": ("p$ ~ dunif(0, 1)  y$ <- step(x$)  y$ ~ dbern(9 * p$)", {"x$": 3}, {"p$": 2 / 27}),
    "and real zeros": (
        "m$ ~ dnorm(0, 1)  y$ ~ dpois(m$ * x$ + 1)",
        {"y$": 0, "x$": 1},
        {"m$": mean_under(lambda m: phi(m) * np.exp(-m), -1)},
    ),
    "a log density of data is a trick": (
        "m$ ~ dflat()  l$ <- -pow(x$ - m$, 2) / 2 + 50  y$ ~ dpois(-l$ + C$)",
        {"y$": 0, "x$": 3, "C$": 10},
        {"m$": 3},
    ),
    "and so is a density": (
        "r$ ~ dexp(1)  L$ <- r$ * exp(-r$ * x$)  y$ ~ dbern(L$ / 0.01)",
        {"y$": 1, "x$": 3},
        {"r$": 0.5},
    ),
    "dnegbin of size 0": (
        "z$ ~ dbern(0.5)  y$ ~ dnegbin(0.5, 2 * z$)  n$ ~ dnegbin(0.5, 0)  f$ <- pnegbin(0, 0.5, 0)",
        {"y$": 0},
        {"z$": 0.2, "n$": 0, "f$": 1},
    ),
    "dround takes ties to even": (
        "y$ <- dround(t$[], d$[])",
        {"t$": [2.5, 3.5, -2.5, 0.25, 25, 1.15], "d$": [0, 0, 0, 1, -1, 1]},
        {"y$": [2, 4, -2, 0.2, 20, 1.1]},
    ),
    "an observed dsample goes by the product of its weights": (
        "a$ ~ dunif(0, 9)  for (i in 1:2) { y$[i, 1:3] ~ dsample(c(a$, 1, 5), 2) }  z$[1:3] ~ dsample(c(1, 2, 7), 2)",
        {"y$": [[1, 1, 0], [NA] * 3]},
        {
            "a$": mean_under(lambda a: a / (6 * a + 5), 0, 9),
            "y$[2,1]": integrate.quad(lambda a: 6 * a * a / (6 * a + 5) ** 2, 0, 9)[0]
            / integrate.quad(lambda a: a / (6 * a + 5), 0, 9)[0],
            "z$[1]": 0.1 + 0.2 / 8 + 0.7 / 3,
        },
    ),
    "JAGS's aliases": (
        "p$ ~ ddirch(c(1, 1))  y$ ~ dmultinom(p$, 3)  n$ ~ dbetabinom(1, 3, 8)",
        {"y$": [3, 0]},
        {"p$[1]": 0.8, "n$": 2},
    ),
    "an index may miss where it has no mass": (
        "a$ ~ dunif(0, 1)  k$ ~ dcat(c(a$, 1 - a$, a$ * x$[1]))  y$ <- x$[k$]"
        "  n$ ~ dpois(1)  z$ <- ifelse(n$ == 1, x$[n$ + 1], 0)",
        {"x$": [0, 4]},
        {"y$": 2, "z$": 4 / np.e},
    ),
    "an index may be observed, or a column of a table": (
        "for (i in 1:2) { m$[i] ~ dnorm(0, 1)  g$[i] ~ dexp(1)  t$[i, 2] ~ dnorm(m$[t$[i, 1]] + 0 * m$[g$[i]], 1) }",
        {"g$": [1, 2], "t$": [[2, 4], [1, 6]]},
        {"m$": [3, 2]},
    ),
    "dsum of whole vectors": (
        "for (i in 1:2) { a$[i] ~ dpois(1)  b$[i] ~ dpois(3) }  y$ ~ dsum(a$, b$)",
        {"y$": [8, 4]},
        {"a$": [2, 1]},
    ),
    "dloglik": ("m$ ~ dnorm(0, 1)  y$ ~ dloglik(3 * m$)", {"y$": 0}, {"m$": 3}),
    "other illegal parameters exclude": (
        "m$ ~ dnorm(0, 1)  y$ ~ dpois(m$)",
        {"y$": 1},
        {"m$": mean_under(lambda m: phi(m) * m * np.exp(-m), 0)},
    ),
    "a probability may round above 1": (
        "b$ ~ ddirch(c(2, 1))  for (i in 1:2) { y$[i] ~ dbern(ifelse(i == 1, b$[2] / (1 - b$[1]), 0.5)) }",
        {"y$": [1, 0]},
        {"b$[2]": 1 / 3},
    ),
    "far tails of a link": ("b$ ~ dnorm(900, 1)  logit(p$) <- b$  y$ ~ dbin(p$, 2)", {"y$": 0}, {"b$": 898}),
    "fractional counts": ("m$ ~ dgamma(1, 1)  y$ ~ dpois(m$)", {"y$": 2.5}, {"m$": 1.75}),
    "transformed data": ("m$ ~ dnorm(0, 1)  z$ <- sqrt(y$)  z$ ~ dnorm(m$, 1)", {"y$": 16}, {"m$": 2}),
    "dinterval": (
        "for (i in 1:3) { t$[i] ~ dnorm(0, 1)  y$[i] ~ dinterval(t$[i], c(0, 1)) }",
        {"y$": [0, 1, 2]},
        {"t$": [-HALF, mean_under(phi, 0, 1), mean_under(phi, 1)]},
    ),
    "dinterval with one cut": (
        "r$ ~ dgamma(2, 1)  for (i in 1:2) { t$[i] ~ dexp(r$)  y$[i] ~ dinterval(t$[i], c$[i]) }",
        {"y$": [0, 1], "t$": [1, NA], "c$": [5, 4]},
        {"r$": 0.5},
    ),
    "dinterval unobserved": ("t$ ~ dnorm(0, 1)  y$ ~ dinterval(t$, 1)", {}, {"y$": Phi(-1)}),
    "dround": (
        "t$ ~ dexp(0.1)  y$ ~ dround(t$, -1)",
        {"y$": 20},
        {"t$": mean_under(lambda t: np.exp(-t / 10), 15, 25)},
    ),
    "dsum of counts": ("a$ ~ dpois(1)  b$ ~ dpois(3)  y$ ~ dsum(a$, b$)", {"y$": 20}, {"a$": 5, "b$": 15}),
    "dsum of reals": ("a$ ~ dnorm(0, 1)  b$ ~ dnorm(0, 0.5)  y$ ~ dsum(a$, b$)", {"y$": 6}, {"a$": 2, "b$": 4}),
    "sum of an array": (
        "for (i in 1:3) { a$[i] ~ dgamma(i, 1) }  y$ ~ sum(a$)",
        {"y$": 12},
        {"a$": [2, 4, 6]},
    ),
    "dpick": ("y$ ~ dpick(0.25, 8, 4)", {}, {"y$": 5}),
    "partly observed dmnorm": (
        "y$[1:2] ~ dmnorm(m$[], T$[, ])",
        {"y$": [NA, 3], "m$": [1, 1], "T$": [[2, -1], [-1, 2]]},
        {"y$[1]": 2},
    ),
    "censored dmnorm": (
        "y$[1:2] ~ dmnorm(m$[], T$[, ]) I(0, )  z$[1:2] ~ dmnorm(m$[], T$[, ]) I(, high$[])",
        {"m$": [0, 0], "T$": [[2, -1], [-1, 2]], "z$": [NA, 2], "high$": [1, 0]},
        {"y$": np.sqrt(2 / 3) * phi(0) * 0.75 * 3, "z$[1]": 1 - HALF / np.sqrt(2)},
    ),
    "random indices": (
        "k$ ~ dcat(c(1, 1))  y$ ~ dnorm(m$[k$ + 1], 1)",
        {"y$": 1, "m$": [99, 0, 1]},
        {"k$": 1 + special.expit(0.5)},
    ),
    "ragged sums": (
        "for (g in 1:2) { s$[g] <- sum(x$[at$[g]:at$[g + 1] - 1]) }",
        {"x$": [1, 2, 4, 8], "at$": [1, 4, 5]},
        {"s$": [7, 8]},
    ),
    "recursions": (
        "x$[1] ~ dnorm(0, 1)  for (t in 2:3) { x$[t] <- 2 * x$[t - 1] }  y$ ~ dnorm(x$[3], 1)",
        {"y$": 17},
        {"x$": [4, 8, 16]},
    ),
    "replicates": (
        "m$ ~ dnorm(0, 1)  y$ ~ dnorm(m$, 1)  a$ <- replicate.post(y$)  b$ <- replicate.prior(y$)"
        "  c$ <- post.p.value(y$)  d$ <- prior.p.value(y$)",
        {"y$": 2},
        {"a$": 1, "b$": 0, "c$": Phi(1 / np.sqrt(1.5)), "d$": Phi(np.sqrt(2))},
    ),
    "replicates of a vector": (
        "y$[1:2] ~ dmulti(c(1, 3), 8)  a$[1:2] <- replicate.postM(y$[1:2])  b$[1:2] <- p.valueM(y$[1:2])",
        {"y$": [3, 5]},
        {"a$": [2, 6], "b$": [stats.binom.cdf(2, 8, 0.25), stats.binom.cdf(4, 8, 0.75)]},
    ),
    "functions of a node": (
        "for (i in 1:2) { y$[i] ~ dnorm(i, 1) }  a$ <- cumulative(y$[2], 3)  b$ <- density(y$[1], y$[2])"
        "  c$ <- deviance(y$[1], y$[1])",
        {"y$": [1, 3]},
        {"a$": Phi(1), "b$": phi(2), "c$": np.log(2 * np.pi)},
    ),
}


@pytest.fixture(scope="module")
def means(run):
    def own(text, name):
        return text.replace("$", f".{list(PARTS).index(name)}")

    code = "\n".join(own(statements, name) for name, (statements, _, _) in PARTS.items())
    data = {own(key, name): value for name, (_, given, _) in PARTS.items() for key, value in given.items()}
    fit = run(code, data, [own(node, name) for name, (_, _, nodes) in PARTS.items() for node in nodes], draws=40000)
    return lambda name, node: fit[own(node, name)]


@pytest.mark.parametrize("name", PARTS)
def test_posterior_means(name, means, assert_mean):
    for node, expected in PARTS[name][2].items():
        assert_mean(means(name, node), expected)


def test_deviance_counts_censored_terms(run):
    code = "m ~ dnorm(0, 1)  for (i in 1:2) { y[i] ~ dnorm(m, 1) I(low[i], ) }  n ~ dpois(exp(m)) T(1, )"
    fit = run(code, {"y": [0.5, NA], "low": [NA, 2], "n": 3}, ["m", "deviance"], draws=20)
    m = fit["m"]
    truncated = stats.poisson.logpmf(3, np.exp(m)) - stats.poisson.logsf(0, np.exp(m))
    np.testing.assert_allclose(fit["deviance"], -2 * (stats.norm.logpdf(0.5, m) + np.log(Phi(m - 2)) + truncated))


def test_deviance_of_a_censored_category(run):
    fit = run("p[1:3] ~ ddirch(c(1, 1, 1))  y ~ dcat(p[]) I(2, )", None, ["p", "deviance"], draws=20)
    np.testing.assert_allclose(fit["deviance"], -2 * np.log(1 - fit["p[1]"]))


def test_a_start_is_found_through_bounds_that_move():
    code = """model { for (i in 1:M) {
        N[i] ~ dpois(1)  n[i] ~ dbin(0.5, N[i])  z[i] ~ dbern(0.5)  y[i] ~ dbin(z[i] * 0.5, n[i])
        a[i] ~ dexp(1)  b[i] ~ dunif(0, a[i])  x[i] ~ dunif(0, b[i])
    } }"""
    counts = np.arange(2000) % 9
    fit = bugs2c.compile(code=code).sample({"M": 2000, "y": counts, "x": counts}, None, ["N", "a"], 1, 0, 1, seed=1)
    assert np.all(fit["N"] >= counts) and np.all(fit["a"] > counts)


def test_a_data_block_draws_once_from_the_seed(run):
    block = "data { for (i in 1:500) { y[i] ~ dnorm(3, 4) T(2, ) }  n <- length(y)  p ~ ddirch(c(1, 1)) }"
    code = "m ~ dflat()  for (i in 1:n) { y[i] ~ dnorm(m, 4) }  q <- sum(p)"
    first, again, other = (run(code, None, ["y", "q", "n"], before=block, draws=2, seed=seed) for seed in (1, 1, 2))
    assert stats.kstest(first["y"][0, 0], stats.truncnorm(-2, np.inf, 3, 0.5).cdf).pvalue > 1e-4
    assert np.all(first["y"] == again["y"][0, 0]) and np.all(first["y"] != other["y"])
    assert first["q"] == pytest.approx(1) and np.all(first["n"] == 500)


def test_winbugs_rounds_indices_down_and_multibugs_has_if(run):
    code = "a <- x[3 / 2]  for (i in 1:5 / 2) { if (k[i]) { b[i] <- 1 }  if (1 - k[i]) { b[i] <- 2 } }"
    fit = run(code, {"x": [7, 8], "k": [0, 1]}, ["a", "b"], draws=1)
    assert fit["a"] == 7 and fit["b"].tolist() == [[[2, 1]]]


def test_a_node_for_output_may_be_undefined(run):
    fit = run("m ~ dnorm(0, 1)  y ~ dnorm(m, 1)  l <- log(m)  r <- 1 / step(m)", {"y": 0}, ["m", "l", "r"], draws=200)
    assert np.array_equal(np.isnan(fit["l"]), fit["m"] < 0) and np.array_equal(np.isinf(fit["r"]), fit["m"] < 0)
