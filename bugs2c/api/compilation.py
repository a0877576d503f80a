"""From a model's text, or a built library, to a Model."""

import json
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, get_args

from bugs2c.api.inputs import Inputs
from bugs2c.api.model import Model
from bugs2c.api.parse_cache import own_digest, parsed
from bugs2c.data import Document, Values, document_from_text, gather, read_document
from bugs2c.errors import BugsError, Source, mistake
from bugs2c.native.builder import Build, Stored, build_library
from bugs2c.native.cache import digest, entry, remove
from bugs2c.native.interface import c_name
from bugs2c.native.library import Library, OutdatedLibrary, is_library, open_cached, open_library
from bugs2c.native.toolchain import Toolchain, find_toolchain
from bugs2c.run.binding import copied
from bugs2c.run.lazy import Lazy
from bugs2c.run.notes import Notes
from bugs2c.syntax import model_start
from bugs2c.syntax.tree import Dialect, Program

if TYPE_CHECKING:
    from bugs2c.compiler import Translation

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Request:
    """A model that has been read, with all else that decides its C."""

    name: str
    document: Document
    data: Values
    dialect: Dialect | None
    notes: tuple[str, ...]

    @property
    def ranks(self) -> dict[str, int]:
        return {name: array.values.ndim for name, array in sorted((self.document.data | self.data).items())}

    def translate(self) -> "Translation":
        from bugs2c.compiler import translate

        return translate(self.document.program, self.dialect, self.ranks)


def compile(
    path: FilePath | None = None, data: Any = None, dialect: Dialect | None = None, *, code: str | None = None
) -> Model:
    """Compile the model in a file, or in the text `code`. `data` becomes the default for `sample`."""
    return compile_request(read_request(path, data, dialect, code))


def load(path: FilePath) -> Model:
    """Load a library that `build` wrote. It needs no compiler, unless the library is from bugs2c 0.1."""
    library, file = open_library(Path(path)), os.path.abspath(path)
    program = Lazy(partial(program_in, Source(library.name, library.stored_text())))
    if not isinstance(library, OutdatedLibrary):
        return Model(portable(library), Inputs(program, own_inits=library.stored_inits(), file=file))
    ranks = {each.name: each.rank for each in library.names() if each.rank and not each.is_logical}
    try:
        rebuilt, notes = Blueprint(library.name, program().source, program, None, ranks).compiled()
    except BugsError as error:
        cause = f"{path} is from bugs2c 0.1, and the model that it stores could not be compiled anew"
        raise mistake(cause, note=error.cause, help="build it again from the model's file") from None
    note = f"{path} is from bugs2c 0.1, so the model that it stores is compiled anew; build it again to save that step"
    return Model(rebuilt, Inputs(program, library.stored_data(), library.stored_inits(), file=file), [note, *notes])


def portable(library: Library) -> Lazy[Library]:
    """A built library that pickles as its content."""
    return Lazy(partial(_library_from, f"lib{library.name}", library.content), library)


def _library_from(name: str, content: bytes) -> Library:
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return open_library(Path(folder, name))


def program_in(source: Source) -> Program:
    return parsed(source)[0]


def build(
    path: FilePath,
    data: Any = None,
    dialect: Dialect | None = None,
    *,
    output: FilePath = ".",
    portable: bool = False,
) -> Build:
    """Write libNAME.so, NAME.c and NAME.h, with the model file's own data and initial values stored as defaults.

    `data` is not stored: it only settles the dialect, and the rank of names that are never subscripted.
    """
    request = read_request(path, data, dialect)
    code, stored = translate_to_keep(request)
    toolchain = find_toolchain(portable=portable)
    built = build_library(request.name, code, toolchain, stored)
    _show_compiler_output(built, toolchain)
    return built.copy_to(Path(output))


def translate_to_keep(request: Request) -> tuple[str, Stored]:
    """The C of a library for the user to keep, and what it stores of the model file."""
    translation, document = request.translate(), request.document
    unread = ["a data file that the model names is missing, so the library stores no data"] if document.missing else []
    Notes().say([*request.notes, *translation.notes, *unread])
    source = document.program.source
    stored = Stored(source.text[model_start(source) : parsed(source)[1].start], document.data, document.inits)
    return translation.code, stored


def read_request(path: FilePath | None, data: Any, dialect: Dialect | None, code: str | None = None) -> Request:
    if dialect is not None and dialect not in get_args(Dialect):
        raise mistake(f"there is no dialect {dialect!r}", help=f"choose from {', '.join(get_args(Dialect))}")
    if path is not None and code is None:
        if is_library(Path(path)):
            raise mistake(f"{path} is a library, not a model", help="use it with `bugs2c run` or `bugs2c.load`")
        name, document = c_name(Path(path).stem), read_document(Path(path), parsed)
    elif code is not None and path is None:
        name, document = "model", document_from_text(code, parse=parsed)
    else:
        raise TypeError("give either a model file's path or code=")
    given = gather(data, document.program)
    dialect = dialect or document.dialect or given.dialect
    return Request(name, document, copied(given.values), dialect, (*document.notes, *given.notes))


@dataclass(frozen=True)
class Blueprint:
    """What a process on any machine needs to build the library for itself."""

    name: str
    source: Source
    program: Lazy[Program]
    dialect: Dialect | None
    ranks: dict[str, int]

    def library(self) -> Library:
        built, _ = _cached_build(self, find_toolchain())
        return open_cached(built.library, built.name)

    def compiled(self) -> tuple[Lazy[Library], list[str]]:
        """The library, and the compiler's notes."""
        toolchain = find_toolchain()
        built, notes = _cached_build(self, toolchain)
        _show_compiler_output(built, toolchain)
        return Lazy(self.library, open_cached(built.library, built.name)), notes


def compile_request(request: Request) -> Model:
    document, source = request.document, request.document.program.source
    program = Lazy(partial(program_in, source), document.program)
    library, notes = Blueprint(request.name, source, program, request.dialect, request.ranks).compiled()
    file = os.path.abspath(source.name)
    inputs = Inputs(program, document.data, document.inits, document.missing, request.data, file)
    return Model(library, inputs, [*request.notes, *notes])


def _cached_build(request: Blueprint, toolchain: Toolchain) -> tuple[Build, list[str]]:
    """Remember which library a request led to, so that asking again needs no translation."""

    def fill(folder: Path) -> None:
        from bugs2c.compiler import translate

        translation = translate(request.program(), request.dialect, request.ranks)
        built = build_library(request.name, translation.code, toolchain, Stored())
        (folder / "model.json").write_text(json.dumps({"library": built.folder.name, "notes": translation.notes}))

    source = request.source
    key = digest(own_digest(), toolchain, request.name, source.name, source.text, request.dialect, request.ranks)
    folder = entry("models", key, fill)
    record = json.loads((folder / "model.json").read_text())
    built = Build.cached(record["library"], request.name)
    if built is None:
        remove(folder)
        return _cached_build(request, toolchain)
    return built, record["notes"]


def _show_compiler_output(built: Build, toolchain: Toolchain) -> None:
    if toolchain.user_flags:  # Whoever adds flags may have asked for a report.
        print(built.compiler_output(), end="", file=sys.stderr)
