"""Where a run is made and how it is watched. None of this changes its draws, though a time limit may end them."""

import math
import numbers
import time
from dataclasses import dataclass, field
from typing import Any, Self

from bugs2c.errors import mistake
from bugs2c.notes import Notes
from bugs2c.run.settings import shows_progress, thread_count


@dataclass(frozen=True)
class ExecutionOptions:
    threads: int  # 0 for the calling thread
    progress: bool = False
    executor: Any = None
    time_limit: float | None = None  # seconds from `began`
    logger: Notes = field(default_factory=Notes)
    began: float = field(default_factory=time.monotonic)

    @classmethod
    def checked(
        cls,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
        time_limit: float | None = None,
    ) -> Self:
        if time_limit is not None and not (isinstance(time_limit, numbers.Real) and 0 < float(time_limit) < 1e9):
            raise mistake(f"time_limit must be a positive number of seconds, not {time_limit!r}")
        return cls(thread_count(threads), shows_progress(progress), executor, time_limit)

    @property
    def seconds_left(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit - (time.monotonic() - self.began)

    @property
    def is_one_of_many(self) -> bool:
        """Whether the run is one of `sample_many`, whose fits free their bound models and chains to save memory."""
        return not self.threads
