"""Time and memory on large data, by phase.

python benchmarks/large_data.py crossed [VARIANT...]      425,112 rows and 20,426 random effects, to convergence
python benchmarks/large_data.py rows                      a model like it from a CSV file, at one and ten million rows
python benchmarks/large_data.py bind SUITE                the suite's `logistic` at a million rows
python benchmarks/large_data.py converging SUITE [NAME...]  the time to convergence at 1, 10 and 100 times the size
python benchmarks/large_data.py scaling SUITE [NAME...]   the suite's problems at 1, 10 and 100 times their size

SUITE is a folder with problems.py and models/, such as benchmarks/race.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas
from crossed import CROSSED_ROWS, VARIANTS, Variant, crossed_sizes
from measuring import READ_IN_R, Outcome, forget_peak, measure, peak_megabytes, problem, tell, write_for_r

import bugs2c
from bugs2c.native.handles import Chain, Monitor

CONVERGING = (
    "{seconds:.1f} s ({cpu:.2f} CPU s), converged {converged}, ESS {ess:.0f}, "
    "{iterations} iterations with {burnin} of burn-in"
)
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


def crossed_columns(rows: int) -> dict:
    rng, (_, people, sites) = np.random.default_rng(1), crossed_sizes(rows).values()
    person, site, (x1, x2) = rng.integers(people, size=rows), rng.integers(sites, size=rows), rng.normal(size=(2, rows))
    y = rng.normal(1 + 0.5 * x1 - 0.3 * x2 + rng.normal(0, 0.7, people)[person] + rng.normal(0, 0.4, sites)[site])
    return {"y": y, "x1": x1, "x2": x2, "person": person + 1, "site": site + 1}


def timed(job, *arguments):
    began = time.process_time()
    return job(*arguments), time.process_time() - began


def converge(model: bugs2c.Model, data: dict, monitor: list[str], threads: int) -> None:
    began, cpu = time.perf_counter(), time.process_time()
    fit = model.sample(data, monitor=monitor, seed=1, threads=threads, progress=False)
    tell(seconds=time.perf_counter() - began, cpu=time.process_time() - cpu, converged=bool(fit.converged))
    tell(ess=np.nanmin(fit.verdict.ess), burnin=fit.iterations[0] - 1, iterations=fit.iterations[-1])


def own_crossed(variant: str, rows: str) -> None:
    chosen = VARIANTS[variant]
    converge(bugs2c.compile(code=chosen.code), chosen.data(int(rows)), chosen.monitor, 2)


def own_converging(suite: str, name: str, factor: str, threads: str) -> None:
    path, made = problem(suite, name, factor=int(factor))
    converge(bugs2c.compile(path), made.data, made.monitor, int(threads))


def own_rows(folder: str, rows: str) -> None:
    sizes = crossed_sizes(int(rows))
    model = bugs2c.compile(code=CROSSED)
    data, read = timed(bugs2c.read_data, Path(folder, "rows.csv"))
    prepared, bind = timed(model.prepare, data | sizes, [])
    chain, start = timed(Chain, prepared.model, {}, 1, 0)
    sweeps = timed(chain.adapt, 20)[1]
    tell(read=read, bind=bind, start=start, sweep=sweeps / 20, megabytes=peak_megabytes())


def own_bind(suite: str, rows: str) -> None:
    path, made = problem(suite, "logistic", rows=int(rows))
    model = bugs2c.compile(path)
    forget_peak()  # of simulating the data, which themselves still count
    tell(seconds=timed(model.prepare, made.data, [])[1], megabytes=peak_megabytes())


def own_scaling(suite: str, name: str, factor: str) -> None:
    path, made = problem(suite, name, factor=int(factor))
    model = bugs2c.compile(path)
    forget_peak()
    before = peak_megabytes()
    prepared, bind = timed(model.prepare, made.data, [])
    chain, start = timed(Chain, prepared.model, {}, 1, 0)
    burnin = timed(chain.adapt, None)[1]
    megabytes = peak_megabytes() - before
    monitor, seconds, draws = Monitor(prepared.model, made.monitor[:1]), 0.0, 0
    while seconds < 0.2 or draws < 20:
        rows = np.empty((1 + draws // 2, len(monitor.cells)))
        seconds, draws = seconds + timed(chain.draw, monitor, rows, 1)[1], draws + len(rows)
    tell(steps=round(max([1, *(move.steps for move in chain.diagnostics().moves if not move.reason)])))
    tell(bind=bind, start=start, burnin=burnin, iteration=seconds / draws, megabytes=megabytes)


def own(check: str, *words, seconds: float = 3600) -> Outcome:
    return measure(sys.executable, __file__, "--own", check, *words, seconds=seconds)


def against_jags(text: str, data: dict, seconds: float, megabytes: float, limit: float) -> None:
    """A compilation that is stopped still gives lower bounds."""
    if not limit:
        return
    with TemporaryDirectory() as folder:
        Path(folder, "model.bug").write_text(text)
        write_for_r(Path(folder), data)
        outcome = measure("Rscript", "-e", JAGS_COMPILES, folder, seconds=limit, memory=16 << 30)
    if outcome.status > 0 and "alloc" not in outcome.errors:
        outcome.checked()
    theirs, how = outcome.figures.get("compile", outcome.cpu), "stopped after" if outcome.status else "compiles in"
    print(f"JAGS: {how} {theirs:.1f} CPU s and {outcome.megabytes:.0f} MB: ", end="")
    print(f"{theirs / seconds:.1f} times the time and {outcome.megabytes / megabytes:.1f} times the memory")


def against_lme4(variant: Variant, data: dict, limit: float) -> None:
    if not limit:
        return
    with TemporaryDirectory() as folder:
        write_for_r(Path(folder), data)
        outcome = measure("Rscript", "-e", READ_IN_R + variant.lme4, folder, seconds=limit, memory=16 << 30)
    if outcome.status < 0:
        print(f"lme4: stopped after {outcome.cpu:.0f} CPU s")
    else:
        print(f"lme4: {outcome.checked().figures['fit']:.1f} CPU s")


def crossed(asked: argparse.Namespace) -> None:
    rows = asked.rows or CROSSED_ROWS
    for name in [asked.suite, *asked.names] if asked.suite else VARIANTS:
        variant = VARIANTS[name]
        bugs2c.compile(code=variant.code)
        outcome = own("crossed", name, rows).checked()
        print(f"{name}: {CONVERGING.format(**outcome.figures)}; {outcome.megabytes:.0f} MB", flush=True)
        against_jags(variant.code, variant.data(rows), outcome.figures["seconds"], outcome.megabytes, asked.jags)
        against_lme4(variant, variant.data(rows), asked.lme4)


def names_in(asked: argparse.Namespace) -> list[str]:
    return asked.names or sorted(path.stem for path in Path(asked.suite, "models").glob("*.bug"))


def converging(asked: argparse.Namespace) -> None:
    for name in names_in(asked):
        usual = 0.0
        for factor in [1, *asked.factors]:
            outcome = own("converging", asked.suite, name, factor, asked.threads, seconds=asked.seconds)
            if outcome.status:
                print(f"{name} x{factor}: NO RESULT after {outcome.cpu:.0f} CPU s {outcome.errors[-200:]}", flush=True)
                break
            found = outcome.figures
            usual = usual or found["cpu"]
            growth = found["cpu"] / usual / factor
            print(f"{name} x{factor}: {CONVERGING.format(**found)}; {growth:.2f} times linear", flush=True)


def many_rows(asked: argparse.Namespace) -> None:
    line = "read {read:.1f}, bind {bind:.1f}, start {start:.2f}, a sweep {sweep:.3f} s; {megabytes:.0f} MB"
    most = asked.rows or 10**7
    for rows in (most // 10, most):
        with TemporaryDirectory() as folder:
            pandas.DataFrame(crossed_columns(rows)).round(4).to_csv(Path(folder, "rows.csv"), index=False)
            print(f"{rows:,} rows: {line.format(**own('rows', folder, rows).checked().figures)}", flush=True)


def bind(asked: argparse.Namespace) -> None:
    rows = asked.rows or 10**6
    found = own("bind", asked.suite, rows).checked().figures
    print(f"bugs2c: binds in {found['seconds']:.2f} CPU s and {found['megabytes']:.0f} MB", flush=True)
    path, made = problem(asked.suite, "logistic", rows=rows)
    against_jags(path.read_text(), made.data, found["seconds"], found["megabytes"], asked.jags)


def scaling(asked: argparse.Namespace) -> None:
    line = "bind {bind:.3f}, start {start:.3f}, burn-in {burnin:.2f}, iteration {iteration:.2e} s"
    line += " in {steps} steps; {megabytes:.1f} MB"
    for name in names_in(asked):
        usual = own("scaling", asked.suite, name, 1).checked().figures
        print(f"{name} x1: {line.format(**usual)}", flush=True)
        for factor in asked.factors:
            outcome = own("scaling", asked.suite, name, factor, seconds=asked.seconds)
            if outcome.status < 0:
                print(f"{name} x{factor}: NOT MEASURED, as it was stopped after {outcome.cpu:.0f} CPU s", flush=True)
                continue
            found = outcome.checked().figures
            slower = found["iteration"] / usual["iteration"] / factor
            larger = found["megabytes"] / max(usual["megabytes"], 1) / factor  # Less than 1 MB cannot be told apart.
            growth = f"time {slower:.2f} and memory {larger:.2f} times linear{' (OVER)' * (max(slower, larger) > 1.5)}"
            print(f"{name} x{factor}: {line.format(**found)}; {growth}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("check", choices=["crossed", "rows", "bind", "converging", "scaling"])
    parser.add_argument("suite", nargs="?")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jags", type=float, default=0, metavar="SECONDS", help="let JAGS compile for up to this long")
    parser.add_argument("--lme4", type=float, default=0, metavar="SECONDS", help="let lme4 fit for up to this long")
    parser.add_argument("--threads", type=int, default=1, help="for converging")
    parser.add_argument("--rows", type=int, help="another size for crossed, rows or bind")
    parser.add_argument("--factors", type=int, nargs="+", default=[10, 100], help="other sizes of a suite's problems")
    parser.add_argument("--seconds", type=float, default=300, help="the limit on each of those")
    asked = parser.parse_args()
    if asked.check in ("bind", "converging", "scaling") and not asked.suite:
        parser.error(f"{asked.check} needs SUITE")
    checks = {"crossed": crossed, "rows": many_rows, "bind": bind, "converging": converging, "scaling": scaling}
    checks[asked.check](asked)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--own"]:
        globals()[f"own_{sys.argv[2]}"](*sys.argv[3:])
    else:
        main()
