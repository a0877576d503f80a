"""How a kernel's C reaches the cells that its rows refer to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bugs2c.algebra.expr import Expr, is_dynamic
from bugs2c.codegen.names import Identifiers
from bugs2c.codegen.printer import Code
from bugs2c.codegen.tables import Table, entry_label


@dataclass
class Block:
    """One pair of braces, with the expressions that are named inside it."""

    axis: int | None = None
    counter: str = ""
    lines: list[str] = field(default_factory=list)
    known: dict[Expr, Code] = field(default_factory=dict)


Blocks = tuple[Block, ...]  # the function, the row, then each open reduction


def counter_of(axis: int, blocks: Blocks) -> str:
    return next(block.counter for block in reversed(blocks) if block.axis == axis)


def plane_of(read: Expr, plane: str = "value") -> str:
    """Variables that are never random lie apart, shared by all chains."""
    return plane if read.tag.is_random else "data"


@dataclass
class Cells:
    table: Table
    is_vector: bool
    names: Identifiers
    before_loop: list[str]
    number: Callable[[Expr, Blocks], str]  # spells a random index or a count
    buffers: int = 0
    _declared: dict[tuple[str, int], str] = field(default_factory=dict)

    def label(self, e: Expr) -> str:
        return "x" if e is self.table.statement.target and not self.table.statement.loops else entry_label(e)

    def is_declared(self, kind: str, e: Expr) -> bool:
        return (kind, self.table.columns[e]) in self._declared

    def declare(self, kind: str, e: Expr, wish: str, declaration: str) -> str:
        """Declare a variable for a column before the loop, unless that has been done, and return its name."""
        column = self.table.columns[e]
        if not self.is_declared(kind, e):
            self._declared[kind, column] = name = self.names.fresh(wish)
            self.before_loop.append(declaration.format(name=name, column=self.table.column(e), buffer=self.buffers))
            self.buffers += "{buffer}" in declaration
        return self._declared[kind, column]

    def _stride(self, read: Expr, d: int) -> str:
        if d == len(read.args) - 1:
            return "1"
        declaration = f"const int {{name}} = state->layout[{self.table.variable_names[read.tag.name]}].stride[{d}];"
        return self.declare(f"stride {d}", read, f"{self.label(read)}_stride", declaration)

    def steps(self, read: Expr) -> dict[int, str]:
        """For each axis that moves the read, the distance from one cell to the next."""
        return {at.args[2].tag: self._stride(read, d) for d, at in enumerate(read.args) if at.axes}

    def _first(self, read: Expr) -> str:
        wish = f"{self.label(read)}_at"
        if any(at.args[0].indices if at.op == "window" else at.indices for at in read.args):
            return self.declare("cells", read, wish, "const int *{name} = rows->column[{column}].cell;") + "[row]"
        if self.table.statement.loops and any(at.op == "window" for at in read.args):
            return self.declare("cell", read, wish, "const int {name} = b2c_cell(rows, {column});")
        return f"b2c_cell(rows, {self.table.column(read)})"

    def address(self, read: Expr, blocks: Blocks, with_axes: bool = True) -> str:
        terms = [self._first(read)]
        for d, at in enumerate(read.args):
            if is_dynamic(at) or (at.op == "window" and at.args[2].op != "axis"):
                offset = f"b2c_offset({self.number(at.args[2], blocks)}, {self.number(at.args[1], blocks)})"
            elif at.op == "window" and with_axes:
                offset = counter_of(at.args[2].tag, blocks)
            else:
                continue
            stride = self._stride(read, d)
            terms.append(offset if stride == "1" else f"{offset} * {stride}")
        return " + ".join(terms)

    def is_column(self, read: Expr) -> bool:
        """Whether it goes through a buffer, with a number for each row."""
        return self.is_vector and bool(read.indices) and all(at.op != "window" for at in read.args)

    def load(self, read: Expr, plane: str, blocks: Blocks) -> str:
        if self.is_column(read):
            source = "b2c_load(state" if plane in ("value", "data") else f"b2c_gather(state->{plane}"
            wish = self.label(read) + ("" if plane in ("value", "data") else f"_{plane}")
            declaration = f"const double *{{name}} = {source}, rows, {{column}}, b2c_buffer(state, {{buffer}}));"
            return self.declare(plane, read, wish, declaration) + "[row]"
        return self.if_within(f"state->{plane}[{self.address(read, blocks)}]", read, blocks)

    def if_within(self, text: str, read: Expr, blocks: Blocks) -> str:
        """NaN where one of the read's random indices is out of range."""
        for at in filter(is_dynamic, read.args):
            text = f"b2c_if_within({text}, {self.number(at.args[2], blocks)}, {self.number(at.args[1], blocks)})"
        return text

    def slice(self, read: Expr, blocks: Blocks) -> str:
        """Its first cell, and the step to the next."""
        [step] = self.steps(read).values()
        return f"&state->{plane_of(read)}[{self.address(read, blocks, with_axes=False)}], {step}"

    def slices(self, read: Expr, plane: str) -> str:
        """A `b2c_slices`, for all the rows at once."""
        [step] = self.steps(read).values()
        cells = f"rows->column[{self.table.column(read)}].cell"
        return f"(b2c_slices){{state->{plane_of(read, plane)}, {cells}, {int(not read.indices)}, {step}}}"

    def buffer(self, e: Expr, wish: str, kind: str) -> str:
        return self.declare(kind, e, wish, "double *{name} = b2c_buffer(state, {buffer});")

    def view(self, read: Expr, counts: list[Expr], axes: list[int], blocks: Blocks) -> str:
        """The initialiser of a `b2c_view`."""
        steps = self.steps(read)
        sizes = [f"(int)({self.number(count, blocks)})" for count in counts] + ["1"] * (2 - len(counts))
        strides = [steps.get(axis, "0") for axis in axes] + ["0"] * (2 - len(axes))
        start = [f"state->{plane_of(read)}", self.address(read, blocks, with_axes=False)]
        return "{" + ", ".join(start + sizes + strides) + "}"
