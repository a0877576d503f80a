"""Reading the CODA files of classic BUGS, WinBUGS, OpenBUGS, JAGS and bugs2c."""

import json
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count, takewhile
from os import PathLike
from pathlib import Path

import numpy as np

from bugs2c.data.files import read_source
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.labels import AxisLabels
from bugs2c.draws.nodes import NodeIndex, first_few
from bugs2c.draws.record import RunRecord
from bugs2c.errors import Source, Span, mistake
from bugs2c.notes import Notes
from bugs2c.storage.destination import LABELS_FILE
from bugs2c.storage.folder import reading

FilePath = str | PathLike[str]

# The ending of an index file's name, and that of chain c's file in its place.
_LAYOUTS = {"index.txt": "chain{}.txt", "Index.txt": "{}.txt", ".ind": ".out", ".IND": ".OUT"}
_NUMBER = r"\d+(?:\.\d*)?(?:[eE]\+?\d+)?"
_ENTRY = re.compile(rf"\s*+(\S.*?)(?<=\S)\s++({_NUMBER})\s++({_NUMBER})\s*")
_LINE = re.compile(r"^[^\S\n]*+\S.*", re.MULTILINE)  # that is not blank


@dataclass(frozen=True)
class _Entry:
    name: str
    lines: slice


def read_coda(path: FilePath, chains: Sequence[FilePath] = (), *, monitor: str | Iterable[str] = ()) -> Draws:
    """See `bugs2c.read_coda`."""
    index = _index_in(Path(path)) if Path(path).is_dir() else Path(path)
    entries, labels = _read_index(read_source(index)), _labels_beside(index)
    if wanted := list(map(labels.indexed, [monitor] if isinstance(monitor, str) else monitor)):
        entries = [entries[row] for row in NodeIndex([entry.name for entry in entries], {}).recorded(wanted)]
    files = [Path(chain) for chain in chains] or _chain_files(index)
    notes: list[str] = []
    for number, file in enumerate(files):
        iterations, values = _read_chain(file, max(entry.lines.stop for entry in entries))
        if not number:
            first_iterations, (shared, lines) = iterations, _shared_iterations(file, entries, iterations, notes)
            draws = np.empty((len(files), *lines.shape))
        elif not np.array_equal(iterations[lines], first_iterations[lines]):
            raise mistake(f"{files[0]} and {file} hold different iterations", note="they may be from different runs")
        draws[number] = values[lines]
    Notes().say(notes)
    names = [entry.name for entry in entries]
    found = Draws(draws, names, first_iteration=shared.start, thin=shared.step, record=RunRecord(notes=tuple(notes)))
    found.labels = labels
    return found


def _labels_beside(index: Path) -> AxisLabels:
    if index.name != "CODAindex.txt" or not (path := index.with_name(LABELS_FILE)).exists():
        return AxisLabels()
    with reading(path):
        return AxisLabels.from_json(json.loads(path.read_bytes()))


def _index_in(folder: Path) -> Path:
    # Classic BUGS's bugs1.ind indexes statistics, not draws.
    found = sorted(p.name for p in folder.iterdir() if p.name.endswith(tuple(_LAYOUTS)) and p.stem.lower() != "bugs1")
    if len(found) != 1:
        cause = f"several CODA index files: {first_few(found)}" if found else "no CODA index file"
        raise mistake(f"{folder} holds {cause}", help="name the index file itself")
    return folder / found[0]


def _chain_files(index: Path) -> list[Path]:
    for ending, pattern in _LAYOUTS.items():
        if index.name.endswith(ending):
            numbers = count(1) if "{}" in pattern else [1]
            paths = (index.with_name(index.name.removesuffix(ending) + pattern.format(number)) for number in numbers)
            if found := list(takewhile(Path.is_file, paths)):
                return found
    raise mistake(f"cannot find the chains' files that go with {index}", help="name them after the index file")


def _read_index(source: Source) -> list[_Entry]:
    entries = []
    for line in _LINE.finditer(source.text):
        parts = _ENTRY.fullmatch(line[0].replace('"', ""))
        first, last = (float(parts[2]), float(parts[3])) if parts else (0.0, 0.0)  # R writes 100000 as 1e+05.
        if not (parts and 1 <= first <= last and first.is_integer() and last.is_integer()):
            raise mistake("expected a node's name, its first line and its last line", Span(source, *line.span()))
        entries.append(_Entry("".join(parts[1].strip("'").split()), slice(int(first) - 1, int(last))))
    if not entries:
        raise mistake(f"{source.name} names no nodes")
    return entries


def _read_chain(path: Path, needed: int) -> Floats:
    """The iterations and the values."""
    try:
        with path.open(encoding="ascii") as file:  # The usual file is never held as text.
            table = _pairs(file)
    except (OSError, ValueError):
        table = _pairs_in_text(read_source(path))
    if len(table) < needed:
        raise mistake(f"{path} has {len(table):,} lines, but its index needs {needed:,}", note="it may be cut short")
    return table.T


def _pairs(lines: Iterable[str]) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # An empty file is refused as too short.
        table = np.loadtxt(lines, ndmin=2, quotechar='"')
    if table.size and (table.shape[1] != 2 or not np.isfinite(table[:, 0]).all()):
        raise ValueError
    return table


def _pairs_in_text(source: Source) -> Floats:
    """Read a file that has NA or another encoding, or else say where it is wrong."""
    try:
        return _pairs(line[0].replace("NA", "nan") for line in _LINE.finditer(source.text))
    except ValueError:
        wrong = next((line.span() for line in _LINE.finditer(source.text) if not _is_pair(line[0])), (0, 1))
        note = "spaces or tabs part the two, and the decimal mark is a point"
        raise mistake("expected an iteration and a value", Span(source, *wrong), note=note) from None


def _is_pair(line: str) -> bool:
    try:
        iteration, _ = map(float, line.replace("NA", "nan").replace('"', "").split())
    except ValueError:
        return False
    return math.isfinite(iteration)


def _shared_iterations(
    path: Path, entries: Sequence[_Entry], iterations: Floats, notes: list[str]
) -> tuple[range, np.ndarray]:
    """The iterations at which every node was recorded, and their lines as a (draw, node) array."""
    patterns = {iterations[entry.lines].tobytes(): entry for entry in entries}
    for entry in patterns.values():
        if not (np.diff(iterations[entry.lines]) > 0).all():
            raise mistake(f"the iterations of {entry.name} in {path} do not rise", note="the index may be another's")
    shared = reduce(np.intersect1d, (iterations[entry.lines] for entry in patterns.values()))
    differing = first_few([entry.name for entry in patterns.values()])
    if not len(shared):
        raise mistake(f"{differing} were not recorded at the same iterations", help="choose nodes to read together")
    if len(patterns) > 1:
        notes.append(f"{differing} were recorded at different iterations; only the {len(shared):,} shared are read")
    steps = np.unique(np.diff(shared)).tolist() or [1]
    if len(steps) > 1:
        notes.append(f"the iterations in {path} are unevenly spaced, so the draws are numbered one after another")
    step = int(steps[0]) if len(steps) == 1 else 1
    lines = np.column_stack([entry.lines.start + iterations[entry.lines].searchsorted(shared) for entry in entries])
    return range(int(shared[0]), int(shared[0]) + step * len(shared), step), lines
