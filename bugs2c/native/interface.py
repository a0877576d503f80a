"""The C interface, parsed from b2c.h. The exported functions, their table, NAME.h and cffi's declarations follow it."""

import pickle
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bugs2c.native.cache import digest, entry
from bugs2c.resources import RUNTIME

VERSION = 2  # B2C_INTERFACE_VERSION
RELEASED_VERSION = "14485aa7"  # that of bugs2c 0.1, which had no table

# templates/interface defines these; a library only renames the others.
_DEFINED_BY_LIBRARY = ["bind", "start", "check_cpu", "stored_line", "stored_data", "stored_inits"]
_STANDARD_TYPES = "typedef int size_t, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t;"
_PROGRAM = "program"  # the parameter that a library fills in itself

# A library carries this text, so that it can be recognised under any file name before it is loaded.
_LABEL = "bugs2c library, interface {version}, model {name}."
LABEL_PATTERN = re.compile(_LABEL.format(version=r"(?P<version>\w+)", name=r"(?P<name>\w+)").encode())


@dataclass(frozen=True)
class Function:
    comment: str
    returns: str  # ends in a space or a star
    name: str  # without a prefix
    declared: dict[str, str]  # the runtime's parameters: each one's declaration, by its name

    @property
    def arguments(self) -> list[str]:
        return [name for name in self.declared if name != _PROGRAM]

    @property
    def call(self) -> str:
        """The runtime's function, called from a library that defines `program`."""
        return f"b2c_{self.name}({', '.join(f'&{each}' if each == _PROGRAM else each for each in self.declared)})"

    def signature(self, prefix: str) -> str:
        return self._laid_out(f"{self.returns}{prefix}_{self.name}(")

    @property
    def field(self) -> str:
        return self._laid_out(f"    {self.returns}(*{self.name})(")

    def _laid_out(self, opening: str) -> str:
        lines = [opening]
        for parameter in [self.declared[name] for name in self.arguments] or ["void"]:
            if len(lines[-1]) + len(parameter) > 116 and not lines[-1].endswith("("):
                lines.append(" " * len(opening))
            lines[-1] += f"{parameter}, "
        return "\n".join(line.rstrip() for line in lines).removesuffix(",") + ")"


@dataclass(frozen=True)
class Interface:
    types: str  # the text of b2c_types.h
    functions: dict[str, Function]  # in the table's order

    @property
    def forwarded(self) -> list[Function]:
        return [function for function in self.functions.values() if function.name not in _DEFINED_BY_LIBRARY]

    @property
    def table_type(self) -> str:
        fields = "".join(f"{function.field};\n" for function in self.functions.values())
        return f"typedef struct {{\n    int version, count;\n{fields}}} b2c_functions;"

    def entry_point(self, name: str) -> str:
        return f"const b2c_functions *{name}_functions(void)"

    @property
    def declarations(self) -> str:
        """The types that NAME.h declares, for cffi."""
        return f"{_plain_c(self.types)}\n{self.table_type}"

    def label(self, name: str) -> str:
        return _LABEL.format(version=VERSION, name=name)


def header_texts() -> tuple[str, str]:
    return (RUNTIME / "b2c_types.h").read_text(encoding="utf-8"), (RUNTIME / "b2c.h").read_text(encoding="utf-8")


@cache
def read_interface() -> Interface:
    """Through the cache, since parsing it takes longer than translating a small model."""
    texts = header_texts()

    def fill(folder: Path) -> None:
        (folder / "interface.pickle").write_bytes(pickle.dumps(_parsed(*texts)))

    folder = entry("abi", digest(Path(__file__).read_bytes(), *texts), fill)
    interface: Interface = pickle.loads((folder / "interface.pickle").read_bytes())
    return interface


def _parsed(types: str, header: str) -> Interface:
    from pycparser import CParser, c_ast

    tree = CParser().parse(f"{_STANDARD_TYPES}\n{_plain_c(types)}\n#line 1\n{_plain_c(header)}")
    declared = [node for node in tree.ext if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.FuncDecl)]
    functions = [_function(node, header.split("\n")) for node in declared]
    return Interface(types, {function.name: function for function in functions})


def _function(node: Any, lines: list[str]) -> Function:
    from pycparser.c_generator import CGenerator

    text = CGenerator().visit
    comment = "\n".join(lines[: node.coord.line - 1]).rpartition("\n\n")[2].strip()
    declared = {each.name: text(each).replace("* const", "*const") for each in node.type.args.params if each.name}
    returns = text(node).partition(f"{node.name}(")[0]
    return Function(comment if comment.endswith("*/") else "", returns, node.name.removeprefix("b2c_"), declared)


def _plain_c(header: str) -> str:
    """Without comments and directives, which a C parser leaves to the preprocessor. Each line keeps its number."""
    code, *commented = header.split("/*")
    for comment, _, rest in (part.partition("*/") for part in commented):
        code += "\n" * comment.count("\n") + rest
    return "\n".join("" if line.startswith("#") else line for line in code.split("\n"))


def c_name(stem: str) -> str:
    """NAME: a file's stem, made a C identifier that cannot collide with the runtime's or be a reserved one."""
    name = re.sub(r"\W", "_", stem, flags=re.ASCII)
    return name if name[:1].isalpha() and not re.match(r"b2c(_|$)", name, re.IGNORECASE) else f"model_{name}"
