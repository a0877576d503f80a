"""The one driver of chains, for Python, the command line and scripts: start or restore, tune, then draw."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np

from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.errors import BugsError
from bugs2c.native.handles import BoundModel, Chain, Monitor
from bugs2c.native.library import Cancelled
from bugs2c.run.burn_in import Checkpoint
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.notes import chain_notes
from bugs2c.run.pool import ChainPool
from bugs2c.run.remote import RemotePool

_BLOCK_VALUES = 1 << 21


@dataclass(frozen=True)
class Start:
    inits: Values
    seed: int


def derived_seed(seed: int, number: int) -> int:
    """Hashed, so that neighbouring seeds share no stream."""
    return int.from_bytes(hashlib.blake2b(b"%d %d" % (seed, number), digest_size=6).digest())


class Session:
    """A run's chains. Use it in a `with` block: leaving that early, by an error or Ctrl-C, stops them all."""

    def __init__(
        self,
        model: Callable[[], BoundModel],
        starts: Sequence[Start],
        execution: ExecutionOptions,
        numbers: Sequence[int] = (),
    ) -> None:
        """`numbers` chooses each chain's random stream; left out, they count from 0."""
        self._model, self.starts, self._execution = model, list(starts), execution
        self._numbers = numbers or range(len(starts))
        self.iterations = 0  # of each chain since burn-in
        self.is_started = self.is_tuned = False
        self.sweep_work = math.inf  # of a plain sweep of every chain, which is what new chains make
        self.pool = self._new_pool()

    def _new_pool(self) -> ChainPool | RemotePool:
        threads, progress, executor = self._execution.threads, self._execution.progress, self._execution.executor
        if executor is None:
            return ChainPool(threads, progress=progress)
        return RemotePool(executor, self._model, progress=progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.pool.__exit__(*error)

    def discard_chains(self) -> None:
        """Stop them. The next are made from `starts`."""
        self.pool.__exit__(Cancelled)
        self.pool, self.is_started, self.is_tuned = self._new_pool(), False, False

    def cancel(self) -> None:
        """From any thread, make the call in progress raise Cancelled."""
        self.pool.cancel()

    def start(self) -> None:
        """Make the chains, unless there are some."""
        if self.is_started:
            return
        try:
            for seed, group in groupby(zip(self._numbers, self.starts, strict=True), lambda pair: pair[1].seed):
                self.pool.start(self._model(), {number: start.inits for number, start in group}, seed)
        except BaseException:
            self.discard_chains()
            raise
        self.is_started, self.sweep_work = True, self.pool.work()

    def restore(self, states: Sequence[bytes], iterations: int, *, is_tuned: bool = True) -> None:
        self.pool.restore(self._model(), states, iterations)
        self.iterations, self.is_started, self.is_tuned = iterations, True, is_tuned

    def restart(self, last_draws: Sequence[Values], iterations: int) -> None:
        """Make new chains, still to be tuned, in place of saved ones that cannot be restored.

        Each begins at its own last draw or, if those values allow no start, as the run did.
        """
        self.iterations = iterations
        fresh = [replace(start, seed=derived_seed(start.seed, iterations)) for start in self.starts]
        self.starts = [replace(start, inits=values) for start, values in zip(fresh, last_draws, strict=True)]
        with suppress(BugsError):
            self.start()
            return
        self.starts = fresh
        self.start()

    def tune(
        self, burnin: int | None, seconds: float | None = None, checkpoint: Checkpoint | None = None
    ) -> int | None:
        """Burn in for so many iterations, or for as long as the chains choose. Returns the `burnin` that repeats it.

        One that outlasts `seconds` cannot be cut where it stands, so it is begun again with half the iterations made.
        Any other in this process gives `checkpoint` the states of the chains from time to time.
        """
        self.start()
        if not isinstance(self.pool, ChainPool):
            self.pool.adapt(burnin)
        elif seconds is None:
            self.pool.adapt(burnin, checkpoint)
        elif not _adapts_within(self.pool, burnin, seconds):
            burnin = sum(chain.iterations() for chain in self.chains) // (2 * len(self.starts))
            self.discard_chains()
            return self.tune(burnin)
        self.is_tuned = True
        return burnin

    def draw(self, monitor: Monitor, rows: Floats, thin: int, planned: int = 0) -> None:
        """Fill a (chain, draw, node) array. `planned` is the iterations that the progress bar counts up to."""
        self.pool.draw(monitor, rows, thin, planned)
        self.iterations += rows.shape[1] * thin

    def blocks(self, monitor: Monitor, iterations: range) -> Iterator[Floats]:
        """Go on to these iterations, counted from burn-in, and yield the nodes at them in arrays of bounded size."""
        chains, width = len(self.starts), len(monitor.cells)
        longest = _BLOCK_VALUES // (chains * width + 1) + 1
        while iterations:
            gap = iterations.start - self.iterations
            block = np.empty((chains, min(longest, len(iterations)) if gap == iterations.step else 1, width))
            self.draw(monitor, block, gap, iterations[-1])
            iterations = iterations[block.shape[1] :]
            yield block

    @property
    def chains(self) -> list[Chain]:
        """Those in this process: none if they run on an executor."""
        return self.pool.chains if isinstance(self.pool, ChainPool) else []

    def notes(self) -> list[str]:
        return chain_notes(self.pool.diagnostics())


def _adapts_within(pool: ChainPool, burnin: int | None, seconds: float) -> bool:
    is_late = threading.Event()

    def stop() -> None:
        is_late.set()
        pool.cancel()

    timer = threading.Timer(seconds, stop)
    timer.start()
    try:
        pool.adapt(burnin)
    except Cancelled:
        if not is_late.is_set():
            raise
    finally:
        timer.cancel()
        timer.join()
    return not is_late.is_set()
