"""Writing files so that none is ever seen half-written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bugs2c.errors import mistake

SCRATCH_PREFIX = ".bugs2c-unfinished-"  # A run clears away any such folder that it finds.
PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are complete."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder) as scratch:
            yield Path(scratch)
            for path in Path(scratch).iterdir():
                os.replace(path, folder / path.name)
    except OSError as error:
        raise mistake(f"cannot write to {folder}: {error.strerror}") from None
