"""Tables that libraries parse: large delimited files, Parquet, Arrow and workbooks."""

import datetime
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import ipc, parquet

from bugs2c.data import document_from_text, formats, gather, read_data
from bugs2c.errors import BugsError

PROGRAM = document_from_text("model { m ~ dnorm(a[g[1]] + x[1] + y[1] + day[1], 1) }").program
ROW = "Oslo,1.5,2\n"


def outcome(path):
    try:
        values, notes, _ = gather(path, PROGRAM)
    except BugsError as error:
        return str(error)
    return {name: (array.values.tobytes(), array.levels) for name, array in values.items()}, notes


@pytest.mark.parametrize(
    ("start", "row", "end", "is_plain"),
    [
        ("g,x,y\n", ROW, "Bergen,NA,\n\n ,-3e2, 4\n", True),
        ("Title\r\n\r\n# note\r\ng,x,y\r\n", "Oslo,1,TRUE\r\n", '"a, b",2.5,FALSE', True),
        ('"","x","day"\n', '"1",7,2020-01-03\n', "", True),
        ("x,y\n", "1,2,\n", "", True),
        ("x\n", "1.5\n", "NA\n", False),
        ("g;x;y\n", "Oslo;1,5;2\n", "", True),
        ("x y\n", "1.5 2\n", "", True),
        ("x\tday\n", "1.5\t03.01.2020\n", "", True),
        ("g;x;y\n", "Oslo;1;2\n", "Oslo;1.234;2\n", False),
        ("g;x;y\n", "Oslo;1,5;2\n", "Oslo;1.234,5;2\n", False),
        ("x y z\n", "1 2 3\n", "1  3\n", False),
        ("x,y\n", "1,2,\n", "1,2,3\n", False),
        ("x,y\n", "1,\u22122\n", "", False),
        *(("g,x,y\n", ROW, end + ROW, False) for end in ("# a,1,2\n", ",,\n", "a,1\n", "a,4kg,2\n", "a,#DIV/0!,2\n")),
        ("g,x,y\n", ROW, "Total,3,4\n", False),
    ],
)
def test_a_large_table_reads_as_a_small_one_does(save, monkeypatch, start, row, end, is_plain):
    path = save(start + row * 40 + end, "data.csv")
    expected = outcome(path)
    monkeypatch.setattr(formats, "LARGE", 0)
    monkeypatch.setattr(formats, "_HEAD_BYTES", 100)
    if is_plain:
        monkeypatch.delattr(formats, "read_delimited")
    assert outcome(path) == expected


def test_a_small_table_imports_no_large_library(save):
    code = "import sys, bugs2c; bugs2c.read_data(sys.argv[1]); print({'pyarrow', 'pandas', 'ftfy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, save("x,y\n1,2")], text=True) == "set()\n"


def test_arrow_columns_are_not_copied():
    x = np.arange(5.0)
    assert np.shares_memory(gather(pa.table({"x": x})).values["x"].values, x)


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_arrow_files(tmp_path, plain, suffix):
    levels = pa.DictionaryArray.from_arrays([1, 0], ["z", "a"], ordered=True)
    table = pa.table({"x": [1.5, None], "Y[,1]": [1, 2], "Y[,2]": [3, 4], "g": levels, "who": ["a", "b"]})
    path = tmp_path / f"a.{suffix}"
    with (parquet.ParquetWriter if suffix == "parquet" else ipc.new_file)(path, table.schema) as writer:
        writer.write_table(table)
    assert plain(read_data(path)) == {"x": [1.5, None], "Y": [[1, 3], [2, 4]], "g": [2, 1]}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_all_its_tables(tmp_path, plain):
    rows = [["Trial, 2024"], [], ["g", "x", "day"], ["b", 1.234, datetime.date(1970, 1, 3)], ["a", "#N/A", None]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Ask the lab, first!"]], main=rows, more=[["y"], [True], [0]])
    values, notes, _ = gather(path, PROGRAM)
    assert plain(values) == {"g": [2, 1], "x": [1.234, None], "day": [2, None], "y": [1, 0]}
    assert "[notes] was left out" in notes[0]


def test_an_error_cell_is_not_taken_for_a_missing_value(tmp_path):
    with pytest.raises(BugsError, match=r"a.xlsx\[main\]:3:\d+: .* in y, found #DIV/0!"):
        read_data(workbook(tmp_path / "a.xlsx", main=[["x", "y"], [1, 2], [3, "#DIV/0!"]]))
