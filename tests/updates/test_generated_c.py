import re
import shutil
import subprocess

import numpy as np
import pytest

import bugs2c
from bugs2c.compiler import translate
from bugs2c.data import document_from_text
from bugs2c.native.toolchain import find_toolchain
from bugs2c.resources import RUNTIME
from tests.monte_carlo import assert_moments

LIKELIHOODS = """model {
  for (i in 1:N) {
    a[i] ~ dbern(ilogit(b * x[i] + u[g[i]]))
    k[i] ~ dpois(exp(b * x[i]))
    r[i] ~ dbin(phi(b * x[i]), n[i])
    t[i] ~ dweib(shape, exp(b))
    w[i] ~ dnegbin(ilogit(b), shape)
    v[i, 1:2] ~ dmnorm(m[i, 1:2], P[1:2, 1:2])
    for (j in 1:2) { m[i, j] <- u[j] * exp(-b * x[i]) }
    zeros[i] <- 0
    zeros[i] ~ dpois(100 - log(shape) - x[i] * b)
  }
  for (j in 1:G) { u[j] ~ dnorm(0, shape) }
  b ~ dnorm(0, 1)
  shape ~ dexp(1)
}"""


def generated(code):
    return translate(document_from_text(code).program, None, {})


def test_each_function_is_headed_by_its_bugs_line():
    headings = re.findall(r"(.*)\nstatic (?:B2C_COLD )?void", generated(LIKELIHOODS))
    assert headings and all(re.search(r"(~|<-).*, line \d+: .*\*/$", heading) for heading in headings)


def test_the_zeros_trick_is_its_term():
    body = re.search(r"void term_zeros_trick\(.*?\n}", generated(LIKELIHOODS), re.DOTALL)[0]
    assert "100" not in body and "b2c_log" not in body and "NAN" not in body


@pytest.mark.skipif(not shutil.which("gcc"), reason="it reads gcc's report")
def test_every_vector_loop_is_vectorised(tmp_path):
    toolchain, code = find_toolchain(), generated(LIKELIHOODS)
    if "avx2" not in toolchain.cpu.split():
        pytest.skip("narrower vectors lack operations that these loops need")
    (tmp_path / "model.c").write_text(code + "const void *keep = &program;")
    command = ["gcc", *toolchain.own_flags, f"-I{RUNTIME}", "-fno-ipa-icf", "-fopt-info-vec", "-c", "model.c"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    done = {int(line) for line in re.findall(r"model\.c:(\d+):\d+: optimized: loop vectorized", report)}
    loops = list(re.finditer(r"#pragma omp simd.*?\n    }", code, re.DOTALL))
    assert len(loops) > 14
    for loop in loops:
        first = code.count("\n", 0, loop.start()) + 1
        assert done & set(range(first, first + loop[0].count("\n") + 1)), loop[0]


def test_one_library_takes_any_number_of_rows():
    model = bugs2c.compile(code="model { for (i in 1:N) { y[i] ~ dnorm(mu, 1) }  mu ~ dflat() }")
    for rows in (1, 7, 8, 9, 512, 513, 5000):  # round the edges of vectors and of chunks
        y = np.round(np.random.default_rng(rows).normal(size=rows), 3)  # some repeat, and are merged
        assert_moments(model.sample({"N": rows, "y": y}, draws=2000, seed=1)["mu"], y.mean(), 1 / rows)


def test_columns_have_names_and_unknowns_have_their_full_conditionals():
    code = generated("model { m ~ dexp(2)  for (i in 1:N) { y[i] ~ dnorm(m * x[i], 4) } }")
    assert "enum { COL_y, COL_y_m, COL_y_x, COL_y_N };" in code
    assert not re.search(r"b2c_(cell|load|refer)\([a-z, ]+\d|column\[\d", code)
    assert " *     - 2 * m\n *     - 2 * (y[i] - m * x[i])^2, summed over each i that it reaches */" in code
