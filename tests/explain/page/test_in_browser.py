import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from nsdt.explain.page.content import build_page, render
from tests.rules.hand_built import customers, random_rules

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CHARTS = "svg:visible, ul.levels:visible"
MARKUP = "</script><b>x</b><img src=a.png>"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")

X = customers().rename(columns={"balance": MARKUP})
RULES = replace(random_rules(X, labels=("no", MARKUP)), target=MARKUP)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-quic"])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    content = build_page(RULES, X, np.arange(len(X)) % 2, source=MARKUP, notices=[MARKUP])
    path.write_text(render(content), encoding="utf-8")
    return path.as_uri()


@pytest.fixture
def page(browser, report):
    """Whatever a test does, the page must ask for nothing and log no error."""
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(report)
    yield page
    page.close()
    assert (requests, errors) == ([report], [])


def shown_rules(page):
    numbers = page.locator("#rule-table tbody tr:visible > td:first-child").all_inner_texts()
    return [RULES.rules[int(number) - 1] for number in numbers]


def test_sorting_and_searching(page):
    assert shown_rules(page) == list(RULES)
    by_weight = sorted(RULES, key=lambda rule: -rule.weight)
    page.get_by_role("button", name="Weight").click()
    assert shown_rules(page) == by_weight
    page.get_by_role("button", name="Weight").click()
    assert shown_rules(page) == by_weight[::-1]

    page.get_by_role("searchbox").fill("JOINED")
    on_dates = [r for r in by_weight if "joined" in [c.column.name for c in r.conditions]]
    assert 0 < len(on_dates) < len(RULES)
    assert shown_rules(page) == on_dates[::-1]
    expect(page.locator("#n-shown")).to_have_text(f"{len(on_dates)} of 12 shown")


def test_the_waterfall_opens_a_rule_that_the_search_had_hidden(page):
    page.get_by_role("searchbox").fill("no such feature")
    assert shown_rules(page) == []
    page.locator("#other-rules summary").click()
    link = page.locator("#other-rules a").last
    link.click()
    expect(page.locator(link.get_attribute("href")).locator(CHARTS)).to_have_count(2)


def test_names_and_levels_stay_text(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    expect(page.locator("#rule-table").locator(CHARTS)).to_have_count(24)
    assert page.locator("b, img").count() == 0
    for part in ("h1", "header p", ".notice", "#importance", "#rule-table", "#decision"):
        assert MARKUP in page.inner_text(part)
    assert "it's <b>big</b>" in page.text_content(".definitions")
