import os
import pty
import subprocess
from pathlib import Path

import pytest

from bugs2c.cli import main

START = "check(model.txt) | data(data.txt) | compile(1)"


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("chek(model.txt)", "job.cmd:1: error: there is no command chek\n  1 | chek(model.txt)\n  help: did you mean"),
        ("check(absent.txt)", "cannot read absent.txt"),
        ("check(model.txt) | modelCompile(1)", "it belongs to OpenBUGS"),
        ("check(model.txt) | update(1)", "no model has been compiled"),
        ("check(model.txt", "name(arguments)"),
        (f"{START} | update(-1)", "must be a whole number"),
        (f"{START} | update(1, 2)", "update takes iterations"),
        (f"{START} | inits(2, inits1.txt)", "the chain must be a whole number from 1 to 1"),
        (f"{START} | data(data.txt)", "before the model is compiled"),
        (f"{START} | set(a) | stats(a)", "no draws of a yet"),
        (f"{START} | dic.stats()", "the DIC monitor is not set"),
        (f"{START} | set(a) | update(1e12)", "memory"),
        ("script(job.cmd)", "runs itself"),
        ("pwd | /* open", "job.cmd:2 is never closed"),
        ("compile, chains(2)", "compile takes [nchains(...)]"),
    ],
)
def test_a_mistake_is_placed_and_explained(script, commands, message):
    assert message in script(commands, status=1).err


def test_a_script_stops_only_where_the_rest_would_mislead(script):
    assert "updates took" in script(f"{START} | set(absent) | unheard.of() | update(1)", status=1).out
    assert "compiled" not in script("check(model.txt) | data(absent.txt) | compile(1)", status=1).out


def test_an_empty_script_is_remarked_on(script):
    assert "holds no commands" in script("# nothing").err


def test_settings_of_other_samplers_are_said_to_have_no_effect(script):
    assert "blockfe has no effect" in script(f"{START} | blockfe(1)").err


def test_a_script_saved_on_windows_finds_its_files_beside_it(script, tmp_path, monkeypatch):
    text = f"{START} | set(a) | update(2) | coda(a, out)".replace(" | ", "\r\n")
    Path("job.txt").write_text(text, encoding="utf-16")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert main(["script", "../job.txt"]) == 0
    assert (tmp_path / "outIndex.txt").read_text() == "a\t1\t2\n"


def test_the_stand_ins_take_their_programs_calls(script, program, shell):
    Path("job.txt").write_text("modelCheck('model.txt')")
    assert shell(f"{program}-openbugs", "/PAR", "job.txt", "/HEADLESS") == "model is syntactically correct\n"
    assert shell(f"{program}-jags", input="\ufeffload dic\r\nexit\r\n").endswith(". Loading module: dic: ok\n")


def test_a_prompt_goes_on_after_a_mistake(script, program):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"check(absent)\ncheck(model.txt)\nquit()\n")
    done = subprocess.run([program, "script"], stdin=terminal, capture_output=True, text=True, timeout=60)
    for end in (keyboard, terminal):
        os.close(end)
    assert (done.returncode, "cannot read absent" in done.stderr) == (0, True)
    assert "bugs2c> model is syntactically correct" in done.stdout
