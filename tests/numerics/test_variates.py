"""Seeded goodness-of-fit tests of each generator."""

import numpy as np
import pytest
from numpy import inf
from scipy import special, stats

DRAWS = 30_000


@pytest.fixture
def draw(c, rng):
    def many(name, *parameters):
        function = getattr(c.lib, "b2c_draw_" + name)
        return np.array([function(rng, *parameters) for _ in range(DRAWS)])

    return many


def truncated(reference, low, high):
    tail = reference.sf if reference.cdf(low) > 0.5 else reference.cdf
    return lambda x: (tail(x) - tail(low)) / (tail(high) - tail(low))


@pytest.mark.parametrize(
    ("name", "cdf"), [("uniform", np.copy), ("normal", special.ndtr), ("exponential", stats.expon.cdf)]
)
def test_single_draws(c, rng, assert_fits, name, cdf):
    function = getattr(c.lib, "next_" + name)
    assert_fits([function(rng) for _ in range(200_000)], cdf)


@pytest.mark.parametrize("length", [7, 256, 1001])
@pytest.mark.parametrize(("name", "cdf"), [("uniforms", np.copy), ("normals", special.ndtr)])
def test_blocks_of_draws(c, rng, assert_fits, name, cdf, length):
    rows = np.full((100_000 // length, length), np.nan)
    for row in rows:
        getattr(c, name)(rng, row, length)
    x = rows.ravel()
    assert_fits(x, cdf)
    assert len(np.unique(x)) == len(x)
    for values in (x, abs(x)):
        for lag in (1, 8, 128, 256):
            assert abs(np.corrcoef(values[:-lag], values[lag:])[0, 1]) < 4.5 / np.sqrt(len(x))


@pytest.mark.parametrize(
    ("shape", "rate"), [(0.03, 1), (0.5, 1e-200), (1, 2), (1.001, 1e200), (2.5, 0.1), (400, 3), (1e15, 1)]
)
def test_gamma(draw, assert_fits, shape, rate):
    assert_fits(draw("gamma", shape, rate), lambda x: special.gammainc(shape, x * rate))


def test_vague_gamma_is_floored(draw):
    x = draw("gamma", 0.001, 0.001)
    assert x.min() == 1e-300
    assert stats.binomtest(int((x == 1e-300).sum()), DRAWS, special.gammainc(0.001, 1e-303)).pvalue > 1e-5


@pytest.mark.parametrize("shape", [1e-9, 0.001, 0.7, 12])
def test_log_gamma(draw, assert_fits, shape):
    assert_fits(draw("log_gamma", shape), stats.loggamma(shape).cdf)


@pytest.mark.parametrize(("a", "b"), [(0.05, 0.4), (0.5, 0.5), (1, 1), (2, 7.5), (0.1, 1e6), (1e7, 3e7), (1e9, 2)])
def test_beta(draw, assert_fits, a, b):
    assert_fits(draw("beta", a, b), stats.beta(a, b).cdf)


def test_vague_beta_stays_inside(draw):
    x = draw("beta", 1e-6, 3e-6)
    assert 0 < x.min() < x.max() < 1
    assert stats.binomtest(int((x > 0.5).sum()), DRAWS, 0.25).pvalue > 1e-5


@pytest.mark.parametrize("mean", [0, 0.001, 1.5, 13.9, 14, 80, 1e4, 1e14])
def test_poisson(draw, assert_fits, mean):
    assert_fits(draw("poisson", mean), stats.poisson(mean).cdf, is_discrete=True)


@pytest.mark.parametrize(
    ("p", "n"),
    [(0, 5), (1, 5), (0.4, 0), (0.3, 1), (0.5, 27), (0.5, 28), (0.9, 200), (0.2, 5000), (1e-12, 1e12), (0.3, 1e10)],
)
def test_binomial(draw, assert_fits, p, n):
    assert_fits(draw("binomial", p, n), stats.binom(n, p).cdf, is_discrete=True)


@pytest.mark.parametrize(
    ("low", "high"),
    [(-inf, inf), (-1, 2), (-0.3, 1), (0, inf), (0.5, 1), (1, 3), (-inf, -4), (40, 40.01), (-1e4, -1e3), (2, 2 + 1e-6)],
)
def test_normal_between(draw, assert_fits, low, high):
    assert_fits((draw("normal_between", 3, 2, 3 + 2 * low, 3 + 2 * high) - 3) / 2, stats.truncnorm(low, high).cdf)


@pytest.mark.parametrize(
    ("shape", "rate", "low", "high"),
    [
        (3, 2, -inf, inf),
        (3, 2, 1, 1.2),
        (1, 2, 100, 101),
        (0.001, 0.001, 1e-4, inf),
        (0.001, 0.001, 1e-200, 1e-100),
        (0.05, 1, -inf, 1e-20),
        (0.5, 1, 500, inf),
        (200, 10, 0, 3),
        (1e5, 1, 1.05e5, inf),
    ],
)
def test_gamma_between(draw, assert_fits, shape, rate, low, high):
    reference = stats.gamma(shape, scale=1 / rate)
    assert_fits(draw("gamma_between", shape, rate, low, high), truncated(reference, low, high))


@pytest.mark.parametrize(
    ("a", "b", "low", "high"),
    [
        (2, 3, -inf, inf),
        (2, 3, 0.3, 0.35),
        (0.01, 0.01, 0.001, 0.9),
        (300, 20, 0, 0.3),
        (2, 400, 0.7, inf),
        (0.5, 0.7, 0.999, 1),
        (0.1, 5, 0, 1e-30),
    ],
)
def test_beta_between(draw, assert_fits, a, b, low, high):
    assert_fits(draw("beta_between", a, b, low, high), truncated(stats.beta(a, b), low, high))


def test_tails_whose_mass_underflows(draw, assert_fits):
    def gamma_cdf(x):  # of shape 2, from 1e6
        return 1 - (1 + x) / (1 + 1e6) * np.exp(1e6 - x)

    assert_fits(draw("gamma_between", 2, 1, 1e6, inf), gamma_cdf)
    assert_fits(draw("beta_between", 1e5, 1, 0, 0.01), lambda x: (x / 0.01) ** 1e5)
    assert_fits(draw("beta_between", 1, 1e5, 0.9, 1), lambda x: 1 - ((1 - x) / 0.1) ** 1e5)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gamma", (0, 1)),
        ("gamma", (1, 0)),
        ("log_gamma", (-1,)),
        ("beta", (1, 0)),
        ("poisson", (-1,)),
        ("binomial", (1.1, 3)),
        ("binomial", (0.5, 2.5)),
        ("normal_between", (0, 1, 2, 1)),
        ("gamma_between", (-1, 1, 1, 2)),
        ("gamma_between", (1, 1, -2, -1)),
        ("beta_between", (1, 1, 2, 3)),
    ],
)
def test_illegal_parameters_give_nan(c, rng, name, parameters):
    assert np.isnan(getattr(c, "draw_" + name)(rng, *parameters))
