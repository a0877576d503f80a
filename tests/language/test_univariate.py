"""Each distribution of one number against scipy. All share a few models, since compiling takes most of the time."""

from functools import cache, cached_property
from math import sqrt

import numpy as np
import pytest
from scipy import special, stats

from bugs2c.language.distributions import ALL
from bugs2c.language.ecology import ECOLOGY


def table(values, masses):
    return stats.rv_discrete(values=(values, np.divide(masses, np.sum(masses))))


def ordered(cdf):
    return lambda mu, c: table(np.arange(len(c) + 1) + 1, np.diff([0, *cdf(np.subtract(c, mu)), 1]))


def mixture(mu, tau, p):
    class Mixture(stats.rv_continuous):
        def _pdf(self, x):
            return stats.norm.pdf(np.asarray(x)[..., None], mu, np.power(tau, -0.5)) @ p / sum(p)

        def _cdf(self, x):
            return stats.norm.cdf(np.asarray(x)[..., None], mu, np.power(tau, -0.5)) @ p / sum(p)

    return Mixture()


def by_survival(formula, low=0):
    """A distribution from its survival function, whose slope is taken by a complex step."""

    class Lifetime(stats.rv_continuous):
        def _cdf(self, x):
            return 1 - formula(x, *self.parameters)

        def _pdf(self, x):
            return -formula(x + 1e-30j, *self.parameters).imag / 1e-30

    def make(*parameters):
        Lifetime.parameters = parameters
        return Lifetime(a=low)

    return make


class RootInverseGamma(stats.rv_continuous):
    def _cdf(self, x, a):
        return stats.invgamma.cdf(x * x, a)

    def _pdf(self, x, a):
        return 2 * x * stats.invgamma.pdf(x * x, a)


class VonMises(stats.rv_continuous):
    def _pdf(self, x, mu, kappa):
        return stats.vonmises.pdf(x, kappa, mu)

    def _cdf(self, x, mu, kappa):
        return stats.vonmises.cdf(x, kappa, mu) - stats.vonmises.cdf(0, kappa, mu)


def wiener(a, ndt, w, v, s=1):
    """By the series in eigenfunctions alone, taken far enough for short times too."""
    a, v, k = a / s, v / s, np.arange(1, 400)

    def series(x, power):
        x = np.asarray(x)[..., None]
        start, drift, t = np.where(x > 0, 1 - w, w), np.where(x > 0, -v, v), np.maximum(np.abs(x) - ndt, 1e-4)
        rate = (v * v + (k * np.pi / a) ** 2) / 2
        return np.sum(
            np.pi / a**2 * k * np.sin(k * np.pi * start) * np.exp(-drift * a * start - rate * t) / rate**power, -1
        )

    class Wiener(stats.rv_continuous):
        def _pdf(self, x):
            return series(x, 0)

        def _cdf(self, x):
            return np.where(x < 0, series(x, 1), 1 - series(x, 1))

    return Wiener()


class Case:
    """The first set of parameters is ordinary, and the others are extreme."""

    def __init__(self, name, reference, *sets, dialect="jags"):
        self.name, self.sets, self.dialect, self.reference = name, sets, dialect, reference
        self.entry = next(
            entry
            for entry in ALL
            if entry.name == name and len(entry.params) == len(sets[0]) and dialect in (entry.dialects or [dialect])
        )
        self.key = f"{name}_{len(sets[0])}_{dialect}"

    def __repr__(self):
        return self.key

    @cached_property
    def laws(self):
        return [self.reference(*parameters) for parameters in self.sets]

    @cached_property
    def points(self):
        """For each set: quantiles from tail to tail, then a point just beyond each end of the support."""
        ends = [np.clip(np.add(law.support(), [-1, 1]), -1e3, 1e3) for law in self.laws]
        ends = [np.where(np.isinf(law.support()), law.ppf(0.5), end) for law, end in zip(self.laws, ends, strict=True)]
        return np.hstack([[law.ppf(LEVELS) for law in self.laws], ends])

    @cached_property
    def bounds(self):
        """The middle for the first set, and a far tail for the others."""
        return np.array([law.ppf([0.9, 0.99991] if s else [0.21, 0.69]) for s, law in enumerate(self.laws)])

    @property
    def data(self):
        columns = {f"{self.key}.{k}": np.array(column) for k, column in enumerate(zip(*self.sets, strict=True))}
        return columns | {f"{self.key}.x": self.points, f"{self.key}.ends": self.bounds}

    def arguments(self, row):
        return ", ".join(f"{self.key}.{k}[{row}{',' * p.rank}]" for k, p in enumerate(self.entry.params))

    def log_density(self, law, x):
        return law.logpmf(x) if self.entry.is_discrete else law.logpdf(x)

    def below(self, law, x):
        return law.cdf(x - self.entry.is_discrete)


