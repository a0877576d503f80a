"""JAGS's monitors of a model's complexity: pD (Plummer 2002, in the discussion of Spiegelhalter and others, Journal of
the Royal Statistical Society B 64) and popt (Plummer 2008, Biostatistics 9).

An observation's pD is the mean divergence between its distributions in two chains. Its popt is twice that mean under
the posterior that leaves the observation out, which weights each chain's draw by 1 / likelihood.
"""

import numpy as np

from bugs2c.analysis.moments import no_sums
from bugs2c.api.fit import Fit
from bugs2c.data.values import Floats
from bugs2c.scripts.divergence import Divergences
from bugs2c.scripts.recorders import Kind, Recorder
from bugs2c.scripts.run import Run


class Penalty(Recorder):
    """A recorder of the kind "pD", "pD trace" or "popt"."""

    def __init__(self, kind: Kind, divergences: Divergences, first: int, thin: int) -> None:
        super().__init__(kind, divergences.requests, divergences.cells, {}, first, thin, no_sums(0, 0))
        self.divergences = divergences
        count = len(divergences.observations.cells)
        # By observation. The sums are in units of its largest weight so far, since weights can overflow.
        self._log_unit, self._weights, self._weighted = np.full(count, -np.inf), np.zeros(count), np.zeros(count)

    def add(self, block: Floats) -> None:
        self.count += block.shape[1]
        first, second = np.nonzero(~np.eye(len(block), dtype=bool))  # every ordered pair of chains
        divergences = self.divergences.between_chains(block)[first, second]  # by pair, draw and observation
        if self.kind == "pD trace":
            self.kept.append(divergences.mean(axis=0).sum(axis=1))
        elif self.kind == "pD":
            self._add_weighted(divergences, np.zeros_like(divergences))
        else:
            log_likelihoods = self.divergences.log_likelihoods(block)
            self._add_weighted(2 * divergences, -log_likelihoods[first] - log_likelihoods[second])

    def _add_weighted(self, values: Floats, log_weights: Floats) -> None:
        log_unit = np.maximum(self._log_unit, log_weights.max(axis=(0, 1)))
        rescale, weights = np.exp(self._log_unit - log_unit), np.exp(log_weights - log_unit)
        self._weights = rescale * self._weights + weights.sum(axis=(0, 1))
        self._weighted = rescale * self._weighted + (weights * values).sum(axis=(0, 1))
        self._log_unit = log_unit

    def by_observation(self) -> Floats:
        return self._weighted / self._weights

    def trace(self) -> Fit:
        return Fit(np.concatenate(self.kept).reshape(1, -1, 1), ["pD"], first_iteration=self.first, thin=self.thin)


def record_penalty(run: Run, kind: Kind, thin: int) -> None:
    if not run.of_kind(kind):
        others = [recorder.divergences for recorder in run.recorders if isinstance(recorder, Penalty)]
        run.recorders.append(Penalty(kind, others[0] if others else Divergences(run), run.iteration + 1, thin))
