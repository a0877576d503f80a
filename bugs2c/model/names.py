"""What names mean inside a loop, a formula, or a definition that stands in for a cell."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from bugs2c.algebra.expr import Expr
from bugs2c.errors import Span
from bugs2c.model.relations import Relation
from bugs2c.model.values import Value, scalar
from bugs2c.syntax.tree import Variable


@dataclass(frozen=True)
class Names:
    """The loop indices, or a formula's parameters, that hide the model's variables."""

    values: Mapping[str, Value] = field(default_factory=dict)
    use: Span | None = None  # inside a formula: the user's call, where errors are reported
    is_private: bool = False  # the tables' own functions can be called
    redraws: dict[Expr, Expr] | None = None  # stochastic nodes stand for fresh draws from their priors
    bound: Callable[[Variable], Value | None] | None = None  # inside an equation: its variables, and what they move
    block: Expr | None = None  # inside ode.block: the number of the block

    def within(self, indices: Mapping[str, Value]) -> "Names":
        """With these loop indices as well. Neither mapping is copied, since one may fill itself on demand."""
        return replace(self, values=ChainMap(cast(dict[str, Value], indices), cast(dict[str, Value], self.values)))


def row_names(relation: Relation, where: tuple[Expr, ...], redraws: dict[Expr, Expr] | None = None) -> Names:
    """The loop indices at which a relation defines the cell at these positions."""
    pairs = zip(relation.target.subscripts, where, strict=False)
    values = {s.name: scalar(at) for s, at in pairs if isinstance(s, Variable) and s.name in relation.indices}
    return Names(values, None, relation.is_expanded, redraws)
