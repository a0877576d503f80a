"""Draws as other libraries hold them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bugs2c.analysis.checking.deviance import observed_names
from bugs2c.analysis.checking.replicates import replay, replicate
from bugs2c.draws.draws import Draws
from bugs2c.errors import mistake

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(fit: Draws) -> "pd.DataFrame":
    import pandas as pd

    rows = pd.MultiIndex.from_product([range(1, len(fit.draws) + 1), fit.iterations], names=["chain", "iteration"])
    return pd.DataFrame(fit.draws.reshape(len(rows), -1), rows, list(fit.names), copy=True)


def to_arviz(fit: Draws, log_likelihood: bool, replicates: bool) -> Any:
    try:
        import arviz
    except ImportError:
        raise mistake("ArviZ is not installed", help="pip install 'bugs2c[arviz]'") from None

    groups = {"posterior": dict(fit)}
    if log_likelihood:
        names = observed_names(fit.rerun)
        shares = replay(fit, [f"deviance({name})" for name in names])
        terms = {name: shares[f"deviance({name})"] / -2 for name in names}
        groups["log_likelihood"] = {name: _without(each, np.isnan(each[0, 0])) for name, each in terms.items()}
    if replicates:
        fresh = replicate(fit, ())
        data = fresh.observed
        groups["posterior_predictive"] = {name: _without(fresh[name], np.isnan(data[name])) for name in data}
        groups["observed_data"] = {name: _without(data[name], np.isnan(data[name])) for name in data}

    # Indices start at 1. An array that has lost its unobserved cells has an axis of its own.
    posterior = groups.pop("posterior")
    dims = {name: [f"{name}_dim_{axis}" for axis in range(array.ndim - 2)] for name, array in posterior.items()}
    coords = {
        dim: np.arange(1, size + 1)
        for name, array in posterior.items()
        for dim, size in zip(dims[name], array.shape[2:], strict=True)
    }
    result = _from_dict(arviz, {"posterior": posterior}, coords=coords, dims=dims)
    if groups:
        extra = _from_dict(arviz, groups)
        for group in groups:
            result[group] = extra[group]
    return result


def _from_dict(arviz: Any, groups: dict[str, Any], **labels: Any) -> Any:
    is_early = arviz.__version__.startswith("0.")  # The last for Python 3.11.
    return arviz.from_dict(**groups, **labels) if is_early else arviz.from_dict(groups, **labels)


def _without(array: Any, gaps: Any) -> Any:
    """The array as it is if it has no gaps, which ArviZ cannot sum over; otherwise its other cells in a row."""
    return array[..., ~gaps] if gaps.any() else array
