"""What each stage of the compiler gives, as indented text. It follows the records' own fields, whatever they are."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from bugs2c.algebra.expr import Expr
from bugs2c.errors import Source, Span
from bugs2c.language.entries import Distribution, Param

_WIDTH = 120
_LONGEST_REPEATED = 40  # characters of an expression


def dump(result: object) -> str:
    return "\n".join(_Dumper().lines(result, "", 0))


class _Dumper:
    """Expressions share their parts, so a long part is written once, as `%1=...`, and is `%1` from then on."""

    def __init__(self) -> None:
        self._names: dict[Expr, str] = {}

    def lines(self, value: Any, label: str, depth: int) -> Iterator[str]:
        opening = "  " * depth + (f"{label}: " if label else "")
        if (parts := self._parts(value)) is None:
            yield opening + self._text(value)
            return
        title = "" if type(value) in (tuple, list, set, frozenset, dict) else type(value).__name__
        below = [line for name, part in parts for line in self.lines(part, name, depth + 1)]
        joined = f"{opening}{title}({', '.join(line.strip() for line in below)})"
        if len(below) == len(parts) and len(joined) <= _WIDTH:
            yield joined
        else:
            yield from [(opening + (title or ("" if label else "-"))).rstrip(), *below]

    def _parts(self, value: Any) -> list[tuple[str, Any]] | None:
        """The labelled parts of a record or a collection. Fields that are empty or false are left out."""
        if isinstance(value, Span | Source | Distribution | Param):
            return None
        if is_dataclass(value) or hasattr(value, "_fields"):
            names = getattr(value, "_fields", None) or [field.name for field in fields(value) if field.repr]
            found = [(name, getattr(value, name)) for name in names]
            return [(name, part) for name, part in found if part or type(part) in (int, float)]
        if isinstance(value, Mapping):
            return [(self._text(key), part) for key, part in value.items()]
        if isinstance(value, set | frozenset):
            value = sorted(value, key=repr)
        return [("", part) for part in value] if isinstance(value, tuple | list) else None

    def _text(self, value: Any) -> str:
        if isinstance(value, Expr):
            return self._expression(value)
        if isinstance(value, Span):
            return f"line {value.line}"
        return str(getattr(value, "name", value))

    def _expression(self, e: Expr) -> str:
        if e in self._names:
            return self._names[e]
        if e.op in ("num", "index"):
            return str(e.tag)
        tag = "" if e.tag is None else getattr(e.tag, "name", e.tag)
        arguments = ", ".join(map(self._expression, e.args))
        if e.op == "read":
            text = f"{tag}[{arguments}]" if e.args else str(tag)
        else:
            text = e.op + (f"<{tag}>" if tag != "" else "") + (f"({arguments})" if e.args else "")
        if len(text) <= _LONGEST_REPEATED:
            return text
        self._names[e] = f"%{len(self._names) + 1}"
        return f"{self._names[e]}={text}"
