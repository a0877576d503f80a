"""A call as a value. Each kind of function has a resolver, which returns None for a name that is not its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bugs2c.algebra.expr import NAN, ONE, Expr, node, walk
from bugs2c.algebra.primitives import PRIMITIVES
from bugs2c.algebra.simplify import call
from bugs2c.errors import Span, mistake
from bugs2c.language.dialects import DIALECTS
from bugs2c.language.entries import Distribution, Function, Param
from bugs2c.language.functions import IN_EQUATIONS, OF_ONE_NUMBER, OPERATORS, PRIVATE_FUNCTIONS, ROUTINES
from bugs2c.model.arrays import ARRAY_FUNCTIONS, subscript
from bugs2c.model.bodies import function_value
from bugs2c.model.colons import EITHER, KINDS
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.lookup import by_arity, counted, find_distribution, signature, split_prefix, unknown_name
from bugs2c.model.measures import NODE_FUNCTIONS, fresh_draw, measure, of_a_node
from bugs2c.model.names import Names
from bugs2c.model.shapes import conformed, dropped
from bugs2c.model.solvers import SOLVER_NAMES, solved
from bugs2c.model.values import Value, as_array, scalar
from bugs2c.syntax.tree import BLANK, SUBSCRIPT, Call, Variable

LARGEST_LOGGAM = 1e12


@dataclass(frozen=True)
class _Site:
    """One call, and where it stands."""

    lowering: Evaluator
    call: Call
    names: Names

    @property
    def name(self) -> str:
        return self.call.name

    @property
    def span(self) -> Span:
        return self.names.use or self.call.span

    def arguments(self, count: int | None = None) -> list[Value]:
        given = len(self.call.arguments)
        if given != count if count else not given:
            needed = counted(count, "argument") if count else "1 or more arguments"
            raise mistake(f"{self.name} takes {needed}, not {given}", self.span)
        return [self.lowering.value(argument, self.names) for argument in self.call.arguments]

    def cell_by_cell(self, function: Callable[..., Expr], values: list[Value]) -> Value:
        scope = self.lowering.scope
        return scope.elementwise(function, values if self.names.use else conformed(scope, values, self.span), self.span)


def fitted(lowering: Evaluator, value: Value, param: Param, entry: Distribution | Function, span: Span) -> Value:
    """An argument with its parameter's rank. A function of a vector, such as mean, takes any array as it is."""
    if not param.rank:
        return value
    if not value.rank:
        return as_array(value, param.rank)
    if value.rank < param.rank:
        raise mistake(
            f"{param.name} must {'be a matrix' if param.rank == 2 else 'have 3 dimensions'}",
            span,
            note=f"the form is {signature(entry)}",
        )
    takes_any = isinstance(entry, Function) and param.rank == 1 and not (entry.definition or entry.steps)
    return replace(value if takes_any else dropped(lowering.scope, value, param.rank, span), may_be_one=False)


def _checked_loggam(x: Expr) -> Expr:
    """At a huge argument the terms of a log density cancel to rounding noise, whose peaks would trap a chain."""
    return call("loggam", call("select", call("lt", x, LARGEST_LOGGAM), x, NAN) if x.is_random else x)


def _user_product(a: Expr, b: Expr) -> Expr:
    """0 * log(0) is 0, as those who write deviances by hand expect."""

    def has_log(e: Expr) -> bool:
        return any(part.op == "log" for part in walk([e], lambda e: e.args if e.op in ("add", "sub", "neg") else ()))

    return call("mul0", a, b) if has_log(b) else call("mul0", b, a) if has_log(a) else a * b


def _elementary(site: _Site) -> Value | None:
    name, is_formula = site.name, site.names.use is not None
    if name in OPERATORS:
        operation = _user_product if name == "*" and not is_formula else partial(call, OPERATORS[name])
        return site.cell_by_cell(operation, site.arguments())
    if name == "loggam":
        return site.cell_by_cell(_checked_loggam, site.arguments(1))
    if name == "logfact" and is_formula:  # of a count, which may be as large as it likes
        return site.cell_by_cell(lambda x: call("loggam", x + 1), site.arguments(1))
    if name in OF_ONE_NUMBER:
        return site.cell_by_cell(partial(call, OF_ONE_NUMBER[name]), site.arguments(1))
    if is_formula and name in ("max", "min") and len(site.call.arguments) == 2:  # it may be given arrays for numbers
        return site.cell_by_cell(partial(call, name), site.arguments())
    return None


def _either_reading(site: _Site) -> Value | None:
    if site.name != EITHER:
        return None
    kind, tight, loose = site.arguments()
    choose = partial(call, "select", node("fact", tag=("b2c_colon_is_tight", KINDS[int(kind.at().tag)])))
    if not loose.rank:
        return scalar(choose(site.lowering.scope.one_number(tight, site.span), loose.at()))
    tight = dropped(site.lowering.scope, tight if tight.rank else as_array(tight, 1), 1, site.span)
    return Value((choose(tight.shape[0], loose.shape[0]),), lambda k: choose(tight.at(k), loose.at(k)))


