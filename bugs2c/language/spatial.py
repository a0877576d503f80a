"""Spatial and temporal fields, each expanded into plain statements.

An intrinsic field has flat directions and sums to zero. It is built from free cells less their mean, and a unit
normal holds the directions that the field does not see. Its density is a term for each pair of neighbours, so a
sweep of it vectorises like any other statement.
"""

from bugs2c.language.entries import POSITIVE, Distribution, Param

_MAP = (Param("adj", rank=1), Param("w", rank=1), Param("num", rank=1))
_TAU = Param("tau", POSITIVE)


def _intrinsic(pair: str, power: str) -> str:
    return f"""
        last[1] <- num[1]
        for (i in 2:length(num)) {{ last[i] <- last[i - 1] + num[i] }}
        for (i in 1:length(num)) {{
            linked[i] <- num[i] > 0
            free[i] ~ dflat()
            x[i] <- linked[i] * (free[i] - centre)
            for (k in last[i] - num[i] + 1:last[i]) {{
                pair[k] ~ dloglik(-tau * w[k] * {pair.format("free[i] - free[adj[k]]")})
            }}
            for (k in 1:1 - linked[i]) {{ island[i] ~ dloglik(-0.5 * square(free[i])) }}
        }}
        areas <- sum(linked[1:length(num)])
        centre <- inprod(linked[1:length(num)], free[1:length(num)]) / areas
        scale ~ dloglik({power} * (length(num) - count_pieces(adj, w, num)) * log(tau) - 0.5 * areas * square(centre))
    """


SPATIAL = (
    Distribution(
        "car.normal",
        (*_MAP, _TAU),
        "intrinsic normal autoregression on a map; it sums to zero, and an area with no neighbours is 0",
        rank=1,
        expansion=_intrinsic("square({}) / 4", "0.5"),
    ),
    Distribution(
        "car.l1",
        (*_MAP, _TAU),
        "as car.normal, with absolute differences",
        rank=1,
        expansion=_intrinsic("abs({}) / 2", "1"),
    ),
    Distribution(
        "rand.walk",
        (_TAU,),
        "car.normal on a chain, with unit weights",
        rank=1,
        expansion="""
            for (i in 1:length(x)) { free[i] ~ dflat()  x[i] <- free[i] - centre }
            for (i in 2:length(x)) { pair[i] ~ dloglik(-0.5 * tau * square(free[i] - free[i - 1])) }
            centre <- mean(free[1:length(x)])
            scale ~ dloglik(0.5 * (length(x) - 1) * log(tau) - 0.5 * length(x) * square(centre))
        """,
    ),
)
