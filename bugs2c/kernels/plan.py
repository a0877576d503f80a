"""Gather every kernel that some data could need. Bind chooses among them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bugs2c.algebra.expr import INFINITY, Expr, reads
from bugs2c.kernels import (
    basic,
    centring,
    conditional,
    conjugate,
    counts,
    deviance,
    gradient,
    marginal,
    sparsity,
    summaries,
    tails,
)
from bugs2c.kernels.basic import Kernel
from bugs2c.kernels.conditional import Shape
from bugs2c.kernels.conjugate import Statistics
from bugs2c.model.dependencies import Dependencies, members
from bugs2c.model.statements import Assignment, Factor, Model, Statement, live_parts


class Term(NamedTuple):
    """One statement's part in the full conditional of an unknown."""

    statement: int
    shape: Shape
    kernel: Kernel | None  # None for a logical statement


@dataclass
class StatementPlan:
    statement: Statement
    stage: int
    is_cyclic: bool
    kernels: dict[str, Kernel] = field(default_factory=dict)  # by the runtime's name for the job
    statistics: dict[Expr, Statistics] = field(default_factory=dict)  # by read
    flagged: dict[str, set[Expr]] = field(default_factory=dict)  # reads, by the runtime's name for the fact
    panjer_order: int = 0
    follows_bounds: bool = False
    terms: list[Term] = field(default_factory=list)  # of its own full conditional

    def offer(self, **jobs: Kernel | None) -> None:
        self.kernels |= {job: kernel for job, kernel in jobs.items() if kernel}


