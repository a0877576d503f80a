"""Data or initial values from whatever the caller holds: files of any format, mappings and frames."""

import os
from typing import NamedTuple

from bugs2c.data.formats import read_any
from bugs2c.data.model_names import ModelNames
from bugs2c.data.roles import assign_roles
from bugs2c.data.skipped import needs_model, settle
from bugs2c.data.values import Floats, Reading, Section, Values, merge
from bugs2c.errors import mistake
from bugs2c.syntax.tree import DialectName, Program


class Gathered(NamedTuple):
    values: Values
    notes: list[str]
    dialect: DialectName | None  # The dialect whose program reads these files, if only one does.


def read_data(path: str | os.PathLike[str]) -> dict[str, Floats]:
    """The variables of a data file of any format, as arrays with NaN for NA."""
    return {name: array.values for name, array in gather(path).values.items()}


def gather(data: object, program: Program | None = None) -> Gathered:
    """Merge a mapping, a frame, a path, or a list of these.

    With the program, a file's unlabelled lists can be told apart, and text is read as it uses it.
    """
    if data is None:
        return Gathered({}, [], None)
    items = data if isinstance(data, list | tuple) else [data]
    readings = [read_any(item) for item in items]
    is_plain = all(isinstance(read, Reading) for read in readings)
    model = ModelNames(program) if program and not is_plain else None  # It would slow each of many small fits.
    content = merge(read if isinstance(read, Reading) else _data_of(read, model) for read in readings)
    return _checked(content, model or (ModelNames(program) if program and needs_model(content) else None))


def gather_chains(inits: object, program: Program | None = None) -> list[Gathered]:
    """Initial values from one mapping, frame or path: one chain's, unless a file holds a list for each."""
    if isinstance(inits, list | tuple):
        return [gather(inits, program)]
    model = ModelNames(program) if program else None
    read = read_any(inits)
    if isinstance(read, Reading):
        return [_checked(read, model)]
    sections = [section for section in read if section.label != "data"] or read
    if model and len(sections) > 1:
        roles = assign_roles(read, model)
        starts = [s for s, (role, _) in zip(read, roles, strict=True) if role == "inits"]
        # A file of nothing but starts may well give outcomes, for their missing cells.
        has_data = any(s.label == "data" or any(map(model.is_undefined, s.content.values)) for s in read)
        sections = starts if has_data and starts else sections
    return [_checked(chain, model) for chain in chains_of(sections)]


def chains_of(sections: list[Section]) -> list[Reading]:
    """One chain for each list. A table or dump of new names adds to the list before it."""
    chains: list[Reading] = []
    for section in sections:
        if chains and section.kind != "list" and not chains[-1].values.keys() & section.content.values.keys():
            chains[-1] = merge([chains[-1], section.content])
        else:
            chains.append(section.content)
    return chains


def _checked(content: Reading, model: ModelNames | None) -> Gathered:
    settle(content, model)
    return Gathered(content.values, content.notes, content.dialect)


def _data_of(sections: list[Section], model: ModelNames | None) -> Reading:
    """The data among the sections of a file, which may also hold initial values and other data sets."""
    if len(sections) == 1:
        return sections[0].content
    if model:
        roles = assign_roles(sections, model)
        chosen = [section for section, (role, _) in zip(sections, roles, strict=True) if role == "data"]
    else:
        chosen = _data_by_labels(sections)
    chosen = chosen or sections[:1]
    content = merge(section.content for section in chosen)
    left_out = [section for section in sections if not any(section is taken for taken in chosen)]
    content.notes += [f"{section.place}: this {section.kind} was not read as data" for section in left_out]
    return content


def _data_by_labels(sections: list[Section]) -> list[Section]:
    unlabelled = [section for section in sections if section.kind == "list" and not section.label]
    if len(unlabelled) > 1 or (unlabelled and any(s.kind == "list" and s.label == "data" for s in sections)):
        raise mistake(
            "cannot tell whether this list is data or initial values",
            unlabelled[-1].span,
            help="put `# data` or `# inits` on the line above each list",
        )
    return [section for section in sections if section.label != "inits"]
