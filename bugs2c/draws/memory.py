"""Memory for draws, refused at once if the machine does not have it."""

from contextlib import suppress

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.errors import BugsError, mistake
from bugs2c.system import usable_memory

_SURE_TO_FIT = 64 << 20


class OutOfMemory(BugsError):
    """Draws were refused for want of memory."""


def allocate_draws(chains: int, draws: int, nodes: int) -> Floats:
    size = 8 * chains * draws * nodes
    with suppress(MemoryError, ValueError):
        if size < _SURE_TO_FIT or size < usable_memory():  # The system promises more than it has, and kills later.
            return np.empty((chains, draws, nodes))
    cause = f"{chains} chains of {draws:,} draws of {nodes:,} nodes need {size / 1e9:,.1f} GB of memory"
    way_out = "give the run an output folder, monitor fewer nodes or only their moments, or thin"
    error = mistake(cause, help=way_out, kind=OutOfMemory)
    error.code = "no_memory"
    raise error
