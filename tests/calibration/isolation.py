"""A tuned move against the plain sweep, at length, on one simulated data set.

Calibration runs a chain as users get it, where sweeps soon undo much of what a faulty move does. Here the tuned chain
has its other moves switched off.
"""

import struct

import numpy as np

from bugs2c.analysis.structure import stochastic_names
from bugs2c.api.simulation import Simulator
from bugs2c.native.handles import Chain, Monitor
from tests.facts import ran
from tests.native.checkpoints.fields import rewritten

BATCHES = 100
ONE, ZERO = struct.pack("<d", 1), struct.pack("<d", 0)


def with_one_move(chain, bound, key, sweeps):
    """A sweep between its steps makes it find its coordinates afresh for each."""

    def change(fields):
        names = [name for name in fields if name.endswith(b": frequency")]
        main = max((name for name in names if name.startswith(key)), key=lambda at: struct.unpack("<d", fields[at]))
        return fields | dict.fromkeys(names, ZERO) | {main: ONE, b"sweep 0: frequency": ONE if sweeps else ZERO}

    return Chain.restore(bound, rewritten(chain.save(), change))


def tuned_chain(bound, fact):
    for number in range(20):
        chain = Chain(bound, {}, 1, number)
        chain.adapt(None)
        if fact in ran(move for move in chain.diagnostics().moves if move.frequency == 1):
            return chain
    raise AssertionError(f"no chain has {fact} for its main move")


def draws_of(chain, monitor, count, thin):
    rows = np.empty((count, len(monitor.cells)))
    chain.draw(monitor, rows, thin)
    return rows


def chances_below(rows, cuts):
    """And their squared errors, by batch means."""
    means = (rows <= cuts[:, None]).reshape(len(cuts), BATCHES, -1, rows.shape[1]).mean(axis=2)
    return means.mean(axis=1), means.var(axis=1, ddof=1) / BATCHES


def distance_from_the_sweep(model, case, draws):
    """The largest difference in the chance of any node's being below a quantile, in standard errors."""
    prepared, program = model.prepare(case.data, [], 1), model.inputs.program()
    simulator = Simulator.of_prior(prepared.model, program, prepared.data, 1)
    random = [v for v in prepared.model.variables if v.name in stochastic_names(program)]
    truth = next(simulator.truths([v.name for v in random], 1))
    names = [v.name for v in prepared.model.variables if v.unknown or (v.logical and not v.shape)]

    plain = simulator.bind(truth, "gibbs")
    sweeper = Chain(plain, {}, 2, 0)
    sweeper.adapt(None)
    right = draws_of(sweeper, Monitor(plain, names), draws // 2, 4)
    cuts = np.quantile(right, [0.03, 0.2, 0.5, 0.8, 0.97], axis=0, method="lower")
    expected, variance = chances_below(right, cuts)
    assert variance.max() < 0.03**2, "the sweep mixes too slowly to be the judge"

    bound, distances = simulator.bind(truth, case.updates), []
    chain, key = tuned_chain(bound, case.shows[0]), case.shows[0].split()[0].encode()
    for sweeps in (False, True):
        rows = draws_of(with_one_move(chain, bound, key, sweeps), Monitor(bound, names), draws // 2, 2 - sweeps)
        found, own_variance = chances_below(rows, cuts)
        distances.append(np.max(np.abs(found - expected) / np.sqrt(variance + own_variance + 1e-8)))
    return max(distances)
