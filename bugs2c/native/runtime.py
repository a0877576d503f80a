"""The C runtime's object files, each compiled once and cached by its text and that of its headers."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bugs2c.native import cache
from bugs2c.native.toolchain import Toolchain, run_tool
from bugs2c.resources import RUNTIME
from bugs2c.system import usable_cores

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*"([^"]+)"')


def runtime_objects(toolchain: Toolchain, root: Path = RUNTIME) -> list[Path]:
    texts = {str(path): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()}
    includes = {path: _included(path, root, texts) for path in texts}

    def object_file(source: str) -> Path:
        def fill(folder: Path) -> None:
            command = [*toolchain.command, *toolchain.flags, f"-I{root}", "-c", source, "-o", "runtime.o"]
            run_tool(command, folder, source)

        key = cache.digest(toolchain, *(texts[path] for path in _reachable(source, includes)))
        return cache.entry("objects", key, fill) / "runtime.o"

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(object_file, [path for path in texts if path.endswith(".c")]))


def _included(path: str, root: Path, texts: dict[str, bytes]) -> list[str]:
    """The runtime's files that this one includes, whether named from its own folder or from the root."""
    names = [name.decode() for name in _INCLUDE.findall(texts[path])]
    places = [os.path.normpath(os.path.join(base, name)) for name in names for base in (os.path.dirname(path), root)]
    return [place for place in places if place in texts]


def _reachable(source: str, includes: dict[str, list[str]]) -> list[str]:
    found = [source]
    for path in found:
        found += [header for header in includes[path] if header not in found]
    return found
