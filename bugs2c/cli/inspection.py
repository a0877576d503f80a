"""`bugs2c check`, `bugs2c explain`, `bugs2c dump` and `bugs2c graph`."""

from collections.abc import Sequence
from pathlib import Path

import click

from bugs2c.cli import options
from bugs2c.syntax.tree import DialectName


@click.command()
@options.model
@options.data
@options.inits
@options.dialect
def check(path: Path, data: Sequence[Path], inits: Sequence[Path], dialect: DialectName | None) -> None:
    """Report mistakes without sampling."""
    from bugs2c.compilation.request import read_request
    from bugs2c.data.model_names import ModelNames
    from bugs2c.native.library import is_library
    from bugs2c.notes import Notes

    if not data and not inits and not is_library(path):
        request = read_request(path, None, dialect)
        document = request.document
        if not document.data and not document.missing and (needed := ModelNames(document.program).undefined):
            request.translate()
            Notes().say(request.notes)
            click.echo(f"{path}: no mistakes found in the model alone; it needs data for {', '.join(needed)}")
            return
    model, unread = options.open_model(path, data, dialect)
    model.check(unread, list(inits) or None)
    click.echo(f"{path}: no mistakes found")


@click.command()
@options.model
@options.data
@options.dialect
@options.update
@options.gibbs
@click.option("--tune", is_flag=True, help="Also burn in one chain, and show what it settles on.")
def explain(
    path: Path, data: Sequence[Path], dialect: DialectName | None, update: Sequence[str], gibbs: bool, tune: bool
) -> None:
    """Say how each node is updated, and why."""
    model, unread = options.open_model(path, data, dialect)
    click.echo(model.explain(unread, updates=options.joined_updates(gibbs, update), tune=tune))


@click.command()
@options.model
@options.data
@click.option("-o", "--output", metavar="FILE", type=options.FILE, required=True, help=".svg, .png, .pdf or .dot")
def graph(path: Path, data: Sequence[Path], output: Path) -> None:
    """Draw the model with its plates. Data, if there are any, only shade the observed nodes."""
    from bugs2c.analysis.files.graph import draw_graph
    from bugs2c.compilation.request import read_request

    request = read_request(path, list(data), None)
    draw_graph(request.document.program, list(request.ranks), output)


@click.command()
@click.argument("stage", type=click.Choice(["syntax", "model", "kernels", "c"]))
@options.model
@options.data
@options.dialect
def dump(stage: str, path: Path, data: Sequence[Path], dialect: DialectName | None) -> None:
    """Print what one stage of the compiler makes of a model."""
    from bugs2c import dumps
    from bugs2c.compilation.request import read_request
    from bugs2c.compiler import stages

    request = read_request(path, list(data), dialect)
    results = stages(request.document.program, request.dialect, request.ranks)
    click.echo(dumps.dump(next(result for name, result in results if name == stage)))
