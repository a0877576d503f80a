import platform

import pytest

from bugs2c import system
from bugs2c.system import usable_memory


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/a/b/c", {"a/memory.max": "9000", "a/b/memory.max": "7000", "a/b/c/memory.max": "max"}, 7000),
        ("0::/a/b", {"a/b/memory.max": "5000", "a/other/memory.max": "10"}, 5000),
        ("0::/seen/from/the/host", {"memory.max": "6000"}, 6000),
        ("4:cpu,memory:/job\n3:pids:/", {"memory/job/memory.limit_in_bytes": "4000"}, 4000),
        ("0::/a", {"a/memory.max": "max"}, 1024 * 50),
    ],
)
def test_the_tightest_limit_on_memory_is_found(tmp_path, membership, files, limit):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership, "proc/meminfo": "MemAvailable: 50 kB"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_memory(tmp_path) == limit


@pytest.mark.parametrize(("limit", "cores"), [("150000 100000", 2), ("max 100000", 8), ("2000000 100000", 8)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, limit, cores):
    monkeypatch.setattr(system.os, "sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    (tmp_path / "sys/fs/cgroup/cpu.max").write_text(limit + "\n")
    assert system.usable_cores(tmp_path) == cores


def test_the_stub_compiler_of_macos_is_passed_over_and_the_hosts_name_is_not_used(monkeypatch):
    answers = {"/usr/bin/xcode-select": "", "/usr/sbin/sysctl": "Apple M2"}
    monkeypatch.setattr(system.sys, "platform", "darwin")
    monkeypatch.setattr(system, "_output_of", lambda program, *_: answers[program])
    assert system.is_compiler_stub("/usr/bin/cc")
    assert not system.is_compiler_stub("/opt/homebrew/bin/gcc")
    assert system.this_cpu.__wrapped__() == f"{platform.machine()} Apple M2"
    answers["/usr/bin/xcode-select"] = "/Library/Developer/CommandLineTools"
    assert not system.is_compiler_stub("/usr/bin/cc")


def test_a_command_keeps_its_backslashes_on_windows(monkeypatch):
    monkeypatch.setattr(system.sys, "platform", "win32")
    assert system.split_command(r'"C:\Program Files\cc.exe" -IC:\x') == [r"C:\Program Files\cc.exe", r"-IC:\x"]
