"""Streamed runs, checkpoints and extension: however a run is broken, its draws are those of the unbroken one."""

import errno
import json
import pickle
import shutil
import subprocess
import time
from contextlib import suppress

import numpy as np
import pytest

import bugs2c
from bugs2c import BugsError
from bugs2c.cli import main
from bugs2c.draws import blocks, memory
from bugs2c.native.handles import Chain
from bugs2c.run import burn_in, length
from bugs2c.storage import disk, folder, pauses
from bugs2c.writing import SCRATCH_PREFIX

OPTIONS = {"seed": 3, "burnin": 100, "chains": 3}


@pytest.fixture(scope="module")
def model(rats_folder):
    return bugs2c.compile(rats_folder / "rats.bug", rats_folder / "data.txt")


def assert_same(fit, other):
    np.testing.assert_array_equal(fit.draws, other.draws)
    assert (fit.names, fit.iterations) == (other.names, other.iterations)


@pytest.fixture
def fail_at_write(monkeypatch):
    """Stream in small rounds, each with a checkpoint, and fail after one of the writes."""
    monkeypatch.setattr("bugs2c.run.sampling._BUFFER_VALUES", 60_000)
    monkeypatch.setattr(disk, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(pauses, "PAUSE_FACTOR", 0)

    def arrange(number, error):
        write, calls = disk.DiskStore._write, iter(range(1, 10**9))

        def failing(store, rows):
            write(store, rows)
            if next(calls) == number:
                with folder.writing_to(store.folder):
                    raise error

        monkeypatch.setattr(disk.DiskStore, "_write", failing)

    return arrange


def test_a_streamed_run_is_read_lazily_and_gives_the_same_results(model, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "SLAB_VALUES", 30_000)
    expected, fit = model.sample(draws=1200, **OPTIONS), model.sample(draws=1200, output=tmp_path / "a", **OPTIONS)
    assert blocks.file_behind(fit.draws) is not None
    assert_same(bugs2c.read_run(tmp_path / "a"), expected)
    np.testing.assert_array_equal(fit.verdict.ess, expected.verdict.ess)
    fit.save(tmp_path / "a")
    expected.save(tmp_path / "b")
    for name in ("CODAchain2.txt", "summary.csv"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_the_files_are_as_documented(model, tmp_path):
    fit = model.sample(draws=20, thin=3, output=tmp_path, **OPTIONS)
    run = json.loads((tmp_path / "bugs2c-run" / "run.json").read_text())
    progress = json.loads(str(np.load(tmp_path / "bugs2c-run" / "checkpoint.npz")["progress"]))
    draws = np.fromfile(tmp_path / "bugs2c-run" / f"draws-{progress['thin']}.f64", "<f8")
    shape = progress["kept"], run["settings"]["chains"], len(run["nodes"])
    np.testing.assert_array_equal(draws.reshape(shape).swapaxes(0, 1), fit.draws)


@pytest.mark.parametrize("write", [1, 9, 14])
def test_a_run_that_chooses_its_length_and_thins_itself_survives_a_full_disk(
    model, tmp_path, monkeypatch, fail_at_write, write
):
    monkeypatch.setattr(length, "KEPT_DRAWS", 0)
    monkeypatch.setattr(length, "judged_draws", lambda *_: 500)
    monkeypatch.setattr(length, "draw_cap", lambda *_: 3000)
    options = OPTIONS | {"ess": 2000, "moments": "mu"}
    expected = model.sample(**options)
    assert expected.iterations.step > 1
    fail_at_write(write, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(BugsError, match=r"(?s)No space left.*bugs2c resume"):
        model.sample(output=tmp_path, **options)
    fit = bugs2c.resume(tmp_path)
    assert_same(fit, expected)
    np.testing.assert_array_equal(fit.moments.columns["sd"], expected.moments.columns["sd"])
    assert len(list(tmp_path.glob("*/draws-*"))) == 1


def test_ctrl_c_keeps_a_streamed_runs_draws(model, tmp_path, fail_at_write):
    fail_at_write(2, KeyboardInterrupt())
    part, whole = model.sample(draws=900, output=tmp_path, **OPTIONS), model.sample(draws=900, **OPTIONS)
    assert part.record.was_interrupted
    assert_same(part, whole.select(end=part.iterations[-1]))
    assert_same(bugs2c.resume(tmp_path), whole)


def test_ctrl_c_keeps_every_chains_draws_in_memory(model, interrupted):
    options = OPTIONS | {"monitor": "sigma", "thin": 100, "threads": 1}
    part = interrupted(lambda: model.sample(draws=10**6, **options))
    assert "interrupted" in " ".join(part.notes)
    longer = len(part.iterations) + 5
    assert_same(part.extend(longer), model.sample(draws=longer, **options))


def has_checkpoint(folder):
    with suppress(BugsError):
        return len(bugs2c.read_run(folder).iterations) > 0
    return False


def test_a_killed_run_is_resumed_from_the_command_line(model, program, rats_folder, tmp_path):
    words = [rats_folder / "rats.bug", "-d", rats_folder / "data.txt", "-m", "sigma", "--seed", 1, "--chains", 2]
    with subprocess.Popen(map(str, [program, "run", *words, "--draws", 10**7, "--thin", 50, "-o", tmp_path])) as run:
        try:
            while not has_checkpoint(tmp_path):
                assert run.poll() is None
                time.sleep(0.05)
            with pytest.raises(BugsError, match="another run"):
                bugs2c.resume(tmp_path)
        finally:
            run.kill()
    draws = len(bugs2c.read_run(tmp_path).iterations) + 10
    assert main(["resume", str(tmp_path), "--draws", str(draws), "--no-report"]) == 0
    expected = model.sample(monitor="sigma", seed=1, chains=2, draws=draws, thin=50)
    assert_same(bugs2c.read_run(tmp_path), expected)
    np.testing.assert_allclose(bugs2c.read_coda(tmp_path).draws, expected.draws, rtol=1e-9)


@pytest.mark.parametrize("is_streamed", [False, True])
def test_an_extended_run_is_the_longer_run(model, tmp_path, is_streamed):
    short = model.sample(draws=50, output=tmp_path if is_streamed else None, **OPTIONS)
    assert_same(short.extend(80).extend(120), model.sample(draws=120, **OPTIONS))
    assert_same(short, model.sample(draws=50, **OPTIONS))
    with pytest.raises(BugsError, match="already has"):
        short.extend(10)
    with pytest.raises(BugsError, match="whole run"):
        short.select("sigma").extend(200)


def test_a_pickled_fit_with_predictions_is_extended_exactly_even_if_it_thinned_itself(model, rats_folder, monkeypatch):
    monkeypatch.setattr(length, "KEPT_DRAWS", 0)
    monkeypatch.setattr(length, "judged_draws", lambda *_: 500)
    monkeypatch.setattr(length, "draw_cap", lambda *_: 3001)
    fit = model.sample(monitor=["sigma", "replicate(Y)[1,1]"], ess=2000, **OPTIONS)
    assert fit.iterations.step > 1
    longer = len(fit.iterations) + 10
    assert_same(pickle.loads(pickle.dumps(fit)).extend(longer), fit.extend(longer))


def test_a_run_that_outgrows_the_memory_keeps_its_draws(model, monkeypatch):
    monkeypatch.setattr(memory, "_SURE_TO_FIT", 0)
    monkeypatch.setattr(memory, "usable_memory", lambda: 8 * 3 * 1400)
    fit = model.sample(monitor="sigma", ess=3000, **OPTIONS)
    assert "would not fit in memory" in " ".join(fit.notes)
    assert_same(fit, model.sample(monitor="sigma", draws=1300, **OPTIONS))


def test_ctrl_c_during_the_verdict_keeps_the_draws(model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    expected = model.sample(draws=50, **OPTIONS)
    monkeypatch.setattr("bugs2c.run.sampling.Verdict", interrupt)
    assert_same(model.sample(draws=50, **OPTIONS), expected)


def test_a_run_is_read_back_with_its_own_target(model, tmp_path):
    fit = model.sample(monitor="sigma", draws=1000, ess=10**5, output=tmp_path, **OPTIONS)
    assert str(bugs2c.read_run(tmp_path).verdict) == str(fit.verdict)


def test_a_run_is_streamed_after_its_library_has_left_the_cache(beetles_build, tmp_path, monkeypatch):
    monkeypatch.setenv("BUGS2C_CACHE", str(tmp_path / "cache"))
    model = bugs2c.load(beetles_build.library)
    shutil.rmtree(tmp_path / "cache")
    assert len(model.sample(draws=10, output=tmp_path, **OPTIONS).extend(20).iterations) == 20


def test_a_resumed_run_counts_all_its_work_so_that_its_report_does_not_repeat_a_long_one(model, tmp_path):
    whole = model.sample(draws=500, output=tmp_path, **OPTIONS)
    assert bugs2c.resume(tmp_path).record.work == whole.record.work > 500 * 150


def test_only_its_own_scratch_folders_are_cleared_from_a_runs_folder(model, tmp_path):
    for name in (".bugs2c-cache", f"{SCRATCH_PREFIX}new"):
        (tmp_path / name).mkdir()
    model.sample(draws=10, output=tmp_path, **OPTIONS)
    assert {path.name for path in tmp_path.iterdir()} == {".bugs2c-cache", "bugs2c-run"}


@pytest.mark.parametrize("changed", ["rats.bug", "data.txt"])
def test_a_changed_file_is_noticed_and_a_missing_one_is_not_needed(rats_folder, tmp_path, monkeypatch, changed):
    monkeypatch.chdir(tmp_path)  # With one name for the model, it is compiled once.
    shutil.copytree(rats_folder, tmp_path, dirs_exist_ok=True)
    bugs2c.compile("rats.bug").sample(tmp_path / "data.txt", draws=10, output=tmp_path / "out")
    (tmp_path / changed).write_text((tmp_path / changed).read_text().replace("0", "1"))
    with pytest.raises(BugsError, match=f"{changed} has changed"):
        bugs2c.resume(tmp_path / "out", 20)
    (tmp_path / changed).unlink()
    assert len(bugs2c.resume(tmp_path / "out", 20).iterations) == 20


def test_a_run_is_replaced_only_when_asked_and_by_one_that_starts(model, tmp_path):
    first = model.sample(draws=10, output=tmp_path, **OPTIONS)
    with pytest.raises(BugsError, match="already exists"):
        model.sample(draws=10, output=tmp_path)
    with pytest.raises(BugsError, match=r"tau\.c"):
        model.sample(inits={"tau.c": -1}, output=tmp_path, overwrite=True)
    assert_same(bugs2c.read_run(tmp_path), first)
    model.sample(draws=5, seed=9, output=tmp_path, overwrite=True)
    assert_same(first, model.sample(draws=10, **OPTIONS))
    with pytest.raises(BugsError, match="another run"):
        first.extend(20)


@pytest.mark.parametrize("name", ["run.json", "checkpoint.npz", "inputs.npz", "draws-1.f64"])
def test_a_damaged_folder_is_refused(model, tmp_path, name):
    model.sample(draws=10, output=tmp_path, **OPTIONS)
    path = tmp_path / "bugs2c-run" / name
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(BugsError, match=f"{name} is damaged"):
        bugs2c.resume(tmp_path)


@pytest.mark.parametrize("key", ["settings", "nodes", "shapes", "model", "files", "inputs"])
@pytest.mark.parametrize("value", [7, [[]], {"a": None}])
def test_a_manifest_with_a_wrong_field_is_refused(model, tmp_path, key, value):
    model.sample(monitor="sigma", draws=10, output=tmp_path, **OPTIONS)
    path = tmp_path / "bugs2c-run" / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with pytest.raises(BugsError, match="is damaged"):
        bugs2c.resume(tmp_path)


def test_chains_whose_moments_disagree_are_named():
    model = bugs2c.compile(code="model { a ~ dnorm(0, 1)\n b ~ dnorm(0, 1)\n y ~ dnorm(a + b, 1.0E8) }")
    fit = model.sample(
        {"y": 0}, [{"a": 1, "b": -1}, {"a": -1, "b": 1}], "b", moments="a", updates="gibbs", draws=99, seed=1
    )
    assert "moments disagree (R-hat above 1.1) in a" in fit.notes[-1]


def test_running_moments_are_those_of_the_draws(model):
    fit = model.sample(moments="alpha", draws=300, **OPTIONS)
    assert "alpha" not in fit
    draws = fit.replay("alpha")["alpha"]
    np.testing.assert_allclose(fit.moments.columns["mean"], draws.mean(axis=(0, 1)), rtol=1e-12)
    np.testing.assert_allclose(fit.moments.columns["sd"], draws.std(axis=(0, 1)), rtol=1e-10)
    rhat = np.sqrt(299 / 300 + draws.mean(axis=1).var(axis=0, ddof=1) / draws.var(axis=1, ddof=1).mean(axis=0))
    np.testing.assert_allclose(fit.moments.columns["rhat"], rhat)


def test_a_run_that_cannot_fit_is_refused_before_it_starts(model, tmp_path):
    with pytest.raises(BugsError, match="GB of memory"):
        model.sample(draws=10**12, burnin=10**14)
    with pytest.raises(BugsError, match="GB of memory"):
        model.sample(ess=10**12, burnin=10**14)
    with pytest.raises(BugsError, match="GB free"):
        model.sample(draws=10**14, burnin=10**14, output=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("burnin", [None, 3000])
@pytest.mark.parametrize("failing", [1, 5, 12])
def test_a_run_that_dies_in_burn_in_goes_on_from_there(model, tmp_path, monkeypatch, burnin, failing):
    options = OPTIONS | {"burnin": burnin, "draws": 50, "threads": 1}
    expected, checkpoint, adapt_a_stage = model.sample(**options), disk.DiskStore.checkpoint, Chain.adapt_a_stage
    checkpoints, stages = iter(range(1, 10**9)), []

    def dying(store, *arguments, **named):
        checkpoint(store, *arguments, **named)
        if next(checkpoints) == failing:
            raise KeyboardInterrupt

    monkeypatch.setattr(burn_in, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(pauses, "PAUSE_FACTOR", 0)
    monkeypatch.setattr(Chain, "adapt_a_stage", lambda *arguments: stages.append(adapt_a_stage(*arguments)))
    model.sample(output=tmp_path / "whole", **options)
    whole = len(stages)
    monkeypatch.setattr(disk.DiskStore, "checkpoint", dying)
    with pytest.raises(KeyboardInterrupt):
        model.sample(output=tmp_path / "broken", **options)
    with pytest.raises(BugsError, match="no draws yet"):
        bugs2c.read_run(tmp_path / "broken")
    stages.clear()
    assert_same(bugs2c.resume(tmp_path / "broken"), expected)
    assert len(stages) <= whole - failing
