"""How long a run goes on when it is left to choose: until the verdict is good."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bugs2c.analysis.convergence.verdict import Verdict, judged_draws, spaced
from bugs2c.storage.memory import MemoryStore

# The cap counts work and never time, so that a seed fixes the draws.
WORK_CAP = 4e10  # additions for each chain: some 10 to 20 seconds
LOWEST_CAP, HIGHEST_CAP = 20_000, 4_000_000

# Past either of these, every other draw is dropped and the run goes on at twice the thinning.
KEPT_BYTES = 512 << 20
KEPT_DRAWS = 50_000

# A run is first judged after 1,000 draws per chain, or as few as 250 where they are dear.
# Fewer cheap ones would save nothing: they would all need ranking, which takes longer than making them.
_FIRST_WORK, _FEWEST_FIRST, _MOST_FIRST = 2e9, 250, 1000

_GOOD_ENOUGH = 0.85  # The verdict is an estimate: stop with a margin, so that the full statistics agree with it.
_LEAST_GROWTH, _MOST_GROWTH = 1.3, 4.0
_WATCHED_NODES = 32
_LASTING_DOUBT = 5 * LOWEST_CAP  # iterations
_HARDLY_MOVED = 50  # an effective size


def draw_cap(work: float, ess: float, chains: int) -> int:
    """The most draws per chain that a run makes when left to choose, given the work of one iteration."""
    return max(_afforded(WORK_CAP, work, LOWEST_CAP, HIGHEST_CAP), math.ceil(50 * ess / chains))


def first_draws(work: float, ess: float, chains: int) -> int:
    """The draws per chain after which a run that chooses its length is first judged."""
    return max(_afforded(_FIRST_WORK, work, _FEWEST_FIRST, _MOST_FIRST), math.ceil(1.3 * ess / chains))


def _afforded(budget: float, work: float, least: int, most: int) -> int:
    return min(max(int(budget / max(work, 1)), least), most)


def _is_hopeless(verdict: Verdict, done: int, limit: int) -> bool:
    """Whether some node has hardly moved, so that even at the cap it would fall short; or a doubt has lasted."""
    if verdict.doubts and done >= _LASTING_DOUBT and verdict.shortfall.max(initial=0) <= 1:
        return True
    least = np.fmin.reduce(verdict.doubtful.ess)
    return bool(done >= LOWEST_CAP and least < _HARDLY_MOVED and least * limit / done < verdict.target)


def draw_until_converged(
    store: MemoryStore, advance: Callable[[int], None], names: Sequence[str], ess: float, first: int, limit: int
) -> Verdict:
    """`advance` adds draws to the store: `first` iterations, then up to `limit`. The store holds all the state."""
    chains, nodes = len(store.draws), len(names)
    most_kept = max(min(KEPT_BYTES // (8 * chains * nodes), KEPT_DRAWS), 2 * judged_draws(ess, chains))
    if not store.progress.goal:
        store.progress = store.progress._replace(goal=min(limit, first))
    while True:
        while store.progress.goal // store.progress.thin > most_kept:
            store.halve()
        advance(math.ceil((store.progress.goal - store.progress.iterations) / store.progress.thin))
        draws, done, watched = store.draws, store.progress.iterations, list(store.progress.watched)

        # While the nodes that were worst still fail, the others need no judging.
        worst = 0.0
        if watched and done < limit:
            worst = Verdict(spaced(draws, ess, watched), [names[node] for node in watched], ess).worst_shortfall
        if worst <= _GOOD_ENOUGH or done >= LOWEST_CAP:
            verdict = Verdict(draws, names, ess, store.progress.doubts)
            worst = verdict.worst_shortfall
            if worst <= _GOOD_ENOUGH or done >= limit or _is_hopeless(verdict, done, limit):
                return verdict
            watched = np.argsort(-verdict.shortfall)[:_WATCHED_NODES].tolist() if nodes > 2 * _WATCHED_NODES else []
        growth = min(max(1.1 * worst / _GOOD_ENOUGH, _LEAST_GROWTH), _MOST_GROWTH)
        goal = min(limit, math.ceil(done * growth))
        store.progress = store.progress._replace(goal=goal, watched=tuple(watched))
