"""The clock is replaced by a count of its readings, so that no test depends on the machine's speed."""

import itertools

import numpy as np
import pytest

import bugs2c
from bugs2c.cli import main
from bugs2c.run.execution import ExecutionOptions

OPTIONS = {"seed": 2, "chains": 2, "monitor": "sigma"}


@pytest.fixture(scope="module")
def model(rats_folder):
    return bugs2c.compile(rats_folder / "rats.bug", rats_folder / "data.txt")


@pytest.fixture
def seconds_left(monkeypatch):
    def arrange(*readings):
        clock = itertools.chain(readings, itertools.repeat(-1))
        monkeypatch.setattr(ExecutionOptions, "seconds_left", property(lambda _: next(clock)))

    return arrange


def test_a_run_ends_at_its_limit_with_an_honest_verdict_and_can_go_on(model, seconds_left, tmp_path):
    seconds_left(1000, 1000, 1000)
    fit = model.sample(ess=50_000, time_limit=1000, output=tmp_path, **OPTIONS)
    assert not fit.converged
    assert "reached its time limit" in " ".join(fit.notes)
    longer = len(fit.iterations) + 5
    np.testing.assert_array_equal(bugs2c.resume(tmp_path, longer).draws, model.sample(draws=longer, **OPTIONS).draws)


def test_a_burn_in_that_outlasts_the_limit_is_cut_to_one_that_repeats_the_draws(model, seconds_left):
    seconds_left(0.05)
    fit = model.sample(burnin=10**12, time_limit=1, **OPTIONS)
    assert "burn-in was cut" in " ".join(fit.notes)
    again = model.sample(burnin=fit.record.settings["burnin"], draws=len(fit.iterations), **OPTIONS)
    np.testing.assert_array_equal(fit.draws, again.draws)
    np.testing.assert_array_equal(fit.replay("sigma").draws, fit.draws)


def test_a_limit_that_is_not_reached_changes_nothing(model):
    np.testing.assert_array_equal(model.sample(time_limit=1e6, **OPTIONS).draws, model.sample(**OPTIONS).draws)
    with pytest.raises(bugs2c.BugsError, match="positive number of seconds"):
        model.sample(time_limit=0)


def test_the_command_ends_as_unconverged(rats_folder, seconds_left):
    seconds_left(1000)
    assert main(["run", str(rats_folder / "rats.bug"), "-d", str(rats_folder / "data.txt"), "--time-limit", "9"]) == 3
