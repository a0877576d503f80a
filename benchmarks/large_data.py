"""Time and memory on large data, by phase.

python benchmarks/large_data.py crossed [--jags]          425,112 rows and 20,426 random effects, to convergence
python benchmarks/large_data.py bind SUITE [--jags]       the suite's `logistic` at a million rows
python benchmarks/large_data.py scaling SUITE [NAME...]   the suite's problems at 1, 10 and 100 times their size

SUITE is a folder with problems.py and models/. `--seconds` limits each measurement.
"""

import argparse
import resource
import runpy
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import READ_IN_R, measure, tell, write_for_r

import bugs2c
from bugs2c.native.handles import Chain, Monitor
from bugs2c.sampling.team import Team

CROSSED = """model {
  for (i in 1:N) { y[i] ~ dnorm(b0 + b1 * x1[i] + b2 * x2[i] + u[person[i]] + v[site[i]], tau) }
  for (j in 1:J) { u[j] ~ dnorm(0, tau.u) }
  for (k in 1:K) { v[k] ~ dnorm(0, tau.v) }
  b0 ~ dnorm(0, 1.0E-4); b1 ~ dnorm(0, 1.0E-4); b2 ~ dnorm(0, 1.0E-4)
  tau ~ dgamma(0.001, 0.001); tau.u ~ dgamma(0.001, 0.001); tau.v ~ dgamma(0.001, 0.001)
}"""
JAGS_COMPILES = (
    READ_IN_R
    + """
began <- cpu(); model <- jags.model("model.bug", data, n.adapt = 0, quiet = TRUE)
cat(sprintf('{"compile": %f}\\n', cpu() - began))"""
)


def crossed_data() -> dict:
    rng, rows, people, sites = np.random.default_rng(1), 425_112, 20_000, 426
    person, site, (x1, x2) = rng.integers(people, size=rows), rng.integers(sites, size=rows), rng.normal(size=(2, rows))
    y = rng.normal(1 + 0.5 * x1 - 0.3 * x2 + rng.normal(0, 0.7, people)[person] + rng.normal(0, 0.4, sites)[site])
    return {"N": rows, "J": people, "K": sites, "y": y, "x1": x1, "x2": x2, "person": person + 1, "site": site + 1}


def problem(suite: str, name: str, rows: int = 0, factor: int = 1):
    simulate, size = runpy.run_path(f"{suite}/problems.py")["PROBLEMS"][name]
    return Path(suite, "models", f"{name}.bug"), simulate(np.random.default_rng(1), rows or size * factor)


def megabytes() -> float:
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, 1)


def timed(phase: str, job):
    def run(*arguments):
        began = time.process_time()
        result = job(*arguments)
        tell(**{phase: round(time.process_time() - began, 4)})
        return result

    return run


def own_crossed() -> None:
    data, began, cpu = crossed_data(), time.perf_counter(), time.process_time()
    model = bugs2c.compile(code=CROSSED)
    model.prepare = timed("bind", model.prepare)
    Team.start, Team.adapt = timed("start", Team.start), timed("burn-in", Team.adapt)
    fit = model.sample(data, monitor=["b0", "b1", "b2", "tau", "tau.u", "tau.v"], seed=1, threads=2)
    tell(cpu=time.process_time() - cpu, wall=time.perf_counter() - began, converged=bool(fit.converged))
    tell(iterations=str(fit.iterations), ess=fit.verdict.ess.min(), rhat=fit.verdict.rhat.max())


def own_bind(suite: str) -> None:
    path, made = problem(suite, "logistic", rows=10**6)
    model = bugs2c.compile(path)
    tell(megabytes_before=megabytes())
    timed("bind", model.prepare)(made.data, [])


def own_scaling(suite: str, name: str, factor: str) -> None:
    path, made = problem(suite, name, factor=int(factor))
    model, before = bugs2c.compile(path), megabytes()
    bound = timed("bind", model.prepare)(made.data, []).model
    chain = timed("start", Chain)(bound, {}, 1, 0)
    timed("burn-in", chain.adapt)(None)
    monitor, began, draws = Monitor(bound, made.monitor), time.process_time(), 0
    while time.process_time() - began < 0.2:
        chain.draw(monitor, np.empty((1 + draws // 2, len(monitor.cells))), 1)
        draws += 1 + draws // 2
    tell(microseconds=round(1e6 * (time.process_time() - began) / draws, 2), megabytes=round(megabytes() - before, 1))


def show(label: str, outcome) -> None:
    ending = f"; ended with status {outcome.status} {outcome.errors[-200:]}" if outcome.status else ""
    print(f"{label}: {outcome.figures}; in all {outcome.cpu:.1f} CPU s, {outcome.megabytes:.0f} MB{ending}", flush=True)


def jags_compiles(text: str, data: dict, seconds: float) -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "model.bug").write_text(text)
        write_for_r(Path(folder), data)
        show("JAGS", measure("Rscript", "-e", JAGS_COMPILES, folder, seconds=seconds, memory=16 << 30))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("check", choices=["crossed", "bind", "scaling"])
    parser.add_argument("suite", nargs="?")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jags", action="store_true")
    parser.add_argument("--seconds", type=float, default=1800)
    asked = parser.parse_args()

    def own(*words):
        return measure(sys.executable, __file__, "--own", asked.check, *words, seconds=asked.seconds)

    if asked.check == "crossed":
        show("bugs2c", own())
        if asked.jags:
            jags_compiles(CROSSED, crossed_data(), asked.seconds)
    elif asked.check == "bind":
        show("bugs2c", own(asked.suite))
        if asked.jags:
            path, made = problem(asked.suite, "logistic", rows=10**6)
            jags_compiles(path.read_text(), made.data, asked.seconds)
    else:
        for name in asked.names or sorted(path.stem for path in Path(asked.suite, "models").glob("*.bug")):
            for factor in (1, 10, 100):
                show(f"{name} x{factor}", own(asked.suite, name, factor))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--own"]:
        {"crossed": own_crossed, "bind": own_bind, "scaling": own_scaling}[sys.argv[2]](*sys.argv[3:])
    else:
        main()
