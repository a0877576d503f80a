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


@pytest.mark.parametrize("order", [1, -1])
def test_survivors_and_recruits_that_have_different_discrete_parents(order):
    parents = "  ".join(["N[i, 1] ~ dbin(0.7, 7)", "z[i] ~ dbern(0.5)"][::order])
    code = f"""model {{ for (i in 1:2) {{
      {parents}  S[i] ~ dbin(w[i], N[i, 1])  G[i] ~ dbin(0.1 + 0.5 * z[i], 7)  N[i, 2] <- S[i] + G[i]
      u[i] ~ dbeta(2, 2)  w[i] <- 1 - u[i]  for (t in 1:2) {{ y[i, t] ~ dbin(0.8, N[i, t]) }}
    }} }}"""
    n, z, s, g = np.array([state for state in product(range(8), (0, 1), range(8), range(8)) if state[2] <= state[0]]).T
    mass = stats.binom.pmf(n, 7, 0.7) * stats.betabinom.pmf(s, n, 2, 2) * stats.binom.pmf(g, 7, 0.1 + 0.5 * z)
    mass *= stats.binom.pmf(4, n, 0.8) * stats.binom.pmf(3, s + g, 0.8)
    data = {"y": [[4, 3], [5, 6]]}
    fit = bugs2c.compile(code=code).sample(data, monitor=["z", "S"], draws=3000, seed=1, updates="u=gradient")
    assert "hmc marginalised" in ran_in(fit)
    assert_moments(fit["z"][..., 0], *moments(z, mass))
    assert_moments(fit["S"][..., 0], *moments(s, mass))


def test_a_difference_of_counts_is_summed_out_though_it_is_no_total():
    code = """model { w ~ dbeta(2, 2)  for (i in 1:2) {
      a[i] ~ dbin(w, 8)  b[i] ~ dbin(w, 8)  d[i, 1] <- a[i] - b[i]  d[i, 2] <- 0
      for (t in 1:2) { y[i, t] ~ dnorm(d[i, t], 1) }
    } }"""
    assert "hmc 4 marginalised" in plan_of(bugs2c.compile(code=code), {"y": [[1, 0], [2, 0]]})


def test_the_log_density_names_the_term_of_a_total_that_has_no_bound():
    code = """model { w ~ dbeta(2, 2)  for (i in 1:2) {
      S[i] ~ dbin(w, 8)  G[i] ~ dpois(2 * w)  N[i, 1] <- S[i] + G[i]  N[i, 2] <- 9
      for (t in 1:2) { y[i, t] ~ dbin(w, N[i, t]) }
    } }"""
    with pytest.raises(bugs2c.BugsError, match=r"G\[1\] is a count with too many values"):
        bugs2c.compile(code=code).log_density({"y": [[3, 4], [2, 2]]})
