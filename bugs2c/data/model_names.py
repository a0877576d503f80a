"""Which names a model uses and defines, as far as its syntax shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from bugs2c.syntax import walk
from bugs2c.syntax.tree import Call, Conditional, Logical, Loop, Node, Program, Statement, Stochastic, Variable


class ModelNames:
    """What a model does with each name, taking all the cells of an array together."""

    def __init__(self, program: Program) -> None:
        self._used = _names(program.declarations) - {variable.name for variable in program.declarations}
        self._defined = {constant.target.name for constant in program.constants}
        self._stochastic: set[str] = set()
        self._children: dict[str, set[str]] = defaultdict(set)
        self._visit(program.data_block + program.statements, frozenset())
        self._tree = (*program.declarations, *program.data_block, *program.statements)

    def uses(self, name: str) -> bool:
        return name in self._used

    def is_only_index(self, name: str) -> bool:
        """Whether it picks cells, as g does in a[g[i]], and its values count for nothing else but a size."""
        indexed, other_uses = self._indexing
        return name in indexed and not other_uses[name]

    def index_groups(self, names: Sequence[str]) -> list[list[str]]:
        """The names, grouped so that any two that index the same dimension of an array are together."""
        indexed, _ = self._indexing
        groups: list[list[str]] = []
        for name in names:
            linked = [group for group in groups if any(indexed[name] & indexed[other] for other in group)]
            joined = {name}.union(*linked)
            groups = [group for group in groups if group not in linked] + [sorted(joined, key=names.index)]
        return groups

    @cached_property
    def _indexing(self) -> tuple[dict[str, set[tuple[str, int]]], Counter[str]]:
        """The dimensions that each name indexes, and how often it is used neither so nor for a size."""
        indexed: dict[str, set[tuple[str, int]]] = defaultdict(set)
        other_uses: Counter[str] = Counter()
        for node in walk(*self._tree):
            if isinstance(node, Variable):
                other_uses[node.name] += 1
                for dimension, subscript in enumerate(node.subscripts):
                    if isinstance(subscript, Variable):
                        indexed[subscript.name].add((node.name, dimension))
                        other_uses[subscript.name] -= 1
            elif isinstance(node, Call) and node.name in ("dim", "length", "max") and len(node.arguments) == 1:
                other_uses.subtract(argument.name for argument in node.arguments if isinstance(argument, Variable))
        other_uses.subtract(node.name for node in self._tree if isinstance(node, Variable))  # Its declaration.
        return indexed, other_uses

    @property
    def undefined(self) -> list[str]:
        """The names that only data can give."""
        return sorted(self._used - self._defined)

    def is_undefined(self, name: str) -> bool:
        return name in self._used and name not in self._defined

    def is_outcome(self, name: str) -> bool:
        """Whether it is a `~` variable with no other stochastic variable below it."""
        below, pending = {name}, [name]
        while pending:
            children = self._children[pending.pop()] - below
            below |= children
            pending += children
        return below & self._stochastic == {name}

    def is_parameter(self, name: str) -> bool:
        return name in self._stochastic and not self.is_outcome(name)

    def _visit(self, statements: Sequence[Statement], indices: frozenset[str]) -> None:
        for statement in statements:
            if isinstance(statement, Loop):
                self._used |= _names([statement.over]) - indices
                self._visit(statement.body, indices | {statement.index})
            elif isinstance(statement, Conditional):
                self._used |= _names([statement.condition]) - indices
                self._visit(statement.body, indices)
            else:
                self._define(statement, _names([statement]) - indices)

    def _define(self, statement: Logical | Stochastic, parents: set[str]) -> None:
        self._used |= parents
        self._defined.add(statement.target.name)
        if isinstance(statement, Logical) and statement.time:
            self._defined.add(statement.time.name)
        if isinstance(statement, Stochastic):
            self._stochastic.add(statement.target.name)
        for parent in parents:
            self._children[parent].add(statement.target.name)


def _names(nodes: Iterable[Node]) -> set[str]:
    return {node.name for node in walk(*nodes) if isinstance(node, Variable)}
