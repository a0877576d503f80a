import numpy as np
import pytest
from scipy import optimize, special, stats

import bugs2c

RANDOM = np.random.default_rng(3)
MIXED = """model {
    for (j in 1:40) { y[j] ~ dpois(exp(b[j]));  b[j] ~ dnorm(mu, tau) }
    mu ~ dunif(-2, 3);  tau ~ dgamma(2, 1);  sigma <- 1 / sqrt(tau);  unseen ~ dnorm(mu, 1)
    w[1:3] ~ ddirch(a[])
    for (i in 1:5) { z[i] ~ dcat(w[]);  x[i] ~ dnorm(mu * z[i], 1) }
}"""
DATA = {"y": RANDOM.poisson(2, 40), "a": [2, 3, 4], "x": RANDOM.normal(1, 1, 5)}


def by_scipy(values, jacobian, point_of_w):
    b, mu, tau, w = (values[name] for name in ("b", "mu", "tau", "w"))
    total = stats.poisson.logpmf(DATA["y"], np.exp(b)).sum() + stats.norm.logpdf(b, mu, tau**-0.5).sum()
    total += stats.gamma.logpdf(tau, 2) + stats.dirichlet.logpdf(w, DATA["a"])
    total += special.logsumexp(stats.norm.logpdf(DATA["x"][:, None], mu * np.arange(1, 4)), b=w, axis=1).sum()
    return total + jacobian * (np.log(tau * (mu + 2) * (3 - mu) * w.prod()) - point_of_w.sum() ** 2 / 6)


@pytest.fixture(scope="module")
def model():
    return bugs2c.compile(code=MIXED)


@pytest.mark.parametrize("jacobian", [True, False])
def test_the_density_is_scipys_and_its_gradient_is_its_slope(model, jacobian):
    density = model.log_density(DATA, jacobian=jacobian)
    assert sorted(density.names) == sorted([*(f"b[{j}]" for j in range(1, 41)), "mu", "tau", "w[1]", "w[2]", "w[3]"])
    is_w = np.char.startswith(density.names, "w")
    points = RANDOM.normal(size=(4, 45))
    gaps = [density(point) - by_scipy(density.natural(point), jacobian, point[is_w]) for point in points]
    assert np.ptp(gaps) < 1e-9
    for point in points:
        value, gradient = density.with_gradient(point)
        slopes = [(density(point + step) - density(point - step)) / 2e-5 for step in 1e-5 * np.eye(45)]
        assert value == pytest.approx(density(point), abs=1e-10)
        np.testing.assert_allclose(gradient, slopes, atol=1e-6)


def test_coordinates_are_plain_logs_and_logits_both_ways(model):
    density = model.log_density(DATA)
    values = {"b": np.linspace(-1, 1, 40), "mu": 0.25, "tau": 4, "w": [0.2, 0.3, 0.5]}
    point = density.point(values)
    named = dict(zip(density.names, point, strict=True))
    assert [named["b[40]"], named["mu"], named["tau"]] == pytest.approx([1, special.logit(0.45), np.log(4)])
    assert named["w[1]"] + named["w[2]"] + named["w[3]"] == pytest.approx(0, abs=1e-12)
    for name, array in density.natural(point).items():
        np.testing.assert_allclose(array, values[name])
    assert density.natural(point, "sigma")["sigma"] == pytest.approx(0.5)
    shares = values["w"] * stats.norm.pdf(DATA["x"][0], 0.25 * np.arange(1, 4))
    drawn = [density.natural(point, "z")["z"][0] for _ in range(1000)]
    assert np.mean(drawn) == pytest.approx(shares @ [1, 2, 3] / shares.sum(), abs=4 * np.std(drawn) / 1000**0.5)
    assert np.isfinite(density(density.point()))
    with pytest.raises(bugs2c.BugsError, match=r"tau.* not strictly inside"):
        density.point({"tau": -1})
    with pytest.raises(ValueError, match="45 coordinates"):
        density([1, 2])


def test_an_optimiser_finds_the_maximum_likelihood_of_the_beetles(beetles_file):
    density = bugs2c.compile(beetles_file).log_density(jacobian=False)
    found = optimize.minimize(lambda x: [-each for each in density.with_gradient(x)], density.point(), jac=True)
    assert density.natural(found.x)["beta"] == pytest.approx(34.27 / (1 + 2.912**2 * 1e-3), abs=0.05)


def test_a_wishart_unknown_has_cholesky_coordinates():
    scale, v = np.array([[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 3]]), RANDOM.normal(size=(4, 3))
    code = "model { P[1:3, 1:3] ~ dwish(R[,], 5)  for (i in 1:4) { v[i, 1:3] ~ dmnorm(zero[], P[,]) } }"
    density = bugs2c.compile(code=code).log_density({"R": scale, "v": v, "zero": np.zeros(3)})
    posterior, gaps = stats.wishart(5 + 4, np.linalg.inv(scale + v.T @ v)), []

    def slopes(function, point):
        return np.array([(function(point + step) - function(point - step)) / 2e-5 for step in 1e-5 * np.eye(6)])

    for point in 0.5 * RANDOM.normal(size=(3, 6)):
        matrix = density.natural(point, "P")["P"]
        jacobian = slopes(lambda at: density.natural(at)["P"][np.tril_indices(3)], point)
        gaps.append(density(point) - posterior.logpdf(matrix) - np.linalg.slogdet(jacobian)[1])
        np.testing.assert_allclose(density.with_gradient(point)[1], slopes(density, point), atol=1e-5)
        np.testing.assert_allclose(density.point({"P": matrix}), point)
    assert np.ptp(gaps) < 1e-7


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("a ~ dnorm(0, 1);  b ~ dunif(a, 9);  y ~ dnorm(b, 1)", "bound"),
        ("a ~ dnorm(0, 1);  b <- cut(a);  c ~ dnorm(b, 1);  y ~ dnorm(c, 1)", "a is used through cut"),
        ("a ~ dpois(500);  b ~ dnorm(0, 1);  y ~ dnorm(a + b, 1)", "a is (discrete|a count)"),
    ],
)
def test_a_model_with_no_such_density_is_refused_with_the_cause(statements, cause):
    with pytest.raises(bugs2c.BugsError, match=f"no log density.*{cause}"):
        bugs2c.compile(code=f"model {{ {statements} }}").log_density({"y": 1})


def test_a_models_inputs_are_listed_with_no_data(beetles_file):
    variables = bugs2c.compile(beetles_file).variables()
    assert {v.name: v.rank for v in variables if not (v.is_stochastic or v.is_logical)} == {"N": 0, "n": 1, "x": 1}
    assert {v.name for v in variables if v.is_stochastic} == {"alpha.star", "beta", "r"}
    assert {v.name for v in variables if v.is_logical} == {"alpha", "p", "r.hat", "odds.ratio"}
