import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from nsdt.errors import InputError
from nsdt.models.baselines.adapter import Adapter, AdapterRegressor, oversample

X = pd.DataFrame({"a": np.arange(400.0)})
y = (np.arange(400) >= 300).astype(int)


def test_oversampling_balances_the_classes_and_drops_no_row():
    labels = np.random.default_rng(0).random(1000) < 0.07
    rows = oversample(np.where(labels, 1 / labels.mean(), 1 / (1 - labels.mean())), seed=0)
    copies = np.bincount(rows)
    assert copies[labels].sum() == copies[~labels].sum() == (~labels).sum()
    assert copies[labels].max() - copies[labels].min() == 1


def test_one_tiny_weight_does_not_blow_the_table_up():
    assert len(oversample(np.r_[1e-12, np.ones(99)], seed=0)) <= 1001


@pytest.mark.parametrize("balancing", ["weights", "oversampling"])
@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.25), ("balanced", 0.5)])
def test_class_weights_move_the_prior(balancing, class_weight, share):
    model = Adapter(LogisticRegression(), balancing=balancing, class_weight=class_weight)
    assert model.fit(X * 0, y).predict_proba(X)[:, 1] == pytest.approx(share, abs=1e-3)


def lightgbm():
    library = pytest.importorskip("lightgbm")
    return library.LGBMClassifier(early_stopping_round=3, verbosity=-1)


def ebm():
    library = pytest.importorskip("interpret.glassbox")
    return library.ExplainableBoostingClassifier(
        outer_bags=1, interactions=0, smoothing_rounds=0, learning_rate=0.1, max_rounds=300
    )


def aplr():
    return pytest.importorskip("aplr").APLRClassifier(m=300, v=0.1)


def sklearn():
    return HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [lightgbm, ebm, aplr, sklearn])
def test_validation_rows_stop_the_boosting(make):
    model = Adapter(make(), encoding="native", validation=make.__name__, class_weight="balanced")
    model.set_params(random_state=0, n_jobs=1)
    assert np.ptp(model.fit(X, y, X_val=X, y_val=y).predict_proba(X)[:, 1]) > 0.9
    assert np.ptp(model.fit(X, y, X_val=X, y_val=1 - y).predict_proba(X)[:, 1]) < 0.2


def test_the_encoding_is_learned_from_training_rows_only():
    model = Adapter(sklearn(), validation="sklearn", random_state=0)
    model.fit(X, y, X_val=X + 1000, y_val=y)
    assert model._features.numbers[0].knots.tolist() == X["a"].tolist()


def test_the_seed_and_threads_reach_a_copy_of_a_pipeline():
    pipeline = make_pipeline(RandomForestClassifier(2))
    forests = [
        Adapter(pipeline, random_state=s, n_jobs=2).fit(X, y).estimator_[0] for s in (0, 0, 1)
    ]
    assert forests[0].random_state == forests[1].random_state != forests[2].random_state
    assert forests[0].n_jobs == 2
    assert pipeline[0].random_state is None


class LogisticRegressionWithoutJobs(LogisticRegression):
    """The constructor of scikit-learn 1.10."""

    def __init__(self, *, random_state=None):
        super().__init__(random_state=random_state)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), make_pipeline(LogisticRegression()), LogisticRegressionWithoutJobs()],
    ids=["alone", "nested", "removed"],
)
def test_logistic_regression_is_not_given_n_jobs(estimator):
    assert Adapter(estimator, n_jobs=2).fit(X, y).score(X, y) > 0.95


def test_its_cross_validated_subclass_still_is():
    assert Adapter(LogisticRegressionCV(), n_jobs=2)._new_estimator(seed=0).n_jobs == 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Adapter(KNeighborsClassifier(), class_weight="balanced"), "balancing to 'oversampling'"),
        (Adapter(LinearSVC()), "estimator must be .* with predict_proba"),
        (Adapter(LogisticRegression(), encoding="onehot"), "encoding must be .* not 'onehot'"),
        (Adapter(LogisticRegression(), validation="ebm"), "LogisticRegression.fit takes no bags"),
    ],
)
def test_a_config_that_cannot_work_is_explained(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, y)


class ClassesAsText(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y.astype(str))


def test_probabilities_keep_their_classes_if_the_estimator_sorts_them_as_text():
    labels = np.arange(240) % 12
    towns = pd.DataFrame({"town": [f"t{label}" for label in labels]})
    assert Adapter(ClassesAsText()).fit(towns, labels).predict(towns).tolist() == labels.tolist()


def test_catboost_gets_the_levels_the_seed_and_the_threads():
    library = pytest.importorskip("catboost")
    quiet = {"verbose": False, "allow_writing_files": False}
    boost = library.CatBoostRegressor(iterations=5, random_state=0, thread_count=1, **quiet)
    model = AdapterRegressor(boost, encoding="native", random_state=1, n_jobs=2)
    fitted = model.fit(X.assign(town=list("ab") * 200), X["a"]).estimator_
    assert fitted.get_cat_feature_indices() == [1]
    assert fitted.get_params()["thread_count"] == 2
    assert fitted.random_seed_ != 0
