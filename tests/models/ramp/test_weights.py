import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from nsdt import RampRulesClassifier


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers([6, 5, 4], size=(n_rows, 3)), columns=list("abc"))
    log_odds = 0.5 * X["a"] - 0.5 * X["b"] + 1.2 * (X["c"] == 0) * (X["a"] > 2) - 1
    return X, (rng.random(n_rows) < expit(log_odds)).astype(int)


def auc(model):
    X, y = draw(20_000, seed=9)
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("teacher", ["boosting", None])
def test_rows_grouped_with_their_counts_fit_as_well_as_the_rows(teacher):
    X, y = draw(20_000, seed=0)
    groups = X.assign(y=y).value_counts().reset_index()
    assert len(groups) == 240
    model = RampRulesClassifier(teacher=teacher, random_state=0)
    of_rows = auc(model.fit(X, y))
    assert auc(model.fit(groups[X.columns], groups["y"], groups["count"])) > of_rows - 0.01


@pytest.mark.parametrize("heavy_row", range(3))
def test_one_heavy_row_does_not_hide_the_others(heavy_row):
    X, y = draw(2000, seed=0)
    weight = np.where(np.arange(2000) == heavy_row, 1000, 1)
    peer = lightgbm.LGBMClassifier(learning_rate=0.05, n_jobs=1, verbose=-1).fit(X, y, weight)
    model = RampRulesClassifier(random_state=0).fit(X, y, weight)
    assert auc(model) > auc(peer) - 0.03
