import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bugs2c.data import document_from_text, gather, gather_chains, read_data
from bugs2c.errors import BugsError

PROGRAM = document_from_text("model { for (i in 1:N) { y[i] ~ dnorm(mu, 1) } mu ~ dflat() }").program


@pytest.mark.parametrize(
    "data",
    [
        {"y": [1, None, 0]},
        {"y": [True, np.nan, False]},
        {"y": np.ma.masked_equal([1, 9, 0], 9)},
        {"y": pd.Series([True, pd.NA, False], dtype="boolean")},
        {"y": ["1", "NA", "0"]},
        pd.DataFrame({"y": pd.array([1, None, 0], dtype="Int64"), "who": list("abc")}),
        pd.DataFrame({"y": [1, None, 0], "when": pd.date_range("2020", periods=3)}),
        pl.DataFrame({"y": [1, None, 0], "who": list("abc")}),
        pa.table({"y": [True, None, False], "who": list("abc")}),
        {"y": pa.chunked_array([[1], [None, 0]])},
        {"y": pa.array(["1", None, "0"])},
    ],
)
def test_python_values(plain, data):
    assert plain(gather(data).values) == {"y": [1, None, 0]}


def test_arrays_are_copied_in_row_order(plain):
    given = np.asfortranarray([[1.0, 2], [3, 4]])
    values = gather({"Y": given, "N": 2}).values
    given[0, 0] = 9
    assert plain(values) == {"Y": [[1, 2], [3, 4]], "N": 2}


def test_npz(tmp_path, plain):
    np.savez(tmp_path / "a.npz", N=2, Y=[[1, np.nan]])
    assert plain(read_data(tmp_path / "a.npz")) == {"N": 2, "Y": [[1, None]]}


def test_npz_with_a_damaged_member(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("a.npy", b"\x93NUMPY\x01\x00\x10\x00{'descr': '<f8',")
    with pytest.raises(BugsError, match="not an archive"):
        read_data(tmp_path / "a.npz")


def test_text_is_an_error_only_if_the_model_uses_it(save):
    assert "left out" in gather(save("y,who\n1,a\n"), PROGRAM).notes[0]
    with pytest.raises(BugsError, match=r"data.txt:2:3: error: y in .* holds text such as 'yes'"):
        gather(save("x,y\n1,yes\n"), PROGRAM)


def test_a_row_of_bare_separators_is_not_dropped_silently(save):
    assert "data.txt:3:1: empty rows" in gather(save("x,y\n1,2\n,\n3,4\n")).notes[0]
    assert not gather(save("x,y\n1,2\n\n3,4\n,\n")).notes


@pytest.mark.parametrize(
    ("text", "words"),
    [("x\ty\n1\t2\t3\n2\t5\t6", "row names"), ("id,x\na,1\n#2,3", "read as data"), ("x,y\n1,1\n#2,3", "left out")],
)
def test_a_doubtful_row_gets_a_note(save, text, words):
    assert words in gather(save(text)).notes[0]


def test_merging(save, plain):
    values, _, dialect = gather([save("list(N = 2, y = c(1, NA))"), {"N": 2, "y": [None, 3]}])
    assert (plain(values), dialect) == ({"N": 2, "y": [1, 3]}, "winbugs")
    assert values["N"].origin.endswith("data.txt")


def test_later_dump_wins_as_in_jags(save, plain):
    values, notes, dialect = gather([save("N <- 1", "a.R"), save("N <- 2", "b.R")])
    assert (plain(values), dialect) == ({"N": 2}, "jags")
    assert "replaces" in notes[0]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([{"y": [1, 2]}, {"y": [1, 3]}], r"y\[2\] is 2 and then 3"),
        ([{"y": [1, 2]}, {"y": 1}], "sizes 2 and 1"),
        ({"y": [1, "two"]}, "found two"),
        (np.zeros(3), "type ndarray"),
        ("no-such-file.txt", "cannot read no-such-file.txt"),
    ],
)
def test_mistakes(data, words):
    with pytest.raises(BugsError, match=words):
        gather(data)


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("list(mu = 0)\nlist(N = 1, y = 5)\nlist(mu = 1)", PROGRAM),
        ("# data\nlist(N = 1, y = 5)\nlist(mu = 0) # inits\nChain 2\nlist(mu = 1)", None),
        ("my.data <- list(N = 1, y = 5)\ninits <- list(list(mu = 0), list(mu = 1))", None),
    ],
)
def test_one_file_of_data_and_starts(save, plain, text, program):
    assert plain(gather(save(text), program).values) == {"N": 1, "y": 5}
    assert [plain(chain.values) for chain in gather_chains(save(text), program)] == [{"mu": 0}, {"mu": 1}]
