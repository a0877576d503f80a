"""Writing a results folder, in place of any results that it holds."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from bugs2c.analysis.files import coda
from bugs2c.analysis.table import Table
from bugs2c.draws.draws import Draws
from bugs2c.storage.destination import CRITERIA_FILE, LABELS_FILE, results_in
from bugs2c.writing import staged

if TYPE_CHECKING:
    from bugs2c.analysis.checking.criteria import Criteria


def save_results(
    fit: Draws, summary: Table, moments: Table | None, criteria: "Criteria | None", folder: Path, spared: str = ""
) -> None:
    with staged(folder) as scratch:
        coda.write_index(scratch / "CODAindex.txt", fit.names, len(fit.iterations))
        for number, draws in enumerate(fit.draws, 1):
            coda.write_chain(scratch / f"CODAchain{number}.txt", draws, fit.iterations)
        if labels := {name: axes for name, axes in fit.labels.of.items() if name in fit.index.shapes}:
            (scratch / LABELS_FILE).write_text(json.dumps(labels), encoding="utf-8")  # CODA's own names hold no space.
        summary.write_csv(scratch / "summary.csv")
        if moments is not None:
            moments.write_csv(scratch / "moments.csv")
        if criteria is not None:
            criteria.write(scratch / CRITERIA_FILE)
        for path in results_in(folder):  # An earlier run may have had more chains.
            if path.name != spared:
                path.unlink()
