"""The functions that a routine calls back, and their Jacobians, as C."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints
from bugs2c.algebra.expr import ONE, Expr, operands, total, walk
from bugs2c.algebra.simplify import expand
from bugs2c.codegen.printer import Code, spell
from bugs2c.model.systems import System, is_slot

_ABOUT = {
    "value": "its value",
    "jump": "what a block adds to the state",
    "columns": "each state's column of the result",
}


class Callback(NamedTuple):
    field: str  # of b2c_system
    about: str
    lines: list[str]


def _lines(outputs: Sequence[Expr]) -> list[str]:
    expanded: dict[Expr, Expr] = {}
    roots = [expand(e, expanded, for_vector=False) for e in outputs]
    nodes = list(walk(roots))
    uses, done, lines = (
        Counter([*roots, *(part for e in nodes for part in operands(e))]),
        dict[Expr, Code](),
        list[str](),
    )
    for e in nodes:
        done[e] = Code(f"in[{e.args[0].tag:.0f}]") if is_slot(e) else spell(e, done.__getitem__)
        if uses[e] > 1 and operands(e) and not done[e].is_test:
            lines.append(f"const double t{len(lines) + 1} = {done[e].text};")
            done[e] = Code(f"t{len(lines)}")
    lines += ["(void)in;"] * (not any(map(is_slot, nodes)))
    return lines + [f"out[{k}] = {done[e].as_number().text};" for k, e in enumerate(roots)]


def _jacobian(outputs: Sequence[Expr], width: int) -> list[Expr]:
    """A row for each output, of its slopes in the first slots."""
    rows = [adjoints(e, ONE, lambda read: read.args[0].tag < width) for e in outputs]
    return [total(a.value for a in row if a.read.args[0].tag == k) for row in rows for k in range(width)]


def callbacks(system: System) -> list[Callback]:
    found = []
    for name, outputs in system.functions:
        found.append(Callback(name, _ABOUT[name], _lines(outputs)))
        if system.is_smooth and name != "columns":
            slopes = _jacobian(outputs, system.size + 1 + system.random_count)
            found.append(Callback(f"{name}_slopes", f"the Jacobian of {_ABOUT[name]}", _lines(slopes)))
    return found
