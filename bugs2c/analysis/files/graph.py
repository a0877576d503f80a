"""A model drawn as DoodleBUGS draws it, laid out by graphviz."""

import shutil
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bugs2c.errors import mistake
from bugs2c.syntax import walk
from bugs2c.syntax.relations import Relation, relations
from bugs2c.syntax.tree import Loop, Program, Stochastic, Variable
from bugs2c.writing import staged

PICTURES = ("svg", "png", "pdf")
SOURCES = ("dot", "gv")
_HOLLOW_ARROW = ' [color="black:invis:black", arrowhead=empty, arrowsize=1.1, penwidth=0.7]'


@dataclass
class _Plate:
    """Loops over one range at one depth share a plate."""

    title: str = ""
    nodes: list[str] = field(default_factory=list)
    inner: dict[str, "_Plate"] = field(default_factory=dict)

    def add(self, loops: Collection[Loop], node: str) -> None:
        plate = self
        for loop in loops:
            extent = _compact(loop.over.span.text)
            title = f"for ({loop.index} in {extent})"
            plate = plate.inner.setdefault(title, _Plate(title))
        plate.nodes.append(node)

    def lines(self, key: str = "cluster") -> Iterator[str]:
        yield from self.nodes
        for number, plate in enumerate(self.inner.values()):
            yield f"subgraph {key}_{number} {{"
            yield f"  label={_quoted(plate.title)}"
            yield from (f"  {line}" for line in plate.lines(f"{key}_{number}"))
            yield "}"


def dot_source(program: Program, given: Collection[str] = ()) -> str:
    """One node for each variable. Those that the data give, or that a `data` block makes, are shaded."""
    found = list(relations(program.statements))
    given = {*given, *(relation.name for relation in relations(program.data_block))}
    page = _Plate()
    drawn: set[str] = set()
    for relation in sorted(found, key=lambda each: (not each.is_stochastic, -len(each.loops))):
        if relation.name not in drawn:
            drawn.add(relation.name)
            page.add(relation.loops, _defined_node(relation, relation.name in given))
    arrows: dict[str, None] = {}
    for relation in found:
        for parent in relation.parents:
            if parent.name not in drawn:
                drawn.add(parent.name)
                used = {node.name for node in walk(parent) if isinstance(node, Variable)}
                node = f"{_quoted(parent.name)} [label={_quoted(_compact(parent.span.text))}, shape=box, height=0.3]"
                page.add([loop for loop in relation.loops if loop.index in used], node)
            style = "" if relation.is_stochastic else _HOLLOW_ARROW
            arrows[f"{_quoted(parent.name)} -> {_quoted(relation.name)}{style}"] = None
    settings = [
        'graph [fontname="Helvetica", fontsize=10, labelloc=b, labeljust=r, color=gray45, pad=0.2, newrank=true]',
        'node [fontname="Helvetica", fontsize=12, fillcolor=gray85]',
    ]
    return "digraph model {\n" + "".join(f"  {line}\n" for line in [*settings, *page.lines(), *arrows]) + "}\n"


def _defined_node(relation: Relation, is_given: bool) -> str:
    statement = relation.statement
    label = _compact(statement.target.span.text)
    if isinstance(statement, Stochastic):
        label += f"\n~ {statement.distribution.name}"
    style = "dashed" if not relation.is_stochastic else "filled" if is_given else "solid"
    return f"{_quoted(relation.name)} [label={_quoted(label)}, style={style}]"


def _compact(text: str) -> str:
    return "".join(text.split())


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def draw_graph(program: Program, given: Collection[str], path: Path) -> None:
    """Write a picture, or graphviz's source, as the file's ending says."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in PICTURES + SOURCES:
        raise mistake(f"cannot tell the format of {path}", help=f"end its name in .{', .'.join(PICTURES + SOURCES)}")
    content = dot_source(program, given).encode(errors="replace")
    if kind in PICTURES:
        dot = shutil.which("dot")
        if not dot:
            raise mistake("graphviz's `dot` is not installed", help="install graphviz, or write a .dot file")
        done = subprocess.run([dot, f"-T{kind}"], input=content, capture_output=True)
        if done.returncode:
            raise mistake("graphviz could not draw the model", note=done.stderr.decode(errors="replace").strip())
        content = done.stdout
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)
