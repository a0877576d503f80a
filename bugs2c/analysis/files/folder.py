"""The files of a results folder, which are replaced only when that is asked for."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from bugs2c.analysis.files import coda
from bugs2c.errors import mistake
from bugs2c.writing import staged

if TYPE_CHECKING:
    from bugs2c.api.fit import Fit

CRITERIA_FILE, REPORT_FILE = "criteria.json", "report.html"
RUN_FOLDER = "bugs2c-run"
_RESULT_FILE = re.compile(rf"CODAindex\.txt|CODAchain\d+\.txt|(summary|moments)\.csv|{CRITERIA_FILE}|{REPORT_FILE}")


def save_results(fit: "Fit", folder: Path, overwrite: bool) -> None:
    check_destination(folder, overwrite, "overwrite=True", runs_too=False)
    with staged(folder) as scratch:
        coda.write_index(scratch / "CODAindex.txt", fit.names, len(fit.iterations))
        for number, draws in enumerate(fit.draws, 1):
            coda.write_chain(scratch / f"CODAchain{number}.txt", draws, fit.iterations)
        fit.summary().write_csv(scratch / "summary.csv")
        if fit.moments is not None:
            fit.moments.write_csv(scratch / "moments.csv")
        if fit.has_criteria:
            fit.criteria().write(scratch / CRITERIA_FILE)
        for path in results_in(folder):  # An earlier run may have had more chains.
            path.unlink()


def results_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if _RESULT_FILE.fullmatch(path.name))


def check_destination(folder: Path, overwrite: bool, option: str, *, runs_too: bool = True) -> None:
    """Refuse a folder that cannot be written, or that holds results unless they may be replaced."""
    with staged(folder):
        if not overwrite and (found := results_in(folder)):
            raise mistake(f"{found[0]} already exists", help=f"choose another folder, or replace it with {option}")
        if not overwrite and runs_too and (folder / RUN_FOLDER).exists():
            way_out = f"go on with `bugs2c resume {folder}`, choose another folder, or replace it with {option}"
            raise mistake(f"{folder / RUN_FOLDER} already exists", help=way_out)
