"""Runs that have a folder: beginning one, resuming it, and reading it back."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.moments import no_sums
from bugs2c.compilation.blueprint import Blueprint, picklable
from bugs2c.compilation.parse_cache import program_in
from bugs2c.compilation.request import ranks_of
from bugs2c.data.values import Floats
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.record import RunRecord
from bugs2c.errors import mistake
from bugs2c.lazy import Lazy
from bugs2c.native.handles import Chain
from bugs2c.native.interface import c_name
from bugs2c.native.library import Library, UnusableLibrary, open_library
from bugs2c.run.binding import bind
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.inputs import Inputs
from bugs2c.run.job import Job
from bugs2c.run.monitors import Selection
from bugs2c.run.outcome import Ending, Extension, Labels, Outcome, outcome_of, recorded_settings
from bugs2c.run.rerun import Repeatable
from bugs2c.run.sampling import Sampling
from bugs2c.run.settings import Settings, checked_settings
from bugs2c.storage import folder as folders
from bugs2c.storage.destination import RUN_FOLDER, check_destination
from bugs2c.storage.disk import DiskStore
from bugs2c.storage.memory import Progress
from bugs2c.syntax.tree import DialectName


class _Facts(NamedTuple):
    """What a folder's manifest says of its run."""

    settings: Settings
    labels: Labels
    notes: tuple[str, ...]
    axes: AxisLabels

    def as_json(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "notes": self.notes,
            "nodes": self.labels.names,
            "moment_nodes": self.labels.moment_names,
            "shapes": self.labels.shapes,
            "labels": self.axes.of,
        }

    @classmethod
    def of(cls, folder: Path, manifest: Mapping[str, Any]) -> "_Facts":
        with folders.reading(folder / RUN_FOLDER / folders.MANIFEST):
            names, moment_names, notes = (list(manifest[key]) for key in ("nodes", "moment_nodes", "notes"))
            shapes = {name: tuple(map(int, shape)) for name, shape in manifest["shapes"].items()}
            if not names or not all(isinstance(text, str) for text in (*names, *moment_names, *notes)):
                raise ValueError
            settings = checked_settings(**manifest["settings"] | {"seed": int(manifest["settings"]["seed"])})
            axes = AxisLabels.from_json(manifest.get("labels", {}))
        return cls(settings, Labels(names, moment_names, shapes), tuple(notes), axes)

    def new_store(self, folder: Path) -> DiskStore:
        settings, labels = self.settings, self.labels
        sums = no_sums(settings.chains, len(labels.moment_names))
        return DiskStore(folder, Progress(settings.draws, settings.thin), settings.chains, len(labels.names), sums)


class _StreamedSampling(Sampling):
    store: DiskStore

    def _extension(self, job: Job, ending: Ending) -> Extension:
        return partial(_extend_in_folder, self.store.folder.absolute(), job.settings)


def stream(
    job: Job, selection: Selection, execution: ExecutionOptions, folder: Path, overwrite: bool, inputs: Inputs
) -> Outcome:
    facts, library = _Facts(job.settings, selection.labels, job.notes, job.labels), job.model().library
    build = {"dialect": inputs.dialect, "ranks": library.ranks()}
    data = library.stored_data() | job.data  # The folder must do without its library, if that cannot be run.
    beginning = folders.Beginning(job.program().source, data, job.inits, facts.as_json() | {"build": build})
    files = [inputs.file, *sorted({array.origin for array in job.data.values()})]
    begin = partial(folders.begin, folder, beginning, library.content, files, overwrite)
    with folders.locked(folder):
        check_destination(folder, overwrite, "overwrite=True")
        return _StreamedSampling(job, selection, execution, facts.new_store(folder)).complete(when_started=begin)


