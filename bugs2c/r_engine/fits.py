"""What the R package bugs2c asks for."""

from itertools import zip_longest
from typing import Any

import numpy as np

from bugs2c.analysis.axes import find_labels
from bugs2c.analysis.summary import summarise
from bugs2c.api.compilation import compile
from bugs2c.api.fit import Fit
from bugs2c.data import Array
from bugs2c.data.r_values import RValue
from bugs2c.data.rds import read_members
from bugs2c.data.values import Floats
from bugs2c.draws.labels import AxisLabels
from bugs2c.errors import mistake
from bugs2c.r_engine.analyses import Analyses, chains_for_r, labels_from_r
from bugs2c.r_engine.wire import plain
from bugs2c.syntax.tree import DialectName, Program

Names = str | list[str] | None


class RFit(Analyses):
    def __init__(
        self,
        file: str | None,
        code: str | None,
        dialect: DialectName | None,
        data: RValue,
        inits: RValue,
        labels: RValue,
        options: RValue,
    ) -> None:
        """`data` and `inits` are lists of sources: each a list of values, or some files."""
        model = compile(file, _sources(data), dialect, code=code)
        given = {name: plain(value) for name, value in options.members or ()}
        given["labels"] = labels_from_r(labels)
        self._fit = model.sample(inits=None if inits.members is None else _sources(inits), **given)
        if dimnames := _dimnames(data):
            self._fit.labels = _with_dimnames(self._fit, model.inputs.program(), model.inputs.data, dimnames)

    def draws(self) -> dict[str, object]:
        return chains_for_r(self._fit) | {"converged": bool(self._fit.converged), "verdict": str(self._fit.verdict)}

    def predict(self, data: RValue, monitor: Names, fresh: Names, seed: int | None) -> dict[str, object]:
        return chains_for_r(self._fit.predict(_sources(data), monitor or (), fresh=fresh or (), seed=seed))

    def log_likelihood(self) -> dict[str, object]:
        from bugs2c.analysis.files.conversion import pointwise_log_likelihood

        terms = pointwise_log_likelihood(self._fit)
        return {"values": np.swapaxes(terms.draws, 0, 1), "names": tuple(terms.labelled_names)}


def _sources(listed: RValue) -> list[Any]:
    sources: list[Any] = []
    for _, item in listed.members or ():
        if item.members is None and not item.strings:
            raise mistake("data and initial values must be lists, data frames or the names of files")
        if item.members and not all(name for name, _ in item.members):
            raise mistake("each value in a list of data or initial values needs a name", help="write list(y = y)")
        sources += item.strings or [read_members(item)]
    return sources


def _dimnames(data: RValue) -> dict[str, list[tuple[str, ...]]]:
    """By variable and axis. Names that repeat cannot tell cells apart."""
    found = {}
    for name, value in (member for _, source in data.members or () for member in source.members or ()):
        listed = value.attributes.get("dimnames")
        axes = [axis for _, axis in listed.members or ()] if listed else [value.attributes.get("names", value)]
        labels = [axis.strings if len(set(axis.strings)) == len(axis.strings) else () for axis in axes]
        if value.numbers is not None and any(labels):
            found[name] = labels
    return found


def _with_dimnames(
    fit: Fit, program: Program, data: dict[str, Array], dimnames: dict[str, list[tuple[str, ...]]]
) -> AxisLabels:
    """An axis that has labels from a factor keeps them."""
    shapes = {name: array.values.shape for name, array in data.items()} | fit.index.shapes
    found = find_labels(program, shapes, {}, {}, AxisLabels(dimnames)).of
    merged = {
        name: [own or new for own, new in zip_longest(fit.labels.of.get(name, ()), axes, fillvalue=())]
        for name, axes in found.items()
    }
    return AxisLabels({**fit.labels.of, **merged})


def summary(draws: RValue) -> dict[str, Floats]:
    """Of an (iteration, node, chain) array."""
    values = np.moveaxis(np.asarray(draws.numbers).reshape(draws.shape or (), order="F"), 2, 0)
    return summarise(values, [""] * values.shape[2]).columns
