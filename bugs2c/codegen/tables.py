"""The columns of a statement's table, and the function that fills them at bind."""

import re
from dataclasses import dataclass

from bugs2c.algebra.expr import Expr, label_of, walk
from bugs2c.algebra.simplify import expand
from bugs2c.codegen.names import Identifiers
from bugs2c.codegen.printer import Code, spell
from bugs2c.codegen.rendering import c_string
from bugs2c.errors import Span
from bugs2c.model.statements import Statement, all_parts
from bugs2c.model.values import index_of


@dataclass(frozen=True)
class Enumeration:
    """A statement's loops, as bind runs them."""

    loops: list[tuple[str, str, str]]  # each index with its limits
    definition: str
    lines: list[str]


def _mark(entry: int) -> str:
    """Stands for an entry's name until functions have been compared, so that statements can still share them."""
    return f"\f{entry}\f"


def with_names(line: str, entry_names: list[str]) -> str:
    return re.sub(r"\f(\d+)\f", lambda mark: entry_names[int(mark[1])], line)


def entry_label(entry: Expr | Span) -> str:
    if isinstance(entry, Span):
        return "size_check"
    if entry.op == "read":
        return "_".join([entry.tag.label, *(f"{at.tag:.0f}" for at in entry.args if at.op == "num")])
    return (label_of(entry.tag) or "k") if entry.op == "index" else str(entry.tag[0].removeprefix("b2c_"))


class Table:
    """Column 0 holds the cells that a row defines, and the others the cells it reads and the loop indices it uses.

    After the columns come the entries that only bind looks at: values that it needs, and sizes that it compares.
    """

    def __init__(self, statement: Statement, variable_names: dict[str, str], system_names: dict[object, str]) -> None:
        self.statement, self.variable_names, self.system_names = statement, variable_names, system_names
        used = [e for e in walk(all_parts(statement)) if e.op in ("read", "index", "fact")]
        self.entries: list[Expr | Span] = list(dict.fromkeys([statement.target, *statement.inlined, *used]))
        self.columns = {e: k for k, e in enumerate(self.entries) if isinstance(e, Expr)}
        self._lookups: dict[Expr | Span, int] = {}
        names = Identifiers()
        self._indices = {loop.name: names.fresh(label_of(loop.name) or "k") for loop in statement.loops}

    def column(self, e: Expr) -> str:
        return _mark(self.columns[e])

    def entry_names(self, stem: str, names: Identifiers) -> list[str]:
        """The constants of the statement's enum."""
        wishes = [stem, *(f"{stem}_{entry_label(entry)}" for entry in self.entries[1:])]
        return [names.fresh(wish, "COL_") for wish in wishes]

    def _lookup(self, entry: Expr | Span) -> str:
        if entry not in self._lookups:
            self._lookups[entry] = len(self.entries)
            self.entries.append(entry)
        return _mark(self._lookups[entry])

    def _spell(self, e: Expr) -> Code:
        if e.op == "index":
            return Code(self._indices[e.tag])
        if e.op == "extent":
            return Code(f"b2c_extent(bind, {self.variable_names[e.tag[0]]}, {e.tag[1]})")
        if e.op == "fact":
            return Code(f"{e.tag[0]}(bind, {self.variable_names.get(e.tag[1], e.tag[1])})")
        if e.op == "read":
            return Code(f"b2c_known(bind, {self._lookup(e)}, {self._list([index_of(where) for where in e.args])})")
        return spell(e, self._spell)

    def _number(self, e: Expr) -> str:
        return self._spell(expand(e, {}, for_vector=False)).as_number().text

    def _list(self, numbers: list[Expr]) -> str:
        texts = [self._number(e).removesuffix(".0") if e.op == "num" else self._number(e) for e in numbers]
        return f"B2C_AT({', '.join(texts)})" if numbers else "NULL"

    def _cells(self, read: Expr) -> str:
        """The first position in each dimension, then the count in each that moves."""
        starts = [where.args[0] if where.op == "window" else where for where in read.args]
        return self._list(starts + [where.args[1] for where in read.args if where.op == "window"])

    def enumeration(self) -> Enumeration:
        statement = self.statement
        loops = [
            (self._indices[loop.name], self._number(loop.low), self._number(loop.high)) for loop in statement.loops
        ]
        lines = [
            f"b2c_same_size(bind, {self._lookup(check.span)}, {', '.join(map(self._number, check[:2]))}, "
            f"{c_string(check.cause) if check.cause else 'NULL'});"
            for check in statement.sizes
        ]
        read = {e.tag.name for e in self.columns if e.op == "read"}
        sizes = [e for e in walk(all_parts(statement)) if e.op == "extent" and e.tag[0] not in read]
        lines += [f"{self._number(size)}; /* waits until that size is known */" for size in sizes]
        for e, k in list(self.columns.items())[1:]:
            if e.op != "read":
                lines.append(f"b2c_number(bind, {_mark(k)}, {self._number(e)});")
            else:
                lines.append(f"b2c_refer(bind, {_mark(k)}, {self._cells(e)});")
        return Enumeration(loops, f"b2c_define(bind, {self._cells(statement.target)})", lines)
