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


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise mistake(f"cannot read {path}: {(error.strerror or 'failed').lower()}") from None


def read_source(path: Path) -> Source:
    """The text of a plain file or of a WinBUGS document."""
    content = read_bytes(path)
    if content.startswith(odc.SIGNATURE):
        return plain_source(str(path), odc.main_text(content, str(path)))
    text = decoded(content)
    if "\0" in text or text.startswith("{\\rtf"):
        raise mistake(f"{path} is not a text file", help="save it as plain text, or a spreadsheet as CSV")
    return plain_source(str(path), text)


def decoded(content: bytes) -> str:
    if content.isascii():  # Spares most runs an import that takes as long as their sampling.
        return content.decode()
    from bs4.dammit import UnicodeDammit

    return str(UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup)
