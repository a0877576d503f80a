"""All that differs between Linux, macOS and Windows."""

import mmap
import os
import platform
import shlex
import stat
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import takewhile
from pathlib import Path, PurePosixPath

LIBRARY_SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")
PROGRAM_SUFFIX = ".exe" if sys.platform == "win32" else ""
LINK_FLAGS = ("-lm",) if sys.platform == "win32" else ("-lm", "-pthread")

# On Windows gcc misaligns AVX values on the stack (GCC bug 54412), and a clang on the PATH may have no C library.
PREFERS_ZIG = sys.platform == "win32"

if platform.machine().lower() not in ("aarch64", "arm64"):
    NATIVE_FLAGS: tuple[str, ...] = ("-march=native",)
else:  # Apple's compilers already assume Apple's processors, and the older ones refuse the flag.
    NATIVE_FLAGS = () if sys.platform == "darwin" else ("-mcpu=native",)

_CPUINFO_FIELDS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU implementer", "CPU part")

# By the controllers that /proc/self/cgroup lists: the folder of that hierarchy, and the file with a group's limit.
_CGROUP_LIMITS = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def split_command(text: str) -> list[str]:
    """The words of a command such as CC. On Windows a backslash is part of a path."""
    return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)


def quote_command(words: Sequence[str]) -> str:
    """As a user would type them in this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def is_compiler_stub(path: str) -> bool:
    """Until its developer tools are installed, macOS has a /usr/bin/cc that only offers to install them."""
    return sys.platform == "darwin" and path.startswith("/usr/bin/") and not _output_of("/usr/bin/xcode-select", "-p")


@cache
def this_cpu() -> str:
    """The processor's model and, on Linux, its features. The host's name stands in where the system gives neither."""
    description = ""
    if sys.platform == "win32":
        description = os.environ.get("PROCESSOR_IDENTIFIER", "")
    elif sys.platform == "darwin":
        description = _output_of("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string")
    else:
        with suppress(OSError), open("/proc/cpuinfo") as lines:
            first_core = takewhile(str.strip, lines)
            description = "".join(line for line in first_core if line.partition(":")[0].strip() in _CPUINFO_FIELDS)
    return f"{platform.machine()} {description or platform.node()}"


@cache
def _output_of(*command: str) -> str:
    """Empty if the command fails."""
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    return ""


def hide_console(unless_shared_with: int) -> None:
    """On Windows, hide this process's console window if that other process does not use it too."""
    if sys.platform == "win32":
        from ctypes import c_ulong, windll

        users = (c_ulong * 64)()
        count = windll.kernel32.GetConsoleProcessList(users, len(users))
        if 0 < count <= len(users) and unless_shared_with not in users:
            windll.user32.ShowWindow(windll.kernel32.GetConsoleWindow(), 0)


def usable_cores(root: Path = Path("/")) -> int:
    """A container may see all of its host's cores, and have the time of only a few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or "max"
        quota, period = map(int, (root / "sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, -(-quota // period))
    return cores


def others_can_write(folder: Path) -> bool:
    if sys.platform == "win32":
        return False  # Its modes say nothing. A user's own folders are private there, as is one made with mode 0o700.
    status = folder.stat()
    others = stat.S_IWOTH | (stat.S_IWGRP if status.st_gid != os.getegid() else 0)
    return status.st_uid != os.geteuid() or bool(status.st_mode & others)


@contextmanager
def exclusive_lock(folder: Path) -> Iterator[bool]:
    """Yields whether the lock was free. The system lifts it however this process ends."""
    if sys.platform == "win32":
        import msvcrt

        descriptor = os.open(folder / ".bugs2c-lock", os.O_CREAT | os.O_RDWR | os.O_TEMPORARY)
        lock = partial(msvcrt.locking, descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        lock = partial(fcntl.flock, descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    try:
        is_free = False
        with suppress(BlockingIOError, PermissionError):
            lock()
            is_free = True
        yield is_free
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk. Windows can do only the first."""
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(new: Path, old: Path) -> None:
    """Windows refuses while a reader, or a virus scanner, has the old file open, so it is given two seconds."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(0.05)
    new.replace(old)


def release_pages(file: mmap.mmap) -> None:
    if sys.platform != "win32":  # It trims a mapped file's pages by itself.
        file.madvise(mmap.MADV_DONTNEED)


def usable_memory(root: Path = Path("/")) -> int:
    """The bytes that this process could have without being killed for it."""
    if sys.platform == "win32":
        return sys.maxsize  # Windows never promises more than it has, so an allocation that is too large just fails.
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits(root)]
    with suppress(OSError, IndexError):
        limits.append(1024 * int((root / "proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]))
    return min(limits)


def _cgroup_limits(root: Path) -> list[int]:
    """Those of this process's control group and of each above it, as a container, systemd or Slurm sets them."""
    memberships, limits = ["0::/"], []
    with suppress(OSError):
        memberships += (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, name in (line.split(":", 2) for line in memberships):
        for controller in _CGROUP_LIMITS.keys() & controllers.split(","):
            hierarchy, file = _CGROUP_LIMITS[controller]
            group = PurePosixPath(name.lstrip("/"))
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    limits.append(int((root / "sys/fs/cgroup" / hierarchy / level / file).read_text()))
    return limits
