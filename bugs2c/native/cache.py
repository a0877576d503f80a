"""Cache entries named by their content, safe under concurrent and killed builds."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bugs2c.cache_dir import cache_dir

_ABANDONED_AFTER_SECONDS = 24 * 3600


def digest(*parts: object) -> str:
    """A name for this content. Parts other than bytes count by their `repr`."""
    total = hashlib.sha256()
    for part in parts:
        raw = part if isinstance(part, bytes) else repr(part).encode(errors="backslashreplace")
        total.update(b"%d:" % len(raw))
        total.update(raw)
    return total.hexdigest()[:32]


def place(kind: str, key: str) -> Path:
    return cache_dir().absolute() / kind / key


def entry(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The folder kept under this key. A missing one is filled aside and then renamed, so it is whole or absent."""
    folder = place(kind, key)
    if folder.is_dir():
        return folder
    aside = _new_scratch_folder()
    try:
        fill(aside)
        folder.parent.mkdir(exist_ok=True)
        try:
            aside.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process made the same entry first.
                raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    return folder


def _new_scratch_folder() -> Path:
    parent = cache_dir() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
    return Path(tempfile.mkdtemp(dir=parent))
