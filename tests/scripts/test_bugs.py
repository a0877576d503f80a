"""WinBUGS and OpenBUGS scripts."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import bugs2c

OPEN = "modelCheck('model.txt') | modelData('data.txt') | modelCompile(2)"
NODES = ["a", "deviance", "m[1,1]", "m[1,2]", "m[1,3]", "m[2,1]", "m[2,2]", "m[2,3]"]


def test_what_r2winbugs_writes(script, table, dic):
    Path("my work").mkdir()
    script(r"""display('log') | check('C:/Users/me/model.txt') | data('C:\Users\me\DATA.TXT') | set.seed(7) | compile(2)
        | inits (1, 'inits1.txt') | inits (2, "inits2.txt") | gen.inits() | over.relax("yes") | thin.updater (3)
        | update (100) | set (m) | set (a) | set (deviance) | dic.set() | update (1000) | coda (*, 'my work/coda')
        | update (1e+03) | coda (*, 'Z:/tmp/my work/coda') | stats (*) | dic.stats() | history (a, 'history.odc')
        | save ('log.odc') | save ('log.txt')  # for R | quit () | nonsense""")
    index = [f"{name}\t{2000 * n + 1}\t{2000 * n + 2000}" for n, name in enumerate(NODES)]
    assert Path("my work/codaIndex.txt").read_text().splitlines() == index
    fit, log = bugs2c.read_coda("my work/codaIndex.txt"), Path("log.txt").read_text()
    assert (len(fit.draws), fit.iterations) == (2, range(101, 2101))
    assert fit["m"].mean(axis=(0, 1)) == approx(np.array([[1, 2, 3], [4, 5, 0]]), abs=0.065)
    row = table(log, "Node statistics")["a"]
    assert list(row) == ["mean", "sd", "MC error", "2.5%", "median", "97.5%", "start", "sample"]
    draws = fit["a"]
    expected = [draws.mean(), draws.std(), *np.quantile(draws, [0.025, 0.5, 0.975]), 101, 4000]
    assert (row.pop("MC error"), list(row.values())) == (approx(0.011, abs=0.004), approx(expected, abs=0.015))
    assert list(table(log, "DIC", 1)["total"].items()) == list(dic.items())
    assert Path("history-a.png").read_bytes().startswith(b"\x89PNG")


def test_what_r2openbugs_writes(script, table, dic, tmp_path):
    Path("CODAchain1.txt").write_text("OpenBUGS did not run correctly.")
    log = script(
        f"""{OPEN} | modelSetRN(14) | modelInits('inits1.txt',1) | modelInits('inits2.txt',2) | modelGenInits()
        | over.relax("yes") | modelUpdate(0,2,0) | samplesSet(m) | samplesSet(a) | samplesSet(deviance)
        | summarySet(m) | summarySet(a) | summarySet(deviance) | dicSet() | modelUpdate(2000,2,2000)
        | samplesCoda('*', '{tmp_path}//') | summaryStats('*') | dicStats() | modelQuit('y')""",
        "--stand-in=openbugs",
    ).out
    assert Path("CODAindex.txt").read_bytes().startswith(b"a\t1\t2000\r\ndeviance\t2001\t4000\r\n")
    fit, summary = bugs2c.read_coda("."), table(log, "Summary statistics")
    assert list(fit.names) == list(summary) == NODES
    draws = fit["m[2,2]"]
    expected = [draws.mean(), draws.std(), *np.quantile(draws, [0.025, 0.5, 0.975]), 4000]
    assert list(summary["m[2,2]"].values()) == approx(expected, abs=0.01)
    total = table(log, "Deviance information")["total"]
    assert (list(total), total) == (["Dbar", "Dhat", "DIC", "pD"], dic)
    assert total["Dbar"] == approx(fit["deviance"].mean(), abs=0.001)


def test_the_window_and_the_monitors_choose_the_draws(script, table):
    log = script(f"""{OPEN} | samplesSet('m[1,]') | modelUpdate(10) | samplesSet(a) | samplesClear("m[1,2]")
        | modelUpdate(90) | samplesCoda(*, all) | samplesBeg(21) | samplesEnd(60) | samplesThin(10)
        | samplesFirstChain(2) | samplesLastChain(2) | modelPrecision(6) | samplesStats(*)""").out
    assert Path("allCODAindex.txt").read_text() == "a\t1\t90\nm[1,1]\t91\t190\nm[1,3]\t191\t290\n"
    draws = bugs2c.read_coda("allCODAindex.txt", monitor="m[1,3]").draws[1, 20:60:10]
    row = table(log, "Node statistics")["m[1,3]"]
    assert (row["mean"], row["start"], row["sample"]) == (approx(draws.mean(), abs=2e-5), 21, 4)