LEVELS = np.array([1e-4, 0.0213, 0.3127, 0.5171, 0.8713, 0.9999])
CASES = [
    Case("dnorm", lambda m, t: stats.norm(m, t**-0.5), (1, 4), (-1e4, 1e-8), (0, 1e12)),
    Case("dlnorm", lambda m, t: stats.lognorm(t**-0.5, scale=np.exp(m)), (0.5, 2), (-20, 0.01)),
    Case("dt", lambda m, t, k: stats.t(k, m, t**-0.5), (1, 2, 5), (0, 1e-4, 0.5), (3, 9, 1e5)),
    Case("ddexp", lambda m, t: stats.laplace(m, 1 / t), (1, 2), (-5, 1e-6)),
    Case("dlogis", lambda m, t: stats.logistic(m, 1 / t), (1, 2), (50, 1e4)),
    Case("dunif", lambda a, b: stats.uniform(a, b - a), (-1, 3), (0, 1e-9)),
    Case("dbeta", stats.beta, (2, 3), (0.1, 0.6), (4e4, 1e3)),
    Case("dgamma", lambda a, r: stats.gamma(a, scale=1 / r), (3, 2), (0.05, 1e-3), (1e5, 1e7)),
    Case("dexp", lambda r: stats.expon(scale=1 / r), (2,), (1e-9,)),
    Case("dchisqr", stats.chi2, (3,), (0.2,), (5e3,)),
    Case("dweib", lambda v, r: stats.weibull_min(v, scale=r ** (-1 / v)), (1.5, 2), (0.2, 1e-3), (40, 1e5)),
    Case("dweib3", lambda v, r, x: stats.weibull_min(v, x, r ** (-1 / v)), (1.5, 2, -1), (9, 1e-6, 100)),
    Case("dggamma", lambda r, m, b: stats.gengamma(r, b, scale=1 / m), (2, 3, 1.5), (0.2, 1e-3, 0.5)),
    Case("dpar", lambda a, c: stats.pareto(a, scale=c), (3, 2), (0.2, 1e-5)),
    Case("df", stats.f, (4, 7), (0.5, 1), (900, 2e3)),
    Case("df", lambda n, m, mu, t: stats.f(n, m, mu, t**-0.5), (4, 7, 1, 4), (2, 1, -9, 1e-4)),
    Case("dgev", lambda m, s, e: stats.genextreme(-e, m, s), (1, 2, 0.2), (0, 1, 0), (5, 0.1, -0.7), (0, 1, 1e-9)),
    Case("dgpar", lambda m, s, e: stats.genpareto(e, m, s), (1, 2, 0.2), (0, 1, 0), (5, 0.1, -0.7)),
    Case(
        "dtrap",
        lambda a, b, c, d: stats.trapezoid((b - a) / (d - a), (c - a) / (d - a), a, d - a),
        *((0, 1, 3, 6), (2, 2, 5, 5)),
    ),
    Case("dtriang", lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a), (0, 1, 4), (1, 1, 2), (1, 2, 2)),
    Case("dnchisqr", stats.ncx2, (3, 2), (0.5, 400)),
    Case("dnt", lambda m, t, k: stats.nct(k, m * sqrt(t), scale=t**-0.5), (1, 2, 6), (-0.3, 100, 2)),
    Case("dscaled.gamma", lambda s, k: stats.f(k, 1, scale=s**-2), (2, 3), (1e3, 1)),
    Case("dnormmix", mixture, ([-1, 2], [1, 4], [1, 3]), ([0, 90], [1e4, 1], [0.45, 0.55])),
    Case("dinvgamma", lambda a, s: stats.invgamma(a, scale=s), (3, 2), (0.3, 1e-4)),
    Case("dsqrtinvgamma", lambda a, s: RootInverseGamma(a=0)(a, scale=sqrt(s)), (3, 2)),
    Case("dvonmises", VonMises(a=0, b=2 * np.pi), (4, 1.5), (0.1, 29), (3, 31), (1, 0.3)),
    Case("dwiener", wiener, (1.5, 0.2, 0.4, 0.6), (2, 0.1, 0.7, -1)),
    Case("dwieners", wiener, (3, 0.2, 0.4, 1.2, 2)),
    Case("dbs", lambda a, b: stats.fatiguelife(a, scale=b), (0.5, 2), (9, 1e-3)),
    Case("dburrX", lambda a, r: stats.exponweib(a, 2, scale=1 / r), (2, 0.5), (0.2, 90)),
    Case("dburrXII", lambda a, b: stats.burr12(b, a), (2, 3), (0.3, 0.5)),
    Case("dexp.power", lambda a, r: stats.exponpow(a, scale=1 / r), (2, 0.5), (0.4, 90)),
    Case("dexp.weib", lambda a, t: stats.exponweib(t, a), (2, 3), (0.5, 0.3)),
    Case("dext.exp", by_survival(lambda x, a, r: a / (np.exp(r * x) - 1 + a)), (3, 2)),
    Case("dext.weib", by_survival(lambda x, a, r: r / (np.exp(x**a) - 1 + r)), (2, 0.3)),
    Case("dflex.weib", by_survival(lambda x, a, b: np.exp(-np.exp(a * x - b / x))), (0.5, 2)),
    Case("dgen.exp", lambda a, r: stats.exponweib(a, 1, scale=1 / r), (2, 3), (0.3, 1e-3)),
    Case("dgp.weib", by_survival(lambda x, a, t: np.exp(1 - (1 + x**a) ** t)), (2, 0.7)),
    Case("dgpz", lambda a, t: stats.gompertz(t / a, scale=1 / a), (0.5, 0.2), (1e-9, 3)),
    Case("dgumbel", lambda a, t: stats.gumbel_r(a, 1 / t), (1, 2), (-90, 1e-3)),
    Case("dinv.gauss", lambda m, r: stats.invgauss(m / r, scale=r), (2, 3), (1, 900), (9, 0.1)),
    Case("dinv.weib", lambda b, s: stats.invweibull(b, scale=s), (3, 2), (0.4, 1e-3)),
    Case("dlin.fr", by_survival(lambda x, a, b: np.exp(-a * x - b * x * x / 2)), (0.5, 2)),
    Case("dlog.logis", lambda b, t: stats.fisk(b, scale=t), (3, 2), (0.4, 1e3)),
    Case("dlog.weib", stats.gumbel_l, (1, 2), (-9, 1e-3)),
    Case("dlogistic.exp", by_survival(lambda x, a, r: 1 / (1 + (np.exp(r * x) - 1) ** a)), (2, 0.5)),
    Case("dweib.modified", by_survival(lambda x, a, b, r: np.exp(-a * x**b * np.exp(r * x))), (0.5, 1.5, 0.3)),
    Case("dpar1", lambda a, s: stats.pareto(a, scale=s), (3, 2)),
    Case("dpar2", lambda a, s, m: stats.lomax(a, m, s), (3, 2, -1)),
    Case("dpar3", lambda s, m, g: stats.fisk(1 / g, m, s), (2, 1, 0.4)),
    Case("dpar4", lambda a, s, m, g: stats.burr12(1 / g, a, m, s), (3, 2, -1, 0.5)),
    Case("dlomax", lambda a, s: stats.lomax(a, scale=s), (3, 2), (0.3, 1e4)),
    Case("dmouch", lambda s: stats.lomax(1, scale=s), (2,)),
    Case("dhalfcauchy", lambda s: stats.halfcauchy(scale=s), (2,), (1e-5,)),
    Case("dgenpar", lambda s, m, e: stats.genpareto(e, m, s), (2, 1, 0.2)),
    Case("dgampois", lambda m, r: stats.nbinom(r, r / (r + m)), (3, 2), (900, 0.2)),
    Case("dbern", stats.bernoulli, (0.4,), (1e-9,), (1,)),
    Case("dbin", lambda p, n: stats.binom(n, p), (0.3, 12), (1e-5, 1000000), (0.999, 50), (0.5, 0), (0, 4), (1, 4)),
    Case("dcat", lambda p: table([1, 2, 3, 4], p), ([1, 3, 2, 4],), ([0, 1e-9, 0, 3e-9],)),
    Case("dpois", stats.poisson, (3.5,), (1e-3,), (1e6,), (0,)),
    Case("dpois.conv", lambda m: stats.poisson(sum(m)), ([1, 2.5],), ([0, 900],)),
    Case("dnegbin", lambda p, r: stats.nbinom(r, p), (0.4, 2.5), (1e-3, 0.1), (0.9, 1e4), (1, 3)),
    Case("dgeom0", lambda p: stats.geom(p, -1), (0.3,), (1e-6,)),
    Case("dgeom", stats.geom, (0.3,), (0.9993,)),
    Case("dhyper", lambda a, b, m, s: stats.nchypergeom_fisher(a + b, a, m, s), (6, 9, 7, 2), (300, 20, 290, 0.05)),
    Case("dhyper", lambda n, m, N, s: stats.nchypergeom_fisher(N, n, m, s), (3, 4, 7, 2), dialect="winbugs"),
    Case("dzipf", stats.zipf, (3.5,), (2.2,), (30,)),
    Case("dbetabin", lambda a, b, n: stats.betabinom(n, a, b), (2, 3, 10), (0.05, 0.1, 200)),
    Case("dordered.logit", ordered(special.expit), (0.3, [-1, 0, 2]), (9, [-1, 0, 2])),
    Case("dordered.probit", ordered(special.ndtr), (0.3, [-1, 0, 2]), (-4, [-1, 0, 2])),
]
IN_OTHER_FILES = {"dflat", "dloglik", "dround", "dsum", "dinterval", "dpick", "dhalfflat", "dconstraint", "dmstate"}
IN_OTHER_FILES |= {"dstable"}


