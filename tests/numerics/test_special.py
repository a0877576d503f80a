"""Distribution functions and quantiles, at ordinary and extreme parameters."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

P = np.array([1e-100, 1e-20, 1e-6, 0.013, 0.31, 0.5001, 0.77, 0.993, 1 - 1e-9])
SHAPES = [1e-8, 0.001, 0.1, 0.5, 1, 2.5, 30, 1000, 2e5]
BETAS = [(0.001, 0.001), (0.5, 0.5), (1, 1), (2, 7.5), (0.01, 300), (40, 0.2), (3, 1e5), (4000, 900), (1e7, 3e7)]
DEGREES = [0.1, 1, 2.5, 30, 1e4, 1e12]


def at(function, points, *parameters):
    return np.array([function(float(x), *parameters) for x in points])


def test_probit(c):
    p = np.concatenate([np.geomspace(5e-324, 0.5, 500), np.linspace(0, 1, 501), [-1, 2, np.nan]])
    assert_allclose(at(c.probit, p), special.ndtri(p), rtol=2e-15)


def test_zeta(c):
    s = 1 + np.geomspace(1e-9, 1000, 200)
    assert_allclose(at(c.zeta, s), special.zeta(s), rtol=2e-15)


@pytest.mark.parametrize("shape", SHAPES)
def test_gamma(c, shape):
    x = np.concatenate([special.gammaincinv(shape, P), special.gammainccinv(shape, P), [0, 0.5, 3, np.inf]])
    assert_allclose(at(c.gamma_cdf, x, shape, 0), special.gammainc(shape, x), rtol=1e-10)
    assert_allclose(at(c.gamma_cdf, x, shape, 1), special.gammaincc(shape, x), rtol=1e-10)
    assert_allclose(at(c.gamma_quantile, P, shape), special.gammaincinv(shape, P), rtol=1e-10, atol=1e-307)


@pytest.mark.parametrize(("a", "b"), [*BETAS, (2e10, 5e10)])
def test_beta_cdf(c, a, b):
    mean, sd = stats.beta.mean(a, b), stats.beta.std(a, b)
    x = np.clip([*(mean + sd * np.array([-9, -3, -1, -0.01, 0.3, 2, 9])), 1e-30, 0.5, 1 - 1e-12], 0, 1)
    tolerance = 1e-9 if min(a, b) > 1e9 else 1e-10  # one rounding of x moves so narrow a distribution that much
    assert_allclose(at(c.beta_cdf, x, a, b, 0), special.betainc(a, b, x), rtol=tolerance, atol=1e-300)
    assert_allclose(at(c.beta_cdf, x, a, b, 1), special.betaincc(a, b, x), rtol=tolerance, atol=1e-300)


@pytest.mark.parametrize("b", [1e9, 1e14])
def test_lopsided_beta_cdf(c, b):
    """Against the finite sum for a = 3, since scipy loses half its digits here."""
    x = np.array([0.01, 1, 3.5, 5, 40]) / b
    with mpmath.workdps(50):
        n = int(b) + 2
        upper = [sum(mpmath.binomial(n, j) * p**j * (1 - p) ** (n - j) for j in range(3)) for p in map(mpmath.mpf, x)]
        assert_allclose(at(c.beta_cdf, x, 3, b, 0), [float(1 - tail) for tail in upper], rtol=1e-13)
        assert_allclose(at(c.beta_cdf, x, 3, b, 1), [float(tail) for tail in upper], rtol=1e-13)


@pytest.mark.parametrize(("a", "b"), BETAS)
def test_beta_quantile_brackets_p(c, a, b):
    x = at(c.beta_quantile, P, a, b)
    below, above = x * (1 - 1e-10), np.minimum(x * (1 + 1e-10) + 1e-307, 1)
    assert (special.betainc(a, b, below) <= P).all()
    assert (special.betaincc(a, b, above) <= 1 - P).all()
    assert (special.betainc(a, b, above) >= P * (1 - 1e-7)).all()


@pytest.mark.parametrize("k", DEGREES)
def test_t(c, k):
    x = np.array([-np.inf, -1e120, -1e8, -30, -2, -1e-5, 0, 0.7, 5, 1e200])
    assert_allclose(at(c.t_cdf, x, k), special.stdtr(k, x), rtol=1e-11)
    p = P[2:] if k < 1 else P
    quantiles = at(c.t_quantile, p, k)
    assert_allclose(special.stdtr(k, -abs(quantiles)), np.minimum(p, 1 - p), rtol=1e-11)
    assert_array_equal(np.sign(quantiles), np.sign(p - 0.5))
    assert at(c.t_quantile, [0, 0.5, 1], k).tolist() == [-np.inf, 0, np.inf]


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        *[("poisson", (mean,), stats.poisson(mean)) for mean in (1e-7, 0.8, 25, 1e5)],
        *[("binomial", (p, n), stats.binom(n, p)) for p, n in [(0.3, 1), (0.5, 12), (0.999, 400), (1e-6, 10**9)]],
        *[("negbin", (p, r), stats.nbinom(r, p)) for p, r in [(0.4, 3), (1e-4, 0.05), (0.99, 2000.5)]],
        ("hyper", (30, 50, 20, 2.5), stats.nchypergeom_fisher(80, 30, 20, 2.5)),
    ],
)
def test_count_quantiles(c, name, parameters, reference):
    quantile = getattr(c, name + "_quantile")
    k = at(quantile, P, *parameters)
    assert (reference.cdf(k) >= P).all()
    assert (reference.cdf(k - 1) < P).all()
    middle = k[2:-1]
    assert_array_equal(at(quantile, reference.cdf(middle), *parameters), middle)


@pytest.mark.parametrize(("k", "delta"), [(0.1, 0.5), (1, 1e-9), (2, 3), (7.5, 60), (300, 2), (3, 1e4), (5, 1e6)])
def test_noncentral_chi_squared(c, k, delta):
    reference = stats.ncx2(k, delta)
    x = np.append(reference.ppf(P[1:-1]), reference.isf(1 - P[-1]))
    assert_allclose(at(c.nchisqr_log_density, x[x > 1e-300], k, delta), reference.logpdf(x[x > 1e-300]), atol=1e-8)
    assert_allclose(at(c.nchisqr_cdf, x, k, delta), reference.cdf(x), rtol=1e-9)
    assert_allclose(at(c.nchisqr_quantile, P[1:], k, delta), x, rtol=1e-9, atol=1e-300)


def test_central_limits_of_noncentral_distributions(c):
    x = np.array([1e-5, 0.3, 4, 200])
    assert_allclose(at(c.nchisqr_log_density, x, 3, 0), stats.chi2.logpdf(x, 3), rtol=1e-12)
    assert_allclose(at(c.nchisqr_cdf, x, 3, 0), stats.chi2.cdf(x, 3), rtol=1e-12)
    for k in DEGREES:
        assert_allclose(at(c.nt_log_density, -x, 0, k), stats.t.logpdf(x, k), rtol=1e-9)
        assert_allclose(at(c.nt_cdf, -x, 0, k), stats.t.sf(x, k), rtol=1e-9)


def noncentral_t_log_density(x, delta, k):
    """The closed form in confluent hypergeometric functions, whose two terms can cancel to many digits."""
    with mpmath.workdps(30 + int(delta**2 / 2 + k)):
        x, delta, k = map(mpmath.mpf, (x, delta, k))
        z = delta * x / mpmath.sqrt(2 * (k + x * x))
        even = mpmath.gamma((k + 1) / 2) * mpmath.hyp1f1((k + 1) / 2, 0.5, z * z)
        odd = 2 * z * mpmath.gamma(k / 2 + 1) * mpmath.hyp1f1(k / 2 + 1, 1.5, z * z)
        scale = mpmath.exp(-(delta**2) / 2) / mpmath.sqrt(k * mpmath.pi) / mpmath.gamma(k / 2)
        return float(mpmath.log(scale * (1 + x * x / k) ** (-(k + 1) / 2) * (even + odd)))


@pytest.mark.parametrize("k", [0.2, 1, 4.5, 200])
@pytest.mark.parametrize("delta", [-3, 0.5, 25])
def test_noncentral_t(c, delta, k):
    x = np.array([-1e6, -4, -0.5, 0, 1, 3, 20, 27, 300])
    expected = [noncentral_t_log_density(value, delta, k) for value in x]
    assert_allclose(at(c.nt_log_density, x, delta, k), expected, rtol=1e-10, atol=1e-10)
    x = stats.nct.ppf(P[2:-1], k, delta)
    assert_allclose(at(c.nt_cdf, x, delta, k), stats.nct.cdf(x, k, delta), rtol=1e-8)


@pytest.mark.parametrize(
    ("n1", "n2", "m1", "psi"), [(3, 4, 7, 2), (10, 7, 9, 1), (300, 500, 400, 0.02), (50, 60, 30, 1e9), (0, 5, 2, 3)]
)
def test_noncentral_hypergeometric(c, n1, n2, m1, psi):
    x = np.arange(-1, n1 + 2)
    choose = stats.hypergeom.logpmf(x, n1 + n2, n1, m1)
    expected = special.log_softmax(choose + x * np.log(psi))
    assert_allclose(at(c.hyper_log_density, x, n1, n2, m1, psi), expected, atol=1e-10)
    assert_allclose(at(c.hyper_cdf, x, n1, n2, m1, psi), np.exp(expected).cumsum(), rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("zeta", (1,)),
        ("gamma_cdf", (1, 0, 0)),
        ("beta_cdf", (0.5, 1, -1, 0)),
        ("t_quantile", (1.5, 3)),
        ("binomial_quantile", (0.5, 0.5, 2.5)),
        ("nchisqr_cdf", (1, 2, -1)),
        ("nt_log_density", (1, 2, 0)),
        ("hyper_cdf", (1, 2, 2, 5, 1)),
    ],
)
def test_illegal_parameters_give_nan(c, name, arguments):
    assert np.isnan(getattr(c, name)(*arguments))


@pytest.mark.parametrize("nu", [0, 0.3, 1, 2.5, 17, 120.5])
def test_bessel_functions(c, nu):
    x = np.array([1e-2 if nu < 100 else 2, 0.5 + nu / 9, 3, nu + 0.99, nu + 1.01, 40, 333, 1e4, 1e8])
    envelope = np.where(x > nu, np.hypot(special.jv(nu, x), special.yv(nu, x)), 0)
    for found, reference in ((c.bessel_j, mpmath.besselj), (c.bessel_y, mpmath.bessely)):
        exact = np.array([float(reference(nu, at)) for at in x])
        assert np.all(np.abs([found(at, nu) for at in x] - exact) <= 1e-11 * np.maximum(envelope, np.abs(exact)))
    for found, exact in ((c.log_scaled_bessel_i, special.ive), (c.log_scaled_bessel_k, special.kve)):
        np.testing.assert_allclose([found(at, nu) for at in x], np.log(exact(nu, x)), rtol=1e-12, atol=1e-11)


@pytest.mark.parametrize("alpha", [0.6, 0.97, 1 - 2e-6, 1 + 5e-7, 1.001, 1.3, 1.999, 2])
@pytest.mark.parametrize("beta", [-0.9, 0, 0.4])
def test_the_stable_density_inverts_its_characteristic_function(c, alpha, beta):
    turn = np.exp(-0.5j * np.pi * beta * min(alpha, 2 - alpha))
    for z in (-6, -0.7, 0, 1e-9, 0.2, 3):

        def wave(t, z=z):
            return np.exp(-1j * t * z - t**alpha * turn).real / np.pi

        exact = integrate.quad(wave, 0, (30 / turn.real) ** (1 / alpha), limit=2000, epsabs=1e-11)[0]
        assert np.exp(c.stable_log_density(z, alpha, beta)) == pytest.approx(exact, rel=1e-5, abs=1e-9)


def test_the_tails_of_the_stable_density(c):
    z = np.array([1e-3, 0.1, 5, 1e9])
    levy = [c.stable_log_density(at, 0.5, 1) for at in z]
    np.testing.assert_allclose(levy, stats.levy.logpdf(z, scale=0.5), rtol=1e-7)
    assert c.stable_log_density(-1, 0.5, 1) == -np.inf
    assert c.stable_log_density(-40, 2, 0.3) == pytest.approx(stats.norm.logpdf(40, scale=2**0.5), rel=1e-7)
