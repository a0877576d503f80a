"""Everyday models at random and extreme scales: vague priors far from the data, large counts and large sizes.

At such scales Gibbs sampling is no judge. So each model integrates down to one or two dimensions, and exact draws come
from a grid over those.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import bugs2c

EXACT_DRAWS = 100_000
LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])


class Extreme(NamedTuple):
    code: str
    data: dict
    exact: dict  # Independent draws of some nodes from the posterior.


def grid_draws(rng, log_density, *limits):
    """Draws from a density of one or two coordinates. The grid moves to fit all that is within e^-25 of the top."""
    points, box = 4001 if len(limits) == 1 else 121, np.array(limits, dtype=float)
    for _ in range(100):
        axes = [np.linspace(*ends, 2 * points + 1)[1::2] for ends in box]
        height = np.nan_to_num(log_density(*np.meshgrid(*axes, indexing="ij", sparse=True)), nan=-np.inf)
        shares = np.array([(at.min(), at.max() + 1) for at in np.nonzero(height > height.max() - 25)]) / points
        is_cut_off = (shares == [0, 1]) & (box != limits)
        if not is_cut_off.any() and (np.diff(shares) > 0.6).all():
            break
        margins = np.where(is_cut_off, 1, 0.05) * [-1, 1]
        box = np.clip(box[:, :1] + (shares + margins) * np.diff(box), *np.array(limits).T[..., None])
    else:
        raise RuntimeError("the grid does not settle")
    cells = np.unravel_index(rng.choice(height.size, EXACT_DRAWS, p=special.softmax(height).ravel()), height.shape)
    jitter = rng.uniform(-0.5, 0.5, (len(box), EXACT_DRAWS))
    return [axis[at] + step * (axis[1] - axis[0]) for axis, at, step in zip(axes, cells, jitter, strict=True)]


def decades(rng, low, high):
    return 10 ** rng.uniform(low, high)


def vague_gamma(log_x):
    """The log density of the log of a dgamma(0.001, 0.001) variable."""
    return 0.001 * (log_x - np.exp(log_x))


def far_regression(rng):
    """A line through values that lie 5 to 50 prior sds away, over a covariate that is not centred."""
    n, prior, sd = int(decades(rng, 1, 3.5)), rng.choice([1e-2, 1e-4, 1e-6]), decades(rng, -2, 2)
    x = rng.choice([0, 0, 0, 50, 2000]) + rng.normal(size=n) * 10
    level = rng.choice([-1, 1]) * decades(rng, 0.7, 1.7) / np.sqrt(prior)
    y = level + sd * (rng.normal() * (x - x.mean()) / 10 + rng.normal(size=n))
    u, scales, axes = np.linalg.svd(np.column_stack([np.ones(n), x]), full_matrices=False)
    along = u.T @ y
    residual = np.sum((y - u @ along) ** 2)

    def log_density(log_tau):
        variances = scales[:, None] ** 2 / prior + np.exp(-log_tau)
        fitted = stats.norm.logpdf(along[:, None], 0, np.sqrt(variances)).sum(axis=0)
        return vague_gamma(log_tau) + fitted + (n - 2) / 2 * log_tau - np.exp(log_tau) * residual / 2

    tau = np.exp(grid_draws(rng, log_density, (-40, 20))[0])
    precisions = prior + np.outer(tau, scales**2)
    a, b = (rng.normal(np.outer(tau, scales * along) / precisions, precisions**-0.5) @ axes).T
    code = """model {
      for (i in 1:length(y)) { y[i] ~ dnorm(a + b * x[i], tau) }
      a ~ dnorm(0, prior)  b ~ dnorm(0, prior)  tau ~ dgamma(0.001, 0.001)
    }"""
    return Extreme(code, {"x": x, "y": y, "prior": prior}, {"a": a, "b": b, "tau": tau})


def many_groups(rng):
    """Up to thousands of normal effects about a distant mean, from well pinned down to nearly invisible."""
    groups, each, sd = int(decades(rng, 1, 3.5)), int(rng.integers(2, 8)), decades(rng, -1, 2)
    y = decades(rng, 1, 3.7) + sd * (
        decades(rng, -1, 1.5) * rng.normal(size=(groups, 1)) + rng.normal(size=(groups, each))
    )
    means = y.mean(axis=1)
    within, between = np.sum((y - means[:, None]) ** 2), np.sum((means - means.mean()) ** 2)

    def log_density(log_tau, stretched):  # The spread is sd * sinh(stretched) / 3, to suit both its ends.
        variance = (sd * np.sinh(stretched) / 3) ** 2 + np.exp(-log_tau) / each
        inside = groups * (each - 1) / 2 * log_tau - np.exp(log_tau) * within / 2
        among = -(groups - 1) / 2 * np.log(variance) - between / (2 * variance)
        centre = stats.norm.logpdf(means.mean(), 0, np.sqrt(1e6 + variance / groups))
        return vague_gamma(log_tau) + inside + among + centre + np.log(np.cosh(stretched))

    log_tau, stretched = grid_draws(rng, log_density, (-25, 15), (0, np.arcsinh(3e5 / sd)))
    spread = sd * np.sinh(stretched) / 3
    weight = groups / (spread**2 + np.exp(-log_tau) / each)
    mu = rng.normal(weight * means.mean() / (weight + 1e-6), (weight + 1e-6) ** -0.5)
    code = """model {
      for (j in 1:J) { a[j] ~ dnorm(mu, pow(spread, -2))  for (k in 1:K) { y[j, k] ~ dnorm(a[j], tau) } }
      mu ~ dnorm(0, 1.0E-6)  spread ~ dunif(0, 1.0E5)  tau ~ dgamma(0.001, 0.001)
    }"""
    return Extreme(code, {"J": groups, "K": each, "y": y}, {"mu": mu, "tau": np.exp(log_tau), "spread": spread})


def large_rates(rng):
    """Two arms of Poisson counts of up to a billion, with exposures that put the intercept far from 0."""
    n, exposure = int(decades(rng, 0.5, 3.5)), decades(rng, -6, 9)
    y = rng.poisson(decades(rng, 0.5, 9) * np.array([[1], [decades(rng, -1, 1)]]), (2, n))

    def log_density(first, second):
        arms = [y[arm].sum() * rate - n * exposure * np.exp(rate) for arm, rate in enumerate((first, second))]
        return sum(arm - arm.max() for arm in arms) - 1e-4 * (first**2 + (second - first) ** 2) / 2

    first, second = grid_draws(rng, log_density, (-60, 60), (-60, 60))
    code = """model {
      for (j in 1:2) { for (i in 1:n) { log(m[j, i]) <- log(exposure) + a + b * (j - 1)  y[j, i] ~ dpois(m[j, i]) } }
      a ~ dnorm(0, 1.0E-4)  b ~ dnorm(0, 1.0E-4)
    }"""
    return Extreme(code, {"n": n, "exposure": exposure, "y": y}, {"a": first, "b": second - first})


def overdispersed(rng):
    """A gamma rate for each of many large counts."""
    n, shape = int(decades(rng, 1.3, 3)), decades(rng, 0, 1.5)
    y = rng.poisson(rng.gamma(shape, decades(rng, 1, 6) / shape, n))

    def log_density(log_shape, log_mean):
        size, chance = np.exp(log_shape), special.expit(log_shape - log_mean)
        ways = sum(special.gammaln(count + size) for count in y) - n * special.gammaln(size)
        counts = ways + n * size * np.log(chance) + y.sum() * special.log_expit(log_mean - log_shape)
        return counts + log_shape - size / 10 - 1e-4 * log_mean**2 / 2

    log_shape, log_mean = grid_draws(rng, log_density, (-8, 8), (-10, 30))
    code = """model {
      for (i in 1:length(y)) { rate[i] ~ dgamma(shape, shape / exp(level))  y[i] ~ dpois(rate[i]) }
      shape ~ dexp(0.1)  level ~ dnorm(0, 1.0E-4)
    }"""
    return Extreme(code, {"y": y}, {"shape": np.exp(log_shape), "level": log_mean})


def hidden_total(rng):
    """An unknown count of up to a million, seen through binomial counts with an unknown chance."""
    mean, visits = decades(rng, 1, 6), int(rng.integers(1, 6))
    y = rng.binomial(rng.poisson(mean), rng.beta(4, 4), visits)
    reach = 12 * np.sqrt(mean)
    totals = np.arange(max(y.max(), int(mean - reach)), int(mean + reach) + 20)
    ways = sum(special.gammaln(totals + 1) - special.gammaln(totals - count + 1) for count in y)
    height = stats.poisson.logpmf(totals, mean) + ways + special.betaln(4 + y.sum(), 4 + visits * totals - y.sum())
    total = rng.choice(totals, EXACT_DRAWS, p=special.softmax(height))
    code = "model { for (v in 1:V) { y[v] ~ dbin(p, total) }  total ~ dpois(m)  p ~ dbeta(4, 4) }"
    exact = {"total": total, "p": rng.beta(4 + y.sum(), 4 + visits * total - y.sum())}
    return Extreme(code, {"V": visits, "y": y, "m": mean}, exact)


def abundance(rng):
    """An N-mixture, with up to hundreds of animals at each site."""
    sites, mean = int(rng.integers(5, 30)), decades(rng, 0.5, 2.6)
    y = rng.binomial(rng.poisson(mean, (sites, 1)), rng.beta(30, 30), (sites, 3))
    totals = np.arange(int(8 * mean) + 60)

    def log_density(log_seen, p):  # The mean count, rate * p, is nearly independent of p.
        rate = np.exp(log_seen) / p
        height = np.log(rate) - rate / (10 * mean) + stats.beta.logpdf(p, 30, 30)
        prior = np.exp(totals * np.log(rate)[..., None] - rate[..., None] - special.gammaln(totals + 1))
        seen = np.exp(stats.binom.logpmf(y[..., None, None], totals, p.T).sum(axis=1))
        return height + np.log(np.einsum("rpn,spn->rps", prior, seen, optimize=True)).sum(axis=-1)

    log_seen, p = grid_draws(rng, log_density, np.log(y.mean()) + np.array([-2, 2]), (0.1, 0.9))
    code = """model {
      for (s in 1:S) { total[s] ~ dpois(rate)  for (v in 1:3) { y[s, v] ~ dbin(p, total[s]) } }
      rate ~ dexp(1 / scale)  p ~ dbeta(30, 30)
    }"""
    return Extreme(code, {"S": sites, "y": y, "scale": 10 * mean}, {"rate": np.exp(log_seen) / p, "p": p})


def long_series(rng):
    """A hidden Markov chain of up to thousands of steps, whose evidence is far below the smallest double."""
    n, gap = int(decades(rng, 1.5, 3.6)), decades(rng, 0, 1.8)
    y = gap * (np.cumsum(rng.random(n) < rng.uniform(0.02, 0.4)) % 2) + rng.normal(size=n)
    chances = special.expit(gap * y - gap**2 / 2)

    def log_density(change):
        on, height = 0.5, 0
        for chance in chances:
            evidence = on * chance + (1 - on) * (1 - chance)
            height, on = height + np.log(evidence), change + (1 - 2 * change) * on * chance / evidence
        return height

    (change,) = grid_draws(rng, log_density, (1e-6, 1 - 1e-6))
    code = """model {
      z[1] ~ dbern(0.5)
      for (t in 2:length(y)) { z[t] ~ dbern(z[t - 1] * (1 - change) + (1 - z[t - 1]) * change) }
      for (t in 1:length(y)) { y[t] ~ dnorm(gap * z[t], 1) }
      change ~ dunif(0, 1)
    }"""
    return Extreme(code, {"y": y, "gap": gap}, {"change": change})


FAMILIES = [far_regression, many_groups, large_rates, overdispersed, hidden_total, abundance, long_series]


@np.errstate(all="ignore")
def extreme_model(seed):
    return FAMILIES[seed % len(FAMILIES)](np.random.default_rng(seed))


@cache
def _compiled(code):
    return bugs2c.compile(code=code)


def check_extreme(model, seed=1):
    """Whether a run on default settings converged. If it says so, its quantiles must be the exact ones."""
    fit = _compiled(model.code).sample(model.data, monitor=list(model.exact), seed=seed, threads=1, progress=False)
    for name, exact in model.exact.items() if fit.converged else ():
        cuts = np.quantile(exact, LEVELS, method="lower")
        right = (exact <= cuts[:, None]).mean(axis=1)
        batches = np.array_split(np.asarray(fit[name]), 8, axis=1)
        found = np.hstack([(batch <= cuts[:, None, None]).mean(axis=2) for batch in batches])
        # The batches may by chance show less error than independent draws would have.
        variance = np.maximum(found.var(axis=1, ddof=1) / found.shape[1], right * (1 - right) / fit[name].size)
        is_close = np.abs(found.mean(axis=1) - right) < 0.005 + 5 * np.sqrt(variance)
        assert is_close.all(), f"{name} is below {cuts} with chances {found.mean(axis=1).round(3)}, not {right}"
    return fit.converged
