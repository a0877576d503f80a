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
from bugs2c.scripts.session import Language, Session

_CODA = Layout(".ind", ".out", "  ", number="%.5E")
_CHECKPOINT = "bugs.chk"
_PAUSE_FACTOR = 20  # Checkpoints are passed over while they would take more than one part in so many of the time.
_STATISTICS = ("mean", "sd", "q2.5", "q97.5", "median")


def compile_model(session: Session, file: str) -> None:
    session.read_model(file)
    session.compile("classic")
    session.run.start()
    session.io.say(f"{file} compiled")


def update(session: Session, iterations: str) -> None:
    run, count = session.run, whole(iterations, "the number of iterations")
    start = run.iteration - session.made  # A resumed update began before its checkpoint.
    session.made = 0
    if session.checkpoint:
        _update_with_checkpoints(session, start, start + count)
    run.update(start + count - run.iteration)
    session.io.say(f"{count} updates made")


def _update_with_checkpoints(session: Session, start: int, end: int) -> None:
    """Go as far as the last checkpoint that is not past `end`."""
    run, every = session.run, session.checkpoint
    stops = range((run.iteration // every + 1) * every, end + 1, every)
    due = 0.0
    for stop in stops:
        run.update(stop - run.iteration)
        began = time.perf_counter()
        if began >= due or stop == stops[-1]:
            _save_checkpoint(session, stop - start)
            due = began + _PAUSE_FACTOR * (time.perf_counter() - began)


def _save_checkpoint(session: Session, made: int) -> None:
    save(session, "bugs.res")
    bookmark = {"commands": session.commands, "checkpoint": session.checkpoint, "summaries": session.summaries}
    save_run(session, _CHECKPOINT, bookmark | {"made": made, "log": session.io.log})


def resume(session: Session, lines: Iterator[Line]) -> Iterator[Line]:
    """Take up the run at its last checkpoint. Returns the lines from the update that it was making."""
    if not session.io.source(_CHECKPOINT).exists():
        raise mistake(f"there is no {_CHECKPOINT} to resume from", note="classic BUGS's checkpoint(n) writes it")
    saved = restore_run(session, _CHECKPOINT, is_resuming=True)
    done = list(islice(lines, len(saved["commands"])))
    if [line.text for line in done] != saved["commands"]:
        raise mistake(f"{_CHECKPOINT} was saved by other commands than these", help="run the script from its start")
    session.commands, session.checkpoint, session.made = saved["commands"][:-1], saved["checkpoint"], saved["made"]
    session.summaries, session.io.log = saved["summaries"], saved["log"]
    session.io.note(f"resuming after iteration {session.run.iteration:,}")
    return chain(done[-1:], lines)


def checkpoint(session: Session, iterations: str) -> None:
    session.checkpoint = whole(iterations, "the number of iterations")


def monitor(session: Session, node: str, thin: str = "1") -> None:
    session.run.record("trace", [node], whole(thin, "the thinning", 1))


def clear(session: Session, node: str) -> None:
    session.run.clear("trace", node)


def stats(session: Session, node: str) -> None:
    fits = session.traces(node)
    for fit in fits:
        summary, span = fit.summary(), fit.iterations
        table = Table(fit.names, {key: summary.content[key] for key in _STATISTICS})
        session.io.say(f"{table}\nsample size {len(span)}")
        for name in fit.names:
            mean, sd, low, high, median = (f"{summary[name][key]:.6g}" for key in _STATISTICS)
            row = f"{mean} {sd} 2.5 {low} 97.5 {high} {median} {len(span)} {span[0]} {span[-1]}\n"
            session.summaries.append((name, row))
    session.io.write("bugs1.out", "".join(row for _, row in session.summaries))
    session.io.write("bugs1.ind", "".join(f"{name} {n}\n" for n, (name, _) in enumerate(session.summaries, 1)))
    session.judge(fits)


def diag(session: Session, node: str) -> None:
    for fit in session.traces(node):
        if len(fit.iterations) < FEWEST_TESTED:
            session.io.note(f"diag needs {FEWEST_TESTED} draws, and {node} has {len(fit.iterations)}")
            continue
        test = classic_diag(fit.draws[0].T)
        figures = {"early mean": test.early_mean, "early sd": test.early_sd, "late mean": test.late_mean}
        figures |= {"late sd": test.late_sd, "Z": test.z}
        table = Table(fit.names, {heading: Column(heading, values) for heading, values in figures.items()})
        session.io.say(f"{table}\nsample size {len(fit.iterations)}")


def out(session: Session, node: str) -> None:
    stem = "bugs" if node == EVERY else file_stem(node)
    write_coda(session.io, session.traces(node), stem, _CODA)
    session.io.say(f"{stem}.out and {stem}.ind written")


def save(session: Session, file: str) -> None:
    session.io.write(file, write_s_list(session.run.state(0)))


def finish(session: Session) -> None:
    if session.compiled and any(recorder.count for recorder in session.compiled.recorders):
        out(session, EVERY)
    session.io.save_log("bugs.log")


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
        "q": Session.quit,
    },
    finish=finish,
)
