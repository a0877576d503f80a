"""Draws against an exact answer or against other draws, within Monte Carlo error."""

import numpy as np

BATCHES = 25  # in each chain


def mean_and_error(draws):
    """By batch means, which owe nothing to the product's own statistics."""
    chains, length = draws.shape
    means = draws[:, : length - length % BATCHES].reshape(chains * BATCHES, -1).mean(axis=1)
    return means.mean(), means.std(ddof=1) / np.sqrt(len(means))


def assert_moments(draws, mean, variance, most_error=0.03):
    """The draws have these, within Monte Carlo error, and that error is at most this many sds."""
    for values, right in ((draws, mean), ((draws - mean) ** 2, variance)):
        found, error = mean_and_error(values)
        assert abs(found - right) < 4.5 * error + 1e-9
    assert mean_and_error(draws)[1] < most_error * np.sqrt(variance)


def assert_same_posterior(first, second, nodes):
    for node in nodes:
        a, b = np.asarray(first[node]), np.asarray(second[node])
        cuts = np.quantile(b, [0.1, 0.9])
        for summary in (lambda x: x, lambda x, cuts=cuts: x <= cuts[0], lambda x, cuts=cuts: x < cuts[1]):
            (one, error), (other, other_error) = mean_and_error(1.0 * summary(a)), mean_and_error(1.0 * summary(b))
            assert abs(one - other) <= 4.5 * np.hypot(error, other_error), node
        assert np.hypot(mean_and_error(a)[1], mean_and_error(b)[1]) < 0.08 * b.std(), node
