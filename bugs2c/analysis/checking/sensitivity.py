"""Sensitivity to the priors by power scaling (Kallioinen, Paananen, Bürkner and Vehtari 2024, Stat. and Computing 34).

As there, only top-level priors are scaled. The sensitivity is the derivative itself, and not a difference quotient.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bugs2c.analysis.checking.psis import pareto_limit, smoothed_weights
from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.analysis.likelihood.graph import FactorGraph
from bugs2c.analysis.likelihood.states import States, cells_of
from bugs2c.analysis.structure import children_of, closure
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks
from bugs2c.draws.draws import Draws
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Evaluator, Flag

THRESHOLD = 0.05
LIKELIHOOD = "likelihood"
MOST_DRAWS, AMPLE_DRAWS, WORK = 20_000, 1000, 5e7


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Table):
    """Of each node to all the priors together, and to the likelihood. `by_prior` has a column for each prior."""

    by_prior: Table = field(kw_only=True)


class _Components:
    """The named nodes at evenly spaced draws, and there the logs of the likelihood and of each top-level prior.

    A prior that no data inform, such as that of a cost, bears only on the nodes below it. To others it would add noise.
    """

    def __init__(self, draws: Draws, names: Sequence[str]) -> None:
        graph, children = FactorGraph(draws.rerun.model, 0), children_of(draws.rerun.program)
        work = len(graph.flags) + len(draws.names)
        draws = draws.select(
            thin=max(1, int(draws.draws[:, :, 0].size / min(MOST_DRAWS, max(AMPLE_DRAWS, WORK / work))))
        )
        self.part = draws.select(*names) if names else draws
        variables = [name.partition("[")[0] for name in self.part.names]
        factors, bears_on = {LIKELIHOOD: graph.require_observations()}, {}
        self.informed = graph.names_of(graph.variable[graph.unknowns])
        for number in np.unique(graph.variable[top := graph.has(Flag.TOP_LEVEL)]):
            own, name = np.flatnonzero(top & (graph.variable == number)), graph.variable_names[number].partition("#")[0]
            below = np.isin(variables, [*closure([name], children)]) | (name in self.informed)
            if below.any():
                factors[name], bears_on[name] = np.append(factors.get(name, own[:0]), own), below
        evaluator = Evaluator.of_factors(graph, np.concatenate([*factors.values()]))
        starts = np.cumsum([0, *map(len, factors.values())])[:-1]
        inputs = States(cells_of(draws, graph, evaluator.inputs))
        logs = inputs.gather(lambda block: np.add.reduceat(evaluator(block), starts, axis=1), evaluator.width).T
        self.likelihood, self.priors = logs[0], dict(zip(bears_on, logs[1:], strict=True))
        self.bears_on = np.array([*bears_on.values()]).reshape(len(bears_on), len(variables))


def _distances(values: Floats, components: _Components, nodes: slice) -> Floats:
    """How fast the cumulative Jensen-Shannon distance of each row grows with log2 of the power.

    The first axis has the likelihood, each prior, and all the priors together.
    """
    count, order = values.shape[1], values.argsort(axis=1)
    widths, below = np.diff(np.take_along_axis(values, order, axis=1), axis=1), np.arange(1, count) / count
    tails = np.stack([below, 1 - below])  # The distance depends on the sign of the node, so the larger is taken.
    weights = widths[:, None] / tails / (widths @ tails.T)[:, :, None]

    def shift(logs: Floats) -> Floats:
        return np.asarray((logs - logs.mean())[order].cumsum(axis=1)[:, :-1] / count)

    def distance(shifts: Floats) -> Floats:
        return np.asarray(np.sqrt(math.log(2) / 8 * np.einsum("ntd,nd->nt", weights, np.square(shifts)).max(axis=1)))

    found, together = [distance(shift(components.likelihood))], np.zeros_like(widths)
    for logs, bears_on in zip(components.priors.values(), components.bears_on, strict=True):
        together += (own := shift(logs) * bears_on[nodes, None])
        found.append(distance(own))
    return np.array([*found, distance(together)])


@np.errstate(all="ignore")
def sensitivity(draws: Draws, names: Sequence[str]) -> Sensitivity:
    components = _Components(draws, names)
    part, notes = components.part, []
    found = np.hstack(
        [_distances(values.reshape(len(values), -1), components, nodes) for nodes, values in node_blocks(part.draws)]
    )
    likelihood, each, together, shown = found[0], found[1:-1], found[-1], part.labelled_names
    for number, prior in enumerate(components.priors):
        is_chief = (together >= THRESHOLD) & (each.argmax(axis=0) == number)
        may_conflict = (likelihood >= THRESHOLD) & (prior in components.informed)
        for among, reading in ((may_conflict, "it may conflict with the data"), (~may_conflict, "the data say little")):
            if len(chosen := np.flatnonzero(is_chief & among)):
                worst = first_few([shown[node] for node in chosen[np.argsort(-together[chosen])]])
                notes.append(f"The prior of {prior} matters to {worst}: {reading}.")
    notes = notes or [f"None of these nodes is sensitive to the priors: every figure for them is below {THRESHOLD}."]
    columns = {"prior": Column("prior", together, ".3f"), LIKELIHOOD: Column(LIKELIHOOD, likelihood, ".3f")}
    by_prior = {key: Column(key, values, ".3f") for key, values in zip(components.priors, each, strict=True)}
    return Sensitivity(
        part.names, columns, "node", notes, part.labels, by_prior=Table(part.names, by_prior, labels=part.labels)
    )


@np.errstate(all="ignore")
def power_scaled(draws: Draws, power: float, names: Sequence[str], scaled: str | None) -> Table:
    if not 0 < power < math.inf:
        raise mistake(f"the power must be above 0, not {power!r}")
    components = _Components(draws, names)
    part, choices = components.part, {**components.priors, LIKELIHOOD: components.likelihood}
    if scaled is not None and scaled not in choices:
        cause = f"{scaled} has no top-level prior that bears on these nodes"
        raise mistake(cause, help=f"choose from {first_few(list(choices), 20)}")
    logs = choices[scaled] if scaled else sum(components.priors.values(), np.zeros_like(components.likelihood))
    (weights,), (pareto_k,) = smoothed_weights((power - 1) * logs[None])
    mean, sd, error = np.empty((3, len(part.names)))
    for block, values in node_blocks(part.draws):
        mean[block] = values.reshape(len(values), -1) @ weights
        deviations = values - mean[block, None, None]
        sd[block] = np.sqrt(np.square(deviations).reshape(len(values), -1) @ weights)
        shares = deviations * weights.reshape(values.shape[1:]) * len(weights)
        error[block] = shares.std(axis=(1, 2)) / np.sqrt(measure_mixing(shares).mean_ess)
    content = {"mean": Column("mean", mean), "sd": Column("sd", sd), "mc_error": Column("MC error", error, ".2g")}
    is_far = pareto_k > pareto_limit(len(weights))
    notes = [f"These figures are unreliable: Pareto k is {pareto_k:.2f}. Choose a power nearer 1, or refit."] * int(
        is_far
    )
    return Table(part.names, content, notes=notes, labels=part.labels)
