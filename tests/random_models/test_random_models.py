"""A seeded, quick share of the random models. `python -m tests.random_models 2000` is the long run, with JAGS."""

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from .checks import check
from .extremes import check_extreme, extreme_model
from .writer import random_models


@pytest.mark.filterwarnings("ignore:The recursion limit")  # the compiler raises it
@seed(1)
@settings(max_examples=12, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=[*HealthCheck])
@given(random_models)
def test_random_models(model):
    check(model, uses_jags=False)


# One of each family, three whose priors make false modes, and one whose spread is nearly nil.
@pytest.mark.parametrize("number", [0, 1, 2, 3, 4, 26, 6, 35, 92, 105, 161])
def test_models_at_extreme_scales(number):
    assert check_extreme(extreme_model(number))


def test_the_check_sees_a_shift_of_half_an_sd():
    model = extreme_model(2)
    shifted = {name: draws + draws.std() / 2 for name, draws in model.exact.items()}
    with pytest.raises(AssertionError, match="with chances"):
        check_extreme(model._replace(exact=shifted))
