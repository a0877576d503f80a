"""Why a node has not converged, and what to do about it."""

import numpy as np

from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.data.values import Floats

ADVICE = {
    "runaway": "The draws of {} are running off to infinity: the posterior looks improper, so tighten the priors.",
    "stuck": "A chain is stuck in {}: try other initial values, or another update for it.",
    "drifting": "The chains are still drifting in {}: use a longer burn-in, and check that the posterior is proper.",
    "apart": "The chains have settled in different places in {}: look for several modes or swapped labels.",
    "slow": "The chains have not yet mixed in {}: run about {} times as long, or centre covariates and tighten priors.",
}


def likeliest_diagnosis(chains: Floats) -> str:
    """The key in ADVICE for one node's (chain, draw) array."""
    if abs(chains).max() > 1e100:
        return "runaway"
    late = chains[:, chains.shape[1] // 2 :]
    if (late.min(axis=1) == late.max(axis=1)).any() and (chains != chains.round()).any():
        return "stuck"  # A discrete node may rightly keep one value for long.
    chains = (chains - chains.mean()) / np.ptp(chains)
    alone, late_alone = measure_mixing(chains[:, None]), measure_mixing(chains[:, None, -late.shape[1] :])
    if len(chains) > 1 and not (alone.rhat > 1.03).any() and measure_mixing(chains[None]).rhat[0] > 1.05:
        return "apart"
    # A drift leaves the chains well mixed about their trend, or in their second halves; slow mixing does not.
    time = np.linspace(-1, 1, chains.shape[1])
    about_trend = measure_mixing((chains - np.outer(chains @ time / (time @ time), time))[:, None])
    settled = np.fmax(about_trend.bulk_ess, 2 * late_alone.bulk_ess)
    return "drifting" if ((settled > 250) & (settled > 4 * alone.bulk_ess)).any() else "slow"
