"""A run's folder: what the run began with, which never changes. docs/large-runs.md describes the format."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from bugs2c.data import Array, Values
from bugs2c.errors import BugsError, Source, mistake
from bugs2c.storage.destination import RUN_FOLDER, check_destination, results_in
from bugs2c.system import exclusive_lock, sync
from bugs2c.writing import SCRATCH_PREFIX

FORMAT = 2  # Format 1 has no checksums, levels or `build`.
MANIFEST, LIBRARY, _INPUTS = "run.json", "library.so", "inputs.npz"
# What json, zipfile and NumPy raise on bad bytes, and Python on fields of the wrong kind.
_SIGNS_OF_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError),
    *(EOFError, SyntaxError, TokenError, BadZipFile, zlib.error),
)


@dataclass(frozen=True)
class Beginning:
    source: Source
    data: Values
    inits: Sequence[Values]
    facts: Mapping[str, Any]  # as JSON holds them


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        way_out = f"once there is room, go on with: bugs2c resume {folder}" if (folder / RUN_FOLDER).is_dir() else ""
        raise mistake(f"cannot write to {folder}: {error.strerror}", help=way_out) from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise mistake(f"cannot read {path}: {error.strerror}") from None
    except _SIGNS_OF_DAMAGE:
        raise damaged(path) from None


def damaged(path: Path) -> BugsError:
    return mistake(f"{path} is damaged", help="start the run again")


def load_arrays(path: Path) -> dict[str, Any]:
    with reading(path), path.open("rb") as file, np.load(file) as archive:  # A zip has a checksum for each member.
        arrays = dict(archive)
        if not all(isinstance(array, np.ndarray) for array in arrays.values()):
            raise ValueError  # NumPy gives the bytes of a member that it does not recognise.
        return arrays


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder."""
    with ExitStack() as stack:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not stack.enter_context(exclusive_lock(folder)):
                raise mistake(f"another run is writing to {folder}", help="wait for it, or stop it")
        for abandoned in folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        yield


def begin(folder: Path, beginning: Beginning, library: bytes | None, files: Iterable[str], overwrite: bool) -> None:
    """Make the run's folder, whole or not at all. `files` are those whose change is to be noticed."""
    check_destination(folder, overwrite, "overwrite=True")
    sets = [beginning.data, *beginning.inits]
    manifest = {
        "format": FORMAT,
        **beginning.facts,
        "model": vars(beginning.source),
        "files": {os.path.abspath(name): _fingerprint(name) for name in files if os.path.isfile(name)},
        "inputs": [{name: array.origin for name, array in values.items()} for values in sets],
        "levels": {name: array.levels for name, array in beginning.data.items() if array.levels},
        "library_sha256": library and hashlib.sha256(library).hexdigest(),
    }
    manifest["sha256"] = _checksum(json.loads(json.dumps(manifest)))
    arrays: dict[str, Any] = {f"{n}/{name}": a.values for n, values in enumerate(sets) for name, a in values.items()}
    aside, replaced = folder / f"{SCRATCH_PREFIX}new", folder / f"{SCRATCH_PREFIX}old"
    with writing_to(folder):
        aside.mkdir()
        try:
            (aside / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
            np.savez(aside / _INPUTS, **arrays)
            if library:
                (aside / LIBRARY).write_bytes(library)
            for path in aside.iterdir():
                sync(path)
            for path in results_in(folder):
                path.unlink()
            if (folder / RUN_FOLDER).exists():
                (folder / RUN_FOLDER).rename(replaced)
            aside.rename(folder / RUN_FOLDER)
            sync(folder)
        finally:
            shutil.rmtree(aside, ignore_errors=True)
            shutil.rmtree(replaced, ignore_errors=True)


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / RUN_FOLDER / MANIFEST
    if not path.is_file():
        note = "a run that was stopped before its chains had started leaves nothing"
        raise mistake(f"{folder} holds no run", note=note, help="start one with: bugs2c run MODEL -o DIR")
    with reading(path):
        manifest: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        if (found := manifest["format"]) not in (1, FORMAT):
            cause = f"{path} has format {found}, and this version of bugs2c reads up to format {FORMAT}"
            raise mistake(cause, help="open it with a later version")
        if (found == FORMAT or "sha256" in manifest) and manifest.pop("sha256") != _checksum(manifest):
            raise ValueError
        texts = [*manifest["files"].values(), manifest["model"]["name"], manifest["model"]["text"]]
        texts += [origin for origins in manifest["inputs"] for origin in origins.values()]
        if len(manifest["inputs"]) < 2 or not all(isinstance(text, str) for text in texts):
            raise ValueError
    return manifest


def _checksum(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def checked_library(folder: Path, manifest: Mapping[str, Any]) -> Path | None:
    """The folder's library, which is whole; or None for format 1, whose library has another interface."""
    if manifest["format"] == 1:
        return None
    with reading(path := folder / RUN_FOLDER / LIBRARY):
        if _fingerprint(str(path)) != manifest["library_sha256"]:
            raise mistake(f"{path} is damaged", help="restore it from a copy; bugs2c.read_run still reads the draws")
    return path


def check_unchanged(folder: Path, manifest: Mapping[str, Any]) -> None:
    """A file that has gone is no matter: the folder has its own copy of all that was read."""
    for name, fingerprint in manifest["files"].items():
        if os.path.isfile(name) and _fingerprint(name) != fingerprint:
            way_out = "start a new run; or, to go on with what this one read, put the file back or move it away"
            raise mistake(f"{name} has changed since the run in {folder} began", help=way_out)


def read_beginning(folder: Path, manifest: Mapping[str, Any]) -> Beginning:
    path = folder / RUN_FOLDER / _INPUTS
    with reading(path):
        arrays = load_arrays(path)
        data, *inits = (
            {
                name: Array(np.asarray(arrays[f"{number}/{name}"], np.float64, order="C"), origin)
                for name, origin in origins.items()
            }
            for number, origins in enumerate(manifest["inputs"])
        )
        for name, levels in manifest.get("levels", {}).items():
            data[name] = replace(data[name], levels=tuple(levels))
        return Beginning(Source(**manifest["model"]), data, inits, manifest)


def _fingerprint(name: str) -> str:
    with open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
