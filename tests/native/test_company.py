"""Chains that burn in together share a dear tuning, and their draws owe nothing to how they were run."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import log_expit, logsumexp

import bugs2c
from bugs2c.native.handles import Chain, Monitor, adapt_each, confer
from tests.monte_carlo import assert_moments

CODE = """model {
    for (i in 1:N) { y[i] ~ dbern(ilogit(u[group[i]] + x[i])) }
    for (j in 1:J) { u[j] ~ dnorm(mu, 1) }
    mu ~ dnorm(0, 1)
    for (i in 1:M) { z[i] ~ dbern(ilogit(inprod(X[i, ], b[]))) }
    for (k in 1:20) { b[k] ~ dnorm(0, 1) }
}"""
GROUPS = 50
SMALL, DEAR = 300, 8000  # rows of the second regression, which only makes a sweep dear
DRAWS = 20


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CODE)


def simulated(rows):
    rng, group = np.random.default_rng(1), np.arange(20 * GROUPS) % GROUPS
    x = rng.normal(size=len(group))
    y = 1.0 * (rng.logistic(rng.normal(0.5, 1, GROUPS)[group] + x) > 0)
    second = {"M": rows, "X": rng.normal(size=(rows, 20)), "z": rng.integers(2, size=rows)}
    return {"N": len(y), "J": GROUPS, "group": group + 1, "x": x, "y": y} | second


def exact_moments(data):
    """Of `mu`, by quadrature."""
    u, mu = np.linspace(-6, 6, 601), np.linspace(-1, 2, 301)
    by_row = log_expit((2 * data["y"] - 1) * (u[:, None] + data["x"]))
    by_group = by_row.reshape(len(u), -1, GROUPS).sum(axis=1)
    log_density = logsumexp(by_group - (u - mu[:, None])[..., None] ** 2 / 2, axis=1).sum(axis=1) - mu**2 / 2
    weights = np.exp(log_density - logsumexp(log_density))
    return weights @ mu, weights @ (mu - weights @ mu) ** 2


def new_chains(bound, count):
    return [Chain(bound, {}, 1, number) for number in range(count)]


def draws_of(chains, bound):
    rows = np.empty((len(chains), DRAWS, 1))
    for chain, own in zip(chains, rows, strict=True):
        chain.draw(Monitor(bound, ["mu"]), own, 1)
    return rows[..., 0]


@pytest.mark.parametrize(("rows", "tunings"), [(SMALL, 4), (DEAR, 1)])
def test_only_a_dear_model_is_tuned_once_for_all_and_either_is_exact(model, rows, tunings):
    data = simulated(rows)
    fit = model.sample(data, monitor="mu", draws=1000, seed=1, threads=1)
    steps = {tuple(move.step_size for move in chain.moves if not move.reason) for chain in fit.record.chains}
    assert len(steps) == tunings
    assert len(set(fit["mu"][:, 0])) == 4
    assert_moments(np.asarray(fit["mu"]), *exact_moments(data))


@pytest.fixture(scope="module")
def together(model):
    bound = model.prepare(simulated(DEAR), [], seed=1).model
    adapt_each(chains := new_chains(bound, 2), None)
    return bound, draws_of(chains, bound)


def test_threads_an_executor_and_a_folder_give_the_draws_of_one_call(model, together, tmp_path):
    with ThreadPoolExecutor(2) as executor:
        for how in ({"threads": 3}, {"executor": executor}, {"output": tmp_path / "run"}):
            fit = model.sample(simulated(DEAR), monitor="mu", chains=2, draws=DRAWS, seed=1, **how)
            np.testing.assert_array_equal(fit["mu"], together[1])


def test_chains_restored_at_each_stage_and_meeting_give_the_unbroken_draws(together):
    bound, expected = together
    chains = new_chains(bound, 2)
    while not all(chain.is_adapted for chain in chains):
        confer(chains)
        chains = [Chain.restore(bound, chain.save()) for chain in chains]
        for chain in chains:
            if chain.can_adapt:
                chain.adapt_a_stage(None)
        chains = [Chain.restore(bound, chain.save()) for chain in chains]
    np.testing.assert_array_equal(draws_of(chains, bound), expected)


def test_a_waiting_chain_that_is_told_to_adapt_goes_on_alone(together):
    bound, _ = together
    confer(chains := new_chains(bound, 2))
    follower, alone = chains[1], new_chains(bound, 2)[1]
    follower.adapt(None)
    assert not (follower.can_adapt or follower.is_adapted)
    follower.adapt(None)
    alone.adapt(None)
    np.testing.assert_array_equal(draws_of([follower], bound), draws_of([alone], bound))


def test_chains_that_start_in_different_modes_are_not_drawn_into_the_leaders():
    code = CODE.replace("x[i]", "root^2 * x[i]").replace("mu ~", "root ~ dnorm(0.1, 1);  mu ~")
    inits = [{"root": 1}, {"root": -1}]
    fit = bugs2c.compile(code=code).sample(simulated(DEAR), inits=inits, monitor="root", chains=2, draws=300, seed=1)
    assert 0.25 < np.mean(np.asarray(fit["root"]) < 0) < 0.75
