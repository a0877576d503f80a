"""Differential equations, integrals, roots and drug concentrations, against closed forms and scipy."""

import re

import numpy as np
import pytest
from scipy import integrate, linalg, optimize, special

import bugs2c
from bugs2c.language.kinetics import KINETICS

GRID = np.array([0, 0.3, 1, 2.5, 6])


def at_values(model, values, name):
    density = model.log_density()
    return density.natural(density.point(values), [name])[name]


def test_a_system_for_each_subject(assert_gradient):
    code = """model {
        for (i in 1:2) {
            y[i, 1:5, 1:n] <- ode.solution(first[i, ], grid[], D(C[i, 1:n], t[i]), 0, 1.0E-10)
            D(C[i, prey], t[i]) <- season[i] * C[i, prey] - eaten[i]
            D(C[i, hunter], t[i]) <- eaten[i] - death * C[i, hunter]
            eaten[i] <- k[i] * C[i, prey] * C[i, hunter]
            log(season[i]) <- sin(t[i]) / 2
            k[i] ~ dexp(1)
            for (j in 1:2) { first[i, j] ~ dexp(1)  seen[i, j] ~ dnorm(y[i, 3 + j, j], 1) }
        }
        death ~ dexp(1)
    }"""
    model = bugs2c.compile(code=code, data={"grid": GRID, "n": 2, "prey": 2, "hunter": 1, "seen": np.eye(2)})
    values = {"k": [0.5, 1.5], "first": [[1, 2], [0.3, 0.7]], "death": 0.8}
    for k, first, found in zip(values["k"], values["first"], at_values(model, values, "y"), strict=True):

        def rates(t, c, k=k):
            return [k * c[0] * c[1] - 0.8 * c[0], np.exp(np.sin(t) / 2) * c[1] - k * c[0] * c[1]]

        exact = integrate.solve_ivp(rates, (0, 6), first, t_eval=GRID, rtol=1e-11, atol=1e-13).y.T
        np.testing.assert_allclose(found, exact, rtol=1e-7)
    assert_gradient(model, values)


@pytest.mark.parametrize("fast", [3, 1e4, 1e7])
@pytest.mark.parametrize("decay", ["C[i]", "abs(C[i])"], ids=["linear", "nonlinear"])
def test_on_both_sides_of_stiffness(fast, decay, assert_gradient):
    code = """model {
        y[1:5, 1:6] <- ode(first[], grid[], D(C[], t), 0, 0.001)
        for (i in 1:6) { D(C[i], t) <- inprod(A[i, 1:6], C[1:6]) - k * DECAY }
        k ~ dexp(1)  seen ~ dnorm(log(y[5, 6]), 1)
    }""".replace("DECAY", decay)
    rates = np.array([fast, 1, 2, fast, 3, 0])
    A, first = np.diag(rates[:5], -1) - np.diag(rates), np.eye(6)[0]
    model = bugs2c.compile(code=code, data={"grid": GRID, "A": A, "first": first, "seen": 0})
    exact = [linalg.expm((A - 0.5 * np.eye(6)) * t) @ first for t in GRID]
    np.testing.assert_allclose(at_values(model, {"k": 0.5}, "y"), exact, rtol=2e-5, atol=1e-13)
    assert_gradient(model, {"k": 0.5}, rtol=5e-3)


def test_subjects_in_lanes_each_take_their_own_method(assert_gradient):
    """The rates lie on both sides of the matrix exponential's reach, and 11 subjects leave a vector part full."""
    code = """model {
        for (i in 1:N) {
            y[i, 1:5, 1:2] <- ode(c(1, 0), grid[i, ], D(C[i, 1:2], t[i]), 0, 1.0E-8)
            D(C[i, 1], t[i]) <- -fast[i] * C[i, 1]
            D(C[i, 2], t[i]) <- fast[i] * C[i, 1] - k[i] * C[i, 2] + drip
            k[i] ~ dexp(1)  seen[i] ~ dnorm(y[i, 3, 2] + y[i, 5, 2], 1)
        }
        drip ~ dexp(1)
    }"""
    fast, k = np.array([0.4, 1e9, 0, 3, 1e4, 3e4, 1e5, 40, 1e12, 2, 1]), np.linspace(0.4, 2, 11)
    grid = GRID * np.linspace(1, 2, 11)[:, None]
    model = bugs2c.compile(code=code, data={"N": 11, "grid": grid, "fast": fast, "seen": np.zeros(11)})
    values, gap = {"k": k, "drip": 0.3}, (fast - k)[:, None]
    absorbed = fast[:, None] * grid * special.exprel(-np.abs(gap) * grid) * np.exp(-np.minimum(fast, k)[:, None] * grid)
    exact = absorbed + 0.3 * grid * special.exprel(-k[:, None] * grid)
    np.testing.assert_allclose(at_values(model, values, "y")[..., 1], exact, rtol=2e-7)
    assert_gradient(model, values, rtol=1e-3)


