"""How far apart a chain's draws must be for no dependence to show."""

import math

import numpy as np

from bugs2c.analysis.convergence.mixing import autocovariance
from bugs2c.data.values import Floats

_LAGS_PER_DRAW = 0.1  # Longer lags are too poorly estimated.

# A weak dependence that lasts hides in the noise at each lag, but shows in the mean over a window of lags.
_WINDOW, _WINDOW_GAIN = 16, 2.5


def independent_lag(draws: Floats) -> int | None:
    """The least lag at which no node of a (chain, draw, node) array has an autocorrelation above noise, if any.

    Both a node and its distance from its median are judged. Chains that disagree are dependent at every lag.
    """
    chains, length, _ = draws.shape
    features = _bounded_features(draws)
    if not len(features):
        return 1
    between = features.mean(axis=2).var(axis=1)[:, None]
    covariances = autocovariance(features).mean(axis=1) + between
    correlations = covariances[:, 1:] / covariances[:, :1]
    noise = (1 + math.sqrt(2 * math.log(2 * len(features)))) / math.sqrt(chains * length)  # of the largest of them
    for lag in range(int(length * _LAGS_PER_DRAW)):
        lasting = correlations[:, lag : lag + _WINDOW].mean(axis=1)
        if np.abs(correlations[:, lag]).max() < noise and lasting.max() < noise / _WINDOW_GAIN:
            return lag + 1
    return None


@np.errstate(all="ignore")
def _bounded_features(draws: Floats) -> Floats:
    """A (feature, chain, draw) array. They are bounded so that one draw far out in a tail cannot hide the others."""
    values = np.moveaxis(draws, 2, 0)
    median = np.median(values, axis=(1, 2), keepdims=True)
    distances = np.abs(values - median)
    typical, largest = np.quantile(distances, [0.5, 1], axis=(1, 2), keepdims=True)
    varies = (largest > 8 * np.finfo(float).eps * np.abs(median)).ravel()  # NaN compares false.
    bounded = np.arctan((values - median) / (2 * np.where(typical > 0, typical, largest)))[varies]
    features = np.concatenate([bounded, np.abs(bounded)])
    return np.asarray(features[features.std(axis=(1, 2)) > 1e-9])
