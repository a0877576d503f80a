"""Fits from what is on disk: a run's folder, or CODA files."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bugs2c.analysis.files import coda_reading
from bugs2c.api.fit import Fit
from bugs2c.syntax.tree import DialectName

FilePath = str | PathLike[str]


def resume(
    folder: FilePath,
    draws: int | None = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
    time_limit: float | None = None,
    dialect: DialectName | None = None,
) -> Fit:
    """Finish the run that was writing to a folder, or extend it to so many draws per chain in all.

    This loads the library that the folder holds, so resume only what you trust. `dialect` is needed only where the
    model must be compiled anew, the folder does not record one, and the model's meaning depends on it.
    """
    from bugs2c.run import streaming
    from bugs2c.run.execution import ExecutionOptions

    execution = ExecutionOptions.checked(threads, progress, executor, time_limit)
    return Fit.of_run(streaming.resume(Path(folder), draws, execution, dialect))


def read_run(folder: FilePath, *, with_model: bool = False) -> Fit:
    """The draws in a run's folder as of its last checkpoint, read as they are used.

    No code in the folder is run, unless `with_model` asks for its library, which `predict` and the like need.
    """
    from bugs2c.run import streaming

    return Fit.of_run(streaming.read(Path(folder), with_model))


def read_coda(path: FilePath, chains: Sequence[FilePath] = (), *, monitor: str | Iterable[str] = ()) -> Fit:
    """Read an index file, or the one in a folder. `chains` is needed only if their files are named unusually.

    `monitor` picks nodes. If they were recorded at different iterations, the fit has those that they share.
    """
    return Fit.of(coda_reading.read_coda(path, chains, monitor=monitor))
