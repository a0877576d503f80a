"""CODA files: an index of nodes, and for each chain the lines of iteration and value, one node after another."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bugs2c.results.mixing import Floats
from bugs2c.storage.mapped import node_groups

_LINES_AT_ONCE = 1 << 15


def write_index(path: Path, names: Sequence[str], length: int) -> None:
    lines = (f"{name}\t{node * length + 1}\t{(node + 1) * length}\n" for node, name in enumerate(names))
    path.write_text("".join(lines), encoding="utf-8")


def write_chain(path: Path, draws: Floats, iterations: range) -> None:
    """Write one chain's (draw, node) array."""
    spans = [slice(first, first + _LINES_AT_ONCE) for first in range(0, len(iterations), _LINES_AT_ONCE)]
    layouts = [b"".join(b"%d\t%%.10g\n" % n for n in iterations[span]) for span in spans]  # a format call for each
    with path.open("wb") as file:
        for values in (values for _, group in node_groups(draws[None]) for values in group[0].T):
            is_finite = np.isfinite(values).all()
            for span, layout in zip(spans, layouts, strict=True):
                lines = layout % tuple(values[span].tolist())
                file.write(lines if is_finite else lines.replace(b"nan", b"NaN").replace(b"inf", b"Inf"))
