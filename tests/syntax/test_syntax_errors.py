import pytest

from bugs2c.errors import BugsError, Source
from bugs2c.syntax import parse_model


def message(text):
    with pytest.raises(BugsError) as caught:
        parse_model(Source("m.bug", text))
    return str(caught.value)


def test_form():
    assert message("model {\r\n  mu ~ dnorm(0 1.0E-4)\r\n}") == (
        "m.bug:2:16: error: a comma or an operator is missing between 0 and 1.0E-4\n"
        "  2 |   mu ~ dnorm(0 1.0E-4)\n"
        "    |                ^^^^^^"
    )


@pytest.mark.parametrize(
    ("body", "place", "words"),
    [
        ("y ~ dnorm(0, 1\nz <- 1", "2:10", "this ( is never closed"),
        ("y ~ dnorm(m[1, 1)", "2:12", "this [ is never closed"),
        ("y <- (a + b))", "2:13", "this ) closes nothing"),
        ("y <- 1 else { y <- 2 }", "2:8", "follows no `if`"),
        ("D(y[1]) <- 1", "2:1", "`D(y[k], t) <- ...`"),
        ("y <- step(a[1] = 1)", "2:16", "write =="),
        ("y <- if (a) 1 else 2", "2:6", "`if` cannot give a value"),
        ("for (i = 1:N) { }", "2:8", "not in the form"),
        ("for i in 1:N { }", "2:5", "not in the form"),
        ("while (a < 1) { }", "2:1", "no `while`"),
        ("y <- neg(a, b)", "2:6", "no function called neg"),
        ("y <<- 1", "2:3", "no <<-"),
        ("y <- d$x", "2:7", "no $"),
        ("y <- 'a'", "2:6", "cannot hold text"),
        ("y <- x[1][2]", "2:10", "one pair of brackets"),
        ("y <- 1 // one", "2:9", "does not start a comment"),
        ("y <- 1 /* one", "2:8", "comment is never closed"),
        ("\u03bc <- 1", "2:1", "greek small letter mu"),
        ("y <- a %\u00d7% b", "2:8", "multiplication sign"),
        ("y <- 1e999", "2:6", "too large"),
        ("sqrt(y) <- 1", "2:1", "sqrt is not a link"),
        ("y ~ dflat", "2:5", "distribution and its brackets"),
        ("y ~ dnorm(0, 1) + 2", "2:17", "cannot be part of a formula"),
        ("y ~ dnorm(0, 1) T(0)", "2:20", "takes two bounds"),
        ("y ~ dnorm(0, 1); T(0, 1)", "2:18", "straight after a distribution"),
        ("y ~ dnorm(0, 1) T(0, ) C(1, )", "2:24", "only once"),
        ("y <- a < b < c", "2:12", "cannot be chained"),
        ("y <- step(a<-1)", "2:12", "write `x < -1`"),
        ("y ~ dnorm(0, )", "2:14", "value is missing after ,"),
        ("y <- a +\nz <- 1", "3:3", "unfinished"),
        ("y <- 2 x\nz <- 1", "2:8", "operator is missing between 2 and x"),
        ("y <- 2(a + b)", "2:7", "operator is missing between 2 and ("),
        ("Priors\ny <- 1", "2:1", "Priors must be followed by <- or ~"),
        ("y <- 1, z <- 2", "2:7", "did not expect ,"),
        ("y <- " + "(" * 5000, "2:105", "nested more than 100"),
        ("y <- " + "1^" * 5000, "2:4007", "more than 2000 operators"),
        ("for (i in 1:N) { y[i] <- 1", "1:7", "this { is never closed"),
        ("for (i in 1:N) { y[i] <- 1 }}\nz ~ dflat()", "3:1", "after the end of the model"),
    ],
)
def test_mistakes_in_statements(body, place, words):
    text = message(f"model {{\n{body}\n}}")
    assert text.startswith(f"m.bug:{place}: error: ")
    assert words in text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("list(a = 1)", "holds no model"),
        ("for (i in 1:N) { y[i] ~ dflat() }", "not inside a model"),
        ("model { y <- 1\nlist(a = 1)", "add } before the list on line 2"),
        ("model { y <- 1 } data { a <- 1 }", "must come before the model"),
        ("model m; var a b; { }", "commas separate"),
        ("data { a <- 1 }", "ends before the model"),
    ],
)
def test_mistakes_in_layout(text, words):
    assert words in message(text)
