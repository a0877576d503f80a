"""A compiled model, and a run of it from data to Fit."""

import numbers
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any

from bugs2c.data import Values
from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel, Monitor
from bugs2c.native.library import Library, Name
from bugs2c.native.runtime import usable_cores
from bugs2c.results.fit import Fit
from bugs2c.results.mixing import room_for
from bugs2c.results.record import Nodes, RunRecord
from bugs2c.sampling import length
from bugs2c.sampling.density import LogDensity
from bugs2c.sampling.inputs import Inputs
from bugs2c.sampling.monitors import default_monitor
from bugs2c.sampling.notes import Notes, chain_notes, without_notes
from bugs2c.sampling.rerun import Repeatable
from bugs2c.sampling.team import Team

MOST_CHAINS = 9999
MOST_ITERATIONS = 10**15


@dataclass(frozen=True)
class Prepared:
    """A model bound to one run's data, with one or more sets of initial values."""

    model: BoundModel
    data: Values
    inits: list[Values]
    notes: list[str]


class Model:
    """What `compile` and `load` return. It takes data of any size, and may be shared between threads."""

    def __init__(self, library: Library, inputs: Inputs, notes: Iterable[str] = ()) -> None:
        self.library = library
        self.inputs = inputs
        self._voice = Notes()
        self.notes = tuple(self._voice.say(notes))

    @property
    def name(self) -> str:
        return self.library.name

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    def sample(
        self,
        data: Any = None,
        inits: Any = None,
        monitor: str | Iterable[str] | None = None,
        chains: int = 4,
        burnin: int | None = None,
        draws: int | None = None,
        ess: float = 400,
        thin: int = 1,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        *,
        updates: str | None = None,
    ) -> Fit:
        """Draw from the posterior.

        data: a mapping, a data frame, a path, or a list of these to merge.
        inits: one such value for all chains, or a list with one per chain, reused in turn; `[]` for none.
        monitor: variables, elements, slices or "deviance".
        burnin: iterations to tune and discard; left out, each chain chooses.
        draws: kept per chain; left out, the run goes on until R-hat is below 1.01 and the effective size is `ess`.
        seed: fixes the draws at any number of `threads`; left out, one is drawn and reported.
        progress: whether to show a bar; left out, on a terminal.
        updates: "gibbs", or choices such as "tau=slice;alpha=metropolis:0.5".
        """
        chains, thin = _whole("chains", chains, 1, MOST_CHAINS), _whole("thin", thin, 1)
        burnin = None if burnin is None else _whole("burnin", burnin, 0)
        draws = None if draws is None else _whole("draws", draws, 1, MOST_ITERATIONS // thin)
        threads = usable_cores() if threads is None else _whole("threads", threads, 1)
        if not (isinstance(ess, numbers.Real) and 0 < float(ess) <= MOST_ITERATIONS):
            raise mistake(f"ess must be a positive number, not {ess!r}")
        voice = Notes()
        if seed is None:
            seed = int.from_bytes(os.urandom(4)) >> 1
            voice.say([f"the seed is {seed}"])
        seed = _whole("seed", seed, 0, 2**64 - 1)

        run = self.prepare(data, inits, seed, updates)
        recorder, names, notes = _select(run.model, monitor, chains, draws)
        if len(run.inits) > chains:
            notes.append(f"there are {len(run.inits)} sets of initial values; the run uses the first {chains}")
        notes = voice.say(notes)
        if draws is None:
            draw = partial(length.draw_until_converged, cap=length.draw_cap(run.model.variables, ess, chains))
        else:
            draw = partial(length.draw_fixed, draws=room_for(chains, draws, len(names)))
        starts = dict(enumerate(islice(cycle(run.inits), chains)))
        progress = _on_terminal() if progress is None else progress
        began = time.perf_counter()
        with Team(min(threads, chains), progress=progress) as team:
            team.start(run.model, starts, seed)
            team.adapt(burnin)
            drawn = draw(team, recorder, names, thin, ess)

        reports = [chain.report() for chain in team.chains]
        notes += voice.say(chain_notes(reports) + _length_notes(drawn, thin, is_automatic=draws is None))
        record = RunRecord(
            seed,
            (*run.notes, *notes),
            run.model.explain(),
            tuple(map(without_notes, reports)),
            {"chains": chains, "burnin": burnin, "draws": draws, "ess": ess, "thin": thin, "updates": updates},
            time.perf_counter() - began,
        )
        first = team.burnin + drawn.iterations - (drawn.draws.shape[1] - 1) * drawn.thin
        return Fit(
            drawn.draws,
            names,
            shapes=recorder.shapes,
            first_iteration=first,
            thin=drawn.thin,
            verdict=drawn.verdict,
            record=record,
            rerun=Repeatable(
                run.model, run.data, self.inputs.program, starts, seed, burnin, team.burnin, threads, progress
            ),
        )

    def sample_prior(self, data: Any = None, monitor: str | Iterable[str] | None = None, **options: Any) -> Fit:
        """Draw from the prior, with the observations taken out of the data. The options are those of `sample`.

        By default it records the variables that were observed, which are then prior predictive, and the top-level ones.
        """
        from bugs2c.sampling.prior import sample_prior

        return sample_prior(self, data, monitor, options)

    def check(self, data: Any = None, inits: Any = None) -> None:
        """Raise BugsError for any mistake that a run would meet before its first iteration."""
        run = self.prepare(data, inits)
        with Team(usable_cores(), progress=False) as team:
            team.start(run.model, dict(enumerate(run.inits)), seed=1)
        Notes().say(chain_notes([chain.report() for chain in team.chains]))

    def explain(self, data: Any = None, *, updates: str | None = None, tune: bool = False) -> str:
        """How each unknown is updated, and why. With `tune`, also what one chain settles on in its burn-in."""
        run = self.prepare(data, [], updates=updates)
        if not tune:
            return run.model.explain()
        with Team(1, progress=_on_terminal()) as team:
            team.start(run.model, dict(enumerate(run.inits)), seed=1)
            team.adapt(None)
        report = "\n".join(team.chains[0].report())
        return f"{run.model.explain()}\n\nAfter {team.burnin:,} iterations of burn-in:\n{report}"

    def variables(self) -> list[Name]:
        """Every variable's name, rank and kind, with no need of data."""
        return self.library.names()

    def log_density(self, data: Any = None, *, jacobian: bool = True) -> LogDensity:
        """The log posterior on the unconstrained scale, for an optimiser or another sampler.

        jacobian: whether it is the density of the coordinates; without, its maximum is the mode of the natural values.
        """
        return LogDensity(self.prepare(data, []).model, jacobian)

    def prepare(self, data: Any, inits: Any, seed: int = 1, updates: str | None = None) -> Prepared:
        given = self.inputs.given_data(data)
        notes = [*self.notes, *self._voice.say(given.notes)]
        values = self.inputs.own_data | given.values
        model = BoundModel(self.library, values, updates, seed)
        sets = self.inputs.given_inits(inits, model.variables if given.values else ())
        notes += self._voice.say([*model.notes(), *(note for each in sets for note in each.notes)])
        return Prepared(model, values, [each.values for each in sets] or [{}], list(dict.fromkeys(notes)))


def _whole(option: str, value: Any, least: int, most: int = MOST_ITERATIONS) -> int:
    with suppress(TypeError):
        if least <= value <= most and value == int(value):
            return int(value)
    raise mistake(f"{option} must be a whole number from {least} to {most:,}, not {value!r}")


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _select(
    model: BoundModel, monitor: str | Iterable[str] | None, chains: int, draws: int | None
) -> tuple[Monitor, list[str], list[str]]:
    """The monitor, its nodes' names, and notes."""
    wanted = [monitor] if isinstance(monitor, str) else [] if monitor is None else list(monitor)
    left_out: list[str] = []
    if not wanted:
        wanted, left_out = default_monitor(model.variables, chains, draws)
    recorder = Monitor(model, ["".join(name.split()) for name in wanted])
    if not recorder.cells:
        raise mistake("there is nothing to monitor", help="name a node that the model defines")
    names = Nodes(recorder.cells, recorder.shapes).names
    return recorder, names, [f"too large to be monitored unless asked for: {', '.join(left_out)}"] if left_out else []


def _length_notes(drawn: length.Drawn, thin: int, *, is_automatic: bool) -> list[str]:
    notes = []
    if drawn.thin != thin:
        notes.append(f"the run was long, so one draw in {drawn.thin:,} is kept")
    if not drawn.verdict.converged:
        if is_automatic:
            notes.append(f"the run stopped at its cap, after {drawn.iterations:,} iterations of each chain")
        notes.append(str(drawn.verdict))
    return notes
