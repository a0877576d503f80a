"""Write the data of the simulated examples. The true values are the arguments' defaults."""

from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from bugs2c.data import write_r_dump, write_s_list


def csv(columns):
    rows = (",".join(f"{value:g}" for value in row) for row in zip(*columns.values(), strict=True))
    return "\n".join([",".join(columns), *rows, ""]).replace("nan", "NA")


def crossover(rng, n=14, ratio=1.1, period=0.05, sd_between=0.35, sd_within=0.18):
    order = np.resize([1, -1], n)
    means = rng.normal(4, sd_between, (n, 1)) + np.outer(order * np.log(ratio) + period, [0.5, -0.5])
    return write_s_list({"N": n, "order": order, "log.auc": rng.normal(means, sd_within).round(2)})


def assay(rng, sd_batch=4, sd_sample=2, sd_assay=1):
    samples = rng.normal(rng.normal(100, sd_batch, (12, 1, 1)), sd_sample, (12, 3, 1))
    y = rng.normal(samples, sd_assay, (12, 3, 2)).round(1)
    return write_r_dump({"batches": 12, "samples": 3, "repeats": 2, "y": y})


def trials(rng, k=15, mean_effect=-0.4, sd_effect=0.3):
    n, baseline, effect = rng.integers(40, 600, k), rng.normal(-1.6, 0.5, k), rng.normal(mean_effect, sd_effect, k)
    control, treated = (rng.binomial(n, expit(baseline + side * effect / 2)) for side in (-1, 1))
    return csv({"control.events": control, "control.n": n, "treated.events": treated, "treated.n": n})


def patients(rng, n=120, shape=1.5, intercept=-1.5, effect=-0.6):
    treated = np.resize([0, 1], n)
    time = (rng.exponential(size=n) / np.exp(intercept + effect * treated)) ** (1 / shape)
    followed = rng.uniform(2, 6, n)
    died = time < followed
    last_seen = np.where(died, 0, followed).round(2)
    return csv({"treated": treated, "time": np.where(died, time, np.nan).round(3), "last.seen": last_seen})


def commuters(rng, n=200, a=(0, -1.5, -3), b=(0, 0.6, 0.9)):
    distance = rng.gamma(2, 2, n).round(1)
    way = rng.multinomial(1, softmax(np.add(a, np.outer(distance, b)), axis=1)).argmax(axis=1) + 1
    return csv({"distance": distance, "way": way})


def visits(rng, n=160, per_decade=4, per_year=-2, sd_clinic=6, sd_patient=11):
    names = np.array(
        ["Abbey Road", "Harbour", "Hilltop", "Market Square", "Mill Lane", "North", "Riverside", "St Anne's"]
    )
    clinic, age, day = rng.integers(len(names), size=n), rng.integers(30, 85, n), np.sort(rng.integers(0, 730, n))
    means = rng.normal(132, sd_clinic, len(names))[clinic] + per_decade * (age - 57) / 10 + per_year * day / 365
    lines = ["clinic;seen;age;pressure;remark"]
    for name, years, date, pressure in zip(
        names[clinic], age, np.datetime64("2022-06-01") + day, rng.normal(means, sd_patient), strict=True
    ):
        reading, remark = ("", "cuff failed") if rng.random() < 0.04 else (f"{pressure:.1f}".replace(".", ","), "")
        lines.append(f"{name};{date.item():%d.%m.%Y};{years};{reading};{remark}")
    return "\n".join([*lines, ""])


def arms(rng, d=(0, 0.6, 1, 0.4), heterogeneity=0.25):
    names = ["Control", "Drug A", "Drug B", "Exercise"]
    designs = (
        [(0, 1)] * 5
        + [(0, 2)] * 3
        + [(0, 3)] * 3
        + [(1, 2), (1, 3), (0, 1, 2), (0, 1, 3)]
        + [(1, 2), (2, 3), (0, 2, 3)]
    )
    lines = ["trial,treatment,responders,patients"]
    for number, design in enumerate(designs, 1):
        baseline, n = rng.normal(-1.4, 0.4), rng.integers(40, 250)
        for k in design:
            responders = rng.binomial(n, expit(baseline + rng.normal(d[k], heterogeneity / np.sqrt(2))))
            lines.append(f"T{number:02},{names[k]},{responders},{n}")
    return "\n".join([*lines, ""])


for file, simulate in {
    "crossover/data.txt": crossover,
    "variance-components/data.R": assay,
    "meta-analysis/trials.csv": trials,
    "survival/patients.csv": patients,
    "choices/commuters.csv": commuters,
    "clinics/visits.csv": visits,
    "network/arms.csv": arms,
}.items():
    (Path(__file__).parent / file).write_text(simulate(np.random.default_rng(2)))
