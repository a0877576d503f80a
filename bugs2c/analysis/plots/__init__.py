"""Plots of draws. Each kind takes the fit and node names, and returns a matplotlib figure that needs no display."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bugs2c.analysis.plots import joint, panels, predictive
from bugs2c.analysis.plots.canvas import STYLE, one_panel_each
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake

KINDS: dict[str, Callable[..., Figure]] = {
    "overview": panels.overview,
    "history": one_panel_each(panels.history, wide=True),
    "density": one_panel_each(panels.density),
    "histogram": one_panel_each(panels.histogram),
    "autocorrelation": one_panel_each(panels.autocorrelation),
    "quantiles": one_panel_each(panels.running_quantiles),
    "ergodic": one_panel_each(panels.ergodic_mean),
    "bgr": one_panel_each(panels.bgr),
    "chain-ranks": one_panel_each(panels.chain_ranks),
    "ranks": joint.ranks,
    "pairs": joint.pairs,
    "box": joint.box,
    "caterpillar": joint.caterpillar,
    "curve": predictive.curve,
    "predictive": predictive.check,
}


def plot(fit: Draws, kind: str, names: Sequence[str], options: Mapping[str, Any]) -> Figure:
    if kind not in KINDS:
        raise mistake(f"there is no plot called {kind!r}", help=f"choose from {', '.join(KINDS)}")
    try:
        inspect.signature(KINDS[kind]).bind(fit, names, **options)
    except TypeError as error:
        raise mistake(f"the {kind} plot: {error}") from None
    with matplotlib.rc_context(STYLE), np.errstate(all="ignore"):
        return KINDS[kind](fit, names, **options)
