"""One chain on many threads: sums that are divided into tasks are right, and the same with any number of threads.

`tools/sanitized.py --threads pytest -n0 tests/native/test_threads.py` runs these under the thread sanitizer.
"""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, log_expit

import bugs2c
from bugs2c.native.handles import Chain, Monitor

CODE = """model {
    for (i in 1:N) {
        y[i] ~ dbern(ilogit(inprod(X[i, ], b[]) + u[person[i]] + v[site[i]]))
        w[i] ~ dnorm(m[person[i]] + n[site[i]], 4)
    }
    for (j in 1:J) { u[j] ~ dnorm(0, tau);  m[j] ~ dnorm(0, 1) }
    for (k in 1:K) { v[k] ~ dnorm(0, 1);  n[k] ~ dnorm(0, 1) }
    for (k in 1:6) { b[k] ~ dnorm(0, 1) }
    tau ~ dgamma(2, 2)
    for (s in 1:S) {
        z[s] ~ dbern(ilogit(a * forest[s]))
        for (t in 1:2) { seen[s, t] ~ dbern(z[s] * ilogit(c * wind[s, t])) }
    }
    a ~ dnorm(0, 1);  c ~ dnorm(0, 1)
}"""
PATIENTS = """model {
    for (i in 1:N) {
        theta[i, 1:2] ~ dmnorm(mu[], Omega[, ])
        top[i] <- ilogit(theta[i, 1])
        start[i, 1] <- 1 + ilogit(theta[i, 2])
        level[i, 1:3, 1:1] <- ode.solution(start[i, 1:1], hour[1:3], D(C[i, 1:1], t[i]), 0, 1.0E-4)
        D(C[i, 1], t[i]) <- -top[i] * C[i, 1] / (1 + C[i, 1])
        for (j in 1:3) { y[i, j] ~ dnorm(level[i, j, 1], 25) }
    }
    mu[1:2] ~ dmnorm(zero[], R[, ]);  Omega[1:2, 1:2] ~ dwish(R[, ], 3)
}"""


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CODE)


def simulated(rows, sites=30):
    rng, people, places = np.random.default_rng(1), rows // 10, rows // 4
    person, site, X = rng.permutation(rows) % people, rng.permutation(rows) % sites, rng.normal(size=(rows, 6))
    u, v, m, n = (rng.normal(size=size) for size in (people, sites, people, sites))
    forest, wind = rng.normal(size=places), rng.normal(size=(places, 2))
    data = {"N": rows, "J": people, "K": sites, "S": places, "person": person + 1, "site": site + 1, "X": X}
    data["y"] = rng.binomial(1, expit(0.5 * X[:, 0] + u[person] + v[site]))
    data["w"] = rng.normal(m[person] + n[site], 0.5)
    data["seen"] = rng.binomial(1, expit(forest))[:, None] * rng.binomial(1, expit(-wind))
    return data | {"forest": forest, "wind": wind}


def exact_density(data, at):
    person, site, seen = data["person"] - 1, data["site"] - 1, data["seen"]
    total = log_expit((2 * data["y"] - 1) * (data["X"] @ at["b"] + at["u"][person] + at["v"][site])).sum()
    total -= 2 * ((data["w"] - at["m"][person] - at["n"][site]) ** 2).sum()
    total -= sum((at[name] ** 2).sum() for name in "mnvbac") / 2
    total += (data["J"] / 2 + 1) * np.log(at["tau"]) - at["tau"] * (2 + at["u"] @ at["u"] / 2)
    psi, if_present = expit(at["a"] * data["forest"]), expit((2 * seen - 1) * at["c"] * data["wind"]).prod(1)
    return total + np.log(psi * if_present + (1 - psi) * ~seen.any(1)).sum()


# Too small to divide; divided; and with so many sites that the tasks have too many cells in common.
@pytest.mark.parametrize(("rows", "sites"), [(400, 30), (60_000, 30), (60_000, 20_000)])
def test_the_density_and_its_gradient_are_exact(model, rows, sites):
    data, rng = simulated(rows, sites), np.random.default_rng(2)
    density = model.log_density(data, jacobian=False)
    point, direction = 0.3 * rng.normal(size=(2, len(density.names)))
    value, gradient = density.with_gradient(point)
    before, here, after = (exact_density(data, density.natural(point + h * direction)) for h in (-1e-4, 0, 1e-4))
    assert gradient @ direction == pytest.approx((after - before) / 2e-4, rel=1e-6)
    origin = np.zeros_like(point)
    assert value - density(origin) == pytest.approx(here - exact_density(data, density.natural(origin)), rel=1e-9)


