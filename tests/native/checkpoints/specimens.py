"""Saved chains, which between them hold the state of every move.

`python -m tests.native.checkpoints.specimens` makes those that are missing. One that a release has made is never made
again: users have chains like it.
"""

import json
from pathlib import Path

import numpy as np

import bugs2c
from bugs2c.native.handles import Chain, Monitor
from tests.facts import ran

FOLDER = Path(__file__).parent

# The data switch its parts on, so that one compilation serves for all. A chain is tied to this text, spaces included.
MODEL = """model {
  m ~ dnorm(0.3, 1)
  for (i in 1:effects) { u[i] ~ dnorm(m, tau)  z[i] ~ dbern(0.7)  count[i] ~ dpois(z[i] * exp(u[i])) }
  tau ~ dgamma(3, 2)
  for (i in 1:points) { hit[i] ~ dbern(ilogit(m + slope * (i / 30 + 3))) }
  slope ~ dnorm(0, 1)
  for (i in 1:squares) { square[i] ~ dnorm(m * m, 25) }
  for (i in 1:roots) { root[i] ~ dnorm(pow(m + log(s), 2), 25)  gap[i] ~ dnorm(m - log(s), 25) }
  s ~ dgamma(1.5, 0.5)
  for (i in 1:switches) { level[i] ~ dnorm(m + on, 1) }
  on ~ dbern(0.5)
  for (i in 1:cuts) { below[i] ~ dlogis(cut(m), 1)  seen[i] ~ dnorm(below[i], 1) }
  for (i in 1:tables) {
    for (j in 1:2) { n[i, j, 1:2] ~ dmulti(c(1, 2), 9)  total[i, j] ~ dsum(n[i, 1, j], n[i, 2, j]) }
  }
}"""
OFF = dict.fromkeys(["effects", "points", "squares", "roots", "switches", "cuts", "tables"], 0)

# name: the data, the choice of updates, and the facts of the chain
SPECIMENS = {
    "hmc": ({"effects": 6, "count": [0, 3, 0, 1, 5, 2]}, "m=gradient", {"hmc non-centred", "hmc marginalised"}),
    "independence": ({"points": 60, "hit": np.arange(60) % 3 > 0}, None, {"independence"}),
    "mirrored": ({"squares": 1, "square": [2]}, None, {"symmetry", "long_step"}),
    "modes": ({"roots": 1, "root": [2], "gap": [0]}, None, {"mode_jump"}),
    "others": (
        {"switches": 4, "level": [1, 0, 2, 1], "tables": 1, "total": [[7, 11]]},
        None,
        {"sweep", "laplace", "lattice"},
    ),
    "cut": ({"points": 3, "hit": [1, 0, 1], "cuts": 1, "seen": [1]}, None, {"cut"}),
}


def bound(model, name):
    data, updates, _ = SPECIMENS[name]
    return model.prepare(OFF | data, [], updates=updates).model


def draws(chain, model, count):
    rows = np.empty((count, 1))
    chain.draw(Monitor(model, ["m"]), rows, 1)
    return rows[:, 0]


def state_of(chain, model):
    """What a chain must still know when it is restored."""
    moves = [move for move in chain.diagnostics().moves if move.frequency]
    return {
        "iterations": chain.iterations(),
        "m": chain.read(Monitor(model, ["m"]))[0],
        "moves": [[move.key, move.frequency, move.attempts, move.step_size] for move in moves],
    }


def make(model, name):
    own = bound(model, name)
    for seed in range(100):
        chain = Chain(own, {}, seed, 0)
        chain.adapt(None)
        draws(chain, own, 37)
        if SPECIMENS[name][2] <= ran(chain.diagnostics().moves):
            (FOLDER / f"{name}.chain").write_bytes(chain.save())
            (FOLDER / f"{name}.json").write_text(json.dumps(state_of(chain, own)) + "\n")
            return
    raise SystemExit(f"no chain for {name} has the moves that it is meant to")


if __name__ == "__main__":
    for missing in (name for name in SPECIMENS if not (FOLDER / f"{name}.chain").exists()):
        make(bugs2c.compile(code=MODEL), missing)
