"""Running a command, and turning whatever ends it into a message and a status."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

import click

from bugs2c.cli.status import Status
from bugs2c.errors import BugsError


def launch(command: click.Command, words: Sequence[str]) -> int:
    _trim_overheads()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows has a code page that lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(command.main(list(words), command.name, standalone_mode=False, obj=tuple(words)) or Status.SUCCESS)
    except click.ClickException as error:
        error.show()
        return Status.WRONG_CALL
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", Status.INTERRUPTED)
    except Exception as error:
        if os.environ.get("BUGS2C_TRACEBACK"):
            raise
        return _fail(*_describe(error))


def _trim_overheads() -> None:
    """Each of these would cost about as much as a small run."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy does little linear algebra here.
    gc.set_threshold(200_000)  # Imports make many objects and no garbage,
    atexit.register(gc.freeze)  # and there is no need to look for any on the way out.


def _describe(error: Exception) -> tuple[str, Status]:
    if isinstance(error, BugsError):
        return str(error), Status.MISTAKE
    if isinstance(error, MemoryError):
        return "error: out of memory", Status.MISTAKE
    if isinstance(error, OSError):
        return f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}", Status.MISTAKE
    advice = "  help: this is no mistake in your files; set BUGS2C_TRACEBACK=1 for the details to report"
    return f"internal error: {type(error).__name__}: {error}\n{advice}", Status.INTERNAL_FAULT


def _fail(message: str, status: Status) -> Status:
    print(message, file=sys.stderr)
    return status
