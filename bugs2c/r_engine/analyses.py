"""The analyses of a fit, as R asks for them. R's side is r/bugs2c/R/analysis.R."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bugs2c.analysis.table import Table
from bugs2c.api.fit import Fit, bayes_factors, compare
from bugs2c.data.r_values import RValue
from bugs2c.r_engine.wire import plain

if TYPE_CHECKING:
    from bugs2c.analysis.ranking import Best

Reply = dict[str, object]


def chains_for_r(fit: Fit) -> Reply:
    return {
        "chains": [np.asarray(chain) for chain in fit.draws],
        "names": tuple(fit.labelled_names),
        "numbered": fit.names,
        "start": fit.iterations.start,
        "thin": fit.iterations.step,
    }


def _table(table: Table) -> Reply:
    return {"columns": table.columns, "rows": tuple(table.shown), "notes": tuple(table.notes)}


def _items(value: RValue) -> list[Any]:
    """Of a vector, however short. A factor gives its levels."""
    items = [] if (found := plain(value)) is None else found if isinstance(found, list) else [found]
    levels = value.attributes.get("levels")
    return [levels.strings[code - 1] if isinstance(code, int) else code for code in items] if levels else items


def labels_from_r(labels: RValue) -> dict[str, Any] | None:
    """A vector for each variable, or a list with a vector or NULL for each dimension."""
    return {
        name: [_items(axis) or None for _, axis in value.members] if value.members else _items(value)
        for name, value in labels.members or ()
    } or None


def _group(group: RValue) -> Any:
    if len(items := _items(group)) < 2:
        return plain(group)
    return np.reshape(items, group.shape or -1, order="F")


class Analyses:
    _fit: Fit

    def replay(self, monitor: RValue) -> Reply:
        return chains_for_r(self._fit.replay(*_items(monitor)))

    def replicates(self, variables: RValue) -> Reply:
        return chains_for_r(self._fit.replicate(*_items(variables)))

    def dic(self) -> Reply:
        found = self._fit.dic()
        return {"dic": _table(found), "pointwise": _table(found.pointwise)}

    def criteria(self, group: RValue, integrate: int, refit: int | None, folds: int | None) -> Reply:
        wanted = None if refit is None else bool(refit)
        found = self._fit.criteria(_group(group), integrate=bool(integrate), refit=wanted, folds=folds)
        tables = {"dic": found.dic, "predictive": found.predictive, "pointwise": found.pointwise}
        return {key: _table(table) for key, table in tables.items()} | {"text": str(found), "stored": found.to_json()}

    def marginal_likelihood(self, seed: int | None) -> Reply:
        found = self._fit.marginal_likelihood(seed)
        return {"log": found.log, "error": found.error, "text": str(found), "stored": json.dumps(asdict(found))}

    def sensitivity(self, nodes: RValue) -> Reply:
        found = self._fit.sensitivity(*_items(nodes))
        return {"together": _table(found), "by_prior": _table(found.by_prior)}

    def power_scaled(self, power: float, nodes: RValue, scaled: str | None) -> Reply:
        return _table(self._fit.power_scaled(power, *_items(nodes), scaled=scaled))

    def ranking(self, nodes: RValue, best: "Best") -> Reply:
        return _table(self._fit.ranking(*_items(nodes), best=best))

    def report(self, file: str, nodes: RValue, title: str | None, criteria: int | None) -> None:
        self._fit.report(file, nodes=_items(nodes), title=title, criteria=None if criteria is None else bool(criteria))

    def save_plot(self, file: str, kind: str, nodes: RValue, labels: RValue, options: RValue) -> None:
        from bugs2c.analysis.plots import save_picture

        given = {name: plain(value) for name, value in options.members or ()}
        if texts := _items(labels):
            names = labels.attributes.get("names")
            given["labels"] = dict(zip(names.strings, texts, strict=True)) if names else texts
        save_picture(self._fit.plot(kind, *_items(nodes), **given), Path(file))


def compare_stored(models: RValue) -> Reply:
    from bugs2c.analysis.checking.criteria import Criteria

    return _table(compare({name: Criteria.from_json(plain(text), name) for name, text in models.members or ()}))


def bayes_factors_of_stored(models: RValue) -> Reply:
    from bugs2c.analysis.checking.evidence import MarginalLikelihood

    found = {name: MarginalLikelihood(**json.loads(plain(text))) for name, text in models.members or ()}
    return _table(bayes_factors(found))
