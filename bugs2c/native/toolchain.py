"""The C compiler and its flags."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bugs2c.errors import mistake
from bugs2c.system import (
    NATIVE_FLAGS,
    PREFERS_ZIG,
    PROGRAM_SUFFIX,
    is_compiler_stub,
    quote_command,
    split_command,
    this_cpu,
)

# Never -ffast-math: NaN and infinity carry meaning in a model.
FLAGS = ("-O2", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-fvisibility=hidden", "-fPIC", "-pipe")
AVX512_FLAGS = ("-mprefer-vector-width=512",)

_INSTALL_ZIG = (sys.executable, "-m", "pip", "install", "ziglang")
_FAST_MATH_FLAGS = (
    *("-ffast-math", "-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations", "-fassociative-math"),
    *("-fno-honor-nans", "-fno-honor-infinities", "-ffp-model=fast", "-ffp-model=aggressive", "-mdaz-ftz"),
)


class BuildError(RuntimeError):
    """The C compiler failed: a fault in bugs2c or in the compiler's set-up, never in the model."""


@dataclass(frozen=True)
class Toolchain:
    """Everything besides the sources that decides what a build gives, so its `repr` serves as a cache key."""

    command: tuple[str, ...]
    own_flags: tuple[str, ...]
    user_flags: tuple[str, ...]
    installation: tuple[tuple[str, int, int], ...]  # path, size and time of each program in the command
    cpu: str

    @property
    def flags(self) -> tuple[str, ...]:
        return self.own_flags + self.user_flags


def _compiler() -> list[str]:
    """The one that CC names, or else the system's or the one that the zig extra installs."""
    if named := split_command(os.environ.get("CC", "")):
        if not shutil.which(named[0]):
            raise mistake(f"the C compiler {named[0]} was not found", help="correct or unset CC, which names it")
        return named
    own = [[found] for name in ("cc", "gcc", "clang") if (found := shutil.which(name)) and not is_compiler_stub(found)]
    package = find_spec("ziglang")
    zig = (
        [[str(Path(package.origin).with_name(f"zig{PROGRAM_SUFFIX}")), "cc", "-g0"]]
        if package and package.origin
        else []
    )
    if choices := zig + own if PREFERS_ZIG else own + zig:
        return choices[0]
    raise mistake(
        "no C compiler was found, and bugs2c needs one to compile a model",
        help=f"install one, as the extra bugs2c[zig] does: {quote_command(_INSTALL_ZIG)}",
    )


def find_toolchain(*, portable: bool = False) -> Toolchain:
    command = _compiler()
    command[0] = os.path.abspath(shutil.which(command[0]) or "")  # Builds run in other folders.
    programs = [Path(found).resolve() for word in command if (found := shutil.which(word))]
    cpu = platform.machine() if portable else this_cpu()
    tuning = () if portable else NATIVE_FLAGS + (AVX512_FLAGS if "avx512f" in cpu.split() else ())
    user_flags = split_command(os.environ.get("BUGS2C_CFLAGS", ""))
    _refuse_fast_math("CC", command)
    _refuse_fast_math("BUGS2C_CFLAGS", user_flags)
    return Toolchain(
        command=tuple(command),
        own_flags=FLAGS + tuning,
        user_flags=tuple(user_flags),
        installation=tuple((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in programs),
        cpu=cpu,
    )


def _refuse_fast_math(variable: str, words: Sequence[str]) -> None:
    """b2c.h refuses them too, but only those for which the compiler defines a macro."""
    for flag in words:
        if flag in _FAST_MATH_FLAGS:
            note = "NaN and infinity carry meaning in a model, and its exp and log rely on IEEE rounding"
            raise mistake(f"{flag} would give wrong draws", note=note, help=f"take it out of {variable}")


def run_tool(command: Sequence[str], folder: Path, subject: str) -> str:
    """Run one step of a build quietly, and return what it printed."""
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode:
        raise BuildError(f"the C compiler failed on {subject}:\n" + "\n".join(done.stdout.splitlines()[:40]))
    return done.stdout
