"""One small bad model for each message after parsing: the text under the carets, and the words that must appear."""

import numpy as np
import pytest

import bugs2c

NA = np.nan
GROUPS = "for (i in 1:2) { y[i] ~ dnorm(a[g[i]], 1)  a[i] ~ dnorm(0, 1) }"
LINE = "for (i in 1:N) { y[i] ~ dnorm(b * x[i], 1) }  b ~ dnorm(0, 1)"
PICK = "k ~ {}  y <- a[k]"
WEIGHTED = "m ~ dnorm(0, 1)  for (i in 1:2) {{ w[i] <- {}  y[i] ~ dnorm(m, w[i]) }}"
CAR = "s[1:3] ~ car.normal(adj[], w[], num[], 1)"
MAP = {"adj": [2, 1, 3, 2], "w": [1, 1, 1, 1], "num": [1, 2, 1]}

FROM_THE_TEXT = [
    ("", "", "the model has no statements"),
    (
        "y ~ rnorm(0, 1)",
        "rnorm(0, 1)",
        "no distribution called rnorm|did you mean dnorm(mu, tau), normal with mean mu and variance 1/tau?",
    ),
    ("y ~ dcauchy(0, 1)", "dcauchy(0, 1)", "use dt(location, 1 / scale^2, 1)"),
    ("y <- inprd(a, b)", "inprd(a, b)", "no function called inprd|did you mean inprod(a[], b[])"),
    ("y <- xlogy(1, 2)", "xlogy(1, 2)", "no function called xlogy"),
    *(
        (f"y <- {name}(a)", f"{name}(a)", f"{name} is not supported")
        for name in ("eigen", "pk.model", "linear.spline.c")
    ),
    *((f"y ~ {name}(a)", f"{name}(a)", f"{name} is not supported") for name in ("dSystem", "dHazard")),
    ("y ~ dnorm(0)", "dnorm(0)", "dnorm takes 2 arguments, not 1|dnorm(mu, tau)"),
    ("y <- dnorm(0, 1)", "dnorm(0, 1)", "write ~"),
    ("y <- exp(1, 2)", "exp(1, 2)", "exp takes 1 argument, not 2"),
    ("y <- sum()", "sum()", "1 or more arguments"),
    ("y ~ dhyper(3, 4, 7, 2)", "dhyper(3, 4, 7, 2)", "more than one meaning|--dialect"),
    ("s ~ car.proper(a, b, c, d, e, 1, 0)", "car.proper(a, b, c, d, e, 1, 0)", "more than one meaning"),
    ("y ~ dnorm(0, 1)  if (y > 0) { z <- 1 }", "y > 0", "no `if` like R's|ifelse"),
    ("y <- x[1] + x[1, 2]", "x[1, 2]", "2 subscripts here, but 1 elsewhere"),
    ("y <- x[1, 1, 1, 1, 1, 1, 1, 1, 1]", "x[1, 1, 1, 1, 1, 1, 1, 1, 1]", "more than 8 subscripts"),
    ("for (i in 1:2) { y[i] <- i[1] }", "i[1]", "cannot have subscripts"),
    ("for (i in 1:2) { i <- 1 }", "i", "cannot be defined"),
    ("for (i in 1:2) { for (i in 1:2) { y <- 1 } }", "for (i in 1:2) { y <- 1 }", "index of an outer loop"),
    ("for (i in A[1:2, 1:2]) { y[i] <- 1 }", "A[1:2, 1:2]", "a vector is needed"),
    ("y[k[]] ~ ddirch(a[])", "y[k[]]", "must lie in a range|copy from that"),
    ("y <- x[A[1:2, 1:2]]", "x[A[1:2, 1:2]]", "a vector is needed"),
    ("y <- sum(x[a + 1:3])", "a + 1:3", "two meanings|a + (1:3)|(a + 1):3"),
    ("y <- sum(1:1.0E11)", "1:1.0E11", "the limit"),
    ("y <- x[1:2] + x[1:3]", "x[1:2] + x[1:3]", "the sizes 2 and 3 should be equal"),
    ("y <- A[1:2, 1:2] + x[]", "A[1:2, 1:2] + x[]", "a vector is needed"),
    ("y <- 2 %*% x[]", "2 %*% x[]", "takes vectors and matrices"),
    ("y <- logdet(x[])", "x[]", "must be a matrix"),
    ("y ~ dcat(A[1:2, 1:2])", "A[1:2, 1:2]", "a vector is needed"),
    ("y ~ dnorm(x[1:2], 1)", "x[1:2]", "one number is needed here"),
    ("y[1:2] ~ dnorm(0, 1)", "y[1:2]", "one number at a time|write a loop"),
    ("y[1] ~ ddirch(a[1:2])", "y[1]", "several cells on its left"),
    ("y[1:2] ~ dwish(R[, ], 3)", "y[1:2]", "has 1 dimension, but the right side has 2"),
    ("y[1:2] ~ ddirch(a[]) T(0, 1)", "T(0, 1)", "ddirch cannot be bounded"),
    (f"{CAR} I(0, )", "I(0, )", "car.normal cannot be bounded"),
    ("s[1] ~ rand.walk(1)", "s[1]", "must have 1 range"),
    ("a ~ dunif(2, 3)  y ~ dzipf(a) T(2, )", "dzipf(a)", "the cdf of dzipf is not available"),
    ("y ~ spatial.unipred(0, 1, 1, S[])", "S[]", "spatial.exp or spatial.disc"),
    ("data { z ~ dflat() } model { y <- z }", "dflat()", "cannot draw from dflat"),
    ("y <- replicate.post(1)", "replicate.post(1)", "takes a stochastic node"),
    ("y <- replicate.post(x)", "x", "defined by one statement"),
    ("x <- 1  y <- replicate.post(x)", "x", "not a stochastic node"),
    ("x ~ dflat()  y <- replicate.post(x)", "x", "no way to draw"),
    ("x ~ dnorm(0, 1) T(0, )  y <- density(x, 1)", "x", "which is truncated"),
    ("a ~ dnorm(b, 1)  b ~ dnorm(a, 1)  y <- replicate.prior(a)", "b", "its own ancestor"),
    ("for (t in 2:9) { x[t] ~ dnorm(x[t - 1], 1) }  y <- replicate.prior(x[N])", "x[t - 1]", "through a recursion"),
]

