"""Function calls in their simplest and most accurate form."""

import math
from collections.abc import Callable, Iterable, Mapping

from bugs2c.algebra.expr import INFINITY, ONE, ZERO, Expr, add, div, lift, mul, neg, node, num, sub, walk
from bugs2c.algebra.primitives import PRIMITIVES, power_by_logs
from bugs2c.algebra.ranges import interval

ARITHMETIC: dict[str, Callable[..., Expr]] = {"add": add, "sub": sub, "mul": mul, "div": div, "neg": neg}
TESTS = ("lt", "le", "gt", "ge", "eq", "ne", "and", "or")


def call(op: str, *operands: Expr | float) -> Expr:
    args = tuple(map(lift, operands))
    if op in ARITHMETIC:
        return ARITHMETIC[op](*args)
    if op == "not":
        return call("eq", *args, 0)
    fold = PRIMITIVES[op].fold
    if fold and all(arg.op == "num" for arg in args):
        try:
            return num(fold(*(arg.tag for arg in args)))
        except (ArithmeticError, ValueError):
            pass  # C knows which infinity or NaN it is
    rule = _RULES.get(op)
    return (rule and rule(*args)) or node(op, *args)


def _log_of_number(x: Expr) -> Expr:
    return -INFINITY if x is ZERO else call("log", x)


def _exact_log(x: Expr) -> Expr | None:
    """log(x) without forming x, where x comes from a link: this is what keeps far tails exact."""
    match x.op, x.args:
        case "exp", (a,):
            return a
        case "ilogit", (a,):
            return -node("softplus", -a)
        case "phi" | "icloglog" | "gamma_cdf" | "beta_cdf" | "t_cdf", _:
            return node(f"log_{x.op}", *x.args)
        case "sub", (one, p) if one is ONE and p.op in ("ilogit", "phi"):
            return _exact_log(node(p.op, -p.args[0]))
        case "sub", (one, p) if one is ONE and p.op == "icloglog":
            return -call("exp", p.args[0])
        case "sub", (one, p) if one is ONE and p.op == "exp":
            return node("log", -call("expm1", p.args[0]))
        case "mul" | "div", (a, b) if any(_exact_log(part) and interval(part)[0] > 0 for part in x.args):
            return (add if x.op == "mul" else sub)(call("log", a), call("log", b))
        case "select", (test, a, b):
            logs = [_exact_log(arm) or (_log_of_number(arm) if arm.op == "num" else None) for arm in (a, b)]
            return call("select", test, logs[0], logs[1]) if logs[0] and logs[1] else None
    return None


def _select(test: Expr, a: Expr, b: Expr) -> Expr | None:
    if test.op == "num":
        return a if test.tag else b
    if a is b:
        return a
    if a.op == b.op and a.op in ("neg", "softplus", "log_phi"):  # one transcendental serves both branches
        return call(a.op, call("select", test, a.args[0], b.args[0]))
    return None


def _power(x: Expr, y: Expr) -> Expr | None:
    if x.op == "exp":
        return call("exp", y * x.args[0])
    if y.op != "num":
        return None
    if y.tag < 0 and (reciprocal := _power(x, -y)):
        return 1 / reciprocal
    if y.tag in (0, 0.5, 1, 2, 3, 4):
        return {0: ONE, 0.5: call("sqrt", x), 1: x, 2: x * x, 3: x * x * x, 4: (x * x) * (x * x)}[y.tag]
    return None


def _times_or_zero(a: Expr, b: Expr) -> Expr | None:
    is_finite = not any(
        e.op in ("log", "div", "read") for e in walk([b], lambda e: e.args if e.op in ARITHMETIC else ())
    )
    return a * b if a.op == "num" or is_finite else None


def _at_least(op: str) -> Callable[[Expr, Expr], Expr | None]:
    def rule(a: Expr, b: Expr) -> Expr | None:
        if b is INFINITY:
            return ZERO
        if b is ZERO and a.op == "mul":  # a positive factor has no say in the sign
            for factor, rest in (a.args, a.args[::-1]):
                if interval(factor)[0] > 0:
                    return call(op, rest, ZERO)
        return None

    return rule


_RULES: dict[str, Callable[..., Expr | None]] = {
    "log": _exact_log,
    "select": _select,
    "pow": _power,
    "mul0": _times_or_zero,
    "div0": lambda a, b: a / b if a.op == "num" and a is not ZERO else None,
    "square": lambda a: a * a,
    "max": lambda a, b: b if a is -INFINITY else a if b is -INFINITY else None,
    "min": lambda a, b: b if a is INFINITY else a if b is INFINITY else None,
    "and": lambda a, b: b if a is ONE and b.op in TESTS else a if b is ONE and a.op in TESTS else None,
    "lt": lambda a, b: ZERO if b is -INFINITY else None,
    "ge": _at_least("ge"),
    "gt": _at_least("gt"),
}


def is_certain(test: Expr, known: Callable[[Expr], tuple[float, float]] = lambda e: (-math.inf, math.inf)) -> bool:
    """Whether a comparison holds for all values that are not NaN."""
    if test.op not in ("lt", "le", "gt", "ge"):
        return test is ONE
    small, large = test.args if test.op in ("lt", "le") else test.args[::-1]
    most, least = interval(small, known)[1], interval(large, known)[0]
    return most < least or (most == least and test.op in ("le", "ge"))


def all_of(tests: Iterable[Expr]) -> Expr:
    result = ONE
    for test in tests:
        result = call("and", result, test)
    return result


def clauses(test: Expr) -> list[Expr]:
    """The parts of a conjunction that might fail."""
    if test.op == "and":
        return [clause for part in test.args for clause in clauses(part)]
    return [] if is_certain(test) else [test]


def rebuild(e: Expr, args: tuple[Expr, ...]) -> Expr:
    if args == e.args:
        return e
    return (
        call(e.op, *args)
        if e.tag is None and (e.op in ARITHMETIC or e.op in PRIMITIVES)
        else node(e.op, *args, tag=e.tag)
    )


def substitute(root: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    done = dict(replacements)
    for e in walk([root], lambda e: () if e in replacements else e.args):
        if e not in done:
            done[e] = rebuild(e, tuple(done[arg] for arg in e.args))
    return done[root]


def expand(root: Expr, done: dict[Expr, Expr], for_vector: bool) -> Expr:
    """Rewrite root in the functions that C has. `done` carries results on to the next root. Reads stay as they are."""
    for e in walk([root], lambda e: () if e in done or e.op == "read" else e.args):
        if e in done or e.op == "read":
            done.setdefault(e, e)
            continue
        args = tuple(done[arg] for arg in e.args)
        expansion = power_by_logs if for_vector and e.op == "pow" else e.op in PRIMITIVES and PRIMITIVES[e.op].expansion
        if expansion:
            done[e] = expand(expansion(*args), done, for_vector)
        else:
            done[e] = node(e.op, *args, tag=e.tag)
        done[done[e]] = done[e]
    return done[root]


def cost(e: Expr) -> float:
    """The work of one node, in additions."""
    if e.op == "routine":
        return float(e.tag.cost)
    return PRIMITIVES[e.op].cost if e.op in PRIMITIVES else 6 if e.op == "div" else 1 if e.args else 0


def is_costly(root: Expr) -> bool:
    return any(cost(e) > 2 for e in walk([root]))
