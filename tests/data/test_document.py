import pytest

from bugs2c.data import document_from_text, read_document
from bugs2c.errors import BugsError

MODEL = "model { for (i in 1:N) { y[i] ~ dnorm(m[i], 1) m[i] <- mu } mu ~ dflat() }\n"
CLASSIC = """model m; const N = 2, K = N + 1; var x[N], Y[N, K - 1], b[2, 2];
data x, Y in "M.DAT"; inits in "m.in"; { mu ~ dflat() }"""


@pytest.mark.parametrize(
    "text",
    [
        MODEL + "list(mu = 0) list(N = 2) list(y = c(1, 2)) list(mu = 1)",
        MODEL + "list(mu = 0) # initial values\nlist(N = 2)\ny[]\n1\n2\nEND\nlist(mu = 1)",
        "list(N = 2, y = c(1, 2))\n" + MODEL + "We then fit the model to these data from\nlist(mu = 0)\nlist(mu = 1)",
        MODEL + "Data list(N = 2, y = c(1, 2)) Inits list(mu = 0)\n# list(mu = 9)\nlist(mu = 1)",
        MODEL + "list(N = 2, y = c(1, 2)) list(mu = 0) list(mu = 1)\n" + MODEL + "list(N = 7)",
    ],
)
def test_lists_find_their_roles(plain, text):
    document = document_from_text(text)
    assert plain(document.data) == {"N": 2, "y": [1, 2]}
    assert list(map(plain, document.inits)) == [{"mu": 0}, {"mu": 1}]


def test_labels_win_and_each_reading_is_explained(plain):
    document = document_from_text(MODEL + "DATA\nlist(mu = 3)\nINITS\nlist(y = c(1, 2))\n\nlist(N = 2)")
    assert (plain(document.data), plain(document.inits[0])) == ({"mu": 3, "N": 2}, {"y": [1, 2]})
    assert document.notes == [
        "model:3: read this list as data, because its label says so",
        "model:5: read this list as initial values for chain 1, because its label says so",
        "model:7: read this list as data, because it gives N, which the model does not define",
    ]


def test_starts_for_missing_outcomes_are_not_data(plain):
    document = document_from_text(MODEL + "list(mu = 0, y = c(NA, 5)) list(N = 2, y = c(1, NA))")
    assert plain(document.data) == {"N": 2, "y": [1, None]}


def test_classic_files(save, plain):
    save("1 2 3\n4 NA 6\n", "m.dat")
    save("list(b = c(1, 2, 3, 4))", "m.in")
    document = read_document(save(CLASSIC, "m.bug"))
    assert plain(document.data) == {"x": [1, 4], "Y": [[2, 3], [None, 6]]}
    assert list(map(plain, document.inits)) == [{"b": [1, 2, 3, 4]}]
    assert (document.dialect, document.missing) == ("classic", None)


def test_missing_files_wait_until_needed(save):
    document = read_document(save(CLASSIC, "m.bug"))
    assert (document.data, document.inits) == ({}, [])
    assert "m.bug:2:6: error: cannot find the data file" in str(document.missing)
    assert "cannot find the initial values" in document.notes[0]


@pytest.mark.parametrize(
    ("model", "table", "words"),
    [
        (CLASSIC, "1 2 3\n", "has 3 values, not 2 rows of 3"),
        (CLASSIC, "1 2 3\n4 5\n", "m.dat:2:1: error: this row has 2 values"),
        (CLASSIC.replace("x[N]", "x[M]"), "1 2 3\n", "cannot work out the size of x"),
    ],
)
def test_classic_mistakes(save, model, table, words):
    save(table, "m.dat")
    with pytest.raises(BugsError, match=words):
        read_document(save(model, "m.bug"))
