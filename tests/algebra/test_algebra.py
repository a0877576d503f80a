import pytest

from bugs2c.algebra.collect import LOG, LOG1M, collect
from bugs2c.algebra.curvature import curvature
from bugs2c.algebra.derivatives import jumping_reads
from bugs2c.algebra.expr import ONE, ZERO, Array, node, num
from bugs2c.algebra.simplify import call, is_certain
from bugs2c.codegen.printer import Code, spell

x, y, z = (node("read", tag=Array(name, True)) for name in "xyz")


def c(e):
    return Code(e.tag.name) if e.op == "read" else spell(e, c)


def test_equal_expressions_are_one_object():
    assert x * y + 1 is x * y + 1


@pytest.mark.parametrize(
    ("e", "text"),
    [
        (x - (y - z), "x - (y - z)"),
        (x / (y * z), "x / (y * z)"),
        (-(x + y) * z, "-((x + y) * z)"),
        (call("lt", x, y) * z, "(x < y ? 1.0 : 0.0) * z"),
        (call("select", call("or", call("and", x, y), z), x, y), "(((x != 0) & (y != 0)) | (z != 0)) ? x : y"),
    ],
)
def test_brackets_follow_precedence(e, text):
    assert c(e).text == text


def test_logs_of_links_never_form_the_probability():
    assert call("log", 1 - call("phi", x)) is node("log_phi", -x)
    assert call("log", call("exp", x) / (1 + call("exp", x))) is -node("softplus", -x)
    assert call("log", y * call("exp", x)) is call("log", y) + x


def test_collecting_terms():
    assert collect(y * call("log", x / 4) - z / (x * x), x).keys() == {0, LOG, -2}
    either = collect(call("log", call("select", y, x, 1 - x)), x)
    assert either[LOG] is call("select", y, ONE, ZERO) and either[LOG1M] is call("select", y, ZERO, ONE)
    assert collect(call("log", x + y), x) is None
    assert collect(call("sqrt", x * x), x) is None  # that is abs(x)
    assert collect(call("select", call("gt", x, 0), x, y), x) is None


def test_concavity_needs_the_sign_of_a_factor():
    term = -y * call("exp", 2 * x)
    assert not curvature(term, lambda read: read is x).is_concave
    assert curvature(term, lambda read: read is x, [call("ge", y, 0)]).is_concave
    assert not curvature(-call("square", x * y), lambda read: True).is_concave


def test_only_provable_guards_are_dropped():
    assert is_certain(call("le", call("ilogit", x), num(1)))
    assert not is_certain(call("le", y * call("ilogit", x), num(1)))


def test_steps_are_rough_and_kinks_are_not():
    assert jumping_reads(call("abs", x) + call("floor", y) * call("max", z, 0)) == {y}
