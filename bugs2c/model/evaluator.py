"""What the parts of lowering need of the whole, which in turn calls them."""

from typing import Protocol

from bugs2c.algebra.expr import Expr
from bugs2c.errors import Span
from bugs2c.language.entries import Distribution
from bugs2c.language.registry import Registry
from bugs2c.model.arrays import Pick
from bugs2c.model.bound_distribution import BoundDistribution
from bugs2c.model.names import Names
from bugs2c.model.scope import Scope
from bugs2c.model.symbols import Symbol
from bugs2c.model.values import Value
from bugs2c.syntax.tree import Expression, Logical, Range


class Evaluator(Protocol):
    scope: Scope
    symbols: dict[str, Symbol]
    registry: Registry
    names: dict[Expr, str]
    open_definitions: list[str]

    def value(self, e: Expression, names: Names) -> Value: ...
    def number(self, e: Expression, names: Names) -> Expr: ...
    def index(self, e: Expression, names: Names) -> Value: ...
    def pick(self, e: Expression | None, names: Names) -> Pick: ...
    def limits(self, e: Range, names: Names) -> tuple[Expr, Expr]: ...
    def logical(self, statement: Logical, names: Names) -> Value: ...
    def formula(self, text: str, values: dict[str, Value], use: Span) -> Value: ...
    def bound_distribution(
        self, distribution: Distribution, arguments: tuple[Expression, ...], names: Names, span: Span
    ) -> BoundDistribution: ...
