"""`bugs2c build`, `bugs2c run` and `bugs2c resume`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bugs2c
from bugs2c.cli import options
from bugs2c.cli.options import POSITIVE
from bugs2c.cli.status import Status
from bugs2c.syntax.tree import DialectName
from bugs2c.system import quote_command
from bugs2c.writing import staged

if TYPE_CHECKING:
    from bugs2c.api.fit import Fit


@click.command()
@options.model
@options.data
@options.dialect
@click.option("-o", "--output", metavar="DIR", type=options.FOLDER, default=".", help="[default: this folder]")
@click.option("--portable", is_flag=True, help="Build for any processor of this architecture; it runs more slowly.")
def build(path: Path, data: Sequence[Path], dialect: DialectName | None, output: Path, portable: bool) -> None:
    """Write libNAME.so, NAME.c and NAME.h.

    The library takes data of any size when it runs, so none is needed here.
    """
    built = bugs2c.build(path, list(data), dialect, output=output, portable=portable)
    click.echo(f"{built.library}\n{built.source}\n{built.header}")


@click.command()
@options.model
@options.data
@options.inits
@click.option("--no-inits", is_flag=True, help="Ignore the model file's own initial values.")
@options.monitor
@options.moments
@options.labels
@click.option("--chains", metavar="N", type=POSITIVE, default=4, show_default=True)
@options.burnin
@click.option("--draws", metavar="N", type=POSITIVE, help="Draws to keep per chain. [default: until converged]")
@click.option("--ess", metavar="N", type=POSITIVE, default=400, show_default=True, help="Effective size to reach.")
@click.option("--thin", metavar="N", type=POSITIVE, default=1, help="Keep one iteration in N.")
@options.seed
@options.threads
@options.time_limit
@options.dialect
@options.update
@options.gibbs
@click.option("-o", "--output", metavar="DIR", type=options.FOLDER, help="Stream the draws here; add table and report.")
@options.no_report
@options.criteria
@click.option("--overwrite", is_flag=True, help="Replace the results that DIR already holds.")
@options.verbose
def run(
    path: Path,
    data: Sequence[Path],
    inits: Sequence[Path],
    no_inits: bool,
    monitor: Sequence[str],
    dialect: DialectName | None,
    update: Sequence[str],
    gibbs: bool,
    output: Path | None,
    no_report: bool,
    criteria: bool,
    overwrite: bool,
    verbose: bool,
    **settings: Any,
) -> Status:
    """Sample and print the statistics. MODEL may be a built library."""
    from bugs2c.storage.destination import check_destination

    if inits and no_inits:
        raise click.UsageError("give --inits or --no-inits, not both")
    model, unread = options.open_model(path, data, dialect)
    if output:
        check_destination(output, overwrite, "--overwrite")
    fit = model.sample(
        unread,
        list(inits) if inits or no_inits else None,
        monitor,
        updates=options.joined_updates(gibbs, update),
        output=output,
        overwrite=overwrite,
        **settings,
    )
    seed = ["--seed", str(fit.seed)] if settings["seed"] is None else []
    return _conclude(fit, output, seed, no_report, criteria, verbose)


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--draws", metavar="N", type=POSITIVE, help="Extend the run to N draws per chain in all.")
@options.threads
@options.time_limit
@options.dialect
@options.no_report
@options.criteria
@options.verbose
def resume(
    folder: Path,
    draws: int | None,
    threads: int | None,
    time_limit: float | None,
    dialect: DialectName | None,
    **flags: bool,
) -> Status:
    """Finish the run that was writing to DIR, or extend it."""
    fit = bugs2c.resume(folder, draws, threads=threads, time_limit=time_limit, dialect=dialect)
    is_written = fit.record.was_only_read and (folder / "summary.csv").exists()
    return _conclude(fit, None if is_written else folder, [], **flags)


def _conclude(
    fit: "Fit", output: Path | None, unsaid: Sequence[str], no_report: bool, criteria: bool, verbose: bool
) -> Status:
    """Print and write the results. `unsaid` is what the command needs added, to be repeated exactly."""
    from bugs2c.analysis.files.folder import save_results
    from bugs2c.storage.destination import CRITERIA_FILE, REPORT_FILE

    click.echo(_account(fit, verbose), err=True)
    summary = fit.summary()
    try:
        if output and fit.has_model:
            fit.save(output, overwrite=True)  # Whatever it holds by now is of this run.
        elif output:  # The criteria of its earlier draws could not be made again.
            save_results(fit, summary, fit.moments, None, output, spared=CRITERIA_FILE)
    finally:  # A full disk must not cost the table, nor a closed pipe the files.
        click.echo(summary)
    if fit.moments is not None and not output:
        click.echo(f"\n{fit.moments}")
    if fit.record.was_interrupted:
        if output:
            click.echo(f"go on with: {quote_command(['bugs2c', 'resume', str(output)])}", err=True)
        return Status.INTERRUPTED
    if criteria:
        click.echo(f"\n{fit.criteria()}")
    if output and not no_report:
        fit.report(output / REPORT_FILE, command=quote_command(["bugs2c", *click.get_current_context().obj, *unsaid]))
    if output and fit.has_criteria:
        with staged(output) as scratch:
            fit.criteria().write(scratch / CRITERIA_FILE)
    return Status.UNCONVERGED if fit.record.settings["draws"] is None and not fit.converged else Status.SUCCESS


def _account(fit: "Fit", verbose: bool) -> str:
    chains, draws, _ = fit.draws.shape
    parts = [fit.record.explanation] if verbose else []
    for number, report in enumerate(fit.record.reports[: chains if verbose else 1], 1):
        if report:
            parts.append(f"chain {number}:\n{textwrap.indent(report, '  ')}")
    span = f"iterations {fit.iterations[0]:,} to {fit.iterations[-1]:,}"
    return "\n".join([*parts, f"{chains} chain{'s' * (chains > 1)} of {draws:,} draws, from {span}"])
