#!/usr/bin/env python3
"""Fuzz one of the parsers with atheris. Every input must give a result or a BugsError.

Usage: fuzz_parsers.py PARSER SECONDS [FILE]...
Inputs that crash or hang are kept in build/fuzz/; give them as FILEs to run them again.
"""

import io
import itertools
import os
import re
import struct
import sys
import tempfile
import traceback
import zipfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bugs2c"]):
    import bugs2c
    from bugs2c.compiler import translate
    from bugs2c.data import document_from_text, gather, gather_chains, odc
    from bugs2c.errors import mistake
    from bugs2c.scripts.interpreter import Interpreter
    from bugs2c.scripts.script_io import ScriptIO
    from bugs2c.scripts.state import ScriptState

ROOT = Path(__file__).resolve().parents[1]
FINDINGS = ROOT / "build" / "fuzz"
MODEL = "model { for (i in 1:N) { y[i] ~ dnorm(b[g[i]], tau) }  b[1:2] ~ dmnorm(m[], P[,])  tau ~ dgamma(1, 1) }"
DATA = (
    "list(N = 3, y = c(1.5, NA, -2E-1), g = c(1, 2, 2), m = c(0, 0), P = structure(.Data = c(1,0,0,1), .Dim = c(2,2)))"
)
DUMP = '"N" <- 3L\ny <- c(1.5, NA, 2)\n`g` <- rep(1:1, 3)\nm <- c(0, 0)\nP <- structure(c(1, 0, 0, 1), dim = c(2L, 2L))'
PREAMBLE = 'model c;\nvar y[3], N, g[3], m[2], P[2,2], b[2], tau;\ndata in "d.txt";\n'
FILES = {"m.bug": MODEL, "d.txt": DATA, "d.R": DUMP, "i.txt": "list(tau = 1)", "i.R": "tau <- 1"}
FILES["c.bug"] = PREAMBLE + MODEL.removeprefix("model")
SCRIPTS = [
    """modelCheck('m.bug')\nmodelData("d.txt")\nmodelCompile(2)\nmodelInits('i.txt', 1)\nmodelGenInits()
    modelUpdate(9, 2)\nsamplesSet(b[1:2])\nsummarySet(tau)\nranksSet(b)\ndicSet()\nmodelUpdate(30)\nsamplesBeg(12)
    samplesThin(2)\nsamplesStats('*')\nsummaryStats(tau)\nranksStats(b)\ndicStats()\nsamplesCoda('*', 'out')
    infoNodeValues('y')\nmodelPrecision(3)\nmodelSaveState('state')\nmodelSaveLog('log')\nmodelQuit('y')""",
    """display('log')\ncheck('m.bug')\ndata('d.txt')\ncompile(1)\ninits(1, 'i.txt')\ngen.inits()\nthin.updater(2)
    update(9)\nset(tau)\ndic.set()\nupdate(20)\nbeg(3)\nstats(*)\ndic.stats()\ncoda(*, out)\nclear(tau)\nquit()""",
    """load dic /* and */\nmodel in "m.bug"\ndata in d.R\ncompile, nchains(2)\nparameters in i.R, chain(1)\ninitialize
    adapt 9\nupdate 9, by(3)\nmonitor b[1], thin(2)\nmonitor tau, type(mean)\nmonitor pD\nupdate 20 # so
    coda *, stem(out)\nmonitors to out.R\nparameters to p.R\ndata to e.R\nsamplers to s\nmonitor clear b[1]\nexit""",
    """compile("c.bug")\nupdate(9)\nmonitor(b[], 2)\ncheckpoint(20)\nupdate(30)\nstats(b)\ndiag(b)\nout(b)\nq()""",
]
LONG_JOB = re.compile(r"\d{3}|\d\.?[eE]")  # Asking for much work is no fault.


def example_files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(f"examples/*/{pattern}"))]


def model():
    def run(content):
        document = document_from_text(content.decode(errors="replace"))
        translate(document.program, None, {name: array.values.ndim for name, array in document.data.items()})

    calls = re.findall(r"`([\w.]+\(.*?\))`", (ROOT / "docs" / "language.md").read_text())
    short = [f"model {{ y {'~' if call[0] == 'd' else '<-'} {call} }}".encode() for call in calls]
    return run, [*example_files("*.bug"), FILES["c.bug"].encode(), *short]


def data():
    program, suffixes = document_from_text(MODEL).program, (".txt", ".csv", ".json")

    def run(content):
        path = Path("input").with_suffix(suffixes[content[0] % 3] if content else "")
        path.write_bytes(content[1:])
        with suppress(bugs2c.BugsError):
            gather(path, program)
        gather_chains(path, program)

    texts = [DATA, DUMP, "y[] P[,1] P[,2]\n1 2 NA\n3 4 5\nEND\n", '{"N": 3, "P": [[1, null], [0, 1]]}', "y;g\n1,5;2\n"]
    seeds = [text.encode() for text in texts] + [text[:600] for text in example_files("*.txt", "*.csv", "*.dat")]
    return run, [bytes([kind]) + seed for seed in seeds for kind in range(3)]


