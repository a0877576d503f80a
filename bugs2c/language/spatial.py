"""Spatial and temporal fields, each expanded into plain statements.

An intrinsic field has flat directions and sums to zero. It is built from free cells less their mean, and a unit
normal holds the directions that the field does not see. Its density is a term for each pair of neighbours, so a
sweep of it vectorises like any other statement.
"""

from dataclasses import replace
from functools import partial

from bugs2c.language.entries import DEFINITE, FIXED, POSITIVE, Distribution, Domain, Param

_field = partial(Distribution, is_field=True)
_ADJ, _NUM = Param("adj", FIXED, 1), Param("num", FIXED, 1)
_MAP = (_ADJ, Param("w", FIXED, 1), _NUM)
_MEAN, _TAU = Param("mu", rank=1), Param("tau", POSITIVE)
_SITES = (Param("east", rank=1), Param("north", rank=1))

_LAST_LINKS = "last[1] <- num[1]  for (i in 2:length(num)) { last[i] <- last[i - 1] + num[i] }"
_EACH_LINK = "for (k in last[i] - num[i] + 1:last[i])"
_FREEDOM = "(length(num) - count_pieces(adj, w, num))"
_IS_MAP = "log(count_pieces(adj, w, num) > 0)"


def _scaled(cell: str, precision: str) -> str:
    """A flat prior, as a normal and its reciprocal, so that the cell can be non-centred like any random effect."""
    undo = f"0.5 * {precision} * square({cell}) - 0.5 * log({precision})"
    return f"{cell} ~ dnorm(0, {precision})  undo[i] ~ dloglik({undo})"


def _intrinsic(pair: str, power: str, unit: str) -> str:
    return f"""
        {_LAST_LINKS}
        for (i in 1:length(num)) {{
            linked[i] <- num[i] > 0
            {_scaled("free[i]", unit)}
            x[i] <- linked[i] * (free[i] - centre)
            {_EACH_LINK} {{
                for (once in 1:(adj[k] > i)) {{
                    pair[k] ~ dloglik(-tau * w[k] * {pair.format("free[i] - free[adj[k]]")})
                }}
            }}
            for (k in 1:1 - linked[i]) {{ island[i] ~ dloglik(0.5 * log({unit}) - 0.5 * {unit} * square(free[i])) }}
        }}
        size <- same_size(length(x), length(num))
        areas <- sum(linked[1:length(num)])
        centre <- inprod(linked[1:length(num)], free[1:length(num)]) / areas
        scale ~ dloglik({_IS_MAP} + {power} * ({_FREEDOM} + 1) * log(tau) - 0.5 * {unit} * areas * square(centre))
    """


def _as_in_nimble(is_centred: bool, *further: Param) -> Distribution:
    """An area with no neighbours has a flat prior, and so has the mean unless it is subtracted."""
    cell = "free" if is_centred else "x"
    centring = """
        centre <- mean(free[1:length(num)])
        for (i in 1:length(num)) { x[i] <- free[i] - centre }
        level ~ dloglik(0.5 * log(tau) - 0.5 * tau * length(num) * square(centre))
    """
    return _field(
        "dcar_normal.centred" if is_centred else "dcar_normal",
        (*_MAP, _TAU, *further),
        ("dcar_normal less its mean" if is_centred else "car.normal with no constraint")
        + ", with the power (length(num) - c)/2 for tau" * len(further),
        rank=1,
        expansion=f"""
            {_LAST_LINKS}
            for (i in 1:length(num)) {{
                {_scaled(f"{cell}[i]", "tau")}
                {_EACH_LINK} {{
                    for (once in 1:(adj[k] > i)) {{
                        pair[k] ~ dloglik(-tau * w[k] * square({cell}[i] - {cell}[adj[k]]) / 2)
                    }}
                }}
            }}
            size <- same_size(length(x), length(num))
            scale ~ dloglik({_IS_MAP} + 0.5 * {"(length(num) - c)" if further else _FREEDOM} * log(tau / (2 * pi)))
            {centring * is_centred}
        """,
    )


