"""R's binary files, .rds and .RData, through the rdata package."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bugs2c.data.files import read_bytes
from bugs2c.data.objects import is_frame, read_frame, read_mapping
from bugs2c.data.values import Reading, merge
from bugs2c.errors import mistake


def read_rds(path: Path) -> Reading:
    """Lists and data frames give their members. The lone array of an .rds file takes the file's name."""
    try:
        import rdata
    except ImportError:
        raise mistake(f"reading {path} needs the rdata package", help="pip install rdata") from None
    content, suffix = read_bytes(path), path.suffix.lower()
    try:
        with warnings.catch_warnings(action="ignore"):  # About classes that it leaves as plain arrays.
            parsed = rdata.parser.parse_data(content, extension=suffix)
            _drop_dimnames(parsed.object)
            saved = rdata.conversion.convert(parsed)
    except Exception as error:  # The package documents no exceptions.
        raise mistake(f"cannot read {path} as a file saved by R", note=str(error), help="save it with dump()") from None
    objects = {path.stem: saved} if suffix == ".rds" else saved
    if not isinstance(objects, Mapping):
        raise mistake(f"{path} holds one unnamed object, as saveRDS writes", help="rename it to end in .rds")
    return merge(_members(str(name), value, str(path)) for name, value in objects.items() if name != ".Random.seed")


def _drop_dimnames(root: Any) -> None:
    """The package cannot convert some labelled arrays, such as table() makes, and the labels are not needed."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.attributes is not None:
            pending.append(node.attributes)
        if node.tag is not None and node.info.type.name == "LIST":
            symbol = node.tag.referenced_object or node.tag
            if symbol.value.value == b"dimnames":
                end = node
                while end.info.type.name == "LIST":
                    end = end.value[1]
                node.value = (end, node.value[1])  # A pair list ends in NULL.
        if node.info.type.name in ("LIST", "VEC"):
            pending += node.value


def _members(name: str, value: object, origin: str) -> Reading:
    if is_frame(value):
        return read_frame(value, origin)
    members: dict[str, Any] = dict(value) if isinstance(value, Mapping) else {name: value}
    # R has no scalars; a dump of a vector of length 1 reads as one too.
    scalars = {key: member[0] for key, member in members.items() if _is_single_number(member)}
    return read_mapping(members | scalars, origin)


def _is_single_number(value: object) -> bool:
    return getattr(value, "shape", None) == (1,) and not hasattr(value, "categories")
