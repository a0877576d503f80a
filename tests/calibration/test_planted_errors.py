"""Calibration can fail: an error goes into a scratch copy of the runtime or of a model's C, and must be caught."""

from typing import NamedTuple

import pytest

from bugs2c.model.laws import Law


class Plant(NamedTuple):
    case: str
    file: str
    right: str
    wrong: str
    simulations: int = 200


PLANTS = {
    "a dropped Jacobian": Plant(
        "jumping on bounded scales",
        "block/coordinates.c",
        "log_jacobian[k] = exponent + b2c_log(large * large * growth);",
        "log_jacobian[k] = 0, offset[k] = 0;",
        500,
    ),
    "a dropped Jacobian in a slice": Plant(
        "slice on sufficient statistics", "sweep/conjugate.c", "(c[LOG] + 1) * t", "c[LOG] * t"
    ),
    "a wrong proposal ratio": Plant("Metropolis", "sweep/metropolis.c", ", now[k] -= move[k];", ";"),
    "independence proposals taken as symmetric": Plant(
        "jumping, merged rows",
        "block/jump.c",
        "weight - chain->log_weight >",
        "weight - chain->log_weight - (b2c_squared_distance(chain, chain->there.q) - "
        "b2c_squared_distance(chain, chain->here.q)) / 2 >",
        400,
    ),
    "a wrong ratio for carrying": Plant(
        "carrying an indicator that the sweep cannot move",
        "block/carry.c",
        " - log(from->factor[j * n + j])",
        "",
        500,
    ),
    "a stale stored node": Plant(
        "quadratic through stored nodes",
        "sweep/sweep.c",
        "if (!update->refreshes)",
        "if (!update->refreshes && update != &b2c_normal_update)",
    ),
    "stale summed cells": Plant("labels summed out", "chain/drawing.c", "b2c_redraw_forest(chain, state->rng);", "{}"),
    "two dependent cells in one colour": Plant(
        "a chain in two colours", "plan/sites.c", "taken |= held->colours;", "taken = 0;"
    ),
}


def assert_caught(case, simulations):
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
    monkeypatch.setattr(Law, "log_probability", lambda law, low, high: law.formula("0"))
    assert_caught(case, 100)
