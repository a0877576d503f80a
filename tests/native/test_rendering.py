import math

from bugs2c.codegen.rendering import c_double, c_string, comment
from bugs2c.native.interface import c_name

TEXTS = ['"; abort(); "', "a\\", "??/ ???=", "*/ /* /*/", "%s\n\r\t\x01" + "7", "μ1 \u202e", "*\\\n/", ""]
NUMBERS = [0.1, -0.0, 3, 1e22, 5e-324, 1.7976931348623157e308, math.inf, -math.inf]


def test_text_and_numbers_pass_through_c_unchanged(tmp_path, shell):
    lines = [f"/* {comment(text)} */ hex({c_string(text)});" for text in TEXTS]
    lines += [f'printf("%a\\n", {c_double(number)});' for number in [*NUMBERS, math.nan]]
    (tmp_path / "main.c").write_text(
        "#include <math.h>\n#include <stdio.h>\n"
        'static void hex(const char *s) { while (*s) printf("%02x", *s++ & 255); puts(""); }\n'
        "int main(void) {\n" + "\n".join(lines) + "\n}\n"
    )
    shell("cc", "-std=c99", "-Wall", "-Werror", "main.c", "-o", "main", cwd=tmp_path)
    printed = shell(tmp_path / "main").splitlines()
    assert [bytes.fromhex(line).decode() for line in printed[: len(TEXTS)]] == TEXTS
    assert [float.fromhex(line).hex() for line in printed[len(TEXTS) :]] == [float(x).hex() for x in NUMBERS] + ["nan"]


def test_stems_become_identifiers():
    stems = ["rats", "rats.v2", "2-stage", "b2c", "_x", "größe"]
    assert list(map(c_name, stems)) == ["rats", "rats_v2", "model_2_stage", "model_b2c", "model__x", "gr__e"]
