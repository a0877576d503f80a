"""The commands of JAGS. Its messages follow a prompt, as runjags expects of the phrases that it looks for."""

import random
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from bugs2c.data import write_r_dump
from bugs2c.data.files import read_bytes, read_source
from bugs2c.data.formats import BINARY_READERS
from bugs2c.data.values import Floats
from bugs2c.errors import BugsError, mistake
from bugs2c.scripts.jags_monitors import coda, monitor, monitor_clear, monitors_to
from bugs2c.scripts.reading import whole
from bugs2c.scripts.session import Language, Session
from bugs2c.syntax.text import without_comments
from bugs2c.syntax.tree import Logical, Stochastic
from bugs2c.syntax.walk import walk

VERSION = "4.3.1"  # of JAGS, whose commands these are

_MODULES = ("basemod", "bugs", "dic", "glm", "lecuyer", "mix", "msm")
_GENERATOR = re.compile(r"""\.RNG\.(name|seed|state)["'`]?\s*(?:<-|=)\s*("[^"]*"|[\w.]*\([^)]*\)|[-+\w.]+)""")


def _say(session: Session, text: str) -> None:
    session.io.say(f". {text}")


def model_in(session: Session, file: str) -> None:
    try:
        session.read_model(file)
    except BugsError:
        if session.io.source(file).is_file():
            _say(session, f"syntax error in {file}")
        raise


def model_clear(session: Session) -> None:
    session.discard_model()
    _say(session, "Deleting model")


def data_in(session: Session, file: str) -> None:
    _say(session, f"Reading data file {file}")
    if not _is_blank(session, file):
        session.read_data(file, replace=True)


def _is_blank(session: Session, file: str) -> bool:
    """A front end may write such a file when it has no values to give."""
    if is_blank := not read_bytes(session.io.source(file)).strip():
        session.io.note(f"{file} is empty")
    return is_blank


def data_to(session: Session, file: str) -> None:
    """After `compile`, with what the model's data block made."""
    values = {name: array.values for name, array in session.data.items()}
    if run := session.compiled:
        block = walk(*run.request.document.program.data_block)
        made = [node.target.name for node in block if isinstance(node, Logical | Stochastic)]
        values |= run.nodes(made).arrays(run.read(0, made))
    session.io.write(file, _dump(values))


def _dump(values: Mapping[str, Floats]) -> str:
    """Laid out as by JAGS, a line for the name and one for the value: runjags edits the lines into an R list."""
    return write_r_dump(values).replace(",\n", ", ").replace("<-\n", "<- \n") if values else ""


def data_clear(session: Session) -> None:
    session.data = {}


def compile_model(session: Session, *, nchains: str = "1") -> None:
    _say(session, "Compiling model graph")
    session.compile("jags", nchains, default_seed=random.SystemRandom().getrandbits(31))


def parameters_in(session: Session, file: str, *, chain: str = "") -> None:
    _say(session, f"Reading parameter file {file}")
    if _is_blank(session, file):
        return
    seed = _seed_in(session.io.source(file))
    for number in [session.chain(chain)] if chain else range(len(session.run.starts)):
        session.read_inits(file, number)
        if seed is not None and session.forced_seed is None:
            session.run.set_seed(number, seed)


def _seed_in(path: Path) -> int | None:
    """A seed that stands for the file's .RNG.seed or .RNG.state, however that is laid out."""
    if path.suffix.lower() in BINARY_READERS:
        return None
    generator = dict(_GENERATOR.findall(without_comments(read_source(path).text)))
    if not generator.keys() & {"seed", "state"}:
        return None
    words = re.findall(r"[-\w]+", " ".join(text for _, text in sorted(generator.items())))
    return random.Random(" ".join(words)).getrandbits(63)


def parameters_to(session: Session, file: str, *, chain: str = "1") -> None:
    """The generator's state is one that JAGS could use, and here seeds a run that starts from this file."""
    run, number = session.run, session.chain(chain)
    state = random.Random(f"{run.starts[number].seed} {number} {run.iteration}").choices(range(1, 30_000), k=3)
    generator = f'`.RNG.name` <- "base::Wichmann-Hill"\n`.RNG.state` <- \nc({", ".join(map(str, state))})\n'
    session.io.write(file, generator + _dump(run.state(number)))


def initialize(session: Session) -> None:
    _say(session, "Initializing model")
    run = session.run
    if session.seed is None and session.forced_seed is None and any(start.seed == run.seed for start in run.starts):
        session.io.note(f"the seed is {run.seed}")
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


def samplers_to(session: Session, file: str) -> None:
    methods: dict[str, list[str]] = {}
    for name, account in re.findall(r"^line \d+: ([\w.]+).*((?:\n .*)*)", session.run.model.explain(), re.MULTILINE):
        found = re.findall(r"^ +[\d,]+ by ([^:,]+)", account, re.MULTILINE)
        methods.setdefault(name, []).extend(method.title().replace(" ", "") for method in found)
    unknowns = session.run.unknowns()
    used = [(methods.get(name), node) for (name, _), node in zip(unknowns.cells, unknowns.names, strict=True)]
    rows = [f"bugs2c::{'+'.join(dict.fromkeys(kinds))}\t{node}" for kinds, node in used if kinds]
    session.io.write(file, "".join(f"{number}\t{row}\n" for number, row in enumerate(rows, 1)))


def load(session: Session, module: str) -> None:
    if module not in _MODULES:
        session.io.note(f"JAGS's module {module} cannot be loaded, so a model that needs it will be refused")
    _say(session, f"Loading module: {module}: {'ok' if module in _MODULES else 'skipped'}")


def list_modules(session: Session) -> None:
    session.io.say("\n".join(_MODULES))


def change_folder(session: Session, folder: str) -> None:
    session.io.enter(folder)


def print_folder(session: Session) -> None:
    session.io.say(str(session.io.folder.resolve()))


def list_folder(session: Session) -> None:
    session.io.say("\n".join(sorted(path.name for path in session.io.folder.iterdir())))


def system(session: Session, command: str) -> None:
    if not session.allows_system:
        raise mistake("this script asks to run a shell command", help="if you trust the script, pass --allow-system")
    if status := subprocess.run(command, shell=True, cwd=session.io.folder).returncode:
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
