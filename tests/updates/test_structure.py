"""What bind does to keep large models cheap must leave their posteriors alone. Each is known exactly."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import bugs2c
from tests.facts import planned, ran_in
from tests.monte_carlo import assert_moments


def test_common_subexpressions_are_merged_only_where_they_are_equal():
    code = """model {
      for (i in 1:60) { w[i, 1] <- pow(q, power[i])  w[i, 2] <- 1 - w[i, 1]  y[i] ~ dcat(w[i, ]) }  q ~ dunif(0, 1)
    }"""
    rng = np.random.default_rng(3)
    power, y, q = rng.integers(1, 4, 60), rng.integers(1, 3, 60), np.linspace(1e-4, 1 - 1e-4, 5000)
    weights = stats.bernoulli.pmf(y == 1, q[:, None] ** power).prod(axis=1)
    mean = np.average(q, weights=weights)
    fit = bugs2c.compile(code=code).sample({"power": power, "y": y}, monitor=["q", "w"], draws=2000, seed=1)
    assert_moments(fit["q"], mean, np.average((q - mean) ** 2, weights=weights))
    np.testing.assert_allclose(fit["w"][..., 0], fit["q"][..., None] ** power)


@pytest.mark.parametrize("updates", [None, "gibbs"])
def test_a_dense_group_of_effects(updates):
    code = "model { for (i in 1:220) { e[i] ~ dnorm(0, 1)  y[i] ~ dnorm(m + e[i] - mean(e[]), 2) }  m ~ dnorm(0, 1) }"
    data, model = {"y": np.random.default_rng(3).normal(1, 1.2, 220)}, bugs2c.compile(code=code)
    assert "e conjugate dense" in planned(model.prepare(data, []).model.plan())
    design = np.column_stack([np.ones(220), np.eye(220) - 1 / 220])
    covariance = np.linalg.inv(np.eye(221) + 2 * design.T @ design)
    mean = covariance @ design.T @ (2 * data["y"])
    fit = model.sample(data, monitor=["m", "e"], draws=1500, seed=1, updates=updates)
    for k, node in ((0, "m"), (1, "e[1]"), (220, "e[220]")):
        assert_moments(fit[node], mean[k], covariance[k, k])


def test_a_dense_group_under_a_random_index():
    code = """model {
      for (i in 1:400) { z[i] ~ dcat(ones[])  y[i] ~ dnorm(e[z[i]], 1) }  for (k in 1:200) { e[k] ~ dnorm(0, 1) }
    }"""
    y = np.random.default_rng(3).normal(size=400)
    data = {"z": np.arange(400) // 2 + 1, "y": y, "ones": np.ones(200)}
    fit = bugs2c.compile(code=code).sample(data, monitor=["e"], draws=1000, seed=1, updates="gibbs")
    for k in (0, 199):
        assert_moments(fit["e"][..., k], y[2 * k : 2 * k + 2].sum() / 3, 1 / 3)


def test_jumps_between_modes_keep_a_probability_vector_whole():
    code = """model { y ~ dnorm(pow(log(a) + b, 2), 25)  z ~ dnorm(log(a) - b, 25)  a ~ dgamma(1.5, 0.5)
                      b ~ dnorm(0.3, 0.5)  w[1:3] ~ ddirch(c(2, 2, 2))  u ~ dnorm(3 * w[1] + b, 4) }"""
    fit = bugs2c.compile(code=code).sample({"y": 2, "z": 0, "u": 1.3}, monitor="w", draws=2000, seed=1)
    assert "mode_jump" in ran_in(fit)
    np.testing.assert_allclose(fit["w"].sum(axis=-1), 1, atol=1e-12)


@pytest.mark.parametrize(("first", "second"), [("I(, mu[2])", "I(mu[1], )"), ("I(, 0)", "I(0, )")])
def test_labels_are_not_swapped_across_bounds(first, second):
    code = f"""model {{ for (i in 1:8) {{ z[i] ~ dcat(c(1, 1))  y[i] ~ dnorm(mu[z[i]], 4) }}
                        mu[1] ~ dnorm(0, 1) {first}  mu[2] ~ dnorm(0, 1) {second} }}"""
    fit = bugs2c.compile(code=code).sample({"y": [-3] * 4 + [3] * 4}, monitor="mu", draws=2000, seed=1)
    assert_moments(fit["mu"][..., 0], -48 / 17, 1 / 17)
    assert_moments(fit["mu"][..., 1], 48 / 17, 1 / 17)


def test_labels_under_a_constraint_on_their_total():
    code = "model { for (i in 1:4) { z[i] ~ dcat(p[])  y[i] ~ dnorm(z[i], 1) }  high ~ dinterval(sum(z[]), 7.5) }"
    p, y = np.array([0.5, 0.3, 0.2]), np.array([0.5, 1, 2, 3])
    states = np.array([z for z in product((1, 2, 3), repeat=4) if sum(z) > 7.5])
    weights = (p[states - 1] * stats.norm.pdf(y, states)).prod(axis=1)
    fit = bugs2c.compile(code=code).sample({"p": p, "y": y, "high": 1}, monitor=["z"], draws=3000, seed=1)
    for k, values in enumerate(states.T):
        mean = np.average(values, weights=weights)
        assert_moments(fit["z"][..., k], mean, np.average((values - mean) ** 2, weights=weights))


def test_censored_cells_keep_within_bounds_that_move():
    code = "model { a ~ dgamma(4, 4)  x ~ dlnorm(0, 1) I(, a)  w ~ dnorm(0, 1) I(, a) }"
    fit = bugs2c.compile(code=code, dialect="winbugs").sample({}, monitor=["a", "x", "w"], draws=3000, seed=1)
    assert (fit["x"] <= fit["a"]).all()
    assert (fit["w"] <= fit["a"]).all()
    assert_moments(fit["a"], 1, 1 / 4)
    assert_moments(stats.norm.cdf(fit["w"]) / stats.norm.cdf(fit["a"]), 1 / 2, 1 / 12)
