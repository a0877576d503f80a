"""Both sides of each cap, floor and threshold in docs/limits.md, against exact answers."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bugs2c
from bugs2c.compiler import translate
from bugs2c.data import document_from_text


def evaluated(run, cases, data=None):
    """Each expression's value, where `one` is a random node that equals 1."""
    code = "one ~ dcat(c(1, 0))\n" + "\n".join(f"v[{k + 1}] <- {text}" for k, text in enumerate(cases))
    return run(code, data, "v", draws=1, burnin=0)["v"][0, 0]


def refusal(code, data=None):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=f"model {{ {code} }}", data=data).check()
    return str(error.value)


def log_integral(log_density, low, high):
    top = max(log_density(low), log_density(high))
    return top + np.log(integrate.quad(lambda x: np.exp(log_density(x) - top), low, high, epsrel=1e-11)[0])


@pytest.mark.parametrize("far", [False, True])
def test_truncation_on_both_sides_of_underflow(far, run):
    laws = {
        "dnorm(0, one)": (stats.norm(), 50 if far else 5),
        "ddexp(0, one)": (stats.laplace(), 900 if far else 9),
        "dgamma(3, one)": (stats.gamma(3), 900 if far else 9),
        "dweib(2, one)": (stats.weibull_min(2), 40 if far else 4),
        "dt(0, one, 9000)": (stats.t(9000), 50 if far else 5),
        "dbeta(2, 3000 * one)": (stats.beta(2, 3000), 0.5 if far else 0.005),
    }
    lines, data, expected = ["one ~ dcat(c(1, 0))"], {}, 0
    for k, (text, (law, low)) in enumerate(laws.items()):
        log_density = law.logpdf if "ddexp" not in text else lambda x: -x
        lines += [f"a{k} ~ {text} T({low}, )  b{k} ~ {text} T({low}, {1.01 * low})"]
        data |= {f"a{k}": 1.001 * low, f"b{k}": 1.001 * low}
        ends = (1.01 * low, min(1.2 * low + 40, law.support()[1] - 0.2))
        expected += sum(log_density(1.001 * low) - log_integral(log_density, low, high) for high in ends)
    count = 400 if far else 8
    lines, data["n"] = [*lines, f"n ~ dpois(one) T({count}, )"], count
    expected += stats.poisson.logpmf(count, 1) - special.logsumexp(stats.poisson.logpmf(count + np.arange(40), 1))
    fit = run("\n".join(lines), data, "deviance", draws=1, burnin=0)
    assert fit["deviance"][0, 0] == pytest.approx(-2 * expected, abs=1e-5)


@pytest.mark.parametrize("noise", [1e-2, 1e-9])
def test_a_near_exact_fit_keeps_its_residuals(noise, run, assert_mean):
    y = 25 + noise * np.random.default_rng(1).normal(size=30)
    code = "for (i in 1:30) { y[i] ~ dnorm(m, tau) }  m ~ dgamma(2, 0.04)  tau ~ dgamma(1, 1.0E-30)"
    fit = run(code, {"y": y}, ["m", "tau"], draws=4000, burnin=2000)
    assert_mean(fit["tau"] * np.sum((y - y.mean()) ** 2), 31)
    assert_mean((fit["m"] - y.mean()) / noise, 0)


def test_shapes_on_both_sides_of_the_largest(run):
    below = {"loggam(9.0E11 * one)": special.gammaln(9e11), "loggam(2.0E12)": special.gammaln(2e12)}
    below["logdensity.gamma(1, 9.0E11 * one, 9.0E11)"] = 0.5 * np.log(9e11 / (2 * np.pi))
    below["logdensity.t(1, 0, 1, 1.0E30 * one)"] = stats.norm.logpdf(1)
    below["logdensity.negbin(2, 1 - 1.0E-13, 1.0E13 * one)"] = stats.poisson.logpmf(2, 1e13 * (1 - (1 - 1e-13)))
    found = evaluated(run, [*below, "loggam(2.0E12 * one)", "logdensity.gamma(1, 2.0E12 * one, 2.0E12)"])
    np.testing.assert_allclose(found[:-2], list(below.values()), rtol=1e-3)
    assert np.isnan(found[-2:]).all()


