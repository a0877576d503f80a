"""Legal models that could trip the translation to C."""

import numpy as np

import bugs2c


def first_draw(code, data, monitor):
    fit = bugs2c.compile(code=code, data=data).sample(monitor=monitor, chains=1, draws=1, burnin=5, seed=1)
    return {name: fit[name][0, 0] for name in monitor}


def test_names_that_c_has_taken():
    names = [
        "int",
        "state",
        "rows",
        "NAN",
        "M_PI",
        "EOF",
        "stdin",
        "y0",
        "j1",
        "gamma",
        "main",
        "I",
        "size_t",
        "t1",
        "k",
        "inf",
        "pi",
        "nan",
        "x.1",
        "x_1",
        "b2c_cell",
        "VAR_x",
    ]
    code = f"""model {{
        {" ".join(f"{name} ~ dnorm(0, 1)" for name in names)}
        for (row in 1:2) {{ for (bind in 1:1) {{
            exp[row, bind] <- row * ({" + ".join(names)})
            double[row, bind] ~ dt(exp[row, bind], 1, 4)
        }} }}
    }}"""
    draw = first_draw(code, {"double": [[1], [2]]}, [*names, "exp"])
    np.testing.assert_allclose(draw["exp"][1, 0], 2 * sum(draw[name] for name in names))


def test_a_sum_of_300_terms():
    terms = " + ".join(f"a * x[{i + 1}]" for i in range(300))
    code = f"model {{ a ~ dnorm(0, 1)  m <- {terms}  y ~ dnorm(m, 1) }}"
    draw = first_draw(code, {"y": 1, "x": np.arange(300) / 150}, ["a", "m"])
    np.testing.assert_allclose(draw["m"], 299 * draw["a"])


def test_unused_declarations_and_scalars_as_vectors():
    code = """var a, b[3], c[N];
        model { p <- x[1] + sum(x) + length(x) + sum(inverse(2)) + sort(x)  k ~ dcat(x)  v[1:1] ~ dmnorm(x, 1.0E12) }"""
    draw = first_draw(code, {"x": 3}, ["p", "k", "v"])
    np.testing.assert_allclose([draw["p"].item(), draw["k"], draw["v"][0]], [10.5, 1, 3], rtol=1e-5)


def test_a_whole_input_with_no_subscripts_and_no_data_at_build():
    fit = bugs2c.compile(code="model { for (k in 1:2) { y[k] <- x } }").sample({"x": 3}, monitor="y", draws=1)
    assert (fit["y"] == 3).all()


def test_bounds_that_a_parent_empties_give_no_draw():
    fit = bugs2c.compile(code="model { n ~ dbern(0.5)  y ~ dbin(0.5, n) T(1, 6) }").sample(monitor=["n", "y"], draws=50)
    assert np.array_equal(fit["y"], np.where(fit["n"] == 1, 1, np.nan), equal_nan=True)


def test_a_huge_shape_gives_the_limiting_distribution():
    code = """model { for (i in 1:4) {
        counts[i] <- logdensity.betabin(3, big[i], big[i], 10) - logdensity.bin(3, 0.5, 10)
        ratios[i] <- logdensity.f(1.5, 4, big[i]) - logdensity.gamma(1.5, 2, 2)
        inverses[i] <- logdensity.f(2, big[i], 4) - logdensity.gamma(0.5, 2, 2) + log(4)
        shifted[i] <- logdensity.nt(1.5, 1, 1, big[i]) - logdensity.norm(1.5, 1, 1)
        reals[i] <- logdensity.t(1.5, 0, 1, big[i]) - logdensity.norm(1.5, 0, 1) } }"""
    found = first_draw(code, {"big": [1e12, 1e16, 1e30, 1e300]}, ["counts", "ratios", "inverses", "shifted", "reals"])
    assert np.abs(list(found.values())).max() < 1e-9, found


def test_a_sliver_of_a_vast_normal_is_uniform():
    code = "model { for (i in 1:4) { y[i] ~ dnorm(8, tau[i]) T(-1, 3) } }"
    found = first_draw(code, {"y": [0, 1, 2, 0.5], "tau": [1e-16, 1e-27, 1e-32, 1e-200]}, ["deviance"])
    assert abs(found["deviance"] - 8 * np.log(4)) < 1e-6


def test_infinite_bounds_in_the_data_leave_the_gradient_finite():
    code = "model { for (i in 1:2) { y[i] ~ dt(m, t, 4) T(low[i], high[i]) }  m ~ dnorm(0, 1)  t ~ dgamma(1, 1) }"
    model = bugs2c.compile(code=code)
    infinite, far = (model.log_density({"y": [1, 2], "low": [0, -end], "high": [end, 4]}) for end in (np.inf, 1e9))
    np.testing.assert_allclose(infinite.with_gradient([0.2, 0.1])[1], far.with_gradient([0.2, 0.1])[1], rtol=1e-5)


def test_a_function_of_arrays_fills_scattered_cells():
    found = first_draw("model { y[k[]] <- sort(x[]) }", {"k": [2, 3, 1], "x": [30, 10, 20]}, ["y"])
    assert found["y"].tolist() == [30, 10, 20]
