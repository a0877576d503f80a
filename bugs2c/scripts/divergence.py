"""The Kullback-Leibler divergence between an observation's distributions in two chains, as JAGS's pD and popt need.

It is estimated without bias by drawing a replicate in one chain, and comparing its log densities in the two.
"""

import numpy as np

from bugs2c.data import Array
from bugs2c.data.values import Floats
from bugs2c.errors import mistake
from bugs2c.native.handles import Chain, Monitor
from bugs2c.results.nodes import Nodes
from bugs2c.results.structure import relations
from bugs2c.scripts.dic import observed_and_parents
from bugs2c.scripts.run import Run
from bugs2c.scripts.trials import RATIO, TRIAL, model_with_trials
from bugs2c.syntax.tree import Stochastic


class Divergences:
    """Takes draws of `cells`: the observations' shares of the deviance, their replicates, and their unknown parents."""

    def __init__(self, run: Run) -> None:
        self._chains = len(run.starts)
        if self._chains < 2:
            raise mistake("pD and popt compare chains, so they need two or more", help="write `compile, nchains(2)`")
        observed, parents = observed_and_parents(run)
        shares = _uncensored_shares(run, observed)
        replicates = run.nodes([f"replicate({name})" for name in observed])
        unknowns = run.nodes([parent.name for parent in parents])
        self.observations = shares.unwrapped()
        self._replicates, self._unknowns = replicates.unwrapped(), unknowns
        self.requests = [*shares.shapes, *replicates.shapes, *unknowns.shapes]
        self.cells = [*shares.cells, *replicates.cells, *unknowns.cells]
        drawable = set(self._replicates.cells)
        for cell, name in zip(self.observations.cells, self.observations.names, strict=True):
            if cell not in drawable:
                raise mistake(f"pD and popt are not available: there is no way to draw from the distribution of {name}")
        model = model_with_trials(run, self._replicates.shapes)
        self._chain = Chain(model, {name: Array(values) for name, values in run.state(0).items()}, run.seed, 0)
        self._ratios = Monitor(model, [RATIO + name for name in self._replicates.shapes])
        self._columns = self._ratio_columns()
        self._last: tuple[Floats, Floats] = np.empty(0), np.empty(0)

    def log_likelihoods(self, block: Floats) -> Floats:
        """By chain, draw and observation."""
        return block[:, :, : len(self.observations.cells)] / -2

    def between_chains(self, block: Floats) -> Floats:
        """By the chain that draws, the other chain, draw and observation. It is 0 from a chain to itself."""
        if not np.array_equal(block, self._last[0]):  # runjags sets three monitors that all need the same figures.
            # The likelihood brings in the normalising constant of a truncated distribution.
            log_densities = self._log_ratios(block) + self.log_likelihoods(block)
            own = log_densities[range(self._chains), range(self._chains)]
            self._last = block, own[:, None] - log_densities
        return self._last[1]

    def _log_ratios(self, block: Floats) -> Floats:
        count, draws = len(self.observations.cells), block.shape[1]
        replicates, unknowns = np.split(block[:, :, count:], [len(self._replicates.cells)], axis=2)
        trials, states = _arrays(self._replicates, replicates), _arrays(self._unknowns, unknowns)
        ratios = np.empty((self._chains, self._chains, draws, count))
        for draw in range(draws):
            tried = {TRIAL + name: Array(array[:, draw]) for name, array in trials.items()}
            for chain in range(self._chains):
                self._chain.set(tried | {name: Array(array[chain, draw, ...]) for name, array in states.items()})
                ratios[:, chain, draw] = self._chain.read(self._ratios)[self._columns]
        return ratios

    def _ratio_columns(self) -> list[list[int]]:
        """Where the monitor of the ratios has each chain's replicate of each observation."""
        cells, shapes = self._ratios.cells, self._ratios.shapes
        place = {(name, *np.unravel_index(at, shapes[name])): column for column, (name, at) in enumerate(cells)}
        wanted = [(name, np.unravel_index(at, self.observations.shapes[name])) for name, at in self.observations.cells]
        return [[place[RATIO + name, chain, *index] for name, index in wanted] for chain in range(self._chains)]


def _uncensored_shares(run: Run, observed: list[str]) -> Nodes:
    """A censored cell adds to the deviance, but is no observation with a distribution to compare."""
    shares = run.nodes([f"deviance({name})" for name in observed])
    statements = [relation.statement for relation in relations(run.request.document.program.statements)]
    censored = {s.target.name for s in statements if isinstance(s, Stochastic) and s.bounds and s.bounds.kind != "T"}
    unseen = {cell for cell in run.unknowns().cells if cell[0] in censored}
    cells = [share for share, cell in zip(shares.cells, shares.unwrapped().cells, strict=True) if cell not in unseen]
    return Nodes(cells, shares.shapes)


def _arrays(nodes: Nodes, block: Floats) -> dict[str, Floats]:
    """Each variable by chain, draw and its own indices, with NaN in the cells that the block lacks."""
    arrays = {name: np.full((*block.shape[:2], *shape), np.nan) for name, shape in nodes.shapes.items()}
    for column, (name, offset) in enumerate(nodes.cells):
        arrays[name].reshape(*block.shape[:2], -1)[:, :, offset] = block[:, :, column]
    return arrays
