"""Places in users' files, and the error that points at them."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple


@dataclass(frozen=True)
class Source:
    """The text of one file, with LF line ends."""

    name: str
    text: str = field(repr=False)


@lru_cache(maxsize=1)
def _line_ends(text: str) -> list[int]:
    return [end.start() for end in re.finditer("\n", text)]


@dataclass(frozen=True)
class Span:
    """The characters `start` up to `end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return bisect_left(_line_ends(self.source.text), self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def line_text(self) -> str:
        stop = self.source.text.find("\n", self.start)
        return self.source.text[self.start - self.column + 1 : stop if stop >= 0 else None].replace("\t", " ")

    def nth_line(self, number: int) -> "Span":
        """One of the span's lines, counted from 0."""
        lines = self.text.split("\n", number + 1)
        start = self.start + sum(len(line) + 1 for line in lines[:number])
        return Span(self.source, start, start + len(lines[number]))

    def excerpt(self) -> str:
        """The source line, cut to a window if it is long, with carets under the span."""
        skipped = max(0, self.column - 81)
        shown, offset = self.line_text[skipped : skipped + 160], self.column - 1 - skipped
        carets = "^" * max(1, min(self.end - self.start, len(shown) - offset))
        number = str(self.line)
        return f"  {number} | {shown}\n  {' ' * len(number)} | {' ' * offset}{carets}"

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


class Place(NamedTuple):
    """Where a mistake is, in characters, with lines and columns from 1."""

    file: str
    line: int
    column: int
    length: int


class BugsError(Exception):
    """A mistake that is the user's to mend. Its text is the whole message.

    cause: the mistake alone, without its place or advice.
    place: where it is in a file, if anywhere.
    code: its kind: "bad_input", "no_start", "no_memory" or "wrong_cpu".
    """

    def __init__(self, text: str, *, cause: str = "", place: Place | None = None, code: str = "bad_input") -> None:
        super().__init__(text)
        self.cause, self.place, self.code = cause or text, place, code

    def __str__(self) -> str:
        return str(self.args[0])  # A subclass that is also a KeyError would add quotes.


def mistake(
    cause: str, span: Span | None = None, *, note: str = "", help: str = "", kind: type[BugsError] = BugsError
) -> BugsError:
    """An error with its place, its cause and a way out."""
    lines = [f"{span}: error: {cause}", span.excerpt()] if span else [f"error: {cause}"]
    lines += [f"  {label}: {text}" for label, text in (("note", note), ("help", help)) if text]
    place = Place(span.source.name, span.line, span.column, span.end - span.start) if span else None
    return kind("\n".join(lines), cause=cause, place=place)
