"""NIMBLE's dialect, against scipy and exact answers."""

import numpy as np
import pytest
from scipy import special, stats

import bugs2c
from bugs2c.language.ecology import ECOLOGY

V = np.array([[2.0, 0.5], [0.5, 1]])
P, U = np.linalg.inv(V), np.linalg.cholesky(V).T
DATA = {"V": V, "P": P, "U": U, "m": [1.0, -1], "w": [1.0, 3]}


def fitted(code, data, monitor, draws=1):
    model = bugs2c.compile(code=f"code <- nimbleCode({{\n{code}\n}})", data=data)
    return model.sample(monitor=monitor, chains=1, draws=draws, burnin=1000 * (draws > 1), seed=1)


AFTER_TILDE = {
    "dnorm(1, 4)": stats.norm(1, 0.5),
    "dnorm(sd = 4, 1)": stats.norm(1, 4),
    "dnorm(var = 4, mean = 1)": stats.norm(1, 2),
    "dlnorm(1, sdlog = 2)": stats.lognorm(2, scale=np.e),
    "dlnorm(1, varlog = 4)": stats.lognorm(2, scale=np.e),
    "dt(1, sigma = 2, 5)": stats.t(5, 1, 2),
    "dt(df = 5, mu = 1, sigma2 = 4)": stats.t(5, 1, 2),
    "dgamma(2, scale = 3)": stats.gamma(2, scale=3),
    "dgamma(mean = 6, sd = 3)": stats.gamma(4, scale=1.5),
    "dbeta(mean = 0.25, sd = 0.25)": stats.beta(0.5, 1.5),
    "dunif(mean = 0, sd = 1)": stats.uniform(-(3**0.5), 12**0.5),
    "dexp(scale = 3)": stats.expon(scale=3),
    "dlogis(1, scale = 3)": stats.logistic(1, 3),
    "dlaplace(1, var = 8)": stats.laplace(1, 2),
    "ddexp(1, scale = 2)": stats.laplace(1, 2),
    "dweibull(2, scale = 3)": stats.weibull_min(2, scale=3),
    "dweib(2, rate = 3)": stats.weibull_min(2, scale=1 / 3),
    "dinvgamma(2, rate = 4)": stats.invgamma(2, scale=0.25),
    "dchisq(df = 3)": stats.chi2(3),
    "T(dnorm(0, sd = 2), 0, Inf)": stats.halfnorm(scale=2),
    "I(dexp(2), , 1)": stats.truncexpon(2, scale=0.5),
}
OF_ARRAYS = {
    "dmnorm(m[], cov = V[, ])": stats.multivariate_normal([1, -1], V),
    "dmnorm(m[], cholesky = U[, ], prec_param = 0)": stats.multivariate_normal([1, -1], V),
    "dmnorm(m[], cholesky = U[, ])": stats.multivariate_normal([1, -1], P),
    "dmvt(m[], scale = V[, ], df = 4)": stats.multivariate_t([1, -1], V, 4),
    "dwishart(S = V[, ], df = 4)": stats.wishart(4, V),
    "dwish(cholesky = U[, ], df = 4, scale_param = FALSE)": stats.wishart(4, P),
}


def test_parameters_after_a_tilde():
    laws = AFTER_TILDE | OF_ARRAYS
    points = [0.3] * len(AFTER_TILDE) + [np.array([0.3, 0.1])] * 4 + [V + 1] * 2
    lines = [f"y{k} ~ {text}" for k, text in enumerate(laws)] + [
        "n ~ dbinom(size = 5L, 0.3)  a ~ dhalfflat()  b ~ dexp(a)"
    ]
    data = DATA | {f"y{k}": x for k, x in enumerate(points)} | {"n": 2, "b": 1}
    fit = fitted("\n".join(lines), data, ["deviance", "a"])
    expected = sum(law.logpdf(x) for law, x in zip(laws.values(), points, strict=True)) + stats.binom.logpmf(2, 5, 0.3)
    assert fit["deviance"].item() == pytest.approx(-2 * (expected + np.log(fit["a"].item()) - fit["a"].item()))


