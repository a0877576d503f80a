"""From a compiled model and the caller's inputs to a job."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from bugs2c.analysis.axes import find_labels, missing_limits
from bugs2c.data import Values
from bugs2c.data.values import copied
from bugs2c.draws.labels import AxisLabels
from bugs2c.errors import BugsError
from bugs2c.lazy import Lazy
from bugs2c.native.handles import BoundModel
from bugs2c.native.library import Library
from bugs2c.notes import Notes
from bugs2c.run.binding import bind
from bugs2c.run.inputs import Inputs
from bugs2c.run.job import Job
from bugs2c.run.monitors import Selection, with_monitors
from bugs2c.run.settings import Settings


@dataclass(frozen=True)
class Prepared:
    """A model bound to one run's data, with one or more sets of initial values."""

    bind: Lazy[BoundModel]
    data: Values
    inits: list[Values]
    notes: list[str]

    @property
    def model(self) -> BoundModel:
        return self.bind()


class CompiledModel:
    def __init__(self, library: Lazy[Library], inputs: Inputs, notes: Iterable[str] = ()) -> None:
        self._library = library
        self.inputs = inputs
        self._logger = Notes()
        self.notes = tuple(self._logger.say(notes))

    @property
    def library(self) -> Library:
        return self._library()

    @property
    def name(self) -> str:
        return self.library.name

    def prepare(
        self, data: Any, inits: Any, seed: int = 1, updates: str | None = None, logger: Notes | None = None
    ) -> Prepared:
        """Read a run's inputs, and bind the model to them."""
        logger = logger or self._logger
        given = self.inputs.given_data(data)
        notes = [*self.notes, *logger.say(given.notes)]
        values = self.inputs.own_data | given.values
        try:
            model, values = bind(self._library, values, updates, seed)
        except BugsError:
            limits, remarks = missing_limits(self.inputs.program(), self.library.stored_data() | values)
            if not limits:
                raise
            notes += logger.say(remarks)
            model, values = bind(self._library, values | limits, updates, seed)
        sets = self.inputs.given_inits(inits, model().variables if given.values else ())
        notes += logger.say([*model().notes(), *(note for each in sets for note in each.notes)])
        return Prepared(model, values, [copied(each.values) for each in sets] or [{}], list(dict.fromkeys(notes)))

    def plan(
        self, data: Any, inits: Any, settings: Settings, logger: Notes | None = None, labels: Any = None
    ) -> tuple[Job, Selection]:
        """Prepare a run, and settle what it records."""
        run = self.prepare(data, inits, settings.seed, settings.updates, logger)
        axes = AxisLabels()
        if labels is not None or any(array.levels for array in run.data.values()):
            shapes = {variable.name: variable.shape for variable in run.model.variables}
            axes = find_labels(self.inputs.program(), shapes, run.data, {} if labels is None else labels, axes)
            monitor, moments = (tuple(map(axes.indexed, names)) for names in (settings.monitor, settings.moments))
            settings = replace(settings, monitor=monitor, moments=moments)
        settings, notes = with_monitors(settings, run.model.variables, run.data)
        selection = Selection.of(run.model, settings)
        if len(run.inits) > settings.chains:
            notes.append(f"there are {len(run.inits)} sets of initial values; the run uses the first {settings.chains}")
        notes = [*run.notes, *(logger or Notes()).say(notes)]
        job = Job(run.bind, self.inputs.program, run.data, run.inits, settings, tuple(notes), axes, self.inputs.dialect)
        return job, selection
