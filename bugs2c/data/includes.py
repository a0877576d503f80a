"""`include "file"`: definitions that are kept in another file.

The file's text takes the directive's place, on its one line. The model's lines keep their numbers, and whatever stores
or caches the model's text holds the definitions too.
"""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from bugs2c.data.files import read_source
from bugs2c.errors import Source, Span, mistake
from bugs2c.syntax import parse_definitions
from bugs2c.syntax.text import without_comments

INCLUDE_PATH = "BUGS2C_INCLUDE_PATH"  # in the environment: more folders to look in, such as R's libraries
LONGEST_INCLUDED = 1 << 20  # characters
_DIRECTIVE = re.compile(r"""^[ \t]*(include[ \t]+(?:"([^"\n]+)"|'([^'\n]+)'))[ \t;\r]*$""", re.MULTILINE)


def _located(name: str, folder: Path, span: Span) -> Path:
    """Beside the file that names it, or else in the Python package that its first folder names, or on the path."""
    package, _, inside = name.partition("/")
    spec = find_spec(package) if inside and package.isidentifier() and not (folder / name).is_file() else None
    places = [folder / name, *(Path(root, inside) for root in (spec and spec.submodule_search_locations) or ())]
    places += [Path(root, name) for root in os.environ.get(INCLUDE_PATH, "").split(os.pathsep) if root]
    for path in places:
        if path.is_file():
            return path
    raise mistake(f"cannot find {name}", span, note=f"it was looked for in {folder.resolve()}, and as PACKAGE/FILE")


def with_includes(source: Source, folder: Path, seen: set[Path] | None = None) -> Source:
    """Each file is taken once, however often it is named."""
    seen = set() if seen is None else seen
    pieces, done = list[str](), 0
    for found in _DIRECTIVE.finditer(without_comments(source.text)) if "include" in source.text else ():
        span = Span(source, *found.span(1))
        path = _located(found[2] or found[3], folder, span)
        pieces.append(source.text[done : found.start()])
        done = found.end()
        if path.resolve() not in seen:
            seen.add(path.resolve())
            included = with_includes(read_source(path), path.parent, seen)
            if len(included.text) > LONGEST_INCLUDED:
                raise mistake(f"{path.name} has more than {LONGEST_INCLUDED} characters, which is the limit", span)
            parse_definitions(included)  # so that a mistake in it is shown in its own place
            pieces.append(" ".join(without_comments(included.text).split()))
    return Source(source.name, "".join([*pieces, source.text[done:]])) if pieces else source
