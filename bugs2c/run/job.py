"""What a run is to do, and what it does it with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

from bugs2c.data import Values
from bugs2c.native.handles import BoundModel
from bugs2c.run.lazy import Lazy
from bugs2c.run.notes import Notes
from bugs2c.run.settings import Settings, shows_progress, thread_count
from bugs2c.syntax.tree import Program


@dataclass(frozen=True)
class Job:
    """All that decides a run's draws. It pickles."""

    model: Lazy[BoundModel]
    program: Callable[[], Program]
    data: Values
    inits: Sequence[Values]
    settings: Settings  # with the monitors chosen
    notes: tuple[str, ...]

    @property
    def starts(self) -> dict[int, Values]:
        """The initial values, by chain number."""
        return dict(enumerate(islice(cycle(self.inits), self.settings.chains)))


@dataclass(frozen=True)
class ExecutionOptions:
    """What a run is made with, none of which changes its draws."""

    threads: int  # 0 for the calling thread
    progress: bool = False
    executor: Any = None
    voice: Notes = field(default_factory=Notes)

    @classmethod
    def checked(
        cls, threads: int | None = None, progress: bool | None = None, executor: Any = None
    ) -> "ExecutionOptions":
        return cls(thread_count(threads), shows_progress(progress), executor)

    @property
    def is_one_of_many(self) -> bool:
        """Whether the fit is one of a study, whose fits cannot all keep their tables and chains."""
        return not self.threads
