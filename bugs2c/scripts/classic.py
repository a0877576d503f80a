"""The commands of classic BUGS, versions 0.5 and 0.6."""

import time
from collections.abc import Iterator
from itertools import chain, islice

from bugs2c.analysis.convergence.diagnostics import FEWEST_TESTED, classic_diag
from bugs2c.analysis.table import Column, Table
from bugs2c.data import write_s_list
from bugs2c.errors import mistake
from bugs2c.scripts.coda import Layout, write_coda
from bugs2c.scripts.reading import Line, whole
from bugs2c.scripts.run import EVERY
from bugs2c.scripts.saving import restore_run, save_run
from bugs2c.scripts.script_io import file_stem
from bugs2c.scripts.state import Language, ScriptState
from bugs2c.storage.pauses import next_due

_CODA = Layout(".ind", ".out", "  ", number="%.5E")
_CHECKPOINT = "bugs.chk"
_STATISTICS = ("mean", "sd", "q2.5", "q97.5", "median")


def compile_model(script: ScriptState, file: str) -> None:
    script.read_model(file)
    script.compile("classic")
    script.run.session.start()
    script.io.say(f"{file} compiled")


def update(script: ScriptState, iterations: str) -> None:
    run, count = script.run, whole(iterations, "the number of iterations")
    start = run.iteration - script.made  # A resumed update began before its checkpoint.
    script.made = 0
    if script.checkpoint:
        _update_with_checkpoints(script, start, start + count)
    run.update(start + count - run.iteration)
    script.io.say(f"{count} updates made")


def _update_with_checkpoints(script: ScriptState, start: int, end: int) -> None:
    """Go as far as the last checkpoint that is not past `end`."""
    run, every = script.run, script.checkpoint
    stops = range((run.iteration // every + 1) * every, end + 1, every)
    due = 0.0
    for stop in stops:
        run.update(stop - run.iteration)
        began = time.perf_counter()
        if began >= due or stop == stops[-1]:
            _save_checkpoint(script, stop - start)
            due = next_due(began, 0)


def _save_checkpoint(script: ScriptState, made: int) -> None:
    save(script, "bugs.res")
    bookmark = {"commands": script.commands, "checkpoint": script.checkpoint, "summaries": script.summaries}
    save_run(script, _CHECKPOINT, bookmark | {"made": made, "log": script.io.log})


def resume(script: ScriptState, lines: Iterator[Line]) -> Iterator[Line]:
    """Take up the run at its last checkpoint. Returns the lines from the update that it was making."""
    if not script.io.source(_CHECKPOINT).exists():
        raise mistake(f"there is no {_CHECKPOINT} to resume from", note="classic BUGS's checkpoint(n) writes it")
    saved = restore_run(script, _CHECKPOINT, is_resuming=True)
    done = list(islice(lines, len(saved["commands"])))
    if [line.text for line in done] != saved["commands"]:
        raise mistake(f"{_CHECKPOINT} was saved by other commands than these", help="run the script from its start")
    script.commands, script.checkpoint, script.made = saved["commands"][:-1], saved["checkpoint"], saved["made"]
    script.summaries, script.io.log = saved["summaries"], saved["log"]
    script.io.note(f"resuming after iteration {script.run.iteration:,}")
    return chain(done[-1:], lines)


def checkpoint(script: ScriptState, iterations: str) -> None:
    script.checkpoint = whole(iterations, "the number of iterations")


def monitor(script: ScriptState, node: str, thin: str = "1") -> None:
    script.run.record("trace", [node], whole(thin, "the thinning", 1))


def clear(script: ScriptState, node: str) -> None:
    script.run.clear("trace", node)


def stats(script: ScriptState, node: str) -> None:
    fits = script.traces(node)
    for fit in fits:
        summary, span = fit.summary(), fit.iterations
        table = Table(fit.names, {key: summary.content[key] for key in _STATISTICS})
        script.io.say(f"{table}\nsample size {len(span)}")
        for name in fit.names:
            mean, sd, low, high, median = (f"{summary[name][key]:.6g}" for key in _STATISTICS)
            row = f"{mean} {sd} 2.5 {low} 97.5 {high} {median} {len(span)} {span[0]} {span[-1]}\n"
            script.summaries.append((name, row))
    script.io.write("bugs1.out", "".join(row for _, row in script.summaries))
    script.io.write("bugs1.ind", "".join(f"{name} {n}\n" for n, (name, _) in enumerate(script.summaries, 1)))
    script.judge(fits)


def diag(script: ScriptState, node: str) -> None:
    for fit in script.traces(node):
        if len(fit.iterations) < FEWEST_TESTED:
            script.io.note(f"diag needs {FEWEST_TESTED} draws, and {node} has {len(fit.iterations)}")
            continue
        test = classic_diag(fit.draws[0].T)
        figures = {"early mean": test.early_mean, "early sd": test.early_sd, "late mean": test.late_mean}
        figures |= {"late sd": test.late_sd, "Z": test.z}
        table = Table(fit.names, {heading: Column(heading, values) for heading, values in figures.items()})
        script.io.say(f"{table}\nsample size {len(fit.iterations)}")


def out(script: ScriptState, node: str) -> None:
    stem = "bugs" if node == EVERY else file_stem(node)
    write_coda(script.io, script.traces(node), stem, _CODA)
    script.io.say(f"{stem}.out and {stem}.ind written")


def save(script: ScriptState, file: str) -> None:
    script.io.write(file, write_s_list(script.run.state(0)))


def finish(script: ScriptState) -> None:
    if script.compiled and any(recorder.count for recorder in script.compiled.recorders):
        out(script, EVERY)
    script.io.save_log("bugs.log")


CLASSIC = Language(
    "classic BUGS",
    essential={"compile": compile_model, "update": update},
    others={
        "monitor": monitor,
        "clear": clear,
        "stats": stats,
        "diag": diag,
        "out": out,
        "save": save,
        "checkpoint": checkpoint,
        "q": ScriptState.quit,
    },
    finish=finish,
)
