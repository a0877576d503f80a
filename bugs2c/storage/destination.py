"""The files of a results folder, which are replaced only when that is asked for."""

import re
from pathlib import Path

from bugs2c.errors import mistake
from bugs2c.writing import staged

CRITERIA_FILE, LABELS_FILE, REPORT_FILE = "criteria.json", "CODAlabels.json", "report.html"
RUN_FOLDER = "bugs2c-run"
_RESULT_FILE = re.compile(
    rf"CODAindex\.txt|CODAchain\d+\.txt|(summary|moments)\.csv|{CRITERIA_FILE}|{LABELS_FILE}|{REPORT_FILE}"
)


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
