"""The syntax tree of every dialect. Spans take no part in equality."""

from dataclasses import dataclass, field
from typing import Literal

from bugs2c.errors import Source, Span

DialectName = Literal["classic", "winbugs", "multibugs", "jags", "nimble"]


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Variable(Node):
    """`x` has no subscripts; `x[i, ]` has `(i, None)`."""

    name: str
    subscripts: tuple["Expression | None", ...] = ()


@dataclass(frozen=True)
class Range(Node):
    """`low:high`. The colon binds more loosely than arithmetic, so `1:N+1` ends at N + 1."""

    low: "Expression"
    high: "Expression"


@dataclass(frozen=True)
class Call(Node):
    """A function, a distribution, or an operator named by its symbol (`**` is `^`; negation is `neg`)."""

    name: str
    arguments: tuple["Expression", ...]
    keywords: tuple[str, ...] = ()  # if any argument has a name: the name of each, or ""


# Calls that no model can spell: `(e)[i, ]` is SUBSCRIPT(e, i, BLANK()).
SUBSCRIPT, BLANK = "[", " "

Expression = Number | Variable | Range | Call


@dataclass(frozen=True)
class Bounds(Node):
    kind: Literal["I", "C", "T"]
    low: Expression | None
    high: Expression | None


@dataclass(frozen=True)
class Logical(Node):
    """`target <- value`, or `link(target) <- value`. The links F and D make an integrand and a derivative."""

    target: Variable
    link: str | None
    value: Expression
    time: Variable | None = None  # the t of `D(y[k], t) <- value`


@dataclass(frozen=True)
class Stochastic(Node):
    target: Variable
    distribution: Call
    bounds: Bounds | None
    requires: Expression | None = None  # of parameters that were rewritten, such as sd > 0


@dataclass(frozen=True)
class Loop(Node):
    index: str
    over: Expression
    body: tuple["Statement", ...]


@dataclass(frozen=True)
class Conditional(Node):
    """`if (e) { }` for a fixed e. An `else` becomes a second one."""

    condition: Expression
    body: tuple["Statement", ...]


Statement = Logical | Stochastic | Loop | Conditional


@dataclass(frozen=True)
class Definition(Node):
    """`function y <- f(a, b[]) { }`, or `distribution y ~ f(a, b[]) { }`."""

    kind: Literal["function", "distribution", "discrete distribution"]
    result: Variable
    header: Call
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class NamedFile(Node):
    """`data x, y in "path"` has the columns x and y; `data in "path"` and `inits in "path"` have none."""

    path: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Program:
    source: Source
    statements: tuple[Statement, ...]
    data_block: tuple[Statement, ...] = ()
    constants: tuple[Logical, ...] = ()  # classic `const N = 42`
    declarations: tuple[Variable, ...] = ()  # `var Y[N, T]`: the subscripts are the sizes
    data_files: tuple[NamedFile, ...] = ()
    inits_files: tuple[NamedFile, ...] = ()
    definitions: tuple[Definition, ...] = ()
    dialect: DialectName | None = None  # None when the syntax alone leaves it open
    doubt: Span | None = None  # what would mean something else if the text is NIMBLE's, as it may be
