"""The ranks of data that the model never subscripts, from how it uses them. A library is built without its data.

Each use asks for a rank, and the request is passed down through operators and through logical nodes that have no
subscripts either. In `ddirch(a * s)` either name may be the vector, so both become vectors that may be one cell long.
"""

from collections import defaultdict
from collections.abc import Mapping
from enum import IntEnum

from bugs2c.language.equations import FIXED_SYSTEMS
from bugs2c.language.functions import OF_ONE_NUMBER, OPERATORS
from bugs2c.language.registry import Registry
from bugs2c.model.arrays import ARRAY_FUNCTIONS
from bugs2c.model.lookup import split_prefix
from bugs2c.model.relations import Relation
from bugs2c.model.symbols import Symbol
from bugs2c.syntax.tree import Call, Expression, Logical, Loop, Number, Range, Stochastic, Variable

_VECTORS = ("c", "rep", "dim", "sort", "order", "rank", "eigen.vals", "stick_breaking")
_MATRICES: tuple[str, ...] = (
    "t",
    "diag",
    "inverse",
    "inverse.lu",
    "inverse.chol",
    "chol",
    "mexp",
    "ode",
    "ode.solution",
    "ode.block",
)
_MATRICES += tuple(FIXED_SYSTEMS)
_RESULT_RANKS = dict.fromkeys(_VECTORS, 1) | dict.fromkeys(_MATRICES, 2)
_SOLVER_RANKS = {
    "ode": (1, 1, 0, 0, 0),
    "ode.solution": (1, 1, 0, 0, 0),
    "ode.block": (2, 1, 0, 1, 0),
    **{name: (1, 1, 1, int(bool(system.jumps)), 0) for name, system in FIXED_SYSTEMS.items()},
    "piecewise": (1,),
}


class _Need(IntEnum):
    """How firmly a use asks for its rank. The firmest request wins, and then the highest rank."""

    BESIDE_ARRAY = 0  # an operand beside an array, where a number would do as well
    DEFAULT = 1  # nothing asks for an array
    ONE_OF_OPERANDS = 2  # some operand must be the array
    CERTAIN = 3


def _is_cell_by_cell(e: Call) -> bool:
    return e.name in OPERATORS or e.name in OF_ONE_NUMBER or e.name == "cut"


def _factors(e: Expression) -> list[Expression]:
    is_product = isinstance(e, Call) and e.name == "%*%"
    return [factor for part in e.arguments for factor in _factors(part)] if isinstance(e, Call) and is_product else [e]


