"""Rewrite the tables in language.md and nimble.md from the compiler's own. Run it after changing one of those."""

import re
from collections.abc import Iterable
from pathlib import Path

from bugs2c.language import continuous, discrete, ecology, lifetimes, multivariate, parameters, spatial
from bugs2c.language.entries import Distribution, Function
from bugs2c.language.functions import OF_ONE_NUMBER, PUBLIC
from bugs2c.language.unsupported import GROUPS
from bugs2c.model.arrays import ARRAY_FUNCTIONS
from bugs2c.model.lookup import signature

PAGES = [Path(__file__).with_name(name) for name in ("language.md", "nimble.md")]


def _table(header: str, rows: Iterable[str]) -> str:
    return "\n".join(
        f"| {row} |" for row in [header, re.sub(r"[^|\s][^|]*[^|\s]", "---", header), *dict.fromkeys(rows)]
    )


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _call(entry: Distribution | Function) -> str:
    dialects = f" in {', '.join(entry.dialects)}" if isinstance(entry, Distribution) and entry.dialects else ""
    return _names([signature(entry), *entry.aliases]) + dialects


def _distributions(entries: Iterable[Distribution]) -> str:
    def row(entry: Distribution) -> str:
        offers = [name for name in ("cdf", "quantile") if getattr(entry, name)]
        return f"{_call(entry)} | {entry.about} | {entry.needs} | {', '.join(offers)}"

    return _table("call | meaning | needs | has", map(row, entries))


def _spellings(text: str) -> str:
    """Each distribution's ways of being called."""
    calls: dict[str, list[str]] = {}
    for line in text.strip().splitlines():
        calls.setdefault(line.strip().partition("(")[0], []).append(line.strip().partition(") = ")[0] + ")")
    return "\n".join(f"- {_names(headers)}" for headers in calls.values())


def tables() -> dict[str, str]:
    of_arrays = [f"`{name}` | {function.about}" for name, function in ARRAY_FUNCTIONS.items() if function.about]
    return {
        "continuous": _distributions(continuous.CONTINUOUS),
        "discrete": _distributions(discrete.DISCRETE),
        "multivariate": _distributions(multivariate.MULTIVARIATE),
        "spatial": _distributions(spatial.SPATIAL),
        "elementary": _names(OF_ONE_NUMBER) + ".",
        "functions": _table("call | value", [*(f"{_call(entry)} | {entry.about}" for entry in PUBLIC), *of_arrays]),
        "unsupported": _table("names | each is", (f"{_names(names)} | {about}" for about, names in GROUPS.items())),
        "lifetimes": _distributions((*lifetimes.RELIABILITY, *lifetimes.RUNJAGS)),
        "ecology": _table("call | meaning", (f"{_call(entry)} | {entry.about}" for entry in ecology.ECOLOGY)),
        "after_tilde": _spellings(parameters.AFTER_TILDE),
        "after_arrow": _spellings(parameters.AFTER_ARROW),
    }


def current(page: str) -> str:
    """The page, with each table written between the marks that name it."""
    made = tables()
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda match: f"<!-- {match[1]} -->\n\n{made[match[1]]}\n\n<!-- end -->", page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(current(path.read_text()))
