"""The marginal likelihood by bridge sampling (Meng and Wong 1996; Gronau and others 2017, J. Math. Psychology 81).

Random effects are integrated out and discrete cells summed, where they can be, so that the proposal, a normal on the
unconstrained scale, has only the shared parameters to fit. The integrals are unbiased estimates that pass through each
posterior draw, so they add to the error, which is reported, and not to the bias.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bugs2c.analysis.checking.criteria import data_digests, require_same_data
from bugs2c.analysis.convergence.mixing import measure_mixing
from bugs2c.analysis.likelihood.coordinates import Coordinates, dimensions
from bugs2c.analysis.likelihood.graph import Densities, FactorGraph, log_sum_exp
from bugs2c.analysis.likelihood.joint import Joint, require_normalised
from bugs2c.analysis.likelihood.states import States, block_rng, states_of
from bugs2c.analysis.table import Column, Table
from bugs2c.data.values import Floats
from bugs2c.draws.draws import Draws
from bugs2c.draws.nodes import first_few
from bugs2c.errors import mistake
from bugs2c.native.evaluator import Flag, Ints
from bugs2c.notes import Notes

MOST_DRAWS, FEWEST_DRAWS = 10_000, 100
WORK, AMPLE_DRAWS = 1e8, 1000  # With more terms than this in all, the draws are thinned, though not below this.
_MOST_LINKS = 2e7  # in the factor graph
_MOST_DENSE = 2000  # coordinates of a proposal with a full covariance
_LARGEST_SOUND_ERROR = 0.3
_VAGUE_RATIO = 100  # of the prior's width to the posterior's


@dataclass(frozen=True, repr=False)
class MarginalLikelihood:
    log: float
    error: float  # of the log: its Monte Carlo standard error
    notes: Sequence[str]
    digests: Mapping[str, str]

    def __repr__(self) -> str:
        line = f"log marginal likelihood {self.log:.3f}, MC error {self.error:.2g}"
        return "\n".join([line, *(f"note: {note}" for note in self.notes)])


class _Proposal:
    """A normal for the continuous unknowns, and for each discrete cell the frequencies of its draws."""

    def __init__(self, graph: FactorGraph, unknowns: Ints, states: States) -> None:
        is_discrete = graph.has(Flag.DISCRETE)[unknowns]
        self._coordinates = Coordinates(graph, unknowns[~is_discrete])
        self._discrete, self._typical = graph.columns_of(unknowns[is_discrete]), states.typical
        points = states.gather(self._coordinates.free, self._coordinates.size)
        self._values = np.sort(states.gather(lambda block: block[:, self._discrete], len(self._discrete)), axis=0)
        count, size = points.shape
        self._mean, self._spread = points.mean(axis=0), points.std(axis=0)
        if not (self._spread > 0).all():
            raise mistake("the marginal likelihood cannot be estimated, since a continuous unknown never moved")
        self._factor = None
        if size <= _MOST_DENSE:  # Correlations are shrunk as far as the draws are too few to tell them.
            standard, shrinkage = (points - self._mean) / self._spread, size**2 / (size**2 + count**2)
            self._factor = np.linalg.cholesky(
                (1 - shrinkage) * standard.T @ standard / count + shrinkage * np.eye(size)
            )

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        states, points = np.tile(self._typical, (count, 1)), rng.normal(size=(count, len(self._mean)))
        points = self._mean + self._spread * (points if self._factor is None else points @ self._factor.T)
        states[:, self._coordinates.columns] = self._coordinates.natural(points)[0]
        rows = rng.integers(len(self._values), size=(count, len(self._discrete)))
        states[:, self._discrete] = np.take_along_axis(self._values, rows, axis=0)
        return states

    def log_density(self, states: Floats) -> Floats:
        """Of the natural values."""
        from scipy.linalg import solve_triangular

        points = self._coordinates.free(states)
        standard = (points - self._mean) / self._spread
        logs = -self._coordinates.natural(points)[1].sum(axis=1) - np.log(self._spread * math.sqrt(2 * math.pi)).sum()
        if self._factor is not None and len(self._factor):
            standard = solve_triangular(self._factor, standard.T, lower=True, check_finite=False).T
            logs -= np.log(np.diag(self._factor)).sum()
        for column, values in zip(self._discrete, self._values.T, strict=True):
            first, end = (np.searchsorted(values, states[:, column], side) for side in ("left", "right"))
            logs += np.log((end - first) / len(values))
        return np.asarray(logs - np.square(standard).sum(axis=1) / 2)


def _effective_size(series: Floats) -> float:
    """Of a (chain, draw) array."""
    return float(np.nan_to_num(measure_mixing(series[None]).mean_ess[0], nan=series.size).clip(1, series.size))


def _bridge(at_draws: Floats, at_proposals: Floats) -> tuple[float, float]:
    """From log ratios of the joint density to the proposal's. The error is that of Frühwirth-Schnatter (2004)."""
    estimate = float(np.median(at_draws))
    size = _effective_size(np.clip(at_draws, estimate - 50, estimate + 50))
    log_odds = math.log(size / len(at_proposals))
    for _ in range(1000):
        above = at_proposals - estimate - np.logaddexp(log_odds + at_proposals - estimate, 0)
        below = -np.logaddexp(log_odds + at_draws - estimate, 0)
        change = float(log_sum_exp(above, 0) - log_sum_exp(below, (0, 1)) + math.log(below.size / above.size))
        estimate += change
        if not abs(change) > 1e-9:
            break
    above, below = (np.exp(logs - logs.max()) for logs in (above, below))
    variance = above.var() / above.mean() ** 2 / above.size + below.var() / below.mean() ** 2 / _effective_size(below)
    return estimate, math.sqrt(variance)


