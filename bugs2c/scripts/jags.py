"""The commands of JAGS. Its messages follow a prompt, as runjags expects of the phrases that it looks for."""

import random
import re
import subprocess
from collections.abc import Iterable

import numpy as np

from bugs2c.data import write_r_dump
from bugs2c.data.files import read_bytes
from bugs2c.errors import BugsError, mistake
from bugs2c.results.record import Nodes
from bugs2c.scripts.coda import DIGITS, Layout, write_coda
from bugs2c.scripts.dic import pointwise_pd, record_deviance, shares
from bugs2c.scripts.reading import whole
from bugs2c.scripts.recorders import Kind, Recorder
from bugs2c.scripts.run import EVERY, Run
from bugs2c.scripts.session import Language, Session

VERSION = "4.3.1"  # of JAGS, whose commands these are

_CODA = Layout("index.txt", "chain{}.txt", " ")
_POOLED_CODA = Layout("index0.txt", "chain{}.txt", " ", first_chain=0)
_MODULES = ("basemod", "bugs", "dic", "glm", "lecuyer", "mix", "msm")
_NODE_KINDS: dict[str, Kind] = {"trace": "trace", "mean": "mean", "variance": "variance"}
_DIC_KINDS: dict[tuple[str, str], Kind] = {
    ("deviance", "mean"): "deviance",
    ("pD", "mean"): "pD",
    ("pD", "trace"): "pD trace",
    ("popt", "mean"): "popt",
}
_GENERATOR = re.compile(r"""\.RNG\.(name|seed|state)["'`]?\s*(?:<-|=)\s*("[^"]*"|[\w.]*\([^)]*\)|[-+\w.]+)""")


def _say(session: Session, text: str) -> None:
    session.desk.say(f". {text}")


def model_in(session: Session, file: str) -> None:
    try:
        session.read_model(file)
    except BugsError:
        if session.desk.source(file).is_file():
            _say(session, f"syntax error in {file}")
        raise


def model_clear(session: Session) -> None:
    session.discard_model()
    _say(session, "Deleting model")


def data_in(session: Session, file: str) -> None:
    _say(session, f"Reading data file {file}")
    session.read_data(file, replace=True)


def data_to(session: Session, file: str) -> None:
    session.desk.write(file, write_r_dump(session.data))


def data_clear(session: Session) -> None:
    session.data = {}


def compile_model(session: Session, *, nchains: str = "1") -> None:
    _say(session, "Compiling model graph")
    session.compile("jags", nchains, default_seed=random.SystemRandom().getrandbits(31))


def parameters_in(session: Session, file: str, *, chain: str = "") -> None:
    _say(session, f"Reading parameter file {file}")
    generator = dict(_GENERATOR.findall(read_bytes(session.desk.source(file)).decode(errors="replace")))
    for number in [session.chain(chain)] if chain else range(len(session.run.starts)):
        session.read_inits(file, number)
        if generator.keys() - {"name"} and session.forced_seed is None:
            words = re.findall(r"[-\w]+", " ".join(text for _, text in sorted(generator.items())))
            session.run.set_seed(number, random.Random(" ".join(words)).getrandbits(63))


def parameters_to(session: Session, file: str, *, chain: str = "1") -> None:
    """The generator's state is one that JAGS could use, and here seeds a run that starts from this file."""
    run, number = session.run, session.chain(chain)
    state = random.Random(f"{run.starts[number].seed} {number} {run.iteration}").choices(range(1, 30_000), k=3)
    generator = f'`.RNG.name` <- "base::Wichmann-Hill"\n`.RNG.state` <- c({", ".join(map(str, state))})\n'
    session.desk.write(file, generator + write_r_dump(run.state(number)))


def initialize(session: Session) -> None:
    _say(session, "Initializing model")
    run = session.run
    if session.seed is None and session.forced_seed is None and any(start.seed == run.seed for start in run.starts):
        session.desk.note(f"the seed is {run.seed}")
    run.start()


