"""Categories, text and dates, which take their meaning from how the model uses them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bugs2c.data import document_from_text, gather
from bugs2c.errors import BugsError


def program(mean):
    return document_from_text(f"model {{ for (i in 1:length(g)) {{ y[i] ~ dnorm({mean}, 1) }} }}").program


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (pd.Categorical(["a", None, "b"], categories=["b", "a"]), ("b", "a")),
        (pd.Series([20, None, 10], dtype=pd.CategoricalDtype([10, 20])), ("10", "20")),
        (pd.Categorical([1, None, 0]), ("0", "1")),
        (pl.Series(["b", None, "a"], dtype=pl.Enum(["a", "b"])), ("a", "b")),
        (pa.DictionaryArray.from_arrays([1, None, 0], [10, 20]), ("10", "20")),
    ],
)
def test_categories_count_from_one(plain, column, levels):
    values, notes, _ = gather({"g": column})
    assert (plain(values), values["g"].levels) == ({"g": [2, None, 1]}, levels)
    assert f"{levels[0]} = 1, {levels[1]} = 2" in notes[0]


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Series,
        pl.Series,
        lambda cells: pl.Series(cells, dtype=pl.Categorical),
        pa.array,
        "g,y\nOslo,1\n,2\nbergen,3\nNone,4\nOslo,5",
        "g\nOslo\nNA\nbergen\nNone\nOslo",
        'g <- c("Oslo", NA, "bergen", "None", "Oslo")',
    ],
)
def test_text_serves_as_an_index(save, plain, form):
    data = save(form) if isinstance(form, str) else {"g": form(["Oslo", None, "bergen", "None", "Oslo"])}
    values, notes, _ = gather(data, program("a[g[i]]"))
    assert (plain(values)["g"], values["g"].levels) == ([3, None, 1, 2, 3], ("bergen", "None", "Oslo"))
    assert [note.split(": ")[-1] for note in notes] == ["bergen = 1, None = 2, Oslo = 3"]


@pytest.mark.parametrize("mean", ["b * g[i]", "a[g[i]] + g[i]", "a[g[i] + 1]", "a[g[i]] * equals(g[i], 2)"])
def test_text_is_never_a_quantity(mean):
    with pytest.raises(BugsError, match="g holds text such as 'low'"):
        gather({"g": ["low", "high"]}, program(mean))


@pytest.mark.parametrize("form", [list, pd.Categorical])
def test_columns_that_index_one_array_share_their_numbers(plain, form):
    data = {"g": form(["a", "c"]), "h": form(["d", "c"]), "k": form(["d", "c"])}
    values = gather(data, program("a[g[i], k[i]] - a[h[i], k[i]]")).values
    assert plain(values) == {"g": [1, 2], "h": [3, 2], "k": [2, 1]}
    assert values["g"].levels == values["h"].levels == ("a", "c", "d")


def test_text_that_is_given_twice_must_agree():
    assert gather([{"g": ["a", "b"]}] * 2, program("a[g[i]]")).values["g"].levels == ("a", "b")
    with pytest.raises(BugsError, match="g is given twice"):
        gather([{"g": ["a", "b"]}, {"g": ["b", "a"]}], program("a[g[i]]"))


DATES = [datetime.date(1970, 1, 14), None, datetime.date(1970, 2, 1)]


@pytest.mark.parametrize(
    "column",
    [
        DATES,
        np.array(DATES, dtype="datetime64[D]"),
        pd.to_datetime(DATES),
        pd.Series(pd.to_datetime(DATES, utc=True)),
        pl.Series(DATES),
        pa.array(DATES),
        ["14.01.1970", "NA", "1.2.1970"],
        ["1/14/1970", "", "2/1/1970"],
    ],
)
def test_dates_become_days_or_labels_in_order(plain, column):
    values, notes, _ = gather({"g": column}, program("b * g[i]"))
    assert plain(values) == {"g": [13, None, 31]}
    assert "days since 1 January 1970" in notes[0]
    assert plain(gather({"g": column}, program("a[g[i]]")).values) == {"g": [1, None, 2]}


def test_a_date_that_reads_two_ways_is_refused():
    with pytest.raises(BugsError, match="01/02/2024 in g has the day or the month first"):
        gather({"g": ["01/01/2024", "01/02/2024"]}, program("b * g[i]"))


def test_numbers_with_text_among_them_matter_only_if_used(save, plain):
    table = save("g,house\n1,12\n2,12A")
    assert plain(gather(table, program("a[g[i]]")).values) == {"g": [1, 2]}
    with pytest.raises(BugsError, match="in house, found 12A"):
        gather(table, program("a[house[i]]"))
