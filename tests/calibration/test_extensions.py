"""The manual's examples of a new move and a new update, each built as one file and one line, and calibrated."""

import re

import numpy as np
import pytest

from bugs2c.native.handles import Chain, Monitor


@pytest.fixture
def follow_recipe(root, scratch_runtime):
    def follow(heading, folder, listing):
        recipe = (root / "docs" / "architecture.md").read_text().partition(f"### {heading}")[2]
        code, name = re.search(r"```c\n(/\* (\w+\.c) \*/.*?)```", recipe, re.DOTALL).groups()
        (scratch_runtime / folder / name).write_text(code)
        registry, line = scratch_runtime / "moves" / "registry.c", re.search(r"`(DO\(\w+\))`", recipe)[1]
        registry.write_text(registry.read_text().replace(f"#define {listing}(DO)", f"#define {listing}(DO) {line}"))

    return follow


def test_a_move_is_one_file_and_one_line(cases, follow_recipe):
    follow_recipe("Adding a move", "moves", "EACH_MOVE")
    case = next(iter(cases.values()))._replace(
        code="""for (j in 1:2) { u[j] ~ dnorm(b, tau)  z[j] ~ dbern(0.7)  y[j] ~ dpois(exp(u[j]) + 3 * z[j] + step(c)) }
                b ~ dnorm(0, 2)  tau ~ dgamma(3, 2)  c ~ dnorm(0, 1)""",
        data={"y": [1, 1]},
        shows=["random_walk 2 non-centred", "random_walk 2 marginalised"],
        updates="b=walk",
    )
    model = case.scratch_build()
    found = case.calibrate(150, model)
    assert case.least_share(found) == 1
    assert all(max(report.moves, key=lambda move: move.work).key == "random_walk" for report in found.reports)
    assert found.passed, found.verdict

    bound = model.prepare(case.data, [], updates=case.updates).model
    chain, monitor, rows = Chain(bound, {}, 1, 0), Monitor(bound, ["b"]), np.empty((2, 50, 1))
    chain.adapt(None)
    Chain.restore(bound, chain.save()).draw(monitor, rows[0], 1)
    chain.draw(monitor, rows[1], 1)
    np.testing.assert_array_equal(*rows)


def test_an_update_is_one_file_and_one_line(cases, follow_recipe):
    follow_recipe("Adding an update", "moves/gibbs", "EACH_UPDATE")
    case = next(iter(cases.values()))._replace(
        code="for (i in 1:3) { n[i] ~ dpois(rate)  y[i] ~ dbin(0.5, n[i]) }  rate ~ dgamma(6, 2)",
        data={"y": [1, 1, 1]},
        shows=["3 n step"],
        updates="gibbs;n=step",
    )
    found = case.calibrate(100, case.scratch_build())
    assert case.least_share(found) == 1
    assert found.passed, found.verdict
