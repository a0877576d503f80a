"""The progress bar. It is set up on its first showing, so that a short run never pays for importing rich."""

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PAUSE_SECONDS = 0.15

# A program that shows progress itself, as R does, sets this to take each line. An empty line clears the last.
LISTENER: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def _is_in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def is_watched() -> bool:
    return bool(LISTENER.get()) or (sys.stderr is not None and sys.stderr.isatty()) or _is_in_notebook()


class ProgressBar:
    def __init__(self, unit: str = "iterations") -> None:
        self._unit = unit
        self._due = time.perf_counter() + _PAUSE_SECONDS
        self._display: Progress | None = None
        self._stage = ""
        self._line = ""

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Show the iterations done in this stage; with no total there is no estimate of the time left."""
        if time.perf_counter() < self._due:
            return
        self._due = time.perf_counter() + _PAUSE_SECONDS
        if LISTENER.get() or _is_in_notebook():  # There rich would need ipywidgets.
            share = f", {done / total:.0%}" if total else ""
            self._rewrite(f"{stage}: {done:,} {self._unit}{share}")
            return
        if self._display is None:
            self._display = _new_display(self._unit)
            self._display.start()
        display = self._display
        if stage != self._stage:  # A new task, since each stage has its own speed.
            self._stage = stage
            for task in display.task_ids:
                display.remove_task(task)
            display.add_task(stage, completed=done, total=total)
        display.update(display.task_ids[0], completed=done, total=total, refresh=True)

    def _rewrite(self, line: str) -> None:
        if listener := LISTENER.get():
            listener(line)
        else:
            print(f"\r{line.ljust(len(self._line))}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._line = line

    def close(self) -> None:
        if self._line:
            self._rewrite("")
        if self._display:
            self._display.stop()


def _new_display(unit: str) -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.completed:,} " + unit),
        progress.TimeElapsedColumn(),
        progress.TextColumn("left:"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
