"""Questions about a whole syntax tree."""

from collections.abc import Iterator

from bugs2c.errors import Span
from bugs2c.syntax.tree import Call, Expression, Node, Program, Range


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


def loose_ranges(program: Program) -> list[Span]:
    """Ranges such as `1:N+1`, whose ends are arithmetic without brackets. JAGS would read `(1:N)+1`."""
    return [
        node.span
        for node in walk(*program.data_block, *program.statements)
        if isinstance(node, Range)
        and (
            (_is_arithmetic(node.low) and node.low.span.start == node.span.start)
            or (_is_arithmetic(node.high) and node.high.span.end == node.span.end)
        )
    ]


def _is_arithmetic(end: Expression) -> bool:
    return isinstance(end, Call) and end.name in ("+", "-", "*", "/", "%*%")
