"""Libraries that pickle: as the means to build them, or as their content."""

import json
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from bugs2c.compilation.parse_cache import own_digest, program_in
from bugs2c.errors import Source
from bugs2c.lazy import Lazy
from bugs2c.native.builder import Build, Stored, build_library
from bugs2c.native.cache import digest, entry, remove
from bugs2c.native.library import Library, open_cached, open_library
from bugs2c.native.toolchain import Toolchain, find_toolchain
from bugs2c.syntax.tree import DialectName, Program


@dataclass(frozen=True)
class Blueprint:
    """What a process on any machine needs to build the library for itself."""

    name: str
    source: Source
    program: Lazy[Program]
    dialect: DialectName | None
    ranks: dict[str, int]

    @classmethod
    def of(cls, name: str, source: Source, dialect: DialectName | None, ranks: dict[str, int]) -> Self:
        return cls(name, source, Lazy(partial(program_in, source)), dialect, ranks)

    def library(self) -> Library:
        built = _cached_build(self, find_toolchain())
        return open_cached(built.library, built.name)

    def compiled(self) -> Lazy[Library]:
        toolchain = find_toolchain()
        built = _cached_build(self, toolchain)
        show_compiler_output(built, toolchain)
        return Lazy(self.library, open_cached(built.library, built.name))


def _cached_build(request: Blueprint, toolchain: Toolchain) -> Build:
    """Remember which library a request led to, so that asking again needs no translation."""

    def fill(folder: Path) -> None:
        from bugs2c.compiler import translate

        code = translate(request.program(), request.dialect, request.ranks)
        built = build_library(request.name, code, toolchain, Stored())
        (folder / "model.json").write_text(json.dumps({"library": built.folder.name}))

    source = request.source
    key = digest(own_digest(), toolchain, request.name, source.name, source.text, request.dialect, request.ranks)
    folder = entry("models", key, fill)
    record = json.loads((folder / "model.json").read_text())
    built = Build.cached(record["library"], request.name)
    if built is None:
        remove(folder)
        return _cached_build(request, toolchain)
    return built


def show_compiler_output(built: Build, toolchain: Toolchain) -> None:
    if toolchain.user_flags:  # Whoever adds flags may have asked for a report.
        print(built.compiler_output(), end="", file=sys.stderr)


def picklable(library: Library) -> Lazy[Library]:
    """A built library that pickles as its content."""
    return Lazy(partial(_library_from, f"lib{library.name}", library.content), library)


def _library_from(name: str, content: bytes) -> Library:
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return open_library(Path(folder, name))
