"""Run each corpus case's script in a copy of its folder, and compare its CODA files with the reference means.

Usage: python tools/check_corpus_scripts.py FOLDER... Each folder is a case or holds cases. Exits 1 on any failure.
"""

import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bugs2c

COMMAND = Path(sys.executable).with_name("bugs2c")


def check(folder: Path, case: dict) -> tuple[list[str], int]:
    """What is wrong with a case's run, and how many nodes were compared."""
    done = subprocess.run(
        [COMMAND, "script", "--seed=1", case["script"]], cwd=folder, capture_output=True, text=True, timeout=600
    )
    if done.returncode:
        return [f"status {done.returncode}: {done.stderr.strip()[-300:]}"], 0
    indexes = [path for pattern in ("bugs.ind", "*[iI]ndex.txt") for path in folder.glob(pattern)]
    if not indexes:
        return ["no CODA files"], 0
    monitored = {line.split()[0] for line in indexes[0].read_text().splitlines()}
    reference = {node: right for node, right in case["reference"].items() if node in monitored}
    faults = []
    for node, right in reference.items():
        found = bugs2c.read_coda(indexes[0], monitor=node).summary()[node]
        if not abs(found["mean"] - right["mean"]) <= 0.05 * right["sd"] + 4 * math.hypot(
            found["mc_error"], right["mcse"]
        ):
            faults.append(f"{node} has mean {found['mean']:.4g}, not {right['mean']:.4g}")
    return faults, len(reference)


def main(folders: list[str]) -> int:
    cases = {path: json.loads(path.read_text()) for folder in folders for path in Path(folder).rglob("case.json")}
    scripted = sorted(path for path, case in cases.items() if "script" in case)
    failed = compared = 0
    for path in scripted:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(path.parent, Path(scratch, "case"), copy_function=shutil.copyfile))
            copy.chmod(0o700)
            faults, nodes = check(copy, cases[path])
        failed, compared = failed + bool(faults), compared + nodes
        outcome = f"FAIL {'; '.join(faults)}" if faults else f"{nodes} means agree"
        print(f"{path.parent.name}: {outcome} ({time.monotonic() - began:.1f} s)", flush=True)
    print(f"{len(scripted) - failed} passed, {failed} failed; {compared} means compared")
    return int(failed > 0 or not compared)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
