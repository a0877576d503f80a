#!/usr/bin/env python3
"""Race bugs2c against JAGS, NIMBLE and Stan on the same models and data, one core each.

rate: effective draws (bulk or tail, whichever is less) of the worst monitored node per CPU second
      after warm-up.
wait: CPU seconds from a cold start, compilation included, to 1,000 such draws from 4 chains.

bugs2c runs on its defaults with no initial values, and its posterior means must agree with the best
peer's. Peers get good initial values; the Stan programs are reparameterised and marginalised, as an
expert would write them. README.md says how to install the peers.
"""

import argparse
import json
import os
import re
import resource
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parents[1] / "tools")]
from chains import mcse, robust_ess  # noqa: E402
from problems import Problem  # noqa: E402

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
PRODUCT = ("bugs2c", "library")  # compiled in Python with the data; built on the command line without it


class Run(NamedTuple):
    setup: float
    warmup: float  # of one chain
    sampling: float
    draws: dict[str, NDArray[np.float64]]  # node -> (chain, draw)


class Score(NamedTuple):
    rate: float
    wait: float
    ess: float
    means: dict[str, tuple[float, float, float]]  # node -> mean, sd, mcse


def score(run: Run) -> Score:
    varying = {name: x for name, x in run.draws.items() if x.std() > 0}
    ess = min(robust_ess(x) for x in varying.values())
    rate = ess / run.sampling
    means = {name: (x.mean(), x.std(), mcse(x)) for name, x in varying.items()}
    return Score(rate, run.setup + 4 * run.warmup + 1000 / rate, ess, means)


def plain(values: dict[str, Any]) -> dict[str, Any]:
    """Arrays as nested lists, NaN as None."""
    arrays = {name: np.asarray(value) for name, value in values.items()}
    return {name: np.where(np.isnan(a), None, a.astype(object)).tolist() for name, a in arrays.items()}


def child_seconds(command: list[str], **options: Any) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ONE_THREAD, **options)
    if done.returncode:
        raise RuntimeError((done.stderr or done.stdout).strip()[-400:])
    return spent() - before


def run_driver(engine: str, model: Path, problem: Problem, seconds: float, folder: Path) -> Run:
    job = {"model": str(model), "data": plain(problem.data), "inits": plain(problem.inits), "monitor": problem.monitor}
    (folder / "job.json").write_text(json.dumps(job | {"seconds": seconds}))
    if engine in PRODUCT:
        command = [sys.executable, str(HERE / "product.py"), engine]
    else:
        prefix = ["micromamba", "run", "-p", os.environ["NIMBLE_ENV"]] if engine == "nimble" else []
        command = [*prefix, "Rscript", str(HERE / "peer.R"), engine]
    child_seconds([*command, str(folder)], timeout=1800)
    result = json.loads((folder / "result.json").read_text())
    values = np.fromfile(folder / "draws.bin").reshape(len(result["names"]), result.get("chains", 1), -1)
    names = [name.replace(" ", "") for name in result["names"]]
    return Run(result["setup"], result["warmup"], result["sampling"], dict(zip(names, values, strict=False)))


def stan_program(model: Path) -> Path:
    """Spellings of one model, such as oral and oral_ode, share a program."""
    return model.with_name(model.stem.partition("_")[0] + ".stan")


def run_stan(model: Path, problem: Problem, seconds: float, folder: Path) -> Run:
    environment = os.environ["STAN_ENV"]
    shutil.copy(stan_program(model), folder / "m.stan")
    make = [
        "make",
        "-C",
        f"{environment}/bin/cmdstan",
        "STAN_CPP_OPTIMS=true",
        "STAN_NO_RANGE_CHECKS=true",
        str(folder / "m"),
    ]
    setup = child_seconds(["micromamba", "run", "-p", environment, *make])
    inits = {name.replace(".", "_"): v for name, v in plain(problem.inits).items() if name not in ("z", "d")}
    (folder / "data.json").write_text(json.dumps(plain(problem.data)))
    (folder / "inits.json").write_text(json.dumps(inits))

    def sample(metric: str, draws: int) -> Run:
        method = ["sample", f"num_samples={draws}", "algorithm=hmc", f"metric={metric}", "random", "seed=1"]
        files = ["data", "file=data.json", "init=inits.json", "output", "file=out.csv", "refresh=0"]
        cpu = child_seconds(["./m", *method, *files], cwd=folder)
        text = (folder / "out.csv").read_text()
        warm, kept = (float(t) for t in re.findall(r"([\d.]+) seconds \((?:Warm-up|Sampling)\)", text))
        header, *rows = [line for line in text.splitlines() if line and not line.startswith("#")]
        table = np.loadtxt(rows, delimiter=",")
        monitored = {name.replace(".", "_"): name for name in problem.monitor}
        columns = {}
        for column, label in enumerate(header.split(",")):
            name, *index = label.split(".")
            if name in monitored:
                columns[monitored[name] + (f"[{','.join(index)}]" if index else "")] = table[None, :, column]
        share = max(kept, 1e-3) / max(warm + kept, 1e-3)
        return Run(setup, cpu * (1 - share), cpu * share, columns)

    small = model.stem in ("logistic", "zeros", "hospitals", "occupancy", "recapture", "mixture")
    metric = "dense_e" if small or "metric: dense_e" in stan_program(model).read_text() else "diag_e"
    pilot = sample(metric, 200)
    return sample(metric, int(np.clip(200 * seconds / pilot.sampling, 500, 100_000)))


