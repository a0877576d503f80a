"""The C interface, read from the runtime's headers. The wrappers, NAME.h and cffi's declarations all come from here."""

import re
from dataclasses import dataclass, replace
from functools import cache

from bugs2c.native.cache import digest
from bugs2c.resources import RUNTIME

_COMMENT = r"/\*(?:(?!\*/).)*\*/"
_DECLARATION = re.compile(rf"^({_COMMENT}\n)?(\w[\w ]*[ *])b2c_(\w+)\(([^;]*)\);", re.MULTILINE | re.DOTALL)
_PROGRAM_PARAMETER = "const b2c_program *program"

# What a library adds to the runtime's functions. templates/interface/library.c.j2 defines them.
_ADDITIONS = """
/* B2C_OK, or B2C_WRONG_CPU if this processor lacks instructions that the library uses. Binding checks this too. */
b2c_status b2c_check_cpu(b2c_error *error);

/* Adapt, or draw from, several chains in turn, stopping at the first failure; `rows` has a place for each. A caller
 * with an interpreter lock then gives it up once, and not for each chain. */
b2c_status b2c_adapt_each(b2c_chain *const *chains, int count, int64_t iterations, b2c_error *error);
b2c_status b2c_draw_each(b2c_chain *const *chains, int count, const b2c_monitor *monitor, int64_t draws, int64_t thin,
                         double *const *rows, b2c_error *error);

/* A line of the model's text, from 0, with its line end; NULL past the last. */
const char *b2c_stored_line(int number);

/* The data that the model file named or held, and their count. Binding uses each unless given an array of its name. */
int b2c_stored_data(const b2c_array **data);

/* One of the sets of initial values that the model file named or held, from 0, and its count; -1 past the last.
 * A chain started with NULL inits takes these sets in turn. To use none, pass any other pointer and a count of 0. */
int b2c_stored_inits(int set, const b2c_array **inits);
"""

# A library carries this text, so that it can be recognised under any file name before it is loaded.
_LABEL = "bugs2c library, interface {version}, model {name}."
LABEL_PATTERN = re.compile(_LABEL.format(version=r"(?P<version>\w+)", name=r"(?P<name>\w+)").encode())


@dataclass(frozen=True)
class Function:
    comment: str
    returns: str  # ends in a space or a star
    name: str  # without a prefix
    parameters: tuple[str, ...]

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(re.split(r"[ *]", parameter)[-1] for parameter in self.parameters)

    @property
    def call(self) -> str:
        """The runtime's function, called from a library that defines `program`."""
        return f"b2c_{self.name}({', '.join('&program' if each == 'program' else each for each in self.arguments)})"

    def signature(self, prefix: str) -> str:
        lines = [f"{self.returns}{prefix}_{self.name}("]
        indent = " " * len(lines[0])
        for parameter in self.parameters:
            if len(lines[-1]) + len(parameter) > 116 and not lines[-1].endswith("("):
                lines.append(indent)
            lines[-1] += f"{parameter}, "
        return "\n".join(line.rstrip() for line in lines).removesuffix(",") + ")"


@dataclass(frozen=True)
class Interface:
    types: str  # the text of b2c_types.h
    forwarded: tuple[Function, ...]  # a library only renames these
    functions: dict[str, Function]  # all that it exports

    @property
    def declarations(self) -> str:
        """For cffi: the types, and for each function `f` the type `f_function`."""
        types = re.sub(rf"{_COMMENT}|^#[^\n]*", "", self.types, flags=re.MULTILINE | re.DOTALL)
        functions = self.functions.values()
        pointers = [f"typedef {f.returns}(*{f.name}_function)({', '.join(f.parameters)});" for f in functions]
        return " ".join([*types.split(), *pointers])

    @property
    def version(self) -> str:
        """Changes whenever a type or a signature does."""
        return digest(self.declarations)[:8]

    def label(self, name: str) -> str:
        return _LABEL.format(version=self.version, name=name)


@cache
def read_interface() -> Interface:
    runtime = _functions((RUNTIME / "b2c.h").read_text(encoding="utf-8"))
    exported = {
        function.name: replace(function, parameters=tuple(p for p in function.parameters if p != _PROGRAM_PARAMETER))
        for function in runtime + _functions(_ADDITIONS)
    }
    forwarded = tuple(function for function in runtime if function.name not in ("bind", "start"))
    return Interface((RUNTIME / "b2c_types.h").read_text(encoding="utf-8"), forwarded, exported)


def _functions(header: str) -> list[Function]:
    return [
        Function(comment.strip(), returns, name, tuple(" ".join(words.split()) for words in parameters.split(",")))
        for comment, returns, name, parameters in _DECLARATION.findall(header)
    ]


def c_name(stem: str) -> str:
    """NAME: a file's stem, made a C identifier that cannot collide with the runtime's or be a reserved one."""
    name = re.sub(r"\W", "_", stem, flags=re.ASCII)
    return name if name[:1].isalpha() and not re.match(r"b2c(_|$)", name, re.IGNORECASE) else f"model_{name}"
