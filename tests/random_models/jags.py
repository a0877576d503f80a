"""The same model run by JAGS, from the values that were simulated."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .writer import text_of


def _dump(arrays):
    def text(values):
        cells = ", ".join(map(repr, values.ravel("F").tolist())).replace("nan", "NA")
        return f"structure(c({cells}), .Dim = c({', '.join(map(str, values.shape))}))" if values.ndim else cells

    return "".join(f'"{name}" <- {text(values)}\n' for name, values in arrays.items())


def run_jags(model, names, chains, draws):
    """The draws (chain, draw) of each cell of these variables, or None if JAGS refuses the model, stops or is slow."""
    starts = {name: values for name, values in model.truth.items() if not np.isnan(values).all()}
    script = ["load mix", "load glm", 'set factory "glm::Generic" off, type(sampler)']
    script += ['set factory "glm::Holmes-Held" off, type(sampler)']
    script += ["model in model.bug", "data in data.R", f"compile, nchains({chains})"]
    script += [f"parameters in inits{c}.R, chain({c + 1})" for c in range(chains)]
    script += ["initialize", "update 500", *(f"monitor {name}" for name in names), f"update {draws}", "coda *"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.bug").write_text("model {\n" + "\n".join(map(text_of, model.statements)) + "\n}")
        (folder / "data.R").write_text(_dump(model.data))
        for c in range(chains):
            seed = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {draws + c}\n'
            (folder / f"inits{c}.R").write_text(_dump(starts) + seed)
        (folder / "script").write_text("\n".join(script) + "\nexit\n")
        try:
            done = subprocess.run(["jags", "script"], cwd=folder, capture_output=True, text=True, timeout=chains * 4)
        except subprocess.TimeoutExpired:
            return None
        if done.returncode or re.search("error|fail", done.stdout + done.stderr, re.IGNORECASE):
            return None
        cells = [line.split()[0] for line in (folder / "CODAindex.txt").read_text().splitlines()]
        values = np.array([np.loadtxt(folder / f"CODAchain{c + 1}.txt", usecols=1) for c in range(chains)])
        return dict(zip(cells, values.reshape(chains, len(cells), draws).swapaxes(0, 1), strict=True))
