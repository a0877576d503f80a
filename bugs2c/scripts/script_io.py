"""Where a script's files are, and what it has printed."""

import os
import re
from pathlib import Path

from bugs2c.data.files import in_any_case
from bugs2c.errors import mistake
from bugs2c.notes import Notes
from bugs2c.writing import staged

_DRIVE = re.compile(r"[A-Za-z]:/")


def file_stem(node: str) -> str:
    """`Y_2_3` for `Y[2,3]`."""
    return re.sub(r"[^\w.]+", "_", node).rstrip("_")


class ScriptIO:
    def __init__(self, script: Path | None = None) -> None:
        self.folder = Path()
        self.log: list[str] = []
        self.notes = Notes()
        self._beside = script.parent if script else None  # The folder to try if the first file read is not here.

    def say(self, text: str) -> None:
        self.log.append(text)
        print(text, flush=True)

    def note(self, *remarks: str) -> None:
        self.notes.say(remarks)

    def enter(self, name: str) -> None:
        folder = self.source(name)
        if not folder.is_dir():
            raise mistake(f"there is no folder {folder}")
        self.folder = folder

    def source(self, name: str) -> Path:
        """A file to read. Scripts written on Windows spell names in either case."""
        path = in_any_case(self.path(name))
        beside, self._beside = self._beside, None
        if beside and beside != self.folder and not os.path.exists(path):
            self.folder, here = beside, self.folder
            if os.path.exists(found := self.source(name)):
                self.note(f"the script's files are read and written beside it, in {beside}")
                return found
            self.folder = here
        return path

    def path(self, name: str) -> Path:
        """Off Windows, a path from a drive stands for its longest ending whose folder is found here."""
        if "\0" in name:
            raise mistake("a file's name cannot hold a NUL character")
        name = name.replace("\\", "/")
        if os.name == "nt" or not _DRIVE.match(name):
            return self.folder / name
        parts = Path(name).parts
        endings = (self.folder.joinpath(*parts[cut:]) for cut in range(1, len(parts)))
        path = next((ending for ending in endings if os.path.isdir(ending.parent)), self.folder)
        self.note(f"{Path(name).parent} is taken to mean {path.parent.resolve()}")
        return path

    def write(self, name: str, text: str) -> None:
        path = self.path(name)
        with staged(path.parent) as scratch:
            (scratch / path.name).write_text(text, encoding="utf-8")

    def save_log(self, name: str) -> None:
        self.write(name, "".join(f"{line}\n" for line in self.log))
