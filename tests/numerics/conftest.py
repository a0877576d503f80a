"""Compile runtime_c/numerics into a scratch library, and judge draws from it."""

import os
import re
import subprocess
from pathlib import Path

import cffi
import numpy as np
import pytest
from scipy import stats

HERE = Path(__file__).parent
RUNTIME = HERE.parents[1] / "runtime_c"
FLAGS = "-std=c99 -O2 -march=native -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast"
SIGNIFICANCE = 1e-5  # for each of a few hundred tests


class Numerics:
    """The library's functions without their prefix. Arrays may be passed for pointers."""

    def __init__(self, path):
        self.ffi = cffi.FFI()
        headers = "".join(header.read_text() for header in (RUNTIME / "numerics").glob("*.h"))
        drivers = (HERE / "drivers.c").read_text()
        for struct in ("rng", "ars", "slice"):
            self.ffi.cdef(f"typedef void b2c_{struct}; extern int size_of_{struct};")
        for prototype in re.findall(r"^(?:double|int|void) \w+\([^)]*\)", headers + drivers, re.MULTILINE):
            if "b2c_tail_function" not in prototype:
                self.ffi.cdef(prototype + ";")
        for name in re.findall(r"^VECTOR_LOOP\((\w+)\)", drivers, re.MULTILINE):
            self.ffi.cdef(f"void map_{name}(const double *, double *, int);")
        self.lib = self.ffi.dlopen(str(path))

    def __getattr__(self, name):
        function = getattr(self.lib, "b2c_" + name, None) or getattr(self.lib, name)
        return lambda *arguments: function(*map(self.convert, arguments))

    def convert(self, argument):
        return self.ffi.from_buffer("double[]", argument) if isinstance(argument, np.ndarray) else argument

    def new(self, struct):
        return self.ffi.new("double[]", getattr(self.lib, "size_of_" + struct) // 8)


@pytest.fixture(scope="session")
def c(tmp_path_factory):
    path = tmp_path_factory.mktemp("numerics") / "numerics.so"
    sources = [*(RUNTIME / "numerics").glob("*.c"), HERE / "drivers.c"]
    compiler = os.environ.get("CC", "cc")
    subprocess.run(
        [compiler, *FLAGS.split(), "-shared", "-fPIC", "-I", RUNTIME, *sources, "-o", path, "-lm"], check=True
    )
    return Numerics(path)


@pytest.fixture
def rng(c):
    generator = c.new("rng")
    c.seed(generator, 2024, 0)
    return generator


@pytest.fixture
def assert_fits():
    """Test draws against a distribution function by Kolmogorov-Smirnov, and count the outer thousandths."""

    def check(draws, cdf, *, is_discrete=False):
        draws = np.asarray(draws)
        uniform = cdf(draws)
        if is_discrete:
            assert (draws == np.floor(draws)).all()
            uniform -= np.random.default_rng(1).random(len(draws)) * (uniform - cdf(draws - 1))
        assert stats.kstest(uniform, "uniform", method="asymp").pvalue > SIGNIFICANCE
        outer = int((abs(uniform - 0.5) > 0.499).sum())
        assert stats.binomtest(outer, len(draws), 0.002).pvalue > SIGNIFICANCE

    return check
