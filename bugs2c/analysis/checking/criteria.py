"""Figures for comparing models.

DIC follows Spiegelhalter, Best, Carlin and van der Linde (2002), JRSS B 64; WAIC and PSIS-LOO follow Vehtari, Gelman
and Gabry (2017), Statistics and Computing 27.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.errors import mistake

FORMAT = 1  # of the file
TOTAL = "(total)"  # No variable can have this name.
_BY_VARIABLE, _BY_OBSERVATION = ("dbar", "dhat", "pv"), ("values", "lppd", "p_waic", "p_loo", "pareto_k")


@dataclass(frozen=True, eq=False, repr=False)
class Criteria:
    variables: Sequence[str]  # the observed ones, and then TOTAL
    dbar: Floats
    dhat: Floats  # NaN where it is undefined
    pv: Floats
    observations: Sequence[str]
    values: Floats  # this and the rest have a figure for each observation
    lppd: Floats
    p_waic: Floats
    p_loo: Floats
    pareto_k: Floats
    notes: Sequence[str]

    @property
    def dic(self) -> Table:
        """By observed variable, and in total."""
        pd = self.dbar - self.dhat
        figures = {"Dbar": self.dbar, "Dhat": self.dhat, "pD": pd, "DIC": self.dbar + pd, "pV": self.pv}
        return Table(self.variables, {key: Column(key, values, ".2f") for key, values in figures.items()}, "observed")

    @property
    def pointwise(self) -> Table:
        """Each observation's expected log predictive density."""
        content = {
            "elpd_waic": Column("elpd WAIC", self.lppd - self.p_waic, ".3f"),
            "elpd_loo": Column("elpd LOO", self.lppd - self.p_loo, ".3f"),
            "pareto_k": Column("Pareto k", self.pareto_k, ".2f"),
        }
        return Table(self.observations, content)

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

    def write(self, path: Path) -> None:
        def listed(values: Floats) -> list[float | None]:
            return [value if math.isfinite(value) else None for value in values.tolist()]

        fields = {key: listed(value) if isinstance(value, np.ndarray) else value for key, value in vars(self).items()}
        path.write_text(json.dumps({"format": FORMAT, **fields}), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Criteria":
        try:
            fields = json.loads(path.read_bytes())
            if (found := fields.pop("format")) != FORMAT:
                raise mistake(f"{path} has format {found}, and this version of bugs2c reads format {FORMAT}")
            texts: dict[str, Any] = {
                key: [str(text) for text in fields[key]] for key in ("variables", "observations", "notes")
            }
            sizes = dict.fromkeys(_BY_VARIABLE, texts["variables"].index(TOTAL) + 1)
            sizes |= dict.fromkeys(_BY_OBSERVATION, len(texts["observations"]))
            arrays: dict[str, Any] = {key: np.array(fields[key], np.float64).reshape(sizes[key]) for key in sizes}
            return cls(**texts | arrays)
        except OSError as error:
            raise mistake(f"cannot read {path}: {error.strerror}", help="run the model with --criteria") from None
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
            raise mistake(f"{path} does not hold the criteria of a run") from None


def _error_of_sum(terms: Floats) -> float:
    return math.sqrt(len(terms) * terms.var()) if len(terms) > 1 else math.nan


def _data_of(criteria: Criteria) -> set[tuple[str, str]]:
    return {(name, f"{value:.12g}") for name, value in zip(criteria.observations, criteria.values, strict=True)}


def compare(models: Mapping[str, Criteria]) -> Table:
    """See `bugs2c.compare`."""
    if not models:
        raise mistake("there are no fits to compare")
    (first, reference), *others = models.items()
    for name, criteria in others:
        if odd := sorted(_data_of(criteria) ^ _data_of(reference)):
            cause = f"{first} and {name} cannot be compared, since their data differ at {odd[0][0]}"
            raise mistake(cause, help="fit each model to the same observations, under the same names")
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
