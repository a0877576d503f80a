"""The long run: `python -m tests.random_models COUNT [FIRST_SEED]`. It goes on past faults, and exits with 1 if any."""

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
from .writer import random_model

PATIENCE = 600  # seconds for one model


def outcome(seed):
    """The checks that this model passed, or the fault that it showed."""
    signal.alarm(PATIENCE)
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return check(random_model(seed), uses_jags=seed % 3 == 0), None
    except Exception:
        return [], traceback.format_exc(limit=-3)


def run(seeds):
    tally, pool = Counter(), ProcessPoolExecutor(1)
    for seed in seeds:
        try:
            passed, fault = pool.submit(outcome, seed).result()
        except BrokenProcessPool:
            passed, fault, pool = [], "it crashed or hung", ProcessPoolExecutor(1)
        tally.update(["models", *passed, *["faults"] * bool(fault)])
        if fault:
            print(f"FAULT in {random_model(seed)}\n{fault}", flush=True)
        if tally["models"] % 25 == 0 or seed == seeds[-1]:
            print(f"to seed {seed}:", ", ".join(f"{name} {count}" for name, count in tally.items()), flush=True)
    return tally["faults"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("first", type=int, nargs="?", default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("BUGS2C_CACHE", cache)
        raise SystemExit(run(range(arguments.first, arguments.first + arguments.count)) > 0)