def adapt(session: Session, iterations: str, *, by: str = "") -> None:
    count = whole(iterations, "the number of iterations")
    if session.run.is_tuned:
        _say(session, "Adaptation skipped: model is not in adaptive mode.")
    elif count:
        _say(session, f"Adapting {count}")
        session.run.update(count)
        _say(session, "Adaptation successful")


def update(session: Session, iterations: str, *, by: str = "") -> None:
    count = whole(iterations, "the number of iterations")
    _say(session, f"Updating {count}" if session.compiled else "Can't update. No model!")
    session.run.update(count)


def _dic_kind(run: Run, node: str, type: str) -> Kind | None:
    """A variable of the model wins over the monitor of that name."""
    return None if any(v.name == node for v in run.model.variables) else _DIC_KINDS.get((node, type))


def _node_kind(type: str) -> Kind:
    if type not in _NODE_KINDS:
        raise mistake(f"there is no monitor of type {type}", help=f"choose from {', '.join(_NODE_KINDS)}")
    return _NODE_KINDS[type]


def monitor(session: Session, node: str, *, thin: str = "1", type: str = "trace") -> None:
    run, step = session.run, whole(thin, "the thinning", 1)
    if kind := _dic_kind(run, node, type):
        record_deviance(run, kind, step)
    else:
        run.record(_node_kind(type), [node], step)


def monitor_clear(session: Session, node: str, *, type: str = "trace") -> None:
    if kind := _dic_kind(session.run, node, type):
        session.run.clear(kind)
    else:
        session.run.clear(_node_kind(type), node)


def _first_index_fastest(recorder: Recorder, columns: Iterable[int]) -> list[int]:
    def place(column: int) -> tuple[int, ...]:
        name, offset = recorder.cells[column]
        return tuple(map(int, np.unravel_index(offset, recorder.shapes[name])))[::-1]

    return sorted(columns, key=place) if max(map(len, recorder.shapes.values())) > 1 else list(columns)


def _found(run: Run, kind: Kind, node: str) -> list[tuple[Recorder, list[int]]]:
    found = run.find(kind, node) if run.of_kind(kind) else []
    return [(recorder, _first_index_fastest(recorder, columns)) for recorder, columns in found if recorder.count]


def _lines(names: Iterable[str], values: Iterable[float]) -> str:
    return "".join(f"{name} {value:.{DIGITS}g}\n" for name, value in zip(names, values, strict=True))


def coda(session: Session, node: str, *, stem: str = "CODA") -> None:
    run = session.run
    kinds = [kind for (name, type), kind in _DIC_KINDS.items() if node in (name, EVERY) and _dic_kind(run, name, type)]
    pooled = [recorder for kind in kinds for recorder in run.of_kind(kind) if recorder.count]
    is_node = not kinds or node in (EVERY, "deviance")
    traces, means, variances = (_found(run, kind, node) if is_node else [] for kind in _NODE_KINDS.values())
    if not (pooled or traces or means or variances):
        _say(session, "There are no monitors with draws to write")
        if node != EVERY:
            raise mistake(f"there are no draws of {node}", help="monitor it, and then update the model")
    if fits := [recorder.fit(columns) for recorder, columns in traces]:
        write_coda(session.desk, fits, stem, _CODA)
        session.judge(fits)
    tables = [(each.names(columns), each.means[:, columns]) for each, columns in means]
    for each, columns in variances:
        tables.append((each.names(columns), each.variances[:, columns] * each.count / max(1, each.count - 1)))
    for chain in range(len(run.starts) if tables else 0):
        session.desk.write(f"{stem}table{chain + 1}.txt", "".join(_lines(names, rows[chain]) for names, rows in tables))
    _write_pooled(session, pooled, stem)


