"""Calibration can fail: an error goes into a scratch copy of the runtime or of a model's C, and must be caught."""

import shutil
from functools import partial
from typing import NamedTuple

import pytest

import bugs2c
from bugs2c.compiler import translate
from bugs2c.data import document_from_text
from bugs2c.model.laws import Law
from bugs2c.native import builder
from bugs2c.native.toolchain import find_toolchain
from bugs2c.resources import RUNTIME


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
    "stale summed cells": Plant("labels summed out", "chain/monitor.c", "b2c_redraw_forest(chain, state->rng);", "{}"),
    "two dependent cells in one colour": Plant(
        "a chain in two colours", "plan/sites.c", "taken |= held->colours;", "taken = 0;"
    ),
}


def scratch_build(case):
    """Past the cache of models, which must never hold a planted error under a real model's name."""
    text = f"model {{ {case.code} }}"
    code = translate(document_from_text(text).program, None, {}).code
    return bugs2c.load(builder.build_library("planted", code, find_toolchain(), builder.Stored(text)).library)


def assert_caught(case, simulations):
    found = case.calibrate(simulations, scratch_build(case))
    print(f"\n{len(found.ranks)} of {found.simulations} ranked, p = {found.p_value:.2g} in {found.failing[:3]}")
    assert case.least_share(found) > 0.25
    assert found.p_value < 1e-6
    assert not found.passed
    assert "not calibrated in" in found.verdict


@pytest.mark.parametrize("plant", PLANTS.values(), ids=PLANTS)
def test_an_error_in_the_runtime_is_caught(plant, cases, long_simulations, tmp_path, monkeypatch):
    if not long_simulations:
        pytest.skip("set BUGS2C_SIMULATIONS=1000")
    runtime = shutil.copytree(RUNTIME, tmp_path / "runtime")
    text = (runtime / plant.file).read_text()
    assert text.count(plant.right) == 1, "the runtime has changed, so plant this error anew"
    (runtime / plant.file).write_text(text.replace(plant.right, plant.wrong))
    monkeypatch.setattr(builder, "runtime_objects", partial(builder.runtime_objects, root=runtime))
    assert_caught(cases[plant.case], plant.simulations)


def test_a_missing_normaliser_is_caught(cases, monkeypatch):
    case = cases["slice, with truncated observations"]
    monkeypatch.setattr(Law, "log_probability", lambda law, low, high: law.formula("0"))
    assert_caught(case, 100)
