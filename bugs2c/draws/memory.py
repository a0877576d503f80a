"""Memory for draws, refused at once if the machine does not have it."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.errors import BugsError, mistake

_SURE_TO_FIT = 64 << 20


class OutOfMemory(BugsError):
    """Draws were refused for want of memory."""


def allocate_draws(chains: int, draws: int, nodes: int) -> Floats:
    size = 8 * chains * draws * nodes
    with suppress(MemoryError, ValueError):
        if size < _SURE_TO_FIT or size < _usable_memory():  # The system promises more than it has, and kills later.
            return np.empty((chains, draws, nodes))
    cause = f"{chains} chains of {draws:,} draws of {nodes:,} nodes need {size / 1e9:,.1f} GB of memory"
    way_out = "give the run an output folder, monitor fewer nodes or only their moments, or thin"
    raise OutOfMemory(str(mistake(cause, help=way_out)))


def _usable_memory() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, IndexError):
        limits.append(1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]))
    with suppress(OSError, ValueError):  # a container's own limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
