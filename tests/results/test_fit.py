import pickle

import numpy as np
import pytest

from bugs2c import BugsError, Fit
from bugs2c.draws.nodes import node_name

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


def test_a_selection_counts_iterations_and_chains_as_bugs_does():
    fit = Fit(np.arange(3 * 10 * 3).reshape(3, 10, 3), ["a", "b[1]", "b[2]"], first_iteration=11, thin=2)
    part = fit.select("b[2]", "a", "b[2]", start=14, end=27, thin=3, chains=[3, 1])
    assert (part.names, list(part.iterations)) == (("b[2]", "a"), [15, 21, 27])
    np.testing.assert_array_equal(part.draws, fit.draws[[2, 0]][:, [2, 5, 8]][:, :, [2, 0]])
    assert fit.select(start=1, end=10**6).iterations == fit.iterations


@pytest.mark.parametrize(
    ("choice", "words"),
    [({"start": 6}, "iterations 1 to 5"), ({"end": 0}, "no draws"), ({"chains": 0}, "1 to 2"), ({"thin": 0}, "thin")],
)
def test_a_selection_of_nothing_is_explained(fit, choice, words):
    with pytest.raises(BugsError, match=words):
        fit.select(**choice)


def test_a_fit_is_shown_as_a_short_table_with_its_verdict(autoregression):
    fit = Fit(autoregression([0] * 100, 1000), ["<b>", *(f"x[{i}]" for i in range(1, 100))])
    for shown in (str(fit), fit._repr_html_()):
        assert all(words in shown for words in ("x[39]", "60 more nodes", "every monitored node"))
        assert "x[40]" not in shown
    assert "<td>&lt;b&gt;</td>" in fit._repr_html_()


def test_pandas_gets_the_draws_and_the_tables(fit):
    assert fit.to_pandas().loc[(2, 3), "Y[1,2]"] == fit["Y[1,2]"][1, 2]
    assert fit.summary().to_pandas().loc["b[3]", "mean"] == fit["b[3]"].mean()


def test_plain_draws_say_that_they_have_no_model(fit):
    with pytest.raises(BugsError, match="no model behind it"):
        fit.criteria()
