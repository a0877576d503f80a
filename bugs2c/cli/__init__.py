"""The `bugs2c` command."""

import sys
from collections.abc import Sequence

import click

from bugs2c import __version__
from bugs2c.cli.analysis import compare, diagnose, plot, stats
from bugs2c.cli.calibrating import calibrate
from bugs2c.cli.checking import criteria, evidence, predict, report, sensitivity
from bugs2c.cli.inspection import check, dump, explain, graph
from bugs2c.cli.launch import launch
from bugs2c.cli.running import build, resume, run
from bugs2c.cli.scripting import script
from bugs2c.cli.shipping import cache, export, install_r


@click.group(
    "bugs2c",
    commands=[
        build,
        run,
        resume,
        script,
        check,
        calibrate,
        explain,
        dump,
        graph,
        stats,
        diagnose,
        plot,
        compare,
        criteria,
        evidence,
        sensitivity,
        predict,
        report,
        export,
        install_r,
        cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="bugs2c %(version)s")
def commands() -> None:
    """Compile BUGS models to C, and sample from them."""


def main(arguments: Sequence[str] | None = None) -> int:
    return launch(commands, sys.argv[1:] if arguments is None else arguments)
