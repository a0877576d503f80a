"""Remarks for the user, which go to standard error."""

import sys
from collections.abc import Iterable, Sequence

_PREFIX = "note: "


class Notes:
    """Says each remark once."""

    def __init__(self, *, is_silent: bool = False) -> None:
        self._is_silent = is_silent
        self._said: set[str] = set()

    def say(self, remarks: Iterable[str]) -> list[str]:
        """Print the new remarks. Returns all of them, without repeats."""
        texts = list(dict.fromkeys(remark.removeprefix(_PREFIX) for remark in remarks if remark.strip()))
        for text in texts:
            if text not in self._said and not self._is_silent:
                self._said.add(text)
                print(_PREFIX + text, file=sys.stderr)
        return texts


def chain_notes(reports: Sequence[Sequence[str]]) -> list[str]:
    """The notes in the chains' reports. One that only some chains made says which."""
    makers: dict[str, list[str]] = {}
    for number, report in enumerate(reports, 1):
        for line in dict.fromkeys(report):
            if line.startswith(_PREFIX):
                makers.setdefault(line.removeprefix(_PREFIX), []).append(str(number))
    return [
        text
        if len(chains) == len(reports)
        else f"{'chains' if len(chains) > 1 else 'chain'} {', '.join(chains)}: {text}"
        for text, chains in makers.items()
    ]


def without_notes(report: Sequence[str]) -> str:
    return "\n".join(line for line in report if not line.startswith(_PREFIX))
