"""Many fits, executors and pickles: wherever a chain runs, its draws are the same."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import bugs2c
from bugs2c import BugsError

CODE = "model { for (i in 1:N) { y[i] ~ dpois(rate) }\n rate ~ dgamma(1, 1) }"
DATASETS = [{"N": 3, "y": [k, k + 1, k + 2]} for k in range(12)]
OPTIONS = {"seed": 5, "draws": 400, "burnin": 50}


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CODE)


def assert_same(fits, others):
    for fit, other in zip(fits, others, strict=True):
        np.testing.assert_array_equal(fit.draws, other.draws)
        assert fit.iterations == other.iterations


def test_each_data_set_gets_its_own_posterior_and_a_seed_that_repeats_it(model):
    fits = model.sample_many(iter(DATASETS), **OPTIONS)
    for fit, data in zip(fits, DATASETS, strict=True):
        row = fit.summary()["rate"]
        assert abs(row["mean"] - (1 + sum(data["y"])) / 4) < 4 * row["mc_error"]
    assert len({fit.seed for fit in fits}) == len(fits)
    assert_same([model.sample(DATASETS[7], **OPTIONS | {"seed": fits[7].seed})], [fits[7]])
    assert_same(model.sample_many(DATASETS, threads=1, **OPTIONS), fits)


def test_a_fit_that_fails_is_its_error_and_spoils_no_other(model, capsys):
    outcomes = model.sample_many([DATASETS[0], {"N": 1, "y": [-1]}, 7, DATASETS[3]], **OPTIONS)
    assert [isinstance(outcome, Exception) for outcome in outcomes] == [False, True, True, False]
    assert isinstance(outcomes[1], BugsError)
    assert "2 of 4 fits ([1], [2]) are errors" in capsys.readouterr().err
    assert_same(outcomes[::3], model.sample_many(DATASETS[:4], **OPTIONS)[::3])
    with pytest.raises(BugsError, match="list of data sets"):
        model.sample_many(DATASETS[0])
    with pytest.raises(BugsError, match="no option output"):
        model.sample_many(DATASETS, output="folder")


def test_ctrl_c_keeps_the_fits_that_were_finished(model, interrupted):
    job = partial(model.sample_many, DATASETS * 20_000, **OPTIONS)
    outcomes = interrupted(job, lambda outcomes: isinstance(outcomes[0], bugs2c.Fit))
    assert "interrupted" in str(outcomes[-1])


def test_models_and_fits_pickle_with_all_that_they_can_do(model, beetles_build):
    fit = model.sample(DATASETS[0], **OPTIONS)
    copy = pickle.loads(pickle.dumps(fit))
    assert_same([pickle.loads(pickle.dumps(model)).sample(DATASETS[0], **OPTIONS), copy.replay("rate")], [fit] * 2)
    assert_same([copy.extend(500), fit.extend(500)], [model.sample(DATASETS[0], **OPTIONS | {"draws": 500})] * 2)
    loaded = bugs2c.load(beetles_build.library)
    assert_same([pickle.loads(pickle.dumps(loaded)).sample(**OPTIONS)], [loaded.sample(**OPTIONS)])


def test_changing_an_array_after_a_run_never_changes_the_fit(model):
    small, large = np.ones(3), np.ones(200_000)
    fits = model.sample_many([{"N": 3, "y": small}, {"N": 3, "y": large}], **OPTIONS)
    assert np.shares_memory(model.prepare({"N": 3, "y": large}, []).data["y"].values, large)
    small[0] = large[0] = 50
    assert_same([fits[0].replay("rate")], fits[:1])
    with pytest.raises(BugsError, match="y has been changed"):
        fits[1].replay("rate")


def test_a_run_that_chooses_its_length_is_the_same_on_an_executor(beetles_file):
    model = bugs2c.compile(beetles_file)
    with ThreadPoolExecutor(2) as executor:
        assert_same([model.sample(seed=1, ess=3000, executor=executor)], [model.sample(seed=1, ess=3000)])


def test_a_process_with_no_such_model_in_its_cache_builds_its_own(model, tmp_path, monkeypatch):
    cache = os.environ["BUGS2C_CACHE"]
    for kind in set(os.listdir(cache)) - {"models", "libraries", "scratch"}:  # The runtime is slow to compile.
        (tmp_path / kind).symlink_to(os.path.join(cache, kind))
    expected = model.sample_many(DATASETS, **OPTIONS)
    monkeypatch.setenv("BUGS2C_CACHE", str(tmp_path))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        outcomes = model.sample_many([*DATASETS, {"N": threading.Lock()}], executor, **OPTIONS)
        with pytest.raises(BugsError, match="rate"):
            model.sample(DATASETS[0], {"rate": -1}, executor=executor)
    assert_same(outcomes[:-1], expected)
    assert isinstance(outcomes[-1], TypeError)
    assert len(os.listdir(tmp_path / "libraries")) == 1


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_draws(model, tmp_path):
    from distributed import Client, LocalCluster, WorkerPlugin

    class FirstBusyWorkerDies(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing":
                with suppress(FileExistsError):
                    (tmp_path / "died").mkdir()
                    os.kill(os.getpid(), signal.SIGKILL)

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        client.register_plugin(FirstBusyWorkerDies())
        fits = model.sample_many(DATASETS, client, **OPTIONS)
        fit = model.sample(DATASETS[0], executor=client, **OPTIONS)
    assert (tmp_path / "died").exists()
    assert_same([*fits, fit], [*model.sample_many(DATASETS, **OPTIONS), model.sample(DATASETS[0], **OPTIONS)])
