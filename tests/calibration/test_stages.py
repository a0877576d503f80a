"""Every move can be saved at any stage of its tuning."""

import numpy as np
import pytest

import bugs2c
from bugs2c.native.handles import Chain, Monitor


def draws(chain, model):
    monitor = Monitor(model, [variable.name for variable in model.variables if variable.unknown])
    rows = np.empty((30, len(monitor.cells)))
    chain.draw(monitor, rows, 1)
    return rows


@pytest.mark.parametrize(("insists", "burnin"), [(True, None), (False, None), (False, 2000)])
def test_a_chain_restored_after_each_stage_of_burn_in_gives_the_unbroken_draws(case, insists, burnin):
    compiled = bugs2c.compile(code=f"model {{ {case.code} }}")
    model = compiled.prepare(case.data, [], updates=case.updates if insists else None).model
    unbroken, chain, stages = Chain(model, {}, 1, 0), Chain(model, {}, 1, 0), 0
    unbroken.adapt(burnin)
    while not chain.is_adapted:
        chain.adapt_a_stage(burnin)
        chain, stages = Chain.restore(model, chain.save()), stages + 1
    assert stages > 3
    assert chain.iterations() == unbroken.iterations()
    np.testing.assert_array_equal(draws(chain, model), draws(unbroken, model))
