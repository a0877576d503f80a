"""Documents are put together here, store by store."""

import struct

import pytest

from bugs2c.data import read_data, read_document
from bugs2c.data.odc import main_text
from bugs2c.errors import BugsError

NIL = b"\x80" + bytes(8)


def store(name, body, down=0):
    return b"\x82\xf0" + name.encode() + b"Desc\0" + struct.pack("<4i", 0, 0, down, len(body)) + body


def text(*runs):
    """A run is a string, or the store of an embedded view."""
    entries, characters = b"", b""
    for number, run in enumerate(runs):
        entries += b"\0" + (b"" if number else store("TextModels.Attributes", b""))
        if isinstance(run, bytes):
            entries, characters = entries + bytes(12) + run, characters + b"\x02"
        elif run.isascii():
            entries, characters = entries + struct.pack("<i", len(run)), characters + run.encode()
        else:
            entries += struct.pack("<i", -2 * len(run))
            characters += b"".join(struct.pack("<H", ord(character) ^ 0x8000) for character in run)
    return store("TextModels.StdModel", bytes(6) + struct.pack("<i", len(entries) + 1) + entries + b"\xff" + characters)


def fold(shown, hidden, is_open):
    ends = ((0, text(hidden)), (1, NIL))
    left, right = (store("StdFolds.Fold", struct.pack("<3xhhx", side, is_open) + inner) for side, inner in ends)
    return left, shown, right


def document(*runs):
    return b"CDOo" + bytes(4) + store("Documents.StdDocument", bytes(3) + text(*runs), down=7)


def test_folds_give_their_content_and_other_views_are_dropped():
    box = store("TextViews.StdView", text("results"), down=4)
    content = document("a\r", *fold("caption", "b", False), box, *fold("c", "caption", True), "\u2019")
    assert main_text(content, "a.odc") == "a\nbc\u2019"


def test_models_and_data(save, plain):
    content = document("model { y ~ dnorm(m, 1) }\r", *fold("Data", "list(y = 1, m = \u22122)", False))
    assert plain(read_document(save(content, "a.odc")).data) == {"y": 1, "m": -2}
    assert plain(read_data(save(document("list(N = 1", "2)"), "b.odc"))) == {"N": 12}


def test_damaged_document(save):
    with pytest.raises(BugsError, match="damaged"):
        read_data(save(document("list(N = 1)")[:-3], "a.odc"))
