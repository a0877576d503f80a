"""A planned model as one C file: each statement's functions, then the description that the runtime reads."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from bugs2c.algebra.expr import Expr, is_dynamic, label_of, reads, walk
from bugs2c.codegen.formulas import full_conditional
from bugs2c.codegen.functions import Body, Writer, is_inner_product
from bugs2c.codegen.names import Identifiers
from bugs2c.codegen.rendering import c_double, c_string, render
from bugs2c.codegen.systems import Callback, callbacks
from bugs2c.codegen.tables import Enumeration, Table, with_names
from bugs2c.errors import Span
from bugs2c.kernels.basic import Kernel
from bugs2c.kernels.indices import offset_kernels
from bugs2c.kernels.plan import StatementPlan
from bugs2c.kernels.sparsity import Unrolled
from bugs2c.language.entries import Distribution
from bugs2c.model.dependencies import Dependencies
from bugs2c.model.statements import Assignment, Factor, Model, Statement, all_parts, live_parts
from bugs2c.model.systems import System

Fields = dict[str, str]  # a C initialiser


@dataclass
class Function:
    name: str
    about: str
    body: Body
    spans: dict[Span, None] = field(default_factory=dict)  # of every statement that shares it, in order


@dataclass
class Section:
    """The C of one statement."""

    name: str
    span: Span
    remark: str
    formula: list[str] = field(default_factory=list)  # of its full conditional
    entry_names: list[str] = field(default_factory=list)
    enumeration: Enumeration | None = None
    functions: list[Function] = field(default_factory=list)
    references: list[Fields] = field(default_factory=list)
    terms: list[tuple[Span, Fields]] = field(default_factory=list)
    fields: Fields = field(default_factory=dict)


class NamedSystem(NamedTuple):
    name: str
    span: Span
    system: System
    callbacks: list[Callback]


def _systems(model: Model, names: Identifiers) -> list[NamedSystem]:
    found: dict[System, NamedSystem] = {}
    for statement in model.statements:
        for routine in (e.tag for e in walk(all_parts(statement)) if e.op == "routine" and e.tag.system):
            if routine.system not in found:
                name = names.fresh(f"{routine.name}_of_{label_of(statement.name)}", "system_")
                found[routine.system] = NamedSystem(name, statement.span, routine.system, callbacks(routine.system))
    return list(found.values())


def _flags(prefix: str, **flags: object) -> str:
    return " | ".join(f"{prefix}_{name.upper()}" for name, is_set in flags.items() if is_set)


def _present(**fields: object) -> Fields:
    return {name: str(value) for name, value in fields.items() if value}


class _Emitter:
    def __init__(self, model: Model, plans: list[StatementPlan]) -> None:
        self.model, self.plans = model, plans
        self.names = Identifiers()
        labels = Identifiers()
        self.variables = {name: labels.fresh(label_of(name), "VAR_") for name in model.variables}
        self.functions: dict[Body, Function] = {}
        self.written: dict[tuple[int, Kernel], str] = {}
        self.lines: dict[int, str] = {}
        self.distributions: dict[str, tuple[str, Factor]] = {}
        self.buffers = 1
        self.numbers = {plan.statement: k for k, plan in enumerate(plans)}
        self.tables: list[Table] = []
        self.sections: list[Section] = []
        self.systems = _systems(model, self.names)
        system_names: dict[object, str] = {each.system: each.name for each in self.systems}
        stems = Identifiers()
        for plan in plans:
            statement = plan.statement
            is_trick = isinstance(statement, Factor) and statement.is_trick
            self.tables.append(self.tables[-1] if is_trick else Table(statement, self.variables, system_names))
            stem = label_of(statement.name) + "_trick" * is_trick + "_unrolled" * isinstance(statement, Unrolled)
            self.sections.append(Section(stems.fresh(stem), statement.span, _remark(statement)))

    def _place(self, span: Span) -> str:
        self.lines[span.line] = span.line_text
        return f"{{{span.line}, {span.column}, {span.end - span.start}}}"

    def _kernel(self, k: int, kernel: Kernel | None) -> str:
        """Write a kernel of statement k unless the same function exists, and return the runtime's record of it."""
        if kernel is None:
            return ""
        if (k, kernel) not in self.written:
            section = self.sections[k]
            body, effort = Writer(kernel, self.tables[k], self.model.names).write()
            if body not in self.functions:
                self.functions[body] = Function(self.names.fresh(f"{kernel.verb}_{section.name}"), kernel.about, body)
                section.functions.append(self.functions[body])
            function = self.functions[body]
            function.spans[section.span] = None
            self.buffers = max(self.buffers, effort.buffers)
            work = f"{effort.once:.0f}, {effort.each_row:.1f}, {effort.each_lane:.1f}"
            self.written[k, kernel] = f"{{{function.name}, {work}}}"
        return self.written[k, kernel]

    def _references(self, k: int) -> list[Fields]:
        plan, table = self.plans[k], self.tables[k]
        statement = plan.statement
        factor = statement if isinstance(statement, Factor) else None
        live = set(reads(*live_parts(statement)))
        bounding = set(reads(factor.low, factor.high)) if factor else set()
        censoring = set(reads(*factor.censoring)) if factor and factor.censoring else set()
        own_role = statement.role if isinstance(statement, Assignment) else None

        offsets = offset_kernels(statement)
        indexing = set(reads(*(output.value for kernel in offsets.values() for output in kernel.outputs)))

        def describe(entry: Expr | Span, is_column: bool) -> Fields:
            if isinstance(entry, Span) or entry.op != "read":
                return {"variable": "B2C_NUMBER"} | _present(place=isinstance(entry, Span) and self._place(entry))
            role = factor.roles.get(entry) if factor else own_role
            statistics = plan.statistics.get(entry)
            flags = _flags(
                "B2C",
                live=entry in live,
                bounding=entry in bounding,
                censoring=entry in censoring,
                thresholded=factor and factor.threshold and entry in factor.threshold.latent,
                inlined=entry in statement.inlined,
                shared=not entry.indices,
                **{flag: entry in flagged for flag, flagged in plan.flagged.items()},
                collected=statistics,
                weights=role == "weights",
                precision=role == "precision",
                indexing=entry in indexing,
            )
            return {"variable": self.variables[entry.tag.name]} | _present(
                place=self._place(statement.place(entry)),
                flags=flags,
                moving=sum(1 << d for d, at in enumerate(entry.args) if at.op == "window"),
                picked=sum(1 << d for d, at in enumerate(entry.args) if is_dynamic(at)),
                bases=statistics and _flags("B2C", **dict.fromkeys(statistics.bases, True)),
                collect=statistics and self._kernel(k, statistics.kernel),
                offsets=is_column and entry in offsets and self._kernel(k, offsets[entry]),
            )

        references = [describe(entry, column < len(table.columns)) for column, entry in enumerate(table.entries)]
        if isinstance(statement, Unrolled):
            whole = self.numbers[statement.whole]
            for entry, column in list(table.columns.items())[1:]:
                references[column] |= _present(source=self.tables[whole].columns[statement.sources.get(entry, entry)])
        return references

    def _factor_fields(self, factor: Factor) -> Fields:
        key = f"{factor.distribution.name}/{len(factor.distribution.params)}/{bool(factor.distribution.definition)}"
        if key not in self.distributions:
            self.distributions[key] = self.names.fresh(factor.distribution.name), factor
        ends = {"low": (factor.low, -math.inf), "high": (factor.high, math.inf)}
        constant_ends = {end: c_double(e.tag if e.op == "num" else widest) for end, (e, widest) in ends.items()}
        return {"distribution": f"&{self.distributions[key][0]}", **constant_ends}

    def _describe(self, k: int) -> None:
        plan, section, table = self.plans[k], self.sections[k], self.tables[k]
        statement = plan.statement
        factor = statement if isinstance(statement, Factor) else None
        assignment = statement if isinstance(statement, Assignment) else None
        owner = self.sections[k - 1] if factor and factor.is_trick else section
        if owner is section and not isinstance(statement, Unrolled):
            section.enumeration = table.enumeration()
        kernels = {job: self._kernel(k, kernel) for job, kernel in plan.kernels.items()}
        if owner is section:
            section.references = self._references(k)
        is_hidden_factor = factor and self.model.variables[statement.name].is_hidden
        indices = [c_string(loop.name) if label_of(loop.name) == loop.name else "NULL" for loop in statement.loops]
        routine = assignment.value.tag if assignment and assignment.value.op == "routine" else None
        flags = _flags(
            "B2C",
            inner_product=assignment and is_inner_product(assignment.value),
            cyclic=plan.is_cyclic,
            at_bind=assignment and assignment.is_data,
            cut=assignment and assignment.is_cut,
            field=assignment and assignment.is_field,
            noisy=assignment and assignment.is_noisy,
            trick=factor and factor.is_trick,
            defers_density="gradient" in plan.kernels
            and factor
            and plan.kernels["gradient"].outputs[0].action != "total",
            follows_bounds=plan.follows_bounds,
            unnormalised=factor and factor.is_unnormalised,
            undrawable=factor and factor.draw is None,
            unordered=factor and factor.distribution.is_unordered,
            field_prior=is_hidden_factor and statement.part_of and statement.part_of.is_field,
            field_cell=factor
            and factor.is_scalar
            and not is_hidden_factor
            and statement.part_of
            and statement.part_of.is_field,
        )
        section.fields = _present(
            kind="B2C_STOCHASTIC" if factor else "B2C_LOGICAL" if assignment else "B2C_DECLARATION",
            flags=flags,
            place=self._place(statement.span),
            stage=plan.stage,
            loops=statement.loops and f"{{{', '.join(indices)}}}",
            if_illegal=is_hidden_factor and statement.part_of and c_string(_if_illegal(statement.part_of)),
            enumerate=owner.enumeration and f"rows_of_{owner.name}",
            references=f"references_of_{owner.name}",
            column_count=len(table.columns),
            power=routine and routine.power,
            panjer_order=plan.panjer_order,
            terms=plan.terms and f"full_conditional_of_{section.name}",
            term_count=len(plan.terms),
        )
        section.fields |= (self._factor_fields(factor) if factor else {}) | kernels
        if isinstance(statement, Unrolled):
            section.fields |= _present(empty_result=statement.empty_result)
            self.sections[self.numbers[statement.whole]].fields["unrolled"] = f"&statements[{k}]"

    def code(self) -> str:
        for k in range(len(self.plans)):
            self._describe(k)
        graph, entry_names = Dependencies(self.model.statements), Identifiers()
        for k, (plan, section) in enumerate(zip(self.plans, self.sections, strict=True)):
            is_owner = bool(section.references)
            section.entry_names = (
                self.tables[k].entry_names(section.name, entry_names) if is_owner else self.sections[k - 1].entry_names
            )
            section.formula = full_conditional(graph, k) if graph.unknowns >> k & 1 else []
            for term in plan.terms:
                fields = _present(shape=f"B2C_{term.shape.upper()}", kernel=self._kernel(term.statement, term.kernel))
                section.terms.append((self.sections[term.statement].span, {"statement": str(term.statement)} | fields))
        loose_ranges = [(self._place(each.span), each) for each in self.model.loose_ranges]
        return render(
            "model/model.c.j2",
            model=self.model,
            variables=self.variables,
            sections=self.sections,
            distributions=self.distributions.values(),
            lines=sorted(self.lines.items()),
            buffers=self.buffers,
            loose_ranges=loose_ranges,
            label_of=label_of,
            systems=self.systems,
            with_names=with_names,
        )


def _remark(statement: Statement) -> str:
    if isinstance(statement, Factor) and statement.is_trick:
        return f"used when it is observed as {statement.distribution.trick} throughout: the term itself"
    if isinstance(statement, Unrolled):
        return "a sum or product in it, term by term, used when few terms are needed"
    return f"its part '{label_of(statement.name)}'" if label_of(statement.name) != statement.name else ""


def _if_illegal(entry: Distribution) -> str:
    is_map = any(param.name == "adj" for param in entry.params)
    advice = "; and the map must list each pair of neighbours from both sides, with one weight" * is_map
    return f"{entry.name} has illegal parameters: it needs {entry.needs}{advice}"


def emit(model: Model, plans: list[StatementPlan]) -> str:
    return _Emitter(model, plans).code()
