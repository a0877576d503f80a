"""Rewrite named arguments, and whatever NIMBLE spells or means otherwise, into the core language."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from bugs2c.algebra.expr import label_of
from bugs2c.errors import Span, mistake
from bugs2c.language import parameters
from bugs2c.language.dialects import DIALECTS
from bugs2c.language.entries import Distribution, Function
from bugs2c.language.registry import Registry
from bugs2c.model.lookup import split_prefix, unknown_name
from bugs2c.syntax import parse_expression, transformed, walk
from bugs2c.syntax.tree import Bounds, Call, Conditional, Expression, Number, Program, Stochastic, Variable


class Spelling(NamedTuple):
    header: str
    meaning: str
    condition: str = ""

    @property
    def defaults(self) -> dict[str, Expression | None]:
        """By parameter, in order."""
        call = parse_expression(self.header)
        assert isinstance(call, Call)
        pairs = zip(call.keywords or [""] * len(call.arguments), call.arguments, strict=True)
        return {keyword or e.span.text: e if keyword else None for keyword, e in pairs}


@cache
def _table(text: str) -> dict[str, list[Spelling]]:
    table = defaultdict(list)
    for line in text.strip().splitlines():
        header, _, rest = line.strip().partition(") = ")
        table[header.partition("(")[0]].append(Spelling(f"{header})", *rest.split(" if ")))
    return dict(table)


def _r_functions(name: str) -> list[Spelling]:
    if name[:1] not in parameters.PREFIXES:
        return []
    before, after, value = parameters.PREFIXES[name[0]]
    return [
        Spelling(
            f"{name}({before}, {family.header.partition('(')[2][:-1]}, {after})",
            value.format(*family.meaning[:-1].split("(", 1)),
        )
        for family in _table(parameters.AFTER_ARROW).get(name[1:], [])
    ]


def _as_listed(name: str, entries: Sequence[Distribution | Function], first: tuple[str, ...] = ()) -> list[Spelling]:
    """By the entries' own names for their parameters. The call keeps its name, which may be one that no text spells."""
    lists = [", ".join([*first, *(param.name for param in entry.params)]) for entry in entries]
    return [Spelling(f"{label_of(name)}({listed})", f"same({listed})") for listed in lists]


def _filled(template: Expression, given: Mapping[str, Expression], span: Span) -> Any:
    def fill(e: Any) -> Any:
        if isinstance(e, Call) and e.name == "ifelse" and isinstance(e.arguments[0], Number):
            return e.arguments[1 if e.arguments[0].value else 2]
        return given[e.name] if isinstance(e, Variable) else replace(e, span=span)

    return transformed(template, fill)


def _matched(call: Call, spelling: Spelling) -> dict[str, Expression] | None:
    """As in R, named arguments go first, and the others fill the remaining places in order."""
    defaults = spelling.defaults
    pairs = list(zip(call.keywords or [""] * len(call.arguments), call.arguments, strict=True))
    given = {keyword: e for keyword, e in pairs if keyword}
    given |= zip(
        [name for name in defaults if name not in given], [e for keyword, e in pairs if not keyword], strict=False
    )
    missing = {name: default for name, default in defaults.items() if name not in given}
    if len(given) < len(pairs) or not given.keys() <= defaults.keys() or None in missing.values():
        return None
    return given | {name: _filled(default, given, call.span) for name, default in missing.items() if default}


def _rewritten(call: Call, spellings: Sequence[Spelling]) -> tuple[Any, Expression | None, dict[str, Expression]]:
    """The call in the core language, its further condition, and its arguments by name."""
    for spelling in spellings:
        if (given := _matched(call, spelling)) is not None:
            made = _filled(parse_expression(spelling.meaning), given, call.span)
            condition = _filled(parse_expression(spelling.condition), given, call.span) if spelling.condition else None
            return replace(made, name=call.name) if spelling.meaning.startswith("same(") else made, condition, given
    raise mistake(
        f"these arguments do not fit {label_of(call.name)}",
        call.span,
        note=f"it takes {'; or '.join(each.header for each in spellings)}"
        if spellings
        else "it takes them by position",
        help="to compare, write ==" if not spellings else "",
    )


