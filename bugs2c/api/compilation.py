"""From a model's text, or a built library, to a Model."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from bugs2c.api.model import Model
from bugs2c.compilation.blueprint import Blueprint, picklable, show_compiler_output
from bugs2c.compilation.parse_cache import program_in
from bugs2c.compilation.request import FilePath, Request, read_request, translate_to_keep
from bugs2c.errors import BugsError, Source, mistake
from bugs2c.lazy import Lazy
from bugs2c.native.builder import Build, build_library
from bugs2c.native.library import OutdatedLibrary, open_library
from bugs2c.native.toolchain import find_toolchain
from bugs2c.run.inputs import Inputs
from bugs2c.syntax.tree import DialectName


def compile(
    path: FilePath | None = None, data: Any = None, dialect: DialectName | None = None, *, code: str | None = None
) -> Model:
    """Compile the model in a file, or in the text `code`. `data` becomes the default for `sample`."""
    return compile_request(read_request(path, data, dialect, code))


def load(path: FilePath) -> Model:
    """Load a library that `build` wrote. It needs no compiler, unless the library is from bugs2c 0.1."""
    library, file = open_library(Path(path)), os.path.abspath(path)
    program = Lazy(partial(program_in, Source(library.name, library.stored_text())))
    if not isinstance(library, OutdatedLibrary):
        return Model(picklable(library), Inputs(program, own_inits=library.stored_inits(), file=file))
    try:
        rebuilt = Blueprint.of(library.name, program().source, None, library.ranks()).compiled()
    except BugsError as error:
        cause = f"{path} is from bugs2c 0.1, and the model that it stores could not be compiled anew"
        raise mistake(cause, note=error.cause, help="build it again from the model's file") from None
    note = f"{path} is from bugs2c 0.1, so the model that it stores is compiled anew; build it again to save that step"
    return Model(rebuilt, Inputs(program, library.stored_data(), library.stored_inits(), file=file), [note])


def build(
    path: FilePath,
    data: Any = None,
    dialect: DialectName | None = None,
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
    show_compiler_output(built, toolchain)
    return built.copy_to(Path(output))


def compile_request(request: Request) -> Model:
    document, source = request.document, request.document.program.source
    program = Lazy(partial(program_in, source), document.program)
    library = Blueprint(request.name, source, program, request.dialect, request.ranks).compiled()
    file = os.path.abspath(source.name)
    inputs = Inputs(program, document.data, document.inits, document.missing, request.data, file, request.dialect)
    return Model(library, inputs, [*request.notes])
