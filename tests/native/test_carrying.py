"""A tuned chain that is carried over to new data samples their posterior, or is refused."""

import numpy as np
import pytest
from scipy import stats

import bugs2c
from bugs2c.data import Array
from bugs2c.native.handles import BoundModel, Chain, Monitor
from tests.monte_carlo import assert_moments

# The binder folds w into constants, merges equal rows, and drops the terms where x is 0.
REGRESSION = """model {
    for (k in 1:2) { b[k] ~ dnorm(0, 0.01) }
    for (i in 1:length(y)) { y[i] ~ dnorm(b[1] + b[2] * x[i], exp(w)) }
}"""
OCCUPANCY = """model {
    psi ~ dunif(0, 1); top ~ dpar(1, 1)
    for (i in 1:length(y)) { z[i] ~ dbern(psi); y[i] ~ dbin(0.4 * z[i], 3); u[i] ~ dunif(0, top) }
}"""
GROUPS = """model {
    tau ~ dunif(0, 10)
    for (j in 1:8) { a[j] ~ dnorm(0, pow(tau, -2)); y[j] ~ dnorm(a[j], 1) }
}"""
UNIT = (np.arange(2000) + 0.5) / 2000


def bound(code, updates=None, **data):
    values = {name: Array(np.asarray(each, float)) for name, each in data.items()}
    return BoundModel(bugs2c.compile(code=code).library, values, updates, 1)


def tuned(model):
    chains = [Chain(model, {}, 1, number) for number in range(4)]
    for chain in chains:
        chain.adapt(None)
    return chains


def carried_draws(chains, model, name):
    monitor, rows = Monitor(model, [name]), np.empty((len(chains), 4000, 1))
    for chain, own in zip(chains, rows, strict=True):
        chain.carried_over(model, 2).draw(monitor, own, 1)
    return rows[:, :, 0]


def assert_density(draws, grid, density):
    mean = np.average(grid, weights=density)
    assert_moments(draws, mean, np.average((grid - mean) ** 2, weights=density))


@pytest.mark.parametrize("updates", [None, "b=gradient", "gibbs"])
def test_other_values_and_more_rows_far_from_the_old_posterior(updates):
    chains = tuned(bound(REGRESSION, updates, x=[0, 0, 1, 1], y=[1, 1, 2, 2], w=0))
    before, x = [chain.save() for chain in chains], np.linspace(-1, 2, 30)
    y, design = 9 - 5 * x + np.cos(9 * x), np.column_stack([np.ones(30), x])
    covariance = np.linalg.inv(np.e * design.T @ design + 0.01 * np.eye(2))
    draws = carried_draws(chains, bound(REGRESSION, updates, x=x, y=y, w=1), "b[2]")
    assert_moments(draws, (covariance @ design.T @ y * np.e)[1], covariance[1, 1])
    assert [chain.save() for chain in chains] == before


def test_new_data_that_rule_out_the_old_position():
    chains = tuned(bound(OCCUPANCY, y=[0] * 9 + [1], u=[1] * 10))
    model = bound(OCCUPANCY, y=[2] * 7 + [0] * 3, u=[50] + [1] * 9)
    assert_density(carried_draws(chains, model, "psi"), UNIT, UNIT**7 * (1 - UNIT + UNIT * 0.6**3) ** 3)
    assert_moments(np.log(carried_draws(chains, model, "top") / 50), 1 / 11, 1 / 121)


def test_effects_whose_sd_falls_to_near_zero():
    y = np.array([0.5, -1, 0.2, 1.4, -0.3, 0, 0.8, -0.9])
    draws = carried_draws(tuned(bound(GROUPS, y=2 * y[::-1])), bound(GROUPS, y=y), "tau")
    assert_density(draws, 10 * UNIT, stats.norm.pdf(y[:, None], 0, np.hypot(1, 10 * UNIT)).prod(axis=0))


def test_groups_that_move_side_by_side_and_change_their_scales():
    code = """model {
        for (j in 1:length(y)) {
            a[j] ~ dnorm(0, 0.2); b[j] ~ dnorm(0, 0.2)
            s[j] <- a[j] + b[j]; y[j] ~ dpois(exp(s[j]))
        }
    }"""
    y, grid = np.resize([0, 400], 64), 30 * UNIT - 20
    chains = tuned(bound(code, "a=groups", y=y))
    model = bound(code, "a=groups", y=y[::-1])
    assert any(move.key == "groupwise" and move.frequency for move in chains[0].diagnostics().moves)
    assert_density(carried_draws(chains, model, "s[2]"), grid, np.exp(-0.05 * grid**2 - np.exp(grid)))


def test_what_cannot_carry_over_is_refused():
    model, shorter = (bound(OCCUPANCY, y=[0] * sites, u=[1] * sites) for sites in (4, 3))
    for chain, new, cause in [
        (tuned(model)[0], shorter, r"no longer sample z\[4\]"),
        (tuned(shorter)[0], model, r"also sample z\[4\]"),
        (Chain(model, {}, 1, 0), model, "not been adapted"),
        (tuned(bound(GROUPS, "a=gradient", y=np.arange(8)))[0], bound(GROUPS, "gibbs", y=np.arange(8)), "other moves"),
    ]:
        with pytest.raises(bugs2c.BugsError, match=cause):
            chain.carried_over(new, 1)


def test_a_symmetry_of_the_old_data_is_not_believed():
    code = "model { m ~ dnorm(centre, 1); y ~ dnorm(m * m, 1) }"
    grid, model = 10 * UNIT - 5, bound(code, centre=0.4, y=1.5)
    chains = tuned(bound(code, centre=0, y=1.5))
    try:
        draws = carried_draws(chains, model, "m")
    except bugs2c.BugsError as error:
        assert "several modes" in error.cause
    else:
        assert_density(draws, grid, stats.norm.pdf(grid, 0.4) * stats.norm.pdf(1.5, grid**2))
