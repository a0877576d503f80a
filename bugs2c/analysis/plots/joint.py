"""Plots that set nodes beside each other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bugs2c.analysis.plots import canvas, panels
from bugs2c.analysis.plots.canvas import ACCENT, INK, SHADE
from bugs2c.analysis.summary import correlate, quantiles_of_sorted, rank_elements
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks
from bugs2c.draws.draws import Draws

MOST_PAIRED = 8
MOST_BOXES = 200
MOST_INTERVALS = 100_000
_MOST_LABELS = 60
_SCATTERED_DRAWS = 2000


def pooled_quantiles(draws: Floats, probabilities: Sequence[float]) -> Floats:
    """As (probability, node), from a (chain, draw, node) array."""
    blocks = (np.sort(values.reshape(len(values), -1)) for _, values in node_blocks(draws))
    return np.concatenate([quantiles_of_sorted(block, probabilities) for block in blocks]).T


def ranks(fit: Draws, names: Sequence[str]) -> Figure:
    """A histogram of each node's rank among those named."""
    part = canvas.chosen(fit, names, canvas.MOST_PANELS)
    count, ranked = len(part.names), rank_elements(part.draws)
    figure, table = canvas.grid(count, 4, 2.4, 1.7)
    shares = [np.bincount(np.nan_to_num(row).astype(int).ravel(), minlength=count + 1)[1:] for row in ranked.T]
    for name, axes, share in zip(part.names, table, np.array(shares) / part.draws[:, :, 0].size, strict=True):
        axes.bar(range(1, count + 1), share, 0.8, color=INK)
        axes.set_title(name)
        axes.locator_params(axis="x", integer=True, nbins=6)
    top = max(axes.get_ylim()[1] for axes in table)
    for axes in table:
        axes.set(xlim=(0.4, count + 0.6), ylim=(0, top))
    figure.supxlabel("rank, from 1 for the smallest", fontsize=9)
    figure.supylabel("probability", fontsize=9)
    return figure


def pairs(fit: Draws, names: Sequence[str]) -> Figure:
    """Each pair's draws below the diagonal, their correlation above it, and each node's density on it."""
    part = canvas.chosen(fit, names, MOST_PAIRED)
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
                axes.plot(draws[:, column], draws[:, row], ".", ms=2, alpha=0.4, color=canvas.chain_colour(chain))
            axes.locator_params(nbins=4)
        axes.set(xlabel=part.names[column] if row == count - 1 else "", ylabel="" if column else part.names[row])
    canvas.add_chain_legend(figure, len(spaced))
    return figure


def _ranked(part: Draws, sort: bool) -> tuple[list[str], Floats, Floats]:
    """The names, means and five quantiles, in order of the medians if sorted."""
    points = pooled_quantiles(part.draws, (0.025, 0.25, 0.5, 0.75, 0.975))
    order = points[2].argsort(kind="stable") if sort else np.arange(len(part.names))
    return [part.names[node] for node in order], part.draws.mean(axis=(0, 1))[order], points[:, order]


def _overall_mean(axes: Axes, means: Floats, *, upright: bool) -> None:
    if (finite := means[np.isfinite(means)]).size:
        (axes.axvline if upright else axes.axhline)(finite.mean(), color=ACCENT, linewidth=0.8, zorder=3)


def caterpillar(fit: Draws, names: Sequence[str], *, sort: bool = True) -> Figure:
    """Each node's median with its 50% and 95% intervals, and a line at the mean of all."""
    labels, means, (low, lower, median, upper, high) = _ranked(canvas.chosen(fit, names, MOST_INTERVALS), sort)
    count = len(labels)
    figure, (axes,) = canvas.grid(1, 1, 6.5, 0.8 + 0.17 * count if count <= _MOST_LABELS else 5)
    places = np.arange(1, count + 1)
    if count <= _MOST_LABELS:
        axes.hlines(places, low, high, color=INK, linewidth=1)
        axes.hlines(places, lower, upper, color=INK, linewidth=3)
        axes.plot(median, places, "o", color="white", markeredgecolor=INK, markersize=4.5)
        axes.set_yticks(places, labels, parse_math=False)
    else:
        axes.hlines(places, low, high, color=SHADE, linewidth=1)
        axes.hlines(places, lower, upper, color=INK, linewidth=1)
        axes.plot(median, places, ".", color="black", markersize=1.5)
        axes.set_ylabel(f"{'rank' if sort else 'place'}, from {labels[0]} to {labels[-1]}")
    _overall_mean(axes, means, upright=True)
    axes.set(ylim=(count + 0.7, 0.3), xlabel="median, 50% and 95% intervals")
    return figure


def box(fit: Draws, names: Sequence[str], *, sort: bool = True) -> Figure:
    """Boxes from quartile to quartile, whiskers to 2.5% and 97.5%, and a line at the mean of all."""
    labels, means, points = _ranked(canvas.chosen(fit, names, MOST_BOXES), sort)
    figure, (axes,) = canvas.grid(1, 1, max(4, 1 + 0.25 * len(labels)), 3.6)
    keys = ("label", "whislo", "q1", "med", "q3", "whishi")
    boxes = [dict(zip(keys, figures, strict=True)) for figures in zip(labels, *points, strict=True)]
    axes.bxp(boxes, showfliers=False, patch_artist=True, boxprops={"facecolor": SHADE}, medianprops={"color": "black"})
    _overall_mean(axes, means, upright=False)
    axes.set_xticklabels(labels, rotation=90, parse_math=False)
    axes.set_ylabel("median, 50% and 95% intervals")
    return figure
