"""Simulation-based calibration: draw true values and data from the model, fit those data, and rank the truth."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bugs2c.analysis.checking.calibration import Calibration, Ran
from bugs2c.analysis.structure import stochastic_names
from bugs2c.api.model import Model
from bugs2c.api.simulation import Cells, Simulator, Truth, mixed_draws
from bugs2c.data import Array
from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes, first_few
from bugs2c.errors import BugsError, mistake
from bugs2c.native.handles import Chain, Monitor
from bugs2c.run.progress import ProgressBar
from bugs2c.run.settings import Settings, checked_settings, shows_progress, thread_count, whole


class _Ranks(NamedTuple):
    ranks: Floats
    varies: Cells  # by node
    report: Ran


def calibrate(
    model: Model,
    data: Any = None,
    simulations: int = 200,
    *,
    monitor: str | Iterable[str] | None = None,
    from_prior: bool | None = None,
    burnin: int | None = None,
    updates: str | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Calibration:
    """Check the sampler on data sets that the model itself simulates. The other options are those of `Model.sample`.

    data: gives the sizes, the covariates and which cells are observed.
    monitor: the nodes to check; left out, every unknown, the scalar logical nodes and the deviance.
    from_prior: whether to simulate every observation, or only every other one. Left out: unless the priors are vague.
    """
    simulations = whole("simulations", simulations, 20, 10**6)
    settings = checked_settings(monitor=monitor, burnin=burnin, updates=updates, seed=seed)
    run, program = model.prepare(data, [], settings.seed, updates), model.inputs.program()
    simulator = Simulator.of_prior(run.model, program, model.library.stored_data() | run.data, settings.seed)

    random = [v for v in run.model.variables if v.name in stochastic_names(program)]
    fields = [v.name for v in random if v.unknown and v.name in simulator.fields]
    if fields and "deviance" in settings.monitor:
        raise mistake(f"the deviance cannot be calibrated beside {first_few(fields)}", help="monitor other nodes")
    # Each unknown can be right while their joint distribution is wrong, so functions of several are checked too.
    scalars = [v.name for v in run.model.variables if v.logical and not v.shape]
    usual = [*(v.name for v in random if v.unknown), *scalars]
    if not fields:
        usual.append("deviance")
    settings = replace(settings, monitor=settings.monitor or tuple(usual))
    chosen = Monitor(run.model, settings.monitor)
    drawn = [name for name in [*(v.name for v in random), *chosen.shapes] if name != "deviance"]
    if from_prior is None:
        from_prior = not simulator.is_vague([v.name for v in random])
    if not from_prior:
        simulator = simulator.keeping_half()
    elif flat := simulator.flat_priors:
        cause = "no data can be simulated from a flat prior"
        raise mistake(cause, flat[0].distribution.span, help="give it a proper prior, or keep half of the observations")

    outcomes: list[_Ranks | str] = []
    with ExitStack() as stack:
        pool, bar = ThreadPoolExecutor(thread_count(threads)), ProgressBar("fits")
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(bar.close)
        truths = simulator.truths(drawn, simulations)
        for outcome in pool.map(partial(_rank, simulator, settings), range(1, simulations + 1), truths):
            outcomes.append(outcome)
            if shows_progress(progress):
                bar.show("calibrating", len(outcomes), simulations)
    return _gathered(outcomes, Nodes.of(chosen).names, from_prior, settings.seed)


def _rank(simulator: Simulator, settings: Settings, number: int, truth: Truth) -> _Ranks | str:
    """The ranks in one simulation, or why there are none. Leaving one out for its data biases no other."""
    if not simulator.has_finite_data(truth):
        return "their data were not finite"
    try:
        bound = simulator.bind(truth, settings.updates)
        monitor, chain = Monitor(bound, settings.monitor), Chain(bound, {}, settings.seed, number)
        chain.adapt(settings.burnin)
    except BugsError:
        return "the model refused their data, or found no start"
    thin, draws = mixed_draws(chain, monitor)
    if not thin:
        return "their chains did not mix"
    moves = [move for move in chain.diagnostics().moves if not move.reason]
    report = Ran(bound.plan(), moves)
    chain.set({name: Array(values) for name, values in truth.items()})
    true = chain.read(monitor)  # for the deviance, which only the simulated data define
    for node, (name, offset) in enumerate(monitor.cells):
        true[node] = truth[name].flat[offset] if name in truth else true[node]
    is_tied = np.isclose(draws, true, rtol=1e-12, atol=0, equal_nan=True)
    luck = np.random.default_rng([settings.seed, number]).random(len(true))
    place = ((draws < true) & ~is_tied).sum(axis=0) + luck * (is_tied.sum(axis=0) + 1)
    return _Ranks(place / (len(draws) + 1), np.asarray(~is_tied.all(axis=0)), report)


def _gathered(outcomes: list[_Ranks | str], names: list[str], is_from_prior: bool, seed: int) -> Calibration:
    results = [outcome for outcome in outcomes if isinstance(outcome, _Ranks)]
    varying = np.flatnonzero(np.any([result.varies for result in results], axis=0))
    if results and not len(varying):
        raise mistake("there is nothing to calibrate", help="monitor a node that the data leave unknown")
    ranks = np.reshape([result.ranks[varying] for result in results], (len(results), len(varying)))
    left_out = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    reports = [result.report for result in results]
    return Calibration([names[node] for node in varying], ranks, left_out, reports, is_from_prior, seed)
