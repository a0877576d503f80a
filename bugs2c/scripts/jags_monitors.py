"""JAGS's monitors, and the files that it writes of them."""

from collections.abc import Iterable

import numpy as np

from bugs2c.data import write_r_dump
from bugs2c.data.values import rounded_text
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.scripts.coda import DIGITS, Layout, write_coda
from bugs2c.scripts.dic import record_deviance
from bugs2c.scripts.penalties import Penalty, record_penalty
from bugs2c.scripts.reading import whole
from bugs2c.scripts.recorders import Kind, Recorder
from bugs2c.scripts.run import EVERY, Run
from bugs2c.scripts.state import ScriptState

_CODA = Layout("index.txt", "chain{}.txt", " ")
_POOLED_CODA = Layout("index0.txt", "chain{}.txt", " ", first_chain=0)
_NODE_KINDS: dict[str, Kind] = {"trace": "trace", "mean": "mean", "variance": "variance"}
_DIC_KINDS: dict[tuple[str, str], Kind] = {
    ("deviance", "mean"): "deviance",
    ("pD", "mean"): "pD",
    ("pD", "trace"): "pD trace",
    ("popt", "mean"): "popt",
}


def _dic_kind(run: Run, node: str, type: str) -> Kind | None:
    """A variable of the model wins over the monitor of that name."""
    return None if any(v.name == node for v in run.model.variables) else _DIC_KINDS.get((node, type))


def _node_kind(type: str) -> Kind:
    if type not in _NODE_KINDS:
        raise mistake(f"there is no monitor of type {type}", help=f"choose from {', '.join(_NODE_KINDS)}")
    return _NODE_KINDS[type]


def monitor(script: ScriptState, node: str, *, thin: str = "1", type: str = "trace") -> None:
    run, step = script.run, whole(thin, "the thinning", 1)
    kind = _dic_kind(run, node, type)
    if kind == "deviance":
        record_deviance(run, kind, step)
    elif kind:
        record_penalty(run, kind, step)
    else:
        run.record(_node_kind(type), [node], step)


def monitor_clear(script: ScriptState, node: str, *, type: str = "trace") -> None:
    if kind := _dic_kind(script.run, node, type):
        script.run.clear(kind)
    else:
        script.run.clear(_node_kind(type), node)


def _first_index_fastest(recorder: Recorder, columns: Iterable[int]) -> list[int]:
    def place(column: int) -> tuple[int, ...]:
        name, offset = recorder.cells[column]
        return tuple(map(int, np.unravel_index(offset, recorder.shapes[name])))[::-1]

    return sorted(columns, key=place) if max(map(len, recorder.shapes.values())) > 1 else list(columns)


def _found(run: Run, kind: Kind, node: str) -> list[tuple[Recorder, list[int]]]:
    found = run.find(kind, node) if run.of_kind(kind) else []
    return [(recorder, _first_index_fastest(recorder, columns)) for recorder, columns in found if recorder.count]


def _lines(names: Iterable[str], values: Iterable[float]) -> str:
    rounded = (rounded_text(value, DIGITS) for value in values)
    return "".join(f"{name} {text}\n" for name, text in zip(names, rounded, strict=True))


def coda(script: ScriptState, node: str, *, stem: str = "CODA") -> None:
    run = script.run
    kinds = [kind for (name, type), kind in _DIC_KINDS.items() if node in (name, EVERY) and _dic_kind(run, name, type)]
    pooled = [recorder for kind in kinds for recorder in run.of_kind(kind) if recorder.count]
    is_node = not kinds or node in (EVERY, "deviance")
    traces, means, variances = (_found(run, kind, node) if is_node else [] for kind in _NODE_KINDS.values())
    if not (pooled or traces or means or variances):
        script.io.say(". There are no monitors with draws to write")
        if node != EVERY:
            raise mistake(f"there are no draws of {node}", help="monitor it, and then update the model")
    if fits := [recorder.fit(columns) for recorder, columns in traces]:
        write_coda(script.io, fits, stem, _CODA)
        script.judge(fits)
    tables = [(each.names(columns), each.means[:, columns]) for each, columns in means]
    for each, columns in variances:
        tables.append((each.names(columns), each.variances[:, columns] * each.count / max(1, each.count - 1)))
    for chain in range(len(run.starts)):
        if text := "".join(_lines(names, rows[chain]) for names, rows in tables):
            script.io.write(f"{stem}table{chain + 1}.txt", text)
    _write_pooled(script, pooled, stem)


def _write_pooled(script: ScriptState, recorders: list[Recorder], stem: str) -> None:
    """The monitors that are of all chains together."""
    table = ""
    for recorder in recorders:
        if not isinstance(recorder, Penalty):
            table += _lines(Nodes(recorder.cells, recorder.shapes).unwrapped().names, recorder.means.mean(axis=0))
        elif recorder.kind == "pD trace":
            write_coda(script.io, [recorder.trace()], stem, _POOLED_CODA)
        else:
            table += _lines(recorder.divergences.observations.names, recorder.by_observation())
    if table:
        script.io.write(f"{stem}table0.txt", table)


def monitors_to(script: ScriptState, file: str, *, type: str = "trace") -> None:
    """Each variable's draws as an array whose last two dimensions are the iteration and the chain."""
    if type != "trace":
        raise mistake("only traces can be dumped", help="write the other monitors with coda")
    draws = {name: fit[name].transpose(*range(2, fit[name].ndim), 1, 0) for fit in script.traces(EVERY) for name in fit}
    script.io.write(file, write_r_dump(draws))
