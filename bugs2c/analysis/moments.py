"""Running moments, for nodes that are too many to keep every draw of."""

from collections.abc import Sequence

import numpy as np

from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import BLOCK_VALUES

# A run's sums are a (4, chain, node) array. Deviations from the first draw keep the digits of a large mean's spread.
COUNT, FIRST, DEVIATIONS, SQUARES = range(4)


def no_sums(chains: int, nodes: int) -> Floats:
    return np.zeros((4, chains, nodes))


def with_draws(sums: Floats, draws: Floats) -> Floats:
    """The sums with (chain, draw, node) draws added one by one, so that how a run is split never changes a digit."""
    if not sums.size:
        return sums
    later = sums.copy()
    width = max(1, BLOCK_VALUES // (len(draws) * draws.shape[1]))
    for first in range(0, draws.shape[2], width):
        _add(later[:, :, first : first + width], draws[:, :, first : first + width])
    return later


@np.errstate(all="ignore")
def _add(sums: Floats, draws: Floats) -> None:
    if not sums[COUNT, 0, 0]:
        sums[FIRST] = np.where(np.isfinite(draws[:, 0]), draws[:, 0], 0)
    sums[COUNT] += draws.shape[1]
    deviations = np.subtract(draws, sums[FIRST][:, None], order="C")
    for kind, terms in ((SQUARES, deviations**2), (DEVIATIONS, deviations)):
        terms[:, 0] += sums[kind]
        # NumPy sums in order along any axis but the fastest, which this one becomes if there is a single node.
        sums[kind] = terms.sum(axis=1) if draws.shape[2] > 1 else terms.cumsum(axis=1)[:, -1]


def chain_moments(sums: Floats) -> tuple[Floats, Floats]:
    """The means, and the variances divided by N, each by chain and node."""
    with np.errstate(all="ignore"):
        shifts = sums[DEVIATIONS] / sums[COUNT]
        return sums[FIRST] + shifts, (sums[SQUARES] / sums[COUNT] - shifts**2).clip(min=0)


def moments_table(sums: Floats, names: Sequence[str]) -> Table:
    """The sd is BUGS's, divided by N. R-hat is Gelman and Rubin's (1992), of whole chains."""
    with np.errstate(all="ignore"):
        count, (means, variances) = sums[COUNT, 0], chain_moments(sums)
        within = variances.mean(axis=0)
        between, chains = means.var(axis=0), len(means)
        rhat = np.sqrt((count - 1) / count * (1 + between * chains / (chains - 1) / within))
        mean, sd = means.mean(axis=0), np.sqrt(within + between)
    return Table(names, {"mean": Column("mean", mean), "sd": Column("sd", sd), "rhat": Column("R-hat", rhat, ".3f")})
