"""JAGS's random number generators. None is used here: a generator's seed or state only stands for a seed of ours."""

import random
from collections.abc import Iterable

from bugs2c.scripts.run import Run

STATE_SIZES = {
    "base::Wichmann-Hill": 3,
    "base::Marsaglia-Multicarry": 2,
    "base::Super-Duper": 2,
    "base::Mersenne-Twister": 625,
    "lecuyer::RngStream": 6,
}
DEFAULT_GENERATOR = "base::Wichmann-Hill"


def seed_from(words: Iterable[str]) -> int:
    return random.Random(" ".join(words)).getrandbits(63)


def fresh_seed() -> int:
    return random.SystemRandom().getrandbits(31)


def state_from(key: str, generator: str) -> list[int]:
    """A state that JAGS could use. The Mersenne Twister's begins with its place in its table."""
    state = random.Random(key).choices(range(1, 30_000), k=STATE_SIZES[generator])
    return [624, *state[1:]] if generator.endswith("Twister") else state


def chain_state(run: Run, chain: int, generator: str = DEFAULT_GENERATOR) -> list[int]:
    """It differs between chains and between iterations, and seeds a run that starts from it."""
    return state_from(f"{run.starts[chain].seed} {chain} {run.iteration}", generator)
