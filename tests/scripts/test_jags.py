import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import bugs2c

START = 'set seed 1 | model in "model.txt" | data in data.R | compile, nchains(2)'


def lines(name):
    return [line.split() for line in Path(name).read_text().splitlines()]


def test_what_runjags_writes(script, dic):
    Path("sim.1").mkdir()
    Path("blank").write_text("\n")
    Path("named").write_text('".RNG.name" <- "base::Super-Duper"\n')
    out = script(
        f"""load dic | load glm | set factory "bugs::MNormal" off, type(sampler) | {START}
        | parameters in "blank", chain(1) | parameters in "named", chain(2) | initialize | adapt 0 | update 10
        | monitor deviance, type(mean) thin(2) | monitor pD, type(mean) thin(2) | monitor popt, type(mean) thin(2)
        | monitor m, thin(2) | monitor a, thin(2) | monitor deviance, thin(2) | monitor pD, thin(2) | update 3999
        | coda deviance, stem("sim.1/deviance") | coda pD, stem("sim.1/pd") | coda popt, stem("sim.1/popt")
        | monitor clear deviance, type(mean) | monitor clear pD, type(mean) | monitor clear popt, type(mean)
        | coda *, stem(sim.1/CODA) | samplers to sim.1/samplers.csv | update 0 | model clear | exit""",
        "--stand-in=jags",
    ).out
    assert out.split()[:4] == ["Welcome", "to", "JAGS", "4.3.1"]
    assert out.endswith(" Updating 0\n. Deleting model\n")
    fit = bugs2c.read_coda("sim.1/CODAindex.txt")
    assert fit.names == ("m[1,1]", "m[2,1]", "m[1,2]", "m[2,2]", "m[1,3]", "m[2,3]", "a", "deviance")
    assert (fit.iterations, fit["m[2,1]"].mean()) == (range(11, 4010, 2), approx(4, abs=0.05))
    deviance, pd, popt = (dict(lines(f"sim.1/{name}table0.txt")) for name in ("deviance", "pd", "popt"))
    assert list(deviance) == list(pd) == list(popt) == ["y[1,1]", "y[1,2]", "y[1,3]", "y[2,1]", "y[2,2]"]
    assert sum(map(float, deviance.values())) == dic["Dbar"]
    assert lines("sim.1/CODAindex0.txt") == [["pD", "1", "2000"]]
    trace = np.loadtxt("sim.1/CODAchain0.txt")[:, 1]
    assert trace.mean() == approx(sum(map(float, pd.values())), abs=1e-4)
    assert trace.mean() == approx(2.5, abs=4 * trace.std() / np.sqrt(len(trace)))
    assert not Path("sim.1/CODAtable0.txt").exists()
    assert lines("sim.1/samplers.csv")[0] == ["1", "bugs2c::ConjugateNormal", "m[1,1]"]


def test_the_probes_of_runjags_never_say_error(script):
    Path("inits").write_text('"y" <- c(NA, 1)\n".RNG.name" <- "base::Super-Duper"\n".RNG.seed" <- 3\n')
    probe = 'load dic | model in <"model.txt"> | data in <"data.R"> | data in <"inits"> | exit'
    _, out, err = script(probe, "--stand-in=jags")
    assert "error" not in (out + err).lower()


@pytest.mark.parametrize(
    ("commands", "phrase", "status"),
    [
        ("model in data.R", " syntax error", 1),
        ("update 1", " Can't update. No model!", 1),
        (f"{START} | update 1 | adapt 5", " not in adaptive mode", 0),
        (f"{START} | coda *", " There are no monitors", 0),
        (f"{START} | monitor absent | update 0", " Updating 0", 0),
    ],
)
def test_the_phrases_that_runjags_looks_for(script, commands, phrase, status):
    assert phrase in script(commands, "--stand-in=jags", status=status).out


def test_a_state_is_a_start_with_a_seed_of_its_own(script):
    script(f"{START} | update 5 | parameters to s1 | parameters to s2, chain(2)")

    def after(state, iterations):
        start = f"model in model.txt | data in data.R | compile | inits in {state} | initialize"
        script(f"{start} | update {iterations} | parameters to out")
        return bugs2c.read_data("out")["m"][0].tolist()

    assert after("s1", 0) == bugs2c.read_data("s1")["m"][0].tolist()
    assert after("s1", 5) == after("s1", 5) != after("s2", 5)
    Path("s3").write_text(Path("s1").read_text() + "# .RNG.seed <- 1\n")
    assert after("s3", 5) == after("s1", 5)


