"""A run's chains on their threads. The calling thread only watches, so it sees Ctrl-C and draws the progress bar."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from typing import Self

from bugs2c.data import Values
from bugs2c.native.handles import BoundModel, Chain, Monitor
from bugs2c.results.mixing import Floats
from bugs2c.sampling.progress import ProgressBar

_WATCH_SECONDS = 0.2


class Team:
    """Use in a `with` block: leaving it early, by an error or Ctrl-C, stops every chain."""

    def __init__(self, threads: int, *, progress: bool) -> None:
        self.chains: list[Chain] = []
        self.burnin = 0  # the iterations before the first draw, of the chain that took most
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="bugs2c")
        self._bar = ProgressBar() if progress else None
        self._baseline = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for chain in self.chains:
            chain.cancel()
        if self._bar:
            self._bar.close()
        self._pool.shutdown()

    def start(self, model: BoundModel, starts: Mapping[int, Values], seed: int) -> None:
        """Make a chain for each chain number, from its initial values."""
        jobs = [partial(Chain, model, values, seed, number) for number, values in starts.items()]
        futures = [self._pool.submit(job) for job in jobs]
        for future in futures:  # In order, so that the error shown does not depend on the threads.
            while wait([future], _WATCH_SECONDS).not_done:
                self._show("starting", None)
            self.chains.append(future.result())
        self._baseline = self._iterations()

    def adapt(self, burnin: int | None) -> None:
        self._run("burn-in", burnin, [partial(chain.adapt, burnin) for chain in self.chains])
        self.burnin = max(chain.iterations() for chain in self.chains) if burnin is None else burnin
        self._baseline = self._iterations()

    def draw(self, monitor: Monitor, rows: Floats, thin: int, planned: int) -> None:
        """Fill a (chain, draw, node) array. `planned` is a chain's iterations since burn-in once that is done."""
        jobs = [partial(chain.draw, monitor, own, thin) for chain, own in zip(self.chains, rows, strict=True)]
        self._run("sampling", planned, jobs)

    def _run(self, stage: str, planned: int | None, jobs: Sequence[Callable[[], None]]) -> None:
        pending = {self._pool.submit(job) for job in jobs}
        while pending:
            done, pending = wait(pending, _WATCH_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            if pending:
                self._show(stage, planned)

    def _show(self, stage: str, planned: int | None) -> None:
        if self._bar:
            self._bar.show(stage, self._iterations() - self._baseline, planned and planned * len(self.chains))

    def _iterations(self) -> int:
        return sum(chain.iterations() for chain in self.chains)
