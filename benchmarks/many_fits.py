"""Many small regressions through `sample_many`, beside a loop over rjags.

python benchmarks/many_fits.py [DATASETS]

Both sides run 4 chains, first with their default burn-in and 1,000 draws, then with the same short settings.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import READ_IN_R, measure, write_for_r

import bugs2c

ROWS = 50
CODE = """model {
  for (i in 1:N) { y[i] ~ dnorm(a + b * x[i], tau) }
  a ~ dnorm(0, 1.0E-4); b ~ dnorm(0, 1.0E-4); tau ~ dgamma(0.01, 0.01)
}"""
LOOP = (
    READ_IN_R
    + """
x <- matrix(data$x, data$N); y <- matrix(data$y, data$N); began <- cpu()
fits <- lapply(seq_len(ncol(x)), function(k) {
  model <- jags.model("model.bug", list(N = data$N, x = x[, k], y = y[, k]), n.chains = 4, n.adapt = 0, quiet = TRUE)
  update(model, data$burnin, progress.bar = "none")
  coda.samples(model, c("a", "b", "tau"), data$draws, progress.bar = "none")
})
seconds <- cpu() - began
cat(sprintf('{"cpu": %f, "ess": %f}\\n', seconds, median(sapply(head(fits, 50), function(f) min(effectiveSize(f))))))"""
)


def main(count: int) -> None:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(count, ROWS))
    y = rng.normal(1 + 0.5 * x)
    datasets = [{"N": ROWS, "x": xs, "y": ys} for xs, ys in zip(x, y, strict=True)]
    model = bugs2c.compile(code=CODE)
    model.sample_many(datasets[:2], seed=1)
    for burnin, draws in ((None, 1000), (100, 250)):
        wall, cpu = time.perf_counter(), time.process_time()
        fits = model.sample_many(datasets, burnin=burnin, draws=draws, seed=1)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        ess = np.median([fit.verdict.ess.min() for fit in fits])
        print(f"{count} fits, burn-in {burnin}, {draws} draws: {cpu:.2f} CPU s, {wall:.2f} s, least ESS {ess:.0f}")
        with TemporaryDirectory() as folder:
            Path(folder, "model.bug").write_text(CODE)
            write_for_r(Path(folder), {"N": ROWS, "x": x, "y": y, "burnin": burnin or 1000, "draws": draws})
            jags = measure("Rscript", "-e", LOOP, folder).figures
        ratio = ess / cpu / (jags["ess"] / jags["cpu"])
        print(f"  rjags: {jags['cpu']:.2f} CPU s, least ESS {jags['ess']:.0f}; ratio of ESS per CPU s {ratio:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
