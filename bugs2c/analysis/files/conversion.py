"""Draws as other libraries hold them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bugs2c.analysis.checking.replicates import replicate
from bugs2c.analysis.checking.units import Units
from bugs2c.analysis.likelihood.graph import Densities, FactorGraph
from bugs2c.analysis.likelihood.pointwise import Pointwise
from bugs2c.analysis.likelihood.states import holds_cells, states_of
from bugs2c.analysis.prediction.predicting import predict
from bugs2c.analysis.structure import stochastic_names
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.labels import AxisLabels
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Flag
from bugs2c.notes import Notes

if TYPE_CHECKING:
    import pandas as pd

Groups = dict[str, dict[str, "_Labelled"]]


def to_pandas(fit: Draws) -> "pd.DataFrame":
    import pandas as pd

    rows = pd.MultiIndex.from_product([range(1, len(fit.draws) + 1), fit.iterations], names=["chain", "iteration"])
    return pd.DataFrame(fit.draws.reshape(len(rows), -1), rows, fit.labelled_names, copy=True)


class _Labelled:
    """A variable's array, whose last axes have its labels, or else its indices from 1, as coordinates."""

    def __init__(self, name: str, values: Floats, rank: int, labels: AxisLabels) -> None:
        self.name, self.values = name, values
        self.coords: dict[str, Any] = {}
        for axis, size in enumerate(values.shape[values.ndim - rank :]):
            texts = labels.along(name, axis)[:size]
            self.coords[f"{name}_dim_{axis}"] = np.array([*texts, *range(len(texts) + 1, size + 1)])

    def only(self, is_kept: NDArray[np.bool_]) -> "_Labelled":
        """ArviZ cannot sum over gaps. If the cells kept do not make a box, they go on one axis, by their subscripts."""
        if is_kept.all():
            return self
        cells = np.nonzero(is_kept)
        box = [np.unique(indices) for indices in cells]
        if is_kept[np.ix_(*box)].all():
            self.values = self.values[..., is_kept].reshape(*self.values.shape[: -len(box)], *map(len, box))
            self.coords = {dim: labels[kept] for (dim, labels), kept in zip(self.coords.items(), box, strict=True)}
        else:
            subscripts = zip(
                *(labels[kept] for labels, kept in zip(self.coords.values(), cells, strict=True)), strict=True
            )
            self.values = self.values[..., is_kept]
            self.coords = {f"{self.name}_cell": [",".join(map(str, each)) for each in subscripts]}
        return self


def _variables(fit: Draws) -> dict[str, _Labelled]:
    return {name: _Labelled(name, fit[name], len(fit.index.shapes[name]), fit.labels) for name in fit}


def pointwise_log_likelihood(fit: Draws) -> Draws:
    graph = FactorGraph(fit.rerun.model)
    states = states_of(fit, graph)
    pointwise = Pointwise(graph, Units.singly(graph).of_factor, states)
    nodes = graph.nodes_at(graph.address[graph.observations])
    return fit.derive(states.gather(pointwise, pointwise.work).reshape(*states.shape, -1), nodes.names, nodes.shapes)


def _log_likelihood(fit: Draws) -> dict[str, _Labelled]:
    terms = pointwise_log_likelihood(fit)
    return {name: array.only(terms.index.columns(name) >= 0) for name, array in _variables(terms).items()}


def _replicates(fit: Draws) -> Groups:
    fresh = replicate(fit, ())

    def seen(name: str, values: Floats) -> _Labelled:
        return _Labelled(name, values, fresh.observed[name].ndim, fit.labels).only(~np.isnan(fresh.observed[name]))

    return {
        "posterior_predictive": {name: seen(name, fresh[name]) for name in fresh.observed},
        "observed_data": {name: seen(name, values) for name, values in fresh.observed.items()},
    }


