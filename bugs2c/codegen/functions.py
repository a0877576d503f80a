"""One kernel as the body of a C function.

A vector kernel loads each column into a contiguous buffer and runs one flat loop over whole vectors. A scalar kernel
reads cells in place, row by row. In both, what no row changes is computed before the loop.
"""

from collections import Counter
from dataclasses import dataclass, field

from bugs2c.algebra.expr import INFINITY, ONE, REDUCTIONS, WEIGHT, ZERO, Expr, is_dynamic, operands, walk
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.algebra.simplify import cost, expand, substitute
from bugs2c.codegen.names import Identifiers
from bugs2c.codegen.printer import UNARY, Code, spell
from bugs2c.codegen.tables import Table
from bugs2c.samplers.kernels import Kernel, Output

_STEPS = {
    "sum": (ZERO, "{0} += {1};"),
    "prod": (ONE, "{0} *= {1};"),
    "largest": (-INFINITY, "{0} = b2c_larger({0}, {1});"),
    "smallest": (INFINITY, "{0} = b2c_smaller({0}, {1});"),
}


@dataclass(frozen=True)
class Body:
    """What the template lays out."""

    before: tuple[str, ...]
    loop: str  # "vector", "forward", "backward", or "" for a statement of one row
    sums: tuple[str, ...]
    each_row: tuple[str, ...]
    after: tuple[str, ...]

    @property
    def is_too_long_to_optimise(self) -> bool:
        """The C compiler's time grows much faster than a function's length."""
        return not self.loop and len(self.each_row) > 200


@dataclass(frozen=True)
class Effort:
    """In additions, for the runtime's choice between updates."""

    once: float
    each_row: float
    buffers: int


@dataclass
class _Block:
    lane: int | None = None
    counter: str = ""
    lines: list[str] = field(default_factory=list)
    known: dict[Expr, Code] = field(default_factory=dict)


_Blocks = tuple[_Block, ...]  # the function, the row, then each open reduction


def _plane(read: Expr, plane: str = "value") -> str:
    """Variables that are never random lie apart, shared by all chains."""
    return plane if read.tag.is_random else "data"


def _is_slice_along(e: Expr, lane: int) -> bool:
    offsets = [at.args[2] for at in e.args if at.op == "window"] if e.op == "read" else []
    return len(offsets) == 1 and offsets[0].op == "lane" and offsets[0].tag == lane


def can_vectorise(roots: list[Expr]) -> bool:
    for e in walk(roots):
        primitive = PRIMITIVES.get(e.op)
        if e.lanes or e.op in (*REDUCTIONS, "routine"):
            return False
        if primitive and e.indices and not (primitive.vector or primitive.expansion or e.op == "pow"):
            return False
    return True


