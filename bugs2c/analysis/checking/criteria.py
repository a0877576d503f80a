"""Figures for comparing models: DIC, WAIC and LOO together, their file, and their comparison."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bugs2c.analysis.checking.dic import TOTAL, Dic, dic_columns, measure_dic
from bugs2c.analysis.checking.units import Units
from bugs2c.analysis.checking.validation import MOST_DRAWS, Refit, cross_validate
from bugs2c.analysis.likelihood.graph import MOST_CHILDREN, FactorGraph
from bugs2c.analysis.likelihood.states import States, states_of
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.labels import AxisLabels
from bugs2c.errors import mistake

FORMAT = 2  # of the file
DIC_WORK, FEWEST_DIC_DRAWS = 1e8, 1000  # With more terms than this in all, the draws are thinned.
_TEXTS = ("variables", "observations", "notes")
_BY_VARIABLE, _BY_UNIT = ("dbar", "dhat", "pv"), ("lppd", "p_waic", "p_loo", "pareto_k", "mc_error", "leverage")


@dataclass(frozen=True, eq=False, repr=False)
class Criteria:
    variables: Sequence[str]  # the observed ones, and then TOTAL
    dbar: Floats
    dhat: Floats  # NaN where it is undefined
    pv: Floats
    observations: Sequence[str]  # or their groups
    lppd: Floats  # this and the next five have a figure for each
    p_waic: Floats
    p_loo: Floats
    pareto_k: Floats
    mc_error: Floats
    leverage: Floats
    digests: Mapping[str, str]  # of each variable's data, which a file that is passed around should not hold
    notes: Sequence[str]
    labels: AxisLabels

    @property
    def dic(self) -> Table:
        """By observed variable, and in total."""
        return Table(self.variables, dic_columns(self.dbar, self.dhat, self.pv), "observed")

    @property
    def pointwise(self) -> Table:
        """Each observation's expected log predictive density, and its share of pD."""
        content = {
            "elpd_waic": Column("elpd WAIC", self.lppd - self.p_waic, ".3f"),
            "elpd_loo": Column("elpd LOO", self.lppd - self.p_loo, ".3f"),
            "mc_error": Column("MC error", self.mc_error, ".2g"),
            "pareto_k": Column("Pareto k", self.pareto_k, ".2f"),
            "leverage": Column("leverage", self.leverage, ".3f"),
        }
        return Table(self.observations, content, labels=self.labels)

    @property
    def predictive(self) -> Table:
        """WAIC and LOO on the scale of the deviance, with their standard errors and effective parameters."""
        penalties = np.stack([self.p_waic, self.p_loo])
        scores = -2 * (self.lppd - penalties)
        content = {
            "estimate": Column("estimate", scores.sum(axis=1), ".2f"),
            "se": Column("SE", np.array([_error_of_sum(row) for row in scores]), ".2f"),
            "parameters": Column("parameters", penalties.sum(axis=1), ".2f"),
            "elpd": Column("elpd", scores.sum(axis=1) / -2, ".2f"),
        }
        return Table(["WAIC", "LOO"], content, "criterion")

    def __repr__(self) -> str:
        return "\n".join([f"{self.dic}\n\n{self.predictive}", *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return self.dic._repr_html_() + replace(self.predictive, notes=self.notes)._repr_html_()

    def to_json(self) -> str:
        def listed(values: Floats) -> list[float | str | None]:
            return [x if math.isfinite(x) else None if math.isnan(x) else str(x) for x in values.tolist()]

        fields = {key: listed(value) if isinstance(value, np.ndarray) else value for key, value in vars(self).items()}
        return json.dumps({"format": FORMAT, **fields, "labels": self.labels.of})

    def write(self, path: Path) -> None:
        path.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Criteria":
        try:
            return cls.from_json(path.read_bytes(), str(path))
        except OSError as error:
            raise mistake(f"cannot read {path}: {error.strerror}", help="run the model with --criteria") from None

    @classmethod
    def from_json(cls, content: str | bytes, origin: str) -> "Criteria":
        try:
            fields = json.loads(content)
            if (found := fields["format"]) == 1:
                fields = _from_format_1(fields)
            elif found != FORMAT:
                raise mistake(f"{origin} has format {found}, and this version of bugs2c reads formats 1 to {FORMAT}")
            texts: dict[str, Any] = {key: [str(text) for text in fields[key]] for key in _TEXTS}
            sizes = dict.fromkeys(_BY_VARIABLE, texts["variables"].index(TOTAL) + 1)
            sizes |= dict.fromkeys(_BY_UNIT, len(texts["observations"]))
            arrays: dict[str, Any] = {key: np.array(fields[key], np.float64).reshape(sizes[key]) for key in sizes}
            digests = {name: str(digest) for name, digest in fields["digests"].items()}
            return cls(digests=digests, labels=AxisLabels.from_json(fields.get("labels", {})), **texts | arrays)
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
            raise mistake(f"{origin} does not hold the criteria of a run") from None


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It held the observed values, and no errors or leverages."""
    unknown = [None] * len(fields["observations"])
    digests = _digests(fields["observations"], np.array(fields["values"], np.float64))
    return fields | {"digests": digests, "mc_error": unknown, "leverage": unknown}


def _digests(observations: Sequence[str], values: Floats) -> dict[str, str]:
    lines = defaultdict(list)
    for name, value in zip(observations, values.tolist(), strict=True):
        lines[name.partition("[")[0]].append(f"{name}={value:.12g}")
    return {name: hashlib.sha256(" ".join(sorted(own)).encode()).hexdigest()[:16] for name, own in lines.items()}


def _error_of_sum(terms: Floats) -> float:
    with np.errstate(all="ignore"):
        return math.sqrt(len(terms) * terms.var(ddof=1)) if len(terms) > 1 else math.nan


def _states(draws: Draws, graph: FactorGraph) -> States:
    work = len(graph.require_observations()) + len(graph.state_cells)
    return states_of(draws, graph, max(FEWEST_DIC_DRAWS, min(DIC_WORK / work, 100 * MOST_DRAWS)))


def dic_of(draws: Draws) -> Dic:
    graph = FactorGraph(draws.rerun.model)
    dic = measure_dic(graph, _states(draws, graph))
    return replace(dic, pointwise=replace(dic.pointwise, labels=draws.labels))


def criteria_of(draws: Draws, group: Any, integrate: bool, refit: Refit) -> Criteria:
    graph, folds = FactorGraph(draws.rerun.model), refit.folds
    units = Units.singly(graph) if group is None else Units.grouped(graph, draws.rerun, group)
    if group is not None:  # A group's own effect has as many children as the group has rows.
        largest = int(np.bincount(units.of_factor[graph.observations]).max())
        graph = FactorGraph(graph.model, max(MOST_CHILDREN, 4 * largest))
    if folds is not None and not (isinstance(folds, int | np.integer) and 2 <= folds <= len(units.names)):
        raise mistake(f"folds must be a whole number from 2 to {len(units.names):,}, not {folds!r}")
    states = _states(draws, graph)
    dic, found = (
        measure_dic(graph, states),
        cross_validate(graph, replace(units, names=draws.labels.shown(units.names)), states, integrate, refit),
    )
    return Criteria(
        variables=dic.names,
        dbar=dic.columns["Dbar"],
        dhat=dic.columns["Dhat"],
        pv=dic.columns["pV"],
        observations=units.names,
        lppd=found.lppd,
        p_waic=found.p_waic,
        p_loo=found.lppd - found.elpd,
        pareto_k=found.pareto_k,
        mc_error=found.mc_error,
        leverage=np.bincount(units.of_factor[graph.observations], dic.pointwise.columns["leverage"]).astype(float),
        digests=data_digests(graph, dic.pointwise.names),
        notes=[*dic.notes, *found.notes],
        labels=AxisLabels({name: axes for name, axes in draws.labels.of.items() if name in dic.names}),
    )


def data_digests(graph: FactorGraph, observations: Sequence[str]) -> dict[str, str]:
    return _digests(observations, graph.value[graph.address[graph.observations]])


def require_same_data(digests: Mapping[str, Mapping[str, str]]) -> None:
    """By each model's name."""
    (first, reference), *others = digests.items()
    for name, own in others:
        if odd := sorted(set(own.items()) ^ set(reference.items())):
            cause = f"{first} and {name} cannot be compared, since their data differ in {odd[0][0]}"
            raise mistake(cause, help="fit each model to the same observations, under the same names")


def compare(models: Mapping[str, Criteria]) -> Table:
    """See `bugs2c.compare`."""
    if not models:
        raise mistake("there are no fits to compare")
    require_same_data({name: each.digests for name, each in models.items()})
    if len({frozenset(each.observations) for each in models.values()}) > 1:
        raise mistake("the criteria leave out different groups of observations", help="give each the same group")
    has_loo = all(np.isfinite(criteria.p_loo).all() for criteria in models.values())
    scores = {
        name: -2 * (each.lppd - (each.p_loo if has_loo else each.p_waic))[np.argsort(each.observations)]
        for name, each in models.items()
    }
    names = sorted(models, key=lambda name: scores[name].sum())
    rows = []
    for name in names:
        dic, predictive, gap = models[name].dic[TOTAL], models[name].predictive, scores[name] - scores[names[0]]
        row = {key: dic[key] for key in ("Dbar", "pD", "DIC", "pV")}
        for key in predictive:
            row |= {key: predictive[key]["estimate"], f"p{key}": predictive[key]["parameters"]}
        rows.append(row | {"difference": gap.sum(), "SE": _error_of_sum(gap)})
    content = {key: Column(key, np.array([row[key] for row in rows]), ".2f") for key in rows[0]}
    notes = [f"Lower is better. The difference is in {'LOO' if has_loo else 'WAIC'} from the best, with its SE."]
    return Table(names, content, "model", notes + [f"{name}: {note}" for name in names for note in models[name].notes])