def test_functions_take_the_parameters_of_r():
    cases = {
        "pnorm(1, 0, 4)": stats.norm.cdf(0.25),
        "pnorm(-40, log.p = TRUE)": stats.norm.logcdf(-40),
        "qnorm(0.1, sd = 2, lower.tail = FALSE)": stats.norm.isf(0.1, 0, 2),
        "dnorm(1, 0, 2, 1)": stats.norm.logpdf(1, 0, 2),
        "plnorm(2, 1, 3) + plogis(2, 1, 3)": stats.lognorm.cdf(2, 3, scale=np.e) + special.expit(1 / 3),
        "pweibull(2, 3, 4, lower.tail = FALSE)": np.exp(-1 / 8),
        "pgamma(2, 3, scale = 4) + pt(1, 3)": stats.gamma.cdf(0.5, 3) + stats.t.cdf(1, 3),
        "dbinom(2, 5, 0.3) + pnbinom(2, 5, 0.3)": stats.binom.pmf(2, 5, 0.3) + stats.nbinom.cdf(2, 5, 0.3),
        "pdexp(3, 1, 2) + dexp(1)": stats.laplace.cdf(1) + np.exp(-1),
        "(m[1] > 0 & !(m[2] > 0)) + (0 | 1) + any(m[] < 0) + all(m[] < 0)": 3,
        "inverse(U[, ])[1, 2]": np.linalg.inv(U)[0, 1],
        "stick_breaking(1 / w[2:2])[2] + rep(w[], each = 2)[2]": 2 / 3 + 1,
        "(m[] %*% w[])[1, 1] + sum(w[0:1 + 1])": 2,
    }
    fit = fitted("\n".join(f"v[{k + 1}] <- {text}" for k, text in enumerate(cases)), DATA, "v")
    np.testing.assert_allclose(fit["v"][0, 0], list(cases.values()))


def test_statements(assert_mean):
    code = """
        for (i in 1:n+1) if (kind == 1) a[i] <- 1 else if (kind < 0) { a[i] <- i } else a[i] <- unused
        logit(p) ~ dnorm(1, sd = 0.1)
        s ~ dnorm(0, 1)  y ~ dnorm(0, sd = s)
        for (k in 1:2) b[k] ~ dnorm(0, 1)
        ordered ~ dconstraint(b[1] < b[2])  ignored ~ dconstraint(b[1] > 99)
    """
    data = {"n": 1, "kind": -1, "y": 0.5, "ordered": 1, "ignored": 0, "unused": 9}
    fit = fitted(code, data, ["a", "p", "logit_p", "s", "b"], 4000)
    assert fit["a"][0, 0].tolist() == [1, 2] and fit["s"].min() > 0
    np.testing.assert_allclose(fit["p"], special.expit(fit["logit_p"]))
    assert_mean(fit["b"], np.array([-1, 1]) / np.sqrt(np.pi))


