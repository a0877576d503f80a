"""Repeating a run to record more of it. The seed fixes the draws, whatever is monitored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes
from bugs2c.native.handles import BoundModel, Monitor
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.job import Job
from bugs2c.run.session import Session, Start
from bugs2c.storage.memory import Progress
from bugs2c.syntax.tree import DialectName, Program


@dataclass(frozen=True, eq=False)
class Repeatable:
    """All that decided a run's draws. See `Rerun` for what it offers."""

    bind: Callable[[], BoundModel]
    given: Values  # the data, but for any that the library stores
    read_program: Callable[[], Program]
    starts: Mapping[int, Values]  # the initial values, by chain number
    seed: int
    burnin: int | None  # as it was asked for
    iterations_before: int  # the burn-in as the fit's iterations count it
    threads: int
    progress: bool
    dialect: DialectName | None

    @classmethod
    def of(cls, job: Job, now: Progress, threads: int, progress: bool) -> "Repeatable":
        settings = job.settings
        burnin = settings.burnin if now.cut_burnin is None else now.cut_burnin
        run = job.model, job.data, job.program, job.starts, settings.seed, burnin, now.burnin
        return cls(*run, threads, progress, job.dialect)

    @property
    def model(self) -> BoundModel:
        return self.bind()

    @property
    def program(self) -> Program:
        return self.read_program()

    def of_chains(self, chains: Sequence[int]) -> "Repeatable":
        starts = list(self.starts.items())
        return replace(self, starts=dict(starts[chain] for chain in chains))

    def nodes(self, monitors: Sequence[str]) -> Nodes:
        monitor = Monitor(self.model, monitors)
        return Nodes.of(monitor)

    def blocks(self, monitors: Sequence[str], iterations: range) -> Iterator[Floats]:
        starts = [Start(inits, self.seed) for inits in self.starts.values()]
        first = iterations.start - self.iterations_before
        with Session(self.bind, starts, ExecutionOptions(self.threads, self.progress), list(self.starts)) as session:
            session.tune(self.burnin)
            wanted = range(first, first + len(iterations) * iterations.step, iterations.step)
            yield from session.blocks(Monitor(self.model, monitors), wanted)
