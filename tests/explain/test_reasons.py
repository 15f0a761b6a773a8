from dataclasses import fields, replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from nsdt import RuleSet
from nsdt.datasets import planted
from nsdt.errors import InputError
from nsdt.explain.reasons import (
    average_scores,
    explain_row,
    feature_effects,
    reasons,
)
from nsdt.rules.conditions import LevelSet, Ramp
from nsdt.rules.rule import Rule
from nsdt.table.cells import CellFormat
from nsdt.table.columns import NumericColumn
from nsdt.table.schema import learn_columns
from tests.explain import churn
from tests.explain.loans import PLAIN, RELATED, X, Y, typed
from tests.rules.hand_built import measured, with_formats

ROWS = pd.DataFrame(
    {
        "age": [30, 60, 30, np.nan],
        "debt": [0.1, np.inf, 0.5, np.nan],
        "plan": ["basic", "basic", "unseen", None],
        "height": 170,
    }
)


def test_the_example_in_the_docs():
    effects = feature_effects(churn.model(churn.YOUNG_AND_BASIC), ROWS[:3])
    assert effects.columns.tolist() == ["age", "plan"]
    np.testing.assert_allclose(effects, [[1.2, 2.4], [-1.2, 0.8], [0.2, -0.6]])


@pytest.mark.parametrize("has_shares", [False, True])
def test_effects_sum_to_the_distance_from_the_training_average(has_shares):
    twice = Rule(-1.0, (churn.YOUNG, churn.BASIC, churn.NOT_PRO, churn.IN_DEBT))
    rules = measured(churn.model(*churn.model(), twice), ROWS, np.array([1, 0, 1, 0])).rules
    model = churn.model(*rules)
    model = measured(model, ROWS, np.zeros(4)) if has_shares else model
    logits = model.decision_function(ROWS)
    assert average_scores(model) == pytest.approx([logits.mean()])
    np.testing.assert_allclose(feature_effects(model, ROWS).sum(axis=1), logits - logits.mean())


@pytest.mark.parametrize("n_features", [1, 2, 3, 6])
def test_effects_are_shapley_values(n_features):
    truths, means = np.random.default_rng(0).random((2, n_features))
    columns = [NumericColumn(f"x{i}", (), mean, mean) for i, mean in enumerate(means)]
    ramps = tuple(Ramp(column, "above", 0, 1, 0) for column in columns)
    model = RuleSet(tuple(columns), "y", (0, 1), 0, (Rule(1.0, ramps, mean_output=means.prod()),))
    orders, expected = list(permutations(range(n_features))), np.zeros(n_features)
    for order in orders:
        factors = means.copy()
        for j in order:
            before, factors[j] = factors.prod(), truths[j]
            expected[j] += (factors.prod() - before) / len(orders)
    np.testing.assert_allclose(feature_effects(model, truths[None]), [expected])


def test_a_split_between_equal_weights_is_no_reason():
    sides = [Ramp(churn.UNUSED, side, 160, 190, 0.5) for side in ("above", "below")]
    halves = [Rule(4.0, (churn.YOUNG, churn.BASIC, side)) for side in sides]
    model = churn.model(*measured(churn.model(*halves), ROWS, np.zeros(4)))
    np.testing.assert_allclose(feature_effects(model, ROWS)["height"], 0, atol=1e-12)


@pytest.mark.parametrize("has_shares", [False, True])
def test_the_top_reasons_on_planted_are_the_rule_that_fired(has_shares):
    data = planted.load()
    columns = {column.name: column for column in learn_columns(data.X, n_bins=21)}

    def condition(c):
        if c.operator == "in":
            return LevelSet(columns[c.feature], "in", c.value, 0)
        side = "above" if c.operator == "gt" else "below"
        return Ramp(columns[c.feature], side, c.value + 1e-6, c.value + 1e-6, 0)

    rules = [Rule(rule.weight, tuple(map(condition, rule.conditions))) for rule in planted.RULES]
    model = RuleSet(tuple(columns.values()), "y", (0, 1), planted.INTERCEPT, tuple(rules))
    model = replace(model, rules=measured(model, data.X, data.y).rules)
    model = measured(model, data.X, data.y) if has_shares else model
    top = model.reasons(data.X, 9)
    assert not top.isin(planted.IRRELEVANT).any(axis=None)
    fired = np.array([rule.holds(data.X) for rule in planted.RULES])
    for rule, holds in zip(planted.RULES, fired, strict=True):
        alone = top[holds & (fired.sum(axis=0) == 1)]
        pairs = set(map(frozenset, alone[["reason_1", "reason_2"]].to_numpy()))
        assert pairs == {frozenset(c.feature for c in rule.conditions)}
        assert (alone["reason_2_effect"] > 0).all()


