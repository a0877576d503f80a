"""A long burn-in that is saved as it goes. Until the chains next confer, each is saved at its own pace."""

import threading
import time
from collections.abc import Callable, Sequence

from bugs2c.native.handles import Chain
from bugs2c.storage.pauses import next_due

Checkpoint = Callable[[list[bytes]], None]

PAUSE_SECONDS = 2.0  # between a chain's checkpoints, at least


class SavedBurnIn:
    def __init__(self, chains: Sequence[Chain], burnin: int | None, checkpoint: Checkpoint) -> None:
        self._chains, self._burnin, self._checkpoint = chains, burnin, checkpoint
        self._states = [chain.save() for chain in chains]
        self._writing = threading.Lock()
        self._first_due = time.perf_counter() + PAUSE_SECONDS

    def adapt(self, share: slice) -> None:
        """Burn in these of the chains, in turn."""
        due = self._first_due
        for number, chain in list(enumerate(self._chains))[share]:
            while chain.can_adapt:
                chain.adapt_a_stage(self._burnin)
                if (began := time.perf_counter()) >= (due if chain.can_adapt else self._first_due):
                    self._save(number, chain.save())
                    due = next_due(began, PAUSE_SECONDS)

    def _save(self, number: int, state: bytes) -> None:
        with self._writing:
            self._states[number] = state
            self._checkpoint(self._states)
