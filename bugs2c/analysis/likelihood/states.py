"""A run's states: taken from its draws if they hold every unknown, and otherwise by repeating it."""

import math
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from bugs2c.analysis.likelihood.graph import FactorGraph, address_requests
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import DrawsFile, release, take_draws
from bugs2c.draws.draws import Draws
from bugs2c.draws.nodes import UNRECORDED
from bugs2c.draws.record import Rerun
from bugs2c.native.evaluator import Flag, Ints

MEMORY_BYTES = 100 << 20  # More states than this are kept in a scratch file.
KEPT_BYTES = 64 << 20  # of states, for as long as their fit lives
BLOCK_WORK = 1 << 19  # terms, for each call on a thread
_PILOT_STATES = 200
_MOST_THREADS = 8

Result = TypeVar("Result")


def cells_of(draws: Draws, graph: FactorGraph, addresses: Ints, most: float = math.inf) -> Floats:
    """A (chain, draw, cell) array of these cells, at evenly spaced draws: all, or from `most` to twice that."""
    chains, length, _ = draws.draws.shape
    step, columns = max(1, int(chains * length / most)), _recorded_columns(draws, graph, addresses)
    if (columns == UNRECORDED).any():
        return _repeated(draws, graph, addresses, draws.iterations[::step])
    positions = np.arange(0, length, step)
    shape = chains, len(positions), len(addresses)
    parts = np.array_split(positions, min(len(positions), 1 + math.prod(shape) // BLOCK_WORK))
    return _joined(shape, (take_draws(draws.draws, part, columns.tolist()) for part in parts))


class _Kept(NamedTuple):
    addresses: Ints  # in rising order
    iterations: range
    values: Floats

    def has(self, addresses: Ints, iterations: range) -> bool:
        return bool(np.isin(addresses, self.addresses).all()) and all(each in self.iterations for each in iterations)

    def part(self, addresses: Ints, iterations: range) -> Floats:
        positions = (np.asarray(iterations) - self.iterations.start) // self.iterations.step
        return np.ascontiguousarray(self.values[:, positions[:, None], np.searchsorted(self.addresses, addresses)])


_KEPT: WeakKeyDictionary[Rerun, _Kept] = WeakKeyDictionary()


def _repeated(draws: Draws, graph: FactorGraph, addresses: Ints, iterations: range) -> Floats:
    """The run is made again. If there is room it keeps every unknown, or else these, for the next analysis."""
    run, chains = draws.rerun, len(draws.draws)

    def record(cells: Ints, at: range) -> Floats:
        return _joined((chains, len(at), len(cells)), run.blocks(address_requests(cells), at))

    if (kept := _KEPT.get(run)) and kept.has(addresses, iterations):
        return kept.part(addresses, iterations)
    every = np.union1d(addresses, checked_cells(graph))
    for cells, at in ((every, draws.iterations), (np.unique(addresses), iterations)):
        if 8 * chains * len(at) * len(cells) <= min(KEPT_BYTES, MEMORY_BYTES):
            kept = _KEPT[run] = _Kept(cells, at, record(cells, at))
            return kept.part(addresses, iterations)
    return record(addresses, iterations)


def _joined(shape: tuple[int, int, int], blocks: Iterator[Floats]) -> Floats:
    values, done = _room(shape), 0
    for block in blocks:
        values[:, done : done + block.shape[1]] = block
        done += block.shape[1]
        release(values)
    return values


def states_of(draws: Draws, graph: FactorGraph, most: float = math.inf) -> "States":
    return States(cells_of(draws, graph, graph.state_cells, most), draws.rerun.threads)


def checked_cells(graph: FactorGraph) -> Ints:
    """Those that the model checks read: the state, and the top-level unknowns that no data inform."""
    return graph.cells_of(np.flatnonzero(graph.has(Flag.UNKNOWN | Flag.TOP_LEVEL)))


def holds_cells(draws: Draws, graph: FactorGraph, addresses: Ints) -> bool:
    """Whether the run need not be repeated."""
    return UNRECORDED not in _recorded_columns(draws, graph, addresses)


def _recorded_columns(draws: Draws, graph: FactorGraph, addresses: Ints) -> Ints:
    columns, variables = np.full(len(addresses), UNRECORDED), graph.variable_at(addresses)
    for number in np.unique(variables):
        if draws.index.shapes.get(name := graph.variable_names[number]) == graph.shapes[number]:
            own = variables == number
            columns[own] = draws.index.columns(name).ravel()[addresses[own] - graph.starts[number]]
    return columns


def _room(shape: tuple[int, ...]) -> Floats:
    if (size := 8 * math.prod(shape)) <= MEMORY_BYTES:
        return np.empty(shape)
    with TemporaryFile() as file:
        file.truncate(size)
        mapped = DrawsFile(file.fileno(), size)
    mapped.folder = ""
    return np.ndarray(shape, np.float64, mapped)


@dataclass(frozen=True)
class States:
    values: Floats  # (chain, draw, column)
    threads: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def thinned(self, most: float) -> "States":
        """To between that many and twice as many."""
        return States(self.values[:, :: max(1, int(len(self) / most))], self.threads)

    @cached_property
    def typical(self) -> Floats:
        return np.array(self.values[0, -1])

    @cached_property
    def pilot(self) -> Floats:
        """A few states from all over the run."""
        few = self.thinned(min(_PILOT_STATES, max(8, BLOCK_WORK * 4 // (1 + self.values.shape[2]))))
        return few.gather(lambda block: block, self.values.shape[2])

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        low, high = self.typical, self.typical
        for least, most in self.map(lambda block: (block.min(axis=0), block.max(axis=0)), len(low)):
            low, high = np.minimum(low, least), np.maximum(high, most)
        return low, high

    def map(self, function: Callable[[Floats], Result], work: int) -> Iterator[Result]:
        """Its results for blocks of states, in order, chain after chain. `work` is what it does for each state."""

        @np.errstate(all="ignore")
        def run(block: Floats) -> Result:
            return function(block)

        size = max(1, BLOCK_WORK // max(work, self.values.shape[2], 1))
        blocks = (chain[first : first + size] for chain in self.values for first in range(0, len(chain), size))
        threads = min(self.threads, _MOST_THREADS) if len(self) > 8 * size else 1
        with ThreadPoolExecutor(threads, thread_name_prefix="bugs2c") as pool:
            pending: deque[Future[Result]] = deque()
            for block in blocks:
                copy = np.array(block)
                release(self.values)
                if threads == 1:
                    yield run(copy)
                    continue
                pending.append(pool.submit(run, copy))
                if len(pending) > threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def gather(self, function: Callable[[Floats], Floats], work: int) -> Floats:
        """A row of its results for each state."""
        rows, done = None, 0
        for block in self.map(function, work):
            rows = np.empty((len(self), *block.shape[1:])) if rows is None else rows
            rows[done : done + len(block)] = block
            done += len(block)
        assert rows is not None
        return rows


def block_rng(block: Floats) -> np.random.Generator:
    """Random numbers that a block of states fixes, whichever thread has it."""
    return np.random.default_rng(zlib.crc32(block.data))
