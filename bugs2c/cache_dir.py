"""Where bugs2c keeps what it can rebuild."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The folder named by BUGS2C_CACHE, or else the user's cache. It is private, since what it holds gets loaded."""
    folder = Path(os.environ.get("BUGS2C_CACHE") or platformdirs.user_cache_path("bugs2c"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
