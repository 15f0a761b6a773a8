"""A teacher that the user supplies: any scikit-learn estimator, fitted or not."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # public, despite its name
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from nsdt.errors import InputError, quote_all
from nsdt.fitting.sample import Array
from nsdt.models.base import TableEstimator
from nsdt.models.baselines.features import Features
from nsdt.models.inputs import Inputs
from nsdt.ruleset import RuleSet


def predicted_targets(teacher: Any, inputs: Inputs) -> Array:
    """Return the teacher's predictions for `inputs.rows`, as (n_outputs, n_rows) targets.

    A fitted teacher is used as it is, and an unfitted one is cloned. A fitted one, and one that
    is or holds a Pipeline, get X as it was given. Any other gets it as numbers without gaps, which
    every estimator takes.
    """
    rows, method = inputs.rows, "predict_proba" if len(inputs.classes) else "predict"
    if not hasattr(teacher, method):
        raise InputError(f"the teacher needs a {method} method, and {teacher!r} has none")
    is_fitted = _is_fitted(teacher)
    if is_fitted or _preprocesses(teacher):
        X = _given_rows(inputs)
    else:
        X = Features(rows, inputs.objective).ordered(rows.frame)
    if not is_fitted:
        teacher = _fitted_clone(teacher, X, inputs)
    if not len(inputs.classes) and _classes_of(teacher):
        raise InputError("the teacher predicts classes, and y is an amount; give a regressor")
    predictions = np.asarray(getattr(teacher, method)(X), dtype=np.float64)
    if not np.isfinite(predictions).all():
        raise InputError("the teacher predicts NaN or infinity for some rows; choose another")
    if len(inputs.classes):
        predictions = _by_class(predictions, teacher, inputs.classes.tolist(), len(rows))
        if not is_fitted and _takes_weights(teacher):
            return inputs.objective.targets_from(predictions)
        predictions = predictions * (
            rows.target.class_weights or 1.0
        )  # Bayes' rule, for the new priors
        predictions /= predictions.sum(axis=1, keepdims=True)
        return inputs.objective.targets_from(predictions)
    _check_shape(predictions, (len(rows),), (len(rows), 1))
    if inputs.objective.link_name == "log":  # a teacher under another loss may predict below 0
        predictions = predictions.clip(np.average(rows.y, weights=rows.weight) / 1000)
    return inputs.objective.targets_from(predictions)


def _is_fitted(teacher: Any) -> bool:
    if not hasattr(teacher, "get_params"):  # a plain object that predicts, such as a RuleSet
        return True
    try:
        check_is_fitted(teacher)
    except NotFittedError:
        return False
    return True


def _preprocesses(teacher: Any) -> bool:
    parts = [teacher, *teacher.get_params().values()]  # a grid search may hold a Pipeline
    return any(isinstance(part, Pipeline | TableEstimator) for part in parts)


def _given_rows(inputs: Inputs) -> Any:
    """Return X as it was given, without the rows whose weight is 0."""
    X = inputs.given_X
    if inputs.is_kept is None:
        return X
    if isinstance(X, Mapping) or hasattr(X, "collect"):  # a dict or a lazy frame has no row index
        return inputs.rows.frame
    return _safe_indexing(X, np.flatnonzero(inputs.is_kept))


def _takes_weights(teacher: Any) -> bool:
    last = teacher[-1] if isinstance(teacher, Pipeline) else teacher
    return bool(has_fit_parameter(last, "sample_weight"))


def _fitted_clone(teacher: Any, X: Any, inputs: Inputs) -> Any:
    rows, teacher = inputs.rows, clone(teacher)
    unseeded = [
        name
        for name, value in teacher.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    teacher.set_params(**dict.fromkeys(unseeded, inputs.seed))
    weights = {}
    if np.ptp(rows.weight) and _takes_weights(teacher):
        prefix = f"{teacher.steps[-1][0]}__" if isinstance(teacher, Pipeline) else ""
        weights[f"{prefix}sample_weight"] = rows.weight / rows.weight.mean()
    teacher.fit(X, inputs.classes[rows.y] if len(inputs.classes) else rows.y, **weights)
    return teacher


def _by_class(probabilities: Array, teacher: Any, classes: list[Any], n_rows: int) -> Array:
    """Return the teacher's probabilities in the order of `classes`."""
    known = _classes_of(teacher) or classes
    if set(known) != set(classes):
        raise InputError(
            f"the teacher has the classes {quote_all(known)}, and y has {quote_all(classes)}; "
            "fit the teacher on the same labels, or pass it unfitted"
        )
    _check_shape(probabilities, (n_rows, len(classes)))
    if (probabilities < 0).any() or not probabilities.any(axis=1).all():
        raise InputError(
            "the teacher's predict_proba gives negative values, or 0 for every class of a row; "
            "have it return probabilities, not scores"
        )
    return probabilities[:, [known.index(label) for label in classes]]


def _classes_of(teacher: Any) -> list[Any]:
    if isinstance(teacher, RuleSet):
        return list(teacher.labels)
    return list(np.asarray(getattr(teacher, "classes_", ())).tolist())


def _check_shape(predictions: Array, *allowed: tuple[int, ...]) -> None:
    if predictions.shape not in allowed:
        raise InputError(
            f"the teacher's predictions have shape {predictions.shape}; have it return {allowed[0]}"
        )
