"""Run what runjags and R2OpenBUGS write, and read the output as they do.

Usage: python tools/check_clients.py FOLDER, where FOLDER holds runjags/ and r2openbugs/. Exits 1 on any failure.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bugs2c

LEAST_SQUARES, PD = (2.473, -1.078, 2.160), 4.1
CHAINS, DRAWS = 2, 10_000
ALARMS = ("syntax error", "Adaptation incomplete", "There are no monitors", "Can't update. No model!")

Checks = Iterator[tuple[str, bool]]


def run(program: str, tail: str, folder: Path) -> tuple[bool, str]:
    """Whether a command line succeeds, and all that it prints."""
    line = f'"{Path(sys.executable).with_name(program)}" {tail} 2>&1'
    done = subprocess.run(line, shell=True, cwd=folder, stdout=subprocess.PIPE, text=True, timeout=600)
    return done.returncode == 0, done.stdout


def chains_are_right(stem: Path) -> bool:
    """Read by position, as R2OpenBUGS does. Both front ends put b first."""
    nodes = len(Path(f"{stem}index.txt").read_text().splitlines())
    draws = np.array([np.loadtxt(f"{stem}chain{n + 1}.txt")[:, 1].reshape(nodes, DRAWS) for n in range(CHAINS)])
    return np.allclose(draws.mean(axis=(0, 2))[:3], LEAST_SQUARES, atol=0.02) and (draws[0] != draws[1]).any()


def column(path: Path, number: int, gap: str | None = None) -> list[str]:
    return [line.split(gap)[number] for line in path.read_text().splitlines()]


def runjags(folder: Path) -> Checks:
    ours, theirs = folder / "sim.1", folder / "jags-wrote"
    ended, output = run("bugs2c-jags", "probes/0.cmd", folder)
    yield "the version", ended and re.search(r"^Welcome to JAGS 4\.\d+\.\d+ ", output, re.MULTILINE) is not None
    for probe in range(1, 5):
        ended, output = run("bugs2c-jags", f"< probes/{probe}.cmd", folder)
        yield f"probe {probe}", ended and "error" not in output.lower()
    for way in ("<", ""):
        ended, output = run("bugs2c-jags", f"--seed=1 {way} sim.1/script.cmd", folder)
        has_finished = re.search(r"\sUpdating 0.*\sDeleting model", output, re.DOTALL) is not None
        yield f"the phrases, with {way or 'no <'}", ended and has_finished and not any(a in output for a in ALARMS)
    yield "the index", (ours / "CODAindex.txt").read_text() == (theirs / "CODAindex.txt").read_text()
    yield "the chains", chains_are_right(ours / "CODA")
    for name, tolerance in (("deviance", 0.02), ("pd", 0.1), ("popt", 0.1)):
        mine, right = (np.array(column(place / f"{name}table0.txt", 1), float) for place in (ours, theirs))
        is_named = column(ours / f"{name}table0.txt", 0) == column(theirs / f"{name}table0.txt", 0)
        is_near = np.allclose(mine, right, rtol=tolerance, atol=0.02)
        yield f"{name}, {mine.sum():.2f} against JAGS's {right.sum():.2f}", is_named and is_near
    sampled = [sorted(column(place / "samplers.csv", 2, "\t")) for place in (ours, theirs)]
    yield "the samplers", sampled[0] == sampled[1]
    for chain in range(1, CHAINS + 1):
        states = [folder / f"out{chain}.Rdump", theirs / "out1.Rdump"]
        layouts = [re.sub(r"-?\d[\d.e-]*L?(, ?)?", "", state.read_text()) for state in states]
        yield f"the state of chain {chain}", layouts[0] == layouts[1] and len(bugs2c.read_data(states[0])["b"]) == 3


def log_table(log: str, title: str) -> list[list[str]]:
    """It ends at the first line with another count of fields."""
    lines = log.splitlines()
    rows = [line.removesuffix("\t").split("\t") for line in lines[lines.index(title) + 1 :]]
    return rows[: next(number for number, row in enumerate(rows) if len(row) != len(rows[0]))]


def r2openbugs(folder: Path) -> Checks:
    script, nodes = folder / "script.txt", ["b[1]", "b[2]", "b[3]", "deviance", "tau"]
    script.write_text(script.read_text().replace("@DIR@", str(folder)))
    ended, _ = run("bugs2c-openbugs", "< script.txt > log.txt", folder)
    yield "the markers", ended and not any("correctly" in path.read_text() for path in folder.glob("CODAchain*"))
    yield "the index", column(folder / "CODAindex.txt", 0, "\t") == nodes
    yield "the chains", chains_are_right(folder / "CODA")
    log = (folder / "log.txt").read_text()
    heading, *rows = log_table(log, "Summary statistics")
    is_named = heading[2:4] == ["mean", "sd"] and [row[1] for row in rows] == nodes
    yield "the statistics", is_named and np.allclose([float(row[2]) for row in rows[:3]], LEAST_SQUARES, atol=0.02)
    heading, *_, (name, dbar, _, dic, pd) = log_table(log, "Deviance information")
    is_named = heading == ["", "Dbar", "Dhat", "DIC", "pD"] and name == "total"
    yield f"DIC {dic}, pD {pd}", is_named and np.allclose([float(pd), float(dic) - float(dbar)], PD, atol=0.15)


def main(clients: str) -> int:
    outcomes = []
    for client in (runjags, r2openbugs):
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(Path(clients, client.__name__), scratch, copy_function=shutil.copyfile, dirs_exist_ok=True)
            for folder in (Path(scratch), *Path(scratch).glob("*/")):
                folder.chmod(0o700)
            for what, passed in client(Path(scratch)):
                outcomes.append(passed)
                print(f"{client.__name__}: {what}: {'ok' if passed else 'FAIL'}", flush=True)
    print(f"{sum(outcomes)} of {len(outcomes)} passed")
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
