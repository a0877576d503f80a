"""Runs that have a folder: beginning one, resuming it, and reading it back."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bugs2c.analysis.files.folder import RUN_FOLDER, check_destination
from bugs2c.analysis.moments import no_sums
from bugs2c.api.compilation import FilePath, portable, program_in
from bugs2c.api.fit import Fit
from bugs2c.draws.record import RunRecord
from bugs2c.errors import mistake
from bugs2c.native.library import open_library
from bugs2c.run.binding import bind
from bugs2c.run.job import ExecutionOptions, Job
from bugs2c.run.lazy import Lazy
from bugs2c.run.monitors import Selection
from bugs2c.run.outcome import Ending, Labels, fit_of, recorded_settings
from bugs2c.run.run import Run
from bugs2c.run.settings import Settings, checked_settings
from bugs2c.storage import folder as folders
from bugs2c.storage.disk import DiskStore
from bugs2c.storage.memory import Progress


class _Facts(NamedTuple):
    """What a folder's manifest says of its run."""

    settings: Settings
    labels: Labels
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "notes": self.notes,
            "nodes": self.labels.names,
            "moment_nodes": self.labels.moment_names,
            "shapes": self.labels.shapes,
        }

    @classmethod
    def of(cls, folder: Path, manifest: Mapping[str, Any]) -> "_Facts":
        with folders.reading(folder / RUN_FOLDER / folders.MANIFEST):
            names, moment_names, notes = (list(manifest[key]) for key in ("nodes", "moment_nodes", "notes"))
            shapes = {name: tuple(map(int, shape)) for name, shape in manifest["shapes"].items()}
            if not names or not all(isinstance(text, str) for text in (*names, *moment_names, *notes)):
                raise ValueError
            settings = checked_settings(**manifest["settings"] | {"seed": int(manifest["settings"]["seed"])})
        return cls(settings, Labels(names, moment_names, shapes), tuple(notes))

    def new_store(self, folder: Path) -> DiskStore:
        settings, labels = self.settings, self.labels
        sums = no_sums(settings.chains, len(labels.moment_names))
        return DiskStore(folder, Progress(settings.draws, settings.thin), settings.chains, len(labels.names), sums)


class _StreamedRun(Run):
    store: DiskStore

    def _extension(self, job: Job, ending: Ending) -> Callable[..., Fit]:
        return partial(_extend_in_folder, self.store.folder.absolute(), job.settings)


def stream(
    job: Job, selection: Selection, execution: ExecutionOptions, folder: Path, overwrite: bool, model_file: str
) -> Fit:
    facts = _Facts(job.settings, selection.labels, job.notes)
    beginning = folders.Beginning(job.program().source, job.data, job.inits, facts.as_json())
    files = [model_file, *sorted({array.origin for array in job.data.values()})]
    begin = partial(folders.begin, folder, beginning, job.model().library.content, files, overwrite)
    with folders.locked(folder):
        check_destination(folder, overwrite, "overwrite=True")
        return _StreamedRun(job, selection, execution, facts.new_store(folder)).complete(when_started=begin)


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
    folder, execution = Path(folder), ExecutionOptions.checked(threads, progress, executor)
    folders.read_manifest(folder)  # A mistyped name must not make a folder.
    with folders.locked(folder):
        manifest = folders.read_manifest(folder)
        folders.check_unchanged(folder, manifest)
        beginning, facts = folders.read_beginning(folder, manifest), _Facts.of(folder, manifest)
        library = portable(open_library(folder / RUN_FOLDER / folders.LIBRARY))
        model, data = bind(library, beginning.data, facts.settings.updates, facts.settings.seed)
        job = Job(
            model, Lazy(partial(program_in, beginning.source)), data, beginning.inits, facts.settings, facts.notes
        )
        selection, store = Selection.of(model(), facts.settings), facts.new_store(folder)
        if selection.labels != facts.labels:
            raise folders.damaged(folder / RUN_FOLDER / folders.MANIFEST)
        states = store.load()
        run = _StreamedRun(job, selection, execution, store)
        if draws is not None:
            run.aim_at(draws)
        return run.complete(states)


def _extend_in_folder(folder: Path, settings: Settings, _fit: Fit, draws: int, **execution: Any) -> Fit:
    if _Facts.of(folder, folders.read_manifest(folder)).settings != settings:
        raise mistake(f"{folder} now holds another run")
    return resume(folder, draws, **execution)


def read_run(folder: FilePath) -> Fit:
    """The draws in a run's folder as of its last checkpoint, read as they are used. No code in the folder is run."""
    folder = Path(folder)
    facts = _Facts.of(folder, folders.read_manifest(folder))
    store = facts.new_store(folder)
    store.load(with_states=False)
    if not store.progress.kept:
        raise mistake(f"the run in {folder} has no draws yet")
    record = RunRecord(facts.settings.seed, facts.notes, settings=recorded_settings(facts.settings, store.progress))
    return fit_of(store, facts.labels, record)
