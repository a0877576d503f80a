"""The vector maths. tests/c/test_math.c also holds the elementary functions to libm."""

import mpmath
import numpy as np
import pytest
from scipy import special

SIZES = np.concatenate(
    [np.geomspace(5e-324, 1e308, 3000), np.linspace(0, 40, 4001), np.linspace(700, 760, 200), [np.inf, np.nan]]
)
ALL = np.concatenate([SIZES, -SIZES])


def positive_only(function):
    return lambda x: np.where(x > 0, function(x), np.nan)


def loggam(x):
    return np.where(x < 1e-300, -np.log(x), special.gammaln(x))  # scipy overflows at subnormals


def vectorised(c, name, x):
    result = np.empty_like(x)
    getattr(c, "map_" + name)(x, result, len(x))
    return result


@pytest.mark.parametrize(
    ("name", "reference", "x", "relative", "absolute"),
    [
        ("exp", np.exp, ALL, 1e-15, 1e-323),
        ("expm1", np.expm1, ALL, 1e-15, 0),
        ("log", np.log, ALL, 1e-15, 0),
        ("log1p", np.log1p, ALL, 1e-15, 0),
        ("log1p_unit", np.log1p, SIZES[SIZES <= 1], 1e-15, 0),
        ("loggam", positive_only(loggam), ALL, 2e-15, 1e-14),
        ("digamma", positive_only(special.digamma), ALL, 2e-15, 1e-14),
        ("phi", special.ndtr, ALL, 5e-13, 1e-308),
        ("log_phi", special.log_ndtr, ALL, 5e-13, 1e-308),
    ],
)
def test_against_scipy(c, name, reference, x, relative, absolute):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(vectorised(c, name, x), reference(x), rtol=relative, atol=absolute)


def test_normal_tails_against_mpmath(c):
    x = np.linspace(-37, 37, 297)
    with mpmath.workdps(30):
        phi = [float(mpmath.ncdf(z)) for z in x]
        log_phi = [float(mpmath.log(mpmath.ncdf(z)) if z < 0 else mpmath.log1p(-mpmath.ncdf(-z))) for z in x]
    np.testing.assert_allclose(vectorised(c, "phi", x), phi, rtol=3e-14)
    np.testing.assert_allclose(vectorised(c, "log_phi", x), log_phi, rtol=3e-14)


@pytest.mark.parametrize("x", [1e-300, 1e-3, 0.5, 7.9, 8, 30, 1e6, 1e16, 1e250])
def test_log_rising_against_mpmath(c, x):
    steps = [0, 0.5, 1, 7.5, 100, 1e9]
    with mpmath.workdps(300):
        exact = [float(mpmath.loggamma(mpmath.mpf(x) + n) - mpmath.loggamma(x)) for n in steps]
    np.testing.assert_allclose([c.scalar_log_rising(x, n) for n in steps], exact, rtol=1e-14, atol=1e-13)


def test_exact_values(c):
    assert (c.scalar_loggam(1), c.scalar_loggam(2), c.scalar_phi(0)) == (0, 0, 0.5)
    assert vectorised(c, "exp", np.zeros(1))[0] == 1


@pytest.mark.parametrize("name", ["loggam", "digamma", "phi", "log_phi"])
def test_scalar_twins(c, name):
    x = ALL[::50].copy()
    twin = [getattr(c, "scalar_" + name)(value) for value in x]
    np.testing.assert_allclose(twin, vectorised(c, name, x), rtol=1e-14, atol=1e-14)
