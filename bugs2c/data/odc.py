"""The text of a BlackBox compound document (.odc), as WinBUGS, OpenBUGS and MultiBUGS save it."""

import struct
from dataclasses import dataclass

from bugs2c.errors import mistake

SIGNATURE = b"CDOo"

_NIL, _LINK, _STORE, _ELEMENT, _NEW_LINK = range(0x80, 0x85)
_NEW_BASE_TYPE, _NEW_TYPE, _OLD_TYPE = range(0xF0, 0xF3)
_END_OF_RUNS = 0xFF
_MAX_ATTRIBUTES = 32


@dataclass(frozen=True)
class _Fold:
    is_left: bool
    is_collapsed: bool
    hidden: str


def main_text(content: bytes, name: str) -> str:
    """The document's text, with collapsed folds opened and other embedded views dropped."""
    try:
        text = _Reader(content, position=8).store()
    except (struct.error, ValueError, IndexError, RecursionError):
        raise mistake(f"{name} is a damaged .odc document", help="open it in WinBUGS and save it as text") from None
    return text.replace("\r", "\n").replace("\x0e", "\n") if isinstance(text, str) else ""


class _Reader:
    """Visits every store in file order, because each may add to the table of types that later ones refer to."""

    def __init__(self, content: bytes, position: int) -> None:
        self.content = content
        self.position = position
        self.types: list[str] = []
        self.sibling: int | None = None  # Where the store after the last one read starts.

    def store(self) -> str | _Fold | None:
        """A fold, or the first text in the store. Leaves the position at the store's end."""
        (kind,) = self._take("B")
        if kind in (_NIL, _LINK, _NEW_LINK):
            *_, comment, step = self._take("ii" if kind == _NIL else "iii")
            self.sibling = self.position + step if step > 0 or comment % 2 else None
            return None
        if kind not in (_STORE, _ELEMENT):
            raise ValueError("not a store")
        type_name = self._type_path().removesuffix("Desc")
        _, step, down, length = self._take("iIII")
        body = self.position
        if body + length > len(self.content):
            raise ValueError("cut short")
        found: str | _Fold | None
        if type_name == "TextModels.StdModel":
            found = self._text()
        elif type_name == "StdFolds.Fold":
            found = self._fold()
        else:
            found = self._first_text(body + down - 4 if down else None)
        if self.position > body + length:
            raise ValueError("overrun")
        self.position = body + length
        self.sibling = body + step - 8 if step else None
        return found

    def _first_text(self, child: int | None) -> str | None:
        texts = []
        while child is not None:
            if child < self.position:
                raise ValueError("stores overlap")
            self.position = child
            texts.append(self.store())
            child = self.sibling
        return next((text for text in texts if isinstance(text, str)), None)

    def _type_path(self) -> str:
        path = []
        kind = _NEW_TYPE
        while kind == _NEW_TYPE:
            (kind,) = self._take("B")
            if kind == _OLD_TYPE:
                path.append(self.types[self._take("I")[0]])
            elif kind in (_NEW_TYPE, _NEW_BASE_TYPE):
                self.types.append(self._string())
                path.append(self.types[-1])
            else:
                raise ValueError("not a type")
        return path[0]

    def _fold(self) -> _Fold:
        side, state = self._take("3xhh")
        self._string()
        hidden = self.store()
        return _Fold(side == 0, state == 0, hidden if isinstance(hidden, str) else "")

    def _text(self) -> str:
        (size,) = self._take("6xI")
        characters = self.position + size
        attributes = 0
        pieces: list[str] = []
        open_folds: list[tuple[_Fold, int]] = []
        while (attribute := self._take("B")[0]) != _END_OF_RUNS:
            if attribute == attributes:
                self.store()
                attributes = min(attributes + 1, _MAX_ATTRIBUTES)
            (length,) = self._take("i")
            run = self.content[characters : characters + abs(length)]
            characters += abs(length) or 1
            if length:
                pieces.append(run.decode("latin-1") if length > 0 else _wide(run))
                continue
            self._take("ii")
            view = self.store()
            if isinstance(view, _Fold) and view.is_left:
                open_folds.append((view, len(pieces)))
            elif isinstance(view, _Fold) and open_folds:
                fold, start = open_folds.pop()
                if fold.is_collapsed:  # What is on show is only a caption.
                    pieces[start:] = [fold.hidden]
        self.position = characters
        return "".join(pieces)

    def _take(self, layout: str) -> tuple[int, ...]:
        fields = struct.unpack_from("<" + layout, self.content, self.position)
        self.position += struct.calcsize("<" + layout)
        return fields

    def _string(self) -> str:
        start, self.position = self.position, self.content.index(0, self.position) + 1
        return self.content[start : self.position - 1].decode("latin-1")


def _wide(run: bytes) -> str:
    """Two-byte characters are UTF-16 with the top bit flipped."""
    units = bytearray(run)
    units[1::2] = bytes(high ^ 0x80 for high in run[1::2])
    return units.decode("utf-16-le", errors="replace")
