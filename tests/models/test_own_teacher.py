import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from nsdt import RampRulesClassifier, RampRulesRegressor
from nsdt.errors import InputError
from nsdt.fitting.ramp import teacher as default_teacher


def draw(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, rng.random(n_rows) < expit(2 * X["a"] + 2 * (X["b"] > 0) * (X["c"] > 0))


def fitted_text(X, y, **settings):
    return str(RampRulesClassifier(max_rules=6, random_state=0, **settings).fit(X, y).rules_)


def test_the_default_teacher_never_sees_the_validation_rows(monkeypatch):
    seen = []

    class Watched(HistGradientBoostingClassifier):
        def fit(self, X, y, **held_out):
            seen.append(len(X) + len(held_out["X_val"]))
            return super().fit(X, y, **held_out)

    monkeypatch.setattr(default_teacher, "HistGradientBoostingClassifier", Watched)
    X_val, y_val = draw(300, seed=1)
    RampRulesClassifier(max_rules=6, random_state=0).fit(*draw(500), X_val=X_val, y_val=y_val)
    assert seen == [500] * 5


def test_a_seed_gives_the_same_rules_on_one_thread_and_two():
    texts = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            texts.append(fitted_text(*draw(1500)))
    assert texts[0] == texts[1]


def test_an_unfitted_teacher_is_cloned_and_seeded():
    forest = RandomForestClassifier(10, min_samples_leaf=10)
    assert fitted_text(*draw(400), teacher=forest) == fitted_text(*draw(400), teacher=forest)
    assert forest.random_state is None
    assert not hasattr(forest, "classes_")


def test_a_fitted_teacher_is_imitated_even_against_the_labels():
    X, y = draw(1000)
    black_box = LogisticRegression().fit(X, X["d"] + np.random.default_rng(1).normal(size=1000) > 0)
    model = RampRulesClassifier(teacher=black_box, random_state=0).fit(X, y)
    assert np.abs(model.predict_proba(X) - black_box.predict_proba(X)).mean() < 0.02


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("forest", "'boosting', None or an estimator"),
        (LogisticRegression, "'boosting', None or an estimator"),
        (LinearRegression(), "needs a predict_proba method"),
        (LogisticRegression().fit(draw(50)[0], ["p", "q"] * 25), "the teacher has the classes"),
    ],
)
def test_a_teacher_that_cannot_be_used_is_refused(bad, message):
    with pytest.raises(InputError, match=message):
        fitted_text(*draw(100), teacher=bad)


@pytest.mark.parametrize("choice", ["boosting", None])
def test_rules_come_close_to_the_true_probabilities(choice):
    model = RampRulesClassifier(teacher=choice, random_state=0).fit(*draw(3000))
    X, y = draw(5000, seed=1)
    best = roc_auc_score(y, X["a"] + (X["b"] > 0) * (X["c"] > 0))
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > best - 0.01


def test_a_default_fit_does_not_import_torch():
    program = (
        "import sys, nsdt\n"
        "nsdt.RampRulesClassifier().fit([[i] for i in range(80)], [0] * 40 + [1] * 40)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("n_claims", [1, 2, 4])
def test_counts_too_rare_for_the_default_teacher_are_fitted_without_it(n_claims):
    X, _ = draw(200)
    model = RampRulesRegressor(loss="poisson", random_state=0).fit(X, np.arange(200) < n_claims)
    assert not model.rules_.refitting.has_teacher
    assert model.predict(X).mean() == pytest.approx(n_claims / 200, rel=0.1)


@pytest.mark.parametrize("estimator", [RampRulesClassifier, RampRulesRegressor])
@pytest.mark.parametrize(("usual", "special"), [(np.nan, None), (99, {"sparse": [99]})])
def test_the_default_teacher_takes_a_column_with_one_known_value(estimator, usual, special):
    X, y = draw(300)
    X["sparse"] = np.where(X.index == 7, 1, usual)
    model = estimator(max_rules=4, special=special, random_state=0).fit(X, y)
    assert np.argmax(model.feature_importances_) == 0


@pytest.mark.parametrize(
    ("estimator", "own", "outcomes"),
    [
        (RampRulesRegressor, LinearRegression(), [100.0, 300.0, 200.0]),
        (RampRulesClassifier, LogisticRegression(), [0, 1, 2]),
    ],
)
def test_an_unfitted_teacher_can_tell_levels_apart_for_any_target(estimator, own, outcomes):
    X, y = pd.DataFrame({"zone": list("abc") * 100}), outcomes * 100
    assert estimator(teacher=own, random_state=0).fit(X, y).score(X, y) > 0.99


def test_a_rule_set_teaches_by_its_own_order_of_labels():
    X, y = draw(300)
    rules = RampRulesClassifier(teacher=None, random_state=0).fit(X, y).rules_
    flipped = replace(rules, labels=(True, False))  # as after `nsdt fit --positive False`
    model = RampRulesClassifier(teacher=flipped, max_rules=6, random_state=0).fit(X, ~y)
    assert np.mean(model.predict(X) == flipped.predict(X)) > 0.9
    with pytest.raises(InputError, match="the teacher has the classes"):
        fitted_text(X, np.where(y, "p", "q"), teacher=rules)
    with pytest.raises(InputError, match="give a regressor"):
        RampRulesRegressor(teacher=rules).fit(X, X["a"])


@pytest.mark.parametrize(
    ("estimator", "bad", "message"),
    [
        (RampRulesClassifier, SimpleNamespace(predict_proba=lambda X: X["a"]), r"\(100, 2\)"),
        (RampRulesClassifier, SimpleNamespace(predict_proba=lambda X: X[["a", "b"]]), "not scores"),
        (RampRulesRegressor, SimpleNamespace(predict=lambda X: X["a"][:7]), r"\(100,\)"),
        (RampRulesRegressor, SimpleNamespace(predict=lambda X: X[["a", "b"]]), r"\(100,\)"),
        (RampRulesRegressor, LogisticRegression().fit(*draw(50)), "give a regressor"),
    ],
)
def test_a_teacher_that_predicts_something_else_is_refused(estimator, bad, message):
    with pytest.raises(InputError, match=message):
        estimator(teacher=bad).fit(*draw(100))


def test_a_pipeline_within_a_teacher_gets_the_columns_by_name():
    columns = make_column_transformer(("passthrough", ["a", "b"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1.0]}, cv=2)
    assert fitted_text(*draw(200), teacher=search) == fitted_text(*draw(200), teacher=pipeline)


@pytest.mark.parametrize("table", [dict, pl.LazyFrame])
def test_rows_of_weight_0_are_left_out_of_any_table_for_a_teacher(table):
    X, y = draw(200)
    model = RampRulesClassifier(teacher=LogisticRegression().fit(X, y), max_rules=4, random_state=0)
    expected = str(model.fit(X, y, X.index % 3).rules_)
    assert str(model.fit(table(X.to_dict("list")), y, X.index % 3).rules_) == expected
