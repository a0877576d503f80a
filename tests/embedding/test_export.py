import shutil

import pytest

import bugs2c
from bugs2c.export.project import export


@pytest.mark.skipif(not shutil.which("cmake"), reason="no CMake")
def test_a_moved_export_builds_passes_installs_and_is_found(rats_folder, tmp_path, program, shell):
    shell(program, "export", rats_folder / "rats.bug", "-d", rats_folder / "data.txt", "-o", tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved elsewhere")
    shell("cmake", "-B", "build", "-DCMAKE_C_FLAGS=-Wall -Wextra -pedantic -Werror", cwd=moved)
    shell("cmake", "--build", "build", "--parallel", "2", cwd=moved)
    lines = [line.split() for line in shell("ctest", "--verbose", "--no-tests=error", cwd=moved / "build").splitlines()]
    means = {words[1]: words[2] for words in lines if len(words) == 4}
    for node, mean, sd in [("alpha0", 106.57, 3.62), ("sigma", 6.0923, 0.466), ("beta[9]", 7.0517, 0.256)]:
        assert float(means[node]) == pytest.approx(mean, abs=4 * sd / 8000**0.5)

    shell("cmake", "--install", "build", "--prefix", tmp_path / "prefix", cwd=moved)
    shutil.rmtree(moved)
    listed = shell("nm", "--portability", "--extern-only", "--defined-only", *tmp_path.glob("prefix/*/librats.a"))
    symbols = [line.split()[0] for line in listed.splitlines() if not line.endswith(":")]
    assert "rats_bind" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("rats_")] == []

    (tmp_path / "main.c").write_text("#include <rats.h>\nint main(void) { b2c_name n; return !rats_list(0, &n); }")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(rats REQUIRED)
        foreach(kind static shared)
            add_executable(${kind} main.c)
            target_link_libraries(${kind} rats::${kind})
        endforeach()
        """)
    shell("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}", cwd=tmp_path)
    shell("cmake", "--build", "build", cwd=tmp_path)
    shell(tmp_path / "build" / "static")
    shell(tmp_path / "build" / "shared")


def test_exporting_again_rewrites_only_what_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "absent")
    times = []
    for centre in (0, 1):
        (tmp_path / "m.bug").write_text(f"model {{ mu ~ dnorm({centre}, 1) }}")
        folder = export(tmp_path / "m.bug", output=tmp_path / "out")
        times.append({path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()})
    assert [path.name for path in times[1] if times[0][path] != times[1][path]] == ["m.c"]
    assert not (folder / "example").exists()


def test_an_export_carries_the_licence(root, beetles_file, tmp_path):
    assert (export(beetles_file, output=tmp_path) / "runtime/LICENSE").read_text() == (root / "LICENSE").read_text()


@pytest.mark.parametrize("own", ["CMakeLists.txt", "README.md", "runtime/b2c.h"])
def test_exporting_never_replaces_a_users_own_file(beetles_file, tmp_path, own):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("mine")
    with pytest.raises(bugs2c.BugsError, match="not from bugs2c"):
        export(beetles_file, output=tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