def test_data_to_writes_what_the_data_block_drew_with_a_line_for_each_value(script, shell):
    Path("m.bug").write_text("data { for (i in 1:20) { z[i] ~ dunif(3, 4) } } model { a ~ dnorm(sum(z), y[1, 1]) }")
    script("data in data.R | model in m.bug | compile | data to made | model clear | data clear | data to none")
    made = bugs2c.read_data("made")
    assert (made["y"][1, 0], made["z"].shape, np.floor(made["z"]).max()) == (8, (20,), 3)
    assert re.fullmatch(r"(`\w` <- \n.*\n){2}", Path("made").read_text())
    assert Path("none").read_text() == ""
    if shutil.which("Rscript"):
        assert shell("Rscript", "-e", "source('made'); cat(y[2, 1], length(z))") == "8 20"


def test_means_and_variances_are_those_of_the_trace(script):
    script(f"""{START} | monitor set m[1,], thin(3) | monitor m[1,2], thin(3) type(mean) /* and, over
        | two lines */ | monitor m[1,3], type(variance) thin(3) | update 20, by(5) | update 21 | coda *""")
    fit = bugs2c.read_coda("CODAindex.txt")
    expected = {"m[1,2]": fit["m[1,2]"][1].mean(), "m[1,3]": fit["m[1,3]"][1].var(ddof=1)}
    assert {name: float(value) for name, value in lines("CODAtable2.txt")} == approx(expected, abs=1e-4)


def test_names_tables_and_dumps_are_laid_out_as_by_jags(script):
    """The expected text is what JAGS 4.3.1 writes for this script. Every node is constant but s."""
    Path("m.bug").write_text("""model { s ~ dnorm(0, 1); o[1] ~ dnorm(s, 1); a[1] <- 7; b[1, 1] <- 8
        for (i in 1:2) { w[i, 1:2] ~ dmnorm(c(s, s), T); for (j in 1:3) { m[i, j] <- 10 * i + j } } }""")
    Path("d.R").write_text("o <- 1\nw <- structure(1:4, .Dim = c(2, 2))\nT <- structure(c(1, 0, 0, 1), .Dim = c(2, 2))")
    script("""load dic | model in m.bug | data in d.R | compile, nchains(2) | initialize
        | monitor m[1,2:3] | monitor m[1,1:2] | monitor a | monitor b, type(variance) | monitor m, type(mean)
        | monitor deviance, type(mean) | update 2 | coda * | coda m[1,1:2], stem(part) | monitors to trace.R
        | monitor clear deviance, type(mean) | monitors to mean.R, type(mean)""")
    assert [line[0] for line in lines("CODAindex.txt")] == ["m[1,2]", "m[1,3]", "m[1,1]", "m[1,2]", "a"]
    assert [line[0] for line in lines("partindex.txt")] == ["m[1,1]", "m[1,2]"]
    assert lines("CODAtable2.txt")[:3] == [["b", "0"], ["m[1,1]", "11"], ["m[2,1]", "21"]]
    assert [line[0] for line in lines("CODAtable0.txt")] == ["o", "w[1,1:2]", "w[2,1:2]"]
    axes = '.Names = c("","iteration","chain")'
    assert Path("trace.R").read_text() == (
        "`trace` <-\n"
        f'structure(list("a" = structure(c(7,7,7,7), .Dim = structure(c(1L,2L,2L), {axes})), \n'
        f'"m[1,1:2]" = structure(c(11,12,11,12,11,12,11,12), .Dim = structure(c(2L,2L,2L), {axes})), \n'
        f'"m[1,2:3]" = structure(c(12,13,12,13,12,13,12,13), .Dim = structure(c(2L,2L,2L), {axes}))), \n'
        '.Names = c("a", "m[1,1:2]", "m[1,2:3]"))'
    )
    assert Path("mean.R").read_text() == (
        '`mean` <-\nstructure(list("m" = structure(c(11,21,12,22,13,23,11,21,12,22,13,23), '
        '.Dim = structure(c(2L,3L,2L), .Names = c("","","chain")))), \n.Names = c("m"))'
    )


def test_folders_other_scripts_and_the_shell(script, tmp_path):
    Path("inner").mkdir()
    Path("inner/more.cmd").write_text("pwd\ndir\n")
    assert script("cd inner | run more.cmd").out == f"{tmp_path / 'inner'}\nmore.cmd\n"
    assert "--allow-system" in script("system echo 1 > made", status=1).err
    assert not Path("made").exists()
    script("cd inner | system echo 1 > made", "--allow-system")
    assert Path("inner/made").read_text() == "1\n"
