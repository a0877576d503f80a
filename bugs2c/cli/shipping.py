"""`bugs2c export`, `bugs2c install-r` and `bugs2c cache`."""

from collections.abc import Sequence
from pathlib import Path

import click

from bugs2c.cli import options
from bugs2c.syntax.tree import DialectName


@click.command()
@options.model
@options.data
@options.dialect
@click.option("-o", "--output", metavar="DIR", type=options.FOLDER, required=True, help="The project's folder.")
@click.option("--portable", is_flag=True, help="By default build for any processor, not for the one that builds.")
def export(path: Path, data: Sequence[Path], dialect: DialectName | None, output: Path, portable: bool) -> None:
    """Write a C project that builds with no Python.

    With data, it has an example program that holds them, which ctest runs.
    """
    from bugs2c.export.project import export

    click.echo(export(path, list(data), dialect, output=output, portable=portable))


@click.command("install-r")
@click.argument("library", type=options.FOLDER)
def install_r(library: Path) -> None:
    """Install the R package bugs2c, and a stand-in for rjags, in a folder.

    With R_LIBS set to that folder, R's analyses run on bugs2c in place of JAGS.
    """
    from bugs2c.r_engine.install import install

    install(library)
    click.echo(f"installed bugs2c and the stand-in for rjags; to use them, set R_LIBS={library.absolute()}")


@click.command()
@click.option("--clear", is_flag=True, help="Remove all that has been compiled.")
def cache(clear: bool) -> None:
    """Show where compiled code is kept, and its size."""
    from bugs2c.cache_dir import cache_dir
    from bugs2c.native import cache

    if clear:
        for entry in cache.entries():
            cache.remove(entry.folder)
    entries = cache.entries()
    libraries = sum(entry.folder.parent.name == "libraries" for entry in entries)
    click.echo(f"folder: {cache_dir()}\nmodels: {libraries}")
    click.echo(f"size:   {sum(entry.size for entry in entries) / 1e6:.1f} MB of at most {cache.limit() // 10**6} MB")
