import shutil
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from bugs2c import BugsError, Fit
from bugs2c.analysis.files.graph import dot_source, draw_graph
from bugs2c.analysis.plots import KINDS
from bugs2c.data import document_from_text


@pytest.fixture
def fit(autoregression):
    return Fit(autoregression([0] * 3, 4000, chains=2) + np.array([5, -5, 0]), ["p[1]", "p[2]", "p[3]"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("predictive", "log-density")])
def test_each_kind_draws_awkward_nodes(autoregression, kind):
    values = autoregression([0] * 3, 30, chains=2) * [1, 0, np.nan]
    assert Fit(values, [r"$\oops$", "constant", "undefined"]).plot(kind)._repr_png_().startswith(b"\x89PNG")


def test_a_long_history_is_shortened_without_losing_a_spike(fit):
    fit.draws[1, 1234, 0] = 99
    line = fit.plot("history", "p[1]").axes[0].lines[1]
    assert len(line.get_ydata()) <= 2000
    assert line.get_ydata().max() == 99


def test_a_density_is_that_of_the_draws(fit):
    x, y = fit.plot("density", "p[1]").axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, np.exp(-((x - 5) ** 2) / 2) / np.sqrt(2 * np.pi), atol=0.03)


def test_running_figures_end_at_those_of_the_whole_chain(fit):
    row = fit.select(chains=1).summary()["p[1]"]
    ends = [line.get_ydata()[-1] for line in fit.plot("quantiles", "p[1]").axes[0].lines[::2]]
    assert ends == [row["q2.5"], row["median"], row["q97.5"]]
    assert fit.plot("ergodic", "p[1]").axes[0].lines[0].get_ydata()[-1] == pytest.approx(row["mean"], abs=1e-3)
    assert fit.plot("bgr", "p[1]").axes[0].lines[1].get_ydata()[-1] == fit.diagnostics()["p[1]"]["bgr"]


def test_elements_are_sorted_by_rank(fit):
    def texts(labels):
        return [label.get_text() for label in labels]

    assert texts(fit.plot("caterpillar", "p").axes[0].get_yticklabels()) == ["p[2]", "p[3]", "p[1]"]
    assert texts(fit.plot("box", "p").axes[0].get_xticklabels()) == ["p[2]", "p[3]", "p[1]"]
    assert texts(fit.plot("box", "p", sort=False).axes[0].get_xticklabels()) == list(fit.names)
    assert [bar.get_height() for bar in fit.plot("ranks", "p").axes[0].patches] == pytest.approx([0, 0, 1], abs=0.01)


def test_ranks_share_ties_and_give_sucra():
    table = Fit([[[1, 2, 3], [1, 1, 0]]], ["a", "b", "c"]).ranking()
    assert table["a"] == pytest.approx({"mean_rank": 1.75, "best": 0.5, "sucra": 0.625})
    assert Fit([[[1, 2, 3]]], ["a", "b", "c"]).ranking(best="highest")["c"]["sucra"] == 1


def test_a_plot_takes_axes_labels_a_log_scale_and_a_reference_line(fit):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    ratios = Fit(np.exp(fit.draws), fit.names)
    assert ratios.plot("caterpillar", ax=left, labels={"p[2]": "$low"}, log=True, reference=1, title="OR") is figure
    assert [label.get_text() for label in left.get_yticklabels()] == ["$low", "p[3]", "p[1]"]
    assert (left.get_xscale(), left.get_title("left")) == ("log", "OR")
    assert [line.get_xdata()[0] for line in left.lines[1:]] == [1]
    assert len(fit.plot("caterpillar").axes[0].lines) == 1  # Only the medians: no line that could pass for the null.
    ratios.plot("density", "p[3]", ax=right, log=True)
    x, y = right.lines[0].get_data()
    np.testing.assert_allclose(y, np.exp(-(np.log(x) ** 2) / 2) / np.sqrt(2 * np.pi), atol=0.03)
    for options, words in (({"ax": left}, "3 panels"), ({"log": True}, "above 0"), ({"labels": ["a"]}, "1 labels")):
        with pytest.raises(BugsError, match=words):
            fit.plot("history", **options)


def test_long_numbers_do_not_overprint(fit):
    figure = Fit(fit.draws / 1000 + 1234567, fit.names, first_iteration=10**9).plot("overview", "p[1]")
    figure.draw_without_rendering()
    for axes in figure.axes:
        low, high = axes.get_xlim()
        boxes = [each.get_window_extent() for each in axes.get_xticklabels() if low <= each.get_position()[0] <= high]
        assert boxes
        assert all(first.x1 < second.x0 for first, second in pairwise(boxes))


def test_a_curve_runs_in_order_of_x(fit):
    x, y = fit.plot("curve", "p", x=[30, 10, 20]).axes[0].lines[0].get_data()
    assert list(x) == [10, 20, 30]
    assert y == pytest.approx([-5, 0, 5], abs=0.1)


def test_a_predictive_check_counts_what_lies_outside(fit):
    fit.observed = {"p": np.array([5, 0, np.nan])}
    assert fit.plot("predictive").axes[1].get_title("left").startswith("1 of 2 outside")


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [("pie", {}, "choose from overview"), ("curve", {"x": [1]}, "x has 1 values"), ("box", {"x": 1}, "argument 'x'")],
)
def test_a_wrong_request_is_explained(fit, kind, options, words):
    with pytest.raises(BugsError, match=words):
        fit.plot(kind, **options)


def test_too_many_panels_are_refused():
    with pytest.raises(BugsError, match="name up to 60"):
        Fit(np.zeros((1, 5, 61)), [f"x[{i + 1}]" for i in range(61)]).plot("history")


GROWTH = """model {
    for (i in 1:N) { for (j in 1:T) { Y[i,j] ~ dnorm(mu[i,j], 1); mu[i,j] <- node[i] * x[j] } }
    for (i in 1 : N) { node[i] ~ dnorm(0, 1) I(low, ) }
}"""


def test_the_graph_has_plates_shading_and_both_kinds_of_arrow():
    source = dot_source(document_from_text(GROWTH).program, ["Y"])
    lines = {line.strip().partition(" [")[0]: line for line in source.splitlines()}
    arrows = {name.replace('"', ""): "arrowhead=empty" in line for name, line in lines.items() if "->" in name}
    assert arrows == {"mu -> Y": False, "node -> mu": True, "x -> mu": True, "low -> node": False}
    assert source.count('"for (i in 1:N)"') == 1
    assert [(len(lines[f'"{name}"']) - len(lines[f'"{name}"'].lstrip())) // 2 for name in ("low", "node", "Y")] == [
        1,
        2,
        3,
    ]
    assert ["filled" in lines[name] for name in ('"Y"', '"node"')] == [True, False]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs graphviz")
def test_graphviz_draws_it(tmp_path):
    draw_graph(document_from_text(GROWTH).program, [], tmp_path / "model.svg")
    assert {"Y[i,j]", "node[i]", "for (j in 1:T)"} <= set(
        ElementTree.parse(tmp_path / "model.svg").getroot().itertext()
    )


def test_without_graphviz_only_the_source_can_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    program = document_from_text(GROWTH).program
    draw_graph(program, [], tmp_path / "model.dot")
    assert (tmp_path / "model.dot").read_text().startswith("digraph")
    with pytest.raises(BugsError, match="install graphviz"):
        draw_graph(program, [], tmp_path / "model.png")
