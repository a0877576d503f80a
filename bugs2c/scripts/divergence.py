"""The Kullback-Leibler divergence between an observation's distributions in two chains, as JAGS's pD and popt need.

At a replicate drawn in one chain, let L be the log of that chain's density p over the other's q. The mean of L would
do, but is noisy. Summed over both directions, the divergence is the integral of (p - q) L = (p + q) L tanh(L / 2). So
L tanh(L / 2), averaged over both chains' replicates, has the same mean, and is never negative.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Evaluator
from bugs2c.native.handles import Monitor
from bugs2c.run.session import derived_seed
from bugs2c.scripts.dic import observed_and_parents
from bugs2c.scripts.recorders import Cell
from bugs2c.scripts.run import Run
from bugs2c.scripts.trials import RATIO, TRIAL, model_with_trials
from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Stochastic

_REPLICATES = 4  # for each draw of each chain; with fewer, they would be the main source of popt's noise
_VALUES_AT_ONCE = 1 << 20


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
        graph, self._key = FactorGraph(model), derived_seed(run.seed, run.iteration)
        trials = [
            (TRIAL + name, trial * prod(replicates.shapes[name]) + offset)
            for trial in range(self._chains * _REPLICATES)
            for name, offset in replicates.cells
        ]
        self._replicates = _Function(graph, unknowns.cells, requests)
        self._ratios = _Function(graph, [*unknowns.cells, *trials], [RATIO + name for name in replicates.shapes])
        self._columns = self._ratio_columns()
        self._last: tuple[Floats, Floats] = np.empty(0), np.empty(0)

    def log_likelihoods(self, block: Floats) -> Floats:
        """By chain, draw and observation."""
        return block[:, :, : len(self.observations.cells)] / -2

    def between_chains(self, block: Floats) -> Floats:
        """By the chain that draws, the other chain, draw and observation. Use a pair in both orders."""
        if not np.array_equal(block, self._last[0]):  # runjags sets two monitors that need the same figures.
            likelihoods, unknowns = self.log_likelihoods(block), block[:, :, len(self.observations.cells) :]
            step = _VALUES_AT_ONCE // (self._chains * (unknowns.shape[2] + len(self._ratios.cells))) + 1
            parts = [slice(first, first + step) for first in range(0, block.shape[1], step)]
            figures = [self._at(unknowns[:, part], likelihoods[:, part]) for part in parts]
            self._last = block, np.concatenate(figures, axis=2)
        return self._last[1]

    def _at(self, unknowns: Floats, log_likelihoods: Floats) -> Floats:
        """The same for a few draws."""
        chains, draws, _ = unknowns.shape
        states = np.repeat(unknowns.swapaxes(0, 1).reshape(draws * chains, -1), _REPLICATES, axis=0)
        trials = self._replicates(states, self._key).reshape(draws, -1)
        self._key += len(states)
        ratios = np.array([self._ratios(np.hstack([own, trials]))[:, self._columns] for own in unknowns])
        # By the chain that judges, draw, the chain that draws, replicate and observation.
        # The likelihood brings in the normalising constant of a truncated distribution.
        log_densities = ratios + log_likelihoods[:, :, None, None]
        own = np.einsum("cdc...->dc...", log_densities)  # each chain's density of its own replicates
        log_ratios = own - log_densities
        return np.asarray((log_ratios * np.tanh(log_ratios / 2)).mean(axis=3).transpose(2, 0, 1, 3))

    def _ratio_columns(self) -> NDArray[np.intp]:
        """Where the ratios are in their monitor: by the chain that draws, replicate and observation."""
        cells, shapes = self._ratios.cells, self._ratios.shapes
        place = {(name, *np.unravel_index(at, shapes[name])): column for column, (name, at) in enumerate(cells)}
        wanted = [(name, np.unravel_index(at, self.observations.shapes[name])) for name, at in self.observations.cells]
        trials = range(self._chains * _REPLICATES)
        columns = [place[RATIO + name, trial, *index] for trial in trials for name, index in wanted]
        return np.array(columns, np.intp).reshape(self._chains, _REPLICATES, len(wanted))


class _Function:
    """Gives a row of the requested nodes for each row of values of the given cells."""

    def __init__(self, graph: FactorGraph, given: Sequence[Cell], requests: Sequence[str]) -> None:
        monitor, place = Monitor(graph.model, requests), {cell: column for column, cell in enumerate(given)}
        self.cells, self.shapes = monitor.cells, monitor.shapes
        names = {name for name, _ in given}
        held = graph.cells[[name in names for name, _ in graph.nodes_at(graph.cells).cells]]
        self._evaluator = Evaluator.of_nodes(graph, held, requests, len(self.cells))
        # A cell that is not given is a trial of no observation, whose ratio nobody reads.
        self._inputs = [place.get(cell, 0) for cell in graph.nodes_at(self._evaluator.inputs).cells]

    def __call__(self, rows: Floats, key: int = 0) -> Floats:
        return self._evaluator(rows[:, self._inputs], key)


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
