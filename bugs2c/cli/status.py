"""Exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    SUCCESS = 0
    MISTAKE = 1  # in the user's files
    WRONG_CALL = 2
    UNCONVERGED = 3  # a run that chose its own length cannot converge within its cap
    INTERNAL_FAULT = 70  # EX_SOFTWARE
    INTERRUPTED = 130  # as a shell reports Ctrl-C
