"""Cache entries named by their content, safe under concurrent and killed builds, and rebuilt if damaged."""

import hashlib
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bugs2c.cache_dir import cache_dir
from bugs2c.errors import mistake

KINDS = ("abi", "libraries", "loaded", "models", "objects", "trees")
_CHECKSUMS = "checksums"
_ABANDONED_AFTER_SECONDS = 24 * 3600
_IN_USE_FOR_SECONDS = 600  # another process may be about to link or load it
_DEFAULT_MEGABYTES = "500"


class Entry(NamedTuple):
    last_used: float
    size: int
    folder: Path


def digest(*parts: object) -> str:
    """A name for this content. Parts other than bytes count by their `repr`."""
    total = hashlib.sha256(_CHECKSUMS.encode())  # Salted, since bugs2c 0.1 may share the cache and has no checksums.
    for part in parts:
        raw = part if isinstance(part, bytes) else repr(part).encode(errors="backslashreplace")
        total.update(b"%d:" % len(raw))
        total.update(raw)
    return total.hexdigest()[:32]


def find(kind: str, key: str) -> Path | None:
    """The folder kept under this key, marked as just used. One that is not as it was made is removed."""
    folder = cache_dir().absolute() / kind / key
    if not folder.is_dir():
        return None
    try:
        is_whole = (folder / _CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        is_whole = False
    if not is_whole:
        remove(folder)
        return None
    with suppress(OSError):
        os.utime(folder)
    return folder


def entry(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The folder kept under this key. A missing one is filled aside and then renamed, so it is whole or absent."""
    if folder := find(kind, key):
        return folder
    folder, aside = cache_dir().absolute() / kind / key, _new_scratch_folder()
    try:
        fill(aside)
        (aside / _CHECKSUMS).write_bytes(_checksums(aside))
        folder.parent.mkdir(exist_ok=True)
        try:
            aside.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process made the same entry first.
                raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    return folder


def _checksums(folder: Path) -> bytes:
    files = [path for path in sorted(folder.iterdir()) if path.name != _CHECKSUMS and path.is_file()]
    return "".join(f"{zlib.crc32(path.read_bytes()):08x} {path.name}\n" for path in files).encode()


def _new_scratch_folder() -> Path:
    parent = cache_dir() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
    return Path(tempfile.mkdtemp(dir=parent))


def limit() -> int:
    """The most bytes to keep."""
    megabytes = os.environ.get("BUGS2C_CACHE_MB") or _DEFAULT_MEGABYTES
    if not megabytes.isdecimal():
        raise mistake(f"BUGS2C_CACHE_MB must be a whole number of megabytes, not {megabytes!r}")
    return int(megabytes) * 10**6


def entries() -> list[Entry]:
    """Least recently used first. Nothing else that the folder holds is ever counted or removed."""
    found = []
    for kind in KINDS:
        for folder in cache_dir().glob(f"{kind}/*"):
            with suppress(OSError):
                if re.fullmatch("[0-9a-f]{32}", folder.name):
                    size = sum(file.stat().st_size for file in folder.iterdir())
                    found.append(Entry(folder.stat().st_mtime, size, folder))
    return sorted(found)


def remove(folder: Path) -> None:
    """Move it aside first, so that no other process sees half of it."""
    aside = _new_scratch_folder()
    with suppress(FileNotFoundError, PermissionError):  # Windows keeps a library that is loaded.
        folder.rename(aside / "old")
    shutil.rmtree(aside, ignore_errors=True)


def trim() -> None:
    """Remove the entries that have gone longest unused, until the rest fit the limit."""
    kept = entries()
    excess = sum(each.size for each in kept) - limit()
    for old in kept:
        if excess <= 0 or time.time() - old.last_used < _IN_USE_FOR_SECONDS:
            return
        remove(old.folder)
        excess -= old.size


def trim_now_and_then() -> None:
    """Measuring a full cache takes a good part of a build's time, and new entries cannot be removed anyway."""
    stamp = cache_dir() / "trimmed"
    if not stamp.exists() or time.time() - stamp.stat().st_mtime > _IN_USE_FOR_SECONDS:
        stamp.touch()
        trim()
