"""A run's chains on their threads. The calling thread only watches, so it sees Ctrl-C and draws the progress bar."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from typing import Self

from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.native.diagnostics import ChainDiagnostics
from bugs2c.native.handles import BoundModel, Chain, Monitor, adapt_each, confer, draw_each
from bugs2c.native.library import Cancelled
from bugs2c.run.burn_in import Checkpoint, SavedBurnIn
from bugs2c.run.progress import ProgressBar

WATCH_SECONDS = 0.2
_ROUND_SECONDS = 0.25


class ChainPool:
    """Use in a `with` block: leaving it early, by an error or Ctrl-C, stops every chain.

    Threads that the chains leave idle help them. With no threads, the chains take turns on the calling thread, and only
    `cancel` from another stops them.
    """

    def __init__(self, threads: int, *, progress: bool) -> None:
        self.chains: list[Chain] = []
        self.burnin = 0  # the iterations before the first draw, of the chain that took most
        self.round_length = 1.0  # the iterations that take about _ROUND_SECONDS
        self._thread_count = threads
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="bugs2c") if threads else None
        self._bar = ProgressBar() if progress else None
        self._baseline = 0
        self._is_cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._threads and error:
            self._threads.shutdown(wait=False, cancel_futures=True)
            self.cancel()
        if self._bar:
            self._bar.close()
        if self._threads:
            self._threads.shutdown()
            for chain in self.chains:
                chain.use_threads(0)

    def cancel(self) -> None:
        self._is_cancelled = True
        for chain in self.chains:
            chain.cancel()

    def start(self, model: BoundModel, starts: Mapping[int, Values], seed: int) -> None:
        """Make a chain for each chain number, from its initial values."""
        jobs = [partial(Chain, model, values, seed, number) for number, values in starts.items()]
        if self._threads:
            futures = [self._threads.submit(job) for job in jobs]
            for future in futures:  # In order, so that the error reported never depends on timing.
                while wait([future], WATCH_SECONDS).not_done:
                    self._show("starting", None)
                self.chains.append(future.result())
        else:
            self.chains += [job() for job in jobs]
        self._count_from(0)

    def restore(self, model: BoundModel, states: Sequence[bytes], iterations: int) -> None:
        """Take up saved chains that have each run so many iterations since burn-in."""
        self.chains = [Chain.restore(model, state) for state in states]
        self._count_from(iterations)

    def states(self) -> list[bytes]:
        return [chain.save() for chain in self.chains]

    def snapshot(self) -> Callable[[], list[bytes]]:
        """A function that saves the chains when it is called, so that a fit which is never extended saves nothing."""
        chains = self.chains
        return lambda: [chain.save() for chain in chains]

    def diagnostics(self) -> list[ChainDiagnostics]:
        return [chain.diagnostics() for chain in self.chains]

    def work(self) -> float:
        """Of one iteration of every chain, in additions."""
        return sum(chain.work() for chain in self.chains)

    def adapt(self, burnin: int | None, checkpoint: Checkpoint | None = None) -> None:
        def adapt_share(share: slice) -> None:
            if not self._threads:
                adapt_each([chain for chain in self.chains if not chain.is_adapted], burnin)
            elif (chain := self.chains[share.start]).can_adapt:
                chain.adapt(burnin)

        seconds = 1e-6
        while not all(chain.is_adapted for chain in self.chains):
            confer(self.chains)
            adapt = SavedBurnIn(self.chains, burnin, checkpoint).adapt if checkpoint else adapt_share
            seconds += self._run("burn-in", burnin, [partial(adapt, share) for share in self._shares()])
        self.burnin = max(chain.iterations() for chain in self.chains) if burnin is None else burnin
        self.round_length = self.burnin * _ROUND_SECONDS / seconds
        self._count_from(0)

    def draw(self, monitor: Monitor, rows: Floats, thin: int, planned: int) -> None:
        """Fill a (chain, draw, node) array. `planned` is a chain's iterations since burn-in once the run gets there."""
        jobs = [partial(draw_each, self.chains[share], monitor, rows[share], thin) for share in self._shares()]
        self.round_length = rows.shape[1] * thin * _ROUND_SECONDS / self._run("sampling", planned, jobs)

    def _shares(self) -> list[slice]:
        """The chains of each job. Without threads one call runs them all, which leaves the GIL to other fits."""
        return [slice(number, number + 1) for number in range(len(self.chains))] if self._threads else [slice(None)]

    def _run(self, stage: str, planned: int | None, jobs: Sequence[Callable[[], None]]) -> float:
        """Returns the seconds taken."""
        began = time.perf_counter()
        if self._is_cancelled:
            raise Cancelled
        if self._threads:
            self._spread_threads(self.chains)
            pending = {self._threads.submit(job): chain for job, chain in zip(jobs, self.chains, strict=True)}
            while pending:
                for future in wait(pending, WATCH_SECONDS, FIRST_EXCEPTION).done:
                    future.result()
                    del pending[future]
                self._spread_threads(list(pending.values()))
                self._show(stage, planned)
        else:
            for job in jobs:
                job()
        return max(time.perf_counter() - began, 1e-6)

    def _spread_threads(self, running: Sequence[Chain]) -> None:
        for number, chain in enumerate(running):
            chain.use_threads(max(1, (self._thread_count + number) // len(running)))

    def _count_from(self, iterations: int) -> None:
        if self._bar:
            self._baseline = self._iterations() - iterations * len(self.chains)

    def _show(self, stage: str, planned: int | None) -> None:
        if self._bar:
            self._bar.show(stage, self._iterations() - self._baseline, planned and planned * len(self.chains))

    def _iterations(self) -> int:
        return sum(chain.iterations() for chain in self.chains)
