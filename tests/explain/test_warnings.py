from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nsdt.datasets import planted
from nsdt.explain.drift import Drift
from nsdt.rules.rule import Rule
from nsdt.table.objectives import Gamma, Logistic, Softmax
from nsdt.workflow.cautions import leak_warnings
from tests.explain import churn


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
    drift = Drift(churn.model(Rule(1.0, (young,))))
    for age in [np.nan] * n_missing + [30] * (n_rows - n_missing):
        drift.add(pd.DataFrame({"age": [age], "height": np.nan}), {})
    assert len(drift.warnings()) == warns


def test_only_columns_that_give_the_target_away_warn():
    data = planted.load(n_rows=1000)
    X = data.X.assign(
        refund=np.where(data.y, data.X["income"], np.nan),
        days=data.y + data.X["debt_ratio"] / 2,
        serial=np.arange(1000).astype(str),
    )
    assert list(leak_warnings(X, data.y, Logistic())) == ["refund", "days"]


def test_leaks_are_found_for_amounts_and_many_classes():
    rng = np.random.default_rng(0)
    price = rng.lognormal(size=900)
    X = pd.DataFrame({"tax": price * 0.2, "size": price * rng.lognormal(0, 0.3, 900)})
    assert list(leak_warnings(X, price, Gamma())) == ["tax"]
    assert list(leak_warnings(X, np.digitize(price, [0.7, 1.5]), Softmax(3))) == ["tax"]


def test_noise_in_a_small_wide_table_does_not_warn():
    X = pd.DataFrame(np.random.default_rng(0).random((60, 300))).rename(columns=str)
    assert leak_warnings(X, np.arange(60) < 12, Logistic()) == {}
    assert leak_warnings(X, np.arange(60) ** 2.0, Gamma()) == {}
