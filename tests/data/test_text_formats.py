import numpy as np
import pytest

from bugs2c.data import read_data, write_r_dump, write_s_list
from bugs2c.errors import BugsError

BY_ROWS = {"Y": [[1, 2, 3], [4, 5, 6]]}
BY_COLUMNS = {"Y": [[1, 3, 5], [2, 4, 6]]}
XY = {"x": [1.5, -2, 3], "y": [4, None, 6]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("list(Y = structure(.Data = c(1,2,3,4,5,6), .Dim = c(2,3)))", BY_ROWS),
        ("list(Y = structure(c(1,2,3,4,5,6), dim = c(2,3)))", BY_COLUMNS),
        ("list(Y = structure(c(1L,2L,3L,4L,5L,6), .Dim = c(2,3)))", BY_COLUMNS),
        ("structure(list(structure(c(1,2,3,4,5,6), .Dim = c(2,3))), .Names = 'Y')", BY_COLUMNS),
        ("Y <- structure(.Data = c(1,2,3,4,5,6), .Dim = c(2,3))", BY_COLUMNS),
        ("`Y` <-\nstructure(1:6, dim = 2:3, dimnames = list(NULL, c('a', '#', 'c')))", BY_COLUMNS),
        ("list(Y = matrix(1:6, nrow = 2, byrow = T))", BY_ROWS),
        ("Y = array(1:6, c(2, 3))", BY_COLUMNS),
        ("Y <- array(c(matrix(1:6, 3)), c(2, 3))", BY_COLUMNS),
        ("list(Y = structure(.\nData = c(1,2,3,4,5,6), .\n  Dim = c(2,3)))", BY_ROWS),
        ("list(a = 1., tau.\nb = 2)", {"a": 1, "tau.b": 2}),
        ("Y[,1:3]\n1 2\n3\n4 5\n6\nEND", BY_ROWS),
        ("Y[,3] Y[,1:2]\n3 1 2\n6 4 5\nEND", BY_ROWS),
        ('{"Y": [[1, 2, 3], [4, 5, 6]]}', BY_ROWS),
        ("list(S = structure(c(2,1,1,2), .Dim = c(2,2)))", {"S": [[2, 1], [1, 2]]}),
        ("A[,\x1c1]\n1\nEND", {"A": [[1]]}),
        ("A[,1,2] A[,2,1]\n1 2\nEND", {"A": [[[None, 1], [2, None]]]}),
        ("list(a = 3, b = c(3), c = rep(0:1, 2),)", {"a": 3, "b": [3], "c": [0, 1, 0, 1]}),
        (
            "a <- c(u = TRUE, `v w` = NA_real_, -Inf, 0x1.8p+0); b <- 1:-1",
            {"a": [1, None, -np.inf, 1.5], "b": [1, 0, -1]},
        ),
        ("Two values:\na = 1\nb <- 2", {"a": 1, "b": 2}),
        ("a <- numeric(0)\n.RNG.name <- 'base::Super-Duper'\n.RNG.seed <- 1", {"a": []}),
        ('g <- structure(2:1, levels = c("u", "v"), class = "factor")', {"g": [2, 1]}),
    ],
)
def test_values(save, plain, text, expected):
    assert plain(read_data(save(text))) == expected


