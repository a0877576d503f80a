"""Work that zeros in the data make idle is dropped at bind. Nothing else may change."""

import numpy as np
import pytest
from scipy import special, stats

import bugs2c

RANDOM = np.random.default_rng(5)
STAGES = """model {
    for (t in 1:T) {
        logit(live[t]) <- u[t];  u[t] ~ dnorm(0, 1)
        for (r in 1:K) { for (s in 1:K) { move[r, s, t] <- live[t] * mask[r, s] } }
    }
    where[1:K, 1:K, 1] <- move[, , 1]
    for (t in 2:T) { where[1:K, 1:K, t] <- where[, , t - 1] %*% move[, , t] }
    for (r in 1:K) {
        for (t in 1:T) { for (s in 1:K) { p[r, (t - 1) * K + s] <- where[r, s, t] / T } }
        p[r, K * T + 1] <- 1 - sum(p[r, 1:(K * T)])
        y[r, ] ~ dmulti(p[r, ], n[r])
    }
}"""
RUNNING = """model {
    for (t in 1:T) {
        w[t] ~ dnorm(0.5, 1)
        before[t] <- prod(w[1:(t - 1)]);  after[t] <- sum(w[t:T] * x[t:T]);  unread[t] <- 2 * after[t]
        y[t] ~ dnorm(before[t] + after[t], 1)
    }
}"""
DESIGN = """model {
    for (k in 1:P) { b[k] ~ dnorm(0, 1) }
    for (i in 1:N) { y[i] ~ dnorm(inprod(X[i, ], b[]), 1) }
}"""


def check_density(density, exact):
    """Returns a point, after comparing the density and its gradient there and elsewhere."""
    points = RANDOM.normal(0.3, 0.5, size=(3, len(density.names)))
    assert np.ptp([density(point) - exact(density.natural(point)) for point in points]) < 1e-8
    steps = 1e-4 * np.eye(points.shape[1])
    slopes = [(density(points[0] + step) - density(points[0] - step)) / 2e-4 for step in steps]
    np.testing.assert_allclose(density.with_gradient(points[0])[1], slopes, rtol=1e-5, atol=1e-5)
    return points[0]


def sweep_work(model, data):
    fit = model.sample(data, monitor="deviance", chains=1, burnin=0, draws=20, seed=1, progress=False)
    return sum(move.work for move in fit.record.chains[0].moves)


@pytest.fixture(scope="module")
def stages():
    return bugs2c.compile(code=STAGES)


def stage_data(mask, years=4):
    size = len(mask)
    y = RANDOM.multinomial(np.full(size, 30), stage_cells(np.zeros(years), mask)[1])
    return {"T": years, "K": size, "mask": mask, "n": np.full(size, 30), "y": y}


def stage_cells(u, mask):
    where = np.array([np.linalg.matrix_power(mask, t + 1) * p for t, p in enumerate(np.cumprod(special.expit(u)))])
    p = np.hstack(list(where)) / len(u)
    return np.moveaxis(where, 0, -1), np.column_stack([p, 1 - p.sum(axis=1)])


def banded(size, bands):
    return sum(np.eye(size, k=k) for k in range(bands)) / bands


@pytest.mark.parametrize("bands", [1, 2, 12])
def test_products_of_matrices_keep_their_density_and_every_cell(stages, bands):
    mask = banded(12, bands)
    data = stage_data(mask)

    def exact(values):
        return special.xlogy(data["y"], stage_cells(values["u"], mask)[1]).sum() - np.sum(values["u"] ** 2) / 2

    density = stages.log_density(data)
    point = check_density(density, exact)
    read = density.natural(point, ["u", "where", "p"])
    for name, cells in zip(["where", "p"], stage_cells(read["u"], mask), strict=True):
        np.testing.assert_allclose(read[name], cells, atol=1e-14)


def test_the_deviance_of_counts_that_are_mostly_zero_has_its_constants(stages):
    mask = banded(12, 2)
    data = stage_data(mask)
    fit = stages.sample(data, monitor=["u", "deviance"], chains=1, burnin=0, draws=3, seed=1, progress=False)
    for u, deviance in zip(fit["u"][0], fit["deviance"][0], strict=True):
        assert deviance == pytest.approx(-2 * stats.multinomial.logpmf(data["y"], 30, stage_cells(u, mask)[1]).sum())


