"""JAGS's pD and popt, against their exact values."""

from pathlib import Path

import numpy as np
from pytest import approx

import bugs2c

MODEL = """model {
    for (i in 1:10) {
        y[i] ~ dnorm(m, 1)  # The last is missing.
        t[i] ~ dexp(rate) T(1, )
    }
    m ~ dflat()
    rate ~ dgamma(3, 1)
    v[1:2] ~ dmnorm(b, P)
    b ~ dmnorm(zero, P)
}"""
DATA = "y <- c(rep(0, 9), NA)\nt <- rep(2, 10)\nv <- c(0, 0)\nzero <- c(0, 0)\nP <- matrix(c(1, 0, 0, 1), 2)"
START = "set seed 1 | model in m.bug | data in d.R"
DRAWS = 4000


def totals(file):
    sums = {}
    for name, value in map(str.split, Path(file).read_text().splitlines()):
        sums[name[0]] = sums.get(name[0], 0) + float(value)
    return sums


def test_pd_and_popt(script):
    Path("m.bug").write_text(MODEL)
    Path("d.R").write_text(DATA)
    script(f"""{START} | compile, nchains(3) | monitor pD, type(mean) | monitor popt, type(mean) | monitor pD
        | update 1 | update {DRAWS - 1} | coda pD, stem(pd) | coda popt, stem(popt)""")
    pd, popt = totals("pdtable0.txt"), totals("popttable0.txt")
    trace = bugs2c.read_coda("pdindex0.txt", ["pdchain0.txt"])["pD"]
    error = 4 * trace.std() / np.sqrt(DRAWS)
    # The mean divergence is a normal mean's posterior variance, and 1 / (shape - 1) for a rate with a gamma posterior.
    assert pd == approx({"y": 1, "t": 10 / 12, "v": 1}, abs=error)
    assert trace.mean() == approx(sum(pd.values()), abs=1e-4)
    # Left out, an observation no longer adds to the precision or the shape. The weights of v have no variance.
    assert [popt["y"], popt["t"]] == approx([2 * 9 / 8, 2 * 10 / 11], abs=2 * error)


def test_what_cannot_be_compared_is_refused(script):
    Path("m.bug").write_text("model { y ~ dloglik(-m * m)  m ~ dnorm(0, 1) }")
    Path("d.R").write_text("y <- 0")
    err = script(f"{START} | compile | monitor pD | compile, nchains(2) | monitor pD", status=1).err
    assert "need two or more" in err
    assert "no way to draw from the distribution of y" in err