def test_a_solution_that_starts_where_the_last_ended_and_random_times(assert_gradient):
    code = """model {
        y[1, 1, 1] <- 1
        for (i in 2:10) {
            y[i, 1:1, 1:1] <- ode(y[i - 1, 1, 1], wait, D(C[i, 1:1], t[i]), 0, 1.0E-9)
            D(C[i, 1], t[i]) <- -k * C[i, 1] * C[i, 1]
        }
        k ~ dexp(1)  wait ~ dexp(1)  seen ~ dnorm(y[10, 1, 1], 1)
    }"""
    model, values = bugs2c.compile(code=code, data={"seen": 1}), {"k": 0.5, "wait": 0.3}
    np.testing.assert_allclose(at_values(model, values, "y").ravel(), 1 / (1 + 0.15 * np.arange(10)), rtol=1e-7)
    assert_gradient(model, values)


def test_the_systems_that_multibugs_builds_in(run):
    code = """
        decay[1:5, 1:1] <- diff.exponential(2, grid[], 0.7, 0, 1.0E-8)
        cycle[1:5, 1:2] <- diff.lotvol(c(1, 2), grid[], theta[1:4], 0, 1.0E-8)
        body[1:5, 1:7] <- diff.five.comp(rep(0, 7), grid[], theta[], 0, 1.0E-8)
        doses[1:5, 1:3] <- diff.changepoints(c(4, 2, 3), grid[], c(0, 0, 0, 3), c(-1, 0.5, 2, 3), 1.0E-8)
    """
    theta = np.r_[1, 2, 3, 4, 7, np.linspace(0.5, 2, 12), 0, 1, 5, 0.8, 0.2]
    fit = run(code, {"grid": GRID, "theta": theta}, ["decay", "cycle", "body", "doses"], draws=1)
    np.testing.assert_allclose(fit["decay"].ravel(), 2 * np.exp(-0.7 * GRID))
    x, y = fit["cycle"][0, 0].T
    np.testing.assert_allclose(4 * x - 3 * np.log(x) + 2 * y - np.log(y), 8 - np.log(2), rtol=1e-6)  # it is conserved
    np.testing.assert_allclose(fit["body"][0, 0] @ theta[5:12], -4 * np.expm1(-np.exp(0.2) * GRID), atol=1e-6)
    infused = 3 * (np.exp(-np.maximum(GRID - 3, 0)) - np.exp(-np.maximum(GRID - 2, 0)))
    exact = 4 * np.exp(-GRID - 1) + 2 * np.exp(0.5 - GRID) * (GRID > 0.5) + infused
    np.testing.assert_allclose(fit["doses"][0, 0, :, 0], exact, rtol=1e-7)


def test_blocks_with_random_origins_and_many_inputs(assert_gradient):
    code = """model {
        y[1:5, 1:2] <- ode.block(jump[1:3, 1:2], grid[], D(A[1:2], t), origin[1:n], tol[])
        D(A[1], t) <- piecewise(drip[]) - k * A[1]
        D(A[2], t) <- piecewise(flow[1:n])
        jump[1, 1] <- dose  jump[2, 2] <- A[1] * t  jump[3, 1] <- dose
        origin[1] <- 0  origin[2] ~ dunif(0.4, 0.9)  origin[3] <- 1
        flow[1] <- 0  flow[2] <- k * A[1]
        for (b in 3:n) { flow[b] <- 0 }
        for (b in 4:n) { origin[b] <- b }
        for (b in 1:n) { drip[b] ~ dexp(1) }
        k ~ dexp(1)  dose ~ dexp(1)
        for (j in 1:2) { seen[j] ~ dnorm(y[5, j] + y[4, j], 1) }
    }"""
    model = bugs2c.compile(code=code, data={"grid": GRID, "n": 9, "tol": [1e-10], "seen": [0, 0]})
    values = {"origin": [np.nan, 0.5] + [np.nan] * 7, "drip": np.full(9, 0.2), "k": 0.4, "dose": 2}
    first = 0.5 + 1.5 * np.exp(-0.4 * GRID) + 2 * np.exp(-0.4 * (GRID - 1)) * (GRID >= 1)
    second = (0.5 + 1.5 * np.exp(-0.2)) * 0.5 + 0.1 + 1.5 * (np.exp(-0.2) - np.exp(-0.4))
    np.testing.assert_allclose(at_values(model, values, "y").T, [first, second * (GRID >= 1)], rtol=1e-8)
    assert_gradient(model, values)


