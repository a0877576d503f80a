import numpy as np
import pytest

import bugs2c


@pytest.fixture(scope="session")
def run():
    """Sample the statements of a model, with a fixed seed."""

    def run(statements, data=None, monitor=None, *, dialect=None, before="", **options):
        model = bugs2c.compile(code=f"{before} model {{\n{statements}\n}}", data=data, dialect=dialect)
        return model.sample(monitor=monitor, **{"chains": 1, "draws": 20000, "seed": 1, "threads": 1} | options)

    return run


@pytest.fixture(scope="session")
def assert_mean():
    """Assert that draws (chain, draw, ...) have this mean, to within 5 Monte Carlo errors by batch means."""

    def check(draws, expected):
        batches = np.reshape(draws, (40, -1, *np.shape(draws)[2:])).mean(axis=1)
        mean, error = batches.mean(axis=0), batches.std(axis=0, ddof=1) / np.sqrt(40)
        assert np.all(np.abs(mean - expected) <= 5 * error + 1e-9), f"{mean} +- {error} is not {expected}"
        assert np.all(error <= 0.1 * np.std(draws, axis=(0, 1)) + 1e-9), "it mixes too slowly to judge"

    return check


@pytest.fixture(scope="session")
def assert_gradient():
    """Assert that the gradient of a model's log density matches central differences."""

    def check(model, values, rtol=1e-5):
        density = model.log_density()
        x = density.point(values)
        differences = [(density(x + step) - density(x - step)) / 2e-4 for step in 1e-4 * np.eye(len(x))]
        gradient = density.with_gradient(x)[1]
        assert len(x) and np.all(gradient != 0)
        np.testing.assert_allclose(gradient, differences, rtol=rtol, atol=rtol * np.abs(differences).max() / 100)

    return check
