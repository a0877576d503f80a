"""Labels for the indices of arrays, so that `a[4]` is shown as `a[Oslo]`, and can be asked for by either name."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_SUBSCRIPT = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^,]*)\s*(?:,|$)')
_RANGE = re.compile(r"\d*:\d*")
_AMBIGUOUS = re.compile(r'^[\d:\s]*$|[,\[\]"\x00-\x1f]')  # A label that could pass for indices is shown in quotes.


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _spelt(label: str) -> str:
    return json.dumps(label, ensure_ascii=False) if _AMBIGUOUS.search(label) else label


@dataclass(frozen=True)
class AxisLabels:
    """By variable and then by axis: the labels of indices 1, 2, ..., or of as many of them as have one."""

    of: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, fields: Any) -> "AxisLabels":
        return cls({name: [[str(label) for label in axis] for axis in axes] for name, axes in fields.items()})

    def along(self, variable: str, axis: int) -> Sequence[str]:
        axes = self.of.get(variable, ())
        return axes[axis] if axis < len(axes) else ()

    @cached_property
    def _spellings(self) -> dict[str, list[dict[str, str]]]:
        return {
            variable: [{str(index): _spelt(label) for index, label in enumerate(axis, 1)} for axis in axes]
            for variable, axes in self.of.items()
        }

    def shown(self, names: Iterable[str]) -> list[str]:
        """Node names, with labels in place of indices."""

        def labelled(name: str) -> str:
            variable, _, rest = name.partition("[")
            axes, indices = self._spellings.get(variable, ()), rest.removesuffix("]").split(",")
            if len(axes) != len(indices):
                return name
            return f"{variable}[{','.join(axis.get(index, index) for axis, index in zip(axes, indices, strict=True))}]"

        return list(map(labelled, names) if self.of else names)

    def indexed(self, name: str) -> str:
        """The way back, for an element or a slice. A bare number is an index, unless it is past all labels."""
        variable, _, rest = name.partition("[")
        if not (axes := self.of.get(variable.strip())) or not (rest := rest.rstrip()).endswith("]"):
            return name
        subscripts = _SUBSCRIPT.findall(rest[:-1])[: len(axes) + 1] if len(axes) > 1 else [rest[:-1].strip()]
        if subscripts[len(axes) :] not in ([], [""]):
            return name
        return f"{variable}[{','.join(map(_index_of, subscripts, axes))}]"


def _index_of(subscript: str, labels: Sequence[str]) -> str:
    wanted = _squeezed(subscript)
    if not wanted or _RANGE.fullmatch(wanted) or (wanted.isdigit() and int(wanted) <= len(labels)):
        return subscript
    for index, label in enumerate(labels, 1):
        if wanted in (_squeezed(label), _squeezed(json.dumps(label, ensure_ascii=False))):
            return str(index)
    return subscript
