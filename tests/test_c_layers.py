"""The shape of the C runtime, as docs/architecture.md gives it. Each check is also shown a fault."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MOST_CHAIN_FIELDS, MOST_TUNING_CONSTANTS = 19, 40
CONSTANTS = "adapt/b2c_constants.h"
# The headers at the top, by the folder that each ranks with.
PUBLIC = {"b2c_types.h": "numerics", "b2c.h": "numerics", "b2c_generated.h": "numerics"}
PLAIN_NUMBERS = {0, 0.5, 1, 2}
ROUNDING = 1e-8  # a literal below this guards against rounding, and tunes nothing


@pytest.fixture
def sources():
    """Each file's code, without its comments."""
    paths = sorted((ROOT / "runtime_c").rglob("*.[ch]"))
    texts = {path.relative_to(ROOT / "runtime_c").as_posix(): path.read_text(encoding="utf-8") for path in paths}
    return {name: re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL) for name, text in texts.items()}


def upward_includes(sources):
    table = (ROOT / "docs" / "architecture.md").read_text().partition("## The runtime")[2].partition("\n## ")[0]
    folders = re.findall(r"`(\w+)/`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))

    def rank(name):
        return folders.index(PUBLIC.get(name, name.partition("/")[0]))

    pairs = [(name, header) for name, code in sources.items() for header in re.findall(r'#include "(.*?)"', code)]
    return [(name, header) for name, header in pairs if rank(header) > rank(name)]


def moves_named_outside(sources):
    """By its symbol or its key, or through a header of the folder other than the interface."""
    inside = "\n".join(code for name, code in sources.items() if name.startswith("moves/"))
    symbols = re.findall(r"DO\((b2c_\w+)\)", sources["moves/registry.c"])
    keys = re.findall(r'\.(?:key|word) = ("\w+")', inside)
    assert symbols and keys
    pattern = "|".join([*symbols, *keys, r'"moves/(?!b2c_move\.h).*"'])
    outside = {name: code for name, code in sources.items() if not name.startswith("moves/")}
    return [(name, found) for name, code in outside.items() for found in re.findall(pattern, code)]


def chain_fields(sources):
    body = re.search(r"struct b2c_chain \{(.*?)\n\};", sources["chain/b2c_chain.h"], re.DOTALL)[1]
    return len(re.findall("[,;]", body))


def unnamed_constants(sources):
    """Numbers in the code of the two folders, and names for numbers that are given there."""
    found = []
    for name, code in sources.items():
        if not name.startswith(("init/", "adapt/")) or not name.endswith(".c"):
            continue
        code = re.sub(r'"(?:[^"\\]|\\.)*"', "", code)
        numbers = map(float, re.findall(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?", code))
        found += [(name, number) for number in numbers if number not in PLAIN_NUMBERS and number > ROUNDING]
        found += [(name, word) for word in re.findall(r"(?:#define ([A-Z_]+) |\b([A-Z_]+) = )[\d(]", code)]
    return found


def test_includes_go_only_downwards(sources):
    assert not upward_includes(sources)
    assert upward_includes(sources | {"target/new.c": '#include "moves/b2c_move.h"'})


@pytest.mark.parametrize("fault", ["move->type == &b2c_hmc_move", 'strcmp(key, "laplace")', '#include "moves/b2c_x.h"'])
def test_no_file_outside_the_moves_names_one(sources, fault):
    assert not moves_named_outside(sources)
    assert moves_named_outside(sources | {"adapt/new.c": fault})


def test_a_chain_has_few_fields(sources):
    assert chain_fields(sources) <= MOST_CHAIN_FIELDS
    assert chain_fields({"chain/b2c_chain.h": "struct b2c_chain {\n int a, *b;\n double c[2];\n};"}) == 3


@pytest.mark.parametrize("fault", ["x *= 0.3;", "if (n > 12) return;", "enum { TRIES = 2 };"])
def test_the_tuning_constants_are_few_and_named_in_one_file(sources, fault):
    named = re.findall(r"#define B2C_\w+ \S|\bB2C_\w+ = ", sources[CONSTANTS])
    assert 0 < len(named) <= MOST_TUNING_CONSTANTS
    assert not unnamed_constants(sources)
    assert unnamed_constants(sources | {"init/new.c": fault})


def test_no_two_flags_share_a_bit(root):
    header = (root / "runtime_c" / "b2c_generated.h").read_text()
    enums = [re.findall(r"B2C_\w+ = (\d+)", body) for body in re.findall(r"enum \{(.*?)\};", header, re.DOTALL)]
    flags = [values for values in enums if values[:3] == ["1", "2", "4"]]
    assert flags
    assert all(len(set(values)) == len(values) for values in flags)
