"""NumPy's archives of named arrays."""

import io
from pathlib import Path

import numpy as np

from bugs2c.data.files import read_bytes
from bugs2c.data.objects import read_mapping
from bugs2c.data.values import Reading
from bugs2c.errors import mistake


def read_npz(path: Path) -> Reading:
    import zipfile
    import zlib

    try:
        with np.lib.npyio.NpzFile(io.BytesIO(read_bytes(path)), allow_pickle=False) as archive:
            arrays = dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise mistake(
            f"{path} is not an archive of numeric arrays", help="write it with numpy.savez, with NaN for NA"
        ) from None
    return read_mapping(arrays, str(path))
