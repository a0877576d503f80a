import os
import pty
import select
import signal
import subprocess
from functools import partial

import pytest

from bugs2c.cli import main, running
from bugs2c.run import length
from bugs2c.run.settings import Settings


@pytest.fixture
def rats(rats_folder):
    return [rats_folder / "rats.bug", "-d", rats_folder / "data.txt"]


def test_run_prints_only_the_table_to_standard_output_and_writes_the_files(call, rats, tmp_path):
    status, out, err = call("run", *rats, "-m", "sigma,mu[2,3]", "-m", "alpha0", "--chains", 2, "-o", tmp_path)
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()] == ["node", "sigma", "mu[2,3]", "alpha0"]
    assert "the seed is" in err
    assert {"CODAindex.txt", "CODAchain1.txt", "CODAchain2.txt", "report.html"} <= set(os.listdir(tmp_path))


def test_run_has_the_defaults_of_sample():  # It spells them out, so that --help need not import the sampler.
    defaults = {option.name: option.default for option in running.run.params}
    assert all(defaults[name] == getattr(Settings, name) for name in ("chains", "ess", "thin"))


def test_run_refuses_a_folder_with_results_before_sampling(call, beetles_file, tmp_path):
    (tmp_path / "summary.csv").write_text("earlier")
    status, out, err = call("run", beetles_file, "-o", tmp_path)
    assert (status, out) == (1, "")
    assert "--overwrite" in err
    assert call("run", beetles_file, "-o", tmp_path, "--overwrite", "--no-report")[0] == 0
    assert (tmp_path / "summary.csv").read_text().startswith("node,mean,sd")


def test_only_a_run_that_chose_its_length_gives_status_3(call, beetles_file, tmp_path, monkeypatch):
    monkeypatch.setattr(length, "draw_cap", lambda *_: 20)
    status, out, err = call("run", beetles_file, "-o", tmp_path)
    assert status == 3
    assert "beta" in out
    assert "has not converged" in err
    assert (tmp_path / "summary.csv").exists()
    status, _, err = call("run", beetles_file, "--draws", 20)
    assert status == 0
    assert "has not converged" in err


@pytest.mark.parametrize("command", ["run", "build", "check", "explain"])
def test_a_mistake_gives_its_place_and_status_1(call, tmp_path, command):
    (tmp_path / "m.bug").write_text("model {\n  mu ~ dnorm(0 1)\n}\n")
    status, out, err = call(command, tmp_path / "m.bug")
    assert (status, out) == (1, "")
    assert "m.bug:2:" in err
    assert "mu ~ dnorm(0 1)" in err
    status, _, err = call(command, tmp_path / "absent.bug")
    assert status == 1
    assert "absent.bug" in err


@pytest.mark.parametrize("words", ["run", "walk m", "run m --chains 0", "run m --update tau", "run m --dialect x"])
def test_a_wrong_call_gives_status_2(call, words):
    status, out, err = call(*words.split())
    assert (status, out) == (2, "")
    assert "Usage" in err


def test_a_fault_of_our_own_is_worded_apart_and_has_no_traceback(call, beetles_file, monkeypatch):
    monkeypatch.delenv("BUGS2C_TRACEBACK", raising=False)
    monkeypatch.setattr(length, "draw_cap", lambda *_: 1 // 0)
    status, _, err = call("run", beetles_file)
    assert status == 70
    assert "internal error: ZeroDivisionError" in err


def test_check_takes_a_model_with_or_without_its_data(call, rats, tmp_path):
    assert call("check", *rats)[:2] == (0, f"{rats[0]}: no mistakes found\n")
    status, out, _ = call("check", rats[0])
    assert status == 0
    assert set(out.partition("needs data for ")[2].strip().split(", ")) == {"N", "T", "x", "xbar"}
    (tmp_path / "inits.txt").write_text("list(tau.c = -1)")
    status, _, err = call("check", *rats, "-i", tmp_path / "inits.txt")
    assert status == 1
    assert "tau.c" in err


def test_explain_follows_a_forced_update(call, rats):
    assert "conjugate" in call("explain", *rats)[1].lower()
    assert "slice" in call("explain", *rats, "--gibbs", "--update", "tau.c=slice")[1].lower()


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_stops_the_run(program, beetles_file):
    screen, terminal = pty.openpty()
    endless = [program, "run", beetles_file, "--draws", "10", "--thin", str(10**12), "--threads", "2"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # Background jobs inherit it as ignored.
    with subprocess.Popen(endless, stderr=terminal, env=environment, preexec_fn=heed_ctrl_c) as process:

        def read_until(word):
            shown = b""
            while word not in shown:
                assert select.select([screen], [], [], 120)[0], shown
                shown += os.read(screen, 4096)
            return shown

        try:
            read_until(b"sampling")
            assert b"iterations" in read_until(b"left:") + read_until(b"left:")
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in read_until(b"interrupted")
            assert process.wait(60) == 130
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)


@pytest.mark.parametrize(
    ("stage", "part"),
    [("syntax", "Call(name: dpois"), ("model", "distribution: dpois"), ("kernels", "Kernel"), ("c", "b2c_program")],
)
def test_each_stage_can_be_dumped_in_a_size_that_grows_with_the_model(tmp_path, capsys, stage, part):
    doublings = "".join(f"x{k + 1} <- x{k} * x{k} + 1\n" for k in range(25))
    (tmp_path / "m.bug").write_text(f"model {{ x0 ~ dnorm(0, 1)\n{doublings} y ~ dpois(x25) }}")
    assert main(["dump", stage, str(tmp_path / "m.bug")]) == 0
    out = capsys.readouterr().out
    assert part in out
    assert len(out) < 500_000