def each(test=lambda entry: True):
    return pytest.mark.parametrize("case", [case for case in CASES if test(case.entry)], ids=repr)


def has_quantile(entry):
    """Its own, or by solving for a cdf of single numbers."""
    return entry.quantile or (entry.cdf and "sum(" not in entry.cdf)


def can_truncate(entry):
    return entry.bounded_draw or has_quantile(entry)


def functions(case):
    key, stem, given = case.key, case.name[1:], case.arguments("s")
    at_points = [f"{key}.l[s, i] <- logdensity.{stem}({key}.x[s, i], {given})"]
    at_points += [f"{key}.p[s, i] <- cdf.{stem}({key}.x[s, i], {given})"] * bool(case.entry.cdf)
    at_levels = [f"{key}.q[s, i] <- q{stem}(u[i], {given})"] * bool(has_quantile(case.entry) and case.dialect == "jags")
    lines = [f"for (i in 1:8) {{ {line} }}" for line in at_points] + [f"for (i in 1:6) {{ {q} }}" for q in at_levels]
    return f"for (s in 1:{len(case.sets)}) {{ {' '.join(lines)} }}"


def draws(case):
    key, law = case.key, f"{case.name}({case.arguments('s')})"
    truncated = f"{key}.t[s] ~ {law} T({key}.ends[s, 1], {key}.ends[s, 2])" * bool(can_truncate(case.entry))
    return f"for (s in 1:{len(case.sets)}) {{ {key}.z[s] ~ {law}  {truncated} }}"


