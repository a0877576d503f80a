"""The table of functions, and errors as structures."""

import pickle
import shutil

import pytest

import bugs2c
from bugs2c.errors import Place
from bugs2c.native import interface, library

# Built libraries have their functions in this order, so a new one goes at the end of b2c.h, and of this list.
ORDER = """list bind free_model describe notes explain select nodes free_monitor start adapt draw read set iterations
work watch cancel report save restore free_chain open_density coordinates evaluate to_natural from_natural read_at
free_density check_cpu adapt_each draw_each stored_line stored_data stored_inits open_factors free_factors
open_evaluator open_predictor inputs evaluate_rows free_evaluator plan diagnose describe_move carry_over
use_threads adapt_a_stage is_adapted confer is_waiting"""


def test_functions_keep_their_places_and_every_declaration_is_listed(root):
    functions = interface.read_interface().functions
    assert list(functions) == ORDER.split()
    assert len(functions) == (root / "runtime_c" / "b2c.h").read_text().count(");\n")
    assert functions["work"].comment.startswith("/* The work of one iteration")
    assert not functions["free_chain"].comment


def test_a_c_program_runs_a_model_through_the_table_alone(beetles_build, tmp_path, shell):
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include "{beetles_build.header}"
        int main(void) {{
            const b2c_functions *table = beetles_functions();
            const char *name = "absent";
            b2c_model *model;
            b2c_monitor *monitor;
            b2c_error error;
            printf("%d %d %d ", table->version, table->count, (int)sizeof error);
            printf("%d ", table->bind(NULL, 0, NULL, 1, &model, &error));
            table->select(model, &name, 1, &monitor, &error);
            printf("%d %.*s", error.code, error.cause_length, error.text + error.cause_start);
        }}
        """)
    shell("cc", "-Wall", "-Werror", "main.c", beetles_build.library, "-o", "main", cwd=tmp_path)
    *figures, cause = shell(tmp_path / "main").split(" ", 5)
    assert list(map(int, figures)) == [interface.VERSION, len(interface.read_interface().functions), 2048, 0, 1]
    assert "absent" in cause
    assert "error" not in cause


def test_a_library_still_runs_once_a_function_has_been_added(beetles_build, tmp_path, monkeypatch):
    types, header = interface.header_texts()
    for module in (interface, library):
        monkeypatch.setattr(module, "header_texts", lambda: (types, f"{header}\nint b2c_later(int number);\n"))
    monkeypatch.setattr(library, "read_interface", interface.read_interface.__wrapped__)
    monkeypatch.setattr(library, "_ffi", library._ffi.__wrapped__)
    monkeypatch.setattr(library, "open_cached", library.Library)
    model = bugs2c.load(shutil.copy(beetles_build.library, tmp_path))
    assert model.sample(draws=20, seed=1)["beta"].shape == (4, 20)
    with pytest.raises(bugs2c.BugsError, match="has no function later"):
        model.library.functions.later(1)


def test_a_library_of_the_first_release_is_compiled_anew_with_what_it_stores(tmp_path, monkeypatch):
    (tmp_path / "m.bug").write_text("model { mu ~ dnorm(sum(x), 1.0E4) }\nlist(x = c(1, 2, 4))")
    with monkeypatch.context() as patch:
        patch.setattr(interface, "VERSION", interface.RELEASED_VERSION)
        built = bugs2c.build(tmp_path / "m.bug", output=tmp_path)
    fit = bugs2c.load(built.library).sample(draws=50, seed=1)
    assert fit["mu"].mean() == pytest.approx(7, abs=0.01)
    assert "compiled anew" in fit.notes[0]
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(bugs2c.BugsError, match=r"(?s)from bugs2c 0\.1.*no-such-cc.*build it again"):
        bugs2c.load(built.library)


def test_errors_of_the_runtime_and_of_the_compiler_have_a_place_and_a_cause(tmp_path):
    path = tmp_path / "m.bug"
    path.write_text("model {\n  mu ~ dnorm(x[3], 1)\n}")
    with pytest.raises(bugs2c.BugsError) as bound:
        bugs2c.compile(path).check({"x": [1, 2]})
    path.write_text("model {\n  mu ~ dnrom(0, 1)\n}")
    with pytest.raises(bugs2c.BugsError) as compiled:
        bugs2c.compile(path)
    assert compiled.value.place[:3] == (str(path), 2, 8)
    assert bound.value.place in (Place(str(path), 2, 14, 4), Place(str(path), 2, 16, 1))
    for error in map(pickle.loads, map(pickle.dumps, (bound.value, compiled.value))):
        assert error.code == "bad_input"
        assert str(error).startswith(f"{path}:2:{error.place.column}: error: {error.cause}\n")
