"""What the plots share: their look, and a grid of panels."""

import io
import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake

MOST_PANELS = 60
BY_CHAIN = "by chain"  # the label of a panel whose colours stand for chains
INK, SHADE, ACCENT = "#0072B2", "#A9CFE8", "#D55E00"
# Okabe and Ito's colours, which stay apart in colour blindness.
_CHAIN_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-4, 7),
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,
}

# Draws one node's (chain, draw) array at these iterations.
Panel = Callable[[Axes, Floats, range], None]


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def chain_colour(chain: int) -> str:
    return _CHAIN_COLOURS[chain % len(_CHAIN_COLOURS)]


def chosen(fit: Draws, names: Sequence[str], most: int) -> Draws:
    part = fit.select(*names) if names else fit
    if len(part.names) > most:
        raise mistake(f"{len(part.names):,} nodes are too many for this plot", help=f"name up to {most:,}")
    return part


def grid(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, each of this size in inches."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Picture(figsize=(width * columns, height * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def add_chain_legend(figure: Figure, chains: int) -> None:
    if 1 < chains <= len(_CHAIN_COLOURS):
        keys = [Line2D([], [], color=chain_colour(chain), label=f"chain {chain + 1}") for chain in range(chains)]
        figure.legend(handles=keys, loc="outside upper right", ncols=4, handlelength=1, columnspacing=1)


def one_panel_each(panel: Panel, *, wide: bool = False) -> Callable[[Draws, Sequence[str]], Figure]:
    def draw(fit: Draws, names: Sequence[str]) -> Figure:
        part = chosen(fit, names, MOST_PANELS)
        count = len(part.names)
        figure, panels = grid(count, 1, 9, 1.8) if wide else grid(count, 3, 3.3 if count > 1 else 5, 2.4)
        for node, axes in enumerate(panels):
            axes.set_title(part.names[node])
            panel(axes, part.draws[:, :, node], part.iterations)
        if any(axes.get_label() == BY_CHAIN for axes in panels):
            add_chain_legend(figure, len(part.draws))
        elif panels[0].get_legend_handles_labels()[0]:
            figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
        return figure

    return draw


def draw_chains(axes: Axes, x: Any, rows: Any, **style: Any) -> None:
    """A line for each chain."""
    axes.set_label(BY_CHAIN)
    for chain, row in enumerate(rows):
        axes.plot(x, row, color=chain_colour(chain), **style)
    axes.locator_params(axis="x", nbins=5)
