"""Plots of one node at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bugs2c.analysis.convergence import diagnostics
from bugs2c.analysis.density import Density, bulk, estimate_density
from bugs2c.analysis.plots.canvas import ACCENT, INK, MOST_PANELS, SHADE, Canvas, chain_colour, draw_chains
from bugs2c.analysis.summary import QUANTILES, quantiles_of_sorted
from bugs2c.data.values import Floats
from bugs2c.errors import mistake

_HISTORY_POINTS = 2000
_LAGS = 50
_RANK_BINS = 20
_MOST_KEYS = 8


def history(axes: Axes, chains: Floats, iterations: range) -> None:
    x, step = np.asarray(iterations), 2 * len(iterations) // _HISTORY_POINTS
    if step > 2:  # The extremes of each stretch look the same as all its draws, and hide no spike.
        starts = np.arange(0, len(x), step)
        extremes = [end.reduceat(chains, starts, axis=1) for end in (np.fmin, np.fmax)]
        x, chains = x[starts].repeat(2), np.stack(extremes, axis=2).reshape(len(chains), -1)
    draw_chains(axes, x, chains, linewidth=0.5, alpha=0.7)
    axes.set(xlim=(iterations[0] - 0.5, iterations[-1] + 0.5), xlabel="iteration")


def density(axes: Axes, chains: Floats, _iterations: range) -> None:
    """On a log scale, it is that of the log."""
    is_log = axes.get_xscale() == "log"
    estimate = estimate_density(np.log(chains.ravel()) if is_log else chains.ravel())
    estimate = replace(estimate, points=np.exp(estimate.points)) if is_log else estimate
    if estimate.is_discrete:
        _bars(axes, estimate)
        return
    axes.fill_between(estimate.points, estimate.heights, color=SHADE, linewidth=0)
    axes.plot(estimate.points, estimate.heights, color=INK)
    axes.set(ylim=0, ylabel="density of the log" if is_log else "density")


def histogram(axes: Axes, chains: Floats, _iterations: range) -> None:
    if (estimate := estimate_density(chains.ravel())).is_discrete:
        _bars(axes, estimate)
        return
    is_log = axes.get_xscale() == "log"
    counts, edges = np.histogram(bulk(np.log(chains.ravel()) if is_log else chains.ravel()), 40)
    edges = np.exp(edges) if is_log else edges
    axes.bar(edges[:-1], counts, np.diff(edges), align="edge", color=INK, edgecolor="white", linewidth=0.4)
    axes.set_ylabel("draws")


def _bars(axes: Axes, estimate: Density) -> None:
    points = estimate.points
    if not len(points):
        axes.text(0.5, 0.5, "no finite draws", ha="center", transform=axes.transAxes)
    elif len(points) > 1 and (points == points.round()).all():
        axes.bar(points, estimate.heights, 0.8, color=INK)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        axes.vlines(points, 0, estimate.heights, color=INK, linewidth=3)
    axes.set(ylim=0, ylabel="probability")


def autocorrelation(axes: Axes, chains: Floats, _iterations: range) -> None:
    rows = diagnostics.autocorrelation(chains, _LAGS)
    axes.axhline(0, color="0.6", linewidth=0.6)
    draw_chains(axes, range(rows.shape[1]), rows, linewidth=1)
    axes.set_xlim(-1, rows.shape[1])
    axes.set(ylim=(min(-0.2, np.nan_to_num(rows).min() - 0.05), 1.05), xlabel="lag", ylabel="autocorrelation")


def _checkpoints(length: int) -> list[int]:
    """About 100 numbers of draws, up to all of them."""
    return sorted(set(np.linspace(min(10, length), length, 100).astype(int).tolist()))


def running_quantiles(axes: Axes, chains: Floats, iterations: range) -> None:
    ends = _checkpoints(len(iterations))
    points = np.array([quantiles_of_sorted(np.sort(chains[:, :end]), QUANTILES) for end in ends])
    for rows, style in zip(points.T, ("--", "-", "--"), strict=True):
        draw_chains(axes, [iterations[end - 1] for end in ends], rows, linewidth=1, linestyle=style)
    axes.set(xlabel="iteration", ylabel="2.5%, 50% and 97.5%")


def ergodic_mean(axes: Axes, chains: Floats, iterations: range) -> None:
    means = chains.cumsum(axis=1) / np.arange(1, len(iterations) + 1)
    shown = slice(min(10, len(iterations) // 10), None, max(1, len(iterations) // _HISTORY_POINTS))
    draw_chains(axes, iterations[shown], means[:, shown], linewidth=1)
    axes.set(xlabel="iteration", ylabel="mean so far")


def bgr(axes: Axes, chains: Floats, iterations: range) -> None:
    length = len(iterations)
    if len(chains) < 2:
        raise mistake("the BGR plot needs at least two chains")
    step = max(100, length // 100) if length >= 200 else max(1, length // 10)
    ends = range(step, length + 1, step)
    pooled, within = np.array([diagnostics.interval_widths(chains[:, :end]) for end in ends]).T
    x, scale = [iterations[end - 1] for end in ends], max(pooled.max(), within.max())
    axes.axhline(1, color="0.6", linewidth=0.6)
    axes.plot(x, pooled / within, color=ACCENT, label="ratio")
    axes.plot(x, pooled / scale, color="#009E73", linewidth=1, label="pooled width")
    axes.plot(x, within / scale, color=INK, linewidth=1, label="within-chain width")
    axes.set(ylim=0, xlabel="iteration")


def chain_ranks(axes: Axes, chains: Floats, _iterations: range) -> None:
    """Where each chain's draws rank among those of all chains: level when they agree (Vehtari and others, 2021)."""
    shuffle = np.random.default_rng(0).permutation(chains.size)  # Ties fall evenly.
    ranks = np.empty(chains.size)
    ranks[shuffle[chains.ravel()[shuffle].argsort(kind="stable")]] = np.arange(chains.size)
    edges = np.linspace(0, chains.size, _RANK_BINS + 1)
    counts = np.array([np.histogram(row, edges)[0] for row in ranks.reshape(chains.shape)])
    axes.axhline(counts.mean(), color="0.6", linewidth=0.6)
    draw_chains(axes, edges.repeat(2)[1:-1], counts.repeat(2, axis=1), linewidth=1)
    axes.set(ylim=0, xlabel="rank among all draws", ylabel="draws")


