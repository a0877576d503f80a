"""Which table entry a call means, or why none."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from bugs2c.algebra.expr import label_of
from bugs2c.errors import BugsError, mistake
from bugs2c.language.distributions import DISTRIBUTIONS
from bugs2c.language.entries import Distribution, Function
from bugs2c.language.registry import Registry
from bugs2c.language.unsupported import UNSUPPORTED
from bugs2c.syntax.tree import Call

Entry = TypeVar("Entry", Distribution, Function)

# Names from R and Stan, each with the spelling that means the same here.
_HABITS = {
    "dnormal": "dnorm(mu, tau), where tau is 1 / variance",
    "dcauchy": "dt(location, 1 / scale^2, 1)",
    "dlaplace": "ddexp(mu, tau), where tau is 1 / scale",
    "dmvnorm": "dmnorm.vcov(mu[], S[,]), where S is the covariance matrix",
    "nrow": "length(A[, 1])",
    "ncol": "length(A[1, ])",
}


def _is_slip(typed: str, name: str) -> bool:
    """Whether one letter is missing, doubled or out of order. A letter more or changed may mean something else."""
    typed, name = typed.lower(), name.lower()
    slips = {name}
    for k in range(1, len(name)):
        slips |= {name[: k + 1] + name[k:], name[:k] + name[k + 1 : k + 2] + name[k] + name[k + 2 :]}
        slips |= {name[:k] + name[k + 1 :]} if len(name) > 4 and k < len(name) - 1 else set()
    return typed in slips


def unknown_name(kind: str, call: Call, known: Mapping[str, Sequence[Distribution | Function]]) -> BugsError:
    header = f"function y <- {call.name}(...)" if kind == "function" else f"distribution y ~ {call.name}(...)"
    way_out = f"you can write it in BUGS, before the model: `{header} {{ ... }}`"
    if re.search(rf"(?<![\w.]){re.escape(call.name)}\s*(<-|=)\s*(nimble::)?nimbleFunction", call.span.source.text):
        return mistake(f"{call.name} is a nimbleFunction, and R code cannot be compiled here", call.span, help=way_out)
    if call.name in UNSUPPORTED:
        return mistake(f"{call.name} is not supported", call.span, note=f"it is {UNSUPPORTED[call.name]}")
    near = [
        name
        for name in known
        if _is_slip(call.name, label_of(name)) or (kind, call.name) == ("distribution", f"r{name[1:]}")
    ]
    meanings = [f"{signature(known[name][0])}, {known[name][0].about}" if known[name] else name for name in near]
    advice = (
        f"use {_HABITS[call.name]}" if call.name in _HABITS else f"did you mean {'; or '.join(meanings)}?" * bool(near)
    )
    return mistake(
        f"there is no {kind} called {call.name}",
        call.span,
        help=advice or f"if it is your own, or a nimbleFunction, {way_out}",
    )


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def signature(entry: Distribution | Function) -> str:
    return f"{entry.name}({', '.join(param.name + ('', '[]', '[,]', '[,,]')[param.rank] for param in entry.params)})"


def by_arity(call: Call, entries: Sequence[Entry], extra: int = 0) -> list[Entry]:
    """The entries that take this many arguments, after `extra` leading ones."""
    given = len(call.arguments) - extra
    fitting = [e for e in entries if len(e.params) == given or (getattr(e, "adds_arguments", False) and given > 0)]
    if not fitting:
        is_missing_tilde = call.name in DISTRIBUTIONS and any(len(e.params) == len(call.arguments) for e in entries)
        counts = " or ".join(str(n + extra) for n in sorted({len(entry.params) for entry in entries}))
        raise mistake(
            f"{label_of(call.name)} takes {counts} argument{'' if counts == '1' else 's'}, not {len(call.arguments)}",
            call.span,
            note="; ".join(f"{signature(entry)}: {entry.about}" for entry in entries),
            help="to give a node a distribution, write ~" if is_missing_tilde else "",
        )
    return fitting


def find_distribution(call: Call, registry: Registry, name: str = "", extra: int = 0) -> Distribution:
    name = name or call.name
    if name not in registry.distributions:
        raise unknown_name("distribution", call, registry.distributions)
    fitting = by_arity(call, registry.distributions[name], extra)
    meant = [entry for entry in fitting if not entry.dialects or registry.dialect.name in entry.dialects]
    if not meant:
        raise mistake(
            f"{name} has more than one meaning, and nothing here says which program the model was written for",
            call.span,
            note="; ".join(f"{signature(entry)} in {', '.join(entry.dialects)}" for entry in fitting),
            help="name the program that it was written for, with --dialect",
        )
    return meant[0]


def split_prefix(name: str, registry: Registry) -> tuple[str, str] | None:
    """The prefix and the distribution of a function such as pnorm or logdensity.norm."""
    for prefix in filter(name.startswith, ("logdensity.", "cdf.", "pdf.", "dev.", "rel.", "haz.", "d", "p", "q")):
        stem = name.removeprefix(prefix).replace("l.bs", "bs")  # MultiBUGS spells rel.bs so
        for distribution in (f"d{stem}", stem) if "." in prefix else (f"d{stem}",):
            if distribution in registry.distributions:
                return prefix, distribution
    return None
