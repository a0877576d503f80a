"""Functions of a distribution, such as pnorm, and OpenBUGS's functions of a stochastic node, such as replicate.post."""

from bugs2c.algebra.expr import ONE, Expr
from bugs2c.errors import Span, mistake
from bugs2c.model.bound_distribution import BoundDistribution
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.lookup import find_distribution
from bugs2c.model.names import Names, row_names
from bugs2c.model.relations import Relation
from bugs2c.model.symbols import Symbol
from bugs2c.model.values import Value, is_fixed
from bugs2c.syntax.tree import Call, Logical, Number, Range, Stochastic, Variable

DEEPEST_REDRAW = 20
_OF_A_NODE = {"cumulative": "cdf.", "density": "pdf.", "deviance": "dev."}
_REPLICATES = ("replicate.post", "replicate.postM", "post.p.value", "p.valueM", "replicate.prior", "prior.p.value")
NODE_FUNCTIONS = (*_OF_A_NODE, *_REPLICATES)


def _defining(symbol: Symbol, where: tuple[Expr, ...], span: Span) -> Relation:
    """The one relation that can define this cell, with subscripts that say at which loop indices."""

    def may_define(relation: Relation) -> bool:
        pairs = zip(relation.target.subscripts, where, strict=False)
        return all(not isinstance(s, Number) or at.op != "num" or at.tag == s.value for s, at in pairs)

    found = [relation for relation in symbol.definitions if may_define(relation)]
    found = [relation for relation in found if isinstance(relation.statement, Stochastic)] or found
    if len(found) != 1 or set(row_names(found[0], where).values) != set(found[0].indices):
        raise mistake(f"this needs {symbol.name} to be defined by one statement, with plain loop indices", span)
    return found[0]


def _distribution_of(
    lowering: Evaluator, symbol: Symbol, where: tuple[Expr, ...], span: Span, redraws: dict[Expr, Expr] | None
) -> BoundDistribution:
    relation = _defining(symbol, where, span)
    if not isinstance(relation.statement, Stochastic):
        raise mistake(f"{symbol.name} is not a stochastic node", span)
    if relation.statement.bounds and relation.statement.bounds.kind == "T":
        raise mistake(f"this is not available for {symbol.name}, which is truncated", span)
    used = relation.statement.distribution
    names = row_names(relation, where, redraws=redraws)
    return lowering.bound_distribution(find_distribution(used, lowering.registry), used.arguments, names, span)


def redraw(lowering: Evaluator, symbol: Symbol, where: tuple[Expr, ...], span: Span, names: Names) -> Expr:
    if not is_fixed(*where):
        raise mistake(f"{symbol.name} cannot be redrawn through a slice or a random index", span)
    if sum(read is drawn for read, drawn in (names.redraws or {}).items()) > DEEPEST_REDRAW:
        raise mistake(f"{symbol.name} cannot be redrawn through a recursion, or a chain this long", span)
    relation = _defining(symbol, where, span)
    if isinstance(relation.statement, Logical):
        value = lowering.logical(relation.statement, row_names(relation, where, redraws=names.redraws))
    else:
        value = fresh_draw(_distribution_of(lowering, symbol, where, span, names.redraws))
    return lowering.scope.one_number(value, span)


def of_a_node(lowering: Evaluator, e: Call, names: Names) -> Value:
    """OpenBUGS's functions of a stochastic node's own distribution."""
    subject, needed = e.arguments[0] if e.arguments else None, 2 if e.name in _OF_A_NODE else 1
    if not isinstance(subject, Variable) or subject.name in names.values or len(e.arguments) != needed:
        raise mistake(f"{e.name} takes a stochastic node{' and a value' * (needed - 1)}", e.span)
    where = tuple(ONE if s is None or isinstance(s, Range) else lowering.number(s, names) for s in subject.subscripts)
    dist = _distribution_of(
        lowering, lowering.symbols[subject.name], where, subject.span, {} if "prior" in e.name else None
    )
    if e.name in _OF_A_NODE:
        return measure(dist, _OF_A_NODE[e.name], lowering.value(e.arguments[1], names))
    if e.name.startswith("replicate"):
        return fresh_draw(dist)
    return lowering.formula(
        "fresh < given", {"fresh": fresh_draw(dist), "given": lowering.value(subject, names)}, e.span
    )


def fresh_draw(dist: BoundDistribution) -> Value:
    if drawn := dist.draw():
        return drawn
    raise mistake(f"there is no way to draw from {dist.distribution.name}", dist.span)


def measure(dist: BoundDistribution, prefix: str, x: Value) -> Value:
    if prefix in ("p", "cdf.", "q"):
        return dist.quantile(x) if prefix == "q" else dist.cdf(x)
    if prefix in ("rel.", "haz."):
        survival = dist.survival(x)
        return survival if prefix == "rel." else dist.formula("exp(l - log(s))", l=dist.log_density(x), s=survival)
    text = {"logdensity.": "l", "dev.": "-2 * l"}.get(prefix, "exp(l)")
    return dist.formula(text, l=dist.log_density(x))
