"""The report's pictures, each with a caption that says what it leaves out."""

import base64
import io
import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from bugs2c.analysis.plots import plot
from bugs2c.analysis.plots.canvas import MOST_PANELS
from bugs2c.analysis.ranking import ranking
from bugs2c.analysis.report.choosing import Choice
from bugs2c.analysis.table import Table
from bugs2c.draws.blocks import take_draws
from bugs2c.draws.draws import Draws

PLOTTED_ARRAYS = 5
MOST_INTERVALS, MOST_RANKOGRAMS = 2000, 24
PLOTTED_VALUES, FEWEST_PLOTTED = 800_000, 2000  # in a picture, and draws per chain: a longer run is thinned
_DOTS_PER_INCH = 110


@dataclass(frozen=True)
class Image:
    caption: str
    data: str  # a PNG in base 64
    width: int  # in pixels
    table: Table | None = None  # to stand below it


def image(fit: Draws, caption: str, kind: str, *names: str, **options: Any) -> Image:
    content, figure = io.BytesIO(), plot(fit, kind, names, options)
    figure.savefig(content, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    return Image(caption, base64.b64encode(content.getvalue()).decode(), round(figure.get_figwidth() * _DOTS_PER_INCH))


def _of_nodes(fit: Draws, caption: str, kind: str, columns: list[int], **options: Any) -> Image:
    chains, length, _ = fit.draws.shape
    step = math.ceil(length / max(PLOTTED_VALUES // (chains * len(columns)), FEWEST_PLOTTED))
    draws, names = take_draws(fit.draws, np.arange(0, length, step), columns), [fit.names[node] for node in columns]
    part = fit.derive(draws, names, fit.index.shapes, fit.iterations[::step])
    return image(part, caption + f", from one draw in {step:,}" * (step > 1), kind, **options)


def _overview(fit: Draws, choice: Choice) -> list[Image]:
    if not (nodes := choice.traced()[:MOST_PANELS]):
        return []
    caption = "History, density and autocorrelation"
    if len(nodes) < len(fit.names):
        caption += f" of {len(nodes)} of the {len(fit.names):,} nodes"
        worst = ", ".join(fit.labels.shown(fit.names[node] for node in choice.worst))
        caption += f", with those that mix worst ({worst})" * bool(worst and not choice.wanted)
    return [_of_nodes(fit, caption, "overview", nodes)]


def _rankings(ranks: Draws) -> Table:
    """A model does not say which end is the better, so the table has both."""
    first, last = ranking(ranks, "lowest"), ranking(ranks, "highest")
    content = {
        "mean_rank": first.content["mean_rank"],
        "first": replace(first.content["best"], heading="P(first)"),
        "last": replace(last.content["best"], heading="P(last)"),
        "sucra_first": replace(first.content["sucra"], heading="SUCRA, first is best"),
        "sucra_last": replace(last.content["sucra"], heading="SUCRA, last is best"),
    }
    return replace(first, content=content, notes=())


def _array(fit: Draws, choice: Choice, name: str) -> Image:
    kind, columns = choice.kind(name), choice.columns[name]
    if kind == "ranks" and len(columns) <= MOST_RANKOGRAMS:
        caption = f"The probability of each rank in {name}; this SUCRA takes the first as best"
        return replace(_of_nodes(fit, caption, kind, columns), table=_rankings(fit.select(name)))
    if kind == "probabilities":
        caption, shown = f"The probability that each element of {name} is 1", columns[:MOST_INTERVALS]
    else:
        kind, shown = "caterpillar", [node for node in columns if choice.varies[node]]
        caption = f"The elements of {name}, in order of their medians"
        caption += f", without {len(columns) - len(shown):,} that cannot vary" * (len(shown) < len(columns))
    caption += f" (the first {MOST_INTERVALS:,})" * (len(columns) > MOST_INTERVALS)
    return _of_nodes(fit, caption, kind, shown[:MOST_INTERVALS])


def node_images(fit: Draws, choice: Choice) -> list[Image]:
    scalars = islice((name for name in choice.variables if len(choice.columns[name]) == 1), MOST_PANELS)
    indicators = [choice.columns[name][0] for name in scalars if choice.kind(name) == "probabilities"]
    indicators = [node for node in indicators if node in choice.wanted or not choice.wanted]
    images = _overview(fit, choice)
    if indicators:
        images.append(
            _of_nodes(fit, "The probability that each indicator is 1", "probabilities", indicators, sort=False)
        )
    return images + [_array(fit, choice, name) for name in choice.arrays()[:PLOTTED_ARRAYS]]