def test_draws_on_both_sides_of_the_smallest(run, assert_mean):
    fit = run("g ~ dgamma(0.001, 1)  b ~ dbeta(1, 0.02)", None, ["g", "b"], draws=4000)
    assert fit["g"].min() == 1e-300 and fit["b"].max() < 1
    assert_mean(fit["g"][..., None] <= [1e-300, 1e-200], stats.gamma.cdf([1e-300, 1e-200], 0.001))
    assert_mean(fit["b"][..., None] > 1 - np.array([1e-15, 1e-9]), np.array([1e-15, 1e-9]) ** 0.02)


def test_allowances_for_rounding(run):
    cases = {
        "logdensity.bern(1, one + 5.0E-10)": 5e-10,
        "logdensity.bern(1, one + 2.0E-9)": np.nan,
        "logdensity.cat(1, c(one, -5.0E-13))": 0,
        "logdensity.cat(1, c(one, -2.0E-12))": np.nan,
        "logdensity.dirch(c(0.5, 0.509 * one), c(1, 1))": 0,
        "logdensity.dirch(c(0.5, 0.511 * one), c(1, 1))": -np.inf,
        "equals(one + 3.0E-15, 1)": 1,
        "equals(one + 4.0E-15, 1)": 0,
        "logdet(near * one)": np.log(0.75),
        "logdet(skew * one)": np.nan,
        "x[2.9999999995 / 1]": 3,
        "x[2.99999999 / 1]": 2,
        "x[2.000000005]": 2,
    }
    data = {"near": [[1, 0.5], [0.5 + 1e-6, 1]], "skew": [[1, 0.5], [0.5001, 1]], "x": [1, 2, 3]}
    np.testing.assert_allclose(evaluated(run, cases, data), list(cases.values()), atol=1e-5)
    assert "not a whole number" in refusal("y <- x[2.00000002]", {"x": [1, 2, 3]})


def test_a_total_must_be_met(run):
    code = "a ~ dunif(0, 1)  y ~ dsum(b, c)"
    for b, near, far in ((1, 1e-9, 1e-8), (4e9, 0, 1)):
        assert run(code, {"y": b + 1 + near, "b": b, "c": 1}, "a", draws=1)["a"].size
        assert "allow y" in refusal(code, {"y": b + 1 + far, "b": b, "c": 1})


def test_unrolling_and_inlining_change_no_value(run):
    def power(count):
        return " * ".join(["(one + 0.01)"] * count)

    lines = [f"s[{n - 3}] <- sum(one * (1:{n}))" for n in (4, 5)]
    lines += [
        f"p{n} <- {power(n)}  for (i in 1:2) {{ q{n}[i] <- {power(12 * n)}  r[{n - 7}, i] <- p{n} * q{n}[i] }}"
        for n in (8, 9, 10, 11)
    ]
    fit = run("one ~ dcat(c(1, 0))\n" + "\n".join(lines), None, ["s", "r"], draws=1)
    assert fit["s"][0, 0].tolist() == [10, 15]
    np.testing.assert_allclose(fit["r"][0, 0, :, 0], 1.01 ** (13 * np.arange(8, 12)))


def test_special_functions_on_both_sides_of_each_change_of_method(run):
    cases = {}
    for side in (0.99, 1.01):
        for a in (1e-3 * side, 1e5 * side):
            cases[f"pgamma({a + 0.5 * a**0.5!r}, {a!r}, one)"] = stats.gamma.cdf(a + 0.5 * a**0.5, a)
        a, k = 1e10 * side, 1e20 * side
        cases[f"pbeta(0.500003, {a!r}, {a!r} * one)"] = stats.norm.cdf(3e-6 * np.sqrt(8 * a + 4))
        cases[f"pt(1, 0, one, {k!r})"] = stats.norm.cdf(1)
        cases[f"logdensity.nt(1, 0.5, one, {1e14 * side!r})"] = stats.norm.logpdf(0.5)
        cases[f"logdensity.zipf(2, {60 * side!r} * one)"] = stats.zipf.logpmf(2, 60 * side)
        cases[f"loggam({8 * side!r} * one)"] = special.gammaln(8 * side)
        cases[f"log(icloglog({-40 * side!r} * one))"] = -40 * side
        n = round(5e5 * side)
        cases[f"logdensity.hyper(4, {n}, {n}, 9, 2 * one)"] = stats.nchypergeom_fisher.logpmf(4, 2 * n, n, 9, 2)
    cases["logdensity.nchisqr(1.0E6, 2, 1.0E6 * one)"] = stats.ncx2.logpdf(1e6, 2, 1e6)
    found = run(
        "one ~ dcat(c(1, 0))\n" + "\n".join(f"v[{k + 1}] <- {text}" for k, text in enumerate(cases)),
        *(None, "v"),
        dialect="jags",
        draws=1,
    )["v"][0, 0]
    np.testing.assert_allclose(found, list(cases.values()), rtol=1e-6)


