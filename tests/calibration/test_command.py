"""What `calibrate` does with the models that users have."""

import numpy as np
import pytest

import bugs2c
from bugs2c.analysis.checking.calibration import Calibration
from bugs2c.cli import main

LINE = """model { for (i in 1:N) { y[i] ~ dnorm(a + b * i, tau) }
                  a ~ dflat()  b ~ dnorm(0, 1.0E-6)  tau ~ dgamma(0.001, 0.001) }"""
DATA = "list(N = 12, y = c(1.1, 2.3, 2.8, 4.4, 5.1, 5.7, 7.5, 7.9, NA, 10.2, 10.8, 12.5))"


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibrate") / "line.bug"
    path.write_text(f"{LINE}\n{DATA}")
    return path


def test_vague_priors_are_checked_beside_half_of_the_data(line, capsys):
    assert main(["calibrate", str(line), "--simulations", "30", "--seed", "1"]) == 0
    rows = capsys.readouterr().out.splitlines()
    assert {row.split()[0] for row in rows[1:-1]} == {"a", "b", "tau", "y[9]", "deviance"}
    assert rows[-1].startswith("calibrated") and "every other observation" in rows[-1]


def test_a_flat_prior_cannot_be_simulated_from(line, capsys):
    assert main(["calibrate", str(line), "--from-prior", "--seed", "1"]) == 1
    assert "proper prior" in capsys.readouterr().err


def test_the_seed_fixes_the_ranks_at_any_number_of_threads(line):
    one, two = (bugs2c.calibrate(bugs2c.compile(line), None, 20, seed=5, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.ranks, two.ranks)


def test_a_chain_that_stays_in_one_mode_is_not_calibrated(tmp_path, capsys):
    path = tmp_path / "signs.bug"
    path.write_text("model { y ~ dnorm(pow(a - 10, 2), 400)  a ~ dt(10, 0.02, 30) }\nlist(y = 1)")
    assert main(["calibrate", str(path), "--update", "a=metropolis", "--burnin", "200", "--seed", "1"]) == 3
    assert "not calibrated in a" in capsys.readouterr().out


def test_there_must_be_something_to_simulate():
    with pytest.raises(bugs2c.BugsError, match="nothing is observed"):
        bugs2c.calibrate(bugs2c.compile(code=LINE), {"N": 3}, seed=1)


@pytest.mark.parametrize("ranked", [0, 80])
def test_leaving_out_many_simulations_is_no_pass(ranked):
    ranks = ((np.arange(ranked) + 0.5) / max(ranked, 1))[:, None]
    found = Calibration(["a"], ranks, {"their chains did not mix": 20}, [], True, 1)
    assert not found.passed
    assert "undecided" in str(found)


def test_a_spatial_field_is_ranked_but_not_the_deviance_that_it_would_spoil(cases):
    assert set(cases["a spatial field, swept"].calibrate(20).names) == {"tau", "a", *(f"s[{k}]" for k in range(1, 6))}
