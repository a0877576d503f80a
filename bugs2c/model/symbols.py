"""What the text alone says of each name: its rank, whether it can be random, and whether it can be inlined."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bugs2c.errors import mistake
from bugs2c.model.lookup import counted
from bugs2c.model.relations import Relation
from bugs2c.syntax.tree import Call, Conditional, Expression, Logical, Loop, Number, Range, Stochastic, Variable

LARGEST_INLINED = 400  # syntax nodes, counting those of the definitions that it inlines in turn
LARGEST_INLINED_SCALAR = 40
MAX_RANK = 8
_CHEAP = ("+", "-", "*", "/", "neg")


@dataclass(eq=False)
class Symbol:
    name: str
    first_use: Variable
    rank: int | None = None
    definitions: list[Relation] = field(default_factory=list)
    parents: set[str] = field(default_factory=set)  # the names in its logical definitions
    is_random: bool = False
    inline: Relation | None = None  # the definition that may stand in for a cell
    pieces: list[Relation] = field(default_factory=list)  # those that may, but only within their own loops
    is_cheap: bool = False  # so cheap that it may stand in wherever the cell is read
    link: str | None = None  # the link that all of its definitions share
    is_bound: bool = False  # it is the variable of an equation or an integrand, or depends on one
    is_flat: bool = False  # a vector that is only read whole, so data of any shape will do
    is_guessed: bool = False  # its rank comes from its uses alone
    may_be_one: bool = False  # and those would allow one number as well

    @property
    def is_logical(self) -> bool:
        return bool(self.definitions) and all(isinstance(d.statement, Logical) for d in self.definitions)


def is_never_defined(symbol: Symbol, use: Variable) -> bool:
    """Whether a constant subscript keeps this cell apart from all that the model defines, as in a table's column."""

    def differs(relation: Relation) -> bool:
        pairs = zip(relation.target.subscripts, use.subscripts, strict=False)
        return any(isinstance(own, Number) and isinstance(read, Number) and own != read for own, read in pairs)

    return all(map(differs, symbol.definitions))


def parts(root: Expression, through_sizes: bool = True) -> Iterator[Expression]:
    pending = [root]
    while pending:
        yield (e := pending.pop())
        if isinstance(e, Variable):
            pending += [subscript for subscript in reversed(e.subscripts) if subscript]
        elif isinstance(e, Range):
            pending += [e.high, e.low]
        elif isinstance(e, Call) and (through_sizes or e.name not in ("length", "dim")):
            pending += reversed(e.arguments)


def _mentions(relation: Relation) -> Iterator[Variable]:
    statement, indices = relation.statement, set[str]()

    def variables(*roots: Expression | None) -> list[Variable]:
        found = [e for root in roots if root for e in parts(root) if isinstance(e, Variable)]
        for e in found:
            if e.name in indices and e.subscripts:
                raise mistake(f"{e.name} is the index of a loop here, so it cannot have subscripts", e.span)
        return [e for e in found if e.name not in indices]

    for outer in relation.within:
        yield from variables(outer.condition if isinstance(outer, Conditional) else outer.over)
        if isinstance(outer, Loop):
            if outer.index in indices:
                raise mistake(f"{outer.index} is already the index of an outer loop", outer.span)
            indices.add(outer.index)
    if statement.target.name in indices:
        raise mistake(f"{statement.target.name} is the index of a loop, so it cannot be defined", statement.target.span)
    if isinstance(statement, Logical):
        yield from variables(statement.target, statement.value, statement.time)
    else:
        bounds = (statement.bounds.low, statement.bounds.high) if statement.bounds else ()
        yield from variables(statement.target, statement.distribution, *bounds)


def _note_rank(symbol: Symbol, use: Variable) -> None:
    if not use.subscripts:
        return
    if len(use.subscripts) > MAX_RANK:
        raise mistake(f"{use.name} has more than {MAX_RANK} subscripts", use.span)
    if symbol.rank is None:
        symbol.rank, symbol.first_use = len(use.subscripts), use
    elif symbol.rank != len(use.subscripts):
        other = symbol.first_use.span
        raise mistake(
            f"{use.name} has {counted(len(use.subscripts), 'subscript')} here, but {symbol.rank} elsewhere",
            use.span,
            note=f"line {other.line} has {other.text}",
        )


