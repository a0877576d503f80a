import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

import bugs2c
from bugs2c.native import builder
from bugs2c.resources import RUNTIME

ROOT = Path(__file__).parents[1]


def pytest_configure():
    # Apart from the user's cache, but kept between sessions so that the runtime is compiled once.
    os.environ.setdefault("BUGS2C_CACHE", str(ROOT / ".pytest_cache" / "bugs2c"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def beetles_file():
    return ROOT / "examples" / "beetles" / "beetles.bug"


@pytest.fixture(scope="session")
def rats_folder():
    return ROOT / "examples" / "rats"


@pytest.fixture(scope="session")
def beetles_build(beetles_file, tmp_path_factory):
    return bugs2c.build(beetles_file, output=tmp_path_factory.mktemp("beetles"))


@pytest.fixture(scope="session")
def program():
    """The installed `bugs2c` command."""
    return str(Path(sys.executable).with_name("bugs2c"))


@pytest.fixture(scope="session")
def shell():
    """Run a command that must succeed, and return its standard output."""

    def run(*words, **options):
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def scratch_runtime(tmp_path, monkeypatch):
    """A copy of the runtime to edit, which `scratch_library` then links."""
    runtime = shutil.copytree(RUNTIME, tmp_path / "runtime")
    monkeypatch.setattr(builder, "runtime_objects", partial(builder.runtime_objects, root=runtime))
    monkeypatch.setattr(builder, "RUNTIME", runtime)
    return runtime


@pytest.fixture
def interrupted():
    """Run a long job and press Ctrl-C, later each time until it has kept something: a busy machine needs longer."""

    def run(job, has_kept=lambda result: True):
        for seconds in (0.25 * 2**attempt for attempt in range(10)):
            signal.setitimer(signal.ITIMER_REAL, seconds)
            with suppress(KeyboardInterrupt):
                if has_kept(result := job()):
                    return result
        pytest.fail("Ctrl-C lost all that was done")

    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield run
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)
