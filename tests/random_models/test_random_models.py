"""A seeded, quick share of the random models. `python -m tests.random_models 2000` is the long run, with JAGS."""

from hypothesis import HealthCheck, Phase, given, seed, settings

from .checks import check
from .writer import random_models


@seed(1)
@settings(max_examples=12, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=[*HealthCheck])
@given(random_models)
def test_random_models(model):
    check(model, uses_jags=False)
