"""Files that R itself wrote, by r/write.R."""

import json
from pathlib import Path

import pytest

from bugs2c.data import document_from_text, gather, gather_chains, read_data
from bugs2c.errors import BugsError

FOLDER = Path(__file__).parent / "r"
TABLES = [(name, text) for name, texts in json.loads((FOLDER / "tables.json").read_text()).items() for text in texts]
OBJECTS = {
    "down": [10, 9, 8, 7, 6, 5, 4, 3, 2, 1],
    "counts": [[1, 0], [1, 1]],
    "apart": [3, 8, 5],
    "dose": [1, 2, 1],
    "day": 2,
    "series": [2.5, None],
    "z": [[-1], [0], [1]],
    "big": [1, 3e9],
}


def using(name):
    return document_from_text(f"model {{ a ~ dnorm({name}, 1) }}").program


@pytest.mark.parametrize("file", ["objects.R", "objects.RData"])
def test_a_workspace_gives_its_numbers_and_keeps_its_starts_apart(plain, file):
    values = gather(FOLDER / file).values
    assert plain(values) == OBJECTS | {"x": [1, 2], "M": [[1, 3], [2, 4]]}
    assert values["dose"].levels == ("10", "20")
    assert [plain(chain.values) for chain in gather_chains(FOLDER / file, using("day"))] == [{"mu": 1}]
    with pytest.raises(BugsError, match=r"f in .* holds a function"):
        gather(FOLDER / file, using("f"))


def test_a_list_gives_the_same(plain):
    assert plain(read_data(FOLDER / "nested.rds")) == OBJECTS


def test_missing_values_and_tables(plain):
    assert plain(read_data(FOLDER / "list.rds")) == {
        "N": 3,
        "Y": [[1, 3, 5], [2, 4, 6]],
        "g": [2, None, 1],
        "k": [1, None],
        "counts": [[1, 1], [0, 1]],
    }
    assert plain(read_data(FOLDER / "workspace.RData")) == {"N": 3, "u": [1.5, None], "g": [2, 1], "i": [None, 2]}


def test_integer64_keeps_its_sign_and_its_na(plain):
    assert plain(read_data(FOLDER / "signed.rds")) == {"signed": [-1, None, 2**53]}


def test_two_frames_may_share_a_name_that_the_model_does_not_use(plain):
    assert plain(gather(FOLDER / "clash.RData", using("u[1]")).values) == {"u": [3, 4]}
    with pytest.raises(BugsError, match="x is given twice"):
        gather(FOLDER / "clash.RData", using("x[1]"))


@pytest.mark.parametrize(("name", "text"), TABLES)
def test_write_table(save, plain, name, text):
    expected = {"y": [7, 12, 5, 9]} if name == "one" else {"x": [1.5, 2, 2, 3], "y": [7, 12, None, 9]}
    assert plain(read_data(save(text))) == expected
