"""The probability of each rank, and the surface under its cumulative curve (Salanti, Ades and Ioannidis 2011)."""

from typing import Literal, get_args

import numpy as np

from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import slabs
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake

Best = Literal["lowest", "highest"]
MOST_RANKED = 2000


def rank_probabilities(draws: Floats, best: Best) -> Floats:
    """(node, rank), from a (chain, draw, node) array. Nodes that tie share their ranks evenly."""
    from scipy.stats import rankdata

    if best not in get_args(Best):
        raise mistake(f'best must be "lowest" or "highest", not {best!r}')
    if (count := draws.shape[2]) > MOST_RANKED:
        raise mistake(f"{count:,} nodes are too many to rank", help=f"name up to {MOST_RANKED:,}")
    steps, starts = np.zeros(count * (count + 1)), (count + 1) * np.arange(count)
    for slab in slabs(draws):
        if np.isnan(slab).any():
            return np.full((count, count), np.nan)
        first, last = (rankdata(slab, end, axis=2).astype(np.intp) for end in ("min", "max"))
        for places, sign in ((first - 1, 1), (last, -1)):
            steps += np.bincount((starts + places).ravel(), (sign / (last - first + 1)).ravel(), len(steps))
    chances = steps.reshape(count, -1).cumsum(axis=1)[:, :-1].clip(0) / draws[:, :, 0].size
    return np.asarray(chances if best == "lowest" else chances[:, ::-1])


def sucra(chances: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(chances.cumsum(axis=1)[:, :-1].sum(axis=1) / (len(chances) - 1))


def ranking(part: Draws, best: Best) -> Table:
    chances = rank_probabilities(part.draws, best)
    content = {
        "mean_rank": Column("mean rank", chances @ np.arange(1, len(chances) + 1), ".2f"),
        "best": Column("P(best)", chances[:, 0], ".3f"),
        "sucra": Column("SUCRA", sucra(chances), ".3f"),
    }
    return Table(part.names, content, notes=[f"Rank 1 is the {best}."], labels=part.labels)