def _write_pooled(session: Session, recorders: list[Recorder], stem: str) -> None:
    table = ""
    for recorder in recorders:
        columns = shares(recorder)
        figures = recorder.means.mean(axis=0)[columns]
        if recorder.kind != "deviance":
            session.desk.note("pD and popt come from Dbar - Dhat, as in BUGS; JAGS estimates them from pairs of chains")
            figures = pointwise_pd(session.run, recorder)
        if recorder.kind == "popt":  # By the approximation of Plummer (2008), Biostatistics 9.
            figures = np.where(figures < 1, 2 * figures / (1 - figures), np.inf)
        if recorder.kind == "pD trace":
            fit = recorder.fit(columns)
            deviance = fit.draws.sum(axis=2, keepdims=True).mean(axis=0, keepdims=True)
            trace = fit.derive(deviance - deviance.mean() + figures.sum(), ["pD"], {})
            write_coda(session.desk, [trace], stem, _POOLED_CODA)
        else:
            cells = [recorder.cells[column] for column in columns]
            shapes = {name: recorder.shapes[name] for name, _ in cells}
            table += _lines(Nodes(cells, shapes).unwrapped().names, figures)
    if table:
        session.desk.write(f"{stem}table0.txt", table)


def monitors_to(session: Session, file: str, *, type: str = "trace") -> None:
    """Each variable's draws as an array whose last two dimensions are the iteration and the chain."""
    if type != "trace":
        raise mistake("only traces can be dumped", help="write the other monitors with coda")
    draws = {
        name: fit[name].transpose(*range(2, fit[name].ndim), 1, 0) for fit in session.traces(EVERY) for name in fit
    }
    session.desk.write(file, write_r_dump(draws))


def samplers_to(session: Session, file: str) -> None:
    methods: dict[str, list[str]] = {}
    for name, account in re.findall(r"^line \d+: ([\w.]+).*((?:\n .*)*)", session.run.model.explain(), re.MULTILINE):
        found = re.findall(r"^ +[\d,]+ by ([^:,]+)", account, re.MULTILINE)
        methods.setdefault(name, []).extend(method.title().replace(" ", "") for method in found)
    unknowns = session.run.unknowns()
    used = [(methods.get(name), node) for (name, _), node in zip(unknowns.cells, unknowns.names, strict=True)]
    rows = [f"bugs2c::{'+'.join(dict.fromkeys(kinds))}\t{node}" for kinds, node in used if kinds]
    session.desk.write(file, "".join(f"{number}\t{row}\n" for number, row in enumerate(rows, 1)))


def load(session: Session, module: str) -> None:
    if module not in _MODULES:
        session.desk.note(f"JAGS's module {module} cannot be loaded, so a model that needs it will be refused")
    _say(session, f"Loading module: {module}: {'ok' if module in _MODULES else 'skipped'}")


def list_modules(session: Session) -> None:
    session.desk.say("\n".join(_MODULES))


def change_folder(session: Session, folder: str) -> None:
    session.desk.enter(folder)


def print_folder(session: Session) -> None:
    session.desk.say(str(session.desk.folder.resolve()))


def list_folder(session: Session) -> None:
    session.desk.say("\n".join(sorted(path.name for path in session.desk.folder.iterdir())))


def system(session: Session, command: str) -> None:
    if not session.allows_system:
        raise mistake("this script asks to run a shell command", help="if you trust the script, pass --allow-system")
    if status := subprocess.run(command, shell=True, cwd=session.desk.folder).returncode:
        raise mistake(f"the shell command ended with status {status}")


JAGS = Language(
    "JAGS",
    essential={
        "model in": model_in,
        "data in": data_in,
        "compile": compile_model,
        "parameters in": parameters_in,
        "inits in": parameters_in,
        "initialize": initialize,
        "adapt": adapt,
        "autoadapt": adapt,
        "forceadapt": adapt,
        "update": update,
        "set seed": Session.set_seed,
        "seed": Session.set_seed,
        "run": Session.include,
        "cd": change_folder,
        "system": system,
    },
    others={
        "model clear": model_clear,
        "data to": data_to,
        "data clear": data_clear,
        "parameters to": parameters_to,
        "monitor": monitor,
        "monitor set": monitor,
        "monitor clear": monitor_clear,
        "monitors to": monitors_to,
        "coda": coda,
        "samplers to": samplers_to,
        "load": load,
        "list modules": list_modules,
        "pwd": print_folder,
        "dir": list_folder,
        "exit": Session.quit,
    },
    idle=("unload", "set factory", "list factories"),
)
