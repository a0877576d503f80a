import numpy as np
import pytest

import bugs2c

SEED, DRAWS, NODES = 77, 5000, ["alpha", "beta"]  # The C example has these draws and nodes.


@pytest.fixture(scope="module")
def expected(beetles_build):
    return bugs2c.load(beetles_build.library).sample(monitor=NODES, draws=DRAWS, seed=SEED, threads=1).draws


def test_python_on_two_threads(beetles_file, expected):
    fit = bugs2c.compile(beetles_file).sample(monitor=NODES, draws=DRAWS, seed=SEED, threads=2)
    np.testing.assert_array_equal(fit.draws, expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_command_line(beetles_build, expected, program, shell, tmp_path, threads):
    options = ["-m", ",".join(NODES), "--draws", DRAWS, "--seed", SEED, "--threads", threads, "--no-report"]
    shell(program, "run", beetles_build.library, *options, "-o", tmp_path)
    for chain, draws in enumerate(expected, 1):
        written = (tmp_path / f"CODAchain{chain}.txt").read_text().split()[1::2]
        assert written == [f"{value:.10g}" for value in draws.T.ravel()]


def test_the_c_example(beetles_build, beetles_file, expected, shell, tmp_path):
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    linking = [f"-I{beetles_build.folder}", beetles_build.library, "-pthread", "-lm"]
    shell("cc", *strict, beetles_file.with_name("main.c"), *linking, "-o", tmp_path / "main")
    printed = shell(tmp_path / "main", SEED, tmp_path / "draws")
    np.testing.assert_array_equal(np.fromfile(tmp_path / "draws").reshape(expected.shape), expected)
    assert f"{expected[:, :, 1].mean():.2f}" in printed
