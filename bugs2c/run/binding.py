"""Binding a model to data, and binding it again after a pickle or once a fit has freed the bound model.

The caller may change an array after a run. A small one is therefore copied; a large one is only checked.
"""

import zlib
from collections.abc import Mapping
from functools import partial

from bugs2c.data import Values
from bugs2c.data.values import copied
from bugs2c.errors import mistake
from bugs2c.lazy import Lazy
from bugs2c.native.handles import BoundModel
from bugs2c.native.library import Library

_LARGEST_COPIED = 1 << 20  # bytes


def bind(library: Lazy[Library], data: Values, updates: str | None, seed: int) -> tuple[Lazy[BoundModel], Values]:
    """The bound model, and the data to keep with it."""
    model = BoundModel(library(), data, updates, seed)
    partly_unknown = {variable.name for variable in model.variables if variable.unknown}  # Model checks read these.
    checksums = {
        name: zlib.crc32(array.values.data)
        for name, array in data.items()
        if array.values.nbytes > _LARGEST_COPIED and name not in partly_unknown
    }
    kept = data | copied({name: array for name, array in data.items() if name not in checksums})
    return Lazy(partial(_bind_again, library, kept, checksums, updates, seed), model), kept


def _bind_again(
    library: Lazy[Library], data: Values, checksums: Mapping[str, int], updates: str | None, seed: int
) -> BoundModel:
    for name, checksum in checksums.items():
        if zlib.crc32(data[name].values.data) != checksum:
            way_out = "give each run its own copy of a large array that you go on to change"
            raise mistake(f"the array {name} has been changed since the run read it", help=way_out)
    return BoundModel(library(), data, updates, seed)
