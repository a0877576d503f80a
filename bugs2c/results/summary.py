"""The table of statistics."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bugs2c.results.mixing import Floats, measure_mixing, node_blocks

_QUANTILES = (0.025, 0.5, 0.975)
_HEADINGS = {
    "mean": "mean",
    "sd": "sd",
    "mc_error": "MC error",
    "q2.5": "2.5%",
    "median": "median",
    "q97.5": "97.5%",
    "ess": "ESS",
    "rhat": "R-hat",
}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A row of statistics for each node. `summary["alpha"]["mean"]` reads one."""

    names: Sequence[str]
    columns: dict[str, Floats]

    def __getitem__(self, node: str) -> dict[str, float]:
        name = "".join(node.split())
        if name not in self.names:
            raise KeyError(node)
        row = self.names.index(name)
        return {key: float(column[row]) for key, column in self.columns.items()}

    def __repr__(self) -> str:
        table = [["node", *_HEADINGS.values()], *map(_shown, self.names, self._rows())]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table)

    def write_csv(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["node", *self.columns])
            for name, row in zip(self.names, self._rows(), strict=True):
                writer.writerow([name, *("NaN" if math.isnan(value) else f"{value:.10g}" for value in row)])

    def _rows(self) -> list[list[float]]:
        return list(np.column_stack(list(self.columns.values())).tolist())


def _shown(name: str, row: Sequence[float]) -> list[str]:
    """Four digits, or more where the mean is so large against the sd that four would hide the spread."""
    mean, sd, error, low, median, high, ess, rhat = row
    ratio = abs(mean) / sd if sd > 0 and not math.isnan(ess) else 0
    digits = min(15, int(math.log10(ratio)) + 3) if 100 < ratio < math.inf else 4
    place = f".{digits}g"
    layouts = [(mean, place), (sd, ".4g"), (error, ".2g"), (low, place), (median, place), (high, place)]
    return [name, *(_number(value, layout) for value, layout in [*layouts, (ess, ".0f"), (rhat, ".3f")])]


def _number(value: float, layout: str) -> str:
    if math.isnan(value):
        return "NA"
    text = format(value, layout)
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e9 else text


def summarise(draws: Floats, names: Sequence[str]) -> Summary:
    """Summarise a (chain, draw, node) array. The sd and the quantiles are BUGS's: divided by N, not interpolated."""
    table = np.empty((len(_HEADINGS), len(names)))
    count = draws.shape[0] * draws.shape[1]
    places = [int(count * probability) for probability in _QUANTILES]
    with np.errstate(all="ignore"):
        for block, values in node_blocks(draws):
            mixing = measure_mixing(values)
            pooled = np.sort(values.reshape(-1, count), axis=1)
            pooled[np.isnan(pooled[:, -1])] = np.nan
            is_constant = pooled[:, 0] == pooled[:, -1]
            mean = np.where(is_constant, pooled[:, 0], pooled.mean(axis=1))
            sd = np.where(is_constant, 0, pooled.std(axis=1))
            error = np.where(is_constant, 0, sd / np.sqrt(mixing.mean_ess))
            table[:, block] = mean, sd, error, *pooled[:, places].T, mixing.bulk_ess, mixing.rhat
    return Summary(names, dict(zip(_HEADINGS, table, strict=True)))
