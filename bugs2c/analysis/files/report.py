"""report.html: one page that needs no other file."""

import base64
import io
import math
import platform
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from bugs2c.analysis.checking.criteria import Criteria
from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.plots import plot
from bugs2c.analysis.table import Table
from bugs2c.draws.blocks import take_draws
from bugs2c.draws.draws import Draws
from bugs2c.resources import TEMPLATES, VERSION
from bugs2c.syntax import model_start, parse_model
from bugs2c.writing import staged

PAGE_ROWS = 50
PLOTTED_NODES = 8
PLOTTED_VECTORS = 3
MOST_INTERVALS = 2000
PLOTTED_VALUES, FEWEST_PLOTTED = 800_000, 2000  # in a picture, and draws per chain: a longer run is thinned

# Criteria need the run again, and a fit for each observation. Within these limits they are included unasked.
QUICK_WORK = 4e10  # additions: some 10 seconds
QUICK_OBSERVATIONS = 5000


@dataclass(frozen=True)
class _Image:
    caption: str
    data: str  # a PNG in base 64


@dataclass(frozen=True)
class Findings:
    """What has been worked out of the draws, and need not be again."""

    summary: Table
    verdict: Verdict
    criteria: Criteria | None
    why_no_criteria: str


def write_report(fit: Draws, findings: Findings, path: Path, command: str) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    summary, verdict = findings.summary, findings.verdict
    failing, cells = set(verdict.failing), summary.cells()
    page = environment.get_template("report.html.j2").render(
        fit=fit,
        verdict=verdict,
        title=Path(fit.rerun.program.source.name).name if fit.has_model else "Posterior draws",
        headings=summary.headings,
        first_rows=[(row, node in failing) for node, row in enumerate(cells[:PAGE_ROWS])],
        table={"rows": [" ".join(row) for row in cells], "failing": sorted(failing), "pageRows": PAGE_ROWS},
        images=_images(fit, verdict),
        criteria=findings.criteria,
        why_no_criteria=findings.why_no_criteria,
        model_text=_model_text(fit),
        facts=_facts(fit),
        command=command,
    )
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(page, encoding="utf-8", errors="replace")


def why_not_quick(fit: Draws) -> str:
    """Why a report leaves out the criteria of a run unless they are asked for; empty if nothing speaks against them."""
    if not fit.has_model:
        return ""
    observations = len(FactorGraph(fit.rerun.model).observations)
    if not observations:
        return "The model observes nothing, so it has no deviance."
    if fit.record.work > QUICK_WORK or observations > QUICK_OBSERVATIONS:
        how = "Ask for them with --criteria, or with criteria=True in Python."
        return f"DIC, WAIC and LOO were left out, since they take a second run and this one was large. {how}"
    return ""


def _images(fit: Draws, verdict: Verdict) -> list[_Image]:
    """The worst nodes and the scalars in full, and the smaller arrays side by side."""
    columns = {name: fit.index.recorded([name]) for name in fit}
    by_size = sorted(columns, key=lambda name: len(columns[name]))
    firsts = [columns[name][0] for name in by_size]
    worst = verdict.failing[: PLOTTED_NODES // 2]
    nodes = list(dict.fromkeys([*worst, *firsts, *range(min(len(fit.names), PLOTTED_NODES))]))[:PLOTTED_NODES]
    caption = "History, density and autocorrelation"
    if len(nodes) < len(fit.names):
        caption += f" of {len(nodes)} of the {len(fit.names):,} nodes"
        caption += ", starting with the worst" if worst else ""
    images = [_image(fit, caption, "overview", [fit.names[node] for node in nodes])]
    for name in [name for name in by_size if len(columns[name]) > 2][:PLOTTED_VECTORS]:
        shown = [fit.names[node] for node in columns[name][:MOST_INTERVALS]]
        which = f"The first {len(shown):,} elements" if len(shown) < len(columns[name]) else "The elements"
        images.append(_image(fit, f"{which} of {name} by rank, with a line at their mean", "caterpillar", shown))
    return images


def _image(fit: Draws, caption: str, kind: str, names: list[str]) -> _Image:
    chains, length, _ = fit.draws.shape
    step = math.ceil(length / max(PLOTTED_VALUES // (chains * len(names)), FEWEST_PLOTTED))
    draws = take_draws(fit.draws, np.arange(0, length, step), fit.index.recorded(names))
    caption += f", from one draw in {step:,}" if step > 1 else ""
    content = io.BytesIO()
    shown = fit.derive(draws, names, fit.index.shapes, fit.iterations[::step])
    plot(shown, kind, (), {}).savefig(content, format="png", dpi=110, metadata={"Software": None})
    return _Image(caption, base64.b64encode(content.getvalue()).decode())


def _model_text(fit: Draws) -> str:
    """The model alone: its file may also hold data, which a page that is passed around should not."""
    if not fit.has_model:
        return ""
    source = fit.rerun.program.source
    return source.text[model_start(source) : parse_model(source)[1].start].strip("\n")


def _facts(fit: Draws) -> dict[str, object]:
    settings = {key: "not set" if value is None else value for key, value in fit.record.settings.items()}
    seed = {} if fit.seed is None else {"seed": fit.seed}
    versions = {"bugs2c": VERSION, "Python": platform.python_version(), "NumPy": np.__version__}
    return {**seed, **settings, **versions, "system": platform.platform()}
