"""Input past the limits, each under 2 GB and 20 seconds. All should be refused with status 1.

python benchmarks/oversize.py
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import BUGS2C, measure

SIZED = "model { for (i in 1:N) { for (j in 1:N) { x[i, j] ~ dnorm(0, 1) } } }"
CASES = {
    "a loop to 1e12": ("model { for (i in 1:1e12) { x[i] ~ dnorm(0, 1) } }", ""),
    "an empty inner loop": ("model { for (i in 1:1e12) { for (j in 1:0) { x[j] ~ dnorm(0, 1) } } }", ""),
    "a far index": ("model { x[2000000000] ~ dnorm(0, 1) }", ""),
    "a far slice": ("model { x[1] ~ dnorm(0, 1)\n s <- sum(x[1:2000000000]) }", ""),
    "sizes whose product overflows": ("model { x[4194304, 4194304, 4194304] ~ dnorm(0, 1) }", ""),
    "a square of a million": (SIZED, "list(N = 1000000)"),
    "100,000 brackets": ("model { x ~ dnorm(" + "(" * 100_000 + "0" + ")" * 100_000 + ", 1) }", ""),
    "a tower of 100,000 powers": ("model { x ~ dnorm(" + "1^" * 100_000 + "1, 1) }", ""),
    "100,000 loops": ("model { " + "for (i in 1:2) {" * 100_000 + "x ~ dnorm(0, 1)" + "}" * 100_001, ""),
    "100,000 brackets in data": (SIZED, "list(N = " + "c(" * 100_000 + "1" + ")" * 100_001),
    "a table that claims more": (SIZED, "list(N = 2, x = structure(.Data = c(1, 2), .Dim = c(1000000, 1000000)))"),
    "a range in data": (SIZED, "N <- 2\nx <- 1:1e12"),
}

if __name__ == "__main__":
    statuses = set()
    for label, (model, data) in CASES.items():
        with TemporaryDirectory() as folder:
            Path(folder, "m.bug").write_text(model)
            Path(folder, "d.txt").write_text(data)
            given = ["-d", Path(folder, "d.txt")] if data else []
            outcome = measure(BUGS2C, "check", Path(folder, "m.bug"), *given, seconds=20, memory=2 << 30)
        message = next((line for line in outcome.errors.splitlines() if "error" in line), "").replace(folder, "")
        cost = f"{outcome.cpu:.1f} CPU s, {outcome.megabytes:.0f} MB"
        print(f"{label}: status {outcome.status}, {cost}: {message[:140]}", flush=True)
        statuses.add(outcome.status)
    sys.exit(statuses != {1})
