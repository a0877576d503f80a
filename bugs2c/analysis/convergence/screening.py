"""A quick look at batch means, which spares most nodes the ranking that R-hat and effective size need."""

import numpy as np
from numpy.typing import NDArray

from bugs2c.data.values import Floats

_BATCHES, _SHORTEST_BATCH = 20, 10
_LEAST_BULK = 0.5  # the squared mean deviation over the variance: 0.64 for a normal, 0.54 for an exponential


@np.errstate(all="ignore")
def plainly_mixed(values: Floats, ess: float) -> NDArray[np.bool_]:
    """The nodes that batch means show to be far within R-hat 1.01 and this effective size, which spares ranking them.

    It looks at the draws and at their distances from the mean, in short batches and in half chains. Heavy tails can
    hide poor mixing from means, so a node that has them never passes.
    """
    nodes, chains, length = values.shape
    batch, batches = length // _BATCHES, chains * _BATCHES
    if batch < _SHORTEST_BATCH:
        return np.zeros(nodes, bool)
    count = batches * batch
    used = values[:, :, : _BATCHES * batch].reshape(nodes, count)
    deviations, distances = series = np.empty((2, nodes, count))
    np.subtract(used, used.sum(axis=1, keepdims=True) / count, out=deviations)
    np.abs(deviations, out=distances)

    # From here each array has a first axis for the two series. Plain sums are used, since every small fit pays.
    batch_means = np.einsum("...i->...", series.reshape(2, nodes, batches, batch)) / batch
    means = batch_means.sum(axis=2) / batches
    variances = np.einsum("ni,ni->n", deviations, deviations) / count - means**2
    batch_means -= means[:, :, None]
    half_means = batch_means.reshape(2, nodes, 2 * chains, -1).sum(axis=3) / (_BATCHES // 2)
    variance_of_mean = np.maximum(_variance_of_mean(batch_means), _variance_of_mean(half_means))

    needed = max(2 * ess, 200 * chains)  # R-hat is about 1 + chains / effective size.
    is_mixed = (variance_of_mean * needed < variances).all(axis=0)  # The effective size is their ratio.
    has_light_tails = means[1] ** 2 > _LEAST_BULK * variances[0]
    return np.asarray(is_mixed & has_light_tails)


def _variance_of_mean(centred: Floats) -> Floats:
    """Along the last axis, whose values are taken to be independent."""
    count = centred.shape[-1]
    return np.asarray(np.vecdot(centred, centred) / (count * (count - 1)))
