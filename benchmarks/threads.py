"""Four chains on two threads, beside two processes with two chains each. Usage: threads.py SUITE NAME...

SUITE is a folder with problems.py and models/. The times are of `sample` alone, by the clock, and the best of three.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

from measuring import problem

import bugs2c


def seconds(suite: str, name: str, chains: int, draws: int) -> float:
    path, made = problem(suite, name)
    model = bugs2c.compile(path, made.data)
    model.sample(monitor=made.monitor, chains=1, burnin=0, draws=1)
    began = time.perf_counter()
    model.sample(monitor=made.monitor, chains=chains, draws=draws, seed=1, threads=chains // 2)
    return time.perf_counter() - began


def main(suite: str, *names: str) -> None:
    with ProcessPoolExecutor(2) as pool:
        for name in names:
            draws = 500
            while seconds(suite, name, 2, draws) < 0.7:
                draws *= 2
            apart = min(max(pool.map(seconds, *zip(*[(suite, name, 2, draws)] * 2, strict=True))) for _ in range(3))
            together = min(seconds(suite, name, 4, draws) for _ in range(3))
            print(f"{name:12} two threads {together:.2f} s, two processes {apart:.2f} s: {together / apart:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
