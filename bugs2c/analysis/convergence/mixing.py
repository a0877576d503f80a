"""R-hat and effective size, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian Analysis 16.

Every run computes these, so they use NumPy alone: importing arviz-stats takes longer than a small run. Arrays are
(node, chain, draw).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.draws.blocks import BLOCK_VALUES

FEWEST_DRAWS = 8
_LONGEST_RANKED, _LONG_BATCHES = 25_000, 4096  # draws of a chain; batches of half a chain


@dataclass(frozen=True)
class Mixing:
    """One figure per node; NaN for a node that is constant or not finite, or with too few draws."""

    rhat: Floats  # rank-normalised and split: the larger of the bulk's and the folded draws'
    bulk_ess: Floats
    mean_ess: Floats


def measure_mixing(values: Floats) -> Mixing:
    result = Mixing(*np.full((3, len(values)), np.nan))
    if values.shape[2] < FEWEST_DRAWS:
        return result
    is_long = values.shape[2] > _LONGEST_RANKED
    with np.errstate(all="ignore"):
        halves = values if is_long else _split_chains(values)
        low, high = halves.min(axis=(1, 2)), halves.max(axis=(1, 2))
        size = np.maximum(np.abs(low), np.abs(high))
        varies = high - low > 8 * np.finfo(float).eps * size  # Rounding alone is no variation. NaN compares false.
        if is_long:
            for node in np.flatnonzero(varies):
                result.rhat[node], result.bulk_ess[node], result.mean_ess[node] = _of_long(values[node], size[node])
        elif varies.any():
            halves = halves[varies]
            scores, median = _normal_scores(halves)
            result.rhat[varies] = np.fmax(_rhat(scores), _rhat(_normal_scores(np.abs(halves - median))[0]))
            result.bulk_ess[varies] = _ess(scores)
            result.mean_ess[varies] = _ess(halves / size[varies, None, None])  # Scaled, so that squares are finite.
    return result


def _of_long(chains: Floats, size: float) -> tuple[float, float, float]:
    """One node's figures with no copy of its draws: ranks are read off a sample, and the rest off batch means."""
    sample = np.append(chains[:, :: chains.shape[1] // _LONG_BATCHES], [chains.min(), chains.max()])
    median = np.median(sample)
    scores, folded_scores = _scorer(sample), _scorer(np.abs(sample - median))
    rhat, bulk_ess = _by_batches(chains, scores)
    folded_rhat, _ = _by_batches(chains, lambda draws: folded_scores(np.abs(draws - median)))
    return np.fmax(rhat, folded_rhat), bulk_ess, _by_batches(chains, lambda draws: (draws - median) / size)[1]


def _scorer(sample: Floats) -> Callable[[Floats], Floats]:
    points, firsts = np.unique(sample, return_index=True)
    scores = _normal_scores(sample[None, None])[0].ravel()[firsts]
    return lambda draws: np.interp(draws, points, scores)


def _by_batches(chains: Floats, transform: Callable[[Floats], Floats]) -> tuple[float, float]:
    """The split R-hat and effective size of the transformed draws."""
    batch = math.ceil(chains.shape[1] / (2 * _LONG_BATCHES))
    count, step = chains.shape[1] // (2 * batch), max(1, BLOCK_VALUES // batch)
    means, squares = np.empty((2, len(chains), 2 * count))
    for chain, draws in enumerate(chains):
        batches = draws[: 2 * count * batch].reshape(-1, batch)
        for first in range(0, len(batches), step):
            part = transform(batches[first : first + step])
            means[chain, first : first + step] = part.mean(axis=1)
            squares[chain, first : first + step] = np.square(part).mean(axis=1)
    halves, length = means.reshape(-1, count), count * batch
    within = (squares.mean() - np.square(halves.mean(axis=1)).mean()) * length / (length - 1)
    rhat = np.sqrt((length - 1) / length + halves.mean(axis=1).var(ddof=1) / within)
    return rhat, _ess(halves[None])[0] * (squares.mean() - means.mean() ** 2) / means.var()


def _split_chains(values: Floats) -> Floats:
    nodes, chains, length = values.shape
    even = np.delete(values, length // 2, axis=2) if length % 2 else values
    return even.reshape(nodes, 2 * chains, length // 2)


def _normal_scores(values: Floats) -> tuple[Floats, Floats]:
    """Each node's values replaced by the normal quantiles of their ranks, with ties averaged; and its median."""
    nodes, count = len(values), values[0].size
    order = values.reshape(nodes, count).argsort(axis=1)
    order += np.arange(nodes)[:, None] * count
    ranked = values.take(order)
    table = _scores_of_half_ranks(count)
    scores = np.empty(values.size)
    scores[order] = table[::2]

    equals = np.zeros((nodes, count + 1), bool)
    np.equal(ranked[:, 1:], ranked[:, :-1], out=equals[:, 1:-1])
    equals_previous, equals_next = equals[:, :-1], equals[:, 1:]
    firsts, lasts = np.flatnonzero(equals_next & ~equals_previous), np.flatnonzero(equals_previous & ~equals_next)
    tied = order[equals_previous | equals_next]
    scores[tied] = table[firsts % count + lasts % count].repeat(lasts - firsts + 1)

    median = ranked[:, (count - 1) // 2] / 2 + ranked[:, count // 2] / 2
    return scores.reshape(values.shape), median[:, None, None]


@lru_cache(maxsize=2)
def _scores_of_half_ranks(count: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, ..., count."""
    ranks = np.arange(2, 2 * count + 1) / 2
    return np.asarray(np.interp((ranks - 0.375) / (count + 0.25), *_normal_cdf_table()))


@cache
def _normal_cdf_table() -> tuple[Floats, Floats]:
    """Fine enough that interpolation inverts it to five decimals."""
    points = np.linspace(-7, 7, 4097)
    return np.array([math.erfc(-point / math.sqrt(2)) / 2 for point in points.tolist()]), points


def _rhat(values: Floats) -> Floats:
    length = values.shape[2]
    within = values.var(axis=2, ddof=1).mean(axis=1)
    between = values.mean(axis=2).var(axis=1, ddof=1)
    return np.asarray(np.sqrt((length - 1) / length + between / within))


def autocovariance(values: Floats) -> Floats:
    """Along the last axis, at every lag."""
    return _from_power(_power(values), values.shape[-1])


def _power(values: Floats) -> Floats:
    spectrum = np.fft.rfft(values - values.mean(axis=-1, keepdims=True), _smooth_size(2 * values.shape[-1]))
    return np.asarray(spectrum.real**2 + spectrum.imag**2)


def _from_power(power: Floats, length: int) -> Floats:
    return np.fft.irfft(power, _smooth_size(2 * length))[..., :length] / length


def _ess(values: Floats) -> Floats:
    """Effective size of the mean, by Geyer's initial monotone sequence."""
    nodes, chains, length = values.shape
    covariance = _from_power(_power(values).mean(axis=1), length)[:, : (length - 1) // 2 * 2]
    variance, between = covariance[:, :1], values.mean(axis=2).var(axis=1, ddof=1, keepdims=True)
    rho = 1 - (variance * length / (length - 1) - covariance) / (variance + between)
    rho[:, 0] = 1
    pairs = np.minimum.accumulate(rho.reshape(nodes, -1, 2).sum(axis=2), axis=1).clip(min=0)
    pairs[:, -1] = 0
    next_lag = rho[np.arange(nodes), 2 * (pairs > 0).sum(axis=1)].clip(min=0)  # It steadies antithetic chains.
    count = chains * length
    return np.asarray(count / np.maximum(2 * pairs.sum(axis=1) - 1 + next_lag, 1 / math.log10(count)))


def _smooth_size(least: int) -> int:
    """A length at which the FFT is fast: a small number times a power of two."""
    return min(factor << ((least - 1) // factor).bit_length() for factor in (1, 3, 5))
