"""The commands of WinBUGS 1.4, and of OpenBUGS and MultiBUGS, which do the same under other names."""

import time
from dataclasses import replace

from bugs2c.data import write_s_list
from bugs2c.errors import mistake
from bugs2c.scripts import reports
from bugs2c.scripts.coda import DIGITS, Layout, write_coda
from bugs2c.scripts.dic import record_deviance
from bugs2c.scripts.reading import whole
from bugs2c.scripts.recorders import Kind
from bugs2c.scripts.saving import restore_run, save_run
from bugs2c.scripts.state import Action, Language, ScriptState, Window


def check(script: ScriptState, file: str) -> None:
    script.data, script.window = {}, Window()
    script.read_model(file)
    script.io.say("model is syntactically correct")


def data(script: ScriptState, file: str) -> None:
    if script.compiled:
        raise mistake("data must be loaded before the model is compiled")
    script.read_data(file)
    script.io.say("data loaded")


def compile_model(script: ScriptState, chains: str = "1") -> None:
    script.compile("winbugs", chains)
    script.io.say("model compiled")


def inits(script: ScriptState, chain: str, file: str) -> None:
    script.read_inits(file, script.chain(chain))
    is_last = len(script.run.given_inits) == len(script.run.starts)
    script.io.say("model is initialized" if is_last else "initial values loaded")


def model_inits(script: ScriptState, file: str, chain: str = "") -> None:
    """With no chain named, each call serves the next."""
    waiting = (chain + 1 for chain in range(len(script.run.starts)) if chain not in script.run.given_inits)
    inits(script, chain or str(next(waiting, 1)), file)


def generate_inits(script: ScriptState) -> None:
    script.run.session.start()
    script.io.say("initial values generated, model initialized")


def thin_updater(script: ScriptState, thin: str) -> None:
    script.stride = whole(thin, "the thinning", 1, 10**6)


def update(script: ScriptState, iterations: str) -> None:
    count, began = whole(iterations, "the number of iterations", 0, 10**12), time.perf_counter()
    script.run.update(count, script.stride)
    script.io.say(f"{count} updates took {time.perf_counter() - began:.0f} s")


def model_update(
    script: ScriptState, iterations: str, thin: str = "1", _refresh: str = "", _overrelax: str = ""
) -> None:
    thin_updater(script, thin)
    update(script, iterations)


def precision(script: ScriptState, digits: str) -> None:
    script.digits = whole(digits, "the precision", 1, 17)


def set_dic(script: ScriptState) -> None:
    clear_dic(script)
    record_deviance(script.run, "dic")
    script.io.say("deviance set")


def clear_dic(script: ScriptState) -> None:
    script.run.clear("dic")


def save_state(script: ScriptState, stem: str) -> None:
    for chain in range(len(script.run.starts)):
        script.io.write(f"{stem}{chain + 1}.txt", write_s_list(script.run.state(chain)))


def node_values(script: ScriptState, node: str) -> None:
    chains = [script.run.read(chain, [node]) for chain in range(len(script.run.starts))]
    for name, *values in zip(script.run.nodes([node]).names, *chains, strict=True):
        script.io.say("\t".join([name, *(f"{value:.{script.digits}g}" for value in values)]))


def explain(script: ScriptState, _node: str = "") -> None:
    script.io.say(script.run.model.explain())


def save_log(script: ScriptState, file: str) -> None:
    script.io.save_log(file)


def set_folder(script: ScriptState, folder: str) -> None:
    script.io.enter(folder)


def display(_session: ScriptState, _where: str = "") -> None:
    """Output always goes to the log."""


def _setter(kind: Kind) -> Action:
    def set_monitor(script: ScriptState, node: str) -> None:
        script.run.record(kind, [node])
        script.io.say("monitor set")

    return set_monitor


def _clearer(kind: Kind) -> Action:
    return lambda script, node: script.run.clear(kind, node)


def _window(part: str, least: int = 1) -> Action:
    what = f"the {part.replace('_', ' ')}"
    return lambda script, number: setattr(script.window, part, whole(number, what, least))


def _plot(kind: str) -> Action:
    return lambda script, node, file="": reports.plot_traces(script, node, file, kind=kind)


def _statistics(heading: str) -> Action:
    return lambda script, node: reports.node_statistics(script, node, heading=heading)


def _dic(title: str, *order: str) -> Action:
    return lambda script: reports.dic_statistics(script, title=title, order=order)


