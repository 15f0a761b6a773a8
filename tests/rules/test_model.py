import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt import RuleSet
from nsdt.errors import InputError
from nsdt.rules import scoring
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule
from nsdt.table.columns import CategoricalColumn, NumericColumn
from tests.rules.hand_built import customers, measured, random_rules, with_codes

AGE = NumericColumn("age", edges=(30, 45, 60), low=18, high=90)
JOB = CategoricalColumn("job", levels=("clerk", "nurse", "smith, retired"))
YOUNG = BinTable(AGE, "le", truths=(0.9, 0.6, 0.45, 0.1), missing=0.5, node=0)
SMITH = LevelTable(JOB, truths=(0.0, 0.05, 1.0), other=0.0, missing=0.0, node=1)
RULES = RuleSet(
    (AGE, JOB), "churn", ("no", "yes"), -1.0, (Rule(3.0, (YOUNG,)), Rule(-2.0, (YOUNG, SMITH)))
)
ROWS = pd.DataFrame({"age": [30, 50, 70, None], "job": ["smith, retired", "nurse", "new", None]})


def test_known_contributions_predictions_and_agreement():
    expected = [[2.7, -1.8], [1.35, -0.045], [0.3, 0], [1.5, 0]]
    np.testing.assert_allclose(RULES.contributions(ROWS), expected)
    assert RULES.predict(ROWS).tolist() == ["no", "yes", "no", "yes"]
    assert RULES.crisp().decision_function(ROWS).tolist() == [0, -1, -1, -1]
    assert RULES.agreement(ROWS) == 0.5


def test_decoding_is_the_papers_and_printing_names_the_crossing_and_the_softness():
    assert (YOUNG.decoded_bin, YOUNG.decoded, SMITH.decoded) == (2, "60", ("smith, retired",))
    assert str(YOUNG) == "age ≤ 45  [truth 0.90→0.10, unsure over 30…60, missing 0.50]"
    assert str(SMITH) == (
        'job in {"smith, retired"}  [true ≥ 1.00, false ≤ 0.05, other 0.00, missing 0.00]'
    )
    assert replace(SMITH, truths=(1.0, 0.0, 1.0), other=1.0).reading == "job not in {nurse}"
    assert replace(SMITH, truths=(1.0, 1.0, 0.0)).reading == "job in {clerk, nurse}"
    faint = replace(YOUNG, truths=(0.4, 0.3, 0.2, 0.1))
    assert faint.reading == "age: truth varies from 0.10 to 0.50"
    assert replace(YOUNG, truths=(0.001,) * 4, missing=0.0).reading == "age: never"
    assert "and 1 more" in RULES.describe(1)
    assert RULES.to_frame()[["rule", "feature"]].to_numpy().tolist() == [
        [1, "age"],
        [2, "age"],
        [2, "job"],
    ]


@pytest.mark.parametrize(
    ("operator", "truths", "valid"),
    [
        ("le", (0.7, 0.9, 0.5, 0.1), True),  # only the order around the decoded bin counts
        ("le", (0.9, 0.5, 0.5, 0.1), False),
        ("le", (0.9, 0.5, 0.1, 0.7), False),
        ("gt", (0.1, 0.5, 0.6, 0.9), True),
        ("gt", (0.9, 0.6, 0.5, 0.1), False),
    ],
)
def test_numeric_validity(operator, truths, valid):
    assert replace(YOUNG, operator=operator, truths=truths).valid is valid


def test_validity_counts_a_shared_node_once():
    flat = replace(YOUNG, truths=(0.5,) * 4, node=2)
    vague = replace(SMITH, truths=(0.0, 0.5, 1.0), node=3)
    rules = replace(RULES, rules=(*RULES.rules, Rule(1.0, (flat, vague))))
    assert rules.validity() == {"numeric": 0.5, "categorical": 0.5}
    assert replace(RULES, rules=RULES.rules[:1]).validity()["categorical"] is None


def test_statistics():
    rows = pd.concat([ROWS] * 5)
    first, second = measured(replace(RULES, rules=RULES.rules[::-1]), rows, [1, 0, 0, 0] * 5)
    assert measured(RULES, rows[:16], [1, 0, 0, 0] * 4).rules[0].positive_rate is None  # four rows
    assert (first.weight, first.support, first.positive_rate) == (3.0, 0.25, 1.0)
    assert first.importance == pytest.approx(np.std([2.7, 1.35, 0.3, 1.5]))
    assert second.mean_output == pytest.approx((0.9 + 0.0225) / 4)


