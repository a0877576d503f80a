"""What the chains have to say to the user."""

from collections.abc import Sequence

import numpy as np

from bugs2c.native.diagnostics import ChainDiagnostics

# The trace is short, so its R-hat is noisier than a monitored node's. Chains half an sd apart are over this.
LOG_DENSITY_RHAT = 1.05
_SHORTEST_TRACE = 50


def _attributed(remarks: Sequence[Sequence[str]]) -> list[str]:
    """Each once. One that only some chains made says which."""
    makers: dict[str, list[str]] = {}
    for number, texts in enumerate(remarks, 1):
        for text in texts:
            makers.setdefault(text, []).append(str(number))
    return [
        text
        if len(chains) == len(remarks)
        else f"{'chains' if len(chains) > 1 else 'chain'} {', '.join(chains)}: {text}"
        for text, chains in makers.items()
    ]


def chain_notes(chains: Sequence[ChainDiagnostics]) -> list[str]:
    return _attributed([chain.notes for chain in chains])


@np.errstate(all="ignore")
def _log_density_rhat(chains: Sequence[ChainDiagnostics]) -> float:
    """Split R-hat (Gelman et al. 2013). NaN if there is too little to judge, or nothing varies."""
    half = min(len(chain.log_density) for chain in chains) // 2
    if 2 * half < _SHORTEST_TRACE:
        return np.nan
    halves = np.reshape([chain.log_density[-2 * half :] for chain in chains], (-1, half))
    rounding = (1e-9 * np.abs(halves).max()) ** 2
    return float(np.sqrt(1 + halves.mean(axis=1).var(ddof=1) / (halves.var(axis=1).mean() + rounding)))


def chain_doubts(chains: Sequence[ChainDiagnostics]) -> tuple[str, ...]:
    """Signs of trouble that do not depend on what is monitored."""
    doubts = _attributed([chain.doubts for chain in chains])
    if (rhat := _log_density_rhat(chains)) > LOG_DENSITY_RHAT:
        doubts.append(f"the log density has not settled to one level in all the chains (R-hat {min(rhat, 100):.2f})")
    return tuple(doubts)
