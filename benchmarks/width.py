"""Each feature's time through Python, the command line and C; and the wait for a small analysis, beside `jags`.

python benchmarks/width.py features [ROWS...]        by default at 200 and 100,000 rows
python benchmarks/width.py wait SUITE [NAME...]      SUITE is a folder with problems.py and models/
"""

import json
import subprocess
import sys
import time
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import BUGS2C, measure, problem

import bugs2c
from bugs2c.data import write_r_dump, write_s_list
from bugs2c.errors import Source
from bugs2c.syntax import parse_model

MODEL = """model {
  for (i in 1:length(y)) { y[i] ~ dpois(mu[i]); log(mu[i]) <- a + b * x[i] + u[g[i]] }
  for (j in 1:max(g)) { u[j] ~ dnorm(0, tau) }
  a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); tau ~ dgamma(1, 1)
}"""
RUN = {"chains": 1, "burnin": 100, "draws": 500, "seed": 1}  # width.c makes the same run
SMALL_PROBLEMS = ["growth", "germination", "hospitals", "zeros", "exposure", "admissions", "logistic"]
ESS, JAGS_BURNIN, JAGS_DRAWS = 400, 1000, 1000


def data_files(data: dict) -> dict[str, Path]:
    rows = [list(map(repr, row)) for row in zip(*(column.tolist() for column in data.values()), strict=True)]
    texts = {
        "list.txt": write_s_list(data),
        "dump.R": write_r_dump(data),
        "table.txt": "\n".join([" ".join(f"{name}[]" for name in data), *map(" ".join, rows), "END"]),
        "data.csv": "\n".join(map(",".join, [list(data), *rows])),
        "data.json": json.dumps({name: column.tolist() for name, column in data.items()}),
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    np.savez("data.npz", **data)
    return {name: Path(name) for name in [*texts, "data.npz"]}


def features(rows: int) -> dict[str, float]:
    """CPU seconds. There is a group for each 20 rows, and a statement to parse for each 50."""
    times = {}

    def timed(label, job, *arguments, **options):
        began = time.process_time()
        result = job(*arguments, **options)
        times[f"Python: {label}"] = time.process_time() - began
        return result

    rng, groups = np.random.default_rng(1), np.arange(rows) % (rows // 20)
    x = rng.normal(size=rows).round(4)
    data = {"y": rng.poisson(np.exp(0.3 * x + rng.normal(0, 0.5, rows // 20)[groups])), "x": x, "g": groups + 1}
    Path("width.bug").write_text(MODEL)
    model, built = bugs2c.compile("width.bug"), bugs2c.build("width.bug")
    statements = "\n".join(f"y{k} ~ dnorm(a + b * x[{k + 1}], tau)" for k in range(rows // 50))
    timed("parse", parse_model, Source("long.bug", f"model {{\n{statements}\n}}"))
    for name, path in data_files(data).items():
        timed(f"read {name}", bugs2c.read_data, path)
    timed("compile, cached", bugs2c.compile, "width.bug")
    timed("bind", model.prepare, data, [])
    sample = partial(model.sample, data, progress=False, **RUN)
    timed("sample", sample, monitor="b")
    fit = timed("sample, monitoring u", sample, monitor="u")
    timed("sample, streaming u", sample, monitor="u", output="streamed")
    timed("sample, moments of u", sample, monitor="b", moments="u")
    timed("summary of u", fit.summary)
    timed("write CODA", fit.save, "coda")
    timed("read CODA", bugs2c.read_coda, "coda")

    run = ["run", "width.bug", "-d", "list.txt", *(f"--{option}={value}" for option, value in RUN.items())]
    commands = {
        "check": ["check", "width.bug", "-d", "list.txt"],
        "run": [*run, "-m", "b"],
        "run, monitoring u": [*run, "-m", "u"],
        "run, writing u": [*run, "-m", "u", "-o", "out", "--no-report"],
        "stats": ["stats", "out"],
    }
    measure(BUGS2C, *commands["check"]).checked()  # Data files can settle the dialect, and so call for a build.
    times |= {f"command: {label}": measure(BUGS2C, *words).checked().cpu for label, words in commands.items()}

    np.array(list(data.values()), float).tofile("data.f64")
    driver = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", "-I.", driver, built.library.absolute(), "-o", "width"], check=True)
    return times | {f"C: {label}": cpu for label, cpu in measure("./width", rows).checked().figures.items()}


def wait(suite: Path, name: str) -> None:
    """JAGS is given good starts, and is spared finding its length: a pilot run's time is scaled to what is needed."""
    path, made = problem(suite, name)
    Path("data.R").write_text(write_r_dump(made.data))
    Path("inits.R").write_text(write_r_dump(made.inits))
    command = [BUGS2C, "run", path, "-d", "data.R", "-m", ",".join(made.monitor), "--ess", ESS, "--seed"]
    measure(*command, 0).checked()  # fills the cache
    own = sorted((measure(*command, seed).checked() for seed in (1, 2, 3)), key=lambda run: run.seconds)[1]
    steps = [f'model in "{path}"', "data in data.R", "compile, nchains(4)", "parameters in inits.R", "initialize"]
    steps += [f"update {JAGS_BURNIN}", *(f"monitor {node}" for node in made.monitor), f"update {JAGS_DRAWS}"]
    Path("script").write_text("\n".join([*steps, "coda *", "exit", ""]))
    pilot = measure("jags", "script").checked().cpu
    draws = JAGS_DRAWS * ESS / np.nanmin(bugs2c.read_coda(".").verdict.ess)
    theirs = pilot * (JAGS_BURNIN + draws) / (JAGS_BURNIN + JAGS_DRAWS)
    print(f"{name:12} bugs2c {own.seconds:.2f} s ({own.cpu:.2f} CPU s); jags {theirs:.2f} s", end=" ")
    print(f"for {draws:,.0f} draws: {theirs / own.seconds:.1f} times as long", flush=True)


def in_scratch_folder(job, *arguments):
    with TemporaryDirectory() as folder, chdir(folder):
        return job(*arguments)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["features", *sizes]:
            columns = {int(rows): in_scratch_folder(features, int(rows)) for rows in sizes or (200, 100_000)}
            print(f"{'CPU milliseconds':32}", *(f"{rows:>9,} rows" for rows in columns))
            for label in next(iter(columns.values())):
                print(f"{label:32}", *(f"{1e3 * times[label]:14,.1f}" for times in columns.values()))
        case ["wait", suite, *names]:
            for name in names or SMALL_PROBLEMS:
                in_scratch_folder(wait, Path(suite).absolute(), name)
        case _:
            sys.exit(__doc__)
