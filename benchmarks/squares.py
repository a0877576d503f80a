"""Models whose cost could grow as the square of their size, each at two sizes: CPU seconds by phase, and memory.

Usage: python benchmarks/squares.py [NAME...] [--size N] [--factor F]
"""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np

import bugs2c
from bugs2c.native.handles import Chain, Monitor

PRIORS = "m ~ dnorm(0, 0.01)  tau ~ dgamma(1, 1)  tau.e ~ dgamma(1, 1)"


def mean_of_effects(rng, n):
    text = """for (i in 1:N) { e[i] ~ dnorm(0, tau.e)  y[i] ~ dpois(exp(m + e[i] - mean(e[]))) }"""
    return text, {"N": n, "y": rng.poisson(np.exp(2 + rng.normal(0, 0.5, n)))}


def spatial_field(rng, n):
    side = int(n**0.5)
    grid = np.pad(np.arange(1, side * side + 1).reshape(side, side), 1)
    near = np.stack([grid[:-2, 1:-1], grid[2:, 1:-1], grid[1:-1, :-2], grid[1:-1, 2:]], -1).reshape(-1, 4)
    waves = np.sin(np.arange(side) / 3)
    text = """for (i in 1:N) { y[i] ~ dpois(exp(m + e[i])) }  e[1:N] ~ car.normal(adj[], w[], num[], tau.e)"""
    counts = rng.poisson(np.exp(2 + 0.5 * np.add.outer(waves, waves).ravel()))
    return text, {
        "N": side * side,
        "y": counts,
        "adj": near[near > 0],
        "w": near[near > 0] * 0 + 1,
        "num": (near > 0).sum(1),
    }


def slice_per_row(rng, n):
    text = """for (i in 1:N) { y[i] ~ dcat(p[]) }  p[1:K] ~ ddirch(ones[])"""
    return text, {"N": n, "K": n // 4, "y": rng.integers(n // 4, size=n) + 1, "ones": np.ones(n // 4)}


def random_index(rng, n):
    groups = rng.integers(n // 4, size=n) + 1.0
    y = rng.normal(rng.normal(size=n // 4)[groups.astype(int) - 1])
    groups[:2] = np.nan
    text = """for (i in 1:N) { z[i] ~ dcat(ones[])  y[i] ~ dnorm(e[z[i]], tau) }
              for (k in 1:K) { e[k] ~ dnorm(m, tau.e) }"""
    return text, {"N": n, "K": n // 4, "y": y, "z": groups, "ones": np.ones(n // 4)}


def dense_graph(rng, n):
    players = int((2 * n) ** 0.5)
    first, second = np.triu_indices(players, 1)
    skill = rng.normal(size=players)
    text = """for (i in 1:N) { y[i] ~ dbern(ilogit(m + e[a[i]] - e[b[i]])) }
              for (k in 1:K) { e[k] ~ dnorm(0, tau.e) }"""
    wins = rng.logistic(skill[first] - skill[second]) > 0
    return text, {"N": len(first), "K": players, "a": first + 1, "b": second + 1, "y": wins * 1}


def long_recursion(rng, n):
    text = """x[1] <- e[1]  for (t in 2:N) { x[t] <- 0.5 * x[t - 1] + e[t] }
              for (t in 1:N) { e[t] ~ dnorm(0, tau.e)  y[t] ~ dpois(exp(m + x[t])) }"""
    return text, {
        "N": n,
        "y": rng.poisson(np.exp(2 + np.convolve(rng.normal(0, 0.5, n), 0.5 ** np.arange(30), "same"))),
    }


def many_statements(rng, n):
    count = n // 20
    text = "\n".join(
        f"e{k} ~ dnorm(m, tau.e)  y[{k + 1}] ~ dnorm(e{k} + {rng.normal():.3f}, tau)" for k in range(count)
    )
    return text, {"y": rng.normal(size=count)}


MODELS = [mean_of_effects, spatial_field, slice_per_row, random_index, dense_graph, long_recursion, many_statements]


def measure(name: str, size: int) -> None:
    text, data = next(make for make in MODELS if make.__name__ == name)(np.random.default_rng(1), size)
    phases = {}

    def spent() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def timed(phase, job, *arguments, **options):
        began = spent()
        result = job(*arguments, **options)
        phases[phase] = spent() - began
        return result

    model = timed("compile", bugs2c.compile, code=f"model {{ {text}\n{PRIORS}  fresh{time.time_ns()} <- 1 }}")
    bound = timed("bind", model.prepare, data, []).model
    chain = timed("start", Chain, bound, {}, 1, 0)
    timed("burn-in", chain.adapt, None)
    timed("100 iterations", chain.draw, Monitor(bound, ["m"]), np.empty((100, 1)), 1)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name:16} {size:9,}", *(f"{k} {v:.3f}," for k, v in phases.items()), f"{megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[make.__name__ for make in MODELS])
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--factor", type=int, default=10)
    asked = parser.parse_args()
    if asked.factor == 1:
        measure(*asked.names, asked.size)
    for each in asked.names * (asked.factor > 1):
        for rows in (asked.size, asked.size * asked.factor):
            subprocess.run([sys.executable, __file__, each, f"--size={rows}", "--factor=1"], check=True)