def test_sparse_matrices_cost_far_less_than_dense_ones(stages):
    assert 8 * sweep_work(stages, stage_data(banded(20, 1))) < sweep_work(
        stages, stage_data(RANDOM.random((20, 20)) / 20)
    )


def test_a_count_in_a_cell_that_the_data_close_is_refused(stages):
    data = stage_data(banded(12, 1))
    data["y"][0] = 30 * (np.arange(49) == 5)
    with pytest.raises(bugs2c.BugsError, match=r"y\[1,1:49\]"):
        stages.sample(data, chains=1, draws=1, progress=False)


@pytest.fixture(scope="module")
def running():
    return bugs2c.compile(code=RUNNING)


def running_data(length):
    return {"T": length, "x": np.arange(length, 0, -1) % 3, "y": RANDOM.normal(size=length)}


@pytest.mark.parametrize("length", [1, 3, 8, 9, 40, 398, 402])
def test_sums_and_products_over_a_growing_range(running, length):
    data = running_data(length)

    def parts(w):
        return np.cumprod([1, *w[:-1]]), np.cumsum((w * data["x"])[::-1])[::-1]

    def exact(values):
        return -np.sum((data["y"] - sum(parts(values["w"]))) ** 2 + (values["w"] - 0.5) ** 2) / 2

    density = running.log_density(data)
    read = density.natural(check_density(density, exact), ["w", "before", "unread"])
    np.testing.assert_allclose([read["before"], read["unread"] / 2], parts(read["w"]), atol=1e-12)


def test_a_growing_range_costs_its_length(running):
    """A sweep visits each cell, so four times the length is 16 times the work, and would be 64."""
    assert sweep_work(running, running_data(80)) < 25 * sweep_work(running, running_data(20))


@pytest.mark.parametrize("share", [0.05, 0.15, 0.3, 0.9])
def test_a_regression_on_a_sparse_design_has_its_exact_posterior(share):
    design = RANDOM.normal(size=(60, 20)) * (RANDOM.random((60, 20)) < share)
    design[0], design[:, 0] = 0, 0
    y = RANDOM.normal(size=60)
    data = {"N": 60, "P": 20, "X": design, "y": y}
    covariance = np.linalg.inv(design.T @ design + np.eye(20))
    b = bugs2c.compile(code=DESIGN).sample(data, monitor="b", chains=1, draws=4000, seed=1, progress=False)["b"][0]
    sd = np.sqrt(np.diag(covariance))
    assert np.all(np.abs(b.mean(axis=0) - covariance @ design.T @ y) < 0.2 * sd)
    np.testing.assert_allclose(b.std(axis=0), sd, rtol=0.15)


def test_a_dirichlet_of_each_length_stays_conjugate():
    model = bugs2c.compile(
        code="""model {
            for (g in 1:2) { p[g, 1:n[g]] ~ ddirch(a[1:n[g]]) }
            for (i in 1:N) { y[i] ~ dcat(p[group[i], 1:n[group[i]]]) }
        }"""
    )
    data = {"n": [30, 40], "a": np.ones(40), "N": 50, "group": [1, 2] * 25, "y": RANDOM.integers(1, 30, 50)}
    assert "conjugate Dirichlet" in model.explain(data)


def test_zeros_do_not_break_a_cycle():
    """x[1] and x[2] are each other's parents whatever the weights, so each is drawn from its own line alone."""
    code = "model { for (i in 1:2) { x[i] ~ dnorm(m[i], 1);  m[i] <- w[i] * x[3 - i] } }"
    fit = bugs2c.compile(code=code).sample({"w": [0, 0.5]}, monitor="x", chains=1, draws=4000, seed=1, progress=False)
    assert fit["x"][0].std(axis=0) == pytest.approx([1, np.sqrt(1.25)], rel=0.08)


def test_a_very_long_growing_range_binds(running):
    """Links to each term of each sum would pass the limit of 2^31."""
    density = running.log_density(running_data(70_000))
    assert np.isfinite(density(np.full(70_000, 0.5)))


def test_a_gap_at_the_end_of_a_growing_range_is_still_refused():
    code = "model { for (t in 1:5) { y[t] ~ dnorm(b * sum(x[1:t]), 1) }  b ~ dnorm(0, 1) }"
    with pytest.raises(bugs2c.BugsError, match=r"x\[5\] is NA"):
        bugs2c.compile(code=code).log_density({"x": [1, 2, 3, 4, np.nan], "y": np.ones(5)})
