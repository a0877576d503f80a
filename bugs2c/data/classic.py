"""Headerless tables of classic BUGS, whose columns and sizes are given in the model's preamble."""

import math
import operator
import re
from collections.abc import Callable

from bugs2c.data.table import check_rows, read_stream
from bugs2c.data.values import Reading, Values
from bugs2c.errors import Source, Span, mistake
from bugs2c.syntax import walk
from bugs2c.syntax.tree import Call, Expression, NamedFile, Number, Program, Variable

_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else math.nan,
    "neg": operator.neg,
}


def read_columns(source: Source, file: NamedFile, program: Program, known: Values) -> Reading:
    """One row per value of the first index; an array takes a column for each value of its later indices."""
    shapes = _declared_shapes(file, program, known)
    widths = [math.prod(shape[1:]) if shape else 1 for shape in shapes]
    end = re.search(r"\bEND\s*\Z", source.text)
    body = Span(source, 0, end.start() if end else len(source.text))
    numbers, counts = read_stream(body)
    check_rows(body, counts, sum(widths))
    rows = numbers.reshape(-1, sum(widths))
    is_one_row_a_line = set(counts) <= {0, sum(widths)}
    content = Reading(dialect="classic")
    first = 0
    for name, shape, width in zip(file.columns, shapes, widths, strict=True):
        shape = (len(rows),) if shape is None else shape
        needed = shape[0] if shape else 1
        if len(rows) < needed or (len(rows) > needed and not is_one_row_a_line):
            raise mistake(
                f"{source.name} has {numbers.size} values, not {needed} rows of {sum(widths)}",
                file.span,
                note=f"`var` gives {name} {needed} rows",
            )
        if len(rows) > needed:
            content.notes.append(f"{name} takes only the first {needed} of the {len(rows)} rows of {source.name}")
        content.add(name, rows[:needed, first : first + width].reshape(shape), source.name, file.span)
        first += width
    return content


def _declared_shapes(file: NamedFile, program: Program, known: Values) -> list[tuple[int, ...] | None]:
    """The shape of each column's variable, or None if it is not declared."""
    scalars = {name: float(array.values.item()) for name, array in known.items() if array.values.size == 1}
    for constant in program.constants:
        scalars[constant.target.name] = _evaluate(constant.value, scalars)
    declared = {variable.name: variable for variable in program.declarations}
    return [_shape(declared[name], scalars) if name in declared else None for name in file.columns]


def _shape(variable: Variable, scalars: dict[str, float]) -> tuple[int, ...]:
    sizes = [_evaluate(size, scalars) if size else math.nan for size in variable.subscripts]
    if not all(1 <= size < 2**31 and size.is_integer() for size in sizes):
        raise mistake(
            f"cannot work out the size of {variable.name}, which is needed to read its file",
            variable.span,
            help="a size is a whole number from 1 up, made from numbers and `const` names with + - * /",
        )
    return tuple(map(int, sizes))


def _evaluate(expression: Expression, scalars: dict[str, float]) -> float:
    """The value of plain arithmetic on known names, or NaN."""
    values: dict[int, float] = {}
    for node in reversed(list(walk(expression))):
        value = math.nan
        if isinstance(node, Number):
            value = node.value
        elif isinstance(node, Variable) and not node.subscripts:
            value = scalars.get(node.name, math.nan)
        elif isinstance(node, Call) and node.name in _ARITHMETIC:
            value = _ARITHMETIC[node.name](*(values[id(argument)] for argument in node.arguments))
        values[id(node)] = value
    return values[id(expression)]
