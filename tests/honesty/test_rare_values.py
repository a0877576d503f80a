"""An indicator that is seldom on is doubted only if a chain never had it on, and that value has mass."""

import numpy as np
import pytest

import bugs2c

SWITCHES = """model {
  for (k in 1:12) { on[k] ~ dbern(0.5)  size[k] ~ dnorm(0, 1)  y[k] ~ dnorm(on[k] * size[k], w) }
}"""


def switched_on_with(chance, draws):
    # At y = 0 the odds of being on are 1 / sqrt(1 + w).
    data = {"y": np.zeros(12), "w": (1 / chance - 1) ** 2 - 1}
    return bugs2c.compile(code=SWITCHES).sample(data, monitor=["on"], draws=draws, seed=1, threads=1)


def test_short_visits_count_as_moves():
    fit = switched_on_with(0.007, 4000)
    assert "never moved" not in str(fit.verdict)
    by_chain = np.asarray(fit["on"]).mean(axis=1).ravel()
    assert abs(by_chain.mean() - 0.007) < 4 * by_chain.std(ddof=1) / np.sqrt(by_chain.size)


@pytest.mark.parametrize(("chance", "is_doubted"), [(0.0012, True), (0.0008, False)])
def test_a_value_that_was_never_drawn_is_doubted_unless_it_is_negligible(chance, is_doubted):
    fit = switched_on_with(chance, 200)
    assert not np.asarray(fit["on"]).any(axis=1).all()
    assert ("never moved" in str(fit.verdict)) == is_doubted
