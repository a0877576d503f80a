"""Full conditionals as formulas in the user's names, for the comments of the generated C."""

from bugs2c.algebra.collect import without_terms
from bugs2c.algebra.expr import REDUCTIONS, ZERO, Expr, dependents, label_of
from bugs2c.codegen.printer import ATOM, COMPARISON, LOGIC, PRODUCT, SUM, UNARY, Code
from bugs2c.model.dependencies import Dependencies, members
from bugs2c.model.statements import Assignment, Factor, Statement
from bugs2c.model.values import index_of

LONGEST_FORMULA, MOST_TERMS = 400, 12
_INFIX = {
    **{"add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "mul0": ("*", PRODUCT), "div": ("/", PRODUCT)},
    **{"lt": ("<", COMPARISON), "le": ("<=", COMPARISON), "gt": (">", COMPARISON), "ge": (">=", COMPARISON)},
    **{"eq": ("==", COMPARISON), "ne": ("!=", COMPARISON), "and": ("&&", LOGIC), "or": ("||", LOGIC)},
}


class _TooLong(Exception):
    """Shared parts are written out each time, so a formula can be far longer than its graph."""


def _written(e: Expr) -> Code:
    parts = [] if e.op in ("window", "view") else list(map(_written, e.args))
    if sum(len(part.text) for part in parts) > LONGEST_FORMULA:
        raise _TooLong
    listed = ", ".join(part.text for part in parts)
    match e.op:
        case "num":
            return Code(f"{e.tag:.6g}", UNARY if e.tag < 0 else ATOM)
        case "index":
            return Code(label_of(e.tag) or "k")
        case "axis":
            return Code(f"k{e.tag}")
        case "window":
            return _written(index_of(e))
        case "view":
            return Code(e.args[0].tag.label)
        case "read":
            return Code(f"{e.tag.label}[{listed}]" if parts else e.tag.label)
        case "extent":
            return Code(f"dim({label_of(e.tag[0])})[{e.tag[1] + 1}]")
        case "neg":
            return Code(f"-{parts[0].bracketed(PRODUCT)}", PRODUCT)
        case "square":
            return Code(f"{parts[0].bracketed(ATOM)}^2", UNARY)
        case op if op in REDUCTIONS:
            return Code(f"{op}(k{e.tag} in 0:({parts[0].bracketed(SUM)} - 1), {parts[1].text})")
        case op if op in _INFIX:
            symbol, binding = _INFIX[op]
            return Code(f"{parts[0].bracketed(binding)} {symbol} {parts[1].bracketed(binding + 1)}", binding)
    name = e.tag.name if e.op == "routine" else "ifelse" if e.op == "select" else e.op
    return Code(f"{name}({listed})")


def _text(e: Expr, statement: Statement) -> str:
    try:
        return _written(e).text
    except _TooLong:
        return f"[the {'value' if isinstance(statement, Assignment) else 'log density'} on line {statement.span.line}]"


def full_conditional(graph: Dependencies, unknown: int) -> list[str]:
    """Lines that give the log of an unknown's full conditional."""
    moves, own = graph.mover(graph.moved_by(1 << unknown)), graph.statements[unknown]
    terms, definitions = [], []
    for k in members(graph.reached_by(unknown)):
        statement = graph.statements[k]
        if isinstance(statement, Assignment):
            definitions.append(f"  where {_text(statement.target, statement)} = {_text(statement.value, statement)}")
        elif isinstance(statement, Factor) and not statement.is_trick:
            density = without_terms(statement.density, lambda term: True, dependents([statement.density], moves))
            rows = ", ".join(label_of(loop.name) or "k" for loop in statement.loops)
            over = f", summed over each {rows} that it reaches" if rows and k != unknown else ""
            term = f"[the condition on line {statement.span.line}]" if density is ZERO else _text(density, statement)
            term = f"- {term[1:]}" if term.startswith("-") else f"+ {term}"
            terms += [f"    {term}{over}"] if density is not ZERO or k != unknown else []
    lines = terms + definitions
    shown = lines[:MOST_TERMS] + [f"    and {len(lines) - MOST_TERMS} more"] * (len(lines) > MOST_TERMS)
    return [f"log p({_text(own.target, own)} | the rest) = constant", *shown]
