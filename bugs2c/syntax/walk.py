"""Visiting a whole syntax tree."""

from collections.abc import Iterator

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
