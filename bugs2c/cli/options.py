"""The arguments that commands share. Commands import the rest of bugs2c as they run, so that help is instant."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

import bugs2c
from bugs2c.syntax.tree import DialectName

if TYPE_CHECKING:
    from bugs2c.api.model import Model

FILE = click.Path(path_type=Path, readable=False)  # The readers say what is wrong with a file.
FOLDER = click.Path(path_type=Path, file_okay=False)
POSITIVE = click.IntRange(min=1)
SEED = click.IntRange(0, 2**64 - 1)
_UP_TO_A_COMMA = re.compile(r"(?:\[[^\]]*\]|[^,])+")  # Commas within brackets do not count.


def _checked_updates(_context: click.Context, _option: click.Parameter, choices: Sequence[str]) -> Sequence[str]:
    for choice in choices:
        name, _, update = choice.partition("=")
        if not name or not update:
            raise click.BadParameter(f"{choice} is not NAME=KIND[:SCALE]")
    return choices


def _split_names(_context: click.Context, _option: click.Parameter, lists: Sequence[str]) -> list[str]:
    return [name for names in lists for name in _UP_TO_A_COMMA.findall(names)]


def _split_labels(
    _context: click.Context, _option: click.Parameter, lists: Sequence[str]
) -> dict[str, list[str]] | None:
    if odd := [each for each in lists if "=" not in each]:
        raise click.BadParameter(f"{odd[0]} is not NAME=LABEL,LABEL,...")
    pairs = (each.split("=", 1) for each in lists)
    return {name: next(csv.reader([labels], skipinitialspace=True), []) for name, labels in pairs} or None


labels = click.option(
    "--labels", metavar="NAME=A,B,...", multiple=True, callback=_split_labels, help="Label a vector or an index."
)
model = click.argument("path", metavar="MODEL", type=FILE)
data = click.option("-d", "--data", type=FILE, multiple=True, help="A data file; repeat to merge several.")
inits = click.option("-i", "--inits", type=FILE, multiple=True, help="One chain's initial values; repeat for others.")
dialect = click.option("--dialect", type=click.Choice(get_args(DialectName)), help="[default: inferred]")
monitor = click.option(
    "-m",
    "--monitor",
    metavar="NAME",
    multiple=True,
    callback=_split_names,
    help="A variable, element, slice or deviance; repeat for others.",
)
moments = click.option(
    "--moments", metavar="NAME", multiple=True, callback=_split_names, help="Keep only this node's mean and sd."
)
burnin = click.option(
    "--burnin", metavar="N", type=click.IntRange(min=0), help="Iterations to discard. [default: chosen]"
)
seed = click.option("--seed", metavar="N", type=SEED, help="[default: drawn and reported]")
threads = click.option("--threads", metavar="N", type=POSITIVE, help="[default: one per core]")
time_limit = click.option(
    "--time-limit", metavar="SECONDS", type=click.FloatRange(min=0, min_open=True), help="End by then, with a verdict."
)
no_report = click.option("--no-report", is_flag=True, help="Leave report.html out of DIR.")
criteria = click.option("--criteria", is_flag=True, help="Also print DIC, WAIC and LOO.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Show the updates chosen, and every chain's report.")
gibbs = click.option("--gibbs", is_flag=True, help="Use single-site updates alone.")
update = click.option(
    "--update",
    metavar="NAME=KIND[:SCALE]",
    multiple=True,
    callback=_checked_updates,
    help="Force a variable's update, such as slice or gradient.",
)


def joined_updates(gibbs: bool, update: Sequence[str]) -> str | None:
    return ";".join(["gibbs", *update] if gibbs else update) or None


def open_model(path: Path, data: Sequence[Path], dialect: DialectName | None) -> tuple["Model", list[Path]]:
    """Compile a model or load a library. Also returns the data files that it has not yet been given."""
    from bugs2c.native.library import is_library

    if not is_library(path):
        return bugs2c.compile(path, list(data), dialect), []
    if dialect:
        raise click.UsageError("a library's dialect is fixed when it is built; give --dialect to `bugs2c build`")
    return bugs2c.load(path), list(data)
