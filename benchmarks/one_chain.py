"""One chain on one thread and on two, on large models of different kinds. Usage: one_chain.py [--no-clock] [KIND...]

Each chain is tuned once, and then makes the same iterations in each way. The gain on two threads is by the clock, the
best of three, and needs a quiet machine. The rest is by CPU time: the serial share is the part of an iteration that is
outside the shared tasks, and the expected gains deal those tasks out to so many cores. They are rough: they leave out
the limits of memory and the cost of waking threads, and timing each task slows it.
"""

import ctypes
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import problem

import bugs2c
from bugs2c.native.handles import BoundModel, Chain, Monitor
from bugs2c.native.library import Library
from bugs2c.native.runtime import runtime_objects
from bugs2c.native.toolchain import find_toolchain
from bugs2c.resources import RUNTIME
from bugs2c.system import LINK_FLAGS

HERE = Path(__file__).parent
BURNIN, SECONDS = 400, 0.4  # A shorter burn-in would only sweep.
KINDS = {  # a suite, a problem, its size, and the updates
    "crossed": ("shapes", "crossed", 10_000, None),  # 200,000 binary rows with two sets of effects
    "regression": ("shapes", "design", 200_000, None),  # inner products
    "sweeps": ("race", "irt", 10_000, "gibbs"),  # single-site updates
    "occupancy": ("race", "occupancy", 30_000, None),  # marginalised states
    "abundance": ("shapes", "abundance", 10_000, None),  # counts that are summed as series
}


def with_stopwatch(source: Path) -> Path:
    toolchain, library = find_toolchain(), source.with_name("timed.so")
    wraps = "-Wl,--wrap=b2c_grow_team,--wrap=b2c_run_tasks"
    inputs = [source, HERE / "one_chain.c", *runtime_objects(toolchain), *LINK_FLAGS, wraps]
    subprocess.run(
        [*toolchain.command, *toolchain.flags, f"-I{RUNTIME}", "-shared", "-o", library, *inputs], check=True
    )
    return library


def timed(model: BoundModel, saved: bytes, names: list[str], draws: int, threads: int, clock: Callable[[], float]):
    """The seconds that the saved chain takes over these draws, and the draws."""
    chain, monitor = Chain.restore(model, saved), Monitor(model, names)
    rows = np.empty((draws, len(monitor.cells)))
    chain.use_threads(threads)
    began = clock()
    chain.draw(monitor, rows, 1)
    return clock() - began, rows


def measure(kind: str, folder: str, uses_clock: bool) -> None:
    suite, name, size, updates = KINDS[kind]
    path, made = problem(HERE / suite, name, rows=size)
    build = bugs2c.build(path, output=folder)
    stopwatch = with_stopwatch(build.source)
    prepared = bugs2c.load(build.library).prepare(made.data, [], updates=updates)
    model, timed_model = prepared.model, BoundModel(Library(stopwatch, build.name), prepared.data, updates, 1)
    chain = Chain(model, {}, 1, 0)
    chain.use_threads(2 if uses_clock else 1)
    chain.adapt(BURNIN)
    chain.use_threads(0)
    run = chain.save(), made.monitor
    draws = 4 + int(4 * SECONDS / timed(model, *run, 4, 1, time.thread_time)[0])

    alone, expected = timed(model, *run, draws, 1, time.thread_time)
    whole, dealt_out = timed(timed_model, *run, draws, 64, time.thread_time)
    in_tasks = list((ctypes.c_double * 4).in_dll(ctypes.CDLL(str(stopwatch)), "seconds_in_tasks"))
    serial = whole - in_tasks[0]
    tries = range(3 if uses_clock else 1)
    pairs = [timed(model, *run, draws, 2, time.perf_counter) for _ in tries]
    if not all(np.array_equal(rows, expected) for rows in (dealt_out, *(rows for _, rows in pairs))):
        sys.exit(f"{kind}: the draws depend on the number of threads")
    line = f"{kind:11} {1e3 * alone / draws:7.2f} ms an iteration; same draws; serial share {serial / whole:5.1%}; "
    line += "expected gain on 2, 16 and 64 cores " + ", ".join(f"{alone / (serial + t):.1f}" for t in in_tasks[1:])
    if uses_clock:
        single = min(timed(model, *run, draws, 1, time.perf_counter)[0] for _ in tries)
        line += f"; measured on 2: {single / min(seconds for seconds, _ in pairs):.2f}"
    print(line, flush=True)


def main(*words: str) -> None:
    for kind in [word for word in words if word != "--no-clock"] or KINDS:
        with TemporaryDirectory() as folder:
            measure(kind, folder, "--no-clock" not in words)


if __name__ == "__main__":
    main(*sys.argv[1:])
