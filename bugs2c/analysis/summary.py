"""Statistics of a (chain, draw, node) array."""

import math
from collections.abc import Sequence

import numpy as np

from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.analysis.density import estimate_mode
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import for_each_block, node_blocks
from bugs2c.errors import mistake

QUANTILES = (0.025, 0.5, 0.975)
MOST_CORRELATED = 2000


def quantiles_of_sorted(ordered: Floats, probabilities: Sequence[float]) -> Floats:
    """BUGS's quantiles along the last axis: the sorted value floor(Np) + 1, not interpolated."""
    count = ordered.shape[-1]
    return ordered[..., [min(int(round(count * probability, 6)), count - 1) for probability in probabilities]]


def summarise(
    draws: Floats,
    names: Sequence[str],
    quantiles: Sequence[float] = QUANTILES,
    hdi: float | None = None,
    mode: bool = False,
) -> Table:
    """The sd is BUGS's, divided by N."""
    if wrong := [probability for probability in quantiles if not 0 <= probability <= 1]:
        raise mistake(f"a quantile must lie between 0 and 1, not {wrong[0]:g}", help="write 2.5% as 0.025")
    if hdi is not None and not 0 < hdi < 1:
        raise mistake(f"the probability of an interval must lie between 0 and 1, not {hdi:g}")
    mean, sd, error, ess, rhat = np.empty((5, len(names)))
    points, ends = np.empty((len(names), len(quantiles))), np.empty((len(names), 2))

    @np.errstate(all="ignore")
    def describe(block: slice, values: Floats) -> None:
        mixing = measure_mixing(values)
        spread = values.std(axis=(1, 2))
        pooled = np.sort(values.reshape(len(values), -1), axis=1)
        pooled[np.isnan(pooled[:, -1])] = np.nan
        is_constant = pooled[:, 0] == pooled[:, -1]
        mean[block] = np.where(is_constant, pooled[:, 0], pooled.mean(axis=1))
        sd[block] = np.where(is_constant, 0, spread)
        error[block] = np.where(is_constant, 0, sd[block] / np.sqrt(mixing.mean_ess))
        ess[block], rhat[block] = mixing.bulk_ess, mixing.rhat
        points[block] = quantiles_of_sorted(pooled, quantiles)
        if hdi:
            from arviz_stats.base import array_stats

            ends[block] = array_stats.hdi(pooled, hdi)

    for_each_block(describe, draws)
    place = list(map(_place_layout, mean.tolist(), sd.tolist(), ess.tolist()))
    content = {
        "mean": Column("mean", mean, place),
        "sd": Column("sd", sd),
        "mc_error": Column("MC error", error, ".2g"),
    }
    for probability, column in zip(quantiles, points.T, strict=True):
        percent = f"{100 * probability:g}"
        key, heading = ("median", "median") if probability == 0.5 else (f"q{percent}", f"{percent}%")
        content[key] = Column(heading, column, place)
    if hdi:
        for end, column in zip(("low", "high"), ends.T, strict=True):
            content[f"hdi_{end}"] = Column(f"{100 * hdi:g}% HDI {end}", column, place)
    if mode:
        with np.errstate(all="ignore"):
            modes = [estimate_mode(node.ravel()) for _, values in node_blocks(draws) for node in values]
        content["mode"] = Column("mode", np.array(modes), place)
    return Table(names, content | {"ess": Column("ESS", ess, ".0f"), "rhat": Column("R-hat", rhat, ".3f")})


def _place_layout(mean: float, sd: float, ess: float) -> str:
    """Four digits, or more where the mean is so large against the sd that four would hide the spread."""
    ratio = abs(mean) / sd if sd > 0 and not math.isnan(ess) else 0
    return f".{min(15, int(math.log10(ratio)) + 3)}g" if 100 < ratio < math.inf else ".4g"


def correlate(draws: Floats, names: Sequence[str]) -> Table:
    if len(names) > MOST_CORRELATED:
        raise mistake(f"{len(names):,} nodes are too many to correlate", help=f"name up to {MOST_CORRELATED:,}")
    with np.errstate(all="ignore"):
        pooled = draws.reshape(-1, len(names))
        matrix = np.atleast_2d(np.corrcoef(pooled - pooled[0], rowvar=False))  # A constant becomes exactly 0.
    return Table(names, {name: Column(name, column, ".3f") for name, column in zip(names, matrix, strict=True)})


def rank_elements(draws: Floats) -> Floats:
    """Each node's rank among the others at every draw: 1 for the smallest, and the average for ties."""
    from scipy.stats import rankdata

    return np.stack([rankdata(chain, axis=1) for chain in draws])


def run_length(summary: Table, iterations: int, mc_error: float | None, fraction: float) -> Table:
    """The iterations per chain that would bring the MC error to a target, since it falls as their square root."""
    if not (fraction if mc_error is None else mc_error) > 0:
        raise mistake("the MC error to reach must be positive")
    error, sd = summary.columns["mc_error"], summary.columns["sd"]
    target = fraction * sd if mc_error is None else np.full(len(sd), float(mc_error))
    with np.errstate(all="ignore"):
        needed = np.ceil(iterations * (error / target) ** 2)
    content = {
        "mc_error": summary.content["mc_error"],
        "target": Column("target", target, ".2g"),
        "iterations": Column("iterations per chain", needed, ".0f"),
    }
    return Table(summary.names, content, labels=summary.labels)