def odc_document():
    def store(name, body, down=0):
        return b"\x82\xf0" + name + b"Desc\0" + struct.pack("<4i", 0, 0, down, len(body)) + body

    def text(words, *views):
        entries = b"\0" + store(b"TextModels.Attributes", b"") + struct.pack("<i", len(words))
        entries += b"".join(bytes(13) + view for view in views)
        head = bytes(6) + struct.pack("<i", len(entries) + 1)
        return store(b"TextModels.StdModel", head + entries + b"\xff" + words + b"\x02" * len(views))

    ends = enumerate([text(b"list(y = 1)"), b"\x80" + bytes(8)])
    fold = [store(b"StdFolds.Fold", struct.pack("<3xhhx", side, 0) + inner) for side, inner in ends]
    bodies = [text(b"model { }\r"), text(b"a", *fold), text(b"b", store(b"TextViews.StdView", text(b"c"), 4))]
    seeds = [bytes(4) + store(b"Documents.StdDocument", bytes(3) + body, 7) for body in bodies]
    return lambda content: odc.main_text(odc.SIGNATURE + content, "input.odc"), seeds


class ConfinedDesk(ScriptIO):
    def path(self, name):
        path = super().path(name)
        if "\0" not in name and not Path(os.path.abspath(path)).is_relative_to(Path.cwd()):
            raise mistake("the fuzzer stays in its scratch folder")
        return path


def run_script(text):
    for name, content in FILES.items():
        Path(name).write_text(content)
    session = ScriptState(ConfinedDesk(), forced_seed=1, allows_system=False)
    Interpreter(session).run("script", text.split("\n"))


def script():
    def run(content):
        if not LONG_JOB.search(text := content.decode(errors="replace")):
            run_script(text)

    for text in SCRIPTS:  # so that compiling their models takes none of the time
        run_script(text)
    return run, [text.encode() for text in SCRIPTS]


def saved():
    """The first byte picks one file, or one member of an archive, and the rest replace it. No library is changed."""
    run_script(SCRIPTS[0].replace("modelQuit('y')", "modelExternalize('script.zip')"))
    fit = bugs2c.compile("m.bug").sample("d.txt", chains=2, draws=10, seed=1, threads=1, moments="y", output="run")
    fit.save("coda")
    paths = [Path("script.zip"), *sorted(Path("coda").glob("CODA*")), *sorted(Path("run").rglob("*.*"))]
    originals = {path: path.read_bytes() for path in paths if path.is_file() and path.suffix != ".so"}
    places = [(path, *place) for path, content in originals.items() for place in members(content)]

    def run(content):
        for path, original in originals.items():
            path.write_bytes(original)
        path, names, _ = places[content[0] % len(places) if content else 0]
        path.write_bytes(replaced(originals[path], names, content[1:]))
        if path.suffix == ".zip":
            run_script("modelInternalize('script.zip')\nmodelUpdate(2)\nsamplesStats('*')\ndicStats()")
        elif path.parts[0] == "coda":
            str(bugs2c.read_coda("coda").summary())
        else:
            with suppress(bugs2c.BugsError):
                str(bugs2c.read_run("run").summary())
            bugs2c.resume("run", 12, threads=1)

    return run, [bytes([number]) + content for number, (_, _, content) in enumerate(places)]


def members(content, names=()):
    yield names, content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from members(archive.read(name), (*names, name))


def replaced(content, names, new):
    """The archive is made anew, or its checksums would stop every change at the door."""
    if not names:
        return new
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        for name in old.namelist():
            archive.writestr(name, replaced(old.read(name), names[1:], new) if name == names[0] else old.read(name))
    return result.getvalue()


PARSERS = {"model": model, "data": data, "odc": odc_document, "script": script, "saved": saved}


def fuzz(parser, seconds, files):
    """Goes on past a traceback, and keeps one input for each place that raises. Exits with 1 if there was any."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        run, seeds = PARSERS[parser]()
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds):
        Path("corpus", str(number)).write_bytes(seed)
    counter = itertools.count(1)
    places = set()

    def try_one(content):
        try:
            with suppress(bugs2c.BugsError), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                run(content)
        except Exception as error:
            own = [frame for frame in traceback.extract_tb(error.__traceback__) if "bugs2c/" in frame.filename]
            place = f"{type(error).__name__} at {own[-1].filename}:{own[-1].lineno}" if own else repr(error)
            if place not in places:
                places.add(place)
                (kept := FINDINGS / f"{parser}-traceback-{next(counter)}").write_bytes(content)
                print(f"FAULT {place}: {str(error)[:200]!r}; the input is {kept}", flush=True)

    limits = [f"-max_total_time={seconds}", "-timeout=60", "-max_len=8192", "-verbosity=0", "-print_final_stats=1"]
    limits.append("-report_slow_units=60")
    atheris.Setup([sys.argv[0], *limits, f"-artifact_prefix={FINDINGS}/{parser}-", *(files or ["corpus"])], try_one)
    atheris.Fuzz()


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in PARSERS:
        sys.exit(f"{__doc__}PARSER is one of {', '.join(PARSERS)}.")
    parser, seconds, files = sys.argv[1], int(sys.argv[2]), [os.path.abspath(name) for name in sys.argv[3:]]
    FINDINGS.mkdir(parents=True, exist_ok=True)
    before = {path: path.stat().st_mtime_ns for path in FINDINGS.glob(f"{parser}-*")}
    with tempfile.TemporaryDirectory() as scratch:
        if not (child := os.fork()):  # libFuzzer ends its process, which would leave the folder behind.
            os.chdir(scratch)
            os.environ |= {"BUGS2C_TRACEBACK": "1", "MPLBACKEND": "agg"}
            try:
                fuzz(parser, seconds, files)
            except SystemExit as end:
                os._exit(end.code or 0)
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        status = os.waitpid(child, 0)[1]
    return int(bool(status) or before != {path: path.stat().st_mtime_ns for path in FINDINGS.glob(f"{parser}-*")})


if __name__ == "__main__":
    sys.exit(main())
