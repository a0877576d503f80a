"""Chains that an earlier runtime saved restore in this one, and in one that has changed further."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pytest

import bugs2c
from bugs2c.native.handles import Chain
from tests.facts import ran
from tests.monte_carlo import assert_same_posterior
from tests.native.checkpoints.fields import rewritten
from tests.native.checkpoints.specimens import FOLDER, MODEL, SPECIMENS, bound, draws, state_of


def saved(name):
    return (FOLDER / f"{name}.chain").read_bytes()


def without(prefix):
    def change(fields):
        assert any(name.startswith(prefix) for name in fields)
        return {name: value for name, value in fields.items() if not name.startswith(prefix)}

    return change


def assert_restores(model, name):
    own = bound(model, name)
    chain = Chain.restore(own, saved(name))
    assert state_of(chain, own) == json.loads((FOLDER / f"{name}.json").read_text())
    assert SPECIMENS[name][2] <= ran(chain.diagnostics().moves)
    return draws(chain, own, 8000)


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=MODEL)


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_kept_chain_restores_and_goes_on_as_well_as_a_new_one(model, name):
    restored, own = assert_restores(model, name), bound(model, name)
    fresh = Chain(own, {}, 1, 0)
    fresh.adapt(None)
    fresh = draws(fresh, own, 8000)
    assert_same_posterior({"m": restored.reshape(2, -1)}, {"m": fresh.reshape(2, -1)}, ["m"])


def test_it_restores_after_the_messages_are_reworded_and_a_function_is_added(root, shell, tmp_path):
    for folder in ("bugs2c", "runtime_c", "templates", "tests"):
        shutil.copytree(root / folder, tmp_path / folder)
    runtime = tmp_path / "runtime_c"
    prose = re.compile(r'(\.(?:name|reason|refusal|scope) = |return |b2c_say\([^,"]+,\s+)"(?=[^"]*[a-z] [a-z])')
    for path in runtime.rglob("*.c"):
        path.write_text(prose.sub(r'\1"reworded ', path.read_text()))
    start, _, end = (runtime / "b2c.h").read_text().rpartition("#endif")
    (runtime / "b2c.h").write_text(f"{start}/* New. */\nint b2c_twice(int number);\n\n#endif{end}")
    (runtime / "chain" / "new.c").write_text('#include "b2c.h"\nint b2c_twice(int n) { return 2 * n; }\n')
    quick = os.environ | {"BUGS2C_CFLAGS": "-O0"}
    shell(sys.executable, "-m", "tests.native.test_checkpoints", cwd=tmp_path, env=quick)


@pytest.mark.parametrize(
    "change",
    [
        lambda fields: {b"from the future": b"12345"} | fields | {b"hmc 0: novelty": bytes(8)},
        lambda fields: dict(reversed(fields.items())),
        without(b"watch: near limit"),
        without(b"hmc 0: divergences"),
        without(b"symmetry 0: "),
    ],
    ids=["unknown fields", "another order", "no count of a doubt", "no statistic", "a move that is newer"],
)
def test_the_draws_are_the_same_with(model, change):
    own = bound(model, "hmc")
    changed, whole = (Chain.restore(own, each) for each in (rewritten(saved("hmc"), change), saved("hmc")))
    np.testing.assert_array_equal(draws(changed, own, 200), draws(whole, own, 200))


@pytest.mark.parametrize("prefix", [b"value: m", b"xoshiro", b"hmc 0: step size", b"hmc "])
def test_a_chain_without_a_field_that_it_needs_is_refused(model, prefix):
    with pytest.raises(bugs2c.BugsError, match="saved by a version of bugs2c that"):
        Chain.restore(bound(model, "hmc"), rewritten(saved("hmc"), without(prefix)))


if __name__ == "__main__":  # in the changed copy
    changed = bugs2c.compile(code=MODEL)
    assert changed.library.functions.twice(4) == 8 and "reworded" in bound(changed, "hmc").explain()
    for specimen in SPECIMENS:
        assert np.isfinite(assert_restores(changed, specimen)).all()
