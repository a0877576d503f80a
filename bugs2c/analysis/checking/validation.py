"""WAIC and leave-one-out cross-validation (Vehtari, Gelman and Gabry 2017, Statistics and Computing 27)."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from bugs2c.analysis.checking.psis import pareto_limit, smoothed_weights, unseen_share
from bugs2c.analysis.checking.units import Units
from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.analysis.likelihood.graph import FactorGraph, log_sum_exp
from bugs2c.analysis.likelihood.pointwise import NO_UNIT, Pointwise
from bugs2c.analysis.likelihood.states import States, block_rng
from bugs2c.analysis.likelihood.widening import Widened
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Flag, Ints

FEWEST_DRAWS, MOST_DRAWS = 100, 8000
WORK = 5e7  # terms: with more to evaluate than this, the draws are thinned, though not below the next
AMPLE_DRAWS = 400
HELD_VALUES = 2e7  # With more terms than this in all, only units whose weights are uneven have them smoothed.
_EVEN_WEIGHT = 3  # times the mean weight
_ROWS_AT_ONCE, _BATCHES = 256, 40
_WAIC_LIMIT = 0.4
_DOUBTFUL_K = 0.5  # The estimate of k is rough, so a second try or a refit begins well below its limit.
_NEGLIGIBLE_ERROR = 0.01
MOST_UNASKED = 10  # refits
_WIDENED_COST = 10  # Its weights are nearly even, so it needs fewer draws.
_LARGEST_REFIT_ERROR = 0.5


class Refit(NamedTuple):
    """`run` gives, for each list of observations' addresses, a run's states without them, and its verdict."""

    run: Callable[[Sequence[Ints]], Iterable[tuple[Floats, bool]]]
    folds: int | None
    most: float  # units that may each have a run


@dataclass
class Validation:
    """Each array is by unit. Terms are logs of predictive densities."""

    lppd: Floats
    p_waic: Floats
    elpd: Floats
    pareto_k: Floats  # NaN where the weights have no tail, and infinite where they cannot serve
    mc_error: Floats
    notes: list[str] = field(default_factory=list)


def affordable_states(states: States, work: int) -> States:
    return states.thinned(min(MOST_DRAWS, max(AMPLE_DRAWS, WORK / max(work, 1))))


def _efficiency(series: Floats, shape: tuple[int, int]) -> float:
    ess = measure_mixing(series.reshape(1, *shape)).mean_ess[0]
    return float(np.clip(np.nan_to_num(ess / series.size, nan=1), 0.05, 1))


def _error_of_sums(shares: Floats, efficiency: float) -> Floats:
    """Of rows that add up to 0. Batches show those that mix more slowly than the log likelihood as a whole."""
    batches = np.add.reduceat(shares, np.arange(0, shares.shape[1], math.ceil(shares.shape[1] / _BATCHES)), axis=1)
    return np.asarray(np.sqrt(np.maximum(np.square(shares).sum(axis=1) / efficiency, np.square(batches).sum(axis=1))))


@np.errstate(all="ignore")
def _from_terms(logs: Floats, shape: tuple[int, int]) -> Floats:
    """The fields of a Validation, from a (state, unit) array."""
    figures, efficiency = np.empty((5, logs.shape[1])), _efficiency(logs.sum(axis=1), shape)
    for first in range(0, logs.shape[1], _ROWS_AT_ONCE):
        rows = np.ascontiguousarray(logs[:, first : first + _ROWS_AT_ONCE].T)
        weights, pareto_k = smoothed_weights(-rows, efficiency)
        top = rows.max(axis=1)
        densities = np.exp(rows - top[:, None])
        left_out = (weights * densities).sum(axis=1)
        seen = _error_of_sums(weights * (densities / left_out[:, None] - 1), efficiency)
        error = np.hypot(seen, unseen_share(weights, pareto_k, efficiency))
        lppd, variance = top + np.log(densities.mean(axis=1)), rows.var(axis=1, ddof=len(logs) > 1)
        figures[:, first : first + _ROWS_AT_ONCE] = lppd, variance, top + np.log(left_out), pareto_k, error
    return figures


@np.errstate(all="ignore")
def _streamed(pointwise: Pointwise, states: States) -> Floats:
    """The same in one pass that keeps only sums, and further passes for the units whose weights are uneven."""
    reference, count = pointwise(states.typical[None])[0], len(states)

    def sums(block: Floats) -> tuple[Floats, Floats, Floats]:
        logs = pointwise(block) - reference
        totals, least = logs.sum(axis=1), logs.min(axis=0)
        moments = [logs.sum(axis=0), np.einsum("ij,ij->j", logs, logs), np.exp(logs, out=logs).sum(axis=0)]
        return np.array([*moments, np.reciprocal(logs, out=logs).sum(axis=0)]), least, totals

    def terms_of(units: Ints, block: Floats) -> Floats:
        return pointwise(block)[:, units]

    moments, least, series = np.zeros((4, pointwise.count)), np.zeros(pointwise.count), []
    for more, lower, totals in states.map(sums, pointwise.work // 4):
        moments += more
        np.minimum(least, lower, out=least)
        series.append(totals)
    mean, square, density, weight = moments / count
    variance = np.maximum(square - mean**2, 0) * count / (count - 1)
    error = np.sqrt(variance / count / _efficiency(np.concatenate(series), states.shape))
    figures = np.array([reference + np.log(density), variance, reference - np.log(weight), np.nan * error, error])
    uneven = np.flatnonzero(~(np.exp(-least) < _EVEN_WEIGHT * weight) | ~np.isfinite(density))
    for first in range(0, len(uneven), size := max(1, int(HELD_VALUES / count))):
        some = uneven[first : first + size]
        figures[:, some] = _from_terms(states.gather(partial(terms_of, some), pointwise.work), states.shape)
    return figures


def _widen(result: Validation, graph: FactorGraph, units: Units, wanted: Ints, states: States) -> None:
    widened = Widened(graph, units.of_factor, wanted, states)
    if len(widened.units):
        states = affordable_states(states, _WIDENED_COST * widened.work)
        logs = states.gather(lambda block: widened(block, block_rng(block)), widened.largest_work)
        _, _, elpd, pareto_k, error = _from_terms(logs, states.shape)
        is_better = np.isfinite(elpd) & ~(pareto_k > np.fmax(result.pareto_k[widened.units], _DOUBTFUL_K))
        for old, new in ((result.elpd, elpd), (result.pareto_k, pareto_k), (result.mc_error, error)):
            old[widened.units[is_better]] = new[is_better]


def _predicted(graph: FactorGraph, part: Units, states: States, refitted: States) -> tuple[Floats, Floats]:
    """Each unit's log predictive density in a run without them, and its MC error."""
    pointwise = Pointwise(graph, part.of_factor, states, is_held_out=True)
    used = affordable_states(refitted, pointwise.work)
    logs = used.gather(lambda block: pointwise(block, block_rng(block)), pointwise.work)
    with np.errstate(all="ignore"):
        elpd = log_sum_exp(logs, 0) - math.log(len(logs))
        ratios = np.exp(logs - elpd)
        ess = np.nan_to_num(measure_mixing(ratios.T.reshape(-1, *used.shape)).mean_ess, nan=len(logs))
        return elpd, ratios.std(axis=0) / np.sqrt(ess)


