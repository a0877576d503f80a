"""The systems of differential equations that MultiBUGS builds in. Formulas read y, t, theta and the block's number."""

from typing import NamedTuple


class FixedSystem(NamedTuple):
    parameter_count: int
    rates: tuple[str, ...]
    steps: str = ""  # statements that define further names for the rates
    jumps: tuple[str, ...] = ()  # at the origin of each block after the first


def _tissue(k: int) -> str:
    """Its rates of exchange with the blood, from its flow, its volume and the log of its partition coefficient."""
    return f"into{k} <- theta[{k}] / theta[{k + 5}]  out{k} <- into{k} / exp(theta[{k + 12}]) * y[{k}]\n"


FIXED_SYSTEMS = {
    "diff.exponential": FixedSystem(1, ("-theta[1] * y[1]",)),
    "diff.lotvol": FixedSystem(4, ("y[1] * (theta[1] - theta[2] * y[2])", "-y[2] * (theta[3] - theta[4] * y[1])")),
    "diff.five.comp": FixedSystem(  # two kinds of tissue, gut, liver and lung; then venous and arterial blood
        22,
        (
            *(f"into{k} * y[7] - out{k}" for k in (1, 2, 3)),
            "((theta[4] - theta[3]) * y[7] + theta[8] * out3 + absorbed - metabolised) / theta[9] - out4",
            "into5 * y[6] - out5",
            "(theta[6] * out1 + theta[7] * out2 + theta[9] * out4 - theta[5] * y[6]) / theta[11]",
            "(theta[10] * out5 - theta[5] * y[7]) / theta[12]",
        ),
        "".join(map(_tissue, range(1, 6)))
        + """
            ka <- exp(theta[22])  absorbed <- ka * theta[20] * theta[21] * exp(-ka * t)
            metabolised <- theta[18] * y[4] / (theta[19] + y[4])
        """,
    ),
    "diff.changepoints": FixedSystem(  # an injection, a second one from a store, and an infusion from another
        4,
        ("infusion - exp(theta[1] - theta[2]) * y[1]", "0", "-infusion"),
        "infusion <- (block == 3) * theta[4] / exp(theta[3])",
        ("(block == 2) * y[2]", "-(block == 2) * y[2]", "0"),
    ),
}
