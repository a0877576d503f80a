"""Calibration can fail: an error goes into a scratch copy of the runtime or of a model's C, and must be caught."""

import inspect
from typing import NamedTuple
from unittest.mock import patch

import pytest

from bugs2c.kernels import centring, counts, tails
from bugs2c.model.bound_distribution import BoundDistribution


class Plant(NamedTuple):
    case: str
    file: str
    right: str
    wrong: str
    simulations: int = 200  # or 0 for an error that the sweep would hide, so that HMC must be judged alone


PLANTS = {
    "a dropped Jacobian": Plant(
        "independence Metropolis on bounded scales",
        "target/transform/interval.c",
        "log_jacobian[k] = exponent + b2c_log(large * large * growth);",
        "log_jacobian[k] = 0, offset[k] = 0;",
        500,
    ),
    "a dropped Jacobian in a slice": Plant(
        "slice on sufficient statistics", "moves/gibbs/conjugate.c", "(c[LOG] + 1) * t", "c[LOG] * t"
    ),
    "a wrong proposal ratio": Plant("Metropolis", "moves/gibbs/metropolis.c", ", now[k] -= move[k];", ";"),
    "independence proposals taken as symmetric": Plant(
        "independence Metropolis, merged rows",
        "moves/independence.c",
        "info, weight - self->log_weight)",
        "info, weight - self->log_weight - (b2c_squared_distance(&self->target->metric, self->proposal) - "
        "b2c_squared_distance(&self->target->metric, self->target->q)) / 2)",
        400,
    ),
    "a Laplace proposal without its determinant": Plant(
        "Laplace proposals for an indicator that the sweep cannot move",
        "moves/laplace.c",
        " - log(self->fit.factor[j * n + j])",
        "",
        500,
    ),
    "a swap of indicators that sees only one of their priors": Plant(
        "swaps of two indicators on near copies",
        "moves/laplace.c",
        "info, &self->plan->joint, a, b)",
        "info, self->plan->pivots.at, a, b)",
        4000,
    ),
    "a stale stored node": Plant(
        "quadratic through stored nodes",
        "moves/gibbs/sweeper.c",
        "if (!update->refreshes)",
        "if (!update->refreshes && update->input != B2C_GRADIENTS)",
    ),
    "stale marginalised cells": Plant(
        "labels marginalised", "target/target.c", "position->is_incomplete = 1, target", "target"
    ),
    "a joint draw that forgets the cell before": Plant(
        "a joint draw of a hidden Markov chain",
        "target/marginal/circuit.c",
        "branch->value;\n        take(&way, branch);",
        "branch->value;\n        take(&way, &plan->branches.at[fork->first_branch]);",
    ),
    "a series cut short": Plant(
        "large counts as a series",
        "target/marginal/series.c",
        "if (k >= MOST_TERMS ||",
        "if (k >= 64) break;\nif (k >= MOST_TERMS ||",
        0,
    ),
    "a negative binomial series taken for a Poisson one": Plant(
        "negative binomial counts as a series",
        "target/marginal/series.c",
        "next * growth : 0) - a : 0",
        "a : a) - a : 0",
    ),
    "a beta function probed at the wrong value": Plant(
        "beta and gamma effects integrated out",
        "target/marginal/conjugate.c",
        "inputs, 0.25, 0.5",
        "inputs, 0.24, 0.5",
        0,
    ),
    "a gamma effect redrawn with the wrong shape": Plant(
        "gamma precisions integrated out",
        "target/marginal/conjugate.c",
        "rng, law.first, law",
        "rng, law.first - 1, law",
    ),
    "half a Jacobian for Cholesky coordinates": Plant(
        "Cholesky coordinates, with no conjugate draw",
        "target/transform/cholesky.c",
        "return n + 1;",
        "return n - 1;",
    ),
    "HMC that trusts its gradient across a step": Plant(
        "HMC across kinks and steps",
        "moves/hmc.c",
        "fabs(error) <= ASTRAY ? b2c_chance_of(error) : 0",
        "fabs(error) <= ASTRAY",
        0,
    ),
    "sign flips taken as exact": Plant(
        "sign flips of a factor, with unequal mass",
        "moves/symmetry.c",
        "info, apply(self, context, by, 1) - here)",
        "info, 0 * apply(self, context, by, 1))",
    ),
    "label swaps taken as exact": Plant(
        "label swaps, with unequal mass",
        "moves/symmetry.c",
        "info, apply(self, context, by, 1) - here)",
        "info, 0 * apply(self, context, by, 1))",
    ),
    "label swaps across bounds": Plant(
        "label swaps between unequal bounds", "moves/symmetry.c", " && b2c_is_within_bounds(context)", ""
    ),
    "jumps between modes without their Jacobian": Plant(
        "jumps between modes of unequal width",
        "moves/mode_jump.c",
        "log_ratio += log(stretch *",
        "log_ratio += 0 * log(stretch *",
        400,
    ),
    "long steps on the log scale without their Jacobian": Plant(
        "long steps between modes", "moves/long_step.c", "is_log ? log(to) : 0", "0"
    ),
    "a lattice move that never empties a cell": Plant(
        "a table with fixed margins",
        "moves/lattice.c",
        "down = x - graph->low[cell]",
        "down = fmax(0, x - graph->low[cell] - 1)",
    ),
    "retries with no look at the way back": Plant(
        "HMC with retries, in a funnel", "moves/hmc.c", "(!last.stage || is_reversible(", "(1 || is_reversible(", 0
    ),
    "tails that are not drawn again": Plant(
        "normal tails, by dinterval", "target/marginal/circuit.c", "b2c_run_steps(&plan->tail_draws, &tails);", "", 0
    ),
    "a non-centred vector with part of its Jacobian": Plant(
        "non-centred vectors of three",
        "routines/non_centring.c",
        "log_density += log(volume),",
        "log_density += 0.9 * log(volume),",
        0,
    ),
    "velocities that ignore the groups": Plant(
        "a metric in small groups",
        "target/metric.c",
        "others);\n        colour_noise(metric, result);",
        "others);\n        for (int j = shared; j < metric->size; j++) result[j] *= metric->spread[j];",
    ),
    "a group's step that ignores the way back": Plant(
        "groups side by side",
        "moves/groupwise.c",
        "self->density[g] - 0.5 * b2c_square(",
        "self->density[g] - 0 * b2c_square(",
        0,
    ),
    "a group without its vector's density": Plant(
        "groups of vectors", "target/partition.c", "+= b2c_density_of_vector(", "+= 0.7 * b2c_density_of_vector(", 0
    ),
    "a first state without its Jacobian": Plant(
        "groups placed by their observations", "target/filter/filter.c", "log(spread * b2c_unc", "log(b2c_unc", 0
    ),
    "groups redrawn as if by a symmetric proposal": Plant(
        "groups placed by their observations",
        "target/partition.c",
        "+= 0.5 * (b2c_square(proposal",
        "+= 0 * (b2c_square(proposal",
        0,
    ),
    "a field moved without its determinant": Plant(
        "a banded field",
        "target/field/factor.c",
        "log_determinant + log(volume)",
        "0.8 * (log_determinant + log(volume))",
        0,
    ),
    "velocities that ignore the ridges": Plant(
        "crossed effects, with their ridges",
        "target/ridges.c",
        "white[k] = b2c_normal(rng);",
        "white[k] = 0.8 * b2c_normal(rng);",
        0,
    ),
    "a total that is always split one way": Plant(
        "a count that is the sum of two",
        "target/marginal/sums.c",
        "total - second->low); a++)",
        "total - second->low); a += 2)",
        0,
    ),
    "a label that forgets its own other rows": Plant(
        "labels with their vectors integrated out", "moves/collapsed.c", " + at->earlier_in_tally", "", 0
    ),
    "two dependent cells in one colour": Plant(
        "a chain in two colours", "plan/sites.c", "taken |= held->colours;", "taken = 0;"
    ),
}