def disagreements(ours: Score, peer: Score) -> list[str]:
    return [
        f"{name}: {ours.means[name][0]:.4g} against {mean:.4g}" if name in ours.means else f"{name}: missing"
        for name, (mean, sd, error) in peer.means.items()
        if name not in ours.means
        or abs(ours.means[name][0] - mean) > 0.05 * sd + 5 * np.hypot(error, ours.means[name][2])
    ]


def measure(engine: str, model: Path, problem: Problem, args: argparse.Namespace) -> Score:
    reuse = args.remember and engine not in PRODUCT
    saved = args.remember / f"{model.stem}-{engine}-{args.scale:g}-{args.seed}.json" if reuse else None
    if saved and saved.exists():
        return Score(*json.loads(saved.read_text()))
    with tempfile.TemporaryDirectory() as folder:
        arguments = (model, problem, args.seconds, Path(folder))
        result = score(run_stan(*arguments) if engine == "stan" else run_driver(engine, *arguments))
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(result))
    return result


def race(model: Path, problem: Problem, args: argparse.Namespace) -> dict[str, Score]:
    scores = {}
    for engine in args.engines:
        if engine == "stan" and not stan_program(model).exists():
            continue
        try:
            result = measure(engine, model, problem, args)
        except (RuntimeError, subprocess.TimeoutExpired) as error:
            print(f"{model.stem:12} {engine:9} failed: {error}", flush=True)
            continue
        scores[engine] = result
        rough = "  (rough: under 100 effective draws)" if result.ess < 100 else ""
        print(f"{model.stem:12} {engine:9} rate {result.rate:11.1f}  wait {result.wait:8.2f}{rough}", flush=True)
    return scores


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="problems to run (default: all)")
    parser.add_argument("--engines", type=lambda text: text.split(","), default="bugs2c,jags,jags-glm",
                        help="bugs2c or library, and any of jags, jags-glm, nimble, stan")  # fmt: skip
    parser.add_argument("--remember", type=Path, help="folder that keeps the peers' results between runs, for tuning")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each problem's size")
    parser.add_argument("--seconds", type=float, default=3, help="sampling time for each engine")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    parser.add_argument("--suite", type=Path, default=HERE, help="folder with problems.py and models/")
    parser.add_argument("--mean", type=float, default=0, help="fail below this geometric mean of rate ratios")
    parser.add_argument("--worst", type=float, default=0, help="fail below this rate ratio on any problem")
    parser.add_argument("--wait", type=float, default=0, help="fail below this geometric mean of wait ratios")
    args = parser.parse_args()

    problems = runpy.run_path(str(args.suite / "problems.py"))["PROBLEMS"]
    product = next((engine for engine in args.engines if engine in PRODUCT), None)
    rates, waits, faults = {}, {}, []
    for name in args.names or problems:
        simulate, size = problems[name]
        problem = simulate(np.random.default_rng(args.seed), int(size * args.scale))
        peers = race(args.suite.resolve() / "models" / f"{name}.bug", problem, args)
        if product is None:
            continue
        ours = peers.pop(product, None)
        if ours is None or not peers:
            faults.append(name)
            continue
        best = max(peers.values(), key=lambda peer: peer.rate)
        if best.ess >= 30 and (wrong := disagreements(ours, best)):
            print(f"{name:12} DISAGREES: {'; '.join(wrong)}")
            faults.append(name)
        rates[name], waits[name] = ours.rate / best.rate, min(peer.wait for peer in peers.values()) / ours.wait
        print(f"{name:12} against the best peer: rate x{rates[name]:.1f}, wait x{waits[name]:.1f}", flush=True)
    if not rates:
        print(f"no ratios; failed: {faults}" if faults else "peers only")
        return int(bool(faults))
    mean, worst = float(np.exp(np.mean(np.log(list(rates.values()))))), min(rates, key=lambda name: rates[name])
    wait = float(np.exp(np.mean(np.log(list(waits.values())))))
    print(
        f"rate x{mean:.1f} (worst x{rates[worst]:.1f}, {worst}), wait x{wait:.1f}, failed or wrong: {faults or 'none'}"
    )
    return int(bool(faults) or mean < args.mean or rates[worst] < args.worst or wait < args.wait)


if __name__ == "__main__":
    sys.exit(main())
