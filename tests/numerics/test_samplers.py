"""Adaptive rejection and slice sampling, driven as the generated code drives them."""

import math
from math import inf, nan

import numpy as np
import pytest
from scipy import special, stats

DRAWS = 4000


def exp(x):
    return math.exp(x) if x < 709 else inf


def normal(x):
    return -0.5 * x * x


# Log density, declared bounds and distribution.
LOG_CONCAVE = {
    "normal": (normal, -inf, inf, stats.norm()),
    "large constant": (lambda x: normal(x) - 1e10, -inf, inf, stats.norm()),
    "far and narrow": (lambda x: normal((x - 1e6) * 1e4), -inf, inf, stats.norm(1e6, 1e-4)),
    "far tail": (normal, 30, inf, stats.truncnorm(30, inf)),
    "kink": (lambda x: -abs(x), -inf, inf, stats.laplace()),
    "linear": (lambda x: -x, 0, inf, stats.expon()),
    "flat": (lambda x: 0, 2, 5, stats.uniform(2, 3)),
    "undeclared edges": (lambda x: 0 if 2 < x < 5 else -inf, -inf, inf, stats.uniform(2, 3)),
    "undeclared by nan": (lambda x: 2 * math.log(x) - x if x > 0 else nan, -inf, inf, stats.gamma(3)),
    "slope and wall": (lambda x: 0.01 * x - exp(x), -inf, inf, stats.loggamma(0.01)),
}


@pytest.fixture
def ars(c, rng):
    state, point = c.new("ars"), c.ffi.new("double *")

    def run(f, start, scale, low=-inf, high=inf):
        point[0] = c.lib.b2c_ars_begin(state, rng, start, f(start), scale, low, high)
        status = evaluations = 0
        while status == 0:
            assert low < point[0] < high
            status = c.lib.b2c_ars_next(state, rng, f(point[0]), point)
            evaluations += 1
        return status, point[0], evaluations

    return run


@pytest.fixture
def slice_step(c, rng):
    state, point = c.new("slice"), c.ffi.new("double *")

    def run(f, start, width, low=-inf, high=inf, is_discrete=False):
        point[0] = c.lib.b2c_slice_begin(state, rng, start, f(start), width, low, high, is_discrete)
        while True:
            assert (low <= point[0] <= high and point[0] % 1 == 0) if is_discrete else low < point[0] < high
            if c.lib.b2c_slice_next(state, rng, f(point[0]), point):
                return point[0]

    return run


@pytest.mark.parametrize("misjudgement", [1e-12, 1, 1e12])
@pytest.mark.parametrize("name", LOG_CONCAVE)
def test_ars_is_exact_from_one_start(ars, assert_fits, name, misjudgement):
    f, low, high, reference = LOG_CONCAVE[name]
    start, scale = float(reference.ppf(0.9)), float(reference.std()) * misjudgement
    status, x, _ = np.transpose([ars(f, start, scale, low, high) for _ in range(DRAWS)])
    assert (status == 1).all()
    assert_fits(x, reference.cdf)


@pytest.mark.parametrize(
    ("f", "start", "low", "cdf"),
    [
        (normal, 1e40, -inf, special.ndtr),
        (lambda x: 3 * x - exp(x), 184, -inf, stats.loggamma(3).cdf),
        (lambda x: 3 * x - exp(x), -1e30, -inf, stats.loggamma(3).cdf),
        (lambda x: -1e80 * x, 1, 0, stats.expon(scale=1e-80).cdf),
    ],
)
def test_ars_recovers_from_absurd_starts(ars, assert_fits, f, start, low, cdf):
    status, x, _ = np.transpose([ars(f, start, 1, low) for _ in range(500)])
    assert (status == 1).all()
    assert_fits(x, cdf)


def test_ars_is_cheap_with_a_good_scale(ars):
    starts = np.random.default_rng(1).normal(size=DRAWS).tolist()
    assert np.mean([ars(normal, start, 1)[2] for start in starts]) < 4.5


@pytest.mark.parametrize(
    "f", [lambda x: x * x, lambda x: x, lambda x: 0, lambda x: -1e80, lambda x: nan, lambda x: inf]
)
def test_ars_gives_up(ars, f):
    assert ars(f, 0.25, 1)[:2] == (-1, 0.25)


SLICED = {
    **LOG_CONCAVE,
    "heavy tails": (lambda x: -2 * math.log1p(x * x / 3), -inf, inf, stats.t(3)),
    "poles": (lambda x: -0.5 * math.log(x * (1 - x)), 0, 1, stats.beta(0.5, 0.5)),
}


@pytest.mark.parametrize("misjudgement", [0.05, 2, 1e4])
@pytest.mark.parametrize("name", SLICED)
def test_slice_keeps_the_distribution(slice_step, assert_fits, name, misjudgement):
    f, low, high, reference = SLICED[name]
    starts, width = reference.rvs(DRAWS, random_state=1), float(reference.std()) * misjudgement
    x = np.array([slice_step(f, start, width, low, high) for start in starts.tolist()])
    assert (x != starts).mean() > 0.99
    assert_fits(x, reference.cdf)


@pytest.mark.parametrize("width", [0.1, 4, 1000])
@pytest.mark.parametrize(
    "reference", [stats.bernoulli(0.3), stats.poisson(2), stats.binom(40, 0.9), stats.randint(-3, 4)]
)
def test_discrete_slice_reaches_the_distribution(slice_step, assert_fits, reference, width):
    low, high = map(float, reference.support())
    table = dict(zip(range(-3, 50), reference.logpmf(range(-3, 50)).tolist(), strict=True))
    chain = [float(reference.median())]
    for _ in range(10 * 1500):
        chain.append(slice_step(lambda k: table.get(k, -inf), chain[-1], width, low, high, True))
    assert_fits(chain[10::10], reference.cdf, is_discrete=True)


@pytest.mark.parametrize("elsewhere", [nan, inf, -inf])
def test_slice_returns_the_start_if_nothing_else_is_legal(slice_step, elsewhere):
    for start in (0, 3):
        assert slice_step(lambda x, start=start: 0 if x == start else elsewhere, start, 1) == start
