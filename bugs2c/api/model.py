"""A compiled model, and a run of it from data to Fit."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bugs2c.analysis.convergence.verdict import DEFAULT_ESS
from bugs2c.api.density import LogDensity
from bugs2c.api.fit import Fit
from bugs2c.api.inputs import Inputs
from bugs2c.data import Values
from bugs2c.errors import mistake
from bugs2c.native.handles import BoundModel
from bugs2c.native.library import Library, Name
from bugs2c.native.runtime import usable_cores
from bugs2c.run.binding import bind, copied
from bugs2c.run.job import ExecutionOptions, Job
from bugs2c.run.lazy import Lazy
from bugs2c.run.monitors import Selection, with_monitors
from bugs2c.run.notes import Notes, chain_notes
from bugs2c.run.pool import ChainPool
from bugs2c.run.run import Run
from bugs2c.run.settings import Settings, checked_settings, shows_progress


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


class Model:
    """What `compile` and `load` return. It takes data of any size, may be shared between threads, and pickles."""

    def __init__(self, library: Lazy[Library], inputs: Inputs, notes: Iterable[str] = ()) -> None:
        self._library = library
        self.inputs = inputs
        self._voice = Notes()
        self.notes = tuple(self._voice.say(notes))

    @property
    def library(self) -> Library:
        return self._library()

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
        ess: float = DEFAULT_ESS,
        thin: int = 1,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
        *,
        updates: str | None = None,
        moments: str | Iterable[str] | None = None,
        output: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
    ) -> Fit:
        """Draw from the posterior. After Ctrl-C, it returns what was drawn.

        data: a mapping, a data frame, a path, or a list of these to merge.
        inits: one such value for all chains, or a list with one per chain, reused in turn; `[]` for none.
        monitor: variables, elements, slices or "deviance".
        burnin: iterations to tune and discard; left out, each chain chooses.
        draws: kept per chain; left out, the run goes on until R-hat is below 1.01 and the effective size is `ess`.
        seed: fixes the draws at any number of `threads`; left out, one is drawn and reported.
        progress: whether to show a bar; left out, on a terminal.
        updates: "gibbs", or choices such as "tau=slice;alpha=metropolis:0.5".
        executor: a `concurrent.futures.Executor` or a Dask client, to run the chains elsewhere.
        moments: nodes that keep only a running mean and sd, for `fit.moments`.
        output: a folder to stream the draws to, from which `resume` can go on; `overwrite` replaces what it holds.
        """
        execution = ExecutionOptions.checked(threads, progress, executor)
        settings = checked_settings(
            monitor=monitor,
            moments=moments,
            chains=chains,
            burnin=burnin,
            draws=draws,
            ess=ess,
            thin=thin,
            seed=seed,
            updates=updates,
        )
        job, selection = self.plan(data, inits, settings)
        if output is None:
            return Run(job, selection, execution).complete()
        from bugs2c.api.streaming import stream

        return stream(job, selection, execution, Path(output), overwrite, self.inputs.file)

    def sample_many(
        self,
        datasets: Iterable[Any],
        executor: Any = None,
        *,
        inits: Any = None,
        threads: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> list[Fit | Exception]:
        """A fit for each data set, in order, or the error that it met. The options are those of `sample`, but `output`.

        Each fit has a seed of its own, made from `seed` and its place, with which `sample` gives the same draws.
        """
        from bugs2c.api.many import sample_many

        if isinstance(datasets, Mapping | str | os.PathLike) or hasattr(datasets, "columns"):
            raise mistake("sample_many takes a list of data sets", help="for one data set, use sample")
        execution = ExecutionOptions.checked(threads, progress, executor)
        return sample_many(self, list(datasets), inits, checked_settings(**options), execution)

    def sample_prior(self, data: Any = None, monitor: str | Iterable[str] | None = None, **options: Any) -> Fit:
        """Draw from the prior, with the observations taken out of the data. The options are those of `sample`.

        By default it records the variables that were observed, which are then prior predictive, and the top-level ones.
        """
        from bugs2c.api.prior import sample_prior

        return sample_prior(self, data, monitor, options)

    def check(self, data: Any = None, inits: Any = None) -> None:
        """Raise BugsError for any mistake that a run would meet before its first iteration."""
        run = self.prepare(data, inits)
        with ChainPool(usable_cores(), progress=False) as pool:
            pool.start(run.model, dict(enumerate(run.inits)), seed=1)
        Notes().say(chain_notes([chain.report() for chain in pool.chains]))

    def explain(self, data: Any = None, *, updates: str | None = None, tune: bool = False) -> str:
        """How each unknown is updated, and why. With `tune`, also what one chain settles on in its burn-in."""
        run = self.prepare(data, [], updates=updates)
        if not tune:
            return run.model.explain()
        with ChainPool(1, progress=shows_progress(None)) as pool:
            pool.start(run.model, dict(enumerate(run.inits)), seed=1)
            pool.adapt(None)
        report = "\n".join(pool.chains[0].report())
        return f"{run.model.explain()}\n\nAfter {pool.burnin:,} iterations of burn-in:\n{report}"

    def variables(self) -> list[Name]:
        """Every variable's name, rank and kind, with no need of data."""
        return self.library.names()

    def log_density(self, data: Any = None, *, jacobian: bool = True) -> LogDensity:
        """The log posterior on the unconstrained scale, for an optimiser or another sampler.

        jacobian: whether it is the density of the coordinates; without, its maximum is the mode of the natural values.
        """
        return LogDensity(self.prepare(data, []).model, jacobian)

    def prepare(
        self, data: Any, inits: Any, seed: int = 1, updates: str | None = None, voice: Notes | None = None
    ) -> Prepared:
        """Read a run's inputs, and bind the model to them."""
        voice = voice or self._voice
        given = self.inputs.given_data(data)
        notes = [*self.notes, *voice.say(given.notes)]
        model, values = bind(self._library, self.inputs.own_data | given.values, updates, seed)
        sets = self.inputs.given_inits(inits, model().variables if given.values else ())
        notes += voice.say([*model().notes(), *(note for each in sets for note in each.notes)])
        return Prepared(model, values, [copied(each.values) for each in sets] or [{}], list(dict.fromkeys(notes)))

    def plan(self, data: Any, inits: Any, settings: Settings, voice: Notes | None = None) -> tuple[Job, Selection]:
        """Prepare a run, and settle what it records."""
        run = self.prepare(data, inits, settings.seed, settings.updates, voice)
        settings, notes = with_monitors(settings, run.model.variables, run.data)
        selection = Selection.of(run.model, settings)
        if len(run.inits) > settings.chains:
            notes.append(f"there are {len(run.inits)} sets of initial values; the run uses the first {settings.chains}")
        notes = [*run.notes, *(voice or Notes()).say(notes)]
        return Job(run.bind, self.inputs.program, run.data, run.inits, settings, tuple(notes)), selection
