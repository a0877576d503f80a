"""A model file as it is read, with all else that decides its C."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from bugs2c.compilation.parse_cache import parsed
from bugs2c.data import Document, Values, document_from_text, gather, read_document
from bugs2c.data.values import copied
from bugs2c.errors import mistake
from bugs2c.native.builder import Stored
from bugs2c.native.interface import c_name
from bugs2c.native.library import is_library
from bugs2c.notes import Notes
from bugs2c.syntax import model_start
from bugs2c.syntax.tree import DialectName

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Request:
    name: str
    document: Document
    data: Values
    dialect: DialectName | None
    notes: tuple[str, ...]

    @property
    def ranks(self) -> dict[str, int]:
        return ranks_of(self.document.data | self.data)

    def translate(self) -> str:
        from bugs2c.compiler import translate

        return translate(self.document.program, self.dialect, self.ranks)


def ranks_of(data: Values) -> dict[str, int]:
    return {name: array.values.ndim if array.values.size != 1 else 0 for name, array in sorted(data.items())}


def read_request(path: FilePath | None, data: Any, dialect: DialectName | None, code: str | None = None) -> Request:
    if dialect is not None and dialect not in get_args(DialectName):
        raise mistake(f"there is no dialect {dialect!r}", help=f"choose from {', '.join(get_args(DialectName))}")
    if path is not None and code is None:
        if is_library(Path(path)):
            raise mistake(f"{path} is a library, not a model", help="use it with `bugs2c run` or `bugs2c.load`")
        name, document = c_name(Path(path).stem), read_document(Path(path), parsed)
    elif code is not None and path is None:
        name, document = "model", document_from_text(code, parse=parsed)
    else:
        raise TypeError("give either a model file's path or code=")
    given = gather(data, document.program)
    if not document.program.doubt:  # The form of the data cannot settle that: R writes the same for JAGS and NIMBLE.
        dialect = dialect or document.dialect or given.dialect
    return Request(name, document, copied(given.values), dialect, (*document.notes, *given.notes))


def translate_to_keep(request: Request) -> tuple[str, Stored]:
    """The C of a library for the user to keep, and what it stores of the model file."""
    code, document = request.translate(), request.document
    unread = ["a data file that the model names is missing, so the library stores no data"] if document.missing else []
    Notes().say([*request.notes, *unread])
    source = document.program.source
    stored = Stored(source.text[model_start(source) : parsed(source)[1].start], document.data, document.inits)
    return code, stored