class _Rewriter:
    def __init__(self, registry: Registry, follows_r: bool, after_tilde: set[Span]) -> None:
        self.registry, self.follows_r, self.after_tilde = registry, follows_r, after_tilde

    def node(self, node: Any) -> Any:
        if isinstance(node, Stochastic):
            return self._stochastic(node)
        if isinstance(node, Call) and node.span not in self.after_tilde:
            return self._function(node)
        if not self.follows_r:
            return node
        if isinstance(node, Variable) and node.name == "Inf" and not node.subscripts:
            return Number(math.inf, span=node.span)
        if isinstance(node, Conditional):
            zero = Number(0, span=node.condition.span)
            return replace(node, condition=Call("!=", (node.condition, zero), span=node.condition.span))
        return replace(node, kind="T") if isinstance(node, Bounds) and node.kind == "I" else node

    def _function(self, call: Call) -> Any:
        if not (self.follows_r or call.keywords):
            return call
        if spellings := _r_functions(call.name) or _table(parameters.FUNCTIONS).get(call.name):
            return _rewritten(call, spellings)[0]
        if not call.keywords:
            return call
        if call.name not in self.registry.functions and (found := split_prefix(call.name, self.registry)):
            return _rewritten(call, _as_listed(call.name, self.registry.distributions[found[1]], ("x",)))[0]
        # In a built-in, such as ifelse(a = 1, ...), the likelier meaning is a comparison.
        own = [entry for entry in self.registry.functions.get(call.name, ()) if entry.definition]
        return _rewritten(call, _as_listed(call.name, own))[0]

    def _stochastic(self, statement: Stochastic) -> Stochastic:
        call = statement.distribution
        if self.follows_r:
            call = replace(
                call, name=(parameters.AFTER_TILDE_ALIASES | {"car.normal": "dcar_normal"}).get(call.name, call.name)
            )
        if not call.keywords and call.name != "dcar_normal":
            return replace(statement, distribution=call)
        if not (entries := self.registry.distributions.get(call.name)):
            raise unknown_name("distribution", call, self.registry.distributions)
        spellings = [] if entries[0].definition else _table(parameters.AFTER_TILDE).get(entries[0].name, [])
        if call.name == "dcar_normal" and len(call.arguments) > 4 and "zero_mean" not in call.keywords:
            spellings = spellings[1:]  # the fifth is c
        made, condition, given = _rewritten(call, [*spellings, *_as_listed(call.name, entries)])
        if zero_mean := given.get("zero_mean"):
            if not isinstance(zero_mean, Number):
                raise mistake(
                    "zero_mean must be written as 0 or 1", zero_mean.span, help="choose between two with `if`"
                )
            made = replace(made, name=made.name + ".centred" * bool(zero_mean.value))
        return replace(statement, distribution=made, requires=condition)


def _rewrite(nodes: Any, registry: Registry, follows_r: bool) -> Any:
    after_tilde = {node.distribution.span for node in walk(*nodes) if isinstance(node, Stochastic)}
    return transformed(nodes, _Rewriter(registry, follows_r, after_tilde).node)


def in_core_language(program: Program, registry: Registry) -> tuple[Program, Registry]:
    """A user's definitions are read in the core language whatever the dialect, so that one file serves every model."""
    if program.doubt and registry.dialect is DIALECTS[None]:
        raise mistake(
            "this means one thing in NIMBLE and another in JAGS or WinBUGS, and the model could be for either",
            program.doubt,
            help="name the program that it was written for, with --dialect nimble, jags or winbugs",
        )

    def rewritten(table: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
        own = {name: entries[0] for name, entries in table.items() if entries[0].definition}
        bodies = {name: _rewrite(entry.definition.body, registry, False) for name, entry in own.items()}
        return {
            **table,
            **{name: [replace(e, definition=replace(e.definition, body=bodies[name]))] for name, e in own.items()},
        }

    data_block, statements = (
        _rewrite(part, registry, registry.dialect.follows_r) for part in (program.data_block, program.statements)
    )
    registry = replace(
        registry, functions=rewritten(registry.functions), distributions=rewritten(registry.distributions)
    )
    return replace(program, data_block=data_block, statements=statements), registry
