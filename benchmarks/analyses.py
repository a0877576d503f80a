"""Time each analysis against the fit that it follows, through each interface, on small and large data.

python benchmarks/analyses.py [--rows N ...] [--models NAME ...] [--through Python command R C] [--seed N]
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import BUGS2C, measure, peak_megabytes, tell, write_for_r

import bugs2c
from bugs2c.data import Array
from bugs2c.native.handles import BoundModel, Chain
from bugs2c.r_engine.install import install

PRIORS = "a ~ dnorm(0, 0.1); b ~ dnorm(0, 0.1)"
MODELS = {
    "regression": f"for (i in 1:N) {{ y[i] ~ dbin(ilogit(a + b * x[i]), 5) }}; {PRIORS}",
    "groups": f"""for (i in 1:N) {{ y[i] ~ dbin(ilogit(u[g[i]] + b * x[i]), 5) }}
        for (j in 1:J) {{ u[j] ~ dnorm(a, tau) }}; tau ~ dgamma(1, 1); {PRIORS}""",
    "occupancy": f"""for (i in 1:N) {{ z[i] ~ dbern(psi); y[i] ~ dbin(z[i] * ilogit(a + b * x[i]), 5) }}
        psi ~ dunif(0, 1); {PRIORS}""",
}
NEW_ROWS, GROUP_SIZE = 1001, 50


def simulated(rows: int, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=rows), np.arange(rows) // GROUP_SIZE
    chances = 1 / (1 + np.exp(-0.5 * x - rng.normal(0, 0.5, rows)[g]))
    return {"x": x, "g": g + 1, "y": rng.binomial(5, chances) * (rng.random(rows) < 0.8)}


def write_problem(folder: Path, code: str, rows: int, seed: int) -> None:
    (folder / "model.bug").write_text(f"model {{ {code} }}")
    new = {name: values for name, values in simulated(NEW_ROWS, seed + 1).items() if name != "y"}
    for name, data in (("data", simulated(rows, seed)), ("new", new), ("other", simulated(rows, seed + 1))):
        np.savez(folder / f"{name}.npz", **data)
        (folder / name).mkdir()
        write_for_r(folder / name, data)
    bugs2c.compile(folder / "model.bug").check(folder / "data.npz")  # so that no timing has the compiler in it


def cpu_seconds(job) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def tell_python(folder: Path) -> None:
    model, fits = bugs2c.compile(folder / "model.bug"), []
    tell(fit=cpu_seconds(lambda: fits.append(model.sample(folder / "data.npz", monitor=["a", "b"], seed=1))))
    (fit,) = fits
    tell(criteria=cpu_seconds(lambda: fit.criteria(refit=False)), megabytes=peak_megabytes())
    tell(by_group=cpu_seconds(lambda: fit.criteria("g", refit=False)), dic=cpu_seconds(fit.dic))
    tell(evidence=cpu_seconds(fit.marginal_likelihood), sensitivity=cpu_seconds(fit.sensitivity))
    tell(predict=cpu_seconds(lambda: fit.predict(folder / "new.npz")))
    tell(report=cpu_seconds(lambda: fit.report(folder / "report.html")))


def in_python(folder: Path) -> dict:
    return measure(sys.executable, __file__, "--python", folder).checked().figures


def in_r(folder: Path) -> dict:
    return measure("Rscript", Path(__file__).with_suffix(".R"), folder).checked().figures


def on_command_line(folder: Path) -> dict:
    run, options = folder / "run", ["-d", folder / "data.npz", "-m", "a,b", "--seed", 1, "--no-report"]
    words = {
        "fit": ["run", folder / "model.bug", *options, "-o", run],
        "criteria": ["criteria", run, "--no-refit"],
        "by_group": ["criteria", run, "--no-refit", "--group", "g"],
        "dic": ["criteria", run, "--dic"],
        "evidence": ["evidence", run],
        "sensitivity": ["sensitivity", run],
        "predict": ["predict", run, "-d", folder / "new.npz"],
        "report": ["report", run],
    }
    outcomes = {job: measure(BUGS2C, *each).checked() for job, each in words.items()}
    return {job: outcome.cpu for job, outcome in outcomes.items()} | {"megabytes": outcomes["criteria"].megabytes}


def in_c(folder: Path) -> dict:
    """Here the fit is the starting and tuning of one chain."""
    library, chains = bugs2c.compile(folder / "model.bug").library, []

    def bound(name: str) -> BoundModel:
        data = dict(np.load(folder / f"{name}.npz"))
        data |= {"N": len(data["g"]), "J": data["g"].max()}
        return BoundModel(library, {key: Array(np.array(values, float)) for key, values in data.items()}, None, 1)

    def tune() -> None:
        chains.append(Chain(model, {}, 1, 0))
        chains[0].adapt(None)

    model, other = bound("data"), bound("other")
    return {"fit": cpu_seconds(tune), "carry_over": cpu_seconds(lambda: chains[0].carried_over(other, 2))}


INTERFACES = {"Python": in_python, "command": on_command_line, "R": in_r, "C": in_c}


def main(args: argparse.Namespace, scratch: Path) -> None:
    if "R" in args.through:
        install(scratch / "library")
        os.environ["R_LIBS"] = str(scratch / "library")
    print("CPU time as a multiple of the fit's, and the peak memory of the criteria. Only a and b are monitored.")
    for name in args.models:
        for rows in args.rows:
            (folder := scratch / f"{name}-{rows}").mkdir()
            write_problem(folder, MODELS[name], rows, args.seed)
            for interface in args.through:
                figures = INTERFACES[interface](folder)
                fit, memory = figures.pop("fit"), figures.pop("megabytes", 0)
                ratios = ", ".join(f"{job} {seconds / fit:.2g}" for job, seconds in figures.items())
                line = f"{name}, {rows:,} rows, {interface}: fit {fit:.2f} s; {ratios}"
                print(line + f"; {memory:.0f} MB" * bool(memory), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    parser.add_argument("--python", type=Path, help=argparse.SUPPRESS)
    if (arguments := parser.parse_args()).python:
        tell_python(arguments.python)
    else:
        with TemporaryDirectory() as temporary:
            main(arguments, Path(temporary))