class Writer:
    def __init__(self, kernel: Kernel, table: Table, hints: dict[Expr, str]) -> None:
        self.kernel, self.table, self.has_rows = kernel, table, bool(table.statement.loops)
        values = [output.value for output in kernel.outputs]
        self.is_vector = self.has_rows and kernel.is_hot and not kernel.is_ordered
        self.is_vector &= can_vectorise(values + [output.target for output in kernel.outputs if output.target])
        self._expanded: dict[Expr, Expr] = {}
        self.outputs = [output._replace(value=self._prepared(output.value)) for output in kernel.outputs]
        self.hints = {self._expanded[e]: name for e, name in hints.items() if e in self._expanded}
        roots = [output.value for output in self.outputs]
        roots += [part for output in self.outputs if output.target for part in operands(output.target)]
        self.nodes = list(walk(roots))
        self.uses = Counter([*roots, *(part for e in self.nodes for part in operands(e))])
        # A load in a branch would have to be masked, which not every processor can do.
        self.in_branches = set(walk(arm for e in self.nodes if e.op == "select" for arm in e.args[1:]))
        self.names = Identifiers()
        self.blocks = (_Block(), _Block())
        self.pointers: dict[tuple[str, int], str] = {}
        self.sums: dict[str, str] = {}
        self.after: list[str] = []
        self.buffers = self.temporaries = self.parameters = 0

    def _prepared(self, e: Expr) -> Expr:
        return expand(e if self.has_rows else substitute(e, {WEIGHT: ONE}), self._expanded, self.is_vector)

    def _label(self, e: Expr) -> str:
        if e.op == "index":
            return str(e.tag).partition("#")[0] or "k"
        if e is self.table.statement.target and not self.has_rows:
            return "x"
        return "_".join([e.tag.name.partition("#")[0], *(f"{at.tag:.0f}" for at in e.args if at.op == "num")])

    def _pointer(self, kind: str, e: Expr, wish: str, declaration: str) -> str:
        """Declare something of a column, once, before the loop."""
        key = (kind, self.table.columns[e])
        if key not in self.pointers:
            self.pointers[key] = name = self.names.fresh(wish)
            self.blocks[0].lines.append(declaration.format(name=name, column=key[1], buffer=self.buffers))
            self.buffers += "{buffer}" in declaration
        return self.pointers[key]

    def _stride(self, read: Expr, d: int) -> str:
        if d == len(read.args) - 1:
            return ""
        declaration = f"const int {{name}} = state->layout[{self.table.variable_names[read.tag.name]}].stride[{d}];"
        return " * " + self._pointer(f"stride {d}", read, f"{self._label(read)}_stride", declaration)

    def _address(self, read: Expr, blocks: _Blocks, with_lanes: bool = True) -> str:
        if any(at.args[0].indices if at.op == "window" else at.indices for at in read.args):
            declaration = "const int *{name} = rows->column[{column}].cell;"
            text = self._pointer("cells", read, f"{self._label(read)}_at", declaration) + "[row]"
        elif self.has_rows and any(at.op == "window" for at in read.args):
            text = self._pointer(
                "cell", read, f"{self._label(read)}_at", "const int {name} = b2c_cell(rows, {column});"
            )
        else:
            text = f"b2c_cell(rows, {self.table.columns[read]})"
        for d, at in enumerate(read.args):
            if is_dynamic(at) or (at.op == "window" and at.args[2].op != "lane"):
                offset, count = (self._number(part, blocks) for part in (at.args[2], at.args[1]))
                text += f" + b2c_offset({offset}, {count}){self._stride(read, d)}"
            elif at.op == "window" and with_lanes:
                text += f" + {self._counter(at.args[2].tag, blocks)}{self._stride(read, d)}"
        return text

    def _counter(self, lane: int, blocks: _Blocks) -> str:
        return next(block.counter for block in reversed(blocks) if block.lane == lane)

    def _is_column(self, read: Expr) -> bool:
        return self.is_vector and bool(read.indices) and all(at.op != "window" for at in read.args)

    def _load(self, read: Expr, plane: str, blocks: _Blocks) -> str:
        if self._is_column(read):
            source = "b2c_load(state" if plane in ("value", "data") else f"b2c_gather(state->{plane}"
            wish = self._label(read) + ("" if plane in ("value", "data") else f"_{plane}")
            declaration = f"const double *{{name}} = {source}, rows, {{column}}, b2c_buffer(state, {{buffer}}));"
            return self._pointer(plane, read, wish, declaration) + "[row]"
        text = f"state->{plane}[{self._address(read, blocks)}]"
        for at in filter(is_dynamic, read.args):
            text = f"b2c_if_within({text}, {self._number(at.args[2], blocks)}, {self._number(at.args[1], blocks)})"
        return text

    def _open(self, reduction: Expr, blocks: _Blocks) -> tuple[str, _Block]:
        counter = self.names.fresh("k")
        header = (
            f"for (int {counter} = 0; {counter} < (int)({self._number(reduction.args[0], blocks)}); {counter}++) {{"
        )
        return header, _Block(reduction.tag, counter)

    @staticmethod
    def _close(header: str, inner: _Block, blocks: _Blocks) -> None:
        blocks[-1].lines += [header, *(f"    {line}" for line in inner.lines), "}"]

    def _slice(self, read: Expr, blocks: _Blocks) -> str:
        """Its first cell, and the step to the next."""
        step = next(self._stride(read, d)[3:] or "1" for d, at in enumerate(read.args) if at.lanes)
        return f"&state->{_plane(read)}[{self._address(read, blocks, with_lanes=False)}], {step}"

    def _reduce(self, e: Expr, blocks: _Blocks) -> str:
        start, step = _STEPS[e.op]
        name = self.names.fresh(self.hints.get(e, e.op))
        factors = e.args[1].args if e.args[1].op == "mul" else e.args[1:]
        if e.op == "sum" and all(_is_slice_along(factor, e.tag) for factor in factors):
            slices = ", ".join(self._slice(read, blocks) for read in factors)
            function, count = ("b2c_sum", "b2c_dot")[len(factors) - 1], self._number(e.args[0], blocks)
            blocks[-1].lines.append(f"const double {name} = {function}((int)({count}), {slices});")
            return name
        header, inner = self._open(e, blocks)
        inner.lines.append(step.format(name, self._number(e.args[1], (*blocks, inner))))
        blocks[-1].lines.append(f"double {name} = {self._number(start, blocks)};")
        self._close(header, inner, blocks)
        return name

    def _spell(self, e: Expr, blocks: _Blocks) -> Code:
        match e.op:
            case "read":
                return Code(self._load(e, _plane(e), blocks))
            case "plane":
                return Code(self._load(e.args[0], e.tag, blocks))
            case "index":
                declaration = "const double *{name} = rows->column[{column}].fixed;"
                return Code(self._pointer("index", e, self._label(e), declaration) + "[row]")
            case "weight":
                if "const double *weight = rows->weight;" not in self.blocks[0].lines:
                    self.blocks[0].lines.append("const double *weight = rows->weight;")
                return Code("weight[row]")
            case "extent":
                return Code(f"(double)state->layout[{self.table.variable_names[e.tag[0]]}].extent[{e.tag[1]}]", UNARY)
            case "lane":
                return Code(f"(double){self._counter(e.tag, blocks)}", UNARY)
        return spell(e, lambda part: self._code(part, blocks), self.is_vector and bool(e.indices))

    def _code(self, e: Expr, blocks: _Blocks) -> Code:
        """Spell e where its inputs are first all known, and name it there if it is used again or further in."""
        depth = 1 + (bool(e.indices) or not self.has_rows)
        depth = max([depth, *(d + 1 for d, block in enumerate(blocks) if block.lane in e.lanes)])
        home, is_outer = blocks[:depth], depth < len(blocks)
        if e in home[-1].known:
            return home[-1].known[e]
        if e.op in REDUCTIONS:
            return home[-1].known.setdefault(e, Code(self._reduce(e, home)))
        code = self._spell(e, home)
        is_simple = e.op in ("num", "lane", "weight", "index") or (
            e.op in ("read", "plane") and code.text.endswith("[row]")
        )
        must_load = self.is_vector and e.op != "num" and e in self.in_branches and (is_simple or e.op == "read")
        is_named = e.op == "read" or e.op.startswith("draw_")  # a test's text may be repeated, and must not draw again
        if not must_load and (is_simple or not (self.uses[e] > 1 or is_outer or e in self.hints or is_named)):
            return code
        if e.op == "read" and not is_simple:
            name = self.names.fresh(self._label(e))
        else:
            self.temporaries += e not in self.hints
            name = self.names.fresh(self.hints.get(e) or f"t{self.temporaries}")
        # A test is kept as text: the compiler shares it, and an int among doubles would narrow the vectors.
        if code.is_test:
            return code
        home[-1].lines.append(f"const double {name} = {code.text};")
        return home[-1].known.setdefault(e, Code(name))

    def _number(self, e: Expr, blocks: _Blocks) -> str:
        return self._code(expand(e, self._expanded, self.is_vector), blocks).as_number().text

    def _view(self, read: Expr, counts: list[Expr], lanes: list[int]) -> str:
        steps = {at.args[2].tag: self._stride(read, d)[3:] or "1" for d, at in enumerate(read.args) if at.lanes}
        sizes = [f"(int)({self._number(count, self.blocks)})" for count in counts] + ["1"] * (2 - len(counts))
        strides = [steps.get(lane, "0") for lane in lanes] + ["0"] * (2 - len(lanes))
        start = [f"state->{_plane(read)}", self._address(read, self.blocks, with_lanes=False)]
        return "    {" + ", ".join(start + sizes + strides) + "},"

    def _routine(self, output: Output) -> None:
        assert output.target
        windows = [at for at in output.target.args if at.op == "window"]
        counts = [output.value.args[output.value.tag.sized_by].args[1]] * len(windows) if windows else []
        views = [self._view(output.target, counts, [at.args[2].tag for at in windows])]
        views += [self._view(view.args[0], list(view.args[1:]), list(view.tag)) for view in output.value.args]
        name = output.value.tag.name + "_adjoint" * (output.plane == "adjoint")
        self.blocks[1].lines += [f"b2c_{name}(state, (const b2c_view[]){{", *views, "});"]

    def _running_sum(self, wish: str, destination: str) -> str:
        if destination not in self.sums:
            self.sums[destination] = name = "total" if wish == "total" else self.names.fresh(wish)
            self.blocks[0].lines.append(f"double {name} = 0;")
            self.after.append(f"{destination} += {name};")
        return self.sums[destination]

    def _destination(self, output: Output, blocks: _Blocks) -> tuple[str, str]:
        """The C that receives an output, and the operator that puts it there."""
        if output.action == "term":
            return "state->term[row]" if self.has_rows else "state->term[0]", "="
        if output.action == "total":
            return self._running_sum("total", "state->log_density") if self.has_rows else "state->log_density", "+="
        if output.action == "parameter":
            self.parameters += 1
            return f"state->parameter[{self.parameters - 1}]", "="
        assert output.target
        target, plane, adds = output.target, f"state->{_plane(output.target, output.plane)}", output.action == "add"
        wish = f"d_{self._label(target)}" if output.plane == "adjoint" else f"{self._label(target)}_{output.plane}"
        if self.has_rows and adds and not target.indices and not target.lanes:
            return self._running_sum(wish, f"{plane}[{self._address(target, blocks[:1])}]"), "+="
        if not self.is_vector:
            return f"{plane}[{self._address(target, blocks)}]", "+=" if adds else "="
        buffer = self._pointer(f"to {plane}", target, wish, "double *{name} = b2c_buffer(state, {buffer});")
        if self._is_column(target) or not adds:
            self.after.append(
                f"b2c_{'add' if adds else 'scatter'}({plane}, rows, {self.table.columns[target]}, {buffer});"
            )
        else:
            is_new = ("picked", self.table.columns[target]) not in self.pointers
            picked = self._pointer("picked", target, "picked", "int *{name} = b2c_cell_buffer(state, {buffer});")
            self.blocks[1].lines += [f"{picked}[row] = {self._address(target, blocks)};"] * is_new
            self.after.append(f"b2c_add_picked({plane}, rows, {picked}, {buffer});")
        return f"{buffer}[row]", "="

    def _emit(self, outputs: list[Output], blocks: _Blocks) -> None:
        depth = len(blocks) - 2
        stores = []
        for output in outputs:
            if output.action == "routine":
                self._routine(output)
            elif len(output.within) == depth:
                value = self._number(output.value, blocks)
                stores.append("{} {} {value};".format(*self._destination(output, blocks), value=value))
        blocks[-1].lines += stores
        for reduction in dict.fromkeys(output.within[depth] for output in outputs if len(output.within) > depth):
            header, inner = self._open(self._prepared(reduction), blocks)
            self._emit(
                [output for output in outputs if output.within[depth : depth + 1] == (reduction,)], (*blocks, inner)
            )
            self._close(header, inner, blocks)

    def write(self) -> tuple[Body, Effort]:
        self._emit(self.outputs, self.blocks)
        order = "backward" if self.kernel.is_backward and self.kernel.is_ordered else "forward"
        loop = "vector" if self.is_vector else order if self.has_rows else ""
        before, each_row = (tuple(block.lines) for block in self.blocks)
        work = {e: cost(e) + (e.op in ("read", "plane")) for e in self.nodes}
        per_row = sum(c for e, c in work.items() if e.indices or e.lanes) + 2 * len(self.outputs)
        once = sum(c for e, c in work.items() if not (e.indices or e.lanes)) + 8 * self.buffers
        effort = Effort(once, per_row / 7 + self.buffers / 2 if self.is_vector else per_row, self.buffers)
        return Body(before, loop, tuple(self.sums.values()), each_row, tuple(self.after)), effort
