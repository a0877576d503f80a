"""OpenBUGS's differential equations, integrals and roots, as calls of routines that are passed a system."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bugs2c.algebra.expr import NAN, ONE, ZERO, Expr, num
from bugs2c.algebra.simplify import call, substitute
from bugs2c.errors import Span, mistake
from bugs2c.language.equations import FIXED_SYSTEMS
from bugs2c.language.functions import SOLVERS, function
from bugs2c.model.arrays import Slice
from bugs2c.model.binding import UNBOUNDED, Binding
from bugs2c.model.bodies import function_value
from bugs2c.model.evaluator import Evaluator
from bugs2c.model.lookup import counted
from bugs2c.model.names import Names
from bugs2c.model.relations import Relation
from bugs2c.model.shapes import dropped
from bugs2c.model.systems import called_back, parameterised, slot, unsupported, with_reciprocals
from bugs2c.model.values import Value, as_array, is_fixed, scalar
from bugs2c.syntax.tree import Call, Conditional, Expression, Logical, Loop, Range, Variable

MOST_EQUATIONS = 100  # from one loop; the Jacobian is dense
_FORMS = {
    "integral": "integral(F(x), a, b, tol)",
    "solution": "solution(F(x), a, b, tol)",
    "ode.solution": "ode.solution(init[], grid[], D(y[1:n], t), origin, tol)",
    "ode.block": "ode.block(inits[,], grid[], D(y[1:n], t), origins[], tol)",
}
_FORMS["ode"] = _FORMS["ode.solution"]
SOLVER_NAMES = (*_FORMS, *FIXED_SYSTEMS, "piecewise")


def _bound_variables(lowering: Evaluator, e: Call, place: int, link: str) -> list[Variable]:
    head = e.arguments[place] if len(e.arguments) == 4 + (link == "D") else None
    inside = head.arguments if isinstance(head, Call) and head.name == link else ()
    found = [each for each in inside if isinstance(each, Variable) and each.name in lowering.symbols]
    if len(found) != len(inside) or len(found) != 1 + (link == "D"):
        raise mistake(f"the form is {_FORMS[e.name]}", e.span)
    if not any(getattr(each.statement, "link", "") == link for each in lowering.symbols[found[0].name].definitions):
        raise mistake(f"no statement defines {link}() of {found[0].name}", found[0].span)
    return found


def _constant(e: Expr, rank: int) -> Value:
    return Value((UNBOUNDED,) * rank, lambda *where: e)


def _of_one_variable(lowering: Evaluator, e: Call, names: Names) -> Value:
    [x] = _bound_variables(lowering, e, 0, "F")
    where = tuple(lowering.number(subscript, names) for subscript in x.subscripts if subscript)
    if len(where) != len(x.subscripts):
        raise mistake(f"the form is {_FORMS[e.name]}", x.span)
    with lowering.scope.unrolling():
        value = Binding(lowering, {x.name: _constant(slot(0), len(where))}).cell(
            lowering.symbols[x.name], where, x.span
        )
    system, parameters = parameterised(1, {"value": [value]}, e.span)
    given = [lowering.number(argument, names) for argument in e.arguments[1:]]
    return called_back(lowering.scope, SOLVERS[e.name], system, [*map(scalar, given + parameters)], e.span)


class _States:
    """The equations of one call. The state has one open subscript; its others say whose system this is."""

    def __init__(self, lowering: Evaluator, state: Variable, names: Names) -> None:
        self.lowering, self.state, symbol = lowering, state, lowering.symbols[state.name]
        self.picks = [lowering.pick(s, names) for s in state.subscripts or (None,) * (symbol.rank or 0)]
        opened = [d for d, pick in enumerate(self.picks) if not isinstance(pick, Value)]
        if len(opened) > 1 or any(isinstance(pick, Value) and pick.rank for pick in self.picks):
            raise mistake("the state of a system must be a vector", state.span)
        self.axis = opened[0] if opened else None
        self.equations = [
            found for relation in symbol.definitions for found in self._rows(relation, relation.within, {})
        ]
        if not self.equations:
            raise mistake("no statement defines these derivatives", state.span)
        self.positions = [position for position, _, _ in self.equations]

    def _rows(
        self, relation: Relation, loops: Sequence[Loop | Conditional], indices: dict[str, Value]
    ) -> Iterator[tuple[Expr, Logical, dict[str, Value]]]:
        """Each equation that the relation gives: its place in the state, and its loop indices."""
        lowering, subscripts, names = self.lowering, relation.target.subscripts, Names(indices)
        fixed = {d: pick for d, pick in enumerate(self.picks) if isinstance(pick, Value)}
        if loops:
            loop = loops[0]
            if not isinstance(loop, Loop) or not isinstance(loop.over, Range):
                raise mistake("a derivative can only be inside loops over ranges", relation.target.span)
            own = [pick for d, pick in fixed.items() if subscripts[d] == Variable(loop.index, span=loop.span)]
            for value in own[:1] or _passes(*lowering.limits(loop.over, names), loop.over.span):
                yield from self._rows(relation, loops[1:], indices | {loop.index: value})
            return
        if any(s is None or isinstance(s, Range) for s in subscripts):
            raise mistake("a derivative is defined one cell at a time", relation.target.span, help="write a loop")
        where = [lowering.number(s, names) for s in subscripts if s]
        if not any(where[d].op == pick.at().op == "num" and where[d] is not pick.at() for d, pick in fixed.items()):
            assert isinstance(relation.statement, Logical)
            self._check_owner(where, relation.target.span)
            yield ONE if self.axis is None else where[self.axis], relation.statement, indices

    def _check_owner(self, where: Sequence[Expr], span: Span) -> None:
        for at, pick in zip(where, self.picks, strict=True):
            if isinstance(pick, Value):
                self.lowering.scope.same_size(at, pick.at(), span, "this cell is not part of the system that is solved")

    def at(self, *where: Expr) -> Expr:
        if not is_fixed(*where):
            raise unsupported(self.state.span)
        self._check_owner(where, self.state.span)
        position, result = ONE if self.axis is None else where[self.axis], NAN
        if position in self.positions:
            return slot(self.positions.index(position))
        for k, own in enumerate(self.positions):
            result = call("select", call("eq", position, own), slot(k), result)
        if result is NAN:
            raise mistake(f"an equation reads a cell of {self.state.name} that has no derivative", self.state.span)
        return result

    def columns(self) -> list[Expr]:
        """Where each equation's state stands in the result, from 1."""
        pick = None if self.axis is None else self.picks[self.axis]
        if isinstance(pick, Slice):
            cause = f"this range must have as many cells as there are derivatives, which is {len(self.positions)}"
            self.lowering.scope.same_size(pick.size, num(len(self.positions)), self.state.span, cause)
        return [position - (pick.low - 1) if isinstance(pick, Slice) else position for position in self.positions]


