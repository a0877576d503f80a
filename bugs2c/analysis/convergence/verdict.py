"""Has a run converged? The answer's cost does not grow with the number of draws."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bugs2c.analysis.convergence.diagnoses import ADVICE, likeliest_diagnosis
from bugs2c.analysis.convergence.mixing import FEWEST_DRAWS, measure_mixing
from bugs2c.analysis.convergence.screening import plainly_mixed
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import for_each_block, take_draws
from bugs2c.draws.nodes import first_few

RHAT_LIMIT, DEFAULT_ESS = 1.01, 400
_SHORTFALL_OF_A_DOUBT = 2
_NODES_NAMED = 5
_NODES_AT_ONCE = 512


def judged_draws(ess: float, chains: int) -> int:
    """How many evenly spaced draws of each chain are judged.

    Thinning can only lose information, so their effective size is a lower bound; at three times the target it is
    within a few percent for a chain that is near the target.
    """
    return max(1000, math.ceil(3 * ess / chains))


class _Figures(NamedTuple):
    rhat: Floats
    ess: Floats  # the lesser of the effective sizes of each node's ranks and of its mean
    not_finite: list[int]


class Verdict:
    """Of a (chain, draw, node) array, and of the chains' own doubts. A figure that is NaN counts as passing."""

    def __init__(self, draws: Floats, names: Sequence[str], target: float, doubts: Sequence[str] = ()) -> None:
        self.draws, self.names, self.target, self.doubts = draws, names, target, tuple(doubts)
        self.has_enough_draws = draws.shape[1] >= FEWEST_DRAWS
        self.doubtful = self._measure(skips_plain_cases=True)  # NaN for the nodes that are plainly mixed
        # For each node, roughly how many times longer the run should be: at most 1 if it is long enough.
        excess_rhat = (self.doubtful.rhat - 1) / (RHAT_LIMIT - 1)
        self.shortfall: Floats = np.fmax(np.fmax(excess_rhat, target / self.doubtful.ess), 0)
        self.worst_shortfall = float(self.shortfall.max(initial=_SHORTFALL_OF_A_DOUBT if doubts else 0))
        self.converged = self.has_enough_draws and self.worst_shortfall <= 1

    @property
    def rhat(self) -> Floats:
        return self._of_all.rhat

    @property
    def ess(self) -> Floats:
        return self._of_all.ess

    @cached_property
    def _of_all(self) -> _Figures:
        return self._measure(skips_plain_cases=False)

    def _measure(self, *, skips_plain_cases: bool) -> _Figures:
        rhat, ess = np.full((2, len(self.names)), np.nan)
        not_finite: list[int] = []

        def measure(first: int, block: slice, values: Floats) -> None:
            nodes = np.arange(first + block.start, first + block.stop)
            if skips_plain_cases:
                is_doubtful = ~plainly_mixed(values, self.target)
                nodes, values = nodes[is_doubtful], values[is_doubtful]
            if len(nodes):
                mixing = measure_mixing(values)
                rhat[nodes], ess[nodes] = mixing.rhat, np.fmin(mixing.bulk_ess, mixing.mean_ess)
                not_finite.extend(nodes[~np.isfinite(values).all(axis=(1, 2))])

        for first in range(0, len(self.names), _NODES_AT_ONCE):
            judged = spaced(self.draws, self.target, slice(first, first + _NODES_AT_ONCE))
            for_each_block(partial(measure, first), judged)
        return _Figures(rhat, ess, sorted(not_finite))

    @property
    def failing(self) -> list[int]:
        """The nodes that fall short, worst first."""
        nodes = np.flatnonzero(self.shortfall > 1)
        return list(map(int, nodes[np.argsort(-self.shortfall[nodes], kind="stable")]))

    @property
    def finding(self) -> str:
        wanted = f"R-hat below {RHAT_LIMIT} and an effective size of {self.target:g}"
        if self.converged:
            unjudged = first_few([self.names[node] for node in self.doubtful.not_finite])
            exception = f", except {unjudged}, whose draws are not all finite" if unjudged else ""
            return f"every monitored node has {wanted}{exception}"
        if not self.has_enough_draws:
            return "the run has too few draws to tell whether it has converged"
        rhat, size, _ = self.doubtful
        named = [f"{self.names[n]} (R-hat {_rhat_text(rhat[n])}, ESS {size[n]:.0f})" for n in self.failing]
        short = [f"{first_few(named, _NODES_NAMED)} should have {wanted}"] * bool(named)
        return f"the run has not converged: {'; '.join([*short, *self.doubts])}"

    @property
    def advice(self) -> list[str]:
        """What to do about the worst nodes, a sentence for each kind of trouble."""
        diagnoses: dict[str, list[int]] = {}
        for node in self.failing[:_NODES_NAMED]:
            diagnoses.setdefault(likeliest_diagnosis(spaced(self.draws, self.target, [node])[:, :, 0]), []).append(node)
        sentences = []
        for diagnosis, nodes in diagnoses.items():
            factor = math.ceil(max(2, self.target / self.doubtful.ess[nodes].min()))
            sentences.append(ADVICE[diagnosis].format(", ".join(self.names[node] for node in nodes), factor))
        return sentences

    def __repr__(self) -> str:
        return ". ".join([self.finding, " ".join(self.advice)]).removesuffix(". ")


def _rhat_text(rhat: float) -> str:
    return f"{rhat:.3f}" if rhat < 100 else "over 100"


def spaced(draws: Floats, ess: float, nodes: slice | list[int]) -> Floats:
    """The draws by which these nodes are judged."""
    chains, length = draws.shape[:2]
    judged = min(judged_draws(ess, chains), length)
    positions = np.arange(length) if judged == length else np.arange(judged) * length // judged
    return take_draws(draws, positions, nodes)
