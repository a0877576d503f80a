"""Time bugs2c from R on the speed suites. It needs R with jsonlite and jagsUI, and rjags with JAGS.

jagsui: `jagsUI::jags` with 3 chains of 50,000 iterations, 10,000 burnt and thinned by 10, over the stand-in and over
    JAGS. Both get the suite's initial values, and bugs2c's time includes compiling the model. The effective size is
    that of the worst node; with 12,000 independent draws it falls some way short of 12,000 by chance.
    With --peer-seconds, JAGS runs one chain for about that long, and its time is scaled up, since its iterations all
    cost the same. That leaves out its set-up and jagsUI's summaries, and gives no effective size.
rate: draws a second from the R package and from Python, with the same seed, so the same draws.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import bugs2c
from bugs2c.r_engine.install import install

RACE = Path(__file__).resolve().parent / "race"
sys.path.insert(0, str(RACE))
from race import plain, robust_ess  # noqa: E402

RATE_SECONDS = 3


def in_r(job: dict[str, Any], library: Path | None) -> tuple[float, float]:
    """The seconds taken, and the least effective size."""
    libraries = os.pathsep.join(str(each) for each in (library, os.environ.get("R_LIBS")) if each)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job))
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), folder]
        done = subprocess.run(command, env=os.environ | {"R_LIBS": libraries}, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip()[-400:])
        seconds, nodes, chains, *draws = np.fromfile(Path(folder, "result.bin"))
    by_node = np.reshape(draws, (int(nodes), int(chains), -1))
    return seconds, min((robust_ess(node) for node in by_node if node.std() > 0 and node.size >= 100), default=np.nan)


def jagsui(job: dict[str, Any], library: Path, scaled_from: float | None) -> tuple[float, str]:
    code = Path(job["model"]).read_text()
    with tempfile.TemporaryDirectory() as folder:  # A name that the cache has not seen.
        (model := Path(folder, f"m{time.time_ns()}.bug")).write_text(code)
        seconds, size = in_r(job | {"task": "jagsui", "model": str(model)}, library)
    peer_seconds, peer_size = in_r(job | {"task": "scaled" if scaled_from else "jagsui", "seconds": scaled_from}, None)
    peer = f"JAGS {peer_seconds:.1f} s, " + ("scaled" if scaled_from else f"ESS {peer_size:.0f}")
    return peer_seconds / seconds, f"{seconds:.1f} s, ESS {size:.0f}; {peer}"


def rate(job: dict[str, Any], library: Path, data: dict[str, Any]) -> tuple[float, str]:
    model, draws, seconds = bugs2c.compile(job["model"], data), 250, 0.0
    while seconds < RATE_SECONDS and draws < 100_000:
        draws, began = 4 * draws, time.perf_counter()
        model.sample(monitor=job["monitor"], draws=draws, seed=1)
        seconds = time.perf_counter() - began
    r_seconds, _ = in_r(job | {"task": "rate", "draws": draws}, library)
    return seconds / r_seconds, f"{draws:,} draws in {r_seconds:.2f} s; Python {seconds:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["jagsui", "rate"])
    parser.add_argument("names", nargs="*", help="problems to run (default: all)")
    parser.add_argument("--suite", type=Path, default=RACE, help="folder with problems.py and models/")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    parser.add_argument("--peer-seconds", type=float, help="run JAGS for only so long, and scale its time")
    args = parser.parse_args()
    problems, ratios = runpy.run_path(str(args.suite / "problems.py"))["PROBLEMS"], []
    with tempfile.TemporaryDirectory() as folder:
        install(library := Path(folder))
        for name in args.names or problems:
            simulate, size = problems[name]
            problem = simulate(np.random.default_rng(args.seed), size)
            job = {"model": str(args.suite.resolve() / "models" / f"{name}.bug"), "monitor": problem.monitor}
            job |= {"data": plain(problem.data), "inits": plain(problem.inits)}
            try:
                if args.task == "rate":
                    ratio, details = rate(job, library, problem.data)
                else:
                    ratio, details = jagsui(job, library, args.peer_seconds)
            except RuntimeError as error:
                print(f"{name:12} failed: {error}", flush=True)
                continue
            ratios.append(ratio)
            print(f"{name:12} x{ratio:<7.2f} {details}", flush=True)
    print(f"geometric mean x{geometric_mean(ratios):.2f}, worst x{min(ratios):.2f}")


if __name__ == "__main__":
    main()
