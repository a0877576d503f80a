"""The parts of R's engine that need no R. The R packages have tests of their own."""

import io

import numpy as np
import pytest

from bugs2c.cli import main
from bugs2c.data.rds import read_members
from bugs2c.r_engine import wire
from bugs2c.r_engine.jags import JagsModel


def as_r(value):
    wire.write(file := io.BytesIO(), value)
    return wire.read(io.BytesIO(file.getvalue()))


def test_values_keep_their_shapes_and_gaps():
    matrix = np.array([[1, 2, np.nan], [4, 5, 6]])
    values = read_members(as_r({"m": matrix, "n": np.array([7], np.int32), "flag": True})).values
    np.testing.assert_array_equal(values["m"].values, matrix)
    assert (values["n"].values.tolist(), values["flag"].values.tolist()) == (7, 1)
    assert [wire.plain(as_r(each)) for each in (None, "Bodø", ("a", "b"), 2.0)] == [None, "Bodø", ["a", "b"], 2]


def test_an_update_that_is_interrupted_is_undone(monkeypatch):
    def make():
        inits = as_r([{".RNG.seed": 1}, {".RNG.seed": 2}])
        return JagsModel(None, "model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1) }", as_r({"y": 2}), inits, None, 0, False)

    def interrupt(_):
        raise KeyboardInterrupt

    broken, whole = make(), make()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("bugs2c.run.session.Session.notes", interrupt)
        broken.update(100)
    assert broken.update(10) == whole.update(10) == 10
    assert broken.state()["chains"][1]["m"] == whole.state()["chains"][1]["m"]


def test_the_real_rjags_is_never_replaced(tmp_path, capsys):
    (tmp_path / "rjags").mkdir()
    (tmp_path / "rjags" / "DESCRIPTION").write_text("Package: rjags\n")
    assert main(["install-r", str(tmp_path)]) == 1
    assert "holds the real rjags" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["rjags", "DESCRIPTION"]
