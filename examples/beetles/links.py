"""Fit the beetles with three links, and compare them."""

from pathlib import Path

import bugs2c

model = Path(__file__).with_name("beetles.bug").read_text()
fits = {
    link: bugs2c.compile(code=model.replace("logit", link)).sample(monitor=["alpha", "beta"], draws=5000, seed=1)
    for link in ("logit", "probit", "cloglog")
}
print(bugs2c.compare(fits))
print(fits["cloglog"].summary())
