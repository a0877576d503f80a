import pytest

from bugs2c.errors import Source
from bugs2c.syntax import parse_expression, parse_model, parse_statements, walk
from bugs2c.syntax.tree import Call, Conditional, Number, Range, Variable

BODY = "{ y ~ dnorm(-1, 1) }"


def parse(text):
    return parse_model(Source("m.bug", text))[0]


def show(node):
    match node:
        case None:
            return "_"
        case Number(value=value):
            return f"{value:g}"
        case Variable(name=name, subscripts=subscripts):
            return f"{name}[{' '.join(map(show, subscripts))}]" if subscripts else name
        case Range(low=low, high=high):
            return f"(: {show(low)} {show(high)})"
        case Call(name=name, arguments=arguments):
            return f"({' '.join([name, *map(show, arguments)])})"


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b - c * d", "(- (- a b) (* c d))"),
        ("-2^2", "(neg (^ 2 2))"),
        ("2^3**-2", "(^ 2 (^ 3 (neg 2)))"),
        ("a * B %*% c", "(* a (%*% B c))"),
        ("a < -1 || !b && c != 2", "(|| (< a (neg 1)) (&& (! b) (!= c 2)))"),
        ("x[1:N+1, ]", "x[(: 1 (+ N 1)) _]"),
        ("x[] + x[,]", "(+ x[_] x[_ _])"),
        ("c(.5, 5., 1.0E-3, 1e3, +2)", "(c 0.5 5 0.001 1000 2)"),
    ],
)
def test_expressions(text, tree):
    assert show(parse_expression(text)) == tree


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        f"model rats; {BODY}",
        f"MODEL\n{BODY} }}",
        f"A model in which y ~ Normal(m, t), with sum{{x}}.\n\nmodel {BODY}\nIt isn't hard: 5% of (them",
        f"Rats, first try\n{BODY}",
        f"/* model {{ */ model # {{\n{BODY}",
        f"f <- function() {BODY}",
        f'cat("model {BODY}", file = "m.txt")',
        "\ufeffmodel {\r\n y\u00a0\u223c dnorm (\u22121,\t1); # Gau\u00df\r\n}",
    ],
)
def test_layouts_give_the_same_model(text):
    assert parse(text).statements == parse_statements("y ~ dnorm(-1, 1)")


def test_rest_of_document_keeps_labels():
    _, rest = parse_model(Source("m.bug", f"model {BODY} }} # data\nlist(y = 1)"))
    assert rest.text == " # data\nlist(y = 1)"


@pytest.mark.parametrize("name", ["var", "data", "model", "inits", "const", "in", "for", "if", "or", "C", "T", "I"])
def test_no_word_is_reserved(name):
    _, second, third = parse(f"model {{ a ~ dflat()\n {name} <- {name}\n {name}[1] ~ dflat() }}").statements
    assert second.target.name == second.value.name == third.target.name == name


def test_arrows_links_and_bounds():
    assert parse_statements("logit(p[i]) < - a < - 1") == parse_statements("logit(p[i]) = a < (-1)")
    bounds = [s.bounds for s in parse_statements("a ~ dflat()I(,1) b ~ dflat() %_% T(0,) c ~ dflat() C(,)")]
    assert [(b.kind, show(b.low), show(b.high)) for b in bounds] == [("I", "_", "1"), ("T", "0", "_"), ("C", "_", "_")]


def test_classic_preamble():
    program = parse(
        f"""model m; const N = 4, K = N - 1; var Y[N, K + 1], or;
        data Y, x in 'a.dat', t in "b.dat"; inits in 'c.in'; {BODY}"""
    )
    assert [(c.target.name, show(c.value)) for c in program.constants] == [("N", "4"), ("K", "(- N 1)")]
    assert list(map(show, program.declarations)) == ["Y[N (+ K 1)]", "or"]
    assert [(f.path, f.columns) for f in program.data_files] == [("a.dat", ("Y", "x")), ("b.dat", ("t",))]
    assert [f.path for f in program.inits_files] == ["c.in"]


def test_jags_blocks_and_multibugs_conditional():
    assert parse(f"var y\ndata {{ n <- 1 }} model {BODY}").data_block == parse_statements("n <- 1")
    assert isinstance(parse_statements("if (k) { a <- 1 }")[0], Conditional)


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        (f"model m; {BODY}", None),
        (f"model m; var y; {BODY}", "classic"),
        (f"var y; model {BODY}", "jags"),
        ("model { a = 1 }", "jags"),
        ("model { a <- b^2 }", "jags"),
        ("model { a ~ dexp(1) C(1,) }", "winbugs"),
        ("model { if (k) { a ~ dexp(1) C(1,) } }", "multibugs"),
        ("model { a ~ dexp(b^2) C(1,) }", None),
        ("library(nimble)\ncode <- nimbleCode({ a <- b^2 })\nm <- nimbleModel(code)", "nimble"),
        ("model { a ~ dexp(scale = 1)  b <- pnorm(a, 0, 4) }", "nimble"),
        ("model { a <- pt(1, 0, 4, 3) & 1 }", None),
        ("data { n <- TRUE } model { a <- n }", "jags"),
        ("model { a ~ T(dexp(1), 1) }", "nimble"),
        ("model { for (i in 1:2) a[i] <- TRUE }", "nimble"),
        ("model { for (i in 1:2) a[i] <- pnorm(1, 0, 4) }", None),
    ],
)
def test_dialect(text, dialect):
    assert parse(text).dialect == dialect


def test_spans_count_the_prose_before():
    (statement,) = parse("Title\r\n\r\nmodel {\r\n  a <- (b + c) * d\r\n}").statements
    assert (str(statement.span), statement.value.span.text) == ("m.bug:4:3", "(b + c) * d")


def test_long_sum_needs_no_deep_stack():
    program = parse(f"model {{ a <- {' + '.join(['x'] * 2000)} }}")
    assert sum(isinstance(node, Call) for node in walk(*program.statements)) == 1999
