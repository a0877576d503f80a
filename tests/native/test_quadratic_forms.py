"""The multivariate normal and t at each size and layout for which the runtime has a route, against scipy."""

import numpy as np
import pytest
from scipy import special, stats

import bugs2c

RANDOM = np.random.default_rng(11)
CODE = """model {
    for (g in 1:2) {
        s[g] ~ dlnorm(0, 1)
        for (j in 1:K) {
            m[g, j] ~ dnorm(0, 1)
            for (k in 1:K) { rows[g, j, k] <- s[g] * A[j, k] + equals(j, k);  apart[j, k, g] <- rows[g, j, k] }
        }
    }
    df ~ dlnorm(1, 1)
    u[1:K] ~ dmnorm(m[1, ], A[, ])
    for (i in 1:3) {
        x[i, 1:K] ~ dmnorm(u[], rows[1, , ])
        y[1:K, i] ~ dmt(m[2, ], apart[, , 2], df)
        z[i] ~ dcat(half[])
        w[i, 1:K] ~ dmnorm(m[z[i], ], rows[z[i], , ])
    }
}"""


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=CODE)


def exact(data, s, m, df, u):
    covariance = [np.linalg.inv(scale * data["A"] + np.eye(len(u))) for scale in s]
    normal = stats.multivariate_normal.logpdf
    total = stats.lognorm.logpdf(s, 1).sum() + stats.lognorm.logpdf(df, 1, scale=np.e) + stats.norm.logpdf(m).sum()
    total += normal(u, m[0], np.linalg.inv(data["A"])) + normal(data["x"], u, covariance[0]).sum()
    total += stats.multivariate_t.logpdf(data["y"].T, m[1], covariance[1], df).sum()
    return total + special.logsumexp([normal(data["w"], m[g], covariance[g]) for g in range(2)], axis=0).sum()


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 8, 9, 17])
def test_the_density_is_scipys_and_its_gradient_is_its_slope(model, size):
    root = RANDOM.normal(size=(size, size + 2))
    x, y, w = RANDOM.normal(size=(3, 3, size))
    data = {"K": size, "A": root @ root.T / size, "x": x, "y": y.T, "w": w, "half": [0.5, 0.5]}
    density = model.log_density(data, jacobian=False)
    points = RANDOM.normal(0, 0.5, size=(3, len(density.names)))
    assert np.ptp([density(point) - exact(data, **density.natural(point)) for point in points]) < 1e-9
    value, gradient = density.with_gradient(points[0])
    slopes = [(density(points[0] + step) - density(points[0] - step)) / 2e-5 for step in 1e-5 * np.eye(len(gradient))]
    assert value == pytest.approx(density(points[0]), abs=1e-9)
    np.testing.assert_allclose(gradient, slopes, atol=1e-6)
