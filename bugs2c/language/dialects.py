"""Where the same text means different things in different programs."""

from dataclasses import dataclass
from typing import Literal

from bugs2c.syntax.tree import DialectName

# How arithmetic beside a colon is read. "tight" is R's way, in which 1:N+1 is (1:N)+1; bind falls back on "loose".
Colon = Literal["loose", "tight", "unsure"]


@dataclass(frozen=True)
class Dialect:
    name: DialectName | None  # None when nothing says which program the model was written for
    colon_in_loops: Colon = "loose"
    colon_elsewhere: Colon = "loose"
    rounds_indices: bool = True  # x[3 / 2] is x[1]
    has_if: bool = True
    follows_r: bool = False  # in `if`, in Inf, and in the parameters of functions such as pnorm


_ALL = (
    Dialect(None, colon_elsewhere="unsure"),
    Dialect("classic", has_if=False),
    Dialect("winbugs"),
    Dialect("multibugs"),
    Dialect("jags", colon_in_loops="tight", colon_elsewhere="tight", rounds_indices=False, has_if=False),
    Dialect("nimble", colon_elsewhere="tight", rounds_indices=False, follows_r=True),
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}
