"""Which table entry a call means, or why none."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from bugs2c.errors import BugsError, mistake
from bugs2c.language.distributions import DISTRIBUTIONS, UNSUPPORTED
from bugs2c.language.entries import Distribution, Function
from bugs2c.syntax.tree import Call, Dialect

Entry = TypeVar("Entry", Distribution, Function)

_HABITS = {
    "dnormal": "dnorm(mu, tau), where tau is 1 / variance",
    "dcauchy": "dt(mu, tau, 1)",
    "dinvgamma": "a dgamma prior on the reciprocal",
    "dlaplace": "ddexp(mu, tau)",
    "dmvnorm": "dmnorm(mu[], T[,]), where T is the precision matrix",
    "var": "pow(sd(v[]), 2)",
    "solve": "inverse(A[,])",
    "lgamma": "loggam(x)",
    "expit": "ilogit(x)",
    "floor": "trunc(x), for x of 0 or more",
    "nrow": "a number given in the data",
    "ncol": "a number given in the data",
}


def unknown_name(kind: str, call: Call, known: Iterable[str]) -> BugsError:
    from difflib import get_close_matches

    if call.name in UNSUPPORTED:
        return mistake(f"{call.name} is not supported", call.span)
    near = get_close_matches(call.name, list(known), n=1)
    advice = f"use {_HABITS[call.name]}" if call.name in _HABITS else f"did you mean {near[0]}?" if near else ""
    return mistake(f"there is no {kind} called {call.name}", call.span, help=advice)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def signature(entry: Distribution | Function) -> str:
    return f"{entry.name}({', '.join(param.name + ('', '[]', '[,]')[param.rank] for param in entry.params)})"


def by_arity(call: Call, entries: Sequence[Entry], extra: int = 0) -> list[Entry]:
    """The entries that take this many arguments, after `extra` leading ones."""
    given = len(call.arguments) - extra
    fitting = [e for e in entries if len(e.params) == given or (getattr(e, "adds_arguments", False) and given > 0)]
    if not fitting:
        is_missing_tilde = call.name in DISTRIBUTIONS and any(len(e.params) == len(call.arguments) for e in entries)
        counts = " or ".join(str(n + extra) for n in sorted({len(entry.params) for entry in entries}))
        raise mistake(
            f"{call.name} takes {counts} argument{'' if counts == '1' else 's'}, not {len(call.arguments)}",
            call.span,
            note="; ".join(f"{signature(entry)}: {entry.about}" for entry in entries),
            help="to give a node a distribution, write ~" if is_missing_tilde else "",
        )
    return fitting


def find_distribution(call: Call, dialect: Dialect | None, name: str = "", extra: int = 0) -> Distribution:
    name = name or call.name
    if name not in DISTRIBUTIONS:
        raise unknown_name("distribution", call, DISTRIBUTIONS)
    fitting = by_arity(call, DISTRIBUTIONS[name], extra)
    meant = [entry for entry in fitting if not entry.dialects or dialect in entry.dialects]
    if not meant:
        raise mistake(
            f"{name} has more than one meaning, and nothing here says which program the model was written for",
            call.span,
            note="; ".join(f"{signature(entry)} in {', '.join(entry.dialects)}" for entry in fitting),
            help=f"name the dialect, for example with --dialect {fitting[0].dialects[0]}",
        )
    return meant[0]
