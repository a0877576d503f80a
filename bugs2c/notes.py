"""Remarks for the user. They go through the logger "bugs2c", whose own handler writes them to standard error."""

import logging
import sys
from collections.abc import Iterable

PREFIX = "note: "


class _StandardError(logging.Handler):
    """Unlike StreamHandler, it follows a later redirection of sys.stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


_handler = _StandardError()
_handler.setFormatter(logging.Formatter(f"{PREFIX}%(message)s"))
LOGGER = logging.getLogger("bugs2c")
LOGGER.addHandler(_handler)
LOGGER.propagate = False  # A program's root handler would show each note again.


class Notes:
    """Logs each remark once."""

    def __init__(self, *, is_silent: bool = False) -> None:
        self._is_silent = is_silent
        self._said: set[str] = set()

    def say(self, remarks: Iterable[str]) -> list[str]:
        """Log the new remarks. Returns all of them, without repeats."""
        texts = list(dict.fromkeys(remark.removeprefix(PREFIX) for remark in remarks if remark.strip()))
        for text in texts:
            if text not in self._said and not self._is_silent:
                self._said.add(text)
                LOGGER.warning("%s", text)
        return texts