def test_a_model_without_rules_has_no_reasons():
    assert replace(churn.model(), rules=()).reasons(ROWS, 3).shape == (4, 0)


def test_reasons_toward_a_label_are_only_what_pushed_that_way(rules):
    row = {"age": 70, "income": 5000, "plan": "basic"}
    against, in_favour = (rules.reasons(row, 3, toward=label).iloc[0] for label in ("bad", "fine"))
    assert against[["reason_1", "reason_2"]].tolist() == ["age", "plan"]
    assert in_favour["reason_1"] == "income"
    assert pd.isna([against["reason_3"], in_favour["reason_2"]]).all()
    assert against["reason_2_value"] == "basic"
    assert against["reason_1_effect"] == pytest.approx(-1, abs=0.05)  # in log-odds of "fine"


def test_a_reason_keeps_its_code_in_another_model(rules):
    row = {"age": 70, "income": 5000, "plan": "plus"}
    first, second = (m.reasons(row, 1, toward="bad") for m in (rules, typed("-3 age above 30…40")))
    assert first["reason_1_code"].item() == second["reason_1_code"].item()
    assert first["reason_1_code"].item() != rules.reasons(row, 1, "fine")["reason_1_code"].item()


def test_an_unknown_direction_lists_the_labels(rules):
    with pytest.raises(InputError, match=r"'bad'.*'fine'"):
        rules.reasons(X, toward="declined")


def test_the_digest_follows_the_scores_and_nothing_else(rules, tmp_path):
    rules.save(tmp_path / "model.json")
    assert RuleSet.load(tmp_path / "model.json").digest == rules.digest
    assert replace(rules, notes={"signed": True}).digest == rules.digest
    edits = [("-2", "-2.01"), ("40…", "41…"), ("basic", "plus"), ("age above", "age below")]
    others = [typed(PLAIN.replace(*edit)) for edit in edits] + [replace(rules, intercept=0.51)]
    assert len({model.digest for model in (rules, *others)}) == 6


def test_the_digest_follows_every_way_of_reading_a_cell(rules):
    ways = {"missing_codes": ("99",), "decimal": ",", "day_first": True, "unit": "%"}
    ways |= {"is_recorded": False, "first_year": 1930, "has_suffixes": True}
    assert set(ways) == {field.name for field in fields(CellFormat)}
    others = [with_formats(rules, age=CellFormat(**{name: way})) for name, way in ways.items()]
    assert len({model.digest for model in (rules, *others)}) == 1 + len(ways)


def test_the_digest_changes_with_the_rows_that_reasons_compare_with(joined):
    young = (RELATED["age"] < 50).to_numpy()
    # Shuffling a column keeps every column's shares, and changes only the rules' mean outputs.
    shuffled = RELATED.assign(senior=RELATED["senior"].to_numpy()[::-1])
    for frame, y in [(RELATED[young], Y[young]), (shuffled, Y)]:
        again = joined.refit(frame, y, keep_weights=True)
        assert (again.predict_proba(RELATED) == joined.predict_proba(RELATED)).all()
        assert not again.reasons(RELATED).equals(joined.reasons(RELATED))
        assert again.digest != joined.digest
    assert joined.refit(RELATED, Y, keep_weights=True).digest == joined.digest


def test_reasons_add_up_when_rules_join_correlated_columns(joined):
    scores = joined.decision_function(RELATED)
    np.testing.assert_allclose(feature_effects(joined, RELATED).sum(axis=1), scores - scores.mean())


def test_a_reading_gives_the_same_reasons_and_an_unknown_level_stays_as_written():
    model = churn.model(churn.YOUNG_AND_BASIC)
    expected = model.reasons(ROWS, 2, toward="no")
    assert expected.loc[2, "reason_1_value"] == "unseen"
    pd.testing.assert_frame_equal(reasons(model, model.read(ROWS), 2, "no", ROWS), expected)


def test_a_row_is_explained_twice_with_one_total(joined):
    row = RELATED[:1].assign(income=3141.592653589793)
    why, score = explain_row(joined, row), joined.decision_function(row).item()
    assert why.average + sum(effect for *_, effect in why.reasons) == pytest.approx(score)
    assert why.intercept + sum(step.contribution for step in why.steps) == pytest.approx(score)
    assert {name: value for name, value, _ in why.reasons}["income"] == "3141.59"


@pytest.mark.parametrize("method", ["reasons", "review", "report", "plot"])
def test_what_assumes_a_product_refuses_another_t_norm(joined, method):
    with pytest.raises(InputError, match=r"product.*minimum|minimum.*product"):
        getattr(replace(joined, tnorm="minimum"), method)("age" if method == "plot" else RELATED)