def log_density(canvas: Canvas) -> Figure:
    """Each chain's log posterior density, less constants, whatever was monitored, with a tick at each divergence."""
    if not (chains := canvas.fit.record.chains) or canvas.names:
        raise mistake("the log density is plotted for a fit that `sample` returned, with no nodes named")
    figure, (axes,) = canvas.grid(1, 1, 9, 2.2)
    for number, chain in enumerate(chains):
        divergences = sum(move.divergences for move in chain.moves)
        label = f"chain {number + 1}" + f" ({divergences:,} divergent)" * bool(divergences)
        iterations = chain.stride * np.arange(1, len(chain.log_density) + 1)
        axes.plot(iterations, chain.log_density, color=chain_colour(number), linewidth=0.6, alpha=0.8, label=label)
    canvas.add_legend(axes.lines[:_MOST_KEYS])
    for number, chain in enumerate(chains):
        rug: dict[str, Any] = {"color": chain_colour(number), "transform": axes.get_xaxis_transform()}
        axes.plot(chain.divergent, np.full(len(chain.divergent), 0.03), "|", **rug)
    axes.set(xlabel="iterations since burn-in", ylabel="log density")
    return figure


def overview(canvas: Canvas) -> Figure:
    """A row of history, density and autocorrelation for each node."""
    part, titles = canvas.chosen(MOST_PANELS)
    rows, height = len(titles), 1.6 * len(titles) + 0.7
    # Fixed margins: fitting them to the labels would take longer than the drawing.
    margins = {"left": 0.075, "right": 0.975, "top": 1 - 0.6 / height, "bottom": 0.5 / height}
    spacing = {"hspace": 0.55, "wspace": 0.22, "width_ratios": (2.4, 1.2, 1)}
    figure, table = canvas.grid(3 * rows, 3, 10 / 3, (height - 0.4) / rows, **margins | spacing)
    for node, title in enumerate(titles):
        row = table[3 * node : 3 * node + 3]
        for axes, panel in zip(row, (history, density, autocorrelation), strict=True):
            panel(axes, part.draws[:, :, node], part.iterations)
            axes.set(ylabel="", xlabel=axes.get_xlabel() if node == rows - 1 else "")
            axes.locator_params(axis="y", nbins=3)
        row[1].set_yticks([])
        row[0].set_title(title, fontweight="bold")
    table[1].set_title("density")
    table[2].set_title("autocorrelation")
    canvas.add_chain_legend()
    return figure