def sampled(case):
    """A child that says nothing makes the node an unknown of the sampler."""
    return f"{case.key}.m ~ {case.name}({case.arguments(1)})  {case.key}.child ~ dloglik(-1.0E-200 * abs({case.key}.m))"


@pytest.fixture(scope="module")
def result(run):
    @cache
    def fit(write, dialect):
        cases = [case for case in CASES if case.dialect == dialect]
        code = "\n".join(map(write, cases))
        data = {name: value for case in cases for name, value in case.data.items()} | {"u": LEVELS}
        names = [name for case in cases for part in "lpqztm" if (name := f"{case.key}.{part}") in code]
        count = {functions: 1, draws: 4000, sampled: 6000}[write]
        return run(code, data, names, dialect=dialect, draws=count, burnin=300)

    return lambda write, case, part: fit(write, case.dialect)[f"{case.key}.{part}"]


def test_every_entry_has_a_case():
    untested = (
        {entry for entry in ALL if not entry.rank and not entry.predicts}
        - set(ECOLOGY)
        - {case.entry for case in CASES}
    )
    assert {entry.name for entry in untested} == IN_OTHER_FILES


@each()
def test_log_density_and_support(case, result):
    expected = [case.log_density(law, x) for law, x in zip(case.laws, case.points, strict=True)]
    np.testing.assert_allclose(result(functions, case, "l")[0, 0], expected, rtol=1e-7, atol=1e-8)


