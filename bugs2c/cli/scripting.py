"""`bugs2c script`, and the same under the calling conventions of OpenBUGS and JAGS."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from bugs2c import __version__
from bugs2c.cli import options
from bugs2c.cli.launch import launch
from bugs2c.cli.status import Status


@click.command()
@click.argument("path", metavar="[FILE]", type=options.FILE, required=False)
@click.option("--seed", metavar="N", type=options.SEED, help="Use this in place of the script's seed.")
@click.option("--allow-system", is_flag=True, help="Let a JAGS script run shell commands.")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of a classic BUGS script.")
@click.option("--stand-in", type=click.Choice(["openbugs", "jags"]), hidden=True)
def script(path: Path | None, seed: int | None, allow_system: bool, resume: bool, stand_in: str | None) -> Status:
    """Run a classic BUGS, WinBUGS, OpenBUGS or JAGS script.

    With no FILE, commands come from standard input or a prompt.
    """
    from bugs2c.data.files import read_source
    from bugs2c.run.pace import SWITCH
    from bugs2c.scripts import jags, winbugs
    from bugs2c.scripts.interpreter import Interpreter
    from bugs2c.scripts.script_io import ScriptIO
    from bugs2c.scripts.state import ScriptState

    if stand_in == "jags":  # runjags takes the fourth word for the version of JAGS.
        click.echo(f"Welcome to JAGS {jags.VERSION} on bugs2c {__version__}")
    language = {"jags": jags.JAGS, "openbugs": winbugs.OPENBUGS, None: None}[stand_in]
    is_interactive = path is None and sys.stdin.isatty()
    state = ScriptState(ScriptIO(path), seed, allow_system, is_paced=bool(stand_in) and not os.environ.get(SWITCH))
    interpreter = Interpreter(state, language, is_interactive=is_interactive)
    if path:
        interpreter.run(str(path), read_source(path).text.split("\n"), is_resuming=resume)
    else:
        interpreter.run("<input>", _typed() if is_interactive else _piped(), is_resuming=resume)
    has_failed = interpreter.was_stopped if stand_in or is_interactive else interpreter.failures
    return Status.MISTAKE if has_failed else Status.SUCCESS


def _piped() -> Iterator[str]:
    from bugs2c.data.files import decoded
    from bugs2c.syntax.text import plain_source

    for line in sys.stdin.buffer:
        yield from plain_source("", decoded(line)).text.removesuffix("\n").split("\n")


def _typed() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  It gives `input` its editing and history.
    with suppress(EOFError):
        while True:
            try:
                yield input("bugs2c> ")
            except KeyboardInterrupt:  # As in a shell, it drops only the line.
                click.echo()


def jags_main() -> int:
    return launch(script, ["--stand-in=jags", *sys.argv[1:]])


def openbugs_main() -> int:
    """On Windows, R2OpenBUGS calls it as `PROGRAM /PAR script.txt /HEADLESS`."""
    return launch(script, ["--stand-in=openbugs", *(w for w in sys.argv[1:] if w.upper() not in ("/PAR", "/HEADLESS"))])
