"""Finding a user's file, and reading it as bytes or as plain text."""

import os
from pathlib import Path

from bugs2c.data import odc
from bugs2c.errors import Source, mistake
from bugs2c.syntax.text import plain_source


def in_any_case(path: Path) -> Path:
    """The file of this name or, failing that, one that differs only in case, as DOS and Windows allow."""
    if os.path.exists(path) or not os.path.isdir(path.parent):  # Unlike Path's, these take names of any length.
        return path
    return next((other for other in sorted(path.parent.glob("*")) if other.name.lower() == path.name.lower()), path)


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise mistake(f"cannot read {path}: {(error.strerror or 'failed').lower()}") from None


def read_source(path: Path) -> Source:
    """The text of a plain file or of a WinBUGS document."""
    content = read_bytes(path)
    if content.startswith(odc.SIGNATURE):
        return plain_source(str(path), odc.main_text(content, str(path)))
    return text_source(path, content)


def text_source(path: Path, content: bytes) -> Source:
    try:
        text = decoded(content)
    except UnicodeDecodeError as error:
        raise mistake(f"{path} starts as UTF-16 text does, but is damaged at byte {error.start}") from None
    if "\0" in text or text.startswith("{\\rtf"):
        raise mistake(f"{path} is not a text file", help="save it as plain text, or a spreadsheet as .xlsx or CSV")
    return plain_source(str(path), text)


def decoded(content: bytes) -> str:
    if content.isascii():  # Spares most runs an import that takes as long as their sampling.
        return content.decode()
    from ftfy import guess_bytes

    return guess_bytes(content)[0]
