"""The criteria of a run, from its pointwise deviance. The run is repeated in blocks, so memory stays bounded."""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bugs2c.analysis.checking.criteria import TOTAL, Criteria
from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.analysis.moments import chain_moments, no_sums, with_draws
from bugs2c.analysis.structure import density_inputs, stochastic_names
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks
from bugs2c.draws.nodes import first_few
from bugs2c.draws.record import Rerun
from bugs2c.errors import mistake

LOO_DRAWS = 8000  # evenly spaced, over all chains
LOO_BYTES = 1 << 30
FEWEST_LOO_DRAWS = 100
_WAIC_LIMIT = 0.4
_PARETO_LIMIT = 0.7


def observation_count(run: Rerun) -> int:
    return len(run.nodes([f"deviance({name})" for name in stochastic_names(run.program)]).cells)


def observed_names(run: Rerun) -> list[str]:
    """The `~` variables that add to the deviance."""
    names = [name for name in stochastic_names(run.program) if run.nodes([f"deviance({name})"]).cells]
    if not names:
        raise mistake("the model observes nothing", note="the data give no value of a variable defined by ~")
    return names


class _Pass(NamedTuple):
    """What one pass over the run gathers."""

    means: Floats  # of each observation's deviance, and then of the other nodes
    variances: Floats
    dbar: Floats  # by observed variable, and then in total
    pv: Floats
    lppd: Floats  # by observation
    log_likelihood: Floats  # (chain, draw, observation), at evenly spaced draws


def measure_criteria(run: Rerun, chains: int, iterations: range) -> Criteria:
    observed = observed_names(run)
    monitors = [f"deviance({name})" for name in observed]
    nodes = run.nodes(monitors)
    count = len(nodes.cells)
    starts = [row for row, (name, _) in enumerate(nodes.cells) if not row or name != nodes.cells[row - 1][0]]
    inputs = [density_inputs(run.program, name) for name in observed]
    needed = set(observed).union(*inputs)  # The missing part of a multivariate observation counts as a parent.
    unknowns = [v for v in run.variables if v.unknown and v.name in needed]
    continuous = [v.name for v in unknowns if not v.is_discrete]
    found = _gather(run.blocks([*monitors, *continuous], iterations), (chains, len(iterations), count), starts)

    notes = []
    posterior_means = run.nodes(continuous).arrays(found.means[count:])
    dhat = np.add.reduceat(run.evaluate(monitors, posterior_means), starts)
    for row, name in enumerate(observed):
        if discrete := [v.name for v in unknowns if v.is_discrete and v.name in inputs[row]]:
            cause = f"it depends on the discrete {first_few(discrete)}, whose mean is no possible value"
        elif not np.isfinite(dhat[row]):
            cause = "its density is zero at the posterior means"
        else:
            continue
        dhat[row] = np.nan
        notes.append(f"Dhat, pD and DIC are undefined for {name}: {cause}")

    names, p_waic = nodes.unwrapped().names, found.variances[:count] / 4
    p_loo, pareto_k = _leave_one_out(found.log_likelihood)
    return Criteria(
        variables=[*observed, TOTAL],
        dbar=found.dbar,
        dhat=np.append(dhat, dhat.sum()),
        pv=found.pv,
        observations=names,
        values=run.data(names),
        lppd=found.lppd,
        p_waic=p_waic,
        p_loo=p_loo,
        pareto_k=pareto_k,
        notes=notes + _cautions(names, p_waic, pareto_k, found.log_likelihood[:, :, 0].size),
    )


def _gather(blocks: Iterable[Floats], shape: tuple[int, int, int], starts: Sequence[int]) -> _Pass:
    """`shape` is that of the deviances, which come first in each block; `starts` has each variable's first column."""
    from scipy.special import logsumexp

    chains, length, count = shape
    step = math.ceil(chains * length / max(1, min(LOO_DRAWS, LOO_BYTES // (8 * count))))
    kept = np.empty((chains, math.ceil(length / step), count))
    sums, log_total, done = None, np.full(count, -np.inf), 0
    with np.errstate(all="ignore"):
        for block in blocks:
            rows = block.reshape(-1, block.shape[2])
            by_variable = np.add.reduceat(rows[:, :count], starts, axis=1)
            columns = np.column_stack([rows, by_variable, by_variable.sum(axis=1)])
            sums = with_draws(no_sums(1, columns.shape[1]) if sums is None else sums, columns[None])
            log_total = np.logaddexp(log_total, logsumexp(rows[:, :count] / -2, axis=0))
            spaced, first = block[:, -done % step :: step, :count], math.ceil(done / step)
            kept[:, first : first + spaced.shape[1]] = spaced / -2
            done += block.shape[1]
        assert sums is not None
        (means,), (variances,) = chain_moments(sums)
        draws, totals = chains * length, slice(-len(starts) - 1, None)
        variances = variances * draws / (draws - 1)
    nodes = slice(totals.start)
    return _Pass(
        means[nodes], variances[nodes], means[totals], variances[totals] / 2, log_total - math.log(draws), kept
    )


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
