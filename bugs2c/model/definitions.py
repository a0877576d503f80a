"""Users' own functions and distributions, checked and made into table entries.

A definition hides a built-in of the same name, so a new built-in never changes a model. The tables must still reach the
built-in, so each call to a definition is renamed with a `#`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bugs2c.errors import mistake
from bugs2c.language.entries import Distribution, Function, Param
from bugs2c.language.functions import LINKS
from bugs2c.language.registry import Registry
from bugs2c.model.lookup import split_prefix
from bugs2c.syntax import transformed, walk
from bugs2c.syntax.tree import Call, Conditional, Definition, Logical, Loop, Program, Statement, Stochastic, Variable

MOST_PARAMETERS = 8  # that are single numbers: the runtime's B2C_MAX_PARAMETERS
CONSTANTS = ("pi", "Inf")
Within = tuple[Loop | Conditional, ...]

# The nodes of a distribution's body that have a meaning, with the table's field for each.
_FIELDS = {"logdensity": "log_density", "lower": "low", "upper": "high", "valid": "requires"}
_FIELDS |= {name: name for name in ("cdf", "survival", "quantile", "draw")}


def flattened(body: tuple[Statement, ...], within: Within = ()) -> Iterator[tuple[Logical | Stochastic, Within]]:
    for statement in body:
        if isinstance(statement, Loop | Conditional):
            yield from flattened(statement.body, (*within, statement))
        else:
            yield statement, within


def defined_name(statement: Logical | Stochastic) -> str:
    """`quantile(u) <- ...` defines quantile."""
    return "quantile" if isinstance(statement, Logical) and statement.link == "quantile" else statement.target.name


def _param(e: Any) -> Param:
    if not isinstance(e, Variable) or any(e.subscripts) or len(e.subscripts) > 3:
        raise mistake("this must be a name, with [] for a vector or [,] for a matrix", e.span)
    return Param(e.name, rank=len(e.subscripts))


def _check(definition: Definition, params: tuple[Param, ...]) -> set[str]:
    """Return the names that the body defines."""
    header, is_function = definition.header, definition.kind == "function"
    given = [param.name for param in params] + [definition.result.name] * (not is_function)
    if header.keywords or len({*given, definition.result.name}) <= len(params):
        raise mistake("each parameter needs a name of its own, and can have no default", header.span)
    relations = list(flattened(definition.body))
    defined = {defined_name(statement) for statement, _ in relations}
    for statement, within in relations:
        name, link = defined_name(statement), statement.link if isinstance(statement, Logical) else None
        if name in given:
            raise mistake(f"{name} is given to {header.name}, so it cannot be defined here", statement.target.span)
        if link not in (None, *LINKS, *["quantile"] * (not is_function)):
            raise mistake(f"{link}() cannot be defined in a {definition.kind}", statement.span)
        if name == "quantile" and not is_function and not link:
            raise mistake("a quantile names its probability: `quantile(u) <- ...`", statement.target.span)
        if isinstance(statement, Stochastic) and (is_function or within or statement.target.subscripts):
            raise mistake("in a definition, ~ can only draw one number, for a distribution's `draw`", statement.span)
        known = {*given, *defined, *CONSTANTS, statement.target.name, *(o.index for o in within if isinstance(o, Loop))}
        roots = [statement, *(outer.over if isinstance(outer, Loop) else outer.condition for outer in within)]
        for use in (e for e in walk(*roots) if isinstance(e, Variable) and e.name not in known):
            raise mistake(f"{use.name} is not known in {header.name}", use.span, help="pass it in as a parameter")
    needed = definition.result.name if is_function else "logdensity"
    if needed not in defined:
        raise mistake(f"{header.name} must define {needed}", header.span)
    if not is_function:
        _check_inputs(definition, [statement for statement, _ in relations])
    return defined


def _check_inputs(definition: Definition, statements: list[Logical | Stochastic]) -> None:
    """Only the density and the tails may read the value, and only `draw` may read a draw."""
    for node in _FIELDS:
        pending, seen = [node], {node}
        while pending:
            name = pending.pop()
            for statement in (s for s in statements if defined_name(s) == name):
                if isinstance(statement, Stochastic) and node != "draw":
                    raise mistake(f"{node} cannot depend on a draw", statement.span)
                for use in (e for e in walk(statement) if isinstance(e, Variable) and e.name not in seen):
                    if use.name == definition.result.name and node not in ("logdensity", "cdf", "survival"):
                        raise mistake(f"{node} cannot depend on {use.name}", use.span)
                    seen.add(use.name)
                    pending.append(use.name)


def _entry(definition: Definition) -> Distribution | Function:
    name, params = definition.header.name, tuple(map(_param, definition.header.arguments))
    rank, defined = _param(definition.result).rank, _check(definition, params)
    about = f"defined on line {definition.span.line}"
    if definition.kind == "function":
        return Function(name, params, about, definition.result.name, definition=definition)
    if sum(not param.rank for param in params) > MOST_PARAMETERS:
        raise mistake(
            f"a distribution takes at most {MOST_PARAMETERS} single numbers",
            definition.header.span,
            help="put some in a vector",
        )
    if rank > 2 or (rank and defined & {"cdf", "survival", "quantile", "draw"}):
        raise mistake(
            "an array's distribution can have only logdensity, lower, upper and valid, and 2 dimensions",
            definition.result.span,
        )
    fields: dict[str, Any] = {field: f"own.{node}" for node, field in _FIELDS.items() if node in defined}
    if "survival" in fields:
        fields.setdefault("cdf", "1 - own.survival")
    is_discrete = definition.kind == "discrete distribution"
    return Distribution(name, params, about, **fields, is_discrete=is_discrete, rank=rank, definition=definition)


def with_definitions(program: Program, registry: Registry) -> tuple[Program, Registry]:
    names: dict[str, Definition] = {}
    for definition in program.definitions:
        if (earlier := names.setdefault(definition.header.name, definition)) != definition:
            raise mistake(
                f"{earlier.header.name} is defined twice",
                definition.header.span,
                note=f"line {earlier.span.line} defines it too",
            )
    if not names:
        return program, registry
    own = replace(registry, distributions={name: () for name, each in names.items() if each.kind != "function"})

    def renamed(node: Any) -> Any:
        is_own = isinstance(node, Call) and (node.name in names or split_prefix(node.name, own))
        return replace(node, name=f"{node.name}#") if is_own else node

    entries = {f"{name}#": _entry(replace(each, body=transformed(each.body, renamed))) for name, each in names.items()}
    data_block, statements = transformed((program.data_block, program.statements), renamed)
    return replace(program, data_block=data_block, statements=statements), replace(
        registry,
        functions={**registry.functions, **{name: [e] for name, e in entries.items() if isinstance(e, Function)}},
        distributions={
            **registry.distributions,
            **{name: [e] for name, e in entries.items() if isinstance(e, Distribution)},
        },
    )