_SEVERAL_INTRINSIC = f"""
    {_LAST_LINKS}
    for (i in 1:length(num)) {{
        linked[i] <- num[i] > 0
        for (j in 1:rows(omega)) {{
            free[j, i] ~ dflat()
            x[j, i] <- linked[i] * (free[j, i] - centre[j])
            for (k in 1:1 - linked[i]) {{ island[j, i] ~ dloglik(-0.5 * square(free[j, i])) }}
            {_EACH_LINK} {{
                for (l in 1:rows(omega)) {{
                    pair[k, j, l] ~ dloglik(
                        -w[k] * omega[j, l] * (free[j, i] - free[j, adj[k]]) * (free[l, i] - free[l, adj[k]]) / 4
                    )
                }}
            }}
        }}
    }}
    size <- same_size(length(x), rows(omega) * length(num))
    areas <- sum(linked[1:length(num)])
    for (j in 1:rows(omega)) {{
        centre[j] <- inprod(linked[1:length(num)], free[j, 1:length(num)]) / areas
        level[j] ~ dloglik(-0.5 * areas * square(centre[j]))
    }}
    scale ~ dloglik(0.5 * {_FREEDOM} * logdet(omega))
"""

# The determinant is a product over the eigenvalues of the map, which bind computes once. A field that is observed
# throughout is one node, so that it has a deviance.
_PROPER = f"""
    {_LAST_LINKS}
    size <- same_size(length(x), length(num))
    root[1:length(num)] <- map_eigenvalues(C, adj, num, M)
    for (i in 1:length(num)) {{ {_EACH_LINK} {{ own[k] <- i  w[k] <- C[k] / M[i] }} }}
    for (i in 1:length(num) * (1 - is_complete(x))) {{
        x[i] ~ dnorm(mu[i], tau / M[i])
        {_EACH_LINK} {{
            pair[k] ~ dloglik(0.5 * tau * gamma * w[k] * (x[i] - mu[i]) * (x[adj[k]] - mu[adj[k]]))
        }}
        scale[i] ~ dloglik(0.5 * log(1 - gamma * root[i]))
    }}
    for (once in 1:is_complete(x)) {{
        x ~ car.proper.observed(mu, M, root[1:length(num)], own[1:length(adj)], adj, w[1:length(adj)], tau, gamma)
    }}
"""

_OBSERVED_PROPER = _field(
    "car.proper.observed",
    (
        *(_MEAN, Param("M", POSITIVE, 1), Param("root", FIXED, 1)),
        *(Param("own", FIXED, 1), _ADJ, Param("w", FIXED, 1), _TAU, Param("gamma")),
    ),
    "car.proper as one node, given the map's eigenvalues and the two ends and the weight of each link",
    "0.5 * (sum(log(1 - gamma * root)) - sum(log(M)) + length(x) * log(tau / (2 * pi)) - tau * sum(square(x - mu) / M)"
    " + tau * gamma * sum(w * (gathered(x, own) - mu[own]) * (gathered(x, adj) - mu[adj])))",
    rank=1,
    size="length(mu)",
)


def _proper(leading: tuple[Param, ...], *dialects: str) -> Distribution:
    return _field(
        "car.proper",
        (*leading, Param("M", POSITIVE, 1), _TAU, Param("gamma", Domain("between min.bound and max.bound", "1"))),
        "normal with mean mu and precision matrix tau inverse(diag(M)) (I - gamma C)",
        dialects=dialects,
        rank=1,
        expansion=_PROPER,
    )


def _walk(n: str, step: str) -> str:
    return f"""
        for (i in 1:{n}) {{ free[i] ~ dflat()  x[i] <- free[i] - centre }}
        for (i in 2:{n}) {{ pair[i] ~ dloglik(-0.5 * tau / {step} * square(free[i] - free[i - 1])) }}
        size <- same_size(length(x), {n})
        centre <- mean(free[1:{n}])
        scale ~ dloglik(0.5 * ({n} - 1) * log(tau) - 0.5 * {n} * square(centre))
    """


