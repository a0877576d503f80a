"""Syntax trees kept in the cache, so that running a model again needs no parser."""

import os
import pickle
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bugs2c.errors import Source, Span
from bugs2c.native.cache import digest, entry
from bugs2c.resources import PACKAGE, RUNTIME, TEMPLATES
from bugs2c.syntax import parse_model
from bugs2c.syntax.tree import Program


def parsed(source: Source) -> tuple[Program, Span]:
    """What `parse_model` gives. Setting the parser up takes longer than a small run."""

    def fill(folder: Path) -> None:
        (folder / "tree.pickle").write_bytes(pickle.dumps(parse_model(source)))

    try:
        folder = entry("trees", digest(own_digest(), source.name, source.text), fill)
    except RecursionError:  # A very long sum is too deep a tree for pickle.
        return parse_model(source)
    tree: tuple[Program, Span] = pickle.loads((folder / "tree.pickle").read_bytes())
    return tree


@cache
def own_digest() -> str:
    """Stands for this copy of bugs2c, so that after an upgrade or an edit nothing stale is used."""
    return digest(*(sorted(_stamps(root)) for root in (PACKAGE, RUNTIME, TEMPLATES)))


def _stamps(folder: str | Path) -> Iterator[tuple[str, int, int]]:
    for item in os.scandir(folder):
        if not item.is_dir():
            yield item.path, item.stat().st_size, item.stat().st_ctime_ns  # Installers may keep the other times.
        elif item.name not in ("__pycache__", RUNTIME.name, TEMPLATES.name):
            yield from _stamps(item.path)


def program_in(source: Source) -> Program:
    return parsed(source)[0]