def _hold_out(
    result: Validation, graph: FactorGraph, units: Units, folds: list[Ints], states: States, refit: Refit
) -> None:
    parts, doubtful = [units.only(fold) for fold in folds], []
    held_out = [graph.cells_of(np.flatnonzero(part.of_factor != NO_UNIT)) for part in parts]
    for fold, part, (values, has_converged) in zip(folds, parts, refit.run(held_out), strict=True):
        result.elpd[fold], result.mc_error[fold] = _predicted(graph, part, states, States(values, states.threads))
        result.pareto_k[fold] = np.nan
        doubtful += [units.names[k] for k in fold if not (has_converged and result.mc_error[k] < _LARGEST_REFIT_ERROR)]
    if doubtful:
        cause = f"the refit for {first_few(doubtful)} did not converge, or has too few draws near the observation"
        result.notes.append(f"LOO may be unreliable: {cause}")


def _entangled(graph: FactorGraph, units: Units) -> Ints:
    """The units that cannot be held out, since other nodes depend on their censored or missing part."""
    return np.unique(units.of_factor[graph.has(Flag.OBSERVATION) & ~graph.has(Flag.JOINT)])


def _worst(units: Units, figures: Floats, limit: float) -> str:
    above = np.flatnonzero(figures > limit)
    return first_few([units.names[unit] for unit in above[np.argsort(-figures[above])]])


