import re


def test_an_update_is_one_file(root, cases, scratch_runtime):
    recipe = (root / "docs" / "architecture.md").read_text().partition("### Adding an update")[2]
    (scratch_runtime / "sweep" / "step.c").write_text(re.search(r"```c\n(.*?)```", recipe, re.DOTALL)[1])
    header, entry = scratch_runtime / "plan" / "b2c_update.h", re.search(r"`(DO\(.*?\))`", recipe)[1]
    header.write_text(header.read_text().replace("DO(B2C_SLICE,", f"{entry} DO(B2C_SLICE,"))
    case = next(iter(cases.values()))._replace(
        code="for (i in 1:3) { n[i] ~ dpois(rate)  y[i] ~ dbin(0.5, n[i]) }  rate ~ dgamma(6, 2)",
        data={"y": [1, 1, 1]},
        shows=["3 by steps of one"],
        updates="n=step",
    )
    found = case.calibrate(100, case.scratch_build())
    assert case.least_share(found) == 1
    assert found.passed, found.verdict
