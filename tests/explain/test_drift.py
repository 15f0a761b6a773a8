from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.explain.drift import Drift
from nsdt.rules.rule import Rule
from nsdt.table.objectives import SquaredError
from tests.explain import churn
from tests.explain.loans import PLAIN, WEIGHTS, X, Y, draw, typed
from tests.rules.hand_built import measured


def verdicts(model, frame):
    return model.drift(frame).set_index("name")["verdict"]


def test_the_stability_index_of_a_known_shift(rules):
    new = X.assign(plan=np.where(np.arange(len(X)) % 10, "basic", "plus"))
    before = (X["plan"] == "basic").mean()
    expected = (0.9 - before) * np.log(0.9 / before) + (before - 0.9) * np.log(0.1 / (1 - before))
    index = rules.drift(new).set_index("name")["psi"]
    assert index["plan"] == pytest.approx(expected, abs=0.01)
    assert index["age"] < 0.001


@pytest.mark.parametrize(("value", "later"), [(0.0, 1e-30), (0.1, 0.099), (1.7e9, 1.7e9 + 1)])
def test_a_column_that_was_constant_can_move(value, later):
    model = typed(PLAIN, X.assign(fee=value))
    assert verdicts(model, X.assign(fee=later))["fee"] == "large shift"
    assert verdicts(model, X.assign(fee=np.float32(value)))["fee"] == "stable"


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-10), (0, 1e10), (1000, 1e-4)])
def test_the_index_of_the_score_does_not_depend_on_its_unit(rules, offset, unit):
    scaled = tuple(replace(rule, weight=unit * rule.weight) for rule in rules)
    model = replace(rules, rules=scaled, intercept=offset, labels=(), objective=SquaredError())
    older = X.assign(age=X["age"] + 25)
    row = measured(model, X, np.zeros(len(X))).drift(older).iloc[0]
    assert (row["verdict"], row["psi"]) == ("large shift", rules.drift(older)["psi"][0])


def test_weighted_rows_are_compared_with_weighted_rows(rules):
    model = rules.refit(X, Y, keep_weights=True, sample_weight=pd.Series(WEIGHTS, name="w"))
    assert model.drift(X.assign(w=WEIGHTS))["psi"].max() < 1e-6
    assert verdicts(model, X)["age"] == "large shift"


@pytest.mark.parametrize(
    ("n_rows", "factor", "warns"),
    [(500, 12, True), (500, 1, False), (30, 1, False), (3, 12, False)],
)
def test_only_a_batch_that_plainly_moved_gets_a_warning(rules, n_rows, factor, warns):
    new, drift = draw(n_rows, 1)[0], Drift(rules)
    drift.count(rules.read(new.assign(income=factor * new["income"])))
    assert [text[:18] for text in drift.warnings()] == ["'income' has moved"] * warns


@pytest.mark.parametrize(
    ("training", "n_missing", "n_rows", "warns"),
    [
        (0, 5, 100, False),
        (0, 6, 100, True),
        (0, 4, 10, False),
        (0, 1, 1, True),
        (0.2, 44, 100, False),
        (0.2, 46, 100, True),
        (0.8, 85, 100, False),
        (0.8, 100, 100, True),
    ],
)
def test_missing_values_warn_past_the_documented_share(training, n_missing, n_rows, warns):
    young = replace(churn.YOUNG, column=replace(churn.AGE, missing_share=training))
    model = churn.model(Rule(1.0, (young,)))
    drift = Drift(model)
    for age in [np.nan] * n_missing + [30] * (n_rows - n_missing):
        drift.count(model.read(pd.DataFrame({"age": [age]})))
    assert len(drift.warnings()) == warns
