import re
import runpy

import numpy as np
import pytest
from scipy import stats

import bugs2c
from bugs2c.language.distributions import DISTRIBUTIONS


def test_the_tables_in_the_manual_are_current(root):
    script = runpy.run_path(root / "docs" / "language_tables.py")
    page = "".join(path.read_text() for path in script["PAGES"])
    assert page == script["current"](page), "run docs/language_tables.py"
    assert all(table in page for table in script["tables"]().values())


def test_a_distribution_is_one_table_entry(root, monkeypatch, assert_mean):
    page, names = (root / "docs" / "language.md").read_text(), {}
    block = re.search(r"## Adding a distribution.*?```python(.*?)```", page, re.DOTALL)[1]
    exec(block, names)
    monkeypatch.setitem(DISTRIBUTIONS, "drayleigh", [names["entry"]])
    code = f"""model {{ /* so that the cache sees any change: {block} */
        tau ~ dgamma(2, 1)  for (i in 1:2) {{ y[i] ~ drayleigh(tau) }}
        z ~ drayleigh(4) T(0.5, )
        f <- c(drayleigh(0.3, 4), prayleigh(0.3, 4), qrayleigh(0.3, 4))
    }}"""
    model, law = bugs2c.compile(code=code, data={"y": [1, 3]}), stats.rayleigh(scale=0.5)
    fit = model.sample(monitor=["tau", "z", "f"], chains=1, draws=4000, seed=1)

    assert "conjugate gamma" in model.explain()
    assert_mean(fit["tau"], 4 / 6)  # the posterior is dgamma(2 + 2, 1 + (1 + 9) / 2)
    assert_mean(fit["z"], law.expect(lb=0.5, conditional=True))
    assert fit["f"][0, 0] == pytest.approx([law.pdf(0.3), law.cdf(0.3), law.ppf(0.3)])
    assert model.log_density().with_gradient([np.log(2)])[1] == pytest.approx([4 - 6 * 2])
