"""Users' own functions and distributions."""

import numpy as np
import pytest
from scipy import special, stats

import bugs2c

WEIBULL = """
distribution t ~ dwear(shape, rate) {
    valid <- shape > 0 && rate > 0
    lower <- 0
    total <- rate * exp(shape * log(t))
    logdensity <- log(shape) + log(rate) + (shape - 1) * log(t) - total
    survival <- exp(-total)
}
"""
LIFETIMES = """model {
    for (i in 1:30) { t[i] ~ LAW(shape, rate) I(end[i], ) }
    late ~ LAW(shape, rate) T(1, )
    shape ~ dgamma(2, 1)  rate ~ dgamma(2, 1)
}"""


def test_a_weibull_of_ones_own_is_the_built_in_one(assert_mean):
    t = stats.weibull_min(1.5).rvs(30, random_state=1)
    data = {"t": np.where(t < 1.5, t, np.nan), "end": np.full(30, 1.5), "late": 1.2}
    own = bugs2c.compile(code=WEIBULL + LIFETIMES.replace("LAW", "dwear"), data=data)
    built_in = bugs2c.compile(code=LIFETIMES.replace("LAW", "dweib"), data=data)
    assert "conjugate gamma" in own.explain()
    fit = own.sample(monitor=["shape", "rate", "deviance"], chains=1, draws=4000, seed=1)
    law = stats.weibull_min(fit["shape"], scale=fit["rate"] ** (-1 / fit["shape"]))
    terms = [law.logpdf(x) if x < 1.5 else law.logsf(1.5) for x in t] + [law.logpdf(1.2) - law.logsf(1)]
    np.testing.assert_allclose(fit["deviance"], -2 * np.sum(terms, axis=0))
    other = built_in.sample(monitor=["shape", "rate"], chains=4, draws=20000, seed=2)
    assert_mean(fit["shape"], other["shape"].mean())
    np.testing.assert_allclose(fit.dic().to_pandas()["DIC"], other.dic().to_pandas()["DIC"], atol=0.5)
    assert stats.kstest(law.cdf(fit.replicate("t")["t"][..., 0]).ravel(), "uniform").pvalue > 1e-4


def test_functions(run):
    before = """
        function y <- hill(x, top) { y <- top * share  share <- x / (1 + x) }
        function y <- ramp(x) { y <- max(x, 0) }
        function s[] <- running(v[]) { s[1] <- v[1]  for (k in 2:length(v)) { s[k] <- s[k - 1] + v[k] } }
        function y <- mean(v[]) { logit(y) <- ramp(running(v)[length(v)]) }
        function y <- trace(A[,]) { y <- sum(diag(A)) + 0 * pi }
    """
    code = """
        m ~ dnorm(0, 1)
        a <- hill(top = 6, 2)  b[1:3] <- ramp(x[] * m)  d <- mean(x[]) + sd(x[])  e <- trace(diag(x[]))
        for (i in 2:3) { c[i, 1:i] <- running(m * x[1:i]) }
    """
    x = np.array([1.0, -2, 4])
    fit = run(code, {"x": x}, ["m", "a", "b", "c[3, 1:3]", "d", "e"], before=before, draws=5)
    m = fit["m"][..., None]
    assert np.all(fit["a"] == 4) and np.all(fit["e"] == 3)
    np.testing.assert_allclose(fit["b"], np.maximum(m * x, 0))
    np.testing.assert_allclose(fit["c[3,3]"], 3 * fit["m"])
    np.testing.assert_allclose(fit["d"], special.expit(3) + x.std(ddof=1))


def test_counts_draws_and_quantiles(run, assert_mean):
    before = """
        discrete distribution y ~ dzip(lambda, p) {
            lower <- 0
            logdensity <- log(p * equals(y, 0) + (1 - p) * dpois(y, lambda))
            cdf <- p + (1 - p) * ppois(y, lambda)
        }
        distribution x ~ dfold(low) { logdensity <- log(2) + logdensity.norm(x - low, 0, 1)  lower <- low
            z ~ dnorm(0, 1)  draw <- low + abs(z) }
        distribution x ~ dramp() { logdensity <- log(2 * x)  lower <- 0  upper <- 1  quantile(u) <- sqrt(u) }
    """
    code = """
        a ~ dzip(3, 0.25)  b ~ dzip(3, 0.25) T(1, )  c ~ dfold(2)  d ~ dramp()  q <- qzip(0.5, 3, 0.25) + qramp(0.25)
        p ~ dunif(0, 1)  y ~ dzip(3, p)  n ~ dzip(3, 0.25)  seen ~ dbern(equals(n, 0) / 2 + 0.5)
    """
    fit = run(code, {"y": 2, "seen": 0}, list("abcdqpn"), before=before, draws=6000)
    positive = 3 / (1 - np.exp(-3))
    for name, mean in zip(
        "abcdqpn", [2.25, positive, 2 + np.sqrt(2 / np.pi), 2 / 3, 2.5, 1 / 3, positive], strict=True
    ):
        assert_mean(fit[name], mean)


