"""What is known of the run behind some draws."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from bugs2c.data.values import Floats, Values
from bugs2c.draws.nodes import Nodes
from bugs2c.native.diagnostics import ChainDiagnostics
from bugs2c.native.handles import BoundModel
from bugs2c.syntax.tree import DialectName, Program


@dataclass(frozen=True)
class RunRecord:
    seed: int | None = None
    notes: tuple[str, ...] = ()
    explanation: str = ""  # how each unknown was to be updated
    chains: tuple[ChainDiagnostics, ...] = ()  # what happened in each
    doubts: tuple[str, ...] = ()  # reasons to think that the run has not converged, whatever its draws show
    settings: Mapping[str, Any] = field(default_factory=dict)  # the other arguments that decided the draws
    work: float = 0.0  # additions that it takes to make the whole run again, roughly
    was_interrupted: bool = False
    was_only_read: bool = False  # from a folder, with no chain run

    def __repr__(self) -> str:
        settings = ", ".join(f"{key} {value}" for key, value in self.settings.items() if value is not None)
        return f"<RunRecord: seed {self.seed}, {settings}; {len(self.notes)} notes>"

    @property
    def reports(self) -> tuple[str, ...]:
        """The moves of each chain, in words."""
        return tuple(chain.report for chain in self.chains)


class Rerun(Protocol):
    """A run that can be made again, draw for draw, to record nodes that it did not monitor."""

    @property
    def program(self) -> Program: ...

    @property
    def dialect(self) -> DialectName | None: ...

    @property
    def model(self) -> BoundModel: ...

    @property
    def given(self) -> Values:
        """The data, but for any that the library stores."""

    @property
    def starts(self) -> Mapping[int, Values]:
        """The initial values, by chain number."""

    @property
    def seed(self) -> int: ...

    @property
    def iterations_before(self) -> int:
        """The burn-in, as the fit's iterations count it."""

    @property
    def threads(self) -> int: ...

    def of_chains(self, chains: Sequence[int]) -> "Rerun":
        """The same for only these of its chains, from 0."""

    def nodes(self, monitors: Sequence[str]) -> Nodes: ...

    def blocks(self, monitors: Sequence[str], iterations: range) -> Iterator[Floats]:
        """The nodes at these iterations, as successive (chain, draw, node) arrays of bounded size."""