@pytest.mark.parametrize("kinds", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize(("n_conditions", "n_bins"), [(6, 40), (2, 4), (1, 200)])
def test_blocks_and_chunks_equal_a_product_taken_condition_by_condition(
    kinds, n_conditions, n_bins, monkeypatch
):
    monkeypatch.setattr(scoring, "CHUNK_ROWS", scoring.FEW_ROWS + 1)
    frame = customers(2 * scoring.CHUNK_ROWS + 40)  # the last chunk has few rows
    rules = random_rules(frame, n_rules=43, n_conditions=n_conditions, kinds=kinds, n_bins=n_bins)
    expected = [
        rule.weight
        * np.prod([c.truth(c.column.read(frame[c.column.name])) for c in rule.conditions], 0)
        for rule in rules
    ]
    np.testing.assert_allclose(rules.contributions(frame).T, expected, rtol=1e-12)
    logits = rules.intercept + np.sum(expected, axis=0)
    np.testing.assert_allclose(rules.decision_function(frame), logits, rtol=0, atol=1e-12)
    assert rules.predict_proba(frame[:0]).shape == (0, 2)


def test_a_pickle_holds_no_cache():
    fresh = replace(RULES)
    fresh.predict(ROWS)
    assert b"Scorer" not in pickle.dumps(fresh)


def test_loading_and_predicting_import_neither_torch_nor_scikit_learn(tmp_path):
    RULES.save(tmp_path / "model.json")
    code = (
        "import sys, nsdt; rules = nsdt.RuleSet.load('model.json');"
        "print(rules.predict([[50, 'nurse']])[0], {'torch', 'sklearn'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output == "yes set()\n"


def test_conditions_that_part_no_levels_say_what_they_do_part():
    assert replace(SMITH, truths=(1.0,) * 3, other=1.0).reading == "job is not missing"
    assert replace(SMITH, truths=(0.0,) * 3, other=1.0).reading == "job is a rare level"
    assert replace(YOUNG, truths=(0.1,) * 4, missing=0.9).reading == "age is missing"
    idle = replace(SMITH, truths=(1.0,) * 3, other=1.0, missing=0.99)
    _, line = str(Rule(1.0, (idle, YOUNG))).splitlines()[:2]
    assert line == "    and  job: truth varies from 0.99 to 1.00"


@pytest.mark.parametrize("other", [1.5, 7, True, "text"])
def test_a_few_rows_score_as_they_do_among_many(other):
    rules = replace(RULES, columns=(AGE,), rules=RULES.rules[:1])
    rows = pd.DataFrame({"other": other, "age": [30, 50, 70, None] * scoring.FEW_ROWS})
    np.testing.assert_allclose(rules.decision_function(rows[:4]), [1.7, 0.35, -0.7, 0.5])
    assert (rules.decision_function(rows[:4]) == rules.decision_function(rows)[:4]).all()


@pytest.mark.parametrize(
    ("name", "codes", "cells"),
    [
        ("age", ["-999"], [40, -999]),
        ("age", ["-999", "Refused"], ["40", " refused", "-999.0"]),
        ("age", ["-999.9"], np.array([40, -999.9], np.float32)),
        ("age", ["99999999"], np.array([40, 99999999], np.float32)),
        ("age", ["inf"], [40, np.inf]),
        ("age", ["-999"], pd.array([40, -999, None], "Int64")),
        ("joined", ["1900-01-01"], pd.to_datetime(["2021-05-01", "1900-01-01"], utc=True)),
        ("joined", ["1900-01-01", "never"], ["2021-05-01", "1900-01-01 00:00", "Never"]),
        ("plan", ["unknown"], pd.Categorical(["plus", "Unknown", None])),
        ("plan", ["99"], [7, 99]),
    ],
)
def test_the_codes_that_training_read_as_missing_score_as_missing(name, codes, cells):
    plain = random_rules(customers())
    coded = with_codes(plain, **{name: codes})
    rows = customers().dropna().iloc[[0] * len(cells)].assign(**{name: cells})
    before = rows.copy()
    blank = rows.assign(**{name: [cells[0], *[None] * (len(cells) - 1)]})
    np.testing.assert_array_equal(coded.contributions(rows), plain.contributions(blank))
    pd.testing.assert_frame_equal(rows, before)


def test_a_series_is_one_row_that_is_matched_by_name():
    rows = [row for _, row in ROWS[["job", "age"]].iterrows()]
    expected = RULES.decision_function(ROWS).tolist()
    assert [RULES.decision_function(row).item() for row in rows] == expected
    assert RULES.decision_function(rows).tolist() == expected
    assert len(RULES.contributions(rows[0])) == 1
    with pytest.raises(InputError, match="lacks 'job'"):
        RULES.predict(rows[0][["age"]])


def test_a_list_of_series_without_names_is_matched_by_position():
    assert RULES.predict([pd.Series([50, "nurse"])]).tolist() == ["yes"]


@pytest.mark.parametrize(
    ("X", "way_out"), [(ROWS["age"], r"X\.to_frame\(\)"), ((50, "nurse"), r"pass \[X\]")]
)
def test_other_input_of_one_dimension_is_refused_with_a_way_out_that_works(X, way_out):
    with pytest.raises(InputError, match=way_out):
        RULES.predict(X)
