"""Filling in the page."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from bugs2c.analysis.checking.criteria import Criteria
from bugs2c.analysis.convergence.verdict import Verdict
from bugs2c.analysis.report.checks import make_checks
from bugs2c.analysis.report.choosing import Choice
from bugs2c.analysis.report.pictures import Image, image, node_images
from bugs2c.analysis.table import Column, Table
from bugs2c.draws.draws import Draws
from bugs2c.resources import TEMPLATES, VERSION
from bugs2c.syntax import model_start, parse_model
from bugs2c.writing import staged

PAGE_ROWS = 25


@dataclass(frozen=True)
class Findings:
    """What has been worked out of the draws, and need not be again."""

    summary: Table
    verdict: Verdict
    criteria: Callable[[], Criteria]


@dataclass(frozen=True)
class Wishes:
    """See `Fit.report`."""

    nodes: Sequence[str]
    title: str | None
    checks: bool | None
    command: str


def write_report(fit: Draws, findings: Findings, wishes: Wishes, path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    summary, verdict = findings.summary, findings.verdict
    choice = Choice(fit, summary, verdict, fit.index.recorded(map(fit.labels.indexed, wishes.nodes)))
    cells, failing = summary.cells(), set(verdict.failing)
    rows = [(cells[node], node in failing) for node in choice.in_order()]
    page = environment.get_template("report.html.j2").render(
        fit=fit,
        verdict=verdict,
        title=wishes.title or (Path(fit.rerun.program.source.name).name if fit.has_model else "Posterior draws"),
        headings=summary.headings,
        first_rows=rows[:PAGE_ROWS],
        table={
            "rows": ["\t".join(row) for row, _ in rows],
            "failing": [place for place, (_, is_failing) in enumerate(rows) if is_failing],
            "pageRows": PAGE_ROWS,
        },
        images=node_images(fit, choice),
        checks=make_checks(fit, choice, wishes.checks, findings.criteria),
        chain_image=fit.record.chains and _log_densities(fit),
        chain_table=_chains(fit),
        model_text=_model_text(fit),
        facts=_facts(fit),
        command=wishes.command,
    )
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(page, encoding="utf-8", errors="replace")


def _log_densities(fit: Draws) -> Image:
    chains, caption = fit.record.chains, "The log density of each chain, less constants"
    if any(chain.divergent for chain in chains):
        caption += ", with a tick below for each divergence"
    if listed := [len(chain.divergent) for chain in chains if chain.has_more_divergent]:
        caption += f" up to a chain's first {listed[0]:,}"
    return image(fit, caption, "log-density")


def _chains(fit: Draws) -> Table:
    chains = fit.record.chains
    means = [chain.log_density.mean() if len(chain.log_density) else np.nan for chain in chains]
    divergences = [sum(move.divergences for move in chain.moves) for chain in chains]
    content = {
        "log_density": Column("mean log density", np.array(means), ".1f"),
        "divergences": Column("divergences", np.array(divergences, float), ".0f"),
    }
    return Table([str(number + 1) for number in range(len(chains))], content, "chain")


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
