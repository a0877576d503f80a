"""The functions that a routine calls back, and their slopes, as C."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bugs2c.algebra.derivatives import adjoints
from bugs2c.algebra.expr import ONE, Expr, operands, total, walk
from bugs2c.algebra.simplify import call, expand, is_costly
from bugs2c.codegen.functions import can_vectorise
from bugs2c.codegen.printer import Code, spell
from bugs2c.model.systems import System, is_slot, slot

_ABOUT = {
    "value": "its value",
    "rates": "the derivatives of the state",
    "jump": "what a block adds to the state",
    "columns": "each state's column of the result",
}


class Callback(NamedTuple):
    field: str  # of b2c_system or b2c_equations
    about: str
    lines: list[str]
    sensitivities: Sequence[str] = ()  # of differential equations: the lines for each input
    is_vector: bool = False


def _number(read: Expr) -> int:
    return int(read.args[0].tag)


def _lines(outputs: Sequence[Expr], load: Callable[[int], tuple[str, str]], store: str, is_vector: bool) -> list[str]:
    """`load` gives a slot's name and its C. Slots are read first, since a load in a branch stops a vector loop."""
    expanded: dict[Expr, Expr] = {}
    roots = [expand(e, expanded, is_vector) for e in outputs]
    nodes = list(walk(roots, lambda e: () if is_slot(e) else e.args))
    uses = Counter([*roots, *(part for e in nodes for part in operands(e))])
    loads = {e: load(_number(e)) for e in sorted(filter(is_slot, nodes), key=_number)}
    done = {e: Code(name) for e, (name, _) in loads.items()}
    lines = [f"const double {name} = {text};" for name, text in loads.values()]
    for e in nodes:
        if e not in loads:
            done[e] = spell(e, done.__getitem__, is_vector)
            if uses[e] > 1 and e.args and not done[e].is_test:
                name = f"t{len(lines) - len(loads) + 1}"
                lines.append(f"const double {name} = {done[e].text};")
                done[e] = Code(name)
    return lines + [f"{store.format(k)} = {done[e].as_number().text};" for k, e in enumerate(roots)]


def _slopes(output: Expr, width: int) -> dict[int, Expr]:
    """Those in the first slots that are not plainly 0."""
    return {_number(each.read): each.value for each in adjoints(output, ONE, lambda read: _number(read) < width)}


def _of_one_variable(system: System, name: str, outputs: Sequence[Expr]) -> list[Callback]:
    def lines(outputs: Sequence[Expr]) -> list[str]:
        return _lines(outputs, lambda k: (f"p{k - 1}" if k else "x", f"in[{k}]"), "out[{}]", is_vector=False)

    found = [Callback(name, _ABOUT[name], lines(outputs))]
    if system.is_smooth:
        width = system.size + 1 + system.random_count
        rows = [_slopes(e, width) for e in outputs]
        jacobian = [row.get(k, total([])) for row in rows for k in range(width)]
        found.append(Callback(f"{name}_slopes", f"the Jacobian of {_ABOUT[name]}", lines(jacobian)))
    return found


def _in_lanes(system: System, name: str, outputs: Sequence[Expr]) -> Callback:
    """Further slots hold how each of the others changes with an input."""
    slot_count = system.size + 1 + system.parameter_count

    def load(k: int) -> tuple[str, str]:
        prefix, k = "d" * (k >= slot_count), k % slot_count
        if k < system.size:
            return f"{prefix}y{k + 1}", f"{prefix}y[{k}].at[lane]"
        k -= system.size
        return prefix + (f"p{k}" if k else "time"), f"{prefix}p[{k}].at[lane]"

    def change(output: Expr) -> Expr:  # a slope may be infinite in a slot that does not move, as that of sqrt(t)
        slopes = _slopes(output, system.size + 1 + system.random_count).items()
        return total(call("mul0" if is_costly(slope) else "mul", slot(slot_count + k), slope) for k, slope in slopes)

    changes = [] if name == "columns" else list(map(change, outputs))
    is_vector = can_vectorise([*outputs, *changes], is_in_lanes=lambda e: True)
    lines, sensitivities = (_lines(each, load, "out[{}].at[lane]", is_vector) for each in (outputs, changes))
    return Callback(name, _ABOUT[name], lines, sensitivities, is_vector)


def callbacks(system: System) -> list[Callback]:
    if system.is_differential:
        return [_in_lanes(system, name, outputs) for name, outputs in system.functions]
    return [each for name, outputs in system.functions for each in _of_one_variable(system, name, outputs)]
