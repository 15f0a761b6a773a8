import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.explain.html.charts import interval_chart
from nsdt.explain.html.page import build_page, render
from nsdt.rules.conditions import BinTable, LevelSet, Ramp
from nsdt.rules.model import Refitting
from nsdt.rules.rule import Rule
from nsdt.ruleset import RuleSet
from nsdt.table.columns import NumericColumn
from nsdt.table.objectives import Poisson, Softmax, SquaredError
from nsdt.table.schema import learn_columns
from tests.explain import churn, loans
from tests.rules.hand_built import OBJECTIVES, customers, measured, random_rules, with_objective

X = customers()
Y = np.array(["no", "yes"] * 150, dtype=object)


def test_the_waterfall_ends_at_the_rows_log_odds():
    rules = random_rules(X, 30)
    decision = build_page(rules, X, Y, row=8).decision
    starts, ends = zip(*((bar.start, bar.end) for bar in decision.bars), strict=True)
    assert starts == (0, *ends[:-1])
    assert ends[-1] == pytest.approx(rules.decision_function(X)[7])
    assert decision.bars[-1].title == "22 other rules"
    assert decision.actual == "yes"


def test_the_default_row_is_the_likeliest_and_a_bad_row_is_refused():
    rules = random_rules(X)
    assert build_page(rules, X, Y).decision.explanation.prediction == pytest.approx(
        rules.predict_proba(X)[:, 1].max()
    )
    for row in (0, 301):
        with pytest.raises(InputError, match="from 1 to 300"):
            build_page(rules, X, Y, row=row)


def test_trust_and_importance_have_known_answers():
    x, idle = NumericColumn("x", (1.5, 2.5, 3.5), 1, 4), NumericColumn("idle", (), 0, 1)
    rule = Rule(4.0, (BinTable(x, "gt", (0.0, 0.3, 0.7, 1.0), 0.0, 0),), mean_output=0.5)
    frame = pd.DataFrame({"x": [1, 2, 3, 4] * 2, "idle": 0})
    page = build_page(RuleSet((x, idle), "y", (0, 1), -1.0, (rule,)), frame, [0, 1, 1, 1] * 2)
    assert page.agreement == 0.75  # only at x = 2 does the soft truth tip the balance
    assert (page.quality.model.accuracy, page.quality.crisp.accuracy) == (1, 0.75)
    assert page.importance == {"x": pytest.approx((2 + 0.8 + 0.8 + 2) / 4)}


def test_conditions_that_always_hold_share_a_line():
    frame = pd.DataFrame({"age": [30], "debt": 0.1, "plan": "basic", "height": 180})
    html = render(build_page(churn.model(churn.WITH_IDLE), frame, None))
    listed = re.findall(r'<span class="condition[^>]*>(.*?)</span>', html)
    assert listed == ["age ≤ 40", "debt, height: truth varies from 0.99 to 1.00"]
    assert html.count('aria-label="Truth by') == 1
    assert f'<td>{listed[1]}</td><td></td><td class="number">0.98</td>' in html


@pytest.mark.parametrize(
    ("rules", "frame", "y", "words"),
    [
        (replace(random_rules(X), rules=()), X, Y, "The model has no rules"),
        (random_rules(X), X, None, "nothing to score"),
        (random_rules(X), X, np.where(np.arange(300) < 100, Y, np.nan), "the 100 labelled rows"),
        (random_rules(X), X[:1], Y[:1], "Measured on 1 row."),
        (random_rules(X), X.assign(age=np.nan, balance=np.inf), Y, "12 rules with 24 conditions"),
        (random_rules(X, kinds=[1]), X, Y, "exactly what the model computes"),
        (random_rules(X.set_axis(range(5), axis=1)), X.set_axis(range(5), axis=1), Y, "5 of 5"),
    ],
    ids=["no rules", "no labels", "some labels", "one row", "no finite", "ramps", "integer names"],
)
def test_odd_inputs_give_a_whole_page(rules, frame, y, words):
    html = render(build_page(rules, frame, y))
    assert words in html
    assert not re.search(r"\b(nan|None)\b", html)


def test_a_large_model_gives_a_small_file():
    html = render(build_page(random_rules(X, 128, 8, kinds=[0], n_bins=21), X, Y))
    assert html.count('aria-label="Truth by') + html.count('<ul class="levels">') == 128 * 8
    assert len(html) < 2_000_000