def test_priors_for_matrices_groups_and_maps(assert_mean):
    code = """
        W[1:2, 1:2] ~ dinvwish(S = V[, ], df = 12)
        L[1:3, 1:3] ~ dlkj_corr_cholesky(2, 3)  R[1:3, 1:3] <- t(L[1:3, 1:3]) %*% L[1:3, 1:3]
        z[1:4] ~ dCRP(conc, size = 4)  conc ~ dgamma(2, 1)  joined <- z[1] == z[4]
        a[1:3] ~ dcar_normal(adj[], num = num[], tau = 2)
        b[1:3] ~ car.normal(adj[], c(1, 1, 1, 1), num[], 2, zero_mean = 1)
        c[1:3] ~ dcar_proper(rep(1, 3), adj = adj[], num = num[], tau = 2, gamma = 0.5)
        for (i in 1:3) { y[i] ~ dnorm(a[i], 1) }
    """
    y, links = np.array([1.0, 2, 6]), np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    data = DATA | {"adj": [2, 1, 3, 2], "num": [1, 2, 1], "y": y}
    fit = fitted(code, data, ["W", "R", "conc", "joined", "a", "b", "c"], 8000)
    assert_mean(fit["W"], V / 9)
    assert_mean(fit["R"] ** 2, np.where(np.eye(3), 1, 1 / 6))
    assert_mean(fit["conc"], 2)
    assert_mean(fit["joined"], stats.gamma(2).expect(lambda conc: 1 / (1 + conc)))
    laplacian = np.diag([1, 2, 1]) - links
    assert_mean(fit["a"], np.linalg.solve(2 * laplacian + np.eye(3), y))
    assert_mean(fit["b"] ** 2, np.diag(np.linalg.pinv(2 * laplacian)))
    assert_mean((fit["c"] - 1) ** 2, np.diag(np.linalg.inv(2 * (np.diag([1, 2, 1]) - 0.5 * links))))


def forward(first, looks, moves):
    """The likelihood of a hidden Markov model, from each record's probability in each state."""
    belief = first * looks[0]
    for look, move in zip(looks[1:], moves, strict=False):
        belief = belief @ move * look
    return belief.sum()


def ecology_case(name):
    """Its arguments, in which q is unknown; the data; and the likelihood of q."""
    family, _, forms = name.partition("_")

    def varied(form, value):
        return value * {"s": np.ones(3), "v": np.array([1, 0.9, 0.8]), "m": np.array([1, 0.9, 0.8])}[form]

    def given(form, value):
        return {"s": f"{value}", "v": f"{value} * fade[1:3]", "m": f"{value} * fades[, ]"}[form]

    def seen(x, p):
        return [
            np.array([np.all(np.equal(each, 0)), stats.bernoulli.pmf(each, q).prod()])
            for each, q in zip(x, p, strict=True)
        ]

    def moves(stay, arrive):
        return [np.array([[1 - b, b], [1 - a, a]]) for a, b in zip(stay, arrive, strict=True)]

    if family == "dOcc":
        return f"q, {given(forms, 0.6)}, 3", [0, 0, 0], lambda q: 1 - q + q * np.prod(1 - varied(forms, 0.6))
    if family == "dCJS":
        looks = [np.ones(2), *seen([1, 0], varied(forms[1], 0.6)[1:])]
        arguments = f"{given(forms[0], 'q')}, {given(forms[1], 0.6)}, len = 3"
        return arguments, [1, 1, 0], lambda q: forward(np.array([0, 1]), looks, moves(varied(forms[0], q), [0] * 3))
    if family == "dDynOcc":
        x, arguments = (
            [[1, 0], [0, 0], [0, 1]],
            f"0.5, {given(forms[0], 'q')}, {given(forms[1], 0.3)}, {given(forms[2], 0.6)}",
        )
        looks = seen(x, varied(forms[2], 0.6))
        chain = lambda q: forward(0.5, looks, moves(varied(forms[0], q), varied(forms[1], 0.3)))  # noqa: E731
        return f"{arguments}, c(1, 1, 1), c(2, 2, 2)", x, chain
    if family == "dNmixture":
        n, form, has_theta, has_s = np.arange(3, 7), name.rpartition("_")[2], "NB" in name, "BB" in name
        x, p = ([2], 0.6) if form == "oneObs" else ([2, 0, 1], varied(form, 0.6))
        counts = (stats.betabinom(n[:, None], 4 * p, 4 - 4 * p) if has_s else stats.binom(n[:, None], p)).pmf(x)
        arguments = (
            f"9 * q{', 0.5' * has_theta}, {given(form, 0.6) if x[1:] else p}{', 4' * has_s}, 3, 6{', 3' * (len(x) > 1)}"
        )

        def number(q):
            return stats.nbinom.pmf(n, 2, 2 / (2 + 9 * q)) if has_theta else stats.poisson.pmf(n, 9 * q)

        return arguments, x, lambda q: number(q) @ counts.prod(axis=1)
    if family == "dBetaBinom":
        arguments = f"5, {given(forms, 'q')}, {given(forms, 2)}, 3"
        return (
            arguments,
            [2, 0, 1],
            lambda q: stats.betabinom.pmf([2, 0, 1], 5, varied(forms, q), varied(forms, 2)).prod(),
        )
    by_time = [varied("sv"[flag], 1) for flag in ("DH" in name, name.endswith("o"))]
    looks = [
        np.array([0.9, 0.2]) * by_time[1][0],
        np.array([0.1, 0.8]) * by_time[1][1],
        np.array([0.1, 0.8]) * by_time[1][2],
    ]
    arguments = (
        f"c(q, 1 - q), look[, , {'1:3' if name.endswith('o') else 1}], move[, , {'1:2' if 'DH' in name else 1}], 3, 0"
    )
    return arguments, [1, 2, 2], lambda q: forward(np.array([q, 1 - q]), looks, [MOVE * f for f in by_time[0]])


