"""The store that streams draws to a run's folder, with checkpoints. What the last one does not count is void."""

import json
import mmap
import os
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.draws.blocks import DrawsFile, slabs
from bugs2c.errors import mistake
from bugs2c.storage.destination import RUN_FOLDER
from bugs2c.storage.folder import damaged, load_arrays, reading, writing_to
from bugs2c.storage.memory import MemoryStore, Progress, every_other
from bugs2c.storage.pauses import next_due
from bugs2c.system import replace_file, sync

_CHECKPOINT = "checkpoint.npz"
_PAUSE_SECONDS = 0.2  # between checkpoints, at least


class DiskStore(MemoryStore):
    is_in_memory = False

    def __init__(self, folder: Path, progress: Progress, chains: int, nodes: int, sums: Floats) -> None:
        super().__init__(progress, np.empty((chains, 0, nodes)), sums)
        self.folder = folder
        self._chains, self._nodes = chains, nodes
        self._beginning = progress, sums
        self._checkpoint = folder / RUN_FOLDER / _CHECKPOINT
        self._due = 0.0
        self._crc32 = 0  # of the draws that count

    @property
    def draws(self) -> Floats:
        if not self.progress.kept:
            return self._array
        path = self._path(self.progress)
        with reading(path), path.open("rb") as file:
            mapped = DrawsFile(file.fileno(), self._size(self.progress.kept), access=mmap.ACCESS_READ)
        mapped.folder = str(path.parent.absolute()) if os.access(path.parent, os.W_OK) else ""
        return np.ndarray((self.progress.kept, self._chains, self._nodes), "<f8", mapped).transpose(1, 0, 2)

    def reserve(self, total: int) -> None:
        needed, free = self._size(total - self.progress.kept), shutil.disk_usage(self.folder).free
        if needed > free:
            cause = f"the draws need {needed / 1e9:,.1f} GB, and {self.folder} has {free / 1e9:,.1f} GB free"
            raise mistake(cause, help="monitor fewer nodes, keep only their moments, or keep fewer draws by thinning")

    def _write(self, rows: Floats) -> None:
        path, content = self._path(self.progress), _bytes_of(rows)
        with writing_to(self.folder), path.open("r+b" if path.exists() else "wb") as file:
            file.seek(self._size(self.progress.kept))  # A run that died may have written past its checkpoint.
            file.write(content)
        self._crc32 = zlib.crc32(content, self._crc32)

    def halve(self) -> None:
        halved, crc32 = self.progress.halved(), 0
        with writing_to(self.folder), self._path(halved).open("wb") as file:
            for content in map(_bytes_of, slabs(every_other(self.draws))):
                file.write(content)
                crc32 = zlib.crc32(content, crc32)
        self.progress, self._crc32 = halved, crc32

    def checkpoint(self, states: Callable[[], list[bytes]], *, always: bool = False) -> None:
        began = time.perf_counter()
        if began < self._due and not always:
            return
        arrays: dict[str, Any] = {f"chain{n}": np.frombuffer(state, np.uint8) for n, state in enumerate(states(), 1)}
        aside, current = self._checkpoint.with_name("unfinished.npz"), self._path(self.progress)
        with writing_to(self.folder):
            np.savez(aside, progress=json.dumps(self.progress._asdict()), sums=self.sums, crc32=self._crc32, **arrays)
            sync(aside)
            if self.progress.kept:
                sync(current)
            replace_file(aside, self._checkpoint)
            sync(aside.parent)
            for path in set(aside.parent.glob("draws-*.f64")) - {current}:
                with suppress(PermissionError):  # Windows keeps a file that is mapped, until a later checkpoint.
                    path.unlink()
        self._due = next_due(began, _PAUSE_SECONDS) if self.progress.kept else 0

    def fall_back(self) -> None:
        self.load(with_states=False)

    def load(self, *, with_states: bool = True) -> list[bytes]:
        """Go to the last checkpoint, and return its chains' states: none if there has been no checkpoint."""
        if not self._checkpoint.exists():
            (self.progress, self.sums), self._crc32 = self._beginning, 0
            return []
        with reading(self._checkpoint):
            saved = load_arrays(self._checkpoint)
            if (saved["sums"].shape, saved["sums"].dtype) != (self.sums.shape, self.sums.dtype):
                raise ValueError
            self.progress, self.sums = _read_progress(str(saved["progress"]), self._nodes), saved["sums"]
            states = [saved[f"chain{n + 1}"].tobytes() for n in range(self._chains)] if with_states else []
            expected = int(saved["crc32"]) if "crc32" in saved else None  # Format 1 has none.
        self._crc32 = self._read_crc32()
        if expected not in (None, self._crc32):
            raise damaged(self._path(self.progress))
        return states

    def _read_crc32(self) -> int:
        """Refuses a file that holds less than the checkpoint counts."""
        crc32 = 0
        for slab in slabs(self.draws):
            crc32 = zlib.crc32(_bytes_of(slab), crc32)
        return crc32

    def _path(self, progress: Progress) -> Path:
        return self._checkpoint.with_name(f"draws-{progress.thin}.f64")

    def _size(self, draws: int) -> int:
        return 8 * draws * self._chains * self._nodes


def _read_progress(text: str, nodes: int) -> Progress:
    """Raises ValueError for figures that no run could have reached."""
    fields = json.loads(text)
    now = Progress(**fields | {key: tuple(fields.get(key, ())) for key in ("watched", "halved_at", "doubts")})
    draws = now.kept if now.draws is None else now.draws
    counts = [draws, now.thin, now.burnin, now.kept, now.iterations, now.goal, *now.watched, *now.halved_at]
    counts.append(now.cut_burnin or 0)
    if not all(type(count) is int and 0 <= count < 2**62 for count in counts):
        raise ValueError
    if not now.thin or draws < now.kept or (now.kept - 1) * now.thin >= now.iterations:
        raise ValueError
    if any(node >= nodes for node in now.watched) or not all(type(doubt) is str for doubt in now.doubts):
        raise ValueError
    return now


def _bytes_of(rows: Floats) -> memoryview:
    return np.ascontiguousarray(rows.transpose(1, 0, 2), "<f8").data
