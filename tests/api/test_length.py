"""The choice of a run's length, on chains whose effective size is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from bugs2c.data import Array
from bugs2c.notes import Notes
from bugs2c.run import length
from bugs2c.run.monitors import default_monitor
from bugs2c.run.notes import chain_notes
from bugs2c.storage.memory import MemoryStore, Progress


def run(series, ess, cap, thin=1):
    """Play back a (chain, iteration, node) array as a run."""
    chains, _, nodes = series.shape
    store = MemoryStore(Progress(None, thin), np.empty((chains, 0, nodes)), None)

    def advance(count):
        now = store.progress
        store.reserve(now.kept + count)
        store.append(series[:, now.iterations + now.thin - 1 :: now.thin][:, :count], None)

    names = [f"x[{node + 1}]" for node in range(nodes)]
    verdict = length.draw_until_converged(store, advance, names, ess, 1000 * thin, cap * thin)
    return SimpleNamespace(**store.progress._asdict() | {"draws": store.draws, "verdict": verdict})


def correlated(rho, iterations, seed):
    return lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=(4, iterations, 1)), axis=1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rho", [0.5, 0.99])
def test_a_run_stops_soon_after_its_true_effective_size_is_enough(rho, seed):
    drawn = run(correlated(rho, 600_000, seed), ess=2000, cap=600_000)
    assert drawn.verdict.converged
    assert 0.95 * 2000 < 4 * drawn.iterations * (1 - rho) / (1 + rho) < 4 * 2000


def test_one_slow_node_among_many_holds_the_run_up():
    series = np.random.default_rng(1).normal(size=(4, 20_000, 80))
    series[:, :, 70:71] = correlated(0.9, 20_000, seed=2)
    drawn = run(series, ess=1000, cap=20_000)
    assert 4 * drawn.iterations / 19 > 950
    assert len(drawn.verdict.ess) == 80


@pytest.mark.parametrize("thin", [1, 3])
def test_a_run_that_cannot_converge_thins_evenly_and_stops_at_the_cap(monkeypatch, thin):
    monkeypatch.setattr(length, "KEPT_DRAWS", 2500)
    monkeypatch.setattr(length, "_HARDLY_MOVED", 0)
    counter = np.broadcast_to(np.arange(1.0, 400_000)[None, :, None], (4, 399_999, 1))
    drawn = run(counter, ess=400, cap=100_001, thin=thin)
    assert not drawn.verdict.converged
    assert 0 <= drawn.iterations - 100_001 * thin < drawn.thin
    assert 1250 <= drawn.draws.shape[1] <= 2502
    assert drawn.draws[0, -1, 0] == drawn.iterations
    assert set(np.diff(drawn.draws[0, :, 0])) == {drawn.thin}


def test_a_run_gives_up_early_only_if_the_cap_could_not_be_enough():
    assert run(correlated(1, 500_000, seed=1), ess=400, cap=500_000).iterations < 100_000
    assert run(correlated(0.999, 1_000_000, seed=1), ess=400, cap=1_000_000).verdict.converged


def variable(name, *shape, observed=0, unknown=0, logical=0, is_top_level=False):
    return SimpleNamespace(**locals())


def test_the_first_length_and_the_cap_fall_with_the_work_of_an_iteration():
    assert [length.draw_cap(work, 400, 4) for work in (0, 4e5, 1e9)] == [4_000_000, 100_000, 20_000]
    assert [length.first_draws(work, 400, 4) for work in (0, 4e6, 1e9)] == [1000, 500, 250]


def test_the_default_monitor_takes_other_unknowns_while_they_fit():
    variables = [
        variable("big", 5000, unknown=5000),
        variable("tau", unknown=1, is_top_level=True),
        variable("sigma", logical=1),
        variable("mu", 30, logical=30),
        variable("y", 30, observed=30),
        variable("b", 30, unknown=30),
    ]
    assert default_monitor(variables, {}, 4, None) == (["tau", "sigma", "b"], [], ["big"])
    assert default_monitor(variables, {}, 4, 100) == (["big", "tau", "sigma", "b"], [], [])


def test_a_huge_top_level_variable_keeps_its_moments_by_default():
    variables = [variable(name, size, unknown=size, is_top_level=True) for name, size in [("a", 10**5), ("b", 10**6)]]
    assert default_monitor(variables, {}, 4, None) == (["a"], ["b"], [])
    assert default_monitor(variables, {}, 4, 50) == (["a", "b"], [], [])
    assert default_monitor(variables[:1], {}, 4, 10**9) == (["a"], [], [])


@pytest.mark.parametrize("is_top_level", [False, True])
def test_only_the_gaps_of_a_large_observed_variable_are_monitored_by_default(is_top_level):
    x = np.ones((50_000, 2))
    x[[3, 70], [1, 0]] = np.nan
    variables = [variable("x", *x.shape, observed=x.size - 2, unknown=2, is_top_level=is_top_level)]
    assert default_monitor(variables, {"x": Array(x)}, 4, None) == (["unobserved(x)"], [], [])


def test_notes_are_said_once_and_name_their_chains(capsys):
    notes = Notes()
    for _ in range(2):
        notes.say(chain_notes([SimpleNamespace(notes=("all",)), SimpleNamespace(notes=("all", "one"))]))
    assert capsys.readouterr().err == "note: all\nnote: chain 2: one\n"
