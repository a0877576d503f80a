"""The commands of JAGS. Its messages follow a prompt, as runjags expects of the phrases that it looks for."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from bugs2c.data import write_r_dump
from bugs2c.data.files import read_bytes, read_source
from bugs2c.data.formats import BINARY_READERS
from bugs2c.data.values import Floats
from bugs2c.errors import BugsError, mistake
from bugs2c.scripts.generators import DEFAULT_GENERATOR, chain_state, fresh_seed, seed_from
from bugs2c.scripts.jags_layout import made_by_data_block, samplers
from bugs2c.scripts.jags_monitors import coda, monitor, monitor_clear, monitors_to
from bugs2c.scripts.reading import whole
from bugs2c.scripts.state import Language, ScriptState
from bugs2c.syntax.text import without_comments

VERSION = "4.3.1"  # of JAGS, whose commands these are

_MODULES = ("basemod", "bugs", "dic", "glm", "lecuyer", "mix", "msm")
_GENERATOR = re.compile(r"""\.RNG\.(name|seed|state)["'`]?\s*(?:<-|=)\s*("[^"]*"|[\w.]*\([^)]*\)|[-+\w.]+)""")


def _say(script: ScriptState, text: str) -> None:
    script.io.say(f". {text}")


def model_in(script: ScriptState, file: str) -> None:
    try:
        script.read_model(file)
    except BugsError:
        if script.io.source(file).is_file():
            _say(script, f"syntax error in {file}")
        raise


def model_clear(script: ScriptState) -> None:
    script.discard_model()
    _say(script, "Deleting model")


def data_in(script: ScriptState, file: str) -> None:
    _say(script, f"Reading data file {file}")
    if not _is_blank(script, file):
        script.read_data(file, replace=True)


def _is_blank(script: ScriptState, file: str) -> bool:
    """A front end may write such a file when it has no values to give."""
    if is_blank := not read_bytes(script.io.source(file)).strip():
        script.io.note(f"{file} is empty")
    return is_blank


def data_to(script: ScriptState, file: str) -> None:
    """After `compile`, with what the model's data block made."""
    values = {name: array.values for name, array in script.data.items()}
    if script.compiled:
        values |= made_by_data_block(script.compiled)
    script.io.write(file, _dump(values))


def _dump(values: Mapping[str, Floats]) -> str:
    """Laid out as by JAGS, a line for the name and one for the value: runjags edits the lines into an R list."""
    return write_r_dump(values).replace(",\n", ", ").replace("<-\n", "<- \n") if values else ""


def data_clear(script: ScriptState) -> None:
    script.data = {}


def compile_model(script: ScriptState, *, nchains: str = "1") -> None:
    _say(script, "Compiling model graph")
    script.compile("jags", nchains, default_seed=fresh_seed())


def parameters_in(script: ScriptState, file: str, *, chain: str = "") -> None:
    _say(script, f"Reading parameter file {file}")
    if _is_blank(script, file):
        return
    seed = _seed_in(script.io.source(file))
    for number in [script.chain(chain)] if chain else range(len(script.run.starts)):
        script.read_inits(file, number)
        if seed is not None and script.forced_seed is None:
            script.run.set_seed(number, seed)


def _seed_in(path: Path) -> int | None:
    """A seed that stands for the file's .RNG.seed or .RNG.state, however that is laid out."""
    if path.suffix.lower() in BINARY_READERS:
        return None
    generator = dict(_GENERATOR.findall(without_comments(read_source(path).text)))
    if not generator.keys() & {"seed", "state"}:
        return None
    return seed_from(re.findall(r"[-\w]+", " ".join(text for _, text in sorted(generator.items()))))


def parameters_to(script: ScriptState, file: str, *, chain: str = "1") -> None:
    run, number = script.run, script.chain(chain)
    state = ", ".join(map(str, chain_state(run, number)))
    generator = f'`.RNG.name` <- "{DEFAULT_GENERATOR}"\n`.RNG.state` <- \nc({state})\n'
    script.io.write(file, generator + _dump(run.state(number)))


def initialize(script: ScriptState) -> None:
    _say(script, "Initializing model")
    run = script.run
    if script.seed is None and script.forced_seed is None and any(start.seed == run.seed for start in run.starts):
        script.io.note(f"the seed is {run.seed}")
    run.session.start()


def adapt(script: ScriptState, iterations: str, *, by: str = "") -> None:
    count = whole(iterations, "the number of iterations")
    if script.run.session.is_tuned:
        _say(script, "Adaptation skipped: model is not in adaptive mode.")
    elif count:
        _say(script, f"Adapting {count}")
        script.run.update(count)
        _say(script, "Adaptation successful")


def update(script: ScriptState, iterations: str, *, by: str = "") -> None:
    count = whole(iterations, "the number of iterations")
    _say(script, f"Updating {count}" if script.compiled else "Can't update. No model!")
    script.run.update(count)


def samplers_to(script: ScriptState, file: str) -> None:
    rows = enumerate(samplers(script.run), 1)
    script.io.write(file, "".join(f"{number}\t{sampler}\t{node}\n" for number, (sampler, node) in rows))


def load(script: ScriptState, module: str) -> None:
    if module not in _MODULES:
        script.io.note(f"JAGS's module {module} cannot be loaded, so a model that needs it will be refused")
    _say(script, f"Loading module: {module}: {'ok' if module in _MODULES else 'skipped'}")


def list_modules(script: ScriptState) -> None:
    script.io.say("\n".join(_MODULES))


def change_folder(script: ScriptState, folder: str) -> None:
    script.io.enter(folder)


def print_folder(script: ScriptState) -> None:
    script.io.say(str(script.io.folder.resolve()))


def list_folder(script: ScriptState) -> None:
    script.io.say("\n".join(sorted(path.name for path in script.io.folder.iterdir())))


def system(script: ScriptState, command: str) -> None:
    if not script.allows_system:
        raise mistake("this script asks to run a shell command", help="if you trust the script, pass --allow-system")
    if status := subprocess.run(command, shell=True, cwd=script.io.folder).returncode:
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
        "set seed": ScriptState.set_seed,
        "seed": ScriptState.set_seed,
        "run": ScriptState.include,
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
        "exit": ScriptState.quit,
    },
    idle=("unload", "set factory", "list factories"),
)
