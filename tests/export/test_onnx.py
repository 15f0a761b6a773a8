import json
from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsdt.limits import MAX_RULES
from nsdt.rules.conditions import LevelTable, SpecialTest
from nsdt.rules.rule import Rule, per_output
from nsdt.ruleset import RuleSet
from nsdt.table.cells import CellFormat
from nsdt.table.columns import CategoricalColumn, NumericColumn
from nsdt.table.objectives import Gamma, Softmax
from tests.export.onnx_runtime import assert_agrees, in_onnx, session_for
from tests.rules.hand_built import (
    OBJECTIVES,
    customers,
    random_rules,
    with_objective,
    with_special_codes,
)

X = customers()


def by_level(*levels):
    column = CategoricalColumn("x", levels)
    table = LevelTable(column, tuple(np.linspace(0.2, 1, len(levels))), 0.1, 0.0, 0)
    return RuleSet((column,), "y", (0, 1), -1.0, (Rule(2.0, (table,)),))


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)
def test_every_task_on_missing_infinite_and_unseen_values(objective):
    rules, _ = with_objective(random_rules(X, 30), objective, X)
    frame = X.copy()
    frame.loc[:3, "balance"] = [np.inf, -np.inf, np.nan, 1e308]
    frame.loc[4:5, "plan"] = ["never seen", "BASIC"]
    assert_agrees(rules, frame)
    assert_agrees(rules.crisp(), frame)
    assert_agrees(rules, frame[:1])
    assert len(in_onnx(rules, frame[:0])) == 0
    assert_agrees(replace(rules, rules=()), frame[:1])


@pytest.mark.parametrize("objective", [Softmax(3), Gamma()], ids=lambda o: o.name)
def test_huge_scores_do_not_overflow(objective):
    rules, _ = with_objective(random_rules(X), objective, X)
    huge = tuple(replace(rule, weight=per_output(rule.weights * 5000)) for rule in rules)
    assert_agrees(replace(rules, rules=huge), X)


def test_special_values_are_off_the_ramps():
    assert_agrees(*with_special_codes())


def test_a_special_value_in_either_width_and_a_percentage_that_is_refused():
    column = NumericColumn("x", (), 0, 0.3, cell_format=CellFormat(unit="%"), special=(-99.9,))
    rules = RuleSet((column,), "y", (0, 1), 0.0, (Rule(1.0, (SpecialTest(column, -99.9),)),))
    assert_agrees(rules, pd.DataFrame({"x": np.float32([-99.9, 0.12, np.inf, np.nan])}))
    with pytest.raises(Exception, match=r"x must hold 12% as 0\.12"):
        in_onnx(rules, pd.DataFrame({"x": [0.12, 12]}))


@pytest.mark.parametrize("labels", [(2, 7), (False, True), (0.0, 1.0), ("yes", "Да")])
def test_labels_keep_their_values(labels):
    assert_agrees(random_rules(X, labels=labels), X)


def test_the_rule_limit():
    assert_agrees(random_rules(X, MAX_RULES, 2, n_bins=2), X[:30])


def test_levels_in_other_spellings():
    rules = by_level("New York", "Zürich", "ΟΔΟΣ", "Straße", "a", "A", "x.*", "2024-01-05")
    texts = ["new  york", "NEW\u00a0YORK\r", "\ufeffZÜRICH", "Zu\u0308rich", "οδος", "STRASSE"]
    texts += [" a", "A ", "x.*", "xy", "2024-01-05 00:00:00", "N/A", " ", "New", None]
    assert_agrees(rules, pd.DataFrame({"x": texts}))


@settings(max_examples=20)
@given(st.lists(st.from_regex(r"[+-]?0?[0127]{1,4}([.,][05]{1,4})?", fullmatch=True), min_size=30))
def test_numbered_levels_in_any_spelling(texts):
    rules = by_level("0", "1", "2.5", "-7", "2.05", "1000", "0.5", "1,000")
    assert_agrees(rules, pd.DataFrame({"x": [*texts, "2,500", "2,5000", "7,000", "-0,000"]}))


def test_inputs_are_the_used_columns_whatever_their_names():
    names = ["probabilities", "prediction", "constant_0", "Unsqueeze_0", "a b/ü"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=names)
    rules = random_rules(frame, 10)
    with_unused = replace(rules, columns=(*rules.columns, CategoricalColumn("unused", ("a",))))
    assert [one.name for one in session_for(with_unused).get_inputs()] == names
    assert_agrees(rules, frame)


def test_the_file_has_standard_operators_the_digest_and_what_the_inputs_must_hold(tmp_path):
    rules = random_rules(X)
    notes = rules.to_onnx(tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    assert {node.domain for node in model.graph.node} == {"", "ai.onnx.ml"}
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert (metadata["digest"], json.loads(metadata["labels"])) == (rules.digest, ["no", "yes"])
    assert "joined: give doubles of seconds since 1970 in UTC" in model.doc_string
    assert model.doc_string.splitlines()[1:] == notes