def _passes(low: Expr, high: Expr, span: Span) -> list[Value]:
    if not low.op == high.op == "num" or high.tag - low.tag >= MOST_EQUATIONS:
        raise mistake(
            f"the number of equations must be written in the model, and be at most {MOST_EQUATIONS}",
            span,
            help="write this loop's limits as numbers, or define them there, as in K <- 5",
        )
    return [scalar(num(k)) for k in range(int(low.tag), int(high.tag) + 1)]


def _array(lowering: Evaluator, e: Expression, names: Names, rank: int) -> Value:
    value = lowering.value(e, names)
    if 0 < value.rank < rank:
        raise mistake("a matrix is needed here", e.span)
    return dropped(lowering.scope, value, rank, e.span) if value.rank else as_array(value, rank)


def _jumps(lowering: Evaluator, e: Expression, names: Names, binding: Binding, columns: list[Expr]) -> list[Expr]:
    """What is added to each state at the start of a block. At the first, that is the initial state."""
    if binding.block is None:
        start = _array(lowering, e, names, 1)
        lowering.scope.same_size(start.shape[0], num(len(columns)), e.span)
        return [start.at(column) for column in columns]
    binding = replace(binding, gaps_are_zero=e.name if isinstance(e, Variable) else "")
    rows, block = _array(lowering, e, binding.names.within(names.values), 2), binding.block
    assert block
    is_listed = call("le", block, rows.shape[0])
    return [call("select", is_listed, rows.at(call("min", block, rows.shape[0]), column), ZERO) for column in columns]


_Lower = Callable[[Expr | None], tuple[list[Expr], list[Expr]]]  # the rates and the jumps, given the index of a block


