"""The cells of a table: from text to numbers, however they are written."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from bugs2c.data.values import Floats, Reading, Skipped, Text, described
from bugs2c.errors import BugsError, Span, mistake

COMMENT = r"#(?!N/[ABD]|NV\b|[¡¿]?[A-Z][A-Z/0]+[!?]|#*[,;]).*"  # but not a spreadsheet's #N/A, #DIV/0! or ####
Locate = Callable[[int], Span | None]  # From the number of a cell to its place.

MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", ".", "NULL", "null", "None"]
TRUE, FALSE = ["TRUE", "True", "true"], ["FALSE", "False", "false"]
_WORDS = dict.fromkeys(MISSING, "nan") | dict.fromkeys(TRUE, "1") | dict.fromkeys(FALSE, "0")
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE)
NUMERAL = re.compile(r"[-+]?[.,]?[0-9][0-9.,' ]*(?:[eE][-+]?[0-9]+)?")
# A whole cell, by its decimal mark. Thousands may be set off by the other mark, an apostrophe or a space.
_STYLES = {
    decimal: re.compile(
        rf"[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+)(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?"
    )
    for decimal, group in (".,", ",.")
}


def is_numeral(cell: str) -> bool:
    """Whether the cell is digits and marks, and so no name."""
    return NUMERAL.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether the cell is a number in either style, as a date such as 03.01.2020 is not."""
    return is_numeral(cell) and bool(_STYLES["."].fullmatch(cell) or _STYLES[","].fullmatch(cell))


def is_word_value(cell: str) -> bool:
    """Whether the cell is a way to write NA, true or false."""
    return cell in _WORDS


def is_text(cell: str) -> bool:
    return not (is_number(cell) or is_word_value(cell) or _NUMBER.fullmatch(cell))


def decimal_mark(cells: Sequence[str], locate: Locate, separator: str = "") -> str:
    """The mark that all the numbers of a table can be read with. A point is assumed unless a number has a comma."""
    if separator != ";" and "," not in "".join(cells):
        return "."
    numerals = [cell for cell in dict.fromkeys(cells) if ("," in cell or "." in cell) and is_number(cell)]
    with_comma = [cell for cell in numerals if "," in cell]
    if not with_comma:
        if separator == ";":
            _refuse_thousands_points(cells, locate)
        return "."
    marks = [mark for mark, style in _STYLES.items() if all(map(style.fullmatch, numerals))]
    if len(marks) == 1:
        return marks[0]
    if marks and separator == ";":  # Spreadsheets turn to semicolons because the comma is the decimal mark.
        return ","
    cell = next((cell for cell in with_comma if not _STYLES["."].fullmatch(cell)), with_comma[0])
    raise mistake(
        f"cannot tell whether the comma in {cell} marks decimals or thousands",
        locate(cells.index(cell)),
        note="" if marks else "the table's numbers are not all written in one way",
        help="write every number with a decimal point and no mark between thousands",
    )


def _refuse_thousands_points(cells: Sequence[str], locate: Locate) -> None:
    """Where spreadsheets write semicolons, 1.234 is over a thousand; but R writes them with decimal points too."""
    with_point = [cell for cell in cells if "." in cell and is_number(cell)]
    if with_point and all(map(_STYLES[","].fullmatch, with_point)):
        raise mistake(
            f"cannot tell whether the point in {with_point[0]} marks decimals or thousands",
            locate(cells.index(with_point[0])),
            help="remove marks between thousands; if it is a decimal point, separate the columns with commas or tabs",
        )


def cell_numbers(cells: Sequence[str], locate: Locate, decimal: str = ".", owner: str = "") -> Floats:
    plain = [_WORDS.get(cell, cell) for cell in cells]
    text = "".join(plain)
    if "_" not in text and (decimal == "." or "." not in text):  # Python would read 1_2 as 12.
        try:
            return np.array(plain if decimal == "." else [cell.replace(",", ".") for cell in plain], dtype=float)
        except ValueError:
            pass  # Reading them one by one finds the place.
    ungroup = str.maketrans({",": "", ".": "", "'": "", " ": ""} | {decimal: "."})
    for i, cell in enumerate(plain):
        if _STYLES[decimal].fullmatch(cell):
            plain[i] = cell.translate(ungroup)
        if not _NUMBER.fullmatch(plain[i]):
            cause = f"expected a number{f' in {owner}' if owner else ''}, found {cell}"
            raise mistake(cause, locate(i), help="write NA for a missing value")
    return np.array(plain, dtype=float)


def column_numbers(
    content: Reading,
    name: str,
    origin: str,
    cells: Sequence[str],
    locate: Locate,
    decimal: str = "",
    *,
    shape: tuple[int, ...] = (-1,),
    text: Callable[[], Text] | None = None,
) -> Floats | None:
    """The cells as numbers, or None once they are recorded as text, or as numbers with a fault among them.

    Only a table can show what a comma means, so without its `decimal` mark a comma is a fault.
    """
    if not any(map(is_number, cells)):
        words = (i for i, cell in enumerate(cells) if is_text(cell))
        if (first := next(words, None)) is not None:
            text = text or (lambda: Text.of(cells, shape, origin))
            content.skip(name, origin, f"text such as {cells[first]!r}", locate(first), text)
            return None
    owner = name if decimal else described(name, origin)
    try:
        if not decimal and (comma := next((cell for cell in cells if "," in cell), None)):
            raise mistake(f"expected a number in {owner}, found {comma}", help="convert the text to numbers first")
        return cell_numbers(cells, locate, decimal or ".", owner).reshape(shape)
    except BugsError as error:
        content.skipped[name] = Skipped(f"{described(name, origin)} holds both numbers and text", error, is_fault=True)
        return None