FROM_THE_DATA = [
    (LINE, {"N": 2, "y": [1, 2]}, "x[i]", "x is neither defined in the model nor given in the data"),
    (LINE, {"N": 2, "y": [1, 2], "X": [1, 2]}, "x[i]", "did you mean X?"),
    (LINE, {"N": 2, "Y": [1, 2], "x": [1, 2]}, "y[i]", "y has no data, but the data have Y"),
    (LINE, {"N": 3, "y": [1, 2, 3], "x": [1, 2]}, "x[i]", "x[3] is past the end of x|a vector of 2|i = 3"),
    (LINE, {"N": 2, "y": [1, 2], "x": [1, NA]}, "x[i]", "x[2] is NA in the data|i = 2|imputed"),
    (LINE, {"N": 2, "y": [1, 2], "x": np.eye(2)}, "x[i]", "an array of 2 by 2|1 subscript"),
    (LINE, {"N": 2, "y": [1, np.inf], "x": [1, 2]}, "y[i] ~ dnorm(b * x[i], 1)", "y[2] is inf|finite"),
    (LINE, {"N": 1.5, "y": [1, 2], "x": [1, 2]}, "y[i] ~ dnorm(b * x[i], 1)", "limits must be whole numbers"),
    (LINE, {"N": 1e12, "y": [1, 2], "x": [1, 2]}, "y[i] ~ dnorm(b * x[i], 1)", "the limit"),
    (GROUPS, {"y": [1, 2], "g": [1, 0]}, "a[g[i]]", "indices start at 1|comes from g[2]|add 1 to the codes"),
    (GROUPS, {"y": [1, 2], "g": [3, 1]}, "a[g[i]]", "a[3] is past the end|comes from g[1]"),
    (GROUPS, {"y": [1, 2], "g": [1, 1.5]}, "a[g[i]]", "not a whole number"),
    (GROUPS, {"y": [1, 2], "g": [1, NA]}, "g[i]", "g[2] is needed as a limit or an index"),
    ("y ~ dcat(p[])", {"y": 0, "p": [1, 1]}, "y ~ dcat(p[])", "y is 0|from 1 to 2|numbered from 1"),
    ("y ~ dcat(p[])", {"y": 1.5, "p": [1, 1]}, "y ~ dcat(p[])", "a whole number"),
    ("y ~ dcat(p[])", {"p": [0, 0]}, "y ~ dcat(p[])", "illegal parameters|not all 0"),
    ("y ~ dcat(p[])", {"y": [1, 2], "p": [1, 1]}, "y", "the model uses it as one number"),
    ("y ~ dbin(0.5, n)", {"y": 14, "n": 11}, "y ~ dbin(0.5, n)", "y is 14|from 0 to 11"),
    ("y ~ dbin(10, 0.5)", {}, "y ~ dbin(10, 0.5)", "p = 10, n = 0.5|p from 0 to 1"),
    ("y ~ dnorm(0, 1) I(3, 1)", {}, "y ~ dnorm(0, 1) I(3, 1)", "at least 3 and at most 1"),
    ("y ~ dmnorm(m, T)", {"m": [0, 0], "T": [[1, 2], [2, 1]]}, "y ~ dmnorm(m, T)", "positive definite"),
    ("y ~ dmulti(p, 3)", {"y": [1, NA], "p": [1, 1]}, "y ~ dmulti(p, 3)", "partly observed"),
    ("y <- 2 * pi", {}, "pi", "no constant pi"),
    ("for (i in 1:2) { a[i] <- 1 }  y <- a[i]", {}, "i", "only inside that loop's braces"),
    ("for (i in 1:2) { s <- i }", {}, "s", "s is defined more than once|not an assignment"),
    ("y ~ dnorm(0, 1)\ny ~ dexp(1)", {}, "y", "line 1 defines it too"),
    ("a[2] <- 1  y <- a[1]", {}, "a[1]", "a[1] is used here, but never defined"),
    ("y <- y + 1", {}, "y <- y + 1", "in terms of itself"),
    ("e ~ dnorm(0, 1)  y <- 2 * e", {"y": 1}, "y <- 2 * e", "given in the data, but the model also computes it"),
    ("e ~ dnorm(0, 1)  y <- e  y ~ dexp(1)", {}, "y <- e", "both ~ and <-"),
    ("k ~ dpois(3)  y <- sum(a[1:k])", {"a": [1, 2]}, "k", "k depends on an unknown|step()"),
    ("k ~ dpois(3)  if (k) { y <- 1 }", {}, "k", "k depends on an unknown|`if`"),
    ("y[] <- 1", {}, "y[] <- 1", "a size that depends on itself"),
    ("y ~ dnorm(m[], 1)", {"m": [1, 2]}, "m[]", "one number is needed here, but there are 2"),
    ("y <- inprod(a[], b[])", {"a": [1, 2], "b": [1, 2, 3]}, "inprod(a[], b[])", "the sizes 2 and 3"),
    ("var y[3]; model { y[1] ~ dexp(1) }", {"y": [1, 2]}, "y[3]", "declared as a vector of 3"),
    ("data { z <- m } model { m ~ dexp(1) }", {}, "z <- m", "the data do not fix its value"),
    ("m ~ dexp(1)  y ~ dnorm(m, t)", {"y": 1, "t": -1}, "y ~ dnorm(m, t)", "tau = -1|tau above 0"),
    ("y ~ dcat(A[, ])", {"A": np.eye(2)}, "A[, ]", "a vector is needed"),
    (PICK.format("dbern(0.5)"), {"a": [1, 2]}, "a[k]", "k can be 0|indices start at 1|add 1"),
    (PICK.format("dunif(1, 2)"), {"a": [1, 2]}, "a[k]", "must be a whole number"),
    (PICK.format("dcat(p[])"), {"a": [1, 2], "p": [1, 1, 0, 1e-9, 0]}, "a[k]", "k can be 4|ends at 2"),
    (PICK.format("dcat(p[])"), {"a": [1, NA, 3], "p": [1, 1, 1]}, "a[k]", "k can be 2|a[2], which is NA"),
    (PICK.format("dcat(p[])  p ~ ddirch(c(1, 1, 1))"), {"a": [1, 2]}, "a[k]", "k can be 3"),
    (PICK.format("dpois(1) T(1, )"), {"a": np.ones(40)}, "a[k]", "k can be 41|T()"),
    (PICK.format("dexp(1)"), {"a": [1, 2], "k": 1.5}, "a[k]", "whole number|k = 1.5"),
    ("z ~ dbin(0.5, 2)  k <- z + sum(c(0, 1))  y <- a[k] + k", {"a": [1, 2]}, "a[k]", "z can be 2"),
    ("k ~ dcat(c(1, 1, 1))  y ~ dcat(P[k, ])", {"P": np.eye(2)}, "P[k, ]", "k can be 3"),
    ("for (i in 1:length(y)) { y[i] ~ dexp(1) }", {}, "", "y is not in the data"),
    ("M <- N - 1  N <- length(y)  for (i in 1:M) { y[i] ~ dexp(1) }", {}, "", "y is not in the data"),
    ("n <- length(x[])", {}, "", "x is neither defined in the model nor given"),
    (WEIGHTED.format("1 / pow(s[i], 2)"), {"y": [1, 2], "s": [1, 0]}, "", "comes from s[2] = 0"),
    (WEIGHTED.format("log(s[i]) * exp(m)"), {"y": [1, 2], "s": [2, -3]}, "", "comes from s[2] = -3"),
    (WEIGHTED.format("s[i] * exp(m)"), {"y": [1, 2], "s": [2, -3]}, "", "s[2] = -3"),
    ("for (i in 1:2) { z[i] <- log(y[i])  z[i] ~ dnorm(0, 1) }", {"y": [1, 0]}, "", "comes from y[2] = 0"),
    (
        "W ~ dscaled.wishart(s[], 2)  y ~ dmnorm(s[], W)",
        {"s": [1, 0], "y": [1, 1]},
        "",
        "dscaled.wishart has|s above 0",
    ),
    ("y ~ dnorm(a + 1, 1)", {"a": [1, 2]}, "", "compiled without a"),
    (CAR, MAP | {"adj": [2, 1, 3, 1]}, CAR, "from both sides"),
    (CAR, MAP | {"num": [1, 2, 1, 0]}, CAR, "the sizes 3 and 4"),
    (CAR, MAP | {"s": [1, 0, -1]}, CAR, "can only be a prior"),
]