def _prior(fit: Draws) -> Groups:
    observed = FactorGraph(fit.rerun.model, 0).observed_names()
    given = [name for name in observed if name in fit.rerun.model.library.stored_data() | fit.rerun.given]
    parameters = [each.name for each in fit.rerun.model.variables if each.name in fit and each.name not in observed]
    fresh = stochastic_names(fit.rerun.program)
    arrays = _variables(predict(fit, {}, parameters + given, fresh, fit.rerun.seed, Notes(is_silent=True)))
    return {
        "prior": {name: arrays[name] for name in parameters},
        "prior_predictive": {name: arrays[name] for name in given},
    }


def _log_joint(fit: Draws, graph: FactorGraph) -> Floats:
    states = states_of(fit, graph)
    joint = Densities(graph, np.flatnonzero(graph.has(Flag.JOINT)), states.typical)
    return states.gather(lambda block: joint(block).sum(axis=1), joint.work).reshape(states.shape)


def _diverging(fit: Draws) -> dict[str, NDArray[Any]]:
    """A thinned draw stands for the iterations since the one before it. Nothing, unless every divergence is listed."""
    kept, chains = fit.iterations, fit.record.chains
    ends = np.arange(kept.start - kept.step, kept[-1] + 1, kept.step) - fit.rerun.iterations_before
    if any(chain.has_more_divergent and chain.divergent[-1] < ends[-1] for chain in chains):
        return {}
    return {"diverging": np.array([np.diff(np.searchsorted(chain.divergent, ends, "right")) > 0 for chain in chains])}


def _sample_stats(fit: Draws, wants_density: bool | None) -> dict[str, _Labelled]:
    """Figures that are kept only by chain are the same at every draw."""
    graph, figures = FactorGraph(fit.rerun.model, 0), dict[str, NDArray[Any]]()
    if wants_density or holds_cells(fit, graph, graph.state_cells):
        figures["lp"] = _log_joint(fit, graph)
    if chains := fit.record.chains:
        paths = [
            max(chain.moves, key=lambda move: move.attempts * (move.step_size > 0), default=None) for chain in chains
        ]
        by_chain: dict[str, list[float]] = {
            "divergences_in_chain": [sum(move.divergences for move in chain.moves) for chain in chains]
        }
        for key, field in (("acceptance_rate", "acceptance"), ("step_size", "step_size"), ("n_steps", "steps")):
            by_chain[key] = [getattr(move, field) if move and move.step_size > 0 else np.nan for move in paths]
        figures |= _diverging(fit)
        figures |= {
            key: np.repeat(np.array(each, float)[:, None], len(fit.iterations), 1) for key, each in by_chain.items()
        }
    return {key: _Labelled(key, values, 0, fit.labels) for key, values in figures.items()}


def to_arviz(fit: Draws, log_likelihood: bool, replicates: bool, prior: bool, sample_stats: bool | None) -> Any:
    try:
        import arviz
    except ImportError:
        raise mistake("ArviZ is not installed", help="pip install 'bugs2c[arviz]'") from None

    groups = {"posterior": _variables(fit)}
    if log_likelihood:
        groups["log_likelihood"] = _log_likelihood(fit)
    if replicates:
        groups |= _replicates(fit)
    if prior:
        groups |= {name: variables for name, variables in _prior(fit).items() if variables}
    if (sample_stats or (sample_stats is None and fit.has_model)) and (figures := _sample_stats(fit, sample_stats)):
        groups["sample_stats"] = figures
    result = _one_group(arviz, "posterior", groups.pop("posterior"))
    for name, variables in groups.items():
        result[name] = _one_group(arviz, name, variables)[name]
    return result


def _one_group(arviz: Any, group: str, variables: dict[str, _Labelled]) -> Any:
    arrays = {group: {name: each.values for name, each in variables.items()}}
    dims = {name: list(each.coords) for name, each in variables.items()}
    coords = {dim: labels for each in variables.values() for dim, labels in each.coords.items()}
    if arviz.__version__.startswith("0."):  # The last for Python 3.11.
        return arviz.from_dict(**arrays, coords=coords, dims=dims)
    return arviz.from_dict(arrays, coords=coords, dims=dims)