def _kriging(name: str, params: tuple[Param, ...], about: str, correlation: str) -> tuple[Distribution, ...]:
    """A normal field and its predictions. The correlation is of the distance {d}, with parameters prefixed by {of}."""
    own = correlation.format(d="distances(east, north)", of="")
    inverse = f"inverse({correlation.format(d='distances(field.east, field.north)', of='field.')})"
    shift = f"{inverse} %*% (S - field.mu)"
    old, new = "1:length(S)", "1:length(east)"

    def between(east: str, north: str) -> str:
        return correlation.format(d=f"sqrt(square({east}) + square({north}))", of="field.")

    # The least variance keeps a prediction legal at a site of the field itself.
    one_site = f"""
        for (i in {old}) {{ near[i] <- {between("east - field.east[i]", "north - field.north[i]")} }}
        x ~ dnorm(mu + inprod(near[{old}], {shift}), field.tau / max(1 - quadratic(near[{old}], {inverse}), 1.0E-9))
    """
    all_sites = f"""
        for (j in {new}) {{
            for (i in {old}) {{ near[j, i] <- {between("east[j] - field.east[i]", "north[j] - field.north[i]")} }}
            weight[j, {old}] <- {inverse} %*% near[j, {old}]
            expected[j] <- mu[j] + inprod(near[j, {old}], {shift})
            for (k in {new}) {{
                spread[j, k] <- {between("east[j] - east[k]", "north[j] - north[k]")} + 1.0E-9 * (j == k)
                    - inprod(weight[min(j, k), {old}], near[max(j, k), {old}])
            }}
        }}
        x ~ dmnorm(expected[{new}], field.tau * inverse(spread[{new}, {new}]))
    """
    return (
        Distribution(
            name,
            (_MEAN, *_SITES, _TAU, *params),
            f"normal with mean mu, variance 1/tau, and {about}",
            f"0.5 * length(x) * log(tau / (2 * pi)) - 0.5 * logdet({own})"
            f" - 0.5 * tau * quadratic(x - mu, inverse({own}))",
            draw=f"draw_mnorm(mu, tau * inverse({own}))",
            rank=1,
            size="length(mu)",
        ),
        Distribution(
            "spatial.pred",
            (_MEAN, *_SITES, Param("S", rank=1)),
            "the field S, of spatial.exp, spatial.disc or spatial.matern, at several new sites together",
            rank=1,
            expansion=all_sites,
            predicts=name,
        ),
        Distribution(
            "spatial.unipred",
            (Param("mu"), Param("east"), Param("north"), Param("S", rank=1)),
            "the field S at one new site",
            expansion=one_site,
            predicts=name,
        ),
    )


SPATIAL = (
    _field(
        "car.normal",
        (*_MAP, _TAU),
        "intrinsic normal autoregression on a map; it sums to zero, and an area with no neighbours is 0",
        rank=1,
        expansion=_intrinsic("square({}) / 2", "0.5", "tau"),
    ),
    _field(
        "car.l1",
        (*_MAP, _TAU),
        "as car.normal, with absolute differences",
        rank=1,
        expansion=_intrinsic("abs({})", "1", "square(tau)"),
    ),
    _field(
        "mv.car",
        (*_MAP, Param("omega", DEFINITE, 2)),
        "car.normal for a matrix with a column for each area, and the precision matrix omega",
        rank=2,
        expansion=_SEVERAL_INTRINSIC,
    ),
    *(_as_in_nimble(is_centred, *c) for is_centred in (False, True) for c in ((), (Param("c", FIXED),))),
    replace(_proper((_MEAN, Param("C", rank=1), _ADJ, _NUM)), name="dcar_proper"),
    _proper((_MEAN, Param("C", rank=1), _ADJ, _NUM), "winbugs"),
    _proper((_ADJ, Param("C", rank=1), _NUM, _MEAN), "multibugs"),
    _field("rand.walk", (_TAU,), "car.normal on a chain, with unit weights", rank=1, expansion=_walk("length(x)", "1")),
    _field(
        "drw1",
        (_TAU, Param("at", FIXED, 1)),
        "rand.walk at the rising times at, with a precision of tau for a step of 1",
        rank=1,
        expansion=_walk("length(at)", "(at[i] - at[i - 1])"),
    ),
    *_kriging(
        "spatial.exp",
        (Param("phi", POSITIVE), Param("kappa", Domain("above 0 and at most 2", "v > 0 && v <= 2"))),
        "correlation exp(-(phi d)^kappa) at distance d",
        "exp(-pow({of}phi * {d}, {of}kappa))",
    ),
    *_kriging(
        "spatial.disc",
        (Param("a", POSITIVE),),
        "a correlation that is the overlap of discs of diameter a",
        "disc_overlap({d} / {of}a)",
    ),
    *_kriging(  # MultiBUGS rounds a fractional nu down, unseen, so neither reading of one is safe
        "spatial.matern",
        (Param("phi", POSITIVE), Param("nu", Domain("a whole number above 0", "v >= 1 && v == floor(v)"))),
        "correlation 2 (phi d/2)^nu besselK(phi d, nu) / gamma(nu) at distance d",
        "matern({of}phi * {d}, {of}nu)",
    ),
    _OBSERVED_PROPER,
)
