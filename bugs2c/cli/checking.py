"""Commands that need a finished run's model as well as its draws. They load the library in its folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import bugs2c
from bugs2c.cli import options
from bugs2c.errors import mistake
from bugs2c.writing import staged

if TYPE_CHECKING:
    from bugs2c.api.fit import Fit

_folder = click.argument("folder", metavar="DIR", type=options.FOLDER)


def fit_in(folder: Path) -> "Fit":
    fit = bugs2c.read_run(folder, with_model=True)
    if not fit.has_model:
        raise mistake(f"the run in {folder} is from another version or machine", help="run the model again here")
    return fit


@click.command()
@_folder
@options.data
@options.monitor
@click.option("--fresh", metavar="NAME", multiple=True, help="An unknown to draw from its prior; repeat for others.")
@click.option("--seed", metavar="N", type=options.SEED, help="[default: the run's]")
@click.option("-o", "--output", metavar="DIR", type=options.FOLDER, help="Write CODA files and the table here.")
@click.option("--overwrite", is_flag=True, help="Replace the results that the output already holds.")
def predict(
    folder: Path,
    data: Sequence[Path],
    monitor: Sequence[str],
    fresh: Sequence[str],
    seed: int | None,
    output: Path | None,
    overwrite: bool,
) -> None:
    """Predict for new data from the run in DIR, with no refit."""
    from bugs2c.storage.destination import RUN_FOLDER, check_destination

    if output and (output / RUN_FOLDER).exists():
        raise mistake(
            f"{output} holds a run, whose results the predictions would replace", help="choose another folder"
        )
    if output:
        check_destination(output, overwrite, "--overwrite")
    predicted = fit_in(folder).predict(list(data), monitor, fresh=fresh, seed=seed)
    click.echo(predicted.summary())
    if output:
        predicted.save(output, overwrite=True)


@click.command()
@_folder
@click.option("--group", metavar="NAME", help="Leave out whole groups: those of this data, or of this loop index.")
@click.option("--refit/--no-refit", default=None, help="Refit for each observation whose Pareto k is too high.")
@click.option("--folds", metavar="K", type=click.IntRange(min=2), help="Cross-validate by K refits.")
@click.option("--conditional", is_flag=True, help="Do not integrate out each observation's latent cells.")
@click.option("--dic", is_flag=True, help="Give DIC alone.")
@click.option("--pointwise", is_flag=True, help="Also print each observation's figures.")
def criteria(
    folder: Path,
    group: str | None,
    refit: bool | None,
    folds: int | None,
    conditional: bool,
    dic: bool,
    pointwise: bool,
) -> None:
    """Print DIC, WAIC and LOO for the run in DIR, and keep them there for `compare`."""
    from bugs2c.storage.destination import CRITERIA_FILE

    if dic and (group or refit or folds):
        raise click.UsageError("--group, --refit and --folds are for LOO, and not for --dic")
    fit = fit_in(folder)
    if dic:
        table = fit.dic()
        click.echo(f"{table}\n\n{table.pointwise}" if pointwise else table)
        return
    found = fit.criteria(group, integrate=not conditional, refit=refit, folds=folds)
    click.echo(f"{found}\n\n{found.pointwise}" if pointwise else found)
    with staged(folder) as scratch:
        found.write(scratch / CRITERIA_FILE)


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
def evidence(folders: Sequence[Path]) -> None:
    """Print the marginal likelihood of each run, and the Bayes factors between them."""
    click.echo(bugs2c.bayes_factors({str(folder): fit_in(folder) for folder in folders}))


@click.command()
@_folder
@options.monitor
@click.option("--power", metavar="P", type=float, help="Print the means and sds with the priors raised to this power.")
@click.option("--scaled", metavar="NAME", help="With --power: only this variable's prior, or else the likelihood.")
def sensitivity(folder: Path, monitor: Sequence[str], power: float | None, scaled: str | None) -> None:
    """Print how much the results in DIR depend on each prior."""
    if scaled and power is None:
        raise click.UsageError("--scaled needs --power")
    fit = fit_in(folder)
    if power is None:
        table = fit.sensitivity(*monitor)
        click.echo(f"{table.by_prior}\n\n{table}")
    else:
        click.echo(fit.power_scaled(power, *monitor, scaled=scaled))


@click.command()
@_folder
@options.monitor
@click.option("--title", metavar="TEXT", help="[default: the model file's name]")
@click.option("--criteria/--no-criteria", default=None, help="Include the model checks. [default: if they are quick]")
@click.option("-o", "--output", metavar="FILE", type=options.FILE, help="[default: DIR/report.html]")
def report(folder: Path, monitor: Sequence[str], title: str | None, criteria: bool | None, output: Path | None) -> None:
    """Write the report of the run in DIR again, leading with the nodes of -m."""
    from bugs2c.storage.destination import REPORT_FILE

    fit = fit_in(folder)
    fit.report(output or folder / REPORT_FILE, nodes=monitor, title=title, criteria=criteria)
