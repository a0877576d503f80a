"""A script's whole run in one file: a zip of the folder that `bugs2c resume` reads, with the script's monitors added.

The folder's library is left out and built again, so that reading the file never runs code from it.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np

from bugs2c.analysis.moments import no_sums
from bugs2c.compilation.parse_cache import program_in
from bugs2c.compilation.request import Request
from bugs2c.data import Array, Document, Values
from bugs2c.errors import BugsError, mistake
from bugs2c.native.interface import c_name
from bugs2c.run.restarts import restart_note, values_to_start_from
from bugs2c.run.session import Start
from bugs2c.scripts.recorders import KEEPING_KINDS, Kind, Recorder
from bugs2c.scripts.run import Run
from bugs2c.scripts.state import ScriptState
from bugs2c.storage import folder as folders
from bugs2c.storage.destination import RUN_FOLDER
from bugs2c.storage.disk import DiskStore
from bugs2c.storage.memory import Progress
from bugs2c.syntax.tree import DialectName
from bugs2c.system import sync
from bugs2c.writing import staged

_MONITORS = "monitors.npz"


def save_run(script: ScriptState, file: str, bookmark: Mapping[str, Any] | None = None) -> None:
    """`bookmark` is whatever else is needed to go on with the script."""
    run, path = script.run, script.io.path(file)
    if path.exists() and not _is_saved_run(path):  # R2OpenBUGS names the file after the model's.
        raise mistake(f"{path} is not a saved run, and is left as it is", help="move it, or save under another name")
    run.session.start()
    arrays: dict[str, Any] = {}

    def stored(array: np.ndarray[Any, Any]) -> str:
        arrays[key := f"array{len(arrays)}"] = array
        return key

    monitors = json.dumps([vars(recorder) for recorder in run.recorders], default=stored)
    source = run.request.document.program.source
    facts: dict[str, Any] = {"dialect": run.request.dialect, "is_tuned": run.session.is_tuned}
    facts["last_values"] = [
        {name: stored(cells) for name, cells in run.state(c).items()} for c in range(len(run.starts))
    ]
    facts |= {"seed": run.seed, "seeds": [start.seed for start in run.starts]}
    beginning = folders.Beginning(
        source, run.data, [start.inits for start in run.starts], {"script": facts, "bookmark": bookmark}
    )
    files = [source.name, *sorted({array.origin for array in run.data.values()})]
    with staged(path.parent) as scratch, TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        folders.begin(folder, beginning, None, files, overwrite=False)
        _store(folder, len(run.starts), run.iteration).checkpoint(run.session.pool.states, always=True)
        np.savez(folder / RUN_FOLDER / _MONITORS, monitors=monitors, **arrays)
        with zipfile.ZipFile(scratch / path.name, "w") as archive:
            for part in (folder / RUN_FOLDER).iterdir():
                archive.write(part, part.relative_to(folder))
        sync(scratch / path.name)


def restore_run(script: ScriptState, file: str, *, is_resuming: bool = False) -> Any:
    """Returns the bookmark. A script that resumes must still have the files that it read."""
    path = script.io.source(file)
    if path.is_file() and not _is_saved_run(path):
        raise mistake(f"{path} is not a whole run that bugs2c saved", note="OpenBUGS's own files cannot be read")
    with TemporaryDirectory() as name, folders.reading(path):
        folder = Path(name)
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
        manifest = folders.read_manifest(folder)
        if is_resuming:
            folders.check_unchanged(path, manifest)
        beginning, facts = folders.read_beginning(folder, manifest), manifest["script"]
        dialect = {known: known for known in get_args(DialectName)}[facts["dialect"]]  # Any other is damage.
        store = _store(folder, len(beginning.inits))
        states = store.load()
        arrays = folders.load_arrays(folder / RUN_FOLDER / _MONITORS)
        seed, *seeds = (_count(seed) for seed in (facts["seed"], *facts["seeds"]))
        starts = [Start(inits, seed) for inits, seed in zip(beginning.inits, seeds, strict=True)]
        is_tuned, bookmark = bool(facts["is_tuned"]), manifest["bookmark"]
    script.discard_model()
    script.document, script.data = Document(program_in(beginning.source), {}, [], []), beginning.data
    request = Request(c_name(Path(beginning.source.name).stem), script.document, script.data, dialect, ())
    run = Run(request, len(states), seed, script.io.note, is_paced=script.is_paced)
    run.session.starts, run.iteration = starts, store.progress.iterations
    with folders.reading(path):
        run.recorders = [_recorder(run, fields, arrays) for fields in json.loads(arrays["monitors"].item())]
        last_values = [
            {name: Array(arrays[key]) for name, key in keys.items()} for keys in facts.get("last_values", [])
        ]
    try:
        run.session.restore(states, run.iteration, is_tuned=is_tuned)
    except BugsError as error:
        if error.code != "bad_input":
            raise
        if is_tuned:  # Chains that were never updated are simply started as they were.
            run.session.restart(last_values or _last_recorded(run), run.iteration)
            run.session.tune(None)
            script.io.note(restart_note(run.iteration))
    script.compiled = run
    return bookmark


def _last_recorded(run: Run) -> list[Values]:
    """Each chain's last draws, for format 1, which keeps no other values that can be read."""
    traces = [recorder for recorder in run.recorders if recorder.kept and recorder.kept[-1].shape[1]]
    cells = [cell for recorder in traces for cell in recorder.cells]
    rows = np.hstack([np.empty((len(run.starts), 0)), *(recorder.kept[-1][:, -1] for recorder in traces)])
    return [values_to_start_from(run.model, run.data, cells, row) for row in rows]


def _is_saved_run(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with folders.reading(path), zipfile.ZipFile(path) as archive:
        return f"{RUN_FOLDER}/{_MONITORS}" in archive.namelist()


def _store(folder: Path, chains: int, iterations: int = 0) -> DiskStore:
    """It holds only the chains, since each monitor has its own start and thinning."""
    return DiskStore(folder, Progress(None, 1, iterations=iterations), chains, 0, no_sums(chains, 0))


def _recorder(run: Run, fields: dict[str, Any], arrays: Mapping[str, Any]) -> Recorder:
    """Raises one of Python's own errors, which is taken for damage, unless the monitor fits the run."""
    nodes = run.nodes(fields["requests"])
    cells = [(name, _count(offset)) for name, offset in fields["cells"]]
    first, thin, count, spacing = (_count(fields[key]) for key in ("first", "thin", "count", "spacing"))
    sums, kept = arrays[fields["sums"]], [arrays[name] for name in fields["kept"]]
    recorder = Recorder(
        fields["kind"], fields["requests"], cells, nodes.shapes, first, thin, sums, count, spacing, kept
    )
    chains, draws = len(run.starts), len(range(0, count, spacing)) if recorder.kind in KEEPING_KINDS else 0
    is_sound = (
        recorder.kind in get_args(Kind)
        and len(cells) == len(set(cells) & set(nodes.cells)) > 0
        and run.iteration < recorder.due <= run.iteration + thin
        and sums.shape == no_sums(chains, len(cells)).shape
        and all(part.shape == (chains, part.shape[1], len(cells)) for part in kept)
        and sum(part.shape[1] for part in kept) == draws
        and all(array.dtype == np.float64 for array in (sums, *kept))
    )
    if not is_sound:
        raise ValueError("the monitor does not fit the run")
    return recorder


def _count(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value < 2**64:
        raise ValueError("not a count")
    return value
