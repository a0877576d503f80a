"""Which nodes a report leads with, and how it shows each array."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.table import Table
from bugs2c.draws.blocks import take_draws
from bugs2c.draws.draws import Draws

PLOTTED_NODES, WORST_NODES = 8, 3
_DRAWS_LOOKED_AT = 200

ArrayKind = Literal["probabilities", "ranks", "caterpillar"]


class Choice:
    """Nodes are known by their columns. `wanted` has those that the user named, if any."""

    def __init__(self, fit: Draws, summary: Table, verdict: Verdict, wanted: Sequence[int]) -> None:
        self._fit, self.wanted = fit, list(wanted)
        described = fit.rerun.model.variables if fit.has_model else []
        imputed = {each.name for each in described if each.observed}
        top_level = {each.name for each in described if each.is_top_level} - imputed
        self.columns = {name: fit.index.recorded([name]) for name in fit}
        sizes = {name: len(columns) for name, columns in self.columns.items()}

        def priority(name: str) -> tuple[bool, bool, bool, bool, int]:
            is_leading = name in top_level and sizes[name] <= PLOTTED_NODES
            return name in imputed, not is_leading, sizes[name] > 1, name not in top_level, sizes[name]

        self.variables = sorted(fit, key=priority)
        figures = summary.columns
        self.varies = figures["sd"] != 0
        by_mixing = np.argsort(figures["ess"], kind="stable")[: np.isfinite(figures["ess"]).sum()].tolist()
        self.failing = list(verdict.failing[:WORST_NODES])
        self.worst = list(dict.fromkeys([*self.failing, *by_mixing[:WORST_NODES]]))[:WORST_NODES]

    def in_order(self) -> list[int]:
        """All the nodes: those wanted, the worst that fail, and then top-level and small variables before the rest."""
        others = (column for name in self.variables for column in self.columns[name])
        return list(dict.fromkeys([*self.wanted, *self.failing, *others]))

    def traced(self) -> list[int]:
        """The nodes that are shown in full. Indicators and ranks are better shown otherwise."""
        if self.wanted:
            return self.wanted
        small = [name for name in self.variables if len(self.columns[name]) <= PLOTTED_NODES]
        plain = [name for name in small[: 4 * PLOTTED_NODES] if self.kind(name) == "caterpillar"]
        leading = [
            node for name in plain for node in self.columns[name] if self.varies[node] and node not in self.failing
        ]
        room = PLOTTED_NODES - len([node for node in self.worst if node not in leading[: PLOTTED_NODES - WORST_NODES]])
        return list(dict.fromkeys([*self.failing, *leading[:room], *self.worst]))

    def arrays(self) -> list[str]:
        """The variables whose cells are worth setting side by side."""
        wanted = set(self.wanted)
        return [
            name
            for name in self.variables
            if self.varies[columns := self.columns[name]].sum() > 1
            and (not wanted or len(wanted.intersection(columns)) > 1)
        ]

    def kind(self, name: str) -> ArrayKind:
        length, columns = len(self._fit.iterations), self.columns[name]
        draws = take_draws(self._fit.draws, np.arange(0, length, max(1, length // _DRAWS_LOOKED_AT)), columns)
        if np.isin(draws, (0, 1)).all():
            return "probabilities"
        is_ranks = (2 * draws % 1 == 0).all() and 1 <= draws.min() <= draws.max() <= len(columns)
        return (
            "ranks"
            if is_ranks and (2 * draws.sum(axis=2) == len(columns) * (len(columns) + 1)).all()
            else "caterpillar"
        )
