"""Variables that hold no plain numbers. What the model does with each decides: an index, days, an error or nothing."""

import itertools
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bugs2c.data.dates import days
from bugs2c.data.model_names import ModelNames
from bugs2c.data.values import Array, Reading, Text, described, levels_note

_NO_LABEL = {"", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "."}  # "None" may well name a treatment.


def needs_model(content: Reading) -> bool:
    return bool(content.skipped) or sum(bool(array.levels) for array in content.values.values()) > 1


def settle(content: Reading, model: ModelNames | None) -> None:
    """Give values to the skipped variables that the model can use, and raise the error of any that it cannot."""
    labels: dict[str, Text] = {}
    for name, skipped in content.skipped.items():
        is_needed = model.uses(name) if model else skipped.is_fault
        if not is_needed:
            content.notes.append(f"{skipped.cause}, and was left out")
        elif not (model and skipped.text):
            raise skipped.error
        elif model.is_only_index(name):
            text = skipped.text()  # An accent may be stored as part of its letter, or after it.
            labels[name] = text._replace(distinct=[unicodedata.normalize("NFC", cell) for cell in text.distinct])
        elif not _add_days(content, name, skipped.text()):
            raise skipped.error
    content.skipped = {}
    if model:
        categories = [name for name, array in content.values.items() if array.levels and model.is_only_index(name)]
        for names in model.index_groups([*categories, *labels]):
            _number_together(content, names, labels)


def _add_days(content: Reading, name: str, text: Text) -> bool:
    owner = described(name, text.origin)
    dates = [cell for cell in text.distinct if cell not in _NO_LABEL]
    found = days(dates, owner)
    if found is not None:
        content.values[name] = Array(text.recoded(dict(zip(dates, found, strict=True))), text.origin)
        content.notes.append(f"the dates in {owner} were read as days since 1 January 1970")
    return found is not None


def _number_together(content: Reading, names: Sequence[str], labels: dict[str, Text]) -> None:
    """Columns that index one array, as home and away teams do, must give each label the same number."""
    given = [level for name in names if name not in labels for level in content.values[name].levels]
    found = {cell for name in names if name in labels for cell in labels[name].distinct} - _NO_LABEL
    levels = tuple(dict.fromkeys([*given, *_in_order(found)]))
    codes = {level: float(code) for code, level in enumerate(levels, 1)}
    changed = [name for name in names if name in labels or content.values[name].levels != levels]
    for name in changed:
        if name in labels:
            content.values[name] = Array(labels[name].recoded(codes), labels[name].origin, levels)
        else:
            array = content.values[name]
            renumbered = np.array([np.nan, *(codes[level] for level in array.levels)])
            values = np.asarray(renumbered[np.nan_to_num(array.values).astype(int)])
            content.values[name] = replace(array, values=values, levels=levels)
            stale = levels_note(described(name, array.origin), array.levels)
            content.notes = [note for note in content.notes if note != stale]
    if alike := next(((a, b) for a, b in itertools.pairwise(levels) if a.casefold() == b.casefold()), None):
        content.notes.append(f"{alike[0]} and {alike[1]} in {names[0]} differ only in case, and are two categories")
    if changed:
        content.notes.append(levels_note(described(" and ".join(names), content.values[names[0]].origin), levels))


def _in_order(labels: set[str]) -> list[str]:
    """Alphabetical, as R's factor() has them; dates by time."""
    ordered = sorted(labels, key=lambda label: (label.casefold(), label))
    times = days(ordered)
    return ordered if times is None else [label for _, label in sorted(zip(times, ordered, strict=True))]