def test_a_solution_that_blows_up_is_rejected_and_a_jump_in_the_rates_is_crossed(run, assert_mean):
    code = """
        y[1:1, 1:2] <- ode.solution(c(a, 0), 1, D(C[1:2], t), 0, 1.0E-6)
        D(C[1], t) <- C[1] * C[1]  D(C[2], t) <- step(t - 0.3)
        a ~ dunif(0, 2)  seen ~ dbern(step(y[1, 1]))
    """
    fit = run(code, {"seen": 1}, ["a", "y"], draws=800, burnin=100)
    assert_mean(fit["a"], 0.5)
    assert re.search(r"\d+ differential equations.* could not be solved", " ".join(fit.notes))
    np.testing.assert_allclose(1 / fit["y[1,1]"], 1 / fit["a"] - 1, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(fit["y[1,2]"], 0.7, rtol=1e-5)


def test_integrals_roots_and_matrices(assert_gradient):
    code = """model {
        F(x[1]) <- pow(x[1], a - 1) * decay  decay <- exp(-x[1])
        F(u) <- u * exp(u) - a * b
        v[1] <- integral(F(x[1]), 0, b, 1.0E-6)  v[2] <- solution(F(u), 0, 9, 0.001)  none <- solution(F(u), 5, 9, 1)
        A[1, 1] <- a + 2  A[1, 2] <- b  A[2, 1] <- b  A[2, 2] <- 9 * a
        M <- A + t(chol(A))
        v[3] <- inprod(mexp(-M), w) + inprod(inverse.lu(M), w)
        a ~ dexp(1)  b ~ dexp(1)
        for (k in 1:3) { seen[k] ~ dnorm(v[k], 1) }
    }"""
    model = bugs2c.compile(code=code, data={"seen": [0, 0, 0], "w": [[1, 2], [-3, 4]]})
    values = {"a": 0.6, "b": 2}
    exact = [special.gammainc(0.6, 2) * special.gamma(0.6), optimize.brentq(lambda u: u * np.exp(u) - 1.2, 0, 9)]
    np.testing.assert_allclose(at_values(model, values, "v")[:2], exact, rtol=1e-9)
    assert np.isnan(at_values(model, values, "none"))
    assert_gradient(model, values)


def test_a_table_as_an_input(run):
    code = "y[1:2, 1:1] <- ode(0, c(2, 7), D(C, t), 0, 1.0E-9)  D(C, t) <- interp.lin(t, day[1:6], rain[1:6])"
    fit = run(code, {"day": np.arange(1, 7), "rain": [2, 4, 0, 0, 0, 6]}, "y", draws=1)
    np.testing.assert_allclose(fit["y"].ravel(), [5, 16], rtol=1e-6)


def test_a_markov_process(run, assert_mean):
    code = "r ~ dexp(1)  Q[1, 1:2] <- c(-r, r)  Q[2, 1:2] <- c(0, 0)"
    code += "  s ~ dmstate(1, 2, Q[, ])  next ~ dmstate(s, 1, Q[, ])"
    fit = run(code, {"s": 1}, ["r", "next"], draws=4000)
    assert_mean(fit["r"], 1 / 3)
    assert_mean(fit["next"], 1.25)


def concentration(name, time):
    """By the matrix exponential of the gut, the compartments, and a constant input."""
    count = int(name.removesuffix("ss")[-1])
    cl, q, v = 2, [1, 0.4][: count - 1], [5, 8, 20][:count]
    A = np.zeros((5, 5))
    for k, flow in enumerate(q, 2):
        A[[k, 1, 1, k], [1, 1, k, k]] += flow * np.array([1 / v[0], -1 / v[0], 1 / v[k - 1], -1 / v[k - 1]])
    A[1, 1] -= cl / v[0]
    ka = 0.7 - np.linalg.eigvals(A).real.min()
    A[0, 0], A[1, 0], A[1, 4] = -ka, ka, 1 / 1.5
    theta = np.log([cl, *q, *v[:2], *[12] * (count == 3), *[0.5] * ("lag" in name), 0.7 if "FO" in name else 1.5])

    def after(t):
        if "IVinf" in name or "ZO" in name:
            return (linalg.expm(A * t) - linalg.expm(A * max(t - 1.5, 0)))[1, 4]
        return linalg.expm(A * t)[1, int("IVbol" in name)]

    times = time - 0.5 * ("lag" in name) + 12 * np.arange(60 if name.endswith("ss") else 1)
    return theta, sum(10 * after(t) / v[0] for t in times if t >= 0)


def test_concentrations(run):
    times, lines, data, expected = [-1, 0.2, 1.1, 14], [], {}, []
    for k, entry in enumerate(KINETICS):
        further = ", 12" * entry.name.endswith("ss") + ", 1.5" * ("IVinf" in entry.name)
        lines.append(f"for (j in 1:4) {{ c[{k + 1}, j] <- {entry.name}(theta{k}[], time[j], 10{further}) }}")
        data[f"theta{k}"] = concentration(entry.name, 0)[0]
        expected.append([concentration(entry.name, time)[1] for time in times])
    fit = run("\n".join(lines), data | {"time": times}, "c", draws=1)
    np.testing.assert_allclose(fit["c"][0, 0], expected, rtol=1e-4)


SOLVE = "y[1:2, 1:n] <- ode(a[], g[], D(C[1:n], t), 0, 1)"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (f"{SOLVE}  for (k in 1:n) {{ D(C[k], t) <- 1 }}", "limits as numbers"),
        (f"{SOLVE}  D(C[1], t) <- C[2]", "has no derivative"),
        (f"{SOLVE}  D(C[1], t) <- 1  D(C[2], t) <- 1", "as many cells as there are derivatives"),
        (f"{SOLVE}  D(C[1], t) <- r  r <- 2 * t  z ~ dexp(r)", "so it has no value here"),
        (f"{SOLVE}  D(C[1], t) <- interp.lin(t, g[], g[])", "formulas of single numbers"),
        (f"{SOLVE}  D(C[1], t) <- g[trunc(t) + 1]", "formulas of single numbers"),
        (f"{SOLVE}  D(C[1], t) <- 1  t <- 3", "cannot be defined"),
        (f"{SOLVE}  D(C[1], t) <- piecewise(g[])", "only be used in the equations of ode.block"),
        ("y <- integral(x, 0, 1, 1)", "the form is integral(F(x)"),
        ("y <- integral(F(x), 0, 1, 1)", "no statement defines F() of x"),
    ],
)
def test_mistakes(code, words):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=f"model {{ {code} }}").check({"n": 1, "a": [1], "g": [1, 2]})
    assert words in str(error.value)


def test_no_subject_is_left_in_the_flip_flop_mode(root):
    rng, hour = np.random.default_rng(1), np.array([0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
    theta = rng.normal(np.log([1.4, 2.8, 32]), [0.4, 0.3, 0.2], (32, 3))
    ka, clearance, volume = np.exp(theta.T[..., None])
    level = 300 * ka / (volume * ka - clearance) * (np.exp(-clearance / volume * hour) - np.exp(-ka * hour))
    data = {"N": 32, "J": 10, "dose": np.full(32, 300), "hour": np.tile(hour, (32, 1)), "guess": [0, 1, 3]}
    model = bugs2c.compile(
        root / "benchmarks/dialects/models/oral.bug", data | {"conc": rng.lognormal(np.log(level), 0.15)}
    )
    theta[0] = theta[0, 1] - theta[0, 2], theta[0, 1], theta[0, 1] - theta[0, 0]  # the same curve
    inits = {"theta": theta, "mu": theta.mean(axis=0), "omega": theta.std(axis=0), "sigma": 0.15}
    fit = model.sample(inits=inits, monitor="theta", chains=2, draws=50, seed=1, threads=1)
    assert np.all(fit["theta"][..., 0] > fit["theta"][..., 1] - fit["theta"][..., 2])
