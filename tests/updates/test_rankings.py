"""Latent values that are seen only through their order."""

import numpy as np
from scipy import stats

import bugs2c
from tests.monte_carlo import assert_moments


def test_an_observed_interval_keeps_its_cut_points_in_order():
    code = "model { for (k in 1:3) { c[k] ~ dunif(0, 1) }  t ~ dunif(0, 1)  y ~ dinterval(t, c[]) }"
    fit = bugs2c.compile(code=code).sample({"y": 1}, monitor=["c", "t"], draws=10_000, seed=1)
    for place, node in enumerate(["c[1]", "t", "c[2]", "c[3]"], 1):
        assert_moments(np.asarray(fit[node]), *stats.beta.stats(place, 5 - place))


def test_a_start_is_found_for_many_long_rankings():
    code = """model { for (j in 1:J) { for (k in 1:K) {
        x[j, k] ~ dnorm(0, 1)
        around[j, k, 1] <- inprod(x[j, ], equals(rank[j, ], rank[j, k] - 1)) - 50 * equals(rank[j, k], 1)
        around[j, k, 2] <- inprod(x[j, ], equals(rank[j, ], rank[j, k] + 1)) + 50 * equals(rank[j, k], K)
        one[j, k] ~ dinterval(x[j, k], around[j, k, ])
    } } }"""
    ranks = np.random.default_rng(1).random((100, 12)).argsort() + 1
    data = {"J": 100, "K": 12, "rank": ranks, "one": np.ones((100, 12))}
    fit = bugs2c.compile(code=code).sample(data, monitor="x", chains=1, burnin=0, draws=1, seed=1)
    assert np.array_equal(stats.rankdata(np.asarray(fit["x"])[0, 0], axis=1), ranks)
