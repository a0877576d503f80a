"""The zeros and ones tricks, in which `dpois(C - loglik)` or `dbern(lik / C)` adds any term to the log density.

A trick's parameter may leave its range, and a real observation's may not, so values alone must never make a trick.
Either the model fixes the outcome, or the parameter has the form of a density of other data, with a constant.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bugs2c.language.registry import Registry
from bugs2c.model.symbols import Symbol, parts
from bugs2c.syntax.tree import Call, Expression, Logical, Number, Variable

_LINEAR = ("+", "-", "*", "neg", "sum", "inprod", "%*%", "ifelse", "c")
_DISTANCES = ("pow", "^", "abs")
_DENSITY_PREFIXES = ("logdensity.", "pdf.", "dev.")
_DEEPEST = 8  # logical nodes, one inside another, that are looked into


class Form(NamedTuple):
    is_density: bool  # of other data, and with a constant unless it is called by name
    log_constant: Expression | None  # to be added to the term, to leave the user's own log likelihood


class _Reader:
    def __init__(self, symbols: dict[str, Symbol], registry: Registry) -> None:
        self.symbols, self.registry = symbols, registry

    def _values(self, e: Expression) -> list[Expression]:
        symbol = self.symbols.get(e.name) if isinstance(e, Variable) else None
        definitions = [each.statement for each in symbol.definitions] if symbol and symbol.is_random else []
        return [s.value for s in definitions if isinstance(s, Logical)]

    def resolved(self, e: Expression, depth: int = _DEEPEST) -> Expression:
        """The definition of a logical node, in place of its name."""
        values = self._values(e)
        is_plain = isinstance(e, Variable) and len(values) == 1 and not self.symbols[e.name].link
        return self.resolved(values[0], depth - 1) if is_plain and depth else e

    def spelt_out(self, root: Expression, times: Counter[str]) -> Iterator[Expression]:
        """Its parts, and those of the logical nodes that it reads. Twice over is enough to show what is repeated."""
        for e in parts(root):
            yield e
            if isinstance(e, Variable) and self._values(e) and times[e.name] < 2:
                times[e.name] += 1
                is_again = times[e.name] > 1
                values = self._values(e)
                for value in values[:1] if is_again else values:
                    yield from self.spelt_out(value, times)

    def is_random(self, root: Expression) -> bool:
        return any(
            self.symbols[e.name].is_random for e in parts(root) if isinstance(e, Variable) and e.name in self.symbols
        )

    def is_constant(self, e: Expression) -> bool:
        is_name = isinstance(e, Variable) and not e.subscripts and e.name in self.symbols
        return isinstance(e, Number) or (is_name and not self.is_random(e))

    def _signed(self, root: Expression, combine: str, undo: str, sign: int = 1) -> Iterator[tuple[int, Expression]]:
        """The terms of a sum, or the factors of a product, each with 1 or -1."""
        if isinstance(root, Call) and root.name in (combine, undo):
            yield from self._signed(root.arguments[0], combine, undo, sign)
            yield from self._signed(root.arguments[1], combine, undo, -sign if root.name == undo else sign)
        elif isinstance(root, Call) and root.name == "neg" and combine == "+":
            yield from self._signed(root.arguments[0], combine, undo, -sign)
        else:
            yield sign, root

    def offset(self, root: Expression, sign: int) -> Expression | None:
        """The constant that a sum adds, or for -1 subtracts. A name, or else the largest number, is likeliest."""
        found = [e for s, e in self._signed(self.resolved(root), "+", "-") if s == sign and self.is_constant(e)]
        return max(found, key=lambda e: e.value if isinstance(e, Number) else float("inf"), default=None)

    def log_divisor(self, root: Expression) -> Expression | None:
        factors = list(self._signed(self.resolved(root), "*", "/"))
        sign, last = factors[-1]
        if self.is_constant(last) and len(factors) > 1:
            logarithm = Call("log", (last,), span=last.span)
            return logarithm if sign < 0 else Call("neg", (logarithm,), span=last.span)
        return (
            self.offset(last.arguments[0], -1)
            if isinstance(last, Call) and last.name == "exp" and last.arguments
            else None
        )

    def _is_data(self, e: Expression) -> bool:
        return isinstance(e, Variable) and e.name in self.symbols and not self.symbols[e.name].is_random

    def _is_residual(self, root: Expression) -> bool:
        """Whether it holds a difference between data and something random."""
        differences = [e for e in self.spelt_out(root, Counter()) if isinstance(e, Call) and e.name == "-"]
        sides = [pair for e in differences for pair in (e.arguments, e.arguments[::-1])]
        return any(self.is_random(a) and not self.is_random(b) and any(map(self._is_data, parts(b))) for a, b in sides)

    def is_named_density(self, e: Expression) -> bool:
        return isinstance(e, Call) and (e.name.startswith(_DENSITY_PREFIXES) or e.name in self.registry.distributions)

    def form(self, parameter: Expression, is_zeros: bool) -> Form:
        constant = self.offset(parameter, 1) if is_zeros else self.log_divisor(parameter)
        found = list(self.spelt_out(parameter, Counter()))
        own = {e.name for e in parts(constant) if isinstance(e, Variable)} if constant else set()
        has_data = any(self._is_data(e) and isinstance(e, Variable) and e.name not in own for e in found)
        calls = [e for e in found if isinstance(e, Call) and e.name not in _LINEAR and self.is_random(e)]
        calls = [e for e in calls if e.name != "/" or self.is_random(e.arguments[1])]
        names = [e.name for e in found if isinstance(e, Variable) and self.is_random(e) and not self._values(e)]
        is_named = any(self.is_named_density(e) and e.name != "sum" for e in calls)
        # A density has a distance between data and unknown, or an unknown in both its kernel and its normaliser.
        has_distance = any(e.name in _DISTANCES and self._is_residual(e) for e in calls)
        is_normalised = bool(calls) and len(names) > len(set(names))
        is_written_out = has_data and (has_distance or is_normalised)
        is_log_density = is_zeros and any(e.name.startswith(("logdensity.", "dev.")) for e in calls)
        return Form(is_log_density or (constant is not None and (is_named or is_written_out)), constant)


def form_of(parameter: Expression, is_zeros: bool, symbols: dict[str, Symbol], registry: Registry) -> Form:
    return _Reader(symbols, registry).form(parameter, is_zeros)
