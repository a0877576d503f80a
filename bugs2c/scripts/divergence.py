"""The Kullback-Leibler divergence between an observation's distributions in two chains, as JAGS's pD and popt need.

At a replicate drawn in one chain, let L be the log of that chain's density p over the other's q. The mean of L would
do, but is noisy. Summed over both directions, the divergence is the integral of (p - q) L = (p + q) L tanh(L / 2). So
L tanh(L / 2), averaged over both chains' replicates, has the same mean, and is never negative.
"""

import numpy as np
from numpy.typing import NDArray

from bugs2c.data import Array, Values
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.handles import Chain, Monitor
from bugs2c.scripts.dic import observed_and_parents
from bugs2c.scripts.run import Run
from bugs2c.scripts.trials import RATIO, TRIAL, model_with_trials
from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Stochastic

_REPLICATES = 4  # for each draw of each chain; with fewer, they would be the main source of popt's noise


class Divergences:
    """Takes draws of `cells`: the observations' shares of the deviance, and then their unknown parents."""

    def __init__(self, run: Run) -> None:
        self._chains = len(run.starts)
        if self._chains < 2:
            raise mistake("pD and popt compare chains, so they need two or more", help="write `compile, nchains(2)`")
        observed, parents = observed_and_parents(run)
        shares, unknowns = _uncensored_shares(run, observed), run.nodes([parent.name for parent in parents])
        self.requests, self.cells = [*shares.shapes, *unknowns.shapes], [*shares.cells, *unknowns.cells]
        self.observations = shares.unwrapped()

        requests = [f"replicate({name})" for name in observed]
        replicates = run.nodes(requests).unwrapped()
        _check_drawable(self.observations, replicates)
        model = model_with_trials(run, replicates.shapes, self._chains * _REPLICATES)
        self._chain = Chain(model, {name: Array(values) for name, values in run.state(0).items()}, run.seed, 0)
        self._replicates = Monitor(model, requests)
        self._ratios = Monitor(model, [RATIO + name for name in replicates.shapes])
        self._as_unknowns, self._as_trials = _Arrays(unknowns), _Arrays(replicates, TRIAL)
        self._columns = self._ratio_columns()
        self._last: tuple[Floats, Floats] = np.empty(0), np.empty(0)

    def log_likelihoods(self, block: Floats) -> Floats:
        """By chain, draw and observation."""
        return block[:, :, : len(self.observations.cells)] / -2

    def between_chains(self, block: Floats) -> Floats:
        """By the chain that draws, the other chain, draw and observation. Use a pair in both orders."""
        if not np.array_equal(block, self._last[0]):  # runjags sets two monitors that need the same figures.
            likelihoods, unknowns = self.log_likelihoods(block), block[:, :, len(self.observations.cells) :]
            figures = [self._at(unknowns[:, draw], likelihoods[:, draw]) for draw in range(block.shape[1])]
            self._last = block, np.stack(figures, axis=2)
        return self._last[1]

    def _at(self, unknowns: Floats, log_likelihoods: Floats) -> Floats:
        """The same for one draw of each chain."""
        chain, states = self._chain, [self._as_unknowns(row) for row in unknowns]
        replicates = []
        for state in states:
            chain.set(state)
            replicates += [chain.read(self._replicates) for _ in range(_REPLICATES)]
        trials = self._as_trials(np.array(replicates))
        log_densities = np.empty((self._chains, *self._columns.shape))
        for number, state in enumerate(states):
            chain.set(state | trials)
            # The likelihood brings in the normalising constant of a truncated distribution.
            log_densities[number] = chain.read(self._ratios)[self._columns] + log_likelihoods[number]
        own = np.einsum("cc...->c...", log_densities)  # each chain's density of its own replicates
        log_ratios = own[:, None] - log_densities.swapaxes(0, 1)
        return np.asarray((log_ratios * np.tanh(log_ratios / 2)).mean(axis=2))

    def _ratio_columns(self) -> NDArray[np.intp]:
        """Where the ratios are in their monitor: by the chain that draws, replicate and observation."""
        cells, shapes = self._ratios.cells, self._ratios.shapes
        place = {(name, *np.unravel_index(at, shapes[name])): column for column, (name, at) in enumerate(cells)}
        wanted = [(name, np.unravel_index(at, self.observations.shapes[name])) for name, at in self.observations.cells]
        trials = range(self._chains * _REPLICATES)
        columns = [place[RATIO + name, trial, *index] for trial in trials for name, index in wanted]
        return np.array(columns, np.intp).reshape(self._chains, _REPLICATES, len(wanted))


class _Arrays:
    """Turns values of some nodes, along the last axis, into their variables, with NaN in the other cells."""

    def __init__(self, nodes: Nodes, prefix: str = "") -> None:
        columns = nodes.arrays(np.arange(len(nodes.cells), dtype=float))
        self._columns = {prefix + name: np.nan_to_num(array, nan=-1).astype(int) for name, array in columns.items()}

    def __call__(self, values: Floats) -> Values:
        padded = np.full((*values.shape[:-1], values.shape[-1] + 1), np.nan)  # so that column -1 is NaN
        padded[..., :-1] = values
        return {name: Array(np.asarray(padded[..., columns])) for name, columns in self._columns.items()}


def _check_drawable(observations: Nodes, replicates: Nodes) -> None:
    drawable = set(replicates.cells)
    for cell, name in zip(observations.cells, observations.names, strict=True):
        if cell not in drawable:
            raise mistake(f"pD and popt are not available: there is no way to draw from the distribution of {name}")


def _uncensored_shares(run: Run, observed: list[str]) -> Nodes:
    """A censored cell adds to the deviance, but is no observation with a distribution to compare."""
    shares = run.nodes([f"deviance({name})" for name in observed])
    statements = [relation.statement for relation in relations(run.request.document.program.statements)]
    censored = {s.target.name for s in statements if isinstance(s, Stochastic) and s.bounds and s.bounds.kind != "T"}
    unseen = {cell for cell in run.unknowns().cells if cell[0] in censored}
    cells = [share for share, cell in zip(shares.cells, shares.unwrapped().cells, strict=True) if cell not in unseen]
    return Nodes(cells, shares.shapes)
