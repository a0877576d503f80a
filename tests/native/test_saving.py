import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bugs2c
from bugs2c.native.handles import Chain, Monitor
from tests.facts import ran

NOISE = np.random.default_rng(1).normal(size=60)
GROUPS = """model {
    for (j in 1:30) { y[j] ~ dpois(exp(mu + b[j]));  b[j] ~ dnorm(0, 1 / (s * s)) }
    mu ~ dnorm(0, 0.1);  s ~ dunif(0, 5);  next ~ dnorm(mu, 1)
}"""
COUNTS = {"y": np.round(np.exp(0.5 + 0.3 * NOISE[:30]))}
REGRESSION = """model {
    for (i in 1:60) { y[i] ~ dbern(ilogit(mu + s * x[i])) }
    mu ~ dnorm(0, 0.1);  s ~ dnorm(0, 0.1);  next ~ dnorm(mu, 1)
}"""
OCCUPANCY = """model {
    for (i in 1:60) { z[i] ~ dbern(ilogit(mu));  y[i] ~ dbin(s * z[i], 3) }
    mu ~ dnorm(0, 1);  s ~ dunif(0, 1);  next <- sum(z[])
}"""
# The model, its data, the choice of updates, and a fact of the chain.
KINDS = {
    "sweeping": (GROUPS, COUNTS, "gibbs", "sweep"),
    "gradient": (GROUPS, COUNTS, "mu=gradient", "hmc non-centred"),
    "companion": (GROUPS, COUNTS, "mu=gradient;s=slice", "hmc"),
    "independence": (REGRESSION, {"x": NOISE + 3, "y": NOISE + NOISE[::-1] > 0}, None, "independence"),
    "marginalised": (OCCUPANCY, {"y": (NOISE > 0.6) * 1 + (NOISE > 1.3)}, "mu=gradient", "hmc marginalised"),
}


def bound(kind):
    code, data, updates, _ = KINDS[kind]
    return bugs2c.compile(code=code).prepare(data, {"mu": 0.3}, updates=updates)


def draws(chain, model, count=200):
    rows = np.empty((count, 3))
    chain.draw(Monitor(model, ["mu", "s", "next"]), rows, 1)
    return rows


def moved_chain(run):
    chain = Chain(run.model, run.inits[0], 5, 1)
    chain.adapt(None)
    draws(chain, run.model, 37)
    return chain


def test_a_chain_restored_in_another_process_gives_the_unbroken_draws(root, tmp_path):
    expected = {}
    for kind, (*_, fact) in KINDS.items():
        run = bound(kind)
        chain = moved_chain(run)
        (tmp_path / kind).write_bytes(chain.save())
        expected[kind] = draws(chain, run.model)
        assert fact in ran(chain.diagnostics().moves)
    subprocess.run([sys.executable, "-m", "tests.native.test_saving", tmp_path], check=True, cwd=root)
    for kind in KINDS:
        np.testing.assert_array_equal(np.load(tmp_path / f"{kind}.npy"), expected[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_a_chain_saved_before_burn_in_and_saved_again_goes_on_alike(kind):
    run = bound(kind)
    chain = Chain(run.model, run.inits[0], 5, 1)
    copy = Chain.restore(run.model, Chain.restore(run.model, chain.save()).save())
    chain.adapt(None)
    copy.adapt(None)
    copy = Chain.restore(run.model, copy.save())
    np.testing.assert_array_equal(draws(copy, run.model), draws(chain, run.model))
    assert (copy.iterations(), copy.diagnostics().report) == (chain.iterations(), chain.diagnostics().report)


def test_bytes_that_are_damaged_or_for_something_else_are_refused():
    run = bound("sweeping")
    saved = moved_chain(run).save()
    flipped = saved[:999] + bytes([saved[999] ^ 1]) + saved[1000:]
    for damaged in (b"", saved[:20], saved[:-8], saved + bytes(8), flipped):
        with pytest.raises(bugs2c.BugsError, match="cut short or damaged"):
            Chain.restore(run.model, damaged)
    with pytest.raises(bugs2c.BugsError, match="not a saved chain"):
        Chain.restore(run.model, bytes(len(saved)))
    others = [
        bound("gradient"),
        bugs2c.compile(code=GROUPS).prepare({"y": COUNTS["y"][::-1]}, [], updates="gibbs"),
        bugs2c.compile(code=GROUPS.replace("0.1", "0.2")).prepare(COUNTS, [], updates="gibbs"),
    ]
    for other in others:
        with pytest.raises(bugs2c.BugsError, match="another model, other data"):
            Chain.restore(other.model, saved)


if __name__ == "__main__":
    for path in list(Path(sys.argv[1]).iterdir()):
        model = bound(path.name).model
        np.save(f"{path}.npy", draws(Chain.restore(model, path.read_bytes()), model))