def test_a_vector_with_a_recursion(assert_gradient, assert_mean):
    code = """
        distribution y[] ~ dsmooth(rate) {
            level[1] <- 0
            for (t in 2:length(y)) { level[t] <- level[t - 1] + rate * (y[t - 1] - level[t - 1]) }
            logdensity <- sum(logdensity.norm(y, level[1:length(y)], 1))
        }
        model { rate ~ dunif(0, 1)  for (i in 1:2) { y[i, 1:n[i]] ~ dsmooth(rate) } }
    """
    y, grid = np.array([[1, 2, 1.5], [3, 1, np.nan]]), np.linspace(0.001, 0.999, 500)
    weights = np.exp(-((2 - grid) ** 2 + (1.5 - 3 * grid + grid**2) ** 2 + (1 - 3 * grid) ** 2) / 2)
    model = bugs2c.compile(code=code, data={"y": y, "n": [3, 2]})
    assert_gradient(model, {"rate": 0.3})
    fit = model.sample({"y": y, "n": [3, 3]}, monitor=["rate", "y[2,3]"], chains=1, draws=6000, seed=1)
    assert_mean(fit["rate"], np.average(grid, weights=weights))
    assert_mean(fit["y[2,3]"], np.average(4 * grid - 3 * grid**2, weights=weights))


def test_includes(tmp_path, monkeypatch):
    (package := tmp_path / "site" / "doses").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "more.bug").write_text("function y <- twice(x) { # a comment\n y <- 2 * x }")
    monkeypatch.syspath_prepend(package.parent)
    (tmp_path / "own.bug").write_text('include "doses/more.bug"\nfunction y <- f(x) { y <- twice(x) + 1 }')
    (model := tmp_path / "m.bug").write_text('include "own.bug"\ninclude "doses/more.bug"\nmodel { a <- f(3) }')
    library = bugs2c.build(model, output=tmp_path).library
    (tmp_path / "own.bug").write_text('include "doses/more.bug"\nfunction y <- f(x) { y <- twice(x) + 2 }')
    assert bugs2c.compile(model).sample(monitor="a", draws=1)["a"][0, 0] == 8
    assert bugs2c.load(library).sample(monitor="a", draws=1)["a"][0, 0] == 7
    (tmp_path / "own.bug").write_text("\nfunction y <- f(x) { y <- 2 x }")
    with pytest.raises(bugs2c.BugsError, match=r"own\.bug:2:"):
        bugs2c.compile(model)


@pytest.mark.parametrize(
    ("before", "use", "words"),
    [
        ("function y <- f(x) { y <- x * b }", "b <- 1", "b is not known in f"),
        ("function y <- f(x) { z <- x }", "a <- 1", "f must define y"),
        ("function y <- f(x, x) { y <- x }", "a <- 1", "a name of its own"),
        ("function y <- f(x) { y <- f(x - 1) }", "a <- f(1)", "f calls itself"),
        ("function y <- f(x) { y <- z  z <- y }", "a <- f(1)", "in terms of itself"),
        ("function y <- f(x) { y ~ dexp(x) }", "a <- 1", "~ can only draw"),
        ("function y <- f(x[]) { y <- sum(x[1:2+1]) }", "a <- 1", "needs brackets"),
        ("function y <- f(x) { y <- x }", "a <- f(1, 2)", "f takes 1 argument, not 2"),
        ("function y <- f(x) { y <- x }\nfunction y <- f(x) { y <- 1 }", "a <- 1", "f is defined twice"),
        ("distribution y ~ df(a) { logdensity <- 0  lower <- y }", "a <- 1", "lower cannot depend on y"),
        ("distribution y ~ df(a) { logdensity <- z  z ~ dexp(1) }", "a <- 1", "cannot depend on a draw"),
        ("distribution y ~ df(a) { logdensity <- -a * y }", "a ~ dexp(1)  y ~ df(a) T(1, )", "define cdf in its body"),
        ('include "nowhere.bug"', "a <- 1", "cannot find nowhere.bug"),
    ],
)
def test_mistakes(before, use, words):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=f"{before}\nmodel {{ {use} }}")
    assert words in str(error.value)


def test_censoring_of_a_distribution_without_a_quantile_function(assert_mean):
    code = "model { for (i in 1:3) { t[i] ~ dinv.gauss(mu, 3) C(end[i], ) }  mu ~ dunif(1, 4) }"
    model = bugs2c.compile(code=code, data={"t": [1.2, np.nan, np.nan], "end": [0, 2, 3]})
    grid = np.linspace(1, 4, 3001)
    lifetime = stats.invgauss(grid / 3, scale=3)
    weights = lifetime.pdf(1.2) * lifetime.sf(2) * lifetime.sf(3)
    assert_mean(model.sample(monitor="mu", chains=1, draws=4000, seed=1)["mu"], np.average(grid, weights=weights))


def test_a_tail_with_only_a_survival_function_is_integrated_out_and_redrawn(assert_mean):
    code = """
    distribution t ~ dwear(shape, scale) {
        valid <- shape > 0 && scale > 0
        lower <- 0
        logdensity <- log(shape / scale) + (shape - 1) * log(t / scale) - pow(t / scale, shape)
        survival <- exp(-pow(t / scale, shape))
    }
    model { for (i in 1:2) { t[i] ~ dwear(2.5, s) I(end[i], ) }  s ~ dunif(1, 4) }"""
    model = bugs2c.compile(code=code, data={"t": [1.2, np.nan], "end": [0, 2]})
    assert "integrated out, by its cdf" in model.explain()
    fit, grid = model.sample(monitor=["s", "t[2]"], chains=1, draws=4000, seed=1), np.linspace(1, 4, 3001)
    assert_mean(fit["s"], np.average(grid, weights=grid**-2.5 * np.exp(-(1.2**2.5 + 2**2.5) / grid**2.5)))
    assert_mean((fit["t[2]"] ** 2.5 - 2**2.5) / fit["s"] ** 2.5, 1)  # the further hazard is a unit exponential
