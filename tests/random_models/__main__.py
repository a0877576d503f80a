"""The long run: `python -m tests.random_models COUNT [FIRST_SEED] [--extreme]`. It exits with 1 after any fault."""

import argparse
import contextlib
import io
import os
import signal
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from .checks import check
from .extremes import check_extreme, extreme_model
from .writer import random_model

PATIENCE = 600  # seconds for one model


def ordinary(seed):
    return check(random_model(seed), uses_jags=seed % 3 == 0)


def extreme(seed):
    assert check_extreme(extreme_model(seed), seed), "it says that it has not converged"
    return []


def outcome(kind, seed):
    """The checks that this model passed, or the fault that it showed."""
    signal.alarm(PATIENCE)
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return kind(seed), None
    except Exception:
        return [], traceback.format_exc(limit=-3)


def run(kind, seeds):
    tally, pool = Counter(), ProcessPoolExecutor(1)
    for seed in seeds:
        try:
            passed, fault = pool.submit(outcome, kind, seed).result()
        except BrokenProcessPool:
            passed, fault, pool = [], "it crashed or hung", ProcessPoolExecutor(1)
        tally.update(["models", *passed, *["faults"] * bool(fault)])
        if fault:
            model = f"extreme_model({seed})\n{extreme_model(seed).code}" if kind is extreme else random_model(seed)
            print(f"FAULT in {model}\n{fault}", flush=True)
        if tally["models"] % 25 == 0 or seed == seeds[-1]:
            print(f"to seed {seed}:", ", ".join(f"{name} {count}" for name, count in tally.items()), flush=True)
    return tally["faults"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("--extreme", action="store_true", help="vague priors, large counts and large sizes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("BUGS2C_CACHE", cache)
        seeds = range(arguments.first, arguments.first + arguments.count)
        raise SystemExit(run(extreme if arguments.extreme else ordinary, seeds) > 0)
