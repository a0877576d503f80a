"""The tables and pictures of WinBUGS and OpenBUGS. The tables' tabs and headings are what R's front ends read."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from bugs2c.analysis.checking.dic import TOTAL
from bugs2c.analysis.convergence.diagnostics import batch_error
from bugs2c.analysis.summary import QUANTILES, quantiles_of_sorted
from bugs2c.api.fit import Fit
from bugs2c.data.values import rounded_text
from bugs2c.scripts.dic import measure_dic
from bugs2c.scripts.script_io import file_stem
from bugs2c.scripts.state import ScriptState
from bugs2c.writing import PICTURE_SUFFIXES, staged

_POINTS = "val2.5pc\tmedian\tval97.5pc"


def alphabetical(fits: list[Fit]) -> list[Fit]:
    def place(fit: Fit) -> tuple[str, list[int]]:
        variable, _, subscripts = fit.names[0].partition("[")
        return variable, [int(index) for index in re.findall(r"\d+", subscripts)]

    return sorted(fits, key=place)


def _show(script: ScriptState, title: str, heading: str, rows: Iterable[str]) -> None:
    script.io.say("\n".join([title, heading, *rows, ""]))  # A reader needs a line of another kind to follow.


def _figures(script: ScriptState, values: Iterable[float]) -> str:
    return "\t".join(rounded_text(value, script.digits) for value in values)


def _points(fit: Fit) -> list[list[float]]:
    ordered = np.sort(fit.draws.reshape(-1, len(fit.names)).T)
    return list(quantiles_of_sorted(ordered, QUANTILES).tolist())


def node_statistics(script: ScriptState, node: str, *, heading: str) -> None:
    fits, rows = alphabetical(script.traces(node)), []
    for fit in fits:
        shifted = fit.draws - fit.draws[0, 0]  # so that a constant's sd is exactly 0
        sample = len(fit.draws) * len(fit.iterations)
        errors = batch_error(shifted.transpose(2, 0, 1)) if sample > 1 else np.zeros(len(fit.names))
        figures = np.column_stack([fit.draws.mean(axis=(0, 1)), shifted.std(axis=(0, 1)), errors, _points(fit)])
        for name, row in zip(fit.names, figures.tolist(), strict=True):
            rows.append(f"\t{name}\t{_figures(script, row)}\t{fit.iterations[0]}\t{sample}")
    _show(script, "Node statistics", heading, rows)
    script.judge(fits)


def summary_statistics(script: ScriptState, node: str) -> None:
    rows = []
    for recorder, columns in sorted(script.run.drawn("summary", node), key=lambda found: found[0].cells[0]):
        fit, means, sds = recorder.fit(columns), recorder.means.mean(axis=0), np.sqrt(recorder.pooled_variance)
        for name, column, points in zip(fit.names, columns, _points(fit), strict=True):
            figures = _figures(script, [means[column], sds[column], *points])
            rows.append(f"\t{name}\t{figures}\t{len(fit.draws) * recorder.count}")
    _show(script, "Summary statistics", f"\t\tmean\tsd\t{_POINTS}\tsample", rows)


def summary_means(script: ScriptState, node: str) -> None:
    rows = []
    for recorder, columns in script.run.drawn("summary", node):
        means = zip(recorder.names(columns), recorder.means.mean(axis=0)[columns], strict=True)
        rows += [f"\t{name}\t{_figures(script, [mean])}" for name, mean in means]
    _show(script, "Summary means", "\t\tmean", rows)


def rank_statistics(script: ScriptState, node: str) -> None:
    rows = []
    for recorder, columns in script.run.drawn("rank", node):
        ranks = recorder.fit(recorder.columns(None)).ranks()
        points = _points(ranks)
        rows += [f"\t{ranks.names[column]}\t{_figures(script, points[column])}\t" for column in columns]
    _show(script, "Rank statistics", f"\t\t{_POINTS}\t\t", rows)


def dic_statistics(script: ScriptState, *, title: str, order: Sequence[str]) -> None:
    table = measure_dic(script.run)
    if np.isnan(table[TOTAL]["DIC"]):  # With no table, R's front ends turn to the variance of the deviance.
        script.io.say("\n".join(table.notes))
        return
    rows = [[name.replace(TOTAL, "total"), *(f"{table[name][key]:.3f}" for key in order), ""] for name in table]
    _show(script, title, "\t".join(["", *order, ""]), map("\t".join, rows))


def plot_traces(script: ScriptState, node: str, file: str = "", *, kind: str) -> None:
    for fit in script.traces(node):
        _save_picture(script, fit, kind, file)


def plot_ranks(script: ScriptState, node: str, file: str = "") -> None:
    for recorder, _ in script.run.drawn("rank", node):
        _save_picture(script, recorder.fit(recorder.columns(None)), "ranks", file)


def _save_picture(script: ScriptState, fit: Fit, kind: str, file: str) -> None:
    """A picture for each monitor, named after the kind of plot, or after the file, and then the variable."""
    from bugs2c.analysis.plots.canvas import MOST_PANELS

    if kind == "bgr" and len(fit.draws) < 2:
        script.io.note("the BGR plot needs two chains or more")
        return
    if len(fit.names) > MOST_PANELS:
        script.io.note(f"a plot has room for {MOST_PANELS} nodes, so it ends at {fit.names[MOST_PANELS - 1]}")
        fit = fit.select(*fit.names[:MOST_PANELS])
    ((variable, shape),) = fit.index.shapes.items()
    is_from_first = fit.names[0] == f"{variable}[{','.join('1' * len(shape))}]"
    label = variable if is_from_first else file_stem(fit.names[0])
    wanted = script.io.path(file or kind)
    suffix = wanted.suffix if wanted.suffix.lower() in PICTURE_SUFFIXES else ".png"
    name = f"{wanted.stem}-{label}{suffix}"
    with staged(wanted.parent) as scratch:
        fit.plot(kind).savefig(scratch / name)
    script.io.say(f"{wanted.parent / name} written")
