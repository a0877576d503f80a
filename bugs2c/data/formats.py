"""Chooses the reader for a file or an object."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from bugs2c.data.arrow import read_arrow_file
from bugs2c.data.delimited import read_delimited
from bugs2c.data.excel import read_workbook
from bugs2c.data.files import read_bytes, read_source, text_source
from bugs2c.data.json_file import read_json
from bugs2c.data.large_table import LARGE, read_large_table
from bugs2c.data.npz import read_npz
from bugs2c.data.objects import is_frame, read_frame, read_mapping
from bugs2c.data.r_dump import read_dump
from bugs2c.data.rds import read_rds
from bugs2c.data.sections import read_sections
from bugs2c.data.values import Reading, Section
from bugs2c.errors import Source, Span, mistake

BINARY_READERS: dict[str, Callable[[Path], Reading | list[Section]]] = {
    ".npz": read_npz,
    **dict.fromkeys((".rds", ".rdata", ".rda"), read_rds),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".feather", ".arrow"), read_arrow_file),
}
_HEAD_BYTES = 1 << 16
_JSON = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')
_WINBUGS = re.compile(r"^END\b|\blist\(", re.MULTILINE)
_OTHER_FORMAT = re.compile(r"^END\b|\blist\s*\(|<-|\[\s*[],]", re.MULTILINE | re.IGNORECASE)
# Nothing but comments, or `name = value`. Excel's `sep=;` opens a table.
_PLAIN_ASSIGNMENTS = re.compile(r"(?:\s|#.*+)*+(?:\Z|(?!sep=)[\w.]+\s*=)")


def read_any(item: object) -> Reading | list[Section]:
    """The values or, for a text that may hold both data and initial values, its sections."""
    if isinstance(item, str | os.PathLike):
        return _read_file(Path(item))
    if isinstance(item, Reading):
        return item
    if isinstance(item, Mapping):
        return read_mapping(item)
    if is_frame(item):
        return read_frame(item)
    raise mistake(
        f"cannot take values from an object of type {type(item).__name__}",
        help='pass a mapping such as {"y": y}, a data frame or a path',
    )


def _read_file(path: Path) -> Reading | list[Section]:
    suffix = path.suffix.lower()
    if suffix in BINARY_READERS:
        return BINARY_READERS[suffix](path)
    if (head := _head_of_large_table(path)) and (table := read_large_table(path, head)):
        return table
    source = read_source(path)
    if not source.text.strip():
        raise mistake(f"{path} is empty", help="for no values at all, write list()")
    if suffix == ".json" or _JSON.match(source.text):
        return read_json(source)
    if suffix in (".csv", ".tsv") and not _WINBUGS.search(source.text):
        return read_delimited(source)
    if sections := read_sections(Span(source, 0, len(source.text)), may_be_dump=True):
        return sections
    if _PLAIN_ASSIGNMENTS.match(source.text):
        return read_dump(source, 0) or Reading()
    return read_delimited(source)


def _head_of_large_table(path: Path) -> Source | None:
    """The first lines of a large file, unless they show another format."""
    if not os.path.isfile(path) or os.path.getsize(path) < LARGE:
        return None
    content = read_bytes(path, _HEAD_BYTES)
    if b"\0" in content:  # UTF-16, or a WinBUGS document
        return None
    lines = content.splitlines(keepends=True)[:-1]
    head = text_source(path, b"".join(lines))
    is_other = _OTHER_FORMAT.search(head.text) or _PLAIN_ASSIGNMENTS.match(head.text) or _JSON.match(head.text)
    return None if is_other or head.text.count("\n") != len(lines) else head