def resume(folder: Path, draws: int | None, execution: ExecutionOptions, dialect: DialectName | None = None) -> Outcome:
    folders.read_manifest(folder)  # A mistyped name must not make a folder.
    with folders.locked(folder):
        manifest = folders.read_manifest(folder)
        folders.check_unchanged(folder, manifest)
        beginning, facts = folders.read_beginning(folder, manifest), _Facts.of(folder, manifest)
        settings, store = facts.settings, facts.new_store(folder)
        states, library, notes = store.load(), _own_library(folder, manifest), facts.notes
        if library is None:
            if _is_complete(store, facts, draws):
                extension = partial(_extend_in_folder, folder.absolute(), settings)
                return replace(_as_it_stands(store, facts), extension=extension)
            library, beginning = _rebuilt(folder, manifest, beginning, dialect)
            note = f"the library in {folder} is for another version or machine, so its model is compiled anew"
            notes += tuple(execution.logger.say([note]))
            store.progress = store.progress._replace(is_repeatable=not store.progress.kept)
            states = states if store.progress.kept else []
        job = _job(library, beginning, facts._replace(notes=notes))
        selection = Selection.of(job.model(), settings)
        if (selection.labels.names, selection.labels.moment_names) != (facts.labels.names, facts.labels.moment_names):
            cause = f"the model no longer has the nodes that {folder / RUN_FOLDER / folders.MANIFEST} lists"
            raise mistake(cause, help="start a new run; bugs2c.read_run still reads the draws of this one")
        sampling = _StreamedSampling(job, selection, execution, store)
        if draws is not None:
            sampling.aim_at(draws)
        return sampling.complete(states)


def _job(library: Lazy[Library], beginning: folders.Beginning, facts: _Facts) -> Job:
    model, data = bind(library, beginning.data, facts.settings.updates, facts.settings.seed)
    program, dialect = Lazy(partial(program_in, beginning.source)), beginning.facts.get("build", {}).get("dialect")
    return Job(model, program, data, beginning.inits, facts.settings, facts.notes, facts.axes, dialect)


def _own_library(folder: Path, manifest: Mapping[str, Any]) -> Lazy[Library] | None:
    """None if it is whole, but of another interface or for another machine."""
    if path := folders.checked_library(folder, manifest):
        with suppress(UnusableLibrary):
            return picklable(open_library(path))
    return None


def _rebuilt(
    folder: Path, manifest: Mapping[str, Any], beginning: folders.Beginning, dialect: DialectName | None
) -> tuple[Lazy[Library], folders.Beginning]:
    """A library compiled from the stored model, and the beginning with all the data that it needs."""
    # Format 1 left the data that a built library stores in that library. Such a model is named as in C, not as a file.
    path = folder / RUN_FOLDER / folders.LIBRARY
    if manifest["format"] == 1 and beginning.source.name == c_name(beginning.source.name) and path.exists():
        stored = open_library(path).stored_data()
        beginning = replace(beginning, data=stored | beginning.data)
    build = manifest.get("build") or {"dialect": None, "ranks": ranks_of(beginning.data)}
    name = c_name(Path(beginning.source.name).stem)
    return Blueprint.of(name, beginning.source, dialect or build["dialect"], build["ranks"]).compiled(), beginning


def _is_complete(store: DiskStore, facts: _Facts, draws: int | None) -> bool:
    now = store.progress
    if wanted := draws or now.draws:
        return wanted == now.kept
    if not 0 < now.goal <= now.iterations:
        return False
    return Verdict(store.draws, facts.labels.names, facts.settings.ess, now.doubts).converged


def _extend_in_folder(
    folder: Path, settings: Settings, _kept: Floats, draws: int, execution: ExecutionOptions
) -> Outcome:
    if _Facts.of(folder, folders.read_manifest(folder)).settings != settings:
        raise mistake(f"{folder} now holds another run")
    return resume(folder, draws, execution)


def read(folder: Path, with_model: bool = False) -> Outcome:
    facts = _Facts.of(folder, manifest := folders.read_manifest(folder))
    store = facts.new_store(folder)
    states = store.load(with_states=with_model)
    if not store.progress.kept:
        raise mistake(f"the run in {folder} has no draws yet")
    outcome = _as_it_stands(store, facts)
    if with_model and store.progress.is_repeatable and (library := _own_library(folder, manifest)):
        job, execution = _job(library, folders.read_beginning(folder, manifest), facts), ExecutionOptions.checked()
        outcome.draws.rerun = Repeatable.of(job, store.progress, execution.threads, execution.progress)
        chains = [Chain.restore(job.model(), state) for state in states]
        outcome.draws.record = replace(
            outcome.draws.record,
            explanation=job.model().explain(),
            chains=tuple(chain.diagnostics() for chain in chains),
            work=sum(chain.work() for chain in chains) * outcome.draws.iterations[-1],
        )
    return outcome


def _as_it_stands(store: DiskStore, facts: _Facts) -> Outcome:
    outcome, settings = (
        outcome_of(store, facts.labels, facts.axes, None),
        recorded_settings(facts.settings, store.progress),
    )
    outcome.draws.record = RunRecord(
        facts.settings.seed, facts.notes, doubts=store.progress.doubts, settings=settings, was_only_read=True
    )
    return outcome