def assert_caught(case, simulations):
    if not simulations:
        distance = case.distance_of_hmc(case.scratch_build(), 200_000)
        print(f"\n{distance:.1f} standard errors")
        assert distance > 6
        return
    found = case.calibrate(simulations, case.scratch_build())
    print(f"\n{len(found.ranks)} of {found.simulations} ranked, p = {found.p_value:.2g} in {found.failing[:3]}")
    assert case.least_share(found) > 0.25
    assert found.p_value < 1e-6
    assert not found.passed
    assert "not calibrated in" in found.verdict


@pytest.mark.parametrize("plant", PLANTS.values(), ids=PLANTS)
def test_an_error_in_the_runtime_is_caught(plant, cases, long_simulations, scratch_runtime):
    text = (scratch_runtime / plant.file).read_text()
    assert text.count(plant.right) == 1, "the runtime has changed, so plant this error anew"
    if not long_simulations:
        pytest.skip("set BUGS2C_SIMULATIONS=1000")
    (scratch_runtime / plant.file).write_text(text.replace(plant.right, plant.wrong))
    assert_caught(cases[plant.case], plant.simulations)


def test_a_missing_normaliser_is_caught(cases, monkeypatch):
    case = cases["slice, with truncated observations"]
    monkeypatch.setattr(BoundDistribution, "log_probability", lambda law, low, high: law.formula("0"))
    assert_caught(case, 100)


@pytest.mark.parametrize(
    ("name", "module", "right", "wrong"),
    [
        ("non-centred counts, near 0", counts, "at.standard) - log_mass", "at.standard)"),
        ("logistic tails, by a step", tails, "guarded(log_mass,", "guarded(1.5 * log_mass,"),
        ("cells that follow their bounds", centring, 'call("log", self.high - self.low) - ', "-"),
    ],
    ids=["a count's range without its mass", "a tail to the wrong power", "moving bounds without their Jacobian"],
)
def test_an_error_in_a_kernel_is_caught(name, module, right, wrong, cases, long_simulations):
    text = inspect.getsource(module)
    assert text.count(right) == 1, "the kernel has changed, so plant this error anew"
    if not long_simulations:
        pytest.skip("set BUGS2C_SIMULATIONS=1000")
    with patch.dict(vars(module)):
        exec(text.replace(right, wrong), vars(module))
        assert_caught(cases[name], 0)
