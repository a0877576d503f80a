"""Time each analysis against the fit that it follows, from Python and the command line, on small and large data.

python benchmarks/analyses.py [ROWS ...]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import BUGS2C, measure, peak_megabytes, tell

import bugs2c

PRIORS = "a ~ dnorm(0, 0.1); b ~ dnorm(0, 0.1)"
MODELS = {
    "regression": f"for (i in 1:N) {{ y[i] ~ dbin(ilogit(a + b * x[i]), 5) }}; {PRIORS}",
    "groups": f"""for (i in 1:N) {{ y[i] ~ dbin(ilogit(u[g[i]] + b * x[i]), 5) }}
        for (j in 1:J) {{ u[j] ~ dnorm(a, tau) }}; tau ~ dgamma(1, 1); {PRIORS}""",
    "occupancy": f"""for (i in 1:N) {{ z[i] ~ dbern(psi); y[i] ~ dbin(z[i] * ilogit(a + b * x[i]), 5) }}
        psi ~ dunif(0, 1); {PRIORS}""",
}
NEW_ROWS = 1000


def simulated(rows: int, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=rows), np.arange(rows) // 50
    chances = 1 / (1 + np.exp(-0.5 * x - rng.normal(0, 0.5, rows)[g]))
    return {"x": x, "g": g + 1, "y": rng.binomial(5, chances) * (rng.random(rows) < 0.8)}


def cpu_seconds(job) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def in_python(folder: Path) -> None:
    model, fits = bugs2c.compile(folder / "model.bug"), []
    tell(fit=cpu_seconds(lambda: fits.append(model.sample(folder / "data.npz", monitor=["a", "b"], seed=1))))
    fit = fits[0].select()
    tell(criteria=cpu_seconds(fit.criteria), megabytes=peak_megabytes())
    tell(
        dic=cpu_seconds(fit.dic),
        evidence=cpu_seconds(fit.marginal_likelihood),
        sensitivity=cpu_seconds(fit.sensitivity),
    )
    tell(predict=cpu_seconds(lambda: fit.predict(folder / "new.npz")))
    tell(report=cpu_seconds(lambda: fits[0].report(folder / "report.html")))


def on_command_line(folder: Path) -> dict:
    run = folder / "run"
    words = {
        "fit": [
            "run",
            folder / "model.bug",
            "-d",
            folder / "data.npz",
            "-m",
            "a,b",
            "--seed",
            1,
            "--no-report",
            "-o",
            run,
        ],
        "criteria": ["criteria", run],
        "dic": ["criteria", run, "--dic"],
        "evidence": ["evidence", run],
        "sensitivity": ["sensitivity", run],
        "predict": ["predict", run, "-d", folder / "new.npz"],
        "report": ["report", run],
    }
    outcomes = {job: measure(BUGS2C, *each).checked() for job, each in words.items()}
    return {job: outcome.cpu for job, outcome in outcomes.items()} | {"megabytes": outcomes["criteria"].megabytes}


def main(sizes: list[int]) -> None:
    print("CPU time as a multiple of the fit's, and the peak memory of the criteria. Only a and b are monitored.")
    for name, code in MODELS.items():
        for rows in sizes:
            with TemporaryDirectory() as scratch:
                folder, new = Path(scratch), simulated(NEW_ROWS + 1, 2)
                (folder / "model.bug").write_text(f"model {{ {code} }}")
                np.savez(folder / "data.npz", **simulated(rows, 1))
                np.savez(folder / "new.npz", x=new["x"], g=new["g"])
                python = measure(sys.executable, __file__, "--python", folder).checked().figures
                for interface, figures in (("Python", python), ("command", on_command_line(folder))):
                    fit, memory = figures.pop("fit"), figures.pop("megabytes")
                    ratios = ", ".join(f"{job} {seconds / fit:.1f}" for job, seconds in figures.items())
                    print(f"{name}, {rows:,} rows, {interface}: fit {fit:.2f} s; {ratios}; {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--python"]:
        in_python(Path(sys.argv[2]))
    else:
        main([int(rows) for rows in sys.argv[1:]] or [1000, 100_000])
