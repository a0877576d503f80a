"""R's binary files, .rds and .RData. The rdata package parses them; their objects then mean what they do in a dump."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bugs2c.data.files import decoded, read_bytes
from bugs2c.data.r_objects import add_object
from bugs2c.data.r_values import RValue
from bugs2c.data.roles import label_role
from bugs2c.data.values import Reading, Section, merge_workspace
from bugs2c.errors import Source, Span, mistake

_ATTRIBUTES = ("class", "dim", "levels", "names")
_NOT_DATA = {"CLO": "a function", "BUILTIN": "a function", "CPLX": "complex values", "S4": "an S4 object"}


def read_rds(path: Path) -> list[Section]:
    """Lists and data frames give their members. The lone array of an .rds file takes the file's name."""
    place = Span(Source(str(path), ""), 0, 0)
    parts: list[Reading] = []
    starts: list[Section] = []
    for name, value in _objects(path, place):
        named = Span(Source(f"{name} in {path}", ""), 0, 0)
        chains = [member for key, member in value.members or () if not key and member.members is not None]
        if value.is_fitted_model:
            parts.append(_reading([(name, RValue(place, other="a fitted model"))]))
        elif value.members is None:
            parts.append(_reading([(name, value)]))
        elif chains and len(chains) == len(value.members) and label_role(name) != "data":
            starts += [Section(read_members(chain), named, "list", "inits") for chain in chains]
        elif label_role(name) == "inits" and "data.frame" not in value.classes:
            starts.append(Section(read_members(value), named, "list", "inits"))
        else:
            parts.append(read_members(value))
    return [Section(merge_workspace(parts), place, "dump", "data")] * bool(parts or not starts) + starts


def read_members(value: RValue) -> Reading:
    return _reading([(name, member) for name, member in value.members or () if name], "data.frame" in value.classes)


def _reading(members: list[tuple[str, RValue]], is_frame: bool = False) -> Reading:
    content = Reading()
    for name, value in members:
        numbers = value.numbers
        if numbers is not None:
            is_scalar = numbers.size == 1 and not is_frame and "factor" not in value.classes  # As in a dump.
            numbers = numbers.reshape(value.shape or (() if is_scalar else -1), order="F")
        add_object(content, name, value, numbers, None)
    return content


def _objects(path: Path, place: Span) -> list[tuple[str, RValue]]:
    try:
        from rdata import parser
    except ImportError:
        raise mistake(f"reading {path} needs the rdata package", help="pip install rdata") from None
    content = read_bytes(path)
    # The package's own expansion of an integer range drops the last two values of a descending one.
    compact = {**parser.DEFAULT_ALTREP_MAP, b"compact_intseq": parser.DEFAULT_ALTREP_MAP[b"compact_realseq"]}
    try:
        with warnings.catch_warnings(action="ignore"):  # About the file's suffix, which is no matter.
            root = parser.parse_data(content, altrep_constructor_dict=compact).object
        objects = _pairs(root) if root.info.type.name == "LIST" else [(path.stem, root)]
        return [(name, _value(node, place)) for name, node in objects if name != ".Random.seed"]
    except Exception as error:  # The package documents no exceptions.
        advice = "save the data alone, with saveRDS() or dump()"
        raise mistake(f"cannot read {path} as a file saved by R", note=str(error), help=advice) from None


def _pairs(node: Any) -> Iterator[tuple[str, Any]]:
    """The names and values of a pair list, such as a workspace or an object's attributes."""
    while node is not None and node.info.type.name == "LIST":
        yield decoded((node.tag.referenced_object or node.tag).value.value), node.value[0]
        node = node.value[1]


def _value(node: Any, place: Span) -> RValue:
    attributes = {name: _value(item, place) for name, item in _pairs(node.attributes) if name in _ATTRIBUTES}
    sizes = attributes["dim"].numbers if "dim" in attributes else None
    value = RValue(place, shape=None if sizes is None else tuple(map(int, sizes)), attributes=attributes)
    match kind := node.info.type.name:
        case "LGL" | "INT" | "REAL":
            return replace(value, numbers=np.asarray(np.ma.filled(node.value.astype(float), np.nan)))
        case "STR":
            return replace(value, strings=tuple("NA" if s.value is None else decoded(s.value) for s in node.value))
        case "VEC":
            names = attributes["names"].strings if "names" in attributes else [""] * len(node.value)
            return replace(value, members=tuple(zip(names, (_value(item, place) for item in node.value), strict=True)))
    return replace(value, other="NULL" if kind == "NILVALUE" else _NOT_DATA.get(kind, "R code"))
