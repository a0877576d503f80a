"""A distribution with its arguments: its formulas, lowered."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bugs2c.errors import Span, mistake
from bugs2c.language.entries import Distribution, Routine
from bugs2c.language.functions import SOLVERS
from bugs2c.model.values import Value


@dataclass(frozen=True)
class BoundDistribution:
    distribution: Distribution
    arguments: dict[str, Value]
    span: Span
    evaluate: Callable[[str, dict[str, Value], Span], Value]
    invert: Callable[[Routine, Callable[[Value], Value], list[Value], Span], Value | None]  # solves for the cdf
    own_node: Callable[[str, dict[str, Value], dict[str, Value]], Value] | None = None  # of a user's definition
    condition: Value | None = None  # a further one for the parameters to be legal

    def formula(self, text: str, **names: Value) -> Value:
        if self.own_node:
            own = {name: self.own_node(name, self.arguments, names) for name in re.findall(r"own\.(\w+)", text)}
            return self.evaluate(text, {f"own.{name}": value for name, value in own.items()} | names, self.span)
        return self.evaluate(text, self.arguments | names, self.span)

    def _entry(self, field: str) -> str:
        if text := getattr(self.distribution, field):
            return str(text)
        advice = f"define {field} in its body" if self.distribution.definition else ""
        raise mistake(
            f"the {field.replace('_', ' ')} of {self.distribution.name} is not available", self.span, help=advice
        )

    def legal(self) -> list[Value]:
        scalars = [param for param in self.distribution.params if not param.rank]
        domains = [self.formula(param.domain.test, v=self.arguments[param.name]) for param in scalars]
        return [*domains, self.formula(self.distribution.requires), *filter(None, [self.condition])]

    def if_legal(self, value: Value) -> Value:
        for legal in self.legal():
            value = self.formula("ifelse(is_legal, inside, nan)", is_legal=legal, inside=value)
        return value

    def raw_log_density(self, x: Value) -> Value:
        return self.formula(self._entry("log_density"), x=x)

    def _as_index(self, x: Value) -> Value:
        """A category picks from a parameter, so it must stay in range even where the result is thrown away."""
        is_category = (
            self.distribution.is_discrete
            and self.distribution.low == "1"
            and any(param.rank for param in self.distribution.params)
        )
        return self.formula(f"min(max(floor(x), 1), {self.distribution.high})", x=x) if is_category else x

    def log_density(self, x: Value) -> Value:
        """With its guards: NaN for illegal parameters, and minus infinity outside the support."""
        low, high = self.distribution.low, self.distribution.high
        tests = [self.distribution.possible]
        if not self.distribution.rank:
            tests += [f"x >= {low}"] * (low != "-inf") + [f"x <= {high}"] * (high != "inf")
            tests += ["x == floor(x)"] * (self.distribution.is_discrete and not self.distribution.takes_fractions)
        result = self.raw_log_density(self._as_index(x))
        for test in tests:
            result = self.formula(f"ifelse({test}, inside, -inf)", x=x, inside=result)
        return self.if_legal(result)

    def _tail(self, x: Value, text: str, below: int) -> Value:
        x = self.formula("floor(x)", x=x) if self.distribution.is_discrete else x
        low, high = self.distribution.low, self.distribution.high.replace("inf", "1.0E308")  # x may be infinite
        if x.shape or x.at().is_random:
            inside = self.formula(text, x=self._as_index(x))
        else:  # The data may give an infinite bound, at which even an unused formula would spoil the gradient.
            inside = self.formula(text, x=self._as_index(self.formula("ifelse(abs(x) == inf, 1, x)", x=x)))
            low = low.replace("-inf", "-1.0E308")
        return self.formula(f"ifelse(x < {low}, {below}, ifelse(x >= {high}, {1 - below}, inside))", x=x, inside=inside)

    def cdf(self, x: Value) -> Value:
        return self._tail(x, self._entry("cdf"), 0)

    def survival(self, x: Value) -> Value:
        return self._tail(x, self.distribution.survival or f"1 - ({self._entry('cdf')})", 1)

    def _by_cdf(self, job: str, ends: Sequence[Value] = (), *further: Value) -> Value | None:
        if not self.distribution.cdf:
            return None
        ends = ends or [self.formula(self.distribution.low), self.formula(self.distribution.high)]
        arguments = [*ends, self.formula(str(int(self.distribution.is_discrete))), *further]
        return self.invert(SOLVERS[job], lambda x: self.if_legal(self.cdf(x)), arguments, self.span)

    def quantile(self, u: Value) -> Value:
        if not self.distribution.quantile and (found := self._by_cdf("quantile", (), u)):
            return found
        return self.formula(f"ifelse(u >= 0 && u <= 1, {self._entry('quantile')}, nan)", u=u)

    def _just_below(self, low: Value) -> Value:
        return self.formula("-floor(-low) - 1", low=low) if self.distribution.is_discrete else low

    def log_probability(self, low: Value | None, high: Value | None) -> Value:
        """Of the interval from low to high, ends included."""
        if low is None:
            return self.formula("log(mass)", mass=self.cdf(high)) if high else self.formula("0")
        low = self._just_below(low)
        if high is None:
            return self.formula("log(mass)", mass=self.survival(low))
        tails = {"f0": self.cdf(low), "f1": self.cdf(high), "s0": self.survival(low), "s1": self.survival(high)}
        # f1 - f0 is f1 s0 - f0 s1, which is exact in both tails. It is taken as a share of f1 s0, which may underflow.
        top = self.formula("log(f1) + log(s0)", **tails)
        share = self.formula("-expm1(log(f0) + log(s1) - top)", top=top, **tails)
        if not self.distribution.is_discrete:
            # For a sliver of the distribution that share is rounding noise, which would trap a chain. The midpoint
            # rule is then exact, so it is used as far as it lies within that noise.
            parts = {"share": share, "midpoint": self._by_midpoint(low, high, top)}
            parts["noise"] = self.formula("2.0E-14 * (1 - top)", top=top)
            share = self.formula("min(max(midpoint, share - noise), share + noise)", **parts)
        return self.formula("ifelse(top > -inf, top + log(share), -inf)", top=top, share=share)

    def _by_midpoint(self, low: Value, high: Value, log_unit: Value) -> Value:
        """The interval's probability in these units. It and its gradient stay finite at an infinite bound."""
        low = self.formula(f"max(low, {self.distribution.low})", low=low)
        high = self.formula(f"min(high, {self.distribution.high})", high=high)
        x = self.formula(
            "ifelse(high - low < inf, (low + high) / 2, max(low + 1, min(high - 1, 1)))", low=low, high=high
        )
        parts = {"l": self.raw_log_density(x), "unit": log_unit, "low": low, "high": high}
        return self.formula("exp(min(l - unit, 400)) * min(high - low, 1.0E100)", **parts)

    def draw(self) -> Value | None:
        if self.distribution.draw:
            return self.formula(self.distribution.draw)
        uniform = self.formula("draw_uniform()")
        return (
            self.formula(self.distribution.quantile, u=uniform) if self.distribution.quantile else self._by_cdf("draw")
        )

    def draw_in_tail(self, low: Value, high: Value) -> Value | None:
        """The ends are the cell's own planes. A routine takes no such argument, so it finds them itself."""
        if self.distribution.bounded_draw or self.distribution.quantile:
            return self.draw_between(low, high)
        return self.invert(SOLVERS["tail"], lambda x: self.if_legal(self.cdf(x)), [], self.span)

    def draw_between(self, low: Value, high: Value) -> Value | None:
        if self.distribution.bounded_draw:
            return self.formula(self.distribution.bounded_draw, low=low, high=high)
        if not (self.distribution.cdf and self.distribution.quantile):
            return self._by_cdf("draw", (low, high))
        ends = {"f0": self.cdf(self._just_below(low)), "f1": self.cdf(high)}
        u = self.formula("min(f0 + draw_uniform() * (f1 - f0), 1 - 2.0E-16)", **ends)
        inside = f"min(max({self.distribution.quantile}, low), high)"
        is_resolved = "low <= high && f0 < 1 - 1.0E-13"  # further out, the cdf is too coarse to invert
        return self.formula(f"ifelse({is_resolved}, {inside}, nan)", u=u, low=low, high=high, **ends)
