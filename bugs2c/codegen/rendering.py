"""The Jinja environment, and the filters that put users' text and numbers safely into C."""

import math
import re
from functools import cache

import jinja2

from bugs2c.cache_dir import cache_dir
from bugs2c.resources import TEMPLATES

_NAMED_ESCAPES = {b"\\": rb"\\", b'"': rb"\"", b"\n": rb"\n", b"\t": rb"\t", b"?": rb"\?"}
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]|(?<=\?)\?')


def c_string(text: str) -> str:
    """A C string literal of the text's UTF-8 bytes. Octal escapes, unlike hexadecimal ones, end by themselves."""
    raw = text.encode(errors="replace")
    escaped = _NEEDS_ESCAPE.sub(lambda byte: _NAMED_ESCAPES.get(byte[0], b"\\%03o" % byte[0][0]), raw)
    return f'"{escaped.decode()}"'


def comment(text: object) -> str:
    """The text on one line, unable to open or close a comment, form a trigraph or splice a line."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line).rstrip("\\ ")


def c_double(value: float) -> str:
    """The shortest C constant that is exactly this double. A negative one has no brackets."""
    if math.isnan(value):
        return "NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    return repr(float(value))


@cache
def environment() -> jinja2.Environment:
    compiled = cache_dir() / "templates"
    compiled.mkdir(parents=True, exist_ok=True)
    result = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(compiled)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    result.filters |= {"c_string": c_string, "comment": comment, "c_double": c_double}
    return result


def render(template_name: str, /, **context: object) -> str:
    """Fill a template, named by its path under `templates/`."""
    return environment().get_template(template_name).render(context)