def _of_arrays(site: _Site) -> Value | None:
    function = ARRAY_FUNCTIONS.get(site.name)
    if not function or not (function.about or site.names.is_private):
        return None
    return function.lower(
        site.lowering.scope, site.span, *site.arguments((function.ranks and len(function.ranks)) or None)
    )


def _from_table(site: _Site) -> Value | None:
    lowering = site.lowering
    entries: Sequence[Function] = PRIVATE_FUNCTIONS.get(site.name, ()) if site.names.is_private else ()
    if not (entries := entries or lowering.registry.functions.get(site.name, ())):
        return None
    function = by_arity(site.call, entries)[0]
    function = IN_EQUATIONS.get(site.name, function) if site.names.bound else function
    spans = [site.names.use or argument.span for argument in site.call.arguments]
    given = zip(site.arguments() if function.params else [], function.params, spans, strict=True)
    values = [fitted(lowering, value, param, function, span) for value, param, span in given]
    ranks = {param.rank for param in function.params}
    if not site.names.use and ranks == {0}:
        values = conformed(lowering.scope, values, site.span)
    elif ranks == {1} and not function.definition:
        values = [dropped(lowering.scope, value, min(other.rank for other in values), site.span) for value in values]
    by_name = dict(zip((param.name for param in function.params), values, strict=True))
    if function.definition or function.steps:
        return function_value(lowering, function, by_name, site.span)
    return lowering.formula(function.formula, by_name, site.span)


def _subscripted(site: _Site) -> Value | None:
    """`(e)[i, j]`. NIMBLE takes a product for a matrix even where it is a vector or one number."""
    if site.name != SUBSCRIPT:
        return None
    lowering, (whole, *subscripts) = site.lowering, site.call.arguments
    value = lowering.value(whole, site.names)
    picks = [lowering.pick(None if isinstance(s, Call) and s.name == BLANK else s, site.names) for s in subscripts]
    if value.rank < len(picks) <= 2:
        is_one = [isinstance(pick, Value) and not pick.rank and pick.at() is ONE for pick in picks]
        for _ in range(len(picks) - value.rank):
            if any(is_one):
                unit = len(is_one) - 1 - is_one[::-1].index(True)
                del picks[unit], is_one[unit]
    return subscript(lowering.scope, value, picks, site.span)


def _for_tables_alone(site: _Site) -> Value | None:
    scope, name = site.lowering.scope, site.name
    if site.names.is_private and name == "is_complete":  # whether the data give every cell of this variable
        [variable] = site.call.arguments
        assert isinstance(variable, Variable)
        return scalar(node("fact", tag=("b2c_is_complete", variable.name)))
    if site.names.is_private and name in ROUTINES:
        values = [
            dropped(scope, value, rank, site.span) if rank else scalar(scope.one_number(value, site.span))
            for value, rank in zip(site.arguments(), ROUTINES[name].ranks, strict=True)
        ]
        return scope.routine(ROUTINES[name], values, site.span)
    if site.names.is_private and name in PRIMITIVES:
        operation = partial(scope.draw if name.startswith("draw_") else call, name)
        return scope.elementwise(operation, site.arguments() if site.call.arguments else [], site.span)
    return None


def _solver(site: _Site) -> Value | None:
    return solved(site.lowering, site.call, site.names) if site.name in SOLVER_NAMES else None


def _of_a_node(site: _Site) -> Value | None:
    return of_a_node(site.lowering, site.call, site.names) if site.name in NODE_FUNCTIONS else None


def _of_a_distribution(site: _Site) -> Value | None:
    """Such as pnorm, logdensity.norm, and dinterval after an arrow."""
    lowering, e, registry = site.lowering, site.call, site.lowering.registry
    if e.name in registry.distributions and registry.distributions[e.name][0].is_function:
        return fresh_draw(
            lowering.bound_distribution(find_distribution(e, registry), e.arguments, site.names, site.span)
        )
    if not (found := split_prefix(e.name, registry)):
        return None
    prefix, stem = found
    speaker = replace(registry, dialect=DIALECTS["jags"]) if len(prefix) == 1 else registry  # only JAGS has these
    distribution = find_distribution(e, speaker, stem, extra=1)
    x = lowering.value(e.arguments[0], site.names)
    x = fitted(lowering, x, Param("x", rank=distribution.rank), distribution, site.span)
    dist = lowering.bound_distribution(distribution, e.arguments[1:], site.names, site.span)
    return dist.raw_log_density(x) if site.names.use and prefix == "logdensity." else measure(dist, prefix, x)


_RESOLVERS = (
    _elementary,
    _subscripted,
    _either_reading,
    _of_arrays,
    _from_table,
    _for_tables_alone,
    _solver,
    _of_a_node,
    _of_a_distribution,
)


def lower_call(lowering: Evaluator, e: Call, names: Names) -> Value:
    site = _Site(lowering, e, names)
    for resolve in _RESOLVERS:
        if (value := resolve(site)) is not None:
            return value
    others = [*OF_ONE_NUMBER, *(name for name, function in ARRAY_FUNCTIONS.items() if function.about)]
    raise unknown_name("function", e, {**lowering.registry.functions, **dict.fromkeys(others, ())})
