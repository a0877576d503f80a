import sys

import numpy as np
import pytest

import bugs2c

SHORT = {"draws": 40, "burnin": 50, "seed": 1}
NORMAL_MEAN = "model { mu ~ dnorm(0, 1)\n for (i in 1:N) { y[i] ~ dnorm(mu, 1) } }"


@pytest.fixture(scope="module")
def beetles(beetles_file):
    return bugs2c.compile(beetles_file)


@pytest.fixture(scope="module")
def rats(rats_folder):
    return bugs2c.compile(rats_folder / "rats.bug", rats_folder / "data.txt")


def test_a_default_run_finds_the_posterior(beetles):
    fit = beetles.sample(seed=1, ess=2000)
    beta = fit.summary()["beta"]
    assert fit.converged
    assert beta["ess"] > 1800
    assert beta["mean"] == pytest.approx(34.3185, abs=4 * beta["mc_error"])  # by quadrature
    assert beta["sd"] == pytest.approx(2.90121, rel=4 / np.sqrt(2 * beta["ess"]))


def test_one_library_serves_data_of_every_size():
    models = [bugs2c.compile(code=NORMAL_MEAN, data={"N": n, "y": np.full(n, 2.0)}) for n in (3, 300)]
    assert models[0].library is models[1].library
    for model, data, n in ((models[0], None, 3), (models[1], [], 300), (models[1], {"N": 1, "y": [2]}, 1)):
        mu = model.sample(data, seed=1).summary()["mu"]
        assert mu["mean"] == pytest.approx(2 * n / (n + 1), abs=4 * mu["mc_error"])


def test_the_model_files_own_starts_give_way_to_data_of_another_size():
    model = bugs2c.compile(
        code="model { for (i in 1:N) { b[i] ~ dnorm(0, 1)\n y[i] ~ dnorm(b[i], 1) } }\n"
        "list(N = 2, y = c(1, 2))\nlist(b = c(0, 0))"
    )
    fit = model.sample({"N": 3, "y": [1, 2, 3]}, **SHORT)
    assert fit["b"].shape == (4, 40, 3)
    assert any("initial values of b do not fit" in note for note in fit.notes)


def test_the_default_monitor(rats):
    expected = {"alpha.c", "beta.c", "alpha.tau", "beta.tau", "tau.c", "alpha0", "sigma", "alpha", "beta"}
    assert set(rats.sample(**SHORT)) == expected


def test_elements_and_slices_are_those_of_the_whole_variable(rats):
    whole = rats.sample(monitor="mu", **SHORT)["mu"]
    parts = rats.sample(monitor=["mu[26, ]", "mu[3,2]"], **SHORT)
    assert whole.shape == (4, 40, 30, 5)
    np.testing.assert_array_equal(parts["mu[26,]"], whole[:, :, 25])
    np.testing.assert_array_equal(parts["mu[3, 2]"], whole[:, :, 2, 1])
    assert np.isnan(parts["mu"][:, :, 0]).all()


def test_thinning_keeps_every_nth_iteration(beetles):
    every = beetles.sample(monitor="beta", draws=30, burnin=50, seed=1)
    third = beetles.sample(monitor="beta", draws=10, thin=3, burnin=50, seed=1)
    np.testing.assert_array_equal(third.draws, every.draws[:, 2::3])
    assert third.iterations == every.iterations[2::3] == range(53, 81, 3)


def test_a_drawn_seed_is_reported_and_repeats_the_run(beetles, capsys):
    fit = beetles.sample(threads=2)
    assert f"the seed is {fit.seed}" in capsys.readouterr().err
    np.testing.assert_array_equal(beetles.sample(seed=fit.seed, threads=1).draws, fit.draws)
    assert not np.array_equal(fit.draws[0], fit.draws[1])


def test_a_short_run_says_that_it_has_not_converged(beetles, capsys):
    fit = beetles.sample(monitor="beta", **SHORT)
    assert not fit.converged
    assert f"note: {fit.notes[-1]}" in capsys.readouterr().err
    assert "has not converged: beta (" in fit.notes[-1]


def test_initial_values_are_reused_in_turn(rats):
    first, second = {"tau.c": 1}, {"tau.c": 20}
    in_turn = rats.sample(inits=[first, second], **SHORT).draws
    np.testing.assert_array_equal(in_turn[0::2], rats.sample(inits=first, **SHORT).draws[0::2])
    np.testing.assert_array_equal(in_turn[1::2], rats.sample(inits=second, **SHORT).draws[1::2])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chains": 0}, "chains"),
        ({"draws": 2.5}, "draws"),
        ({"thin": "2"}, "thin"),
        ({"seed": -1}, "seed"),
        ({"ess": float("nan")}, "ess"),
        ({"draws": 1e14}, "GB of memory"),
        ({"monitor": "gamma"}, "gamma"),
        ({"inits": [{}, {"tau.c": -1}]}, "tau.c"),
    ],
)
def test_wrong_options_are_refused(rats, options, words):
    with pytest.raises(bugs2c.BugsError, match=words):
        rats.sample(**options)


def test_a_cached_model_is_sampled_without_the_slow_imports(beetles, beetles_file, shell):
    script = f"import sys, bugs2c; bugs2c.compile({str(beetles_file)!r}).sample().summary(); print(*sys.modules)"
    slow = {"arviz_stats", "bugs2c.compiler", "jinja2", "matplotlib", "pycparser", "rich", "scipy", "setuptools"}
    beetles.check()  # The cache now holds cffi's types too.
    assert not slow & set(shell(sys.executable, "-c", script).split())


def test_the_prior_of_a_series_keeps_the_value_that_it_starts_from():
    model = bugs2c.compile(code="model { for (t in 2:3) { y[t] ~ dnorm(y[t - 1], 1) } }")
    row = model.sample_prior({"y": [50, 0, 0]}, seed=1).summary()["y[3]"]
    assert row["mean"] == pytest.approx(50, abs=4 * row["mc_error"])
