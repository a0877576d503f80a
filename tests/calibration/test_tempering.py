"""Tempered trajectories against an exact answer. Calibration would judge the search for the modes along with them."""

import numpy as np
import pytest
from scipy import special, stats

import bugs2c
from tests.facts import ran
from tests.scratch import scratch_library

CODE = "model { w[1:3] ~ ddirch(c(2, 4, 2))  y ~ dnorm(pow(w[1] - w[2], 2), 10000)  z ~ dnorm(w[3], 2500) }"
DATA = {"y": 0.07, "z": 0.2}
BATCHES = 10


def exact_share():
    first, third = np.meshgrid(np.linspace(0.1, 0.69, 1200), np.linspace(0.1, 0.3, 400))
    second = 1 - first - third
    log_mass = np.log(first * second**3 * third) + stats.norm.logpdf(DATA["z"], third, 0.02)
    return special.softmax(log_mass + stats.norm.logpdf(DATA["y"], (first - second) ** 2, 0.01))[first > second].sum()


def standard_errors_from_exact(model):
    """Of the share of the lesser mode, in the chains that temper."""
    fit = model.sample(DATA, monitor="w", chains=12, draws=60_000, seed=1, threads=1)
    tempers = ["tempering" in ran(chain.moves) for chain in fit.record.chains]
    assert sum(tempers) >= 3
    w = np.asarray(fit["w"])[tempers]
    shares = (w[..., 0] > w[..., 1]).reshape(len(w) * BATCHES, -1).mean(axis=1)
    error = shares.std(ddof=1) / np.sqrt(len(shares))
    assert error < 0.03
    return abs(shares.mean() - exact_share()) / error


def test_the_modes_of_a_probability_vector_get_their_shares():
    assert standard_errors_from_exact(bugs2c.compile(code=CODE)) < 4.5


def test_trajectories_that_ignore_their_energy_are_caught(long_simulations, scratch_runtime):
    file, right = scratch_runtime / "moves/tempering.c", " + first - kinetic))"
    assert file.read_text().count(right) == 1, "the runtime has changed, so plant this error anew"
    if not long_simulations:
        pytest.skip("set BUGS2C_SIMULATIONS=1000")
    file.write_text(file.read_text().replace(right, " + 20 + 0 * kinetic))"))
    assert standard_errors_from_exact(bugs2c.load(scratch_library(CODE))) > 6
