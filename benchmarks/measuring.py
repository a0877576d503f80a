"""Running one measurement in a process of its own, under caps on time and memory."""

import json
import os
import resource
import runpy
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

ROOT = Path(__file__).parents[1]
BUGS2C = str(Path(sys.executable).with_name("bugs2c"))
MEMORY_CAP = 8 << 30


@dataclass(frozen=True)
class Outcome:
    status: int  # negative if a signal ended it, as one does at the time limit
    output: str
    errors: str
    seconds: float
    cpu: float
    megabytes: float  # at the peak

    def checked(self) -> "Outcome":
        if self.status:
            sys.exit(f"a measurement ended with status {self.status}:\n{self.errors[-2000:]}")
        return self

    @property
    def figures(self) -> dict:
        """The JSON lines that it printed, merged."""
        lines = [line for line in self.output.splitlines() if line.startswith("{")]
        return {key: value for line in lines for key, value in json.loads(line).items()}


def measure(*words, seconds: float = 600, memory: int = MEMORY_CAP) -> Outcome:
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=output, stderr=errors, preexec_fn=cap)
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        taken = time.perf_counter() - began
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        cpu = usage.ru_utime + usage.ru_stime
        return Outcome(process.returncode, output.read(), errors.read(), taken, cpu, usage.ru_maxrss / 1024)


def problem(suite: str | Path, name: str, rows: int = 0, factor: int = 1):
    sys.path.append(str(ROOT / "benchmarks" / "race"))  # The hard suites import its `problems`.
    simulate, size = runpy.run_path(f"{suite}/problems.py")["PROBLEMS"][name]
    return Path(suite, "models", f"{name}.bug"), simulate(np.random.default_rng(1), rows or size * factor)


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def tell(**figures) -> None:
    print(json.dumps(figures), flush=True)


def write_for_r(folder: Path, data: dict) -> None:
    """Vectors and scalars, a binary file for each, which `READ_IN_R` makes the list `data`."""
    for name, values in data.items():
        np.asarray(values, float).tofile(folder / f"{name}.f64")


READ_IN_R = """
suppressMessages(library(rjags)); setwd(commandArgs(TRUE)[1]); files <- Sys.glob("*.f64")
data <- setNames(lapply(files, function(f) readBin(f, "double", file.size(f) / 8)), sub(".f64$", "", files))
cpu <- function() sum(proc.time()[1:2])
"""