def _written(lowering: Evaluator, e: Call, names: Names) -> Value:
    state, time = _bound_variables(lowering, e, 2, "D")
    states = _States(lowering, state, names)
    size, columns = len(states.equations), states.columns()
    shape = tuple(num(size) if d == states.axis else UNBOUNDED for d in range(len(states.picks)))
    variables = {
        state.name: Value(shape, states.at),
        time.name: _constant(slot(size), lowering.symbols[time.name].rank or 0),
    }

    def lower(block: Expr | None) -> tuple[list[Expr], list[Expr]]:
        binding = Binding(lowering, variables, block)
        rates = [lowering.number(s.value, binding.names.within(indices)) for _, s, indices in states.equations]
        return rates, _jumps(lowering, e.arguments[0], names, binding, columns)

    return _solution(lowering, e, names, columns, lower, has_blocks=e.name == "ode.block")


def _built_in(lowering: Evaluator, e: Call, names: Names) -> Value:
    if len(e.arguments) != 5:
        raise mistake(f"the form is {e.name}(init[], grid[], theta[], origin, tol)", e.span)
    system, scope = FIXED_SYSTEMS[e.name], lowering.scope
    size, (start, theta) = len(system.rates), (_array(lowering, e.arguments[k], names, 1) for k in (0, 2))
    for value, length, place in ((start, size, 0), (theta, system.parameter_count, 2)):
        scope.same_size(
            value.shape[0], num(length), e.arguments[place].span, f"this must have {counted(length, 'cell')}"
        )
    columns = [num(k + 1) for k in range(size)]

    def lower(block: Expr | None) -> tuple[list[Expr], list[Expr]]:
        state = Value((num(size),), lambda k: slot(int(k.tag) - 1))
        given = {"y": state, "theta": theta, "t": scalar(slot(size)), "block": scalar(block or ONE)}

        def value_of(formula: str) -> Expr:
            entry = function("f(y[], theta[], t, block)", "", formula, steps=system.steps)
            return function_value(lowering, entry, given, e.span).at()

        later = [*map(value_of, system.jumps)] or [ZERO] * size
        jumps = [
            call("select", call("eq", block or ONE, 1), start.at(k), jump)
            for k, jump in zip(columns, later, strict=True)
        ]
        return [*map(value_of, system.rates)], jumps

    return _solution(lowering, e, names, columns, lower, has_blocks=bool(system.jumps))


def _solution(
    lowering: Evaluator, e: Call, names: Names, columns: list[Expr], lower: _Lower, has_blocks: bool
) -> Value:
    scope, size, outer = lowering.scope, len(columns), lowering.scope.frame
    grid, origins, tolerance = (_array(lowering, e.arguments[k], names, 1) for k in (1, 3, 4))
    with scope.inner_frame():
        block = scope.open_loop("", ONE, origins.shape[0]) if has_blocks else None
        with scope.unrolling():
            rates, jumps = lower(block)
        functions = {"rates": with_reciprocals(rates), "jump": jumps, "columns": columns}
        system, parameters = parameterised(size, functions, e.span)
        if block is None:
            scope.same_size(origins.shape[0], ONE, e.arguments[3].span)
            outer.sizes += scope.frame.sizes
            outer.inlined += scope.frame.inlined
        else:  # a statement in the loop over blocks makes the checks that were gathered there
            scope.hide(block, "block", keep=block.indices)
        by_block = {
            p: scope.hide(p, "parameter", keep=block.indices)
            for p in parameters
            if block and block.indices <= p.indices
        }

    def argument(parameter: Expr) -> Value:
        if block is None or parameter not in by_block:
            return scalar(parameter)
        return Value(origins.shape, lambda k: substitute(by_block[parameter], {block: k}))

    arguments = [grid, origins, scalar(tolerance.at(ONE)), *map(argument, parameters)]
    return called_back(scope, replace(SOLVERS["ode"], columns=size), system, arguments, e.span)


def solved(lowering: Evaluator, e: Call, names: Names) -> Value:
    if e.name == "piecewise":
        if names.block is None or len(e.arguments) != 1:
            raise mistake("piecewise(v[]) can only be used in the equations of ode.block", e.span)
        pieces = _array(lowering, e.arguments[0], names, 1)
        if pieces.shape[0] is not UNBOUNDED:
            cause = "piecewise needs a value for each origin"
            lowering.scope.same_size(call("le", names.block, pieces.shape[0]), ONE, e.span, cause)
        return scalar(pieces.at(names.block))
    if names.bound:
        raise mistake(f"{e.name} cannot depend on the variable of another equation or integrand", e.span)
    if e.name in FIXED_SYSTEMS:
        return _built_in(lowering, e, names)
    return (_of_one_variable if e.name in ("integral", "solution") else _written)(lowering, e, names)
