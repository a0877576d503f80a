"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024, JMLR 25), for many rows at once.

ArviZ's takes a millisecond for each row, which is more than a fit of many observations takes.
"""

import math

import numpy as np

from bugs2c.data.values import Floats

_FEWEST_IN_TAIL = 5
_HEAVIEST_TAIL = 0.9  # At 1 the weights would have no mean.
_NEGLIGIBLE_SPREAD = 1e-4  # of the log weights in the tail, which may be no more than the error of an integral


def pareto_limit(draws: int) -> float:
    """The largest k at which so many draws give a sound estimate."""
    return min(0.7, 1 - 1 / math.log10(draws))


def _tail_length(draws: int, efficiency: float) -> int:
    return math.ceil(min(draws / 5, 3 * math.sqrt(draws / efficiency)))


def unseen_share(weights: Floats, pareto_k: Floats, efficiency: float = 1) -> Floats:
    """The weight that may lie beyond each row's largest, which no spread of the weights that were drawn can show.

    Draws that miss the far tail understate k as well, so it is taken three standard errors higher.
    """
    draws, shape = weights.shape[1], np.maximum(np.nan_to_num(pareto_k, posinf=1), 0)
    shape = np.minimum(shape + 3 * (1 + shape) / math.sqrt(_tail_length(draws, efficiency)), _HEAVIEST_TAIL)
    return np.where(np.isnan(pareto_k), 0, (weights.max(axis=1) - 1 / draws) * (2**-shape / (1 - shape) - 1))


def _fit_pareto(excesses: Floats) -> tuple[Floats, Floats]:
    """The shape and scale for each sorted row, by Zhang and Stephens (2009), with the shape shrunk towards 0.5."""
    count = excesses.shape[1]
    grid = 30 + math.isqrt(count)
    steps = (1 - np.sqrt(grid / (np.arange(grid) + 0.5)))[:, None]
    thetas = 1 / excesses[:, -1] + steps / (3 * excesses[:, int(count / 4 + 0.5) - 1])
    shapes = np.array([np.log1p(-theta[:, None] * excesses).mean(axis=1) for theta in thetas])
    profile = count * (np.log(-thetas / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=0))
    theta = (thetas * weights).sum(axis=0) / weights.sum(axis=0)
    shape = np.log1p(-theta[:, None] * excesses).mean(axis=1)
    return (count * shape + 5) / (count + 10), -shape / theta


@np.errstate(all="ignore")
def smoothed_weights(log_weights: Floats, efficiency: float = 1) -> tuple[Floats, Floats]:
    """Each row's weights, which add up to 1, and its Pareto k.

    Weights whose largest are tied, as under a discrete parent, have no tail to fit. They stay as they are, with k NaN.
    """
    draws = log_weights.shape[1]
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    pareto_k, length = np.full(len(weights), np.nan), _tail_length(draws, efficiency)
    if length >= _FEWEST_IN_TAIL:
        places = np.argpartition(weights, draws - length - 1, axis=1)[:, -length - 1 :]
        places = np.take_along_axis(places, np.take_along_axis(weights, places, 1).argsort(axis=1), 1)
        tail = np.take_along_axis(weights, places, 1)
        cutoff, tail = tail[:, :1], tail[:, 1:]
        shape, scale = _fit_pareto(tail - cutoff)
        is_fitted = np.isfinite(shape) & (cutoff[:, 0] < 1 - _NEGLIGIBLE_SPREAD)
        is_fitted &= tail[:, length // 4] - cutoff[:, 0] > 1e-9 * cutoff[:, 0]
        quantiles = np.expm1(-shape[:, None] * np.log1p(-(np.arange(length) + 0.5) / length)) * (scale / shape)[:, None]
        np.put_along_axis(
            weights, places[:, 1:], np.where(is_fitted[:, None], np.minimum(cutoff + quantiles, 1), tail), 1
        )
        pareto_k = np.where(is_fitted, shape, np.where(weights.sum(axis=1) < 2, np.inf, np.nan))  # One draw has it all.
    return weights / weights.sum(axis=1, keepdims=True), pareto_k
