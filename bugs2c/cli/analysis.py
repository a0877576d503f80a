"""Commands that work on a finished run's files: `stats`, `diagnose`, `plot` and `compare`."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bugs2c
from bugs2c.cli import options
from bugs2c.cli.checking import fit_in
from bugs2c.errors import mistake

if TYPE_CHECKING:
    from bugs2c.analysis.ranking import Best
    from bugs2c.api.fit import Fit

_PROBABILITY = click.FloatRange(0, 1)
_PLOTS = (
    *("overview", "history", "density", "histogram", "autocorrelation", "quantiles", "ergodic"),
    *("bgr", "chain-ranks", "ranks", "probabilities", "pairs", "box", "caterpillar", "curve"),
    "predictive",
)


def _is_ahead_of_its_coda(folder: Path) -> bool:
    """Whether the folder holds a run that has made draws since any CODA files were written."""
    from bugs2c.storage.destination import RUN_FOLDER

    index = folder / "CODAindex.txt"
    written = index.stat().st_mtime_ns if index.exists() else 0
    return any(part.stat().st_mtime_ns > written for part in (folder / RUN_FOLDER).glob("*"))


def _on_draws(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the chosen part of some CODA files as its first argument."""

    @click.argument("coda", nargs=-1, required=True, type=options.FILE)
    @options.monitor
    @click.option("--start", metavar="N", type=int, help="The first iteration to use.")
    @click.option("--end", metavar="N", type=int, help="The last iteration to use.")
    @click.option("--thin", metavar="N", type=options.POSITIVE, default=1, help="Use one draw in N.")
    @click.option("--chain", metavar="N", type=options.POSITIVE, multiple=True, help="A chain to use. [default: all]")
    @wraps(command)
    def read_then_run(
        coda: Sequence[Path], monitor: list[str], start: int, end: int, thin: int, chain: Sequence[int], **rest: Any
    ) -> None:
        if rest.get("kind") == "predictive":  # Its names are of observed variables, and it needs the model.
            fit, rest["observed"] = fit_in(coda[0]), monitor
        elif _is_ahead_of_its_coda(coda[0]):
            fit = bugs2c.read_run(coda[0]).select(*monitor)
        else:
            fit = bugs2c.read_coda(coda[0], coda[1:], monitor=monitor)
        command(fit.select(start=start, end=end, thin=thin, chains=chain or None), **rest)

    return read_then_run


@click.command()
@_on_draws
@click.option("-q", "--quantile", metavar="P", type=_PROBABILITY, multiple=True, help="[default: 0.025, 0.5, 0.975]")
@click.option("--hdi", metavar="P", type=_PROBABILITY, help="Add the highest-density interval of this probability.")
@click.option("--mode", is_flag=True, help="Add the posterior mode.")
@click.option("--ranks", is_flag=True, help="Describe each node's rank among those chosen, in place of its value.")
@click.option("--best", type=click.Choice(["lowest", "highest"]), help="Also print SUCRA, with this end as the best.")
@click.option("--correlations", is_flag=True, help="Also print the correlations.")
@click.option("--mc-error", metavar="E", type=float, help="Also print the run length needed for this MC error.")
def stats(
    fit: "Fit",
    quantile: Sequence[float],
    hdi: float | None,
    mode: bool,
    ranks: bool,
    best: "Best | None",
    correlations: bool,
    mc_error: float | None,
) -> None:
    """Print statistics from CODA files.

    CODA is a run's folder or an index file, followed by the chains' files if they are named unusually.
    """
    from bugs2c.analysis.summary import QUANTILES

    fit = fit.ranks() if ranks else fit
    tables = [fit.summary(quantiles=quantile or QUANTILES, hdi=hdi, mode=mode)]
    if best:
        tables.append(fit.ranking(best=best))
    if correlations:
        tables.append(fit.correlations())
    if mc_error is not None:
        tables.append(fit.run_length(mc_error=mc_error))
    click.echo("\n\n".join(map(str, tables)))


@click.command()
@_on_draws
def diagnose(fit: "Fit") -> None:
    """Print convergence diagnostics and a verdict from CODA files."""
    click.echo(fit.diagnostics())


@click.command()
@click.argument("kind", metavar="KIND", type=click.Choice(_PLOTS))
@_on_draws
@click.option("-o", "--output", metavar="FILE", type=options.FILE, required=True, help="A .png, .svg or .pdf file.")
@options.data
@click.option("-x", metavar="NAME", help="For a curve, the data to plot it against.")
@click.option("-y", metavar="NAME", help="For a curve, the data to show as points.")
@click.option("--log", is_flag=True, help="Put the values on a log scale.")
@click.option("--reference", metavar="X", type=float, help="Draw a line at this value.")
@click.option("--best", type=click.Choice(["lowest", "highest"]), help="For ranks, the end that is ranked first.")
@click.option("--label", metavar="TEXT", multiple=True, help="What to call a node; repeat for each, in order.")
@click.option("--title", metavar="TEXT")
def plot(
    fit: "Fit",
    kind: str,
    output: Path,
    data: Sequence[Path],
    log: bool,
    reference: float | None,
    best: "Best | None",
    label: Sequence[str],
    title: str | None,
    observed: Sequence[str] = (),
    **axes: str | None,
) -> None:
    """Draw a plot from CODA files.

    KIND is overview, history, density, histogram, autocorrelation, quantiles, ergodic, bgr, chain-ranks, ranks,
    probabilities, pairs, box, caterpillar or curve; or predictive, for observed variables of a run's folder.
    """
    from bugs2c.analysis.plots import save_picture
    from bugs2c.data import gather

    if kind != "curve" and any(axes.values()):
        raise click.UsageError("-x and -y are only for a curve")
    values = {name: array.values for name, array in gather(data).values.items()}
    named = {axis: name for axis, name in axes.items() if name}
    if missing := [name for name in named.values() if name not in values]:
        raise mistake(f"the data do not give {missing[0]}", help="name its file with -d")
    own = {axis: values[name] for axis, name in named.items()} | ({"best": best} if best else {})
    figure = fit.plot(kind, *observed, labels=label or None, log=log, reference=reference, title=title, **own)
    if "x" in named:
        figure.axes[0].set_xlabel(named["x"], parse_math=False)
    save_picture(figure, output)


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
def compare(folders: Sequence[Path]) -> None:
    """Compare runs of different models on the same data, by DIC, WAIC and LOO.

    Each DIR was written by `bugs2c run --criteria -o DIR`.
    """
    from bugs2c.analysis.checking.criteria import Criteria
    from bugs2c.storage.destination import CRITERIA_FILE

    click.echo(bugs2c.compare({str(folder): Criteria.read(folder / CRITERIA_FILE) for folder in folders}))
