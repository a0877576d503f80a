"""Installing the two R packages in a library folder. R's own build tools are not needed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bugs2c.errors import mistake
from bugs2c.native.runtime import runtime_objects
from bugs2c.native.toolchain import find_toolchain, run_tool
from bugs2c.resources import R_PACKAGES

_STAND_IN_MARK = b"Config/bugs2c/stand-in"
_FACTS = (
    'cat(R.home("bin"), R.home("include"), .Platform$r_arch, .Platform$dynlib.ext,'
    ' requireNamespace("coda", quietly = TRUE), sep = "\\n")'
)


def install(library: Path) -> None:
    """They will run on this very Python."""
    library = library.absolute()
    description = library / "rjags" / "DESCRIPTION"
    if description.exists() and _STAND_IN_MARK not in description.read_bytes():
        raise mistake(f"{library} holds the real rjags, which is left as it is", help="give a new folder")
    if not (rscript := shutil.which("Rscript")):
        raise mistake("R was not found", help="put the folder of Rscript on the PATH")
    with TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "facts.R").write_text(_FACTS)
        programs, include, architecture, suffix, has_coda = _run_r(library, rscript, scratch / "facts.R")[-5:]
        if has_coda != "TRUE":
            raise mistake("the R packages need coda", help='in R, run install.packages("coda")')
        own, stand_in = (shutil.copytree(R_PACKAGES / each, scratch / each) for each in ("bugs2c", "rjags"))
        (own / "inst").mkdir()
        (own / "inst" / "python.txt").write_text(f"{sys.executable}\n", encoding="utf-8")
        _compile_routines(stand_in, stand_in / "inst" / "libs" / architecture / f"rjags{suffix}", include, programs)
        library.mkdir(parents=True, exist_ok=True)
        _run_r(library, Path(programs, "R"), "CMD", "INSTALL", "--no-multiarch", f"--library={library}", own, stand_in)
    runtime_objects(find_toolchain())  # or the first model would seem to hang


def _compile_routines(package: Path, target: Path, include: str, programs: str) -> None:
    linking = {"darwin": ["-undefined", "dynamic_lookup"], "win32": [f"{programs}/R.dll"]}.get(sys.platform, [])
    target.parent.mkdir(parents=True)
    command = [*find_toolchain().command, "-O1", "-fPIC", "-shared", f"-I{include}", "routines.c", *linking]
    run_tool([*command, "-o", str(target)], package / "src", "the stand-in's routines")
    shutil.rmtree(package / "src")


def _run_r(library: Path, *command: str | Path) -> list[str]:
    libraries = os.pathsep.join(filter(None, [str(library), os.environ.get("R_LIBS")]))
    environment = os.environ | {"R_LIBS": libraries}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise mistake("R could not install the packages", note=(done.stdout + done.stderr).strip()[-2000:])
    return done.stdout.splitlines()
