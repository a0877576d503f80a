"""Each divergence is tied to its draw."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import bugs2c
from bugs2c.data import Array
from bugs2c.native.handles import BoundModel, Chain, Monitor

pytestmark = pytest.mark.filterwarnings("ignore")

# Beyond 1 the density falls so steeply that no step is short enough.
CLIFF = "model { x ~ dnorm(0, 1); y ~ dnorm(exp(300 * (x - 1)), 1) }"


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CLIFF)


def sample(model, draws, **options):
    return model.sample({"y": 0}, updates="x=gradient", chains=2, draws=draws, seed=1, **options)


def diverging(fit):
    return fit.to_arviz().sample_stats["diverging"].values


def test_arviz_and_the_report_mark_the_draws(model, tmp_path):
    fit = sample(model, 2000)
    marks, counts = diverging(fit), [sum(move.divergences for move in chain.moves) for chain in fit.record.chains]
    assert marks.dtype == bool
    assert marks.sum(axis=1).tolist() == counts
    assert marks.sum() > 20
    np.testing.assert_array_equal(diverging(fit.select(start=fit.iterations[100], chains=2)), marks[1:, 100:])
    np.testing.assert_array_equal(diverging(sample(model, 500, thin=4)), marks.reshape(2, 500, 4).any(axis=2))
    np.testing.assert_array_equal(diverging(pickle.loads(pickle.dumps(sample(model, 900))).extend(2000)), marks)
    fit.report(tmp_path / "report.html", criteria=False)
    assert "a tick below for each divergence" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(fit.plot("log-density").axes[0].lines[-1].get_xdata()) == counts[1]


def test_each_is_listed_as_it_is_counted_until_the_list_is_full(model):
    bound = BoundModel(model.library, {"y": Array(np.zeros(()))}, "x=gradient", 1)
    chain, monitor, row = Chain(bound, {}, 1, 0), Monitor(bound, ["x"]), np.empty((1, 1))
    chain.adapt(None)

    def count_after(iterations):
        chain.draw(monitor, row, iterations)
        return sum(move.divergences for move in chain.diagnostics().moves)

    counts = [0, *(count_after(1) for _ in range(500))]
    assert counts[-1]
    assert chain.diagnostics().divergent == tuple(np.flatnonzero(np.diff(counts)) + 1)
    while count_after(1000) <= 4096:
        assert not chain.diagnostics().has_more_divergent
    found = Chain.restore(bound, chain.save()).diagnostics()
    assert (found.has_more_divergent, len(found.divergent)) == (True, 4096)
    assert found.divergent == chain.diagnostics().divergent


def test_draws_past_the_end_of_the_list_are_never_marked_as_sound(model):
    fit = sample(model, 20)
    chains = tuple(replace(chain, divergent=(1, 3), has_more_divergent=True) for chain in fit.record.chains)
    fit.record = replace(fit.record, chains=chains)
    assert diverging(fit.select(end=fit.iterations[2])).tolist() == [[True, False, True]] * 2
    assert "diverging" not in fit.select(end=fit.iterations[3]).to_arviz().sample_stats