MOVE, FADE = np.array([[0.3, 0.2], [0.1, 0.9]]), np.array([1, 0.9, 0.8])


def test_the_distributions_of_nimble_ecology(assert_mean):
    data = {"fade": FADE, "fades": np.outer(FADE, [1, 1]), "move": MOVE[..., None] * FADE}
    data["look"] = np.array([[0.9, 0.1], [0.2, 0.8]])[..., None] * FADE
    lines, means, grid = [], [], np.linspace(0.0025, 0.9975, 200)
    for k, entry in enumerate(ECOLOGY):
        arguments, data[f"x{k}"], likelihood = ecology_case(entry.name)
        cells = ("1", "1:3", "1:3, 1:2")[entry.rank]
        lines.append(f"q[{k + 1}] ~ dunif(0, 1)  x{k}[{cells}] ~ {entry.name}({arguments.replace('q', f'q[{k + 1}]')})")
        means.append(np.average(grid, weights=[likelihood(q) for q in grid]))
    assert_mean(fitted("\n".join(lines), data, "q", 8000)["q"], means)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{ a <- pnorm(1, 0, 4) }", "--dialect nimble"),
        ("model { for (i in 1:2) a[i] ~ dexp(1) I(1, ) }", "could be for either"),
        ("nimbleCode({ a ~ dnorm(0, scale = 1) })", "dnorm(mean, sd)"),
        ("nimbleCode({ a ~ dnorm(0, sd = 1, var = 1) })", "do not fit dnorm"),
        ("f <- nimbleFunction(run = function(x = double()) { x })\nnimbleCode({ a <- f(1) })", "function y <- f(...)"),
        ("nimbleCode({ a ~ dZIP(1, zeroProb = 0.1) })", "distribution y ~ dZIP(...)"),
        ("nimbleCode({ a[] ~ dcar_normal(b[], num = n[], tau = 1, zero_mean = k) })", "written as 0 or 1"),
        ("model { a <- ifelse(b = 1, 2, 3) }", "write =="),
    ],
)
def test_refusals(text, words):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=text)
    assert words in str(error.value)


def test_the_form_of_the_data_does_not_settle_a_doubt(tmp_path):
    (data := tmp_path / "data.R").write_text("s <- 4\n")
    with pytest.raises(bugs2c.BugsError, match="could be for either"):
        bugs2c.compile(code="{ a <- pnorm(1, 0, s) }", data=data)
    for dialect, z in (("nimble", 0.25), ("jags", 2)):
        fit = bugs2c.compile(code="{ a <- pnorm(1, 0, s) }", data=data, dialect=dialect).sample(monitor="a", draws=1)
        assert fit["a"][0, 0] == pytest.approx(stats.norm.cdf(z))
