"""Ramp rules as text, and back."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from nsdt import RuleSet
from nsdt.errors import InputError
from nsdt.rules.conditions import LevelSet, MissingTest, Ramp
from nsdt.rules.editing import is_unedited, read_rules
from nsdt.rules.model import Refitting
from nsdt.rules.rule import Rule
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.objectives import Softmax
from tests.explain import churn
from tests.rules.hand_built import (
    OBJECTIVES,
    customers,
    random_rules,
    with_objective,
    with_special_codes,
)

MODEL = churn.model(churn.DEBT_UNLESS_PRO)
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RNG.integers(18, 80, 4000),
        "debt": RNG.random(4000),
        "plan": RNG.choice(["basic", "pro"], 4000),
    }
)
Y = np.where(RNG.random(4000) < expit(MODEL.decision_function(X) + (X["age"] > 60)), "yes", "no")

KEYWORDS = ["and", "or", "if", "is", "in", "not", "to", "above", "missing", "intercept", "weights"]
PIECES = [*KEYWORDS, "AND", "If", "1", "+2", *" ,#\"\\{}[]()…“”'<=:\n\r\t\x85\u00a0\u2028\x1b"]
awkward = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=4).map("".join)
awkward |= st.lists(st.sampled_from(PIECES[:14]), min_size=1, max_size=3).map(" ".join)
numbers = st.floats(-1e59, 1e59)


def conditions(text, model=MODEL):
    return [rule.conditions for rule in read_rules(model, text, keep_weights=False).rules]


@pytest.mark.filterwarnings("ignore:the rule on line")
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)
def test_unedited_text_gives_the_same_scores_to_the_last_digit(objective):
    frame = customers()
    rules, y = with_objective(random_rules(frame, 30, kinds=(1,)), objective, frame)
    again = rules.refit(frame[:90], y[:90], rules=rules.to_text(), keep_weights=True)
    assert [rule.weight for rule in again] != [rule.weight for rule in rules]  # renumbered
    np.testing.assert_array_equal(again.decision_function(frame), rules.decision_function(frame))


def test_special_values_survive():
    rules, _ = with_special_codes()
    assert conditions(rules.to_text(), rules) == [rule.conditions for rule in rules]


@settings(max_examples=300)
@given(
    st.lists(awkward, min_size=3, max_size=3, unique=True),
    st.lists(awkward, min_size=3, max_size=3, unique=True),
    st.tuples(numbers, numbers).map(sorted),
    st.floats(-6e10, 2e11),
    st.floats(0, 1),
)
def test_any_names_levels_labels_and_numbers_survive(names, levels, ends, moment, missing):
    number = NumericColumn(names[0], (), 0, 1)
    date = NumericColumn(names[1], (), 0, 1, is_date=True)
    text = CategoricalColumn(names[2], tuple(levels), usual=levels[0])
    written = [
        (Ramp(number, "above", *ends, missing), Ramp(date, "below", moment, moment + 1, 1.0)),
        (LevelSet(text, "in", tuple(levels[1:]), 1.0), MissingTest(number, 0.0)),
        tuple(LevelSet(text, side, (), truth) for side in ("in", "not in") for truth in (0, 1)),
    ]
    for weight, objective in ((ends[0], OBJECTIVES[0]), ((*ends, missing), Softmax(3))):
        rules = tuple(Rule(weight, parts) for parts in written)
        labels = tuple(levels[: max(2, objective.n_outputs)])
        model = RuleSet((number, date, text), names[0], labels, weight, rules, {}, objective)
        edited = read_rules(model, model.to_text(), keep_weights=True)
        assert (edited.intercept, edited.rules) == (weight, rules)


@settings(max_examples=300)
@given(st.integers(0, 90), st.integers(0, 6), awkward)
def test_any_edit_is_read_or_refused_with_a_message(start, length, inserted):
    text = (
        "intercept -2\n\n+2.00  debt above 0…1 [missing 0.5]\n and  plan not in {pro}\nif age < 3"
    )
    try:
        assert all(conditions(text[:start] + inserted + text[start + length :]))
    except InputError as error:
        message = str(error)
    else:
        message = "line 1"
    assert message.startswith(("line ", "there is no line"))


@pytest.mark.parametrize(
    "typed",
    [
        "+1 age above 40...60 and plan in {pro, basic}",
        "\ufeffIf  Age above 40 to 60  # retired\r\nAnd\tplan in { 'PRO', “basic”, }\r\n",
        "+1 IF AGE Above 40 TO 60 AND plan IN {pro, basic} [Missing 0]",
        "+1 age above 40…60\n# if unsure, ask\n# and debt above 1\n and plan in {pro, basic}",
        "Rule 4\n+1 age above 40…60\nand plan in {pro,basic}\n(covers 3%; actual 4%, expected 5%)",
        "age > 40..60\nand plan in {pro,basic}",
        "Rule 4, importance 0.1\n−0.69 (×0.5)\n if age above 40…60\n and plan in {basic, pro}\n"
        "(covers 3.0% of rows)",
    ],
)
def test_a_rule_may_be_typed_in_many_ways(typed):
    ramp = Ramp(churn.AGE, "above", 40, 60, 0)
    assert conditions(typed) == [(ramp, LevelSet(churn.PLAN, "in", ("basic", "pro"), 0))]


def test_keywords_take_any_case_and_spacing_and_names_keep_theirs():
    late = NumericColumn("Days In Arrears AND Fees", (), 0, 9)
    model = replace(MODEL, columns=(late, churn.PLAN))
    text = "if Days In Arrears AND Fees Is  Not\tMissing AND plan not\tIN {pro}"
    assert conditions(text, model) == [(MissingTest(late, 0), churn.NOT_PRO)]


@pytest.mark.parametrize(
    "start", ["#  +1 age abve 3", "# if age above 3", "## age > 3", "# Rule 2 covers 9% of rows."]
)
def test_a_condition_under_a_first_line_that_is_commented_out_is_refused(start):
    with pytest.raises(InputError, match="line 3: 'and' follows no rule"):
        conditions(f"+1 debt above 0…1\n{start}\n    and plan in {{pro}}")


def test_the_text_is_ordered_by_column_and_shows_whether_it_was_edited():
    ramps = [(churn.AGE, 60, 70), (churn.DEBT, 0, 1), (churn.AGE, 20, 60)]
    rules = [Rule(1.0, (Ramp(column, "above", low, high, 0),)) for column, low, high in ramps]
    text = churn.model(churn.DEBT_UNLESS_PRO, *rules).to_text()
    assert re.findall(r"# Rule (\d)", text) == ["4", "2", "3", "1"]
    assert is_unedited(text)
    assert not any(map(is_unedited, [text.replace("60", "61"), text + "if age > 3\n", ""]))


def test_levels_that_look_like_comparisons_need_no_quotes():
    band = CategoricalColumn("band", ("<5", "<10", "10+"), usual="<5")
    edited = read_rules(replace(MODEL, columns=(band,)), "if band in {<5, <10}", keep_weights=False)
    assert edited.rules[0].conditions[0].levels == ("<5", "<10")


def test_a_rule_of_ones_own_gets_its_weight_and_statistics():
    new = MODEL.refit(X, Y, rules=MODEL.to_text() + "\nif age above 60\n")
    (added,) = (rule for rule in new if rule.conditions[0].column.name == "age")
    assert added.weight == pytest.approx(1, abs=0.2)
    assert added.support == (X["age"] > 60).mean()
    assert added.positive_rate == pytest.approx((Y[X["age"] > 60] == "yes").mean())


def test_a_moved_threshold_and_a_dropped_condition_take_effect():
    text = MODEL.to_text().replace("0…1", "0.5…0.7").replace("    and  plan", "# and  plan")
    new = MODEL.refit(X[["debt"]], Y, rules=text, keep_weights=True)
    assert new.decision_function({"debt": [0.4, 0.6, 0.8]}) == pytest.approx([-2, -1, 0])
    assert new.rules[0].support == (X["debt"] > 0.6).mean()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("+1 agee above 3", "did you mean 'age'"),
        ("+1 age abve 3", "did you mean 'above' for 'abve'"),
        ("+1 age above 60…40", "write age above 40…60"),
        ("+1 age above 1,000", "'1,000' is not a number"),
        ("+1 age above -1e308…1e308", "too far out"),
        ("+1 age >= 3", "or age above 3 for a step"),
        ("+1 age ≤ 3", "or age below 3 for a step"),
        ("+1 age in {3}", "takes 'above' or 'below'"),
        ("+1 30 < age <= 40", "write age above 30 and age below 40"),
        ("+1 age is 96", "fit again with --special"),
        ("+1 age above 3 [missing 2]", "from 0 to 1"),
        ("+1 age above 3 or debt above 1", "write two rules"),
        ("+1 plan in {basik}", "did you mean 'basic'"),
        ("+1 plan = pro", "write it like plan in {pro}"),
        ("+1 plan != pro", "write it like plan not in {pro}"),
        ("+1 plan is not pro", "write it like plan not in {pro}"),
        ("+1 plan not in ('pro', 'plus')", "write it like plan not in {pro, plus}"),
        ("+1 plan above 3", "write it like plan in {basic, family}"),
        ('+1 plan in {"basic}', "a quote is not closed"),
        ("+1,5 age above 3", "'+1,5' is not a number"),
        ("+1e99 age above 3", "too large"),
        ("+1 (×5) age above 3", "is not exp(+1)"),
        ("+0.004 (×1.009) age above 3", "is not exp(+0.004)"),
        ("+1", "has no condition"),
        ("and age above 3", "follows no rule"),
        ("if age above 3", "no weight to keep"),
        ("intercept 1", "a second intercept"),
        ("-1 debt above 0…1", "never falls as 'debt' rises; change the weight's sign"),
        ("+1 debt above 0…1 and debt below 2…3", "no weight of this rule keeps to that"),
        ("+1 debt above 0…1 and height above 3", "keeps 'height' in rules of its own"),
        (str(MODEL).splitlines()[0], "nsdt rules MODEL --out"),
    ],
)
def test_a_mistake_gets_its_line_and_a_suggestion(line, message):
    model = replace(MODEL, refitting=Refitting(monotonic={"debt": 1}, no_interaction=["height"]))
    with pytest.raises(InputError, match=r"^line 3: ") as raised:
        model.refit(X, Y, rules=f"intercept 0\n\n{line}", keep_weights=True)
    assert message in str(raised.value)


def test_a_rule_that_does_nothing_is_named():
    model = replace(MODEL, refitting=Refitting(monotonic={"age": -1}))
    with pytest.warns(UserWarning, match=r"line 2 is left out.*monotonic constraints"):
        assert len(model.refit(X, Y, rules="if debt above 0…1\nif age above 60")) == 1
    with pytest.warns(UserWarning, match="line 2 is true for none"):
        model.refit(X, Y, rules="intercept 0\n+1 debt above 7", keep_weights=True)


@pytest.mark.parametrize("keep_weights", [False, True])
def test_a_repeated_rule_is_named(keep_weights):
    text = "intercept 0\n+1 debt above 0…1 and age above 60\n+1 age > 60 and debt above 0…1"
    with pytest.warns(UserWarning, match="line 3 repeats the one on line 2"):
        MODEL.refit(X, Y, rules=text, keep_weights=keep_weights)


def test_learned_curves_are_refused():
    with pytest.raises(InputError, match="only ramp rules"):
        churn.model().to_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_commands_take_the_file_as_an_editor_saves_it(nsdt, tmp_path, monkeypatch, encoding):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")
    X.assign(churn=Y).to_csv("rows.csv", index=False)
    assert nsdt("rules", "model.json", "--out", "rules.txt").status == 0
    path = tmp_path / "rules.txt"
    path.write_text(path.read_text("utf-8") + "\n+0.5 age above 60\n", encoding, newline="\r\n")
    command = "refit model.json rows.csv --rules rules.txt --keep-weights --out new.json"
    result = nsdt(*command.split())
    if encoding == "cp1252":
        assert "save it as plain text in UTF-8" in result.err
    else:
        assert "describe rows.csv, and `nsdt drift` compares with it" in result.out
        change = RuleSet.load("new.json").decision_function(X) - MODEL.decision_function(X)
        assert change == pytest.approx(0.5 * (X["age"] > 60).to_numpy())
