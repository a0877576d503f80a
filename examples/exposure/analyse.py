"""Fit the exposure model, and give each coefficient's mode, interval and convergence tests."""

from pathlib import Path

import bugs2c

folder = Path(__file__).parent
fit = bugs2c.compile(folder / "exposure.bug").sample(folder / "data.txt", monitor=["a", "b", "rho"], draws=2500, seed=1)
print(fit.summary(mode=True))
print(fit.diagnostics())
