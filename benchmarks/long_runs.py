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
RUN = [BUGS2C, "run", MODEL, "-d", DATA, "--seed", 1, "--no-report"]
STREAM = "import bugs2c, sys; m, d, n, o = sys.argv[1:]; bugs2c.compile(m, d).sample(draws=int(n), seed=1, output=o)"
KILLS = 20


def memory() -> None:
    for draws in (10_000, 100_000):
        with TemporaryDirectory() as folder:
            outcome = measure(sys.executable, "-c", STREAM, MODEL, DATA, draws, folder)
            assert not outcome.status, outcome.errors
            size = bugs2c.read_run(folder).draws.nbytes / 2**20
        print(f"Python, {draws:,} draws, {size:.0f} MB of them: {outcome.megabytes:.0f} MB at the peak", flush=True)
    for draws in (10_000, 100_000):
        with TemporaryDirectory() as folder:
            outcome = measure(*RUN, "-m", "beta[1:8]", "--draws", draws, "-o", folder)
            assert not outcome.status, outcome.errors
        print(f"command with table and CODA, {draws:,} draws: {outcome.megabytes:.0f} MB at the peak", flush=True)


def kills() -> None:
    """One run is killed again and again, each time at a random moment after it has been seen to move."""
    thin, chance = 100, random.Random(1)
    with TemporaryDirectory() as scratch:
        folder, reached = Path(scratch), []
        command = [*RUN, "-m", "beta[1:3],sigma", "--draws", 10**7, "--thin", thin, "-o", folder]
        for _ in range(KILLS):
            before = _stamp(folder)
            with subprocess.Popen(list(map(str, command))) as process:
                while _stamp(folder) == before:
                    assert process.poll() is None
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, 0.4))
                process.kill()
            files = folder.glob("*/draws-*")
            reached.append(sum(path.stat().st_size for path in files) // (8 * 4 * 4))
            command = [BUGS2C, "resume", folder, "--no-report"]
        draws = max(reached) + 100
        assert not measure(*command, "--draws", draws).status
        fit = bugs2c.read_run(folder)
        whole = bugs2c.compile(MODEL, DATA).sample(monitor=fit.names, draws=draws, thin=thin, seed=1)
        is_same = np.array_equal(fit.draws, whole.draws) and fit.iterations == whole.iterations
    print(f"killed with {reached} draws written; identical to the unbroken run: {is_same}")
    sys.exit(not is_same)


def _stamp(folder: Path) -> list[int]:
    return [path.stat().st_mtime_ns for path in [*folder.glob("*/run.json"), *folder.glob("*/checkpoint.npz")]]


if __name__ == "__main__":
    bugs2c.compile(MODEL, DATA)  # so that the compiler's memory is not counted
    {"memory": memory, "kills": kills}[sys.argv[1]]()
