"""The keys of a plan, and of the moves that a chain kept, as a set of phrases that a test can ask for.

For a variable there are "b slice", "3 b slice" and "b slice log"; for a move, "hmc", "hmc non-centred",
"hmc 6 non-centred", and the same with the other words below.
"""

TARGET_WORDS = ("coordinates", "non-centred", "marginalised", "kinks", "counts", "grouped")


def _of_moves(moves):
    for move in moves:
        yield move.key
        for word, count in zip(TARGET_WORDS, move.target, strict=True):
            if count:
                yield from (f"{move.key} {word}", f"{move.key} {count} {word}")


def _of_variables(plan):
    for entry in plan:
        if entry.variable and not entry.is_declined:
            named = f"{entry.variable} {entry.key}"
            yield from (named, f"{entry.sites} {named}", f"{named} {entry.form}".strip())


def planned(plan):
    """With every move that burn-in may choose."""
    return {*_of_variables(plan), *_of_moves(entry for entry in plan if not (entry.variable or entry.is_declined))}


def ran(moves, plan=()):
    """With only the moves that it did."""
    return {*_of_variables(plan), *_of_moves(move for move in moves if move.frequency)}


def ran_in(fit):
    """In any of its chains."""
    return ran([move for chain in fit.record.chains for move in chain.moves])
