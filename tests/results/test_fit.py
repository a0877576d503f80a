import pickle

import numpy as np
import pytest

from bugs2c import BugsError, Fit
from bugs2c.results.nodes import node_name

NAMES = ["a.b", "Y[1,1]", "Y[1,2]", "Y[1,3]", "Y[2,1]", "Y[2,2]", "Y[2,3]", "b[3]", "b[2]", "deviance(y)[1]"]


@pytest.fixture
def fit():
    return Fit(np.arange(2 * 5 * len(NAMES)).reshape(2, 5, -1), NAMES, shapes={"b": (4,)})


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("a.b", 0),
        ("Y", [[1, 2, 3], [4, 5, 6]]),
        ("Y[,]", [[1, 2, 3], [4, 5, 6]]),
        ("Y[2,1]", 4),
        (" Y[ 2, 1 ]", 4),
        ("Y[2,]", [4, 5, 6]),
        ("Y[,2]", [2, 5]),
        ("Y[1:2,2:3]", [[2, 3], [5, 6]]),
        ("Y[2:2,1]", [4]),
        ("b[2:3]", [8, 7]),
        ("deviance(y)", [9]),
    ],
)
def test_a_name_gives_its_columns_in_its_shape(fit, name, columns):
    np.testing.assert_array_equal(fit[name], fit.draws[:, :, columns], strict=True)
    assert name in fit


def test_unrecorded_cells_are_nan(fit):
    np.testing.assert_array_equal(fit["b"][0, 0], [np.nan, 8, 7, np.nan])
    assert not np.isnan(fit.draws).any()


def test_a_whole_variable_is_not_copied(fit):
    assert np.shares_memory(fit["Y"], fit.draws)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("c", "c was not monitored"),
        ("b[1]", r"b\[1\] was not monitored"),
        ("Y[0,1]", "indices start at 1"),
        ("Y[3,1]", r"shape \[2,3\]"),
        ("Y[1]", r"shape \[2,3\]"),
        ("Y[1,2:9]", r"shape \[2,3\]"),
        ("a.b[1]", "is a scalar"),
    ],
)
def test_a_wrong_name_is_explained(fit, name, words):
    with pytest.raises(BugsError, match=words) as caught:
        fit[name]
    assert isinstance(caught.value, KeyError)
    assert name not in fit


def test_a_fit_acts_as_a_mapping_and_pickles(fit):
    assert list(dict(fit)) == ["a.b", "Y", "b", "deviance(y)"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit))["Y"], fit["Y"])


def test_draws_must_match_the_names():
    with pytest.raises(ValueError, match="shape"):
        Fit(np.zeros((2, 5, 3)), ["a"])


def test_offsets_are_row_major():
    assert [node_name("Y", (2, 3), offset) for offset in range(6)] == NAMES[1:7]
    assert node_name("mu", (), 0) == "mu"
