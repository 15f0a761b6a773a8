from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from nsdt.rules.model import Refitting
from tests.explain.loans import X, Y


def test_scores_agree_with_scipy_and_scikit_learn_in_each_group(rules):
    scores = rules.evaluate(X, Y, by="plan")
    for name, rows in (("basic", X["plan"] == "basic"), ("plus", X["plan"] == "plus")):
        p, y = rules.predict_proba(X[rows])[:, 1], Y[rows] == "fine"
        assert scores.loc[name, "gini"] == pytest.approx(2 * roc_auc_score(y, p) - 1)
        assert scores.loc[name, "ks"] == pytest.approx(ks_2samp(p[y], p[~y]).statistic)


def test_gains_count_every_row_from_the_highest_prediction(rules):
    gains = rules.gains(X, Y)
    assert gains["n_rows"].sum() == len(X)
    assert gains["lowest_prediction"].is_monotonic_decreasing
    assert np.average(gains["mean_actual"], weights=gains["n_rows"]) == pytest.approx(
        (Y == "fine").mean()
    )


def test_the_remembered_weights_count_rows_and_class_weights_do_not(rules):
    counts = np.where(np.arange(len(X)) % 7, 1 + 2 * (Y == "bad"), 0)
    model = replace(rules, sample_weight="n", refitting=Refitting(class_weights=(9, 1)))
    unlabelled = counts == 0  # and such rows need no weight
    frame, y = X.assign(n=np.where(unlabelled, np.nan, counts)), np.where(unlabelled, None, Y)
    repeated = rules.evaluate(X.loc[X.index.repeat(counts)], Y.repeat(counts))
    pd.testing.assert_frame_equal(model.evaluate(frame, y).iloc[:, 1:], repeated.iloc[:, 1:])
