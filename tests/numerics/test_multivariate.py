"""Linear algebra, and the variates that take or give arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

DRAWS = 5000
SIZES = [1, 2, 3, 9, 64, 131]


def positive_definite(n):
    root = np.random.default_rng(n).normal(size=(n, n + 2))
    return root @ root.T + np.eye(n)


@pytest.mark.parametrize("n", SIZES)
def test_factor_solve_and_invert(c, n):
    a = positive_definite(n)
    factor, x = a.copy(), np.arange(1.0, n + 1)
    assert c.cholesky(factor, n)
    assert_allclose(factor, np.linalg.cholesky(a), atol=1e-12)
    for solve, matrix in [(c.solve_lower, factor), (c.solve_upper, factor.T)]:
        solution = matrix @ x
        solve(factor, n, solution)
        assert_allclose(solution, x, rtol=1e-10)
    inverse = np.full((n, n), np.nan)
    c.invert_factor(factor, n, inverse)
    assert_allclose(inverse, np.linalg.inv(a), atol=1e-13)
    c.invert_factor(factor, n, factor)
    assert_array_equal(factor, inverse.T)


@pytest.mark.parametrize("a", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[1, 0], [np.nan, 1]], [[np.inf, 0], [0, 1]]])
def test_cholesky_refuses(c, a):
    assert not c.cholesky(np.array(a, float), 2)


def ring_laplacian(n):
    return 2 * np.eye(n) - np.roll(np.eye(n), 1, 0) - np.roll(np.eye(n), -1, 0)


def graded(n):
    scales = np.geomspace(1e-90, 1, n)
    return positive_definite(n) * np.outer(scales, scales)


MATRICES = {
    "random": lambda n: positive_definite(n) - n * np.eye(n),
    "huge": lambda n: positive_definite(n) * 1e250,
    "tiny": lambda n: positive_definite(n) * 1e-250,
    "graded": graded,
    "repeated": ring_laplacian,
    "rank one": lambda n: np.ones((n, n)),
    "diagonal": lambda n: np.diag(np.arange(n, 0.0, -1)),
    "zero": lambda n: np.zeros((n, n)),
}


@pytest.mark.parametrize("kind", MATRICES)
@pytest.mark.parametrize("n", SIZES)
def test_eigen(c, n, kind):
    a = MATRICES[kind](n)
    values, alone, vectors, work = np.empty(n), np.empty(n), np.empty((n, n)), np.empty(n)
    c.symmetric_eigen(a.copy(), n, values, vectors, work)
    c.symmetric_eigen(a.copy(), n, alone, c.ffi.NULL, work)
    tolerance = 1e-14 * n * abs(a).max()
    assert_allclose([values, alone], [np.linalg.eigvalsh(a)] * 2, rtol=0, atol=tolerance)
    assert_allclose(vectors @ a, values[:, None] * vectors, rtol=0, atol=tolerance)
    assert_allclose(vectors @ vectors.T, np.eye(n), atol=1e-13)


def test_eigen_of_nan(c):
    values, vectors = np.empty(2), np.empty((2, 2))
    c.symmetric_eigen(np.array([[np.nan, 0], [0, 1]]), 2, values, vectors, np.empty(2))
    assert np.isnan(values).all()
    assert np.isnan(vectors).all()


@pytest.mark.parametrize("scale", [1, 1e-300])
def test_category(c, rng, scale):
    weights = np.array([0, 1, 0, 5, 0.2, np.nan, 2, 0]) * scale
    counts = np.bincount([c.draw_category(rng, weights, 8) for _ in range(DRAWS)], minlength=8)
    is_possible = weights > 0
    assert not counts[~is_possible].any()
    assert stats.chisquare(counts[is_possible], DRAWS * np.array([1, 5, 0.2, 2]) / 8.2).pvalue > 1e-5
    assert c.draw_category(rng, np.zeros(3), 3) == -1


@pytest.mark.parametrize("alpha", [[2, 0, 5, 0.3], [0.3, 0, 0.2, 0.5], [1e6, 0, 1, 3e6]])
def test_dirichlet(c, rng, assert_fits, alpha):
    x = np.tile(np.array(alpha, float), (DRAWS, 1))
    for row in x:
        c.draw_dirichlet(rng, row, 4, row)
    assert_allclose(x.sum(1), 1)
    assert not x[:, 1].any()
    for i in (0, 2, 3):
        assert_fits(x[:, i], stats.beta(alpha[i], sum(alpha) - alpha[i]).cdf)


def test_vague_dirichlet_picks_a_corner(c, rng):
    x = np.tile([1e-6, 3e-6], (DRAWS, 1))
    for row in x:
        c.draw_dirichlet(rng, row, 2, row)
    assert x.min() >= 1e-300
    assert stats.binomtest(int((x[:, 0] > 0.5).sum()), DRAWS, 0.25).pvalue > 1e-5


@pytest.mark.parametrize("total", [1, 20, 1e9])
def test_multinomial(c, rng, assert_fits, total):
    weights, x = np.array([0, 3, 1e-8, 0, 1, 4.0]), np.empty((DRAWS, 6))
    for row in x:
        c.draw_multinomial(rng, weights, 6, total, row)
    assert (x.sum(1) == total).all()
    for counts, weight in zip(x.T, weights, strict=True):
        assert_fits(counts, stats.binom(total, weight / weights.sum()).cdf, is_discrete=True)


@pytest.mark.parametrize(("n", "k"), [(1, 0.5), (2, 2), (3, 2.2), (10, 500)])
def test_wishart(c, rng, assert_fits, n, k):
    r, x, work = positive_definite(n), np.empty((DRAWS, n, n)), np.empty((n, n))
    for matrix in x:
        assert c.draw_wishart(rng, r.copy(), k, n, matrix, work)
    assert_array_equal(x, x.transpose(0, 2, 1))
    for direction in [np.eye(n)[0], np.eye(n)[-1], np.ones(n)]:
        assert_fits(x @ direction @ direction / (direction @ np.linalg.solve(r, direction)), stats.chi2(k).cdf)
    assert_fits(np.einsum("ij,dji", r, x), stats.chi2(n * k).cdf)
    assert not c.draw_wishart(rng, r.copy(), n - 1, n, x[0], work)
    assert not c.draw_wishart(rng, -r, k, n, x[0], work)


@pytest.mark.parametrize("n", [1, 2, 12])
def test_canonical_normal(c, rng, assert_fits, n):
    precision, mean = positive_definite(n), np.arange(1.0, n + 1)
    x = np.tile(precision @ mean, (DRAWS, 1))
    for row in x:
        assert c.draw_canonical_normal(rng, precision.copy(), row, n)
    white = (x - mean) @ np.linalg.cholesky(precision)
    assert_fits(white.ravel(), special.ndtr)
    assert_fits((white**2).sum(1), stats.chi2(n).cdf)
    assert not c.draw_canonical_normal(rng, -precision, x[0], n)
