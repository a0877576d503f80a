"""Visiting a whole syntax tree."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from bugs2c.syntax.tree import Node


def walk(*roots: Node) -> Iterator[Node]:
    """Every node under the roots, parents first and in source order. It does not recurse: long sums are deep."""
    pending: list[object] = [roots]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            pending.extend(reversed(vars(item).values()))
        elif isinstance(item, tuple):
            pending.extend(reversed(item))


def transformed(item: Any, change: Callable[[Any], Any]) -> Any:
    """A tree, or a tuple of them, with `change` applied to each node after its children."""
    if isinstance(item, tuple):
        return tuple(transformed(each, change) for each in item)
    if not isinstance(item, Node):
        return item
    return change(replace(item, **{name: transformed(part, change) for name, part in vars(item).items()}))
