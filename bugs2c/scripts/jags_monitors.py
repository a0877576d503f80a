"""JAGS's monitors, and the files that it writes of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bugs2c.data.values import Floats, rounded_text
from bugs2c.draws.draws import Draws
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.scripts.coda import DIGITS, Layout, write_coda
from bugs2c.scripts.dic import record_deviance
from bugs2c.scripts.jags_layout import cell_names, observation_names, r_array, r_list
from bugs2c.scripts.penalties import Penalty, record_penalty
from bugs2c.scripts.reading import whole
from bugs2c.scripts.recorders import Kind, Recorder
from bugs2c.scripts.run import EVERY, Run
from bugs2c.scripts.state import ScriptState

_CODA = Layout("index.txt", "chain{}.txt", " ", number=f" %.{DIGITS}g")
_POOLED_CODA = replace(_CODA, index="index0.txt", first_chain=0)
_NODE_KINDS: dict[str, Kind] = {"trace": "trace", "mean": "mean", "variance": "variance"}
_TRACE: Sequence[Kind] = ("trace",)
_MOMENTS: Sequence[Kind] = ("mean", "variance")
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
    set_monitor(script.run, node, type, whole(thin, "the thinning", 1))


def set_monitor(run: Run, node: str, type: str, thin: int) -> None:
    kind = _dic_kind(run, node, type)
    if kind == "deviance":
        record_deviance(run, kind, thin)
    elif kind:
        record_penalty(run, kind, thin)
    else:
        run.record(_node_kind(type), [node], thin, may_overlap=True)


def monitor_clear(script: ScriptState, node: str, *, type: str = "trace") -> None:
    run = script.run
    if kind := _dic_kind(run, node, type):
        run.clear(kind)
    elif node != EVERY and (named := run.named(_node_kind(type), node)):
        run.recorders.remove(named[0])
    else:
        run.clear(_node_kind(type), node)


def _first_index_fastest(recorder: Recorder, columns: Iterable[int]) -> list[int]:
    def place(column: int) -> tuple[int, ...]:
        name, offset = recorder.cells[column]
        return tuple(map(int, np.unravel_index(offset, recorder.shapes[name])))[::-1]

    return sorted(columns, key=place) if max(map(len, recorder.shapes.values())) > 1 else list(columns)


def _found(run: Run, kinds: Sequence[Kind], node: str) -> list[tuple[Recorder, list[int]]]:
    """The monitors that have draws of a node, in the order in which they were set. One set for just that node wins."""
    found: dict[Recorder, list[int]] = {}
    for kind in filter(run.of_kind, kinds):
        named = run.named(kind, node) if node != EVERY else []
        found |= {each: columns for each, columns in run.find(kind, node) if each in named or not named}
    return [(each, _first_index_fastest(each, found[each])) for each in run.recorders if each in found and each.count]


def _statistics(recorder: Recorder) -> Floats:
    """What a monitor of means or variances holds, by chain and node."""
    count = recorder.count
    return recorder.means if recorder.kind == "mean" else recorder.variances * count / max(1, count - 1)


def by_observation(recorder: Recorder) -> tuple[Nodes, Floats]:
    if isinstance(recorder, Penalty):
        return recorder.divergences.observations, recorder.by_observation()
    return Nodes(recorder.cells, recorder.shapes).unwrapped(), recorder.means.mean(axis=0)


def _lines(names: Iterable[str], values: Iterable[float]) -> str:
    rounded = (rounded_text(value, DIGITS) for value in values)
    return "".join(f"{name} {text}\n" for name, text in zip(names, rounded, strict=True))


def coda(script: ScriptState, node: str, *, stem: str = "CODA") -> None:
    run = script.run
    kinds = [kind for (name, type), kind in _DIC_KINDS.items() if node in (name, EVERY) and _dic_kind(run, name, type)]
    pooled = [recorder for recorder in run.recorders if recorder.kind in kinds and recorder.count]
    is_node = not kinds or node in (EVERY, "deviance")
    traces, tables = (_found(run, each, node) if is_node else [] for each in (_TRACE, _MOMENTS))
    if not (pooled or traces or tables):
        script.io.say(". There are no monitors with draws to write")
        if node != EVERY:
            raise mistake(f"there are no draws of {node}", help="monitor it, and then update the model")
    if fits := [each.fit(columns, cell_names(each, columns)) for each, columns in traces]:
        write_coda(script.io, fits, stem, _CODA)
        script.judge(fits)
    rows = [(cell_names(each, columns), _statistics(each)[:, columns]) for each, columns in tables]
    for chain in range(len(run.starts) if rows else 0):
        text = "".join(_lines(names, values[chain]) for names, values in rows)
        script.io.write(f"{stem}table{chain + 1}.txt", text)
    _write_pooled(script, pooled, stem)


def _write_pooled(script: ScriptState, recorders: list[Recorder], stem: str) -> None:
    """The monitors that are of all chains together."""
    table = ""
    for recorder in recorders:
        if isinstance(recorder, Penalty) and recorder.kind == "pD trace":
            write_coda(script.io, [recorder.trace()], stem, _POOLED_CODA)
        else:
            observations, values = by_observation(recorder)
            table += _lines(observation_names(script.run, observations), values)
    if table:
        script.io.write(f"{stem}table0.txt", table)


def monitors_to(script: ScriptState, file: str, *, type: str = "trace") -> None:
    """One R list, named after the type, with an array for each monitor."""
    run, arrays = script.run, {}
    for recorder, _ in _found(run, [_node_kind(type)], EVERY):
        request = "".join(recorder.requests[0].split())
        arrays[request] = r_array(*monitor_array(recorder, request))
    for (name, dic_type), dic_kind in _DIC_KINDS.items():
        for recorder in [each for each in run.of_kind(dic_kind) if each.count and dic_type == type]:
            arrays[name] = r_array(*monitor_array(recorder, name))
    script.io.write(file, r_list(type, arrays))


def recorder_of(run: Run, node: str, type: str) -> Recorder:
    """The one that `set_monitor` made, or found."""
    kind = _dic_kind(run, node, type)
    return (run.of_kind(kind) if kind else run.named(_node_kind(type), node))[0]


def monitor_array(recorder: Recorder, request: str) -> tuple[Floats, list[str]]:
    """What a monitor holds, in JAGS's shape, and the names of the axes that follow the node's own."""
    if isinstance(recorder, Penalty) and recorder.kind == "pD trace":
        return recorder.trace().draws[:, :, 0], ["iteration"]
    if recorder.kind in _DIC_KINDS.values():
        return by_observation(recorder)[1], []
    columns = recorder.columns(None)
    if recorder.kind == "trace":
        values, axes = recorder.fit(columns)[request], ["iteration", "chain"]
    else:
        figures = Draws(_statistics(recorder)[:, None], recorder.names(columns), shapes=recorder.shapes)
        values, axes = figures[request][:, 0], ["chain"]
    own, cells = values.shape[: len(axes)], values.shape[len(axes) :]
    cells = tuple(size for size in cells if size > 1 or "[" not in request) or (1,)
    first = range(len(axes))  # the chain and the iteration, which go last, in reverse
    return np.moveaxis(values.reshape(own + cells), first, [-1 - axis for axis in first]), axes