def draws_on(threads, model, data, monitor):
    return model.sample(data, monitor=monitor, chains=1, burnin=10, draws=5, seed=1, threads=threads).draws


def test_sweeps_give_the_same_draws_with_any_number_of_threads(model):
    run = model, simulated(30_000), ["b", "v", "n", "tau", "a", "deviance"]
    np.testing.assert_array_equal(draws_on(1, *run), draws_on(3, *run))


def test_gradients_give_the_same_draws_with_any_number_of_threads(model):
    bound = model.prepare(simulated(30_000), [], updates="b=gradient").model
    tuned, monitor = Chain(bound, {}, 1, 0), Monitor(bound, ["b", "v", "tau", "a"])
    tuned.adapt(400)
    rows = np.empty((2, 10, len(monitor.cells)))
    for threads, own in zip((1, 3), rows, strict=True):
        chain = Chain.restore(bound, tuned.save())
        chain.use_threads(threads)
        chain.draw(monitor, own, 1)
    assert any(move.steps for move in chain.diagnostics().moves)
    np.testing.assert_array_equal(*rows)


def test_the_same_holds_for_few_rows_that_are_dear():
    hour, rng = np.array([0.5, 1, 2]), np.random.default_rng(1)
    data = {
        "N": 64,
        "hour": hour,
        "y": rng.normal(1.5 * np.exp(-hour / 4), 0.2, (64, 3)),
        "zero": [0, 0],
        "R": np.eye(2),
    }
    run = bugs2c.compile(code=PATIENTS), data, ["mu", "Omega"]
    np.testing.assert_array_equal(draws_on(1, *run), draws_on(2, *run))


def test_the_same_holds_for_counts_whose_coordinates_are_drawn():
    code = "model { for (i in 1:N) { n[i] ~ dpois(300);  k[i] ~ dbin(p, n[i]);  y[i] ~ dpois(k[i]) }  p ~ dunif(0, 1) }"
    data = {"N": 1500, "y": np.random.default_rng(1).poisson(200, 1500)}
    bound = bugs2c.compile(code=code).prepare(data, [], updates="y=gradient").model
    monitor, rows = Monitor(bound, ["p"]), np.empty((2, 10, 1))
    for threads, own in zip((1, 3), rows, strict=True):
        chain = Chain(bound, {}, 1, 0)
        chain.use_threads(threads)
        chain.adapt(400)
        chain.draw(monitor, own, 1)
    np.testing.assert_array_equal(*rows)


def test_conjugate_sums_that_tasks_have_in_common_are_whole(model):
    data = simulated(60_000)
    fit = model.sample(data, monitor=["m", "n"], updates="gibbs", chains=1, burnin=0, draws=30, seed=1, threads=2)
    person, site = data["person"] - 1, data["site"] - 1
    precision = 1 + 4 * np.bincount(site)
    # Each draw of n is given either this iteration's m or the last one's, and is then standard normal on this scale.
    means = np.array([4 * np.bincount(site, data["w"] - m[person]) / precision for m in fit["m"].reshape(30, -1)])
    n = fit["n"].reshape(30, -1)
    squares = [((n[1:] - given) ** 2 * precision).mean() for given in (means[1:], means[:-1])]
    assert min(squares) == pytest.approx(1, abs=4 * np.sqrt(2 / n[1:].size))


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
@pytest.mark.parametrize(("rows", "helpers"), [(400, 0), (30_000, 2)])
def test_only_a_large_model_starts_threads_and_it_ends_them(model, rows, helpers):
    def threads():
        return {path.name for path in Path("/proc/self/task").iterdir()}

    bound = model.prepare(simulated(rows), []).model
    chain, before = Chain(bound, {}, 1, 0), threads()
    chain.use_threads(3)
    chain.draw(Monitor(bound, ["a"]), np.empty((2, 1)), 1)
    assert len(threads() - before) == helpers
    chain.use_threads(0)
    chain.draw(Monitor(bound, ["a"]), np.empty((2, 1)), 1)
    assert not threads() - before
