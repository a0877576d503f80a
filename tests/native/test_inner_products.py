"""The gradients of inner products and of picked cells, which the runtime sums by several routes."""

import numpy as np
import pytest

import bugs2c

RANDOM = np.random.default_rng(7)
CODE = """model {
    for (k in 1:P) {
        b[k] ~ dnorm(0, 1)
        for (g in 1:G) { u[g, k] ~ dnorm(0, 1);  v[k, g] ~ dnorm(0, 1) }
    }
    for (i in 1:N) {
        y[i] ~ dnorm(inprod(X[i, ], b[]) + inprod(Z[, i], u[first[i], ]) + inprod(u[first[i], ], v[, second[i]]), 1)
    }
}"""


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CODE)


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 8, 9, 21])
def test_the_gradient_is_exact_for_any_length_and_run_of_rows(model, length):
    first = np.repeat(np.arange(5), [1, 15, 16, 19, 600])
    second = RANDOM.integers(0, 5, len(first))
    X, Z, y = RANDOM.normal(size=(len(first), length)), RANDOM.normal(size=(length, len(first))), np.sin(first)
    data = {"P": length, "G": 5, "N": len(y), "X": X, "Z": Z, "y": y, "first": first + 1, "second": second + 1}
    density = model.log_density(data)
    point = RANDOM.normal(size=len(density.names)) * (RANDOM.random(len(density.names)) < 0.7)
    b, u, v = map(density.natural(point).get, "buv")
    residual = y - X @ b - np.sum(u[first] * (Z + v[:, second]).T, axis=1)
    to_u, to_v = -u, -v.T
    np.add.at(to_u, first, residual[:, None] * (Z + v[:, second]).T)
    np.add.at(to_v, second, residual[:, None] * u[first])
    found = density.natural(density.with_gradient(point)[1])
    for name, exact in {"b": X.T @ residual - b, "u": to_u, "v": to_v.T}.items():
        np.testing.assert_allclose(found[name], exact, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(("cells", "rows"), [(16, 63), (16, 64), (16, 103), (17, 103)])
def test_the_gradient_is_exact_however_many_rows_pick_a_cell(cells, rows):
    code = """model {
        for (k in 1:K) { m[k] ~ dnorm(0, 1) }
        for (i in 1:N) { z[i] ~ dcat(p[]);  y[i] ~ dnorm(m[z[i]], 1) }
    }"""
    z, y, m = RANDOM.permutation(np.arange(rows) % cells), RANDOM.normal(size=rows), RANDOM.normal(size=cells)
    density = bugs2c.compile(code=code).log_density({"K": cells, "N": rows, "p": np.ones(cells), "z": z + 1, "y": y})
    found = density.natural(density.with_gradient(density.point({"m": m}))[1])["m"]
    np.testing.assert_allclose(found, np.bincount(z, y - m[z]) - m, atol=1e-12)
