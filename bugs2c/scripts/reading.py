"""From the lines of a script to commands. Lines are taken one at a time, so that a prompt can answer each."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from bugs2c.errors import mistake

_QUOTED = r"""'[^']*'|"[^"]*\""""
_STRING_OR_COMMENT = re.compile(rf"({_QUOTED})|#.*|/\*.*?\*/|(?P<open>/\*.*)")
_CALL = re.compile(r"([\w.]+)\s*\((.*)")
_ARGUMENT = re.compile(rf"(?:{_QUOTED}|\[[^\]]*\]|[^,])+")
_OPTION = re.compile(rf"(\w+)\s*\(\s*({_QUOTED}|[^)]*?)\s*\)")
_WORD = re.compile(rf"{_QUOTED}|(?:\s*\[[^\]]*\]|[^\s<>])+")  # JAGS ignores angle brackets.
_MOST = 10**15


@dataclass(frozen=True)
class Line:
    script: str
    number: int
    text: str  # without comments

    @property
    def is_call(self) -> bool:
        return _CALL.match(self.text) is not None


@dataclass(frozen=True)
class Command:
    name: str
    arguments: list[str]
    options: dict[str, str] = field(default_factory=dict)


def read_lines(script: str, texts: Iterable[str]) -> Iterator[Line]:
    """The lines that hold a command."""
    opened: Line | None = None  # where a comment began that is still open
    for number, text in enumerate(texts, 1):
        if opened:
            text = "/*" + text
        is_open = any(found["open"] for found in _STRING_OR_COMMENT.finditer(text))
        opened = (opened or Line(script, number, text)) if is_open else None
        if text := _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text).strip().rstrip("; \t"):
            yield Line(script, number, text)
    if opened:
        raise mistake(f"the comment that starts at {script}:{opened.number} is never closed", help="end it with */")


def parse_call(text: str) -> Command:
    """`name(argument, ...)`, as all but JAGS write a command."""
    call = _CALL.match(text)
    if not call or not call[2].endswith(")"):
        raise mistake("expected a command of the form name(arguments)", help="put each on a line of its own")
    return Command(call[1], [_unquoted(argument) for argument in _ARGUMENT.findall(call[2][:-1].strip())])


def parse_words(text: str, names: Container[str]) -> Command:
    """`name [name] argument ... [, option(value) ...]`, as JAGS writes a command."""
    if text.split()[0] == "system":
        return Command("system", text.split(maxsplit=1)[1:])
    head, *tail = _ARGUMENT.findall(text) or [text]
    words, options = _WORD.findall(head) or [head], " ".join(tail)
    if stray := _OPTION.sub("", options).strip():
        raise mistake(f"expected an option of the form name(value), not {stray}")
    is_pair = " ".join(words[:2]) in names and (len(words) > 2 or words[0] not in names)
    length = 2 if is_pair else 1
    return Command(
        " ".join(words[:length]),
        [_unquoted(word) for word in words[length:]],
        {name: _unquoted(value) for name, value in _OPTION.findall(options)},
    )


def whole(text: str, what: str, least: int = 0, most: int = _MOST) -> int:
    """A count, which R may have written as 1e+05."""
    if re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d\d?)?", text):
        value = float(text)
        if value.is_integer() and least <= value <= most:
            return int(value)
    limits = f"from {least} to {most:,}" if most < _MOST else f"of at least {least}"
    raise mistake(f"{what} must be a whole number {limits}, not {text}")


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text