def document(statements):
    return statements if "model {" in statements else f"model {{ {statements} }}"


def assert_message(error, place, words):
    heading, source, carets, *_ = str(error.value).splitlines()
    assert ": error: " in heading
    assert source[carets.index("^") : carets.rindex("^") + 1] == place or not place
    assert [word for word in words.split("|") if word not in str(error.value)] == []


@pytest.mark.parametrize(("statements", "place", "words"), FROM_THE_TEXT)
def test_mistakes_in_the_text(statements, place, words):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=document(statements))
    assert_message(error, place, words)


@pytest.mark.parametrize(("statements", "data", "place", "words"), FROM_THE_DATA)
def test_mistakes_that_the_data_show(statements, data, place, words):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=document(statements)).check(data)
    assert_message(error, place, words)


def test_a_list_that_starts_a_prediction_must_be_labelled():
    text = "model { mu ~ dflat()  y ~ dnorm(mu, 1)  y.new ~ dnorm(mu, 1) }\nlist(y = 3)\n{}\nlist(mu = 0, y.new = 1)"
    with pytest.raises(bugs2c.BugsError, match="could be data or initial values"):
        bugs2c.compile(code=text.replace("{}", ""))
    assert bugs2c.compile(code=text.replace("{}", "inits")).sample(draws=9, monitor="y.new")["y.new"].std() > 0


@pytest.mark.parametrize("name", ["dinvwishh", "dlognorm", "dnorm2", "dhalfnorm", "dtnorm", "dzipois", "dmvnorm"])
def test_no_other_distribution_is_offered_for_a_name_that_is_like_it(name):
    with pytest.raises(bugs2c.BugsError) as error:
        bugs2c.compile(code=f"model {{ y ~ {name}(a, b) }}")
    assert not any(f"did you mean {other}(" in str(error.value) for other in ("dwish", "dnorm", "dpois", "dmnorm"))
