"""A user's file as bytes or as plain text."""

import json
from pathlib import Path

from bugs2c.data import odc
from bugs2c.errors import Source, mistake
from bugs2c.syntax.text import plain_source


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
    try:
        text = content.decode(json.detect_encoding(content), errors="surrogateescape")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text or text.startswith("{\\rtf"):
        raise mistake(f"{path} is not a text file", help="save it as plain text, or a spreadsheet as CSV")
    return plain_source(str(path), text)
