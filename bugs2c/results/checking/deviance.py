"""The criteria of a run, from its pointwise deviance. The run is repeated in blocks, so memory stays bounded."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.errors import mistake
from bugs2c.results.blocks import node_blocks
from bugs2c.results.checking.criteria import TOTAL, Criteria
from bugs2c.results.convergence.mixing import measure_mixing
from bugs2c.results.nodes import first_few
from bugs2c.results.record import Rerun
from bugs2c.results.structure import density_inputs, stochastic_names

LOO_DRAWS = 8000  # evenly spaced, over all chains
LOO_BYTES = 1 << 30
FEWEST_LOO_DRAWS = 100
_WAIC_LIMIT = 0.4
_PARETO_LIMIT = 0.7


class _Moments:
    """The mean and variance of each column, summed about its first value so that no digits are lost."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, rows: Floats) -> None:
        if not self.count:
            self._origin = np.nan_to_num(rows[0], posinf=0, neginf=0)
            self._sum, self._squares = np.zeros((2, rows.shape[1]))
        shifted = rows - self._origin
        self.count += len(rows)
        self._sum += shifted.sum(axis=0)
        self._squares += np.einsum("ij,ij->j", shifted, shifted)

    @property
    def mean(self) -> Floats:
        return np.asarray(self._origin + self._sum / self.count)

    @property
    def variance(self) -> Floats:
        return np.asarray((self._squares - self._sum**2 / self.count) / (self.count - 1))


def observation_count(run: Rerun) -> int:
    return len(run.nodes([f"deviance({name})" for name in stochastic_names(run.program)]).cells)


def observed_names(run: Rerun) -> list[str]:
    """The `~` variables that add to the deviance."""
    names = [name for name in stochastic_names(run.program) if run.nodes([f"deviance({name})"]).cells]
    if not names:
        raise mistake("the model observes nothing", note="the data give no value of a variable defined by ~")
    return names


def measure_criteria(run: Rerun, chains: int, iterations: range) -> Criteria:
    from scipy.special import logsumexp

    observed = observed_names(run)
    monitors = [f"deviance({name})" for name in observed]
    nodes = run.nodes(monitors)
    count = len(nodes.cells)
    starts = [row for row, (name, _) in enumerate(nodes.cells) if not row or name != nodes.cells[row - 1][0]]
    inputs = [density_inputs(run.program, name) for name in observed]
    needed = set(observed).union(*inputs)  # The missing part of a multivariate observation counts as a parent.
    unknowns = [v for v in run.variables if v.unknown and v.name in needed]
    continuous = [v.name for v in unknowns if not v.is_discrete]

    cells, sums, log_total = _Moments(), _Moments(), np.full(count, -np.inf)
    step = math.ceil(chains * len(iterations) / max(1, min(LOO_DRAWS, LOO_BYTES // (8 * count))))
    kept, done = np.empty((chains, len(iterations[::step]), count)), 0
    with np.errstate(all="ignore"):
        for block in run.blocks([*monitors, *continuous], iterations):
            rows = block.reshape(-1, block.shape[2])
            cells.add(rows)
            by_variable = np.add.reduceat(rows[:, :count], starts, axis=1)
            sums.add(np.column_stack([by_variable, by_variable.sum(axis=1)]))
            log_total = np.logaddexp(log_total, logsumexp(rows[:, :count] / -2, axis=0))
            spaced, first = block[:, -done % step :: step, :count], -(-done // step)
            kept[:, first : first + spaced.shape[1]] = spaced / -2
            done += block.shape[1]
        means, variances, pv = cells.mean, cells.variance, sums.variance / 2

    notes = []
    dhat = np.add.reduceat(run.evaluate(monitors, run.nodes(continuous).arrays(means[count:])), starts)
    for row, name in enumerate(observed):
        discrete = [v.name for v in unknowns if v.is_discrete and v.name in inputs[row]]
        if discrete or not np.isfinite(dhat[row]):
            dhat[row] = np.nan
            cause = f"it depends on the discrete {first_few(discrete)}, whose mean is no possible value"
            cause = cause if discrete else "its density is zero at the posterior means"
            notes.append(f"Dhat, pD and DIC are undefined for {name}: {cause}")

    names = nodes.unwrapped().names
    values = run.data(names)
    lppd, p_waic = log_total - math.log(cells.count), variances[:count] / 4
    p_loo, pareto_k = _leave_one_out(kept)
    notes += _cautions(names, p_waic, pareto_k, kept.shape[0] * kept.shape[1])
    dhat = np.append(dhat, dhat.sum())
    return Criteria([*observed, TOTAL], sums.mean, dhat, pv, names, values, lppd, p_waic, p_loo, pareto_k, notes)


def _leave_one_out(log_likelihood: Floats) -> Floats:
    """Each observation's penalty and Pareto k, from a (chain, draw, observation) array."""
    chains, length, count = log_likelihood.shape
    figures = np.full((2, count), np.nan)
    if chains * length < FEWEST_LOO_DRAWS:
        return figures
    with warnings.catch_warnings(action="ignore"):
        for block, values in node_blocks(log_likelihood):
            ess = measure_mixing(np.exp(values - values.max(axis=(1, 2), keepdims=True))).mean_ess
            efficiencies = np.nan_to_num(ess / (chains * length), nan=1).clip(0.05, 1)
            for row, draws, efficiency in zip(range(count)[block], values, efficiencies, strict=True):
                figures[:, row] = _smoothed(draws, efficiency)
    return figures


def _smoothed(draws: Floats, efficiency: float) -> tuple[float, float]:
    from arviz_stats.base import array_stats
    from scipy.special import logsumexp

    try:
        _, pareto_k, penalty = array_stats.loo(draws, r_eff=efficiency)
        if np.isfinite(pareto_k):
            return float(penalty), float(pareto_k)
    except ValueError:
        pass
    # The largest weights are tied, as with a discrete parent: they have no tail to fit, and are used as they are.
    return float(logsumexp(draws) + logsumexp(-draws) - 2 * math.log(draws.size)), math.nan


def _cautions(names: Sequence[str], p_waic: Floats, pareto_k: Floats, loo_draws: int) -> list[str]:
    def worst(figures: Floats, limit: float) -> str:
        return first_few([names[row] for row in np.argsort(-figures) if figures[row] > limit])

    notes = []
    if found := worst(p_waic, _WAIC_LIMIT):
        notes.append(f"WAIC may be unreliable: the log likelihood has a variance above {_WAIC_LIMIT} for {found}")
    if loo_draws < FEWEST_LOO_DRAWS:
        notes.append(f"LOO is not given: it needs {FEWEST_LOO_DRAWS} draws of every observation in memory")
    elif found := worst(pareto_k, limit := min(_PARETO_LIMIT, 1 - 1 / math.log10(loo_draws))):
        notes.append(f"LOO may be unreliable: Pareto k is above {limit:.2g} for {found}")
    return notes
