"""Streamed runs: their peak memory, and their draws after being killed.

python benchmarks/long_runs.py memory | kills
"""

import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import BUGS2C, ROOT, measure

import bugs2c

MODEL, DATA = ROOT / "examples/rats/rats.bug", ROOT / "examples/rats/data.txt"
RUN = [BUGS2C, "run", MODEL, "-d", DATA, "--seed", 1]
SOME = [*RUN, "-m", "beta[1:8]"]
STREAM = """import bugs2c, sys
model, data, draws, folder = sys.argv[1:]
bugs2c.compile(model, data).sample(monitor=["alpha", "beta"], draws=int(draws), seed=1, output=folder)"""
KILLS = 20


def memory() -> None:
    ways = {
        "Python": lambda draws, folder: [sys.executable, "-c", STREAM, MODEL, DATA, draws, folder],
        "with the table and CODA": lambda draws, folder: [*SOME, "--no-report", "--draws", draws, "-o", folder],
        "and the report": lambda draws, folder: [*SOME, "--draws", draws, "-o", folder],
    }
    for label, command in ways.items():
        for draws in (20_000, 200_000):
            with TemporaryDirectory() as folder:
                peak = measure(*command(draws, folder)).checked().megabytes
                size = sum(path.stat().st_size for path in Path(folder).glob("*/draws-*")) / 2**20
            print(f"{label}: {draws:,} draws per chain, {size:.0f} MB of them: {peak:.0f} MB at the peak", flush=True)


def kills() -> None:
    """One run is killed again and again, each time at a random moment after it has been seen to move."""
    thin, chance = 20, random.Random(1)
    with TemporaryDirectory() as scratch:
        folder, reached = Path(scratch), []
        command = [*RUN, "-m", "beta[1:3],sigma", "--draws", 10**7, "--thin", thin, "-o", folder]
        for _ in range(KILLS):
            before = _stamp(folder)
            with subprocess.Popen(list(map(str, command))) as process:
                while _stamp(folder) == before:
                    assert process.poll() is None
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, 1.5))
                process.kill()
            reached.append(_checkpointed(folder))
            command = [BUGS2C, "resume", folder, "--no-report"]
        draws = max(reached) + 100
        measure(*command, "--draws", draws).checked()
        fit = bugs2c.read_run(folder)
        whole = bugs2c.compile(MODEL, DATA).sample(monitor=fit.names, draws=draws, thin=thin, seed=1)
        is_same = np.array_equal(fit.draws, whole.draws) and fit.iterations == whole.iterations
    print(f"killed with {reached} draws at the last checkpoint; identical to the unbroken run: {is_same}")
    sys.exit(not is_same)


def _checkpointed(folder: Path) -> int:
    try:
        return len(bugs2c.read_run(folder).iterations)
    except bugs2c.BugsError:  # It was killed before its first draws.
        return 0


def _stamp(folder: Path) -> list[int]:
    return [path.stat().st_mtime_ns for path in [*folder.glob("*/run.json"), *folder.glob("*/checkpoint.npz")]]


if __name__ == "__main__":
    measure(*RUN).checked()  # so that the compiler's memory is not counted
    {"memory": memory, "kills": kills}[sys.argv[1]]()
