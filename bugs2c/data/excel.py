"""Workbooks of Excel and LibreOffice, through python-calamine. Each sheet is read as its export to TSV would be."""

import csv
import io
from pathlib import Path

from bugs2c.data.delimited import read_delimited, read_table_text
from bugs2c.data.files import read_bytes
from bugs2c.data.layout import find_layout
from bugs2c.data.values import Reading, Skipped, merge_workspace, number_text
from bugs2c.errors import BugsError, Source, mistake
from bugs2c.syntax.text import plain_source


def read_workbook(path: Path) -> Reading:
    sheets = _sheets(path)
    if len(sheets) == 1:
        return read_delimited(sheets[0])
    return merge_workspace([_table(sheet) for sheet in sheets])


def _table(sheet: Source) -> Reading:
    """Among several sheets, one may be notes or a summary, whose faults matter only if the model needs it."""
    try:
        layout = find_layout(sheet)
    except BugsError:
        return Reading(notes=[f"{sheet.name} was left out, as it holds no table"])
    try:
        return read_table_text(sheet, layout)[0]
    except BugsError as error:
        names = [label.partition("[")[0] for label in layout.names if label]
        why = {name: Skipped(f"{name} in {sheet.name} is in a faulty table", error, is_fault=True) for name in names}
        return Reading(skipped=why)


def _sheets(path: Path) -> list[Source]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
            cells = {sheet.name: sheet.to_python(skip_empty_area=False, preserve_errors=True) for sheet in sheets}
    except CalamineError as error:
        raise mistake(f"cannot read {path} as a workbook", note=str(error), help="save the sheet as CSV") from None
    sources = []
    for name, rows in cells.items():
        text = io.StringIO()
        csv.writer(text, "excel-tab").writerows(map(_cell_text, row) for row in rows)
        sources.append(plain_source(f"{path}[{name}]", text.getvalue()))
    return [source for source in sources if source.text.strip()]


def _cell_text(cell: object) -> str:
    """An error cell gives its value, such as #DIV/0!. A line break would shift the row numbers in messages."""
    return number_text(cell) if isinstance(cell, float) else " ".join(str(getattr(cell, "value", cell)).split())
