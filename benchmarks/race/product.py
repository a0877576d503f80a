"""Runs one model through bugs2c for race.py. Usage: product.py ROUTE JOB_FOLDER"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

route, folder = sys.argv[1], Path(sys.argv[2])
job = json.loads((folder / "job.json").read_text())
data = {name: np.array(value, dtype=float) for name, value in job["data"].items()}


def cpu() -> float:
    return sum(os.times()[:4])


# The runtime may stay compiled between runs, as it does for a user; the model may not.
unique = f"race{int.from_bytes(os.urandom(4), 'big')}"
source = Path(job["model"]).read_text().rstrip().removesuffix("}") + f"  {unique} ~ dnorm(0, 1)\n}}\n"
model_file = Path(tempfile.mkdtemp(dir=folder)) / Path(job["model"]).name
model_file.write_text(source)

import bugs2c  # noqa: E402

if route == "library":
    subprocess.run([Path(sys.executable).with_name("bugs2c"), "build", model_file, "-o", folder], check=True)
    model = bugs2c.load(next(folder.glob("*.so")))
else:
    model = bugs2c.compile(model_file, data)
setup = cpu()


def sample(draws: int) -> tuple[float, "bugs2c.Fit"]:
    start = cpu()
    fit = model.sample(data, monitor=job["monitor"], chains=4, draws=draws, seed=1, threads=1, progress=False)
    return cpu() - start, fit


warmup = min(sample(10)[0] for _ in range(2))
draws = 500
while True:
    total, fit = sample(draws)
    if total - warmup > max(job["seconds"] / 2, warmup) or draws > 500_000:
        break
    draws *= 3

columns = {}
for name in job["monitor"]:
    values = np.asarray(fit[name], dtype=float)
    for index in np.ndindex(values.shape[2:]):
        label = f"{name}[{','.join(str(i + 1) for i in index)}]" if index else name
        columns[label] = values[(..., *index)]
np.array(list(columns.values())).tofile(folder / "draws.bin")
result = {
    "setup": setup,
    "warmup": warmup / 4,
    "sampling": max(total - warmup, 0.01),
    "chains": 4,
    "names": list(columns),
}
(folder / "result.json").write_text(json.dumps(result))
