"""Which program a model was written for, by the syntax that it uses."""

import re
from dataclasses import dataclass, field, replace

from bugs2c.errors import Span
from bugs2c.syntax.tree import Bounds, Call, DialectName, Program, Stochastic
from bugs2c.syntax.walk import walk

# After an arrow, NIMBLE gives these R's parameters and JAGS gives them its own.
_TWO_MEANINGS = re.compile(r"[dpq](norm|lnorm|logis|weibull|binom|nbinom|dexp|t|multi)")


@dataclass
class Marks:
    dialects: set[DialectName] = field(default_factory=set)
    heading: int | None = None  # where the word `model` stands
    is_nimble: bool = False  # it is inside nimbleCode()
    has_nimble_syntax: bool = False  # named arguments, or T(distribution, ...)
    is_like_r: bool = False  # R's syntax, which only NIMBLE takes, but which users of JAGS also write by habit

    def applied_to(self, program: Program) -> Program:
        if self.is_nimble:
            return replace(program, dialect="nimble")
        is_foreign = bool(program.data_block or program.declarations) or "classic" in self.dialects
        is_mixed = is_foreign or "winbugs" in self.dialects
        is_bare = self.heading is None and not re.search(r"function\s*\(\s*\)\s*\{", program.source.text)
        if self.has_nimble_syntax or (self.is_like_r and not is_foreign):
            is_sure = self.has_nimble_syntax and not is_mixed
            doubt = None if is_sure else _differs(program, in_statements_too=True)
            return replace(program, dialect=None if doubt else "nimble", doubt=doubt)
        if is_bare and not is_mixed and (doubt := _differs(program, in_statements_too=False)):
            return replace(program, doubt=doubt)
        dialects = self.dialects - {"winbugs"} if "multibugs" in self.dialects else self.dialects
        if program.constants or program.data_files or program.inits_files:
            dialects = {"classic"}
        return replace(program, dialect=next(iter(dialects)) if len(dialects) == 1 else None)


def _differs(program: Program, in_statements_too: bool) -> Span | None:
    """The first thing that NIMBLE and the other programs would both take, with different meanings."""
    nodes = list(walk(*program.data_block, *program.statements))
    after_tilde = {id(node.distribution) for node in nodes if isinstance(node, Stochastic)}
    for node in nodes:
        if (
            isinstance(node, Call)
            and id(node) not in after_tilde
            and _TWO_MEANINGS.fullmatch(node.name)
            and not node.keywords
        ):
            return node.span
        is_censoring = isinstance(node, Bounds) and node.kind == "I"
        if in_statements_too and (is_censoring or (isinstance(node, Call) and node.name == "car.normal")):
            return node.span
    return None
