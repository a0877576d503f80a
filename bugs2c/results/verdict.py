"""Has a run converged? The answer's cost does not grow with the number of draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bugs2c.results.mixing import FEWEST_DRAWS, Floats, measure_mixing, node_blocks

RHAT_LIMIT = 1.01
_NODES_NAMED = 5


def judged_draws(ess: float, chains: int) -> int:
    """How many evenly spaced draws of each chain are judged.

    Thinning can only lose information, so their effective size is a lower bound; at three times the target it is
    within a few percent for a chain that is near the target.
    """
    return max(1000, math.ceil(3 * ess / chains))


@dataclass(frozen=True, eq=False)
class Verdict:
    """Each node's R-hat and effective size: the lesser of its ranks' and its mean's. NaN counts as passing."""

    names: Sequence[str]
    rhat: Floats
    ess: Floats
    target: float
    has_enough_draws: bool

    @property
    def shortfall(self) -> Floats:
        """For each node, roughly how many times longer the run should be; at most 1 if it is long enough."""
        return np.asarray(np.fmax(np.fmax((self.rhat - 1) / (RHAT_LIMIT - 1), self.target / self.ess), 0))

    @property
    def converged(self) -> bool:
        return self.has_enough_draws and not (self.shortfall > 1).any()

    def __str__(self) -> str:
        wanted = f"R-hat below {RHAT_LIMIT} and an effective size of {self.target:g}"
        if self.converged:
            return f"every monitored node has {wanted}"
        if not self.has_enough_draws:
            return "the run has too few draws to tell whether it has converged"
        shortfall = self.shortfall
        failing = [node for node in np.argsort(-shortfall, kind="stable") if shortfall[node] > 1]
        named = [f"{self.names[n]} (R-hat {self.rhat[n]:.3f}, ESS {self.ess[n]:.0f})" for n in failing[:_NODES_NAMED]]
        others = f" and {len(failing) - len(named)} more" if len(failing) > len(named) else ""
        return f"the run has not converged: {', '.join(named)}{others} should have {wanted}"


def judge(draws: Floats, names: Sequence[str], ess: float) -> Verdict:
    """Judge a (chain, draw, node) array."""
    chains, length, nodes = draws.shape
    judged = judged_draws(ess, chains)
    if length > judged:
        draws = draws[:, np.arange(judged) * length // judged]
    rhat, size = np.empty((2, nodes))
    for block, values in node_blocks(draws):
        mixing = measure_mixing(values)
        rhat[block], size[block] = mixing.rhat, np.fmin(mixing.bulk_ess, mixing.mean_ess)
    return Verdict(names, rhat, size, ess, length >= FEWEST_DRAWS)
