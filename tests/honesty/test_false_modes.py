"""Models with a mode of enormous density and no mass. No chain may end in it, whatever it starts from."""

import os
import runpy

import numpy as np
import pytest

import bugs2c

SEEDS = range(1, 1 + int(os.environ.get("BUGS2C_SEEDS", 1)))

# A node that the false mode puts far away, and a range about the value from which the data were simulated.
TELLTALES = {"collapse": ("tau.o", 100, 1000), "stock": ("tau.o", 10, 60), "broods": ("noise", 0.6, 1.2)}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("has_inits", [False, True])
@pytest.mark.parametrize(("name", "factor"), [*((name, 1) for name in TELLTALES), ("broods", 10), ("broods", 30)])
def test_no_chain_ends_in_the_false_mode(name, factor, has_inits, seed, root, monkeypatch):
    suite, (node, low, high) = root / "benchmarks" / "race" / "hard", TELLTALES[name]
    monkeypatch.syspath_prepend(suite.parent)
    simulate, size = runpy.run_path(str(suite / "problems.py"))["PROBLEMS"][name]
    problem = simulate(np.random.default_rng(1), factor * size)
    model = bugs2c.compile(suite / "models" / f"{name}.bug", problem.data)
    inits = problem.inits if has_inits else None
    fit = model.sample(problem.data, inits=inits, monitor=[node], draws=300, seed=seed, threads=1)
    medians = np.median(fit[node], axis=1)
    assert ((low < medians) & (medians < high)).all(), medians
