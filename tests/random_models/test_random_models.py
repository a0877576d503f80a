"""A seeded, quick share of the random models. `python -m tests.random_models 2000` is the long run, with JAGS."""

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from .checks import check
from .writer import random_models


@pytest.mark.filterwarnings("ignore:The recursion limit")  # the compiler raises it
@seed(1)
@settings(max_examples=12, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=[*HealthCheck])
@given(random_models)
def test_random_models(model):
    check(model, uses_jags=False)
