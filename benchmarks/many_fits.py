"""Many small data sets through `sample_many`, beside a loop over rjags. Usage: many_fits.py [DATASETS]

Each side runs 4 chains of 1,000 draws after its usual burn-in: its own choice for bugs2c, and 1,000 iterations for
JAGS. One estimator gives the effective size of both. The loop is timed on the first 50 data sets alone.
"""

import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import READ_IN_R, measure, write_for_r

import bugs2c

ROWS, CHAINS, DRAWS, LOOPED = 50, 4, 1000, 50
PRIORS = "a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01)"
STUDIES = {  # the model, and its outcomes given the linear predictor
    "normal regression": (
        f"for (i in 1:N) {{ y[i] ~ dnorm(a + b * x[i], tau) }}\n tau ~ dgamma(0.01, 0.01); {PRIORS}",
        lambda rng, eta: rng.normal(eta),
    ),
    "logistic regression": (
        f"for (i in 1:N) {{ logit(p[i]) <- a + b * x[i]; y[i] ~ dbern(p[i]) }}\n {PRIORS}",
        lambda rng, eta: rng.binomial(1, 1 / (1 + np.exp(-eta))),
    ),
    "overdispersed counts": (
        "for (i in 1:N) { e[i] ~ dnorm(0, 1 / s^2); log(m[i]) <- a + b * x[i] + e[i]; y[i] ~ dpois(m[i]) }\n"
        f"s ~ dunif(0, 5); {PRIORS}",
        lambda rng, eta: rng.poisson(np.exp(rng.normal(eta, 0.6))),
    ),
}
LOOP = f"""{READ_IN_R}
x <- matrix(data$x, {ROWS}); y <- matrix(data$y, {ROWS}); began <- cpu()
fits <- lapply(seq_len(ncol(x)), function(k) {{
  given <- list(N = {ROWS}, x = x[, k], y = y[, k])
  model <- jags.model("model.bug", given, n.chains = {CHAINS}, n.adapt = 0, quiet = TRUE)
  update(model, 1000, progress.bar = "none")
  coda.samples(model, c("a", "b"), {DRAWS}, progress.bar = "none")
}})
cat(sprintf('\\n{{"cpu": %f}}\\n', cpu() - began)); writeBin(unlist(fits), "draws")"""


def least_ess(runs) -> float:
    return statistics.median(bugs2c.Fit(draws, ["a", "b"]).verdict.ess.min() for draws in runs)


def loop_over_rjags(code: str, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The CPU seconds and effective size of a fit. The loop has one thread, so it takes no less by the clock."""
    with TemporaryDirectory() as folder:
        Path(folder, "model.bug").write_text(code)
        write_for_r(Path(folder), {"x": x, "y": y})
        seconds = measure("Rscript", "-e", LOOP, folder).checked().figures["cpu"]
        draws = np.fromfile(Path(folder, "draws")).reshape(-1, CHAINS, 2, DRAWS)
    return seconds / len(x), least_ess(draws.swapaxes(2, 3))


def main(count: int) -> None:
    for label, (statements, simulate) in STUDIES.items():
        rng, code = np.random.default_rng(1), f"model {{\n{statements}\n}}"
        x = rng.normal(size=(count, ROWS))
        y = simulate(rng, 0.5 + 0.5 * x)
        datasets = [{"N": ROWS, "x": xs, "y": ys} for xs, ys in zip(x, y, strict=True)]
        model = bugs2c.compile(code=code)
        wall, cpu = time.perf_counter(), time.process_time()
        fits = model.sample_many(datasets, monitor=["a", "b"], chains=CHAINS, draws=DRAWS, seed=1, progress=False)
        wall, cpu = (time.perf_counter() - wall) / count, (time.process_time() - cpu) / count
        ess = least_ess(fit.draws for fit in fits[:LOOPED])
        theirs, their_ess = loop_over_rjags(code, x[:LOOPED], y[:LOOPED])
        to_match = theirs * ess / their_ess
        print(
            f"{label}: {1e3 * wall:.2f} ms a fit ({1e3 * cpu:.2f} CPU ms), ESS {ess:.0f}; "
            f"rjags {1e3 * theirs:.1f} ms, ESS {their_ess:.0f}; "
            f"to the same ESS {to_match / wall:.1f} times as fast ({to_match / cpu:.1f} by CPU time)",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
