"""Counts as coordinates of HMC, against sums over all their values."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import bugs2c
from tests.facts import planned, ran_in
from tests.monte_carlo import assert_moments

CENSUS = """model {
    first ~ dcat(weights[])  stay ~ dbin(p, first)  come ~ dpois(rate)  stray ~ dnegbin(0.4, size)
    y ~ dpois(stay + come + stray + 1)
}"""
FLAT = np.r_[np.zeros(4), np.ones(40), np.zeros(6)]


@cache
def census():
    return bugs2c.compile(code=CENSUS)


def assert_exact(fit, data):
    values = np.ogrid[1 : len(data["weights"]) + 1, :51, :50, :70]
    first, stay, come, stray = values
    mass = data["weights"][first - 1] * stats.binom.pmf(stay, first, data["p"]) * stats.poisson.pmf(come, data["rate"])
    likelihood = stats.poisson.pmf(data["y"], np.arange(200) + 1)
    mass = mass * stats.nbinom.pmf(stray, data["size"], 0.4) * likelihood[stay + come + stray]
    for axis, name in enumerate(("first", "stay", "come", "stray")):
        margin, value = mass.sum(axis=tuple({0, 1, 2, 3} - {axis})) / mass.sum(), values[axis].ravel()
        mean = margin @ value
        assert_moments(np.asarray(fit[name], float), mean, margin @ (value - mean) ** 2)


@pytest.mark.parametrize(
    ("p", "rate", "size", "y"),
    [(0.02, 0.05, 0.2, 2), (0.5, 12, 5, 45), (0.499, 1, 1, 4), (0.98, 0.5, 0.5, 50)],
    ids=["all near 0", "all large", "the first near its least", "survivors near their most"],
)
def test_counts_of_any_size_are_exact(p, rate, size, y):
    data = {"weights": FLAT, "p": p, "rate": rate, "size": size, "y": y}
    fit = census().sample(data, monitor=["first", "stay", "come", "stray"], draws=15_000, seed=1, updates="y=gradient")
    assert "hmc 4 counts" in ran_in(fit)
    assert_exact(fit, data)


@pytest.mark.parametrize(
    ("weights", "counts"),
    [(np.ones(18), 4), (np.ones(17), 3), (np.arange(40.0), 3), (np.r_[np.ones(20), 0, np.ones(20)], 3)],
    ids=["flat", "few", "sloping", "with a gap"],
)
def test_only_many_neighbours_of_equal_weight_make_a_category_a_count(weights, counts):
    data = {"weights": weights, "p": 0.7, "rate": 3, "size": 2, "y": 20}
    assert f"hmc {counts} counts" in planned(census().prepare(data, []).model.plan())
    fit = census().sample(data, monitor=["first", "stay", "come", "stray"], draws=10_000, seed=1, updates="y=gradient")
    assert_exact(fit, data)
