#!/usr/bin/env python3
"""Run corpus cases through the installed bugs2c, on its defaults, and judge them by corpus/FORMAT.md.

Give it case folders, or folders that hold them. It prints each failure and a count, and exits 1 on any.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from chains import ess, mcse

Case = dict[str, Any]
CASE_FILES = ("case.json", "expect.json")
COMMAND = str(Path(sys.executable).with_name("bugs2c"))


def wrong_nodes(folder: Path, case: Case, args: argparse.Namespace) -> list[str]:
    import bugs2c

    reference = case["reference"] | case.get("reference_slow", {})
    data = [folder / name for name in case["data"]]
    if args.library:
        built = tempfile.TemporaryDirectory()
        subprocess.run([COMMAND, "build", folder / case["model"], "-o", built.name], check=True, stdout=sys.stderr)
        model = bugs2c.load(next(Path(built.name).glob("*.so")))
    else:
        model = bugs2c.compile(folder / case["model"], data)
    inits = [] if args.no_inits else [folder / name for name in case["inits"]] or None
    fit = model.sample(data, inits, monitor=list(reference), ess=args.ess, seed=args.seed, threads=1, progress=False)
    if args.or_unconverged and not fit.converged:
        return []
    faults = []
    for node, right in reference.items():
        draws = np.asarray(fit[node], dtype=float)
        mean, sd = draws.mean(), draws.std()
        sd_slack = 4 * mcse((draws - mean) ** 2) / (2 * sd) if sd > 0 else 0
        if not abs(mean - right["mean"]) <= 0.05 * right["sd"] + 4 * np.hypot(mcse(draws), right["mcse"]):
            faults.append(f"{node} has mean {mean:.4g}, not {right['mean']:.4g}")
        elif not right["sd"] / 1.2 - sd_slack <= sd <= right["sd"] * 1.2 + sd_slack:
            faults.append(f"{node} has sd {sd:.4g}, not {right['sd']:.4g}")
        elif ess(draws) < 200:
            faults.append(f"{node} has only {ess(draws):.0f} effective draws")
    return faults


def refusal_fault(folder: Path, case: Case, timeout: float) -> str:
    files = [word for flag, key in (("-d", "data"), ("-i", "inits")) for name in case[key] for word in (flag, name)]
    command = [COMMAND, "run", case["model"], *files]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=timeout)
    if done.returncode != 1 or "Traceback" in done.stderr:
        return f"expected a clean refusal; status {done.returncode}: {done.stderr.strip()[-150:]!r}"

    def mentioned(words: str) -> bool:
        line = re.fullmatch(r"line (\d+)", words)
        pattern = rf"(line |\w:){line[1]}\b" if line else re.escape(words)
        return re.search(pattern, done.stderr, re.IGNORECASE) is not None

    missing = [words for words in case["error_mentions"] if not mentioned(words)]
    return f"the message lacks {missing}" if missing else ""


def fault(path: Path, args: argparse.Namespace) -> str:
    """What is wrong with one case; empty when it passes. Each runs in its own process, so a crash is a result."""
    try:
        if path.name == "expect.json":
            return refusal_fault(path.parent, json.loads(path.read_text()), args.timeout)
        options = [
            f"--ess={args.ess}",
            f"--seed={args.seed}",
            *["--no-inits"] * args.no_inits,
            *["--library"] * args.library,
        ]
        options += ["--or-unconverged"] * args.or_unconverged
        command = [sys.executable, __file__, "--in-process", *options, str(path.parent)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=args.timeout)
    except subprocess.TimeoutExpired:
        return f"no answer in {args.timeout:g} s"
    except FileNotFoundError:
        return "no bugs2c command beside this Python"
    return f"status {done.returncode}: {done.stderr.strip()[-200:]!r}" if done.returncode else done.stdout.strip()


def label(path: Path) -> str:
    return f"{path.parent.parent.name}/{path.parent.name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tier", choices=["core", "extended"], help="default: both")
    parser.add_argument("--no-inits", action="store_true", help="withhold the cases' initial values")
    parser.add_argument("--library", action="store_true", help="build without the data files, load, then sample")
    parser.add_argument("--or-unconverged", action="store_true", help="pass a run that says that it has not converged")
    parser.add_argument(
        "--skip", action="append", default=[], metavar="GROUP/CASE", help="leave a case out, and count it"
    )
    parser.add_argument("--ess", type=int, default=2000, help="effective size to ask for")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one case")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--in-process", action="store_true", help="one case, here, for debugging")
    args = parser.parse_args()
    if args.in_process:
        folder = args.folders[0]
        print("; ".join(wrong_nodes(folder, json.loads((folder / "case.json").read_text()), args)))
        return 0

    found = sorted(path for folder in args.folders for name in CASE_FILES for path in folder.resolve().rglob(name))
    chosen = [path for path in found if args.tier in (None, json.loads(path.read_text()).get("tier", "core"))]
    paths = [path for path in chosen if label(path) not in args.skip]

    def timed(path: Path) -> tuple[str, float]:
        start = time.monotonic()
        result = fault(path, args)
        if result:
            print(f"FAIL {label(path)}: {result}", flush=True)
        return result, time.monotonic() - start

    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(timed, paths))
    slowest = sorted(zip((seconds for _, seconds in results), paths, strict=False), reverse=True)[:5]
    print("slowest:", ", ".join(f"{path.parent.name} {seconds:.1f} s" for seconds, path in slowest))
    failed = sum(bool(result) for result, _ in results)
    print(f"{len(paths) - failed} passed, {failed} failed, {len(chosen) - len(paths)} skipped")
    return int(failed > 0 or not paths)


if __name__ == "__main__":
    sys.exit(main())
