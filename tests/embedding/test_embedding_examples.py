import platform
import shutil

import pytest

import bugs2c

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
RATE = pytest.approx(21 / 5.1, abs=4 * 0.9 / 4000**0.5)  # Gamma(1 + 20, 0.1 + 5), from 4,000 independent draws


@pytest.fixture(scope="module")
def folder(root):
    return root / "examples" / "embedding"


@pytest.fixture(scope="module")
def counts(folder, tmp_path_factory):
    built = bugs2c.build(folder / "counts.bug", output=tmp_path_factory.mktemp("counts"))
    return [f"-I{built.folder}", built.library]


def test_a_c_program_refits_as_data_arrive(folder, counts, tmp_path, shell):
    shell("cc", "-std=c99", *STRICT, folder / "refit.c", *counts, "-o", tmp_path / "refit")
    rates = [float(line.split()[-1]) for line in shell(tmp_path / "refit", input="3 5 4 6 2").splitlines()]
    assert len(rates) == 5
    assert (rates[0], rates[-1]) == (pytest.approx(4 / 1.1, abs=0.12), RATE)


@pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
def test_a_cpp_program_runs_two_models_on_four_threads(folder, counts, beetles_build, tmp_path, shell):
    beetles = [f"-I{beetles_build.folder}", beetles_build.library]
    shell("c++", "-std=c++11", *STRICT, folder / "two_models.cpp", *counts, *beetles, "-pthread", cwd=tmp_path)
    rate, beta, watched = map(float, shell(tmp_path / "a.out").split()[1::2])
    assert (rate, beta, watched) == (RATE, pytest.approx(34.3, abs=0.3), 4 * 4000)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="no R")
def test_r_calls_a_model_through_dyn_load(folder, counts, tmp_path, shell):
    shell("cc", *STRICT, "-shared", "-fPIC", folder / "counts_for_r.c", *counts, "-o", tmp_path / "glue.so")
    assert float(shell("Rscript", folder / "counts.R", tmp_path / "glue.so").split()[1]) == RATE


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="counts allocations through glibc")
def test_progress_can_cancel_and_drawing_allocates_nothing(beetles_build, tmp_path, shell):
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "beetles.h"
        void *__libc_calloc(size_t, size_t), *__libc_malloc(size_t);
        static long allocations;
        void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
        void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
        static int stop_at(void *last, int64_t iterations) { return iterations >= *(int64_t *)last; }
        int main(void) {
            static double rows[9000][2];
            const char *names[] = {"alpha", "deviance"};
            b2c_model *model; b2c_monitor *monitor; b2c_chain *chain;
            beetles_bind(NULL, 0, NULL, 1, &model, NULL);
            beetles_select(model, names, 2, &monitor, NULL);
            beetles_start(model, NULL, 0, 1, 0, &chain, NULL);
            beetles_adapt(chain, -1, NULL);
            const long before = allocations;
            int64_t last = beetles_iterations(chain) + 5000;
            beetles_watch(chain, stop_at, &last, 100);
            const b2c_status status = beetles_draw(chain, monitor, 9000, 1, rows[0], NULL);
            printf("%d %d %ld %ld", before > 0, status == B2C_CANCELLED, allocations - before,
                   (long)(beetles_iterations(chain) - last));
        }
        """)
    shell("cc", "main.c", f"-I{beetles_build.folder}", beetles_build.library, cwd=tmp_path)
    assert shell(tmp_path / "a.out") == "1 1 0 0"
