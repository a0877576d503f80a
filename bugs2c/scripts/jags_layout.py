"""How JAGS names nodes and samplers, and how it dumps monitors."""

from collections.abc import Mapping, Sequence
from math import isnan, prod

import numpy as np

from bugs2c.data.values import Floats, rounded_text
from bugs2c.draws.nodes import Nodes
from bugs2c.scripts.coda import DIGITS
from bugs2c.scripts.recorders import Recorder
from bugs2c.scripts.run import Run
from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Range


def cell_names(recorder: Recorder, columns: Sequence[int]) -> list[str]:
    """A variable of one cell goes without subscripts."""
    variables = (recorder.cells[column][0] for column in columns)
    named = zip(variables, recorder.names(columns), strict=True)
    return [variable if prod(recorder.shapes[variable]) == 1 else name for variable, name in named]


def observation_names(run: Run, observations: Nodes) -> list[str]:
    """Each is given by its first cell, and named with its whole range: `y[2,1:3]`, or `y` if that is all of y."""
    firsts = set(observations.cells)
    sliced = {name: _sliced_axes(run, name, len(shape)) for name, shape in observations.shapes.items()}
    vectors = [f"replicate({name})" for name, axes in sliced.items() if axes]
    later = set(run.nodes(vectors).unwrapped().cells) - firsts
    names = []
    for name, offset in observations.cells:
        shape = observations.shapes[name]
        first = [int(index) + 1 for index in np.unravel_index(offset, shape)]
        last = first.copy()
        for axis in sliced[name]:
            stride = prod(shape[axis + 1 :])
            while last[axis] < shape[axis] and (name, offset + (last[axis] + 1 - first[axis]) * stride) in later:
                last[axis] += 1
        ranges = [f"{low}:{high}" if high > low else str(low) for low, high in zip(first, last, strict=True)]
        names.append(name if not offset and tuple(last) == shape else f"{name}[{','.join(ranges)}]")
    return names


def _sliced_axes(run: Run, name: str, rank: int) -> set[int]:
    """Those along which one statement defines several cells of the variable."""
    found = relations(run.request.document.program.statements)
    targets = [each.statement.target.subscripts or (None,) * rank for each in found if each.name == name]
    return {axis for target in targets for axis, part in enumerate(target) if isinstance(part, Range | None)}


def samplers(run: Run) -> list[tuple[str, str]]:
    """The single-site updates of each unknown's variable, as one name, with that of the unknown."""
    methods: dict[str, list[str]] = {}
    for entry in run.model.plan():
        if entry.is_update:
            methods.setdefault(entry.variable, []).append(entry.move.partition(",")[0].title().replace(" ", ""))
    unknowns = run.unknowns()
    used = [(methods.get(name), node) for (name, _), node in zip(unknowns.cells, unknowns.names, strict=True)]
    return [(f"bugs2c::{'+'.join(dict.fromkeys(kinds))}", node) for kinds, node in used if kinds]


def made_by_data_block(run: Run) -> dict[str, Floats]:
    """JAGS counts these among the data."""
    made = [relation.name for relation in relations(run.request.document.program.data_block)]
    return run.nodes(made).arrays(run.read(0, made)) if made else {}


def r_array(values: Floats, last_axes: Sequence[str]) -> str:
    numbers = ("NA" if isnan(value) else rounded_text(value, DIGITS) for value in values.ravel(order="F").tolist())
    axes = ",".join(f'"{axis}"' for axis in [""] * (values.ndim - len(last_axes)) + list(last_axes))
    sizes = ",".join(f"{size}L" for size in values.shape)
    return f"structure(c({','.join(numbers)}), .Dim = structure(c({sizes}), .Names = c({axes})))"


def r_list(name: str, items: Mapping[str, str]) -> str:
    members = ", \n".join(f'"{key}" = {items[key]}' for key in sorted(items))
    keys = ", ".join(f'"{key}"' for key in sorted(items))
    return f"`{name}` <-\nstructure(list({members}), \n.Names = c({keys}))"
