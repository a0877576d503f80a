"""What the plots share: their look, their options, and a grid of panels."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake

MOST_PANELS = 60
_LONGEST_NAME = 40
_CHARACTER_INCHES = 0.085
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


@dataclass
class Canvas:
    """What is to be plotted, and the options that every kind takes. See `Fit.plot`."""

    fit: Draws
    names: Sequence[str]
    values_on: str
    ax: Any = None
    labels: Sequence[str] | Mapping[str, str] | None = None
    log: bool = False
    reference: float | None = None
    title: str | None = None
    _panels: list[Axes] = field(default_factory=list)

    def chosen(self, most: int) -> tuple[Draws, list[str]]:
        """The nodes to plot, and what to call each."""
        part = self.fit.select(*self.names) if self.names else self.fit
        if len(part.names) > most:
            raise mistake(f"{len(part.names):,} nodes are too many for this plot", help=f"name up to {most:,}")
        if self.log and (part.draws <= 0).any():
            raise mistake("a log scale needs nodes that are always above 0")
        if isinstance(self.labels, Mapping):
            given = {"".join(part.labels.indexed(name).split()): text for name, text in self.labels.items()}
            return part, [str(given.get(*pair)) for pair in zip(part.names, part.labelled_names, strict=True)]
        if self.labels is not None and len(self.labels) != len(part.names):
            raise mistake(f"there are {len(self.labels):,} labels for {len(part.names):,} nodes")
        return part, list(map(_shortened, part.labelled_names) if self.labels is None else map(str, self.labels))

    def grid(self, count: int, columns: int, width: float, height: float, **margins: Any) -> tuple[Figure, list[Axes]]:
        """The caller's axes, or a figure with so many panels, each of this size in inches."""
        if self.ax is None:
            columns = min(count, columns)
            rows = math.ceil(count / columns)
            figure = Picture(figsize=(width * columns, height * rows + 0.4), layout=None if margins else "constrained")
            places = figure.add_gridspec(rows, columns, **margins)
            self._panels = [figure.add_subplot(places[place]) for place in range(count)]
        elif len(given := np.ravel(self.ax).tolist()) == count:
            self._panels = given
        else:
            raise mistake(f"this plot has {count} panels, and ax has {len(given)}", help="give an array of axes")
        for axes in self._panels if self.log else ():
            axes.set(**{f"{self.values_on}scale": "log"})
        whole = self._panels[0].get_figure(root=True)
        assert whole is not None
        return whole, self._panels

    def add_legend(self, keys: Sequence[Artist]) -> None:
        """Above a figure of our own, and inside the first of the caller's axes."""
        if self.ax is None:
            self._panels[0].figure.legend(handles=keys, loc="outside upper right", ncols=4, handlelength=1)
        else:
            self._panels[0].legend(handles=keys, handlelength=1)

    def add_chain_legend(self) -> None:
        if 1 < (chains := len(self.fit.draws)) <= len(_CHAIN_COLOURS):
            self.add_legend([Line2D([], [], color=chain_colour(k), label=f"chain {k + 1}") for k in range(chains)])

    def finished(self, figure: Figure) -> Figure:
        for axes in self._panels:
            if self.reference is not None:
                line = axes.axvline if self.values_on == "x" else axes.axhline
                line(self.reference, color=ACCENT, linewidth=0.8, linestyle="--", zorder=3)
            for axis in (axes.xaxis, axes.yaxis):
                _write_numbers_whole(axis)
            _thin_out_ticks(axes)
        if self.title and len(self._panels) == 1:
            self._panels[0].set_title(self.title)
        elif self.title:
            figure.suptitle(self.title, x=0.01, ha="left")
        return figure


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 12]}…{name[-11:]}"


def _plain(value: float, _place: int | None) -> str:
    return f"{value:.12g}".replace("-", "\N{MINUS SIGN}")


def _write_numbers_whole(axis: Axis) -> None:
    """An offset or a power of ten in the corner would run into the title, and is easily missed."""
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        if high < 3 * low:
            axis.set_major_locator(MaxNLocator(5))
        elif high < 1000 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_minor_formatter(NullFormatter())
    if axis.get_scale() == "log" or isinstance(axis.get_major_formatter(), ScalarFormatter):
        axis.set_major_formatter(FuncFormatter(_plain))


def _thin_out_ticks(axes: Axes) -> None:
    if not isinstance(locator := axes.xaxis.get_major_locator(), MaxNLocator):
        return
    inches, (low, high) = axes.bbox.width / axes.figure.dpi, sorted(axes.get_xlim())
    for most in (6, 5, 4, 3):
        locator.set_params(nbins=most)
        ticks = [tick for tick in locator() if low <= tick <= high]
        if len(ticks) < 2:
            return
        needed = _CHARACTER_INCHES * (1 + max(len(_plain(tick, None)) for tick in ticks))
        if (step := math.ceil(needed / inches * (high - low) / (ticks[1] - ticks[0]))) == 1:
            return
    axes.set_xticks(ticks[(len(ticks) - 1) % step // 2 :: step])


def one_panel_each(panel: Panel, *, wide: bool = False) -> Callable[[Canvas], Figure]:
    def draw(canvas: Canvas) -> Figure:
        part, titles = canvas.chosen(MOST_PANELS)
        count = len(titles)
        figure, panels = canvas.grid(count, 1, 9, 1.8) if wide else canvas.grid(count, 3, 3.3 if count > 1 else 5, 2.4)
        for node, axes in enumerate(panels):
            axes.set_title(titles[node])
            panel(axes, part.draws[:, :, node], part.iterations)
        if any(axes.get_label() == BY_CHAIN for axes in panels):
            canvas.add_chain_legend()
        elif keys := panels[0].get_legend_handles_labels()[0]:
            canvas.add_legend(keys)
        return figure

    return draw


def draw_chains(axes: Axes, x: Any, rows: Any, **style: Any) -> None:
    """A line for each chain."""
    axes.set_label(BY_CHAIN)
    for chain, row in enumerate(rows):
        axes.plot(x, row, color=chain_colour(chain), **style)
