import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bugs2c import BugsError
from bugs2c.native import cache
from bugs2c.native.runtime import runtime_objects
from bugs2c.native.toolchain import BuildError, find_toolchain


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BUGS2C_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def runtime(tmp_path):
    root = tmp_path / "runtime"
    (root / "part").mkdir(parents=True)
    (root / "deep.h").write_text("#define VALUE 1\n")
    (root / "part" / "near.h").write_text('#include "deep.h"\n')
    (root / "alone.c").write_text("int alone(void) { return 0; }\n")
    (root / "part" / "user.c").write_text('#include "near.h"\nint user(void) { return VALUE; }\n')
    return root


def test_builders_that_race_share_one_whole_entry(tmp_path):
    together = threading.Barrier(4)

    def fill(folder):
        together.wait(60)
        (folder / "file").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: cache.entry("kind", "key", fill), range(4)))
    assert (folder / "file").read_text() == "whole"
    assert not list((tmp_path / "cache" / "scratch").iterdir())


def test_a_killed_build_neither_counts_nor_blocks_and_is_swept_later(tmp_path):
    dying = "lambda folder: ((folder / 'file').write_text('ha'), os._exit(9))"
    script = f"import os; from bugs2c.native.cache import entry; entry('kind', 'key', {dying})"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    (remains,) = (tmp_path / "cache" / "scratch").iterdir()
    os.utime(remains, (0, 0))
    folder = cache.entry("kind", "key", lambda folder: (folder / "file").write_text("whole"))
    assert (folder / "file").read_text() == "whole"
    assert not remains.exists()


def test_editing_a_header_rebuilds_only_the_files_that_reach_it(runtime):
    alone, user = runtime_objects(find_toolchain(), runtime)
    (runtime / "deep.h").write_text("#define VALUE 2\n")
    alone_after, user_after = runtime_objects(find_toolchain(), runtime)
    assert alone_after == alone
    assert user_after.read_bytes() != user.read_bytes()


def test_flags_processor_and_compiler_are_in_the_key(runtime, tmp_path, monkeypatch):
    builds = [runtime_objects(find_toolchain(portable=portable), runtime)[0] for portable in (False, True)]
    monkeypatch.setenv("BUGS2C_CFLAGS", "-O1")
    builds.append(runtime_objects(find_toolchain(), runtime)[0])
    monkeypatch.setattr("bugs2c.native.toolchain.this_cpu", lambda: "another")
    builds.append(runtime_objects(find_toolchain(), runtime)[0])
    compiler = tmp_path / "my-cc"
    monkeypatch.setenv("CC", str(compiler))
    for version in ("1", "2.0"):
        compiler.write_text(f'#!/bin/sh\n# {version}\nexec cc "$@"\n')
        compiler.chmod(0o755)
        builds.append(runtime_objects(find_toolchain(), runtime)[0])
    assert len(set(builds)) == 6


def test_a_compiler_failure_carries_its_output(runtime):
    (runtime / "alone.c").write_text("#error spoilt\n")
    with pytest.raises(BuildError, match="spoilt"):
        runtime_objects(find_toolchain(), runtime)


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(BugsError, match="no-such-cc was not found"):
        find_toolchain()


def test_with_no_compiler_the_message_gives_the_command_that_mends_it(monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("bugs2c.native.toolchain.find_spec", lambda _name: None)
    with pytest.raises(BugsError, match="-m pip install ziglang"):
        find_toolchain()


def test_the_cache_drops_what_has_gone_longest_unused_and_only_its_own(tmp_path, monkeypatch, program, shell):
    monkeypatch.setenv("BUGS2C_CACHE", str(tmp_path))
    monkeypatch.setenv("BUGS2C_CACHE_MB", "1")
    (tmp_path / "models" / "mine").mkdir(parents=True)

    def fetch(number):
        return cache.entry("libraries", cache.digest(number), lambda to: (to / "file").write_bytes(bytes(400_000)))

    folders = [fetch(number) for number in range(4)]
    for age, folder in enumerate(folders):
        os.utime(folder, (age, age))
    fetch(0)
    cache.trim()
    assert [folder.exists() for folder in folders] == [True, False, False, True]
    assert "0.8 MB of at most 1 MB" in shell(program, "cache")
    assert "0.0 MB" in shell(program, "cache", "--clear")
    assert (tmp_path / "models" / "mine").exists()


def test_every_damaged_file_is_made_again(tmp_path, monkeypatch, program, shell):
    (tmp_path / "m.bug").write_text("model { mu ~ dnorm(3, 1) }")
    command = (program, "run", tmp_path / "m.bug", "--draws", "20", "--seed", "1")
    monkeypatch.setenv("BUGS2C_CFLAGS", "-O0")  # The whole runtime is compiled, once.
    expected = shell(*command)
    folder = tmp_path / "cache"
    for damage in (lambda content: content[: len(content) // 2], lambda content: bytes(len(content))):
        files = [path for path in folder.rglob("*") if path.is_file() and "objects" not in path.parts]
        for path in [*(path for path in files if path.name != "checksums"), next(folder.glob("objects/*/*.o"))]:
            path.write_bytes(damage(path.read_bytes()))
        assert shell(*command) == expected
