"""Burn-in and thinning are upper limits under the stand-ins."""

import numpy as np
import pytest
from scipy.signal import lfilter

from bugs2c.analysis.convergence.independence import independent_lag
from bugs2c.compilation.request import read_request
from bugs2c.run.pace import SWITCH
from bugs2c.run.session import Session
from bugs2c.scripts.run import Run

NORMAL = "model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1) }"


def autoregression(rho, seed=1, shape=(3, 700, 5)):
    noise = np.random.default_rng(seed).normal(size=shape)
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise, axis=1)


@pytest.mark.parametrize("rho", [0, 0.3, 0.6, 0.8, -0.8])
def test_twice_the_lag_leaves_next_to_no_autocorrelation(rho):
    lags = np.array([independent_lag(autoregression(rho, seed)) or 99 for seed in range(10)])
    assert abs(rho) ** (2 * lags.min()) < 0.05
    assert np.median(lags) <= max(1, 3 * np.log(0.05) / np.log(abs(rho) or 1e-9))


def test_lasting_dependence_is_not_missed():
    quick = autoregression(0)
    assert independent_lag(quick + np.array([0, 0, 1])[:, None, None]) is None
    assert independent_lag(quick * np.array([1, 1, 3])[:, None, None]) is None
    assert (independent_lag(quick + 0.3 * autoregression(0.98, seed=2)) or 99) > 5
    assert independent_lag(np.exp(20 * autoregression(0.995))) is None


def test_constant_and_undefined_nodes_are_passed_over():
    draws = autoregression(0)
    draws[:, :, 0], draws[:, :, 1], draws[0, 0, 2] = 3, np.nan, np.inf
    assert independent_lag(draws) == independent_lag(draws[:, :, :2]) == 1


def paced(seed=1):
    return Run(read_request(None, {"y": 2}, "jags", NORMAL), 2, seed, print, is_paced=True)


def test_independent_draws_cost_few_iterations_and_keep_their_numbers():
    run = paced()
    for _ in range(50):
        run.update(2000)
    run.record("trace", ["m"], 50)
    run.update(200_000)
    fit = run.recorders[0].fit([0])
    assert fit.iterations == range(100_001, 300_001, 50)
    assert run.iteration == 300_000
    assert run.session.iterations < 30_000
    assert fit["m"].mean() == pytest.approx(1, abs=4 * np.sqrt(0.5 / 8000))
    assert fit.summary()["m"]["ess"] > 6500


def test_the_state_still_moves_at_each_update():
    run, states = paced(), set()
    run.update(5000)
    for _ in range(5):
        run.update(100)
        states.add(float(run.state(0)["m"]))
    assert len(states) == 5


@pytest.mark.parametrize(("sweeps", "made"), [(1, 10_000), (7.9, 10_000), (16, 5000), (40, 2000)])
def test_chains_that_disagree_get_all_that_was_asked_for_up_to_the_work_of_eight_sweeps(monkeypatch, sweeps, made):
    draw = Session.draw

    def apart(self, monitor, rows, *others):
        draw(self, monitor, rows, *others)
        rows[0] += 2

    monkeypatch.setattr(Session, "draw", apart)
    run = paced()
    run.session.tune(None)
    assert 0 < run.session.sweep_work < np.inf
    run.session.sweep_work = run.session.pool.work() / sweeps
    run.update(10_000)
    assert run.session.iterations == pytest.approx(made, abs=1)
    run.record("trace", ["m"], 10)
    run.update(10_000)
    assert 2 * made <= run.session.iterations <= 2.25 * made + 1000
    assert len(run.recorders[0].fit([0]).iterations) == 1000


@pytest.mark.parametrize(
    ("stand_in", "commands", "chain"),
    [
        (
            "jags",
            "model in model.txt|data in data.R|compile|update 20000|monitor a, thin(40)|update 40000|coda *",
            "CODAchain1.txt",
        ),
        (
            "openbugs",
            "modelCheck('model.txt')|modelData('data.txt')|modelCompile(1)|modelUpdate(500, 40)|samplesSet('a')"
            "|modelUpdate(1000, 40)|samplesCoda('*', '')",
            "CODAchain1.txt",
        ),
    ],
)
def test_the_stand_ins_are_paced_unless_told_not_to_be(script, monkeypatch, stand_in, commands, chain):
    made, discard = [], Session.discard_chains
    monkeypatch.setattr(Session, "discard_chains", lambda self: (made.append(self.iterations), discard(self)))
    script(commands, f"--stand-in={stand_in}", "--seed=1")
    numbers = np.loadtxt(chain)[:, 0]
    assert made[-1] < 15_000
    monkeypatch.setenv(SWITCH, "1")
    script(commands, f"--stand-in={stand_in}", "--seed=1")
    assert made[-1] == 60_000
    assert numbers.tolist() == np.loadtxt(chain)[:, 0].tolist()
