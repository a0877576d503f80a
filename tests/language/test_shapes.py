"""Arithmetic beside a colon, dimensions of length 1, and arrays without subscripts. The values are JAGS's."""

import numpy as np
import pytest

import bugs2c

X = 10.0 ** np.arange(6)


def values(code, data, dialect=None, compile_with_data=True):
    model = bugs2c.compile(code=f"model {{ {code} }}", data=data if compile_with_data else None, dialect=dialect)
    names = sorted({word for word in code.replace("[", " ").split() if word.startswith("out")})
    fit = model.sample(data, monitor=names, chains=1, draws=1, burnin=0, seed=1)
    return {name: fit[name][0, 0] for name in names}


def assert_values(cases, data, **options):
    found = values("\n".join(f"out{k:02} <- {text}" for k, text in enumerate(cases)), data, **options)
    for (text, expected), value in zip(cases.items(), found.values(), strict=True):
        np.testing.assert_allclose(np.squeeze(value), expected, err_msg=text)


def test_a_colon_binds_tightly_in_jags(capfd):
    cases = {"x[1:k+1]": X[1:4], "x[k+1:2]": X[3:5], "x[2:k-1]": X[:2], "x[2*1:k]": X[1::2], "x[k-1:2]": X[[1, 0]]}
    cases |= {"sum(1:k*2)": 12, "x[(k-1):(k+1)]": X[1:4], "x[1+(k-2):k-1]": X[:3], "sum(-1:k)": 5}
    assert_values(cases, {"x": X, "k": 3}, dialect="jags")
    assert "1:k+1 is read as (1:k) + 1, as JAGS" in capfd.readouterr().err


def test_the_other_reading_is_used_where_that_of_jags_cannot_bind(capfd):
    code = "for (i in 1:k-1) { out1[i] <- sum(x[a + 1:2]) * x[i] }"
    assert values(code, {"x": X, "k": 3, "a": 2}, "jags")["out1"].tolist() == [1100, 11000]
    assert "1:k-1 is read as 1:(k - 1), since" in capfd.readouterr().err
    assert values("out1 <- sum(x[a + 1:b])", {"x": X, "a": 4, "b": 6}, "jags")["out1"] == 110000


@pytest.mark.parametrize("dialect", [None, "winbugs"])
def test_a_colon_binds_loosely_elsewhere(dialect):
    found = values("for (i in k-1:k+1) { out1[i - 1] <- sum(x[1:i+1]) }", {"x": X, "k": 3}, dialect)
    assert found["out1"].tolist() == [111, 1111, 11111]


def test_dimensions_of_length_one_are_dropped():
    v, A = np.array([1.0, 2, 3]), np.array([[2.0, 1], [1, 2]])
    data = {"v": v, "K": v[:, None], "R": v[None], "A": A[None], "B": A[:, None], "x": X, "s": [[2]], "one": 1}
    cases = {"inprod(K, v)": 14, "K + v": 2 * v, "R * v": v * v, "v + x[2:2]": v + 10, "x[K]": X[:3], "s * v": 2 * v}
    cases |= {"sort(R)": v, "inverse(A)": np.linalg.inv(A), "logdet(B[, one:1, ])": np.log(3), "s %*% s": 4}
    cases |= {"logdensity.cat(2, K)": np.log(1 / 3), "logdensity.mnorm(1, 1, 4)": -0.5 * np.log(np.pi / 2)}
    assert_values(cases, data)


def test_a_short_definition_of_a_whole_array_is_not_taken_for_one_number():
    code = "k ~ dcat(c(1, 0))  M <- k * A  out1 <- logdet(2 * M) + M[1, 2]  N <- k * A  out2 <- logdet(2 * N)"
    assert values(code, {"A": np.eye(2)}) == pytest.approx({"out1": np.log(4), "out2": np.log(4)})


def test_they_are_dropped_on_the_left_too(assert_mean):
    code = """model {
        a[1:3, one:1] <- v[]   b[1:3] <- K[, ]   c[one:1, 1:3] ~ dmnorm(K, P)
        for (k in 1:3) { d[k] ~ dmnorm.vcov(v[k], P[k, k])  e[k, 1, 1] ~ dwish(v[k], 4) }
    }"""
    v = np.array([1.0, 2, 3])
    data = {"v": v, "K": v[:, None], "P": np.eye(3), "one": 1}
    fit = bugs2c.compile(code=code, data=data).sample(monitor=list("abcde"), chains=1, draws=2000, seed=1)
    for name in "abcde":
        assert_mean(fit[name].reshape(1, -1, 3), 4 / v if name == "e" else v)


@pytest.mark.parametrize("swapped", [False, True])
def test_ranks_follow_from_use_when_there_are_no_data(swapped):
    code = """
        Q <- 2 * D %*% (Eye - r * W %*% A)   out1 <- logdet(Q)
        out2 <- logdensity.dirch(p, a * s)
        m <- b0 + M %*% b   out3 <- m[2]
        out4 <- u %*% P %*% u + 1   out5 <- logdet(exp(-rate * far))   out6 <- mean(y - z)   out7 <- 2 * r
        out8[1:2] <- out4 * (y[] - centre)
    """
    square, pair = np.array([[2.0, 1], [1, 2]]), np.array([1.0, 3])
    data = {"D": square, "Eye": np.eye(2), "W": square / 9, "A": square, "r": 0.5, "p": [0.3, 0.7], "b0": 1}
    data |= {"M": square, "b": pair, "u": pair, "P": square, "rate": 2, "far": 1 - np.eye(2), "y": pair, "z": 2 * pair}
    data |= {"a": 2, "s": pair, "centre": 1} if swapped else {"a": pair, "s": 2, "centre": pair / 2}
    guessed, known = values(code, data, compile_with_data=False), values(code, data)
    for name, value in known.items():
        np.testing.assert_allclose(np.squeeze(guessed[name]), value, err_msg=name)
    assert known["out3"] == 8 and guessed["out7"].shape == ()


def test_rows_that_no_loop_reads_are_noted(capfd):
    model = bugs2c.compile(code="model { for (i in 1:N) { y[i] ~ dnorm(a[g[i]] + x[i, 2], 1) } }")
    data = {"y": [1, 2, 3, np.nan], "x": np.ones((3, 2)), "g": [1, 1, 2], "a": [0, 1, 2]}
    model.check(data | {"N": 3})
    assert "rows" not in capfd.readouterr().err
    model.check(data | {"N": 2})
    assert "2 of the 4 rows of y, " in capfd.readouterr().err
