"""Going through draws a part at a time. Those that are mapped from a file are never held whole."""

import mmap
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bugs2c.data.values import Floats
from bugs2c.errors import mistake
from bugs2c.system import release_pages, usable_cores

BLOCK_VALUES = 1 << 16  # Nodes are worked on in blocks that fit the processor's cache.
SLAB_VALUES = 1 << 18
_FEWEST_SHARED, _MOST_THREADS = 16, 8
_SCATTERED_DRAWS = 8  # Touching one draw can map megabytes around it.


class DrawsFile(mmap.mmap):
    folder: str  # a place with room for a scratch copy, or "" for the system's


def file_behind(draws: Any) -> DrawsFile | None:
    while isinstance(draws, np.ndarray):
        draws = draws.base
    return draws if isinstance(draws, DrawsFile) else None


def release(draws: Floats) -> None:
    """Give back the pages that reading has brought in."""
    if (file := file_behind(draws)) is not None:
        release_pages(file)


def slabs(draws: Floats) -> Iterator[Floats]:
    """A (chain, draw, node) array, a few draws at a time."""
    chains, length, nodes = draws.shape
    step = max(1, SLAB_VALUES // max(chains * nodes, abs(draws.strides[1]) // draws.itemsize, 1))
    for first in range(0, length, step):
        yield draws[:, first : first + step]
        release(draws)


def take_draws(draws: Floats, positions: NDArray[np.intp], nodes: slice | list[int]) -> Floats:
    """These nodes' draws at these rising positions."""

    def take(rows: NDArray[np.intp]) -> Floats:
        return draws[:, rows, nodes] if isinstance(nodes, slice) else draws[:, rows[:, None], nodes]

    if file_behind(draws) is None:
        return draws[:, :, nodes] if len(positions) == draws.shape[1] else take(positions)
    taken = np.empty((len(draws), len(positions), draws[:, :0, nodes].shape[2]))
    for first in range(0, len(positions), _SCATTERED_DRAWS):
        few = slice(first, first + _SCATTERED_DRAWS)
        taken[:, few] = take(positions[few])
        release(draws)
    return taken


def _node_groups(draws: Floats) -> Iterator[tuple[int, Floats]]:
    """Parts of a (chain, draw, node) array that hold whole nodes and fit in memory, each with its first node.

    A file is transposed through a scratch copy, since reading it once for each part would cost the square of its size.
    """
    file = file_behind(draws)
    if file is None or draws.shape[1] * draws.strides[1] <= 8 * SLAB_VALUES or not draws.size:
        yield 0, draws
        return
    chains, length, nodes = draws.shape
    width = max(1, SLAB_VALUES // (chains * length))
    with _scratch_file(file.folder) as scratch:
        spans = []
        for slab in slabs(draws):
            spans.append((scratch.tell(), slab.shape[1]))
            scratch.write(np.ascontiguousarray(slab.transpose(2, 0, 1)).data)
        for first in range(0, nodes, width):
            group, filled = np.empty((min(width, nodes - first), chains, length)), 0
            for offset, count in spans:
                scratch.seek(offset + 8 * first * chains * count)
                piece = np.frombuffer(scratch.read(8 * len(group) * chains * count))
                group[:, :, filled : filled + count] = piece.reshape(-1, chains, count)
                filled += count
            yield first, group.transpose(1, 2, 0)


@contextmanager
def _scratch_file(folder: str) -> Iterator[IO[bytes]]:
    try:
        with TemporaryFile(dir=folder or None) as file:
            yield file
    except OSError as error:
        cause = f"cannot make a scratch copy of the draws in {folder or gettempdir()}: {error.strerror}"
        raise mistake(cause, note="the run itself is safe", help="make room, or ask for fewer nodes") from None


def node_blocks(draws: Floats) -> Iterator[tuple[slice, Floats]]:
    """Contiguous (node, chain, draw) copies of a (chain, draw, node) array, a few nodes at a time."""
    width = _block_width(draws)
    for offset, group in _node_groups(draws):
        for first in range(0, group.shape[2], width):
            values = np.ascontiguousarray(group[:, :, first : first + width].transpose(2, 0, 1))
            yield slice(offset + first, offset + first + len(values)), values


def for_each_block(work: Callable[[slice, Floats], None], draws: Floats) -> None:
    """Call `work` on each of the node blocks: on threads if they are many, and not so long as to be worth sparing."""
    chains, length, nodes = draws.shape
    if nodes < _FEWEST_SHARED * _block_width(draws) or chains * length > SLAB_VALUES:
        for block, values in node_blocks(draws):
            work(block, values)
        return
    threads = min(usable_cores(), _MOST_THREADS)
    with ThreadPoolExecutor(threads, thread_name_prefix="bugs2c") as pool:
        pending: deque[Future[None]] = deque()
        for block, values in node_blocks(draws):
            pending.append(pool.submit(work, block, values))
            if len(pending) > 2 * threads:  # Submitting them all at once would copy all the draws.
                pending.popleft().result()
        for future in pending:
            future.result()


def _block_width(draws: Floats) -> int:
    chains, length, _ = draws.shape
    return max(1, BLOCK_VALUES // max(1, chains * length))
