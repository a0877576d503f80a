"""`bugs2c calibrate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import bugs2c
from bugs2c.cli import options
from bugs2c.cli.status import Status
from bugs2c.syntax.tree import DialectName


@click.command()
@options.model
@options.data
@options.monitor
@click.option(
    "--simulations",
    metavar="N",
    type=click.IntRange(min=20),
    default=200,
    show_default=True,
    help="Data sets to simulate.",
)
@click.option(
    "--from-prior/--keep-half",
    default=None,
    help="Simulate every observation, or every other one. [default: every one, unless the priors are vague]",
)
@options.burnin
@options.seed
@options.threads
@options.dialect
@options.update
@options.gibbs
def calibrate(
    path: Path, data: Sequence[Path], dialect: DialectName | None, update: Sequence[str], gibbs: bool, **settings: Any
) -> Status:
    """Check the sampler on data simulated from the model.

    The data give the sizes, the covariates and which cells are observed.
    """
    model, unread = options.open_model(path, data, dialect)
    found = bugs2c.calibrate(model, unread, updates=options.joined_updates(gibbs, update), **settings)
    click.echo(found)
    return Status.SUCCESS if found.passed else Status.UNCONVERGED
