"""One kernel as the body of a C function.

A vector kernel loads each column into a contiguous buffer and runs one flat loop over whole vectors. A scalar kernel
reads cells in place, row by row. In both, what no row changes is computed before the loop.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from bugs2c.algebra.expr import INFINITY, ONE, REDUCTIONS, WEIGHT, ZERO, Expr, num, operands, walk
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.algebra.simplify import expand, substitute
from bugs2c.codegen.cells import Block, Blocks, Cells, counter_of, plane_of
from bugs2c.codegen.effort import Effort, estimate
from bugs2c.codegen.names import Identifiers
from bugs2c.codegen.printer import UNARY, Code, spell
from bugs2c.codegen.tables import Table
from bugs2c.kernels.basic import Kernel, Output
from bugs2c.kernels.quadratic import QuadraticForm, quadratic_forms
from bugs2c.kernels.sparsity import counts_of, vanishes_with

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


def _is_slice_along(e: Expr, axis: int) -> bool:
    offsets = [at.args[2] for at in e.args if at.op == "window"] if e.op == "read" else []
    return len(offsets) == 1 and offsets[0].op == "axis" and offsets[0].tag == axis


def is_inner_product(e: Expr) -> bool:
    return e.op == "sum" and e.args[1].op == "mul" and all(_is_slice_along(x, e.tag) for x in e.args[1].args)


def can_vectorise(roots: list[Expr], is_in_lanes: Callable[[Expr], object] = lambda e: e.indices) -> bool:
    for e in walk(roots):
        primitive = PRIMITIVES.get(e.op)
        if e.axes or e.op in (*REDUCTIONS, "routine"):
            return False
        if primitive and is_in_lanes(e) and not (primitive.vector or primitive.expansion or e.op == "pow"):
            return False
    return True


class Writer:
    def __init__(self, kernel: Kernel, table: Table, hints: dict[Expr, str]) -> None:
        self.kernel, self.table, self.has_rows = kernel, table, bool(table.statement.loops)
        values = [output.value for output in kernel.outputs]
        self.is_vector = self.has_rows and kernel.is_hot and not kernel.is_ordered
        values += [form for output in kernel.outputs if output.action == "quadratic" for form in output.within]
        self.is_vector &= can_vectorise(values + [output.target for output in kernel.outputs if output.target])
        self._expanded: dict[Expr, Expr] = {}
        self.outputs = [output._replace(value=self._prepared(output.value)) for output in kernel.outputs]
        self.hints = {self._expanded[e]: name for e, name in hints.items() if e in self._expanded}
        self.forms = {self._prepared(e): form for e, form in quadratic_forms(table.statement).items()}
        roots = [output.value for output in self.outputs]
        roots += [part for output in self.outputs if output.target for part in operands(output.target)]
        self.nodes = list(walk(roots))
        self.uses = Counter([*roots, *(part for e in self.nodes for part in operands(e))])
        # A load in a branch would have to be masked, which not every processor can do.
        self.in_branches = set(walk(arm for e in self.nodes if e.op == "select" for arm in e.args[1:]))
        self.names = Identifiers()
        self.blocks = (Block(), Block())
        self.cells = Cells(table, self.is_vector, self.names, self.blocks[0].lines, self._number)
        self.sums: dict[str, str] = {}
        self.after: list[str] = []
        self.in_library: set[Expr] = set()  # terms of sums, and multiples of slices, that the runtime's loops compute
        self.in_forms: set[Expr] = set()
        self.temporaries = self.parameters = 0

    def _prepared(self, e: Expr) -> Expr:
        return expand(e if self.has_rows else substitute(e, {WEIGHT: ONE}), self._expanded, self.is_vector)

    def _open(self, reduction: Expr, blocks: Blocks) -> tuple[str, Block]:
        counter = self.names.fresh("k")
        count = f"(int)({self._number(reduction.args[0], blocks)})"
        inner = Block(reduction.tag, counter)
        if self._skips_zero_counts(reduction):
            row, counter = "row" if self.has_rows else "0", self.names.fresh("j")
            count = f"b2c_live_count(rows, {row}, {count})"
            inner.lines.append(f"const int {inner.counter} = b2c_live_lane(rows, {row}, {counter});")
        return f"for (int {counter} = 0; {counter} < {count}; {counter}++) {{", inner

    def _skips_zero_counts(self, e: Expr) -> bool:
        counts = counts_of(self.table.statement)
        return bool(counts and e.op == "sum" and counts.axes == {e.tag} and vanishes_with(e.args[1], counts))

    @staticmethod
    def _close(header: str, inner: Block, blocks: Blocks) -> None:
        blocks[-1].lines += [header, *(f"    {line}" for line in inner.lines), "}"]

    def _views_of(self, form: QuadraticForm, blocks: Blocks) -> list[str]:
        views = [self.cells.view(read, [form.size], [form.axes[0]], blocks) for read in (form.x, form.mean)]
        views.append(self.cells.view(form.matrix, [form.size] * 2, list(form.axes), blocks))
        return [f"    {view}," for view in views]

    def _quadratic_form(self, e: Expr, blocks: Blocks) -> str:
        form, name = self.forms[e], self.names.fresh("quadratic")
        views = self._views_of(form, blocks)
        blocks[-1].lines += [f"const double {name} = b2c_quadratic_form(state, (const b2c_view[]){{", *views, "});"]
        self.in_forms |= {part for part in walk([e]) if part.axes}
        for read in (form.x, form.mean, form.matrix):
            name = self.cells.if_within(name, read, blocks)
        return name

    def _reduce(self, e: Expr, blocks: Blocks) -> str:
        if e in self.forms:
            return self._quadratic_form(e, blocks)
        start, step = _STEPS[e.op]
        name = self.names.fresh(self.hints.get(e, e.op))
        factors = e.args[1].args if e.args[1].op == "mul" else e.args[1:]
        if (
            e.op == "sum"
            and all(_is_slice_along(factor, e.tag) for factor in factors)
            and not self._skips_zero_counts(e)
        ):
            slices = ", ".join(self.cells.slice(read, blocks) for read in factors)
            function, count = ("b2c_sum", "b2c_dot")[len(factors) - 1], self._number(e.args[0], blocks)
            self.in_library.add(e.args[1])
            blocks[-1].lines.append(f"const double {name} = {function}((int)({count}), {slices});")
            return name
        header, inner = self._open(e, blocks)
        inner.lines.append(step.format(name, self._number(e.args[1], (*blocks, inner))))
        blocks[-1].lines.append(f"double {name} = {self._number(start, blocks)};")
        self._close(header, inner, blocks)
        return name

    def _spell(self, e: Expr, blocks: Blocks) -> Code:
        match e.op:
            case "read":
                return Code(self.cells.load(e, plane_of(e), blocks))
            case "plane":
                return Code(self.cells.load(e.args[0], e.tag, blocks))
            case "index":
                declaration = "const double *{name} = rows->column[{column}].fixed;"
                return Code(self.cells.declare("index", e, self.cells.label(e), declaration) + "[row]")
            case "fact":
                return Code(f"rows->column[{self.table.column(e)}].fixed[0]")
            case "weight":
                if "const double *weight = rows->weight;" not in self.blocks[0].lines:
                    self.blocks[0].lines.append("const double *weight = rows->weight;")
                return Code("weight[row]")
            case "extent":
                return Code(f"(double)state->layout[{self.table.variable_names[e.tag[0]]}].extent[{e.tag[1]}]", UNARY)
            case "axis":
                return Code(f"(double){counter_of(e.tag, blocks)}", UNARY)
        return spell(e, lambda part: self._code(part, blocks), self.is_vector and bool(e.indices))

    def _code(self, e: Expr, blocks: Blocks) -> Code:
        """Spell e where its inputs are first all known, and name it there if it is used again or further in."""
        depth = 1 + (bool(e.indices) or not self.has_rows)
        depth = max([depth, *(d + 1 for d, block in enumerate(blocks) if block.axis in e.axes)])
        home, is_outer = blocks[:depth], depth < len(blocks)
        if e in home[-1].known:
            return home[-1].known[e]
        if e.op in REDUCTIONS:
            return home[-1].known.setdefault(e, Code(self._reduce(e, home)))
        code = self._spell(e, home)
        is_simple = e.op in ("num", "axis", "weight", "index") or (
            e.op in ("read", "plane") and code.text.endswith("[row]")
        )
        must_load = self.is_vector and e.op != "num" and e in self.in_branches and (is_simple or e.op == "read")
        # A test's text may be repeated, and must not draw again.
        is_named = e.op == "read" or (
            e.op.startswith("draw_") and all(e is not output.value for output in self.outputs)
        )
        if not must_load and (is_simple or not (self.uses[e] > 1 or is_outer or e in self.hints or is_named)):
            return code
        if e.op == "read" and not is_simple:
            name = self.names.fresh(self.cells.label(e))
        elif is_simple and code.text.endswith("[row]"):
            name = self.names.fresh(f"this_{code.text.removesuffix('[row]')}")
        else:
            self.temporaries += e not in self.hints
            name = self.names.fresh(self.hints.get(e) or f"t{self.temporaries}")
        # A test is kept as text: the compiler shares it, and an int among doubles would narrow the vectors.
        if code.is_test:
            return code
        home[-1].lines.append(f"const double {name} = {code.text};")
        return home[-1].known.setdefault(e, Code(name))

    def _number(self, e: Expr, blocks: Blocks) -> str:
        return self._code(expand(e, self._expanded, self.is_vector), blocks).as_number().text

    def _routine(self, output: Output) -> None:
        assert output.target
        windows = [at for at in output.target.args if at.op == "window"]
        routine = output.value.tag
        counts = [output.value.args[routine.sized_by].args[1]] * len(windows) if windows else []
        counts = [counts[0], num(routine.columns)] if routine.columns else counts
        views = [(output.target, counts, [at.args[2].tag for at in windows])]
        views += [(view.args[0], list(view.args[1:]), list(view.tag)) for view in output.value.args]
        lines = [f"    {self.cells.view(*view, self.blocks)}," for view in views]
        system = f", &{self.table.system_names[routine.system]}" if routine.system else ""
        if routine.system and routine.system.is_differential:  # rows that do not read one another share vector lanes
            system += ", row, rows->count" if self.has_rows and not self.kernel.is_ordered else ", 0, 1"
        name = routine.name + "_adjoint" * (output.plane == "adjoint")
        self.blocks[1].lines += [f"b2c_{name}(state, (const b2c_view[]){{", *lines, f"}}{system});"]

    def _running_sum(self, wish: str, destination: str) -> str:
        if destination not in self.sums:
            self.sums[destination] = name = "total" if wish == "total" else self.names.fresh(wish)
            self.blocks[0].lines.append(f"double {name} = 0;")
            self.after.append(f"{destination} += {name};")
        return self.sums[destination]

    def _destination(self, output: Output, blocks: Blocks) -> tuple[str, str]:
        """The C that receives an output, and the operator that puts it there."""
        if output.action == "term":
            return "state->term[row]" if self.has_rows else "state->term[0]", "="
        if output.action == "total":
            return self._running_sum("total", "state->log_density") if self.has_rows else "state->log_density", "+="
        if output.action == "parameter":
            self.parameters += 1
            return f"state->parameter[{self.parameters - 1}]", "="
        assert output.target
        target, plane, adds = output.target, f"state->{plane_of(output.target, output.plane)}", output.action == "add"
        wish = (
            f"d_{self.cells.label(target)}"
            if output.plane == "adjoint"
            else f"{self.cells.label(target)}_{output.plane}"
        )
        if self.has_rows and adds and not target.indices and not target.axes:
            return self._running_sum(wish, f"{plane}[{self.cells.address(target, blocks[:1])}]"), "+="
        if not self.is_vector:
            return f"{plane}[{self.cells.address(target, blocks)}]", "+=" if adds else "="
        buffer = self.cells.buffer(target, wish, f"to {plane}")
        if self.cells.is_column(target) or not adds:
            self.after.append(
                f"b2c_{'add' if adds else 'scatter'}({plane}, rows, {self.table.column(target)}, {buffer});"
            )
        else:
            is_new = not self.cells.is_declared("picked", target)
            picked = self.cells.declare("picked", target, "picked", "int *{name} = b2c_cell_buffer(state, {buffer});")
            self.blocks[1].lines += [f"{picked}[row] = {self.cells.address(target, blocks)};"] * is_new
            self.after.append(f"b2c_add_picked({plane}, rows, {picked}, {buffer});")
        return f"{buffer}[row]", "="

    def _add_multiples(self, output: Output) -> bool:
        """If each row adds a multiple of one slice to another, leave that to one call after the loop."""
        if not self.has_rows or self.kernel.is_ordered or output.action != "add" or len(output.within) != 1:
            return False
        assert output.target
        (count, _), axis = output.within[0].args, output.within[0].tag
        if output.value.op != "mul" or count.indices:
            return False
        multiple, source = sorted(output.value.args, key=lambda e: bool(e.axes))
        if multiple.axes or not all(_is_slice_along(read, axis) for read in (source, output.target)):
            return False
        if self.cells.is_declared("multiple", output.target) or self._skips_zero_counts(output.within[0]):
            return False
        buffer = self.cells.buffer(output.target, f"d_{self.cells.label(output.target)}_multiple", "multiple")
        self.blocks[1].lines.append(f"{buffer}[row] = {self._number(multiple, self.blocks)};")
        self.after += [
            f"b2c_add_multiples(state, rows->count, (int)({self._number(count, self.blocks[:1])}), {buffer},",
            f"    {self.cells.slices(source, 'value')},",
            f"    {self.cells.slices(output.target, output.plane)});",
        ]
        self.in_library.add(output.value)
        return True

    def _emit(self, outputs: list[Output], blocks: Blocks) -> None:
        depth = len(blocks) - 2
        stores = []
        for output in outputs:
            if output.action == "routine":
                self._routine(output)
            elif output.action == "quadratic":
                views = self._views_of(self.forms[self._prepared(output.within[0])], blocks)
                owed = self._number(output.value, blocks)
                stores += ["b2c_quadratic_form_adjoint(state, (const b2c_view[]){", *views, f"}}, {owed});"]
            elif len(output.within) == depth:
                value = self._number(output.value, blocks)
                stores.append("{} {} {value};".format(*self._destination(output, blocks), value=value))
        blocks[-1].lines += stores
        outputs = [output for output in outputs if output.action != "quadratic"]
        for reduction in dict.fromkeys(output.within[depth] for output in outputs if len(output.within) > depth):
            header, inner = self._open(self._prepared(reduction), blocks)
            self._emit(
                [output for output in outputs if output.within[depth : depth + 1] == (reduction,)], (*blocks, inner)
            )
            self._close(header, inner, blocks)

    def write(self) -> tuple[Body, Effort]:
        self._emit([output for output in self.outputs if not self._add_multiples(output)], self.blocks)
        order = "backward" if self.kernel.is_backward and self.kernel.is_ordered else "forward"
        loop = "vector" if self.is_vector else order if self.has_rows else ""
        before, each_row = (tuple(block.lines) for block in self.blocks)
        effort = estimate(
            [e for e in self.nodes if e not in self.in_forms],
            self.outputs,
            self.cells.buffers,
            self.is_vector,
            self.in_library,
        )
        return Body(before, loop, tuple(self.sums.values()), each_row, tuple(self.after)), effort
