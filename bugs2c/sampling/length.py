"""How long a run goes on: for the draws asked, or until the verdict is good."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bugs2c.native.handles import Monitor, Variable
from bugs2c.results.mixing import Floats, room_for
from bugs2c.results.verdict import Verdict, judge, judged_draws
from bugs2c.sampling.team import Team

# The cap counts work and never time, so that a seed fixes the draws.
WORK_CAP = 1_000_000_000  # a chain's draws times the model's stochastic cells
LOWEST_CAP, HIGHEST_CAP = 20_000, 4_000_000

# Past either of these, every other draw is dropped and the run goes on at twice the thinning.
KEPT_BYTES = 512 << 20
KEPT_DRAWS = 50_000

_FIRST_DRAWS = 1000
_GOOD_ENOUGH = 0.85  # The verdict is an estimate: stop with a margin, so that the full statistics agree with it.
_LEAST_GROWTH, _MOST_GROWTH = 1.3, 4.0
_WATCHED_NODES = 32


@dataclass(frozen=True)
class Drawn:
    draws: Floats  # (chain, draw, node)
    thin: int
    iterations: int  # of each chain since burn-in; the last of them gave the last draw
    verdict: Verdict


def draw_cap(variables: Sequence[Variable], ess: float, chains: int) -> int:
    """The most draws per chain that a run makes when left to choose."""
    cells = max(1, sum(variable.observed + variable.unknown for variable in variables))
    return max(min(max(WORK_CAP // cells, LOWEST_CAP), HIGHEST_CAP), math.ceil(50 * ess / chains))


def draw_fixed(team: Team, monitor: Monitor, names: Sequence[str], thin: int, ess: float, draws: Floats) -> Drawn:
    iterations = draws.shape[1] * thin
    team.draw(monitor, draws, thin, iterations)
    return Drawn(draws, thin, iterations, judge(draws, names, ess))


def draw_until_converged(team: Team, monitor: Monitor, names: Sequence[str], thin: int, ess: float, cap: int) -> Drawn:
    chains, nodes = len(team.chains), len(names)
    most_kept = max(min(KEPT_BYTES // (8 * chains * nodes), KEPT_DRAWS), 2 * judged_draws(ess, chains))
    limit = cap * thin
    draws, done = np.empty((chains, 0, nodes)), 0
    goal = min(limit, thin * max(_FIRST_DRAWS, math.ceil(1.3 * ess / chains)))
    watched: list[int] = []
    while True:
        while goal // thin > most_kept:
            draws, thin = draws[:, (draws.shape[1] + 1) % 2 :: 2], 2 * thin  # The last draw stays.
        kept, extra = draws.shape[1], math.ceil((goal - done) / thin)
        longer = room_for(chains, kept + extra, nodes)
        longer[:, :kept] = draws
        draws, done = longer, done + extra * thin
        team.draw(monitor, draws[:, kept:], thin, done)

        # While the nodes that were worst still fail, the others need no judging.
        worst = 0.0
        if watched and done < limit:
            worst = judge(draws[:, :, watched], [names[node] for node in watched], ess).shortfall.max()
        if worst <= _GOOD_ENOUGH:
            verdict = judge(draws, names, ess)
            worst = verdict.shortfall.max()
            if worst <= _GOOD_ENOUGH or done >= limit:
                return Drawn(draws, thin, done, verdict)
            watched = np.argsort(-verdict.shortfall)[:_WATCHED_NODES].tolist() if nodes > 2 * _WATCHED_NODES else []
        goal = min(limit, math.ceil(done * min(max(1.1 * worst / _GOOD_ENOUGH, _LEAST_GROWTH), _MOST_GROWTH)))
