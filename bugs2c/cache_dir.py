"""Where bugs2c keeps what it can rebuild."""

import os
from pathlib import Path

import platformdirs

from bugs2c.errors import mistake
from bugs2c.system import others_can_write


def cache_dir() -> Path:
    """The folder named by BUGS2C_CACHE, or else the user's cache. It is private, since what it holds gets loaded."""
    folder = Path(os.environ.get("BUGS2C_CACHE") or platformdirs.user_cache_path("bugs2c"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if others_can_write(folder):
        way_out = "run `chmod 700` on it, or set BUGS2C_CACHE to a folder of your own"
        raise mistake(
            f"others can write to the cache {folder}", note="bugs2c runs the code that it holds", help=way_out
        )
    return folder
