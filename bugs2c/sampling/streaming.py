"""Runs that have a folder: beginning one, resuming it, and reading it back."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from bugs2c.errors import mistake
from bugs2c.results.files.folder import RUN_FOLDER, check_destination
from bugs2c.results.fit import Fit
from bugs2c.results.moments import no_sums
from bugs2c.results.record import RunRecord
from bugs2c.sampling.compilation import FilePath, portable_library, program_in
from bugs2c.sampling.lazy import Lazy
from bugs2c.sampling.model import bind
from bugs2c.sampling.monitors import Selection
from bugs2c.sampling.run import Job, Means, Run, fit_of
from bugs2c.sampling.settings import Settings
from bugs2c.storage import folder as folders
from bugs2c.storage.disk import DiskStore
from bugs2c.storage.memory import Progress


def stream(job: Job, selection: Selection, means: Means, folder: Path, overwrite: bool, files: list[str]) -> Fit:
    library = job.model().library
    facts = {
        "settings": asdict(job.settings),
        "notes": job.notes,
        "nodes": selection.names,
        "moment_nodes": selection.moment_names,
        "shapes": selection.monitor.shapes,
    }
    beginning = folders.Beginning(job.program().source, job.data, job.inits, facts)
    origins = {array.origin for array in job.data.values()}
    begin = partial(folders.begin, folder, beginning, library.path, [*files, *sorted(origins)], overwrite)
    with folders.locked(folder):
        check_destination(folder, overwrite, "overwrite=True")
        return Run(job, selection, means, folder).complete(when_started=begin)


def resume(
    folder: FilePath,
    draws: int | None = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
) -> Fit:
    """Finish the run that was writing to a folder, or extend it to so many draws per chain in all.

    This loads the library that the folder holds, so resume only what you trust.
    """
    folder, means = Path(folder), Means.checked(threads, progress, executor)
    folders.read_manifest(folder)  # A mistyped name must not make a folder.
    with folders.locked(folder):
        manifest = folders.read_manifest(folder)
        folders.check_unchanged(folder, manifest)
        beginning, settings = folders.read_beginning(folder, manifest), _settings_in(manifest)
        library = portable_library(folder / RUN_FOLDER / folders.LIBRARY)
        model = Lazy(partial(bind, library, beginning.data, settings.updates, settings.seed))
        program = Lazy(partial(program_in, beginning.source))
        job = Job(model, program, beginning.data, beginning.inits, settings, tuple(manifest["notes"]))
        run = Run(job, Selection.of(model(), settings), means, folder)
        assert isinstance(run.store, DiskStore)
        states = run.store.load()
        if draws is not None:
            run.aim_at(draws)
        return run.complete(states)


def extend_in_folder(folder: Path, settings: Settings, _fit: Fit, draws: int, **means: Any) -> Fit:
    if _settings_in(folders.read_manifest(folder)) != settings:
        raise mistake(f"{folder} now holds another run")
    return resume(folder, draws, **means)


def read_run(folder: FilePath) -> Fit:
    """The draws in a run's folder as of its last checkpoint, read as they are used. No code in the folder is run."""
    manifest = folders.read_manifest(Path(folder))
    settings, names, moment_names = _settings_in(manifest), manifest["nodes"], manifest["moment_nodes"]
    sums = no_sums(settings.chains, len(moment_names))
    store = DiskStore(Path(folder), Progress(settings.draws, settings.thin), settings.chains, len(names), sums)
    store.load(with_states=False)
    if not store.progress.kept:
        raise mistake(f"the run in {folder} has no draws yet")
    shapes = {name: tuple(shape) for name, shape in manifest["shapes"].items()}
    return fit_of(store, names, moment_names, shapes, None, RunRecord(settings.seed, tuple(manifest["notes"])))


def _settings_in(manifest: dict[str, Any]) -> Settings:
    fields = manifest["settings"]
    return Settings(**fields | {key: tuple(fields[key]) for key in ("monitor", "moments")})
