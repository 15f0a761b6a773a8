"""The default teacher's boosted part: scikit-learn's histogram boosting, stopped early."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.sample import Array, Sample
from nsdt.table.columns import Column

N_BINS = 128
MAX_LEAVES = 31
LEARNING_RATE = 0.15
MAX_TREES = 300
PATIENCE = 8


class BoostedModel:
    def __init__(self, sample: Sample, columns: Sequence[Column], constraints: Constraints) -> None:
        self.sample = sample
        self.X, column_settings = _features(sample, columns, constraints)
        self.settings = column_settings | {
            "learning_rate": LEARNING_RATE,
            "max_iter": MAX_TREES,
            "max_leaf_nodes": MAX_LEAVES,
            "min_samples_leaf": int(np.clip(len(sample) // 60, 2, 20)),
            "l2_regularization": 1.0,
            "max_features": 0.5 if self.X.shape[1] > 4 else 1.0,
            "early_stopping": True,
            "n_iter_no_change": PATIENCE,
            "tol": 1e-4,
        }

    def scores(self, is_training: Array, seed: int) -> Array:
        """Fit on the training rows until the others stop gaining. Return every row's scores."""
        X, y, objective, stops = self.X, self.sample.y, self.sample.objective, ~is_training
        weights = {}
        if np.ptp(self.sample.weight):  # scikit-learn is quicker without weights
            weight = self.sample.weight / self.sample.weight.mean()
            weights = {"sample_weight": weight[is_training], "sample_weight_val": weight[stops]}
        make_model = HistGradientBoostingClassifier
        if objective.task == "regression":
            make_model = partial(HistGradientBoostingRegressor, objective.name)
        model = make_model(random_state=seed, **self.settings)
        model.fit(
            _filled(X[is_training]), y[is_training], X_val=X[stops], y_val=y[stops], **weights
        )
        if objective.task == "regression":
            predictions = model.predict(X)
        else:
            predictions = np.zeros((len(X), max(objective.n_outputs, 2)))
            predictions[:, model.classes_] = model.predict_proba(X)
        return objective.link(objective.targets_from(predictions))


def _features(
    sample: Sample, columns: Sequence[Column], constraints: Constraints
) -> tuple[Array, dict[str, Any]]:
    """Return the boosted models' matrix, and their settings that refer to its columns.

    Numbers are given as bins, which each model would otherwise find again, and slowly with weights.
    """
    features: list[Array] = []
    sources: list[Column | None] = []
    for column in columns:
        values = sample.values[column.name]
        if column.type == "categorical":
            features.append(values)
            sources.append(column)
            continue
        is_amount = ~np.isnan(values) & ~np.isin(values, column.special)
        features += [np.where(is_amount, _bins(values, values[is_amount]), np.nan)]
        features += [values == code for code in column.special]
        sources += [column, *[None] * len(column.special)]
    names = [column and column.name for column in sources]
    settings: dict[str, Any] = {
        # A split of two levels is the same as a number, and quicker to find.
        "categorical_features": [
            bool(c and c.type == "categorical" and c.n_codes > 4) for c in sources
        ]
    }
    if constraints.monotonic:
        settings["monotonic_cst"] = [constraints.monotonic.get(name or "", 0) for name in names]
    if constraints.no_interaction:  # the features that no group lists form one more group
        settings["interaction_cst"] = [
            [i] for i, n in enumerate(names) if n in constraints.no_interaction
        ]
    # A tree predicts a row at a time, which is quicker when its cells lie side by side.
    return np.ascontiguousarray(np.array(features, np.float32).T, dtype=np.float64), settings


def _filled(X: Array) -> Array:
    """Set the columns that have no known value to 0, in place. scikit-learn cannot bin them."""
    X[:, np.isnan(X).all(axis=0)] = 0
    return X


def _bins(values: Array, known: Array) -> Array:
    ordered = np.sort(known)
    edges = np.unique(ordered)
    if len(edges) > N_BINS:
        edges = np.unique(ordered[np.arange(1, N_BINS) * len(ordered) // N_BINS])
    return edges.searchsorted(values)
