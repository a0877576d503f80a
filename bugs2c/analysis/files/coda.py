"""CODA files: an index of nodes, and for each chain the lines of iteration and value, one node after another."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks

_LINES_AT_ONCE, _LAYOUTS_KEPT = 1 << 14, 8


def write_index(path: Path, names: Sequence[str], length: int) -> None:
    lines = (f"{name}\t{node * length + 1}\t{(node + 1) * length}\n" for node, name in enumerate(names))
    path.write_text("".join(lines), encoding="utf-8")


def write_chain(path: Path, draws: Floats, iterations: range) -> None:
    with path.open("wb") as file:
        write_draws(file, draws, iterations, "\t%.10g\n")


def write_draws(file: BinaryIO, draws: Floats, iterations: range, form: str) -> None:
    """Write one chain's (draw, node) array. `form` is the format of all that follows a line's iteration."""
    spans = [slice(first, first + _LINES_AT_ONCE) for first in range(0, len(iterations), _LINES_AT_ONCE)]

    @lru_cache(maxsize=_LAYOUTS_KEPT)
    def layout(numbers: range) -> bytes:
        """For one format call to write many lines."""
        return (form.join(map(str, numbers)) + form).encode()

    for values in (node[0] for _, block in node_blocks(draws[None]) for node in block):
        is_finite = np.isfinite(values).all()
        for span in spans:
            lines = layout(iterations[span]) % tuple(values[span].tolist())
            file.write(lines if is_finite else lines.lower().replace(b"nan", b"NaN").replace(b"inf", b"Inf"))
