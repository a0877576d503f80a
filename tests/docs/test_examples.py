"""Each example's page is run, and the means that it prints are held to those found by other means."""

import math
import re
from pathlib import Path

import pytest

# Exact, or from long runs of JAGS 4.3.1; either way good to 0.05 sd.
MEANS = {
    "accidents": {"alpha": 2.0519, "beta": 18.147, "mean": 0.1022},
    "admissions": {"mult.effect": 0.8259, "sigma.e": 0.6787},
    "beetles": {"alpha": -39.759, "beta": 22.144},
    "choices": {"a[2]": -1.798, "b[2]": 0.7553, "b[3]": 1.005},
    "clinics": {"per.decade": 5.003, "sd.clinic": 6.537, "level[Market Square]": 129.71},
    "crossover": {"ratio": 1.213, "equivalent": 0.6867, "sd.within": 0.1875},
    "estriol": {"a": 21.522, "b": 0.6082, "s2": 15.682},
    "exposure": {"a[1]": 2.1627, "b[1]": 0.6263, "b[2]": 0.2429, "rho": 0.2733},
    "meta-analysis": {"odds.ratio": 0.6048, "sd.effect": 0.2892, "new.benefit": 0.9468},
    "network": {"heterogeneity": 0.5068, "d[Drug A]": 0.6296, "d[Drug B]": 1.163},
    "plants": {"m": 5.073, "alpha[2]": -0.412, "alpha[3]": 0.453},
    "polio": {"zeta": 4.9747, "omega": 0.5707},
    "rare-events": {"theta": 0.0059, "x.new": 0.0059, "theta.i[5]": 0.0384},
    "rats": {"beta.c": 6.5441, "sigma": 6.2824, "Y[26,5]": 340.03},
    "seeds": {"alpha2": 1.3499, "alpha12": -0.8227, "sigma": 0.2859},
    "senility": {"alpha": 2.6386, "odds.ratio": 0.7091},
    "smoking": {"or[1]": 2.1404, "or[2]": 1.3341, "or": 1.6437},
    "surgical": {"p[1]": 0.0532, "p[8]": 0.1231, "sigma": 0.4034},
    "survival": {"shape": 1.593, "hazard.ratio": 0.5677, "median[2]": 3.048},
    "variance-components": {"sd.batch": 4.478, "sd.sample": 1.706, "batch.share": 0.8041},
}
FOLDERS = sorted(path.name for path in Path(__file__).parents[2].glob("examples/*/") if path.name != "embedding")


@pytest.mark.parametrize("folder", FOLDERS)
def test_an_example_gives_the_right_means(run_page, root, folder):
    assert f"({folder}/README.md)" in (root / "examples/README.md").read_text()
    printed = run_page(f"examples/{folder}/README.md")
    for node, right in MEANS[folder].items():
        row = re.search(rf"^\t?{re.escape(node)}\s(.*)", printed, re.MULTILINE)[1]
        mean, sd, error = map(float, row.split()[:3])
        assert math.isclose(mean, right, abs_tol=0.05 * sd + 4 * error), node
