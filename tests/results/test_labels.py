import numpy as np
import pandas as pd
import pytest

import bugs2c
from bugs2c import BugsError
from bugs2c.cli import main
from bugs2c.draws.labels import AxisLabels

CODE = """model {
    for (i in 1:N) { y[i] ~ dnorm(a[town[i]], 1) }
    for (j in 1:J) {
        a[j] ~ dnorm(0, 0.25); unrelated[j] ~ dnorm(0, 1)
        for (k in 1:J) { gap[j, k] <- a[j] - a[k] }
    }
    place[1:J] <- rank(a[]); ordered[1:J] <- sort(a[])
}"""
FRAME = pd.DataFrame({"town": ["Oslo", "Mo i Rana", "a, b", "Oslo"], "y": [1.0, 2, 3, 2]})
MONITOR = ["a", "gap", "place", "ordered", "unrelated"]


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CODE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("labelled")


@pytest.fixture(scope="module")
def fit(model, folder):
    return model.sample(FRAME, monitor=MONITOR, draws=500, seed=1, output=folder)


def test_limits_that_can_only_be_one_size_are_filled_in(model, fit):
    assert {"the data do not give N, so it is taken as 4, the length of y"} <= set(fit.notes)
    assert any("J, so it is taken as 3, the number of levels of town" in note for note in fit.notes)
    for data in (
        {"town": [1, 2], "y": [1, 2, 3]},
        {"town": [1, 3], "y": [1, 2]},
        {"town": [1, 2], "y": [1, 2], "n": 1},
    ):
        with pytest.raises(BugsError, match="neither defined"):
            model.check(data)


def test_labels_follow_an_index_into_what_it_indexes_and_no_further(fit):
    oslo = list(fit.labels.along("a", 0)).index("Oslo") + 1
    np.testing.assert_array_equal(fit["a[Oslo]"], fit[f"a[{oslo}]"])
    np.testing.assert_array_equal(fit['gap[Mo i Rana, "a, b"]'], fit["a[Mo i Rana]"] - fit["a[a, b]"])
    assert fit["gap[Oslo, ]"].shape == (4, 500, 3)
    assert fit.summary()["a[Oslo]"] == fit.summary()[f"a[{oslo}]"]
    assert fit.summary()["a[Oslo]"]["mean"] == pytest.approx(3 / 2.25, abs=0.1)
    assert {"place[Oslo]", 'a["a, b"]', "ordered[1]", "unrelated[1]"} <= set(fit.summary())
    for table in (fit, fit.diagnostics("a"), fit.correlations("a"), fit.ranks("a").summary(), fit.to_pandas().columns):
        assert "a[Mo i Rana]" in str(table)
    np.testing.assert_array_equal(fit.to_arviz().posterior["a"].sel(a_dim_0="Oslo"), fit["a[Oslo]"])
    with pytest.raises(KeyError):
        fit["a[Paris]"]


def test_labels_are_stored(fit, folder, tmp_path):
    fit.save(tmp_path)
    assert "a[Oslo]" in (tmp_path / "summary.csv").read_text()
    for again in (bugs2c.read_run(folder), bugs2c.resume(folder), bugs2c.read_coda(tmp_path, monitor="a[Oslo]")):
        np.testing.assert_allclose(again["a[Oslo]"], fit["a[Oslo]"])


def test_labels_that_are_given(model):
    data = {"town": [1, 2, 2], "y": [1, 2, 3]}
    for labels in ({"town": ["x", "y"]}, {"a": ["x", "y"]}, {"gap": [["x", "y"], None]}):
        fit = model.sample(data, monitor=["a[y]"], labels=labels, draws=10, seed=1)
        assert (fit.names, fit.extend(20).labelled_names) == (("a[2]",), ["a[y]"])
    with pytest.raises(BugsError, match="needs 2 labels"):
        model.sample(data, labels={"a": ["x"]})


def test_a_label_that_looks_like_an_index_never_takes_its_place():
    labels = AxisLabels({"a": [["2", "2019", "1:2"]]})
    assert labels.shown(["a[1]", "a[2]", "a[4]"]) == ['a["2"]', 'a["2019"]', "a[4]"]
    assert list(map(labels.indexed, ["a[2]", 'a["2"]', "a[2019]", "a[1:2]"])) == ["a[2]", "a[1]", "a[2]", "a[1:2]"]


def test_the_commands_that_need_the_model(fit, folder, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("town\nOslo\nAlta\n")
    assert (
        main(["predict", str(folder), "-d", str(tmp_path / "new.csv"), "-m", "a,y", "-o", str(tmp_path / "out")]) == 0
    )
    np.testing.assert_allclose(
        bugs2c.read_coda(tmp_path / "out")["a[Alta]"], fit.predict(tmp_path / "new.csv", "a")["a[Alta]"]
    )
    for words, expected in (
        (["criteria", "--group", "town", "--pointwise"], "town Mo i Rana"),
        (["criteria", "--dic"], f"{fit.dic()['y']['DIC']:.2f}"),
        (["evidence"], f"{fit.marginal_likelihood().log:.3f}"),
        (["sensitivity", "-m", "a"], "The prior of a matters to"),
        (["sensitivity", "--power", "1.1"], "a[Oslo]"),
    ):
        assert main([words[0], str(folder), *words[1:]]) == 0
        assert expected in capsys.readouterr().out
    assert main(["report", str(folder), "-m", "a[Oslo]", "--title", "Towns"]) == 0
    assert all(text in (folder / "report.html").read_text() for text in ("<h1>Towns", "a[Oslo]", 'id="chains"'))
    assert main(["predict", str(folder), "-o", str(folder), "--overwrite"]) == 1
