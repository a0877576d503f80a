"""Which names a model uses and defines, as far as its syntax shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bugs2c.data.values import Reading
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Conditional, Logical, Loop, Node, Program, Statement, Stochastic, Variable


class ModelNames:
    """What a model does with each name, taking all the cells of an array together."""

    def __init__(self, program: Program) -> None:
        self._used = _names(program.declarations) - {variable.name for variable in program.declarations}
        self._defined = {constant.target.name for constant in program.constants}
        self._stochastic: set[str] = set()
        self._children: dict[str, set[str]] = defaultdict(set)
        self._visit(program.data_block + program.statements, frozenset())

    def refuse_text(self, content: Reading) -> None:
        """Stop if a variable that the model uses was left out for not being numbers."""
        for name, error in content.skipped.items():
            if name in self._used:
                raise error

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
        if isinstance(statement, Stochastic):
            self._stochastic.add(statement.target.name)
        for parent in parents:
            self._children[parent].add(statement.target.name)


def _names(nodes: Iterable[Node]) -> set[str]:
    return {node.name for node in walk(*nodes) if isinstance(node, Variable)}
