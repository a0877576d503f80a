"""The speed gate: effective draws for each unit of counted work, against the figures in gate.json.

Nothing is timed, so a busy machine gives the same answer. The work is the runtime's own count of additions, for the
kept iterations; the effective size is that of the worst monitored node, in its bulk or either tail.
"""

import json
import logging
import runpy
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.stats import gmean

import bugs2c

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE / "race"), str(HERE.parent / "tools")]
from chains import robust_ess  # noqa: E402

SUITES = {"race": HERE / "race", "neighbours": HERE / "neighbours", "hard": HERE / "race" / "hard"}
RECORDED = HERE / "gate.json"
SEEDS, CHAINS, DRAWS, MOST_NODES = (1, 2, 3), 2, 2000, 40
LEAST_MEAN, LEAST_EACH = 0.9, 0.5
BILLION = 1e9


class Problem(NamedTuple):
    suite: str
    name: str

    def __str__(self) -> str:
        return f"{self.suite}/{self.name}"


def simulators(suite: str) -> dict:
    return runpy.run_path(str(SUITES[suite] / "problems.py"))["PROBLEMS"]


def rates(problem: Problem) -> list[float]:
    """Effective draws for each billion additions, at each seed."""
    logging.disable(logging.WARNING)
    simulate, size = simulators(problem.suite)[problem.name]
    found = []
    for seed in SEEDS:
        case = simulate(np.random.default_rng(seed), size)
        model = bugs2c.compile(SUITES[problem.suite] / "models" / f"{problem.name}.bug", case.data)
        fit = model.sample(case.data, monitor=case.monitor, chains=CHAINS, draws=DRAWS, seed=seed, threads=1)
        nodes = [np.asarray(fit[name], float) for name in fit.names[:: len(fit.names) // MOST_NODES + 1]]
        work = sum(move.work for chain in fit.record.chains for move in chain.moves)
        found.append(BILLION * min(robust_ess(node) for node in nodes if node.std() > 0) / work)
    return found


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--suite", "suites", multiple=True, default=["race", "neighbours"], type=click.Choice(list(SUITES)))
@click.option("--record", is_flag=True, help="Keep these figures as the ones to meet.")
@click.option("--jobs", default=2, help="Problems to run at once.")
def main(names: tuple[str, ...], suites: tuple[str, ...], record: bool, jobs: int) -> None:
    recorded = json.loads(RECORDED.read_text())
    problems = [Problem(suite, name) for suite in suites for name in simulators(suite) if name in names or not names]
    ratios = {}
    with ProcessPoolExecutor(jobs) as pool:
        for problem, found in zip(problems, pool.map(rates, problems), strict=True):
            rate = float(f"{gmean(found):.3g}")
            ratios[problem] = rate / recorded.get(str(problem), np.inf)
            recorded[str(problem)] = rate
            print(
                f"{problem!s:22}{rate:10.4g}{ratios[problem]:7.2f}   ", *(f"{each:.3g}" for each in found), flush=True
            )
    mean, worst = gmean(list(ratios.values())), min(ratios, key=ratios.get)
    print(f"{mean:.2f} of the recorded rates on the geometric mean; the worst is {worst}, at {ratios[worst]:.2f}")
    if record:
        RECORDED.write_text(json.dumps(recorded, indent=2, sort_keys=True) + "\n")
    elif mean < LEAST_MEAN or ratios[worst] < LEAST_EACH:
        sys.exit(f"the gate asks for {LEAST_MEAN} on the mean and {LEAST_EACH} of each")


if __name__ == "__main__":
    main()
