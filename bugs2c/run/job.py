"""What a run is to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

from bugs2c.data import Values
from bugs2c.draws.labels import AxisLabels
from bugs2c.lazy import Lazy
from bugs2c.native.handles import BoundModel
from bugs2c.run.settings import Settings
from bugs2c.syntax.tree import DialectName, Program


@dataclass(frozen=True)
class Job:
    """All that decides a run's draws. It pickles."""

    model: Lazy[BoundModel]
    program: Callable[[], Program]
    data: Values
    inits: Sequence[Values]
    settings: Settings  # with the monitors chosen
    notes: tuple[str, ...]
    labels: AxisLabels = field(default_factory=AxisLabels)
    dialect: DialectName | None = None

    @property
    def starts(self) -> dict[int, Values]:
        """The initial values, by chain number."""
        return dict(enumerate(islice(cycle(self.inits), self.settings.chains)))
