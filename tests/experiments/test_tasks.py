"""The performance protocol on many classes, amounts and counts."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import d2_tweedie_score, r2_score, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from nsdt.records.store import read_probabilities
from nsdt.reports.compare import compare_runs
from tests.experiments.own_code import steps

MODELS = ["dtree", "rforest", "knn", "gnsdt", "snn", "autoint", "ft_transformer", "tabm", "linear"]
PEERS = {"lightgbm": "lightgbm", "ebm": "interpret", "figs": "imodels"}
MODELS += [name for name, package in PEERS.items() if importlib.util.find_spec(package)]


@pytest.fixture(autouse=True)
def dataset(lab):
    lab.write("dataset/steps.yaml", "_target_: own_code.steps\ntarget: classes\n")


def run_one(lab, line):
    outcome = lab.run(f"dataset=steps budget=smoke {line}")
    assert outcome.status == 0, outcome.err
    [record] = lab.records()
    return record, read_probabilities("out", record), outcome.out


@pytest.mark.parametrize("model", MODELS)
def test_every_model_takes_three_classes(lab, model):
    record, test, _ = run_one(lab, f"model={model} fold=1")
    assert (record.data.task, record.data.n_positive, record.test_hits) == (
        "multiclass",
        None,
        None,
    )
    scores = record.metrics.test
    assert scores.auc == pytest.approx(roc_auc_score(test.y_true, test.y_proba, multi_class="ovr"))
    assert scores.accuracy == np.mean(test.y_proba.argmax(axis=1) == test.y_true) > 0.6


@pytest.mark.parametrize("model", MODELS)
def test_every_model_takes_counts_with_exposure(lab, model):
    record, test, out = run_one(lab, f"model={model} dataset.target=counts")
    data, scores = steps("counts"), record.metrics.test
    years = data.exposure[test.rows]
    np.testing.assert_array_equal(test.y_true, data.y[test.rows] / years)
    expected = d2_tweedie_score(test.y_true, test.y_proba, sample_weight=years, power=1)
    assert scores.deviance_explained == pytest.approx(expected)
    assert scores.deviance_explained > 0.3
    assert scores.auc is None
    assert f"deviance explained {expected:.4f}" in out


def test_the_datasets_loss_reaches_the_estimator(lab, monkeypatch):
    criteria, fit = [], DecisionTreeRegressor.fit

    def noted(self, X, y, sample_weight=None):
        criteria.append(self.criterion)
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(DecisionTreeRegressor, "fit", noted)
    for target in ("counts", "amounts"):
        lab.run(f"dataset=steps model=dtree dataset.target={target}")
    assert criteria == ["poisson", "squared_error"]


def test_a_regression_is_swept_overridden_and_compared(lab):
    line = "-m dataset=steps dataset.target=amounts model=dtree model.estimator.max_leaf_nodes=2,3"
    assert "validation deviance explained" in lab.run(line).out
    by_size = {record.n_splits + 1: record for record in lab.records()}
    test = read_probabilities("out", by_size[3])
    assert by_size[3].metrics.test.r2 == pytest.approx(r2_score(test.y_true, test.y_proba))
    assert by_size[2].overrides == {
        "dataset.target": "amounts",
        "model.estimator.max_leaf_nodes": 2,
    }
    table = compare_runs(Path("out")).table
    assert "Test deviance_explained" in table.header
    assert [row[-1][-1] for row in table.rows] == ["3", "2"]  # the better one first


def test_a_model_without_a_regressor_says_where_to_name_one(lab):
    lab.write("model/bayes.yaml", "_target_: sklearn.naive_bayes.GaussianNB\n")
    lab.write("model/vote.yaml", "_target_: sklearn.linear_model.RidgeClassifier\n")
    for model in ("bayes", "vote"):
        outcome = lab.run(f"dataset=steps dataset.target=amounts model={model}")
        assert outcome.status == 1
        assert f"name its regressor in regression/{model}.yaml" in outcome.err

    lab.write("regression/vote.yaml", "_target_: sklearn.linear_model.Ridge\nalpha: 2\n")
    lab.write("dataset/sums.yaml", "_target_: own_code.sums\n")
    assert lab.run("dataset=sums model=vote").status == 0
    [record] = lab.records()
    assert record.settings == {"_target_": "sklearn.linear_model.Ridge", "alpha": 2}
