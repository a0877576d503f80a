"""A script's compiled model, with its session and its monitors."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bugs2c.analysis.moments import no_sums
from bugs2c.api.compilation import compile_request
from bugs2c.compilation.request import Request
from bugs2c.data import Values
from bugs2c.data.values import Floats
from bugs2c.draws.memory import allocate_draws
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.handles import Chain, Monitor
from bugs2c.run.execution import ExecutionOptions
from bugs2c.run.monitors import default_monitor
from bugs2c.run.pace import Pace
from bugs2c.run.progress import LISTENER
from bugs2c.run.session import Session, Start
from bugs2c.scripts.recorders import Cell, Kind, Recorder, due_iterations

EVERY = "*"


class Run:
    """Iterations are numbered as the script's own program would: the tuning before the first update is not counted.

    One that `is_paced` takes burn-in and thinning as upper limits, and numbers the iterations as if it had made all.
    """

    def __init__(
        self, request: Request, chains: int, seed: int, note: Callable[..., None], *, is_paced: bool = False
    ) -> None:
        self.request, self.seed, self._note, self._is_paced = request, seed, note, is_paced
        prepared = compile_request(request).prepare(None, None, seed)
        self.model, self.data = prepared.model, prepared.data
        starts = [Start(prepared.inits[chain % len(prepared.inits)], seed) for chain in range(chains)]
        self.session = Session(prepared.bind, starts, ExecutionOptions.checked(progress=bool(LISTENER.get())))
        self.given_inits: set[int] = set()  # the chains that have had them from a command, not just the model's file
        self.recorders: list[Recorder] = []
        self.iteration = 0
        self._pace: Pace | None = None

    @property
    def starts(self) -> list[Start]:
        return self.session.starts

    def set_inits(self, chain: int, values: Values) -> None:
        self.given_inits.add(chain)
        if self.session.is_tuned:
            self.session.chains[chain].set(values)
            self.forget_pace()
        else:
            self.session.discard_chains()
            self.starts[chain] = replace(self.starts[chain], inits=self.starts[chain].inits | values)

    def set_seed(self, chain: int, seed: int) -> None:
        if self.session.is_tuned:
            self._note("a seed has no effect once the chains have been updated")
        else:
            self.session.discard_chains()
            self.starts[chain] = replace(self.starts[chain], seed=seed)

    def forget_pace(self) -> None:
        """What the chains have shown no longer holds once they are moved."""
        self._pace = None

    @property
    def pace(self) -> Pace:
        if self._pace is None:
            watched = default_monitor(self.model.variables, self.data, len(self.starts), None).monitor
            self._pace = Pace(self.session, self._monitor(watched))
        return self._pace

    def update(self, iterations: int, stride: int = 1) -> None:
        """Run `iterations`, each of which is `stride` of the chains' own."""
        session, end = self.session, self.iteration + iterations
        session.start()
        if iterations and not session.is_tuned:
            session.tune(None)
        traced = sum(iterations // each.thin * len(each.cells) for each in self.of_kind("trace"))
        allocate_draws(len(self.starts), 1, traced)  # to refuse at once what would not fit
        monitor = self._monitor([request for each in self.recorders for request in each.requests])
        place = {cell: column for column, cell in enumerate(monitor.cells)}
        columns = [[place[cell] for cell in each.cells] for each in self.recorders]
        for done, block in self._blocks(monitor, due_iterations(self.recorders, end), stride):
            for recorder, own in zip(self.recorders, columns, strict=True):
                if recorder.due <= done[-1]:
                    rows = slice(done.index(recorder.due), None, recorder.thin // done.step)
                    recorder.add(block[:, rows].take(own, axis=2))
        if self.iteration < end and self._is_paced:
            self.pace.burn((end - self.iteration) * stride)
            self.iteration = end
        elif self.iteration < end:
            list(self._blocks(self._monitor([]), range(end, end + 1), stride))
        self._note(*session.notes())

    def _blocks(self, monitor: Monitor, wanted: range, stride: int) -> Iterator[tuple[range, Floats]]:
        """Go on to these of the script's iterations. Yields each stretch of them with the nodes there."""
        gap, step = (wanted.start - self.iteration) * stride, wanted.step * stride
        if self._is_paced and wanted:
            step = self.pace.thin(monitor, len(wanted), step)
            gap = min(gap, step)
        first = self.session.iterations + gap
        for block in self.session.blocks(monitor, range(first, first + len(wanted) * step, step)):
            done, wanted = wanted[: block.shape[1]], wanted[block.shape[1] :]
            self.iteration = done[-1]
            yield done, block

    def nodes(self, requests: Sequence[str]) -> Nodes:
        return Nodes.of(self._monitor(requests))

    def _monitor(self, requests: Sequence[str]) -> Monitor:
        return Monitor(self.model, ["".join(request.split()) for request in requests])

    def of_kind(self, kind: Kind) -> list[Recorder]:
        return [recorder for recorder in self.recorders if recorder.kind == kind]

    def named(self, kind: Kind, *requests: str) -> list[Recorder]:
        """The recorders that were set for exactly these nodes."""
        cells = self.nodes(requests).cells
        return [recorder for recorder in self.of_kind(kind) if recorder.cells == cells]

    def record(self, kind: Kind, requests: Sequence[str], thin: int = 1, *, may_overlap: bool = False) -> None:
        """Record these nodes from the next iteration: unless it may overlap, only those that have no such recorder."""
        nodes = self.nodes(requests)
        others = self.named(kind, *requests) if may_overlap else self.of_kind(kind)
        taken = {cell for recorder in others for cell in recorder.cells}
        if cells := [cell for cell in nodes.cells if cell not in taken]:
            sums = no_sums(len(self.starts), len(cells))
            self.recorders.append(Recorder(kind, list(requests), cells, nodes.shapes, self.iteration + 1, thin, sums))

    def find(self, kind: Kind, name: str) -> list[tuple[Recorder, list[int]]]:
        """The recorders that hold any of the named nodes, each with their columns in it."""
        wanted = None if name == EVERY else set(self.nodes([name]).cells)
        return [(recorder, columns) for recorder in self.of_kind(kind) if (columns := recorder.columns(wanted))]

    def drawn(self, kind: Kind, name: str) -> list[tuple[Recorder, list[int]]]:
        """The same, for those that have draws. It is a mistake if none has."""
        found = self.find(kind, name)
        if filled := [(recorder, columns) for recorder, columns in found if recorder.count]:
            return filled
        what = "any node" if name == EVERY else name
        if found:
            raise mistake(f"there are no draws of {what} yet", help="update the model after setting the monitor")
        raise mistake(f"no {kind} monitor is set for {what}", help="set one, and then update the model")

    def clear(self, kind: Kind, name: str = EVERY) -> None:
        for recorder, columns in self.find(kind, name):
            recorder.drop(columns)
        self.recorders = [recorder for recorder in self.recorders if recorder.cells]

    def read(self, chain: int, requests: Sequence[str]) -> Floats:
        """From a copy of the chain, since reading draws its predictions, and would change those that follow."""
        return self._read(chain, self._monitor(requests))

    def _read(self, chain: int, monitor: Monitor) -> Floats:
        self.session.start()
        return Chain.restore(self.model, self.session.chains[chain].save()).read(monitor)

    def unknowns(self) -> Nodes:
        """The cells that initial values can give."""
        variables = [variable for variable in self.model.variables if variable.unknown]
        cells: list[Cell] = []
        for variable in variables:
            own = self.nodes([variable.name]).cells
            if len(own) > variable.unknown:  # Some are observed or logical.
                own = self.nodes([f"replicate({variable.name})"]).unwrapped().cells or own
            given = self._given(variable.name)
            cells += [cell for cell in own if cell[1] not in given]
        return Nodes(cells, {variable.name: variable.shape for variable in variables})

    def _given(self, name: str) -> Collection[int]:
        return set(np.flatnonzero(~np.isnan(self.data[name].values)).tolist()) if name in self.data else ()

    def state(self, chain: int) -> dict[str, Floats]:
        """One chain's unknowns as they stand, with NaN in the other cells."""
        monitor, places = self._state_layout
        row = np.append(self._read(chain, monitor), np.nan)
        return {name: np.asarray(row[columns]) for name, columns in places.items()}

    @cached_property
    def _state_layout(self) -> tuple[Monitor, dict[str, NDArray[np.intp]]]:
        """A monitor of the unknowns, and for each of their variables every cell's column in it, or else -1."""
        unknowns = self.unknowns()
        monitor = self._monitor(list(unknowns.shapes))
        place = {cell: column for column, cell in enumerate(monitor.cells)}
        columns = unknowns.arrays(np.array([place[cell] for cell in unknowns.cells]))
        return monitor, {name: np.nan_to_num(own, nan=-1).astype(np.intp) for name, own in columns.items()}
