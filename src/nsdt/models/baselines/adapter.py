"""Encoding, class balancing and a validation set for any scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.utils.validation import has_fit_parameter

from nsdt.errors import InputError
from nsdt.models.base import Classifier, Regressor, TableEstimator
from nsdt.models.baselines.features import Features
from nsdt.models.inputs import Inputs
from nsdt.models.settings import Allowed, one_of
from nsdt.models.training import GLOBAL_STATE_LOCK
from nsdt.table.columns import Floats
from nsdt.table.rows import Rows

VALIDATION_KEYWORDS = {
    "sklearn": "X_val",
    "lightgbm": "eval_X",
    "ebm": "bags",
    "aplr": "cv_observations",
}
THREAD_ARGUMENTS = ("n_jobs", "thread_count")
MAX_OVERSAMPLING = 10  # times the rows; balancing two classes needs less than 2
CLASSIFIER = Allowed(
    "a scikit-learn classifier with predict_proba",
    lambda value: hasattr(value, "predict_proba") and not isinstance(value, type),
)
REGRESSOR = Allowed(
    "a scikit-learn regressor",
    lambda v: hasattr(v, "__sklearn_tags__") and not isinstance(v, type) and is_regressor(v),
)


@dataclass(kw_only=True, repr=False, eq=False)
class _Wrapper(TableEstimator):
    estimator: BaseEstimator = field(kw_only=False)
    encoding: Annotated[str, one_of("one_hot", "ordered", "native")] = "one_hot"
    balancing: Annotated[str, one_of("weights", "oversampling")] = "weights"
    validation: Annotated[str | None, one_of(*VALIDATION_KEYWORDS).or_none()] = None
    n_jobs: int | None = None

    def _fit(self, inputs: Inputs) -> None:
        rows, val = inputs.split() if self.validation else (inputs.rows, None)
        self._features = Features(rows, inputs.objective)
        if self.balancing == "oversampling":
            rows = rows.take(oversample(rows.weight, inputs.seed))
            rows = Rows(rows.frame, replace(rows.target, class_weights=()), rows.y)
        self.estimator_ = self._fit_clone(self._new_estimator(inputs.seed), rows, val)

    def _new_estimator(self, seed: int) -> Any:
        """Clone the estimator, and set the seed and `n_jobs` in it and in those nested in it."""
        estimator = clone(self.estimator)
        params = estimator.get_params()
        for path in params:
            parent, _, name = path.rpartition("__")
            owner = params.get(parent, estimator)
            if name == "random_state":
                estimator.set_params(**{path: seed})
            elif name in THREAD_ARGUMENTS and self.n_jobs and not _deprecates_n_jobs(owner):
                estimator.set_params(**{path: self.n_jobs})
        return estimator

    def _fit_clone(self, estimator: Any, rows: Rows, val: Rows | None) -> Any:
        X, y, weight = self._encode(rows.frame), rows.y, rows.weight
        options: dict[str, Any] = {}
        if val is not None:
            keyword = VALIDATION_KEYWORDS[str(self.validation)]
            _require(estimator, keyword, f"set validation to None, not {self.validation!r}")
            X_val = self._encode(val.frame)
            if self.validation == "sklearn":
                options = {"X_val": X_val, "y_val": val.y, "sample_weight_val": val.weight}
            elif self.validation == "lightgbm":
                options = {"eval_X": X_val, "eval_y": val.y, "eval_sample_weight": [val.weight]}
            else:  # one table, in which each bag or fold marks its validation rows with -1
                X = pd.concat([X, X_val]) if self.encoding == "native" else np.vstack([X, X_val])
                y, weight = np.r_[y, val.y], np.r_[weight, val.weight]
                bag = np.repeat(np.array([1, -1], dtype=np.int8), [len(rows), len(val)])
                options = {keyword: np.tile(bag[:, None], getattr(estimator, "outer_bags", 1))}
        if self.encoding == "native" and has_fit_parameter(estimator, "cat_features"):
            options["cat_features"] = list(X.select_dtypes("category"))
        if (weight != 1).any():
            _require(estimator, "sample_weight", "set balancing to 'oversampling'")
            options["sample_weight"] = weight
        if hasattr(estimator, "outer_bags"):  # EBM
            with GLOBAL_STATE_LOCK, warnings.catch_warnings():
                # These are about EBM's plots, which nothing here draws.
                warnings.filterwarnings("ignore", "Missing values detected. Our visualizations")
                warnings.filterwarnings("ignore", "For multiclass we cannot currently visualize")
                estimator.fit(X, y, **options)
        else:
            estimator.fit(X, y, **options)
        return estimator

    def _encode(self, frame: pd.DataFrame) -> Any:
        if self.encoding == "one_hot":
            return self._features.one_hot(frame)
        if self.encoding == "ordered":
            return self._features.ordered(frame)
        return self._features.native(frame)


@dataclass(kw_only=True, repr=False, eq=False)
class Adapter(_Wrapper, Classifier):
    """Wraps a scikit-learn classifier so that it takes the same tables as the other models.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier with `predict_proba`. It is cloned, not changed.
    encoding : {"one_hot", "ordered", "native"}
        How the estimator gets categorical features: one-hot, as each level's log-odds in training,
        or as pandas categories. The first two also quantile-transform numeric features to a normal
        and flag missing values; "native" leaves them as NaN.
    balancing : {"weights", "oversampling"}
        How class and sample weights reach the estimator: as `sample_weight`, or as repeated rows.
    validation : {"sklearn", "lightgbm", "ebm", "aplr"}, optional
        The library whose convention the estimator's `fit` follows for a validation set. With None,
        it gets none and trains on all rows.
    class_weight : dict or "balanced", optional
        A weight per label.
    random_state : int or RandomState, optional
        Seeds the validation split and oversampling. A seed derived from it replaces every
        `random_state` in the estimator.
    n_jobs : int, optional
        Unless it is None, it replaces every `n_jobs` or `thread_count` in the estimator.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"age": range(20, 80), "plan": ["basic", "plus", "trial"] * 20})
    >>> model = Adapter(LogisticRegression()).fit(X, X["plan"] == "trial")
    >>> model.predict(pd.DataFrame({"age": 40, "plan": ["plus", "trial"]})).tolist()
    [False, True]
    """

    estimator: Annotated[BaseEstimator, CLASSIFIER] = field(kw_only=False)

    def _predict_proba(self, frame: pd.DataFrame) -> Floats:
        if len(frame) == 0:
            return np.empty((0, len(self.classes_)))
        proba = np.asarray(self.estimator_.predict_proba(self._encode(frame)), dtype=np.float64)
        # APLR sorts the class numbers as text, which puts 10 before 2.
        classes = getattr(self.estimator_, "classes_", range(proba.shape[1]))
        return proba[:, np.argsort(np.asarray(classes, dtype=float))]


@dataclass(kw_only=True, repr=False, eq=False)
class AdapterRegressor(_Wrapper, Regressor):
    """`Adapter` for a scikit-learn regressor.

    With exposure, the estimator fits `y / exposure`, and the exposure is its sample weight.

    Parameters
    ----------
    estimator : regressor
        It is cloned, not changed.
    loss : {"squared_error", "poisson", "gamma"}
        Decides which targets are accepted, and which entry of `by_loss` applies.
    by_loss : dict, optional
        For each loss, the parameters that make the estimator minimize it, such as
        `{"poisson": {"criterion": "poisson"}}`. Under a loss without an entry, it is left as it is.
    encoding, balancing, validation, random_state, n_jobs
        As in `Adapter`. "ordered" gives each level's mean target.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = pd.DataFrame({"plan": ["basic", "plus"] * 20})
    >>> model = AdapterRegressor(DecisionTreeRegressor()).fit(X, [2, 6] * 20, exposure=[2] * 40)
    >>> model.predict(X[:2]).tolist()
    [1.0, 3.0]
    """

    estimator: Annotated[BaseEstimator, REGRESSOR] = field(kw_only=False)
    by_loss: Mapping[str, Mapping[str, Any]] | None = None

    def _new_estimator(self, seed: int) -> Any:
        return super()._new_estimator(seed).set_params(**(self.by_loss or {}).get(self.loss, {}))

    def _predict(self, frame: pd.DataFrame) -> Floats:
        if len(frame) == 0:
            return np.empty(0)
        return np.asarray(self.estimator_.predict(self._encode(frame)), dtype=np.float64)


def _deprecates_n_jobs(estimator: Any) -> bool:
    """LogisticRegression warns about `n_jobs` from scikit-learn 1.8, and drops it in 1.10."""
    if isinstance(estimator, LogisticRegressionCV):
        return False
    return isinstance(estimator, LogisticRegression)


def _require(estimator: Any, keyword: str, remedy: str) -> None:
    if not has_fit_parameter(estimator, keyword):
        raise InputError(f"{type(estimator).__name__}.fit takes no {keyword}; {remedy}")


def oversample(weight: Floats, seed: int) -> NDArray[np.intp]:
    """Repeat rows in proportion to their weight, keeping each at least once.

    Parameters
    ----------
    weight : ndarray of shape (n_samples,)
        Positive weights.
    seed : int
        Decides which of several equal rows get the copies that rounding leaves over.

    Returns
    -------
    ndarray of int
        Sorted row indices.

    Examples
    --------
    >>> import numpy as np
    >>> oversample(np.array([0.5, 1.5, 0.5]), seed=0).tolist()
    [0, 1, 1, 1, 2]
    """
    copies = np.maximum(weight / max(weight.min(), weight.mean() / MAX_OVERSAMPLING), 1)
    # Rounding a running total, in random order, keeps the sum for each weight right.
    order = np.lexsort((np.random.default_rng(seed).random(len(weight)), weight))
    whole_copies = np.diff(np.floor(copies[order].cumsum() + 0.5), prepend=0).astype(np.intp)
    return np.sort(order.repeat(whole_copies))
