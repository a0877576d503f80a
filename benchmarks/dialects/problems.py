"""Differential equations to race against Stan, and NIMBLE's language to race against NIMBLE.

python benchmarks/race/race.py --suite benchmarks/dialects --engines bugs2c,stan oral oral_ode saturable epidemic
python benchmarks/race/race.py --suite benchmarks/dialects --engines bugs2c,nimble dippers plots districts

`dippers` needs nimbleEcology among NIMBLE's libraries.
"""

import numpy as np
from numpy.random import Generator
from problems import Problem
from scipy.integrate import odeint
from scipy.special import expit


def oral(rng: Generator, n: int) -> Problem:
    mu, omega = np.log([1.4, 2.8, 32]), np.array([0.5, 0.3, 0.2])
    theta = rng.normal(mu, omega, (n, 3))
    hour = np.array([0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24]) * rng.uniform(0.95, 1.05, (n, 10))
    dose, (ka, clearance, volume) = rng.uniform(270, 320, n), np.exp(theta.T[..., None])
    ke = clearance / volume
    level = dose[:, None] * ka / (volume * (ka - ke)) * (np.exp(-ke * hour) - np.exp(-ka * hour))
    data = {
        "N": n,
        "J": 10,
        "dose": dose,
        "hour": hour,
        "conc": rng.lognormal(np.log(level), 0.15),
        "guess": [0.0, 1, 3],
    }
    return Problem(data, ["mu", "omega", "sigma"], {"theta": theta, "mu": mu, "omega": omega, "sigma": 0.15})


def saturable(rng: Generator, n: int) -> Problem:
    mu, omega, shared = np.log([1.5, 20]), np.array([0.3, 0.25]), {"Km": 4.0, "k12": 0.5, "k21": 0.3}
    theta, dose = rng.normal(mu, omega, (n, 2)), np.resize([100.0, 300, 900], n)
    hour = np.array([0.25, 0.5, 1, 2, 4, 8, 12, 24]) * rng.uniform(0.95, 1.05, (n, 8))

    def rates(c: list[float], _: float, most: float) -> list[float]:
        flow = shared["k12"] * c[0] - shared["k21"] * c[1]
        return [-most * c[0] / (shared["Km"] + c[0]) - flow, flow]

    level = [
        odeint(rates, [given / volume, 0], [0, *times], (most,))[1:, 0]
        for given, (most, volume), times in zip(dose, np.exp(theta), hour, strict=True)
    ]
    data = {"N": n, "J": 8, "dose": dose, "hour": hour, "conc": rng.lognormal(np.log(level), 0.12), "guess": [0.0, 3]}
    inits = dict(theta=theta, mu=mu, omega=omega, sigma=0.12, **shared)
    return Problem(data, ["mu", "omega", "sigma", *shared], inits)


def epidemic(rng: Generator, n: int) -> Problem:
    beta, onset, gamma, town, day = 0.65, 0.33, 0.25, 50_000.0, np.arange(n + 1.0)

    def rates(y: list[float], _: float) -> list[float]:
        infections = beta * y[0] * y[2] / town
        return [-infections, infections - onset * y[1], onset * y[1] - gamma * y[2]]

    expected = 0.3 * onset * odeint(rates, [town - 12, 12, 0], day)[1:, 1]
    data = {"N": n, "town": town, "day": day[1:], "cases": rng.negative_binomial(15, 15 / (15 + expected))}
    inits = {"beta": beta, "onset": onset, "gamma": gamma, "seed": 12.0, "share": 0.3, "size": 15.0}
    return Problem(data, list(inits), inits)


def dippers(rng: Generator, n: int) -> Problem:
    mass, year = rng.normal(size=n), rng.normal(1, 0.4, 6)
    alive = np.cumprod(rng.binomial(1, expit(year + 0.4 * mass[:, None])), axis=1)
    y = np.column_stack([np.ones(n), rng.binomial(alive, 0.7)])
    inits = {"year": year, "slope": 0.4, "p": 0.7}
    return Problem({"N": n, "K": 7, "y": y, "mass": mass}, list(inits), inits)


def plots(rng: Generator, n: int) -> Problem:
    x, effect = rng.normal(size=(n, 5)), rng.normal(0, 0.5, n)
    data = {"N": n, "J": 5, "x": x, "y": rng.poisson(np.exp(0.8 + 0.3 * x + effect[:, None]))}
    return Problem(data, ["b0", "b1", "sigma"], {"b0": 0.8, "b1": 0.3, "sigma": 0.5, "effect": effect})


def districts(rng: Generator, n: int) -> Problem:
    side = int(np.sqrt(n))
    east, north = np.divmod(np.arange(side * side), side)
    near = np.abs(east - east[:, None]) + np.abs(north - north[:, None]) == 1
    values, vectors = np.linalg.eigh(np.diag(near.sum(axis=1)) - near)
    s = vectors[:, 1:] @ rng.normal(0, 0.5 / np.sqrt(values[1:]))
    x, expected, adj = rng.normal(size=len(s)), rng.uniform(3, 20, len(s)), np.nonzero(near)[1] + 1
    data = {
        "N": len(s),
        "L": len(adj),
        "adj": adj,
        "weights": np.ones(len(adj)),
        "num": near.sum(axis=1),
        "x": x,
        "expected": expected,
    }
    data["y"] = rng.poisson(expected * np.exp(0.2 * x + s))
    return Problem(data, ["slope", "sigma"], {"slope": 0.2, "sigma": 0.5, "s": s})


PROBLEMS = {
    "oral": (oral, 32),
    "oral_ode": (oral, 32),
    "saturable": (saturable, 15),
    "epidemic": (epidemic, 100),
    "dippers": (dippers, 250),
    "plots": (plots, 60),
    "districts": (districts, 100),
}