def test_ranks_means_and_a_dic_monitor_set_again(script, table):
    log = script(f"""{OPEN} | icSet() | ranksSet('m[,1]') | summarySet(a) | modelUpdate(1000) | ranksStats(*)
        | summaryMean(a) | dicSet() | samplesSet(deviance) | modelUpdate(1) | icStats() | samplesStats(deviance)""").out
    assert "\tm[1,1]\t1\t1\t1\t\n\tm[2,1]\t2\t2\t2\t\n" in log
    assert table(log, "Summary means")["a"]["mean"] == approx(11, abs=0.07)
    dbar = table(log, "Deviance information")["total"]["Dbar"]
    assert dbar == approx(table(log, "Node statistics")["deviance"]["mean"], abs=0.06)


def test_initial_values_serve_the_chains_in_turn_and_states_serve_as_initial_values(script):
    log = script(f"{OPEN} | modelInits(inits1.txt) | modelInits(inits2.txt) | infoNodeValue(a) | modelSaveState(s)").out
    assert "model is initialized\na\t11\t17\n" in log
    state = bugs2c.read_data("s1.txt")
    assert state["m"].ravel()[:5].tolist() == [1, 2, 3, 4, 5]  # The last is a prediction, which is drawn afresh.
    assert np.isfinite(state["y"]).tolist() == [[False] * 3, [False, False, True]]
    assert "a\t17\t11\n" in script(f"{OPEN} | modelInits(s1.txt, 2) | modelInits(s2.txt, 1) | infoNodeValue(a)").out


def test_draws_repeat_unless_the_seed_differs(script):
    def draws(seed, *options):
        return script(f"{OPEN} | {seed} | modelUpdate(5) | infoNodeValue(a)", *options).out.splitlines()[-1]

    assert draws("") == draws("") != draws("modelSetRN(2)") == draws("modelSetRN(3)", "--seed=2")


def test_each_plot_is_saved(script):
    plots = [f"samples{kind}(a)" for kind in ("Trace", "Density", "AutoC", "Quantiles", "Bgr")]
    script(f"{OPEN} | samplesSet(a) | ranksSet('m[,1]') | modelUpdate(300) | {'|'.join(plots)} | ranksHistogram(*)")
    kinds = ["autocorrelation-a", "bgr-a", "density-a", "history-a", "quantiles-a", "ranks-m"]
    assert sorted(path.stem for path in Path().glob("*.png")) == kinds


def test_a_saved_run_goes_on_as_if_unbroken_with_none_of_its_files(script, tmp_path, monkeypatch):
    start = f"{OPEN} | modelUpdate(7) | samplesSet(m) | summarySet(a) | ranksSet(m) | dicSet() | modelUpdate(50, 2)"
    rest = "modelUpdate(50, 2) | samplesCoda(*, '') | summaryStats(*) | ranksStats(*) | dicStats()"
    unbroken = script(f"{start} | modelExternalize('later/run.bug') | {rest}").out
    monkeypatch.chdir("later")
    resumed = script(f"modelInternalize('run.bug') | {rest}").out
    assert resumed.partition("CODA")[2] == unbroken.partition("CODA")[2] != ""
    assert Path("CODAchain2.txt").read_text() == (tmp_path / "CODAchain2.txt").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:2000]), "not a whole run"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b'"format": 2', b'"format": 9')), "is damaged"),
        (lambda path: shutil.copy("model.txt", path), "OpenBUGS's own files cannot be read"),
        (Path.unlink, "cannot read run.bug"),
    ],
)
def test_a_damaged_saved_run_is_refused(script, change, message):
    script(f"{OPEN} | modelExternalize(run.bug)")
    change(Path("run.bug"))
    assert message in script("modelInternalize(run.bug)", status=1).err


@pytest.mark.parametrize(
    "change", [('"thin": 1', '"thin": 0'), ('"count": 3', '"count": 4'), ('["a", 0]', '["a", 1]'), ("array0", "array1")]
)
def test_a_saved_monitor_that_does_not_fit_its_run_is_refused(script, change):
    script(f"{OPEN} | samplesSet(a) | modelUpdate(3) | modelExternalize(run.zip)")
    shutil.unpack_archive("run.zip", "run")
    arrays = dict(np.load("run/bugs2c-run/monitors.npz"))
    np.savez("run/bugs2c-run/monitors.npz", **arrays | {"monitors": arrays["monitors"].item().replace(*change)})
    shutil.make_archive("run", "zip", "run")
    assert "run.zip is damaged" in script("modelInternalize(run.zip)", status=1).err


def test_saving_a_run_never_replaces_another_file(script):
    assert "left as it is" in script(f"{OPEN} | modelExternalize(classic.bug)", status=1).err
    assert Path("classic.bug").read_text().startswith("model m;")
    shutil.make_archive("results", "zip", base_dir="model.txt")
    assert "left as it is" in script(f"{OPEN} | modelExternalize(results.zip)", status=1).err
