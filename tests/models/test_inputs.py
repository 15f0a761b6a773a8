import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from nsdt.models.baselines.adapter import Adapter
from nsdt.models.inputs import check_inputs

X = pd.DataFrame({"x": np.arange(200.0), "role": np.arange(200) // 10})
Y = np.arange(200) % 2


class KeepsItsRows(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, X_val=None, y_val=None, sample_weight_val=None):
        self.train_, self.val_ = X, X_val
        return self

    def predict_proba(self, X):
        raise NotImplementedError


@pytest.mark.parametrize("role", ["groups", "time"])
def test_validation_holds_out_whole_groups_or_the_latest_rows(role):
    model = Adapter(KeepsItsRows(), encoding="native", validation="sklearn", random_state=0)
    seen = model.fit(X, Y, **{role: "role"}).estimator_
    trained_on = set(seen.train_["x0"] // 10)
    assert (len(trained_on), len(seen.val_), model.n_features_in_) == (17, 30, 1)
    assert (trained_on == set(range(17))) == (role == "time")


def test_a_named_weight_column_weights_the_validation_rows_too():
    table = X.assign(role=X.role + 0.5)
    _, val = check_inputs(table, Y, "role", seed=0, X_val=table[9:11], y_val=Y[9:11]).split()
    assert val.weight.tolist() == [0.5, 1.5]
