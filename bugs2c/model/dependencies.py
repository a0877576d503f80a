"""Which statements can depend on which, for some data. Sets of statements are the bits of an integer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from bugs2c.algebra.expr import Expr, reads
from bugs2c.model.statements import Assignment, Factor, Statement, all_parts, live_parts


def members(statements: int) -> Iterator[int]:
    while statements:
        lowest = statements & -statements
        yield lowest.bit_length() - 1
        statements ^= lowest


def _union(sets: Iterable[int]) -> int:
    result = 0
    for statements in sets:
        result |= statements
    return result


def _closure(start: int, step: list[int], through: int = -1) -> int:
    """All that is reached from start, going on only from the statements in `through`."""
    reached, fresh = start, start
    while fresh:
        found = _union(step[k] for k in members(fresh)) & ~reached
        reached |= found
        fresh = found & through
    return reached


def _constant(position: Expr) -> Expr | None:
    return position if position.op == "num" else None


class Dependencies:
    def __init__(self, statements: tuple[Statement, ...]) -> None:
        self.statements = statements
        # By name, and by name with a dimension and the constant subscript there, or None for any other.
        self._definers: dict[str | tuple[str, int, Expr | None], int] = defaultdict(int)
        for k, statement in enumerate(statements):
            if isinstance(statement, Assignment | Factor):
                self._definers[statement.name] |= 1 << k
                for d, at in enumerate(statement.target.args):
                    self._definers[statement.name, d, _constant(at)] |= 1 << k
        self.sources: Callable[[Expr], int] = cache(self._sources)
        self.factors = self._those(lambda s: isinstance(s, Factor))
        self._parents = [self._parents_through(live_parts(s), s) for s in statements]
        self._children = self._reversed(self._parents)
        censors = _union(self._parents_through(s.censoring or (), s) for s in statements if isinstance(s, Factor))
        # The logical statements that the sampler needs; the others are computed only for output.
        self.needed = _closure(self.factors | censors, self._parents)
        has_children = _union(self._parents[k] for k in members(self.needed)) | censors
        must_move = self._those(lambda s: isinstance(s, Factor) and s.needs_sampling)
        is_fixed = self._those(lambda s: isinstance(s, Factor) and (s.distribution.is_evidence or s.is_trick))
        self.unknowns = self.factors & (has_children | must_move) & ~is_fixed
        self.discrete = self._those(lambda s: isinstance(s, Factor) and s.distribution.is_discrete)
        self.functions = self._those(lambda s: isinstance(s, Factor) and s.distribution.is_function)
        self._stages()

    def _those(self, test: Callable[[Statement], bool]) -> int:
        return _union(1 << k for k, statement in enumerate(self.statements) if test(statement))

    def _sources(self, read: Expr) -> int:
        read = read.args[0] if read.op == "plane" else read
        name, found = read.tag.name, self._definers[read.tag.name]
        for d, at in enumerate(read.args):
            if _constant(at):
                found &= self._definers[name, d, at] | self._definers[name, d, None]
        return found

    def _parents_through(self, parts: Iterable[Expr], statement: Statement) -> int:
        return _union(self.sources(read) for read in reads(*parts) if read is not statement.target)

    def _reversed(self, edges: list[int]) -> list[int]:
        result = [0] * len(edges)
        for k, ends in enumerate(edges):
            for end in members(ends):
                result[end] |= 1 << k
        return result

    def _stages(self) -> None:
        """Number the statements so that parents come first. Those on one cycle share a stage."""
        parents = [self._parents_through(all_parts(s), s) for s in self.statements]
        ancestors = [_closure(parents[k], parents) for k in range(len(parents))]
        keys = [((above | 1 << k).bit_count(), above | 1 << k) for k, above in enumerate(ancestors)]
        order = {key: stage for stage, key in enumerate(sorted(set(keys)))}
        self.stage = [order[key] for key in keys]
        self.is_cyclic = [bool(above >> k & 1) for k, above in enumerate(ancestors)]

    def moved_by(self, unknowns: int) -> int:
        """These unknowns, and the logical statements that change with them."""
        logical = ~self.factors | self.functions
        return unknowns | (_closure(unknowns, self._children, logical) & logical & self.needed)

    def reached_by(self, unknown: int) -> int:
        """The statements in the full conditional of one unknown, itself included."""
        moved = self.moved_by(1 << unknown)
        return (moved | _union(self._children[k] for k in members(moved))) & self.needed

    def mover(self, statements: int) -> Callable[[Expr], bool]:
        """A test of whether a read can change with these statements."""
        return lambda read: bool(self.sources(read) & statements)
