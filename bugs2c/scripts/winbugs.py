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
from bugs2c.scripts.session import Action, Language, Session, Window


def check(session: Session, file: str) -> None:
    session.data, session.window = {}, Window()
    session.read_model(file)
    session.io.say("model is syntactically correct")


def data(session: Session, file: str) -> None:
    if session.compiled:
        raise mistake("data must be loaded before the model is compiled")
    session.read_data(file)
    session.io.say("data loaded")


def compile_model(session: Session, chains: str = "1") -> None:
    session.compile("winbugs", chains)
    session.io.say("model compiled")


def inits(session: Session, chain: str, file: str) -> None:
    session.read_inits(file, session.chain(chain))
    is_last = all(start.is_given for start in session.run.starts)
    session.io.say("model is initialized" if is_last else "initial values loaded")


def model_inits(session: Session, file: str, chain: str = "") -> None:
    """With no chain named, each call serves the next."""
    waiting = (number for number, start in enumerate(session.run.starts, 1) if not start.is_given)
    inits(session, chain or str(next(waiting, 1)), file)


def generate_inits(session: Session) -> None:
    session.run.start()
    session.io.say("initial values generated, model initialized")


def thin_updater(session: Session, thin: str) -> None:
    session.stride = whole(thin, "the thinning", 1, 10**6)


def update(session: Session, iterations: str) -> None:
    count, began = whole(iterations, "the number of iterations", 0, 10**12), time.perf_counter()
    session.run.update(count, session.stride)
    session.io.say(f"{count} updates took {time.perf_counter() - began:.0f} s")


def model_update(session: Session, iterations: str, thin: str = "1", _refresh: str = "", _overrelax: str = "") -> None:
    thin_updater(session, thin)
    update(session, iterations)


def precision(session: Session, digits: str) -> None:
    session.digits = whole(digits, "the precision", 1, 17)


def set_dic(session: Session) -> None:
    clear_dic(session)
    record_deviance(session.run, "dic")
    session.io.say("deviance set")


def clear_dic(session: Session) -> None:
    session.run.clear("dic")


def save_state(session: Session, stem: str) -> None:
    for chain in range(len(session.run.starts)):
        session.io.write(f"{stem}{chain + 1}.txt", write_s_list(session.run.state(chain)))


def node_values(session: Session, node: str) -> None:
    chains = [session.run.read(chain, [node]) for chain in range(len(session.run.starts))]
    for name, *values in zip(session.run.nodes([node]).names, *chains, strict=True):
        session.io.say("\t".join([name, *(f"{value:.{session.digits}g}" for value in values)]))


def explain(session: Session, _node: str = "") -> None:
    session.io.say(session.run.model.explain())


def save_log(session: Session, file: str) -> None:
    session.io.save_log(file)


def set_folder(session: Session, folder: str) -> None:
    session.io.enter(folder)


def display(_session: Session, _where: str = "") -> None:
    """Output always goes to the log."""


def _setter(kind: Kind) -> Action:
    def set_monitor(session: Session, node: str) -> None:
        session.run.record(kind, [node])
        session.io.say("monitor set")

    return set_monitor


def _clearer(kind: Kind) -> Action:
    return lambda session, node: session.run.clear(kind, node)


def _window(part: str, least: int = 1) -> Action:
    what = f"the {part.replace('_', ' ')}"
    return lambda session, number: setattr(session.window, part, whole(number, what, least))


def _plot(kind: str) -> Action:
    return lambda session, node, file="": reports.plot_traces(session, node, file, kind=kind)


def _statistics(heading: str) -> Action:
    return lambda session, node: reports.node_statistics(session, node, heading=heading)


def _dic(title: str, *order: str) -> Action:
    return lambda session: reports.dic_statistics(session, title=title, order=order)


def _coda(layout: Layout) -> Action:
    def coda(session: Session, node: str, stem: str = "") -> None:
        fits = reports.alphabetical(session.traces(node))
        write_coda(session.io, fits, stem, replace(layout, number=f"%.{max(DIGITS, session.digits)}g"))
        session.io.say("CODA files written")
        session.judge(fits)

    return coda


# Each command under its WinBUGS name and its OpenBUGS name.
_ESSENTIAL: list[tuple[str, str, Action]] = [
    ("check", "modelCheck", check),
    ("data", "modelData", data),
    ("compile", "modelCompile", compile_model),
    ("gen.inits", "modelGenInits", generate_inits),
    ("set.seed", "modelSetRN", Session.set_seed),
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
    ("quit", "modelQuit", Session.quit),
]
_WINBUGS_DIC = "DIC\nDbar is the mean deviance, and Dhat the deviance at the means of the stochastic parents"
_openbugs_dic = _dic("Deviance information", "Dbar", "Dhat", "DIC", "pD")

WINBUGS = Language(
    "WinBUGS",
    essential={name: action for name, _, action in _ESSENTIAL}
    | {"inits": inits, "thin.updater": thin_updater, "update": update, "script": Session.include},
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
        "modelSetSeed": Session.set_seed,
        "modelInits": model_inits,
        "modelUpdate": model_update,
        "modelInternalize": lambda session, file: restore_run(session, file),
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
        "modelExternalize": lambda session, file: save_run(session, file),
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
