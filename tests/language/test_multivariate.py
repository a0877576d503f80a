"""Distributions of vectors, matrices and maps: densities against scipy, and moments against closed forms."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

from bugs2c.language.distributions import ALL
from bugs2c.language.ecology import ECOLOGY

mu, p = np.array([1.0, -2, 0.5]), np.array([1.0, 3, 4])
T = np.array([[4.0, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])
S = np.linalg.inv(T)
east, north = np.array([0.0, 1, 0.3]), np.array([0.0, 0.2, 0.9])
DATA = {"mu": mu, "p": p, "T": T, "east": east, "north": north, "at": [0.3, -1, 2], "W": S + 1}


def distances(east, north):
    return np.hypot(east[:, None] - east, north[:, None] - north)


def exponential(d):
    return np.exp(-((0.8 * d) ** 1.5))


def matern(d):
    return np.where(d > 0, (1.3 * d) ** 2 * special.kv(2, 1.3 * d + 1e-99) / 2, 1)


def disc(d):
    u = np.minimum(d / 1.1, 1)
    return 2 / np.pi * (np.arccos(u) - u * np.sqrt(1 - u * u))


def chance_of_sample(items):
    return sum(p[i] / p.sum() * p[j] / (p.sum() - p[i]) for i, j in permutations(items))


def normal(covariance):
    return "at", stats.multivariate_normal(mu, covariance).logpdf(DATA["at"]), mu, np.diag(covariance)


share, included = p / 8, 1 - np.array([chance_of_sample({0, 1, 2} - {k}) for k in range(3)])
CASES = {  # a value, its log density, the mean and the variance
    "dmnorm(mu, T)": normal(S),
    "dmnorm.vcov(mu, T)": normal(T),
    "spatial.exp(mu, east, north, 2, 0.8, 1.5)": normal(exponential(distances(east, north)) / 2),
    "spatial.disc(mu, east, north, 2, 1.1)": normal(disc(distances(east, north)) / 2),
    "spatial.matern(mu, east, north, 2, 1.3, 2)": normal(matern(distances(east, north)) / 2),
    "dmt(mu, T, 9)": ("at", stats.multivariate_t(mu, S, 9).logpdf(DATA["at"]), mu, np.diag(S) * 9 / 7),
    "dmulti(p, 6)": ("c(0, 2, 4)", stats.multinomial(6, share).logpmf([0, 2, 4]), 6 * share, 6 * share * (1 - share)),
    "ddirch(p)": ("c(0.2, 0.3, 0.5)", stats.dirichlet(p).logpdf([0.2, 0.3, 0.5]), share, share * (1 - share) / 9),
    "dsample(p, 2)": ("c(1, 0, 1)", np.log(4 / 19), included, included * (1 - included)),
    "dwish(T, 6)": ("W", stats.wishart(6, S).logpdf(S + 1), 6 * S, stats.wishart(6, S).var()),
}


@pytest.fixture(scope="module")
def fit(run):
    lines = []
    for k, (law, (value, *_)) in enumerate(CASES.items()):
        cells = "1:3, 1:3" if value == "W" else "1:3"
        lines += [f"l{k} <- logdensity.{law.removeprefix('d').replace('(', f'({value}, ', 1)}"]
        lines += [f"drawn{k}[{cells}] ~ {law}  sampled{k}[{cells}] ~ {law}"]
        lines += [f"child{k} ~ dloglik(-1.0E-200 * abs(sum(sampled{k})))"]
    return run("\n".join(lines), DATA, [f"{name}{k}" for k in range(len(CASES)) for name in ("l", "drawn", "sampled")])


@pytest.mark.parametrize(("k", "law"), list(enumerate(CASES)))
def test_density_draws_and_updates(k, law, fit, assert_mean):
    _, log_density, mean, variance = CASES[law]
    assert fit[f"l{k}"][0, 0] == pytest.approx(log_density, rel=1e-10)
    for draws in (fit[f"drawn{k}"], fit[f"sampled{k}"]):
        assert_mean(draws, mean)
        assert_mean((draws - mean) ** 2, variance)


def test_every_entry_has_a_test():
    text = Path(__file__).read_text() + Path(__file__).with_name("test_nimble.py").read_text()
    names = {
        entry.name.removesuffix(".centred").removesuffix(".observed")
        for entry in set(ALL) - set(ECOLOGY)
        if entry.rank or entry.predicts
    }
    assert [name for name in names if f"{name}(" not in text] == []


# Areas 1 to 4 are linked, and area 5 is an island.
MAP = {"adj": [2, 3, 1, 3, 1, 2, 4, 3], "w": [1, 2, 1, 1, 2, 1, 3, 3], "num": [2, 2, 3, 1, 0]}
WEIGHTS = np.zeros((5, 5))
WEIGHTS[np.repeat(range(5), MAP["num"]), np.subtract(MAP["adj"], 1)] = MAP["w"]
INTRINSIC = np.linalg.pinv(np.diag(WEIGHTS.sum(axis=1)) - WEIGHTS)
CHAIN = np.linalg.pinv(np.diff(np.eye(4), axis=0).T @ np.diff(np.eye(4), axis=0))


def products(draws):
    cells = draws.reshape(*draws.shape[:2], -1)
    return cells[..., :, None] * cells[..., None, :]


def test_intrinsic_fields(run, assert_mean):
    code = """
        a[1:5] ~ car.normal(adj[], w[], num[], tau[1])
        b[1:5] ~ car.l1(adj[], w[], num[], tau[2])
        c[1:4] ~ rand.walk(tau[3])
        d ~ drw1(tau[4], 1:4)
        for (k in 1:4) { tau[k] ~ dgamma(8, 4) }
        e[1:2, 1:5] ~ mv.car(adj[], w[], num[], omega[, ])
        omega[1:2, 1:2] ~ dwish(T[1:2, 1:2], 12)
    """
    fit = run(code, MAP | {"T": T}, ["a", "b", "c", "d", "e", "tau", "omega"])
    assert_mean(fit["tau"], 2)  # a wrong power of tau would move it from its prior
    assert_mean(fit["omega"], 12 * np.linalg.inv(T[:2, :2]))
    assert_mean(products(fit["a"]), INTRINSIC * 4 / 7)
    assert_mean(np.abs(fit["b"][..., 3] - fit["b"][..., 2]), 4 / 7 / 3)
    assert_mean(products(fit["c"]), CHAIN * 4 / 7)
    assert_mean(products(fit["d"]), CHAIN * 4 / 7)
    assert_mean(products(fit["e"]), np.kron(T[:2, :2] / 9, INTRINSIC))
    np.testing.assert_allclose([fit[name].sum(axis=-1) for name in "abcd"], 0, atol=1e-9)


def test_proper_car_in_both_orders(run, assert_mean):
    M = np.array([0.5, 1, 2, 1, 3])
    C = 0.2 * WEIGHTS * M[:, None]
    seen = np.array([0.3, 1.2, 2.5, 1.9, -1])
    code = """
        for (i in 1:5) { level[i] <- 1 }
        s[1:5] ~ car.proper(level[], C[], adj[], num[], M[], 2, 0.7)
        seen[1:5] ~ car.proper(adj[], C[], num[], level[], M[], 2, gamma)
        gamma ~ dunif(min.bound(C[], adj[], num[], M[]), max.bound(C[], adj[], num[], M[]))
    """
    data = {"adj": MAP["adj"], "num": MAP["num"], "M": M, "C": C[C > 0], "seen": seen}
    fit = run(code, data, ["s", "gamma"])

    def law(gamma):
        return stats.multivariate_normal(np.ones(5), np.linalg.inv(2 * (np.eye(5) - gamma * C) / M[:, None]))

    roots = np.linalg.eigvals(C).real
    moments = integrate.quad_vec(lambda g: law(g).pdf(seen) * np.array([1, g]), 1 / roots.min(), 1 / roots.max(), 1e-6)
    assert_mean(products(fit["s"] - 1), law(0.7).cov)
    assert_mean(fit["gamma"], moments[0][1] / moments[0][0])


@pytest.mark.parametrize(
    ("law", "correlation"),
    [
        ("spatial.exp({}, 0.8, 1.5)", exponential),
        ("spatial.disc({}, 1.1)", disc),
        ("spatial.matern({}, 1.3, 2)", matern),
    ],
)
def test_kriging(law, correlation, run, assert_mean):
    code = f"""
        for (t in 1:2) {{ field[t, 1:3] ~ {law.format("mu[], east[], north[], tau[t]")} }}
        joint[1:3] ~ spatial.pred(level[], x[], y[], field[2, ])
        for (j in 1:3) {{ single[j] ~ spatial.unipred(level[j], x[j], y[j], field[2, ]) }}
    """
    x, y, level = np.array([0.5, 0.6, 1]), np.array([0.5, 0.3, 0.2]), np.array([3.0, 4, 5])  # the last is an old site
    data = {"field": [[0, 0, 0], DATA["at"]], "tau": [9, 2], "x": x, "y": y, "level": level}
    fit = run(code, data | {"mu": mu, "east": east, "north": north}, ["joint", "single"])
    R = correlation(distances(np.append(east, x), np.append(north, y)))
    weights = R[3:, :3] @ np.linalg.inv(R[:3, :3])
    mean, covariance = level + weights @ (DATA["at"] - mu), (R[3:, 3:] - weights @ R[:3, 3:]) / 2
    assert_mean(fit["joint"], mean)
    assert_mean(products(fit["joint"] - mean), covariance)
    assert_mean(fit["single"], mean)
    assert_mean(products(fit["single"] - mean), np.diag(np.diag(covariance)))


def test_scaled_wishart(run, assert_mean):
    fit = run("omega[1:3, 1:3] ~ dscaled.wishart(p, 2)", {"p": p}, "omega")
    covariance = np.linalg.inv(fit["omega"])
    sd = np.sqrt(np.diagonal(covariance, axis1=2, axis2=3))
    assert_mean(sd < 1.5 * p, 2 * stats.t.cdf(1.5, 2) - 1)
    assert_mean(covariance[..., 0, 1] / (sd[..., 0] * sd[..., 1]) < 0.6, 0.8)


def test_the_deviance_of_an_observed_proper_field(run):
    C, M, seen = (
        np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]),
        np.array([1, 0.5, 1]),
        np.array([[1, 2, 0], [0, -1, 3]]),
    )
    code = """
        for (t in 1:2) { x[t, 1:3] ~ car.proper(m[], C[], adj[], num[], M[], tau, gamma) }
        for (i in 1:3) { m[i] <- b * i }
        b ~ dnorm(0, 1)  tau ~ dgamma(2, 1)  gamma ~ dunif(-1, 1)
    """
    data = {"x": seen, "C": C[C > 0], "adj": [2, 1, 3, 2], "num": [1, 2, 1], "M": M}
    fit = run(code, data, ["b", "tau", "gamma", "deviance"], draws=10)
    for b, tau, gamma, deviance in zip(*(fit[name][0] for name in ("b", "tau", "gamma", "deviance")), strict=True):
        law = stats.multivariate_normal(b * np.arange(1, 4), np.linalg.inv(tau * (np.eye(3) - gamma * C) / M[:, None]))
        assert deviance == pytest.approx(-2 * law.logpdf(seen).sum())
