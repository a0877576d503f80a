import io
import sys

import bugs2c


class KernelStream(io.StringIO):
    __module__ = "ipykernel.iostream"


def test_a_notebook_gets_a_plain_line_of_progress_that_is_wiped(beetles_file, monkeypatch):
    model = bugs2c.compile(beetles_file)
    monkeypatch.setattr("bugs2c.run.progress._PAUSE_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream := KernelStream())
    model.sample(draws=1000, seed=1)
    *shown, wiped, _ = stream.getvalue().split("\r")
    assert shown[-1].startswith("sampling: 4,000 iterations, 100%")
    assert wiped.isspace()


def test_every_result_has_a_readable_form(beetles_file):
    model = bugs2c.compile(beetles_file)
    fit = model.sample(seed=1)
    results = fit.verdict, fit.record, fit.dic(), fit.marginal_likelihood(), fit.sensitivity(), model.log_density()
    for result in results:
        assert " object at " not in repr(result)
        assert len(repr(result)) < 1000