def _coda(layout: Layout) -> Action:
    def coda(script: ScriptState, node: str, stem: str = "") -> None:
        fits = reports.alphabetical(script.traces(node))
        write_coda(script.io, fits, stem, replace(layout, number=f"%.{max(DIGITS, script.digits)}g"))
        script.io.say("CODA files written")
        script.judge(fits)

    return coda


# Each command under its WinBUGS name and its OpenBUGS name.
_ESSENTIAL: list[tuple[str, str, Action]] = [
    ("check", "modelCheck", check),
    ("data", "modelData", data),
    ("compile", "modelCompile", compile_model),
    ("gen.inits", "modelGenInits", generate_inits),
    ("set.seed", "modelSetRN", ScriptState.set_seed),
    ("beg", "samplesBeg", _window("start", 0)),
    ("end", "samplesEnd", _window("end")),
    ("first", "samplesFirstChain", _window("first_chain")),
    ("last", "samplesLastChain", _window("last_chain")),
    ("thin.samples", "samplesThin", _window("thin")),
]
_OTHERS: list[tuple[str, str, Action]] = [
    ("display", "modelDisplay", display),
    ("set", "samplesSet", _setter("trace")),
    ("clear", "samplesClear", _clearer("trace")),
    ("history", "samplesHistory", _plot("history")),
    ("trace", "samplesTrace", _plot("history")),
    ("density", "samplesDensity", _plot("density")),
    ("autoC", "samplesAutoC", _plot("autocorrelation")),
    ("quantiles", "samplesQuantiles", _plot("quantiles")),
    ("gr", "samplesBgr", _plot("bgr")),
    ("set.summary", "summarySet", _setter("summary")),
    ("stats.summary", "summaryStats", reports.summary_statistics),
    ("mean.summary", "summaryMean", reports.summary_means),
    ("clear.summary", "summaryClear", _clearer("summary")),
    ("set.rank", "ranksSet", _setter("rank")),
    ("stats.rank", "ranksStats", reports.rank_statistics),
    ("hist.rank", "ranksHistogram", reports.plot_ranks),
    ("clear.rank", "ranksClear", _clearer("rank")),
    ("dic.set", "dicSet", set_dic),
    ("dic.clear", "dicClear", clear_dic),
    ("save", "modelSaveLog", save_log),
    ("quit", "modelQuit", ScriptState.quit),
]
_WINBUGS_DIC = "DIC\nDbar is the mean deviance, and Dhat the deviance at the means of the stochastic parents"
_openbugs_dic = _dic("Deviance information", "Dbar", "Dhat", "DIC", "pD")

WINBUGS = Language(
    "WinBUGS",
    essential={name: action for name, _, action in _ESSENTIAL}
    | {"inits": inits, "thin.updater": thin_updater, "update": update, "script": ScriptState.include},
    others={name: action for name, _, action in _OTHERS}
    | {
        "stats": _statistics("\t node\t mean\t sd\t MC error\t2.5%\tmedian\t97.5%\tstart\tsample"),
        "coda": _coda(Layout("Index.txt", "{}.txt", "\t")),
        "dic.stats": _dic(_WINBUGS_DIC, "Dbar", "Dhat", "pD", "DIC"),
    },
    idle=("over.relax", "refresh", "blockfe"),
)

OPENBUGS = Language(
    "OpenBUGS",
    essential={name: action for _, name, action in _ESSENTIAL}
    | {
        "modelSetWD": set_folder,
        "modelSetSeed": ScriptState.set_seed,
        "modelInits": model_inits,
        "modelUpdate": model_update,
        "modelInternalize": lambda script, file: restore_run(script, file),
    },
    others={name: action for _, name, action in _OTHERS}
    | {
        "modelPrecision": precision,
        "samplesStats": _statistics("\t\tmean\tsd\tMC_error\tval2.5pc\tmedian\tval97.5pc\tstart\tsample"),
        "samplesCoda": _coda(Layout("CODAindex.txt", "CODAchain{}.txt", "\t", "\r\n")),
        "dicStats": _openbugs_dic,
        "icSet": set_dic,
        "icStats": _openbugs_dic,
        "icClear": clear_dic,
        "modelSaveState": save_state,
        "modelExternalize": lambda script, file: save_run(script, file),
        "infoNodeValue": node_values,
        "infoNodeValues": node_values,
        "infoNodeMethods": explain,
        "infoNodeTypes": explain,
        "infoUpdatersByName": explain,
        "infoUpdatersByDepth": explain,
    },
    idle=(
        *("modelEnable", "modelDisable", "modelSetAP", "modelSetIts", "modelSetOR", "modelDistribute", "over.relax"),
        *("infoUnitializedUpdaters", "infoMemory", "infoModules"),
    ),
)
