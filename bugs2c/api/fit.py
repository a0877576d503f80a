"""A front to the analyses of a run's draws. Each analysis is imported when it is used."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugs2c.analysis.convergence.verdict import DEFAULT_ESS, Verdict
from bugs2c.analysis.files.folder import save_results
from bugs2c.analysis.summary import QUANTILES, correlate, rank_elements, run_length, summarise
from bugs2c.analysis.table import Table
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake
from bugs2c.notes import Notes
from bugs2c.storage.destination import check_destination

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bugs2c.analysis.checking.criteria import Criteria
    from bugs2c.analysis.checking.dic import Dic
    from bugs2c.analysis.checking.evidence import MarginalLikelihood
    from bugs2c.analysis.checking.sensitivity import Sensitivity
    from bugs2c.analysis.ranking import Best
    from bugs2c.run.outcome import Extension, Outcome

_SHOWN_NODES = 40


class Fit(Draws):
    """A (chain, draw, node) array with a name for each node, and all that can be asked of it."""

    moments: Table | None = None  # of the nodes that kept only those
    _verdict: Verdict | None = None
    _criteria: "Criteria | None" = None
    _extension: "Extension | None" = None

    @classmethod
    def of(cls, draws: Draws) -> "Fit":
        fit = cls.__new__(cls)
        vars(fit).update(vars(draws))
        return fit

    @classmethod
    def of_run(cls, outcome: "Outcome") -> "Fit":
        fit = cls.of(outcome.draws)
        fit.moments, fit._verdict, fit._extension = outcome.moments, outcome.verdict, outcome.extension
        return fit

    def extend(
        self,
        draws: int,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
        time_limit: float | None = None,
    ) -> "Fit":
        """A fit of so many draws per chain in all, as if the run had never stopped. The options are `sample`'s."""
        from bugs2c.run.execution import ExecutionOptions

        if self._extension is None:
            way_out = "ask the fit that `sample` returned, or use bugs2c.resume on a run's folder"
            raise mistake("only a whole run can be extended", help=way_out)
        execution = ExecutionOptions.checked(threads, progress, executor, time_limit)
        return self.of_run(self._extension(self.draws, draws, execution))

    @property
    def verdict(self) -> Verdict:
        if self._verdict is None:
            self._verdict = Verdict(
                self.draws, self.labelled_names, self.record.settings.get("ess", DEFAULT_ESS), self.record.doubts
            )
        return self._verdict

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    def __str__(self) -> str:
        return f"{self!r}\n{self._glance()}"

    def _repr_html_(self) -> str:
        return self._glance()._repr_html_()

    def _glance(self) -> Table:
        hidden = len(self.names) - _SHOWN_NODES
        notes = [f"and {hidden:,} more nodes, which summary() gives"] if hidden > 0 else []
        table = summarise(self.draws[:, :, :_SHOWN_NODES], self.names[:_SHOWN_NODES])
        return replace(table, labels=self.labels, notes=[*notes, f"Verdict: {self.verdict}"])

    def _of(self, names: Sequence[str]) -> "Fit":
        return self.select(*names) if names else self

    def summary(
        self, *names: str, quantiles: Sequence[float] = QUANTILES, hdi: float | None = None, mode: bool = False
    ) -> Table:
        """Statistics of these nodes, or of all. `hdi` is the probability of a highest-density interval to add."""
        if not (names or mode) and hdi is None and tuple(quantiles) == QUANTILES:
            return self._summary
        part = self._of(names)
        return replace(summarise(part.draws, part.names, tuple(quantiles), hdi, mode), labels=self.labels)

    @cached_property
    def _summary(self) -> Table:
        return replace(summarise(self.draws, self.names), labels=self.labels)

    def correlations(self, *names: str) -> Table:
        part = self._of(names)
        return replace(correlate(part.draws, part.labelled_names), names=part.names, labels=self.labels)

    def ranks(self, *names: str) -> "Fit":
        """The rank of each of these nodes among them at every draw, 1 for the smallest, as a fit of its own."""
        part = self._of(names)
        return self.derive(rank_elements(part.draws), part.names, self.index.shapes)

    def ranking(self, *names: str, best: "Best" = "lowest") -> Table:
        """Each node's mean rank among these, its probability of being the best, and its SUCRA."""
        from bugs2c.analysis.ranking import ranking

        return ranking(self._of(names), best)

    def run_length(self, *names: str, mc_error: float | None = None, fraction: float = 0.05) -> Table:
        """The iterations per chain needed for this MC error or, failing that, for this fraction of each sd."""
        return run_length(self.summary(*names), len(self.iterations) * self.iterations.step, mc_error, fraction)

    def diagnostics(self, *names: str) -> Table:
        """Every convergence diagnostic of these nodes, or of all, with the acceptance rates and the verdict."""
        from bugs2c.analysis.convergence.diagnostics import diagnose

        part = self._of(names)
        chains = enumerate(self.record.chains, 1)
        rates = [
            f"chain {n}, {move.description.strip()}" for n, chain in chains for move in chain.moves if move.attempts
        ]
        return replace(diagnose(part.draws, part.names, [*rates, f"Verdict: {part.verdict}"]), labels=self.labels)

    def replay(self, *monitors: str) -> "Fit":
        """Nodes that were not monitored, at this fit's very draws. It takes as long as the run did."""
        from bugs2c.analysis.checking.replicates import replay

        part = replay(self, ["".join(self.labels.indexed(name).split()) for name in monitors])
        part.rerun = self.rerun
        return part

    def replicate(self, *names: str) -> "Fit":
        """Posterior predictive draws of these observed variables, or of all, under their own names."""
        from bugs2c.analysis.checking.replicates import replicate

        return replicate(self, names)

    def predict(
        self,
        data: Any = None,
        monitor: str | Iterable[str] = (),
        *,
        fresh: str | Iterable[str] = (),
        seed: int | None = None,
    ) -> "Fit":
        """These nodes, or else the outcomes, for new values of the data: draw for draw beside the fit's, with no refit.

        data: as for `sample`, but only what changes: new rows, new groups, or other values of any input.
        fresh: unknowns to draw from their priors, though the new data leave them as they were.
        seed: of what is drawn; left out, the fit's, so that two predictions share their random numbers.
        """
        from bugs2c.analysis.prediction.predicting import predict

        monitors, redrawn = ([names] if isinstance(names, str) else list(names) for names in (monitor, fresh))
        new = predict(self, data, monitors, redrawn, self.rerun.seed if seed is None else seed, Notes())
        if not self.converged:  # Fresh noise would hide that.
            new.record = replace(new.record, doubts=("the fit behind this prediction fails its own verdict",))
        return new

    def marginal_likelihood(self, seed: int | None = None) -> "MarginalLikelihood":
        """Its `log`, with every constant, and the Monte Carlo `error` of that, by bridge sampling."""
        from bugs2c.analysis.checking.evidence import marginal_likelihood

        return marginal_likelihood(self, self.rerun.seed if seed is None else seed)

    def sensitivity(self, *names: str) -> "Sensitivity":
        """How far these nodes, or all, would move if the priors or the likelihood were raised to a power near 1."""
        from bugs2c.analysis.checking.sensitivity import sensitivity

        return sensitivity(self, names)

    def power_scaled(self, power: float, *names: str, scaled: str | None = None) -> Table:
        """The means and sds with the priors raised to this power; or one variable's prior, or the "likelihood"."""
        from bugs2c.analysis.checking.sensitivity import power_scaled

        return power_scaled(self, power, names, scaled)

    def dic(self) -> "Dic":
        """DIC and pV alone, by observed variable. Its `pointwise` has each observation's leverage."""
        from bugs2c.analysis.checking.criteria import dic_of

        return dic_of(self)

    def criteria(
        self,
        group: Any = None,
        *,
        integrate: bool = True,
        refit: bool | None = None,
        folds: int | None = None,
        executor: Any = None,
    ) -> "Criteria":
        """DIC, pV, WAIC and PSIS-LOO. It repeats the run if the fit does not hold every unknown.

        group: leave out whole groups, given by a loop's index, the name of some data, or an array of labels.
        integrate: whether WAIC and LOO integrate out each observation's latent cells.
        refit: fit the model again without each observation whose Pareto k is too high; left out, if that is quick.
        folds: cross-validate by so many refits, in place of importance sampling.
        executor: where to make the refits, as for `sample_many`.
        """
        from bugs2c.analysis.checking.criteria import criteria_of
        from bugs2c.run.refit import plan_refits

        is_plain = group is None and integrate and refit is None and folds is None
        if is_plain and self._criteria:
            return self._criteria
        found = criteria_of(self, group, integrate, plan_refits(self, refit, folds, executor))
        if is_plain:
            self._criteria = found
        return found

    @property
    def has_criteria(self) -> bool:
        return self._criteria is not None

    def plot(self, kind: str, *names: str, **options: Any) -> "Figure":
        """A matplotlib figure of these nodes. `bugs2c.analysis.plots.KINDS` has the kinds.

        Each takes `ax` (axes, or an array with one for each panel), `labels` (a list, or a mapping from node names)
        and `title`. Those with an axis of values take `log=True`, and `reference`: where to draw a line.
        """
        from bugs2c.analysis.plots import plot

        return plot(self, kind, names, options)

    def report(
        self,
        path: str | PathLike[str],
        *,
        nodes: str | Iterable[str] = (),
        title: str | None = None,
        criteria: bool | None = None,
        command: str = "",
    ) -> None:
        """Write one self-contained page.

        nodes: those to lead the table and to plot; left out, the top-level unknowns and those that mix worst.
        criteria: whether to include the model checks, DIC, WAIC and LOO; left out, where they come cheaply.
        """
        from bugs2c.analysis.report.page import Findings, Wishes, write_report

        wanted = True if criteria is None and self.has_criteria else criteria
        wishes = Wishes([nodes] if isinstance(nodes, str) else list(nodes), title, wanted, command)
        write_report(self, Findings(self.summary(), self.verdict, self.criteria), wishes, Path(path))

    def to_pandas(self) -> "pd.DataFrame":
        """A column for each node, and a row for each chain and iteration."""
        from bugs2c.analysis.files.conversion import to_pandas

        return to_pandas(self)

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        replicates: bool = False,
        prior: bool = False,
        sample_stats: bool | None = None,
    ) -> Any:
        """The draws as ArviZ holds them. Left out, `sample_stats` has `lp` only if the run need not be repeated."""
        from bugs2c.analysis.files.conversion import to_arviz

        return to_arviz(self, log_likelihood, replicates, prior, sample_stats)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write CODAindex.txt, a CODAchainN.txt for each chain, summary.csv, and the criteria if they are known."""
        check_destination(Path(folder), overwrite, "overwrite=True", runs_too=False)
        save_results(self, self.summary(), self.moments, self._criteria, Path(folder))


def _require_names(fits: object) -> None:
    if not isinstance(fits, Mapping):
        raise mistake("the fits need names", help='give a mapping, such as {"pooled": fit, "varying": other}')


def compare(fits: "Mapping[str, Fit | Criteria]") -> Table:
    """DIC, WAIC and LOO for fits of different models to the same data, by name. Best first: by LOO, or else WAIC."""
    from bugs2c.analysis.checking import criteria

    _require_names(fits)
    return criteria.compare({name: fit.criteria() if isinstance(fit, Fit) else fit for name, fit in fits.items()})


def bayes_factors(fits: "Mapping[str, Fit | MarginalLikelihood]") -> Table:
    """Each model's marginal likelihood and its Bayes factor against the best, for named fits of the same data."""
    from bugs2c.analysis.checking import evidence

    _require_names(fits)
    found = {name: fit.marginal_likelihood() if isinstance(fit, Fit) else fit for name, fit in fits.items()}
    return evidence.bayes_factors(found)
