"""The Python package on Windows, under Wine. It needs wine, micromamba, and ziglang for this Python.

Windows's own zig.exe cannot run under Wine 8, which lacks the file locks that it takes (NtLockFile). So the check finds
that compiler and asks its version, but compiles through a relay: CC names this file, which under Wine hands each
command to this machine's zig, aimed at Windows. Everything else is Windows code, in folders with a space and an accent.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = "3.12"
COMMAND = "import sys; from bugs2c.cli import main; sys.exit(main())"
FIND_COMPILER = """
import os, subprocess
from bugs2c.native.toolchain import find_toolchain
del os.environ["CC"]
zig = find_toolchain().command[0]
print(os.path.basename(zig), subprocess.check_output([zig, "version"], text=True))"""
KILL_AND_RESUME = """
import subprocess, sys, time, pathlib, numpy, bugs2c
options = dict(monitor="beta", seed=1, chains=2, thin=20)
script = f"import bugs2c; bugs2c.compile('beetles.bug').sample(draws=10**7, output='killed', **{options})"
run = subprocess.Popen([sys.executable, "-c", script])
while not list(pathlib.Path("killed").glob("*/draws-*")):
    assert run.poll() is None
    time.sleep(0.1)
time.sleep(3)
try:
    bugs2c.resume("killed")
    sys.exit("two runs wrote to one folder")
except bugs2c.BugsError as error:
    assert "another run" in error.cause, error
run.kill()
run.wait()
draws = len(bugs2c.read_run("killed").iterations) + 100
fit = bugs2c.resume("killed", draws).extend(draws + 100)
assert numpy.array_equal(fit.draws, bugs2c.compile("beetles.bug").sample(draws=draws + 100, **options).draws)
print(f"killed after {draws - 100:,} draws and resumed: the draws are those of the unbroken run")"""

AS_R_DOES = """
import os, pathlib, subprocess, sys, time
from bugs2c.r_engine import wire
(folder := pathlib.Path("R's folder").absolute()).mkdir()
run = f'"{sys.executable}" -P -m bugs2c.r_engine "{folder}" {os.getpid()} > "{folder / "log"}" 2>&1'
engine = subprocess.Popen(f'cmd /c "{run} & echo > "{folder / "ended"}""', stdin=subprocess.PIPE, bufsize=0)
def ask(number, name, key=None, **arguments):
    fields = dict(name=name, key=key, arguments=arguments, folder=os.getcwd(), released=[], include_path=".")
    with open(folder / f"{number}.request", "wb") as file:
        wire.write(file, fields)
    engine.stdin.write(b"%d\\n" % number)
    while not (folder / f"{number}.reply").exists():
        assert not (folder / "ended").exists(), (folder / "log").read_text()
        if name == "sample" and (folder / f"{number}.progress").exists():
            engine.stdin.write(b"cancel %d\\n" % number)
        time.sleep(0.1)
    with open(folder / f"{number}.reply", "rb") as file:
        return dict(wire.read(file).members)
model = dict(file="beetles.bug", code=None, data={}, inits=[{}, {}], seed=1, iteration=0, is_paced=True)
key = wire.plain(ask(1, "jags_model", **model)["value"])
assert "error" in ask(2, "sample", key, names="beta", types="mean", iterations=10**12, thin=1)
assert wire.plain(ask(3, "update", key, iterations=1000)["value"]) == 1000
engine.communicate()
assert (folder / "ended").exists()
print("R's engine, started by R's command line, ran a model, was interrupted, went on and ended")"""


def hand_over(requests, words):
    """Under Wine: have the other side run the compiler, and wait for what it says."""
    name = Path(requests, f"{os.getpid()}-{time.time_ns()}")
    name.write_text(json.dumps([os.getcwd(), *words]))
    name.rename(name.with_suffix(".asked"))
    while not name.with_suffix(".done").exists():
        time.sleep(0.02)
    status, output = json.loads(name.with_suffix(".done").read_text())
    print(output, end="")
    return status


def serve(requests):
    while requests.is_dir():
        for path in requests.glob("*.asked"):
            folder, *words = (word.replace("Z:\\", "/").replace("\\", "/") for word in json.loads(path.read_text()))
            command = [sys.executable, "-m", "ziglang", "cc", "-g0", "-target", "x86_64-windows-gnu", *words]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            path.write_text(json.dumps([done.returncode, done.stdout + done.stderr]))
            path.rename(path.with_suffix(".done"))
        time.sleep(0.02)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def install(scratch):
    """Wine reaches no package index, so this machine's tools lay out the Windows Python and its packages."""
    prefix, packages = scratch / "Python é", scratch / "Python é" / "Lib" / "site-packages"
    create = ["micromamba", "create", "-qy", "-p", scratch / "python", "--platform", "win-64", "-c", "conda-forge"]
    subprocess.run([*create, f"python={PYTHON}"], check=True)
    (scratch / "python").rename(prefix)
    subprocess.run(["git", "clone", "-q", ROOT, scratch / "clone"], check=True)
    pip = [sys.executable, "-m", "pip", "-qq"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", scratch, scratch / "clone"], check=True)
    target = ["--platform", "win_amd64", "--python-version", PYTHON, "--only-binary=:all:", "--target", packages]
    wanted = [f"{next(scratch.glob('*.whl'))}[zig]", "colorama"]
    subprocess.run([*pip, "install", "--no-compile", "--ignore-requires-python", *target, *wanted], check=True)
    (packages / "wine.pth").write_text('import sys; sys.modules["_wmi"] = None\n')  # Wine 8 crashes in that module.
    return prefix / "python.exe"


def windows_python(scratch, cases="corpus/course"):
    python, work, requests = install(scratch), scratch / "my études", scratch / "requests"
    for folder in (work, requests):
        folder.mkdir()
    threading.Thread(target=serve, args=[requests], daemon=True).start()
    environment = os.environ | {
        "WINEPREFIX": str(scratch / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d",  # NumPy needs more of the C library than Wine's has.
        "PYTHONDONTWRITEBYTECODE": "",  # The packages were laid out with none.
        "LANG": "C.UTF-8",
        "BUGS2C_CACHE": windows_path(scratch / "cache é"),
        "CC": " ".join(f'"{windows_path(path)}"' for path in (python, Path(__file__).resolve(), requests)),
    }

    def wine(*words):
        command = ["wine", python, *words]
        done = subprocess.run(
            command, cwd=work, env=environment, input="", capture_output=True, text=True, encoding="cp1252"
        )
        if done.returncode:
            sys.exit(f"{words} gave {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return done.stdout.strip()

    print("the compiler that is found:", wine("-c", FIND_COMPILER), flush=True)
    shutil.copy(ROOT / "examples" / "beetles" / "beetles.bug", work)
    for words in (
        ["run", "beetles.bug", "--seed", "1", "-o", "résultats 1"],
        ["resume", "résultats 1", "--draws", "5000", "--no-report"],
        ["stats", "résultats 1"],
        ["build", "beetles.bug", "-o", "built é"],
        ["run", "built é/libbeetles.dll"],
        ["export", "beetles.bug", "-o", "project é"],
        ["cache"],
    ):
        wine("-c", COMMAND, *words)
        print("bugs2c", *words, flush=True)
    print(wine("-c", KILL_AND_RESUME), flush=True)
    print(wine("-c", AS_R_DOES), flush=True)
    print(wine(windows_path(ROOT / "tools" / "conformance.py"), "--jobs=1", windows_path(ROOT / cases)))


if __name__ == "__main__":
    sys.exit(hand_over(sys.argv[1], sys.argv[2:]))
