import re
from pathlib import Path

import pytest
from pytest import approx

import bugs2c
from bugs2c.scripts.run import Run

JOB = """compile("classic.bug") | checkpoint(40) | update(30) | monitor(a) | monitor(m[1,2:3], 10) | update(70)
    | stats(a) | update(1930) | stats(m[1,3]) | diag(a) | out(a) | save("state") | q()"""
WRITTEN = ["bugs.out", "bugs.ind", "bugs1.out", "bugs1.ind", "bugs.log", "bugs.res", "a.out", "a.ind", "state"]


def test_a_command_file_writes_its_files(script):
    assert "early mean" in script(JOB).out
    assert Path("bugs.ind").read_text() == "a  1  2000\nm[1,2]  2001  2200\nm[1,3]  2201  2400\n"
    assert re.match(r"31  \d\.\d{5}E[-+]\d\d\n", Path("bugs.out").read_text())
    assert bugs2c.read_coda("a.ind")["a"].mean() == approx(11, abs=0.065)
    assert Path("bugs1.ind").read_text() == "a 1\nm[1,3] 2\n"
    row = list(map(float, Path("bugs1.out").read_text().splitlines()[1].split()))
    assert row[0] == approx(bugs2c.read_coda("bugs.ind", monitor="m[1,3]").draws.mean(), abs=1e-4)
    assert (row[2], row[4], *row[7:]) == (2.5, 97.5, 200, 31, 2021)
    assert bugs2c.read_data("bugs.res").keys() == bugs2c.read_data("state").keys() == {"m", "y"}


@pytest.fixture
def break_off(script, monkeypatch):
    def run(iteration):
        def update(run, iterations, real=Run.update):
            if run.iteration + iterations > iteration:
                raise KeyboardInterrupt
            real(run, iterations)

        with monkeypatch.context() as patch:
            patch.setattr(Run, "update", update)
            script(JOB, status=130)

    return run


@pytest.mark.parametrize("iteration", [50, 110, 1000, 2020])
def test_a_resumed_script_writes_what_an_unbroken_one_does(script, break_off, iteration):
    script(JOB)
    unbroken = {name: Path(name).read_text() for name in WRITTEN}
    for name in [*WRITTEN, "bugs.chk"]:
        Path(name).unlink()
    break_off(iteration)
    assert bugs2c.read_coda("bugs.ind", monitor="a").iterations[-1] > iteration - 40  # Ctrl-C keeps the draws.
    assert "compiled" not in script(JOB, "--resume").out
    assert {name: Path(name).read_text() for name in WRITTEN} == unbroken


def test_resuming_notices_what_has_changed(script, break_off):
    assert "no bugs.chk" in script(JOB, "--resume", status=1).err
    break_off(100)
    kept = Path("bugs.out").read_text()
    assert "other commands" in script(JOB.replace("(30)", "(31)"), "--resume", status=1).err
    Path("data.txt").write_text("list()")
    assert "data.txt has changed" in script(JOB, "--resume", status=1).err
    assert Path("bugs.out").read_text() == kept
