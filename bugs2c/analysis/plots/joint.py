"""Plots that set nodes beside each other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bugs2c.analysis.plots import panels
from bugs2c.analysis.plots.canvas import INK, MOST_PANELS, SHADE, Canvas, chain_colour
from bugs2c.analysis.ranking import Best, rank_probabilities, sucra
from bugs2c.analysis.summary import correlate, quantiles_of_sorted
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks

MOST_PAIRED = 8
MOST_BOXES = 200
MOST_INTERVALS = 100_000
_FIVE_POINTS = (0.025, 0.25, 0.5, 0.75, 0.975)
_MOST_LABELS = 60
_SCATTERED_DRAWS = 2000


def pooled_quantiles(draws: Floats, probabilities: Sequence[float]) -> Floats:
    """As (probability, node), from a (chain, draw, node) array."""
    blocks = (np.sort(values.reshape(len(values), -1)) for _, values in node_blocks(draws))
    return np.concatenate([quantiles_of_sorted(block, probabilities) for block in blocks]).T


def ranks(canvas: Canvas, *, best: Best = "lowest") -> Figure:
    """A rankogram of each node among those named, with the surface under its cumulative curve."""
    part, titles = canvas.chosen(MOST_PANELS)
    count, chances = len(titles), rank_probabilities(part.draws, best)
    figure, table = canvas.grid(count, 4, 2.4, 1.8)
    for title, axes, shares, surface in zip(titles, table, chances, sucra(chances), strict=True):
        axes.bar(range(1, count + 1), shares, 0.8, color=INK)
        axes.set_title(f"{title}\nSUCRA {surface:.0%}".replace("nan%", "NA"), fontsize=9)
        axes.locator_params(axis="x", integer=True)
        axes.set(xlim=(0.4, count + 0.6), ylim=(0, 1.05 * np.nan_to_num(chances, nan=1).max()))
    if canvas.ax is None:
        figure.supxlabel(f"rank, from 1 for the {best}", fontsize=9)
        figure.supylabel("probability", fontsize=9)
    return figure


def pairs(canvas: Canvas) -> Figure:
    """Each pair's draws below the diagonal, their correlation above it, and each node's density on it."""
    part, titles = canvas.chosen(MOST_PAIRED)
    count = len(part.names)
    figure, table = canvas.grid(count * count, count, *[2.2 if count < 5 else 1.6] * 2)
    correlations = list(correlate(part.draws, part.names).columns.values())
    spaced = part.draws[:, :: max(1, part.draws[:, :, 0].size // _SCATTERED_DRAWS)]
    for place, axes in enumerate(table):
        row, column = divmod(place, count)
        if row < column:
            axes.set_axis_off()
            text = f"r = {correlations[row][column]:.2f}".replace("nan", "NA")
            axes.text(0.5, 0.5, text, ha="center", fontsize=11, transform=axes.transAxes)
            continue
        if row == column:
            panels.density(axes, part.draws[:, :, row], part.iterations)
            axes.set_yticks([])
        else:
            for chain, draws in enumerate(spaced):
                axes.plot(draws[:, column], draws[:, row], ".", ms=2, alpha=0.4, color=chain_colour(chain))
            axes.locator_params(nbins=4)
        axes.set(xlabel=titles[column] if row == count - 1 else "", ylabel="" if column else titles[row])
    canvas.add_chain_legend()
    return figure


def _rows(canvas: Canvas, titles: list[str], keys: Floats, sort: bool) -> tuple[Figure, Axes, NDArray[np.intp]]:
    """One panel with a row for each node, from the top, and the nodes' order."""
    count, order = len(titles), keys.argsort(kind="stable") if sort else np.arange(len(titles))
    figure, (axes,) = canvas.grid(1, 1, 6.5, 0.6 + 0.2 * count if count <= _MOST_LABELS else 4)
    if count <= _MOST_LABELS:
        axes.set_yticks(np.arange(1, count + 1), [titles[node] for node in order], parse_math=False)
    else:
        axes.set_ylabel(f"{'rank' if sort else 'place'}, from {titles[order[0]]} to {titles[order[-1]]}")
    axes.set_ylim(count + 0.7, 0.3)
    return figure, axes, order


def caterpillar(canvas: Canvas, *, sort: bool = True) -> Figure:
    """A forest plot: each node's median with its 50% and 95% intervals."""
    part, titles = canvas.chosen(MOST_INTERVALS)
    points = pooled_quantiles(part.draws, _FIVE_POINTS)
    figure, axes, order = _rows(canvas, titles, points[2], sort)
    places, (low, lower, median, upper, high) = np.arange(1, len(titles) + 1), points[:, order]
    if len(titles) <= _MOST_LABELS:
        axes.hlines(places, low, high, color=INK, linewidth=1)
        axes.hlines(places, lower, upper, color=INK, linewidth=3)
        axes.plot(median, places, "o", color="white", markeredgecolor=INK, markersize=4.5)
    else:
        axes.hlines(places, low, high, color=SHADE, linewidth=1)
        axes.hlines(places, lower, upper, color=INK, linewidth=1)
        axes.plot(median, places, ".", color="black", markersize=1.5)
    axes.set_xlabel("median, 50% and 95% intervals")
    return figure


def probabilities(canvas: Canvas, *, sort: bool = True) -> Figure:
    """For nodes that are 0 or 1: the probability of 1."""
    part, titles = canvas.chosen(MOST_INTERVALS)
    chances = np.concatenate([values.mean(axis=(1, 2)) for _, values in node_blocks(part.draws)])
    figure, axes, order = _rows(canvas, titles, -chances, sort)
    places = np.arange(1, len(titles) + 1)
    if len(titles) <= _MOST_LABELS:
        axes.bar_label(axes.barh(places, chances[order], 0.7, color=INK), fmt="%.2f", padding=3)
    else:
        axes.fill_betweenx(places, chances[order], step="mid", color=INK, linewidth=0)
    axes.set_xlabel("probability of 1")
    if not canvas.log:
        axes.set(xlim=(0, 1.08), xticks=np.linspace(0, 1, 6))
    return figure


def box(canvas: Canvas, *, sort: bool = True) -> Figure:
    """Boxes from quartile to quartile, with whiskers to 2.5% and 97.5%."""
    part, titles = canvas.chosen(MOST_BOXES)
    points = pooled_quantiles(part.draws, _FIVE_POINTS)
    order = points[2].argsort(kind="stable") if sort else np.arange(len(titles))
    figure, (axes,) = canvas.grid(1, 1, max(4, 1 + 0.25 * len(titles)), 3.6)
    boxes = [dict(zip(("whislo", "q1", "med", "q3", "whishi"), each, strict=True)) for each in points.T[order]]
    axes.bxp(boxes, showfliers=False, patch_artist=True, boxprops={"facecolor": SHADE}, medianprops={"color": "black"})
    axes.set_xticklabels([titles[node] for node in order], rotation=90, parse_math=False)
    axes.set_ylabel("median, 50% and 95% intervals")
    return figure
