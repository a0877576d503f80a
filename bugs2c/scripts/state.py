"""All that a script has set up so far, and the steps that every dialect takes to a compiled model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bugs2c.api.fit import Fit
from bugs2c.compilation.parse_cache import parsed
from bugs2c.compilation.request import Request
from bugs2c.data import Document, Values, gather, gather_chains, read_document
from bugs2c.data.values import Reading, merge
from bugs2c.errors import mistake
from bugs2c.native.interface import c_name
from bugs2c.run.settings import MOST_CHAINS
from bugs2c.scripts.reading import whole
from bugs2c.scripts.run import Run
from bugs2c.scripts.script_io import ScriptIO
from bugs2c.syntax.tree import DialectName

# A command takes the script's state, and then its own arguments and options as text.
Action = Callable[..., None]

BUGS_SEED = 314159  # The BUGS programs repeat their draws unless given a seed.


class Quit(Exception):
    """The script has asked to end."""


class Include(Exception):
    """The script has asked for another script to be run."""

    def __init__(self, path: Path) -> None:
        self.path = path


@dataclass(frozen=True)
class Language:
    """One program's commands."""

    name: str
    essential: Mapping[str, Action]  # A script ends when one of these fails, since what follows would mislead.
    others: Mapping[str, Action]
    idle: tuple[str, ...] = ()  # These tune only that program's samplers or display.
    finish: Action | None = None

    @property
    def names(self) -> list[str]:
        return [*self.essential, *self.others, *self.idle]


@dataclass
class Window:
    """The stored draws that output uses."""

    start: int = 1
    end: int | None = None
    thin: int = 1
    first_chain: int = 1
    last_chain: int = MOST_CHAINS

    def of(self, fit: Fit) -> Fit:
        chains = range(self.first_chain, min(self.last_chain, len(fit.draws)) + 1)
        subset = None if len(chains) == len(fit.draws) else chains
        return fit.select(start=self.start, end=self.end, thin=self.thin, chains=subset)


@dataclass
class ScriptState:
    io: ScriptIO
    forced_seed: int | None = None  # the caller's, which replaces the script's
    allows_system: bool = False
    is_paced: bool = False  # Burn-in and thinning are upper limits.
    seed: int | None = None
    document: Document | None = None
    data: Values = field(default_factory=dict)
    compiled: Run | None = None
    window: Window = field(default_factory=Window)
    stride: int = 1  # the chains' iterations for each that the script counts
    digits: int = 4
    checkpoint: int = 0  # iterations between savings of the run; 0 for none
    commands: list[str] = field(default_factory=list)  # those begun so far
    made: int = 0  # the iterations that the last of them had made at the checkpoint from which the script resumes
    summaries: list[tuple[str, str]] = field(default_factory=list)  # the nodes and rows of classic BUGS's bugs1.out

    @property
    def run(self) -> Run:
        if self.compiled is None:
            raise mistake("no model has been compiled", help="read a model and its data, and compile it first")
        return self.compiled

    def discard_model(self) -> None:
        if self.compiled:
            self.compiled.session.discard_chains()
        self.document = self.compiled = None

    def read_model(self, file: str) -> None:
        self.discard_model()
        self.document = read_document(self.io.source(file), parsed)

    def read_data(self, file: str, *, replace: bool = False) -> None:
        given = gather(self.io.source(file), self.document.program if self.document else None)
        kept = {name: array for name, array in self.data.items() if not (replace and name in given.values)}
        merged = merge([Reading(kept), Reading(given.values, given.notes)])
        self.io.note(*merged.notes, *(f"{file} replaces the data's {name}" for name in self.data if name not in kept))
        self.data = merged.values

    def compile(self, dialect: DialectName, chains: str = "1", default_seed: int = BUGS_SEED) -> None:
        count, document = whole(chains, "the number of chains", 1, MOST_CHAINS), self.document
        if document is None:
            raise mistake("there is no model to compile", help="read a model first")
        if self.compiled:
            self.compiled.session.discard_chains()
        self.compiled = None
        if dialect != "jags":
            dialect = document.dialect or dialect
        name = c_name(Path(document.program.source.name).stem)
        seed = next(seed for seed in (self.forced_seed, self.seed, default_seed) if seed is not None)
        request = Request(name, document, self.data, dialect, tuple(document.notes))
        self.compiled = Run(request, count, seed, self.io.note, is_paced=self.is_paced)

    def chain(self, number: str) -> int:
        return whole(number, "the chain", 1, len(self.run.starts)) - 1

    def read_inits(self, file: str, chain: int) -> None:
        sets = gather_chains(self.io.source(file), self.run.request.document.program)
        given = sets[chain % len(sets)]
        self.io.note(*given.notes)
        self.run.set_inits(chain, given.values)

    def set_seed(self, seed: str) -> None:
        self.seed = whole(seed, "the seed")
        if self.compiled and self.forced_seed is None:
            for chain in range(len(self.compiled.starts)):
                self.compiled.set_seed(chain, self.seed)

    def traces(self, name: str) -> list[Fit]:
        """The named draws within the window, as a fit for each monitor."""
        return [self.window.of(recorder.fit(columns)) for recorder, columns in self.run.drawn("trace", name)]

    def judge(self, fits: list[Fit]) -> None:
        self.io.note(*(str(fit.verdict) for fit in fits if not fit.converged))

    def include(self, file: str) -> None:
        raise Include(self.io.source(file))

    def quit(self, _confirmation: str = "") -> None:
        raise Quit
