"""MultiBUGS's concentrations after one dose, or at steady state. Each is a sum of responses to exponential decays."""

from bugs2c.language.entries import Function
from bugs2c.language.functions import function

# By the number of compartments: how many cells of theta they take, and steps that give the central volume V, and each
# rate of decay with its share of an injection. The first rate is the fastest.
_DISPOSITION = {
    1: (2, "V <- exp(theta[2])  rate1 <- exp(theta[1] - theta[2])  share1 <- 1"),
    2: (
        4,
        """
        V <- exp(theta[3])  k10 <- exp(theta[1] - theta[3])  k12 <- exp(theta[2] - theta[3])
        k21 <- exp(theta[2] - theta[4])  gap <- sqrt(square(k10 + k12 - k21) + 4 * k12 * k21)
        rate1 <- (k10 + k12 + k21 + gap) / 2  rate2 <- k10 * k21 / rate1
        share1 <- (rate1 - k21) / gap  share2 <- (k21 - rate2) / gap
        """,
    ),
    3: (  # the roots of a cubic, by Viete's formula
        6,
        """
        V <- exp(theta[4])  k10 <- exp(theta[1] - theta[4])  k12 <- exp(theta[2] - theta[4])
        k13 <- exp(theta[3] - theta[4])  k21 <- exp(theta[2] - theta[5])
        k31 <- exp(theta[3]) / (exp(theta[5]) + exp(theta[6]))
        a <- k10 + k12 + k13 + k21 + k31  b <- k31 * (k10 + k12 + k21) + k21 * (k10 + k13)  c <- k10 * k21 * k31
        radius <- sqrt(square(a) - 3 * b) / 3
        angle <- acos(min(max((2 * a^3 / 27 - a * b / 3 + c) / (2 * radius^3), -1), 1)) / 3
        rate1 <- a / 3 + 2 * radius * cos(angle)
        others <- (b - c / rate1) / rate1
        rate2 <- (others + sqrt(square(others) - 4 * c / rate1)) / 2  rate3 <- c / (rate1 * rate2)
        share1 <- (k21 - rate1) * (k31 - rate1) / ((rate2 - rate1) * (rate3 - rate1))
        share2 <- (k21 - rate2) * (k31 - rate2) / ((rate1 - rate2) * (rate3 - rate2))
        share3 <- (k21 - rate3) * (k31 - rate3) / ((rate1 - rate3) * (rate2 - rate3))
        """,
    ),
}


def _infused(rate: str, t: str) -> str:
    return f"-expm1(-{rate} * min({t}, duration)) * exp(-{rate} * max({t} - duration, 0)) / ({rate} * duration)"


def _response(route: str, rate: str, is_steady: bool) -> str:
    """To a unit dose at time 0, and at steady state to all the earlier ones as well."""
    repeated = f" / -expm1(-{rate} * interval)" * is_steady
    if route == "IVbol":
        return f"exp(-{rate} * t){repeated}" + " * (time > -1.0E-10)" * (not is_steady)
    if route != "FO":
        return _infused(rate, "t") + f" + {_infused(rate, '(t + interval)')}{repeated}" * is_steady
    gap = f"(excess + (rate1 - {rate}))"
    if is_steady:
        return f"ka * (exp(-{rate} * t){repeated} - exp(-ka * t) / -expm1(-ka * interval)) / {gap}"
    return f"ka * exp(-{rate} * t) * -expm1(-{gap} * t) / {gap}"


def _entry(route: str, has_lag: bool, compartments: int, is_steady: bool) -> Function:
    used, steps = _DISPOSITION[compartments]
    last = f"exp(theta[{used + has_lag + 1}])"
    steps += {"FO": f" excess <- {last}  ka <- rate1 + excess", "ZO": f" duration <- {last}"}.get(route, "")
    steps += f" since <- time - {f'exp(theta[{used + 1}])' if has_lag else 0}"
    earlier = " - interval * min(floor((since + 1.0E-10) / interval), 0)" * is_steady
    responses = [f"share{k} * ({_response(route, f'rate{k}', is_steady)})" for k in range(1, compartments + 1)]
    return function(
        f"pk{route}{'lag' * has_lag}{compartments}{'ss' * is_steady}"
        f"(theta[], time, dose{', interval' * is_steady}{', duration' * (route == 'IVinf')})",
        "a concentration; theta holds logarithms",
        f"dose / V * ({' + '.join(responses)})",
        steps=f"{steps}  t <- max(since{earlier}, 0)",
    )


_ROUTES = (
    ("IVbol", False, 3),
    ("IVinf", False, 3),
    ("FO", False, 3),
    ("ZO", False, 2),
    ("FO", True, 2),
    ("ZO", True, 2),
)
KINETICS = tuple(
    _entry(route, has_lag, compartments, is_steady)
    for route, has_lag, most in _ROUTES
    for compartments in range(1, most + 1)
    for is_steady in (False, True)
)
