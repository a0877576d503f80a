#!/usr/bin/env python3
"""Fit each problem of a suite on bugs2c's defaults, with no initial values, from several seeds.

A problem passes if every run says that it has converged, within --limit CPU seconds, and all the runs agree.
"""

import argparse
import itertools
import multiprocessing
import runpy
import sys
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parents[1] / "tools")]
from chains import mcse  # noqa: E402

ExecutionOptions = dict[str, tuple[float, float, float]]  # node -> mean, sd, mcse


def fit_once(model: Path, data: dict, monitor: list[str], seed: int) -> tuple[bool, float, ExecutionOptions]:
    import bugs2c

    compiled = bugs2c.compile(model, data)
    start = time.process_time()
    fit = compiled.sample(monitor=monitor, seed=seed, threads=1, progress=False)
    seconds = time.process_time() - start
    draws = {name: np.asarray(fit[name], dtype=float) for name in fit.names}
    return fit.converged, seconds, {name: (x.mean(), x.std(), mcse(x)) for name, x in draws.items() if x.std() > 0}


def differing(one: ExecutionOptions, other: ExecutionOptions) -> list[str]:
    def apart(name: str) -> bool:
        (mean, sd, error), (other_mean, _, other_error) = one[name], other[name]
        return not abs(mean - other_mean) <= 0.05 * sd + 5 * np.hypot(error, other_error)

    return [name for name in one if name in other and apart(name)]


def judge(model: Path, data: dict, monitor: list[str], args: argparse.Namespace) -> tuple[bool, str]:
    runs = []
    for seed in range(1, args.runs + 1):
        with multiprocessing.Pool(1) as pool:
            try:
                converged, seconds, means = pool.apply_async(fit_once, (model, data, monitor, seed)).get(3 * args.limit)
            except multiprocessing.TimeoutError:
                return False, f"seed {seed}: no answer in {3 * args.limit:g} s"
            except Exception as error:
                return False, f"seed {seed}: {str(error).strip().splitlines()[0][:120]}"
        if not converged or seconds > args.limit:
            return False, f"seed {seed}: {'converged' if converged else 'not converged'} after {seconds:.1f} s"
        runs.append((seconds, means))
    apart = sorted({name for (_, one), (_, other) in itertools.combinations(runs, 2) for name in differing(one, other)})
    return not apart, f"the seeds disagree on {apart[:5]}" if apart else f"at most {max(s for s, _ in runs):.2f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="problems to run (default: all)")
    parser.add_argument("--suite", type=Path, default=HERE, help="folder with problems.py and models/")
    parser.add_argument("--runs", type=int, default=5, help="seeds of the sampler")
    parser.add_argument("--limit", type=float, default=10, help="CPU seconds for one run, all chains together")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each problem's size")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    args = parser.parse_args()

    problems = runpy.run_path(str(args.suite / "problems.py"))["PROBLEMS"]
    names, passed = args.names or list(problems), 0
    for name in names:
        simulate, size = problems[name]
        problem = simulate(np.random.default_rng(args.seed), int(size * args.scale))
        good, words = judge(args.suite.resolve() / "models" / f"{name}.bug", problem.data, problem.monitor, args)
        print(f"{name:12} {'ok  ' if good else 'FAIL'} {words}", flush=True)
        passed += good
    print(f"{passed} passed, {len(names) - passed} failed")
    return int(passed < len(names))


if __name__ == "__main__":
    sys.exit(main())