def _by_folds(result: Validation, graph: FactorGraph, units: Units, states: States, refit: Refit, folds: int) -> None:
    if len(entangled := _entangled(graph, units)):
        name = units.names[entangled[0]]
        raise mistake(f"{name} cannot be held out, since other nodes depend on its censored or missing part")
    order = np.random.default_rng(0).permutation(len(units.names))  # the same folds for every model of these data
    result.notes.append(f"LOO is by {folds}-fold cross-validation")
    _hold_out(result, graph, units, [np.sort(order[k::folds]) for k in range(folds)], states, refit)


def cross_validate(graph: FactorGraph, units: Units, states: States, integrate: bool, refit: Refit) -> Validation:
    pointwise = Pointwise(graph, units.of_factor, states, integrate=integrate)
    used = affordable_states(states, pointwise.work)
    if len(used) * pointwise.count <= HELD_VALUES:
        result = Validation(*_from_terms(used.gather(pointwise, pointwise.work), used.shape))
    else:
        result = Validation(*_streamed(pointwise, used))
    if integrated := first_few(graph.names_of(graph.variable[pointwise.integrated])):
        result.notes.append(f"WAIC and LOO integrate out {integrated}")
    if found := _worst(units, result.p_waic, _WAIC_LIMIT):
        result.notes.append(
            f"WAIC may be unreliable: the log likelihood has a variance above {_WAIC_LIMIT} for {found}"
        )
    if refit.folds:
        _by_folds(result, graph, units, states, refit, refit.folds)
        return result
    if len(used) < FEWEST_DRAWS:
        result.elpd[:] = result.pareto_k[:] = result.mc_error[:] = np.nan
        result.notes.append(f"LOO is not given: it needs {FEWEST_DRAWS} draws")
        return result

    uneven = np.flatnonzero(((result.pareto_k > _DOUBTFUL_K) | (result.p_waic > _WAIC_LIMIT)) & ~pointwise.reads_sums)
    if integrate and len(uneven):
        _widen(result, graph, units, uneven[np.argsort(-result.pareto_k[uneven])], states)
    result.pareto_k[pointwise.bounding_units()], limit = np.inf, pareto_limit(len(used))
    is_doubtful = (result.pareto_k > limit) | (result.pareto_k > _DOUBTFUL_K) & (result.mc_error > _NEGLIGIBLE_ERROR)
    bad = np.setdiff1d(np.flatnonzero(is_doubtful), _entangled(graph, units))
    if len(bad) > min(refit.most, MOST_UNASKED):
        bad = bad[result.pareto_k[bad] > limit]
    if 0 < len(bad) <= refit.most:
        result.notes.append(f"LOO is by a refit for {first_few([units.names[unit] for unit in bad])}")
        _hold_out(result, graph, units, list(bad[:, None]), states, refit)
    if found := _worst(units, result.pareto_k, limit):
        advice = "; ask for refits, or for folds" if len(bad) > refit.most else ""
        result.notes.append(f"LOO may be unreliable: Pareto k is above {limit:.2g} for {found}{advice}")
    return result
