import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from nsdt.explain.html.page import build_page, render
from nsdt.rules.conditions import LevelSet
from nsdt.rules.rule import Rule
from nsdt.table.columns import CategoricalColumn
from nsdt.table.objectives import Softmax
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
    content = build_page(RULES, X, RULES.labels * 150, source=MARKUP, notices=[MARKUP])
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
    assert "it's <b>big</b>" in page.text_content("#rule-table")


def opened(browser, rules, frame, **options):
    page = browser.new_page(offline=True, **options)
    page.set_content(render(build_page(rules, frame, np.resize(rules.labels, len(frame)))))
    return page


@pytest.mark.parametrize("n_rules", [12, 128])
def test_a_phone_needs_no_sideways_scrolling(browser, n_rules):
    frame = X.rename(columns={"age": "AgeOfTheApplicantInWholeYearsOnTheDayOfTheApplication"})
    page = opened(
        browser, random_rules(frame, n_rules), frame, viewport={"width": 390, "height": 800}
    )
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = page.locator("#rule-table td.number, #decision summary").evaluate_all(
        "cells => cells.map(cell => cell.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > n_rules
    assert all(box["right"] <= 390 and box["height"] < 100 for box in boxes)


def test_print_shows_every_rule_whatever_the_search(page):
    every_rule = shown_rules(page)
    page.get_by_role("searchbox").fill("no such feature")
    page.emulate_media(media="print")
    assert shown_rules(page) == every_rule
    expect(page.locator("#rule-table thead")).to_contain_text("Support", use_inner_text=True)
    expect(page.locator("#rule-table button:visible")).to_have_count(0)  # they print only once
    is_clipped = "e => e.parentElement.scrollHeight > e.parentElement.clientHeight + 1"
    assert not page.locator("#rule-table").evaluate(is_clipped)


def test_a_search_for_a_level_finds_the_rules_that_bear_on_it(browser):
    sex = CategoricalColumn("sex", ("female", "male", "not\u00a0stated"))
    sets = [("in", ("female",)), ("in", ("male",)), ("not in", ("not\u00a0stated",))]
    rules = tuple(Rule(3.0 - i, (LevelSet(sex, *s, 0.0),)) for i, s in enumerate(sets))
    frame = pd.DataFrame({"sex": sex.levels * 10})
    page = opened(browser, replace(RULES, columns=(sex,), rules=rules), frame)
    assert "not\u00a0stated" in page.text_content("#rule-3")
    page.get_by_role("searchbox").fill("male")
    assert [page.is_visible(f"#rule-{number}") for number in (1, 2, 3)] == [False, True, True]


def test_a_dark_screen_gets_a_dark_page(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")

    assert brightness("dark") < 50 < 200 < brightness("light")


def test_any_text_is_found(browser):
    pay = CategoricalColumn("Pay by", ("Bank transfer (automatic)", "Cash", "Two cheques"))
    rules = tuple(
        Rule(i - 1.5, (LevelSet(pay, "in", (x,), 0.0),)) for i, x in enumerate(pay.levels)
    )
    frame = pd.DataFrame({"Pay by": pay.levels * 10})
    page = opened(browser, replace(RULES, columns=(pay,), rules=rules), frame)
    queries = {"Pay by in {Two cheques}": 3, "automatic": 1, "rule 2": 2, "-1.50": 1, "cash pay": 2}
    for query, number in queries.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#rule-table tbody tr:visible")).to_have_id(f"rule-{number}")
    page.get_by_role("searchbox").fill("ROC curve")
    expect(page.locator("#elsewhere a")).to_have_text("Scores")


def test_seven_classes_fit_a_phone_and_each_can_be_picked(browser):
    labels = ("brickface", "cement", "foliage", "grass", "path", "sky", "window")
    rules = tuple(Rule(tuple(np.arange(7.0) * r.weight), r.conditions) for r in RULES.rules[:3])
    model = replace(RULES, labels=labels, intercept=(0.0,) * 7, rules=rules, objective=Softmax(7))
    page = opened(browser, model, X, viewport={"width": 390, "height": 800})
    expect(page.locator("#confusion td:visible")).to_have_count(49)
    assert page.locator("#confusion").bounding_box()["width"] < 390
    lines = "#effects figure:has(polyline) >> nth=0 >> polyline:not(.unpicked)"
    expect(page.locator(lines)).to_have_count(7)
    page.get_by_label("grass").check()
    expect(page.locator(lines)).to_have_attribute("data-class", "3")
