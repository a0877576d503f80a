"""Burn-in and thinning as upper limits, for counts that were chosen for a sampler that mixes slowly."""

import math
from collections import defaultdict

import numpy as np

from bugs2c.analysis.convergence.independence import independent_lag
from bugs2c.data.values import Floats
from bugs2c.native.handles import Monitor
from bugs2c.run.notes import chain_doubts
from bugs2c.run.session import Session

SWITCH = "BUGS2C_EVERY_ITERATION"  # Set in the environment, it has every iteration made.

_MARGIN = 2  # An autocorrelation that is just lost in noise, some 0.1, is 0.01 at twice the lag.
_STAGE_DRAWS = 250  # per chain
_PILOT_DRAWS, _FEWEST_PILOT = 2000, 100  # of all chains; of each
_PILOT_SHARE = 0.25  # of the iterations that it could save
_PILOT_GROWTH = 8
_CELLS_OF_A_VARIABLE = 100
_MOST_SWEEPS = 8  # whose work may be spent for each iteration asked for


class Pace:
    """Decides how many iterations a tuned session makes in place of those asked for. It never consults a clock."""

    def __init__(self, session: Session, watched: Monitor) -> None:
        self._session, self._watched = session, watched
        self._stage: list[Floats] = []  # the draws since burn-in was last judged
        self._stage_thin = 1
        self._settled_gap: int | None = None
        self._thins: dict[tuple[str, ...], int] = {}

    def burn(self, iterations: int) -> None:
        """Make at most so many iterations that nobody records.

        They go in stages, each twice as long as the last, until one shows the chains agreed and mixing. From then on
        each call makes only enough to give a fresh draw.
        """
        iterations = self._affordable(iterations)
        while not self._settled_gap and iterations >= self._stage_thin:
            wanted = _STAGE_DRAWS - sum(block.shape[1] for block in self._stage)
            count = min(wanted, iterations // self._stage_thin)
            self._stage.append(self._draw(self._watched, count, self._stage_thin))
            iterations -= count * self._stage_thin
            if count == wanted:
                self._judge_stage()
        if left := min(iterations, self._settled_gap or iterations):
            self._draw(self._watched, 1, left)

    def _affordable(self, asked: int) -> int:
        """The counts were chosen for sweeps, and a dearer move is only used where it does more for its work."""
        return math.ceil(asked * min(1, _MOST_SWEEPS * self._session.sweep_work / max(self._session.pool.work(), 1)))

    def _judge_stage(self) -> None:
        lag = independent_lag(np.concatenate(self._stage, axis=1))
        if lag and not chain_doubts(self._session.pool.diagnostics()):
            self._settled_gap = _MARGIN * lag * self._stage_thin
        self._stage, self._stage_thin = [], 2 * self._stage_thin

    def thin(self, monitor: Monitor, draws: int, asked: int) -> int:
        """The thinning, at most that asked for, at which these nodes' draws are independent. Pilot runs find it."""
        asked = self._affordable(asked)
        longest, step = max(_STAGE_DRAWS, math.ceil(_PILOT_DRAWS / len(self._session.starts))), 1
        while monitor.requests not in self._thins and _MARGIN * step < asked:
            count = min(longest, int(_PILOT_SHARE * draws * asked / step))
            if count < _FEWEST_PILOT:
                break
            if lag := independent_lag(self._draw(monitor, count, step)):
                self._thins[monitor.requests] = _MARGIN * lag * step
            step *= _PILOT_GROWTH
        return min(asked, self._thins.get(monitor.requests, asked))

    def _draw(self, monitor: Monitor, count: int, thin: int) -> Floats:
        first, columns = self._session.iterations + thin, _sampled_columns(monitor)
        blocks = self._session.blocks(monitor, range(first, first + count * thin, thin))
        return np.concatenate([block[:, :, columns] for block in blocks], axis=1)


def _sampled_columns(monitor: Monitor) -> list[int]:
    """All of a small variable, and an even spread of a large one."""
    by_variable = defaultdict(list)
    for column, (name, _) in enumerate(monitor.cells):
        by_variable[name].append(column)
    return [column for own in by_variable.values() for column in own[:: math.ceil(len(own) / _CELLS_OF_A_VARIABLE)]]
