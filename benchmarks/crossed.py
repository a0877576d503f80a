"""A regression with four covariates and crossed effects of people and places, in several forms."""

from typing import NamedTuple

import numpy as np

CROSSED_ROWS = 425_112
PREDICTOR = "b0 + b[1] * x1[i] + b[2] * x2[i] + b[3] * x3[i] + b[4] * x4[i] + u[person[i]] + v[site[i]]"
PRIORS = """
  for (j in 1:J) { u[j] ~ dnorm(0, tau.u) }
  for (k in 1:K) { v[k] ~ dnorm(0, tau.v) }
  for (m in 1:4) { b[m] ~ dnorm(0, 1.0E-4) }
  b0 ~ dnorm(0, 1.0E-4); tau.u ~ dgamma(0.001, 0.001); tau.v ~ dgamma(0.001, 0.001)
"""
FORMULA = "y ~ x1 + x2 + x3 + x4 + (1 | person) + (1 | site)"


def crossed_sizes(rows: int) -> dict:
    return {"N": rows, "J": 20_000 * rows // CROSSED_ROWS, "K": 426 * rows // CROSSED_ROWS}


class Variant(NamedTuple):
    centre: float  # of the covariates
    people: float  # an sd, as are the next two
    places: float
    noise: float  # 0 for a binary outcome

    @property
    def code(self) -> str:
        if not self.noise:
            return f"model {{\n  for (i in 1:N) {{ y[i] ~ dbern(ilogit({PREDICTOR})) }}{PRIORS}}}"
        return (
            f"model {{\n  for (i in 1:N) {{ y[i] ~ dnorm({PREDICTOR}, tau) }}{PRIORS}  tau ~ dgamma(0.001, 0.001)\n}}"
        )

    @property
    def monitor(self) -> list[str]:
        return ["b0", "b", "tau.u", "tau.v", *(["tau"] if self.noise else [])]

    @property
    def lme4(self) -> str:
        call = f"lmer({FORMULA}, rows)" if self.noise else f"glmer({FORMULA}, rows, binomial)"
        return f"""suppressMessages(library(lme4)); rows <- data.frame(data[lengths(data) > 1])
            began <- cpu(); fit <- {call}; cat(sprintf('{{"fit": %f}}\\n', cpu() - began))"""

    def data(self, rows: int) -> dict:
        rng, sizes = np.random.default_rng(1), crossed_sizes(rows)
        person, site = rng.integers(sizes["J"], size=rows), rng.integers(sizes["K"], size=rows)
        x = rng.normal(self.centre, 1, (4, rows))
        effects = rng.normal(0, self.people, sizes["J"])[person] + rng.normal(0, self.places, sizes["K"])[site]
        mean = np.array([0.5, -0.3, 0.2, -0.4]) @ x + effects
        y = rng.normal(mean + 1, self.noise) if self.noise else 1.0 * (rng.logistic(mean) > 0)
        return sizes | {"y": y, "person": person + 1, "site": site + 1} | {f"x{k + 1}": x[k] for k in range(4)}


VARIANTS = {
    "centred": Variant(0, 0.7, 0.4, 1),
    "uncentred": Variant(2, 1, 2, 1.5),
    "faint": Variant(2, 0.1, 0.1, 2),
    "strong": Variant(0, 2, 2, 0.1),
    "binary": Variant(2, 1, 2, 0),
}
