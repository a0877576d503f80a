from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from bugs2c.cli import main

# Each m[i, j] has the posterior N(y[i, j] / 2, 1 / 2), so pD is 1 / 2 for each of the five observations.
MODEL = """model {
    for (i in 1:2) { for (j in 1:3) {
        m[i, j] ~ dnorm(0, 1)
        y[i, j] ~ dnorm(m[i, j], 1)
    } }
    a <- m[1, 1] + 10
}"""
FILES = {
    "model.txt": MODEL,
    "data.txt": "list(y = structure(.Data = c(2, 4, 6, 8, 10, NA), .Dim = c(2, 3)))",
    "data.R": '"y" <- structure(c(2, 8, 4, 10, 6, NA), .Dim = c(2, 3))',
    "inits1.txt": "list(m = structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3)))",
    "inits2.txt": "list(m = structure(.Data = c(7, 0, 0, 0, 0, 0), .Dim = c(2, 3)))",
    "classic.bug": f'model m; var m[2, 3], y[2, 3], a; data in "data.txt"; {MODEL.removeprefix("model")}',
}
Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    """Run a script, whose commands are parted by `|`, in a folder that holds the files above."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def run(commands, *options, status=0):
        Path("job.cmd").write_text("\n".join(command.strip() for command in commands.split("|")))
        outcome = Outcome(main(["script", *options, "job.cmd"]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def dic():
    """Exact, with the tolerance of 4,000 independent draws."""
    dhat = 5 * np.log(2 * np.pi) + 55
    figures = {"Dbar": dhat + 2.5, "Dhat": dhat, "pD": 2.5, "DIC": dhat + 5}
    return {key: pytest.approx(value, abs=0.12 if key == "pD" else 0.7) for key, value in figures.items()}


@pytest.fixture
def table():
    """A log's table as R's front ends read it: by row and column, up to a line with another count of fields."""

    def read(log, title, skip=0):
        lines = log.splitlines()
        rows = [line.removesuffix("\t").split("\t") for line in lines[lines.index(title) + 1 + skip :]]
        heading, *rows = rows[: next(n for n, row in enumerate(rows) if len(row) != len(rows[0]))]
        first = int(not rows[0][0])
        keys = [key.strip() for key in heading[first + 1 :]]
        return {row[first]: dict(zip(keys, map(float, row[first + 1 :]), strict=True)) for row in rows}

    return read
