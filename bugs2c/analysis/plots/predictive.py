"""Plots that set a model beside its data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bugs2c.analysis.checking.replicates import MOST_CHECKED_DRAWS, some_replicates
from bugs2c.analysis.plots.canvas import ACCENT, INK, MOST_PANELS, SHADE, Canvas
from bugs2c.analysis.plots.joint import MOST_INTERVALS, pooled_quantiles
from bugs2c.analysis.summary import QUANTILES
from bugs2c.data.values import Floats
from bugs2c.errors import mistake

_CURVES = 40


def curve(canvas: Canvas, *, x: ArrayLike | None = None, y: ArrayLike | None = None) -> Figure:
    """The nodes' medians and 95% band against `x`, with the observations `y` as points."""
    part, _ = canvas.chosen(MOST_INTERVALS)
    count = len(part.names)
    along = np.arange(1.0, count + 1) if x is None else _one_for_each("x", x, count)
    order = along.argsort(kind="stable")
    low, median, high = pooled_quantiles(part.draws, QUANTILES)[:, order]
    figure, (axes,) = canvas.grid(1, 1, 6, 3.6)
    axes.fill_between(along[order], low, high, color=SHADE, linewidth=0, label="95% band")
    axes.plot(along[order], median, color=INK, label="median")
    if y is not None:
        axes.plot(along, _one_for_each("y", y, count), "o", color="black", markersize=3.5, label="observed")
    axes.set(xlabel="index" if x is None else "x", ylabel=", ".join(canvas.names))
    canvas.add_legend(axes.get_legend_handles_labels()[0])
    return figure


def _one_for_each(option: str, values: ArrayLike, count: int) -> Floats:
    array = np.asarray(values, dtype=np.float64).ravel()
    if len(array) != count:
        raise mistake(f"{option} has {len(array):,} values, but there are {count:,} nodes to plot")
    return array


def check(canvas: Canvas) -> Figure:
    """Each observed variable against its replicates: as a whole, and cell by cell."""
    fit, names = canvas.fit, canvas.names
    if fit.observed:
        replicates = fit.select(thin=max(1, fit.draws[:, :, 0].size // MOST_CHECKED_DRAWS))
    else:
        replicates = some_replicates(fit, names)
    names = names or [name for name in replicates.observed if name in replicates]
    if unobserved := [name for name in names if name not in replicates.observed]:
        raise mistake(f"{unobserved[0]} is not an observed variable")
    if not names:
        raise mistake("no variable has observed values to set beside its replicates")
    if len(names) > MOST_PANELS:
        raise mistake(f"name up to {MOST_PANELS} observed variables")
    figure, table = canvas.grid(2 * len(names), 2, 4.8, 2.9)
    for name, whole, by_cell in zip(names, table[::2], table[1::2], strict=True):
        observed = replicates.observed[name].ravel()
        draws = replicates[name].reshape(1, -1, len(observed))
        cells = ~np.isnan(observed) & ~np.isnan(draws).all(axis=(0, 1))
        whole.set_title(name)
        _distributions(whole, draws[0][:, cells], observed[cells])
        _intervals(by_cell, draws[:, :, cells], observed[cells])
    return figure


def _distributions(axes: Axes, rows: Floats, observed: Floats) -> None:
    shares = np.arange(len(observed) + 1) / len(observed)

    def staircase(values: Floats, **style: Any) -> None:
        ordered = np.sort(values)
        axes.plot(np.append(ordered[0], ordered), shares, drawstyle="steps-post", **style)

    for number, row in enumerate(rows[:: max(1, len(rows) // _CURVES)]):
        staircase(row, color=INK, alpha=0.25, linewidth=0.7, label=None if number else "replicates")
    staircase(observed, color="black", label="observed")
    axes.set(xlabel="value", ylabel="share at or below")
    axes.legend(loc="lower right")


def _intervals(axes: Axes, draws: Floats, observed: Floats) -> None:
    points = pooled_quantiles(draws, QUANTILES)
    order = points[1].argsort(kind="stable")
    (low, median, high), observed = points[:, order], observed[order]
    places, outside = np.arange(1, len(order) + 1), (observed < low) | (observed > high)
    size = 4 if len(order) < 100 else 2
    axes.vlines(places, low, high, color=SHADE, linewidth=size)
    axes.plot(places, median, "_", color=INK, markersize=size + 2)
    axes.plot(places[~outside], observed[~outside], "o", color="black", markersize=size)
    axes.plot(places[outside], observed[outside], "D", color=ACCENT, markersize=size + 1)
    axes.set_title(f"{outside.sum():,} of {len(order):,} outside their 95% intervals")
    axes.set_xlabel("observations, in order of their predicted medians")
    axes.locator_params(axis="x", integer=True)
