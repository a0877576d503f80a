"""What is recorded when the user does not say."""

from collections.abc import Sequence
from math import prod

from bugs2c.native.handles import Variable

MEMORY_CAP = 256 << 20
TYPICAL_DRAWS = 4000  # per chain, when the run chooses its own length


def default_monitor(variables: Sequence[Variable], chains: int, draws: int | None) -> tuple[list[str], list[str]]:
    """The variables to record, and the unknowns left out for their size. The smaller unknowns get the room first."""
    chosen = {v.name for v in variables if v.is_top_level or (v.logical and prod(v.shape) == 1)}
    room = MEMORY_CAP // (8 * chains * (draws or TYPICAL_DRAWS))
    room -= sum(prod(v.shape) for v in variables if v.name in chosen)
    others = sorted((v for v in variables if v.unknown and v.name not in chosen), key=lambda v: prod(v.shape))
    for variable in others:
        room -= prod(variable.shape)
        if room >= 0 or not variable.shape:
            chosen.add(variable.name)
    if not chosen and not others:  # Nothing is random, so show what the model computes.
        chosen = {v.name for v in variables if not v.observed}
    return [v.name for v in variables if v.name in chosen], [v.name for v in others if v.name not in chosen]