def _spread_randomness(symbols: dict[str, Symbol]) -> None:
    children: dict[str, list[Symbol]] = {name: [] for name in symbols}
    for symbol in symbols.values():
        for parent in symbol.parents:
            children[parent].append(symbol)
    pending = [symbol for symbol in symbols.values() if symbol.is_random]
    while pending:
        for child in children[pending.pop().name]:
            if not child.is_random:
                child.is_random = True
                pending.append(child)


def _has_plain_subscripts(relation: Relation) -> bool:
    """Whether the subscripts are the loops' indices, so that a cell's position says which row defines it."""
    subscripts = [s.name for s in relation.target.subscripts if isinstance(s, Variable) and not s.subscripts]
    return len(subscripts) == len(relation.target.subscripts) and sorted(subscripts) == sorted(relation.indices)


def _may_stand_in(symbol: Symbol, relation: Relation, size: int, calls: set[str]) -> bool:
    """Whether a definition may be inlined, given its count of syntax nodes and the functions that it calls."""
    subscripts = relation.target.subscripts
    if len(subscripts) != (symbol.rank or 0) or not all(map(_is_simple_position, subscripts)):
        return False
    if not all(isinstance(loop, Loop) and isinstance(loop.over, Range) for loop in relation.within):
        return False
    if any(name.startswith(("replicate.", "post.", "prior.", "p.value")) for name in calls):
        return False  # each reader must see the same draw
    if calls & {"D", "F"}:
        return False  # a system is solved once
    if relation.within:
        return symbol.is_random and size <= LARGEST_INLINED
    return size <= LARGEST_INLINED_SCALAR and not calls & {"length", "dim"}  # its reader's size may be unknown


def _is_simple_position(subscript: Expression | None) -> bool:
    if isinstance(subscript, Call):
        return subscript.name in ("+", "-") and all(map(_is_simple_position, subscript.arguments))
    return isinstance(subscript, Number) or (isinstance(subscript, Variable) and not subscript.subscripts)


def _choose_inlining(symbols: dict[str, Symbol]) -> None:
    sizes: dict[str, int] = {}
    open_names: set[str] = set()
    recursive: set[str] = set()

    def visit(symbol: Symbol) -> None:
        if symbol.name in open_names:
            recursive.add(symbol.name)
        if symbol.name in open_names or symbol.name in sizes or not symbol.is_logical:
            return
        open_names.add(symbol.name)
        for parent in sorted(symbol.parents):
            visit(symbols[parent])
        open_names.remove(symbol.name)
        sizes[symbol.name] = 0
        if symbol.name in recursive:
            return
        for relation in symbol.definitions:
            assert isinstance(relation.statement, Logical)
            nodes = list(parts(relation.statement.value))
            inner = [symbols[e.name] for e in nodes if isinstance(e, Variable) and e.name in symbol.parents]
            size = len(nodes) + sum(sizes.get(parent.name, 0) for parent in inner)
            calls = {e.name for e in nodes if isinstance(e, Call)}
            if not _may_stand_in(symbol, relation, size, calls):
                continue
            sizes[symbol.name] = max(sizes[symbol.name], size)
            if len(symbol.definitions) == 1 and _has_plain_subscripts(relation):
                is_simple = calls <= set(_CHEAP) and all(parent.is_cheap or not parent.inline for parent in inner)
                symbol.inline, symbol.is_cheap = relation, not relation.within or (is_simple and size <= 12)
            elif relation.within:
                symbol.pieces.append(relation)

    for symbol in symbols.values():
        visit(symbol)
        links = {d.statement.link if isinstance(d.statement, Logical) else None for d in symbol.definitions}
        symbol.link = links.pop() if len(links) == 1 and symbol.is_random else None


def resolve(relations: list[Relation], declarations: tuple[Variable, ...]) -> dict[str, Symbol]:
    symbols: dict[str, Symbol] = {}

    def mention(use: Variable) -> None:
        _note_rank(symbols.setdefault(use.name, Symbol(use.name, use)), use)

    for relation in relations:
        for use in _mentions(relation):
            mention(use)
        symbol, statement = symbols[relation.target.name], relation.statement
        symbol.definitions.append(relation)
        if isinstance(statement, Stochastic):
            symbol.is_random |= not relation.is_data
        elif not relation.is_data or not relation.within:
            uses = [*parts(statement.value, through_sizes=False)]
            symbol.parents |= {e.name for e in uses if isinstance(e, Variable)} - set(relation.indices)
    for declaration in [declaration for declaration in declarations if declaration.name in symbols]:
        for part in parts(declaration):
            if isinstance(part, Variable):
                mention(part)
    _spread_randomness(symbols)
    _choose_inlining(symbols)
    return symbols
