"""A model file, with the data and initial values that it holds or names."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bugs2c.data.classic import read_columns
from bugs2c.data.files import in_any_case, read_source
from bugs2c.data.gathering import chains_of, gather, gather_chains
from bugs2c.data.includes import with_includes
from bugs2c.data.model_names import ModelNames
from bugs2c.data.roles import assign_roles
from bugs2c.data.sections import read_sections
from bugs2c.data.skipped import settle
from bugs2c.data.values import Reading, Values, merge
from bugs2c.errors import BugsError, Source, Span, mistake
from bugs2c.syntax import model_start, parse_model
from bugs2c.syntax.layout import further_model
from bugs2c.syntax.tree import DialectName, NamedFile, Program

Parser = Callable[[Source], tuple[Program, Span]]


@dataclass(frozen=True)
class Document:
    program: Program
    data: Values  # Empty if `missing` is set.
    inits: list[Values]  # One for each chain.
    notes: list[str]  # How each list was read.
    dialect: DialectName | None = None  # By the model's syntax, or else by the form of its data.
    missing: BugsError | None = None  # To raise if the data are needed: a file that the model names is not there.


def read_document(path: str | os.PathLike[str], parse: Parser = parse_model) -> Document:
    """Read a text or .odc model. The files that it names are looked for beside it."""
    return _document(read_source(Path(path)), Path(path).parent, parse)


def document_from_text(code: str, name: str = "model", parse: Parser = parse_model) -> Document:
    return _document(Source(name, code), Path(), parse)


def _document(source: Source, folder: Path, parse: Parser) -> Document:
    program, rest = parse(with_includes(source, folder))
    parts, chains, notes = _held_values(program, rest)
    missing = None
    # Lists come first, since they may give the sizes of the headerless tables.
    for file in sorted(program.data_files, key=lambda file: bool(file.columns)):
        path = _located(file, folder)
        if not os.path.isfile(path):
            missing = mistake(f"cannot find the data file {path}", file.span, help="put it there, or pass the data in")
            break
        if file.columns:
            parts.append(read_columns(read_source(path), file, program, merge(parts).values))
        else:
            parts.append(Reading(*gather(path, program)))
    data = Reading() if missing else merge(parts)
    for file in program.inits_files:
        path = _located(file, folder)
        if not os.path.isfile(path):
            notes.append(f"{file.span}: cannot find the initial values in {path}; going on without them")
        elif file.columns:
            chains.append(read_columns(read_source(path), file, program, data.values))
        else:
            chains += [Reading(*chain) for chain in gather_chains(path, program)]
    notes += [note for content in (data, *chains) for note in content.notes]
    inits = [chain.values for chain in chains]
    return Document(program, data.values, inits, notes, program.dialect or data.dialect, missing)


def _held_values(program: Program, rest: Span) -> tuple[list[Reading], list[Reading], list[str]]:
    """The data and the chains' starts that stand before and after the model, and notes on how they were read."""
    source, notes = program.source, []
    if other := further_model(rest):
        notes.append(f"{other}: only the first model is read; this one and what follows it are left out")
        rest = Span(source, rest.start, other.start)
    sections = read_sections(Span(source, 0, model_start(source))) + read_sections(rest)
    sections = [section for section in sections if section.content.values or section.content.skipped]
    if not sections:
        return [], [], notes
    model = ModelNames(program)
    data, starts = [], []
    for section, (role, reason) in zip(sections, assign_roles(sections, model), strict=True):
        settle(section.content, model)
        if role == "data":
            data.append(section.content)
        else:
            starts.append(section)
        what = "data" if role == "data" else f"initial values for chain {len(chains_of(starts))}"
        notes.append(f"{source.name}:{section.span.line}: read this {section.kind} as {what}, because {reason}")
    return data, chains_of(starts), notes


def _located(file: NamedFile, folder: Path) -> Path:
    return in_any_case(folder / file.path.replace("\\", "/"))  # Models written on DOS have backslashes.
