"""A bound model as a factor graph. A state is a row with a value for each unknown cell that the data bear on."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bugs2c.data.values import Floats
from bugs2c.draws.nodes import Nodes
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Evaluator, FactorList, Flag, Ints, Mask
from bugs2c.native.handles import BoundModel

MOST_CHILDREN = 256  # An unknown with more is taken for a shared parameter, which bounds the size of the graph.


def stretches(firsts: Ints, counts: Ints) -> Ints:
    """range(first, first + count) for each pair, end to end."""
    ends = np.cumsum(counts)
    return np.asarray(np.repeat(firsts - ends + counts, counts) + np.arange(counts.sum()))


def summer(labels: Ints, count: int) -> Callable[[Floats], Floats]:
    """A function that adds up the columns of each label, from 0 to `count`."""
    if np.array_equal(labels, np.arange(count)):
        return lambda values: values
    from scipy.sparse import csr_array

    matrix = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), shape=(count, len(labels)))
    return lambda values: np.asarray((matrix @ values.T).T)


def log_sum_exp(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """scipy's takes several times as long."""
    top = np.nan_to_num(values.max(axis, keepdims=True), posinf=0, neginf=0)
    return np.asarray(np.log(np.exp(values - top).sum(axis)) + top.squeeze(axis))


class FactorGraph(FactorList):
    def __init__(self, model: BoundModel, most_children: int = MOST_CHILDREN) -> None:
        super().__init__(model, most_children)
        self.unknowns = np.flatnonzero(self.has(Flag.UNKNOWN))
        self.state_cells = np.sort(self.cells_of(self.unknowns))
        self.column = np.full(len(self.value), -1)  # of the state, by address
        self.column[self.state_cells] = np.arange(len(self.state_cells))

    def has(self, flags: Flag) -> Mask:
        """By factor: whether it has any of these."""
        return np.asarray(self.flags & int(flags) != 0)

    def cells_of(self, factors: Ints) -> Ints:
        return self.cells[stretches(self.first_cell[factors], self.cell_count[factors])]

    def columns_of(self, factors: Ints) -> Ints:
        return self.column[self.cells_of(factors)]

    def edges(self, unknowns: Ints) -> tuple[Ints, Ints]:
        """Each unknown's place among these, paired with each factor that reads it, its own included."""
        places, counts = np.arange(len(unknowns)), self.child_count[unknowns]
        children = self.children[stretches(self.first_child[unknowns], counts)]
        return np.concatenate([places, np.repeat(places, counts)]), np.concatenate([unknowns, children])

    @cached_property
    def observations(self) -> Ints:
        """By variable, and then by cell."""
        found = np.flatnonzero(self.has(Flag.OBSERVATION))
        return found[np.lexsort((self.address[found], self.variable[found]))]

    def require_observations(self) -> Ints:
        if not len(self.observations):
            raise mistake("the model observes nothing", note="the data give no value of a variable defined by ~")
        return self.observations

    def observed_names(self) -> list[str]:
        """The variables that add to the deviance."""
        return self.names_of(self.variable[self.require_observations()])

    def variable_at(self, addresses: Ints) -> Ints:
        placed = np.flatnonzero((self.starts >= 0) & [0 not in shape for shape in self.shapes])
        placed = placed[np.argsort(self.starts[placed])]
        return placed[np.searchsorted(self.starts[placed], addresses, side="right") - 1]

    def nodes_at(self, addresses: Ints) -> Nodes:
        variables = self.variable_at(addresses)
        names = [self.variable_names[number] for number in variables.tolist()]
        shapes = {self.variable_names[number]: self.shapes[number] for number in np.unique(variables)}
        return Nodes(list(zip(names, (addresses - self.starts[variables]).tolist(), strict=True)), shapes)

    def names_of(self, variables: Ints) -> list[str]:
        """Each once. A variable that the compiler made has the name of its part of a distribution."""
        return list(dict.fromkeys(self.variable_names[number].partition("#")[0] for number in np.unique(variables)))

    def data(self, name: str) -> Floats:
        """A random variable's given cells, with NaN in the others."""
        number = self.variable_names.index(name)
        shape = self.shapes[number]
        return np.array(self.value[self.starts[number] :][: int(np.prod(shape))].reshape(shape))


def address_requests(addresses: Ints) -> Sequence[str]:
    """Names by which a monitor records the cells at these addresses, in this order."""
    runs = np.split(addresses, np.flatnonzero(np.diff(addresses) != 1) + 1)
    return [f"#{run[0]}:{run[-1]}" for run in runs if len(run)]


class Densities:
    """The log densities of some factors, for any thread. Calling it takes whole states, and `at` only its `columns`.

    `typical` is a state at which none is extreme.
    """

    def __init__(self, graph: FactorGraph, factors: Ints, typical: Floats) -> None:
        self._graph, self._factors, self._typical, self._local = graph, factors, typical, threading.local()
        self.columns = graph.column[self._evaluator().inputs]
        self.work = len(factors) + len(self.columns)  # for each state

    def _evaluator(self) -> Evaluator:
        if not hasattr(self._local, "evaluator"):
            evaluator = self._local.evaluator = Evaluator.of_factors(self._graph, self._factors)
            evaluator(self._typical[None, self._graph.column[evaluator.inputs]])
        found: Evaluator = self._local.evaluator
        return found

    def at(self, inputs: Floats) -> Floats:
        return self._evaluator()(inputs)

    def __call__(self, states: Floats) -> Floats:
        return self.at(states.take(self.columns, axis=1))
