"""CODA files: an index of nodes, and for each chain the lines of iteration and value, one node after another."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bugs2c.results.mixing import Floats


def write_index(path: Path, names: Sequence[str], length: int) -> None:
    lines = (f"{name}\t{node * length + 1}\t{(node + 1) * length}\n" for node, name in enumerate(names))
    path.write_text("".join(lines), encoding="utf-8")


def write_chain(path: Path, draws: Floats, iterations: range) -> None:
    """Write one chain's (draw, node) array."""
    layout = b"".join(b"%d\t%%.10g\n" % iteration for iteration in iterations)  # One format call serves a node.
    with path.open("wb") as file:
        for values in draws.T:
            lines = layout % tuple(values.tolist())
            file.write(lines if np.isfinite(values).all() else lines.replace(b"nan", b"NaN").replace(b"inf", b"Inf"))
