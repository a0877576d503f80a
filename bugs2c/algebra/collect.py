"""Terms of a log density, seen as a function of some of its reads."""

from collections.abc import Callable

from bugs2c.algebra.expr import ONE, ZERO, Expr, dependents, node, num
from bugs2c.algebra.simplify import call

LOG, LOG1M = "log", "log1m"
Basis = float | str  # a power of x, or log(x), or log(1 - x)
Form = dict[Basis, Expr]  # the coefficient of each


def without_terms(root: Expr, is_needless: Callable[[Expr], bool], moving: set[Expr]) -> Expr:
    """root less the additive terms that do not move and are needless."""

    def keep(e: Expr) -> Expr:
        if e.op in ("add", "sub", "neg"):
            return call(e.op, *map(keep, e.args))
        if e not in moving:
            return ZERO if is_needless(e) else e
        if e.op in ("mul", "mul0") and e.args[0] not in moving:
            return call(e.op, e.args[0], keep(e.args[1]))
        if e.op == "sum":
            return node("sum", e.args[0], keep(e.args[1]), tag=e.tag)
        return e

    return keep(root)


def _combine(a: Form, b: Form, merge: Callable[[Expr, Expr], Expr]) -> Form:
    return {basis: merge(a.get(basis, ZERO), b.get(basis, ZERO)) for basis in a | b}


def _multiply(a: Form, b: Form) -> Form | None:
    product: Form = {}
    for p, first in a.items():
        for q, second in b.items():
            if isinstance(p, str) or isinstance(q, str):
                if 0 not in (p, q):
                    return None
                basis = p or q
            else:
                basis = p + q
            product[basis] = product.get(basis, ZERO) + first * second
    return product if len(product) < 8 else None


def _monomial(form: Form) -> tuple[float, Expr] | None:
    (basis, coefficient), *others = form.items()
    return None if others or isinstance(basis, str) else (basis, coefficient)


def _raise(form: Form, exponent: float) -> Form | None:
    match _monomial(form):
        case (power, coefficient) if exponent.is_integer() or power % 2:  # the root of a square would lose a sign
            return {power * exponent: call("pow", coefficient, exponent)}
    return None


def _logarithm(form: Form) -> Form | None:
    if monomial := _monomial(form):
        return {0: call("log", monomial[1]), LOG: num(monomial[0])} if monomial[0] else {0: call("log", monomial[1])}
    return {LOG1M: ONE} if form == {0: ONE, 1: num(-1)} else None


def collect(root: Expr, x: Expr) -> Form | None:
    """root as a sum of powers of x, log(x) and log(1 - x), if it is one."""
    moving = dependents([root], lambda read: read is x)
    done: dict[Expr, Form | None] = {x: {1: ONE}}

    def form(e: Expr) -> Form | None:
        if e not in done:
            done[e] = work_out(e) if e in moving else {0: e}
        return done[e]

    def work_out(e: Expr) -> Form | None:
        if e.op == "log" and e.args[0].op == "select":
            test, yes, no = e.args[0].args
            split = node("select", test, node("log", yes), node("log", no))
            moving.update(dependents([split], lambda read: read is x))
            return form(split)
        if e.op not in ("add", "sub", "neg", "mul", "mul0", "square", "div", "sqrt", "pow", "log", "select"):
            return None
        parts = [part for arg in e.args if (part := form(arg)) is not None]
        if len(parts) < len(e.args):
            return None
        match e.op, parts:
            case "add" | "sub", [a, b]:
                return _combine(a, b, lambda first, second: call(e.op, first, second))
            case "neg", [a]:
                return {basis: -coefficient for basis, coefficient in a.items()}
            case "mul" | "mul0" | "square", _:
                return _multiply(parts[0], parts[-1])
            case "div", [a, b] if reciprocal := _raise(b, -1.0):
                return _multiply(a, reciprocal)
            case "sqrt", [a]:
                return _raise(a, 0.5)
            case "pow", [a, _] if e.args[1].op == "num":
                return _raise(a, e.args[1].tag)
            case "log", [a]:
                return _logarithm(a)
            case "select", [_, a, b] if e.args[0] not in moving:
                return _combine(a, b, lambda yes, no: call("select", e.args[0], yes, no))
        return None

    return form(root)
