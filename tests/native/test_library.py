import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

import bugs2c
from bugs2c.native.interface import read_interface
from bugs2c.system import this_cpu

SHORT = {"draws": 50, "burnin": 50, "seed": 1}


def test_only_the_models_own_symbols_are_exported_and_none_is_pythons(beetles_build, shell):
    exported = {line.split()[-1] for line in shell("nm", "-D", "--defined-only", beetles_build.library).splitlines()}
    assert exported == {f"beetles_{name}" for name in [*read_interface().functions, "label", "functions"]}
    dynamic = shell("readelf", "-d", beetles_build.library).partition("Dynamic section")[2]
    assert "python" not in dynamic
    assert "PATH" not in dynamic
    assert ".debug_info" not in shell("readelf", "-S", beetles_build.library)


@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")])
def test_two_models_link_into_one_c_or_cpp_program(beetles_build, rats_folder, tmp_path, shell, language):
    if language[0] == "c++" and not shutil.which("c++"):
        pytest.skip("no C++ compiler")
    rats = bugs2c.build(rats_folder / "rats.bug", output=tmp_path)
    (tmp_path / "main.txt").write_text(f"""
        #include <stdio.h>
        #include "{beetles_build.header}"
        #include "rats.h"
        int main(void) {{
            b2c_model *model;
            printf("%d ", rats_bind(NULL, 0, NULL, 1, &model, NULL) == B2C_BAD_INPUT);
            printf("%d", beetles_bind(NULL, 0, NULL, 1, &model, NULL) == B2C_OK);
        }}
        """)
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    libraries = ["-x", "none", rats.library, beetles_build.library]
    shell("cc", "-x", *language, *strict, "main.txt", *libraries, "-o", "main", cwd=tmp_path)
    assert shell(tmp_path / "main") == "1 1"


def test_a_library_samples_as_its_model_file_does(beetles_build, beetles_file):
    library, compiled = bugs2c.load(beetles_build.library), bugs2c.compile(beetles_file)
    for options in ({}, {"inits": []}, {"data": {"r": [6, 13, 18, 28, 30, 33, 41, 40]}}):
        np.testing.assert_array_equal(
            library.sample(**options, **SHORT).draws, compiled.sample(**options, **SHORT).draws
        )


def test_a_renamed_library_loads_with_no_compiler(beetles_build, tmp_path, shell):
    shutil.copy(beetles_build.library, tmp_path / "other name")
    script = "import bugs2c; m = bugs2c.load('other name'); print(m.name, m.sample(draws=9)['beta'].shape)"
    bare = os.environ | {"PATH": "", "CC": "absent", "BUGS2C_CACHE": "new-cache"}
    assert shell(sys.executable, "-c", script, cwd=tmp_path, env=bare) == "beetles (4, 9)\n"


def test_a_library_rebuilt_at_the_same_path_is_loaded_anew(tmp_path):
    models = []
    for centre in (0, 100):
        (tmp_path / "m.bug").write_text(f"model {{ mu ~ dnorm({centre}, 1) }}")
        models.append(bugs2c.load(bugs2c.build(tmp_path / "m.bug", output=tmp_path).library))
    assert [model.sample(**SHORT)["mu"].mean() for model in models] == pytest.approx([0, 100], abs=1)


def test_another_interface_or_another_kind_of_file_is_refused(beetles_build, tmp_path):
    content = beetles_build.library.read_bytes()
    (tmp_path / "old.so").write_bytes(content.replace(b"interface 2,", b"interface 3,"))
    with pytest.raises(bugs2c.BugsError, match="another interface"):
        bugs2c.load(tmp_path / "old.so")
    with pytest.raises(bugs2c.BugsError, match="not a library"):
        bugs2c.load(beetles_build.source)
    with pytest.raises(bugs2c.BugsError, match="cannot read"):
        bugs2c.load(tmp_path / "absent.so")
    (tmp_path / "foreign.so").write_bytes(content[:18] + b"\x16\x00" + content[20:])  # ELF's machine field: s390
    with pytest.raises(bugs2c.BugsError, match="cannot be loaded on this machine"):
        bugs2c.load(tmp_path / "foreign.so")


@pytest.mark.skipif(platform.machine() != "x86_64" or "fma4" in this_cpu(), reason="needs an x86-64 without FMA4")
def test_a_library_for_another_processor_refuses(beetles_file, tmp_path, monkeypatch):
    monkeypatch.setenv("BUGS2C_CFLAGS", "-mfma4 -O0")
    built = bugs2c.build(beetles_file, output=tmp_path, portable=True)
    with pytest.raises(bugs2c.BugsError, match="--portable"):
        bugs2c.load(built.library)


def test_building_never_replaces_a_users_own_c_file(beetles_file, tmp_path):
    (tmp_path / "beetles.c").write_text("int main(void) {}\n")
    with pytest.raises(bugs2c.BugsError, match="not from bugs2c"):
        bugs2c.build(beetles_file, output=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["int main(void) {}\n"]


@pytest.mark.parametrize("share", [0.001, 0.3, 0.999])
def test_a_library_that_is_cut_short_is_refused(beetles_build, tmp_path, share):
    content = beetles_build.library.read_bytes()
    (tmp_path / "cut.so").write_bytes(content[: int(share * len(content))])
    with pytest.raises(bugs2c.BugsError, match=r"cut\.so is cut short"):
        bugs2c.load(tmp_path / "cut.so")


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_math_is_refused_by_python_and_by_the_runtime(beetles_file, root, monkeypatch, flag):
    for variable, words in (("BUGS2C_CFLAGS", f"-g {flag}"), ("CC", f"cc {flag}")):
        with monkeypatch.context() as patch, pytest.raises(bugs2c.BugsError, match=f"take it out of {variable}"):
            patch.setenv(variable, words)
            bugs2c.compile(beetles_file)
    done = subprocess.run(["cc", flag, "-fsyntax-only", root / "runtime_c" / "b2c.h"], capture_output=True, text=True)
    assert done.returncode
    assert "IEEE" in done.stderr
