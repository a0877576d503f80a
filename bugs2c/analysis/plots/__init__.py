"""Plots of draws. Each kind takes a canvas, and returns a matplotlib figure that needs no display."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bugs2c.analysis.plots import joint, panels, predictive
from bugs2c.analysis.plots.canvas import STYLE, Canvas, one_panel_each
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake
from bugs2c.writing import PICTURE_SUFFIXES, staged


class Kind(NamedTuple):
    draw: Callable[..., Figure]
    values_on: Literal["x", "y", ""] = ""  # the axis that a log scale and a reference line are for


KINDS = {
    "overview": Kind(panels.overview),
    "history": Kind(one_panel_each(panels.history, wide=True), "y"),
    "density": Kind(one_panel_each(panels.density), "x"),
    "histogram": Kind(one_panel_each(panels.histogram), "x"),
    "autocorrelation": Kind(one_panel_each(panels.autocorrelation)),
    "quantiles": Kind(one_panel_each(panels.running_quantiles), "y"),
    "ergodic": Kind(one_panel_each(panels.ergodic_mean), "y"),
    "bgr": Kind(one_panel_each(panels.bgr)),
    "chain-ranks": Kind(one_panel_each(panels.chain_ranks)),
    "log-density": Kind(panels.log_density),
    "ranks": Kind(joint.ranks),
    "probabilities": Kind(joint.probabilities, "x"),
    "pairs": Kind(joint.pairs),
    "box": Kind(joint.box, "y"),
    "caterpillar": Kind(joint.caterpillar, "x"),
    "curve": Kind(predictive.curve, "y"),
    "predictive": Kind(predictive.check),
}
_COMMON_OPTIONS = ("ax", "labels", "log", "reference", "title")


def plot(fit: Draws, kind: str, names: Sequence[str], options: Mapping[str, Any]) -> Figure:
    if kind not in KINDS:
        raise mistake(f"there is no plot called {kind!r}", help=f"choose from {', '.join(KINDS)}")
    draw, values_on = KINDS[kind]
    canvas = Canvas(fit, names, values_on, **{key: options[key] for key in _COMMON_OPTIONS if key in options})
    own = {key: value for key, value in options.items() if key not in _COMMON_OPTIONS}
    if not values_on and (canvas.log or canvas.reference is not None):
        raise mistake(f"the {kind} plot has no axis of values for a log scale or a reference line")
    try:
        inspect.signature(draw).bind(canvas, **own)
    except TypeError as error:
        raise mistake(f"the {kind} plot: {error}") from None
    with matplotlib.rc_context(STYLE), np.errstate(all="ignore"):
        return canvas.finished(draw(canvas, **own))


def save_picture(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise mistake(f"{path} is no name for a picture", help=f"end it in {', '.join(PICTURE_SUFFIXES)}")
    with staged(path.parent) as scratch:
        figure.savefig(scratch / path.name, dpi=150)
