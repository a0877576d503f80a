"""CODA files: an index of nodes, and for each chain the lines of iteration and value, one node after another."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bugs2c.results.mixing import Floats
from bugs2c.storage.mapped import node_groups

_LINES_AT_ONCE = 1 << 15


def write_index(path: Path, names: Sequence[str], length: int) -> None:
    lines = (f"{name}\t{node * length + 1}\t{(node + 1) * length}\n" for node, name in enumerate(names))
    path.write_text("".join(lines), encoding="utf-8")


def write_chain(path: Path, draws: Floats, iterations: range) -> None:
    with path.open("wb") as file:
        write_draws(file, draws, iterations, "\t%.10g\n")


def write_draws(file: BinaryIO, draws: Floats, iterations: range, form: str) -> None:
    """Write one chain's (draw, node) array. `form` is the format of all that follows a line's iteration."""
    spans = [slice(first, first + _LINES_AT_ONCE) for first in range(0, len(iterations), _LINES_AT_ONCE)]
    layouts = ["".join(f"{n}{form}" for n in iterations[span]).encode() for span in spans]  # a format call for each
    for values in (values for _, group in node_groups(draws[None]) for values in group[0].T):
        is_finite = np.isfinite(values).all()
        for span, layout in zip(spans, layouts, strict=True):
            lines = layout % tuple(values[span].tolist())
            file.write(lines if is_finite else lines.lower().replace(b"nan", b"NaN").replace(b"inf", b"Inf"))