def _vague_priors(graph: FactorGraph, states: States) -> list[str]:
    """The top-level variables whose priors are, on average over their cells, far wider than their posteriors."""
    top = graph.unknowns[(graph.has(Flag.TOP_LEVEL) & ~graph.has(Flag.DISCRETE))[graph.unknowns]]
    vague = []
    for variable in np.unique(graph.variable[top]):
        own = top[graph.variable[top] == variable]
        coordinates = Coordinates(graph, own)
        points = coordinates.free(states.pilot)
        log_prior = Densities(graph, own, states.typical)(states.pilot).sum(axis=1) + coordinates.natural(points)[
            1
        ].sum(axis=1)
        log_ratio = -log_prior.mean() - np.log(math.sqrt(2 * math.pi) * points.std(axis=0)).sum()
        if log_ratio > math.log(_VAGUE_RATIO) * dimensions(graph, own).sum():
            vague.append(variable)
    return graph.names_of(np.array(vague, np.intp))


@np.errstate(all="ignore")
def marginal_likelihood(draws: Draws, seed: int) -> MarginalLikelihood:
    model = draws.rerun.model
    graph = FactorGraph(model, int(max(256, _MOST_LINKS / (1 + sum(each.unknown for each in model.variables)))))
    observations = graph.nodes_at(graph.address[graph.require_observations()]).names
    require_normalised(graph, "has no marginal likelihood")
    states = states_of(draws, graph, MOST_DRAWS)
    if len(states) < FEWEST_DRAWS or states.shape[1] < 2:
        raise mistake(f"the marginal likelihood needs at least {FEWEST_DRAWS} draws")
    joint, half = Joint(graph, states), states.shape[1] // 2
    proposal = _Proposal(graph, joint.remaining, States(states.values[:, :half], states.threads))
    later = States(states.values[:, half:], states.threads).thinned(max(AMPLE_DRAWS / 2, WORK / 2 / joint.work))

    def at_proposals(block: Floats) -> Floats:
        rng = np.random.default_rng([seed, int(block_rng(block).integers(2**32))])
        proposed = proposal.draw(len(block), rng)
        return np.asarray(np.fmax(joint(proposed, rng) - proposal.log_density(proposed), -np.inf))

    at_draws = later.gather(lambda block: joint(block) - proposal.log_density(block), joint.work)
    log, error = _bridge(at_draws.reshape(later.shape), later.gather(at_proposals, joint.work))
    if not math.isfinite(log + error):
        note = "as under an observed dsum of continuous nodes, or a very poor approximation to the posterior"
        raise mistake("the marginal likelihood cannot be estimated, since no proposal was a possible state", note=note)
    notes = []
    if error > _LARGEST_SOUND_ERROR:
        notes.append("the marginal likelihood is unreliable, and so is its error: make the run much longer")
    if vague := _vague_priors(graph, states):
        notes.append(
            f"the marginal likelihood rests on the vague prior of {first_few(vague)}: ten times as wide, it would "
            "lower the log by 2.3 for each cell, and so decide a Bayes factor against a model without it"
        )
    return MarginalLikelihood(log, error, Notes().say(notes), data_digests(graph, observations))


def bayes_factors(models: Mapping[str, MarginalLikelihood]) -> Table:
    """See `bugs2c.bayes_factors`."""
    if not models:
        raise mistake("there are no fits to compare")
    require_same_data({name: each.digests for name, each in models.items()})
    names = sorted(models, key=lambda name: -models[name].log)
    logs, errors = np.array([(models[name].log, models[name].error) for name in names]).T
    factors = np.exp(logs - logs[0])
    content = {
        "log": Column("log marginal likelihood", logs, ".3f"),
        "error": Column("MC error", errors, ".2g"),
        "log_factor": Column("log Bayes factor", logs - logs[0], ".3f"),
        "factor_error": Column("its MC error", np.append(0, np.hypot(errors[1:], errors[0])), ".2g"),
        "factor": Column("Bayes factor", factors, ".3g"),
        "probability": Column("probability", factors / factors.sum(), ".3g"),
    }
    notes = [f"Each factor is against {names[0]}. The probabilities take the models as equally likely beforehand."]
    return Table(names, content, "model", notes + [f"{name}: {note}" for name in names for note in models[name].notes])
