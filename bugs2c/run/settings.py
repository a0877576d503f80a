"""The options that decide a run's draws, checked."""

import numbers
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bugs2c.analysis.convergence.verdict import DEFAULT_ESS
from bugs2c.errors import mistake
from bugs2c.notes import Notes
from bugs2c.run.progress import is_watched
from bugs2c.system import usable_cores

MOST_CHAINS = 9999
MOST_ITERATIONS = 10**15


@dataclass(frozen=True)
class Settings:
    """See `Model.sample`."""

    seed: int
    monitor: tuple[str, ...] = ()
    moments: tuple[str, ...] = ()
    chains: int = 4
    burnin: int | None = None
    draws: int | None = None
    ess: float = DEFAULT_ESS
    thin: int = 1
    updates: str | None = None

    @property
    def requests(self) -> tuple[str, ...]:
        """All that the chains are asked to record."""
        return self.monitor + self.moments


def checked_settings(
    *,
    monitor: Any = None,
    moments: Any = None,
    chains: int = Settings.chains,
    burnin: int | None = None,
    draws: int | None = None,
    ess: float = Settings.ess,
    thin: int = Settings.thin,
    seed: int | None = None,
    updates: str | None = None,
    **others: Any,
) -> Settings:
    if others:
        raise mistake(f"there is no option {next(iter(others))} here")
    if not isinstance(updates, str | None):
        raise mistake(f'updates must be text such as "gibbs" or "tau=slice", not {updates!r}')
    chains, thin = whole("chains", chains, 1, MOST_CHAINS), whole("thin", thin, 1)
    burnin = None if burnin is None else whole("burnin", burnin, 0)
    draws = None if draws is None else whole("draws", draws, 1, MOST_ITERATIONS // thin)
    if not (isinstance(ess, numbers.Real) and 0 < float(ess) <= MOST_ITERATIONS):
        raise mistake(f"ess must be a positive number, not {ess!r}")
    ess = int(ess) if ess == int(ess) else float(ess)
    if seed is None:
        seed = int.from_bytes(os.urandom(4)) >> 1
        Notes().say([f"the seed is {seed}"])
    seed = whole("seed", seed, 0, 2**64 - 1)
    return Settings(seed, _names(monitor), _names(moments), chains, burnin, draws, ess, thin, updates)


def whole(option: str, value: Any, least: int, most: int = MOST_ITERATIONS) -> int:
    with suppress(TypeError, ValueError):
        if least <= value <= most and value == int(value):
            return int(value)
    raise mistake(f"{option} must be a whole number from {least} to {most:,}, not {value!r}")


def thread_count(threads: int | None) -> int:
    return usable_cores() if threads is None else whole("threads", threads, 1)


def shows_progress(progress: bool | None) -> bool:
    return is_watched() if progress is None else progress


def _names(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in names:
        if not isinstance(name, str):
            raise mistake(f'a node is named by text such as "alpha" or "Y[26,]", not by {name!r}')
    return tuple("".join(name.split()) for name in names)
