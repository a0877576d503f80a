"""The distributions of nimbleEcology. Each is expanded into its latent states, which the sampler then marginalises.

In a name's suffix, s, v and m say that successive parameters are one number, a vector or a matrix.
"""

from itertools import product

from bugs2c.language.entries import FIXED, NONNEGATIVE, POSITIVE, PROBABILITY, WEIGHTS, Distribution, Param

_LEN = Param("len", FIXED)
_CHECK_LEN = "size <- same_size(length(x), ifelse(len == 0, length(x), len))"
_EACH = "for (t in 1:length(x))"


def _probability(name: str, form: str) -> Param:
    return Param(name, PROBABILITY, "svm".index(form))


def _at(name: str, form: str, *subscripts: str) -> str:
    used = subscripts[: "svm".index(form)]
    return f"{name}[{', '.join(used)}]" if used else name


def _occupancy(form: str) -> Distribution:
    return Distribution(
        f"dOcc_{form}",
        (_probability("probOcc", "s"), _probability("probDetect", form), _LEN),
        "detections on visits to a site that is occupied with probability probOcc",
        rank=1,
        expansion=f"""
            {_CHECK_LEN}  occupied ~ dbern(probOcc)
            {_EACH} {{ x[t] ~ dbern(occupied * {_at("probDetect", form, "t")}) }}
        """,
    )


def _recapture(survive: str, capture: str) -> Distribution:
    return Distribution(
        f"dCJS_{survive}{capture}",
        (_probability("probSurvive", survive), _probability("probCapture", capture), _LEN),
        "a Cormack-Jolly-Seber history, which starts with the 1 of the first capture",
        rank=1,
        expansion=f"""
            {_CHECK_LEN}  alive[1] <- 1  x[1] ~ dbern(1)
            for (t in 2:length(x)) {{
                alive[t] ~ dbern(alive[t - 1] * {_at("probSurvive", survive, "t - 1")})
                x[t] ~ dbern(alive[t] * {_at("probCapture", capture, "t")})
            }}
        """,
    )


def _hidden_markov(moves_vary: bool, looks_vary: bool) -> Distribution:
    """dcat normalises a row. Rows that are not checked need not sum to 1, so their totals are put back."""
    look = f"probObs[state[t], {', t' * looks_vary}]"
    move = f"probTrans[state[t - 1], {', t - 1' * moves_vary}]"
    unchecked = "for (once in 1:(checkRowSums == 0))"
    return Distribution(
        f"d{'D' * moves_vary}HMM{'o' * looks_vary}",
        (
            *(Param("init", WEIGHTS, 1), Param("probObs", WEIGHTS, 2 + looks_vary)),
            *(Param("probTrans", WEIGHTS, 2 + moves_vary), _LEN, Param("checkRowSums", FIXED)),
        ),
        "categories from a hidden Markov model whose first state has the distribution init",
        rank=1,
        expansion=f"""
            {_CHECK_LEN}  state[1] ~ dcat(init)
            {_EACH} {{ x[t] ~ dcat({look})  {unchecked} {{ seen[t] ~ dloglik(log(sum({look}))) }} }}
            for (t in 2:length(x)) {{
                state[t] ~ dcat({move})  {unchecked} {{ moved[t] ~ dloglik(log(sum({move}))) }}
            }}
        """,
    )


def _dynamic_occupancy(persist: str, colonize: str, detect: str) -> Distribution:
    stays, arrives = _at("probPersist", persist, "t - 1"), _at("probColonize", colonize, "t - 1")
    return Distribution(
        f"dDynOcc_{persist}{colonize}{detect}",
        (
            *(_probability("init", "s"), _probability("probPersist", persist), _probability("probColonize", colonize)),
            *(_probability("p", detect), Param("start", FIXED, 1), Param("end", FIXED, 1)),
        ),
        "detections by season and visit, on visits start[t] to end[t], at a site whose occupancy changes",
        rank=2,
        expansion=f"""
            occupied[1] ~ dbern(init)
            for (t in 2:rows(x)) {{
                occupied[t] ~ dbern(occupied[t - 1] * {stays} + (1 - occupied[t - 1]) * {arrives})
            }}
            for (t in 1:rows(x)) {{
                for (j in start[t]:end[t]) {{ x[t, j] ~ dbern(occupied[t] * {_at("p", detect, "t", "j")}) }}
            }}
        """,
    )


def _abundance(form: str, kind: str) -> Distribution:
    """The kind says whether the number is negative binomial, and whether the counts are beta-binomial."""
    is_single, has_theta, has_s = form == "oneObs", "NB" in kind, "BB" in kind
    prob = _at("prob", "s" if is_single else form, "t")
    number = "dnegbin(1 / (1 + theta * lambda), 1 / theta)" if has_theta else "dpois(lambda)"
    count = f"dbetabin({prob} * s, (1 - {prob}) * s, N)" if has_s else f"dbin({prob}, N)"
    return Distribution(
        f"dNmixture_{kind}{form}",
        (
            *(Param("lambda", NONNEGATIVE), *[Param("theta", POSITIVE)] * has_theta),
            *(_probability("prob", "s" if is_single else form), *[Param("s", POSITIVE)] * has_s),
            *(Param("Nmin", FIXED), Param("Nmax", FIXED), *[_LEN] * (not is_single)),
        ),
        f"{'beta-' * has_s}binomial counts of one {'negative binomial' if has_theta else 'Poisson'} number,"
        " which lies from Nmin to Nmax; -1 sets no limit",
        rank=int(not is_single),
        expansion=f"""
            N ~ {number}
            {f"x ~ {count}" if is_single else f"{_CHECK_LEN}  {_EACH} {{ x[t] ~ {count} }}"}
            for (once in 1:(Nmin > 0 || Nmax >= 0)) {{ within ~ dloglik(log(N >= Nmin && (N <= Nmax || Nmax < 0))) }}
        """,
    )


def _beta_binomial(form: str) -> Distribution:
    shapes = [Param(name, POSITIVE, "sv".index(form)) for name in ("shape1", "shape2")]
    return Distribution(
        f"dBetaBinom_{form}",
        (Param("N", NONNEGATIVE), *shapes, _LEN),
        "independent beta-binomial counts out of N",
        rank=1,
        expansion=f"""
            {_CHECK_LEN}
            {_EACH} {{ x[t] ~ dbetabin({_at("shape1", form, "t")}, {_at("shape2", form, "t")}, N) }}
        """,
    )


ECOLOGY = (
    *map(_occupancy, "sv"),
    *(_recapture(*forms) for forms in product("sv", "sv")),
    *(_hidden_markov(*varying) for varying in product((False, True), (False, True))),
    *(_dynamic_occupancy(*forms) for forms in product("sv", "sv", "svm")),
    *(_abundance(form, "") for form in "sv"),
    *(_abundance(form, kind) for kind in ("BNB_", "BBP_", "BBNB_") for form in ("s", "v", "oneObs")),
    *map(_beta_binomial, "sv"),
)
