"""report.html in a real browser."""

import os
import shutil

import numpy as np
import pytest

import bugs2c

MARKUP = "</script></pre><img/src=x/onerror=document.title='broken'>"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "window-size=1100,900", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture
def show(browser, tmp_path):
    """Open a fit's report, check that it stands alone, and give a function that finds its elements."""

    def open_report(fit, **options):
        fit.report(tmp_path / "report.html", **options)
        browser.get((tmp_path / "report.html").as_uri())
        assert browser.get_log("browser") == []
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.execute_script(
            "return document.images.length && [...document.images].every(i => i.naturalWidth)"
        )
        assert browser.title.endswith("bugs2c report")
        return lambda selector: browser.find_elements("css selector", selector)

    return open_report


def test_a_run_has_every_section_in_order_and_its_text_stays_text(show):
    code = f"model {{\n  m ~ dnorm(0, 1)  # {MARKUP}\n  for (i in 1:3) {{ y[i] ~ dnorm(m, 1) }}\n}}"
    fit = bugs2c.compile(code=f"{code}\nlist(y = c(0.123456789, 1, 2))").sample(seed=4321)
    find = show(fit)
    sections = [section.get_attribute("id") for section in find("section")]
    assert (
        " ".join(sections)
        == "verdict statistics plots predictive sensitivity comparison chains model updates notes repeat"
    )
    assert find("#verdict h2")[0].text == "Converged"
    assert find("#model pre")[0].text == code
    assert f"{fit.criteria().dic['y']['DIC']:.2f}" in find("#comparison")[0].text
    assert "4321" in find("#repeat")[0].text
    assert "0.123456789" not in find("main")[0].text


def test_ten_thousand_nodes_make_a_small_page_that_can_be_searched_and_sorted(show, tmp_path):
    draws = np.random.default_rng(1).normal(size=(2, 50, 10_000))
    draws[0, :, 0] += 50
    draws[:, :, 7777] -= 100
    find = show(bugs2c.Fit(draws, [MARKUP, *(f"b[{i}]" for i in range(1, 10_000))]))

    def names():
        return [line.split()[0] for line in find("#statistics tbody")[0].text.splitlines()]

    assert (tmp_path / "report.html").stat().st_size < 1_500_000
    assert find("#verdict h2")[0].text == "Not converged"
    assert MARKUP in find("#verdict")[0].text
    first_page = names()
    assert (first_page[0], len(first_page)) == (MARKUP, 25)
    find("#next")[0].click()
    assert not {*names()} & {*first_page}
    find("th button")[1].click()
    assert names()[0] == "b[7777]"
    find("#search")[0].send_keys("B[9999")
    assert names() == ["b[9999]"]


def test_top_level_unknowns_lead_and_each_array_is_shown_as_what_it_is(show, browser):
    code = """model {
        for (i in 1:N) { z[i] ~ dbern(psi); y[i] ~ dbin(0.4 * z[i], 4) }
        d[1] <- 0; for (k in 2:3) { d[k] ~ dnorm(k, 1) }
        place[1:3] <- rank(d[]); psi ~ dunif(0, 1); constant <- 0 * psi
    }"""
    labels = {"d": [MARKUP, r"$\oops$", "no treatment"]}
    monitor = ["z", "constant", "place", "d", "psi"]
    fit = bugs2c.compile(code=code).sample({"y": [0, 2] * 50}, monitor=monitor, labels=labels, draws=1000, seed=1)
    find = show(fit, title=MARKUP)
    assert find("h1")[0].text == MARKUP
    assert [cell.text for cell in find("#statistics td:first-child")][:4] == ["psi", *fit.select("d").labelled_names]
    captions = " / ".join(caption.text for caption in find("#plots figcaption"))
    for words in ("without 1 that cannot vary", "each rank in place", "each element of z is 1"):
        assert words in captions
    surfaces = " ".join(f"{fit.ranking('d', best=end)['d[3]']['sucra']:.3f}" for end in ("lowest", "highest"))
    assert find("#plots table")[0].text.endswith(surfaces)
    assert "The prior of d matters" in find("#sensitivity")[0].text
    browser.set_window_size(420, 800)
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    browser.set_window_size(1100, 900)
    find = show(fit, nodes="z[7]", criteria=False)
    assert (find("#statistics td")[0].text, find("#comparison")) == ("z[7]", [])
