"""Slow checks of embedding, installation and portability. Usage: check_shipping.py CHECK...

warnings=CORPUS  the exported C of each core case in that folder, under gcc and clang
reference=CASE   one case's export, moved, built by CMake, and compared with its reference
sanitizers       the embedding examples, through bugs2c_add_model, under the address and thread sanitizers
compilers        one-line builds: clang, AVX2 alone, portable, and aarch64 under qemu-user
cross            libraries for Windows and macOS, with zig cc; they are compiled, never run
install          a wheel, an sdist and a git URL of the last commit; then no compiler, and the zig extra
windows-python   under Wine: the wheel, the course's cases, and a run that is killed and resumed (see windows_python.py)
"""

import json
import math
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from windows_python import windows_python

from bugs2c import BugsError
from bugs2c.export.project import export
from bugs2c.native.toolchain import FLAGS
from bugs2c.system import NATIVE_FLAGS

ROOT = Path(__file__).resolve().parents[1]
BEETLES = ROOT / "examples" / "beetles" / "beetles.bug"
STRICT = "-Wall -Wextra -pedantic -Werror"


def run(*words, fails=False, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if bool(done.returncode) != fails:
        sys.exit(f"{shlex.join(done.args)} gave {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-6000:]}")
    return done.stderr if fails else done.stdout


def expect_beta(label, table):
    beta = next(float(line.split()[1]) for line in table.splitlines() if line.split()[:1] == ["beta"])
    if abs(beta - 34.3) > 0.6:  # four Monte Carlo errors of the shortest run here
        sys.exit(f"{label}: beta is {beta}")
    print(f"{label}: beta is {beta}", flush=True)


def warnings(scratch, corpus):
    clean, failures = 0, []
    for path in sorted(Path(corpus).rglob("case.json")):
        case = json.loads(path.read_text())
        if case["tier"] != "core" or "model" not in case or "reference" not in case:
            continue
        try:
            export(path.parent / case["model"], [path.parent / file for file in case.get("data", [])], output=scratch)
        except BugsError as error:
            failures.append(f"{path.parent.name}: {error}")
            continue
        sources = [*scratch.glob("src/*.c"), *scratch.glob("example/*.c")]
        flags = [*STRICT.split(), "-std=c99", *FLAGS, *NATIVE_FLAGS, "-S", "-Iruntime"]  # Optimisers warn too.
        said = [
            subprocess.run([cc, *flags, *sources], capture_output=True, text=True, cwd=scratch).stderr
            for cc in ("gcc", "clang")
        ]
        for text in filter(None, said):
            failures.append(path.parent.name)
            print(f"{path.parent.name}: {text[:600]}", flush=True)
        clean += not any(said)
        for source in sources:
            source.unlink()
    print(f"warnings: {clean} models have none")
    if failures or not clean:
        sys.exit("\n".join(failures))


def reference(scratch, folder):
    case = json.loads(Path(folder, "case.json").read_text())
    data = [Path(folder, file) for file in case.get("data", [])]
    moved = export(Path(folder, case["model"]), data, output=scratch / "first").rename(scratch / "moved")
    run("cmake", "-B", "build", f"-DCMAKE_C_FLAGS={STRICT}", cwd=moved)
    run("cmake", "--build", "build", cwd=moved)
    run("ctest", "--no-tests=error", cwd=moved / "build")
    table = run(next(moved.glob("build/*_example")), *case["reference"])
    means = {node: float(mean) for node, mean, _ in map(str.split, table.splitlines()[1:])}
    worst = max(  # The example's 40,000 draws are taken to be worth at least 2,000.
        abs(means[node] - known["mean"]) / math.hypot(known["mcse"], known["sd"] / math.sqrt(2000))
        for node, known in case["reference"].items()
    )
    print(f"{Path(folder).name}: {len(means)} means, within {worst:.1f} Monte Carlo errors of the reference")
    if not worst < 4:
        sys.exit(table)


def sanitizers(scratch):
    project = scratch / "project"
    shutil.copytree(ROOT / "examples", project / "examples")
    shutil.copy(ROOT / "CMakeLists.txt", project)
    source = project / "examples" / "embedding"
    for kind in ("address,undefined", "thread"):
        build, flags = scratch / kind[:6], f"-fsanitize={kind} -fno-sanitize-recover=all"
        settings = [f"-DCMAKE_{language}_FLAGS={flags}" for language in ("C", "CXX")]
        run("cmake", "-S", source, "-B", build, *settings, f"-DBUGS2C_PROGRAM={Path(sys.executable).parent}/bugs2c")
        run("cmake", "--build", build, "--parallel", 2)
        expect_beta(f"{kind} sanitizer", run(build / "two_models"))
    model = source / "counts.bug"
    model.write_text(model.read_text().replace("dgamma(1, 0.1)", "dgamma(1.0E6, 1.0E4)"))
    run("cmake", "--build", build, "--parallel", 2)
    if abs(float(run(build / "refit", input="3").split()[-1]) - 100) > 0.1:
        sys.exit("a changed model was not built again")
    print("a changed model is built again")


def one_line(scratch, compiler, line):
    """Run a command from the exported README, with this compiler."""
    export(BEETLES, output=scratch, portable=True)
    commands = [text for text in (scratch / "README.md").read_text().splitlines() if text.startswith("cc ")]
    run("sh", "-c", f"{compiler} {STRICT} {commands[line].removeprefix('cc ')}", cwd=scratch)


def compilers(scratch):
    ways = {
        "clang -march=native": [],
        "clang": [],
        "gcc -march=haswell": ["qemu-x86_64", "-cpu", "Haswell"],
        "gcc": ["qemu-x86_64", "-cpu", "qemu64"],
        "aarch64-linux-gnu-gcc -static": ["qemu-aarch64"],
    }
    for compiler, emulator in ways.items():
        one_line(scratch, compiler, 1)
        expect_beta(" ".join([compiler, *emulator]), run(*emulator, scratch / "beetles_example"))


def cross(scratch):
    export(BEETLES, output=scratch)
    for system, target, library in [("Windows", "x86_64-windows-gnu", "dll"), ("Darwin", "aarch64-macos", "dylib")]:
        for tool, words in {"cc": f"cc -target {target}", "ar": "ar", "ranlib": "ranlib"}.items():
            (scratch / tool).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m ziglang {words} "$@"\n')
            (scratch / tool).chmod(0o755)
        tools = {"C_COMPILER": "cc", "AR": "ar", "RANLIB": "ranlib", "INSTALL_NAME_TOOL": "unused"}
        settings = [f"-DCMAKE_{name}={scratch / tool}" for name, tool in tools.items()]
        settings += [f"-DCMAKE_SYSTEM_NAME={system}", f"-DCMAKE_C_FLAGS={STRICT}"]
        run("cmake", "-S", scratch, "-B", scratch / system, *settings)
        run("cmake", "--build", scratch / system, "--parallel", 2)
        print(f"{target}: compiled {next((scratch / system).glob(f'*.{library}')).name}", flush=True)
    compiler = shlex.join([sys.executable, "-m", "ziglang", "cc", "-g0", "-target", "aarch64-macos"])
    command = [Path(sys.executable).with_name("bugs2c"), "build", BEETLES, "--portable", "-o", scratch / "own"]
    library = run(*command, env=os.environ | {"CC": compiler}).splitlines()[0]
    if not Path(library).read_bytes().startswith(b"\xcf\xfa\xed\xfe"):
        sys.exit("the package's own commands gave no Mach-O library")
    print("aarch64-macos: also compiled by the package's own commands")


def install(scratch):
    run("git", "clone", ROOT, scratch / "clone")
    run(sys.executable, "-m", "build", "--outdir", scratch, scratch / "clone")
    wheel, sdist = next(scratch.glob("*.whl")), next(scratch.glob("*.tar.gz"))
    run(sys.executable, "-m", "venv", scratch / "venv")
    programs = scratch / "venv" / "bin"
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    example = [programs / "bugs2c", "run", shutil.copy(BEETLES, scratch), "--seed", 1]
    for source in (f"git+file://{scratch}/clone", sdist, wheel):
        run(programs / "pip", "uninstall", "--yes", "bugs2c")
        run(programs / "pip", "install", "--no-compile", source)
        package = next(scratch.glob("venv/lib/*/site-packages/bugs2c"))
        files = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
        run("chmod", "-R", "a-w", package)  # Root may write all the same, so look for writes too.
        settings = environment | {"PYTHONDONTWRITEBYTECODE": "1"}
        expect_beta(Path(source).name, run(*example, cwd=scratch, env=settings))
        run(programs / "bugs2c", "export", "beetles.bug", "-o", "out", cwd=scratch, env=settings)
        if files != {path: path.stat().st_mtime_ns for path in package.rglob("*")}:
            sys.exit("the run wrote to the package's folder")
        run("chmod", "-R", "u+w", package)
    environment["PATH"] = str(programs)
    message = run(*example, cwd=scratch, env=environment, fails=True)
    if "pip install ziglang" not in message:
        sys.exit(message)
    run(programs / "pip", "install", f"{wheel}[zig]")
    expect_beta("the zig extra, with no other compiler", run(*example, cwd=scratch, env=environment))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (warnings, reference, sanitizers, compilers, cross, install)}
    checks["windows-python"] = windows_python
    wanted = [argument.split("=", 1) for argument in sys.argv[1:]]
    if not wanted or any(name not in checks for name, *_ in wanted):
        sys.exit(__doc__)
    for name, *arguments in wanted:
        with TemporaryDirectory() as folder:
            checks[name](Path(folder), *arguments)