class _Inference:
    def __init__(self, symbols: dict[str, Symbol], data_ranks: Mapping[str, int], registry: Registry) -> None:
        self.symbols, self.data_ranks, self.registry = symbols, data_ranks, registry
        self.requests: dict[str, set[tuple[_Need, int]]] = defaultdict(set)
        self.indices: list[str] = []
        self._open: set[str] = set()
        self._followed: dict[str, int | None] = {}  # in one query, so that a name used twice is not followed twice

    def _bare(self, e: Expression) -> Symbol | None:
        is_bare = isinstance(e, Variable) and not e.subscripts and e.name not in self.indices
        return self.symbols.get(e.name) if isinstance(e, Variable) and is_bare else None

    def _operands(self, e: Call) -> list[Expression]:
        """The arguments to which the call applies cell by cell."""
        entries = [f for f in self.registry.functions.get(e.name, ()) if len(f.params) == len(e.arguments)]
        return [*e.arguments] if _is_cell_by_cell(e) or (entries and not any(p.rank for p in entries[0].params)) else []

    def rank(self, e: Expression) -> int | None:
        """As far as the text and the data show it."""
        if symbol := self._bare(e):
            return self._rank_of_name(symbol)
        if isinstance(e, Variable):
            return sum(s is None or isinstance(s, Range) for s in e.subscripts)
        if not isinstance(e, Call):
            return 0 if isinstance(e, Number) else 1
        if e.name == "%*%":
            first, second = map(self.rank, e.arguments)
            return first + second - 2 if first and second else None
        if own := next((f.definition for f in self.registry.functions.get(e.name, ()) if f.definition), None):
            return len(own.result.subscripts) or max(filter(None, map(self.rank, self._operands(e))), default=0)
        ranks = [self.rank(operand) for operand in self._operands(e)]
        return max(filter(None, ranks), default=None if None in ranks else _RESULT_RANKS.get(e.name, 0))

    def _rank_of_name(self, symbol: Symbol) -> int | None:
        if symbol.rank is not None or symbol.name in self._open:
            return symbol.rank
        if not symbol.definitions:
            return self.data_ranks.get(symbol.name)
        statement = symbol.definitions[0].statement
        if isinstance(statement, Stochastic):
            return max(
                (entry.rank for entry in self.registry.distributions.get(statement.distribution.name, ())), default=0
            )
        if not self._open:
            self._followed.clear()
        if symbol.name not in self._followed:
            self._open.add(symbol.name)
            self._followed[symbol.name] = 0 if symbol.definitions[0].within else self.rank(statement.value)
            self._open.remove(symbol.name)
        return self._followed[symbol.name]

    def ask(self, e: Expression | None, rank: int, need: _Need) -> None:
        if isinstance(e, Range):
            self.ask(e.low, 0, _Need.CERTAIN)
            self.ask(e.high, 0, _Need.CERTAIN)
        elif isinstance(e, Call):
            self._ask_call(e, rank, need)
        elif isinstance(e, Variable):
            for subscript in e.subscripts:
                self.ask(subscript, 0, _Need.DEFAULT)
            symbol = self._bare(e)
            if symbol and symbol.rank is None and (need, rank) not in self.requests[symbol.name]:
                self.requests[symbol.name].add((need, rank))
                for relation in symbol.definitions if need > _Need.DEFAULT else ():
                    if isinstance(relation.statement, Logical):
                        self.ask(relation.statement.value, rank, need)

    def _ask_call(self, e: Call, rank: int, need: _Need) -> None:
        if e.name == "%*%":
            self._ask_product(_factors(e), rank, need)
        elif e.name == "t":
            for argument in e.arguments:
                self.ask(argument, max(rank, 1) if need is _Need.CERTAIN else 2, _Need.CERTAIN)
        elif operands := self._operands(e):
            known = [self.rank(operand) for operand in operands]
            if shown := max(filter(None, known), default=0):
                rank, need = shown, _Need.BESIDE_ARRAY
            elif rank and known.count(None) > 1:
                need = min(need, _Need.ONE_OF_OPERANDS)
            has_product = rank > 0 and any(len(_factors(operand)) > 1 for operand in operands)
            for operand in operands:
                is_beside_product = has_product and len(_factors(operand)) == 1
                self.ask(operand, rank, _Need.BESIDE_ARRAY if is_beside_product else need)
        else:
            self.ask_arguments(e)

    def _ask_product(self, factors: list[Expression], rank: int, need: _Need) -> None:
        """The middle factors are matrices, and the ends give the product its rank."""
        is_open = need is _Need.DEFAULT or (need is _Need.BESIDE_ARRAY and not rank)
        first, last = (2, 1) if is_open or rank == 1 else (rank or 1,) * 2
        if rank == 1 and (self.rank(factors[0]) == 1 or self.rank(factors[-1]) == 2):
            first, last = 1, 2
        if len(factors) > 2 and factors[0] == factors[-1] and rank < 2:  # a quadratic form
            first, last = 1, 1
        for factor, wanted in zip(factors, [first, *[2] * (len(factors) - 2), last], strict=True):
            self.ask(factor, wanted, _Need.CERTAIN)

    def ask_arguments(self, e: Call) -> None:
        entries = self.registry.functions.get(e.name) or self.registry.distributions.get(e.name, ())
        fitting = [tuple(p.rank for p in entry.params) for entry in entries if len(entry.params) == len(e.arguments)]
        fitting = [_SOLVER_RANKS[e.name]] if e.name in _SOLVER_RANKS else fitting
        if not fitting and (found := split_prefix(e.name, self.registry)):
            fitting = [(entry.rank, *(p.rank for p in entry.params)) for entry in self.registry.distributions[found[1]]]
        if e.name in ARRAY_FUNCTIONS:
            fitting = [ARRAY_FUNCTIONS[e.name].ranks or (int(len(e.arguments) == 1 and e.name != "c"),)]
        ranks = fitting[0] if fitting and e.name != "dsum" else ()
        is_sure = len(ranks) == len(e.arguments) and e.name not in ("c", "rep", "diag")
        for k, argument in enumerate(e.arguments):
            self.ask(argument, ranks[k] if is_sure else 0, _Need.CERTAIN if is_sure else _Need.DEFAULT)

    def relation(self, relation: Relation) -> None:
        self.indices, statement = relation.indices, relation.statement
        for outer in relation.within:
            self.ask(*((outer.over, 1) if isinstance(outer, Loop) else (outer.condition, 0)), _Need.CERTAIN)
        if isinstance(statement, Stochastic):
            self.ask_arguments(statement.distribution)
            is_vector = self.rank(statement.target) == 1
            for end in (statement.bounds.low, statement.bounds.high) if statement.bounds else ():
                self.ask(end, int(is_vector), _Need.CERTAIN)
        elif statement.target.subscripts or self.symbols[statement.target.name].rank:
            self.ask(statement.value, self.rank(statement.target) or 0, _Need.CERTAIN)
        else:
            self.ask(statement.value, 0, _Need.DEFAULT)


def infer_ranks(
    relations: list[Relation], symbols: dict[str, Symbol], data_ranks: Mapping[str, int], registry: Registry
) -> None:
    """Give a rank to each name that has neither subscripts nor a definition."""
    inference = _Inference(symbols, data_ranks, registry)
    for relation in relations:
        inference.relation(relation)
    for name, symbol in symbols.items():
        if symbol.rank is not None or symbol.definitions:
            continue
        need, rank = max(inference.requests[name], default=(_Need.DEFAULT, 0))
        if name in data_ranks:  # one number may be an array of one cell, which other data can make longer
            symbol.rank = data_ranks[name] or (rank if need is _Need.CERTAIN else 0)
            symbol.may_be_one = symbol.rank > data_ranks[name]
        else:
            symbol.rank, symbol.is_guessed, symbol.may_be_one = rank, True, rank > 0 and need is not _Need.CERTAIN
        symbol.is_flat = symbol.rank == 1
