"""The commands of classic BUGS, versions 0.5 and 0.6."""

import re

from bugs2c.data import write_s_list
from bugs2c.results.diagnostics import FEWEST_TESTED, classic_diag
from bugs2c.results.table import Column, Table
from bugs2c.scripts.coda import Layout, write_coda
from bugs2c.scripts.reading import whole
from bugs2c.scripts.run import EVERY
from bugs2c.scripts.session import Language, Session

_CODA = Layout(".ind", ".out", "  ")
_STATISTICS = ("mean", "sd", "q2.5", "q97.5", "median")


def compile_model(session: Session, file: str) -> None:
    session.read_model(file)
    session.compile("classic")
    session.run.start()
    session.desk.say(f"{file} compiled")


def update(session: Session, iterations: str) -> None:
    left = count = whole(iterations, "the number of iterations")
    while session.checkpoint and left >= session.checkpoint:
        session.run.update(session.checkpoint)
        save(session, "bugs.res")
        left -= session.checkpoint
    session.run.update(left)
    session.desk.say(f"{count} updates made")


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
        session.desk.say(f"{table}\nsample size {len(span)}")
        for name in fit.names:
            mean, sd, low, high, median = (f"{summary[name][key]:.6g}" for key in _STATISTICS)
            row = f"{mean} {sd} 2.5 {low} 97.5 {high} {median} {len(span)} {span[0]} {span[-1]}\n"
            session.summaries.append((name, row))
    session.desk.write("bugs1.out", "".join(row for _, row in session.summaries))
    session.desk.write("bugs1.ind", "".join(f"{name} {n}\n" for n, (name, _) in enumerate(session.summaries, 1)))
    session.judge(fits)


def diag(session: Session, node: str) -> None:
    for fit in session.traces(node):
        if len(fit.iterations) < FEWEST_TESTED:
            session.desk.note(f"diag needs {FEWEST_TESTED} draws, and {node} has {len(fit.iterations)}")
            continue
        test = classic_diag(fit.draws[0].T)
        figures = {"early mean": test.early_mean, "early sd": test.early_sd, "late mean": test.late_mean}
        figures |= {"late sd": test.late_sd, "Z": test.z}
        table = Table(fit.names, {heading: Column(heading, values) for heading, values in figures.items()})
        session.desk.say(f"{table}\nsample size {len(fit.iterations)}")


def out(session: Session, node: str) -> None:
    stem = "bugs" if node == EVERY else re.sub(r"[^\w.]+", "_", node).rstrip("_")
    write_coda(session.desk, session.traces(node), stem, _CODA)
    session.desk.say(f"{stem}.out and {stem}.ind written")


def save(session: Session, file: str) -> None:
    session.desk.write(file, write_s_list(session.run.state(0)))


def finish(session: Session) -> None:
    if session.compiled and any(recorder.count for recorder in session.compiled.recorders):
        out(session, EVERY)
    session.desk.save_log("bugs.log")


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
