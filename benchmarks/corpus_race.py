"""Race bugs2c against JAGS, with and without its glm module, on a folder of corpus cases.

The figure is that of the speed suite, whose drivers run both sides: effective draws per CPU second of the worst
reference node, after warm-up. JAGS gets the case's first initial values, and bugs2c none.
"""

import argparse
import json
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

import bugs2c

ENGINES = ["bugs2c", "jags", "jags-glm"]


def read_all(folder: Path, names: list[str]) -> dict[str, object]:
    return {name: value for file in names for name, value in bugs2c.read_data(folder / file).items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder of cases in the JAGS dialect")
    parser.add_argument("names", nargs="*", help="cases to run (default: all)")
    parser.add_argument("--seconds", type=float, default=1, help="sampling time for each engine")
    parser.add_argument("--remember", type=Path, help="folder that keeps JAGS's results between runs, for tuning")
    args = parser.parse_args()
    suite = runpy.run_path(str(Path(__file__).parent / "race" / "race.py"))
    options = argparse.Namespace(engines=ENGINES, seconds=args.seconds, remember=args.remember, scale=1, seed=1)

    ratios = {}
    for name in args.names or sorted(path.parent.name for path in args.cases.glob("*/case.json")):
        folder = args.cases / name
        case = json.loads((folder / "case.json").read_text())
        problem = suite["Problem"](
            read_all(folder, case["data"]), [*case["reference"]], read_all(folder, case["inits"][:1])
        )
        with tempfile.TemporaryDirectory() as scratch:  # The suite labels results by the model file's name.
            text = (folder / case["model"]).read_text()
            model = Path(scratch, f"corpus-{name}.bug")
            model.write_text(text[: text.rindex("}") + 1])
            scores = suite["race"](model, problem, options)
        ours = scores.pop("bugs2c", None)
        if ours and scores:
            ratios[name] = ours.rate / max(score.rate for score in scores.values())
            print(f"{name}: x{ratios[name]:.1f}", flush=True)
        else:
            print(f"{name}: no ratio", flush=True)
    mean, worst = np.exp(np.mean(np.log(list(ratios.values())))), min(ratios, key=ratios.__getitem__)
    print(f"{len(ratios)} cases: x{mean:.1f} on the geometric mean; the worst is {worst}, x{ratios[worst]:.1f}")
    return int(mean < 10 or ratios[worst] < 1)


if __name__ == "__main__":
    sys.exit(main())
