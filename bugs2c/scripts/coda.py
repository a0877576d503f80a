"""CODA files as each program lays them out. Their nodes may have been recorded at different iterations."""

from collections.abc import Sequence
from dataclasses import dataclass

from bugs2c.analysis.files.coda import write_draws
from bugs2c.api.fit import Fit
from bugs2c.scripts.script_io import ScriptIO
from bugs2c.writing import staged

DIGITS = 6


@dataclass(frozen=True)
class Layout:
    index: str  # what follows the stem in each file's name
    chain: str
    gap: str
    line_end: str = "\n"
    first_chain: int = 1
    number: str = f"%.{DIGITS}g"


def write_coda(io: ScriptIO, fits: Sequence[Fit], stem: str, layout: Layout) -> None:
    gap, end, index = layout.gap, layout.line_end, io.path(stem + layout.index)
    prefix = index.name.removesuffix(layout.index)
    entries, written = [], 0
    for fit in fits:
        for name in fit.names:
            entries.append(f"{name}{gap}{written + 1}{gap}{written + len(fit.iterations)}{end}")
            written += len(fit.iterations)
    with staged(index.parent) as scratch:
        (scratch / index.name).write_bytes("".join(entries).encode())
        for chain in range(len(fits[0].draws)):
            with (scratch / (prefix + layout.chain.format(chain + layout.first_chain))).open("wb") as file:
                for fit in fits:
                    write_draws(file, fit.draws[chain], fit.iterations, gap + layout.number + end)
