"""What the first release saved still opens and goes on, and damage to what is saved now is noticed."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import bugs2c
from bugs2c import BugsError
from bugs2c.cli import main
from bugs2c.data import Array
from bugs2c.native.handles import Chain
from bugs2c.native.library import UnusableLibrary
from bugs2c.run import session

OPTIONS = {"seed": 3, "burnin": 100, "chains": 2}
MEAN, SD = 4.5 / 1.51, 1.51**-0.5  # of mu in the specimens' model


@pytest.fixture
def specimens(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def restarts(monkeypatch):
    """Refuse the next saved chain, as another version's sampler does. Gives the values that new chains start from."""
    restore, restart, found = Chain.restore.__func__, session.Session.restart, []

    def refusing(cls, model, saved):
        return restore(cls, model, saved if found else saved[::-1])

    def noting(self, last_draws, iterations):
        found.extend(last_draws)
        restart(self, last_draws, iterations)

    monkeypatch.setattr(Chain, "restore", classmethod(refusing))
    monkeypatch.setattr(session.Session, "restart", noting)
    return found


@pytest.fixture(scope="module")
def model(rats_folder):
    return bugs2c.compile(rats_folder / "rats.bug", rats_folder / "data.txt")


def script(commands):
    Path("more.txt").write_text(commands.replace("|", "\n"))
    assert main(["script", "more.txt"]) == 0


def test_a_folder_of_format_1_opens_whole(specimens):
    fit = bugs2c.read_run("folder")
    assert (fit.names, fit.iterations, fit.seed) == (("mu",), range(7152, 7271, 2), 1)
    for table, file in ((fit.summary(), "summary.csv"), (fit.moments, "moments.csv")):
        written = np.loadtxt(Path("folder", file), delimiter=",", skiprows=1, usecols=1)
        np.testing.assert_allclose(table.columns["mean"], written, rtol=1e-5)


def test_criteria_of_format_1_open(specimens, capsys):
    assert main(["compare", "folder", str(shutil.copytree("folder", "other"))]) == 0
    assert "13.05" in capsys.readouterr().out


def test_resuming_a_finished_folder_of_format_1_loses_nothing(specimens, capsys):
    before = {path: path.read_bytes() for path in Path("folder").rglob("*") if path.is_file()}
    assert main(["resume", "folder"]) == 0
    assert "2.975" in capsys.readouterr().out
    assert {path: path.read_bytes() for path in before} == before


def test_a_folder_of_format_1_goes_on_with_new_chains_from_its_last_draws(specimens, restarts):
    old = np.array(bugs2c.read_run("folder").draws)
    fit = bugs2c.resume("folder", 2000)
    assert [float(values["mu"].values) for values in restarts] == old[:, -1, 0].tolist()
    assert "up to iteration 7,270 are kept" in " ".join(fit.notes)
    assert not fit.has_model  # The seed no longer gives these draws.
    later = fit.extend(4000)
    assert len(restarts) == 2
    np.testing.assert_array_equal(later.draws[:, :60], old)
    assert later.iterations == range(7152, 7152 + 8000, 2)
    assert later["mu"].mean() == pytest.approx(MEAN, abs=4 * later.summary()["mu"]["mc_error"])
    assert later["mu"].std() == pytest.approx(SD, rel=0.06)
    assert later.moments["theta[3]"]["mean"] == pytest.approx((6 + MEAN) / 2, abs=0.08)
    assert main(["resume", "folder", "--draws", "4001"]) == 0
    assert Path("folder/criteria.json").exists()


def test_a_scripts_saved_run_of_format_1_opens_whole_and_goes_on(specimens, restarts, capsys):
    script("modelInternalize('saved.bug')|samplesStats('mu')|dicStats()|modelUpdate(3000)|samplesCoda('mu', 'x')")
    out, err = capsys.readouterr()
    assert "\tmu\t3.121\t0.9552\t" in out
    assert "total\t11.493\t9.314\t13.672\t2.179" in out
    assert "up to iteration 50 are kept" in err
    fit = bugs2c.read_coda("xCODAindex.txt")
    assert fit.iterations == range(11, 3051)
    assert [float(values["mu"].values) for values in restarts] == pytest.approx(fit["mu"][:, 39], rel=1e-5)
    assert fit["mu"].mean() == pytest.approx(MEAN, abs=4 * fit.summary()["mu"]["mc_error"])


def test_a_classic_checkpoint_of_format_1_is_resumed(specimens, restarts):
    assert main(["script", "--resume", "job.cmd"]) == 0
    assert bugs2c.read_coda("bugs.ind").iterations == range(1, 51)


def test_a_scripts_saved_run_keeps_every_unknown_for_a_later_version(specimens, restarts):
    script("modelInternalize('saved.bug')|samplesClear('mu')|modelUpdate(5)|modelSaveState('s')|modelExternalize('2')")
    restarts.clear()
    script("modelInternalize('2')")
    for name, values in bugs2c.read_data("s2.txt").items():
        np.testing.assert_array_equal(restarts[1][name].values, values)


def test_a_folder_whose_library_is_for_another_machine_is_compiled_anew(beetles_build, tmp_path, monkeypatch):
    def refuse(_path):
        raise UnusableLibrary("error: no")

    first = np.array(bugs2c.load(beetles_build.library).sample(draws=10, output=tmp_path, **OPTIONS).draws)
    monkeypatch.setattr("bugs2c.run.streaming.open_library", refuse)
    fit = bugs2c.resume(tmp_path, 30)
    np.testing.assert_array_equal(fit.draws[:, :10], first)
    assert len(fit.iterations) == 30
    assert "compiled anew" in " ".join(fit.notes)


@pytest.mark.parametrize("name", ["run.json", "checkpoint.npz", "inputs.npz", "draws-1.f64", "library.so"])
def test_a_zeroed_block_is_refused_with_its_file(model, tmp_path, name):
    model.sample(draws=10, output=tmp_path, **OPTIONS)
    path = tmp_path / "bugs2c-run" / name
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 64] = bytes(64)
    path.write_bytes(content)
    with pytest.raises(BugsError, match=f"{name} is damaged"):
        bugs2c.resume(tmp_path, 20)
    if name.startswith("draws"):
        with pytest.raises(BugsError, match=f"{name} is damaged"):
            bugs2c.read_run(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"seed": 3', '"seed": 4', "is damaged"), ('"format": 2', '"format": 3', "has format 3, .* format 2")],
)
def test_a_changed_figure_in_the_manifest_is_refused(model, tmp_path, old, new, message):
    model.sample(draws=10, output=tmp_path, **OPTIONS)
    path = tmp_path / "bugs2c-run" / "run.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BugsError, match=message):
        bugs2c.read_run(tmp_path)


def test_a_folder_keeps_the_labels_of_its_data(tmp_path):
    from bugs2c.errors import Source
    from bugs2c.storage import folder

    data = {"town": Array(np.array([2.0, 1.0]), "", ("Bergen", "Oslo"))}
    folder.begin(tmp_path, folder.Beginning(Source("m", ""), data, [{}], {}), None, [], overwrite=False)
    assert folder.read_beginning(tmp_path, folder.read_manifest(tmp_path)).data["town"].levels == ("Bergen", "Oslo")


@pytest.mark.parametrize("is_streamed", [False, True])
def test_extend_takes_the_options_of_sample(model, tmp_path, is_streamed):
    fit = model.sample(draws=10, output=tmp_path if is_streamed else None, **OPTIONS)
    assert len(fit.extend(20, progress=False, threads=1).iterations) == 20
