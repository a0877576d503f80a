"""Models that look as if they fell into independent parts, and do not. Each is known exactly."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import bugs2c
from tests.facts import planned, ran_in
from tests.monte_carlo import assert_moments


def plan_of(model, data):
    return planned(model.prepare(data, []).model.plan())


def moments(values, mass):
    mean = np.average(values, weights=mass)
    return mean, np.average((values - mean) ** 2, weights=mass)


def test_a_missing_first_response_does_not_part_the_coefficients_of_a_regression():
    code = "model { for (i in 1:90) { y[i] ~ dnorm(inprod(x[i, ], b[]), 1) }  for (j in 1:70) { b[j] ~ dnorm(0, 1) } }"
    x = np.random.default_rng(3).normal(size=(90, 70))
    assert "groupwise" not in plan_of(bugs2c.compile(code=code), {"x": x, "y": [np.nan, *x[1:, 0]]})


def test_a_swap_of_labels_that_carries_cells_between_groups():
    code = """model { for (j in 1:8) { a[j] ~ dnorm(0, 1)  b[j] ~ dnorm(0, 1)  y[j] ~ dnorm(a[j] + b[j], tau[j]) }
                      k ~ dcat(flat[])  u ~ dnorm(k, 0.01) }"""
    y, tau = np.linspace(-1, 1, 8), np.linspace(0.3, 3, 8)
    data = {"y": y, "tau": tau, "flat": np.ones(8), "u": 4}
    fit = bugs2c.compile(code=code).sample(data, monitor="a", draws=2000, seed=1, updates="a=groups")
    assert {"groupwise", "symmetry"} <= ran_in(fit)
    for j in (0, 7):
        share = 1 / (2 + 1 / tau[j])
        assert_moments(fit["a"][..., j], share * y[j], 1 - share)


def test_a_label_is_not_collapsed_if_another_unknown_helps_to_pick_its_weights():
    code = """model {
      for (i in 1:4) { z[i] ~ dcat(w[])  y[i] ~ dcat(p[z[i], 1 + step(i - k[i]), ]) }  w[1:2] ~ ddirch(ones[])
      for (a in 1:2) { for (b in 1:2) { p[a, b, 1:2] ~ ddirch(ones[]) } }  for (i in 1:4) { k[i] ~ dunif(0, 5) }
    }"""
    model, data = bugs2c.compile(code=code), {"y": [1, 1, 2, 2], "ones": [1, 1]}
    assert "collapsed" not in plan_of(model, data)
    assert "collapsed" in plan_of(model, data | {"k": [2.5] * 4})


@pytest.mark.parametrize("first", ["N[1] ~ dbin(0.7, 7)  z ~ dbern(0.5)", "z ~ dbern(0.5)  N[1] ~ dbin(0.7, 7)"])
def test_survivors_and_recruits_that_have_different_discrete_parents(first):
    code = f"""model {{ {first}  S ~ dbin(w, N[1])  G ~ dbin(0.1 + 0.5 * z, 7)  N[2] <- S + G  w ~ dbeta(2, 2)
                        for (t in 1:2) {{ y[t] ~ dbin(0.8, N[t]) }} }}"""
    n, z, s, g = np.array([state for state in product(range(8), (0, 1), range(8), range(8)) if state[2] <= state[0]]).T
    mass = stats.binom.pmf(n, 7, 0.7) * stats.betabinom.pmf(s, n, 2, 2) * stats.binom.pmf(g, 7, 0.1 + 0.5 * z)
    mass *= stats.binom.pmf(4, n, 0.8) * stats.binom.pmf(3, s + g, 0.8)
    fit = bugs2c.compile(code=code).sample({"y": [4, 3]}, monitor=["z", "S"], draws=4000, seed=1, updates="w=gradient")
    assert_moments(fit["z"], *moments(z, mass), most_error=0.05)
    assert_moments(fit["S"], *moments(s, mass), most_error=0.05)
