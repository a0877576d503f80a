"""All that differs between Linux, macOS and Windows."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

LIBRARY_SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")

# By the controllers that /proc/self/cgroup lists: the folder of that hierarchy, and the file with a group's limit.
_CGROUP_LIMITS = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def split_command(text: str) -> list[str]:
    """The words of a command such as CC. On Windows a backslash is part of a path."""
    return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)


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
