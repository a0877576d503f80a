import numpy as np
import pytest
from scipy.signal import lfilter


@pytest.fixture
def autoregression():
    """Stationary unit normal chains, as (chain, draw, node), with each node's lag-1 correlation."""

    def simulate(rhos, draws, chains=4, seed=1):
        noise = np.random.default_rng(seed).normal(size=(len(rhos), chains, draws))
        series = []
        for rho, shocks in zip(rhos, noise, strict=True):
            shocks[:, 1:] *= np.sqrt(1 - rho**2)
            series.append(lfilter([1], [1, -rho], shocks))
        return np.stack(series, axis=-1)

    return simulate