def test_what_is_past_a_series_or_a_cdf_is_not_a_number(run):
    found = evaluated(run, ["logdensity.nchisqr(1.0E11, 2, 1.0E11 * one)"])
    assert np.isnan(found) or found == pytest.approx(stats.norm.logpdf(0, scale=np.sqrt(4e11)))
    near, far = stats.f.isf([1e-11, 1e-15], 4, 7)
    draws = run(f"x ~ df(4, 7) T({near}, )", None, "x", draws=500)["x"].ravel()
    assert stats.kstest(stats.f.sf(draws, 4, 7) / 1e-11, "uniform").pvalue > 1e-4
    assert "illegal parameters" in refusal(f"x ~ df(4, 7) T({far}, )")


@pytest.mark.parametrize("mean", [13.9, 14.1, 3e9])
def test_counts_on_both_sides_of_each_method_of_drawing(mean, run, assert_mean):
    fit = run("a ~ dpois(m)  b ~ dbin(0.25, round(4 * m))", {"m": mean}, ["a", "b"], draws=4000)
    assert_mean(fit["a"] <= round(mean), stats.poisson.cdf(round(mean), mean))
    assert_mean(fit["b"] <= round(mean), stats.binom.cdf(round(mean), np.floor(4 * mean + 0.5), 0.25))


def test_sizes_up_to_their_limits_work_and_larger_ones_are_refused(run):
    def loops(depth):
        opened = "".join(f"for (i{d} in 1:1) {{ " for d in range(depth))
        return opened + "a[i0, 1, 1, 1, 1, 1, 1, 1] <- 7" + " }" * depth

    def picks(count):
        return (
            "for (j in 1:7) { k[j] ~ dcat(c(0, 1)) }  b <- sum("
            + " + ".join(f"A[k[{j + 1}], ]" for j in range(count))
            + ") + 1"
        )

    def chain(length):
        steps = " ".join(f"x{t + 1} ~ dnorm(x{t}, 1.0E20)" for t in range(length - 1))
        return f"x0 ~ dnorm(3, 1.0E20) {steps} c <- replicate.prior(x{length - 1})"

    data = {"A": np.eye(2) * 2}
    fit = run(f"{loops(12)} {picks(6)} {chain(21)} d <- {'(' * 98}1{')' * 98}", data, list("abcd"), draws=1)
    assert [fit[name].item() for name in "abcd"] == pytest.approx([7, 13, 3, 1])
    assert "more than 12 loops" in refusal(loops(13))
    assert "more than 6 random indices" in refusal(picks(7), data)
    assert "a chain this long" in refusal(chain(24))


def test_data_that_were_rounded_when_saved(run):
    code = "a ~ dexp(1)  r ~ dround(t, 3)  third <- 1 / 3  s[1:2] ~ car.normal(c(2, 1), w[], c(1, 1), 1)"
    near = {"t": 0.1234, "r": 0.123 + 1e-14, "third": 0.3333333, "w": [1, 1.00001]}
    assert run(code, near, "a", draws=1)["a"].size
    assert "allow r" in refusal(code, near | {"r": 0.123 + 1e-12})
    assert "also computes it" in refusal(code, near | {"third": 0.33333})
    assert "with one weight" in refusal(code, near | {"w": [1, 1.001]})


def test_the_sizes_of_definitions_and_systems(tmp_path):
    def translated(text):
        return translate(document_from_text(text).program, None, {})

    def system(size):
        solve = f"y <- ode(a[], g[], D(C[1:{size}], t), 0, 1)"
        return f"model {{ {solve}  for (k in 1:{size}) {{ D(C[k], t) <- 1 }} }}"

    def own(count):
        names = ", ".join(f"a{k}" for k in range(count))
        return f"distribution y ~ dwide({names}) {{ logdensity <- -y * y }}\nmodel {{ y ~ dwide({names}) }}"

    def included(size):
        (path := tmp_path / f"{size}.bug").write_text("#" * size)
        return f'include "{path}"\nmodel {{ a <- 1 }}'

    for text, most, words in ((system, 100, "at most 100"), (own, 8, "at most 8"), (included, 2**20, "the limit")):
        assert "b2c_program" in translated(text(most))
        with pytest.raises(bugs2c.BugsError, match=words):
            translated(text(most + 1))
