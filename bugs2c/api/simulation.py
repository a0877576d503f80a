"""True values and the data that go with them, drawn from a model for calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.data import Array, Values
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import BugsError, mistake
from bugs2c.language.distributions import DISTRIBUTIONS
from bugs2c.native.handles import BoundModel, Chain, Monitor
from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Program, Range, Stochastic

Cells = NDArray[np.bool_]
Truth = dict[str, Floats]

_THINNINGS = (1, 4, 16, 64, 256)
_PILOT_DRAWS, _LEAST_ESS = 500, 100
STRIDE = _PILOT_DRAWS // _LEAST_ESS
_WATCHED_NODES = 200
_ABSURD = 100  # times the largest observation


def mixed_draws(chain: Chain, monitor: Monitor) -> tuple[int, Floats]:
    """The thinning that makes every `STRIDE`th draw about independent, or 0 if none does; and those draws."""
    draws = np.empty((_PILOT_DRAWS, len(monitor.cells)))
    watched = np.linspace(0, draws.shape[1] - 1, min(draws.shape[1], _WATCHED_NODES)).astype(int)
    for thin in _THINNINGS:
        chain.draw(monitor, draws, thin)
        if not (measure_mixing(draws.T[watched, None]).bulk_ess < _LEAST_ESS).any():
            return thin, draws[::STRIDE]
    return 0, draws[::STRIDE]


@dataclass(frozen=True)
class Simulator:
    model: BoundModel  # bound to the user's data
    program: Program
    data: Values
    simulated: dict[str, Cells]  # the observations to replace
    seed: int

    @classmethod
    def of_prior(cls, model: BoundModel, program: Program, data: Values, seed: int) -> "Simulator":
        random = {statement.target.name for statement in _stochastic(program)}
        names = [v.name for v in model.variables if v.observed and v.name in random]
        if not names:
            raise mistake("nothing is observed, so there are no data to simulate", help="give data of the right shape")
        return cls(model, program, data, {name: observed_cells(model, name, data) for name in names}, seed)

    def keeping_half(self) -> "Simulator":
        """Every other observation stays, so the posterior given those serves as the prior (Säilynoja et al. 2025)."""
        simulated = {}
        for name, cells in self.simulated.items():
            written = [s.target.subscripts for s in _stochastic(self.program) if s.target.name == name]
            within_node = {axis for each in written for axis, at in enumerate(each) if isinstance(at, Range | None)}
            places = np.indices(cells.shape)[[axis for axis in range(cells.ndim) if axis not in within_node]]
            simulated[name] = cells & (places.sum(axis=0) % 2 == 0) if all(written) else cells
        return replace(self, simulated=simulated)

    def bind(self, truth: Truth, updates: str | None = None) -> BoundModel:
        data = dict(self.data)
        for name, cells in self.simulated.items():
            data[name] = Array(np.where(cells, truth[name].reshape(cells.shape), data[name].values))
        return BoundModel(self.model.library, data, updates, self.seed)

    def has_finite_data(self, truth: Truth) -> bool:
        return all(np.isfinite(truth[name].reshape(cells.shape)[cells]).all() for name, cells in self.simulated.items())

    def _started(self, variables: Sequence[str]) -> tuple[Chain, Monitor]:
        try:
            blank = self.bind({name: np.full(cells.shape, np.nan) for name, cells in self.simulated.items()})
        except BugsError as error:
            raise BugsError(f"{error}\n  note: this is with the observations taken out, to simulate them") from None
        chain = Chain(blank, {}, self.seed, 0)
        chain.adapt(None)
        return chain, Monitor(blank, variables)

    @property
    def flat_priors(self) -> list[Stochastic]:
        return [each for each in _stochastic(self.program) if each.distribution.name in ("dflat", "dhalfflat")]

    @property
    def fields(self) -> set[str]:
        """Variables that may be computed from hidden cells, so that true values cannot be set for a deviance."""
        expanded = {name for name, entries in DISTRIBUTIONS.items() if any(entry.expansion for entry in entries)}
        return {each.target.name for each in _stochastic(self.program) if each.distribution.name in expanded}

    def is_vague(self, variables: Sequence[str]) -> bool:
        """Whether a prior is flat, or gives these variables values out of all proportion to the data."""
        if self.flat_priors:
            return True
        chain, monitor = self._started(variables)
        draws = np.empty((_LEAST_ESS, len(monitor.cells)))
        chain.draw(monitor, draws, 1)
        largest = max(np.abs(self.data[name].values[cells]).max(initial=1) for name, cells in self.simulated.items())
        return bool(((~(np.abs(draws) < _ABSURD * largest)).mean(axis=0) > 0.1).any())

    def truths(self, variables: Sequence[str], count: int) -> Iterator[Truth]:
        """Independent draws. Most priors are drawn forward, but censored cells and kept data need a real chain."""
        chain, monitor = self._started(variables)
        thin, _ = mixed_draws(chain, monitor)
        if not thin:
            cause = "no data can be simulated, since the chain that draws the true values does not mix"
            raise mistake(cause, help="give every unknown a proper prior that you believe")
        nodes, row = Nodes.of(monitor), np.empty((1, len(monitor.cells)))
        for _ in range(count):
            chain.draw(monitor, row, 4 * STRIDE * thin)
            yield nodes.arrays(row[0])


def _stochastic(program: Program) -> list[Stochastic]:
    return [each.statement for each in relations(program.statements) if isinstance(each.statement, Stochastic)]


def observed_cells(model: BoundModel, name: str, data: Values) -> Cells:
    """A variable's data may also hold constants that no statement draws, such as the start of a series."""
    if name not in data:
        cause = f"the observations of {name} cannot be simulated, since the model computes them"
        raise mistake(cause, help="give them as data; a likelihood written by the zeros trick has no replicates")
    is_drawn = np.zeros(data[name].values.shape, bool)
    is_drawn.flat[[offset for _, offset in Monitor(model, [f"replicate({name})"]).cells]] = True
    return np.asarray(is_drawn & ~np.isnan(data[name].values))
