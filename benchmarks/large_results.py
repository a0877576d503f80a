"""Time a summary and CODA files of many nodes, beside R's coda and JAGS.

python benchmarks/large_results.py [NODES]
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bugs2c
from bugs2c.analysis.files import coda

CHAINS, DRAWS = 4, 1000


def seconds(job, clock=time.perf_counter) -> float:
    began = clock()
    job()
    return clock() - began


def r_summary(nodes: int) -> float:
    script = f"""library(coda)
        x <- mcmc.list(lapply(1:{CHAINS}, function(chain) mcmc(matrix(rnorm({DRAWS} * {nodes}), {DRAWS}))))
        cat(system.time(summary(x))[["elapsed"]])"""
    return float(subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout)


def jags_coda(nodes: int, folder: Path) -> float:
    """The time between two empty files that the script makes, before and after its `coda` command."""
    (folder / "model.bug").write_text(f"model {{ for (i in 1:{nodes}) {{ x[i] ~ dnorm(0, 1) }} }}")
    steps = [f"compile, nchains({CHAINS})", "initialize", "monitor x", f"update {DRAWS}"]
    script = ["model in model.bug", *steps, "data to before", "coda *", "data to after", "exit", ""]
    subprocess.run(["jags"], input="\n".join(script), text=True, cwd=folder, capture_output=True, check=True)
    assert (folder / f"CODAchain{CHAINS}.txt").stat().st_size > nodes * DRAWS
    return (folder / "after").stat().st_mtime - (folder / "before").stat().st_mtime


def write_coda(fit: bugs2c.Fit, folder: Path) -> None:
    coda.write_index(folder / "CODAindex.txt", fit.names, DRAWS)
    for number, draws in enumerate(fit.draws, 1):
        coda.write_chain(folder / f"CODAchain{number}.txt", draws, fit.iterations)


def main(nodes: int) -> None:
    draws = np.random.default_rng(1).normal(size=(CHAINS, DRAWS, nodes))
    fit = bugs2c.Fit(draws, [f"x[{node + 1}]" for node in range(nodes)])
    print(f"{nodes:,} nodes, {CHAINS} chains of {DRAWS:,} draws")
    with TemporaryDirectory() as ours, TemporaryDirectory() as theirs:
        for job, own, peer, other in (
            ("summary", seconds(fit.summary), "R's coda", r_summary(nodes)),
            ("CODA files", seconds(lambda: write_coda(fit, Path(ours))), "JAGS", jags_coda(nodes, Path(theirs))),
        ):
            print(f"{job}: {own:.1f} s; {peer} {other:.1f} s; {other / own:.1f} times as fast")
        print(f"reading the files back: {seconds(lambda: bugs2c.read_coda(ours)):.1f} s")
        report = Path(ours, "report.html")
        fresh = fit.select()
        ratio = 1 / seconds(fresh.summary, time.process_time) * seconds(lambda: fresh.report(report), time.process_time)
        print(f"report: {ratio:.1f} times the summary's CPU time, {report.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