class _Planner:
    def __init__(self, model: Model) -> None:
        self.graph = graph = Dependencies(model.statements)
        self.plans = [StatementPlan(s, graph.stage[k], graph.is_cyclic[k]) for k, s in enumerate(model.statements)]
        self.movable = graph.moved_by(graph.unknowns)
        self.can_move = graph.mover(self.movable)
        self.is_continuous = graph.mover(graph.moved_by(graph.unknowns & ~graph.discrete))
        self.is_discrete = graph.mover(graph.unknowns & graph.discrete)
        self.has_statistics = 0
        self.unrolled_plans: list[StatementPlan] = []
        self.stored = {read.tag.name for statement in model.statements for read in reads(*live_parts(statement))}
        relaxable = (k for k in members(graph.unknowns) if counts.can_relax(model.statements[k]))
        self.counts = sum(1 << k for k in relaxable)
        uniform = (k for k in members(graph.unknowns) if counts.may_be_uniform(model.statements[k]))
        self.counts |= sum(1 << k for k in uniform if graph.reached_by(k) & self.counts)
        self.is_count = graph.mover(graph.moved_by(self.counts))

    def is_relaxed(self, read: Expr) -> bool:
        return self.is_continuous(read) or self.is_count(read)

    def may_be_data(self, read: Expr) -> bool:
        """Or an inner product, one of whose slices may be."""
        sources = (self.graph.statements[k] for k in members(self.graph.sources(read)))
        return not self.can_move(read) or all(isinstance(s, Assignment) and s.value.op == "sum" for s in sources)

    def relax(self, plan: StatementPlan, statement: Assignment | Factor) -> None:
        if any(self.is_count(read) for read in reads(*live_parts(statement)) if read is not statement.target):
            plan.offer(relaxed_gradient=gradient.relaxed(statement, self.is_relaxed, plan.is_cyclic))

    def assignment(self, k: int, plan: StatementPlan, assignment: Assignment) -> None:
        is_sampled = bool(self.movable >> k & 1)
        plan.offer(compute=basic.compute(assignment, is_sampled, plan.is_cyclic))
        if is_sampled:
            plan.offer(gradient=gradient.of_assignment(assignment, self.is_continuous, plan.is_cyclic))
            plan.flagged["nondifferentiable"], plan.flagged["kinked"] = gradient.nonsmooth_reads(
                assignment, self.is_continuous
            )
            self.relax(plan, assignment)
        is_stored = is_sampled and assignment.name in self.stored
        plan.offer(fix=sparsity.fixed_value(assignment) if is_stored else None)
        form = sparsity.unrolled(assignment)
        if form and (is_stored or form.has_moving_range):
            self.unrolled_plans.append(self.unrolled(form, plan))

    def unrolled(self, form: sparsity.Unrolled, whole: StatementPlan) -> StatementPlan:
        def is_continuous(read: Expr) -> bool:
            return self.is_continuous(form.sources.get(read, read))

        plan = StatementPlan(form, whole.stage, is_cyclic=True, flagged={"vanishing": form.vanishing})
        plan.offer(compute=basic.compute(form, is_hot=True, is_ordered=True))
        if "gradient" in whole.kernels:
            plan.offer(gradient=gradient.of_assignment(form, is_continuous, is_ordered=True))
        plan.flagged["nondifferentiable"], plan.flagged["kinked"] = gradient.nonsmooth_reads(form, is_continuous)
        return plan

    def factor(self, k: int, plan: StatementPlan, factor: Factor) -> None:
        is_unknown = bool(self.graph.unknowns >> k & 1)
        plan.offer(density=basic.density(factor), gradient=gradient.of_factor(factor, self.is_continuous))
        plan.offer(draw=basic.draw(factor), support=basic.support(factor))
        plan.offer(censor=basic.censor(factor), censored=basic.censored_density(factor))
        plan.offer(**deviance.kernels(factor))
        plan.follows_bounds = is_unknown and centring.has_moving_bounds(factor, self.is_continuous)
        plan.flagged["nondifferentiable"], plan.flagged["kinked"] = gradient.nonsmooth_reads(
            factor, self.is_continuous, plan.follows_bounds
        )
        self.relax(plan, factor)
        plan.flagged["absorbing"] = marginal.absorbing_reads(factor, self.is_discrete)
        plan.flagged["trials"], plan.panjer_order = marginal.trials_reads(factor), marginal.panjer_order(factor)
        plan.flagged["vanishing"] = {tallies} if (tallies := sparsity.counts_of(factor)) else set()
        plan.flagged["summed"] = summaries.summed_reads(factor, self.may_be_data)
        if self.counts >> k & 1:
            plan.offer(**counts.non_centred(factor, self.is_relaxed, plan.is_cyclic))
        elif is_unknown:
            plan.offer(**centring.non_centred(factor, self.is_continuous, plan.is_cyclic))
            plan.offer(**tails.kernels(factor, self.is_continuous))
        # The log kernel is the density less what no unknown changes. Where it is seldom evaluated, the density will do.
        is_summed = any(map(self.is_discrete, reads(factor.density, *factor.guards)))
        is_always_placed = "placement" in plan.kernels and factor.is_scalar and factor.low is -INFINITY
        is_hot = factor.loops and (is_summed or ("gradient" in plan.kernels and not is_always_placed))
        plan.offer(
            log_kernel=conditional.term(factor, self.can_move, self.can_move) if is_hot else plan.kernels["density"]
        )
        is_one_real = factor.is_scalar and not factor.distribution.is_discrete
        if is_unknown and is_one_real and (own := conjugate.statistics(factor, factor.target)):
            plan.statistics[factor.target] = own
            self.has_statistics |= 1 << k

    def statistics(self, plan: StatementPlan, factor: Factor) -> None:
        for read in reads(factor.density, *factor.guards):
            if self.graph.sources(read) & self.has_statistics and (found := conjugate.statistics(factor, read)):
                plan.statistics[read] = found

    def full_conditional(self, k: int, plan: StatementPlan) -> None:
        moves = self.graph.mover(self.graph.moved_by(1 << k))
        reached = {j: self.plans[j] for j in members(self.graph.reached_by(k))}

        def is_collected(other: StatementPlan) -> bool:
            if not isinstance(other.statement, Factor):
                return False
            moving = [read for read in reads(other.statement.density, *other.statement.guards) if moves(read)]
            return other.statement.is_trick or all(read in other.statistics for read in moving)

        is_conjugate = self.has_statistics >> k & 1 and all(map(is_collected, reached.values()))
        for j, other in reached.items():
            statement, kernel = other.statement, None
            assert isinstance(statement, Assignment | Factor)
            if isinstance(statement, Factor):
                # The whole density serves where this term is one row, or only a fallback.
                is_spare = is_conjugate or not statement.loops
                kernel = other.kernels["density"] if is_spare else conditional.term(statement, moves, self.can_move)
            plan.terms.append(Term(j, conditional.shape(statement, moves, j == k), kernel))


def plan(model: Model) -> list[StatementPlan]:
    """One for each statement, and then one for each unrolled form."""
    planner = _Planner(model)
    for k, each in enumerate(planner.plans):
        if isinstance(each.statement, Assignment):
            planner.assignment(k, each, each.statement)
        elif isinstance(each.statement, Factor):
            planner.factor(k, each, each.statement)
    for each in planner.plans:
        if isinstance(each.statement, Factor) and not each.statement.is_trick:
            planner.statistics(each, each.statement)
    for k in members(planner.graph.unknowns):
        planner.full_conditional(k, planner.plans[k])
    return planner.plans + planner.unrolled_plans
