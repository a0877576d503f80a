"""Convergence diagnostics. The draws of a chain lie along the last axis, and the chains along the one before."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bugs2c.analysis.convergence.mixing import autocovariance, measure_mixing
from bugs2c.analysis.summary import quantiles_of_sorted
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks

FEWEST_TESTED = 100  # draws per chain
_FEWEST_RANKED = 8  # in each part of Wilcoxon's test, after thinning

_COLUMNS = {
    "rhat": ("R-hat", ".3f"),
    "ess": ("bulk ESS", ".0f"),
    "tail_ess": ("tail ESS", ".0f"),
    "lag1": ("lag 1", ".2f"),
    "lag10": ("lag 10", ".2f"),
    "batch_error": ("batch error", ".2g"),
    "bgr": ("BGR", ".3f"),
    "geweke": ("Geweke Z", ".2f"),
    "diag": ("diag Z", ".2f"),
    "wilcoxon": ("Wilcoxon p", ".3f"),
}


def diagnose(draws: Floats, names: Sequence[str], notes: Sequence[str]) -> Table:
    """Every diagnostic of each node of a (chain, draw, node) array. Tests made by chain give the worst chain's."""
    from arviz_stats.base import array_stats

    columns = {key: np.full(len(names), np.nan) for key in _COLUMNS}
    for block, values in node_blocks(draws):
        mixing = measure_mixing(values)
        columns["rhat"][block], columns["ess"][block] = mixing.rhat, mixing.bulk_ess
        varying = np.flatnonzero(~np.isnan(mixing.bulk_ess))
        if not len(varying) or values.shape[2] < FEWEST_TESTED:
            continue
        values = values[varying]
        with np.errstate(all="ignore"):
            lags = autocorrelation(values, 10).mean(axis=1)
            figures = {
                "tail_ess": array_stats.ess(values, method="tail", prob=0.05),
                "lag1": lags[:, 1],
                "lag10": lags[:, 10],
                "batch_error": batch_error(values),
                "bgr": np.divide(*interval_widths(values)) if values.shape[1] > 1 else np.nan,
                "geweke": _furthest_from_zero(geweke(values)),
                "diag": _furthest_from_zero(classic_diag(values).z),
                "wilcoxon": [np.minimum(1, len(node) * np.fmin.reduce(wilcoxon(node))) for node in values],
            }
        for key, figure in figures.items():
            columns[key][block][varying] = figure
    return Table(names, {key: Column(text, columns[key], form) for key, (text, form) in _COLUMNS.items()}, notes=notes)


def _furthest_from_zero(scores: Floats) -> Floats:
    return np.asarray(scores[np.arange(len(scores)), np.nan_to_num(np.abs(scores), nan=-1).argmax(axis=1)])


def autocorrelation(values: Floats, lags: int) -> Floats:
    """Each chain's autocorrelation at the lags from 0 to `lags`."""
    covariance = autocovariance(values - values[..., :1])[..., : lags + 1]  # A constant becomes exactly 0.
    with np.errstate(all="ignore"):
        return covariance / covariance[..., :1]


def _batch_means(values: Floats, batches: int) -> Floats:
    """The last few batches are one longer, so that every draw is used."""
    size, longer = divmod(values.shape[-1], batches)
    sizes = np.array([size] * (batches - longer) + [size + 1] * longer)
    return np.asarray(np.add.reduceat(values, sizes.cumsum() - sizes, axis=-1) / sizes)


def batch_error(values: Floats) -> Floats:
    """WinBUGS's MC error of the mean over all chains, from batches of about the root of a chain's length."""
    chains, length = values.shape[-2:]
    size = math.isqrt(length)
    spread = _batch_means(values, length // size).var(axis=(-2, -1), ddof=1)
    return np.asarray(np.sqrt(size * spread / (chains * length)))


def _spectrum_at_zero(values: Floats) -> Floats:
    """From the Yule-Walker autoregression of least AIC, by Durbin's recursion, as in R's coda."""
    length = values.shape[-1]
    covariance = autocovariance(values)
    variance, weights = covariance[..., 0], covariance[..., :0]
    best_aic, best = length * np.log(variance), variance * length / (length - 1)
    for order in range(1, min(length - 2, int(10 * math.log10(length))) + 1):
        partial = (covariance[..., order] - (weights * covariance[..., order - 1 : 0 : -1]).sum(axis=-1)) / variance
        weights = np.concatenate([weights - partial[..., None] * weights[..., ::-1], partial[..., None]], axis=-1)
        variance = variance * (1 - partial**2)
        aic = length * np.log(variance) + 2 * order
        spectrum = variance * length / (length - order - 1) / (1 - weights.sum(axis=-1)) ** 2
        best, best_aic = np.where(aic < best_aic, spectrum, best), np.fmin(aic, best_aic)
    return np.asarray(best)


def geweke(values: Floats) -> Floats:
    """Each chain's Z for the mean of its first tenth against that of its last half (Geweke 1992)."""
    last = values.shape[-1] - 1
    early, late = values[..., : math.ceil(last / 10) + 1], values[..., last // 2 :]
    with np.errstate(all="ignore"):
        variance = sum(_spectrum_at_zero(part) / part.shape[-1] for part in (early, late))
        return np.asarray((early.mean(axis=-1) - late.mean(axis=-1)) / np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class ClassicDiag:
    """Each chain's figures for its first quarter and its last half."""

    early_mean: Floats
    early_sd: Floats
    late_mean: Floats
    late_sd: Floats
    z: Floats


def classic_diag(values: Floats) -> ClassicDiag:
    """Classic BUGS's form of Geweke's test, with 25 batch means in each part. It needs `FEWEST_TESTED` draws."""
    length, batches = values.shape[-1], 25
    early, late = values[..., : length // 4], values[..., length - length // 2 :]
    with np.errstate(all="ignore"):
        variance = sum(_batch_means(part, batches).var(axis=-1, ddof=1) / batches for part in (early, late))
        z = (early.mean(axis=-1) - late.mean(axis=-1)) / np.sqrt(variance)
    return ClassicDiag(early.mean(axis=-1), early.std(axis=-1), late.mean(axis=-1), late.std(axis=-1), z)


def wilcoxon(chains: Floats) -> Floats:
    """For one node, each chain's p-value in the rank-sum test of its first third against its last third.

    The test assumes independent draws, so they are taken twice the autocorrelation time apart. That time is measured
    on the last third, where a slow start cannot lengthen it. NaN if too few draws are left.
    """
    from scipy.stats import mannwhitneyu

    third = chains.shape[-1] // 3
    early, late = chains[:, :third], chains[:, -third:]
    with np.errstate(all="ignore"):
        time = _spectrum_at_zero(late).sum() / late.var(axis=-1).sum()
    step = max(1, round(2 * time - 1)) if np.isfinite(time) else third
    if third // step < _FEWEST_RANKED:
        return np.full(len(chains), np.nan)
    return np.asarray(mannwhitneyu(early[:, ::step], late[:, ::step], axis=-1, method="asymptotic").pvalue)


def interval_widths(values: Floats) -> tuple[Floats, Floats]:
    """The width of the central 80% of the chains' second halves: pooled, and averaged over the chains.

    Their ratio is the BGR statistic of Brooks and Gelman (1998).
    """

    def width(rows: Floats) -> Floats:
        return np.diff(quantiles_of_sorted(np.sort(rows), (0.1, 0.9)))[..., 0]

    late = values[..., values.shape[-1] // 2 :]
    return width(late.reshape(*late.shape[:-2], -1)), width(late).mean(axis=-1)
