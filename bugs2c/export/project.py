"""The files of an exported project."""

import os
import re
from pathlib import Path
from typing import Any

from bugs2c.codegen.rendering import render
from bugs2c.compilation.request import FilePath, read_request, translate_to_keep
from bugs2c.errors import mistake
from bugs2c.native.builder import BANNER, is_generated, library_texts
from bugs2c.native.toolchain import FLAGS
from bugs2c.resources import RUNTIME
from bugs2c.syntax.tree import DialectName
from bugs2c.writing import staged

_EXTERNAL_NAME = re.compile(r"^(?!static|typedef|B2C_INLINE)\w[\w *]*\b(b2c_\w+)(?:[(\[]| =)", re.MULTILINE)
_PREFIXES = "b2c_prefix.h"


def export(
    path: FilePath, data: Any = None, dialect: DialectName | None = None, *, output: FilePath, portable: bool = False
) -> Path:
    """Write a self-contained C project with a CMakeLists.txt, and return its folder. It needs no compiler.

    With data, given or in the model file, the project also has an example program that holds them.
    """
    request = read_request(path, data, dialect)
    name = request.name
    source, header = library_texts(name, *translate_to_keep(request))
    runtime = {
        f"runtime/{file.relative_to(RUNTIME).as_posix()}": file.read_text(encoding="utf-8")
        for file in sorted(RUNTIME.rglob("*.[ch]"))
    }
    sources = {f"src/{name}.c": source} | {place: text for place, text in runtime.items() if place.endswith(".c")}
    context = {
        "name": name,
        "banner": BANNER,
        "sources": sources,
        "flags": [flag for flag in FLAGS if flag not in ("-fPIC", "-pipe")],
        "portable": portable,
        "has_example": bool(request.data or request.document.data),
    }
    externals = sorted({found for text in sources.values() for found in _EXTERNAL_NAME.findall(text)})
    files = runtime | {place: _with_prefixes(text) for place, text in sources.items()}
    files |= {
        f"runtime/{_PREFIXES}": render("export/prefix.h.j2", externals=externals, **context),
        "runtime/LICENSE": render("export/LICENSE.j2"),
        f"include/{name}.h": header,
        "README.md": render("export/README.md.j2", **context),
        "CMakeLists.txt": render("export/CMakeLists.txt.j2", **context),
    }
    if context["has_example"]:
        files["example/main.c"] = render("export/main.c.j2", data=request.data, **context)
    _write(Path(output), files)
    return Path(output)


def _with_prefixes(source: str) -> str:
    return re.sub(r"^(?=#include)", f'#include "{_PREFIXES}"\n', source, count=1, flags=re.MULTILINE)


def _write(folder: Path, files: dict[str, str]) -> None:
    """Replace an earlier export, never a user's own file. What has not changed keeps its time, so is not rebuilt."""
    is_earlier_export = (folder / "runtime" / _PREFIXES).is_file()
    for place in files:
        path = folder / place
        if path.exists() and not (is_earlier_export if place.startswith("runtime/") else is_generated(path)):
            raise mistake(f"{path} exists and is not from bugs2c", help="move it, or export into another folder")
    for place in sorted(files, key=lambda place: not place.endswith(_PREFIXES)):
        path, content = folder / place, files[place].encode()
        if not path.exists() or path.read_bytes() != content:
            with staged(path.parent) as scratch:
                (scratch / path.name).write_bytes(content)
    for path in (folder / "runtime").rglob("*.c"):  # An earlier version's would spoil the one-line build.
        if path.relative_to(folder).as_posix() not in files and _PREFIXES.encode() in path.read_bytes():
            os.remove(path)
