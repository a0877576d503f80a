"""Sensitivity to the priors by power scaling (Kallioinen, Paananen, Bürkner and Vehtari 2024, Stat. and Computing 34).

As there, only top-level priors are scaled. The sensitivity is the derivative itself, and not a difference quotient.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bugs2c.analysis.checking.psis import pareto_limit, smoothed_weights
from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.analysis.likelihood.graph import Densities, FactorGraph, summer
from bugs2c.analysis.likelihood.states import states_of
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.blocks import node_blocks
from bugs2c.draws.draws import Draws
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Flag

THRESHOLD = 0.05
LIKELIHOOD = "likelihood"
MOST_DRAWS, AMPLE_DRAWS, WORK = 20_000, 1000, 5e7


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Table):
    """Of each node to all the priors together, and to the likelihood. `by_prior` has a column for each prior."""

    by_prior: Table = field(kw_only=True)


def _components(draws: Draws, names: Sequence[str]) -> tuple[Draws, dict[str, Floats]]:
    """The named nodes at evenly spaced draws, and there the logs of each top-level prior and the likelihood."""
    graph = FactorGraph(draws.rerun.model)
    priors, observations = np.flatnonzero(graph.has(Flag.TOP_LEVEL)), graph.require_observations()
    most = min(MOST_DRAWS, max(AMPLE_DRAWS, WORK / (len(priors) + len(observations) + len(draws.names))))
    draws = draws.select(thin=max(1, int(draws.draws[:, :, 0].size / most)))
    states, variables = states_of(draws, graph), np.unique(graph.variable[priors])
    prior, likelihood = (Densities(graph, factors, states.typical) for factors in (priors, observations))
    by_variable = summer(np.searchsorted(variables, graph.variable[priors]), len(variables))

    def logs(block: Floats) -> Floats:
        return np.column_stack([by_variable(prior(block)), likelihood(block).sum(axis=1)])

    components: dict[str, Floats] = {}
    titles = [*(graph.names_of(variables[k : k + 1])[0] for k in range(len(variables))), LIKELIHOOD]
    for title, values in zip(titles, states.gather(logs, prior.work + likelihood.work).T, strict=True):
        components[title] = components.get(title, 0) + values
    return draws.select(*names) if names else draws, components


def _distances(values: Floats, logs: Floats) -> Floats:
    """(component, node): how fast the cumulative Jensen-Shannon distance grows with log2 of the power."""
    count, order = values.shape[1], values.argsort(axis=1)
    widths, below = np.diff(np.take_along_axis(values, order, axis=1), axis=1), np.arange(1, count) / count
    tails = np.stack([below, 1 - below])  # The distance depends on the sign of the node, so the larger is taken.
    weights = widths[:, None] / tails / (widths @ tails.T)[:, :, None]
    shifts = (np.square((each - each.mean())[order].cumsum(axis=1)[:, :-1] / count) for each in logs)
    squares = [np.einsum("ntd,nd->nt", weights, each).max(axis=1) for each in shifts]
    return np.asarray(np.sqrt(math.log(2) / 8 * np.array(squares)))


@np.errstate(all="ignore")
def sensitivity(draws: Draws, names: Sequence[str]) -> Sensitivity:
    part, components = _components(draws, names)
    likelihood = components.pop(LIKELIHOOD)
    logs = np.array([sum(components.values(), np.zeros(len(likelihood))), likelihood, *components.values()])
    found = np.hstack([_distances(values.reshape(len(values), -1), logs) for _, values in node_blocks(part.draws)])
    nodes, priors, notes = part.labelled_names, list(components), []
    is_sensitive, is_informed = found[0] >= THRESHOLD, found[1] >= THRESHOLD
    for number, prior in enumerate(priors):
        is_chief = is_sensitive & (found[2:].argmax(axis=0) == number)
        for among, reading in ((is_informed, "it may conflict with the data"), (~is_informed, "the data say little")):
            if len(chosen := np.flatnonzero(is_chief & among)):
                worst = first_few([nodes[node] for node in chosen[np.argsort(-found[0, chosen])]])
                notes.append(f"The prior of {prior} matters to {worst}: {reading}.")
    notes = notes or [f"No node is sensitive to the priors: every figure for them is below {THRESHOLD}."]
    columns = {key: Column(key, values, ".3f") for key, values in zip(("prior", LIKELIHOOD), found, strict=False)}
    by_prior = {key: Column(key, values, ".3f") for key, values in zip(priors, found[2:], strict=True)}
    return Sensitivity(
        part.names, columns, notes=notes, labels=part.labels, by_prior=Table(part.names, by_prior, labels=part.labels)
    )


@np.errstate(all="ignore")
def power_scaled(draws: Draws, power: float, names: Sequence[str], scaled: str | None) -> Table:
    if not 0 < power < math.inf:
        raise mistake(f"the power must be above 0, not {power!r}")
    part, components = _components(draws, names)
    if scaled is not None and scaled not in components:
        raise mistake(
            f"{scaled} has no top-level prior to scale", help=f"choose from {first_few(list(components), 20)}"
        )
    logs = components[scaled] if scaled else sum(components.values()) - components[LIKELIHOOD]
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