def test_a_notebook_gets_a_table_and_a_report_with_text_as_text(rules, tmp_path):
    marked = replace(rules, target="<b>")
    marked.report(loans.X, loans.Y, tmp_path / "report.html")
    for html in (marked._repr_html_(), (tmp_path / "report.html").read_text("utf-8")):
        assert ("<table" in html, "&lt;b&gt;" in html, "<b>" in html) == (True, True, False)
    assert rules.digest in html
    with pytest.raises(InputError, match="print"):
        rules.report(loans.X, loans.Y, tmp_path / "report.pdf")


@pytest.mark.parametrize("weights", [None, loans.WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize("objective", OBJECTIVES[:4], ids=lambda objective: objective.name)
def test_each_effect_is_the_change_in_the_mean_score(joined, objective, weights):
    frame = loans.RELATED
    model, _ = with_objective(joined, objective, frame)
    page = build_page(model, frame, sample_weight=weights)
    for name, chart in page.effects.items():
        drawn = [(level, effects) for level, _, effects in chart.rows]
        if chart.lines.size:
            drawn = list(zip(page.features[name].grid, chart.lines.T, strict=True))[::50]
        assert len(drawn) > 1
        for value, effects in drawn:
            np.testing.assert_allclose(effects, loans.moved(model, frame, name, value, weights))


@pytest.mark.parametrize("objective", OBJECTIVES[:4], ids=lambda objective: objective.name)
def test_whole_weights_draw_what_repeated_rows_would(joined, objective):
    model, y = with_objective(joined, objective, loans.RELATED)
    counts = np.where(loans.X["age"] > 60, 3, 1)
    weighted = build_page(replace(model, sample_weight="n"), loans.RELATED.assign(n=counts), y)
    repeated = build_page(model, loans.RELATED.loc[loans.X.index.repeat(counts)], y.repeat(counts))
    main = objective.main_metric
    for part in [
        lambda page: getattr(page.quality.model, main),
        lambda page: [dot[:2] for dot in page.quality.plots[-1].dots],
        lambda page: page.quality.confusion,
        lambda page: [*page.importance.values(), page.crisp_change, page.agreement or 0],
        lambda page: page.features["senior"].shares,
        lambda page: page.features["age"].heights,
    ]:
        np.testing.assert_allclose(part(weighted), part(repeated))
    assert "Every score, share and chart is weighted by n." in render(weighted)


def test_other_weights_than_the_fits_are_named_as_such(rules):
    model, other = replace(rules, sample_weight="w"), pd.Series(loans.WEIGHTS, name="v")
    html = render(build_page(model, loans.X, sample_weight=other))
    assert ("chart is weighted by v." in html, "training rows, weighted by w." in html) == (1, 1)


def test_the_page_says_how_the_model_was_fitted(rules):
    notes = {"cautions": ["the scores are rough"], "evaluation": "Then it saw all rows."}
    notes["scores"] = {"rules": rules.evaluate(loans.X, loans.Y).iloc[0].to_dict()}
    balanced = Refitting(class_weights=(3, 1))
    model = replace(rules, notes=notes, refitting=balanced, sample_weight="w")
    html = render(build_page(model, loans.X))
    for words in ["scores are rough", "saw all rows", "probabilities overstate", "Unweighted"]:
        assert html.count(words) == 1


def test_a_count_is_shown_with_its_exposure_and_effects_as_multipliers(rules):
    double = Rule(np.log(2), (LevelSet(rules.columns[2], "in", ("plus",), 0.0),), mean_output=0.5)
    fields = {"objective": Poisson(), "labels": (), "target": "claims", "exposure": "years"}
    model = replace(rules, rules=(double,), intercept=np.log(0.1), **fields)
    frame = pd.DataFrame({"plan": ["plus", "basic"] * 5, "years": 0.25})
    html = render(build_page(model, frame, [1] + [0] * 9))
    assert "Its exposure is 0.25, so the expected claims is 0.05. The actual claims is 1." in html
    assert re.findall(r'<span class="number">(.*?)<', html) == ["×1.41", "×0.707"]
    assert "and its exposure, years" in render(build_page(model, frame[["plan"]]))


def test_every_class_has_one_colour_and_its_score_in_the_waterfall(joined):
    weights = np.random.default_rng(0).normal(size=(len(joined), 7))
    rules = tuple(Rule(tuple(w), r.conditions) for w, r in zip(weights, joined, strict=True))
    model = RuleSet(joined.columns, "y", tuple("abcdefg"), (0.0,) * 7, rules, objective=Softmax(7))
    page = build_page(model, loans.RELATED, row=1)
    series = re.findall(r'data-class="(\d)" style="--series:var\(--class-(\d)', render(page))
    assert series == [(str(k), str(k)) for k in range(7)] * 7  # the key, 2 curves and 4 levels
    _, scores, probabilities = zip(*page.decision.explanation.classes, strict=True)
    assert np.exp(scores) / np.exp(scores).sum() == pytest.approx(probabilities)
    assert render(page).partition('id="class-scores"')[2].partition("</table")[0].count("<tr") == 8


@pytest.mark.parametrize("n_rows", [2, 9, 40, 400])
def test_no_row_but_the_explained_one_can_be_read(n_rows):
    """The model is as an earlier release saved it, with exact extremes and rare levels."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "pay": rng.uniform(2e4, 9e4, n_rows),
            "born": pd.Timestamp("1980-01-01") + pd.to_timedelta(np.arange(n_rows) * 9, "D"),
            "town": "Leeds",
        }
    )
    frame.iloc[-1] = [987654.0, pd.Timestamp("1911-07-23"), "Tinyville"]
    pay, born, town = columns = learn_columns(frame)
    conditions = [Ramp(pay, "above", 3e4, 8e4, 0.5), Ramp(born, "above", 3.2e8, 3.3e8, 0.5)]
    conditions.append(LevelSet(town, "in", ("Leeds",), 0))
    rules = tuple(Rule(1.0, (condition,)) for condition in conditions)
    model = RuleSet(columns, "cost", (), 0.0, rules, objective=SquaredError())
    y = np.append(rng.normal(2, 1, n_rows - 1), 4321.0)
    model = replace(model, rules=measured(model, frame, rng.normal(2, 1, n_rows)).rules)
    page = build_page(model, frame, y, row=1)
    assert not re.search("987,?654|1911-07-23|Tinyville|4,?321", render(page))
    if page.quality:
        *grid, calibration = page.quality.plots
        assert min(int(tip.split()[0]) for *_, tip in calibration.dots) >= 5
        assert sum(len(plot.cells) for plot in grid) <= n_rows / 5


def test_numbers_and_names_are_written_as_a_person_would():
    frame = pd.DataFrame({"rate": np.linspace(1e-4, 7.593331990113138e-05, 20), "city": "دبي"})
    rate, city = columns = learn_columns(frame)
    rule = Rule(1e5, (Ramp(rate, "below", 7e-5, 9e-5, 0), LevelSet(city, "in", ("دبي",), 0)))
    model = RuleSet(columns, "price", (), 4e5, (rule,), objective=SquaredError())
    html = render(build_page(model, frame, np.full(20, 439226.0)))
    for words in ["0.00007…0.00009", ">0.0000759333<", "is 439,226.", "<bdi>دبي</bdi> <small>"]:
        assert words in html


def test_the_page_and_the_notebook_show_the_card_with_its_joint_rules(joined):
    model = loans.with_bands(joined)
    n_basic = (loans.X["plan"] == "basic").sum()
    for html in (render(build_page(model, loans.RELATED)), model._repr_html_()):
        text = " ".join(re.sub("<[^>]*>", " ", html).split())
        assert re.search(rf"basic -1.00 -2.10 to -0.40 {n_basic:,} ", text)
        assert "age above 40…60 and senior in {yes} +2.00 +0.90 to +4.10 " in text
    assert "Scorecard" not in render(build_page(random_rules(X), X))


def test_a_band_follows_the_cards_intervals_between_its_breakpoints():
    frame = loans.X.assign(age=loans.X["age"].mask(loans.X.index < 20))
    page = build_page(
        loans.with_bands(loans.typed("+1 age above 60…70\n+3 age is missing", frame)), frame
    )
    ramp = np.clip(page.features["age"].grid / 10 - 6, 0, 1)
    chart = interval_chart(page.card.tables[0], page.features["age"])
    lines = [part.lines[0] for part in (chart, *chart.bounds)]
    np.testing.assert_allclose(lines, [ramp, ramp / 2 - 0.1, 2 * ramp + 0.1], atol=1e-12)
    assert [part.rows[0][2] for part in (chart, *chart.bounds)] == [[3], [1.4], [6.1]]
    assert render(page).count('<polygon class="band"') == 1
