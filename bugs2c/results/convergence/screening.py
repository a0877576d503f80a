"""A quick look at batch means, which spares most nodes the ranking that R-hat and effective size need."""

import numpy as np
from numpy.typing import NDArray

from bugs2c.data.values import Floats

_BATCHES, _SHORTEST_BATCH = 20, 10
_LEAST_BULK = 0.5  # the squared mean deviation over the variance: 0.64 for a normal, 0.54 for an exponential


def plainly_mixed(values: Floats, ess: float) -> NDArray[np.bool_]:
    """The nodes that batch means show to be far within R-hat 1.01 and this effective size, which spares ranking them.

    It looks at the draws and at their distances from the mean, in short batches and in half chains. Heavy tails can
    hide poor mixing from means, so a node that has them never passes.
    """
    nodes, chains, length = values.shape
    batch = length // _BATCHES
    if batch < _SHORTEST_BATCH:
        return np.zeros(nodes, bool)
    count = chains * _BATCHES * batch
    series = np.empty((2, nodes, count))
    used = values[:, :, : _BATCHES * batch].reshape(nodes, count)
    with np.errstate(all="ignore"):
        np.abs(np.subtract(used, used.sum(axis=1, keepdims=True) / count, out=series[0]), out=series[1])
        means = np.einsum("...i->...", series.reshape(2, nodes, -1, batch)) / batch
        centres = means.sum(axis=2) / (chains * _BATCHES)
        variances = np.einsum("ni,ni->n", series[0], series[0]) / count - centres**2
        means -= centres[:, :, None]
        halves = means.reshape(2, nodes, 2 * chains, -1).sum(axis=3) / (_BATCHES // 2)
        # An effective size is a variance over that of the grand mean.
        short = (means**2).sum(axis=2) / (chains * _BATCHES * (chains * _BATCHES - 1))
        long = (halves**2).sum(axis=2) / (2 * chains * (2 * chains - 1))
        needed = max(2 * ess, 200 * chains)  # R-hat is about 1 + chains / effective size.
        is_mixed = (np.maximum(short, long) * needed < variances).all(axis=0)
        return np.asarray(is_mixed & (centres[1] ** 2 > _LEAST_BULK * variances[0]))
