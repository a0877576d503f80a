"""A front to all that can be done with a compiled model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bugs2c.api.density import LogDensity
from bugs2c.api.fit import Fit
from bugs2c.errors import mistake
from bugs2c.native.library import Name
from bugs2c.notes import Notes
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.preparation import CompiledModel
from bugs2c.run.sampling import Sampling
from bugs2c.run.session import Session, Start
from bugs2c.run.settings import Settings, checked_settings

_PRIOR_OPTIONS: dict[str, Any] = {"draws": 1000, "inits": []}


class Model(CompiledModel):
    """What `compile` and `load` return. It takes data of any size, may be shared between threads, and pickles."""

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    def sample(
        self,
        data: Any = None,
        inits: Any = None,
        monitor: str | Iterable[str] | None = None,
        chains: int = Settings.chains,
        burnin: int | None = None,
        draws: int | None = None,
        ess: float = Settings.ess,
        thin: int = Settings.thin,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
        *,
        updates: str | None = None,
        moments: str | Iterable[str] | None = None,
        output: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        time_limit: float | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> Fit:
        """Draw from the posterior. After Ctrl-C, it returns what was drawn.

        data: a mapping, a data frame, a path, or a list of these to merge.
        inits: one such value for all chains, or a list with one per chain, reused in turn; `[]` for none.
        monitor: variables, elements, slices or "deviance".
        burnin: iterations to tune and discard; left out, each chain chooses.
        draws: kept per chain; left out, the run goes on until R-hat is below 1.01 and the effective size is `ess`.
        seed: fixes the draws at any number of `threads`; left out, one is drawn and reported.
        progress: whether to show a bar; left out, on a terminal or in a notebook.
        updates: "gibbs", or choices such as "tau=slice;alpha=metropolis:0.5".
        executor: a `concurrent.futures.Executor` or a Dask client, to run the chains elsewhere.
        moments: nodes that keep only a running mean and sd, for `fit.moments`.
        output: a folder to stream the draws to, from which `resume` can go on; `overwrite` replaces what it holds.
        time_limit: seconds after which the run ends with what it has, and a verdict on that.
        labels: for the indices of arrays, such as {"a": ["Oslo", "Bergen"]} and those indexed like them.
        """
        execution = ExecutionOptions.checked(threads, progress, executor, time_limit)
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
        job, selection = self.plan(data, inits, settings, labels=labels)
        if output is None:
            return Fit.of_run(Sampling(job, selection, execution).complete())
        from bugs2c.run.streaming import stream

        return Fit.of_run(stream(job, selection, execution, Path(output), overwrite, self.inputs))

    def sample_many(
        self,
        datasets: Iterable[Any],
        executor: Any = None,
        *,
        inits: Any = None,
        threads: int | None = None,
        progress: bool | None = None,
        time_limit: float | None = None,
        **options: Any,
    ) -> list[Fit | Exception]:
        """A fit for each data set, in order, or the error that it met. The options are those of `sample`, but `output`.

        Each fit has a seed of its own, made from `seed` and its place, with which `sample` gives the same draws.
        """
        from bugs2c.run.many import sample_many

        if isinstance(datasets, Mapping | str | os.PathLike) or hasattr(datasets, "columns"):
            raise mistake("sample_many takes a list of data sets", help="for one data set, use sample")
        execution = ExecutionOptions.checked(threads, progress, executor, time_limit)
        results = sample_many(self, list(datasets), inits, checked_settings(**options), execution)
        return [each if isinstance(each, Exception) else Fit.of_run(each) for each in results]

    def sample_prior(self, data: Any = None, monitor: str | Iterable[str] | None = None, **options: Any) -> Fit:
        """Draw from the prior, with the observations taken out of the data. The options are those of `sample`.

        By default it records the variables that were observed, which are then prior predictive, and the top-level ones.
        """
        from bugs2c.api.prior import without_observations

        prior = without_observations(self, data)
        fit = self.sample(prior.data, monitor=prior.monitor if monitor is None else monitor, **_PRIOR_OPTIONS | options)
        fit.observed = prior.observed
        return fit

    def check(self, data: Any = None, inits: Any = None) -> None:
        """Raise BugsError for any mistake that a run would meet before its first iteration."""
        run = self.prepare(data, inits)
        with Session(
            run.bind, [Start(inits, 1) for inits in run.inits], ExecutionOptions.checked(None, False)
        ) as session:
            session.start()
        Notes().say(session.notes())

    def explain(self, data: Any = None, *, updates: str | None = None, tune: bool = False) -> str:
        """How each unknown is updated, and why. With `tune`, also what one chain settles on in its burn-in."""
        run = self.prepare(data, [], updates=updates)
        if not tune:
            return run.model.explain()
        with Session(run.bind, [Start({}, 1)], ExecutionOptions.checked()) as session:
            session.tune(None)
        report = "\n".join(move.description for move in session.chains[0].diagnostics().moves)
        return f"{run.model.explain()}\n\nAfter {session.pool.burnin:,} iterations of burn-in:\n{report}"

    def variables(self) -> list[Name]:
        """Every variable's name, rank and kind, with no need of data."""
        return self.library.names()

    def log_density(self, data: Any = None, *, jacobian: bool = True, constants: bool = False) -> LogDensity:
        """The log posterior on the unconstrained scale, for an optimiser or another sampler.

        jacobian: whether it is the density of the coordinates; without, its maximum is the mode of the natural values.
        constants: whether it keeps them all, so that its integral is the marginal likelihood.
        """
        return LogDensity(self.prepare(data, []).model, jacobian, constants)