@pytest.mark.parametrize(
    "content",
    [
        "A list (of sorts):\nlist (x = c(1.5, # one, two\n-2, 3), 'y' = c(4, NA, 6))\nThat's all :)",
        "\ufefflist(\u201cx\u201d\u00a0= c(1.5, \u22122, 3),\r\n y = c(4,\tNA, 6))",
        "# \u00e9t\u00e9\nlist(x\u00a0= c(1.5, \u20132, 3), y = c(4, NA, 6))".encode("cp1252"),
        "Rats, 1990\n\nx[]\ty[ ] # two\n1.5\t4\n\n-2 NA # lost\n3 6\nEND\nprose",
        "# \u30b7\u30df\u30e5\u30ec\u30fc list(\nlist(x = c(1.5, -2, 3), y = c(4, NA, 6))".encode("shift_jis"),
        "x = c(1.5, -2, 3)\ny <- c(4, NA, 6)",
        "list(x = c(1.5, -2, 3))\ny <- c(4, NA, 6)",
        "x[] y[]\r1.5 4 -2 NA 3 6",
        "x[]\n1.5\n-2\n3\ny[]\n4\nNA\n6\nEND\nlist()",
        "x[];y[]\n1,5;4\n-2;NA\n3;6\nEND",
        'df <- structure(list(x = c(1.5, -2, 3), y = c(4L, NA, 6L)), class = "data.frame", row.names = c(NA, -3L))',
        '[{"x": 1.5, "y": 4}, {"x": -2}, {"x": 3, "y": 6}]',
        '"x" "y"\n"1" 1.5 4\n"2" -2 NA\n"3" 3 6',
    ],
)
def test_untidy_files(save, plain, content):
    assert plain(read_data(save(content))) == XY


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,4\n-2,\n3,6\n",
        '"","x","who","y"\n"1",1.5,"a, b",4\n"2",-2,"c",NA\n"3",3,"d",6\n',
        "Trial of 2024,,\n,,\nx,y,\n1.5,4,\n,,\n-2,#N/A,\n3,6,\n",
        "x,y\n1.5,4,\n-2,,\n3,6,\n",
        "Trial\nx;y\n1,5;4;;\n-2;;;\n3;6;;\n",
        "when;x;y\n03.01.2020;1,5;4\n3.2.20;-2;\n13.02.2020;3;6\n",
        "id,x,y\nA1,1.5,4\n#2,-2,\n# A2,7,7\n#note, with, commas\n#FF0000,3,6\n",
        "id\tx\ty\n#1\t1.5\t4\n#2\t-2\t\n#3\t3\t6\n",
        '# by "savetxt\n# x y\n1.5 4\n-2 nan\n3 6\n',
        "#id,x,y\na,1.5,4\nb,-2,\nc,3,6\n",
        "x,y\n1.5,4\n#7,7\n-2,\n3,6\n",
        "x,y,lieu\n1.5,4,\u00c9vry\n\u20132,,N\u00eemes\n3,6,\u0152uf\n".encode("cp1252"),
        "\ufeffx\ty\n1.5\t4\n\u22122\t\n3\t6\n".encode("utf-16-be"),
        "sep=;\nx;y\n1,5;4\n-2;\n3;6\n",
        "x\ty\r\n1,5\t4\r\n-2\t\r\n3\t6\r\n".encode("utf-16"),
    ],
)
def test_spreadsheets(save, plain, content):
    assert plain(read_data(save(content, "data.csv"))) == XY


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,y\n"1,234.5",TRUE\n"2,000",FALSE', {"x": [1234.5, 2000], "y": [1, 0]}),
        ("x;y\n1.234,5;1\n2,125;0", {"x": [1234.5, 2.125], "y": [1, 0]}),
        ("x;y\n1.234;1\n0.125;0", {"x": [1.234, 0.125], "y": [1, 0]}),
        ("Y[,1],Y[,2],Y[,3]\n1,2,3\n4,5,6", BY_ROWS),
        ("Heights\nx\n1,5\n2,5", {"x": [1.5, 2.5]}),
        ("Heights\nx\nNaN\n2", {"x": [None, 2]}),
        ('Report\nMade 2024-03-31\n""\nx\n1\n2', {"x": [1, 2]}),
        ("x\n1,5\n2\n3,25", {"x": [1.5, 2, 3.25]}),
        ("x\n7,5\n2,25\n3,1\n4,9", {"x": [7.5, 2.25, 3.1, 4.9]}),
        ("x,Y[,1],Y[,2]\n1,2,a", {"x": [1]}),
    ],
)
def test_spreadsheet_columns(save, plain, text, expected):
    assert plain(read_data(save(text, "data.csv"))) == expected


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("list(Y = structure(c(1,2,3,4), .Dim = c(2,2)))", "1:10", "by rows"),
        ("list(Y = structure(.Data = c(1,2,3,4), .Dim = c(2L,2L)))", "1:10", "line 1 has a spelling of R's"),
        ("list(Y = structure(.Data = c(1,2,3), .Dim = c(2,2)))", "1:45", "needs 4 values, but has 3"),
        ("list(Y = structure(c(1,2), c(1,2)))", "1:10", "expected `structure("),
        ("list(Y = structure(.Data = 1, .Dim = 0.5))", "1:38", "whole numbers"),
        ("list(Y = matrix(1:5, 2, 2))", "1:10", "needs 4 values"),
        ("list(x = c(1, 2,\n3 4, 5))", "2:3", "expected a comma"),
        ("list(x = c(1, , 2))", "1:15", "value is missing"),
        ("list(x = c(1, l2, 3))", "1:15", "found l2"),
        ("list(x = c(1, 'a'))", "1:15", "among numbers"),
        ("list(x = c(1, 2)", "1:1", "list( is never closed"),
        ("list(x = c(1, 2, y = c(3)))", "1:10", "not closed before y"),
        ("list(x = c(1, 2)), y = 3)", "1:17", "more values follow"),
        ("list(x = 1, 2)", "1:13", "no name"),
        ("list(x = 1, x = 2)", "1:17", "given twice"),
        ("list(x = 1/3)", "1:11", "arithmetic"),
        ("list(x = rnorm(3))", "1:10", "cannot call rnorm()"),
        ("list(x = rep(1, length.out = 3))", "1:10", "takes only"),
        ("list(x = numeric(c(2, 3)))", "1:18", "one number"),
        ("T <- 3\ny <- rep(NA, T)", "2:14", "the variable T as a size"),
        ("list(T = 3, x = 1:T)", "1:19", "the variable T as a size"),
        ("Y[,1:2],z\n1,2", "1:1", "names several columns"),
        ("x;y\n1.234;1\n980;2", "2:1", "the point in 1.234"),
        ("list(x = 1:1e12)", "1:10", "the limit is"),
        ("list(x = " + "c(" * 500, "1:208", "nested"),
        ("x <- 1\ny 2", "2:1", "expected `name <- value`"),
        ("x[] y[] z[]\n1 2 3\n4 5\n6 7 8\nEND", "3:1", "this row has 2 values"),
        ("x[] y[]\n1 2\n3\n4 5\n6 7\n8\n9 10\nEND", "3:1", "this row has 1 value,"),
        ("x[] y[]\n1 2\n3\n4\n5 6\nEND", "3:1", "this row has 1 value,"),
        ("x[]\ty[]\n1\t\n2\t\nEND", "2:1", "this row has 1 value,"),
        ("x[],y[],z[]\n1,,3\n,5,\nEND", "2:1", "this row has 2 values"),
        ("x[] y[] z[]\n1 2\n3 4\n5 6\nEND", "2:1", "this row has 2 values"),
        ("y\n1,7\n2,12", "2:1", "decimal comma, or a row name"),
        ("x y\n1 2 3\n1 5 6", "2:1", "this row has 3 cells"),
        ('y <- structure(c(NaN, 0), class = "integer64")', "1:6", "integer64"),
        ("x[] y[]\n1 2 3\n4 5 6\nEND", "2:1", "this row has 3 values"),
        ("x[] y[]\n1 2\n3 x4\nEND", "3:3", "found x4"),
        ("x[] x[]\n1 2\nEND", "1:1", "two columns"),
        ("x[] x[,1]\n1 2\nEND", "1:1", "number of indices"),
        ("x[,0]\n1\nEND", "1:1", "must start at 1"),
        ("list(N = 1)\nx[] y\n1 2\nEND", "2:1", "header of a table"),
        ("list(N = 1)\nlist(a = 1)", "2:1", "data or initial values"),
        ("x,y\n1,2\n3,4kg", "3:3", "in y, found 4kg"),
        ("x,y\n1,2\n#DIV/0!,4", "3:1", "in x, found #DIV/0!"),
        ("x;y\n1;2\n####;4", "3:1", "in x, found ####"),
        ("x[] y[]\n1 2\n#VALUE! 4\nEND", "3:1", "found #VALUE!"),
        ("x,y\n1,2\n3\n4,5", "3:1", "this row has 1 cell,"),
        ("x\n1 234\n2 500", "2:1", "this row has 2 cells"),
        ("x,,y\n1,2,3", "1:1", "no name"),
        ("who,y\na,2\nTotal,2", "3:1", "summary"),
        ("x\n1\n\n2", "3:1", "empty line"),
        ("x\ty\n1,234\t1", "2:1", "decimals or thousands"),
        ('{"x": [1 2]}', "1:10", "not JSON"),
    ],
)
def test_mistakes_have_a_place(save, text, place, words):
    with pytest.raises(BugsError) as caught:
        read_data(save(text))
    assert f"data.txt:{place}: error: " in str(caught.value)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("\n", "a.txt", "is empty"),
        ("1 2\n3 4\n", "a.txt", "found no data"),
        (b"PK\x03\x04\x00\x00", "a.docx", "not a text file"),
        (b"PK\x03\x04\x00\x00", "a.xlsx", "as a workbook"),
        ("text", "a.parquet", "cannot read"),
        ("text", "a.rds", "saved by R"),
        ("x,y\n1,2".encode("utf-16")[:-1], "a.csv", "is damaged"),
        ('{"x": [[1], [2, 3]]}', "a.json", "differ in length"),
        ('{"x": 1, "x": 2}', "a.json", "given twice"),
        ("[1, 2]", "a.json", "no names"),
        ("text", "a.npz", "not an archive"),
    ],
)
def test_mistakes_in_a_whole_file(save, content, name, words):
    with pytest.raises(BugsError, match=words):
        read_data(save(content, name))


@pytest.mark.parametrize("write", [write_s_list, write_r_dump])
def test_written_values_read_back(save, plain, write):
    values = {"a.b": np.array(1e-300), "v": np.array([np.nan]), "A": np.arange(24.0).reshape(2, 3, 4) / 7}
    assert plain(read_data(save(write(values)))) == plain(values)
    assert read_data(save(write({}))) == {}


def test_s_list_numbers_suit_openbugs():
    assert write_s_list({"a": [1e-7, 3]}) == "list(\na = c(1.0E-07, 3))\n"
