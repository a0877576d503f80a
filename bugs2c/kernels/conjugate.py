"""Conjugate draws. A term that is a sum of powers and logs of one cell is summarised by their coefficients.

The runtime adds up the coefficients of all terms of a cell, and draws from the normal, gamma or beta that they spell.
"""

from typing import NamedTuple

from bugs2c.algebra.collect import LOG, LOG1M, Basis, collect
from bugs2c.algebra.expr import WEIGHT, ZERO, Expr, reads
from bugs2c.kernels.basic import Kernel, Output
from bugs2c.model.statements import Factor

# The planes that hold the coefficients, as the runtime names them.
BASES: dict[Basis, str] = {-2: "inverse_square", -1: "inverse", 1: "linear", 2: "square", LOG: "log", LOG1M: "log1m"}


class Statistics(NamedTuple):
    bases: tuple[str, ...]
    kernel: Kernel | None  # None when the term is flat in the cell


def _implied_by(guard: Expr, x: Expr) -> Basis | None:
    """The basis whose own domain makes this guard hold, given that it holds now."""
    if guard.op in ("gt", "ge") and guard.args[1] is ZERO and (form := collect(guard.args[0], x)):
        return LOG if len(form) == 1 and not isinstance(next(iter(form)), str) else None
    is_upper_bound = guard.op == "le" and guard.args[0] is x and guard.args[1].op == "num"
    return LOG1M if is_upper_bound and guard.args[1].tag >= 1 else None


def statistics(factor: Factor, x: Expr) -> Statistics | None:
    """The factor's coefficients as a function of the read x, if it has that form."""
    if x.axes or (form := collect(factor.density, x)) is None:
        return None
    form = {basis: coefficient for basis, coefficient in form.items() if basis != 0 and coefficient is not ZERO}
    is_own = x is factor.target and not factor.distribution.is_function  # then its bounds are honoured by the draw
    implied = [_implied_by(guard, x) for guard in (factor.legal if is_own else factor.guards) if x in reads(guard)]
    if not {*form, *implied} <= BASES.keys():
        return None
    outputs = tuple(Output("add", WEIGHT * coefficient, x, BASES[basis]) for basis, coefficient in form.items())
    name = x.tag.name.partition("#")[0]
    kernel = Kernel(f"collect_{name}_from", f"its coefficients in the full conditional of {name}", outputs)
    return Statistics(
        tuple(name for basis, name in BASES.items() if basis in (*form, *implied)), kernel if form else None
    )
