"""How time per iteration grows with the rows, through one library; and what two threads cost beside two processes."""

import argparse
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import bugs2c
from bugs2c.native.handles import Chain, Monitor


def simulated(suite: Path, name: str, scale: float) -> Any:
    simulate, size = runpy.run_path(str(suite / "problems.py"))["PROBLEMS"][name]
    return simulate(np.random.default_rng(1), int(size * scale))


def seconds_per_iteration(model: bugs2c.Model, problem: Any, updates: str | None) -> float:
    bound = model.prepare(problem.data, [], updates=updates).model
    chain, monitor = Chain(bound, {}, 1, 0), Monitor(bound, problem.monitor[:1])
    chain.adapt(None if updates is None else 50)
    count, spent = 10, 0.0
    while spent < 0.3:
        count *= 2
        rows, start = np.empty((count, len(monitor.cells))), time.process_time()
        chain.draw(monitor, rows, 1)
        spent = time.process_time() - start
    return spent / count


def rows(args: argparse.Namespace) -> None:
    for name in args.names:
        with tempfile.TemporaryDirectory() as folder:
            model = bugs2c.load(bugs2c.build(args.suite / "models" / f"{name}.bug", output=folder).library)
            for label, updates in (("sweep", "gibbs"), ("default", None)):
                small, large = (
                    seconds_per_iteration(model, simulated(args.suite, name, s), updates) for s in (1, args.scale)
                )
                growth = large / small / args.scale
                print(
                    f"{name:12} {label:8} {small * 1e6:9.1f} us, {large * 1e6:11.1f} us: {growth:.2f} times linear",
                    flush=True,
                )


def elapsed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def threads(args: argparse.Namespace) -> None:
    for name in args.names:
        problem = simulated(args.suite, name, 1)
        model = bugs2c.compile(args.suite / "models" / f"{name}.bug", problem.data)

        def sample(chains: int, draws: int, model: bugs2c.Model = model, problem: Any = problem) -> float:
            return elapsed(
                lambda: model.sample(monitor=problem.monitor, chains=chains, draws=draws, seed=1, threads=chains // 2)
            )

        if args.draws:
            print(sample(2, args.draws))
            return
        draws = int(1.5 / seconds_per_iteration(model, problem, None))
        command = [sys.executable, __file__, "threads", str(args.suite), name, f"--draws={draws}"]
        pair = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(2)]
        apart = max(float(process.communicate()[0]) for process in pair)
        together = sample(4, draws)
        print(
            f"{name:12} two threads {together:.2f} s, two processes {apart:.2f} s: {together / apart:.2f}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["rows", "threads"])
    parser.add_argument("suite", type=Path, help="the speed suite's folder")
    parser.add_argument("names", nargs="+", help="its problems")
    parser.add_argument("--scale", type=float, default=100)
    parser.add_argument("--draws", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    {"rows": rows, "threads": threads}[arguments.check](arguments)
