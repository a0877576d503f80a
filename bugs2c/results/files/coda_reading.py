"""Reading the CODA files of classic BUGS, WinBUGS, OpenBUGS, JAGS and bugs2c."""

import codecs
import io
import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count, takewhile
from os import PathLike
from pathlib import Path

import numpy as np

from bugs2c.data.files import read_bytes, read_source
from bugs2c.data.values import Floats
from bugs2c.errors import Source, Span, mistake
from bugs2c.results.fit import Fit
from bugs2c.results.nodes import NodeIndex, first_few
from bugs2c.results.record import RunRecord

FilePath = str | PathLike[str]

# The ending of an index file's name, and that of chain c's file in its place.
_LAYOUTS = {"index.txt": "chain{}.txt", "Index.txt": "{}.txt", ".ind": ".out", ".IND": ".OUT"}
_ENTRY = re.compile(r"\s*(\S.*?)\s+(\d+)\s+(\d+)\s*")
_LINE = re.compile(r"^.*\S.*$", re.MULTILINE)


@dataclass(frozen=True)
class _Entry:
    name: str
    lines: slice


def read_coda(path: FilePath, chains: Sequence[FilePath] = (), *, monitor: str | Iterable[str] = ()) -> Fit:
    """Read an index file, or the one in a folder. `chains` is needed only if their files are named unusually.

    `monitor` picks nodes. If they were recorded at different iterations, the fit has those that they share.
    """
    index = _index_in(Path(path)) if Path(path).is_dir() else Path(path)
    entries = _read_index(read_source(index))
    if wanted := [monitor] if isinstance(monitor, str) else list(monitor):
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
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    names = [entry.name for entry in entries]
    return Fit(draws, names, first_iteration=shared.start, thin=shared.step, record=RunRecord(notes=tuple(notes)))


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
        parts = _ENTRY.fullmatch(line[0])
        if not parts or not 1 <= int(parts[2]) <= int(parts[3]):
            raise mistake("expected a node's name, its first line and its last line", Span(source, *line.span()))
        entries.append(_Entry("".join(parts[1].strip("\"'").split()), slice(int(parts[2]) - 1, int(parts[3]))))
    if not entries:
        raise mistake(f"{source.name} names no nodes")
    return entries


def _read_chain(path: Path, needed: int) -> Floats:
    """The iterations and the values."""
    content = read_bytes(path).removeprefix(codecs.BOM_UTF8).replace(b"NA", b"nan")
    try:
        with warnings.catch_warnings(action="ignore"):  # An empty file is refused below.
            table = np.loadtxt(io.TextIOWrapper(io.BytesIO(content), "ascii"), usecols=(0, 1), ndmin=2)
    except ValueError:
        source = read_source(path)
        line = next((line for line in _LINE.finditer(source.text) if not _is_pair(line[0])), None)
        span = Span(source, *line.span()) if line else Span(source, 0, 1)
        raise mistake("expected an iteration and a value", span) from None
    if len(table) < needed:
        raise mistake(f"{path} has {len(table):,} lines, but its index needs {needed:,}", note="it may be cut short")
    return table.T


def _is_pair(line: str) -> bool:
    try:
        return len([float(word) for word in line.replace("NA", "nan").split()]) >= 2
    except ValueError:
        return False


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
