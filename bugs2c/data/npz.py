"""NumPy's archives of named arrays."""

import io
from pathlib import Path

import numpy as np

from bugs2c.data.files import read_bytes
from bugs2c.data.objects import read_mapping
from bugs2c.data.values import Reading
from bugs2c.errors import mistake


def read_npz(path: Path) -> Reading:
    content = read_bytes(path)
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
    except Exception:  # Damage shows as any of a dozen kinds, from zipfile, zlib, tokenize and NumPy.
        raise mistake(
            f"{path} is not an archive of numeric arrays", help="write it with numpy.savez, with NaN for NA"
        ) from None
    return read_mapping(arrays, str(path))
