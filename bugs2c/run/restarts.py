"""Going on with a saved run whose chains this version's sampler cannot restore."""

from collections.abc import Sequence

import numpy as np

from bugs2c.data import Array, Values
from bugs2c.data.values import Floats
from bugs2c.native.handles import BoundModel


def values_to_start_from(model: BoundModel, data: Values, cells: Sequence[tuple[str, int]], draw: Floats) -> Values:
    """The unknown cells among those of one draw, as initial values."""
    shapes = {
        variable.name: variable.shape for variable in model.variables if variable.unknown and not variable.logical
    }
    arrays = {name: np.full(shapes[name], np.nan) for name in shapes.keys() & {name for name, _ in cells}}
    for (name, offset), value in zip(cells, draw.tolist(), strict=True):
        if name in arrays:
            arrays[name].flat[offset] = value
    for name in arrays.keys() & data.keys():
        if data[name].values.shape == shapes[name]:
            arrays[name][~np.isnan(data[name].values)] = np.nan
    return {name: Array(arrays[name]) for name in sorted(arrays)}


def restart_note(iteration: int) -> str:
    return (
        f"the chains were saved by another version of bugs2c and cannot be restored: the draws up to iteration "
        f"{iteration:,} are kept, and new chains, tuned from the last of them, make the rest"
    )