@each(lambda entry: entry.cdf)
def test_cdf(case, result):
    expected = [law.cdf(x) for law, x in zip(case.laws, case.points, strict=True)]
    np.testing.assert_allclose(result(functions, case, "p")[0, 0], expected, rtol=1e-7, atol=1e-12)


@each(lambda entry: has_quantile(entry) and "winbugs" not in entry.dialects)
def test_quantile(case, result):
    np.testing.assert_allclose(result(functions, case, "q")[0, 0], case.points[:, :6], rtol=1e-7)


def assert_fit(case, law, x, low=-np.inf, high=np.inf):
    """Kolmogorov's test of the transformed draws, with each atom spread evenly over its mass."""
    values, which = np.unique(x, return_inverse=True)
    below, up_to = case.below(law, values)[which], law.cdf(values)[which]
    start, end = (case.below(law, low), law.cdf(high)) if np.isfinite(low) else (0, 1)
    u = below + np.random.default_rng(1).random(len(x)) * (up_to - below)
    assert low <= x.min() and x.max() <= high
    assert stats.kstest((u - start) / (end - start), "uniform").pvalue > 1e-4


@each()
def test_draws(case, result):
    for law, x in zip(case.laws, result(draws, case, "z")[0].T, strict=True):
        assert_fit(case, law, x)


@each(can_truncate)
def test_truncated_draws(case, result):
    for law, x, ends in zip(case.laws, result(draws, case, "t")[0].T, case.bounds, strict=True):
        assert_fit(case, law, x, *ends)


@each()
def test_updates_keep_the_distribution(case, result, assert_mean):
    points = case.points[0, 2:5]
    assert_mean(result(sampled, case, "m")[..., None] <= points, case.laws[0].cdf(points))


@pytest.mark.parametrize(
    ("statement", "law", "low"),
    [
        ("dpois(1)", stats.poisson(1), 25),
        ("dbin(0.1, 60)", stats.binom(60, 0.1), 40),
        ("dnegbin(0.5, 3)", stats.nbinom(3, 0.5), 90),
        ("dgeom(0.5)", stats.geom(0.5), 80),
        ("dgev(0, 1, 0)", stats.gumbel_r(), 50),
        ("dgpar(0, 1, 0.01)", stats.genpareto(0.01), 70),
        ("dweib3(2, 1, 1)", stats.weibull_min(2, 1), 9),
    ],
)
def test_draws_beyond_the_reach_of_the_cdf(statement, law, low, run, assert_mean):
    x = run(f"x ~ {statement} T({low}, )", monitor="x")["x"]
    is_count = hasattr(law.dist, "pmf")
    points = low + np.array([0.05, 1 if is_count else 0.2])
    assert_mean(x[..., None] > points, law.sf(points) / law.sf(low - is_count))


def test_stable_draws_have_their_characteristic_function(run, assert_mean):
    code = "for (k in 1:2) { z[k] ~ dstable(alpha[k], -0.6, 1, 2) }  m ~ dstable(1.5, -0.6, 1, 2)  "
    fit = run(code + "seen ~ dloglik(-1.0E-200 * abs(m))", {"alpha": [0.7, 1.5]}, ["z", "m"], draws=4000)
    for name, alpha in (("z[1]", 0.7), ("z[2]", 1.5), ("m", 1.5)):
        exact, wave = np.exp(-np.exp(0.3j * np.pi * min(alpha, 2 - alpha))), np.exp(0.5j * (fit[name] - 1))
        assert_mean(np.stack([wave.real, wave.imag], axis=-1), [exact.real, exact.imag])
