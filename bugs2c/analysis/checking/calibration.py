"""Are the true values' ranks among the draws uniform, as they are for a right sampler?

After Talts, Betancourt, Simpson, Vehtari and Gelman (2018), arXiv:1804.06788.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import first_few
from bugs2c.native.diagnostics import MoveStatistics, PlanEntry

FALSE_ALARMS = 0.001
LEAST_USABLE = 0.9  # of the simulations; with fewer, a pass would speak only for the easy data sets


class Ran(NamedTuple):
    """How one simulated data set was sampled."""

    plan: Sequence[PlanEntry]
    moves: Sequence[MoveStatistics]  # those that burn-in kept


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """What `calibrate` found. Printed, it is a table and a verdict."""

    names: Sequence[str]
    ranks: Floats  # (simulation, node): the share of the posterior below the true value
    left_out: Mapping[str, int]  # how many simulations gave no ranks, by cause
    reports: Sequence[Ran]  # for each row of ranks
    is_from_prior: bool  # if not, every other observation was kept
    seed: int

    @cached_property
    def table(self) -> Table:
        """Each node's p is the least of three tests, of centre, width and shape, and allows for there being three."""
        from scipy import stats

        count = len(self.ranks)
        if not count:
            return Table([], {key: Column(key, np.empty(0)) for key in ("bias", "error", "cover50", "cover90", "p")})
        scores = stats.norm.ppf(self.ranks)
        squares = (scores**2).sum(axis=0)
        tests = [
            2 * stats.norm.sf(np.abs(scores.sum(axis=0)) / np.sqrt(count)),
            2 * np.minimum(stats.chi2.cdf(squares, count), stats.chi2.sf(squares, count)),
            stats.ks_1samp(self.ranks, stats.uniform.cdf, method="asymp").pvalue,
        ]
        depth = np.abs(2 * self.ranks - 1)
        content = {
            "bias": Column("bias", -scores.mean(axis=0), "+.2f"),
            "error": Column("error/sd", np.sqrt(squares / count), ".2f"),
            "cover50": Column("in 50%", (depth < 0.5).mean(axis=0), ".0%"),
            "cover90": Column("in 90%", (depth < 0.9).mean(axis=0), ".0%"),
            "p": Column("p", np.minimum(len(tests) * np.min(tests, axis=0), 1), ".2g"),
        }
        return Table(self.names, content)

    @property
    def p_value(self) -> float:
        """For all the nodes together, by Bonferroni's rule."""
        return float(np.min(self.table.columns["p"] * len(self.names), initial=1))

    @property
    def failing(self) -> list[str]:
        """The nodes whose ranks are not uniform, worst first."""
        p = self.table.columns["p"]
        return [self.names[node] for node in np.argsort(p) if p[node] * len(p) < FALSE_ALARMS]

    @property
    def simulations(self) -> int:
        return len(self.ranks) + sum(self.left_out.values())

    @property
    def passed(self) -> bool:
        return not self.failing and len(self.ranks) >= LEAST_USABLE * self.simulations

    @property
    def verdict(self) -> str:
        source = "from the prior" if self.is_from_prior else "of every other observation"
        basis = f"{len(self.ranks):,} simulations {source}, p = {self.p_value:.2g}"
        lines = [
            f"{count:,} of {self.simulations:,} simulations were left out: {cause}"
            for cause, count in self.left_out.items()
        ]
        if self.passed:
            return "\n".join([*lines, f"calibrated: the true values fall among the draws as they should ({basis})"])
        if self.failing:
            lines.append(f"not calibrated in {first_few(self.failing)} ({basis})")
        else:
            lines.append("undecided: too many simulations were left out")
        lines.append(
            "  help: vague priors give absurd data, and several modes trap a chain; try priors that you believe"
        )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self.table}\n{self.verdict}" if len(self.ranks) else self.verdict
