"""A run's chains on an executor. Each task takes a saved chain and returns it, so a lost task can simply be rerun."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.errors import mistake
from bugs2c.native.diagnostics import ChainDiagnostics
from bugs2c.native.handles import BoundModel, Chain, Monitor, confer
from bugs2c.run.progress import ProgressBar

Bind = Callable[[], BoundModel]

_ROUND_SECONDS = 10  # or so many times what a task spends on binding, if that is more


def as_executor(executor: Any) -> Executor:
    if isinstance(executor, Executor):
        return executor
    if not hasattr(executor, "get_executor"):
        raise mistake(f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}")
    return as_executor(executor.get_executor(pure=False))


@dataclass(frozen=True)
class _Step:
    state: bytes
    iterations: int
    diagnostics: ChainDiagnostics
    work: float
    rows: Floats | None
    round_length: float


def _step(bind: Bind, make: Callable[[BoundModel], Chain], move: Callable[[BoundModel, Chain], Any] | None) -> _Step:
    began = time.perf_counter()
    model = bind()
    chain = make(model)
    before, ready = chain.iterations(), time.perf_counter()
    rows = move(model, chain) if move else None
    speed = (chain.iterations() - before) / max(time.perf_counter() - ready, 1e-6)
    length = speed * _ROUND_SECONDS * max(1, ready - began)
    return _Step(chain.save(), chain.iterations(), chain.diagnostics(), chain.work(), rows, length)


def _adapt(burnin: int | None, _model: BoundModel, chain: Chain) -> None:
    if chain.can_adapt:
        chain.adapt(burnin)


def _draw(names: Sequence[str], shape: tuple[int, ...], thin: int, model: BoundModel, chain: Chain) -> Floats:
    rows = np.empty(shape)
    chain.draw(Monitor(model, names), rows, thin)
    return rows


class RemotePool:
    """Does what `ChainPool` does. Workers call `bind` for their own model."""

    def __init__(self, executor: Any, bind: Bind, *, progress: bool) -> None:
        self.burnin = 0
        self.round_length = 1.0
        self._executor, self._bind = as_executor(executor), bind
        self._bar = ProgressBar() if progress else None
        self._steps: list[_Step] = []
        self._futures: list[Future[_Step]] = []
        self._done = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        if self._bar:
            self._bar.close()

    def cancel(self) -> None:
        for future in self._futures:
            future.cancel()

    def start(self, _model: BoundModel, starts: Mapping[int, Values], seed: int) -> None:
        self._run([partial(Chain, inits=values, seed=seed, number=number) for number, values in starts.items()], None)

    def restore(self, model: BoundModel, states: Sequence[bytes], iterations: int) -> None:
        chains = ((state, Chain.restore(model, state)) for state in states)
        self._steps = [_Step(state, 0, chain.diagnostics(), chain.work(), None, 1) for state, chain in chains]
        self._done = iterations

    def states(self) -> list[bytes]:
        return [step.state for step in self._steps]

    def snapshot(self) -> Callable[[], list[bytes]]:
        return self.states().copy

    def diagnostics(self) -> list[ChainDiagnostics]:
        return [step.diagnostics for step in self._steps]

    def work(self) -> float:
        return sum(step.work for step in self._steps)

    def adapt(self, burnin: int | None) -> None:
        model = self._bind()
        while True:
            chains = [Chain.restore(model, state) for state in self.states()]
            if all(chain.is_adapted for chain in chains):
                break
            confer(chains)
            self._run([partial(Chain.restore, saved=chain.save()) for chain in chains], partial(_adapt, burnin))
        self.burnin = max(step.iterations for step in self._steps) if burnin is None else burnin

    def draw(self, monitor: Monitor, rows: Floats, thin: int, planned: int) -> None:
        if self._bar:
            self._bar.show("sampling", self._done * len(rows), planned * len(rows))
        self._run(self._restorers(), partial(_draw, monitor.requests, rows.shape[1:], thin))
        for own, step in zip(rows, self._steps, strict=True):
            own[:] = step.rows
        self._done += rows.shape[1] * thin

    def _restorers(self) -> list[Callable[[BoundModel], Chain]]:
        return [partial(Chain.restore, saved=state) for state in self.states()]

    def _run(self, makers: Iterable[Callable[[BoundModel], Chain]], move: Callable[..., Any] | None) -> None:
        self._futures = [self._executor.submit(_step, self._bind, make, move) for make in makers]
        self._steps = [future.result() for future in self._futures]
        self.round_length = min(step.round_length for step in self._steps)
