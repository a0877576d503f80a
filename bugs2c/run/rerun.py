"""Repeating a run to record more of it. The seed fixes the draws, whatever is monitored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes
from bugs2c.native.handles import BoundModel, Monitor
from bugs2c.run.pool import ChainPool
from bugs2c.syntax.tree import Program

_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True)
class Repeatable:
    """All that decided a run's draws. See `Rerun` for what it offers."""

    bind: Callable[[], BoundModel]
    given: Values  # the data, but for any that the library stores
    read_program: Callable[[], Program]
    starts: Mapping[int, Values]  # the initial values, by chain number
    seed: int
    burnin: int | None  # as it was asked for
    iterations_before: int  # the burn-in as the fit's iterations count it
    threads: int
    progress: bool

    @property
    def model(self) -> BoundModel:
        return self.bind()

    @property
    def program(self) -> Program:
        return self.read_program()

    def of_chains(self, chains: Sequence[int]) -> "Repeatable":
        starts = list(self.starts.items())
        return replace(self, starts=dict(starts[chain] for chain in chains))

    def nodes(self, monitors: Sequence[str]) -> Nodes:
        monitor = Monitor(self.model, monitors)
        return Nodes.of(monitor)

    def blocks(self, monitors: Sequence[str], iterations: range) -> Iterator[Floats]:
        monitor = Monitor(self.model, monitors)
        chains, width = len(self.starts), len(monitor.cells)
        length = max(1, _BLOCK_BYTES // (8 * chains * width))
        planned = iterations[-1] - self.iterations_before
        # Each call's draws and thinning: one step to the first iteration, and then blocks of the rest.
        calls = [(1, iterations[0] - self.iterations_before)]
        calls += [(min(length, left), iterations.step) for left in range(len(iterations) - 1, 0, -length)]
        with ChainPool(min(self.threads, chains), progress=self.progress) as pool:
            pool.start(self.model, self.starts, self.seed)
            pool.adapt(self.burnin)
            for draws, thin in calls:
                block = np.empty((chains, draws, width))
                pool.draw(monitor, block, thin, planned)
                yield block
